//! The linear systems x = c + Gx of a Markov chain.
//!
//! GMRES on a Gauss–Seidel sweep needs no matrix, and settles most chains in a few dozen sweeps. But
//! each sweep carries news only a step or so, and a long cycle under a discount near 1 defeats it.
//! Such a chain is written out and [eliminated](eliminate).

mod elimination;
mod gmres;

pub(crate) use elimination::eliminate;
pub(crate) use gmres::{Gmres, Run};

use crate::Result;
use crate::error::ensure;
use crate::numeric::simd::{flat, flat_mut, packed};
use crate::numeric::sparse::Rows;

/// The relative residual of a solve that goes on until rounding stops it.
pub(crate) const EXACT: f64 = 1e-15;
/// The sweeps that GMRES may take to gain a digit, where elimination could take over.
pub(crate) const PATIENCE: usize = 150;
/// The most entries of a chain that is written out to be eliminated.
pub(crate) const MOST_ENTRIES: usize = 30_000_000;

/// Requires that the solves behind a figure that will be reported have `converged`.
pub(crate) fn check_converged(converged: bool) -> Result<()> {
    ensure!(
        converged,
        "the policy's chain is too large and mixes too slowly to be evaluated exactly: lower the discount, or give a horizon"
    );
    Ok(())
}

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
