//! The budgets of a model, as limits on totals.

use super::dynamics::typical_payoffs;
use super::tuning::FEASIBILITY_PRESSURE;
use crate::model::Model;
use crate::run::{MasterColumn, MasterSolution, Rank, RestrictedMaster};

/// One finite budget.
#[derive(Clone, Debug)]
pub(super) struct PayoffLimit {
    /// Its cost's index among the payoffs, of which the reward is the first.
    pub payoff: usize,
    pub limit: f64,
    pub tolerance: f64,
    /// The order of magnitude of the cost's total, leaving out prohibitive entries; never 0.
    pub size: f64,
}

/// The finite budgets, in the model's order.
#[derive(Clone, Debug)]
pub(super) struct Budgets {
    pub list: Vec<PayoffLimit>,
    /// The same for the value.
    pub reward_size: f64,
    costs: usize,
}

impl Budgets {
    pub fn of(model: &Model) -> Self {
        let sizes: Vec<f64> = typical_payoffs(model)
            .map(|typical| typical * model.effective_horizon())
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

    /// How good a policy is whose totals, followed by those of their magnitudes, are these.
    pub fn rank(&self, totals: &[f64]) -> Rank {
        let violation = |budget: &PayoffLimit| {
            let magnitude = totals[1 + self.costs + budget.payoff];
            Rank::violation_of(totals[budget.payoff], magnitude, budget.limit, budget.size)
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

    /// A policy with these totals, as the master problem sees it.
    pub fn column(&self, totals: &[f64]) -> MasterColumn {
        MasterColumn {
            member: 0,
            reward: totals[0],
            costs: self
                .list
                .iter()
                .map(|budget| totals[budget.payoff])
                .collect(),
        }
    }

    /// The best lottery between some policies.
    pub fn best_lottery(&self, columns: &[MasterColumn]) -> Option<MasterSolution> {
        let (limits, scales): (Vec<_>, Vec<_>) =
            self.list.iter().map(|b| (b.limit, b.size)).unzip();
        RestrictedMaster {
            columns,
            copies: &[1.0],
            limits: &limits,
            scales: &scales,
        }
        .solve()
    }

    /// The prices at which to look for policies that improve a lottery.
    pub fn search_prices(&self, lottery: &MasterSolution) -> Vec<f64> {
        let factor = if lottery.is_feasible {
            1.0
        } else {
            FEASIBILITY_PRESSURE * self.reward_size
        };
        lottery.prices.iter().map(|price| factor * price).collect()
    }

    /// The order of magnitude of λᵀc.
    pub fn priced_size(&self, prices: &[f64]) -> f64 {
        self.list
            .iter()
            .zip(prices)
            .map(|(budget, price)| price * budget.size)
            .sum()
    }

    /// λᵀε: the most that the priced costs of a feasible policy can be, with their tolerances.
    pub fn allowance(&self, prices: &[f64]) -> f64 {
        let priced = self.list.iter().zip(prices);
        priced
            .map(|(budget, price)| price * (budget.limit + budget.tolerance + 1e-11 * budget.size))
            .sum()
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
