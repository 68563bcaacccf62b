//! The restricted master problem of column generation: the best lotteries between known policies.
//!
//! Each member k has columns j, which are policies with an exact reward rⱼ and costs cⱼ, and it has
//! nₖ copies. With yⱼ the expected number of copies that run column j,
//!
//! ```text
//! maximise Σ yⱼrⱼ   subject to   Σ_{j of k} yⱼ = nₖ,   Σ yⱼcⱼ ≤ limits,   y ≥ 0.
//! ```

mod key_costs;
mod problem;
mod simplex;
#[cfg(test)]
mod tests;

pub(crate) use problem::{MasterColumn, MasterSolution, RestrictedMaster};
