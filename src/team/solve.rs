//! Finding a good policy for a team.

use std::time::Instant;

use super::bounds::TeamBounds;
use super::budgets::Budgets;
use super::column_generation::TeamSolve;
use super::compression::{Automata, CommonCompression, PrivateCompression, Window};
use super::dynamics::{TeamDynamics, check_plannable};
use super::fixed_memory::FixedMemory;
use super::incumbent::Incumbent;
use super::policy::TeamPolicy;
use super::search::planning_dynamics;
use super::tuning::COARSER_TIME_SHARE;
use crate::Result;
use crate::controller::chain::CompiledModel;
use crate::model::Model;
use crate::run::{
    Context, InterruptionOnly, Method, Observer, Options, Solution, Stop, best_of_restarts,
    on_threads,
};

/// Finds a policy for a team that keeps the model's budgets and has a high value.
///
/// [`Options::nodes`] limits the private states of each agent in each common state, and by default
/// the search chooses. With a horizon, an exact search proves the policy optimal where it can.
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
    let request = TeamRequest {
        model,
        memory: None,
        allowed: init,
        hint: None,
        observer,
    };
    Ok(request.solve(options)?.solution)
}

/// A solution, and whether it is proven to be the best that the compressions allow.
pub(super) struct ProvenSolution {
    pub solution: Solution<TeamPolicy>,
    pub is_best_allowed: bool,
}

/// Like [`solve_with`], with the compressions held fixed.
pub(super) fn solve_compressed(
    model: &Model,
    options: &Options,
    private: &dyn PrivateCompression,
    common: Option<&dyn CommonCompression>,
    init: Option<&TeamPolicy>,
    observer: &dyn Observer,
) -> Result<ProvenSolution> {
    let started = Instant::now();
    options.check()?;
    check_plannable(model, "a solve under named compressions")?;
    // An agent that remembers everything knows every signal too, so any policy obeys both compressions.
    if private.has_no_errors() && private.ignores_coordinator() {
        FixedMemory::new(model, &Window(0), common, None)?;
        let options = Options {
            nodes: None,
            ..options.clone()
        };
        return TeamRequest {
            model,
            memory: None,
            allowed: init,
            hint: None,
            observer,
        }
        .solve(&options);
    }
    let memory = FixedMemory::new(model, private, common, options.nodes)?;
    let mut coarser = private
        .coarser()
        .filter(|_| options.method == Method::Search);
    // Compressions that differ only beyond the horizon are one.
    let is_same = |coarser: &dyn PrivateCompression| {
        Automata::of(model, coarser).is_ok_and(|automata| automata == memory.automata)
    };
    for _ in 0..MOST_SKIPPED_COMPRESSIONS {
        match &coarser {
            Some(same) if is_same(&**same) => coarser = same.coarser(),
            _ => break,
        }
    }
    let from_coarser = coarser
        .filter(|coarser| !is_same(&**coarser))
        .map(|coarser| {
            let options = options.with_time_share(started, COARSER_TIME_SHARE);
            solve_compressed(
                model,
                &options,
                &*coarser,
                common,
                init,
                &InterruptionOnly(observer),
            )
        });
    let from_coarser = from_coarser.transpose()?.map(|found| found.solution.policy);
    let request = TeamRequest {
        model,
        memory: Some(&memory),
        allowed: from_coarser.as_ref(),
        hint: init,
        observer,
    };
    let before = started.elapsed().as_secs_f64();
    let mut found = request.solve(&Options {
        nodes: None,
        ..options.with_time_share(started, 1.0)
    })?;
    found
        .solution
        .history
        .iter_mut()
        .for_each(|progress| progress.seconds += before);
    found.solution.report.seconds += before;
    Ok(found)
}

/// So many coarser compressions are looked at to find one that differs.
const MOST_SKIPPED_COMPRESSIONS: usize = 100;

/// All that a solve is given besides its options.
struct TeamRequest<'a> {
    model: &'a Model,
    memory: Option<&'a FixedMemory>,
    /// A policy to start from that may itself be the result, and one that may not.
    allowed: Option<&'a TeamPolicy>,
    hint: Option<&'a TeamPolicy>,
    observer: &'a dyn Observer,
}

impl TeamRequest<'_> {
    fn solve(&self, options: &Options) -> Result<ProvenSolution> {
        let started = Instant::now();
        options.check()?;
        check_plannable(self.model, "the search for a team")?;
        self.allowed
            .iter()
            .chain(&self.hint)
            .try_for_each(|policy| policy.check(self.model))?;
        if options.restarts > 1 {
            let solution = best_of_restarts(self.model.sense(), options, &|options| {
                Ok(self.solve(options)?.solution)
            })?;
            return Ok(ProvenSolution {
                is_best_allowed: solution.report.stop == Stop::Gap,
                solution,
            });
        }
        on_threads(options.threads, || self.solve_once(options, started))
    }

    fn solve_once(&self, options: &Options, started: Instant) -> Result<ProvenSolution> {
        let Self { model, memory, .. } = *self;
        let compiled = CompiledModel::checked(model)?;
        let context = Context::new(&compiled, options, self.observer, started);
        let (dynamics, budgets) = (TeamDynamics::new(model), Budgets::of(model));
        let (planning, stopped) = (planning_dynamics(&dynamics)?, || context.must_stop(false));
        // Steps that cannot be interrupted take about as long as setting up did.
        context.reserve(started.elapsed());
        let bounds = TeamBounds::new(&context, &dynamics, &budgets, memory, &stopped);
        let incumbent = Incumbent::new(&context, &dynamics, &budgets, bounds)?;
        let mut solve = TeamSolve {
            incumbent,
            context: &context,
            dynamics: &dynamics,
            planning: &planning,
            budgets: &budgets,
            memory,
            stopped: &stopped,
        };
        let starts = self.allowed.into_iter().chain(self.hint);
        let starts: Vec<_> = starts
            .map(|policy| policy.clone().with_horizon(model.horizon()))
            .collect();
        if self.allowed.is_some() {
            solve.incumbent.consider(&starts[0])?;
        }
        let stop = match options.method {
            Method::Search => solve.search(starts)?,
            Method::Textbook => solve.textbook(starts.into_iter().next())?,
        };
        let is_best_allowed = solve
            .incumbent
            .bounds
            .is_best_allowed(solve.incumbent.rank());
        Ok(ProvenSolution {
            solution: solve.incumbent.finish(stop),
            is_best_allowed,
        })
    }
}
