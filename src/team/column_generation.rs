//! The main loop of a team's solve.
//!
//! Each round, the local search looks for deterministic policies that maximise r − λᵀc. The best
//! lottery between those found gives a policy within the budgets and the next prices λ, and from
//! time to time projected gradient ascent improves all of that policy's probabilities at once.

use super::budgets::Budgets;
use super::centralised::imitations;
use super::columns::PlanColumns;
use super::dynamics::TeamDynamics;
use super::enumeration::enumerate_deterministic;
use super::evaluate::Chain;
use super::factored::random_policy;
use super::fixed_memory::FixedMemory;
use super::gradient_steps::GradientSteps;
use super::incumbent::Incumbent;
use super::policy::TeamPolicy;
use super::search::{PlanPortfolio, SearchEffort, TeamPlan, endless};
use super::stopping::Stopped;
use super::tuning::{
    CYCLIC_START_HORIZON, ENUMERATION_HEAD_START, EVALUATIONS_A_GRADIENT, IDLE_TRIALS, IDLE_WORK,
    PROOF_SLICE, SEARCH_WORK_A_STEPPING_UNIT, STEPPING_INTERVAL, STEPS_BETWEEN_EVALUATIONS,
    TEXTBOOK_COMMON_STATES, TEXTBOOK_NODES, TRIALS_A_ROUND, WORKERS,
};
use crate::Result;
use crate::numeric::numbering::Shape;
use crate::numeric::random::generator;
use crate::run::{Context, Stop};

pub(super) struct TeamSolve<'a> {
    pub incumbent: Incumbent<'a>,
    pub context: &'a Context<'a>,
    pub dynamics: &'a TeamDynamics,
    /// The problem that plans are made for, which may stand in for the true one.
    pub planning: &'a TeamDynamics,
    pub budgets: &'a Budgets,
    /// The compressions, if they are held fixed.
    pub memory: Option<&'a FixedMemory>,
    pub stopped: Stopped<'a>,
}

/// When a search last gained, and what it has tried.
#[derive(Default)]
struct SearchHistory {
    gained: SearchEffort,
    /// The work at the latest gradient steps.
    stepped: u64,
    has_imitated: bool,
    has_enumerated: bool,
}

impl SearchHistory {
    fn has_stalled(&self, now: SearchEffort) -> bool {
        let is_idle = now.trials > self.gained.trials + IDLE_TRIALS
            || now.work > self.gained.work + IDLE_WORK;
        is_idle && now.work > 2 * self.gained.work
    }
}

impl<'a> TeamSolve<'a> {
    /// Column generation around an iterated local search, beside the search for a proof.
    pub fn search(&mut self, init: Vec<TeamPolicy>) -> Result<Stop> {
        let options = self.context.options;
        let (mut portfolio, mut columns) = (self.portfolio(), PlanColumns::new(self.budgets));
        let (mut starts, mut plans) = (self.first_policies(init)?, Vec::new());
        let mut history = SearchHistory::default();
        loop {
            let before = self.incumbent.rank();
            portfolio.reprice(&self.incumbent.prices);
            plans.extend(
                starts
                    .drain(..)
                    .filter_map(|policy| portfolio.adopt(&policy)),
            );
            self.add_columns(plans, &mut columns)?;
            portfolio.reprice(&columns.prices);

            let effort = portfolio.effort();
            if effort.work > STEPPING_INTERVAL * history.stepped
                && self.can_afford_steps(effort.work)
            {
                history.stepped = effort.work;
                self.step_from(&self.incumbent.best().clone())?;
            }
            let stalled = history.has_stalled(effort);
            starts = self.bound_and_propose(effort, stalled, &mut history)?;
            let has_tried_all = self.enumerate_once(effort, &mut history)?;

            if self
                .incumbent
                .has_gained_on(before, effort.work > IDLE_WORK)
            {
                history.gained = effort;
            }
            let idle_rounds = (effort.trials - history.gained.trials) / TRIALS_A_ROUND;
            let is_over =
                options.time_limit.is_none() && history.has_stalled(effort) && starts.is_empty();
            if let Some(stop) = self.incumbent.stop() {
                return Ok(stop);
            } else if is_over || has_tried_all || options.is_impatient_after(idle_rounds) {
                return Ok(Stop::Converged);
            }
            plans = portfolio.round(&columns.plans());
        }
    }

    fn portfolio(&self) -> PlanPortfolio<'a> {
        let options = self.context.options;
        let threads = options
            .time_limit
            .map_or(0, |_| rayon::current_num_threads());
        let mut portfolio = PlanPortfolio::new(
            self.planning,
            self.budgets,
            WORKERS.max(threads),
            options,
            self.stopped,
        )
        .with_memory(self.memory);
        if options.deterministic && !self.budgets.is_empty() {
            portfolio.add_repair(self.dynamics);
        }
        portfolio
    }

    /// The policy that was given, and for a long horizon some with a cycle. Those are far quicker to
    /// improve than policies with a layer for each step, and leave only the end to be worked out.
    fn first_policies(&mut self, init: Vec<TeamPolicy>) -> Result<Vec<TeamPolicy>> {
        let options = self.context.options;
        if let Some(policy) = init
            .first()
            .filter(|_| !options.deterministic && self.memory.is_none())
        {
            self.step_from(policy)?;
        }
        let Some(horizon) = self
            .planning
            .horizon
            .filter(|&horizon| horizon >= CYCLIC_START_HORIZON)
        else {
            return Ok(init);
        };
        let endless = endless(self.planning);
        let mut portfolio =
            PlanPortfolio::new(&endless, self.budgets, WORKERS, options, self.stopped);
        let mut columns = PlanColumns::new(self.budgets);
        while portfolio.effort().trials < IDLE_TRIALS.min(2 * horizon) && !(self.stopped)() {
            self.add_columns(portfolio.round(&columns.plans()), &mut columns)?;
            portfolio.reprice(&columns.prices);
        }
        Ok(init.into_iter().chain(columns.into_leaders()).collect())
    }

    /// Evaluates new plans exactly, and offers them and the best lottery as results.
    fn add_columns(&mut self, plans: Vec<TeamPlan>, columns: &mut PlanColumns) -> Result<()> {
        if plans.is_empty() {
            return Ok(());
        }
        for (index, plan) in plans.into_iter().enumerate() {
            // The time kept back for the end is enough for one evaluation.
            if index > 0 && (self.stopped)() {
                break;
            }
            let policy = plan.to_policy(self.dynamics);
            let totals = self.incumbent.consider(&policy)?;
            columns.add(plan, policy, totals);
        }
        if let Some(totals) = columns
            .solve_master()
            .filter(|_| !self.context.options.deterministic)
        {
            self.incumbent.offer(&totals, || columns.mixture());
        }
        self.incumbent.prices.clone_from(&columns.prices);
        Ok(())
    }

    /// Tightens the bounds. Once the local search has `stalled`, it also imitates the centralised
    /// solution, and lets a promising proof go on alone. Returns the policies that came of this.
    fn bound_and_propose(
        &mut self,
        effort: SearchEffort,
        stalled: bool,
        history: &mut SearchHistory,
    ) -> Result<Vec<TeamPolicy>> {
        let (rank, incumbent) = (self.incumbent.rank(), &mut self.incumbent);
        let mut found = Vec::from_iter(incumbent.bounds.keep_up(
            &incumbent.prices,
            rank,
            effort.work,
            stalled,
        ));
        incumbent.announce();
        // Under a time limit the local search goes on, and the two share the time.
        let is_alone = stalled && self.context.options.time_limit.is_none();
        while is_alone
            && found.is_empty()
            && incumbent.stop().is_none()
            && incumbent.bounds.is_promising(rank)
        {
            found.extend(incumbent.bounds.prove(rank, PROOF_SLICE));
            incumbent.announce();
        }
        let is_open =
            found.is_empty() && incumbent.stop().is_none() && incumbent.bounds.is_wide(rank);
        if stalled && is_open && !std::mem::replace(&mut history.has_imitated, true) {
            let imitations = imitations(self.context, self.dynamics)?;
            // They need not obey fixed compressions, but the plans that are made from them do.
            if self.memory.is_some() {
                return Ok(imitations);
            }
            found = imitations;
        }
        // One that is too large to evaluate may still give a plan.
        found
            .iter()
            .for_each(|policy| _ = incumbent.consider(policy));
        Ok(found)
    }

    /// When its time has come, tries all deterministic policies within the budgets, if those are asked
    /// for. Tells whether none is left to try.
    fn enumerate_once(
        &mut self,
        effort: SearchEffort,
        history: &mut SearchHistory,
    ) -> Result<bool> {
        let options = self.context.options;
        let is_wanted = options.deterministic
            && !self.budgets.is_empty()
            && options.nodes.is_none()
            && self.memory.is_none();
        if !is_wanted
            || effort.work < ENUMERATION_HEAD_START
            || std::mem::replace(&mut history.has_enumerated, true)
        {
            return Ok(false);
        }
        let (prices, rank) = (&self.incumbent.prices, self.incumbent.rank());
        let (found, is_complete) =
            enumerate_deterministic(self.dynamics, self.budgets, prices, rank, self.stopped);
        if let Some(policy) = found {
            self.incumbent.consider(&policy)?;
        }
        Ok(is_complete)
    }

    /// Whether gradient steps can gain, and are a small share of the `work` so far. Without budgets
    /// or cycles, best responses leave nothing for them.
    fn can_afford_steps(&self, work: u64) -> bool {
        let is_cyclic = self.dynamics.horizon.is_none();
        let gradients =
            STEPS_BETWEEN_EVALUATIONS * (1 + self.budgets.list.len()) * self.dynamics.agents();
        let evaluations = gradients as u64 * EVALUATIONS_A_GRADIENT[usize::from(is_cyclic)];
        (is_cyclic || !self.budgets.is_empty())
            && !self.context.options.deterministic
            && evaluations.saturating_mul(self.evaluation_work())
                < work / SEARCH_WORK_A_STEPPING_UNIT
    }

    /// About how much work it is to evaluate the best policy as gradient steps see it.
    fn evaluation_work(&self) -> u64 {
        let Ok(mut chain) = Chain::new(self.dynamics, self.incumbent.best()) else {
            return u64::MAX;
        };
        if let Some(memory) = self.memory {
            chain.shapes.fill(Shape::new(
                memory.automata.agents().iter().map(|own| own.next.len()),
            ));
        }
        chain.work() as u64
    }

    /// A few steps of ascent from `policy`. One that is too large for them is left as it is.
    fn step_from(&mut self, policy: &TeamPolicy) -> Result<()> {
        let spelled_out = self
            .memory
            .map(|memory| memory.spelled_out(policy, self.dynamics));
        let start = spelled_out.as_ref().unwrap_or(policy);
        if let Ok(mut steps) =
            GradientSteps::new(&self.incumbent, start, self.memory.is_some(), self.stopped)
        {
            steps.advance(&mut self.incumbent)?;
        }
        Ok(())
    }

    /// Projected gradient ascent as published, from a random policy of fixed size.
    pub fn textbook(&mut self, init: Option<TeamPolicy>) -> Result<Stop> {
        let options = self.context.options;
        let nodes = self
            .memory
            .map_or(options.nodes.unwrap_or(TEXTBOOK_NODES), |_| 1);
        let commons = self.dynamics.signal.count().min(TEXTBOOK_COMMON_STATES);
        let commons = self
            .memory
            .and_then(|memory| memory.most_common)
            .unwrap_or(commons);
        let mut rng = generator(options.seed, 0);
        let policy = match (self.memory, init) {
            (None, Some(init)) => init,
            (None, None) => random_policy(self.dynamics, nodes, commons, &mut rng)?,
            (Some(memory), Some(init)) if memory.allows_any_common(self.dynamics) => {
                memory.spelled_out(&init, self.dynamics)
            }
            (Some(memory), _) => memory.random_policy(
                random_policy(self.dynamics, nodes, commons, &mut rng)?,
                self.dynamics,
                &mut rng,
            ),
        };
        let mut steps = GradientSteps::new(
            &self.incumbent,
            &policy,
            self.memory.is_some(),
            self.stopped,
        )?;
        steps.converge(&mut self.incumbent, options.time_limit.is_some())
    }
}
