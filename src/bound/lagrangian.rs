//! From the value of a weighted sum of the payoffs to a bound under the budgets.
//!
//! For prices λ ≥ 0, a policy within the budgets has r ≤ r − λᵀc + λᵀε. So an upper bound on the
//! unconstrained value of r − λᵀc, plus λᵀε, bounds the constrained optimum. With the reward left
//! out, a bound below 0 proves that no policy keeps the budgets.

use super::graph::BeliefGraph;

/// The share of a budget by which a policy that is reported feasible may pass it.
const BUDGET_TOLERANCE: f64 = 1e-8;
/// The share of the total of |cost| by which it may pass it as well.
const ROUNDING_TOLERANCE: f64 = 1e-12;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Lagrangian {
    /// Without the reward, the question is whether the budgets can be kept at all.
    pub has_reward: bool,
    /// `[budget]`
    pub prices: Vec<f64>,
}

impl Lagrangian {
    /// The weight of each payoff.
    pub fn weights(&self) -> Vec<f64> {
        let costs = self.prices.iter().map(|price| -price);
        std::iter::once(f64::from(u8::from(self.has_reward)))
            .chain(costs)
            .collect()
    }

    /// λᵀε, and the sum of the magnitudes of its terms.
    pub fn allowance(&self, graph: &BeliefGraph) -> (f64, f64) {
        let terms = self.prices.iter().zip(limits(graph));
        terms.fold((0.0, 0.0), |(sum, size), (price, limit)| {
            (sum + price * limit, size + (price * limit).abs())
        })
    }
}

/// ε: the most that each cost of a feasible policy can be.
pub(super) fn limits(graph: &BeliefGraph) -> impl Iterator<Item = f64> {
    let problem = graph.problem;
    let limit = move |(payoff, budget): (usize, &f64)| match problem.counts(payoff) {
        true => {
            budget
                + BUDGET_TOLERANCE * budget.abs()
                + ROUNDING_TOLERANCE * budget.abs().max(graph.sizes[payoff])
        }
        false => 0.0,
    };
    (1..).zip(&problem.compiled.budgets).map(limit)
}

/// The bound on the total of the weighted payoffs that the `values` of the graph's nodes give.
pub(super) fn total(graph: &BeliefGraph, values: &[f64]) -> f64 {
    let starts = graph.starts.iter();
    starts.map(|&(node, p)| p * values[node as usize]).sum()
}
