//! Proven limits on what any policy within the budgets can reach.
//!
//! For prices λ ≥ 0, a policy within the budgets has r ≤ r − λᵀc + λᵀε. So an upper bound on the
//! unconstrained value of r − λᵀc, plus λᵀε, bounds the constrained optimum. With the reward left
//! out, a bound below 0 proves that no policy keeps the budgets.

mod ceiling;
mod mdp;
mod policy_chain;
mod policy_iteration;
mod relaxation;
mod sawtooth;

pub(crate) use ceiling::Floor;
use ceiling::{Aim, Ceiling};
pub(crate) use relaxation::Relaxation;

use crate::Result;
use crate::controller::chain::CompiledModel;
use crate::error::ensure;
use crate::model::Model;
use crate::numeric::sparse::mass;

/// A limit on the value of every policy within the model's budgets: an upper one for a reward, and
/// a lower one for a cost. For a team it is that of one agent who sees and does everything.
///
/// `prices` holds a multiplier for each of the model's costs; any that are not negative give a valid
/// bound, and those of a good solution give a tight one. `effort` is roughly in nanoseconds.
pub fn upper_bound(model: &Model, prices: &[f64], effort: u64) -> Result<f64> {
    let compiled = CompiledModel::checked(model)?;
    ensure!(
        prices.len() == model.costs().len()
            && prices
                .iter()
                .all(|price| (0.0..f64::INFINITY).contains(price)),
        "the prices must be {} finite numbers, none negative",
        model.costs().len()
    );
    let prices = compiled.budget_prices(prices);
    let mut prover = Prover::new(&compiled, 0.0);
    prover.improve(
        &Task {
            prices: &prices,
            reached: Some(f64::NEG_INFINITY),
            work: effort,
        },
        None,
        &|| false,
    );
    Ok(compiled.model_value(prover.bound))
}

/// What a [`Prover`] is asked to work on.
pub(crate) struct Task<'a> {
    /// One for each budget.
    pub prices: &'a [f64],
    /// The objective of the best feasible policy. With none, the aim is to prove that there is none.
    pub reached: Option<f64>,
    pub work: u64,
}

/// Keeps the best bound so far while the prices change.
pub(crate) struct Prover<'a> {
    compiled: &'a CompiledModel,
    relaxation: Relaxation,
    ceiling: Option<Ceiling<'a>>,
    /// On payoff 0.
    pub bound: f64,
    /// Whether it is proven that no policy keeps the budgets.
    pub infeasible: bool,
    /// The relative distance from a value that counts as closed.
    gap: f64,
    pub work: u64,
}

impl<'a> Prover<'a> {
    pub fn new(compiled: &'a CompiledModel, gap: f64) -> Self {
        Self {
            compiled,
            relaxation: Relaxation::new(compiled),
            ceiling: None,
            bound: f64::INFINITY,
            infeasible: false,
            gap,
            work: 0,
        }
    }

    /// The bound in the model's own sense, if there is one and a policy for it to apply to.
    pub fn model_bound(&self) -> Option<f64> {
        (self.bound.is_finite() && !self.infeasible).then(|| self.compiled.model_value(self.bound))
    }

    /// Whether there is nothing more to search for: no policy keeps the budgets, or the bound is within the
    /// gap of the objective that one has `reached`. `size` is the order of magnitude that this can have.
    pub fn is_closed(&self, reached: Option<f64>, size: f64) -> bool {
        let near = |reached: f64| {
            let [bound, value] =
                [self.bound, reached].map(|total| self.compiled.model_value(total).abs());
            self.bound - reached <= self.gap * bound.max(value) + 1e-10 * size
        };
        self.infeasible || (self.bound.is_finite() && reached.is_some_and(near))
    }

    /// The weights of the payoffs that the next call of [`Self::improve`] will bound. They follow the
    /// prices only when those have moved enough to matter, since the teeth are lost each time.
    pub fn weights(&self, task: &Task) -> Vec<f64> {
        let reward = f64::from(u8::from(task.reached.is_some()));
        let mut wanted: Vec<f64> = std::iter::once(reward)
            .chain(task.prices.iter().map(|price| -price))
            .collect();
        if task.reached.is_none() {
            let total = -wanted.iter().sum::<f64>();
            wanted[1..]
                .iter_mut()
                .for_each(|weight| *weight = if total > 0.0 { *weight / total } else { -1.0 });
        }
        let Some(ceiling) = self
            .ceiling
            .as_ref()
            .filter(|ceiling| ceiling.weights[0] == reward)
        else {
            return wanted;
        };
        let moves = wanted
            .iter()
            .zip(&ceiling.weights)
            .skip(1)
            .map(|(new, old)| (new - old).abs());
        let matters = match task.reached {
            Some(reached) => {
                moves
                    .zip(&self.compiled.budgets)
                    .map(|(change, budget)| change * budget.abs())
                    .sum::<f64>()
                    > 0.5 * (self.bound - reached)
            }
            None => moves.sum::<f64>() > 0.01,
        };
        if matters && 4 * ceiling.work >= self.work {
            wanted
        } else {
            ceiling.weights.clone()
        }
    }

    /// Tightens the bound. `floor` is for the [weights](Self::weights) of this task.
    pub fn improve(&mut self, task: &Task, floor: Option<&mut Floor>, stop: &dyn Fn() -> bool) {
        let (compiled, weights) = (self.compiled, self.weights(task));
        let kept = self
            .ceiling
            .take()
            .filter(|ceiling| ceiling.weights == weights);
        let before = kept.as_ref().map_or(0, |ceiling| ceiling.work);
        let sweep: usize = compiled
            .actions
            .iter()
            .map(|action| 100 + action.transitions.entries().len())
            .sum();
        let sweeps = (task.work as usize / sweep).clamp(200, 100_000);
        let mut ceiling = kept
            .unwrap_or_else(|| Ceiling::new(compiled, weights, &mut self.relaxation, sweeps, stop));
        // A policy that is reported feasible may pass a budget by its tolerance.
        let limits = compiled
            .budgets
            .iter()
            .zip(&compiled.costs)
            .map(|(budget, &cost)| budget + compiled.model.budget_tolerance(cost));
        let allowance: f64 = limits
            .zip(&ceiling.weights[1..])
            .map(|(limit, weight)| -weight * limit)
            .sum();
        let size = ceiling.size;
        let aim = Aim {
            reached: task.reached.unwrap_or(0.0) - allowance,
            enough: task
                .reached
                .filter(|reached| reached.is_finite())
                .map_or(0.0, |reached| {
                    0.9 * self.gap * compiled.model_value(reached).abs()
                }),
            share: if task.reached.is_some_and(f64::is_finite) {
                0.2
            } else {
                1e-3
            },
        };
        let mut lowest = move |_, belief: &[(u32, f64)]| -size * mass(belief);
        ceiling.tighten(before + task.work, aim, floor.unwrap_or(&mut lowest), stop);
        let value = ceiling.value() + allowance;
        match task.reached {
            Some(_) => self.bound = self.bound.min(value),
            None => self.infeasible |= value < 0.0,
        }
        self.work += ceiling.work - before;
        self.ceiling = Some(ceiling);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ALL, ModelBuilder, Steps};

    /// One informed sweep takes actions² × observations for each state.
    #[test]
    fn the_work_is_kept_to_with_many_actions_and_observations() {
        let mut builder = ModelBuilder::new(2, 1000, 500).unwrap();
        builder
            .discount(0.5)
            .transition(ALL, ALL, ALL, 0.5)
            .observation(ALL, ALL, ALL, 0.002);
        builder
            .reward(Steps::new(0, 0), 1.0)
            .reward(Steps::new(1, 1), 1.0);
        let compiled = CompiledModel::checked(&builder.build().unwrap()).unwrap();
        let mut prover = Prover::new(&compiled, 0.0);
        let task = Task {
            prices: &[],
            reached: Some(f64::NEG_INFINITY),
            work: 10_000_000,
        };
        prover.improve(&task, None, &|| false);
        assert!(
            prover.work < 2 * task.work && prover.model_bound().unwrap() >= 1.0,
            "{}",
            prover.work
        );
    }
}
