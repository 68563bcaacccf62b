//! Results for people and for other programs: charts, pictures and exports of a policy.

mod c;
#[cfg(feature = "plot")]
mod chart;
#[cfg(feature = "plot")]
mod curves;
mod export;
#[cfg(all(feature = "learn", feature = "plot"))]
mod learning_curve;
mod markdown;
mod markov_chain;
mod other_solvers;
mod outline;
mod picture;
mod words;

#[cfg(feature = "plot")]
pub use curves::{convergence_svg, projections_svg, sweep_csv, sweep_svg};
pub use export::{Export, ExportFormat, ExportOptions, export, export_with};
#[cfg(all(feature = "learn", feature = "plot"))]
pub use learning_curve::learning_svg;
pub use words::rounded;
