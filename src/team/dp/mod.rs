//! The coordinator's dynamic program, with a choice of compressions.
//!
//! ```text
//! V(z⁰) = max over prescriptions λ of  E[r | z⁰,λ] + γ Σ P(o⁰ | z⁰,λ)·V(φ⁰(z⁰,λ,o⁰))
//! ```
//!
//! The five algorithms of Kao and Subramanian (2022) differ only in what λ ranges over and what z⁰
//! keeps. Under budgets the same states and prescriptions make a linear program.

mod decision;
mod errors;

mod graph;
mod moves;
mod program;
mod size;
mod state;

pub use errors::{Errors, PaperGaps};
pub use program::{Program, ProgramReport, ProgramSolution};
