//! The point that is made for a node. One that leaves out the belief's unlikely states fits into many more beliefs,
//! so a node's first point is coarse, and only its second is exact.

use super::beliefs::normalise;
use super::constants::{CUT_OFF_PER_GAP, MOST_CUT_OFF};
use super::graph::{BeliefGraph, SAFETY, Term};
use crate::controller::chain::Belief;

/// Gives a node a point, and returns that if it is new. `gap` is the distance between the bounds at the start.
pub(super) fn add_own_point(
    graph: &mut BeliefGraph,
    node: u32,
    action: u32,
    gap: f64,
) -> Option<u32> {
    let slot = graph.slot(node, action);
    let kept = match graph.decompositions[slot].own {
        None => likely_states(graph, node, action, gap),
        Some(own) if own.weight < 1.0 => graph.belief(node).to_vec(),
        Some(_) => return None,
    };
    if kept.len() == graph.belief(node).len() {
        return Some(graph.add_point(node, action));
    }
    let mut cut = Belief::new();
    let weight = normalise(&kept, &mut cut);
    let cut = graph.node_of(graph.step(node), &cut);
    let known = graph.decompositions[graph.slot(cut, action)].own;
    let known = known.filter(|own| own.weight == 1.0).map(|own| own.point);
    let point = known.unwrap_or_else(|| graph.add_point(cut, action));
    graph.decompositions[slot].own = Some(Term::new(point, weight * SAFETY));
    known.is_none().then_some(point)
}

/// The entries of a node's belief that its first point keeps. There are at least two, or it would be a corner.
fn likely_states(graph: &BeliefGraph, node: u32, action: u32, gap: f64) -> Belief {
    let (problem, belief, step) = (graph.problem, graph.belief(node), graph.step(node));
    let (mut lowest, mut highest, mut first, mut second) = (f64::MAX, f64::MIN, 0.0_f64, 0.0_f64);
    for &(state, share) in belief {
        let value = graph.corner_values[graph.pair(problem.corner(step, state), action)];
        (lowest, highest) = (lowest.min(value), highest.max(value));
        (first, second) = (first.max(share), second.max(first.min(share)));
    }
    let steps = match problem.is_undiscounted() {
        true => problem.compiled.episode_length(),
        false => problem.most_steps(),
    };
    let cut_off = MOST_CUT_OFF.min(CUT_OFF_PER_GAP * gap / steps / (highest - lowest));
    let least = second.min(cut_off * first);
    belief
        .iter()
        .filter(|entry| entry.1 >= least)
        .copied()
        .collect()
}
