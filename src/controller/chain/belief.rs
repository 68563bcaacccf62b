//! Sparse beliefs, and what an action and an observation make of them.

use super::Space;
use crate::simd::LANES;

/// (state, weight) pairs. The weights need not sum to 1.
pub(crate) type Belief = Vec<(u32, f64)>;

/// A belief after an action and before the observation: Σₛ b(s) T(s′|s,a).
#[derive(Clone, Debug, Default)]
pub(crate) struct Arrival {
    /// All zero between calls.
    dense: Vec<f64>,
    states: Vec<u32>,
    pub belief: Belief,
}

impl Arrival {
    /// Returns the number of entries of T that it read.
    #[inline(always)]
    pub fn advance(&mut self, space: &Space, belief: &[(u32, f64)], action: u32) -> usize {
        self.dense.resize(space.packs() * LANES, 0.0);
        self.states.resize(self.dense.len() + 1, 0);
        let moves = &space.actions[action as usize].moves;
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
pub(crate) struct Split {
    arrival: Arrival,
    /// The observations that can follow.
    pub observations: Vec<u32>,
    /// `[observation]`
    beliefs: Vec<Belief>,
}

impl Split {
    /// Returns the number of entries of T and O that it read.
    pub fn compute(&mut self, space: &Space, belief: &[(u32, f64)], action: u32) -> usize {
        self.beliefs
            .resize(space.model.observations(), Belief::new());
        for observation in self.observations.drain(..) {
            self.beliefs[observation as usize].clear();
        }
        let mut read = self.arrival.advance(space, belief, action);
        let sights = &space.actions[action as usize].sights;
        for &(state, share) in &self.arrival.belief {
            read += sights.row(state as usize).len();
            for &(observation, probability) in sights.row(state as usize) {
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
