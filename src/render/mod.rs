//! Results for people and for other programs: charts, pictures and exports of a policy.

mod chart;
mod curves;
mod export;
#[cfg(feature = "learn")]
mod learning_curve;
mod picture;
mod words;

pub use curves::{convergence_svg, projections_svg, sweep_csv, sweep_svg};
pub use export::{Export, ExportFormat, export};
#[cfg(feature = "learn")]
pub use learning_curve::learning_svg;
pub use words::rounded;
