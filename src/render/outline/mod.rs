//! A policy cut down to what a reader needs, for pictures and tables: only what can happen before the
//! episode ends, with observations that lead the same way grouped and runs of steps joined.

mod ending;
mod graph;
mod rules;
mod usage;

pub(super) use graph::{AgentOutline, Outline, OutlineChoice, OutlineEdge};
pub(super) use rules::{Joins, Rule, Rulebook};
