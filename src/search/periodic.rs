//! Long horizons: one controller for all steps, found on a problem without an end.
//!
//! A round of the layered search passes over every step, yet away from its ends a long problem is the
//! same at each. So this search takes the *endless* problem whose discount has the same reach,
//! Σₜ γᵗ over the horizon. Each result is evaluated on the real horizon, and the endless problem's
//! budgets are moved until the real ones are just kept. Where a copy of the controller for each
//! step is small enough, the layered search then goes on from it, and works out the ends.

use std::time::Instant;

use super::bounder::Finish;
use super::certify::Exact;
use super::nested::NestedSolve;
use super::reactive;
use super::schedule;
use super::schedule::Beginning;
use super::tuning::*;
use crate::Result;
use crate::bound::{Prover, Request};
use crate::controller::Controller;
use crate::controller::chain::{
    Accuracy, Cells, ChainSolver, CompiledModel, PolicyGraph, discounted_steps,
};
use crate::model::Model;
use crate::run::Context;
use crate::run::{Observer, Options, Progress, Report, Solution, Status, Stop};

/// Whether the horizon is long, `init` is not itself a controller in layers, and no such controller is known to be optimal.
pub(super) fn suits(compiled: &CompiledModel, init: Option<&Controller>) -> bool {
    let nodes = init.map_or(0, |controller| controller.node_count());
    let is_long = |steps| steps >= LONG_HORIZON && nodes < steps;
    let has_tail = compiled.discount.powi(compiled.steps() as i32) > NO_TAIL;
    compiled.model.horizon().is_some_and(is_long) && !(has_tail && reactive::is_optimal(compiled))
}

pub(super) fn search<'a>(
    context: &'a Context<'a>,
    init: Option<&Controller>,
    solve: NestedSolve,
) -> Result<Finish> {
    let compiled = context.compiled;
    let tail = compiled.discount.powi(compiled.steps() as i32);
    let mut run = EndlessSearch::new(context, tail <= NO_TAIL, init, solve)?;
    if tail <= NO_TAIL {
        return run.without_tail(tail);
    }

    let (mut best, _) = run.stage(Some(ENDLESS_PATIENCE), ENDLESS_TIME)?;
    let graph = PolicyGraph::from_controller(compiled, &best.controller);
    let bytes = compiled.search_bytes(graph.nodes.len(), Cells::timeless(compiled, &graph).packs);
    let bytes = bytes.saturating_mul(compiled.steps());
    if bytes <= LAYERED_BYTES && !context.must_stop(false) {
        let layers = graph.unrolled(compiled)?;
        if bytes <= CHEAP_LAYERED_BYTES {
            return schedule::search(context, Beginning::Continued(layers));
        }
        // So many nodes are kept only if the end of the horizon matters.
        let finish = schedule::search(context, Beginning::Trusted(layers))?;
        let matters = finish.best.beats(
            &best,
            LATE_NOTABLE_GAIN * context.scale(best.rank.objective),
        );
        let is_done = matches!(finish.stop, Stop::Gap | Stop::Target);
        return Ok(if matters || is_done {
            finish
        } else {
            Finish { best, ..finish }
        });
    }
    let (prover, mut stop) = (prove(context, &best), None);
    let is_closed = |best: &Exact| prover.is_closed(best.rank.reached(), context.sizes[0]);
    if !is_closed(&best) && !context.must_stop(false) {
        run.best = Some(best);
        let (better, report) = run.stage(None, LAST_TIME)?;
        (best, stop) = (
            better,
            (report.stop == Stop::TimeLimit).then_some(report.stop),
        );
    }
    let stop = is_closed(&best)
        .then_some(Stop::Gap)
        .or(context.stop(false))
        .or(stop);
    Ok(Finish::new(best, stop.unwrap_or(Stop::Converged), &prover))
}

/// A bound on the real problem, at the prices of `best`.
fn prove<'a>(context: &'a Context<'a>, best: &Exact) -> Prover<'a> {
    let mut prover = Prover::new(context.compiled, context.options.gap);
    let task = Request {
        prices: &best.prices,
        reached: best.rank.reached(),
        work: ENDLESS_BOUND_WORK,
    };
    let (began, share) = (
        Instant::now(),
        context
            .options
            .with_time_share(context.started, ENDLESS_BOUND_TIME),
    );
    let late = || {
        share
            .time_limit
            .is_some_and(|limit| began.elapsed() > limit)
    };
    prover.improve(&task, None, &|| late() || context.must_stop(false));
    context.announce(None, prover.model_bound());
    prover
}

struct EndlessSearch<'a> {
    context: &'a Context<'a>,
    solve: NestedSolve,
    solver: ChainSolver<'a>,
    /// The endless problem, with its budgets as they have been moved.
    endless: Model,
    /// Where its next search starts.
    latest: Option<Controller>,
    /// The best on the real problem.
    best: Option<Exact>,
}

impl<'a> EndlessSearch<'a> {
    fn new(
        context: &'a Context<'a>,
        same_discount: bool,
        init: Option<&Controller>,
        solve: NestedSolve,
    ) -> Result<Self> {
        let compiled = context.compiled;
        let mut endless = compiled.model.with_horizon(None)?;
        if !same_discount {
            endless = endless
                .with_discount(1.0 - 1.0 / discounted_steps(compiled.discount, compiled.steps()))?;
        }
        let latest = init.map(|controller| controller.clone().with_horizon(None));
        let mut run = Self {
            context,
            solve,
            solver: ChainSolver::new(compiled, Accuracy::Tight),
            endless,
            latest,
            best: None,
        };
        let allowed = |init: &&Controller| {
            init.node_count() <= context.options.nodes.unwrap_or(usize::MAX)
                && (init.is_deterministic() || !context.options.deterministic)
        };
        if let Some(init) = init.filter(allowed) {
            run.best = Some(run.evaluate(init.clone(), vec![0.0; compiled.budgets.len()])?);
        }
        Ok(run)
    }

    /// The two problems differ by at most the share `tail` of each payoff's largest total.
    fn without_tail(mut self, tail: f64) -> Result<Finish> {
        let (context, model) = (self.context, &self.endless);
        let margin =
            model.sense().sign() * tail * model.reward().largest() * model.effective_horizon();
        let options = Options {
            target: context.options.target,
            ..context.inner_options(None, LAST_TIME)
        };
        let relay = EndlessObserver { context, margin };
        let Solution { policy, report, .. } =
            (self.solve)(model, &options, self.latest.as_ref(), &relay)?;
        Ok(Finish {
            best: self.evaluate(policy, prices(context, &report))?,
            stop: report.stop,
            bound: report.bound.map(|bound| bound + margin),
            infeasible: report.status == Status::Infeasible,
        })
    }

    /// One search in this `share` of the time left, and brief ones that meet the real budgets.
    /// Takes out the best controller, and gives the first search's report too.
    fn stage(&mut self, patience: Option<usize>, share: f64) -> Result<(Exact, Report)> {
        let context = self.context;
        let (mut found, first) = self.search(patience, share, context)?;
        let (mut seen, mut repair) = (first.clone(), 0);
        loop {
            let moved = repair < REPAIRS && self.move_budgets(&seen, &found, repair)?;
            let best = self
                .best
                .take()
                .filter(|best| best.beats(&found, 0.0))
                .unwrap_or(found);
            // Even an interrupted search goes on until it has something within the budgets.
            if !moved || (best.rank.is_feasible() && context.is_hurried()) {
                return Ok((best, first));
            }
            (self.best, repair) = (Some(best), repair + 1);
            (found, seen) = self.search(Some(REPAIR_PATIENCE), REPAIR_TIME, &())?;
        }
    }

    fn search(
        &mut self,
        patience: Option<usize>,
        share: f64,
        observer: &dyn Observer,
    ) -> Result<(Exact, Report)> {
        let context = self.context;
        let options = context.inner_options(patience, share);
        let Solution { policy, report, .. } =
            (self.solve)(&self.endless, &options, self.latest.as_ref(), observer)?;
        self.latest = Some(policy.clone());
        Ok((self.evaluate(policy, prices(context, &report))?, report))
    }

    fn evaluate(&mut self, controller: Controller, prices: Vec<f64>) -> Result<Exact> {
        let (context, began) = (self.context, Instant::now());
        let controller = controller.with_horizon(context.compiled.model.horizon());
        let exact = Exact::new(context, &mut self.solver, controller, prices)?;
        context.reserve(began.elapsed());
        context.announce(exact.summary(), None);
        Ok(exact)
    }

    /// Moves each endless budget by the distance of the real cost from its own, and a little further in
    /// with each `repair`. Tells whether a budget was exceeded, or had slack that is worth spending.
    fn move_budgets(&mut self, seen: &Report, found: &Exact, repair: i32) -> Result<bool> {
        let (compiled, mut moved) = (self.context.compiled, false);
        let trifle = NOTABLE_GAIN * self.context.scale(found.rank.objective);
        for (&index, price) in compiled.costs.iter().zip(&found.prices) {
            let cost = &found.evaluation.costs[index];
            let slack = -cost.excess();
            if slack < -compiled.model.budget_tolerance(index) || price * slack > trifle {
                let margin = 0.01 * 2_f64.powi(repair) * slack.abs();
                self.endless = self
                    .endless
                    .with_budget(&cost.name, seen.costs[index].value + slack - margin)?;
                moved = true;
            }
        }
        Ok(moved)
    }
}

fn prices(context: &Context, report: &Report) -> Vec<f64> {
    let prices: Vec<f64> = report.costs.iter().map(|cost| cost.price).collect();
    context.compiled.budget_prices(&prices)
}

/// Lets the real solve's observer watch a search of the endless problem.
struct EndlessObserver<'a> {
    context: &'a Context<'a>,
    /// What makes its bounds hold for the real problem.
    margin: f64,
}

impl Observer for EndlessObserver<'_> {
    fn progress(&self, progress: &Progress) {
        let policy = progress.value.map(|value| (value, progress.nodes));
        self.context
            .announce(policy, progress.bound.map(|bound| bound + self.margin));
    }

    fn interrupted(&self) -> bool {
        self.context.interrupted()
    }
}
