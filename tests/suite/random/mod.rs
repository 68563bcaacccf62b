//! Seeded random problems. `PGA_RANDOM_SEEDS=0..3000` runs those seeds in place of the quick share.

mod draw;
mod families;
mod optima;
mod oracle;
mod seeds;
