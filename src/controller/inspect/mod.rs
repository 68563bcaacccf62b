//! A controller's values, occupancies and gradients, for use in other solvers.
//!
//! Everything here is exact, and indexed by the model's own states and the controller's own nodes.
//! Lists over *payoffs* hold the objective, in the model's sense, and then each of
//! [`Model::limit_names`](crate::model::Model::limit_names). Long-run averages are not covered.
//!
//! ```
//! use pga_pomdp::controller::inspect::{Linearization, Support, node_values};
//! use pga_pomdp::{ModelOptions, Options, read_model, solve};
//!
//! let model = read_model("problems/tiger.cpomdp", &ModelOptions::default())?;
//! let solution = solve(&model, &Options::default())?;
//! let controller = solution.policy.controller()?;
//!
//! let reward = &node_values(&model, controller)?[0];
//! assert!((reward.total - solution.report.value).abs() < 1e-9);
//! println!("V(node 0, state 1) = {}", reward.values[1]);
//!
//! let at = Linearization::new(&model, controller, Support::All)?;
//! assert_eq!(at.gradients[0].len(), at.theta.len());
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod gradient;
mod layout;
mod pair_chain;

pub use gradient::Linearization;
pub use layout::{Parameter, Support};
pub use pair_chain::{NodeValues, node_values};
