//! The best policy and the best bound of a solve.

use std::time::Instant;

use super::budgets::Budgets;
use super::dynamics::TeamDynamics;
use super::evaluate::{Chain, evaluation};
use super::policy::{AgentPolicy, CommonState, Start, TeamPolicy};
use super::tuning::{BOUND_HEAD_START, LEAST_BOUND_WORK, SEARCH_WORK_A_BOUND_UNIT};
use crate::Result;
use crate::bound::{Prover, Task};
use crate::controller::Node;
use crate::run::{Context, Rank, Report, Solution, Status, Stop};

pub(super) struct Incumbent<'a> {
    context: &'a Context<'a>,
    dynamics: &'a TeamDynamics,
    budgets: &'a Budgets,
    best: TeamPolicy,
    totals: Vec<f64>,
    prover: Prover<'a>,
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
        let record = Self {
            context,
            dynamics,
            budgets,
            totals: Chain::new(dynamics, &best)?.totals()?,
            best: best.with_horizon(dynamics.horizon),
            prover: Prover::new(context.compiled, context.options.gap),
            prices: vec![0.0; budgets.list.len()],
        };
        record.announce();
        Ok(record)
    }

    pub fn best(&self) -> &TeamPolicy {
        &self.best
    }

    /// About how much work it is to evaluate the best policy.
    pub fn work(&self) -> u64 {
        Chain::new(self.dynamics, &self.best)
            .map_or(u64::from(u32::MAX), |chain| chain.work() as u64)
    }

    pub fn rank(&self) -> Rank {
        self.budgets.rank(&self.totals)
    }

    /// Whether the best policy is better than `before` by enough to go on searching. After `ample`
    /// work that takes more.
    pub fn has_gained_on(&self, before: Rank, ample: bool) -> bool {
        let scale = self.context.scale(self.objective());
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

    /// The value on the scale of the bound, which is maximised and leaves out a constant.
    fn objective(&self) -> f64 {
        self.context.compiled.objective(self.value())
    }

    /// The same, if the budgets are kept.
    fn reached(&self) -> Option<f64> {
        self.rank().reached().map(|_| self.objective())
    }

    fn announce(&self) {
        let policy = self
            .rank()
            .is_feasible()
            .then(|| (self.value(), self.best.width()));
        self.context.announce(policy, self.prover.model_bound());
    }

    /// Gives the bound its share of the `work` that the search has done.
    pub fn tighten(&mut self, work: u64) {
        let owed = (work / SEARCH_WORK_A_BOUND_UNIT).saturating_sub(self.prover.work);
        if work > BOUND_HEAD_START && owed > 0 && !self.context.must_stop(false) {
            self.prove(owed);
        }
    }

    fn prove(&mut self, work: u64) {
        let context = self.context;
        let task = Task {
            prices: &self.prices,
            reached: self.reached(),
            work,
        };
        self.prover
            .improve(&task, None, &|| context.must_stop(false));
        self.announce();
    }

    /// Why the solve must end, if it must.
    pub fn stop(&self) -> Option<Stop> {
        let closed = self.prover.is_closed(self.reached(), self.context.sizes[0]);
        closed
            .then_some(Stop::Gap)
            .or_else(|| self.context.stop(false))
    }

    pub fn finish(mut self, mut stop: Stop) -> Solution<TeamPolicy> {
        if stop == Stop::Converged || (stop != Stop::Gap && self.prover.model_bound().is_none()) {
            self.prove(LEAST_BOUND_WORK);
            stop = self.stop().filter(|&now| now == Stop::Gap).unwrap_or(stop);
        }
        let status = Status::of(self.rank().is_feasible(), self.prover.infeasible);
        let evaluation = evaluation(&self.context.compiled.model, &self.totals);
        let report = Report {
            status,
            stop,
            value: evaluation.value,
            bound: self.prover.model_bound(),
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
