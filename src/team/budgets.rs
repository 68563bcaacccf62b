//! The budgets of a model, as limits on totals.

use super::dynamics::payoffs;
use crate::model::Model;
use crate::run::Rank;

/// One finite budget.
#[derive(Clone, Debug)]
pub(super) struct PayoffLimit {
    /// Its cost's index among the payoffs, of which the reward is the first.
    pub payoff: usize,
    pub limit: f64,
    pub tolerance: f64,
    /// The largest magnitude that the cost's total can have; never 0.
    pub size: f64,
}

/// The finite budgets, in the model's order.
#[derive(Clone, Debug)]
pub(super) struct Budgets {
    pub list: Vec<PayoffLimit>,
    /// The largest magnitude that the value can have; never 0.
    pub reward_size: f64,
    costs: usize,
}

impl Budgets {
    pub fn of(model: &Model) -> Self {
        let sizes = payoffs(model).map(|payoff| payoff.largest() * model.effective_horizon());
        let sizes: Vec<f64> = sizes
            .map(|size| if size > 0.0 { size } else { 1.0 })
            .collect();
        let finite = model
            .costs()
            .iter()
            .enumerate()
            .filter(|(_, cost)| cost.budget.is_finite());
        let list = finite.map(|(index, cost)| PayoffLimit {
            payoff: index + 1,
            limit: cost.budget,
            tolerance: model.budget_tolerance(index),
            size: sizes[index + 1],
        });
        Self {
            list: list.collect(),
            reward_size: sizes[0],
            costs: model.costs().len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// How good a policy with these totals is.
    pub fn rank(&self, totals: &[f64]) -> Rank {
        let violation = |budget: &PayoffLimit| match totals[budget.payoff] - budget.limit {
            excess if excess > budget.tolerance => excess / budget.size,
            _ => 0.0,
        };
        Rank {
            violation: self.list.iter().map(violation).sum(),
            objective: totals[0],
        }
    }

    /// The reward less the priced costs, with one price for each budget.
    pub fn lagrangian(&self, totals: &[f64], prices: &[f64]) -> f64 {
        let priced = self.list.iter().zip(prices);
        totals[0]
            - priced
                .map(|(budget, price)| price * totals[budget.payoff])
                .sum::<f64>()
    }

    /// One price for each of the model's costs, from one for each budget.
    pub fn cost_prices(&self, prices: &[f64]) -> Vec<f64> {
        let mut spread = vec![0.0; self.costs];
        for (budget, &price) in self.list.iter().zip(prices) {
            spread[budget.payoff - 1] = price;
        }
        spread
    }
}
