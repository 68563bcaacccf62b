//! The tuned numbers of the ascent, each with its unit and the reason for its value.
//!
//! A constraint's *natural price* is the spread of f over the working set divided by that of hᵢ.

// The length of a step.

/// The factor by which α falls after a refused step and rises after a good one. Useful lengths span
/// ten orders of magnitude, so halving would take too many trials.
pub(super) const LENGTH_FACTOR: f64 = 4.0;
/// The longest move, in widths of a simplex. Past this, rounding in θ + αq would swamp the
/// probabilities of a mixed block.
pub(super) const LONGEST_MOVE: f64 = 1e5;
/// The share of its predicted gain that a step must earn (Armijo's condition). It is low because a
/// trial costs a linear solve.
pub(super) const ACCEPTED_SHARE: f64 = 0.02;
/// A step that earns this share of its predicted gain is far from the curvature, so α rises.
pub(super) const GOOD_SHARE: f64 = 0.5;
/// After a refusal, a step is evaluated only if it predicts less than this share of the refused
/// gain. A long step ends at a vertex, and a somewhat shorter one often ends at the same.
pub(super) const DISTINCT_SHARE: f64 = 0.6;
/// Points evaluated in one step before it is given up. By then the predicted gain has fallen more
/// than tenfold, and usually a thousandfold.
pub(super) const MOST_TRIALS: usize = 6;
/// Projections solved in one step before it is given up: enough to shorten α by 24 orders of magnitude.
pub(super) const MOST_PROJECTIONS: usize = 40;

// Second-order corrections, and restoring feasibility.

/// A step over a budget is corrected if it earns less than this share of its predicted gain. A
/// better step is not worth another evaluation.
pub(super) const UNCORRECTED_SHARE: f64 = 0.1;
/// Corrections of a step that must end feasible. Each usually gains a digit, and budgets are kept to eight.
pub(super) const EXACT_CORRECTIONS: usize = 8;
/// A correction or a restoring step is making progress if it leaves at most this share of the violation.
pub(super) const SHRINKING_VIOLATION: f64 = 0.5;
/// A restoring step may lose this many times the penalty on the violation that it removes. A larger
/// loss comes from the step's length, and not from the constraint.
pub(super) const AFFORDABLE_LOSS: f64 = 10.0;
/// Steps spent on reaching the true constraints. Caps that grow in each pass the highest price by then.
pub(super) const RESTORING_STEPS: usize = 20;
/// Restoring is given up sooner if, over this many steps, every exceeded budget keeps
/// [`STALLED_EXCESS`] of its excess.
pub(super) const STALLED_STEPS: usize = 5;
/// As a share of the earlier excess. At this pace the remaining steps could not remove it.
pub(super) const STALLED_EXCESS: f64 = 0.9;
/// An excess below this share of the tolerance counts as none. The rest is room for rounding.
pub(super) const FORGIVEN_EXCESS: f64 = 0.5;

// Prices and the merit function.

/// A violation costs this many times its price. Above 1 the ℓ₁ penalty is exact; far above it,
/// steps along a curved constraint are refused (the Maratos effect).
pub(super) const PENALTY: f64 = 1.3;
/// Slack earns this many times its price: as far below 1 as [`PENALTY`] is above it.
pub(super) const CREDIT: f64 = 0.7;
/// The least penalty and the least cap, in natural prices, so that no violation is free.
pub(super) const LOWEST_PRICE: f64 = 0.01;
/// The cap of a constraint that has no price yet, in natural prices. Most prices lie below it.
pub(super) const FIRST_CAP: f64 = 3.0;
/// The factor by which a price may rise in one step, so that an infeasible start gives up value gradually.
pub(super) const CAP_GROWTH: f64 = 4.0;
/// The highest price, in natural prices. Beyond it f is lost in the rounding of the penalty.
pub(super) const HIGHEST_PRICE: f64 = 1e9;
/// The factor on the caps when the final prices are read, so that no cap is reported as a price.
pub(super) const FINAL_CAP_FACTOR: f64 = 1e3;

// Entries that stand for a prohibition, such as a reward of −1e12.

/// An unused entry that would lower f by this many times its size sets no scale. Any entry that does
/// count then keeps [`LOWEST_PRICE`] below the true price.
pub(super) const OUTLYING_LOSS: f64 = 30.0;
/// The same for raising a cost. Real trade-offs, such as a certain crash against a budget of 0.5%,
/// stay below it.
pub(super) const OUTLYING_COST: f64 = 1e3;
/// An unused entry that would raise a cost by this many times its size stays at 0. The budget could
/// pay for only about 1e-8 of it, which gains nothing and is too small to compute.
pub(super) const PROHIBITIVE_COST: f64 = 1e8;

// Golden section.

/// Evaluations in one search, which place the best point within 0.3% of the segment. The search
/// never ends by itself when the best step is 0.
pub(super) const SECTIONS: u64 = 12;
/// The first point tried, as a share of the segment: 2 − φ, the golden section.
pub(super) const FIRST_SECTION: f64 = 0.382;
/// The next α aims to have its best point this far along the segment, which leaves room on both sides.
pub(super) const AIMED_SECTION: f64 = 0.5;
/// The least factor on α after a successful search; one short step says little about the next.
pub(super) const LEAST_SECTION_FACTOR: f64 = 0.1;

// The `reduced` projection.

/// Newton steps on the multipliers. Ten are usual; the limit only ends cycling on rounding.
pub(super) const NEWTON_STEPS: usize = 100;
/// The multipliers that may leave a side of their box in one Newton step, the most violated first.
/// Of hundreds of violated budgets few bind in the end, and a step's work is cubic in their number.
pub(super) const ENTERING_MULTIPLIERS: usize = 16;
/// Changes of the active set in one Newton step before Clarabel takes over. Each is a factorisation,
/// and Clarabel needs about as many.
pub(super) const MOST_PIVOTS: usize = 40;
/// Points tried on one line: enough for bisection to reach the last bit.
pub(super) const LINE_STEPS: usize = 80;
/// A line search ends when this share of its first slope is left; a new Newton direction then gains more.
pub(super) const REMAINING_SLOPE: f64 = 0.25;
/// The same with one budget, where the line is the whole problem.
pub(super) const REMAINING_SLOPE_ALONE: f64 = 1e-9;
/// The factor by which a line search reaches further where the dual function has no curvature.
pub(super) const LINE_GROWTH: f64 = 8.0;
/// At a vertex Newton's step is unbounded. The first point on a line therefore at most doubles a
/// price, or moves it this many times as far as the largest possible curvature would.
pub(super) const FIRST_REACH: f64 = 1e3;
/// That first point is at least this share of Newton's step, which bounds the points needed to get there.
pub(super) const LEAST_FIRST_REACH: f64 = 1e-6;
/// The share of the largest possible curvature that keeps H invertible at a vertex.
pub(super) const RIDGE: f64 = 1e-11;

// The `nonlinear` projection.

/// Linearisations in one projection. Convergence is linear, and usually takes a few dozen.
pub(super) const NONLINEAR_ROUNDS: usize = 150;
/// The KKT residual that ends the rounds, in the W norm and relative to the distance to the target.
pub(super) const KKT_TOLERANCE: f64 = 1e-6;
/// That distance counts for at most this many widths of the simplices. Beside a very distant target,
/// any move within them would look like none.
pub(super) const FARTHEST_TARGET: f64 = 100.0;
/// A move must beat the worst of this many recent points (a nonmonotone line search). Demanding more
/// would refuse good moves along a curved constraint.
pub(super) const REMEMBERED_POINTS: usize = 4;
/// A refused move multiplies the Hessian by about this, and an accepted one may undo as much, as in
/// Levenberg and Marquardt's method.
pub(super) const DAMPING_GROWTH: f64 = 3.0;
/// The share of σ that an accepted move keeps, if it met less curvature.
pub(super) const DAMPING_DECAY: f64 = 0.3;
/// A violation costs this many times its price. It is above [`PENALTY`] because prices still move
/// from round to round.
pub(super) const NONLINEAR_PENALTY: f64 = 2.0;
/// It costs at least this share of the price's cap, so that no violation is free.
pub(super) const LEAST_NONLINEAR_PENALTY: f64 = 0.01;
