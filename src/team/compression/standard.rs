//! The compressions that the command names.

use super::interface::{
    CommonCompression, CommonStep, Memory, Merging, PrivateCompression, PrivateStep, ROUNDING,
};
use crate::team::fingerprint::significant;

/// Remembers everything: an agent's actions and observations, or the coordinator's prescriptions
/// and signals.
#[derive(Clone, Copy, Debug)]
pub struct History;

impl PrivateCompression for History {
    fn update(&self, step: &PrivateStep) -> Vec<Memory> {
        step.remembering(usize::MAX)
    }

    fn is_lossless(&self) -> bool {
        true
    }

    fn has_no_errors(&self) -> bool {
        true
    }

    fn ignores_coordinator(&self) -> bool {
        true
    }
}

impl CommonCompression for History {
    fn update(&self, step: &CommonStep) -> Memory {
        step.remembering(usize::MAX)
    }

    fn merging(&self) -> Merging {
        Merging::None
    }
}

/// Remembers so many of the latest steps of a [`History`].
#[derive(Clone, Copy, Debug)]
pub struct Window(pub usize);

impl PrivateCompression for Window {
    fn update(&self, step: &PrivateStep) -> Vec<Memory> {
        step.remembering(self.0)
    }

    fn coarser(&self) -> Option<Box<dyn PrivateCompression>> {
        Some(Box::new(Self(self.0.checked_sub(1)?)))
    }

    fn ignores_coordinator(&self) -> bool {
        true
    }
}

impl CommonCompression for Window {
    fn update(&self, step: &CommonStep) -> Memory {
        step.remembering(self.0)
    }
}

/// Merges an agent's histories while their [distance](PrivateStep::distance) to the first of
/// their group is within this tolerance.
#[derive(Clone, Copy, Debug)]
pub struct Merge(pub f64);

impl Merge {
    /// Merges only histories that tell the agent the same about the state and the other agents.
    pub const LOSSLESS: Self = Self(0.0);
}

impl PrivateCompression for Merge {
    fn update(&self, step: &PrivateStep) -> Vec<Memory> {
        let (mut firsts, tolerance) = (Vec::new(), self.0 + ROUNDING / 100.0);
        let group = |extension| {
            let near = firsts
                .iter()
                .position(|&first| step.distance(first, extension) <= tolerance);
            vec![near.unwrap_or_else(|| {
                firsts.push(extension);
                firsts.len() - 1
            })]
        };
        (0..step.extensions.len()).map(group).collect()
    }

    fn is_lossless(&self) -> bool {
        self.0 <= 0.0
    }

    fn has_no_errors(&self) -> bool {
        self.is_lossless()
    }
}

/// Remembers the coordinator's belief over the state and the private states.
#[derive(Clone, Copy, Debug)]
pub struct Belief;

impl CommonCompression for Belief {
    fn update(&self, step: &CommonStep) -> Memory {
        step.rounded(significant)
    }

    fn merging(&self) -> Merging {
        Merging::EqualBeliefs
    }
}

/// Remembers the coordinator's belief with each probability rounded to a multiple of 1/N.
#[derive(Clone, Copy, Debug)]
pub struct RoundedBelief(pub usize);

impl CommonCompression for RoundedBelief {
    fn update(&self, step: &CommonStep) -> Memory {
        step.rounded(|probability| (probability * self.0 as f64).round() as u64)
    }
}
