//! Partial policy evaluation: a few Gauss–Seidel sweeps from the previous occupancy and values.

use super::graph::{NextNode, NodeRole, ValuedGraph};
use super::kernels::{SparsePacks, scatter};
use crate::controller::chain::Belief;
use crate::numeric::simd::LANES;
use crate::numeric::sparse::mass;
use crate::search::tuning::*;

/// Puts the active nodes that the start leads to in the reverse postorder of a depth-first search that
/// follows likely observations first, so that most probability flows forwards. Returns the other nodes.
pub(super) fn sort_nodes(graph: &mut ValuedGraph) -> Vec<u32> {
    let mut seen: Vec<bool> = graph
        .nodes
        .iter()
        .map(|node| node.role != NodeRole::Active)
        .collect();
    let roots = graph
        .reserve
        .iter()
        .chain(&graph.starts)
        .copied()
        .collect::<Vec<u32>>();
    let (mut order, mut path) = (Vec::new(), vec![(None, roots)]);
    while let Some((node, successors)) = path.last_mut() {
        match successors.pop() {
            Some(next) if std::mem::replace(&mut seen[next as usize], true) => {}
            Some(next) => {
                let mut edges = graph.node(next).next.clone();
                edges.sort_by(|a, b| a.chance.total_cmp(&b.chance));
                graph.work += 100 + 20 * edges.len();
                path.push((Some(next), edges.iter().map(|edge| edge.node).collect()));
            }
            None => {
                order.extend(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    graph.order = order;
    let unreached: Vec<u32> = (0..)
        .zip(seen)
        .filter(|(_, seen)| !seen)
        .map(|(node, _)| node)
        .collect();
    for &node in &unreached {
        let node = &mut graph.nodes[node as usize];
        (node.visits, node.occupancy) = (0.0, Belief::new());
    }
    unreached
}

/// Sorts the nodes, and removes those that nothing leads to.
pub(super) fn remove_unreached(graph: &mut ValuedGraph) {
    for node in sort_nodes(graph) {
        graph.remove(node);
    }
}

/// Solves for the occupancy by pushing residuals, so that a loop of a few nodes is followed round and round
/// without passing over all the others.
#[derive(Debug, Default)]
pub(super) struct ResidualPush {
    /// β + γTᵀd − d, over all nodes.
    residual: SparsePacks,
    /// Over all states, between T and O.
    arrival: SparsePacks,
    moved: Belief,
    /// The flow that has been dropped with rare states in this run.
    dropped: f64,
    /// How many times the tolerances have been halved, so that little flow is lost however it is spread.
    care: f64,
}

impl ResidualPush {
    /// Corrects the occupancy until each node's residual is small beside its visits, or `stop` says so of the work.
    pub fn run(&mut self, graph: &mut ValuedGraph, stop: impl Fn(usize) -> bool) {
        self.residual.resize(graph.values.len());
        self.arrival.resize(graph.compiled.packs());
        let order = [graph.order.clone(), graph.blind_nodes()].concat();
        for (start, &node) in graph.compiled.starts.iter().zip(&graph.starts) {
            self.add(graph, node, &start.belief, 1.0);
        }
        for &node in &order {
            self.moved.clone_from(&graph.node(node).occupancy);
            self.add(graph, node, &graph.node(node).occupancy, -1.0);
            self.pass_on(graph, node);
        }
        let (mut moving, looseness) = (true, (-self.care).exp2());
        let mut is_settled = true;
        while std::mem::take(&mut moving) {
            if stop(graph.work) {
                is_settled = false;
                break;
            }
            let typical = order
                .iter()
                .map(|&node| graph.node(node).visits)
                .sum::<f64>()
                / order.len() as f64;
            for &node in &order {
                let ((residual, work), visits) = (
                    self.residual.norm(graph.node(node).packs.clone()),
                    graph.node(node).visits,
                );
                graph.work += 20 + work;
                if residual > looseness * OCCUPANCY_TOLERANCE * (visits + RARE_NODE * typical)
                    || (visits == 0.0 && residual > NO_OCCUPANCY)
                {
                    let rare = looseness * RARE_STATE;
                    self.settle(graph, node, rare * residual.max(visits));
                    self.pass_on(graph, node);
                    moving = true;
                }
            }
        }
        let mut lost = std::mem::take(&mut self.dropped);
        (self.residual).drain(0..graph.values.len(), |_, left| {
            lost += left.0.iter().sum::<f64>()
        });
        if is_settled {
            let change = if lost > LOST_FLOW {
                CARE_STEP
            } else {
                -CARE_STEP
            };
            self.care = (self.care + change).clamp(0.0, MOST_CARE);
        }
    }

    fn add(&mut self, graph: &ValuedGraph, node: u32, belief: &[(u32, f64)], factor: f64) {
        let node = graph.node(node);
        let (shift, first) = (
            node.packs.start * LANES,
            graph.compiled.first_state(node.place.class),
        );
        belief.iter().for_each(|&(state, share)| {
            self.residual
                .add(shift + state as usize - first, factor * share)
        });
    }

    /// Adds a node's residual to its occupancy, and notes in `moved` how that has changed. States with
    /// no more than `least` are left out.
    fn settle(&mut self, graph: &mut ValuedGraph, node: u32, least: f64) {
        let node = &mut graph.nodes[node as usize];
        let first = graph.compiled.first_state(node.place.class);
        let mut occupancy = Belief::with_capacity(node.occupancy.len() + LANES);
        let mut known = node.occupancy.iter().copied().peekable();
        self.moved.clear();
        self.residual.drain(node.packs.clone(), |pack, shares| {
            let states = (first + (pack - node.packs.start) * LANES) as u32..;
            self.dropped += shares.0.iter().sum::<f64>();
            for (state, change) in states.zip(shares.0).filter(|entry| entry.1.abs() > least) {
                occupancy.extend(std::iter::from_fn(|| {
                    known.next_if(|entry| entry.0 < state)
                }));
                let old = known
                    .next_if(|entry| entry.0 == state)
                    .map_or(0.0, |entry| entry.1);
                if old + change > least {
                    occupancy.push((state, old + change));
                    self.moved.push((state, change));
                } else if old > 0.0 {
                    self.moved.push((state, -old));
                }
            }
            graph.work += 12;
        });
        occupancy.extend(known);
        self.dropped -= mass(&self.moved);
        graph.work += 100 + 2 * occupancy.len();
        (node.visits, node.occupancy) = (mass(&occupancy), occupancy);
    }

    /// Adds to the residuals of a node's successors what `moved` brings them.
    fn pass_on(&mut self, graph: &mut ValuedGraph, node: u32) {
        if graph.node(node).next.is_empty() || self.moved.is_empty() {
            return;
        }
        graph.work += graph.with_shifts(node, |graph, shifts| {
            let action = graph.node(node).action;
            let transitions = &graph.compiled.actions[action as usize].transitions;
            let mut work = 0;
            for &(state, share) in &self.moved {
                let row = transitions.row(state as usize);
                row.iter()
                    .for_each(|&(next, p)| self.arrival.add(next as usize, share * p));
                work += 2 + 2 * row.len();
            }
            work + scatter(
                graph.sensor(action),
                &mut self.arrival,
                shifts,
                &mut self.residual,
            )
        });
    }
}

/// Sweeps the values until a sweep changes dᵀV by less than `tolerance`, or `stop` says so of the work. What is slow
/// is usually a few nodes, so later sweeps pass over those whose successors have hardly moved.
pub(super) fn sweep_values(
    graph: &mut ValuedGraph,
    tolerance: f64,
    stop: impl Fn(usize) -> bool,
    abandon: impl Fn() -> bool,
) {
    let order = graph.order.clone();
    // By node: how far its value under its own belief has moved in all, and how far its successors' had at its last update.
    let (mut moved, mut seen) = (vec![0.0; graph.nodes.len()], vec![0.0; graph.nodes.len()]);
    let mut least = f64::NEG_INFINITY;
    for sweep in 1.. {
        let mut change = 0.0;
        for &index in order.iter().rev().take_while(|_| !abandon()) {
            let node = graph.node(index);
            let of_edge = |edge: &NextNode| f64::from(edge.chance) * moved[edge.node as usize];
            let (onward, visits) = (node.next.iter().map(of_edge).sum::<f64>(), node.visits);
            let residual = visits * (onward - seen[index as usize]);
            graph.work += 5 + node.next.len();
            if residual <= least {
                continue;
            }
            let used = |graph: &ValuedGraph| graph.value_under(index, &graph.node(index).occupancy);
            let before = used(graph);
            graph.update_values(index);
            let shift = (used(graph) - before).abs();
            change += shift;
            seen[index as usize] = onward;
            moved[index as usize] += shift / visits.max(NO_OCCUPANCY);
        }
        if change <= tolerance || stop(graph.work) {
            return;
        }
        if sweep >= FULL_SWEEPS {
            least = QUIET_NODE * change / order.len() as f64;
        }
    }
}
