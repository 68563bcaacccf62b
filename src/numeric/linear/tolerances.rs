//! How far the linear solves go, and the error when one does not get there.

use crate::{Error, Result};

/// Asked between the passes of a long solve. Once it is true, the solve gives up as one that has not converged.
pub(crate) type HaltCheck<'a> = &'a (dyn Fn() -> bool + Sync);

/// The relative residual of a solve that goes on until rounding stops it.
pub(crate) const EXACT: f64 = 1e-15;
/// The passes that GMRES may take to gain a digit, where elimination could take over.
pub(crate) const PATIENCE: usize = 150;
/// The most entries of a chain that is written out to be eliminated.
pub(crate) const MOST_ENTRIES: usize = 30_000_000;

/// Requires that the solves behind a figure that will be reported have `converged`.
pub(crate) fn check_converged(converged: bool) -> Result<()> {
    match converged {
        true => Ok(()),
        false => Err(Error::no_convergence(
            "the policy's chain is too large and mixes too slowly to be evaluated exactly: lower the discount, or give a horizon",
        )),
    }
}
