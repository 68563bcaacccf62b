//! The controller that a search begins with.

use super::blind::Blind;
use super::certify::{Certified, certify};
use super::optimizer::LocalOptimizer;
use super::reactive;
use super::tuning::FIRST_STREAM;
use crate::Result;
use crate::controller::chain::PolicyGraph;
use crate::run::Context;

/// The best of the user's start, the reactive controller where that suits, and the best blind one. A start that
/// is within the limits counts as it is, so that the result is never worse.
pub(super) fn first_controller(
    context: &Context,
    blind: &Blind,
    init: Option<PolicyGraph>,
) -> Result<Certified> {
    let mut optimizer = LocalOptimizer::new(context, FIRST_STREAM);
    let no_prices = optimizer.prices.clone();
    let reactive = reactive::suits(context.compiled).then(|| reactive::solve(context));
    let mut best: Option<Certified> = None;
    for (graph, prices) in init
        .map(|graph| (graph, no_prices.clone()))
        .into_iter()
        .chain(reactive)
    {
        let found = optimizer
            .admit(graph, &prices)
            .map(|position| optimizer.certify(&position))
            .transpose()?;
        best = best
            .into_iter()
            .chain(found)
            .reduce(|a, b| if b.exact.beats(&a.exact, 0.0) { b } else { a });
    }
    let best = match best {
        Some(best) => best,
        None => {
            let point = optimizer
                .problem
                .workspace
                .evaluate(blind.best_graph(context), None);
            certify(
                &mut optimizer.problem,
                &optimizer.ascent,
                &point,
                &no_prices,
            )?
        }
    };
    context.announce(best.exact.summary(), None);
    Ok(best)
}
