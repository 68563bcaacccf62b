//! Iterated local search over deterministic team policies, for one reward.
//!
//! A [`TeamPlan`] has a layer of common states for each step. A *forward pass* splits the private
//! states that several histories share. A *backward pass* gives each agent its best response,
//! merges states again and adds spare ones in tuples. Several workers perturb stretches of their
//! plans, splice in stretches from other times and from each other, make such passes, and keep gains.

mod advice;
mod backward;
mod cycle;
mod fixed;
mod forward;
mod game;
mod guide;
mod link;
mod perturbation;
mod plan;
mod portfolio;
mod repair;
mod response;
mod room;
mod trial;
mod values;
mod worker;
mod workspace;

pub(super) use plan::TeamPlan;
pub(super) use portfolio::{PlanPortfolio, SearchEffort};
pub(super) use room::{endless, planning_dynamics};
