//! A [`ValuedGraph`] from an evaluated policy graph, and back.

use super::graph::{NextNode, NodeRole, ValuedGraph, ValuedNode};
use crate::controller::chain::{
    ActionEntry, Belief, Cell, Edge, EvaluatedGraph, PolicyGraph, StartBelief,
};
use crate::numeric::simd::Pack;
use crate::numeric::sparse::mass;
use crate::run::Context;
use crate::search::blind::{Blind, Planter};
use crate::search::table::blend;
use crate::search::tuning::NO_OCCUPANCY;

impl<'a> ValuedGraph<'a> {
    /// The likeliest action and next node of each cell of `point`, whose values must be solved.
    pub fn new(
        context: &Context<'a>,
        blind: &'a Blind,
        point: &EvaluatedGraph,
        weights: Vec<f64>,
    ) -> Self {
        let (compiled, mut graph) = (context.compiled, Self::empty(context, blind, weights));
        let cells = &point.cells.cells;
        let index: rustc_hash::FxHashMap<_, _> = (0..)
            .zip(cells)
            .map(|(index, cell)| ((cell.node, cell.place), index))
            .collect();
        let likeliest = |edges: &[Edge], observation: u32| {
            let block = Edge::block(edges, observation).iter();
            block
                .max_by(|a, b| a.probability.total_cmp(&b.probability))
                .map(|edge| edge.node)
        };
        for cell in cells {
            let entries = &point.graph.nodes[cell.node as usize].branches;
            let entry = entries.iter().fold(&entries[0], |a, b| {
                if b.probability > a.probability { b } else { a }
            });
            let next = graph
                .exits(cell.place, entry.action)
                .map(|(observation, place)| NextNode {
                    observation,
                    node: index[&(
                        likeliest(&entry.edges, observation).unwrap_or(cell.node),
                        place,
                    )],
                    chance: 0.0,
                });
            let (next, belief) = (next.collect(), Belief::new());
            let node = graph.allocate(NodeRole::Active, cell.place, entry.action, next, belief);
            graph.take_occupancy(node, point, cell, 0.0);
            graph.take_values(node, point, cell);
            graph.nodes[node as usize].belief = graph.node(node).occupancy.clone();
        }
        let first = |(index_of_start, start): (u32, &StartBelief)| {
            index[&(
                likeliest(&point.graph.starts, index_of_start).unwrap_or(0),
                start.place,
            )]
        };
        graph.starts = (0..).zip(&compiled.starts).map(first).collect();
        graph.order = (0..graph.nodes.len() as u32).collect();
        graph.rescore();
        graph
    }

    /// Gives a node the occupancy of a `cell`, without the states that have less than the share `rare` of it.
    pub fn take_occupancy(&mut self, node: u32, point: &EvaluatedGraph, cell: &Cell, rare: f64) {
        let shares = point.occupancy(cell);
        let least = (rare * shares.iter().sum::<f64>()).max(NO_OCCUPANCY);
        let states =
            (self.compiled.first_state(cell.place.class) as u32..).zip(shares.iter().copied());
        let node = &mut self.nodes[node as usize];
        node.occupancy = states.filter(|entry| entry.1 > least).collect();
        node.visits = mass(&node.occupancy);
    }

    /// Gives a node the values and costs of a `cell`, which must be solved.
    pub fn take_values(&mut self, node: u32, point: &EvaluatedGraph, cell: &Cell) {
        let packs = self.node(node).packs.clone();
        self.values[packs.clone()].fill(Pack::ZERO);
        blend(point, cell, &self.weights, &mut self.values[packs.clone()]);
        for (payoff, costs) in (1..).zip(&mut self.costs) {
            costs[packs.clone()].copy_from_slice(point.values(payoff, cell));
        }
    }

    /// The controller as θ.
    pub fn to_policy_graph(&self) -> PolicyGraph {
        let (mut graph, mut planter) = (PolicyGraph::default(), Planter::default());
        let mut renamed = vec![0; self.nodes.len()];
        for &node in &self.order {
            renamed[node as usize] = graph.push(self.node(node).place.step, Vec::new());
        }
        let mut edge = |graph: &mut PolicyGraph, observation: u32, to: u32| {
            let ValuedNode {
                role,
                place,
                action,
                ..
            } = *self.node(to);
            let node = match role {
                NodeRole::Blind => planter.plant(self.compiled, graph, place.step, action),
                _ => renamed[to as usize],
            };
            Edge::new(observation, node, 1.0)
        };
        for (index, node) in self.order.iter().map(|&node| self.node(node)).enumerate() {
            let edges = node
                .next
                .iter()
                .map(|next| edge(&mut graph, next.observation, next.node))
                .collect();
            graph.nodes[index].branches.push(ActionEntry {
                action: node.action,
                probability: 1.0,
                edges,
            });
        }
        graph.starts = (0..)
            .zip(&self.starts)
            .map(|(start, &node)| edge(&mut graph, start, node))
            .collect();
        graph.keep_reachable();
        graph
    }
}
