//! Adjoint gradients of f and every hᵢ, as a working set.
//!
//! With b(s′) = Σₛ d(x,s) T(s′|s,a) O(o|a,s′), the belief that arrives on the edge (x,a,o):
//!
//! ```text
//! ∂f/∂start(x′)      = Σₛ β(s) V(x′,s)
//! ∂f/∂η(x′|x,a,o)    = γ Ψ(a|x) Σₛ′ b(s′) V(x′,s′)
//! ∂f/∂Ψ(a|x)         = Σₛ d(x,s) r(s,a) + γ Σₒ Σₓ′ η(x′|x,a,o) Σₛ′ b(s′) V(x′,s′)
//! ```
//!
//! Each is the block's weight, how often it is used, times a value under the block's own belief.

use super::belief::{Belief, BeliefUpdate};
use super::compiled::CompiledModel;
use super::graph::{ActionEntry, Edge};
pub(crate) use super::layout::{ThetaBlock, assign, layout};
use super::order::ClassAtStep;
use super::point::EvaluatedGraph;
use crate::numeric::simd::flat;
use crate::numeric::sparse::mass;
use crate::pga::WorkingSet;

/// The metric W of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Metric {
    /// Each block is weighted by how often it is used.
    Occupancy,
    /// W = I
    Euclidean,
}

/// The workspace of a gradient.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gradient {
    /// `[branch]`, of the node at hand.
    splits: Vec<BeliefUpdate>,
    /// `[payoff]`
    sums: Vec<f64>,
    work: usize,
}

impl Gradient {
    /// Fills `set` with the blocks of the point's layout, given its values and each node's belief.
    /// Returns the work done.
    pub fn fill(
        &mut self,
        compiled: &CompiledModel,
        point: &EvaluatedGraph,
        beliefs: &[Belief],
        metric: Metric,
        set: &mut WorkingSet,
    ) -> usize {
        let mut split_for = None;
        for block in point.layout.iter() {
            match *block {
                ThetaBlock::Start { ref edges } => {
                    let edges = &point.graph.starts[edges.clone()];
                    let start = &compiled.starts[edges[0].observation as usize];
                    let mut entries = BlockEntries::begin(set, metric, 1.0, mass(&start.belief));
                    for edge in edges {
                        self.reset(compiled);
                        add_values(
                            compiled,
                            point,
                            edge.node,
                            start.place,
                            &start.belief,
                            1.0,
                            &mut self.sums,
                        );
                        entries.push(edge.probability, &mut self.sums);
                    }
                }
                ThetaBlock::Action { node } => {
                    self.split(compiled, point, node, beliefs, &mut split_for);
                    let mut entries = BlockEntries::begin(set, metric, 1.0, mass(&beliefs[node]));
                    for (index, branch) in point.graph.nodes[node].branches.iter().enumerate() {
                        self.value_branch(compiled, point, node, index, branch, &beliefs[node]);
                        entries.push(branch.probability, &mut self.sums);
                    }
                }
                ThetaBlock::Next {
                    node,
                    branch,
                    ref edges,
                } => {
                    self.split(compiled, point, node, beliefs, &mut split_for);
                    let vertex = &point.graph.nodes[node];
                    let (taken, step) = (
                        &vertex.branches[branch],
                        compiled.next_step(vertex.step).unwrap_or_default(),
                    );
                    let edges = &taken.edges[edges.clone()];
                    let arriving = mass(self.splits[branch].after(edges[0].observation));
                    let mut entries = BlockEntries::begin(
                        set,
                        metric,
                        compiled.discount * taken.probability,
                        arriving,
                    );
                    for edge in edges {
                        self.reset(compiled);
                        self.add_edge(compiled, point, branch, step, edge, 1.0);
                        entries.push(edge.probability, &mut self.sums);
                    }
                }
            }
        }
        std::mem::take(&mut self.work)
    }

    fn reset(&mut self, compiled: &CompiledModel) {
        self.sums.clear();
        self.sums.resize(1 + compiled.budgets.len(), 0.0);
    }

    /// Splits a node's belief along each of its branches, unless it is the node `done` last.
    fn split(
        &mut self,
        compiled: &CompiledModel,
        point: &EvaluatedGraph,
        node: usize,
        beliefs: &[Belief],
        done: &mut Option<usize>,
    ) {
        if done.replace(node) == Some(node) {
            return;
        }
        let branches = &point.graph.nodes[node].branches;
        self.splits
            .resize_with(self.splits.len().max(branches.len()), BeliefUpdate::default);
        for (split, branch) in self.splits.iter_mut().zip(branches) {
            self.work += 2 * split.compute(compiled, &beliefs[node], branch.action);
        }
    }

    /// Sets the sums to Σₛ d(x,s) Q(x,s,a).
    fn value_branch(
        &mut self,
        compiled: &CompiledModel,
        point: &EvaluatedGraph,
        node: usize,
        index: usize,
        branch: &ActionEntry,
        belief: &Belief,
    ) {
        self.sums.clear();
        self.sums.extend(
            (0..=compiled.budgets.len())
                .map(|payoff| compiled.expected(payoff, branch.action, belief)),
        );
        let Some(step) = compiled.next_step(point.graph.nodes[node].step) else {
            return;
        };
        for seen in 0..self.splits[index].observations.len() {
            let observation = self.splits[index].observations[seen];
            let stay = [Edge::new(observation, node as u32, 1.0)];
            let block = Edge::block(&branch.edges, observation);
            for edge in (if block.is_empty() { &stay } else { block })
                .iter()
                .filter(|edge| edge.probability > 0.0)
            {
                self.add_edge(
                    compiled,
                    point,
                    index,
                    step,
                    edge,
                    compiled.discount * edge.probability,
                );
            }
        }
    }

    fn add_edge(
        &mut self,
        compiled: &CompiledModel,
        point: &EvaluatedGraph,
        branch: usize,
        step: u32,
        edge: &Edge,
        factor: f64,
    ) {
        let belief = self.splits[branch].after(edge.observation);
        if let Some(&(state, _)) = belief.first() {
            let place = ClassAtStep {
                step,
                class: compiled.class_of(state),
            };
            add_values(
                compiled,
                point,
                edge.node,
                place,
                belief,
                factor,
                &mut self.sums,
            );
            self.work += 10 + belief.len() * self.sums.len();
        }
    }
}

/// sumsₖ += factor · Σₛ b(s) Vₖ(node, s)
fn add_values(
    compiled: &CompiledModel,
    point: &EvaluatedGraph,
    node: u32,
    place: ClassAtStep,
    belief: &[(u32, f64)],
    factor: f64,
    sums: &mut [f64],
) {
    let Some(cell) = point.cell(node, place) else {
        return;
    };
    let first = compiled.first_state(place.class);
    for (payoff, sum) in sums.iter_mut().enumerate() {
        let values = flat(point.values(payoff, cell));
        *sum += factor
            * belief
                .iter()
                .map(|&(state, share)| share * values[state as usize - first])
                .sum::<f64>();
    }
}

/// Turns sums over a block's belief into its entries.
struct BlockEntries<'a> {
    set: &'a mut WorkingSet,
    scale: f64,
}

impl<'a> BlockEntries<'a> {
    /// The gradient is `factor` times the sums, over a belief of this `mass`.
    fn begin(set: &'a mut WorkingSet, metric: Metric, factor: f64, mass: f64) -> Self {
        let (weight, scale) = match metric {
            Metric::Euclidean => (1.0, factor),
            Metric::Occupancy if mass >= f64::MIN_POSITIVE => (factor * mass, 1.0 / mass),
            Metric::Occupancy => (0.0, 0.0),
        };
        set.begin_block(weight);
        Self { set, scale }
    }

    fn push(&mut self, probability: f64, sums: &mut [f64]) {
        sums.iter_mut().for_each(|sum| *sum *= self.scale);
        self.set.push(probability, sums[0], &sums[1..]);
    }
}
