//! The search for a deterministic policy under budgets.
//!
//! Policies that maximise r − λᵀc may all lie far from a budget. This walk changes short stretches
//! at prices near λ, or single decisions, and judges each result by its exact totals.

use std::sync::Arc;

use rand::RngExt;

use super::backward::{backward_pass, merge_copies};
use super::cycle::refresh_plan;
use super::forward::refresh_occupancies;
use super::perturbation::{perturbed_trial, some_step, spliced_trial};
use super::plan::TeamPlan;
use super::room::Extent;
use super::workspace::PlanWorkspace;
use crate::run::Rank;
use crate::team::budgets::Budgets;
use crate::team::dynamics::TeamDynamics;
use crate::team::evaluate::Chain;
use crate::team::tuning::REPAIR_IDLE_TRIALS;

pub(super) struct Repair<'a> {
    pub workspace: PlanWorkspace<'a>,
    extent: Extent,
    /// The problem itself, for which the workspace's may be a stand-in.
    judged_on: &'a TeamDynamics,
    budgets: &'a Budgets,
    /// `[budget]`
    prices: Vec<f64>,
    /// The plan that the walk is at, and its totals.
    held: Option<(TeamPlan, Vec<f64>)>,
    /// The price of passing a budget, in multiples of its own.
    strictness: f64,
    idle: usize,
    pub trials: usize,
    best: Option<(TeamPlan, Rank)>,
    /// The best plan, if it is new since the last report.
    pub found: Option<TeamPlan>,
}

impl<'a> Repair<'a> {
    pub fn new(
        workspace: PlanWorkspace<'a>,
        extent: Extent,
        judged_on: &'a TeamDynamics,
        budgets: &'a Budgets,
    ) -> Self {
        Self {
            judged_on,
            workspace,
            extent,
            budgets,
            prices: vec![0.0; budgets.list.len()],
            held: None,
            strictness: 1.0,
            idle: 0,
            trials: 0,
            best: None,
            found: None,
        }
    }

    /// Makes trials until the workspace has done `work` in all.
    pub fn advance(&mut self, work: u64, prices: &[f64], donors: &[&TeamPlan]) -> Option<()> {
        self.prices.copy_from_slice(prices);
        while self.workspace.work < work && !donors.is_empty() {
            let donor = donors[self.workspace.up_to(donors.len()) - 1];
            let (mut plan, totals) = match self.held.take() {
                Some(held) if self.idle < REPAIR_IDLE_TRIALS => held,
                _ => self.restart(donor)?,
            };
            let candidate = self.neighbour(&mut plan, donor)?;
            let reached = self.judge(&candidate)?;
            self.trials += 1;
            let gain = self.merit(&reached) - self.merit(&totals);
            let fits = self.workspace.memory.is_some()
                || candidate.width() <= self.workspace.room.with_spares;
            self.idle = if gain > self.workspace.objective.tie && fits {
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

    fn restart(&mut self, donor: &TeamPlan) -> Option<(TeamPlan, Vec<f64>)> {
        let best = self
            .best
            .as_ref()
            .map(|best| &best.0)
            .filter(|_| self.workspace.chance(0.5));
        let mut plan = best.unwrap_or(donor).clone();
        plan.unroll(self.extent.first_steps);
        refresh_occupancies(&mut self.workspace, &mut plan, usize::MAX);
        self.workspace.room = self.extent.room(
            plan.width().max(4) + 2,
            2,
            plan.stages() + 2,
            self.workspace.work,
        );
        (self.idle, self.strictness) = (0, 1.0 + self.workspace.up_to(30) as f64);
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

    fn neighbour(&mut self, plan: &mut TeamPlan, donor: &TeamPlan) -> Option<TeamPlan> {
        let budgets = 0..self.prices.len();
        let prices: Vec<f64> = budgets
            .map(|i| self.price(i) * self.workspace.rng.random_range(-2.0..2.0f64).exp())
            .collect();
        let workspace = &mut self.workspace;
        let prices = self.budgets.cost_prices(&prices);
        workspace.objective =
            Arc::new(workspace.objective.with_prices(workspace.dynamics, &prices));
        refresh_plan(workspace, plan)?;
        let (splicing, start) = (workspace.chance(0.2), some_step(workspace, plan));
        let mut trial = if splicing {
            spliced_trial(workspace, plan, donor, start)?
        } else {
            perturbed_trial(workspace, plan, start)?
        };
        let (first, end) = (trial.first, trial.first + trial.layers.len());
        let after = plan.layers.get(end).map_or(&[][..], |layer| layer);
        if splicing || workspace.chance(0.4) {
            backward_pass(workspace, &mut trial.layers, after, workspace.to_go(first))?;
        } else {
            merge_copies(workspace, &mut trial.layers);
        }
        let mut candidate = plan.outline();
        candidate.layers.splice(first..end, trial.layers);
        candidate.occupied_to = first;
        refresh_occupancies(workspace, &mut candidate, usize::MAX);
        Some(candidate)
    }

    /// A plan's exact totals. It is noted if it is the best so far.
    fn judge(&mut self, plan: &TeamPlan) -> Option<Vec<f64>> {
        let dynamics = self.judged_on;
        let policy = plan.to_policy(dynamics);
        let chain = Chain::new(dynamics, &policy).ok()?;
        self.workspace.charge(chain.work());
        let totals = chain.totals().ok()?;
        let rank = self.budgets.rank(&totals);
        let beaten = |best: &(TeamPlan, Rank)| rank.beats(best.1, self.workspace.objective.tie);
        if policy.width() <= self.extent.nodes && self.best.as_ref().is_none_or(beaten) {
            let plan = plan.outline();
            self.found = Some(plan.clone());
            self.best = Some((plan, rank));
        }
        Some(totals)
    }
}
