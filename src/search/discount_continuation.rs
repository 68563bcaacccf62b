//! A discount very near 1: the search starts from a solve under a milder one.
//!
//! Near 1, a controller that gets stuck spends nearly all its discounted time stuck, and an early gain
//! is lost in that. Under the milder discount the way to the rewards shows.

use super::solve_centralised;
use crate::Result;
use crate::controller::Controller;
use crate::run::Context;

/// The effective horizon above which there is a rehearsal, and the one that it has.
const LONG: f64 = 2000.0;
const SHORT: f64 = 200.0;
const PATIENCE: usize = 40;
const TIME_SHARE: f64 = 0.4;

/// A controller to start from, if the model calls for a rehearsal.
pub(super) fn start(context: &Context) -> Result<Option<Controller>> {
    let (compiled, steps) = (context.compiled, context.compiled.model.effective_horizon());
    if compiled.model.horizon().is_some() || steps <= LONG {
        return Ok(None);
    }
    let mut model = compiled.model.with_discount(1.0 - 1.0 / SHORT)?;
    for cost in compiled.model.costs() {
        // A budget that the short run could not use up must be for a cost that recurs.
        if cost.budget.abs() > cost.payoff.largest() * SHORT {
            model = model.with_budget(&cost.name, cost.budget * SHORT / steps)?;
        }
    }
    let options = context.inner_options(Some(PATIENCE), TIME_SHARE);
    Ok(Some(
        solve_centralised(&model, &options, None, context)?.policy,
    ))
}
