//! The fully observable problem, whose value no policy under partial observation can pass.

use crate::controller::chain::CompiledModel;
use crate::numeric::simd::{Pack, flat, raise, set_scaled};

/// So much work is done even when the time is up.
const BRIEF: usize = 20_000_000;

/// Action values of the fully observable problem for a weighted sum of the payoffs.
#[derive(Clone, Debug)]
pub(crate) struct Relaxation {
    /// `[step][action][pack]`
    action_values: Vec<Pack>,
    /// The values at step 0, from which the next solve starts.
    values: Vec<Pack>,
    actions: usize,
    /// What makes the action values an upper bound when it is added to them.
    pub(super) shift: f64,
}

impl Relaxation {
    pub fn new(compiled: &CompiledModel) -> Self {
        Self {
            action_values: Vec::new(),
            values: vec![Pack::ZERO; compiled.packs()],
            actions: compiled.actions.len(),
            shift: f64::INFINITY,
        }
    }

    pub fn action_values(&self, step: u32, action: u32) -> &[Pack] {
        let packs = self.values.len();
        &self.action_values[(step as usize * self.actions + action as usize) * packs..][..packs]
    }

    /// Value iteration, for at most `sweeps` sweeps, or until the relative error is `tolerance` or `stop` says so; a
    /// finite horizon is always solved exactly. Returns the work done.
    ///
    /// If a sweep takes V to V′ and m = max(V′ − V), then V* ≤ V + m/(1 − γ), and so the action values
    /// computed from V are too low by at most γm/(1 − γ). A state that is left out counts with m = 0.
    pub fn solve(
        &mut self,
        compiled: &CompiledModel,
        weights: &[f64],
        tolerance: f64,
        sweeps: usize,
        stop: &dyn Fn() -> bool,
    ) -> u64 {
        let rewards = compiled.blend(weights);
        self.action_values
            .resize(compiled.steps() * rewards.len(), Pack::ZERO);
        let (mut next, mut work) = (self.values.clone(), 0);
        if compiled.model.horizon().is_some() {
            self.values.fill(Pack::ZERO);
            for layer in self.action_values.chunks_exact_mut(rewards.len()).rev() {
                set_scaled(&mut next, compiled.discount, &self.values);
                work += sweep(compiled, &rewards, &next, layer, &mut self.values);
            }
            self.shift = 0.0;
            return work as u64;
        }
        let (mut old, reach) = (
            self.values.clone(),
            compiled.discount * compiled.model.effective_horizon(),
        );
        for _ in 0..sweeps {
            old.copy_from_slice(&self.values);
            set_scaled(&mut next, compiled.discount, &old);
            work += sweep(
                compiled,
                &rewards,
                &next,
                &mut self.action_values,
                &mut self.values,
            );
            let (mut least, mut most, mut size) = if compiled.leaks {
                (0.0, 0.0, 0.0)
            } else {
                (f64::MAX, f64::MIN, 0.0_f64)
            };
            for ((new, old), _) in flat(&self.values)
                .iter()
                .zip(flat(&old))
                .zip(&compiled.is_state)
                .filter(|pair| *pair.1)
            {
                (least, most, size) = (
                    least.min(new - old),
                    most.max(new - old),
                    size.max(new.abs()),
                );
            }
            work += 12 * old.len();
            self.shift = reach * most;
            if reach * (most - least) <= tolerance * (size + self.shift.abs())
                || (work > BRIEF && stop())
            {
                break;
            }
        }
        work as u64
    }
}

/// Q(·,a) = r(·,a) + T_a·next and V = maxₐ Q(·,a)
fn sweep(
    compiled: &CompiledModel,
    rewards: &[Pack],
    next: &[Pack],
    action_values: &mut [Pack],
    values: &mut [Pack],
) -> usize {
    action_values.copy_from_slice(rewards);
    let mut work = 3 * rewards.len();
    for (action, vector) in (0..).zip(action_values.chunks_exact_mut(values.len())) {
        for class in 0..=compiled.class_of((crate::numeric::simd::LANES * values.len() - 1) as u32)
        {
            work += 10
                + compiled
                    .exit(class, action)
                    .add_expectation(next, &mut vector[compiled.span(class)]);
        }
    }
    values.copy_from_slice(&action_values[..values.len()]);
    action_values
        .chunks_exact(values.len())
        .for_each(|vector| raise(values, vector));
    work
}
