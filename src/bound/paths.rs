//! Sampled paths of exact beliefs along the optimistic policy: where a policy has the most to gain.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::beliefs::{hash, normalise, planes_at};

use super::constants::{MOST_VISITS, NEGLIGIBLE_GAP, PATH_REGRET};
use super::graph::BeliefGraph;
use super::interpolation::{Interpolator, Query};
use super::point_index::PointIndex;
use super::steering::Steering;
use crate::controller::chain::{Belief, BeliefUpdate, ClassAtStep};
use crate::numeric::random::draw_weighted;

/// Normalised beliefs from a start on, each at its place.
pub(crate) type BeliefPath = Vec<(ClassAtStep, Belief)>;

/// The work of keeping a belief, for each state. It is dearer than its copy, and so bounds a path's memory.
const KEEPING_WORK: u64 = 16;

pub(super) struct PathSampler<'a, 'b, 'c, 'd> {
    pub graph: &'a mut BeliefGraph<'b>,
    pub index: &'a PointIndex,
    pub interpolator: &'a mut Interpolator,
    pub steering: Steering<'c, 'd>,
    pub update: BeliefUpdate,
}

impl PathSampler<'_, '_, '_, '_> {
    /// Draws each observation by its probability times the gap that it leaves. The path ends with the episode, once
    /// the discounted gap is negligible or it goes round in a circle, or when `stop` says so of the graph's work.
    pub fn sample(&mut self, rng: &mut ChaCha8Rng, stop: &dyn Fn(u64) -> bool) -> BeliefPath {
        let (compiled, discount) = (self.graph.problem.compiled, self.graph.problem.discount);
        let (mut path, mut belief) = (BeliefPath::new(), Belief::new());
        let starts = compiled.starts.iter().map(|start| &start.belief[..]);
        let Some(start) = self.draw(0, starts.collect(), 0.0, rng) else {
            return path;
        };
        normalise(&compiled.starts[start].belief, &mut belief);
        let mut place = compiled.starts[start].place;
        let (mut update, mut negligible) = (std::mem::take(&mut self.update), NEGLIGIBLE_GAP);
        // Under budgets the best policy is a lottery of tied ones, so every other path may take nearly tied actions.
        let mut regret_left = rng
            .random_bool(0.5)
            .then_some(PATH_REGRET * self.steering.gap);
        let mut visits: FxHashMap<u64, usize> = FxHashMap::default();
        loop {
            let visits = visits.entry(hash(place.step, &belief)).or_default();
            *visits += 1;
            if *visits > MOST_VISITS {
                break;
            }
            path.push((place, belief.clone()));
            self.graph.work += 100 + KEEPING_WORK * belief.len() as u64;
            let Some(step) = compiled
                .next_step(place.step)
                .filter(|_| !stop(self.graph.work))
            else {
                break;
            };
            let (mut action, values) = self.action_values(place.step, &belief);
            if let Some(left) = &mut regret_left {
                let regrets = (0..).zip(values.iter().map(|value| values[action as usize] - value));
                let near = regrets
                    .filter(|entry| entry.1 <= *left)
                    .map(|entry| (entry, 1.0));
                let (drawn, regret) = draw_weighted(near, rng).unwrap_or((action, 0.0));
                (action, *left) = (drawn, *left - regret.max(0.0));
            }
            self.graph.work += 3 * update.compute(compiled, &belief, action) as u64;
            negligible /= discount;
            let outcomes = update.observations.iter().map(|&o| update.after(o));
            let Some(drawn) = self.draw(step, outcomes.collect(), negligible, rng) else {
                break;
            };
            let observation = update.observations[drawn];
            // What does not go on has ended, and leaves no gap.
            let outcomes = update.observations.iter().flat_map(|&o| update.after(o));
            negligible /= outcomes.map(|entry| entry.1).sum::<f64>().min(1.0);
            normalise(update.after(observation), &mut belief);
            place = compiled.place_after(step, action, observation);
        }
        self.update = update;
        path
    }

    /// One of some unnormalised beliefs. A gap up to `negligible`, as a share of that at the start, counts as none.
    fn draw(
        &mut self,
        step: u32,
        outcomes: Vec<&[(u32, f64)]>,
        negligible: f64,
        rng: &mut ChaCha8Rng,
    ) -> Option<usize> {
        let (mut belief, mut weights) = (Belief::new(), Vec::new());
        for (index, outcome) in (0_u32..).zip(outcomes) {
            let probability = normalise(outcome, &mut belief);
            if !belief.is_empty() {
                let (compiled, upper) = (self.graph.problem.compiled, self.upper(step, &belief));
                let (gap, work) = self.steering.gap_below(compiled, step, &belief, upper);
                self.graph.work += work;
                let share = gap.map_or(1.0, |gap| gap / self.steering.gap);
                if share > negligible {
                    weights.push((index, probability * share.min(1e100)));
                }
            }
        }
        draw_weighted(weights.into_iter(), rng).map(|index| index as usize)
    }

    fn planes(&mut self, step: u32, belief: &[(u32, f64)]) -> Vec<f64> {
        let (mut planes, graph) = (vec![0.0; self.graph.problem.actions], &mut *self.graph);
        let first = graph.pair(graph.problem.corner(step, 0), 0);
        planes_at(belief, &graph.corner_values[first..], &mut planes);
        graph.work += 50 + (belief.len() * (1 + planes.len() / 8)) as u64;
        planes
    }

    /// A cheap upper bound: the node's if the belief has one, and otherwise that of the corners.
    fn upper(&mut self, step: u32, belief: &[(u32, f64)]) -> f64 {
        match self.graph.find(step, belief) {
            Some(node) => self.graph.values[node as usize],
            None => (self.planes(step, belief).into_iter()).fold(f64::MIN, f64::max),
        }
    }

    /// The optimistic action, and the bound of each.
    fn action_values(&mut self, step: u32, belief: &[(u32, f64)]) -> (u32, Vec<f64>) {
        let node = self.graph.find(step, belief);
        if let Some(corner) = node.filter(|&node| self.graph.is_corner(node)) {
            let graph = &*self.graph;
            let values = &graph.corner_values[graph.pair(corner, 0)..][..graph.problem.actions];
            return (graph.best[corner as usize], values.to_vec());
        }
        let planes = self.planes(step, belief);
        let query = Query {
            step,
            belief,
            planes: &planes,
            node,
        };
        let best = (self.interpolator).tighten(self.graph, self.index, &query, &mut Vec::new());
        self.graph.work += self.interpolator.take_work();
        (best.action, self.interpolator.action_values.clone())
    }
}
