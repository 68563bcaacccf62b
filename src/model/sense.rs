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
}
