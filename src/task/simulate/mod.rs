//! Sampling episodes, to see what an expectation hides.

mod sampling;
mod world;

pub use sampling::{CostSample, Sample, Simulation, SimulationOptions};
pub use world::Step;
