//! Pruning: drop the nodes whose substitutes lose least, and merge nodes that agree.
//!
//! All losses are first-order, from the scores of the edges in use. A *drop* sends each edge into
//! a node to its next best node. A *merge* joins two nodes that take the same action, and for each
//! observation keeps the next node that is best for both beliefs together; it is free where the two
//! never see the same observation.

mod merge;
mod network;
mod rewire;

use rustc_hash::FxHashSet;

use super::table::lagrangian;
use super::workspace::Workspace;
use crate::controller::chain::{Cell, EvaluatedGraph};
use network::{Fate, PruningNetwork};

/// What one pruning is to do.
#[derive(Clone, Debug)]
pub(super) struct PruningGoal<'a> {
    pub prices: &'a [f64],
    /// The most nodes for each step.
    pub limit: usize,
    /// The share of the nodes over the limit to remove now.
    pub pace: f64,
    /// Nodes that lose less than this go even if there is room for them.
    pub negligible: Option<f64>,
    /// Nodes to spare if others can go instead.
    pub spared: Vec<usize>,
}

/// The result of a pruning.
pub(super) struct Pruned {
    pub point: EvaluatedGraph,
    /// The nodes that were in use and are gone, as numbered before.
    pub removed: Vec<usize>,
    /// The first-order loss of the Lagrangian.
    pub predicted: f64,
}

/// Removes the unused nodes and makes the cut. `None` if that changes nothing.
pub(super) fn prune(
    workspace: &mut Workspace,
    point: &mut EvaluatedGraph,
    cut: &PruningGoal,
) -> Option<Pruned> {
    point.graph.drop_candidates();
    let usage = workspace.usage(point);
    let in_use = |cell: &&Cell| {
        usage[cell.node as usize].visits > 0.0
            && point.occupancy(cell).iter().sum::<f64>() > workspace.floor()
    };
    let live: Vec<Cell> = point.cells.cells.iter().filter(in_use).cloned().collect();
    let offsets: FxHashSet<usize> = live.iter().map(|cell| cell.packs.start).collect();
    let is_live = |cell: &Cell| offsets.contains(&cell.packs.start);

    let table = workspace.table(point, lagrangian(cut.prices.iter().copied()), is_live);
    let mut network = PruningNetwork::new(workspace, point, &usage, &table, &live);
    if cut.prices.iter().any(|&price| price > 0.0) {
        let costs = workspace.table(point, [&[0.0], cut.prices].concat(), is_live);
        network.add_costs(workspace, point, &usage, &costs);
    }
    let (removed, predicted) = remove(&mut network, workspace, cut);
    if removed.is_empty() && live.len() == point.cells.cells.len() {
        return None;
    }
    let graph = network.rewire(workspace, &live);
    (graph != point.graph).then(|| Pruned {
        point: workspace.evaluate(graph, Some(point)),
        removed,
        predicted,
    })
}

/// Makes the cheapest drops and merges, one at a time. Returns the nodes removed and the loss.
fn remove(
    network: &mut PruningNetwork,
    workspace: &mut Workspace,
    cut: &PruningGoal,
) -> (Vec<usize>, f64) {
    let steps: Vec<usize> = network
        .graph
        .nodes
        .iter()
        .map(|node| node.step as usize)
        .collect();
    let mut excess = vec![0_usize; workspace.context.compiled.steps()];
    network.kept().for_each(|node| excess[steps[node]] += 1);
    for nodes in &mut excess {
        *nodes = (nodes.saturating_sub(cut.limit) as f64 * cut.pace).ceil() as usize;
    }
    let handicap = |node: usize| if cut.spared.contains(&node) { 1e3 } else { 0.0 };
    let loss_of = |network: &PruningNetwork, node: usize| network.drop_loss(node) + handicap(node);
    let mut losses: Vec<f32> = (0..steps.len())
        .map(|node| loss_of(network, node))
        .collect();
    let mut ranked: Vec<f32> = network.kept().map(|node| losses[node]).collect();
    ranked.sort_by(f32::total_cmp);
    let dearest = ranked
        .get(2 * excess.iter().sum::<usize>())
        .map_or(f32::MAX, |loss| loss.clamp(0.0, f32::MAX));
    let mut merges = network.merges(
        |node| excess[steps[node]] > 0 && handicap(node) == 0.0,
        dearest,
    );

    let negligible = cut
        .negligible
        .map_or(-1.0, |loss| (loss / network.table.unit) as f32);
    let (mut removed, mut lost) = (Vec::new(), 0.0);
    loop {
        let crowded = |node: usize| excess[steps[node]] > 0;
        let free = |node: usize| network.fates[node] == Fate::Kept;
        while merges
            .pop_if(|merge| !(free(merge.host) && free(merge.guest) && crowded(merge.host)))
            .is_some()
        {}
        let may_go = |&node: &usize| {
            losses[node].abs() <= negligible || (crowded(node) && losses[node].is_finite())
        };
        let drop = network
            .kept()
            .filter(may_go)
            .min_by(|&a, &b| losses[a].total_cmp(&losses[b]));
        let cheaper = |loss: f32| drop.is_none_or(|node| loss.max(negligible) < losses[node]);
        let (node, loss, touched) = match (merges.pop_if(|merge| cheaper(merge.loss)), drop) {
            (Some(merge), _) => (merge.guest, merge.loss, network.merge(merge)),
            (None, Some(node)) => (node, losses[node] - handicap(node), network.drop_node(node)),
            (None, None) => break,
        };
        touched
            .into_iter()
            .for_each(|other| losses[other] = loss_of(network, other));
        excess[steps[node]] = excess[steps[node]].saturating_sub(1);
        removed.push(node);
        lost += f64::from(loss.max(0.0));
    }
    workspace.backup.work += network.work;
    (removed, lost * network.table.unit)
}
