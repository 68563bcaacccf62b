//! The linear systems x = c + Gx of a Markov chain.
//!
//! GMRES on a Gauss–Seidel pass needs no matrix, and settles most chains in a few dozen passes. But
//! each pass carries news only a step or so, and a long cycle under a discount near 1 defeats it.
//! Such a chain is written out and [eliminated](eliminate).

mod absorbing;
mod elimination;
mod gmres;
mod solve;
mod tolerances;

pub(crate) use absorbing::{AbsorbingChain, FEW_STEPS, MOST_STEPS, stationary};
pub(crate) use elimination::{Factors, eliminate, eliminate_until};
pub(crate) use gmres::Gmres;
pub(crate) use solve::{fixed_point, iterate_or_eliminate};
pub(crate) use tolerances::{EXACT, HaltCheck, MOST_ENTRIES, PATIENCE, check_converged};
