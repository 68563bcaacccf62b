//! The fully observable problem, whose value no policy under partial observation can pass.

use super::mdp::Mdp;
use super::policy_chain::LEAST_LEAK;
use super::policy_iteration::PolicyIteration;
use crate::controller::chain::CompiledModel;
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};
use crate::numeric::sparse::{Rows, mass};

/// The work that a solve does even when the time is up: about 20 ms, so that a small model always has a bound.
const UNINTERRUPTED_WORK: u64 = 20_000_000;
/// How many times the largest discounted total lies above the value of a state with no way on.
const FLOOR_FACTOR: f64 = 1e9;

/// Action values of the fully observable problem for a weighted sum of the payoffs.
#[derive(Clone, Debug)]
pub(crate) struct Relaxation {
    /// `[step][action][pack]`
    action_values: Vec<Pack>,
    actions: usize,
    packs: usize,
    iteration: PolicyIteration,
    /// The states, nearest to the first solve's best rewards first.
    order: Vec<u32>,
    /// What makes the action values an upper bound when it is added to them.
    pub(super) shift: f64,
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

    /// A breadth-first search backwards from the best rewards or, without a discount, from where episodes end.
    /// Returns the states in the order found, and for each an action that leads towards those found before.
    fn search_backwards(&self) -> (Vec<u32>, Vec<u32>) {
        let (states, actions) = (self.states as u32, self.choices(0));
        let allowed =
            |state: u32| (0..actions).filter(move |&a| self.reward(state, a) > f64::NEG_INFINITY);
        let mut listed_for = vec![u32::MAX; self.states];
        let mut outbound = Rows::default();
        for state in 0..states {
            let moves = allowed(state).flat_map(|action| self.row(state, action));
            let is_new = |entry: &&(u32, f64)| {
                std::mem::replace(&mut listed_for[entry.0 as usize], state) != state
            };
            outbound.push(moves.filter(is_new).copied());
        }
        let inbound = outbound.transpose(self.states);

        let ends = |state: u32, action: u32| {
            self.compiled.leaks && mass(self.row(state, action)) < 1.0 - LEAST_LEAK
        };
        let merit = |state: u32, action: u32| match self.is_undiscounted() && !ends(state, action) {
            true => f64::NEG_INFINITY,
            false => self.reward(state, action),
        };
        let best_by = |merit: &dyn Fn(u32) -> f64| {
            (0..actions)
                .map(|action| (merit(action), action))
                .fold((f64::NEG_INFINITY, 0), |a, b| if b.0 > a.0 { b } else { a })
        };
        let (merits, mut policy): (Vec<f64>, Vec<u32>) = (0..states)
            .map(|state| best_by(&|action| merit(state, action)))
            .unzip();
        let mut roots: Vec<u32> = (0..states).collect();
        roots.sort_by(|&a, &b| merits[b as usize].total_cmp(&merits[a as usize]));

        let (mut order, mut found) = (Vec::with_capacity(self.states), vec![false; self.states]);
        for equals in roots.chunk_by(|&a, &b| merits[a as usize] == merits[b as usize]) {
            let mut next = order.len();
            let is_new = |&&root: &&u32| !std::mem::replace(&mut found[root as usize], true);
            order.extend(equals.iter().filter(is_new));
            while let Some(&target) = order.get(next) {
                for &(state, _) in inbound.row(target as usize) {
                    if found[state as usize] {
                        continue;
                    }
                    let progress = |action: u32| match self.reward(state, action) {
                        f64::NEG_INFINITY => f64::NEG_INFINITY,
                        _ => (self.row(state, action).iter())
                            .filter(|entry| found[entry.0 as usize])
                            .map(|entry| entry.1)
                            .sum(),
                    };
                    policy[state as usize] = best_by(&progress).1;
                    found[state as usize] = true;
                    order.push(state);
                }
                next += 1;
            }
        }
        (order, policy)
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
            iteration: PolicyIteration::default(),
            order: Vec::new(),
            shift: f64::INFINITY,
        }
    }

    /// Q(·, a) at a step. A forbidden action has a value far below all others, but a finite one.
    pub fn action_values(&self, step: u32, action: u32) -> &[Pack] {
        let vector = step as usize * self.actions + action as usize;
        &self.action_values[vector * self.packs..][..self.packs]
    }

    /// Solves the problem until only rounding is left, or `stop` says so, and returns the work done. A finite
    /// horizon takes backward induction, and any other policy iteration from the last solve's policy.
    ///
    /// If no backup raises V by more than m, then V* ≤ V + m/(1 − γ), and so the action values computed
    /// from V are too low by at most γm/(1 − γ).
    pub fn converge(
        &mut self,
        compiled: &CompiledModel,
        weights: &[f64],
        stop: &dyn Fn() -> bool,
    ) -> u64 {
        let rewards = compiled.blend(weights);
        let mdp = FullyObservable {
            compiled,
            rewards: flat(&rewards),
            states: self.packs * LANES,
            floor: floor(compiled, flat(&rewards)),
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
            (self.order, self.iteration.policy) = mdp.search_backwards();
            self.iteration.work += 8 * sweep;
        }
        self.iteration.values = vec![0.0; mdp.states];
        let is_late = |work: u64| work > UNINTERRUPTED_WORK && stop();
        let residual = self.iteration.solve(&mdp, &self.order, 0.0, &is_late);
        self.shift = match residual {
            0.0 => 0.0,
            _ => residual * compiled.discount / (1.0 - compiled.discount),
        };
        mdp.back_up(&self.iteration.values, flat_mut(&mut self.action_values));
        self.iteration.work
    }

    /// [`Self::converge`], which needs neither a tolerance nor a limit on its sweeps.
    pub fn solve(
        &mut self,
        compiled: &CompiledModel,
        weights: &[f64],
        _tolerance: f64,
        _sweeps: usize,
        stop: &dyn Fn() -> bool,
    ) -> u64 {
        self.converge(compiled, weights, stop)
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
        self.shift = 0.0;
    }
}

/// A finite stand-in for −∞: far below the total of every policy that ends and takes no forbidden action.
pub(super) fn floor(compiled: &CompiledModel, rewards: &[f64]) -> f64 {
    let finite = rewards.iter().filter(|reward| reward.is_finite());
    let largest = finite.fold(f64::MIN_POSITIVE.sqrt(), |top, r| top.max(r.abs()));
    let steps = match compiled.model.horizon() {
        Some(steps) => steps as f64,
        None if compiled.discount == 1.0 => 1.0,
        None => 1.0 / (1.0 - compiled.discount),
    };
    -FLOOR_FACTOR * largest * steps
}
