//! A team's policy as a product of simplices, for projected gradient ascent.
//!
//! The blocks are the start, each common move, and each agent's prescription Ψⁿ(a|x,z) and private
//! automaton φⁿ(z′|x,z,a,o). The loop and its projections are those of [`crate::pga`].

mod blocks;
mod gradient;
mod opening;
mod problem;
#[cfg(test)]
mod tests;

pub(super) use opening::random_policy;
pub(super) use problem::{FactoredProblem, PolicyPoint};
