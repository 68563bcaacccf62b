//! The tuned constants of a fleet's column generation. A *patience* is in rounds without a gain.

// Brief searches, which settle the prices.

/// Their patience. They start from a policy for nearby prices, which a few rounds adapt.
pub const BRIEF_PATIENCE: usize = 4;
/// The prices have settled when other prices could gain less than this share of the fleet's value…
pub const SETTLED_ERROR: f64 = 1e-4;
/// …and less than this share of its gap. Each member's search is also asked for no closer a gap.
pub const GAP_SHARE: f64 = 0.1;
/// The widest relative gap at which a member's search may stop. Its priced value can be several times its
/// share of the fleet's, and its gap then counts as many times.
pub const WIDEST_GAP: f64 = 3e-4;
/// The most rounds in a row, and the most changes of the prices that are held. One budget takes under
/// ten rounds and three take about twenty, so this is only a safeguard.
pub const MOST_ROUNDS: usize = 60;

// Thorough searches, which close the members' gaps.

/// The patience of a member's first. With less, the bound of a small model has hardly begun to fall.
pub const FIRST_PATIENCE: usize = 16;
/// The factor from one to the next. All earlier ones together then cost about as much as the last.
pub const PATIENCE_GROWTH: usize = 2;
/// Up to this patience, divided by the number of different members, any open gap is worth a search.
pub const FLEET_PATIENCE: usize = 1024;
/// The range of the highest patience by default, which is that same quotient. Above the first, a search whose
/// gap will not close costs ten times the usual. The second is about that of a lone search.
pub const TOP_PATIENCE: [usize; 2] = [64, 256];
/// Beyond the quotient, a member is searched while the fleet's gap would be above this share if all were like it.
pub const ACCEPTED_GAP: f64 = 0.01;
/// A search is futile if it closes less than this share of the member's gap, and after so many in a row
/// the member is left alone. A single one may have been unlucky.
pub const FUTILE_SHARE: f64 = 0.1;
pub const FUTILE_SEARCHES: usize = 2;
/// Other prices are held once the error of these is this share of the members' gaps, since every bound
/// then has to be proven again. Those gaps count as at most the next share of the fleet's value.
pub const STALE_SHARE: f64 = 0.1;
pub const COUNTED_GAP: f64 = 0.04;

// Discounted problems that stand in for a long-run average.

/// The effective horizon, in steps, of those that find the first prices. On machines that wear they are
/// searched several times faster than the average, and their prices are within 2%.
pub const FIRST_STAND_IN: f64 = 50.0;
/// That of a thorough search's, for each round of its patience, and at most. From 250 steps on, their
/// policies lose under 0.1% on those machines. Beyond 1,000 they are as hard as the average itself.
pub const STAND_IN_STEPS_A_ROUND: f64 = 16.0;
pub const LONGEST_STAND_IN: f64 = 1000.0;
/// Its patience is so many times that of the average's own search, since its rounds are much quicker.
pub const STAND_IN_PATIENCE: usize = 2;

// Time and memory.

/// The shares of the time left that a brief round and a thorough one may take. About eight brief
/// rounds come first, and a thorough one leaves time to correct its prices.
pub const BRIEF_TIME_SHARE: f64 = 0.15;
pub const THOROUGH_TIME_SHARE: f64 = 0.4;
/// The columns that a member keeps beside those of its lottery. The others were found at prices long past.
pub const SPARE_COLUMNS: usize = 16;
