//! Many independent models under shared budgets, by column generation (Walraven and Spaan, 2018).
//!
//! At common prices λ each member maximises r − λᵀc on its own. A linear program then picks each member's
//! lottery between the policies found so far, and its duals are the next prices. At any prices, the members'
//! bounds add up to one for the fleet.
//!
//! ```
//! use pga_pomdp::task::fleet::{Fleet, Member};
//! use pga_pomdp::{ModelOptions, Options, Status, read_model};
//!
//! let model = read_model("problems/tiger.cpomdp", &ModelOptions::default())?;
//! let members = vec![Member { name: "tiger".into(), model, copies: 1000 }];
//! let fleet = Fleet::new(members, &[("listens".into(), 5000.0)])?;
//! let plan = fleet.solve(&Options::default(), &())?;
//! assert_eq!(plan.report.status, Status::Feasible);
//! # Ok::<(), pga_pomdp::Error>(())
//! ```

mod columns;
mod definition;
mod effort;
mod generation;
mod plan;
mod priceable;
mod proof;
mod report;
mod rounds;
mod signature;
mod solve;
mod spread;
mod tuning;

pub use definition::{Fleet, Member};
pub use report::{FleetReport, FleetSolution, MemberReport};
pub use spread::FleetSimulation;
