//! Graphs from controllers and back, and graphs made from other graphs for a model.

use rustc_hash::FxHashMap;

use super::cells::Cells;
use super::compiled::CompiledModel;
use super::graph::{ActionEntry, Edge, GraphNode, PolicyGraph};
use super::tracking::Tracking;
use crate::controller::{Controller, SparseChoice};
use crate::model::limits;

/// With more observations than this, edges by which a node stays are left out of a graph. They mean the same,
/// but a step can only move an edge that is listed.
const FEW_OBSERVATIONS: usize = 64;

impl PolicyGraph {
    /// The controller's θ, less the edges of observations that its actions never give.
    pub fn from_controller(compiled: &CompiledModel, controller: &Controller) -> Self {
        let edges = |observation: usize, nodes: &[(usize, f64)], list: &mut Vec<Edge>| {
            list.extend(
                nodes
                    .iter()
                    .map(|&(node, p)| Edge::new(observation as u32, node as u32, p)),
            );
        };
        let mut graph = Self::default();
        for start in 0..compiled.starts.len() {
            edges(
                start,
                &controller.starts()[start.min(controller.starts().len() - 1)],
                &mut graph.starts,
            );
        }
        let may_omit = controller.observations() > FEW_OBSERVATIONS
            && compiled.model.horizon().is_none()
            && !compiled.is_tracked();
        let seen = |observation: usize| match &compiled.tracking {
            Some(tracking) => tracking.observation(observation as u32) as usize,
            None => observation,
        };
        for (node, choices) in controller.sparse_nodes().iter().enumerate() {
            let branch = |choice: &SparseChoice| {
                let (action, mut list) = (choice.action as u32, Vec::new());
                let is_possible = |observation: &usize| {
                    compiled.class_after(action, *observation as u32).is_some()
                };
                let observations: Vec<usize> = match may_omit && choice.otherwise == [(node, 1.0)] {
                    true => choice
                        .on
                        .iter()
                        .map(|entry| entry.0)
                        .filter(is_possible)
                        .collect(),
                    false => (0..compiled.observations()).filter(is_possible).collect(),
                };
                observations.into_iter().for_each(|observation| {
                    edges(observation, choice.next(seen(observation)), &mut list)
                });
                ActionEntry {
                    action,
                    probability: choice.probability,
                    edges: list,
                }
            };
            graph.push(0, choices.iter().map(branch).collect());
        }
        graph
    }

    /// The controller, without candidates and unreachable nodes.
    pub fn to_controller(&self, compiled: &CompiledModel) -> crate::Result<Controller> {
        let mut graph = self.clone();
        graph.drop_candidates();
        if let Some(tracking) = &compiled.tracking {
            graph = graph.untracked(compiled, tracking);
        }
        graph.keep_reachable();
        let (horizon, observations) = (compiled.model.horizon(), compiled.model.observations());
        let distribution = |block: &[Edge]| {
            block
                .iter()
                .map(|edge| (edge.node as usize, edge.probability))
                .collect::<Vec<_>>()
        };
        let choice = |node: usize, branch: &ActionEntry| {
            // With a horizon a missing edge is never taken, and must not lead back to this step.
            let onward = branch.edges.first().filter(|_| horizon.is_some());
            SparseChoice {
                action: branch.action as usize,
                probability: branch.probability,
                otherwise: vec![(onward.map_or(node, |edge| edge.node as usize), 1.0)],
                on: Edge::blocks(&branch.edges)
                    .map(|block| (block[0].observation as usize, distribution(block)))
                    .collect(),
            }
        };
        let node = |(index, node): (usize, &GraphNode)| {
            node.branches
                .iter()
                .map(|branch| choice(index, branch))
                .collect()
        };
        let starts = Edge::blocks(&graph.starts).map(distribution).collect();
        Ok(Controller::from_sparse(
            starts,
            graph.nodes.iter().enumerate().map(node).collect(),
            observations,
        )?
        .with_horizon(horizon))
    }

    /// The same behaviour on the model's own observations. If some node goes by the class, each gets a copy for each
    /// class in which it is used, and so remembers that.
    fn untracked(&self, compiled: &CompiledModel, tracking: &Tracking) -> Self {
        let cells = Cells::timeless(compiled, self);
        let mut copies = Self::starting(self.starts.clone());
        let numbers: FxHashMap<_, _> = (cells.cells.iter().zip(0..))
            .map(|(cell, number)| ((cell.node, cell.place.class), number))
            .collect();
        for edge in &mut copies.starts {
            let class = compiled.starts[edge.observation as usize].place.class;
            edge.node = numbers[&(edge.node, class)];
        }
        for cell in &cells.cells {
            let node = &self.nodes[cell.node as usize];
            let branch = |branch: &ActionEntry| {
                let mut edges = Vec::new();
                for &pair in &compiled.exit(cell.place.class, branch.action).observations {
                    let class = compiled.place_after(0, branch.action, pair).class;
                    let stay = [Edge::new(pair, cell.node, 1.0)];
                    let block = Edge::block(&branch.edges, pair);
                    for edge in if block.is_empty() { &stay } else { block } {
                        let next = numbers[&(edge.node, class)];
                        edges.push(Edge::new(
                            tracking.observation(pair),
                            next,
                            edge.probability,
                        ));
                    }
                }
                ActionEntry { edges, ..*branch }
            };
            copies.push(node.step, node.branches.iter().map(branch).collect());
        }
        let originals: Vec<u32> = cells.cells.iter().map(|cell| cell.node).collect();
        copies.rejoined(&originals).unwrap_or(copies)
    }

    /// The graph in which the copies of each of the `originals` are one node again, unless their edges disagree.
    fn rejoined(&self, originals: &[u32]) -> Option<Self> {
        let mut graph = self.clone();
        let mut first_copies = FxHashMap::default();
        let firsts: Vec<u32> = (originals.iter().zip(0..))
            .map(|(original, copy)| *first_copies.entry(original).or_insert(copy))
            .collect();
        for edge in graph.edge_lists().flatten() {
            edge.node = firsts[edge.node as usize];
        }
        for (copy, &first) in firsts.iter().enumerate() {
            let branches = graph.nodes[copy].branches.clone();
            for (known, own) in (graph.nodes[first as usize].branches.iter_mut()).zip(branches) {
                for block in Edge::blocks(&own.edges) {
                    match Edge::block(&known.edges, block[0].observation) {
                        [] => known.edges.extend(block),
                        same if same == block => continue,
                        _ => return None,
                    }
                    Edge::sort(&mut known.edges);
                }
            }
        }
        Some(graph)
    }

    /// The same behaviour with a copy of each node for each step at which it is used.
    pub fn unrolled(&self, compiled: &CompiledModel) -> crate::Result<Self> {
        let mut graph = Self::starting(self.starts.clone());
        let (mut copies, mut originals) = (FxHashMap::default(), Vec::new());
        let mut relink = |edges: &mut Vec<Edge>, step: u32, originals: &mut Vec<(u32, u32)>| {
            for edge in edges {
                edge.node = *copies.entry((edge.node, step)).or_insert_with(|| {
                    originals.push((edge.node, step));
                    originals.len() as u32 - 1
                });
            }
        };
        relink(&mut graph.starts, 0, &mut originals);
        while let Some(&(original, step)) = originals.get(graph.nodes.len()) {
            if compiled.model.horizon().is_some() {
                limits::UNROLLED_BYTES.check_product([
                    originals.len().saturating_sub(self.nodes.len()),
                    compiled.node_bytes(),
                ])?;
            }
            let mut branches = self.nodes[original as usize].branches.clone();
            for ActionEntry { edges, .. } in &mut branches {
                match compiled.next_step(step) {
                    Some(next) => relink(edges, next, &mut originals),
                    None => edges.clear(),
                }
            }
            graph.push(step, branches);
        }
        Ok(graph)
    }

    /// This graph, but each node that is `wanted` takes a uniformly random action with probability `share`. If all do, every
    /// sequence of actions is possible, so it ends with probability 1 unless it can get where no policy does.
    pub fn exploring(
        mut self,
        compiled: &CompiledModel,
        share: f64,
        wanted: impl Fn(usize) -> bool,
    ) -> Self {
        let each = share / compiled.actions.len() as f64;
        for (_, GraphNode { branches, .. }) in self
            .nodes
            .iter_mut()
            .enumerate()
            .filter(|(node, _)| wanted(*node))
        {
            branches
                .iter_mut()
                .for_each(|branch| branch.probability *= 1.0 - share);
            for action in 0..compiled.actions.len() as u32 {
                match branches.iter_mut().find(|branch| branch.action == action) {
                    Some(branch) => branch.probability += each,
                    None => branches.push(ActionEntry {
                        action,
                        probability: each,
                        edges: Vec::new(),
                    }),
                }
            }
        }
        self
    }
}
