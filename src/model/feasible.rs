//! What it means to keep a budget.

use super::definition::Model;

/// The share of a budget by which a total may pass it.
const BUDGET_SHARE: f64 = 1e-8;
/// The share of the total of |cost| that covers the rounding of a sum whose terms cancel.
const ROUNDING_SHARE: f64 = 1e-12;

/// Whether a policy's `total` of a cost keeps its `budget`: total ≤ budget + 1e-8·|budget| + 1e-12·m.
///
/// The `magnitude` m is the same total of |cost| under that policy, so an entry that the policy never
/// pays has no effect, and a budget of 0 on a cost that is never negative is kept exactly.
pub fn within_budget(total: f64, budget: f64, magnitude: f64) -> bool {
    let rounding = if magnitude.is_finite() {
        ROUNDING_SHARE * magnitude
    } else {
        0.0
    };
    total <= budget + BUDGET_SHARE * budget.abs() + rounding
}

impl Model {
    /// How far a search may leave a cost over its budget, before it knows what the policy pays.
    /// Only [`within_budget`] decides whether the result is feasible.
    pub fn budget_tolerance(&self, cost: usize) -> f64 {
        let cost = &self.costs[cost];
        let [least, most] = cost.payoff.range();
        // Terms can only cancel up to the smaller of the two sides.
        let cancelling = most.min(-least).max(0.0);
        BUDGET_SHARE * cost.budget.abs() + 0.1 * ROUNDING_SHARE * cancelling
    }
}
