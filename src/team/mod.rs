//! Teams: several agents with one reward, each of whom sees only its own observations.
//!
//! What all agents can deduce from their own observations is the [`CommonSignal`]. A *coordinator*
//! who knows only that chooses *prescriptions*, which map each agent's private state to its action.
//! A [`TeamPolicy`] is the coordinator's automaton together with one private automaton an agent.
//! [`solve`] finds one under the model's budgets, [`evaluate`] computes its exact value, and an
//! [`AgentRunner`] plays one agent's part. [`Sharing`] lets agents learn each other's past late.
//!
//! For short horizons, a [`Program`] finds the optimum under a chosen [`compression`] of the
//! histories and measures its errors. A [`Coordinator`] is the coordinator's problem as an ordinary
//! model, and a [`PrescriptionSolver`] is any way of solving it.
//!
//! ```
//! use pga_pomdp::format::{ModelOptions, read_model};
//! use pga_pomdp::search::Options;
//! use pga_pomdp::team::{self, AgentRunner};
//!
//! let model = read_model("problems/cards.dpomdp", &ModelOptions::default())?;
//! let solution = team::solve(&model, &Options::default())?;
//! assert_eq!(team::evaluate(&model, &solution.policy)?.value, solution.report.value);
//!
//! let mut first = AgentRunner::new(&solution.policy, 0, 7)?;
//! let action = first.act()?;
//! first.observe(0)?;
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod bounds;
mod budgets;
mod centralised;
mod column_generation;
mod columns;
pub mod compression;
mod coordinator;
mod delay;
mod dp;
mod dynamics;
mod enumeration;
mod evaluate;
mod factored;
mod fingerprint;
mod fixed_memory;
mod gradient_steps;
mod incumbent;
mod joint;
mod occupancy;
mod policy;
mod prescription_solver;
mod proof;

mod prescription;
mod runner;
mod search;

mod signal;
mod solve;
mod stopping;
mod tuning;

pub use compression::{Automata, Automaton};
pub use coordinator::Coordinator;
pub use delay::{SharedStep, Sharing};
pub use dp::{Errors, PaperGaps, Program, ProgramReport, ProgramSolution};
pub use evaluate::evaluate;
pub use policy::{AgentPolicy, CommonState, Start, TeamPolicy};
pub use prescription_solver::{
    CompressedSolution, DynamicProgramming, GradientAscent, PrescriptionSolver,
};
pub use runner::AgentRunner;
pub use signal::CommonSignal;
pub use solve::{solve, solve_with};

#[cfg(test)]
#[path = "../../tests/suite/random_team.rs"]
mod random;
