//! The tuned constants of the searches and the proofs for teams.
//!
//! *Work* counts arithmetic, and stands in for time wherever results must repeat. A unit takes
//! about half a nanosecond in the local search, and about one in the proof.

// When a solve ends, and how it shares its work

/// Workers of a search: one of each role, and a second restarter. Under a time limit each thread
/// gets one.
pub(super) const WORKERS: usize = 4;

/// With no time limit, a search has stalled after so many trials without a gain, if it has also
/// doubled its work since then. On the public models a longer wait seldom finds more.
pub(super) const IDLE_TRIALS: usize = 1_200;

/// The same in work, for models whose trials are slow.
pub(super) const IDLE_WORK: u64 = 5_000_000_000;

/// The trials that `Options::patience` counts as one round, so that its 200 rounds are
/// [`IDLE_TRIALS`].
pub(super) const TRIALS_A_ROUND: usize = 6;

/// From this horizon on, the search begins with a cyclic policy: by then a period repeats too often
/// to be found step by step.
pub(super) const CYCLIC_START_HORIZON: usize = 64;

/// Gradient steps between two exact evaluations, which cost about as much as one step.
pub(super) const STEPS_BETWEEN_EVALUATIONS: usize = 8;

/// Gradient steps are tried again when the search's work has grown by this factor, as they seldom gain.
pub(super) const STEPPING_INTERVAL: u64 = 4;

/// The search's work for each unit that they may take.
pub(super) const SEARCH_WORK_A_STEPPING_UNIT: u64 = 8;

/// What one agent's gradient of one payoff costs, in evaluations: with a horizon, and with the
/// linear solves of a cycle.
pub(super) const EVALUATIONS_A_GRADIENT: [u64; 2] = [10, 40];

/// Private states of the textbook method, unless the options give them. Its work grows as their
/// square for each agent.
pub(super) const TEXTBOOK_NODES: usize = 3;

/// With no time limit, it ends when a run of steps changes the value by less than this share. Its
/// convergence is linear and slow, so little is left by then.
pub(super) const TEXTBOOK_LEAST_CHANGE: f64 = 1e-4;

/// Its common states, unless there are fewer signals.
pub(super) const TEXTBOOK_COMMON_STATES: usize = 4;

/// The search's work before the centralised bound gets any, so that easy problems do not wait for
/// it.
pub(super) const BOUND_HEAD_START: u64 = 40_000_000;

/// The search's work for each unit of that bound's, which is twice as long: about 5% of the time.
pub(super) const SEARCH_WORK_A_BOUND_UNIT: u64 = 40;

/// The work that this bound gets if the search ends first: about a millisecond.
pub(super) const LEAST_BOUND_WORK: u64 = 1_000_000;

/// Policies that are kept beside those in the lottery: so many, and so many for each budget. They
/// return when the prices swing back, and splices borrow from them.
pub(super) const SPARE_COLUMNS: usize = 8;

/// While no lottery keeps the budgets, the costs count this many times more than the reward, which
/// then only breaks ties.
pub(super) const FEASIBILITY_PRESSURE: f64 = 1e4;

/// Without a horizon, plans are made as if no penalty were more than this many typical rewards.
/// The values of a cycle come from an iterative solve, whose error is relative to the largest.
pub(super) const LARGEST_PLANNED_PENALTY: f64 = 1e7;

/// The search's work before the search over prescriptions gets any. By then it usually holds the
/// optimum of a small problem, which the proof prunes against.
pub(super) const PROOF_HEAD_START: u64 = 2_000_000;

/// The proof's work for each unit of the local search's, as none, one or both of these hold: the
/// local search has stalled, and the proof may close the gap of a solve that has no target.
pub(super) const PROOF_SHARES: [f64; 3] = [0.1, 0.3, 3.0];

/// The work that the proof gets before its progress is judged: about 0.2 s.
pub(super) const LEAST_PROOF_WORK: u64 = 200_000_000;

/// The most work for which a solve with no time limit waits for a proof: about 8 s.
pub(super) const MOST_PROOF_WORK: u64 = 8_000_000_000;

/// The proof's work between two looks at its progress, once it works alone: about 20 ms.
pub(super) const PROOF_SLICE: u64 = 20_000_000;

/// Under fixed compressions, the work of the solve for each unit of the bound on all policies.
pub(super) const WORK_AN_UNCOMPRESSED_BOUND_UNIT: u64 = 8;

/// The share of the time left that goes to the coarser compression that a solve starts from.
pub(super) const COARSER_TIME_SHARE: f64 = 0.33;

/// The proof begins again when a price has moved by this share, which is about the default gap.
pub(super) const PRICE_DRIFT: f64 = 1e-6;

/// A search that stalls with a gap above this share of its value tries the centralised solution.
pub(super) const WIDE_GAP_SHARE: f64 = 0.1;

/// The patience of that centralised solve, in its rounds, and its share of the time left. A distant
/// reward is found in its first rounds.
pub(super) const CENTRALISED_EFFORT: (usize, f64) = (3, 0.1);

/// The most copies of its nodes that are made for different likeliest states. A plan that is made from
/// them has as many in each of its steps.
pub(super) const MOST_FOLLOWED_NODES: usize = 2_000;

/// The most pairs of a state and a tuple of nodes for which each agent follows the centralised
/// controller on its own. Evaluating that takes about 0.1 s.
pub(super) const CENTRALISED_COPIES: usize = 1_000_000;

/// Under `deterministic` and budgets, all policies are tried once the local search has done this much
/// work, and so has prices and a policy to prune with.
pub(super) const ENUMERATION_HEAD_START: u64 = 40_000_000;

/// That search gives up after this work, about 0.3 s. Each further step squares its size, so more
/// would seldom finish another problem.
pub(super) const ENUMERATION_WORK: u64 = 400_000_000;

/// It is not begun above this horizon, which only a team that hardly observes could finish.
pub(super) const LONGEST_ENUMERATION: usize = 24;

/// It gives up at so many histories, each of which is a nested call.
pub(super) const MOST_ENUMERATED_HISTORIES: usize = 400;

// The workers

/// The least work of a worker in one round. Less would be spent on waking threads.
pub(super) const SHORTEST_ROUND: u64 = 300_000;

/// The most, so that workers hear of better plans and prices about 20 times a second.
pub(super) const LONGEST_ROUND: u64 = 100_000_000;

/// A plan with more steps is worked on from back to front, a few steps at a time, since each jump
/// has to bring the tables in between up to date.
pub(super) const SHORT_PLAN_STEPS: usize = 30;

/// The private states of the first plans. Narrow plans are quick to try.
pub(super) const FIRST_WIDTH: usize = 4;

/// Those that restarts grow to. Wider plans cost more than they have gained on any public model.
pub(super) const LAST_WIDTH: usize = 20;

/// The share of trials that splice in a stretch, which spreads a good pattern over a long horizon.
pub(super) const SPLICE_SHARE: f64 = 0.35;

/// The share of restarts that follow the QMDP heuristic. It misleads where information has to be
/// gathered, so most do not.
pub(super) const GUIDED_START_SHARE: f64 = 0.4;

/// The share of the other restarts in which one agent answers the others' constant action, which
/// finds unequal roles.
pub(super) const SOLO_START_SHARE: f64 = 0.6;

/// The relative gain that keeps the refiner on its plan: anything above rounding.
pub(super) const REFINER_GAIN: f64 = 1e-6;

/// The gain that keeps an explorer on its plan, as shares of its value and of its distance to the
/// best. A slower plan would not catch up.
pub(super) const EXPLORER_GAIN: (f64, f64) = (2e-5, 0.03);

/// The same for a restarter, which should leave all but the most promising plans.
pub(super) const RESTARTER_GAIN: (f64, f64) = (3e-4, 0.3);

/// The share of trials that try a new cycle: the first, plus the second times the cycle's share of
/// the value.
pub(super) const FOLD_SHARE: (f64, f64) = (0.08, 0.3);

/// The share of splices taken from another worker's plan: for the refiner, and for the others,
/// which should stay different.
pub(super) const BORROW_SHARE: (f64, f64) = (0.5, 0.05);

/// The longest cycle that is tried, in steps. Each try solves a linear system around it.
pub(super) const LONGEST_PERIOD: usize = 32;

/// A worker's patience grows with the plan's steps up to so many. Longer plans repeat themselves.
pub(super) const MOST_COUNTED_STEPS: usize = 100;

/// Trials without a gain before the search for a deterministic policy under budgets begins anew: a
/// few for each step of a short plan.
pub(super) const REPAIR_IDLE_TRIALS: usize = 60;

/// That search's work for each unit of one worker's. It alone finds such policies, and the workers only
/// supply it with prices and plans.
pub(super) const REPAIR_WORK_SHARE: u64 = 8;

/// So many of its trials count as one of a worker's when a stall is judged, since most break a budget.
pub(super) const REPAIR_TRIALS_A_TRIAL: usize = 3;

// Trials

/// The most pairs of a forward and a backward pass in one trial. Nearly all settle sooner.
pub(super) const MOST_PASSES: usize = 12;

/// A longer splice is first only joined to its neighbours, and mostly judged on that, since passes
/// over it are expensive.
pub(super) const LONG_SPLICE_STEPS: usize = 16;

/// A trial gets more passes if so many times its last gain would win. Gains shrink about
/// geometrically.
pub(super) const EXPECTED_FURTHER_GAIN: f64 = 3.0;

/// A winning trial ends when a pass adds less than this share of its lead. Later trials collect the
/// rest.
pub(super) const NEGLIGIBLE_PASS_GAIN: f64 = 0.02;

/// What the bar for long splices is multiplied by after one passes it, and after one fails. They
/// balance when a fifth pass.
pub(super) const SPLICE_BAR_FACTORS: (f64, f64) = (0.65, 1.12);

/// Step t is perturbed in proportion to discount^(this · t): late steps matter less, but have had
/// fewer tries.
pub(super) const STEP_CHOICE_POWER: f64 = 0.7;

/// For each kind of perturbation, in the order of its declaration: the most steps that it covers,
/// and its relative frequency. The more a kind destroys, the shorter or rarer it is.
pub(super) const PERTURBATIONS: [(usize, f64); 5] =
    [(12, 1.0), (8, 1.0), (3, 1.0), (3, 1.0), (32, 0.3)];

/// A trial also reworks up to so many steps before a perturbation, which may prepare for it.
pub(super) const STEPS_BEFORE_PERTURBATION: usize = 4;

/// And up to so many after it, in which the agents return to their plan.
pub(super) const STEPS_AFTER_PERTURBATION: usize = 10;

/// The most steps by which a splice is shifted in time, to change the phase of a pattern.
pub(super) const LONGEST_SPLICE_SHIFT: usize = 8;

/// The longest stretch that a splice repeats, in steps.
pub(super) const LONGEST_SPLICE_PERIOD: usize = 12;

// Passes

/// The share of probes that go on from an earlier probe, so that spare nodes form chains.
pub(super) const CHAINED_PROBE_SHARE: f64 = 0.5;

/// The share of the others that take the plan's own action. Most should see what another leads to.
pub(super) const FOLLOWING_PROBE_SHARE: f64 = 0.3;

/// The most rounds of best responses at one stage. The next pass goes on from there.
pub(super) const STAGE_RESPONSE_ROUNDS: usize = 4;

/// With more tuples of nodes than this, one response takes long enough to ask whether to stop.
pub(super) const INTERRUPTIBLE_ROWS: usize = 100;

/// The share of stages that choose all links together before the agents respond. It escapes local
/// optima, and costs several responses.
pub(super) const JOINT_LINK_SHARE: f64 = 0.3;

/// The share of stages that try changing a tuple of nodes together, for the same reason.
pub(super) const KICK_SHARE: f64 = 0.5;

/// The share of proposed actions that are uniformly random, since QMDP never proposes one that only
/// informs.
pub(super) const RANDOM_ACTION_SHARE: f64 = 0.3;

/// The noise on the other proposals, as a share of the spread of the QMDP values: enough to mix the
/// best few.
pub(super) const ADVICE_NOISE: f64 = 0.5;

/// The most rounds of best responses from one start of a one-shot game. Few need more than three.
pub(super) const GAME_RESPONSE_ROUNDS: usize = 6;

/// The most rows of a game, times its restarts. A game cannot be interrupted, and this is some
/// milliseconds.
pub(super) const MOST_KICKED_ROWS: usize = 200_000;

/// The longest lookahead of the QMDP heuristic, in steps. Its preferences seldom change beyond
/// that.
pub(super) const GUIDE_LOOKAHEAD: usize = 24;

/// The most numbers in its tables, 32 MB, which are rebuilt whenever the prices move.
pub(super) const GUIDE_VALUES: usize = 4_000_000;

/// The restarts of the steps on one prescription under fixed compressions. They reuse its gradient
/// table, which is most of the cost.
pub(super) const PRESCRIPTION_RESTARTS: usize = 3;

// The size of a plan

/// Under fixed compressions, a trial is dropped if one stage would have more values than this: 32 MB.
pub(super) const COMPRESSED_STAGE_VALUES: usize = 4_000_000;

/// The most values in one stage's table, so that it stays in the processor's cache.
pub(super) const STAGE_VALUES: f64 = 4e5;

/// The most values in a plan: 80 MB for each worker.
pub(super) const PLAN_VALUES: f64 = 1e7;

/// The rows of the game that chooses a stage's links are its tuples of nodes times their joint
/// observations, and with many agents they decide what a pass costs. The first plans may have so
/// many.
pub(super) const FIRST_LINK_ROWS: f64 = 2.5e4;

/// Later plans may have one more for so much work done for each pair of agents, so that a pass
/// stays a small share of the run.
pub(super) const WORK_FOR_A_LINK_ROW: f64 = 500.0;

/// Two nodes are the fewest that can heed an observation, and may have so many rows from the start.
pub(super) const TWO_NODE_LINK_ROWS: f64 = 3e5;

/// The most rows ever, which take about a second and some hundred MB.
pub(super) const MOST_LINK_ROWS: f64 = 5e6;

/// The longest horizon that gets a layer for each step. Beyond it a cyclic policy loses under 0.1%
/// by ignoring the end.
pub(super) const LONGEST_LAYERED_HORIZON: usize = 2_000;

/// Without a horizon, the prefix goes on until this share of the value is left to the cycle.
pub(super) const TAIL_SHARE: f64 = 1e-4;

/// Or for so many steps, since the cycle itself matters most at discounts near 1.
pub(super) const LONGEST_PREFIX: usize = 200;

/// The steps of the first prefix: enough to hold a few periods, and quick to search.
pub(super) const FIRST_PREFIX: usize = 12;

// The search that proves bounds

/// The joint observations that the heuristic reveals. More give tighter bounds from exponentially
/// more subproblems, and three is the depth of recursive small-step A* as published.
pub(super) const REVEALED_STEPS: usize = 3;

/// Fewer steps are revealed if they already have so many outcomes, since every node sums them all.
pub(super) const REVEALED_ROWS: usize = 64;

/// The most expansions, in one round, for a node that serves as a heuristic. The first few remove
/// most of its slack.
pub(super) const HEURISTIC_EXPANSIONS: usize = 200;

/// The expansions of the problem itself in the first round, which should take no noticeable time.
pub(super) const FIRST_IMPORTANCE: f64 = 8.0;

/// Their factor from round to round, so that the last round is most of the work.
pub(super) const IMPORTANCE_GROWTH: f64 = 2.0;

/// A subproblem of probability p in a heuristic deserves p times this share of its user's expansions.
/// It is below 1 so that a chain of certain subproblems ends too.
pub(super) const IMPORTANCE_DECAY: f64 = 0.7;

/// The terms of a heuristic are asked for this many times the fall that would prune its node, since
/// some will not deliver.
pub(super) const HEURISTIC_OVERSHOOT: f64 = 1.5;

/// A node is searched until it is below its best sibling by this share of the way to the threshold.
/// 0 would be best-first search, which changes branch all the time, and 1 depth-first search.
pub(super) const SIBLING_SLACK: f64 = 0.25;

/// Without a horizon, steps are searched until this share of the value is left: a tenth of the default gap.
pub(super) const PROOF_TAIL_SHARE: f64 = 1e-6;

/// The most steps that are searched. Each costs a pass over the states in every round.
pub(super) const LONGEST_PROOF: usize = 2_000;

/// The most nested calls, which keeps within the 2 MB of a thread's stack.
pub(super) const DEEPEST_PROOF: usize = 1_500;

/// The most rows of a subproblem, times their states and joint actions. Building one cannot be
/// interrupted, and this takes about 0.1 s.
pub(super) const LARGEST_SUBPROBLEM: usize = 4_000_000;

/// The memory of the subproblems, in bytes. When it is full they are dropped, and the bounds kept.
pub(super) const PROOF_BYTES: usize = 600 << 20;
