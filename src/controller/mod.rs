//! Finite-state controllers: what they are, what they are worth, and how to run them.

pub(crate) mod chain;
mod evaluate;
pub(crate) mod evaluation;
pub mod inspect;
mod policy;
mod runner;
mod shielded;

pub use evaluate::{evaluate, node_visits};
pub use evaluation::{CostValue, Evaluation, Fault};
pub use policy::{Choice, Controller, Distribution, Node};
pub(crate) use policy::{OTHER_MODEL, are_certain, check_steps, validate_distribution};
pub use runner::Runner;
