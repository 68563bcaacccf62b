//! The quadratic program of one step.

use super::{WorkingSet, full, reduced, simplex};
use std::ops::Range;

/// With s the amounts by which the linearised rows are relaxed:
///
/// ```text
/// minimise ‖θ − target‖²_W / 2α + capsᵀs   subject to   Jθ = 1,  θ, s ≥ 0,  excessᵢ + ∇hᵢᵀθ ≤ sᵢ
/// ```
///
/// The relaxation gives every program a solution, and is 0 unless a multiplier reaches its cap.
#[derive(Clone, Copy)]
pub(crate) struct Qp<'a> {
    /// Centred, so that ∇hᵢᵀθ is the change from the set's own θ.
    pub set: &'a WorkingSet,
    pub target: &'a [f64],
    /// α
    pub length: f64,
    /// hᵢ − εᵢ at the set's own θ.
    pub excess: &'a [f64],
    pub caps: &'a [f64],
}

/// The solution of a [`Qp`]. On entry its prices are a first guess.
#[derive(Clone, Debug, Default)]
pub(crate) struct Projected {
    pub theta: Vec<f64>,
    /// The multipliers λ of the linearised rows, in units of f per unit of hᵢ.
    pub prices: Vec<f64>,
}

impl Qp<'_> {
    /// Solves through the multipliers. This always succeeds.
    pub fn solve_reduced(&self, answer: &mut Projected) {
        answer.theta.resize(self.target.len(), 0.0);
        reduced::solve(self, answer);
    }

    /// Gives the whole program to Clarabel, and tells whether it succeeded before `stop` said so.
    pub fn solve_full(&self, answer: &mut Projected, stop: &dyn Fn() -> bool) -> bool {
        answer.theta.resize(self.target.len(), 0.0);
        full::solve(self, answer, stop).is_some()
    }

    /// One block's solution at given multipliers: Proj(target − α Σ λᵢ qᵢ).
    pub(super) fn project_block(&self, entries: Range<usize>, prices: &[f64], theta: &mut [f64]) {
        let width = prices.len();
        let block = &mut theta[entries.clone()];
        block.copy_from_slice(&self.target[entries.clone()]);
        let slopes = &self.set.slopes[entries.start * width..entries.end * width];
        for (i, price) in prices.iter().enumerate().filter(|(_, price)| **price > 0.0) {
            let pull = self.length * price;
            for (entry, value) in block.iter_mut().enumerate() {
                *value -= pull * slopes[entry * width + i];
            }
        }
        simplex::project(block);
    }
}

/// Sets `target` to θ + αW⁻¹∇f.
pub(crate) fn aim(set: &WorkingSet, length: f64, target: &mut Vec<f64>) {
    target.clear();
    let pairs = set.theta.iter().zip(&set.gains);
    target.extend(pairs.map(|(theta, gain)| theta + length * gain));
}
