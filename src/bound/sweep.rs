//! Gauss–Seidel sweeps over the belief graph. A backup of upper bounds is an upper bound, in any order.

use rayon::prelude::*;

use super::beliefs::planes_at;
use super::best::BestAction;
use super::constants::PARALLEL_BELIEFS;
use super::graph::{BeliefGraph, NO_POINT};

/// Backs up the corners in this `order`, takes the planes and gains from them, and then backs up all points and
/// nodes so many `times`.
pub(super) fn sweep(graph: &mut BeliefGraph, order: &[u32], times: usize, stop: &dyn Fn() -> bool) {
    back_up_corners(graph, order);
    measure_planes(graph);
    for _ in (0..times).take_while(|_| !stop()) {
        back_up_all(graph);
    }
}

fn back_up_corners(graph: &mut BeliefGraph, order: &[u32]) {
    let problem = graph.problem;
    for &corner in order {
        let (first, state) = (graph.pair(corner, 0), problem.locate(corner).1);
        for action in 0..problem.actions as u32 {
            let mut value = graph.rewards.of(state, action);
            match graph.corner_points[first + action as usize] {
                NO_POINT => problem.for_each_next(corner, action, |next, weight| {
                    value += weight * graph.values[next as usize];
                }),
                point => value += graph.successors.product(point as usize, &graph.values),
            }
            graph.corner_values[first + action as usize] = value;
        }
        let values = &graph.corner_values[first..][..problem.actions];
        let current = graph.best[corner as usize];
        let mut best = BestAction::new(current, values[current as usize]);
        (0..).zip(values).for_each(|(a, &q)| best.offer(a, q));
        (graph.best[corner as usize], graph.values[corner as usize]) = (best.action, best.value);
    }
    graph.work += problem.sweep_work();
}

fn measure_planes(graph: &mut BeliefGraph) {
    let (problem, beliefs, corners) = (graph.problem, &graph.beliefs, &graph.corner_values);
    let measure = |(index, planes): (usize, &mut [f64])| {
        let first = problem.corner(beliefs.step(index), 0) as usize * problem.actions;
        planes_at(beliefs.get(index), &corners[first..], planes);
    };
    let planes = graph.planes.par_chunks_exact_mut(problem.actions);
    (planes.enumerate().with_min_len(PARALLEL_BELIEFS)).for_each(measure);
    graph.work += (10 * beliefs.len() + beliefs.entries() * (1 + problem.actions / 12)) as u64;
    for index in 0..graph.points.len() {
        graph.back_up_point(index as u32);
    }
}

/// The latest points come first, each after the nodes that were added for it: successors before predecessors.
fn back_up_all(graph: &mut BeliefGraph) {
    for (point, nodes) in graph.families().rev().collect::<Vec<_>>() {
        nodes.rev().for_each(|node| graph.back_up_node(node));
        point
            .into_iter()
            .for_each(|point| graph.back_up_point(point));
    }
    let entries = graph.terms.len() + graph.successors.entries().len();
    graph.work += (15 * graph.beliefs.len() + 2 * graph.planes.len() + entries) as u64;
}
