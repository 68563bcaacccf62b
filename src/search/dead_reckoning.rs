//! A start for long episodes in which the state can be followed: dead reckoning.
//!
//! The controller has a node for each state that it may believe itself in. It takes the fully observable action, and
//! moves to the likeliest next state for what it sees. An observation that no next state gives is taken at face value.
//! Where the history shows the state, as with a hidden counter, that is optimal. Paths of beliefs would have to
//! find the same nodes one by one, over thousands of steps.

use rustc_hash::FxHashMap;

use super::folding::fold;
use super::tuning::*;
use crate::bound::Relaxation;
use crate::controller::chain::{
    ActionEntry, Belief, BeliefUpdate, CompiledModel, Edge, PolicyGraph,
};

/// Whether episodes are long, and have no horizon that the nodes would have to count.
pub(super) fn suits(compiled: &CompiledModel) -> bool {
    compiled.model.horizon().is_none() && compiled.episode_length() > SLOW_STEPS
}

/// The controller, with the nodes that behave alike merged; `None` if it is still too large.
pub(super) fn graph(compiled: &CompiledModel, relaxation: &Relaxation) -> Option<PolicyGraph> {
    let (mut graph, mut update) = (PolicyGraph::default(), BeliefUpdate::default());
    let (mut beliefs, mut nodes) = (Vec::<Belief>::new(), FxHashMap::default());
    let mut edge_to_likeliest = |label: u32, among: &[(u32, f64)], beliefs: &mut Vec<Belief>| {
        let state = among.iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0;
        let node = *nodes.entry(state).or_insert_with(|| {
            beliefs.push(vec![(state, 1.0)]);
            beliefs.len() as u32 - 1
        });
        Some(Edge::new(label, node, 1.0))
    };
    for (index, start) in (0..).zip(&compiled.starts) {
        (graph.starts).extend(edge_to_likeliest(index, &start.belief, &mut beliefs));
    }
    let (mut face_values, mut edges_left) = (FxHashMap::default(), MOST_RECKONING_EDGES);
    while let Some(belief) = beliefs.get(graph.nodes.len()) {
        let (action, class) = (
            relaxation.best_action(0, belief, RECKONING_TIE),
            compiled.class_of(belief[0].0),
        );
        update.compute(compiled, belief, action);
        let (columns, mut edges) = (&compiled.actions[action as usize].columns, Vec::new());
        for &observation in &compiled.exit(class, action).observations {
            edges.extend(match update.after(observation) {
                [] => *face_values.entry((action, observation)).or_insert_with(|| {
                    edge_to_likeliest(observation, columns.row(observation as usize), &mut beliefs)
                }),
                expected => edge_to_likeliest(observation, expected, &mut beliefs),
            });
        }
        edges_left = edges_left.checked_sub(edges.len())?;
        let entry = ActionEntry {
            action,
            probability: 1.0,
            edges,
        };
        graph.push(0, vec![entry]);
    }
    let graph = fold(compiled, &graph, &beliefs).unwrap_or(graph);
    (graph.nodes.len() * compiled.packs() <= FOLDED_PACKS).then_some(graph)
}
