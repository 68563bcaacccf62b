//! What every solve shares: its options, its observer, when it stops, how policies are ranked, and its report.

mod context;
mod interruption;
mod master;
mod options;
mod rank;
mod report;
mod restarts;

pub(crate) use context::Context;
pub(crate) use interruption::InterruptionOnly;
pub(crate) use master::{MasterColumn, MasterSolution, RestrictedMaster};
pub(crate) use options::JOBS;
pub(crate) use options::on_threads;
pub use options::{Method, Options};
pub(crate) use rank::Rank;
pub use report::{CostReport, Observer, Progress, Report, Solution, Status, Stop};
pub(crate) use restarts::{best_of, best_of_restarts, side_by_side};
