//! The whole job, for one agent and for teams alike: solve, evaluate, simulate and sweep.
//!
//! A [`Task`] is a model with its goals, and a [`Policy`] is a controller or a team's policy.
//! The command and the Python package are written on these two.
//!
//! ```
//! use pga_pomdp::format::{ModelOptions, read_model};
//! use pga_pomdp::search::Options;
//! use pga_pomdp::task::Task;
//!
//! let model = read_model("problems/two-roads.cpomdp", &ModelOptions::default())?;
//! let task = Task::new(model).avoiding(&["accident"], 0.05)?;
//! let solution = task.solve(&Options::default(), None, &())?;
//! assert!((solution.report.value - 4.75).abs() < 1e-4);
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod actors;
mod best_start;
mod definition;
mod effort;
pub mod fleet;
mod frontier;
mod job;
pub(crate) mod pairs;
mod policy;
mod simulate;
mod sweep;
mod team_goals;

pub use crate::model::AVOID;
pub use definition::{Branch, Task};
pub use job::Job;
pub use policy::Policy;
pub use simulate::{CostSample, Sample, Simulation, SimulationOptions, Step};
pub use sweep::{Sweep, evenly_spaced};
