//! The problem that is bounded: the model's dynamics, with a copy of the states for each step of a horizon.

use super::mdp::far_below;
use crate::controller::chain::CompiledModel;
use crate::model::lowering::Criterion;
use crate::numeric::simd::{LANES, flat};
use crate::numeric::sparse::Rows;

/// A long-run average is bounded through the discount 1 − this. The bound then lies above the best average by about
/// this times the spread of the relative values, and its margin for rounding is inversely proportional to it.
const AVERAGE_LEAK: f64 = 1.0 / (1 << 24) as f64;
/// The charge for a pair that no feasible policy uses, in sizes of the objective, when the reward, which carries
/// such a charge itself, is left out.
const EXCLUDED_PENALTY: f64 = 1e6;

/// A *corner* is a state at a step: a corner of that step's belief simplex.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoundedProblem<'a> {
    pub compiled: &'a CompiledModel,
    pub discount: f64,
    /// Whether the objective is a long-run average.
    pub is_average: bool,
    /// With the padding between classes.
    pub states: usize,
    pub actions: usize,
}

/// A weighted sum of the payoffs.
#[derive(Clone, Debug)]
pub(super) struct WeightedRewards {
    /// `[state][action]`
    values: Vec<f64>,
    actions: usize,
    /// A finite stand-in for −∞.
    pub floor: f64,
    /// `[state]`: whether an undiscounted policy may go on from there for ever and be paid nothing. Empty if none may.
    pub may_idle: Vec<bool>,
}

impl<'a> BoundedProblem<'a> {
    pub fn new(compiled: &'a CompiledModel) -> Self {
        let is_average = compiled.criterion == Criterion::Average && compiled.is_average(0);
        Self {
            compiled,
            discount: match compiled.criterion {
                Criterion::Discounted => compiled.discount,
                _ if is_average => 1.0 - AVERAGE_LEAK,
                _ => 1.0,
            },
            is_average,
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

    /// Whether a payoff enters the bound. An average and a total cannot be added, so a budget of the other kind than
    /// the objective is left out, which only loosens the bound.
    pub fn counts(&self, payoff: usize) -> bool {
        self.compiled.criterion != Criterion::Average
            || self.compiled.is_average(payoff) == self.is_average
    }

    /// Σₖ weightsₖ · payoffₖ
    pub fn rewards(&self, weights: &[f64]) -> WeightedRewards {
        let mut values = self.blend(weights);
        if weights[0] == 0.0 {
            let penalty = EXCLUDED_PENALTY * self.size(0);
            for (pair, value) in values.iter_mut().enumerate() {
                let (state, action) = (pair / self.actions, pair % self.actions);
                if self.compiled.is_excluded(action as u32, state as u32) {
                    *value -= penalty;
                }
            }
        }
        let may_idle = self.is_undiscounted() && !self.compiled.must_end;
        WeightedRewards {
            floor: far_below(&values, self.most_steps()).min(far_below(&[self.size(0)], 1.0)),
            may_idle: if may_idle {
                self.idle_states(&values)
            } else {
                Vec::new()
            },
            values,
            actions: self.actions,
        }
    }

    /// The cost of one budget, with nothing charged for giving up.
    pub fn cost(&self, budget: usize) -> WeightedRewards {
        let mut weights = vec![0.0; 2 + budget];
        weights[1 + budget] = 1.0;
        WeightedRewards {
            values: self.blend(&weights),
            actions: self.actions,
            floor: 0.0,
            may_idle: Vec::new(),
        }
    }

    /// `[state][action]`
    fn blend(&self, weights: &[f64]) -> Vec<f64> {
        let scale = if self.is_average { AVERAGE_LEAK } else { 1.0 };
        let weight = |(k, weight): (usize, &f64)| if self.counts(k) { scale * weight } else { 0.0 };
        let weights: Vec<f64> = weights.iter().enumerate().map(weight).collect();
        let blend = self.compiled.true_blend(&weights);
        let blend = flat(&blend);
        let of_state = |state| (0..self.actions).map(move |a| blend[a * self.states + state]);
        (0..self.states).flat_map(of_state).collect()
    }

    /// Row: a state. Column: a pair of a state and an action that can lead to it.
    pub fn inbound_pairs(&self, wanted: impl Fn(usize) -> bool) -> Rows {
        let row = |pair: usize| {
            let transitions = &self.compiled.actions[pair % self.actions].transitions;
            let row = if wanted(pair) {
                transitions.row(pair / self.actions)
            } else {
                &[]
            };
            row.iter().copied()
        };
        let outbound: Rows = (0..self.states * self.actions).map(row).collect();
        outbound.transpose(self.states)
    }

    /// The greatest set of states in each of which some action pays nothing and leads to no state outside the set.
    fn idle_states(&self, rewards: &[f64]) -> Vec<bool> {
        let mut stays: Vec<bool> = rewards.iter().map(|&reward| reward == 0.0).collect();
        let inbound = self.inbound_pairs(|pair| stays[pair]);
        let count = |pairs: &[bool]| pairs.iter().filter(|&&stays| stays).count();
        let mut ways: Vec<usize> = stays.chunks_exact(self.actions).map(count).collect();
        let mut removed: Vec<usize> = (0..self.states).filter(|&s| ways[s] == 0).collect();
        while let Some(state) = removed.pop() {
            for &(pair, _) in inbound.row(state) {
                let source = pair as usize / self.actions;
                if std::mem::take(&mut stays[pair as usize]) {
                    ways[source] -= 1;
                    removed.extend((ways[source] == 0).then_some(source));
                }
            }
        }
        ways.iter().map(|&ways| ways > 0).collect()
    }

    /// The order of magnitude of a payoff's total. It is positive.
    pub fn size(&self, payoff: usize) -> f64 {
        Some(self.compiled.size(payoff))
            .filter(|&size| size > 0.0)
            .unwrap_or(1.0)
    }

    /// The bound on payoff 0 that its largest entry gives, or the range of a probability.
    pub fn trivial_bound(&self) -> f64 {
        let compiled = self.compiled;
        let rewards = (0..self.actions as u32).flat_map(|a| flat(compiled.true_payoff(0, a)));
        let steps = if self.is_average {
            1.0
        } else {
            self.most_steps()
        };
        let by_entries = match rewards.fold(0.0, |top, reward| reward.max(top)) {
            0.0 => 0.0,
            top => top * steps * (1.0 + 4.0 * f64::EPSILON),
        };
        match compiled.is_probability(0) {
            true => by_entries.min(compiled.objective(0.0).max(compiled.objective(1.0))),
            false => by_entries,
        }
    }
}

impl WeightedRewards {
    #[inline]
    pub fn of(&self, state: u32, action: u32) -> f64 {
        self.values[state as usize * self.actions + action as usize]
    }

    pub fn expected(&self, belief: &[(u32, f64)], action: u32) -> f64 {
        let terms = belief.iter();
        terms.map(|&(s, share)| share * self.of(s, action)).sum()
    }
}
