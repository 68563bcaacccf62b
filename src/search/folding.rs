//! Merging nodes at no loss, as in the minimisation of an incompletely specified automaton.
//!
//! An edge that is never taken may lead anywhere. Two nodes can be one if they take the same action and, after
//! each observation that both can see, go to nodes that can be one too. A chain of a thousand nodes that walks
//! down a corridor so folds into a single one. Pruning cannot find that, since no two of them merge alone.

use super::tuning::FOLDING_WORK;
use crate::controller::chain::{BeliefUpdate, CompiledModel, Edge, EvaluatedGraph, PolicyGraph};

/// Sets of merged nodes, with a record that undoes a merge that fails.
struct NodeSets {
    /// `[node]`: itself, or a node that it has joined.
    parents: Vec<u32>,
    /// `[node]`: its only action; `None` if it draws random numbers, and is not merged.
    actions: Vec<Option<u32>>,
    /// `[node]`: the edges that its set takes, as (observation, node) pairs.
    taken: Vec<Vec<(u32, u32)>>,
    work: usize,
}

impl NodeSets {
    fn find(&mut self, mut node: u32) -> u32 {
        while self.parents[node as usize] != node {
            (node, self.work) = (self.parents[node as usize], self.work + 2);
        }
        node
    }

    /// Merges two nodes and all that this implies, or else nothing.
    fn try_merge(&mut self, a: u32, b: u32) -> bool {
        let (mut implied, mut joined) = (vec![(a, b)], Vec::new());
        while let Some((a, b)) = implied.pop() {
            let (a, b) = (self.find(a), self.find(b));
            let (host, guest) = (a.min(b) as usize, a.max(b) as usize);
            if host == guest {
                continue;
            } else if self.actions[host].is_none() || self.actions[host] != self.actions[guest] {
                for (host, guest, edges) in joined.into_iter().rev() {
                    self.parents[guest] = guest as u32;
                    Vec::truncate(&mut self.taken[host], edges);
                }
                return false;
            }
            joined.push((host, guest, self.taken[host].len()));
            self.parents[guest] = host as u32;
            self.work += 20 + self.taken[host].len() * self.taken[guest].len();
            for (observation, next) in self.taken[guest].clone() {
                match self.taken[host].iter().find(|edge| edge.0 == observation) {
                    Some(edge) => implied.push((edge.1, next)),
                    None => self.taken[host].push((observation, next)),
                }
            }
        }
        true
    }
}

/// The graph of `point` with the same behaviour in fewer nodes, if a greedy search finds one.
pub(super) fn fold(compiled: &CompiledModel, point: &EvaluatedGraph) -> Option<PolicyGraph> {
    let (nodes, mut update) = (&point.graph.nodes, BeliefUpdate::default());
    let mut sets = NodeSets {
        parents: (0..nodes.len() as u32).collect(),
        actions: Vec::new(),
        taken: Vec::new(),
        work: 0,
    };
    for (index, (node, belief)) in (0..).zip(nodes.iter().zip(point.beliefs(compiled, 0.0, 0.0))) {
        let entry = &node.branches[0];
        let is_plain =
            node.branches.len() == 1 && entry.edges.iter().all(|edge| edge.probability == 1.0);
        update.compute(compiled, &belief, entry.action);
        let edge = |&o: &u32| {
            (
                o,
                Edge::block(&entry.edges, o)
                    .first()
                    .map_or(index, |edge| edge.node),
            )
        };
        sets.actions.push(is_plain.then_some(entry.action));
        sets.taken
            .push(update.observations.iter().map(edge).collect());
    }
    let mut hosts: Vec<u32> = Vec::new();
    for node in 0..nodes.len() as u32 {
        sets.work += hosts.len();
        let is_alone = sets.find(node) == node;
        if is_alone
            && sets.work < FOLDING_WORK
            && !hosts.iter().any(|&host| sets.try_merge(host, node))
        {
            hosts.push(node);
        }
    }
    let roots: Vec<u32> = (0..nodes.len() as u32)
        .map(|node| sets.find(node))
        .collect();
    let mut graph = point.graph.clone();
    for (node, taken) in graph
        .nodes
        .iter_mut()
        .zip(&sets.taken)
        .zip(&sets.actions)
        .filter_map(|(pair, action)| action.map(|_| pair))
    {
        let edges = &mut node.branches[0].edges;
        edges.splice(
            ..0,
            taken
                .iter()
                .map(|&(observation, next)| Edge::new(observation, next, 1.0)),
        );
        edges.sort_by_key(|edge| edge.observation);
        edges.dedup_by_key(|edge| edge.observation);
    }
    for edges in graph.edge_lists() {
        edges
            .iter_mut()
            .for_each(|edge| edge.node = roots[edge.node as usize]);
        Edge::sort(edges);
    }
    graph.keep_reachable();
    (graph.nodes.len() < nodes.len()).then_some(graph)
}
