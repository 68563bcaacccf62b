//! The fully observable problem, whose value no policy under partial observation can pass.

use super::constants::UNINTERRUPTED_WORK;
use super::mdp::{Mdp, far_below};
use super::policy_iteration::MdpSolver;
use super::search_order::search_backwards;
use crate::controller::chain::CompiledModel;
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};

/// Action values of the fully observable problem for a weighted sum of the payoffs.
#[derive(Clone, Debug)]
pub(crate) struct Relaxation {
    /// `[step][action][pack]`
    action_values: Vec<Pack>,
    actions: usize,
    packs: usize,
    iteration: MdpSolver,
    /// The states, nearest to the first solve's best rewards first.
    order: Vec<u32>,
}

/// The model as a decision process on its states.
struct FullyObservable<'a> {
    compiled: &'a CompiledModel,
    /// `[action][state]`
    rewards: &'a [f64],
    states: usize,
    floor: f64,
}

impl Mdp for FullyObservable<'_> {
    fn nodes(&self) -> usize {
        self.states
    }

    fn choices(&self, _: u32) -> u32 {
        self.compiled.actions.len() as u32
    }

    #[inline]
    fn reward(&self, state: u32, action: u32) -> f64 {
        self.rewards[action as usize * self.states + state as usize]
    }

    #[inline]
    fn for_each_move(&self, state: u32, action: u32, mut visit: impl FnMut(u32, f64)) {
        for &(next, probability) in self.row(state, action) {
            visit(next, self.compiled.discount * probability);
        }
    }

    fn floor(&self, _: u32) -> f64 {
        self.floor
    }

    fn is_undiscounted(&self) -> bool {
        self.compiled.discount == 1.0
    }
}

impl FullyObservable<'_> {
    #[inline]
    fn row(&self, state: u32, action: u32) -> &[(u32, f64)] {
        self.compiled.actions[action as usize]
            .transitions
            .row(state as usize)
    }

    /// Q(s,a) = r(s,a) + γ Σₛ′ T(s′|s,a) V(s′), `[action][state]`.
    fn back_up(&self, values: &[f64], action_values: &mut [f64]) {
        action_values.copy_from_slice(self.rewards);
        let vectors = action_values.chunks_exact_mut(self.states);
        for (action, vector) in self.compiled.actions.iter().zip(vectors) {
            for (state, value) in vector.iter_mut().enumerate() {
                let future = self.compiled.discount * action.transitions.product(state, values);
                *value = (*value + future).max(self.floor);
            }
        }
    }
}

impl Relaxation {
    pub fn new(compiled: &CompiledModel) -> Self {
        Self {
            action_values: Vec::new(),
            actions: compiled.actions.len(),
            packs: compiled.packs(),
            iteration: MdpSolver::default(),
            order: Vec::new(),
        }
    }

    /// Q(·, a) at a step. A forbidden action has a value far below all others, but a finite one.
    pub fn action_values(&self, step: u32, action: u32) -> &[Pack] {
        let vector = step as usize * self.actions + action as usize;
        &self.action_values[vector * self.packs..][..self.packs]
    }

    /// The QMDP action under a belief; of those that differ by no more than the share `tie`, the first.
    pub fn best_action(&self, step: u32, belief: &[(u32, f64)], tie: f64) -> u32 {
        let valued = |action: u32| {
            let values = flat(self.action_values(step, action));
            let terms = belief
                .iter()
                .map(|&(state, share)| share * values[state as usize]);
            (action, terms.sum::<f64>())
        };
        let better = |best: (u32, f64), other: (u32, f64)| {
            if other.1 > best.1 + tie * best.1.abs() {
                other
            } else {
                best
            }
        };
        (0..self.actions as u32)
            .map(valued)
            .reduce(better)
            .map_or(0, |best| best.0)
    }

    /// Solves the problem until only rounding is left, or `stop` says so, and returns the work done. A finite
    /// horizon takes backward induction, and any other policy iteration from the last solve's policy.
    pub fn converge(
        &mut self,
        compiled: &CompiledModel,
        weights: &[f64],
        stop: &dyn Fn() -> bool,
    ) -> u64 {
        self.iteration.values = vec![0.0; self.packs * LANES];
        self.adapt(compiled, weights, u64::MAX, stop)
    }

    /// The same from the last solve's values too, within about so much `work`. The result guides, and bounds nothing.
    pub fn adapt(
        &mut self,
        compiled: &CompiledModel,
        weights: &[f64],
        work: u64,
        stop: &dyn Fn() -> bool,
    ) -> u64 {
        let rewards = compiled.blend(weights);
        let mdp = FullyObservable {
            compiled,
            rewards: flat(&rewards),
            states: self.packs * LANES,
            floor: far_below(flat(&rewards), compiled.model.effective_horizon()),
        };
        let entries = compiled.actions.iter();
        let entries = entries.map(|action| action.transitions.entries().len());
        let sweep = (3 * mdp.rewards.len() + entries.sum::<usize>()) as u64;
        self.action_values
            .resize(compiled.steps() * rewards.len(), Pack::ZERO);
        if compiled.model.horizon().is_some() {
            self.induct_backwards(&mdp);
            return sweep * compiled.steps() as u64;
        }
        self.iteration.work = 2 * sweep;
        if self.order.is_empty() {
            (self.order, self.iteration.policy) = search_backwards(&mdp, mdp.states);
            self.iteration.work += 8 * sweep;
        }
        let is_late = |done: u64| done > work || (done > UNINTERRUPTED_WORK && stop());
        self.iteration.solve(&mdp, &self.order, 0.0, &is_late);
        mdp.back_up(&self.iteration.values, flat_mut(&mut self.action_values));
        self.iteration.work
    }

    fn induct_backwards(&mut self, mdp: &FullyObservable) {
        let mut values = vec![0.0; mdp.states];
        let layers = flat_mut(&mut self.action_values).chunks_exact_mut(mdp.rewards.len());
        for layer in layers.rev() {
            mdp.back_up(&values, layer);
            values.fill(f64::NEG_INFINITY);
            for vector in layer.chunks_exact(mdp.states) {
                for (value, &action_value) in values.iter_mut().zip(vector) {
                    *value = value.max(action_value);
                }
            }
        }
    }
}
