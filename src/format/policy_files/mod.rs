//! Policy files: `pga-controller`, `pga-team` and `pga-automata`.

mod controller;
mod file;
mod folder;
mod json;
#[cfg(feature = "learn")]
mod learned;
mod nodes;
mod saved;
mod team;

pub use file::PolicyFile;
pub use folder::{check_folder, member_path, write_policies};
pub use saved::SavedPolicy;
