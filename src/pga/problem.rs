//! What the ascent needs to know of a problem.

use super::tuning::FORGIVEN_EXCESS;
use super::working_set::{Values, WorkingSet};

/// An objective and constraints over a product of simplices.
pub trait Problem {
    /// A θ together with its [`Values`]. It is cloned when it is the best so far.
    type Point: Clone;

    /// The limits εᵢ, all finite.
    fn budgets(&self) -> &[f64];

    /// f and each hᵢ at a point.
    fn values<'a>(&self, point: &'a Self::Point) -> &'a Values;

    /// Fills the empty `set` with the blocks that may move from `point`.
    ///
    /// A block needs its nonzero entries and whichever others are worth trying, which `prices`,
    /// the latest multipliers, help to choose. `point` may note the layout for [`Self::moved`].
    fn working_set(&mut self, point: &mut Self::Point, prices: &[f64], set: &mut WorkingSet);

    /// The point that has `theta` on the entries of `from`'s working set, and is otherwise `from`.
    fn moved(&mut self, from: &Self::Point, theta: &[f64]) -> Self::Point;

    /// Like [`Self::working_set`] at a point made by [`Self::moved`], but on exactly the entries
    /// that it was moved on. Only the `nonlinear` projection asks for this, and the default is right
    /// for a problem that always offers the same entries.
    fn same_working_set(&mut self, point: &mut Self::Point, prices: &[f64], set: &mut WorkingSet) {
        self.working_set(point, prices, set);
    }

    /// By how much hᵢ may exceed εᵢ at a feasible point. The default suits costs of about 1.
    fn tolerance(&self, constraint: usize) -> f64 {
        1e-8 * self.budgets()[constraint].abs() + 1e-12
    }

    /// Whether to stop now; asked before each trial point.
    fn interrupted(&self) -> bool {
        false
    }

    /// Whether `point` keeps every budget.
    fn is_feasible(&self, point: &Self::Point) -> bool {
        let pairs = self.values(point).constraints.iter().zip(self.budgets());
        pairs
            .enumerate()
            .all(|(i, (value, budget))| value - budget <= self.tolerance(i))
    }
}

/// Each hᵢ − εᵢ. An excess well within the tolerance is 0, so that a budget equal to the least
/// possible cost does not look out of reach.
pub(super) fn excess<P: Problem>(problem: &P, point: &P::Point) -> Vec<f64> {
    let pairs = problem
        .values(point)
        .constraints
        .iter()
        .zip(problem.budgets());
    let forgive = |(i, (value, budget)): (usize, (&f64, &f64))| {
        let excess = value - budget;
        if excess <= FORGIVEN_EXCESS * problem.tolerance(i) {
            excess.min(0.0)
        } else {
            excess
        }
    };
    pairs.enumerate().map(forgive).collect()
}
