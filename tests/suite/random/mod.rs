//! Seeded random problems against exact optima.
