//! The controller that a search begins with.

use super::blind::Blind;
use super::certify::{Certified, Exact, certify};
use super::optimizer::{LocalOptimizer, Position};
use super::tuning::{FIRST_STREAM, MANY_NODES, STEPPED_PACKS};
use super::{dead_reckoning, reactive};
use crate::Result;
use crate::controller::chain::PolicyGraph;
use crate::run::{Context, Rank};

/// The best of the user's start, the reactive controller and dead reckoning where those suit, and the best blind one. A start that
/// is within the limits counts as it is, so that the result is never worse.
pub(super) fn first_controller(
    context: &Context,
    blind: &Blind,
    init: Option<PolicyGraph>,
) -> Result<Certified> {
    let mut optimizer = LocalOptimizer::new(context, FIRST_STREAM);
    let no_prices = optimizer.prices.clone();
    let compiled = context.compiled;
    let reacts = reactive::suits(compiled).then(|| reactive::solve(context, reactive::graph));
    let reckons = (dead_reckoning::suits(compiled) && !reactive::is_optimal(compiled))
        .then(|| reactive::solve(context, dead_reckoning::graph));
    let mut best: Option<Certified> = None;
    for (graph, prices) in init
        .map(|graph| (graph, no_prices.clone()))
        .into_iter()
        .chain(reacts.flatten())
        .chain(reckons.flatten())
    {
        let found =
            admit(&mut optimizer, graph, &prices)?.filter(|found| found.exact.rank != Rank::WORST);
        best = best
            .into_iter()
            .chain(found)
            .reduce(|a, b| if b.exact.beats(&a.exact, 0.0) { b } else { a });
    }
    let best = match best {
        Some(best) => best,
        None => {
            // Some policy has to be evaluated, whatever the time.
            optimizer.problem.workspace.solver.set_deadline(|_| false);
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

/// Certifies a controller, after the steps that bring it within the limits. One that is too large for those
/// counts as it is, and policy iteration mends its budgets.
fn admit(
    optimizer: &mut LocalOptimizer,
    graph: PolicyGraph,
    prices: &[f64],
) -> Result<Option<Certified>> {
    let context = optimizer.problem.workspace.context;
    optimizer.set_prices(prices);
    let mut point = optimizer.problem.workspace.evaluate(graph, None);
    let limit = context.options.nodes.unwrap_or(usize::MAX);
    if point.cells.packs <= STEPPED_PACKS
        || optimizer.position(point.clone(), limit).rank == Rank::WORST
    {
        // The start's own lotteries can often follow a small change of the budgets.
        optimizer.problem.adds_candidates = point.graph.width() <= MANY_NODES;
        let mut position = optimizer.admit(point.clone());
        let is_feasible = |position: &Position| position.rank.is_feasible();
        if !optimizer.problem.adds_candidates && !position.as_ref().is_some_and(is_feasible) {
            optimizer.problem.adds_candidates = true;
            optimizer.set_prices(prices);
            position = optimizer.admit(point);
        }
        return (position.map(|position| optimizer.certify(&position))).transpose();
    }
    let controller = point.graph.to_controller(context.compiled)?;
    if !prices.is_empty() && prices.iter().all(|&price| price == 0.0) {
        optimizer.problem.workspace.solver.solve_values(&mut point);
        optimizer
            .ascent
            .polish(&mut optimizer.problem, point.clone());
    }
    let exact = Exact::new(
        context,
        &mut optimizer.problem.workspace.solver,
        controller,
        optimizer.ascent.prices().to_vec(),
    )?;
    Ok(Some(Certified { exact, point }))
}
