//! Sparse beliefs, and what an action and an observation make of them.

use super::compiled::CompiledModel;
use crate::numeric::simd::LANES;

/// (state, weight) pairs. The weights need not sum to 1.
pub(crate) type Belief = Vec<(u32, f64)>;

/// A belief after an action and before the observation: Σₛ b(s) T(s′|s,a).
#[derive(Clone, Debug, Default)]
pub(crate) struct Prediction {
    /// All zero between calls.
    dense: Vec<f64>,
    states: Vec<u32>,
    pub belief: Belief,
}

impl Prediction {
    /// Returns the number of entries of T that it read.
    #[inline(always)]
    pub fn advance(
        &mut self,
        compiled: &CompiledModel,
        belief: &[(u32, f64)],
        action: u32,
    ) -> usize {
        self.dense.resize(compiled.packs() * LANES, 0.0);
        self.states.resize(self.dense.len() + 1, 0);
        let moves = &compiled.actions[action as usize].transitions;
        let (mut count, mut read) = (0, 0);
        for &(state, share) in belief {
            let row = moves.row(state as usize);
            read += row.len();
            for &(next, probability) in row {
                let sum = &mut self.dense[next as usize];
                self.states[count] = next;
                count += usize::from(*sum == 0.0);
                *sum += (share * probability).max(f64::MIN_POSITIVE);
            }
        }
        self.belief.clear();
        let take = |&next: &u32| (next, std::mem::take(&mut self.dense[next as usize]));
        self.belief.extend(self.states[..count].iter().map(take));
        read
    }
}

/// The beliefs that follow an action, one for each observation, weighted by its probability.
#[derive(Clone, Debug, Default)]
pub(crate) struct BeliefUpdate {
    arrival: Prediction,
    /// The observations that can follow.
    pub observations: Vec<u32>,
    /// `[observation]`
    beliefs: Vec<Belief>,
}

impl BeliefUpdate {
    /// Returns the number of entries of T and O that it read.
    pub fn compute(
        &mut self,
        compiled: &CompiledModel,
        belief: &[(u32, f64)],
        action: u32,
    ) -> usize {
        self.beliefs.resize(compiled.observations(), Belief::new());
        for observation in self.observations.drain(..) {
            self.beliefs[observation as usize].clear();
        }
        let mut read = self.arrival.advance(compiled, belief, action);
        let observations = &compiled.actions[action as usize].observations;
        for &(state, share) in &self.arrival.belief {
            read += observations.row(state as usize).len();
            for &(observation, probability) in observations.row(state as usize) {
                let seen = &mut self.beliefs[observation as usize];
                if seen.is_empty() {
                    self.observations.push(observation);
                }
                seen.push((state, share * probability));
            }
        }
        read
    }

    pub fn after(&self, observation: u32) -> &[(u32, f64)] {
        &self.beliefs[observation as usize]
    }
}
