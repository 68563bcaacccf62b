//! GMRES with elimination to fall back on.

use super::elimination::{self, eliminate};
use super::gmres::Gmres;
use super::tolerances::{EXACT, PATIENCE, check_converged};
use crate::Result;
use crate::numeric::simd::{Pack, flat, flat_mut, packed};
use crate::numeric::sparse::Rows;

/// Solves a chain's `system`, and tells whether that converged. It is iterated for as long as `patience` passes
/// gain a digit, and is then eliminated. If it is too large for that, the iteration goes on without a limit.
///
/// Both steps tell whether they converged, and `eliminate` gives `None` for a system that is too large.
pub(crate) fn iterate_or_eliminate<System>(
    system: &mut System,
    patience: usize,
    iterate: impl Fn(&mut System, usize) -> bool,
    eliminate: impl FnOnce(&mut System) -> Option<bool>,
) -> bool {
    iterate(system, patience) || eliminate(system).unwrap_or_else(|| iterate(system, usize::MAX))
}

/// Solves x = c + Gx exactly, for a G that is written out.
pub(crate) fn fixed_point(moves: &Rows, constant: &[f64]) -> Result<Vec<f64>> {
    let (order, mut solution) = (elimination::order(moves), packed(constant));
    let gauss_seidel = |packs: &mut [Pack], affine: bool| {
        let x = flat_mut(packs);
        for row in order.iter().map(|&row| row as usize) {
            x[row] = moves.product(row, x) + if affine { constant[row] } else { 0.0 };
        }
    };
    check_converged(iterate_or_eliminate(
        &mut solution,
        PATIENCE,
        |x, patience| {
            Gmres::default()
                .solve(x, EXACT, patience, gauss_seidel)
                .converged
        },
        |x| Some(eliminate(moves, constant, &mut flat_mut(x)[..constant.len()]).converged),
    ))?;
    Ok(flat(&solution)[..constant.len()].to_vec())
}
