//! Merging nodes at no loss, as in the minimisation of an incompletely specified automaton.
//!
//! An edge that is never taken may lead anywhere. Two nodes can be one if they take the same action and, after
//! each observation that both can see, go to nodes that can be one too. A chain of a thousand nodes that walks
//! down a corridor so folds into a single one. Pruning cannot find that, since no two of them merge alone.

use std::collections::VecDeque;

use super::tuning::{FOLDING_EVIDENCE, FOLDING_WORK};
use crate::controller::chain::{Belief, BeliefUpdate, CompiledModel, Edge, PolicyGraph};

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

    /// Merges two nodes and all that this implies, if that makes at least so many merges in all, or else nothing.
    fn try_merge(&mut self, a: u32, b: u32, least: usize) -> bool {
        let (mut implied, mut joined) = (VecDeque::from([(a, b)]), Vec::new());
        let mut is_possible = true;
        // Breadth first, since a conflict is usually near.
        while let Some((a, b)) = implied.pop_front() {
            let (a, b) = (self.find(a), self.find(b));
            let (host, guest) = (a.min(b) as usize, a.max(b) as usize);
            if host == guest {
                continue;
            } else if self.actions[host].is_none() || self.actions[host] != self.actions[guest] {
                is_possible = false;
                break;
            }
            joined.push((host, guest, self.taken[host].len()));
            self.parents[guest] = host as u32;
            self.work += 20 + self.taken[host].len() * self.taken[guest].len();
            for (observation, next) in self.taken[guest].clone() {
                match self.taken[host].iter().find(|edge| edge.0 == observation) {
                    Some(edge) => implied.push_back((edge.1, next)),
                    None => self.taken[host].push((observation, next)),
                }
            }
        }
        if is_possible && joined.len() >= least {
            return true;
        }
        for (host, guest, edges) in joined.into_iter().rev() {
            self.parents[guest] = guest as u32;
            self.taken[host].truncate(edges);
        }
        false
    }

    /// Merges each node into the first earlier one with which that makes at least so many merges.
    fn merge_greedily(&mut self, least: usize) {
        let (mut hosts, end) = (Vec::new(), self.work + FOLDING_WORK);
        for node in 0..self.parents.len() as u32 {
            self.work += hosts.len();
            if self.work < end
                && self.find(node) == node
                && !hosts.iter().any(|&host| self.try_merge(host, node, least))
            {
                hosts.push(node);
            }
        }
    }
}

/// A graph with the same behaviour in fewer nodes, if a greedy search finds one. `beliefs` has the states of each node.
pub(super) fn fold(
    compiled: &CompiledModel,
    graph: &PolicyGraph,
    beliefs: &[Belief],
) -> Option<PolicyGraph> {
    let (nodes, mut update) = (&graph.nodes, BeliefUpdate::default());
    let mut sets = NodeSets {
        parents: (0..nodes.len() as u32).collect(),
        actions: Vec::new(),
        taken: Vec::new(),
        work: 0,
    };
    for (index, (node, belief)) in (0..).zip(nodes.iter().zip(beliefs)) {
        let entry = &node.branches[0];
        let is_plain =
            node.branches.len() == 1 && entry.edges.iter().all(|edge| edge.probability == 1.0);
        update.compute(compiled, belief, entry.action);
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
    // Nodes that merely never see the same observation may merge too, but doing that first would block the merges
    // that imply many others. So those go first, as in evidence-driven state merging (Lang and others, 1998).
    let passes = 1 + nodes.len().ilog(FOLDING_EVIDENCE);
    for pass in (0..passes).rev() {
        sets.merge_greedily(FOLDING_EVIDENCE.pow(pass));
    }
    let roots: Vec<u32> = (0..nodes.len() as u32)
        .map(|node| sets.find(node))
        .collect();
    let mut graph = graph.clone();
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
