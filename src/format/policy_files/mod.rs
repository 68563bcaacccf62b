//! Policy files: `pga-controller`, `pga-team` and `pga-automata`.

mod controller;
mod file;
mod json;
#[cfg(feature = "learn")]
mod learned;
mod nodes;
mod saved;
mod team;

pub use file::PolicyFile;
pub use saved::SavedPolicy;
