//! The occupancy of the optimistic policy, which shows where a tighter bound would reach the start.
//!
//! It is a power iteration that never starts afresh: each pass adds mass at the start and moves all mass on.

use super::constants::{FLOW_MEMORY, FLOW_SURVIVAL, OWN_SHARE};
use super::graph::{BeliefGraph, NO_POINT, Term};

/// Mass that could never decide anything. Dropping it keeps the slow subnormal numbers away.
const NO_FLOW: f32 = 1e-20;

#[derive(Debug, Default)]
pub(super) struct OptimisticFlow {
    /// `[corner][action]`: the occupancy, averaged over the latest rounds.
    pub pair_flows: Vec<f32>,
    /// `[corner][action]` and `[point]`: mass that is yet to be passed on.
    pending_pairs: Vec<f64>,
    pending_points: Vec<f64>,
    /// `[point]`: the mass that it took from beliefs in this pass, and so from their corners.
    taken: Vec<f64>,
    /// The mean of |V| over the occupancy: the size of what the bound sums.
    pub magnitude: f64,
}

impl OptimisticFlow {
    /// Makes so many `passes`. `order` lists the corners, successors first.
    pub fn update(&mut self, graph: &mut BeliefGraph, order: &[u32], passes: usize) {
        let pairs = graph.corner_points.len();
        self.pair_flows.resize(pairs, 0.0);
        self.pending_pairs.resize(pairs, 0.0);
        self.pending_points.resize(graph.points.len(), 0.0);
        self.taken.resize(graph.points.len(), 0.0);
        let flows = graph.usage.iter_mut().map(|usage| &mut usage.flow);
        for flow in flows.chain(&mut self.pair_flows) {
            *flow = if *flow > NO_FLOW {
                FLOW_MEMORY * *flow
            } else {
                0.0
            };
        }
        let families: Vec<_> = graph.families().collect();
        for _ in 0..passes {
            for &(node, probability) in &graph.starts {
                graph.usage[node as usize].pending += probability as f32;
            }
            for (point, nodes) in families.iter().cloned() {
                point.into_iter().for_each(|j| self.leave_point(graph, j));
                nodes.for_each(|node| self.leave_node(graph, node));
            }
            self.return_taken(graph);
            for &corner in order.iter().rev() {
                self.leave_corner(graph, corner);
            }
            graph.work += (8 * graph.nodes() + pairs) as u64;
        }
        let weighted = graph.usage.iter().zip(&graph.values);
        let (sum, total) = weighted.fold((0.0, f64::MIN_POSITIVE), |(sum, total), (usage, v)| {
            let flow = f64::from(usage.flow);
            (sum + flow * v.abs(), total + flow)
        });
        self.magnitude = sum / total;
    }

    /// To be called when the points have been renumbered.
    pub fn forget_points(&mut self) {
        self.pending_points.clear();
    }

    fn leave_point(&mut self, graph: &mut BeliefGraph, point: u32) {
        let mass = std::mem::take(&mut self.pending_points[point as usize]);
        if mass > 0.0 {
            let (mass, row) = (mass * survival(graph), graph.successors.row(point as usize));
            for &(node, weight) in row {
                graph.usage[node as usize].pending += (mass * weight) as f32;
            }
            graph.work += 2 * row.len() as u64;
        }
    }

    /// The whole belief goes to the corners here, and what the points take is [returned](Self::return_taken).
    fn leave_node(&mut self, graph: &mut BeliefGraph, node: u32) {
        let Some(mass) = depart(graph, node) else {
            return;
        };
        let action = graph.best[node as usize];
        let slot = graph.slot(node, action);
        let (terms, own) = (graph.terms_of(slot), graph.decompositions[slot].own);
        // A point gets mass even before it gains, or its successors would never be improved.
        let own_share = match own {
            None => 0.0,
            Some(own) if graph.gain(&[own]) >= graph.gain(terms) => 1.0,
            Some(_) => OWN_SHARE,
        };
        let mut to_corners = mass;
        match own {
            Some(Term { point, weight: 1.0 }) => {
                self.pending_points[point as usize] += own_share * mass;
                to_corners -= own_share * mass;
            }
            _ => self.take(own.as_slice(), own_share * mass),
        }
        if to_corners > 0.0 {
            self.take(terms, (1.0 - own_share) * mass);
            graph.work += self.put_on_corners(graph, node, action, to_corners);
        }
    }

    fn take(&mut self, terms: &[Term], mass: f64) {
        for term in terms {
            self.pending_points[term.point as usize] += mass * f64::from(term.weight);
            self.taken[term.point as usize] += mass * f64::from(term.weight);
        }
    }

    fn return_taken(&mut self, graph: &mut BeliefGraph) {
        for index in 0..self.taken.len() {
            let (mass, point) = (std::mem::take(&mut self.taken[index]), &graph.points[index]);
            if mass > 0.0 {
                graph.work += self.put_on_corners(graph, point.node, point.action, -mass);
            }
        }
    }

    /// Returns the work done.
    fn put_on_corners(&mut self, graph: &BeliefGraph, node: u32, action: u32, mass: f64) -> u64 {
        let first = graph.pair(graph.problem.corner(graph.step(node), 0), action);
        let (belief, pairs) = (graph.belief(node), &mut self.pending_pairs[first..]);
        for &(state, share) in belief {
            pairs[state as usize * graph.problem.actions] += mass * share;
        }
        30 + belief.len() as u64
    }

    fn leave_corner(&mut self, graph: &mut BeliefGraph, corner: u32) {
        let (problem, first) = (graph.problem, graph.pair(corner, 0));
        if let Some(mass) = depart(graph, corner) {
            self.pending_pairs[first + graph.best[corner as usize] as usize] += mass;
        }
        for (action, pair) in (0..).zip(first..first + problem.actions) {
            let mass = std::mem::take(&mut self.pending_pairs[pair]);
            if mass <= f64::from(NO_FLOW) {
                continue;
            }
            self.pair_flows[pair] += mass as f32;
            let onward = mass * survival(graph);
            match graph.corner_points[pair] {
                NO_POINT => problem.for_each_next(corner, action, |next, weight| {
                    graph.usage[next as usize].pending += (onward * weight) as f32;
                    graph.work += 3;
                }),
                point => self.pending_points[point as usize] += mass,
            }
        }
    }
}

/// Takes the mass that waits at a node, and counts it as the node's flow.
#[inline]
fn depart(graph: &mut BeliefGraph, node: u32) -> Option<f64> {
    let usage = &mut graph.usage[node as usize];
    let mass = std::mem::take(&mut usage.pending);
    (mass > NO_FLOW).then(|| {
        usage.flow += mass;
        usage.unserved += mass;
        f64::from(mass)
    })
}

/// The factor on the discount that keeps mass from circling for ever.
#[inline]
fn survival(graph: &BeliefGraph) -> f64 {
    (FLOW_SURVIVAL / graph.problem.discount).min(1.0)
}
