//! Comparing controllers, and turning one into an exactly evaluated policy.

use std::time::Instant;

use super::Method;
use super::problem::ControllerProblem;
use crate::controller::chain::{Accuracy, ChainSolver, EvaluatedGraph, PolicyGraph};
use crate::controller::{Controller, CostValue, Evaluation};
use crate::error::ensure;
use crate::model::lowering::Criterion;
use crate::pga::{Ascent, Problem, Projection};
use crate::run::{Context, Rank};
use crate::{Error, Result};

/// What stands for an infinite loss in a rank, in sizes of the objective. Ranks set scales, so they are finite.
const INFINITE_LOSS: f64 = 1e3;

/// A controller with its exact figures.
#[derive(Clone, Debug)]
pub(super) struct Exact {
    pub controller: Controller,
    pub evaluation: Evaluation,
    pub rank: Rank,
    /// `[budget]`
    pub prices: Vec<f64>,
}

/// The same with the point that the controller was made from.
#[derive(Clone, Debug)]
pub(super) struct Certified {
    pub exact: Exact,
    pub point: EvaluatedGraph,
}

impl Exact {
    /// Evaluates a controller. If the solver's deadline passes first, its rank is [`Rank::WORST`], and its figures are not its own.
    pub fn new(
        context: &Context,
        solver: &mut ChainSolver,
        controller: Controller,
        prices: Vec<f64>,
    ) -> Result<Self> {
        let compiled = context.compiled;
        let may_mix = compiled.must_end && !context.options.deterministic;
        let can_gain = compiled
            .source
            .reward()
            .range()
            .iter()
            .any(|&end| compiled.source.sense().sign() * end > 0.0);
        let mut evaluate = || {
            // Freeing a policy from a trap in which it gains would hide that the total is unbounded.
            let as_given = (may_mix && can_gain)
                .then(|| solver.exact(&controller))
                .transpose()?;
            if let Some(unbounded) = as_given.filter(|exact| {
                compiled.objective(exact.value) == f64::INFINITY
                    && exact.costs.iter().all(CostValue::is_kept)
            }) {
                return Ok((unbounded, controller.clone()));
            }
            let controller = match may_mix {
                true => solver
                    .freed(PolicyGraph::from_controller(compiled, &controller))?
                    .to_controller(compiled)?,
                false => controller.clone(),
            };
            Ok((solver.exact(&controller)?, controller))
        };
        let (evaluation, controller) = match evaluate() {
            // Without a discount a policy can take too long to evaluate. It then counts as one that never ends.
            Err(Error::NoConvergence(_)) if compiled.criterion != Criterion::Discounted => {
                (Evaluation::never_ending(&compiled.source), controller)
            }
            Err(Error::Interrupted) => {
                let (evaluation, rank) = (Evaluation::never_ending(&compiled.source), Rank::WORST);
                return Ok(Self {
                    controller,
                    evaluation,
                    rank,
                    prices,
                });
            }
            found => found?,
        };
        let is_unbounded = compiled.objective(evaluation.value) == f64::INFINITY;
        ensure!(
            !(is_unbounded && evaluation.costs.iter().all(CostValue::is_kept)),
            "the objective is unbounded: a policy can keep gaining for ever without ending. \
             Give --average, --horizon H, --discount G with G < 1, or a budget that limits the steps"
        );
        Ok(Self::evaluated(context, controller, evaluation, prices))
    }

    /// A controller whose exact figures are known.
    pub fn evaluated(
        context: &Context,
        controller: Controller,
        evaluation: Evaluation,
        prices: Vec<f64>,
    ) -> Self {
        let compiled = context.compiled;
        let rank = Rank {
            violation: compiled.violation(&evaluation, &context.sizes),
            objective: match evaluation.value.is_finite() {
                true => compiled.objective(evaluation.value),
                false => -INFINITE_LOSS * context.sizes[0],
            },
        };
        Self {
            controller,
            evaluation,
            rank,
            prices,
        }
    }

    pub fn beats(&self, other: &Self, margin: f64) -> bool {
        self.rank.beats(other.rank, margin)
    }

    /// The value and the number of nodes, if the budgets are kept.
    pub fn summary(&self) -> Option<(f64, usize)> {
        self.rank
            .is_feasible()
            .then(|| (self.evaluation.value, self.controller.node_count()))
    }
}

/// Brings a controller within the budgets at full precision, and evaluates the policy as saved.
pub(super) fn certify(
    problem: &mut ControllerProblem,
    ascent: &Ascent,
    point: &EvaluatedGraph,
    prices: &[f64],
) -> Result<Certified> {
    let (context, began) = (problem.workspace.context, Instant::now());
    let was_feasible = problem.is_feasible(point);
    let rough = std::mem::replace(&mut problem.workspace.solver.accuracy, Accuracy::Tight);
    let mut point = point.clone();
    let mut prices = prices.to_vec();
    let near_budget = |i: usize| {
        prices[i] > 0.0
            || point.totals.constraints[i] > problem.budgets()[i] - 1e-4 * context.sizes[1 + i]
    };
    let hopeful = was_feasible || context.options.method == Method::Textbook;
    if hopeful && (0..prices.len()).any(near_budget) && !context.options.deterministic {
        let mut ascent = ascent.clone();
        ascent.set_prices(&prices);
        // This may have to be done after the time is up, and `reduced` has the same answers.
        let projection = &mut ascent.stepper.settings.projection;
        if *projection == Projection::Full {
            *projection = Projection::Reduced;
        }
        let exact = problem
            .workspace
            .extend(&point, point.graph.clone(), Vec::new());
        point = match ascent.restore(problem, exact) {
            Ok(feasible)
                if context
                    .is_on_target(context.compiled.model_value(feasible.totals.objective)) =>
            {
                feasible
            }
            Ok(feasible) => ascent.polish(problem, feasible),
            Err(closest) => closest,
        };
        prices = ascent.prices().to_vec();
    }
    problem.workspace.solver.accuracy = rough;
    let controller = point.graph.to_controller(context.compiled)?;
    let exact = Exact::new(context, &mut problem.workspace.solver, controller, prices)?;
    context.reserve(began.elapsed());
    Ok(Certified { exact, point })
}
