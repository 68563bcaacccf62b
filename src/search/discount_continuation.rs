//! A discount very near 1, or none: the search starts from a solve under a milder one.
//!
//! Near 1, a controller that gets stuck spends nearly all its discounted time stuck, and an early gain
//! is lost in that. Under the milder discount the way to the rewards shows.

use super::nested::NestedSolve;
use crate::Result;
use crate::controller::Controller;
use crate::controller::chain::{Accuracy, ChainSolver, CompiledModel, PolicyGraph};
use crate::controller::evaluation::Fault;
use crate::model::Sense;
use crate::model::lowering::{Criterion, LARGE_MODEL};
use crate::run::Context;

/// The effective horizon, in steps, above which the first solve is made: below it getting stuck does not drown the rest.
const LONG_HORIZON: f64 = 2000.0;
/// The effective horizon of that solve, in steps: long enough for most plans, and quick to evaluate.
const MILD_HORIZON: f64 = 200.0;
/// Its rounds without a gain, and its share of the time. It only has to find the rough plan.
const MILD_PATIENCE: usize = 40;
const MILD_TIME_SHARE: f64 = 0.25;
/// For the same reason, the gap at which it ends.
const MILD_GAP: f64 = 0.01;
/// The probability of a random action in a start that would otherwise never end. It leaves the plan
/// recognisable, and gets out of a loop within some hundred steps.
const EXPLORATION: f64 = 0.05;

/// A controller to start from, if the model calls for one.
pub(super) fn start(context: &Context, solve: NestedSolve) -> Result<Option<Controller>> {
    let (compiled, steps) = (context.compiled, context.compiled.model.effective_horizon());
    if compiled.model.horizon().is_some() || steps <= LONG_HORIZON || !compiled.can_stall() {
        return Ok(None);
    }
    // The mild discount would hide the end of a long episode, and a large model's is mild already.
    if compiled.must_end
        && (compiled.episode_length() > MILD_HORIZON || compiled.model.states() > LARGE_MODEL)
        && !context.options.deterministic
    {
        return Ok(None);
    }
    let mut model = compiled.model.with_discount(1.0 - 1.0 / MILD_HORIZON)?;
    for (payoff, &index) in (1..).zip(&compiled.costs[..compiled.budgets.len()]) {
        // A discounted budget that the short run could not use up must be for a cost that recurs.
        let cost = &compiled.model.costs()[index];
        let is_ample = cost.budget.abs() > cost.payoff.typical(Sense::Cost) * MILD_HORIZON;
        if compiled.is_average(payoff) || (is_ample && compiled.criterion == Criterion::Discounted)
        {
            model = model.with_budget(&cost.name, cost.budget * MILD_HORIZON / steps)?;
        }
    }
    let mut options = context.inner_options(Some(MILD_PATIENCE), MILD_TIME_SHARE);
    options.gap = options.gap.max(MILD_GAP);
    let found = solve(&model, &options, None, context)?.policy;
    if context.options.deterministic || !may_never_end(compiled, &found) {
        return Ok(Some(found));
    }
    let graph = PolicyGraph::from_controller(compiled, &found);
    graph
        .exploring(compiled, EXPLORATION, |_| true)
        .to_controller(compiled)
        .map(Some)
}

fn may_never_end(compiled: &CompiledModel, controller: &Controller) -> bool {
    let exact = || ChainSolver::new(compiled, Accuracy::Tight).exact(controller);
    compiled.must_end && exact().is_ok_and(|exact| exact.fault == Some(Fault::NeverEnds))
}
