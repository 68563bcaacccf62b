//! One validated sparse model: dynamics, a reward, named costs with budgets, a discount and a horizon.
//!
//! In each step the agents take an action a in a state s, the state moves to s′ with probability
//! T(s′|s,a), and they observe o with probability O(o|a,s′). Make a [`Model`] with a [`ModelBuilder`],
//! or read one from a file. [`Goals`] say what to optimise, where that is not the discounted reward.

mod arrays;
mod builder;
mod criterion;
mod definition;
mod dynamics;
mod feasible;
pub mod function;
pub mod generate;
mod goals;
pub(crate) mod limits;
pub(crate) mod lowering;
mod names;
mod payoff;
pub(crate) mod probability;
mod reach;
mod sense;
mod spaces;
mod state_set;
mod table;
mod targets;

pub use arrays::PayoffArray;
pub use builder::ModelBuilder;
pub use criterion::Accrual;
pub use definition::{Cost, LOW_REWARD, Model};
pub(crate) use definition::{CostRules, check_new_cost};
pub use dynamics::{FirstObservation, Label, row};
pub use feasible::within_budget;
pub use goals::Goals;
pub use names::Names;
pub(crate) use names::unknown_name;
pub use payoff::{Payoff, Steps};
pub(crate) use payoff::{Rules, typical_magnitude};
pub use sense::Sense;
pub(crate) use spaces::Spaces;
pub use spaces::{ALL, Agent, Select};
pub use state_set::StateSet;
pub(crate) use table::{RowEntries, Table, keep_last_nonzeros};
pub use targets::{AVOID, ChanceConstraint, Objective, REACH};
