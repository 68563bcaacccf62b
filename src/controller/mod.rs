//! Finite-state controllers: what they are, what they are worth, and how to run them.

pub(crate) mod chain;
mod evaluate;
pub(crate) mod evaluation;
pub mod inspect;
mod node;
mod policy;
mod runner;
mod shielded;
mod sparse_choice;

pub use evaluate::{evaluate, node_visits};
pub use evaluation::{CostValue, Evaluation, Fault};
pub use node::{Choice, Distribution, Node};
pub(crate) use node::{are_certain, validate_distribution};
pub use policy::Controller;
pub(crate) use policy::{OTHER_MODEL, check_steps};
pub use runner::Runner;
pub(crate) use sparse_choice::SparseChoice;
