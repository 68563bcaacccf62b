//! Finding a good policy for a team.
//!
//! Each round, the local search looks for deterministic policies that maximise r − λᵀc. The best
//! lottery between those found gives a policy within the budgets and the next prices λ, and from
//! time to time projected gradient ascent improves all of that policy's probabilities at once.

use std::time::Instant;

use super::budgets::Budgets;
use super::dynamics::TeamDynamics;
use super::factored::{FactoredProblem, PolicyPoint, random_policy};
use super::incumbent::Incumbent;
use super::policy::TeamPolicy;
use super::pool::{Column, Pool};
use super::search::{Portfolio, SearchEffort, TeamPlan, endless, planning_dynamics};
use super::stopping::Stopped;
use super::tuning::{
    CYCLIC_START_HORIZON, IDLE_TRIALS, IDLE_WORK, STEPS_BETWEEN_EVALUATIONS,
    TEXTBOOK_COMMON_STATES, TEXTBOOK_NODES, TRIALS_A_ROUND, WORKERS,
};
use crate::Result;
use crate::controller::chain::CompiledModel;
use crate::model::Model;
use crate::numeric::random::generator;
use crate::pga::{Ascent, LineSearch, Problem, Settings};
use crate::run::{Context, Method, Observer, Options, Solution, Stop, on_threads};

/// Finds a policy for a team that keeps the model's budgets and has a high value.
///
/// [`Options::nodes`] limits the private states of each agent in each common state, and by default
/// the search chooses. The bound is that of one agent who sees and does everything.
pub fn solve(model: &Model, options: &Options) -> Result<Solution<TeamPolicy>> {
    solve_with(model, options, None, &())
}

/// Like [`solve`], from the policy `init` if there is one, and reporting to `observer`.
///
/// The result is at least as good as `init`, unless that breaks one of the options.
pub fn solve_with(
    model: &Model,
    options: &Options,
    init: Option<&TeamPolicy>,
    observer: &dyn Observer,
) -> Result<Solution<TeamPolicy>> {
    let started = Instant::now();
    options.check()?;
    init.map_or(Ok(()), |policy| policy.check(model))?;
    on_threads(options.threads, || {
        let space = CompiledModel::checked(model)?;
        let context = Context::new(&space, options, observer, started);
        let (dynamics, budgets) = (TeamDynamics::new(model), Budgets::of(model));
        // Steps that cannot be interrupted take about as long as setting up did.
        context.reserve(started.elapsed());
        let mut run = TeamSolve {
            incumbent: Incumbent::new(&context, &dynamics, &budgets)?,
            options,
            dynamics: &dynamics,
            budgets: &budgets,
            stopped: &|| context.must_stop(false),
        };
        let init = init.map(|policy| policy.clone().with_horizon(model.horizon()));
        if let Some(policy) = &init {
            run.incumbent.consider(policy)?;
        }
        let stop = match options.method {
            Method::Search => run.search(init.as_ref())?,
            Method::Textbook => run.textbook(init)?,
        };
        Ok(run.incumbent.finish(stop))
    })
}

struct TeamSolve<'a> {
    incumbent: Incumbent<'a>,
    options: &'a Options,
    dynamics: &'a TeamDynamics,
    budgets: &'a Budgets,
    stopped: Stopped<'a>,
}

impl TeamSolve<'_> {
    fn search(&mut self, init: Option<&TeamPolicy>) -> Result<Stop> {
        let (options, timed) = (self.options, self.options.time_limit.is_some());
        let workers = if timed {
            WORKERS.max(rayon::current_num_threads())
        } else {
            WORKERS
        };
        let planning = planning_dynamics(self.dynamics)?;
        let mut search = Portfolio::new(&planning, self.budgets, workers, options, self.stopped);
        if options.deterministic && !self.budgets.is_empty() {
            search.add_repair(self.dynamics);
        }
        let mut pool = Pool::new(self.budgets);
        let periodic = self.periodic_start(&planning)?;
        search.reprice(&self.incumbent.prices);
        let starts = init.into_iter().chain(&periodic);
        let mut plans: Vec<TeamPlan> = starts.filter_map(|policy| search.adopt(policy)).collect();
        if let Some(policy) = init.filter(|_| !options.deterministic) {
            self.polish(policy)?;
        }
        let (mut gained, mut polished) = (SearchEffort::default(), 0);
        loop {
            let before = self.incumbent.rank();
            self.take(plans, &mut pool)?;
            search.reprice(&pool.prices);
            let effort = search.effort();
            if effort.work > 4 * polished && self.is_worth_polishing(effort.work) {
                polished = effort.work;
                self.polish(&self.incumbent.best().clone())?;
            }
            self.incumbent.tighten(effort.work);
            if self
                .incumbent
                .has_gained_on(before, effort.work > IDLE_WORK)
            {
                gained = effort;
            }
            let idle = effort.trials > gained.trials + IDLE_TRIALS
                || effort.work > gained.work + IDLE_WORK;
            if let Some(stop) = self.incumbent.stop() {
                return Ok(stop);
            } else if (!timed && idle && effort.work > 2 * gained.work)
                || options.is_impatient_after((effort.trials - gained.trials) / TRIALS_A_ROUND)
            {
                return Ok(Stop::Converged);
            }
            plans = search.round(&pool.plans());
        }
    }

    /// For a long horizon, policies with a cycle. They are far quicker to improve than those with a layer for
    /// each step, and leave only the end to be worked out.
    fn periodic_start(&mut self, planning: &TeamDynamics) -> Result<Vec<TeamPolicy>> {
        let Some(horizon) = planning
            .horizon
            .filter(|&horizon| horizon >= CYCLIC_START_HORIZON)
        else {
            return Ok(Vec::new());
        };
        let endless = endless(planning);
        let mut search =
            Portfolio::new(&endless, self.budgets, WORKERS, self.options, self.stopped);
        let mut pool = Pool::new(self.budgets);
        while search.effort().trials < IDLE_TRIALS.min(2 * horizon) && !(self.stopped)() {
            self.take(search.round(&pool.plans()), &mut pool)?;
            search.reprice(&pool.prices);
        }
        Ok(pool.into_leaders())
    }

    /// Evaluates new plans exactly, and offers them and the best lottery as results.
    fn take(&mut self, plans: Vec<TeamPlan>, pool: &mut Pool) -> Result<()> {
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
            pool.add(Column {
                plan,
                policy,
                totals,
                share: 0.0,
            });
        }
        if let Some(totals) = pool.settle().filter(|_| !self.options.deterministic) {
            self.incumbent.offer(&totals, || pool.mixture());
        }
        self.incumbent.prices.clone_from(&pool.prices);
        Ok(())
    }

    /// Without budgets or cycles, best responses leave nothing for gradient steps to gain.
    fn is_worth_polishing(&self, work: u64) -> bool {
        let curved = !self.budgets.is_empty() || self.dynamics.horizon.is_none();
        let steps =
            STEPS_BETWEEN_EVALUATIONS * 10 * (1 + self.budgets.list.len()) * self.dynamics.agents();
        let repeats = if self.dynamics.horizon.is_none() {
            4
        } else {
            1
        };
        curved
            && !self.options.deterministic
            && (steps * repeats) as u64 * self.incumbent.work() < work / 8
    }

    /// A few steps of ascent from `policy`. One that is too large for them is left as it is.
    fn polish(&mut self, policy: &TeamPolicy) -> Result<()> {
        let Ok((mut problem, point)) =
            FactoredProblem::new(self.dynamics, self.budgets, policy, self.stopped)
        else {
            return Ok(());
        };
        let mut ascent = self.ascent(LineSearch::Backtracking);
        self.stretch(&mut ascent, &mut problem, point).map(drop)
    }

    fn ascent(&self, line_search: LineSearch) -> Ascent {
        let mut ascent = Ascent::new(Settings {
            projection: self.options.chosen_projection(),
            line_search,
            least_gain: 1e-10 * self.budgets.reward_size,
        });
        ascent.set_prices(&self.incumbent.prices);
        ascent
    }

    /// Takes some steps and offers what they reach. Returns the last point, unless it is stationary.
    fn stretch(
        &mut self,
        ascent: &mut Ascent,
        problem: &mut FactoredProblem,
        point: PolicyPoint,
    ) -> Result<Option<PolicyPoint>> {
        let outcome = ascent.run(problem, point, STEPS_BETWEEN_EVALUATIONS);
        let restored = ascent.restore(problem, outcome.last.clone());
        for point in outcome
            .best_feasible
            .into_iter()
            .chain([restored.unwrap_or_else(|closest| closest)])
        {
            self.incumbent.consider(&point.policy()?)?;
        }
        Ok((!outcome.converged).then_some(outcome.last))
    }

    /// Projected gradient ascent as published, from a random policy of fixed size.
    fn textbook(&mut self, init: Option<TeamPolicy>) -> Result<Stop> {
        let nodes = self.options.nodes.unwrap_or(TEXTBOOK_NODES);
        let commons = self.dynamics.signal.count().min(TEXTBOOK_COMMON_STATES);
        let mut rng = generator(self.options.seed, 0);
        let policy = init.map_or_else(
            || random_policy(self.dynamics, nodes, commons, &mut rng),
            Ok,
        )?;
        let (mut problem, mut point) =
            FactoredProblem::new(self.dynamics, self.budgets, &policy, self.stopped)?;
        problem.euclidean = true;
        let mut ascent = self.ascent(LineSearch::GoldenSection);
        loop {
            let before = problem.values(&point).objective;
            let next = self.stretch(&mut ascent, &mut problem, point)?;
            self.incumbent.prices = ascent.prices().to_vec();
            if let Some(stop) = self.incumbent.stop() {
                return Ok(stop);
            }
            let moving = |next: &_| {
                let change = (problem.values(next).objective - before).abs();
                self.options.time_limit.is_some() || change > 1e-4 * before.abs()
            };
            match next.filter(moving) {
                Some(next) => point = next,
                None => return Ok(Stop::Converged),
            }
        }
    }
}
