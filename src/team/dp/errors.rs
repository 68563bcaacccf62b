//! The errors of the compressions, and the paper's expressions in them.
//!
//! With 𝒦 the total variation, and maxima over the histories that the program can reach:
//!
//! ```text
//! ε_p = 4 max |E[r | h⁰,h¹…hᴺ,a] − E[r | h⁰,z¹…zᴺ,a]|     δ_p = 8 max 𝒦(P(o | h⁰,h¹…hᴺ,a), P(o | h⁰,z¹…zᴺ,a))
//! ε_c =   max |E[r | h⁰,λ] − E[r | z⁰,λ]|                 δ_c = 2 max 𝒦(P(o⁰ | h⁰,λ), P(o⁰ | z⁰,λ))
//! ```

use serde::{Deserialize, Serialize};

use super::state::{Domain, payoff_table};
use crate::Result;
use crate::numeric::sparse::{Accumulator, mass};
use crate::team::compression::ROUNDING;
use crate::team::dynamics::{JointOutcomes, TeamDynamics};
use crate::team::occupancy::{TeamOccupancy, expectation};
use crate::team::prescription::prescribed;
use crate::team::proof::{Subproblems, best_prescription};

/// How much the compressions lose in predicting one step, as Definitions 3 and 5 of Kao and
/// Subramanian (2022) state it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// Of the private compression, on the reward.
    pub epsilon_p: f64,
    /// Of the private compression, on the joint observation.
    pub delta_p: f64,
    /// Of the common compression, on the reward.
    pub epsilon_c: f64,
    /// Of the common compression, on the common signal.
    pub delta_c: f64,
}

/// The right-hand sides of the paper's theorems at the first step. They concern the programs' own
/// values, and ignore budgets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaperGaps {
    /// For the private compression. It is **no guarantee**: a compression can have no error and
    /// still lose value.
    pub theorem_4: f64,
    /// For the common compression: the most that it lowers the program's value, where
    /// [`theorem_6_holds`](Self::theorem_6_holds).
    pub theorem_6: f64,
    /// Whether the theorem's premises are known to hold: there are no budgets, and the private states
    /// do not depend on what the coordinator forgets.
    #[serde(default)]
    pub theorem_6_holds: bool,
    /// Their sum, and so no guarantee either.
    pub theorem_7: f64,
}

impl Errors {
    /// The expressions for a `horizon` and a reward of magnitude at most `largest`.
    pub fn paper_gaps(&self, horizon: usize, largest: f64) -> PaperGaps {
        let (left, reach) = (horizon as f64 - 1.0, horizon as f64 * largest);
        let private = self.epsilon_p + reach * self.delta_p;
        let theorem_4 = left * (left + 1.0) / 2.0 * private + (left + 1.0) * self.epsilon_p;
        let theorem_6 = left * (self.epsilon_c + reach * self.delta_c) + self.epsilon_c;
        PaperGaps {
            theorem_4,
            theorem_6,
            theorem_6_holds: false,
            theorem_7: theorem_4 + theorem_6,
        }
    }
}

/// Keeps the largest errors met so far.
pub(super) struct ErrorMeter<'a> {
    pub errors: Errors,
    dynamics: &'a TeamDynamics,
    outcomes: JointOutcomes,
    sums: Accumulator,
}

impl<'a> ErrorMeter<'a> {
    pub fn new(dynamics: &'a TeamDynamics) -> Self {
        Self {
            errors: Errors::default(),
            dynamics,
            outcomes: JointOutcomes::new(dynamics),
            sums: Accumulator::new(dynamics.states),
        }
    }

    /// Compares each joint history's belief with that of its private states in the sorted `belief`.
    pub fn private(&mut self, belief: &TeamOccupancy, histories: &TeamOccupancy) {
        let dynamics = self.dynamics;
        let rows: Vec<_> = belief.rows().collect();
        for history in histories.rows() {
            let Ok(index) = rows.binary_search_by_key(&history.labels, |row| row.labels) else {
                continue;
            };
            for (row, sign) in [(history, 1.0), (rows[index], -1.0)] {
                row.belief
                    .iter()
                    .for_each(|&(state, p)| self.sums.add(state, sign * p / row.mass));
            }
            let difference: Vec<_> = self.sums.drain().collect();
            if difference.iter().all(|entry| entry.1.abs() <= ROUNDING) {
                continue;
            }
            for (action, effect) in dynamics.effects.iter().enumerate() {
                let reward = expectation(
                    &difference,
                    dynamics.of_action(&dynamics.payoffs[0], action),
                );
                let seen = self
                    .outcomes
                    .of(effect, &difference)
                    .map(|outcome| mass(outcome.1).abs());
                raise(&mut self.errors.epsilon_p, 4.0 * reward.abs());
                raise(&mut self.errors.delta_p, 8.0 * seen.sum::<f64>() / 2.0);
            }
        }
    }

    /// Compares one common history's `belief` with the `mean` of its common state, under every
    /// prescription.
    pub fn common(
        &mut self,
        games: &mut Subproblems,
        domain: &Domain,
        belief: &TeamOccupancy,
        mean: &TeamOccupancy,
    ) -> Result<()> {
        let dynamics = self.dynamics;
        let difference = TeamOccupancy::sum([(belief, 1.0), (mean, -1.0)], &mut self.sums);
        let mut payoffs = payoff_table(dynamics, &difference, 0);
        for _ in 0..2 {
            let largest = best_prescription(
                games,
                &difference,
                &domain.prescriptions.sizes,
                payoffs.clone(),
            )?
            .1;
            raise(&mut self.errors.epsilon_c, largest);
            payoffs.iter_mut().for_each(|payoff| *payoff = -*payoff);
        }
        let signals = dynamics.signal.count();
        if signals == 1 {
            return Ok(());
        }
        let mut table = vec![Vec::new(); difference.masses().len() * dynamics.actions.total];
        let pairs = difference
            .rows()
            .flat_map(|row| dynamics.effects.iter().map(move |e| (row, e)));
        for ((row, effect), entry) in pairs.zip(&mut table) {
            let outcomes = self.outcomes.of(effect, row.belief);
            entry
                .extend(outcomes.map(|(seen, belief)| {
                    (dynamics.joint_observations[seen].signal, mass(belief))
                }));
        }
        let mut sums = Accumulator::new(signals);
        for prescription in domain.prescriptions.iter() {
            for (index, row) in difference.rows().enumerate() {
                let action = prescribed(&dynamics.actions, &prescription, row.labels);
                table[index * dynamics.actions.total + action]
                    .iter()
                    .for_each(|&(c, p)| sums.add(c, p));
            }
            let variation = sums.drain().map(|entry| entry.1.abs()).sum::<f64>() / 2.0;
            raise(&mut self.errors.delta_c, 2.0 * variation);
        }
        Ok(())
    }
}

fn raise(error: &mut f64, measured: f64) {
    *error = error.max(measured);
}
