//! Blind controllers, which repeat one action for ever: where a search starts and its paths end.

use rustc_hash::FxHashMap;

use super::table::blend;
use super::tuning::BLIND_PLANS;
use crate::controller::chain::{
    Accuracy, ActionEntry, ChainSolver, ClassAtStep, CompiledModel, Edge, EvaluatedGraph,
    PolicyGraph, Seed, StartBelief,
};
use crate::numeric::simd::{Pack, flat};
use crate::run::Context;
use crate::run::Rank;

/// The values of every blind controller at every place.
pub(super) struct Blind {
    /// Node a repeats action a.
    point: EvaluatedGraph,
}

impl Blind {
    pub fn new(compiled: &CompiledModel) -> Self {
        let (mut graph, mut seeds) = (PolicyGraph::default(), Vec::new());
        for action in 0..compiled.actions.len() as u32 {
            let node = graph.push(
                0,
                vec![ActionEntry {
                    action,
                    probability: 1.0,
                    edges: Vec::new(),
                }],
            );
            for step in 0..compiled.steps() as u32 {
                seeds.extend((0..compiled.classes.len() as u32).map(|class| Seed {
                    node,
                    place: ClassAtStep { step, class },
                }));
            }
        }
        let mut solver = ChainSolver::new(compiled, Accuracy::Rough(1e-7));
        let mut point = solver.evaluate(graph, seeds, None);
        solver.solve_values(&mut point);
        Self { point }
    }

    /// The few actions whose weighted values are best on average over the states of `place`.
    pub fn best_actions(&self, place: ClassAtStep, weights: &[f64]) -> Vec<u32> {
        let total = |action: u32| {
            let sum = |(payoff, weight): (usize, &f64)| {
                weight * flat(self.values(payoff, action, place)).iter().sum::<f64>()
            };
            (action, weights.iter().enumerate().map(sum).sum::<f64>())
        };
        let mut ranked: Vec<_> = (0..self.point.graph.nodes.len() as u32)
            .map(total)
            .collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
            .into_iter()
            .take(BLIND_PLANS)
            .map(|(action, _)| action)
            .collect()
    }

    /// One payoff's values for the controller that repeats `action` from `place` on.
    pub fn values(&self, payoff: usize, action: u32, place: ClassAtStep) -> &[Pack] {
        self.point
            .cell(action, place)
            .map_or(&[], |cell| self.point.values(payoff, cell))
    }

    /// sum += Σₖ weightsₖ Vₖ, for the controller that repeats `action` from `place` on.
    pub fn add_values(&self, action: u32, place: ClassAtStep, weights: &[f64], sum: &mut [Pack]) {
        if let Some(cell) = self.point.cell(action, place) {
            blend(&self.point, cell, weights, sum);
        }
    }

    /// Its total of one payoff from `belief`.
    fn value_under(
        &self,
        compiled: &CompiledModel,
        payoff: usize,
        action: u32,
        place: ClassAtStep,
        belief: &[(u32, f64)],
    ) -> f64 {
        let (values, first) = (
            flat(self.values(payoff, action, place)),
            compiled.first_state(place.class),
        );
        belief
            .iter()
            .map(|&(state, share)| share * values[state as usize - first])
            .sum()
    }

    fn total(&self, compiled: &CompiledModel, action: u32, payoff: usize) -> f64 {
        let of_start = |start: &StartBelief| {
            self.value_under(compiled, payoff, action, start.place, &start.belief)
        };
        compiled.starts.iter().map(of_start).sum()
    }

    /// The blind controller that is closest to the budgets, and among those the best.
    pub fn best_graph(&self, context: &Context) -> PolicyGraph {
        let compiled = context.compiled;
        let rank = |action: u32| {
            let excess = |(i, budget): (usize, &f64)| {
                ((self.total(compiled, action, 1 + i) - budget) / context.sizes[1 + i] - 1e-6)
                    .max(0.0)
            };
            let violation = compiled.budgets.iter().enumerate().map(excess).sum();
            (
                action,
                Rank {
                    violation,
                    objective: self.total(compiled, action, 0),
                },
            )
        };
        let standings = (0..compiled.actions.len() as u32).map(rank);
        let best = standings.reduce(|best, next| {
            if next.1.beats(best.1, 0.0) {
                next
            } else {
                best
            }
        });
        let mut graph = PolicyGraph::default();
        let node = Planter::default().plant(compiled, &mut graph, 0, best.map_or(0, |best| best.0));
        graph.starts = (0..compiled.starts.len() as u32)
            .map(|start| Edge::new(start, node, 1.0))
            .collect();
        graph
    }
}

/// Adds blind nodes to a graph, each once.
#[derive(Default)]
pub(super) struct Planter {
    /// By step and action.
    planted: FxHashMap<(u32, u32), u32>,
}

impl Planter {
    /// The node that repeats `action` from `step` on.
    pub fn plant(
        &mut self,
        compiled: &CompiledModel,
        graph: &mut PolicyGraph,
        step: u32,
        action: u32,
    ) -> u32 {
        let missing = (step..compiled.steps() as u32)
            .take_while(|&step| !self.planted.contains_key(&(step, action)))
            .count();
        for step in (step..step + missing as u32).rev() {
            let possible = (0..compiled.observations() as u32)
                .filter(|&o| compiled.class_after(action, o).is_some());
            let next = self.planted.get(&(step + 1, action));
            let edges = next
                .map(|&next| possible.map(|o| Edge::new(o, next, 1.0)).collect())
                .unwrap_or_default();
            self.planted.insert(
                (step, action),
                graph.push(
                    step,
                    vec![ActionEntry {
                        action,
                        probability: 1.0,
                        edges,
                    }],
                ),
            );
        }
        self.planted[&(step, action)]
    }
}
