//! Learning a team's policy from episodes alone. This needs the cargo feature `learn`.
//!
//! The learner plays a [`Simulator`], and sees nothing else of the problem.
//!
//! 1. Recurrent networks learn to compress the common and the private histories, and policy
//!    networks learn to act on them: Algorithm 6 of Kao and Subramanian (2022).
//! 2. The compressions are quantised into finite automata, and counting what follows each
//!    combination of their states gives an estimated model.
//! 3. [`team::solve_with`](crate::team::solve_with) improves the networks' policy on that model,
//!    whose counts are then refreshed with episodes of the improved policy, for a few rounds.
//! 4. The result is chosen on new episodes, with a margin on each budget, and measured on others.
//!
//! ```
//! use pga_pomdp::learn::{Options, Outcome, Setting, Simulator, learn};
//! use pga_pomdp::model::Agent;
//!
//! /// Two agents are paid when exactly one of them speaks.
//! struct Manners;
//!
//! impl Simulator for Manners {
//!     fn setting(&self) -> Setting {
//!         let agent = |name| Agent::new(name, ["listen", "speak"], 1);
//!         Setting::new(vec![agent("left"), agent("right")], 3)
//!     }
//!
//!     fn reset(&mut self, _seed: u64) -> pga_pomdp::Result<()> {
//!         Ok(())
//!     }
//!
//!     fn step(&mut self, actions: &[usize], outcome: &mut Outcome) -> pga_pomdp::Result<()> {
//!         outcome.reward = f64::from(actions[0] != actions[1]);
//!         Ok(())
//!     }
//! }
//!
//! let options = Options { episodes: Some(5_000), ..Options::default() };
//! assert_eq!(learn(&mut Manners, &options)?.report.estimate.mean, 3.0);
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod actor;
mod automaton;
mod distil;
mod episode;
mod errors;
mod estimate;
mod exact;
mod layer;
mod loss;
mod metric;
mod model_simulator;
mod networks;
mod options;
mod planning;
mod quantise;
mod report;
mod run;
mod sampler;
mod simulator;
mod statistics;
mod task;
mod training;

pub use exact::ExactReport;
pub use model_simulator::{ModelSimulator, learn_model};
pub use options::Options;
pub use report::{
    CompressionErrors, CostEstimate, CurvePoint, Estimate, Learned, LearningObserver,
    LearningReport, LearningStage,
};
pub use report::{LearningObserver as Observer, LearningReport as Report, LearningStage as Stage};
pub use run::{learn, learn_with};
pub use simulator::{Budget, Outcome, Setting, Simulator};
