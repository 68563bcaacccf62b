//! Makes the best controller as plain as it can be at next to no loss.

use super::certify::{Certified, Exact, certify};
use super::folding::fold;
use super::optimizer::LocalOptimizer;
use super::tuning::*;
use crate::Result;
use crate::controller::chain::{Accuracy, PolicyGraph};
use crate::pga::Problem;
use crate::run::Context;

/// Merges nodes that behave alike, removes those that are worth next to nothing, and then needless lotteries.
pub(super) fn simplify(
    context: &Context,
    mut best: Certified,
    search_work: u64,
) -> Result<Certified> {
    let mut optimizer = LocalOptimizer::new(context, SIMPLIFYING_STREAM);
    (optimizer.peak, optimizer.prices) = (best.exact.rank, best.exact.prices.clone());
    optimizer.problem.workspace.solver.accuracy = Accuracy::Rough(0.01 * NEGLIGIBLE_LOSS);
    let allowed = -NEGLIGIBLE_LOSS * context.scale(best.exact.rank.objective);
    let (compiled, nodes) = (context.compiled, best.exact.controller.node_count());
    let has_time =
        !context.is_hurried() && (nodes <= SHRUNK_NODES || context.time_to_finish() > FOLDING_TIME);
    let is_foldable = compiled.model.horizon().is_none()
        && nodes > compiled.actions.len()
        && nodes * compiled.span(0).len() <= FOLDED_PACKS;
    if is_foldable && has_time {
        best = folded(&mut optimizer, best, allowed)?;
    }
    let (has_chain, width) = (
        best.point.graph.nodes.len() >= best.exact.controller.node_count(),
        best.point.graph.width(),
    );
    if !has_chain || width > context.options.nodes.unwrap_or(0).max(SHRUNK_NODES) {
        return Ok(best);
    }
    let smaller = shrink(
        &mut optimizer,
        best,
        allowed,
        search_work / SHRINKING_SHARE + SHRINKING_WORK,
    )?;
    purify(&mut optimizer, smaller, allowed)
}

fn folded(optimizer: &mut LocalOptimizer, best: Certified, allowed: f64) -> Result<Certified> {
    let workspace = &mut optimizer.problem.workspace;
    let (context, compiled) = (workspace.context, workspace.context.compiled);
    let point = workspace.evaluate(
        PolicyGraph::from_controller(compiled, &best.exact.controller),
        None,
    );
    let Some(graph) = fold(compiled, &point.graph, &point.beliefs(compiled, 0.0, 0.0)) else {
        return Ok(best);
    };
    let exact = Exact::new(
        context,
        &mut workspace.solver,
        graph.to_controller(compiled)?,
        best.exact.prices.clone(),
    )?;
    Ok(match exact.beats(&best.exact, allowed) {
        true => Certified {
            exact,
            point: workspace.evaluate(graph, None),
        },
        false => best,
    })
}

fn shrink(
    optimizer: &mut LocalOptimizer,
    best: Certified,
    allowed: f64,
    work: u64,
) -> Result<Certified> {
    let (mut point, mut failures) = (best.point.clone(), 0);
    let mut bite = point.graph.width().div_ceil(4);
    while (failures < 3 || (failures < 12 && optimizer.problem.workspace.work() < SHRINKING_WORK))
        && point.graph.width() > 1
        && optimizer.problem.workspace.work() < work
        && !optimizer.problem.interrupted()
    {
        optimizer.ascent.set_prices(&best.exact.prices);
        let limit = point.graph.width().saturating_sub(bite).max(1);
        let mut smaller = optimizer.settle(point.clone(), limit);
        let close =
            optimizer.worth(&smaller.point.totals) > best.exact.rank.objective + 1e3 * allowed;
        if close && !smaller.rank.beats(best.exact.rank, allowed) && !best.exact.prices.is_empty() {
            let stepped = optimizer.climb(smaller.point, 3);
            smaller = optimizer.settle(stepped, limit);
        }
        if smaller.rank.beats(best.exact.rank, allowed) {
            point = smaller.point;
        } else if bite > 1 {
            bite /= 2;
        } else {
            failures += 1;
        }
    }
    if point.graph == best.point.graph {
        return Ok(best);
    }
    let smaller = certify(
        &mut optimizer.problem,
        &optimizer.ascent,
        &point,
        &best.exact.prices,
    )?;
    Ok(if smaller.exact.beats(&best.exact, allowed) {
        smaller
    } else {
        best
    })
}

/// Drops the rarer entries of mixed blocks, and lets the blocks that stay mixed keep the budgets.
fn purify(optimizer: &mut LocalOptimizer, best: Certified, allowed: f64) -> Result<Certified> {
    let LocalOptimizer {
        problem, ascent, ..
    } = optimizer;
    problem.adds_candidates = false;
    let mut rare: Vec<f64> = best
        .point
        .graph
        .probabilities()
        .filter(|&p| 0.0 < p && p < 0.5)
        .collect();
    rare.sort_by(|a, b| b.total_cmp(a));
    // Each budget that binds needs one lottery.
    let needed = best
        .exact
        .prices
        .iter()
        .filter(|&&price| price > 0.0)
        .count();
    let mut thresholds: Vec<f64> = RARE_ENTRIES
        .iter()
        .filter_map(|&limit| rare.iter().skip(needed).copied().find(|&p| p < limit))
        .collect();
    thresholds.dedup();
    for threshold in thresholds {
        if problem.workspace.context.is_hurried() {
            break;
        }
        let mut graph = best.point.graph.clone();
        graph.drop_rare(threshold);
        let point = problem.workspace.evaluate(graph, Some(&best.point));
        ascent.set_prices(&best.exact.prices);
        let point = ascent
            .restore(problem, point)
            .unwrap_or_else(|closest| closest);
        let mut plain = certify(problem, ascent, &point, &best.exact.prices)?;
        if plain.exact.beats(&best.exact, allowed) {
            plain.exact.prices = best.exact.prices;
            return Ok(plain);
        }
    }
    Ok(best)
}
