//! The direction of an objective.

/// Whether the objective is maximised or minimised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    /// More is better.
    Reward,
    /// Less is better.
    Cost,
}

impl Sense {
    /// The factor that turns the objective into one to maximise: +1 or −1.
    pub fn sign(self) -> f64 {
        match self {
            Self::Reward => 1.0,
            Self::Cost => -1.0,
        }
    }

    /// Whether `value` is better than `other`.
    pub(crate) fn prefers(self, value: f64, other: f64) -> bool {
        self.sign() * value > self.sign() * other
    }

    /// The tighter of two bounds on the best value.
    pub(crate) fn tighter(self, bound: Option<f64>, other: Option<f64>) -> Option<f64> {
        let bounds = bound.into_iter().chain(other);
        bounds.reduce(|a, b| if self.prefers(a, b) { b } else { a })
    }
}
