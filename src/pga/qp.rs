//! The quadratic program of one step.

use std::ops::Range;

use super::working_set::WorkingSet;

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
    /// −∞ keeps an entry at 0.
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
    /// Sets these entries of `theta` to target − α Σ λᵢqᵢ, whose projection onto the simplices is
    /// the solution at multipliers λ.
    #[inline(always)]
    pub(super) fn pull_target(&self, prices: &[f64], entries: Range<usize>, theta: &mut [f64]) {
        let (count, theta) = (prices.len(), &mut theta[entries.clone()]);
        theta.copy_from_slice(&self.target[entries.clone()]);
        if prices.iter().all(|&price| price == 0.0) {
            return;
        }
        let rows = self.set.slopes[entries.start * count..].chunks_exact(count);
        for (value, slopes) in theta.iter_mut().zip(rows) {
            let priced: f64 = slopes
                .iter()
                .zip(prices)
                .map(|(slope, price)| slope * price)
                .sum();
            *value -= self.length * priced;
        }
    }
}

/// Sets `target` to θ + αW⁻¹∇f.
pub(crate) fn aim(set: &WorkingSet, length: f64, target: &mut Vec<f64>) {
    target.clear();
    let pairs = set.theta.iter().zip(&set.gains);
    target.extend(pairs.map(|(theta, gain)| theta + length * gain));
}
