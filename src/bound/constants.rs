//! The tuned constants of the bound. None of them affects whether it is valid.
//!
//! Work is counted in units of about a nanosecond. The values were chosen on the classic benchmarks, Storm's models and
//! a maintenance problem.

// A round. Its *upkeep* is the work of its sweeps and of finding the occupancy.

/// Sweeps in a round. More were no better, since an exact solve follows when they lag.
pub(super) const SWEEPS: usize = 2;
/// Passes of the occupancy's power iteration in a round.
pub(super) const FLOW_PASSES: usize = 2;
/// The least upkeep that a round is credited with, so that a tiny graph still gets a few linear programs.
pub(super) const LEAST_UPKEEP: u64 = 10_000;
/// The work on the weights of old nodes, in upkeeps. Twice as much left too little for growth.
pub(super) const WEIGHT_WORK: f64 = 2.0;
/// The most work on new points and the weights of their successors, in upkeeps.
pub(super) const GROWTH_WORK: f64 = 1.0;
/// The most that a round adds to the nodes, as a share of them. Faster growth follows stale values.
pub(super) const GROWTH: f64 = 0.1;
/// The work of sweeping the corners that counts as one node in that, so that a large model grows in few rounds.
pub(super) const CORNER_WORK_PER_NODE: f64 = 200.0;
/// A round's growth comes in about this many batches, so that the successors of one compete in the next.
pub(super) const GROWTH_BATCHES: usize = 8;
/// The most work of a batch: short enough to stop promptly, and long enough to share among threads.
pub(super) const BATCH_WORK: f64 = 4e6;
/// The work that a node's weights are expected to take before any has been measured.
pub(super) const FIRST_TURN_WORK: f64 = 2000.0;
/// The fewest beliefs whose planes are worth a thread.
pub(super) const PARALLEL_BELIEFS: usize = 4096;

// Where the work goes.

/// The share of the occupancy that is remembered from round to round, which keeps nearly tied actions in view.
pub(super) const FLOW_MEMORY: f32 = 0.7;
/// The highest discount of the occupancy. With more, mass that an earlier policy misplaced stays too long.
pub(super) const FLOW_SURVIVAL: f64 = 0.995;
/// The share of a node's flow that its own point gets while the interpolation is better.
pub(super) const OWN_SHARE: f64 = 0.5;
/// The range of a node's gap, as a multiple of that at the start. No node is ever given up, and a controller that
/// never meets a belief says little of it.
pub(super) const GAP_RANGE: [f64; 2] = [0.01, 3.0];
/// The gap that is assumed without a policy, as a share of the value: typical of the larger benchmarks.
pub(super) const UNKNOWN_GAP: f64 = 0.05;
/// A sampled path ends where the discounted gap is this share of that at the start.
pub(super) const NEGLIGIBLE_GAP: f64 = 0.01;
/// The share of the gap that a sampled path may lose in all by actions that are not quite the best. It is for the whole
/// path, or a long one would wander.
pub(super) const PATH_REGRET: f64 = 0.05;
/// A sampled path ends once it has been at one belief this often: enough to have drawn the likely ways on from there.
pub(super) const MOST_VISITS: usize = 20;
/// A first point leaves out the states below this share of the likeliest. Raising it from 0.002 to 0.4 halved the gap
/// on hallway2 and on RockSample for the same work.
pub(super) const MOST_CUT_OFF: f64 = 0.4;
/// The share is also at most this times the gap for each step, over the spread of the states' values. Where rare states
/// matter that much, as failures do in maintenance, coarse points only delay the fine ones.
pub(super) const CUT_OFF_PER_GAP: f64 = 20.0;

// The linear programs.

/// The points that one scan adds to a program. Each node gets many turns, so few at a time are enough.
pub(super) const NEW_COLUMNS: usize = 8;
/// A column must add this share of the gain so far to be worth a pivot.
pub(super) const LEAST_REDUCED_GAIN: f64 = 2e-3;
/// The least score of a point, in sizes of the objective: about the rounding of the values.
pub(super) const LEAST_SCORE: f32 = 1e-12;
/// The most pivots for each column. About one is usual.
pub(super) const PIVOTS_PER_COLUMN: usize = 3;
/// Points are skipped if their likeliest state has under this share of the belief's largest probability: little of them fits.
pub(super) const LEAST_LIKELIEST: f64 = 1e-3;
/// The most actions whose weights are solved for in one turn, which keeps a turn short for a team's joint actions.
pub(super) const MOST_ACTIONS: usize = 32;

// Memory.

/// The graph is first collected at this size, and then each time it has doubled.
pub(super) const LEAST_COLLECTED_BYTES: usize = 1 << 20;
/// At this size it is cut back to the next. With the copy that this makes, the bound stays near 1 GB.
pub(super) const MOST_BYTES: usize = 500 << 20;
pub(super) const KEPT_BYTES: usize = 330 << 20;
/// The weight of a path from the start below which a point could not change a digit of the bound.
pub(super) const LEAST_IMPORTANCE: f32 = 1e-25;
/// The importance of the points that hold down another action, beside those of the best.
pub(super) const RIVAL_IMPORTANCE: f32 = 0.3;

// Exact solves. An interval is the work between two, as a multiple of that of the first.

/// The range of intervals with a discount: sweeps do the same, only later.
pub(super) const DISCOUNTED_INTERVALS: [f64; 2] = [3.0, 200.0];
/// The same under budgets, whose prices move only then.
pub(super) const PRICED_INTERVALS: [f64; 2] = [3.0, 8.0];
/// The same with no discount, where nothing else lowers a loop or an average.
pub(super) const UNDISCOUNTED_INTERVALS: [f64; 2] = [1.0, 2.0];
/// The error that an exact solve may leave, as a share of the gap.
pub(super) const PRECISION: f64 = 1e-3;
/// The same for the first, in sizes of the objective: a fully observable problem should close at once.
pub(super) const FIRST_PRECISION: f64 = 1e-9;
/// The most probabilities times actions in a graph that is solved exactly: one pass then takes about 0.1 s.
pub(super) const MOST_FROZEN_ENTRIES: usize = 50_000_000;
/// The work of an exact solve, in sweeps, before any has been measured.
pub(super) const SETTLEMENT_SWEEPS: u64 = 20;
/// An exact solve is given up after this much work, or as much as the bound has done before if that is more. On a chain that
/// mixes slowly it could otherwise take the search's share of the time as well.
pub(super) const LONG_SETTLEMENT_WORK: u64 = 2_000_000_000;
/// The work that a first solve does even when the time is up, so that a small model always has a bound.
pub(super) const UNINTERRUPTED_WORK: u64 = 20_000_000;
/// The probability outside the states that can idle up to which a belief counts as able to.
pub(super) const IDLE_DOUBT: f64 = 1e-6;

// Prices.

/// The most prices that the first solve tries, and the work after which it tries no more. Later ones try one more than
/// there are budgets.
pub(super) const FIRST_PRICE_TRIALS: usize = 40;
pub(super) const FIRST_SETTLEMENT_WORK: u64 = 100_000_000;
/// The range of the trust region, as a share of the price.
pub(super) const RADIUS_RANGE: [f64; 2] = [0.005, 8.0];
/// The relative change of the policy's prices that is worth a trial. A gap closes only at nearly exact prices.
pub(super) const TRIED_PRICE_CHANGE: f64 = 1e-7;
/// The relative change at which the graph goes over to them, even if its bound is higher there for now.
pub(super) const ADOPTED_PRICE_CHANGE: f64 = 0.1;
/// How far below 0, in sizes of the objective, a bound without the reward must be to prove more than rounding.
pub(super) const LEAST_VIOLATION: f64 = 1e-13;
