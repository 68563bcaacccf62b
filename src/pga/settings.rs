//! The choices of an ascent.

use serde::{Deserialize, Serialize};

/// How a step is brought back to the feasible set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Projection {
    /// The quadratic program, solved through its multipliers.
    #[default]
    Reduced,
    /// The whole quadratic program, assembled sparsely and given to Clarabel.
    Full,
    /// Onto the true constraints, by linearising again until the answer stands still.
    Nonlinear,
}

impl std::fmt::Display for Projection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// How the length of a step is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LineSearch {
    /// Shorten α until the merit function rises; lengthen it after a good step.
    #[default]
    Backtracking,
    /// Golden-section search between the point and its projected step.
    GoldenSection,
}

/// The choices of an [`Ascent`](crate::pga::Ascent).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// Default: [`Projection::Reduced`].
    pub projection: Projection,
    /// Default: [`LineSearch::Backtracking`].
    pub line_search: LineSearch,
    /// A step that promises less than this, in the units of f, ends a run. Default: 1e-9.
    pub least_gain: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            projection: Projection::default(),
            line_search: LineSearch::default(),
            least_gain: 1e-9,
        }
    }
}
