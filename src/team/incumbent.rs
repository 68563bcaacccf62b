//! The best policy and the best bound of a solve.

use std::time::Instant;

use super::bounds::TeamBounds;
use super::budgets::Budgets;
use super::dynamics::TeamDynamics;
use super::evaluate::{Chain, evaluation};
use super::policy::{AgentPolicy, CommonState, Start, TeamPolicy};
use super::tuning::LEAST_BOUND_WORK;
use crate::Result;
use crate::controller::Node;
use crate::run::{Context, Rank, Report, Solution, Status, Stop};

pub(super) struct Incumbent<'a> {
    pub context: &'a Context<'a>,
    pub dynamics: &'a TeamDynamics,
    pub budgets: &'a Budgets,
    best: TeamPolicy,
    totals: Vec<f64>,
    pub bounds: TeamBounds<'a>,
    /// `[budget]`
    pub prices: Vec<f64>,
}

impl<'a> Incumbent<'a> {
    /// Begins with the policy in which every agent always takes its first action, so that there is
    /// a result however soon the solve is stopped.
    pub fn new(
        context: &'a Context<'a>,
        dynamics: &'a TeamDynamics,
        budgets: &'a Budgets,
        bounds: TeamBounds<'a>,
    ) -> Result<Self> {
        let agents = dynamics.observations.iter().enumerate();
        let agents = agents.map(|(agent, &observations)| AgentPolicy {
            signal: dynamics.signal.of_agent(agent).to_vec(),
            nodes: vec![vec![Node::deterministic(0, vec![0; observations])]],
        });
        let start = Start {
            common: 0,
            private: vec![0; dynamics.agents()],
            probability: 1.0,
        };
        let next = vec![vec![(0, 1.0)]; dynamics.signal.count()];
        let best = TeamPolicy::new(vec![start], vec![CommonState { next }], agents.collect())?;
        let incumbent = Self {
            context,
            dynamics,
            budgets,
            totals: Chain::new(dynamics, &best)?.totals()?,
            best: best.with_horizon(dynamics.horizon),
            bounds,
            prices: vec![0.0; budgets.list.len()],
        };
        incumbent.announce();
        Ok(incumbent)
    }

    pub fn best(&self) -> &TeamPolicy {
        &self.best
    }

    pub fn rank(&self) -> Rank {
        self.budgets.rank(&self.totals)
    }

    /// Whether the best policy is better than `before` by enough to go on searching. After `ample`
    /// work that takes more.
    pub fn has_gained_on(&self, before: Rank, ample: bool) -> bool {
        let scale = self.totals[0].abs().max(1e-3 * self.budgets.reward_size);
        let share = self
            .context
            .options
            .notable_share(if ample { 1e-3 } else { 1e-6 });
        self.rank().beats(before, share * scale)
    }

    /// Evaluates a policy, offers it, and returns its totals.
    pub fn consider(&mut self, policy: &TeamPolicy) -> Result<Vec<f64>> {
        let (began, options) = (Instant::now(), self.context.options);
        let totals = Chain::new(self.dynamics, policy)?.totals()?;
        self.context.reserve(began.elapsed());
        let allowed = options.nodes.is_none_or(|most| policy.width() <= most)
            && (!options.deterministic || policy.is_deterministic());
        let smaller = policy.common.len() < self.best.common.len()
            && !self.rank().beats(self.budgets.rank(&totals), 0.0);
        if allowed && smaller {
            self.keep(policy.clone(), &totals);
        } else if allowed {
            self.offer(&totals, || Some(policy.clone()));
        }
        Ok(totals)
    }

    /// Keeps the policy that has these totals if it is the best so far. Gains that only use up the
    /// tolerance of a budget, or that are lost in rounding, do not count.
    pub fn offer(&mut self, totals: &[f64], policy: impl FnOnce() -> Option<TeamPolicy>) {
        let slack = self.budgets.list.iter().zip(&self.prices);
        let slack: f64 = slack.map(|(budget, price)| price * budget.tolerance).sum();
        let size = self.budgets.reward_size;
        let margin = 1e-12 * size + slack.min(1e-8 * size);
        if self.budgets.rank(totals).beats(self.rank(), margin)
            && let Some(policy) = policy()
        {
            self.keep(policy, totals);
        }
    }

    fn keep(&mut self, policy: TeamPolicy, totals: &[f64]) {
        (self.best, self.totals) = (policy, totals.to_vec());
        self.announce();
    }

    fn value(&self) -> f64 {
        self.context.compiled.model.sense().sign() * self.totals[0]
    }

    pub fn announce(&self) {
        let policy = self
            .rank()
            .is_feasible()
            .then(|| (self.value(), self.best.width()));
        self.context.announce(policy, self.bounds.model_bound());
    }

    /// Why the solve must end, if it must.
    pub fn stop(&self) -> Option<Stop> {
        let closed = self.bounds.is_closed(self.rank());
        let is_best = self
            .bounds
            .is_best_allowed(self.rank())
            .then_some(Stop::Converged);
        closed
            .then_some(Stop::Gap)
            .or(is_best)
            .or_else(|| self.context.stop(false))
    }

    pub fn finish(mut self, mut stop: Stop) -> Solution<TeamPolicy> {
        if stop == Stop::Converged || (stop != Stop::Gap && self.bounds.model_bound().is_none()) {
            self.bounds
                .tighten_centralised(&self.prices, self.rank(), LEAST_BOUND_WORK);
            self.bounds.bound_all_policies(self.rank());
            self.announce();
            stop = self.stop().filter(|&now| now == Stop::Gap).unwrap_or(stop);
        }
        let status = Status::of(self.rank().is_feasible(), self.bounds.is_infeasible());
        let evaluation = evaluation(&self.context.compiled.model, &self.totals);
        let report = Report {
            status,
            stop,
            value: evaluation.value,
            bound: self.bounds.model_bound(),
            nodes: self.best.width(),
            seconds: self.context.seconds(),
            costs: evaluation.priced(&self.budgets.cost_prices(&self.prices)),
        };
        Solution {
            policy: self.best,
            report,
            history: self.context.history(),
        }
    }
}
