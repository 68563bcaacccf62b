//! Exact solves of a chain that is written out.

use super::elimination::{self, eliminate};
use super::gmres::Gmres;
use super::tolerances::{EXACT, PATIENCE, check_converged};
use crate::Result;
use crate::numeric::simd::{flat, flat_mut, packed};
use crate::numeric::sparse::Rows;

/// Solves x = c + Gx exactly, for a G that is written out.
pub(crate) fn fixed_point(moves: &Rows, constant: &[f64]) -> Result<Vec<f64>> {
    let (order, mut packs) = (elimination::order(moves), packed(constant));
    let run = Gmres::default().solve(&mut packs, EXACT, PATIENCE, |packs, affine| {
        let x = flat_mut(packs);
        for row in order.iter().map(|&row| row as usize) {
            x[row] = moves.product(row, x) + if affine { constant[row] } else { 0.0 };
        }
    });
    let mut solution = flat(&packs)[..constant.len()].to_vec();
    check_converged(run.converged || eliminate(moves, constant, &mut solution).converged)?;
    Ok(solution)
}
