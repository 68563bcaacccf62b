//! Projected gradient ascent on a product of simplices, under smooth constraints.
//!
//! ```text
//! maximise f(θ)   subject to   Jθ = 1,  θ ≥ 0,  hᵢ(θ) ≤ εᵢ
//! ```
//!
//! θ is a row of *blocks*, each a probability distribution; J sums each block. A step of length α
//! solves a quadratic program in which W is diagonal and constant within a block:
//!
//! ```text
//! minimise ½‖θ − (θₖ + αW⁻¹∇f)‖²_W   subject to   Jθ = 1,  θ ≥ 0,  hᵢ(θₖ) + ∇hᵢᵀ(θ − θₖ) ≤ εᵢ
//! ```
//!
//! Nothing here knows of POMDPs. Implement [`Problem`] and hand it to [`Ascent::run`].

mod ascent;
mod full;
mod line_search;
pub(crate) mod nonlinear;
pub(crate) mod qp;
mod reduced;
mod simplex;
mod step;
#[cfg(test)]
mod tests;
mod working_set;

use serde::{Deserialize, Serialize};

pub use ascent::{Ascent, Outcome};
pub use working_set::WorkingSet;

/// An objective and constraints over a product of simplices.
pub trait Problem {
    /// A θ together with its [`Values`]. It is cloned when it is the best so far.
    type Point: Clone;

    /// The limits εᵢ, all finite.
    fn budgets(&self) -> &[f64];

    /// f and each hᵢ at a point.
    fn values<'a>(&self, point: &'a Self::Point) -> &'a Values;

    /// Fills the empty `set` with the blocks that may move from `point`.
    ///
    /// A block needs its nonzero entries and whichever others are worth trying, which `prices`,
    /// the latest multipliers, help to choose. `point` may note the layout for [`Self::moved`].
    fn working_set(&mut self, point: &mut Self::Point, prices: &[f64], set: &mut WorkingSet);

    /// The point that has `theta` on the entries of `from`'s working set, and is otherwise `from`.
    fn moved(&mut self, from: &Self::Point, theta: &[f64]) -> Self::Point;

    /// Like [`Self::working_set`] at a point made by [`Self::moved`], but on exactly the entries
    /// that it was moved on. Only [`Projection::Nonlinear`] asks for this, and the default is right
    /// for a problem that always offers the same entries.
    fn same_working_set(&mut self, point: &mut Self::Point, prices: &[f64], set: &mut WorkingSet) {
        self.working_set(point, prices, set);
    }

    /// By how much hᵢ may exceed εᵢ at a feasible point.
    fn tolerance(&self, constraint: usize) -> f64 {
        1e-8 * self.budgets()[constraint].abs() + 1e-12
    }

    /// Whether to stop now; asked before each trial point.
    fn interrupted(&self) -> bool {
        false
    }

    /// Whether `point` keeps every budget.
    fn is_feasible(&self, point: &Self::Point) -> bool {
        let pairs = self.values(point).constraints.iter().zip(self.budgets());
        pairs
            .enumerate()
            .all(|(i, (value, budget))| value - budget <= self.tolerance(i))
    }
}

/// The objective and the constraints at one point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    /// f(θ), to be maximised.
    pub objective: f64,
    /// Each hᵢ(θ).
    pub constraints: Vec<f64>,
}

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

/// The choices of an [`Ascent`].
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
