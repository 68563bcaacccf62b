//! The tuned constants of the bound.

use std::sync::LazyLock;
macro_rules! tuned { ($($name:ident = $value:expr;)*) => { $(pub(super) static $name: LazyLock<f64> = LazyLock::new(|| std::env::var(stringify!($name)).map_or($value, |v| v.parse().unwrap()));)* } }
tuned! {
FLOW_MEMORY = 0.5; FLOW_SURVIVAL = 0.995; OWN_SHARE = 0.5; SCATTER_POWER = 1.0; PRICING_ROUNDS = 1.0; LP_TOLERANCE = 1e-4;
NEW_COLUMNS = 12.0; LEAST_LIKELIEST = 1e-3; COLLECTION_GROWTH = 2.0; SWEEPS = 3.0; FLOW_PASSES = 2.0; WEIGHT_WORK = 2.0; GROWTH_WORK = 1.0;
GROWTH = 0.05; CORNER_WORK_PER_NODE = 200.0; CORNER_PRIORITY = 1.0; CHILD_FLOW = 1.0; OWN_RESOLVE = 0.0; AGE_POWER = 0.0; CUT_OFF = 1.0; MOST_CUT_OFF = 0.002;
GAP_POWER = 1.0; LEAST_GAP = 0.01; MOST_GAP = 3.0; LEAST_SETTLEMENT_INTERVAL = 1.5; MOST_NEEDED_SETTLEMENT_INTERVAL = 8.0; PRECISION = 1e-3; PRICE_TRIALS = 1.0;
}
pub(super) const PARALLEL_BELIEFS: usize = 4096;
pub(super) const MOST_ACTIONS: usize = 32;
pub(super) const PIVOTS_PER_COLUMN: usize = 3;
pub(super) const LEAST_SCORE: f32 = 1e-12;
pub(super) const FIRST_TURN_WORK: f64 = 2000.0;
pub(super) const MOST_BYTES: usize = 600 << 20;
pub(super) const KEPT_BYTES: usize = 400 << 20;
pub(super) const LEAST_COLLECTED_BYTES: usize = 1 << 20;
pub(super) const LEAST_ROUND_WORK: u64 = 10_000;
pub(super) const BATCH_WORK: f64 = 4e6;
pub(super) const GROWTH_BATCHES: usize = 8;
pub(super) const LEAST_IMPORTANCE: f32 = 1e-25;
pub(super) const RIVAL_IMPORTANCE: f32 = 0.3;
pub(super) const IDLE_DOUBT: f64 = 1e-6;
pub(super) const LEAST_RADIUS: f64 = 0.005;
pub(super) const MOST_RADIUS: f64 = 8.0;
pub(super) const NEGLIGIBLE_GAP: f64 = 0.01;
pub(super) const FIRST_PRECISION: f64 = 1e-9;
pub(super) const FIRST_PRICE_TRIALS: usize = 40;
pub(super) const FIRST_SETTLEMENT_WORK: u64 = 100_000_000;
pub(super) const UNINTERRUPTED_WORK: u64 = 20_000_000;
pub(super) const MOST_SETTLEMENT_INTERVAL: f64 = 200.0;
pub(super) const UNKNOWN_GAP: f64 = 0.01;
pub(super) const NEW_PRICE: f64 = 1e-7;
pub(super) const LEAST_VIOLATION: f64 = 1e-13;
