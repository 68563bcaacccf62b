//! What a compiled model knows of the problem that it stands for: true payoffs, scales and feasibility.

use super::compiled::CompiledModel;
use crate::controller::evaluation::Evaluation;
use crate::model::lowering::Criterion;
use crate::model::{Accrual, Objective, Sense, typical_magnitude};
use crate::numeric::simd::{Pack, add_scaled, flat, flat_mut};
use crate::pga::Values;

impl CompiledModel {
    /// The order of magnitude of a payoff: its largest, short of the huge penalties that models use to forbid an action.
    pub fn magnitude(&self, payoff: usize) -> f64 {
        let actions =
            (0..self.actions.len() as u32).map(|action| flat(self.payoff(payoff, action)));
        typical_magnitude(
            actions,
            if payoff == 0 {
                Sense::Reward
            } else {
                Sense::Cost
            },
        )
    }

    /// The order of magnitude that a payoff's total can have.
    pub fn size(&self, payoff: usize) -> f64 {
        match &self.working {
            // A constant may have been taken off the objective.
            Some(working) if payoff == 0 && self.baseline != 0.0 => {
                (2.0 * working.sizes[0]).min(self.magnitude(0) * self.model.effective_horizon())
            }
            Some(working) => working.sizes[self.figure(payoff)],
            None => self.magnitude(payoff) * self.episode_length(),
        }
    }

    /// About the number of steps that matter to the totals.
    pub fn episode_length(&self) -> f64 {
        self.working
            .as_ref()
            .map_or(self.model.effective_horizon(), |working| {
                working.episode_length
            })
    }

    /// Whether some policy may go on for as long as the discount lets it. If not, every episode ends by itself.
    pub fn can_stall(&self) -> bool {
        self.working
            .as_ref()
            .is_none_or(|working| working.can_stall)
    }

    /// Whether a payoff stands for a long-run average.
    pub fn is_average(&self, payoff: usize) -> bool {
        let accrual = match self.figure(payoff).checked_sub(1) {
            None => Some(self.source.objective_accrual()),
            Some(cost) => {
                (cost < self.source.costs().len()).then(|| self.source.cost_accrual(cost))
            }
        };
        accrual == Some(Accrual::Average)
    }

    /// Whether a payoff stands for a probability, or its negative.
    pub fn is_probability(&self, payoff: usize) -> bool {
        match self.figure(payoff) {
            0 => matches!(self.source.objective(), Objective::Reach(_)),
            figure => figure > self.source.costs().len(),
        }
    }

    /// A payoff as it is under the true discount of 1: with no penalty for each step, and an average's not scaled
    /// by the leak. The penalty on excluded pairs stays, since no feasible policy pays it.
    pub fn true_payoff(&self, payoff: usize, action: u32) -> &[Pack] {
        if self.criterion == Criterion::Discounted {
            return self.payoff(payoff, action);
        }
        let restore = |index: usize| {
            let (payoff, action) = (index / self.actions.len(), index % self.actions.len());
            let scale = if self.is_average(payoff) {
                1.0 / (1.0 - self.discount)
            } else {
                1.0
            };
            let mut vector = vec![Pack::ZERO; self.packs()];
            add_scaled(&mut vector, scale, self.payoff(payoff, action as u32));
            let penalty = self
                .working
                .as_ref()
                .and_then(|working| working.step_penalty.as_ref());
            if let Some(penalty) = penalty.filter(|_| payoff == 0) {
                for (value, &state) in flat_mut(&mut vector).iter_mut().zip(&self.origins) {
                    *value += penalty.expected(action).get(state as usize).unwrap_or(&0.0);
                }
            }
            vector
        };
        let all = self.true_payoffs.get_or_init(|| {
            (0..(1 + self.budgets.len()) * self.actions.len())
                .map(restore)
                .collect()
        });
        &all[payoff * self.actions.len() + action as usize]
    }

    /// Σₖ weightsₖ · [true payoffₖ](Self::true_payoff), `[action][pack]`.
    pub fn true_blend(&self, weights: &[f64]) -> Vec<Pack> {
        let mut sum = vec![Pack::ZERO; self.actions.len() * self.packs()];
        for (action, sum) in (0..).zip(sum.chunks_exact_mut(self.packs())) {
            for (payoff, &weight) in weights.iter().enumerate() {
                add_scaled(sum, weight, self.true_payoff(payoff, action));
            }
        }
        sum
    }

    /// The layer of a state, and the state of the source that it is a copy of.
    pub fn origin(&self, state: u32) -> (usize, usize) {
        let origin = self.origins[state as usize] as usize;
        (origin / self.source.states(), origin % self.source.states())
    }

    /// Whether no feasible policy takes `action` in `state`.
    pub fn is_excluded(&self, action: u32, state: u32) -> bool {
        let excluded = self
            .working
            .as_ref()
            .and_then(|working| working.excluded.as_ref());
        self.is_state[state as usize]
            && excluded.is_some_and(|(exclusions, _)| {
                exclusions.pairs[action as usize][self.origin(state).1]
            })
    }

    /// A policy's exact figures as totals of the objective and of each cost with a budget.
    pub(super) fn figures(&self, exact: &Evaluation) -> impl Iterator<Item = f64> {
        let costs = self.costs[..self.budgets.len()]
            .iter()
            .map(|&cost| &exact.costs[cost]);
        let signed = costs.map(|cost| {
            if cost.at_least {
                -cost.value
            } else {
                cost.value
            }
        });
        std::iter::once(self.objective(exact.value)).chain(signed)
    }

    /// The same, if the policy has no fault and they are finite.
    pub fn totals(&self, exact: &Evaluation) -> Option<Values> {
        let mut figures = self.figures(exact);
        let totals = Values {
            objective: figures.next()?,
            constraints: figures.collect(),
        };
        (exact.fault.is_none() && self.figures(exact).all(f64::is_finite)).then_some(totals)
    }

    /// How far a policy is from feasible: 1 for a fault, and for each broken limit its excess relative to the size of its cost.
    pub fn violation(&self, evaluation: &Evaluation, sizes: &[f64]) -> f64 {
        let broken = evaluation
            .costs
            .iter()
            .enumerate()
            .filter(|(_, cost)| !cost.is_kept());
        let excess = broken.map(|(index, cost)| {
            let searched = self.costs[..self.budgets.len()]
                .iter()
                .position(|&other| other == index);
            let size = searched.map_or(1.0, |budget| sizes[1 + budget]);
            (cost.excess() / size).clamp(f64::MIN_POSITIVE, 1.0)
        });
        excess.sum::<f64>() + f64::from(evaluation.fault.is_some())
    }

    /// The place of a payoff in a result, where the objective is first.
    fn figure(&self, payoff: usize) -> usize {
        payoff.checked_sub(1).map_or(0, |cost| 1 + self.costs[cost])
    }
}
