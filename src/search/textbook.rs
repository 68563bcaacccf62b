//! Projected gradient ascent as published: a dense θ of fixed size, from a random start.

use rand::rngs::ChaCha8Rng;

use super::bounder::{Bounder, Finish};
use super::certify::certify;
use super::problem::ControllerProblem;
use super::tuning::*;
use super::workspace::Workspace;
use crate::Result;
use crate::controller::chain::gradient::Metric;
use crate::controller::chain::{Accuracy, ActionEntry, CompiledModel, Edge, PolicyGraph};
use crate::model::limits;
use crate::numeric::random::{generator, simplex_point};
use crate::pga::{Ascent, LineSearch, Settings};
use crate::run::Context;
use crate::run::Stop;

/// The length of the dense θ with `nodes` nodes for each step.
pub(super) fn dense_length(compiled: &CompiledModel, nodes: usize) -> Result<usize> {
    let (actions, observations) = (compiled.actions.len(), compiled.model.observations());
    let layers = compiled.model.horizon().map_or(1, |horizon| horizon - 1);
    let edges =
        limits::DENSE_ENTRIES.check_product([layers, nodes, actions, observations, nodes])?;
    Ok(edges + nodes * (compiled.starts.len() + compiled.steps() * actions))
}

/// Every entry of θ, each block drawn uniformly from its simplex.
pub(super) fn random_graph(
    compiled: &CompiledModel,
    nodes: usize,
    rng: &mut ChaCha8Rng,
) -> PolicyGraph {
    let mut simplex = |size| simplex_point(size, rng);
    let mut graph = PolicyGraph::default();
    for start in 0..compiled.starts.len() as u32 {
        graph.starts.extend(
            (0..)
                .zip(simplex(nodes))
                .map(|(node, p)| Edge::new(start, node, p)),
        );
    }
    for step in (0..compiled.steps() * nodes).map(|node| (node / nodes) as u32) {
        let mut branches = Vec::new();
        for (action, probability) in (0..).zip(simplex(compiled.actions.len())) {
            let mut edges = Vec::new();
            for next in compiled.next_step(step).into_iter() {
                for observation in 0..compiled.model.observations() as u32 {
                    edges.extend(
                        (next * nodes as u32..)
                            .zip(simplex(nodes))
                            .map(|(node, p)| Edge::new(observation, node, p)),
                    );
                }
            }
            branches.push(ActionEntry {
                action,
                probability,
                edges,
            });
        }
        graph.push(step, branches);
    }
    graph
}

/// The graph with every entry that it lacks added at probability 0.
fn densified(compiled: &CompiledModel, mut graph: PolicyGraph) -> PolicyGraph {
    let steps: Vec<u32> = graph.nodes.iter().map(|node| node.step).collect();
    let fill = |edges: &mut Vec<Edge>, blocks: usize, step: u32| {
        for observation in 0..blocks as u32 {
            let mut first = f64::from(u8::from(
                edges.iter().all(|edge| edge.observation != observation),
            ));
            let nodes = (0..).zip(&steps).filter(|(_, other)| **other == step);
            edges.extend(
                nodes.map(|(node, _)| Edge::new(observation, node, std::mem::take(&mut first))),
            );
        }
        Edge::sort(edges);
    };
    fill(&mut graph.starts, compiled.starts.len(), 0);
    for node in &mut graph.nodes {
        for action in 0..compiled.actions.len() as u32 {
            if node.branches.iter().all(|branch| branch.action != action) {
                node.branches.push(ActionEntry {
                    action,
                    probability: 0.0,
                    edges: Vec::new(),
                });
            }
        }
        if let Some(next) = compiled.next_step(node.step) {
            node.branches
                .iter_mut()
                .for_each(|branch| fill(&mut branch.edges, compiled.model.observations(), next));
        }
    }
    graph
}

pub(super) fn run<'a>(context: &'a Context<'a>, init: Option<PolicyGraph>) -> Result<Finish> {
    let (compiled, options) = (context.compiled, context.options);
    dense_length(
        compiled,
        init.as_ref()
            .map_or(options.node_limit(), PolicyGraph::width),
    )?;
    let mut rng = generator(options.seed, 0);
    let graph = init.map_or_else(
        || random_graph(compiled, options.node_limit(), &mut rng),
        |graph| densified(compiled, graph),
    );
    let mut problem = ControllerProblem::new(
        Workspace::new(context, Accuracy::Rough(1e-9), rng),
        Metric::Euclidean,
    );
    let mut ascent = Ascent::new(Settings {
        projection: options.chosen_projection(),
        line_search: LineSearch::GoldenSection,
        least_gain: 1e-10 * context.sizes[0],
    });
    ascent.set_prices(&vec![0.0; compiled.budgets.len()]);
    let mut point = problem.workspace.evaluate(graph, None);
    let mut best = certify(&mut problem, &ascent, &point, ascent.prices())?;
    let mut bounder = Bounder::new(context);
    let stop = loop {
        let before = problem.rank(&point.totals, ascent.prices());
        let outcome = ascent.run(&mut problem, point, TEXTBOOK_STEPS);
        point = outcome.last;
        for candidate in outcome.best_feasible.iter().chain([&point]) {
            let certified = certify(&mut problem, &ascent, candidate, ascent.prices())?;
            if certified.exact.beats(&best.exact, 0.0) {
                best = certified;
            }
        }
        context.announce(best.exact.summary(), None);
        bounder.improve(
            &best,
            (TEXTBOOK_BOUND_WORK + problem.workspace.work() / 20)
                .saturating_sub(bounder.prover.work),
        );
        let change =
            (problem.rank(&point.totals, ascent.prices()).objective - before.objective).abs();
        let slow = options.time_limit.is_none()
            && change <= TEXTBOOK_GAIN * best.exact.evaluation.value.abs();
        if bounder.is_closed(&best) {
            break Stop::Gap;
        } else if let Some(stop) = context.stop(false) {
            break stop;
        } else if outcome.converged || slow {
            break Stop::Converged;
        }
    };
    Ok(Finish::new(best.exact, stop, &bounder.prover))
}
