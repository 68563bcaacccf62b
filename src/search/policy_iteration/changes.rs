//! The changes of one round, and taking back those that do not hold up.
//!
//! A change is proposed for its advantage under the old occupancy d. But by the performance difference
//! lemma, the true gain is Σ d′·advantage under the *new* occupancy d′, and a change that closes a loop
//! brings states that it was not made for. So d′ is computed while the values are still the old ones, and
//! the changes that lose under it are undone. This does the job of a line search, edge by edge.

use std::collections::BTreeMap;

use super::graph::{NextNode, ValuedGraph};
use crate::controller::chain::BeliefUpdate;
use crate::numeric::simd::flat;

/// One edge of a [`ValuedGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EdgeId {
    Start(usize),
    /// A node, and a position among its successors.
    Next(u32, usize),
}

impl EdgeId {
    pub fn node(self) -> Option<u32> {
        match self {
            Self::Start(_) => None,
            Self::Next(node, _) => Some(node),
        }
    }

    fn target<'g>(self, graph: &'g mut ValuedGraph) -> &'g mut u32 {
        match self {
            Self::Start(start) => &mut graph.starts[start],
            Self::Next(node, at) => &mut graph.nodes[node as usize].next[at].node,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct MovedEdge {
    /// Where it led before the round.
    old: u32,
    /// The loss that is accepted for it, because it frees a node.
    allowance: f64,
}

#[derive(Debug, Default)]
pub(super) struct RoundChanges {
    edges: BTreeMap<EdgeId, MovedEdge>,
    /// The nodes that have a new action, each with its old action and edges.
    actions: BTreeMap<u32, (u32, Vec<NextNode>)>,
}

impl RoundChanges {
    pub fn is_empty(&self) -> bool {
        self.edges.is_empty() && self.actions.is_empty()
    }

    /// The nodes that have a new action.
    pub fn rebuilt(&self) -> impl Iterator<Item = u32> {
        self.actions.keys().copied()
    }

    pub fn set_edge(&mut self, graph: &mut ValuedGraph, id: EdgeId, to: u32, allowance: f64) {
        let old = std::mem::replace(id.target(graph), to);
        if old != to
            && id
                .node()
                .is_none_or(|node| !self.actions.contains_key(&node))
        {
            self.edges
                .entry(id)
                .or_insert(MovedEdge { old, allowance })
                .allowance = allowance;
            graph.work += 100;
        }
    }

    /// None of the node's edges may have been moved.
    pub fn set_action(
        &mut self,
        graph: &mut ValuedGraph,
        index: u32,
        action: u32,
        edges: Vec<NextNode>,
    ) {
        let node = &mut graph.nodes[index as usize];
        let old = (
            std::mem::replace(&mut node.action, action),
            std::mem::replace(&mut node.next, edges),
        );
        self.actions.insert(index, old);
    }

    pub fn undo_all(&mut self, graph: &mut ValuedGraph) {
        for (id, moved) in std::mem::take(&mut self.edges) {
            *id.target(graph) = moved.old;
        }
        for (index, old) in std::mem::take(&mut self.actions) {
            let node = &mut graph.nodes[index as usize];
            (node.action, node.next) = old;
        }
    }

    /// Undoes the changes that lose more than their allowance under the present occupancy. Returns the sum
    /// of the advantages of those that are kept, and what those that were undone had lost.
    pub fn undo_losers(
        &mut self,
        graph: &mut ValuedGraph,
        update: &mut BeliefUpdate,
    ) -> (f64, f64) {
        let (compiled, mut updated) = (graph.compiled, None);
        let (mut kept, mut lost) = (0.0, 0.0);
        let mut holds = |advantage: f64, allowance: f64| {
            let holds = advantage >= -allowance;
            if holds {
                kept += advantage
            } else {
                lost -= advantage
            }
            holds
        };
        self.edges.retain(|&id, moved| {
            let arriving = match id {
                EdgeId::Start(start) => &compiled.starts[start].belief[..],
                EdgeId::Next(index, at) => {
                    let node = &graph.nodes[index as usize];
                    if updated.replace(index) != Some(index) {
                        graph.work +=
                            100 + 3 * update.compute(compiled, &node.occupancy, node.action);
                    }
                    update.after(node.next[at].observation)
                }
            };
            let new = *id.target(graph);
            graph.work += 50 + 3 * arriving.len();
            holds(
                graph.value_under(new, arriving) - graph.value_under(moved.old, arriving),
                moved.allowance,
            ) || {
                *id.target(graph) = moved.old;
                false
            }
        });
        self.actions.retain(|&index, old| {
            let node = graph.node(index);
            let work = 100 + 5 * update.compute(compiled, &node.occupancy, node.action);
            let rewards = flat(graph.reward(node.action));
            let reward: f64 = node
                .occupancy
                .iter()
                .map(|&(state, share)| share * rewards[state as usize])
                .sum();
            let later: f64 = node
                .next
                .iter()
                .map(|edge| graph.value_under(edge.node, update.after(edge.observation)))
                .sum();
            let advantage =
                reward + compiled.discount * later - graph.value_under(index, &node.occupancy);
            graph.work += work;
            holds(advantage, 0.0) || {
                let node = &mut graph.nodes[index as usize];
                (node.action, node.next) = std::mem::take(old);
                false
            }
        });
        (kept, lost)
    }
}
