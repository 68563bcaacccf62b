//! The tuned constants of a fleet's column generation.

/// The patience of the members' first searches, in rounds without a gain. Early prices are far off, so
/// a rough policy is all that is worth finding at them.
pub const FIRST_PATIENCE: usize = 1;
/// The factor by which patience grows once the prices have settled. All earlier levels together then
/// cost less than the last.
pub const PATIENCE_GROWTH: usize = 4;
/// Without a time limit, the highest patience times the number of different members. A few members can
/// afford a thorough search each.
pub const FLEET_PATIENCE: usize = 1024;
/// The range of that highest patience: enough for a useful bound, and about that of a lone search.
pub const TOP_PATIENCE: [usize; 2] = [16, 256];
/// The prices have settled when new columns gain less than this share of the fleet's value…
pub const SETTLED_GAIN: f64 = 1e-3;
/// …and less than this share of its gap. Each member's search is also asked for no closer a gap.
pub const GAP_SHARE: f64 = 0.1;
/// The widest relative gap at which a member's search may stop. Its priced value can be several times its
/// share of the fleet's, and its gap then counts as many times.
pub const WIDEST_GAP: f64 = 1e-3;
/// The most rounds at one patience. Each halves the error of a price or better, so this is only a safeguard.
pub const MOST_ROUNDS: usize = 60;
/// The share of the time left that one round may take, so that a later one can correct its prices.
pub const ROUND_TIME_SHARE: f64 = 0.4;
/// The columns that a member keeps beside those of its lottery. The others were found at prices long past.
pub const SPARE_COLUMNS: usize = 16;

// Long-run averages.

/// The effective horizons, in steps, of the discounted problems that come first. On machines that wear, the
/// first is searched some twenty times faster than the average, and the second gains another 0.1%.
pub const MILD_HORIZONS: [f64; 2] = [50.0, 250.0];
/// The patience and the relative gap of those searches. Most close that gap long before their patience ends.
pub const MILD_PATIENCE: usize = 8;
pub const MILD_GAP: f64 = 1e-3;
/// The patience of the first searches of the average itself. The prices are known by then, and it is the
/// bound that needs the time.
pub const PROVING_PATIENCE: usize = 16;
