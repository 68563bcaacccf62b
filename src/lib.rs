//! Small finite-state controllers for constrained POMDPs and Dec-POMDPs, with exact values.
//!
//! A [model](model::Model) has states s, actions a and observations o, a reward r, costs cᵢ with
//! budgets εᵢ, and a discount γ. A [controller](controller::Controller) has nodes x: it takes action a
//! with probability Ψ(a|x), sees o, and moves to node x′ with probability η(x′|x,a,o). θ stacks Ψ, η
//! and the distribution of the first node. With T_θ the chain that θ makes on the pairs (x, s), and β
//! its start, the problem is
//!
//! ```text
//! maximise f(θ) = βᵀZ⁻¹r_θ   subject to   hᵢ(θ) = βᵀZ⁻¹cᵢ,θ ≤ εᵢ,   where Z = I − γT_θ
//! ```
//!
//! ```
//! use pga_pomdp::format::{ModelOptions, read_model};
//! use pga_pomdp::search::{Options, Status, solve};
//!
//! let model = read_model("problems/tiger.cpomdp", &ModelOptions::default())?;
//! let solution = solve(&model, &Options::default())?;
//! assert_eq!(solution.report.status, Status::Feasible);
//! println!("{} with {} nodes", solution.report.value, solution.report.nodes);
//! # Ok::<(), pga_pomdp::Error>(())
//! ```
//!
//! The library never prints and installs no signal handler: a solve reports to an
//! [observer](search::Observer).

// So that unit tests can share a generator with the integration tests.
#[cfg(test)]
extern crate self as pga_pomdp;

pub mod bound;
pub mod controller;
mod error;
pub mod format;
#[cfg(feature = "learn")]
pub mod learn;
pub mod model;
mod numeric;
pub mod pga;
#[cfg(feature = "python")]
mod python;
mod render;
mod run;
pub mod search;
pub mod task;
pub mod team;

pub use error::{Error, Place, Result};

/// The manual's examples are run as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
struct Manual;
