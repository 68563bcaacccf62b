//! Keeps the graph's memory bounded, by dropping the points that matter least to the start.
//!
//! The values that stay are still bounds, and weights that lose a point still fit.

use std::collections::BinaryHeap;

use super::constants::{LEAST_IMPORTANCE, RIVAL_IMPORTANCE};
use super::graph::{BeliefGraph, BeliefPoint, Decomposition, NO_POINT, Term};

/// Nodes or points between two looks at the clock.
const STOP_INTERVAL: usize = 4096;

/// Closes the holes that replaced weights have left, once those are a third of all.
pub(super) fn compact_terms(graph: &mut BeliefGraph) {
    let live: usize = graph.decompositions.iter().map(|d| d.terms.len()).sum();
    if 3 * live < 2 * graph.terms.len() {
        let mut terms = Vec::with_capacity(2 * live);
        for decomposition in &mut graph.decompositions {
            let (first, old) = (terms.len() as u32, &decomposition.terms);
            terms.extend(&graph.terms[old.start as usize..old.end as usize]);
            decomposition.terms = first..terms.len() as u32;
        }
        graph.terms = terms;
        graph.work += 3 * (live + graph.decompositions.len()) as u64;
    }
    graph.work += graph.decompositions.len() as u64;
}

/// Keeps the most important points, in about so many `bytes` at most. Returns false, with nothing changed, if it
/// was stopped. `pair_flows` is the occupancy of each corner and action.
pub(super) fn collect(
    graph: &mut BeliefGraph,
    pair_flows: &[f32],
    bytes: usize,
    stop: &dyn Fn() -> bool,
) -> bool {
    let mut marks = Marks {
        nodes: vec![false; graph.nodes()],
        points: vec![false; graph.points.len()],
        importance: vec![0.0; graph.points.len()],
        waiting: BinaryHeap::new(),
        entries: 0,
    };
    marks.nodes[..graph.corners].fill(true);
    for &(node, probability) in &graph.starts {
        marks.keep_node(graph, node, probability as f32);
    }
    for (&point, &flow) in graph.corner_points.iter().zip(pair_flows) {
        if point != NO_POINT {
            marks.offer(point, flow.clamp(2.0 * LEAST_IMPORTANCE, 1.0));
        }
    }
    let most_entries = bytes as f64 / graph.bytes() as f64 * graph.beliefs.entries() as f64;
    while let Some((bits, point)) = marks.waiting.pop() {
        if marks.entries as f64 > most_entries {
            break;
        } else if marks.waiting.len().is_multiple_of(STOP_INTERVAL) && stop() {
            return false;
        }
        marks.keep_point(graph, point, f32::from_bits(bits));
    }
    let Some(mut kept) = copy_marked(graph, &marks, stop) else {
        return false;
    };
    kept.work += graph.work + 20 * (graph.terms.len() + graph.nodes()) as u64;
    *graph = kept;
    true
}

/// A best-first search from the start. The importance of a point is the weight of the heaviest path to it.
struct Marks {
    nodes: Vec<bool>,
    points: Vec<bool>,
    importance: Vec<f32>,
    /// (the bits of the importance, the point)
    waiting: BinaryHeap<(u32, u32)>,
    /// The probabilities in the beliefs kept.
    entries: usize,
}

impl Marks {
    fn offer(&mut self, point: u32, importance: f32) {
        let known = &mut self.importance[point as usize];
        if importance > (2.0 * *known).max(LEAST_IMPORTANCE) {
            *known = importance;
            self.waiting.push((importance.to_bits(), point));
        }
    }

    fn keep_point(&mut self, graph: &BeliefGraph, point: u32, importance: f32) {
        if std::mem::replace(&mut self.points[point as usize], true) {
            return;
        }
        for &(next, weight) in graph.successors.row(point as usize) {
            self.keep_node(graph, next, importance * weight as f32);
        }
    }

    /// A rival action needs its points too, or it would look the best again.
    fn keep_node(&mut self, graph: &BeliefGraph, node: u32, importance: f32) {
        if std::mem::replace(&mut self.nodes[node as usize], true) {
            return;
        }
        self.entries += graph.belief(node).len();
        for action in 0..graph.problem.actions as u32 {
            let (slot, is_best) = (
                graph.slot(node, action),
                action == graph.best[node as usize],
            );
            if is_best || graph.planes[slot] > graph.values[node as usize] {
                let importance = importance * if is_best { 1.0 } else { RIVAL_IMPORTANCE };
                for term in graph
                    .terms_of(slot)
                    .iter()
                    .chain(&graph.decompositions[slot].own)
                {
                    self.offer(term.point, importance * term.weight);
                }
            }
        }
    }
}

/// The graph of the marked nodes and points, with the nodes of those points, in their old order.
fn copy_marked<'a>(
    old: &BeliefGraph<'a>,
    marks: &Marks,
    stop: &dyn Fn() -> bool,
) -> Option<BeliefGraph<'a>> {
    let points = || (old.points.iter().enumerate()).filter(|(index, _)| marks.points[*index]);
    let mut nodes = marks.nodes.clone();
    points().for_each(|(_, point)| nodes[point.node as usize] = true);
    let (node_ranks, point_ranks) = (ranks(&nodes), ranks(&marks.points));
    let renumbered = |term: &Term| {
        marks.points[term.point as usize].then_some(Term {
            point: point_ranks[term.point as usize],
            weight: term.weight,
        })
    };

    let mut new = BeliefGraph::of_corners(old.problem, old.rewards.clone());
    new.corner_values.clone_from(&old.corner_values);
    new.excess = old.excess;
    for node in (0..old.nodes() as u32).filter(|&node| nodes[node as usize]) {
        if !old.is_corner(node) {
            if new.nodes().is_multiple_of(STOP_INTERVAL) && stop() {
                return None;
            }
            let copy = new.add_node(old.step(node), old.belief(node));
            for action in 0..old.problem.actions as u32 {
                let (from, to) = (old.slot(node, action), new.slot(copy, action));
                let first = new.terms.len() as u32;
                new.terms
                    .extend(old.terms_of(from).iter().filter_map(renumbered));
                new.decompositions[to] = Decomposition {
                    own: old.decompositions[from].own.as_ref().and_then(renumbered),
                    terms: first..new.terms.len() as u32,
                    scatter: old.decompositions[from].scatter,
                };
            }
        }
        let (from, to) = (node as usize, node_ranks[node as usize] as usize);
        (new.values[to], new.best[to]) = (old.values[from], old.best[from]);
        new.usage[to] = old.usage[from];
    }
    let renumber = |&(node, weight): &(u32, f64)| (node_ranks[node as usize], weight);
    for (index, point) in points() {
        if old.is_corner(point.node) {
            new.corner_points[old.pair(point.node, point.action)] = point_ranks[index];
        }
        new.points.push(BeliefPoint {
            node: node_ranks[point.node as usize],
            first_node: node_ranks[point.first_node as usize],
            ..*point
        });
        new.gains.push(old.gains[index]);
        new.successors
            .push(old.successors.row(index).iter().map(renumber));
    }
    new.starts = old.starts.iter().map(renumber).collect();
    Some(new)
}

/// The number of marks before each index, and at the end the number of all.
fn ranks(marks: &[bool]) -> Vec<u32> {
    let mut ranks = vec![0; marks.len() + 1];
    for (index, &mark) in marks.iter().enumerate() {
        ranks[index + 1] = ranks[index] + u32::from(mark);
    }
    ranks
}
