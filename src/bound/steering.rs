//! The lower bound that steers the work. It never enters the upper bound, so it need not be exact.

use super::constants::GAP_RANGE;
use super::graph::BeliefGraph;
use crate::controller::chain::{ClassAtStep, CompiledModel};

/// A value that some policy reaches from a belief, or −∞, and the work that it took to find.
pub(crate) type LowerBound<'a> = dyn FnMut(ClassAtStep, &[(u32, f64)]) -> (f64, u64) + 'a;

pub(super) struct Steering<'a, 'b> {
    pub lower_bound: Option<&'a mut LowerBound<'b>>,
    /// The distance between the bounds at the start.
    pub gap: f64,
}

impl Steering<'_, '_> {
    /// How far `upper` lies above the lower bound at a normalised belief, if there is one; and the work done.
    pub fn gap_below(
        &mut self,
        compiled: &CompiledModel,
        step: u32,
        belief: &[(u32, f64)],
        upper: f64,
    ) -> (Option<f64>, u64) {
        let class = compiled.class_of(belief[0].0);
        let in_one_class = || belief.iter().all(|e| compiled.class_of(e.0) == class);
        match &mut self.lower_bound {
            Some(lower_bound) if compiled.classes.len() == 1 || in_one_class() => {
                let (lower, work) = lower_bound(ClassAtStep { step, class }, belief);
                (lower.is_finite().then(|| (upper - lower).max(0.0)), work)
            }
            _ => (None, 0),
        }
    }

    /// The gap at a node as a multiple of that at the start.
    pub fn gap_at(&mut self, graph: &mut BeliefGraph, node: u32) -> f32 {
        let (compiled, upper) = (graph.problem.compiled, graph.values[node as usize]);
        let (gap, work) = self.gap_below(compiled, graph.step(node), graph.belief(node), upper);
        graph.work += work;
        gap.map_or(1.0, |gap| {
            (gap / self.gap).clamp(GAP_RANGE[0], GAP_RANGE[1]) as f32
        })
    }
}
