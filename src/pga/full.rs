//! The `full` projection: J and the linearised rows as one sparse program.

use std::ops::Range;

use nalgebra_sparse::CooMatrix;

use super::qp::{Projected, Qp};
use super::simplex;
use crate::numeric::conic::QuadraticProgram;

/// An interior point is off by about the root of its gap where the solution is degenerate.
const TOLERANCE: f64 = 1e-14;
/// Clarabel never returns an exact zero; less than this stands for one.
const ZERO: f64 = 1e-9;
/// A multiplier within this share of its cap is at it; an interior point stops just short.
const AT_CAP: f64 = 1e-6;

impl Qp<'_> {
    /// Gives the whole program to Clarabel, and tells whether it succeeded before `stop` said so.
    ///
    /// The rows are tried as they are, and relaxed only if that needs a multiplier above its cap: the
    /// large costs of the relaxation would spoil the scaling of a program that has no use for it.
    pub fn solve_full(&self, answer: &mut Projected, stop: &dyn Fn() -> bool) -> bool {
        answer.theta.clear();
        answer.theta.resize(self.target.len(), 0.0);
        let unrelaxed = attempt(self, false, answer, stop).is_some()
            && answer
                .prices
                .iter()
                .zip(self.caps)
                .all(|(price, cap)| price <= cap);
        if !unrelaxed && (stop() || attempt(self, true, answer, stop).is_none()) {
            return false;
        }
        for (price, cap) in answer.prices.iter_mut().zip(self.caps) {
            if *price > cap * (1.0 - AT_CAP) {
                *price = *cap;
            }
        }
        for (_, entries) in self.set.blocks().filter(|(weight, _)| *weight == 0.0) {
            self.pull_target(&answer.prices, entries.clone(), &mut answer.theta);
            simplex::project(&mut answer.theta[entries]);
        }
        true
    }
}

/// The entries of a block that can be positive at some multipliers within the caps. Leaving out the
/// others keeps a huge penalty from spoiling Clarabel's scaling.
fn possible_entries(qp: &Qp, entries: Range<usize>) -> Vec<usize> {
    let pulled = |entry: usize, part: fn(f64, f64) -> f64| {
        let pairs = qp.set.slopes_of(entry).iter().zip(qp.caps);
        qp.target[entry]
            - qp.length
                * pairs
                    .map(|(slope, cap)| part(*slope, 0.0) * cap)
                    .sum::<f64>()
    };
    let least_top = entries
        .clone()
        .map(|entry| pulled(entry, f64::max))
        .fold(f64::MIN, f64::max);
    entries
        .filter(|&entry| pulled(entry, f64::min) >= least_top - 1.0)
        .collect()
}

fn attempt(qp: &Qp, relaxed: bool, answer: &mut Projected, stop: &dyn Fn() -> bool) -> Option<()> {
    let scales = row_scales(qp);
    let weighted = qp.set.blocks().filter(|(weight, _)| *weight > 0.0);
    let blocks: Vec<_> = weighted
        .map(|(weight, entries)| (weight, possible_entries(qp, entries)))
        .collect();
    let program = assemble(qp, &blocks, &scales, relaxed);
    if program.linear.is_empty() {
        answer.prices.fill(0.0);
        return (scales.is_empty() || qp.excess.iter().all(|&e| e <= 0.0)).then_some(());
    }
    let optimum = program.solve_unless(TOLERANCE, stop)?;
    let mut solved = optimum.point.iter();
    for (_, entries) in &blocks {
        for (&entry, &value) in entries.iter().zip(&mut solved) {
            answer.theta[entry] = if value > ZERO { value } else { 0.0 };
        }
        let sum: f64 = entries.iter().map(|&entry| answer.theta[entry]).sum();
        entries.iter().for_each(|&entry| answer.theta[entry] /= sum);
    }
    let multipliers = &optimum.multipliers[program.equalities..];
    for ((price, multiplier), scale) in answer.prices.iter_mut().zip(multipliers).zip(scales) {
        *price = multiplier / (scale * qp.length);
    }
    answer.theta.iter().all(|v| v.is_finite()).then_some(())
}

/// The largest coefficient of each linearised row, outliers aside, by which the row is divided.
fn row_scales(qp: &Qp) -> Vec<f64> {
    let mut scales = vec![0.0_f64; qp.excess.len()];
    qp.set
        .for_each_scaled_slope(|i, weight, slope| scales[i] = scales[i].max(weight * slope.abs()));
    let usable = |scale: f64| if scale > 0.0 { scale } else { 1.0 };
    scales.into_iter().map(usable).collect()
}

/// Columns: the entries of weighted blocks, then the relaxations. Rows: J, the linearised
/// constraints, then a sign row for each column. The objective is α times that of the [`Qp`].
fn assemble(
    qp: &Qp,
    blocks: &[(f64, Vec<usize>)],
    scales: &[f64],
    relaxed: bool,
) -> QuadraticProgram {
    let entries: usize = blocks.iter().map(|(_, entries)| entries.len()).sum();
    let columns = entries + if relaxed { scales.len() } else { 0 };
    let first_sign = blocks.len() + scales.len();
    let mut quadratic = CooMatrix::new(columns, columns);
    let mut rows = CooMatrix::new(first_sign + columns, columns);
    let mut linear = Vec::with_capacity(columns);
    for (block, &(weight, ref entries)) in blocks.iter().enumerate() {
        let top = entries
            .iter()
            .map(|&entry| qp.target[entry])
            .fold(f64::MIN, f64::max);
        for &entry in entries {
            let column = linear.len();
            quadratic.push(column, column, weight);
            linear.push(weight * (top - qp.target[entry]));
            rows.push(block, column, 1.0);
            for (i, slope) in qp.set.slopes_of(entry).iter().enumerate() {
                if *slope != 0.0 {
                    rows.push(blocks.len() + i, column, weight * slope / scales[i]);
                }
            }
        }
    }
    for (i, scale) in scales.iter().enumerate().filter(|_| relaxed) {
        rows.push(blocks.len() + i, entries + i, -1.0);
        linear.push(qp.length * qp.caps[i] * scale);
    }
    for column in 0..columns {
        rows.push(first_sign + column, column, -1.0);
    }
    let mut limits = vec![1.0; blocks.len()];
    limits.extend(qp.excess.iter().zip(scales).map(|(e, scale)| -e / scale));
    limits.resize(first_sign + columns, 0.0);
    QuadraticProgram {
        quadratic,
        linear,
        rows,
        limits,
        equalities: blocks.len(),
    }
}
