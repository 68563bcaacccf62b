//! The tuned constants of the search for one agent.
//!
//! *Work* is counted in units of about a nanosecond that do not depend on the machine. A *pack* is eight
//! states of one node. A *share of the value* is relative to [`Context::scale`](crate::run::Context::scale).

use std::ops::Range;
use std::time::Duration;

// Epochs, and the share of each search.

/// The work of the first epoch: a round or two on a small model, so that an easy solve ends at once.
pub(super) const FIRST_EPOCH: u64 = 200_000;
/// An epoch is the work so far divided by this, so a solve overshoots its end by at most a quarter.
pub(super) const EPOCH_GROWTH: u64 = 4;
/// The work of the longest epoch. Threads meet this often, at no cost that can be measured.
pub(super) const LONGEST_EPOCH: u64 = 400_000_000;
/// One search goes alone for this much work, which is all that easy problems need.
pub(super) const OPENING_WORK: u64 = 20_000_000;
/// The most packs of states over all steps for which the local search opens under budgets. Its steps find a
/// price in a round or two, but beyond this size policy iteration has done ten rounds in that time.
pub(super) const OPENING_PACKS: usize = 64;
/// The share of the work that the search that is behind still gets, so that it can take the lead.
pub(super) const TRAILING_SHARE: f64 = 0.12;
/// Above this effective horizon, in steps, the local search gets half the work while policy iteration is misled. Its linear solves see what sweeps cannot.
pub(super) const SLOW_HORIZON: f64 = 2000.0;
/// The local searches of a solve with no time limit. More would each get too few rounds.
pub(super) const WORKERS: usize = 4;
/// The first local search goes alone for this much work.
pub(super) const SOLO_WORK: u64 = 50_000_000;
/// The work that one round of all the local searches together should stay within.
pub(super) const EXPENSIVE_ROUND: u64 = 160_000_000;
/// The most work that the bound gets for each unit of a search that is still gaining.
pub(super) const BOUND_SHARE: f64 = 0.5;
/// A search that ends by itself has given the bound on the objective at least its own work divided by this.
pub(super) const LEAST_BOUND_WORK: u64 = 20;
/// The paths that a stalled policy iteration gets from the bound: enough to cover both sides of a clue.
pub(super) const GUIDES: usize = 8;
/// Sampling them may take an epoch's work divided by this.
pub(super) const GUIDE_WORK: u64 = 4;

// Random streams. The local searches count theirs up from 0, and the bound has the last.

pub(super) const IMPROVEMENT_STREAM: u64 = u64::MAX - 1;
pub(super) const EXPANSION_STREAM: u64 = u64::MAX - 2;
pub(super) const LOTTERY_STREAM: u64 = u64::MAX - 3;
pub(super) const FIRST_STREAM: u64 = u64::MAX - 4;
pub(super) const SIMPLIFYING_STREAM: u64 = u64::MAX - 5;

// Stopping, with no time limit.

/// The least work before a search that has stalled is ended: time for some restarts.
pub(super) const LEAST_WORK: u64 = 500_000_000;
/// The same while the gap is wide. A much better policy may then exist, and a rare event can hide it from several restarts.
pub(super) const LEAST_WORK_AT_WIDE_GAP: u64 = 1_500_000_000;
/// From this much work on, small gains no longer keep a search going.
pub(super) const AMPLE_WORK: u64 = 4_000_000_000;
/// The most work of a search, with its last exact evaluation. A controller that large leaves the cache, so this takes up to a minute.
pub(super) const MOST_WORK: u64 = 26_000_000_000;
/// The share of the value that counts as a gain: twice the default gap.
pub(super) const NOTABLE_GAIN: f64 = 2e-5;
/// The same at ample work. It then rises with the square root of the work.
pub(super) const LATE_NOTABLE_GAIN: f64 = 1e-3;
/// The same under a node limit, where late gains are luck. It rises in proportion to the work.
pub(super) const LIMITED_NOTABLE_GAIN: f64 = 5e-3;
/// The rounds that one of policy iteration counts as, since it tries that many times the changes of a local one.
pub(super) const ITERATION_ROUND: usize = 3;
/// Rounds without a gain before a search may end: several lives of a local search.
pub(super) const QUIET_ROUNDS: usize = 200;
/// The same at ample work. It falls as the work rises, since the rounds are then long ones.
pub(super) const LATE_QUIET_ROUNDS: u64 = 20;
/// Rounds that come no closer to the budgets before a search ends, however little work they were.
pub(super) const FUTILE_ROUNDS: usize = 400;
/// The gap has narrowed when it has shrunk by this factor.
pub(super) const NARROWING: f64 = 0.7;
/// A gap below this share of the value is worth waiting for while it narrows.
pub(super) const PROVABLE_GAP: f64 = 0.1;

// Warm starts.

/// A start is trusted if it has more nodes than this, or a gap below the next share of its value.
pub(super) const TRUSTED_NODES: usize = 10;
pub(super) const TRUSTED_GAP: f64 = 0.3;
/// A search that moves by this share of the value from its start was not nearly right, and runs as a cold one.
pub(super) const WARM_REACH: f64 = 0.03;
/// Beyond this many nodes, comparing each with all others takes longer than a linear solve, and is left out where it can be.
pub(super) const MANY_NODES: usize = 500;
/// A warm search ends after so many rounds that gain less than the next share of the value.
pub(super) const WARM_QUIET_ROUNDS: usize = 12;
pub(super) const WARM_NOTABLE_GAIN: f64 = 1e-4;
/// After this much work, a tenth of the shortest cold search that stalls, two rounds without a late gain end it.
pub(super) const WARM_WORK: u64 = 50_000_000;

// Starts from the fully observable solution.

/// The reactive controller is tried if guessing the likeliest state from one observation is right this often.
pub(super) const RECOGNISED_SHARE: f64 = 0.5;
/// The most edges that it may have over all steps: about 300 MB as a policy.
pub(super) const MOST_REACTIVE_EDGES: usize = 4_000_000;
/// The same for dead reckoning, before its nodes are merged: about a tenth of a second.
pub(super) const MOST_RECKONING_EDGES: usize = 500_000;
/// Actions whose values differ by less than this share are equal up to rounding. Taking the first lets nodes merge.
pub(super) const RECKONING_TIE: f64 = 1e-10;
/// Columns for each budget before their generation is cut short. It usually needs about ten.
pub(super) const COLUMNS_PER_BUDGET: usize = 30;

// Paths of beliefs.

/// The lengths of short paths, in steps. Each is four times the last, and longer ones run to the end of an episode.
pub(super) const PATH_DEPTHS: [usize; 3] = [3, 12, 48];
/// A length is used if it is at most this many times that of a typical episode.
pub(super) const DEEPEST_PATH: f64 = 6.0;
/// The longest path of random actions. Beyond it, such a path has lost its way.
pub(super) const RANDOM_DEPTH: usize = 12;
/// The most random actions that a guided path takes, on average.
pub(super) const DETOURS: f64 = 3.0;
/// The share of whole episodes that begin with a random action, which may be the one that gathers information.
pub(super) const EXPLORING_STARTS: f64 = 0.25;
/// The share of a mixed path's steps that look ahead. With more it would seldom commit.
pub(super) const LOOKAHEAD_SHARE: f64 = 0.4;
/// An episode is over after so many steps without a new state.
pub(super) const CIRCLING_STEPS: i32 = 64;
/// It is also over once the discount has left this share of what was at stake.
pub(super) const EPISODE_TAIL: f64 = 0.01;
/// A path's belief drops the states below this share of the mean, which keeps it sparse.
pub(super) const RARE_ON_PATH: f64 = 1e-5;
/// The fully observable problem is solved again when a price has moved by this share.
pub(super) const STALE_PRICE: f64 = 0.3;
/// Once that has taken this much work, later solves get its work divided by the next number. Paths need no more than a rough guide.
pub(super) const LONG_RELAXATION: u64 = 100_000_000;
pub(super) const RELAXATION_UPDATE: u64 = 5;
/// The share of a kind of path's record that is kept from round to round.
pub(super) const BANDIT_MEMORY: f64 = 0.9;
/// The blind controllers that a path may end in, at each place. More only widen the tables.
pub(super) const BLIND_PLANS: usize = 4;

// Policy iteration: the penalty on nodes, as a share of the value.

/// At first. It gives about a hundred nodes, whose rounds take milliseconds.
pub(super) const FIRST_PENALTY: f64 = 1e-3;
/// At least: so little that ten thousand nodes are charged less than the default gap.
pub(super) const LEAST_PENALTY: f64 = 1e-10;
/// The penalty falls after a round that gains less than this share of what all nodes are charged.
pub(super) const CONVERGED_GAIN: f64 = 0.25;
/// A round that changes less than this share of it is idle. After the next number of those in a row, the search has stalled.
pub(super) const STALLED_GAIN: f64 = 0.01;
pub(super) const STALLED_ROUNDS: usize = 3;
/// The factor by which it falls. The controller then grows by about a tenth, which one round can fill.
pub(super) const COOLING: f64 = 0.7;
/// The factor by which it rises while the controller is too large.
pub(super) const HEATING: f64 = 1.2;
/// Where episodes must end, a trap makes the value huge. It then counts as at most this many times the bound.
pub(super) const TRAPPED_SCALE: f64 = 10.0;
/// The most packs of all its vectors: 300 MB, and then an exact evaluation takes 2 GB and ten seconds.
pub(super) const MOST_PACKS: usize = 4_500_000;
/// The packs that a node's edges and beliefs count as.
pub(super) const NODE_PACKS: usize = 30;

// Policy iteration: new nodes.

/// A round adds at most this share of the nodes, and the next number more.
pub(super) const EXPANSION_SHARE: f64 = 0.3;
pub(super) const LEAST_EXPANSION: usize = 8;
/// It may spend this share of the rest of a round's work on that, and the next amount more.
pub(super) const EXPANSION_WORK: f64 = 0.5;
pub(super) const LEAST_EXPANSION_WORK: u64 = 100_000;
/// A path has at most this many steps more than there are nodes: enough to cross a map. Each idle round multiplies that by
/// the next number, so a reward is found however far away it is.
pub(super) const FIRST_PATH_STEPS: usize = 128;
pub(super) const PATH_GROWTH: usize = 4;
/// Paths begin on edges in proportion to this power of their use, which gives rare ones a chance too.
pub(super) const ROOT_POWER: f64 = 0.7;
/// The share of paths that begin at the start.
pub(super) const EXPANSION_FROM_START: f64 = 0.1;
/// The loops of a path's nodes are closed once their gain has faded to this share, over at least the next number of nodes.
pub(super) const FADED_GAIN: f64 = 0.05;
pub(super) const LOOP_RUN: usize = 12;
/// The sweeps over those nodes then. They recover all but 0.4% of a step that slips half the time.
pub(super) const LOOP_SWEEPS: usize = 8;
/// The reserve may hold this many nodes, or as many as the controller has.
pub(super) const LEAST_RESERVE: usize = 200;
/// A node stays in it for about so many rounds.
pub(super) const RESERVE_ROUNDS: usize = 5;

// Policy iteration: improvement and pruning.

/// A gain below this share of a score may be the rounding of single precision.
pub(super) const SCORE_NOISE: f32 = 1e-6;
/// Scoring leaves out the states below this share of a belief. They do not decide which node is best.
pub(super) const UNSCORED_STATE: f64 = 1e-4;
/// An edge moves only for this share of a node's penalty, since each move has to be confirmed.
pub(super) const LEAST_SWITCH: f64 = 0.01;
/// The share of the nodes that try other actions in a round, which takes a backup of each.
pub(super) const ACTION_BACKUPS: f64 = 0.3;
/// The most nodes in use that a round removes, as a share. The losses of more would not add up.
pub(super) const PRUNED_SHARE: f64 = 0.3;
/// A new node keeps the successors that it reaches with more than this probability.
pub(super) const LIKELY_EDGE: f32 = 0.05;
/// An edge that loses less than this share of the mean does not protect its substitute.
pub(super) const MINOR_EDGE: f64 = 0.1;
/// Changes are confirmed when those that were undone had lost less than this share of the gain, for each attempt so far.
pub(super) const UNDONE_SHARE: f64 = 0.15;
/// A solved controller is kept if it loses at most this many times what pruning was to.
pub(super) const BEARABLE_LOSS: f64 = 2.0;
/// After so many attempts the whole round is undone. Most need two or three.
pub(super) const CONFIRMATIONS: u32 = 8;

// Policy iteration: evaluation.

/// The occupancy, and then the values, may take this many times the work of expansion and improvement, and the next amount more.
pub(super) const SWEEP_WORK: f64 = 2.0;
pub(super) const LEAST_SWEEP_WORK: usize = 500_000;
/// The residual of a node, as a share of its visits. Only the shape of a belief is used, so this is loose.
pub(super) const OCCUPANCY_TOLERANCE: f64 = 0.01;
/// Nodes with less than this share of the mean visits are solved as loosely as if they had that.
pub(super) const RARE_NODE: f64 = 0.01;
/// A node's occupancy drops the states below this share. On robot maps a tenth of it doubles the time, for no gain.
pub(super) const RARE_STATE: f64 = 2e-4;
/// Both tolerances tighten while more than this share of the start's probability gets lost, as where beliefs are spread
/// over hundreds of states. They do so by the next power of 2 in each run, and by at most the one after that in all.
pub(super) const LOST_FLOW: f64 = 0.08;
pub(super) const CARE_STEP: f64 = 0.25;
pub(super) const MOST_CARE: f64 = 6.0;
/// Less than this many visits are none.
pub(super) const NO_OCCUPANCY: f64 = 1e-30;
/// After so many sweeps over all nodes, one leaves out the nodes that would move by less than the next share of the mean.
pub(super) const FULL_SWEEPS: usize = 2;
pub(super) const QUIET_NODE: f64 = 0.3;
/// The values are swept until they move by less than this share of the round's gain.
pub(super) const VALUE_TOLERANCE: f64 = 0.1;
/// A chain that runs for more steps than this is evaluated by linear solves, if it has at most the next number of packs.
pub(super) const SLOW_STEPS: f64 = 300.0;
pub(super) const SOLVED_PACKS: usize = 30_000;
/// A node's solved occupancy drops the states below this share, which may be the solver's error.
pub(super) const UNSOLVED_STATE: f64 = 1e-6;

// Policy iteration: prices and lotteries.

/// The most that a price is multiplied or divided by in a round.
pub(super) const PRICE_STEP: f64 = 2.0;
/// The power of that factor while the controller is still adapting to the last price.
pub(super) const PRICE_PACE: f64 = 0.4;
/// While nothing is feasible, a price stays as long as each round leaves less than the first share of the excess. The second
/// applies once the priced budget outweighs the objective: a higher price then buys little, and is slow to come down again.
pub(super) const FALLING_EXCESS: [f64; 2] = [0.6, 0.95];
/// A controller has collapsed if one round leaves it this many times smaller. Pruning alone removes a third at most.
pub(super) const COLLAPSE: usize = 10;
/// The prices then stay below this share of those that did it, until the lottery has gained the rest of that share.
pub(super) const BELOW_COLLAPSE: f64 = 0.9;
/// The first price of a budget that is exceeded, and the least that is not 0, as multiples of its natural price.
pub(super) const FIRST_PRICE: f64 = 0.1;
pub(super) const LEAST_PRICE: f64 = 1e-6;
/// The controllers that are remembered, for each budget and for the objective.
pub(super) const SPARE_COLUMNS: usize = 4;
/// The most of them that one certificate evaluates, likewise. Each takes a linear solve.
pub(super) const VERIFIED_COLUMNS: usize = 2;
/// A large one is followed by another only for a gain of this share of the value for each unit of its work: 1% for ten seconds.
pub(super) const VERIFIED_GAIN: f64 = 1e-12;
/// Up to this many packs a gradient step takes well under a second.
pub(super) const STEPPED_PACKS: usize = 30_000;
/// Estimated costs are off by a few percent, so a large controller aims this share inside each budget until one is known to keep them.
pub(super) const FIRST_MARGIN: f64 = 0.03;
/// That share doubles with each certificate that fails, up to this.
pub(super) const MOST_MARGIN: f64 = 0.5;
/// The seconds, and the work, that a certificate is taken to need for each pack and each payoff, until one has been timed.
pub(super) const FIRST_CERTIFICATE: (f64, f64) = (1e-5, 5e3);
/// Under budgets the last certificate is taken to need this many times the work of the one before: it has one to three controllers.
pub(super) const LONGER_LOTTERY: f64 = 1.5;
/// A certificate's time divided by this goes into building its chain, which no deadline cuts short.
pub(super) const UNINTERRUPTED_PART: u32 = 4;
/// Its estimates are misleading once a certificate falls short of them by this share of the value, as happens near a discount of 1.
pub(super) const MISLEADING_ERROR: f64 = 0.01;
/// It works this many times as long as a certificate took, before the next. An interruption loses what lies between.
pub(super) const ITERATION_CERTIFYING_PAUSE: u64 = 8;

// Local search: rounds and restarts.

/// It works this many times as long as a certificate took, before the next.
pub(super) const CERTIFYING_PAUSE: u64 = 15;
/// It restarts after this many rounds in a row that change nothing.
pub(super) const IDLE_ROUNDS: u32 = 12;
/// It also restarts after this many rounds without a notable rise, beyond as many as the rises took.
pub(super) const RESTART_ROUNDS: usize = 25;
/// The share of restarts that begin from nothing. The others keep a share of the nodes from the next range.
pub(super) const FRESH_STARTS: f64 = 0.35;
pub(super) const KEPT_ON_RESTART: Range<f64> = 0.2..0.8;
/// The share of a deterministic search's restarts under budgets that change up to the next number of actions at random.
pub(super) const MUTATED_STARTS: f64 = 0.6;
pub(super) const MUTATIONS: usize = 3;
/// As in simulated annealing, the mean loss that a round may have and still be taken, as a share of the typical change.
pub(super) const TEMPERATURE: f64 = 0.7;
/// The weight of the latest round in that typical change.
pub(super) const TEMPERATURE_UPDATE: f64 = 0.1;
/// A change below this share of the value is ignored: a hundredth of the default gap.
pub(super) const TRIFLE: f64 = 1e-7;

// Local search: growth.

/// The least and the most growth in a round, as a share of the controller.
pub(super) const GROWTH: Range<f64> = 0.05..0.4;
/// The longest path of the first round, in steps. It doubles the next number of times, and then has no limit.
pub(super) const FIRST_DEPTH: usize = 6;
pub(super) const DEPTH_DOUBLINGS: usize = 5;
/// The share of paths that begin at the start. The others begin on edges, by a power of their use from the next range.
pub(super) const FROM_START: f64 = 0.3;
pub(super) const ROOT_POWERS: Range<f64> = 0.5..1.0;
/// How far the logarithm of each price may be off, so that growth finds both sides of a lottery.
pub(super) const PRICE_JITTER: f64 = 0.2;
/// What each use of a new node is charged at first, at least and at most, in units of score. The least is near their rounding.
pub(super) const FIRST_NODE_PENALTY: f64 = 5e-4;
pub(super) const LEAST_NODE_PENALTY: f64 = 1e-9;
pub(super) const MOST_NODE_PENALTY: f64 = 1e-2;
/// Its factor after a round that proposed too few nodes, as many as there was room for, or too many.
pub(super) const NODE_PENALTY_FACTORS: [f64; 3] = [0.3, 1.2, 2.0];

// Local search: gradient steps.

/// The relative error of the linear solves while searching: the default gap.
pub(super) const SEARCH_ACCURACY: f64 = 1e-5;
/// The most steps in a row. Growth gains more than further ones.
pub(super) const CLIMBING_STEPS: usize = 6;
/// Steps go on while each makes up this share of the distance to the best controller.
pub(super) const WORTHWHILE_STEP: f64 = 0.4;
/// The first step after growth is this many times as long as the last.
pub(super) const STEP_GROWTH: f64 = 10.0;
/// A steady price moves by the square root of the latest multiplier's ratio to it, limited to this range.
pub(super) const PRICE_RATIOS: Range<f64> = 0.3..3.0;
/// In judging a controller, an excess costs this many times its price, and slack earns the next.
pub(super) const CHARGE: f64 = 1.3;
pub(super) const CREDIT: f64 = 0.4;
/// A candidate entry's score must be better by this much, which is above the rounding of scores near 0.
pub(super) const CANDIDATE_MARGIN: f32 = 1e-10;
/// The prices that choose candidates stay within this factor of the steady ones.
pub(super) const PRICE_LEEWAY: f64 = 1.3;
/// A second set is chosen at prices whose logarithms differ by an amount from this range, so that a step can trade.
pub(super) const PRICE_TILTS: Range<f64> = 0.05..0.7;
/// The share of steps that look for other actions, which takes a backup of every action at every node.
pub(super) const ACTION_STEPS: f64 = 0.4;
/// Nodes go to other threads in runs of at least this many (state, action) pairs, which outweighs handing them over.
pub(super) const PARALLEL_PAIRS: usize = 1 << 14;
/// The switches of single entries in a deterministic round, and those that are evaluated before it gives up.
pub(super) const SWITCHES: usize = 8;
pub(super) const SWITCH_TRIALS: usize = 4;

// Local search: pruning.

/// The share of the nodes over the limit that go before the losses are measured again.
pub(super) const FIRST_CUT: f64 = 0.7;
/// A pruning that loses this many times what was predicted is tried again, up to the next number of times in all.
pub(super) const SURPRISE: f64 = 4.0;
pub(super) const PRUNING_TRIES: usize = 3;

// Simplifying the result.

/// The share of the value that is given up for a plainer controller: a tenth of the default gap.
pub(super) const NEGLIGIBLE_LOSS: f64 = 1e-6;
/// The most packs of a controller that is folded, which takes two more evaluations; and the most work on each pass of that.
pub(super) const FOLDED_PACKS: usize = 200_000;
pub(super) const FOLDING_WORK: usize = 20_000_000;
/// Each pass asks a merge to imply this many times fewer others. Finer steps found no smaller controllers.
pub(super) const FOLDING_EVIDENCE: usize = 4;
/// Folding a larger controller than the next constant allows is begun only with this much time left.
pub(super) const FOLDING_TIME: Duration = Duration::from_secs(3);
/// The most nodes that are pruned one by one. A larger controller has been kept lean by its penalty.
pub(super) const SHRUNK_NODES: usize = 200;
/// Pruning one by one may take the search's work divided by this, and the next amount more.
pub(super) const SHRINKING_SHARE: u64 = 4;
/// The work within which removals that failed are tried again and again.
pub(super) const SHRINKING_WORK: u64 = 10_000_000;
/// The probabilities below which entries are dropped, in the order in which that is tried.
pub(super) const RARE_ENTRIES: [f64; 3] = [0.5, 0.02, 1e-4];

// Long horizons.

/// The shortest horizon that begins with one controller for all steps. Below it, layers are as quick.
pub(super) const LONG_HORIZON: usize = 40;
/// With less than this share of the discounted steps after it, the horizon changes no budget by its tolerance.
pub(super) const NO_TAIL: f64 = 1e-12;
/// The most bytes, over all steps, that the search in layers goes on with. Beyond that its rounds take seconds.
pub(super) const LAYERED_BYTES: usize = 300_000_000;
/// Up to this many it gets a whole search. Above, it ends as a warm one does, since each round passes over every step.
pub(super) const CHEAP_LAYERED_BYTES: usize = 50_000_000;
/// The patience of the first endless search, in rounds, and of each that follows a move of the budgets.
pub(super) const ENDLESS_PATIENCE: usize = 40;
pub(super) const REPAIR_PATIENCE: usize = 2;
/// The most moves of the budgets. Each halves the error or better.
pub(super) const REPAIRS: i32 = 8;
/// The shares of the time left that the first endless search, a repair and the last search may take.
pub(super) const ENDLESS_TIME: f64 = 0.4;
pub(super) const REPAIR_TIME: f64 = 0.3;
pub(super) const LAST_TIME: f64 = 0.95;
/// The work on the bound, and the most of the time left that it may take.
pub(super) const ENDLESS_BOUND_WORK: u64 = 1_000_000_000;
pub(super) const ENDLESS_BOUND_TIME: f64 = 0.25;

// The textbook method.

/// Steps between two exact evaluations, which then take about a tenth of the time.
pub(super) const TEXTBOOK_STEPS: usize = 10;
/// With no time limit, it ends once those gain less than this share of the value.
pub(super) const TEXTBOOK_GAIN: f64 = 1e-4;
/// The work that the bound gets however short the run is.
pub(super) const TEXTBOOK_BOUND_WORK: u64 = 20_000_000;
