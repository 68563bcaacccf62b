//! The belief graph with its weights held fixed: a finite decision process that can be solved exactly, for any prices.
//!
//! Its nodes are the graph's nodes, then its points, and then the pairs of a corner and an action that beliefs need.

use super::constants::IDLE_DOUBT;
use super::graph::{BeliefGraph, NO_POINT, Term};
use super::mdp::Mdp;
use super::policy_iteration::MdpSolver;
use super::problem::WeightedRewards;
use crate::numeric::sparse::Rows;

const NONE: u32 = u32::MAX;
/// Beliefs between two looks at the clock.
const STOP_INTERVAL: usize = 1024;

/// The moves of the process.
pub(super) struct FrozenGraph<'a> {
    graph: &'a BeliefGraph<'a>,
    /// `[corner]`: the node of its first pair, if a belief can be there.
    first_pairs: Vec<u32>,
    /// The corners that have pairs, in order.
    paired: Vec<u32>,
    /// `[belief][action]`: its row of `mixtures`, or none if it is written by the corners alone.
    rows: Vec<u32>,
    /// The points with their weights, and the pairs with the remainder.
    mixtures: Rows,
    /// The work of making this.
    pub work: u64,
}

/// The process for one weighted sum of the payoffs.
pub(super) struct PricedGraph<'a> {
    frozen: &'a FrozenGraph<'a>,
    rewards: &'a WeightedRewards,
    /// `[point]`
    point_rewards: Vec<f64>,
}

/// What a choice of the process stands for.
enum FrozenChoice {
    Revealing { corner: u32, action: u32 },
    Point(u32),
    Mixture { node: u32, action: u32 },
}

impl<'a> FrozenGraph<'a> {
    /// A node's own point is preferred unless that loses more than `slack`, since only that can close a loop.
    /// `None` if it was stopped.
    pub fn new(graph: &'a BeliefGraph<'a>, slack: f64, stop: &dyn Fn() -> bool) -> Option<Self> {
        let (problem, beliefs) = (graph.problem, graph.corners as u32..graph.nodes() as u32);
        let mut frozen = Self {
            graph,
            first_pairs: vec![NONE; graph.corners],
            paired: Vec::new(),
            rows: Vec::with_capacity(graph.planes.len()),
            mixtures: Rows::default(),
            work: (2 * graph.beliefs.entries() + 20 * graph.planes.len()) as u64,
        };
        let (mut rest, mut row) = (vec![0.0; problem.states], Vec::new());
        for node in beliefs {
            if graph.beliefs.len() > STOP_INTERVAL
                && (node as usize).is_multiple_of(STOP_INTERVAL)
                && stop()
            {
                return None;
            }
            let (belief, step) = (graph.belief(node), graph.step(node));
            for &(state, _) in belief {
                frozen.give_pairs(problem.corner(step, state));
            }
            for action in 0..problem.actions as u32 {
                let terms = chosen_terms(graph, graph.slot(node, action), slack);
                if terms.is_empty() {
                    frozen.rows.push(NONE);
                    continue;
                }
                belief
                    .iter()
                    .for_each(|&(state, share)| rest[state as usize] = share);
                for term in terms {
                    let (weight, point) =
                        (f64::from(term.weight), &graph.points[term.point as usize]);
                    row.push((graph.nodes() as u32 + term.point, weight));
                    for &(state, share) in graph.belief(point.node) {
                        rest[state as usize] -= weight * share;
                    }
                }
                let left = belief
                    .iter()
                    .map(|&(state, _)| (state, rest[state as usize]));
                let left = left.filter(|entry| entry.1 > 0.0);
                row.extend(left.map(|(state, share)| (frozen.pair(step, state, action), share)));
                frozen.rows.push(frozen.mixtures.len() as u32);
                frozen.mixtures.push(row.drain(..));
                frozen.work += ((terms.len() + 5) * (20 + belief.len())) as u64;
            }
        }
        Some(frozen)
    }

    fn give_pairs(&mut self, corner: u32) {
        if self.first_pairs[corner as usize] == NONE {
            self.first_pairs[corner as usize] = self.nodes() as u32;
            self.paired.push(corner);
        }
    }

    #[inline]
    fn pair(&self, step: u32, state: u32, action: u32) -> u32 {
        self.first_pairs[self.graph.problem.corner(step, state) as usize] + action
    }

    fn first_pair(&self) -> usize {
        self.graph.nodes() + self.graph.points.len()
    }

    fn nodes(&self) -> usize {
        self.first_pair() + self.paired.len() * self.graph.problem.actions
    }

    pub fn priced(&'a self, rewards: &'a WeightedRewards) -> PricedGraph<'a> {
        PricedGraph {
            frozen: self,
            rewards,
            point_rewards: point_rewards(self.graph, rewards),
        }
    }

    /// The graph's optimistic policy with its values.
    pub fn warm_start(&self) -> MdpSolver {
        let (graph, mut policy) = (self.graph, self.graph.best.clone());
        policy.resize(self.nodes(), 0);
        let mut values = graph.values.clone();
        values.extend(graph.points.iter().map(|point| point.value));
        for &corner in &self.paired {
            values.extend(&graph.corner_values[graph.pair(corner, 0)..][..graph.problem.actions]);
        }
        MdpSolver {
            policy,
            values,
            work: 0,
        }
    }

    /// All nodes, most of them after their successors. `corners` is such an order of the corners.
    pub fn order(&self, corners: &[u32]) -> Vec<u32> {
        let mut order = corners.to_vec();
        order.extend(self.first_pair() as u32..self.nodes() as u32);
        for (point, nodes) in self.graph.families().rev() {
            order.extend(nodes.rev());
            order.extend(point.map(|point| self.graph.nodes() as u32 + point));
        }
        order
    }

    #[inline(always)]
    fn choice(&self, node: u32, action: u32) -> FrozenChoice {
        let (graph, index) = (self.graph, node as usize);
        let of_corner = |corner, action| match graph.corner_points[graph.pair(corner, action)] {
            NO_POINT => FrozenChoice::Revealing { corner, action },
            point => FrozenChoice::Point(point),
        };
        if index < graph.corners {
            of_corner(node, action)
        } else if index < graph.nodes() {
            FrozenChoice::Mixture { node, action }
        } else if index < self.first_pair() {
            FrozenChoice::Point((index - graph.nodes()) as u32)
        } else {
            let (pair, actions) = (index - self.first_pair(), graph.problem.actions);
            of_corner(self.paired[pair / actions], (pair % actions) as u32)
        }
    }
}

/// The expected reward of each point.
pub(super) fn point_rewards(graph: &BeliefGraph, rewards: &WeightedRewards) -> Vec<f64> {
    let points = graph.points.iter();
    points
        .map(|point| match graph.is_corner(point.node) {
            true => rewards.of(graph.problem.locate(point.node).1, point.action),
            false => rewards.expected(graph.belief(point.node), point.action),
        })
        .collect()
}

fn chosen_terms<'a>(graph: &'a BeliefGraph, slot: usize, slack: f64) -> &'a [Term] {
    let (own, terms) = (
        graph.decompositions[slot].own.as_slice(),
        graph.terms_of(slot),
    );
    match !own.is_empty() && graph.gain(own) + slack >= graph.gain(terms) {
        true => own,
        false => terms,
    }
}

impl Mdp for PricedGraph<'_> {
    fn nodes(&self) -> usize {
        self.frozen.nodes()
    }

    #[inline]
    fn choices(&self, node: u32) -> u32 {
        let graph = self.frozen.graph;
        match (node as usize) < graph.nodes() {
            true => graph.problem.actions as u32,
            false => 1,
        }
    }

    #[inline(always)]
    fn reward(&self, node: u32, choice: u32) -> f64 {
        match self.frozen.choice(node, choice) {
            FrozenChoice::Revealing { corner, action } => {
                (self.rewards).of(self.frozen.graph.problem.locate(corner).1, action)
            }
            FrozenChoice::Point(point) => self.point_rewards[point as usize],
            FrozenChoice::Mixture { .. } => 0.0,
        }
    }

    #[inline(always)]
    fn for_each_move(&self, node: u32, choice: u32, mut visit: impl FnMut(u32, f64)) {
        let (frozen, graph) = (self.frozen, self.frozen.graph);
        let row = match frozen.choice(node, choice) {
            FrozenChoice::Revealing { corner, action } => {
                return graph.problem.for_each_next(corner, action, visit);
            }
            FrozenChoice::Point(point) => graph.successors.row(point as usize),
            FrozenChoice::Mixture { node, action } => match frozen.rows[graph.slot(node, action)] {
                NONE => {
                    let (step, belief) = (graph.step(node), graph.belief(node).iter());
                    return belief
                        .for_each(|&(s, share)| visit(frozen.pair(step, s, action), share));
                }
                row => frozen.mixtures.row(row as usize),
            },
        };
        row.iter().for_each(|&(next, weight)| visit(next, weight));
    }

    fn floor(&self, node: u32) -> f64 {
        let (graph, may_idle) = (self.frozen.graph, &self.rewards.may_idle);
        let idles = if may_idle.is_empty() || node as usize >= graph.nodes() {
            false
        } else if graph.is_corner(node) {
            may_idle[node as usize]
        } else {
            let busy = graph
                .belief(node)
                .iter()
                .filter(|e| !may_idle[e.0 as usize]);
            busy.map(|entry| entry.1).sum::<f64>() < IDLE_DOUBT
        };
        if idles { 0.0 } else { self.rewards.floor }
    }

    fn is_undiscounted(&self) -> bool {
        self.frozen.graph.problem.is_undiscounted()
    }
}
