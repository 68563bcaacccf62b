//! The rounds that tighten the graph: sweep, find the occupancy, solve for weights, add points.
//!
//! A round can be left between any two batches and taken up again, so the caller's quota of work is kept.

use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::beliefs::corner_scatter;
use super::collection::{collect, compact_terms};
use super::constants::{
    BATCH_WORK, CORNER_WORK_PER_NODE, FIRST_TURN_WORK, FLOW_PASSES, GROWTH, GROWTH_BATCHES,
    GROWTH_WORK, KEPT_BYTES, LEAST_COLLECTED_BYTES, LEAST_UPKEEP, MOST_BYTES, WEIGHT_WORK,
};
use super::graph::{BeliefGraph, NO_POINT};
use super::interpolation::{Interpolator, Mixture, Query};
use super::occupancy::OptimisticFlow;
use super::own_point::add_own_point;
use super::point_index::PointIndex;
use super::steering::Steering;
use super::sweep::sweep;

/// A node and an action that could become a point. Positive floats are ordered as their bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct PointCandidate {
    priority_bits: u32,
    node: u32,
    action: u32,
}

/// What is left of the present round.
#[derive(Debug, Default)]
struct RoundInProgress {
    /// The nodes that wait for new weights.
    waiting: Vec<u32>,
    /// The priority that earns a new node its weights at once.
    least_priority: f32,
    candidates: BinaryHeap<PointCandidate>,
    /// The work and the new nodes that growth may still take.
    growth_work: i64,
    growth_nodes: i64,
    is_growing: bool,
}

#[derive(Debug)]
pub(super) struct Refinement {
    pub index: PointIndex,
    pub occupancy: OptimisticFlow,
    /// One for each thread.
    pub interpolators: Vec<Interpolator>,
    round: RoundInProgress,
    /// The nodes that have been given weights, and the work of that, both fading from round to round.
    turns: (f64, f64),
    /// The size of the graph after it was last collected.
    collected_bytes: usize,
}

impl Refinement {
    /// `unit` is the order of magnitude of the values.
    pub fn new(graph: &mut BeliefGraph, unit: f64) -> Self {
        let interpolator = |_| Interpolator::new(graph.problem.states);
        Self {
            interpolators: (0..rayon::current_num_threads())
                .map(interpolator)
                .collect(),
            index: PointIndex::new(graph, unit),
            occupancy: OptimisticFlow::default(),
            round: RoundInProgress::default(),
            turns: (1.0, FIRST_TURN_WORK),
            collected_bytes: 0,
        }
    }

    pub fn is_between_rounds(&self) -> bool {
        let round = &self.round;
        let can_grow = round.growth_work > 0 && round.growth_nodes > 0;
        round.waiting.is_empty() && (!can_grow || round.candidates.is_empty())
    }

    /// Drops the rest of the round, whose priorities are out of date.
    pub fn end_round(&mut self) {
        self.round = RoundInProgress::default();
    }

    /// Brings the values and the occupancy up to date, and chooses what the round will work on.
    pub fn begin_round(
        &mut self,
        graph: &mut BeliefGraph,
        order: &[u32],
        sweeps: usize,
        stop: &dyn Fn() -> bool,
    ) {
        self.end_round();
        let bytes = graph.bytes();
        if bytes > MOST_BYTES.min(LEAST_COLLECTED_BYTES + 2 * self.collected_bytes) {
            if !collect(graph, &self.occupancy.pair_flows, KEPT_BYTES, stop) {
                return;
            }
            self.index = PointIndex::new(graph, self.index.unit);
            self.occupancy.forget_points();
            self.collected_bytes = graph.bytes();
        }
        compact_terms(graph);
        let began = graph.work;
        sweep(graph, order, sweeps, stop);
        self.index.refresh(graph);
        if stop() {
            return;
        }
        self.occupancy.update(graph, order, FLOW_PASSES);
        let upkeep = (graph.work - began).max(LEAST_UPKEEP) as f64;
        self.choose_nodes(graph, WEIGHT_WORK * upkeep);
        self.choose_corners(graph);
        let corner_nodes = graph.problem.sweep_work() as f64 / CORNER_WORK_PER_NODE;
        self.round.growth_work = (GROWTH_WORK * upkeep) as i64;
        self.round.growth_nodes = (GROWTH * (graph.beliefs.len() as f64 + corner_nodes)) as i64 + 2;
    }

    /// Does one batch of the round.
    pub fn advance(&mut self, graph: &mut BeliefGraph, steering: &mut Steering) {
        let (began, nodes) = (graph.work, graph.nodes());
        if self.round.waiting.is_empty() {
            self.round.is_growing = true;
            self.grow(graph, steering.gap);
        } else {
            self.solve_weights(graph, steering);
        }
        if self.round.is_growing {
            self.round.growth_work -= (graph.work - began) as i64;
            self.round.growth_nodes -= (graph.nodes() - nodes) as i64;
        }
    }

    /// The nodes with the most flow since their last turn, times what their weights give away.
    fn choose_nodes(&mut self, graph: &mut BeliefGraph, work: f64) {
        let nodes = graph.corners as u32..graph.nodes() as u32;
        let ranked = nodes.map(|node| (weights_priority(graph, node), node));
        let mut ranked: Vec<(f32, u32)> = ranked.filter(|entry| entry.0 > 0.0).collect();
        self.turns = (
            0.5 * self.turns.0 + 1.0,
            0.5 * self.turns.1 + FIRST_TURN_WORK,
        );
        let count = 1 + (work * self.turns.0 / self.turns.1) as usize;
        if count < ranked.len() {
            let by_priority = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0);
            self.round.least_priority = ranked.select_nth_unstable_by(count, by_priority).1.0;
            ranked.truncate(count);
        }
        // Beliefs with the same likeliest state scan the same points, which then stay in the cache.
        let likeliest = |node: u32| {
            let entries = graph.belief(node).iter();
            entries
                .fold(
                    (0, 0.0),
                    |top, &entry| if entry.1 > top.1 { entry } else { top },
                )
                .0
        };
        self.round.waiting = ranked.iter().map(|entry| entry.1).collect();
        (self.round.waiting).sort_by_cached_key(|&n| (graph.best[n as usize], likeliest(n), n));
        graph.work += (15 * graph.beliefs.len() + 150 * ranked.len()) as u64;
    }

    /// The corners whose next state is uncertain, and is still taken to be revealed.
    fn choose_corners(&mut self, graph: &mut BeliefGraph) {
        let (problem, flows) = (graph.problem, &self.occupancy.pair_flows);
        let mut candidates = Vec::new();
        for (pair, &flow) in flows.iter().enumerate() {
            if flow > 0.0 && graph.corner_points[pair] == NO_POINT {
                let (node, action) = ((pair / problem.actions) as u32, pair % problem.actions);
                let (step, state) = problem.locate(node);
                let next = problem.compiled.actions[action]
                    .transitions
                    .row(state as usize);
                if next.len() > 1 && problem.compiled.next_step(step).is_some() {
                    candidates.push(PointCandidate {
                        priority_bits: (flow * corner_scatter(next)).to_bits(),
                        node,
                        action: action as u32,
                    });
                }
            }
        }
        graph.work += (flows.len() + 20 * candidates.len()) as u64;
        self.round.candidates = candidates.into();
    }

    /// Solves the linear programs of a batch of nodes. They only read the graph, so threads change no result.
    fn solve_weights(&mut self, graph: &mut BeliefGraph, steering: &mut Steering) {
        let (waiting, index, began) = (&mut self.round.waiting, &self.index, graph.work);
        let size = 1 + (BATCH_WORK * self.turns.0 / self.turns.1) as usize;
        let batch = waiting.split_off(waiting.len().saturating_sub(size));
        let shared = &*graph;
        let solve = |(nodes, interpolator): (&[u32], &mut Interpolator)| {
            let mixtures_of = |&node: &u32| {
                let query = Query {
                    step: shared.step(node),
                    belief: shared.belief(node),
                    planes: &shared.planes[shared.slot(node, 0)..][..shared.problem.actions],
                    node: Some(node),
                };
                let mut mixtures = Vec::new();
                interpolator.tighten(shared, index, &query, &mut mixtures);
                mixtures
            };
            nodes.iter().map(mixtures_of).collect::<Vec<_>>()
        };
        let chunk = batch
            .len()
            .div_ceil(self.interpolators.len())
            .max(size / 16 + 1);
        let solved: Vec<_> = match chunk < batch.len() {
            true => (batch.par_chunks(chunk).zip(&mut self.interpolators))
                .map(solve)
                .collect(),
            false => vec![solve((&batch, &mut self.interpolators[0]))],
        };
        for (&node, mixtures) in batch.iter().zip(solved.into_iter().flatten()) {
            mixtures
                .iter()
                .for_each(|mixture| adopt(graph, node, mixture));
            graph.back_up_node(node);
            let gap = steering.gap_at(graph, node);
            let usage = &mut graph.usage[node as usize];
            (usage.unserved, usage.gap) = (0.0, gap);
            self.propose(graph, node);
        }
        graph.work += self
            .interpolators
            .iter_mut()
            .map(Interpolator::take_work)
            .sum::<u64>();
        self.turns.0 += batch.len() as f64;
        self.turns.1 += (graph.work - began) as f64;
    }

    fn propose(&mut self, graph: &BeliefGraph, node: u32) {
        let (action, usage) = (graph.best[node as usize], graph.usage[node as usize]);
        let priority = usage.flow * usage.gap * looseness(graph, node);
        if priority > 0.0 {
            self.round.candidates.push(PointCandidate {
                priority_bits: priority.to_bits(),
                node,
                action,
            });
        }
    }

    /// Makes points of the best candidates. Their successors join the round, so that it can go deep.
    fn grow(&mut self, graph: &mut BeliefGraph, start_gap: f64) {
        let (work, nodes) = (graph.work, graph.nodes());
        let most_nodes = nodes + 1 + self.round.growth_nodes as usize / GROWTH_BATCHES;
        let most_work = work + (self.round.growth_work as u64 / 4).min(BATCH_WORK as u64);
        while let Some(PointCandidate { node, action, .. }) = self.round.candidates.pop() {
            let (point, flow) = match graph.is_corner(node) {
                true => (
                    Some(graph.add_point(node, action)),
                    self.occupancy.pair_flows[graph.pair(node, action)],
                ),
                false => (
                    add_own_point(graph, node, action, start_gap),
                    graph.usage[node as usize].flow,
                ),
            };
            if let Some(point) = point {
                self.index.insert(graph, point);
                let first_new = graph.points[point as usize].first_node;
                let gap = graph.usage[node as usize].gap;
                for entry in 0..graph.successors.row(point as usize).len() {
                    let (next, weight) = graph.successors.row(point as usize)[entry];
                    if next >= first_new {
                        let usage = &mut graph.usage[next as usize];
                        usage.flow = flow * weight as f32;
                        (usage.unserved, usage.gap) = (usage.flow, gap);
                        if weights_priority(graph, next) > self.round.least_priority {
                            self.round.waiting.push(next);
                        }
                    }
                }
            }
            if graph.nodes() >= most_nodes || graph.work >= most_work {
                break;
            }
        }
    }
}

/// What the better decomposition of a node's best action gives away.
fn looseness(graph: &BeliefGraph, node: u32) -> f32 {
    let decomposition = &graph.decompositions[graph.slot(node, graph.best[node as usize])];
    let cut_off = decomposition.own.map_or(1.0, |own| 1.0 - own.weight);
    decomposition.scatter.min(cut_off)
}

/// What new weights at a node could be worth: the flow, times the square root of the rounds that they have waited.
fn weights_priority(graph: &BeliefGraph, node: u32) -> f32 {
    let usage = graph.usage[node as usize];
    if usage.unserved == 0.0 {
        return 0.0;
    }
    let flow = usage.flow.max(1e-3 * usage.unserved);
    usage.unserved.sqrt() * flow.sqrt() * usage.gap * looseness(graph, node)
}

/// Takes new weights if they gain at least as much as the old.
fn adopt(graph: &mut BeliefGraph, node: u32, mixture: &Mixture) {
    let slot = graph.slot(node, mixture.action);
    if graph.gain(&mixture.terms) >= graph.gain(graph.terms_of(slot)) {
        let first = graph.terms.len() as u32;
        graph.terms.extend(&mixture.terms);
        graph.decompositions[slot].terms = first..graph.terms.len() as u32;
        graph.decompositions[slot].scatter = mixture.scatter;
    }
}
