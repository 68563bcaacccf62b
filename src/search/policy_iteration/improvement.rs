//! Policy improvement and pruning, proposed to first order: each under the present occupancy.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::backup::Backups;
use super::changes::{EdgeId, RoundChanges};
use super::graph::{NodeRole, ValuedGraph};
use super::scores::Ranking;
use crate::numeric::sparse::mass;
use crate::search::tuning::*;

/// An edge in use, with what it would lose by leading to its next best node.
#[derive(Clone, Copy, Debug)]
pub(super) struct UsedEdge {
    id: EdgeId,
    to: u32,
    substitute: Option<u32>,
    loss: f64,
}

impl UsedEdge {
    /// An edge of this `flow`, pointed at its best node if that is a clear gain.
    fn best(id: EdgeId, present: u32, flow: f64, ranking: Ranking, least: f64) -> Self {
        let Ranking {
            best,
            second,
            incumbent,
        } = ranking;
        let switches = best.score - incumbent > SCORE_NOISE * incumbent.abs()
            && flow * f64::from(best.score - incumbent) > least;
        let (to, score) = if switches {
            (best.node, best.score)
        } else {
            (present, incumbent)
        };
        let other = if best.node == to { second } else { best };
        Self {
            id,
            to,
            substitute: other.exists().then_some(other.node),
            loss: flow * f64::from(score - other.score).max(0.0),
        }
    }
}

/// Gives each edge in use its best node, and now and then a node its best action. Returns the edges in use.
pub(super) fn improve(
    graph: &mut ValuedGraph,
    backups: &mut Backups,
    changes: &mut RoundChanges,
    least: f64,
    rng: &mut ChaCha8Rng,
    stop: impl Fn() -> bool,
) -> Vec<UsedEdge> {
    let (compiled, mut used) = (graph.compiled, Vec::new());
    for (index, start) in compiled.starts.iter().enumerate() {
        let (present, flow) = (graph.starts[index], graph.unit * mass(&start.belief));
        let ranking = backups.rank(graph, start.place, &start.belief, Some(present));
        used.push(UsedEdge::best(
            EdgeId::Start(index),
            present,
            flow,
            ranking,
            0.0,
        ));
    }
    for index in graph.order.clone().into_iter().take_while(|_| !stop()) {
        let node = &mut graph.nodes[index as usize];
        if node.visits == 0.0 {
            continue;
        }
        let (place, action, visits) = (node.place, node.action, node.visits);
        let (belief, mut edges) = (node.occupancy.clone(), std::mem::take(&mut node.next));
        let own = backups.of_action(graph, place, &belief, action, &edges);
        let actions = if rng.random_bool(ACTION_BACKUPS) {
            compiled.actions.len() as u32
        } else {
            0
        };
        let other = backups.best_of(
            graph,
            place,
            &belief,
            (0..actions).filter(|&other| other != action),
        );
        let other = other
            .filter(|other| other.value - own.value > least.max(graph.noise(own.value, visits)));
        edges.iter_mut().for_each(|edge| edge.chance = 0.0);
        for outlook in &own.outlooks {
            if let Ok(at) =
                edges.binary_search_by_key(&outlook.observation, |edge| edge.observation)
            {
                let flow = graph.unit * compiled.discount * outlook.chance;
                edges[at].chance = (outlook.chance / visits) as f32;
                used.extend(other.is_none().then(|| {
                    UsedEdge::best(
                        EdgeId::Next(index, at),
                        edges[at].node,
                        flow,
                        outlook.ranking,
                        least,
                    )
                }));
            }
        }
        let node = &mut graph.nodes[index as usize];
        (node.belief, node.next) = (belief, edges);
        if let Some(other) = other {
            let edges = backups.edges(graph, place, &other);
            changes.set_action(graph, index, other.action, edges);
        }
    }
    for edge in &used {
        changes.set_edge(graph, edge.id, edge.to, 0.0);
    }
    used
}

/// Sends every edge away from the nodes that are worth less than `penalty`: from at most so `many` that are
/// in use, the cheapest first. A node that stands in for another stays. Returns the loss to first order.
pub(super) fn prune(
    graph: &mut ValuedGraph,
    backups: &mut Backups,
    changes: &mut RoundChanges,
    mut edges: Vec<UsedEdge>,
    penalty: f64,
    many: usize,
) -> f64 {
    edges.retain(|edge| edge.id.node() != Some(edge.to));
    edges.sort_by_key(|edge| edge.to);
    let loss_of = |inbound: &[UsedEdge]| inbound.iter().map(|edge| edge.loss).sum::<f64>();
    let mut candidates: Vec<_> = edges
        .chunk_by(|a, b| a.to == b.to)
        .map(|inbound| (loss_of(inbound), inbound))
        .collect();
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let cheap = candidates.partition_point(|candidate| candidate.0 < penalty);

    let mut stays: Vec<bool> = graph
        .nodes
        .iter()
        .map(|node| node.role != NodeRole::Active)
        .collect();
    graph
        .reserve
        .iter()
        .for_each(|&node| stays[node as usize] = true);
    let dear = candidates[cheap..].iter().map(|(_, inbound)| inbound[0].to);
    // What the successors of a new or rebuilt node are worth to it has not been measured.
    let mut unmeasured: Vec<u32> = dear
        .filter(|&node| graph.node(node).visits == 0.0)
        .chain(changes.rebuilt())
        .collect();
    while let Some(node) = unmeasured.pop() {
        for edge in graph
            .node(node)
            .next
            .iter()
            .filter(|edge| edge.chance > LIKELY_EDGE)
        {
            if !std::mem::replace(&mut stays[edge.node as usize], true)
                && graph.node(edge.node).visits == 0.0
            {
                unmeasured.push(edge.node);
            }
        }
    }
    let mut goes: Vec<bool> = graph
        .nodes
        .iter()
        .zip(&stays)
        .map(|(node, stays)| node.visits == 0.0 && !stays)
        .collect();
    candidates
        .iter()
        .for_each(|(_, inbound)| goes[inbound[0].to as usize] = false);
    let (mut count, mut lost) = (0, 0.0);
    for &(loss, inbound) in &candidates[..cheap] {
        let node = inbound[0].to as usize;
        // The edges that are too rare to matter may lose their substitutes too.
        let main = || {
            inbound
                .iter()
                .filter(|edge| edge.loss >= MINOR_EDGE * loss / inbound.len() as f64)
        };
        let is_gone = |edge: &UsedEdge| {
            edge.substitute
                .is_none_or(|node| goes[node as usize] && graph.node(node).visits > 0.0)
        };
        let in_use = graph.nodes[node].visits > 0.0;
        if stays[node] || main().any(is_gone) || (in_use && count >= many) {
            continue;
        }
        for substitute in main().flat_map(|edge| edge.substitute) {
            (stays[substitute as usize], goes[substitute as usize]) = (true, false);
        }
        for (edge, substitute) in inbound
            .iter()
            .filter_map(|edge| Some((edge, edge.substitute?)))
        {
            changes.set_edge(graph, edge.id, substitute, penalty + edge.loss);
        }
        (goes[node], count, lost) = (true, count + usize::from(in_use), lost + loss);
    }
    redirect(graph, backups, changes, &goes, penalty);
    lost
}

/// Sends the edges that still lead to a node that `goes` to the best other under that node's belief.
fn redirect(
    graph: &mut ValuedGraph,
    backups: &mut Backups,
    changes: &mut RoundChanges,
    goes: &[bool],
    penalty: f64,
) {
    let (going, staying): (Vec<u32>, Vec<u32>) =
        graph.order.iter().partition(|&&node| goes[node as usize]);
    going.iter().for_each(|&node| graph.withdraw(node));
    let mut heirs = vec![None; goes.len()];
    for node in staying {
        graph.work += 5 * graph.node(node).next.len();
        for at in 0..graph.node(node).next.len() {
            let old = graph.node(node).next[at].node;
            if goes.get(old as usize) == Some(&true) {
                let heir = *heirs[old as usize].get_or_insert_with(|| {
                    let (place, belief) = (graph.node(old).place, graph.node(old).belief.clone());
                    backups.rank(graph, place, &belief, None).best
                });
                changes.set_edge(
                    graph,
                    EdgeId::Next(node, at),
                    if heir.exists() { heir.node } else { old },
                    penalty,
                );
            }
        }
    }
}
