//! The problem that is bounded: the model's dynamics, with a copy of the states for each step of a horizon.

use super::mdp::far_below;
use crate::controller::chain::CompiledModel;
use crate::numeric::simd::{LANES, flat};

/// A *corner* is a state at a step: a corner of that step's belief simplex.
#[derive(Clone, Copy, Debug)]
pub(super) struct Problem<'a> {
    pub compiled: &'a CompiledModel,
    pub discount: f64,
    /// With the padding between classes.
    pub states: usize,
    pub actions: usize,
}

/// A weighted sum of the payoffs.
#[derive(Clone, Debug)]
pub(super) struct Rewards {
    /// `[state][action]`
    values: Vec<f64>,
    actions: usize,
    /// A finite stand-in for −∞.
    pub floor: f64,
    /// `[state]`: whether an undiscounted policy may go on from there for ever and be paid nothing. Empty if none may.
    pub may_idle: Vec<bool>,
}

impl<'a> Problem<'a> {
    pub fn new(compiled: &'a CompiledModel) -> Self {
        Self {
            compiled,
            discount: compiled.discount,
            states: compiled.packs() * LANES,
            actions: compiled.actions.len(),
        }
    }

    pub fn corners(&self) -> usize {
        self.compiled.steps() * self.states
    }

    pub fn corner(&self, step: u32, state: u32) -> u32 {
        step * self.states as u32 + state
    }

    /// The step and the state of a corner.
    #[inline]
    pub fn locate(&self, corner: u32) -> (u32, u32) {
        match self.states as u32 {
            states if corner < states => (0, corner),
            states => (corner / states, corner % states),
        }
    }

    /// Visits the corners that follow an action if the next state is revealed, each with its discounted probability.
    #[inline]
    pub fn for_each_next(&self, corner: u32, action: u32, mut visit: impl FnMut(u32, f64)) {
        let (step, state) = self.locate(corner);
        if let Some(step) = self.compiled.next_step(step) {
            let transitions = &self.compiled.actions[action as usize].transitions;
            for &(next, probability) in transitions.row(state as usize) {
                visit(self.corner(step, next), self.discount * probability);
            }
        }
    }

    /// The work of one backup at every corner.
    pub fn sweep_work(&self) -> u64 {
        let actions = self.compiled.actions.iter();
        let entries: usize = actions.map(|a| a.transitions.entries().len()).sum();
        (self.compiled.steps() * (entries + 5 * self.states * self.actions)) as u64
    }

    /// Whether a policy can go on for ever without its weight fading.
    pub fn is_undiscounted(&self) -> bool {
        self.discount == 1.0 && self.compiled.model.horizon().is_none()
    }

    /// The most that an error in every step adds up to, as a multiple of it. Infinite without a discount.
    pub fn most_steps(&self) -> f64 {
        let horizon = self.compiled.model.horizon();
        (1.0 / (1.0 - self.discount)).min(horizon.map_or(f64::INFINITY, |steps| steps as f64))
    }

    /// Σₖ weightsₖ · payoffₖ
    pub fn rewards(&self, weights: &[f64]) -> Rewards {
        let blend = self.compiled.blend(weights);
        let blend = flat(&blend);
        let of_state = |state| (0..self.actions).map(move |a| blend[a * self.states + state]);
        let values: Vec<f64> = (0..self.states).flat_map(of_state).collect();
        Rewards {
            floor: far_below(&values, self.most_steps()),
            values,
            actions: self.actions,
            may_idle: Vec::new(),
        }
    }

    /// The cost of one budget, with nothing charged for giving up.
    pub fn cost(&self, budget: usize) -> Rewards {
        let mut weights = vec![0.0; 2 + budget];
        weights[1 + budget] = 1.0;
        Rewards {
            floor: 0.0,
            ..self.rewards(&weights)
        }
    }

    /// The order of magnitude of a payoff's total. It is positive.
    pub fn size(&self, payoff: usize) -> f64 {
        Some(self.compiled.size(payoff))
            .filter(|&size| size > 0.0)
            .unwrap_or(1.0)
    }

    /// The bound on payoff 0 that its largest entry gives.
    pub fn trivial_bound(&self) -> f64 {
        let rewards = (0..self.actions as u32).flat_map(|a| flat(self.compiled.payoff(0, a)));
        match rewards.fold(0.0, |top, reward| reward.max(top)) {
            0.0 => 0.0,
            top => top * self.most_steps() * (1.0 + 4.0 * f64::EPSILON),
        }
    }
}

impl Rewards {
    #[inline]
    pub fn of(&self, state: u32, action: u32) -> f64 {
        self.values[state as usize * self.actions + action as usize]
    }

    pub fn expected(&self, belief: &[(u32, f64)], action: u32) -> f64 {
        let terms = belief.iter();
        terms.map(|&(s, share)| share * self.of(s, action)).sum()
    }
}
