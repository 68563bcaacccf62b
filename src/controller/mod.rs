//! Finite-state controllers: what they are, what they are worth, and how to run them.

pub(crate) mod chain;
pub(crate) mod evaluate;
pub mod inspect;
mod policy;
mod runner;

pub use evaluate::{CostValue, Evaluation, evaluate, node_visits};
pub use policy::{Choice, Controller, Distribution, Node};
pub(crate) use policy::{OTHER_MODEL, are_certain, check_steps, validate_distribution};
pub use runner::Runner;
