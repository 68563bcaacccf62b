//! The controller that a search begins with.

use super::blind::Blind;
use super::certify::{Certified, Exact, certify};
use super::lottery::LotteryPool;
use super::optimizer::LocalOptimizer;
use super::tuning::{FIRST_STREAM, MANY_NODES, STEPPED_PACKS};
use super::workspace::Workspace;
use super::{dead_reckoning, reactive};
use crate::Result;
use crate::controller::chain::{Edge, PolicyGraph};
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
    let limit = context.options.nodes.unwrap_or(usize::MAX);
    if let Some(found) = remixed(&mut optimizer.problem.workspace, &graph)? {
        return Ok(Some(found));
    }
    optimizer.set_prices(prices);
    let mut point = optimizer.problem.workspace.evaluate(graph, None);
    if point.cells.packs <= STEPPED_PACKS
        || optimizer.position(point.clone(), limit).rank == Rank::WORST
    {
        let position = optimizer.admit(point);
        return (position.map(|position| optimizer.certify(&position))).transpose();
    }
    let controller = point.graph.to_controller(context.compiled)?;
    if !prices.is_empty() && prices.iter().all(|&price| price == 0.0) {
        optimizer.problem.adds_candidates = false;
        optimizer.ascent.price(&mut optimizer.problem, &mut point);
        optimizer.problem.adds_candidates = true;
    }
    let exact = Exact::new(
        context,
        &mut optimizer.problem.workspace.solver,
        controller,
        optimizer.ascent.prices().to_vec(),
    )?;
    Ok(Some(Certified { exact, point }))
}

/// A large controller that opens with a lottery, mixed anew from the exact figures of its branches. That follows a small
/// change of the model without a gradient step. `None` unless its branches put a price on some budget.
fn remixed(workspace: &mut Workspace, graph: &PolicyGraph) -> Result<Option<Certified>> {
    let (context, compiled) = (workspace.context, workspace.context.compiled);
    let is_lottery = compiled.starts.len() == 1
        && (2..=1 + compiled.budgets.len()).contains(&graph.starts.len());
    let is_free = context.options.nodes.is_none() && !context.options.deterministic;
    if !is_lottery || !is_free || graph.width() <= MANY_NODES {
        return Ok(None);
    }
    let mut pool = LotteryPool::new(context);
    pool.limits.fill(0.0);
    for start in &graph.starts {
        let mut branch = graph.clone();
        branch.starts = vec![Edge::new(0, start.node, 1.0)];
        branch.keep_reachable();
        let controller = branch.to_controller(compiled)?;
        let exact = Exact::new(context, &mut workspace.solver, controller, Vec::new())?;
        if compiled.must_end {
            branch =
                PolicyGraph::from_controller(compiled, &exact.controller).unrolled(compiled)?;
        }
        let Some(totals) = compiled.totals(&exact.evaluation) else {
            return Ok(None);
        };
        for (limit, cost) in pool.limits.iter_mut().zip(&totals.constraints) {
            *limit += start.probability * cost;
        }
        pool.add_evaluated(branch, totals, exact.evaluation);
    }
    // The prices are those at which the lottery is best as it was, since the budgets may now lie beyond its branches.
    let (prices, is_feasible) = pool.prices();
    pool.aim_inside(0.0);
    let (Some(evaluation), Some(largest)) = (pool.evaluation(), pool.largest()) else {
        return Ok(None);
    };
    if !is_feasible || prices.iter().all(|&price| price == 0.0) {
        return Ok(None);
    }
    let controller = pool.lottery().to_controller(compiled)?;
    Ok(Some(Certified {
        exact: Exact::evaluated(context, controller, evaluation, prices),
        point: workspace.evaluate(largest.clone(), None),
    }))
}
