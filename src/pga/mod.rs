//! Projected gradient ascent on a product of simplices, under smooth constraints.
//!
//! ```text
//! maximise f(θ)   subject to   Jθ = 1,  θ ≥ 0,  hᵢ(θ) ≤ εᵢ
//! ```
//!
//! θ is a row of *blocks*, each a probability distribution; J sums each block. A step of length α
//! solves a quadratic program in which W is diagonal and constant within a block:
//!
//! ```text
//! minimise ½‖θ − (θₖ + αW⁻¹∇f)‖²_W   subject to   Jθ = 1,  θ ≥ 0,  hᵢ(θₖ) + ∇hᵢᵀ(θ − θₖ) ≤ εᵢ
//! ```
//!
//! Nothing here knows of POMDPs. Implement [`Problem`] and hand it to [`Ascent::run`].

mod ascent;
mod box_newton;
mod dual;
mod full;
mod line_search;
mod merit;
pub(crate) mod nonlinear;
mod problem;
pub(crate) mod qp;
mod reduced;
mod settings;
mod simplex;
mod step;
#[cfg(test)]
mod tests;
mod tuning;
mod working_set;

pub use ascent::{Ascent, Outcome};
pub use problem::Problem;
pub use settings::{LineSearch, Projection, Settings};
pub use working_set::{Values, WorkingSet};
