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
//! use pga_pomdp::{ModelOptions, Options, Status};
//!
//! let model = pga_pomdp::read_model("problems/tiger.cpomdp", &ModelOptions::default())?;
//! let solution = pga_pomdp::solve(&model, &Options::default())?;
//! assert_eq!(solution.report.status, Status::Feasible);
//! println!("{} with {} nodes", solution.report.value, solution.report.nodes);
//! # Ok::<(), pga_pomdp::Error>(())
//! ```
//!
//! [`solve`] and [`evaluate`] serve one agent and a team alike. A model comes from a
//! [file](read_model), from a [builder](model::ModelBuilder), or from a [function](model::function).
//! The library never prints and installs no signal handler: a solve reports to an [`Observer`].
//!
//! | Cargo feature | Adds | Default |
//! |---|---|---|
//! | `cli` | The `pga` command | Yes |
//! | `plot` | Charts as SVG, and a sweep as CSV | Yes |
//! | `learn` | Learning from episodes, with neural networks | No |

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
pub mod render;
mod run;
pub mod search;
pub mod task;
pub mod team;

pub use controller::{CostValue, Evaluation};
pub use error::{Error, Place, Result};
pub use format::{ModelOptions, read_model};
pub use model::Model;
pub use run::{CostReport, Observer, Options, Progress, Report, Solution, Status, Stop};
pub use task::Policy;

/// Finds a policy that keeps the model's budgets and has a high value, for one agent or a team.
pub fn solve(model: &Model, options: &Options) -> Result<Solution<Policy>> {
    solve_with(model, options, None, &())
}

/// Like [`solve`], from the policy `init` if there is one, and reporting to `observer`.
pub fn solve_with(
    model: &Model,
    options: &Options,
    init: Option<&Policy>,
    observer: &dyn Observer,
) -> Result<Solution<Policy>> {
    task::Task::new(model.clone()).solve(options, init, observer)
}

/// Computes a policy's exact value and costs, which are those that [`solve`] reports for it.
pub fn evaluate(model: &Model, policy: &Policy) -> Result<Evaluation> {
    task::Task::new(model.clone()).evaluate(policy)
}

/// The manual's examples are run as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
struct Manual;
