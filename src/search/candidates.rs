//! The candidates of a step: the few unused entries of θ that are worth a place in the working set.

use rand::RngExt;
use rayon::prelude::*;

use super::backup::Backup;
use super::edge_scores::{NodeUsage, Site};
use super::table::{ValueTable, best_column, lagrangian};
use super::tuning::*;
use super::workspace::Workspace;
use crate::controller::chain::{ActionEntry, CompiledModel, Edge, EvaluatedGraph, PolicyGraph};
use crate::numeric::simd::top_score;

/// What decides the prices at which candidates are chosen.
pub(super) struct Candidates<'a> {
    /// The prices to stay near; empty if there are none yet.
    pub near: &'a [f64],
    /// `[budget]`: the excess that still counts as within it.
    pub tolerances: Vec<f64>,
}

impl Candidates<'_> {
    /// Gives each block its best entry under the Lagrangian, at probability 0. With budgets it also
    /// gets the best under other prices, so that the step has a way to trade reward against cost.
    pub(super) fn add(
        &self,
        workspace: &mut Workspace,
        point: &mut EvaluatedGraph,
        usage: &[NodeUsage],
        prices: &[f64],
    ) {
        point.graph.drop_candidates();
        let mut prices = prices.to_vec();
        for (price, anchor) in prices
            .iter_mut()
            .zip(self.near)
            .filter(|(_, anchor)| **anchor > 0.0)
        {
            *price = price.clamp(anchor / PRICE_LEEWAY, anchor * PRICE_LEEWAY);
        }
        let tilted = self.tilt(workspace, point, &prices);
        let (mut edges, mut branches) = (Vec::new(), Vec::new());
        for view in [Some(prices), tilted].into_iter().flatten() {
            let table = workspace.table(point, lagrangian(view), |_| true);
            offer_edges(workspace, point, usage, &table, &mut edges);
            // A lone node has no other way to change.
            if workspace.rng.random_bool(ACTION_STEPS) || point.graph.nodes.len() == 1 {
                branches.extend(offer_actions(workspace, point, usage, &table));
            }
        }
        add_edges(&mut point.graph, edges);
        for (node, branch) in branches {
            let known = &mut point.graph.nodes[node].branches;
            if known.iter().all(|other| other.action != branch.action) {
                known.push(branch);
            }
        }
    }

    /// Higher prices for the budgets that are exceeded, lower for those with room, and either for the rest.
    fn tilt(
        &self,
        workspace: &mut Workspace,
        point: &EvaluatedGraph,
        prices: &[f64],
    ) -> Option<Vec<f64>> {
        let budgets = &workspace.context.compiled.budgets;
        let is_feasible = (0..budgets.len())
            .all(|i| point.totals.constraints[i] - budgets[i] <= self.tolerances[i]);
        let mut tilted = prices.to_vec();
        for (i, price) in tilted.iter_mut().enumerate() {
            let excess = point.totals.constraints[i] - budgets[i];
            let factor = workspace.rng.random_range(PRICE_TILTS).exp();
            let near = excess.abs() <= 100.0 * self.tolerances[i] && is_feasible;
            if *price == 0.0 && excess > -self.tolerances[i] {
                *price = workspace.context.natural_price(i) * factor;
            } else if if near {
                workspace.rng.random()
            } else {
                excess > 0.0
            } {
                *price *= factor;
            } else {
                *price /= factor;
            }
        }
        (tilted != prices).then_some(tilted)
    }
}

fn offer_edges(
    workspace: &mut Workspace,
    point: &EvaluatedGraph,
    usage: &[NodeUsage],
    table: &ValueTable,
    offers: &mut Vec<(Site, u32)>,
) {
    workspace
        .backup
        .survey(workspace.context.compiled, table, point, usage, |block| {
            if top_score(block.strips) > block.current() + CANDIDATE_MARGIN * block.chance as f32 {
                offers.extend(
                    best_column(block.scores())
                        .map(|best| (block.site, block.sheet.candidates[best])),
                );
            }
        });
}

/// For each node whose best action is not among its own, a branch for that action.
fn offer_actions(
    workspace: &mut Workspace,
    point: &EvaluatedGraph,
    usage: &[NodeUsage],
    table: &ValueTable,
) -> Vec<(usize, ActionEntry)> {
    let (context, compiled) = (workspace.context, workspace.context.compiled);
    let mut classes = vec![Vec::new(); usage.len()];
    point
        .cells
        .cells
        .iter()
        .for_each(|cell| classes[cell.node as usize].push(cell.place.class));
    let pairs =
        compiled.actions.len() * usage.iter().map(|usage| usage.belief.len()).sum::<usize>();
    let run = (PARALLEL_PAIRS * usage.len()).div_ceil(pairs.max(1));
    let offer = |backups: &mut [Backup; 2], node: usize| {
        let branch = (!context.must_stop(false)).then(|| {
            better_branch(
                compiled,
                table,
                backups,
                &point.graph,
                node,
                &usage[node],
                &classes[node],
            )
        });
        (
            branch.flatten().map(|branch| (node, branch)),
            backups
                .iter_mut()
                .map(|backup| std::mem::take(&mut backup.work))
                .sum::<usize>(),
        )
    };
    let (offers, work): (Vec<_>, Vec<usize>) = if run < usage.len() {
        (0..usage.len())
            .into_par_iter()
            .with_min_len(run)
            .map_init(Default::default, offer)
            .unzip()
    } else {
        let mut pair = Default::default();
        (0..usage.len()).map(|node| offer(&mut pair, node)).unzip()
    };
    workspace.backup.work += work.iter().sum::<usize>();
    offers.into_iter().flatten().collect()
}

/// The best action under a node's belief, with the best next node for each observation that it can
/// give from `classes`; `None` if the node takes that action already.
fn better_branch(
    compiled: &CompiledModel,
    table: &ValueTable,
    [backup, spare]: &mut [Backup; 2],
    graph: &PolicyGraph,
    node: usize,
    usage: &NodeUsage,
    classes: &[u32],
) -> Option<ActionEntry> {
    // A node that serves several classes is better changed by growing a new one for one of them.
    if compiled.class_of(usage.belief.first()?.0) != compiled.class_of(usage.belief.last()?.0) {
        return None;
    }
    let vertex = &graph.nodes[node];
    let (action, _) = backup.best_action(compiled, table, vertex.step, &usage.belief, spare)?;
    if vertex.branches.iter().any(|branch| branch.action == action) {
        return None;
    }
    let mut edges = Vec::new();
    if let Some(step) = compiled.next_step(vertex.step) {
        let mut observations: Vec<u32> = classes
            .iter()
            .flat_map(|&class| &compiled.exit(class, action).observations)
            .copied()
            .collect();
        observations.sort_unstable();
        observations.dedup();
        for observation in observations {
            let place = compiled.place_after(step, action, observation);
            let sheet = table.sheet(place);
            let column = match backup.chance(observation) > 0.0 {
                true => best_column(backup.scores(observation, sheet)),
                false => spare.fallback(compiled, table, place, action, observation, |_| true),
            };
            edges.push(Edge::new(observation, sheet.candidates[column?], 1.0));
        }
    }
    Some(ActionEntry {
        action,
        probability: 0.0,
        edges,
    })
}

fn add_edges(graph: &mut PolicyGraph, mut offers: Vec<(Site, u32)>) {
    offers.sort_unstable();
    for group in offers.chunk_by(|a, b| a.0.branch == b.0.branch) {
        let list = group[0].0.list(graph);
        let mut added = Vec::new();
        for block in group.chunk_by(|a, b| a.0 == b.0) {
            let Site {
                branch,
                observation,
            } = block[0].0;
            // A node that stayed for want of an edge now needs one that says so.
            let stays = branch.filter(|_| Edge::block(list, observation).is_empty());
            added.extend(stays.map(|(node, _)| Edge::new(observation, node, 1.0)));
            added.extend(
                block
                    .iter()
                    .map(|&(_, node)| Edge::new(observation, node, 0.0)),
            );
        }
        list.append(&mut added);
        Edge::sort(list);
    }
}
