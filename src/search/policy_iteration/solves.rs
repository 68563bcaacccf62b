//! Full policy evaluation, for chains on which sweeps make no headway.
//!
//! Over thousands of steps a few sweeps see neither what a change gains nor the trap that it leads into.

use super::graph::{NodeRole, ValuedGraph};
use crate::controller::chain::{
    Accuracy, ActionEntry, ChainSolver, Edge, EvaluatedGraph, PolicyGraph, Seed,
};
use crate::run::Context;
use crate::search::tuning::*;
use crate::search::workspace::solver_with_deadline;

/// Gives a [`ValuedGraph`] its occupancy and values by linear solves, each from the solution before.
pub(super) struct FullEvaluation<'a> {
    solver: ChainSolver<'a>,
    latest: Option<EvaluatedGraph>,
}

impl<'a> FullEvaluation<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            solver: solver_with_deadline(context, Accuracy::Rough(SEARCH_ACCURACY)),
            latest: None,
        }
    }

    /// Returns the weighted value from the start.
    pub fn solve_occupancy(&mut self, graph: &mut ValuedGraph) -> f64 {
        self.solve(graph, false)
    }

    /// The occupancy too, if the graph has changed since that was solved.
    pub fn solve_values(&mut self, graph: &mut ValuedGraph) {
        self.solve(graph, true);
    }

    fn solve(&mut self, graph: &mut ValuedGraph, with_values: bool) -> f64 {
        let policy = with_same_numbers(graph);
        let seed = |&node: &u32| Seed {
            node,
            place: graph.node(node).place,
        };
        let mut point = match self.latest.take() {
            Some(latest) if latest.graph == policy => latest,
            near => (self.solver).evaluate(policy, graph.order.iter().map(seed), near.as_ref()),
        };
        if with_values {
            self.solver.solve_values(&mut point);
        }
        for node in [graph.order.clone(), graph.blind_nodes()].concat() {
            if let Some(cell) = point.cell(node, graph.node(node).place) {
                graph.take_occupancy(node, &point, cell, UNSOLVED_STATE);
                if with_values && graph.node(node).role == NodeRole::Active {
                    graph.take_values(node, &point, cell);
                }
            }
        }
        graph.work += 20 * point.cells.packs + std::mem::take(&mut self.solver.work) as usize;
        let totals = std::iter::once(&point.totals.objective).chain(&point.totals.constraints);
        let value = totals
            .zip(&graph.weights)
            .map(|(total, weight)| total * weight)
            .sum();
        self.latest = Some(point);
        value
    }
}

/// The controller with every node in its position, so that a solution carries over to the next round's.
fn with_same_numbers(graph: &ValuedGraph) -> PolicyGraph {
    let mut policy = PolicyGraph::default();
    for node in &graph.nodes {
        let edges = (node.next.iter()).map(|next| Edge::new(next.observation, next.node, 1.0));
        let entry = (node.role != NodeRole::Vacant).then(|| ActionEntry {
            action: node.action,
            probability: 1.0,
            edges: edges.collect(),
        });
        policy.push(0, entry.into_iter().collect());
    }
    let starts = (0..).zip(&graph.starts);
    policy.starts = starts
        .map(|(start, &node)| Edge::new(start, node, 1.0))
        .collect();
    policy
}
