//! A choice as a controller stores it: only the observations with a next node of their own are listed.

use super::node::{Choice, Distribution};

/// A [`Choice`] whose size does not grow with the observations that it treats alike.
#[derive(Clone, Debug)]
pub(crate) struct SparseChoice {
    pub action: usize,
    pub probability: f64,
    /// The next nodes after any observation that is not in `on`.
    pub otherwise: Distribution,
    /// Sorted by observation.
    pub on: Vec<(usize, Distribution)>,
}

impl SparseChoice {
    /// The distribution over the next node after `observation`.
    #[inline]
    pub fn next(&self, observation: usize) -> &Distribution {
        let found = self.on.binary_search_by_key(&observation, |entry| entry.0);
        found.map_or(&self.otherwise, |position| &self.on[position].1)
    }

    /// Every distribution that is stored.
    pub fn distributions(&self) -> impl Iterator<Item = &Distribution> {
        std::iter::once(&self.otherwise).chain(self.on.iter().map(|entry| &entry.1))
    }

    pub fn distributions_mut(&mut self) -> impl Iterator<Item = &mut Distribution> {
        std::iter::once(&mut self.otherwise).chain(self.on.iter_mut().map(|entry| &mut entry.1))
    }

    pub fn to_dense(&self, observations: usize) -> Choice {
        Choice {
            action: self.action,
            probability: self.probability,
            next: (0..observations)
                .map(|observation| self.next(observation).clone())
                .collect(),
        }
    }

    /// Whether the two act alike on so many `observations`, however they are stored.
    pub fn is_same(&self, other: &Self, observations: usize) -> bool {
        (self.action, self.probability) == (other.action, other.probability)
            && (0..observations)
                .all(|observation| self.next(observation) == other.next(observation))
    }
}

impl From<Choice> for SparseChoice {
    /// The distribution that most observations share, if one does, is found by Boyer and Moore's vote.
    fn from(
        Choice {
            action,
            probability,
            next,
        }: Choice,
    ) -> Self {
        let (mut usual, mut lead) = (0, 0);
        for (observation, nodes) in next.iter().enumerate() {
            usual = if lead == 0 { observation } else { usual };
            lead += if *nodes == next[usual] { 1 } else { -1 };
        }
        let otherwise = next.get(usual).cloned().unwrap_or_default();
        let on = next
            .into_iter()
            .enumerate()
            .filter(|entry| entry.1 != otherwise)
            .collect();
        Self {
            action,
            probability,
            otherwise,
            on,
        }
    }
}
