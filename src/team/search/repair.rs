//! The search for a deterministic policy under budgets.
//!
//! Policies that maximise r − λᵀc may all lie far from a budget. This walk changes short stretches
//! at prices near λ, or single decisions, and judges each result by its exact totals.

use std::sync::Arc;

use rand::RngExt;

use super::plan::Plan;
use super::planner::Planner;
use super::room::Extent;
use crate::run::Rank;
use crate::team::budgets::Budgets;
use crate::team::dynamics::Dynamics;
use crate::team::evaluate::Chain;

/// Trials without a gain before the walk begins anew.
const PATIENCE: usize = 60;

pub(super) struct Repair<'a> {
    pub planner: Planner<'a>,
    extent: Extent,
    /// The problem itself, for which the planner's may be a stand-in.
    judged_on: &'a Dynamics,
    budgets: &'a Budgets,
    /// `[budget]`
    prices: Vec<f64>,
    /// The plan that the walk is at, and its totals.
    held: Option<(Plan, Vec<f64>)>,
    /// The price of passing a budget, in multiples of its own.
    strictness: f64,
    idle: usize,
    best: Option<(Plan, Rank)>,
    /// The best plan, if it is new since the last report.
    pub found: Option<Plan>,
}

impl<'a> Repair<'a> {
    pub fn new(
        planner: Planner<'a>,
        extent: Extent,
        judged_on: &'a Dynamics,
        budgets: &'a Budgets,
    ) -> Self {
        Self {
            judged_on,
            planner,
            extent,
            budgets,
            prices: vec![0.0; budgets.list.len()],
            held: None,
            strictness: 1.0,
            idle: 0,
            best: None,
            found: None,
        }
    }

    /// Makes trials until the planner has done `work` in all.
    pub fn advance(&mut self, work: u64, prices: &[f64], donors: &[&Plan]) -> Option<()> {
        self.prices.copy_from_slice(prices);
        while self.planner.work < work && !donors.is_empty() {
            let donor = donors[self.planner.up_to(donors.len()) - 1];
            let (mut plan, totals) = match self.held.take() {
                Some(held) if self.idle < PATIENCE => held,
                _ => self.restart(donor)?,
            };
            let candidate = self.neighbour(&mut plan, donor)?;
            let reached = self.judge(&candidate)?;
            let gain = self.merit(&reached) - self.merit(&totals);
            let fits = candidate.width() <= self.planner.room.with_spares;
            self.idle = if gain > self.planner.objective.tie && fits {
                0
            } else {
                self.idle + 1
            };
            self.held = Some(if gain >= 0.0 && fits {
                (candidate, reached)
            } else {
                (plan, totals)
            });
        }
        Some(())
    }

    fn restart(&mut self, donor: &Plan) -> Option<(Plan, Vec<f64>)> {
        let best = self
            .best
            .as_ref()
            .map(|best| &best.0)
            .filter(|_| self.planner.chance(0.5));
        let mut plan = best.unwrap_or(donor).clone();
        plan.unroll(self.extent.first_steps);
        self.planner.refresh_occupancies(&mut plan, usize::MAX);
        self.planner.room = self.extent.room(
            plan.width().max(4) + 2,
            2,
            plan.stages() + 2,
            self.planner.work,
        );
        (self.idle, self.strictness) = (0, 1.0 + self.planner.up_to(30) as f64);
        let totals = self.judge(&plan)?;
        Some((plan, totals))
    }

    /// A budget's price, or a small one if the lottery puts none on it.
    fn price(&self, index: usize) -> f64 {
        let least = 1e-2 * self.budgets.reward_size / self.budgets.list[index].size;
        if self.prices[index] > 0.0 {
            self.prices[index]
        } else {
            least
        }
    }

    fn merit(&self, totals: &[f64]) -> f64 {
        let budgets = self.budgets.list.iter().enumerate();
        let excess = budgets
            .map(|(i, budget)| self.price(i) * (totals[budget.payoff] - budget.limit).max(0.0));
        totals[0] - self.strictness * excess.sum::<f64>()
    }

    fn neighbour(&mut self, plan: &mut Plan, donor: &Plan) -> Option<Plan> {
        let budgets = 0..self.prices.len();
        let prices: Vec<f64> = budgets
            .map(|i| self.price(i) * self.planner.rng.random_range(-2.0..2.0f64).exp())
            .collect();
        let planner = &mut self.planner;
        let reward = planner
            .dynamics
            .lagrangian(&self.budgets.cost_prices(&prices));
        planner.objective = Arc::new(planner.objective.with_reward(planner.dynamics, reward));
        planner.refresh(plan)?;
        let (splicing, start) = (planner.chance(0.2), planner.some_step(plan));
        let mut trial = if splicing {
            planner.spliced(plan, donor, start)?
        } else {
            planner.shaken(plan, start)?
        };
        let (first, end) = (trial.first, trial.first + trial.layers.len());
        let after = plan.layers.get(end).map_or(&[][..], |layer| layer);
        if splicing || planner.chance(0.4) {
            planner.backward(&mut trial.layers, after, planner.to_go(first))?;
        } else {
            planner.merge_copies(&mut trial.layers);
        }
        let mut candidate = plan.outline();
        candidate.layers.splice(first..end, trial.layers);
        candidate.occupied_to = first;
        planner.refresh_occupancies(&mut candidate, usize::MAX);
        Some(candidate)
    }

    /// A plan's exact totals. It is noted if it is the best so far.
    fn judge(&mut self, plan: &Plan) -> Option<Vec<f64>> {
        let dynamics = self.judged_on;
        let policy = plan.to_policy(dynamics);
        let chain = Chain::new(dynamics, &policy).ok()?;
        self.planner.charge(chain.work());
        let totals = chain.totals().ok()?;
        let standing = self.budgets.standing(&totals);
        let beaten = |best: &(Plan, Rank)| standing.beats(best.1, self.planner.objective.tie);
        if policy.width() <= self.extent.nodes && self.best.as_ref().is_none_or(beaten) {
            let plan = plan.outline();
            self.found = Some(plan.clone());
            self.best = Some((plan, standing));
        }
        Some(totals)
    }
}
