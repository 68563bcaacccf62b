//! The `full` projection: J and the linearised rows as one sparse program.

use nalgebra_sparse::CooMatrix;

use super::qp::{Projected, Qp};
use crate::numeric::conic::Program;

/// An interior point is off by about the root of its gap where the solution is degenerate.
const TOLERANCE: f64 = 1e-14;
/// Clarabel never returns an exact zero; less than this stands for one.
const ZERO: f64 = 1e-9;

/// Tries the rows as they are, and relaxes them only if that needs a multiplier above its cap:
/// the large costs of the relaxation would spoil the scaling of a program that has no use for it.
pub(super) fn solve(qp: &Qp, answer: &mut Projected, stop: &dyn Fn() -> bool) -> Option<()> {
    let within_caps = |answer: &Projected| answer.prices.iter().zip(qp.caps).all(|(p, c)| p <= c);
    if attempt(qp, false, answer, stop).is_none() || !within_caps(answer) {
        (!stop()).then(|| attempt(qp, true, answer, stop))??;
    }
    for (price, cap) in answer.prices.iter_mut().zip(qp.caps) {
        if *price > cap * (1.0 - 1e-6) {
            *price = *cap;
        }
    }
    for (_, entries) in qp.set.blocks().filter(|(weight, _)| *weight == 0.0) {
        qp.project_block(entries, &answer.prices, &mut answer.theta);
    }
    Some(())
}

fn attempt(qp: &Qp, relaxed: bool, answer: &mut Projected, stop: &dyn Fn() -> bool) -> Option<()> {
    let scales = row_scales(qp);
    let program = assemble(qp, &scales, relaxed);
    if program.linear.is_empty() {
        answer.prices.fill(0.0);
        return (scales.is_empty() || qp.excess.iter().all(|&e| e <= 0.0)).then_some(());
    }
    let optimum = program.solve_unless(TOLERANCE, stop)?;
    let mut solved = optimum.point.iter();
    for (_, entries) in qp.set.blocks().filter(|(weight, _)| *weight > 0.0) {
        let block = &mut answer.theta[entries];
        for (entry, &value) in block.iter_mut().zip(&mut solved) {
            *entry = if value > ZERO { value } else { 0.0 };
        }
        let sum: f64 = block.iter().sum();
        block.iter_mut().for_each(|entry| *entry /= sum);
    }
    let multipliers = &optimum.multipliers[program.equalities..];
    for ((price, multiplier), scale) in answer.prices.iter_mut().zip(multipliers).zip(scales) {
        *price = multiplier / (scale * qp.length);
    }
    answer.theta.iter().all(|v| v.is_finite()).then_some(())
}

/// The largest coefficient of each linearised row, by which the row is divided.
fn row_scales(qp: &Qp) -> Vec<f64> {
    let mut scales = vec![0.0_f64; qp.excess.len()];
    for (weight, entries) in qp.set.blocks() {
        for entry in entries {
            for (scale, slope) in scales.iter_mut().zip(qp.set.slopes_of(entry)) {
                *scale = scale.max((weight * slope).abs());
            }
        }
    }
    let usable = |scale: f64| if scale > 0.0 { scale } else { 1.0 };
    scales.into_iter().map(usable).collect()
}

/// Columns: the entries of weighted blocks, then the relaxations. Rows: J, the linearised
/// constraints, then a sign row for each column. The objective is α times that of the [`Qp`].
fn assemble(qp: &Qp, scales: &[f64], relaxed: bool) -> Program {
    let blocks: Vec<_> = qp.set.blocks().filter(|(w, _)| *w > 0.0).collect();
    let entries: usize = blocks.iter().map(|(_, entries)| entries.len()).sum();
    let columns = entries + if relaxed { scales.len() } else { 0 };
    let first_sign = blocks.len() + scales.len();
    let mut quadratic = CooMatrix::new(columns, columns);
    let mut rows = CooMatrix::new(first_sign + columns, columns);
    let mut linear = Vec::with_capacity(columns);
    for (block, (weight, entries)) in blocks.iter().cloned().enumerate() {
        let top = qp.target[entries.clone()]
            .iter()
            .fold(f64::MIN, |a, &b| a.max(b));
        for entry in entries {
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
    Program {
        quadratic,
        linear,
        rows,
        limits,
        equalities: blocks.len(),
    }
}
