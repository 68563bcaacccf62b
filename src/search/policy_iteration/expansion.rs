//! New nodes, from point-based backups along sampled paths. Each costs one Bellman update and no linear solve.

use std::collections::VecDeque;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use super::backup::Backups;
use super::graph::ValuedGraph;
use crate::controller::chain::Accuracy;
use crate::numeric::random::{draw_position, draw_weighted, generator};
use crate::numeric::sparse::mass;
use crate::run::Context;
use crate::search::path_kinds::{Exploration, PathBandit};
use crate::search::sampler::{BeliefSampler, Waypoint};
use crate::search::tuning::*;
use crate::search::workspace::Workspace;

/// Samples paths, and backs up along them.
pub(super) struct Expansion<'a> {
    workspace: Workspace<'a>,
    sampler: BeliefSampler,
    bandit: PathBandit,
}

impl<'a> Expansion<'a> {
    pub fn new(context: &'a Context<'a>, seed: u64) -> Self {
        use Exploration::{Fsvi, Lookahead, Mixed, Own, Qmdp};
        let rng = generator(seed, EXPANSION_STREAM);
        Self {
            workspace: Workspace::new(context, Accuracy::Tight, rng),
            sampler: BeliefSampler::new(context),
            bandit: PathBandit::new(
                context.compiled.episode_length(),
                &[Own, Lookahead, Qmdp, Mixed, Fsvi],
            ),
        }
    }

    pub fn work(&self) -> u64 {
        self.workspace.work()
    }

    /// Backs up along the bound's paths. A clue pays only once there is a plan for most of what it can say, so
    /// these nodes are held in reserve for later rounds, even if nothing leads to them yet.
    pub fn follow(
        &mut self,
        graph: &mut ValuedGraph,
        backups: &mut Backups,
        guides: Vec<Vec<Waypoint>>,
    ) {
        let (context, size) = (self.workspace.context, graph.order.len());
        let room = LEAST_RESERVE.max(size.saturating_sub(graph.reserve.len()));
        for path in guides {
            back_up_path(graph, backups, path, 0.0, || context.must_stop(false));
        }
        let added: VecDeque<u32> = graph.order[size..].iter().copied().collect();
        let stale = (graph.reserve.len() + added.len())
            .saturating_sub(room)
            .max(graph.reserve.len() / RESERVE_ROUNDS);
        graph.reserve.drain(..stale.min(graph.reserve.len()));
        graph.reserve.extend(added);
    }

    /// Backs up along paths of its own until the controller has grown by a fair share, or the work is in
    /// proportion to the `upkeep` of a round. A node is added where it is worth the `penalty`.
    pub fn explore(
        &mut self,
        graph: &mut ValuedGraph,
        backups: &mut Backups,
        penalty: f64,
        upkeep: usize,
        longest: usize,
    ) {
        let context = self.workspace.context;
        self.workspace.solver.work += self.sampler.aim(context, &graph.weights);
        self.bandit.age();
        let work =
            |workspace: &Workspace, graph: &ValuedGraph| workspace.work() + graph.work as u64;
        let end = work(&self.workspace, graph)
            + (upkeep as f64 * EXPANSION_WORK) as u64
            + LEAST_EXPANSION_WORK;
        let full = LEAST_EXPANSION + (graph.order.len() as f64 * (1.0 + EXPANSION_SHARE)) as usize;
        let nodes =
            WeightedIndex::new(graph.nodes.iter().map(|node| node.visits.powf(ROOT_POWER))).ok();
        while work(&self.workspace, graph) < end
            && graph.order.len() < full
            && !context.must_stop(false)
        {
            let ((arm, kind), before) = (self.bandit.choose(), work(&self.workspace, graph));
            let (root, flow) = self.draw_root(graph, backups, nodes.as_ref());
            let mut own = |here: &Waypoint| {
                let node = backups
                    .rank(graph, here.place, &here.belief, None)
                    .best
                    .node;
                Some(graph.node(node).action)
            };
            let mut path = self.sampler.walk(&mut self.workspace, kind, root, &mut own);
            path.truncate(longest);
            let gain = back_up_path(graph, backups, path, penalty / flow, || {
                context.must_stop(false)
            });
            self.bandit
                .credit(arm, gain * flow, work(&self.workspace, graph) - before);
        }
    }

    /// The start, or the belief that arrives on an edge of one of the `nodes`; and how often it occurs.
    fn draw_root(
        &mut self,
        graph: &mut ValuedGraph,
        backups: &mut Backups,
        nodes: Option<&WeightedIndex<f64>>,
    ) -> (Waypoint, f64) {
        let (compiled, rng, update) =
            (graph.compiled, &mut self.workspace.rng, &mut backups.update);
        let mut on_edge = || {
            let node = &graph.nodes[rng.sample(nodes.filter(|_| graph.order.len() > 1)?)];
            graph.work += 300 + 3 * update.compute(compiled, &node.occupancy, node.action);
            let chances = update
                .observations
                .iter()
                .map(|&o| (o, mass(update.after(o)).powf(ROOT_POWER)));
            let arriving = update.after(
                draw_weighted(chances, rng).filter(|_| !rng.random_bool(EXPANSION_FROM_START))?,
            );
            let root = Waypoint::new(compiled, compiled.next_step(node.place.step)?, arriving)?;
            Some((root, compiled.discount * mass(arriving)))
        };
        on_edge().unwrap_or_else(|| {
            let start = &compiled.starts
                [draw_position(compiled.starts.iter().map(|start| mass(&start.belief)), rng)];
            graph.work += 100 + start.belief.len();
            (Waypoint::at_start(start), mass(&start.belief))
        })
    }
}

/// Backs up along `path`, the last belief first, and adds a node wherever that gains more than `least`.
/// Returns the gain at the first belief.
pub(super) fn back_up_path(
    graph: &mut ValuedGraph,
    backups: &mut Backups,
    path: Vec<Waypoint>,
    least: f64,
    stop: impl Fn() -> bool,
) -> f64 {
    let (mut gain, mut peak, mut open) = (0.0, 0.0_f64, graph.order.len());
    for Waypoint { place, belief } in path.into_iter().rev() {
        if stop() {
            return 0.0;
        }
        let known = backups.rank(graph, place, &belief, None).best.node;
        let known = graph.value_under(known, &belief);
        let backup = backups.best_of(
            graph,
            place,
            &belief,
            0..graph.compiled.actions.len() as u32,
        );
        gain = 0.0;
        if let Some(backup) =
            backup.filter(|backup| backup.value - known > least.max(graph.noise(known, 1.0)))
        {
            (gain, peak) = (backup.value - known, peak.max(backup.value - known));
            let edges = backups.edges(graph, place, &backup);
            graph.add(place, backup.action, edges, belief);
            if gain < FADED_GAIN * peak && graph.order.len() >= open + LOOP_RUN {
                close_loops(graph, backups, open);
                (peak, open) = (0.0, graph.order.len());
            }
        }
    }
    gain
}

/// Backs up the nodes from `first` on again, so that they may lead to each other and to themselves.
///
/// A path's nodes know only those after them, so each slip falls off the path. Over hundreds of steps that
/// would leave nothing of a distant reward.
fn close_loops(graph: &mut ValuedGraph, backups: &mut Backups, first: usize) {
    let nodes = graph.order[first..].to_vec();
    for &index in &nodes {
        let node = graph.node(index).clone();
        let backup = backups.of_action(graph, node.place, &node.belief, node.action, &[]);
        graph.nodes[index as usize].next = backups.edges(graph, node.place, &backup);
    }
    for _ in 0..LOOP_SWEEPS {
        nodes.iter().for_each(|&node| graph.update_values(node));
    }
    for &node in &nodes {
        graph.withdraw(node);
        graph.score(&[node]);
    }
}
