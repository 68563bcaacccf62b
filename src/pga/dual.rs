//! The dual function of a step's quadratic program, with its derivatives.
//!
//! At multipliers λ each block is a projection onto its simplex, θ(λ) = Proj(target − α Σ λᵢqᵢ).
//! The dual function is concave and piecewise quadratic on the box 0 ≤ λ ≤ caps. Its gradient is the
//! linearised excess g(λ) = excess + Σ_blocks w qᵀθ(λ). While the supports stay the same, a block
//! moves by −α times qᵢ less its mean over the support, so its curvature is
//!
//! ```text
//! H = α Σ_blocks w Σ_support (q − q̄)(q − q̄)ᵀ
//! ```

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::qp::{Projected, Qp};
use super::simplex;

/// The rounding of a sum, as a share of the sizes of its terms: some fifty units in the last place.
const ROUNDING: f64 = 1e-14;

pub(super) struct Dual<'a> {
    pub qp: &'a Qp<'a>,
    /// λ and θ(λ)
    pub answer: &'a mut Projected,
    /// The dual function, less a constant.
    pub value: f64,
    /// g
    pub gradient: DVector<f64>,
    /// The diagonal of H if every entry but the outliers were in the support.
    pub full_curvature: Vec<f64>,
    /// The rounding to expect in each gᵢ.
    noise: Vec<f64>,
    /// The positive entries of θ(λ), block after block, and then unused room.
    support: Vec<(usize, f64)>,
    /// The weight and the part of `support` of each block that is not at a vertex.
    mixed: Vec<(f64, Range<usize>)>,
}

impl<'a> Dual<'a> {
    /// The dual function at the first guess in `answer`.
    pub fn new(qp: &'a Qp<'a>, answer: &'a mut Projected) -> Self {
        let count = qp.excess.len();
        let mut full_curvature = vec![0.0; count];
        qp.set.for_each_scaled_slope(|i, weight, slope| {
            full_curvature[i] += qp.length * weight * slope * slope;
        });
        for (i, price) in answer.prices.iter_mut().enumerate() {
            *price = match (full_curvature[i] > 0.0, qp.excess[i] > 0.0) {
                (true, _) => price.clamp(0.0, qp.caps[i]),
                (false, true) => qp.caps[i],
                (false, false) => 0.0,
            };
        }
        let mut dual = Self {
            qp,
            answer,
            value: 0.0,
            gradient: DVector::zeros(count),
            full_curvature,
            noise: vec![0.0; count],
            support: vec![(0, 0.0); qp.target.len()],
            mixed: Vec::new(),
        };
        dual.evaluate();
        dual
    }

    /// Computes θ, the value and g at the current multipliers.
    pub fn evaluate(&mut self) {
        // The usual numbers of budgets each get a copy whose inner loops are unrolled.
        match self.noise.len() {
            1 => self.evaluate_with(1),
            2 => self.evaluate_with(2),
            3 => self.evaluate_with(3),
            4 => self.evaluate_with(4),
            5 => self.evaluate_with(5),
            count => self.evaluate_with(count),
        }
    }

    #[inline(always)]
    fn evaluate_with(&mut self, count: usize) {
        let (qp, Projected { theta, prices }) = (self.qp, &mut *self.answer);
        qp.pull_target(&prices[..count], 0..theta.len(), theta);
        let gradient = &mut self.gradient.as_mut_slice()[..count];
        let noise = &mut self.noise[..count];
        gradient.fill(0.0);
        noise.fill(0.0);
        self.mixed.clear();
        let (mut distance, mut end) = (0.0, 0);
        for (weight, entries) in qp.set.blocks() {
            let first = end;
            end += simplex::project_sparse(
                &theta[entries.clone()],
                entries.start,
                &mut self.support[first..],
            );
            if weight == 0.0 {
                continue;
            }
            for &(entry, probability) in &self.support[first..end] {
                let slopes = &qp.set.slopes[entry * count..][..count];
                let mass = weight * probability;
                distance += mass * (0.5 * probability - qp.target[entry]);
                for i in 0..count {
                    gradient[i] += mass * slopes[i];
                    noise[i] += weight * slopes[i].abs();
                }
            }
            if end - first > 1 {
                self.mixed.push((weight, first..end));
            }
        }
        theta.fill(0.0);
        for &(entry, probability) in &self.support[..end] {
            theta[entry] = probability;
        }
        self.value = distance / qp.length;
        for i in 0..count {
            gradient[i] += qp.excess[i];
            self.value += prices[i] * gradient[i];
        }
    }

    /// Whether multiplier `i` rests on a side of the box that its gradient pushes against.
    pub fn is_held(&self, i: usize) -> bool {
        let (price, push) = (self.answer.prices[i], self.gradient[i]);
        (price <= 0.0 && push <= 0.0) || (price >= self.qp.caps[i] && push >= 0.0)
    }

    pub fn is_optimal(&self) -> bool {
        let settled = |i: usize| self.gradient[i].abs() <= ROUNDING * self.noise[i];
        (0..self.noise.len()).all(|i| self.is_held(i) || settled(i))
    }

    /// The rows and columns `free` of H, as DDᵀ with a column of D for each entry of a mixed block.
    pub fn curvature(&self, free: &[usize]) -> DMatrix<f64> {
        let columns = self.mixed.iter().map(|(_, support)| support.len()).sum();
        let mut deviations = Vec::with_capacity(free.len() * columns);
        let mut means = vec![0.0; free.len()];
        for (weight, support) in &self.mixed {
            let support = &self.support[support.clone()];
            let rows = support
                .iter()
                .map(|&(entry, _)| self.qp.set.slopes_of(entry));
            let (share, root) = (1.0 / support.len() as f64, (self.qp.length * weight).sqrt());
            for (mean, &i) in means.iter_mut().zip(free) {
                *mean = share * rows.clone().map(|slopes| slopes[i]).sum::<f64>();
            }
            for slopes in rows {
                deviations.extend(
                    free.iter()
                        .zip(&means)
                        .map(|(&i, mean)| root * (slopes[i] - mean)),
                );
            }
        }
        let deviations = DMatrix::from_vec(free.len(), columns, deviations).transpose();
        deviations.tr_mul(&deviations)
    }

    /// pᵀHp
    pub fn curvature_along(&self, direction: &[f64]) -> f64 {
        let mut total = 0.0;
        for (weight, support) in &self.mixed {
            let mut rates = self.support[support.clone()].iter().map(|&(entry, _)| {
                let pairs = self.qp.set.slopes_of(entry).iter().zip(direction);
                pairs.map(|(slope, pace)| slope * pace).sum::<f64>()
            });
            // Measured from the first rate, the sum of squares loses no digits to the mean.
            let first = rates.next().unwrap_or_default();
            let (sum, squares) = rates.fold((0.0, 0.0), |(sum, squares), rate| {
                (sum + rate - first, squares + (rate - first).powi(2))
            });
            total += weight * (squares - sum * sum / support.len() as f64);
        }
        self.qp.length * total
    }
}
