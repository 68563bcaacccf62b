//! Rewards and costs.
//!
//! A payoff is a table over (action, state) under a sparse set of rules that also name a next state
//! or an observation. Rules keep their wildcards, so nothing grows as |S|²|A||O|.

mod amounts;
mod expectation;
mod rules;

pub use amounts::Payoff;
pub(crate) use amounts::typical_magnitude;
pub(crate) use rules::Rules;
pub use rules::Steps;
