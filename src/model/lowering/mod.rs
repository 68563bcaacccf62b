//! Turning any model into plain ones, so that one evaluator, gradient and bound serve every objective.
//!
//! A reward, a cost and a probability are all *figures*: payoffs that add up under some discount. The
//! probability of entering a set is the undiscounted total of "enters it now", on a chain that stops
//! there. Figures with the same discount that stop in the same states share a *layer*, a copy of the states.
//!
//! An exact evaluation takes each layer alone, under its true discount. A search takes a [`Working`]
//! model with all the layers that it needs side by side. Pairs of a state and an action that must have
//! probability 0 are [exclusions](exclusions::Exclusions), which a [`Shield`] removes from the problem.

mod exclusions;
mod layers;
mod parts;
mod shield;
mod supports;
mod time_scales;
mod working;

pub(crate) use parts::{ExactPart, PartTally};
pub(crate) use shield::{Shield, Shielding};
pub(crate) use time_scales::LARGE_MODEL;
pub(crate) use working::{Criterion, Working};
