//! Deterministic controllers: rounding each block to one entry, then switching one block at a time.
//!
//! Without lotteries the budgets make the problem a kind of knapsack. The gradient ranks the
//! switches, and an exact evaluation decides each.

use rand::RngExt;
use rand::seq::IndexedRandom;
use std::ops::Range;

use super::problem::ControllerProblem;
use super::tuning::*;
use crate::controller::chain::{CompiledModel, Edge, EvaluatedGraph, PolicyGraph};
use crate::pga::{Problem, WorkingSet};
use crate::run::Rank;
use rand::rngs::ChaCha8Rng;

/// One block put wholly on one entry, and the standing that the gradient predicts for that.
struct Switch {
    block: Range<usize>,
    entry: usize,
    predicted: Rank,
    rank: f64,
}

/// A deterministic controller near `point`, within the budgets if a few switches can do that.
pub(super) fn make_deterministic(
    problem: &mut ControllerProblem,
    mut point: EvaluatedGraph,
    prices: &[f64],
) -> EvaluatedGraph {
    let mut set = WorkingSet::new(prices.len());
    for _ in 0..SWITCHES {
        set.clear();
        problem.working_set(&mut point, prices, &mut set);
        set.centre();
        if !point.graph.is_deterministic() {
            point = round(problem, &point, &set);
            continue;
        }
        match switch(problem, &point, &set, prices) {
            Some(better) => point = better,
            None => break,
        }
    }
    point
}

/// Draws one entry of each mixed block by its probability.
fn round(
    problem: &mut ControllerProblem,
    point: &EvaluatedGraph,
    set: &WorkingSet,
) -> EvaluatedGraph {
    let mut theta = vec![0.0; set.theta.len()];
    for (_, block) in set.blocks() {
        let entries: Vec<usize> = block.collect();
        let drawn = entries.choose_weighted(&mut problem.workspace.rng, |&entry| set.theta[entry]);
        theta[*drawn.unwrap_or(&entries[0])] = 1.0;
    }
    let mut rounded = problem.moved(point, &theta);
    // Nodes that are not in use have no blocks in the working set.
    if !rounded.graph.is_deterministic() {
        rounded.graph.drop_rare(1.0);
        rounded = problem
            .workspace
            .extend(&rounded, rounded.graph.clone(), Vec::new());
    }
    rounded
}

/// The first of the most promising switches that really is an improvement.
fn switch(
    problem: &mut ControllerProblem,
    point: &EvaluatedGraph,
    set: &WorkingSet,
    prices: &[f64],
) -> Option<EvaluatedGraph> {
    let rank = problem.rank(&point.totals, prices);
    let margin = 10.0 * problem.workspace.noise() * problem.workspace.context.sizes[0];
    let mut switches = Vec::new();
    for (weight, block) in set.blocks() {
        for entry in block.clone().filter(|&entry| set.theta[entry] == 0.0) {
            let mut totals = point.totals.clone();
            totals.objective += weight * set.gains[entry];
            totals
                .constraints
                .iter_mut()
                .zip(set.slopes_of(entry))
                .for_each(|(total, slope)| *total += weight * slope);
            let predicted = problem.rank(&totals, prices);
            let gain = predicted.objective - rank.objective;
            let rank = if rank.is_feasible() {
                gain
            } else {
                gain / (rank.violation - predicted.violation)
            };
            switches.push(Switch {
                block: block.clone(),
                entry,
                predicted,
                rank: rank * problem.workspace.rng.random_range(0.5..1.0),
            });
        }
    }
    switches.retain(|switch| switch.predicted.beats(rank, margin));
    switches.sort_by(|a, b| b.rank.total_cmp(&a.rank));
    switches
        .into_iter()
        .take(SWITCH_TRIALS)
        .find_map(|Switch { block, entry, .. }| {
            let mut theta = set.theta.clone();
            theta[block].fill(0.0);
            theta[entry] = 1.0;
            let trial = problem.moved(point, &theta);
            problem
                .rank(&trial.totals, prices)
                .beats(rank, margin)
                .then_some(trial)
        })
}

/// A deterministic `graph` with random actions at a few random nodes. Under budgets the good deterministic
/// controllers are isolated, and no price need lead from one to the next.
pub(super) fn mutated(
    compiled: &CompiledModel,
    graph: &PolicyGraph,
    rng: &mut ChaCha8Rng,
) -> PolicyGraph {
    let mut graph = graph.clone();
    graph.drop_candidates();
    for _ in 0..rng.random_range(1..=MUTATIONS) {
        let mut node = rng.random_range(0..graph.nodes.len());
        // Half the time only one way into a node changes, so that histories which shared it can part.
        let inbound = graph
            .edge_lists()
            .flatten()
            .filter(|edge| edge.node as usize == node)
            .count();
        if inbound > 1 && rng.random() {
            let (original, chosen) = (graph.nodes[node].clone(), rng.random_range(0..inbound));
            let copy = graph.push(original.step, original.branches);
            let edge = graph
                .edge_lists()
                .flatten()
                .filter(|edge| edge.node as usize == node)
                .nth(chosen);
            edge.into_iter().for_each(|edge| edge.node = copy);
            node = copy as usize;
        }
        let action = rng.random_range(0..compiled.actions.len() as u32);
        let entry = &mut graph.nodes[node].branches[0];
        let possible = (0..compiled.observations() as u32)
            .filter(|&o| compiled.class_after(action, o).is_some());
        let edge = |observation| {
            let next = Edge::block(&entry.edges, observation)
                .first()
                .or_else(|| entry.edges.choose(rng))?;
            Some(Edge::new(observation, next.node, 1.0))
        };
        (entry.action, entry.edges) = (action, possible.filter_map(edge).collect());
    }
    graph.keep_reachable();
    graph
}
