//! The Markov chain that a controller makes of a model, and its linear systems.
//!
//! A [`CompiledModel`] is the model laid out for speed, with its states cut into classes that the
//! observations tell apart, or that can be tracked from the start. A [`PolicyGraph`] is θ. A *cell* is one node on one class at one step, and
//! holds a dense vector over that class; only the cells that can be reached exist. [`EvaluatedGraph`] ties
//! these to the occupancy d = Z⁻ᵀβ and the values V = Z⁻¹r, where Z = I − γT_θ.

mod belief;
mod blocks;
mod cells;
mod class_transition;
mod classes;
mod compiled;
mod conversion;
mod exact;
mod explicit;
mod gauss_seidel;
pub(crate) mod gradient;
mod graph;
mod layout;
mod linear_solver;
mod lowered;
mod order;
mod point;
mod southwell;
mod structure;
mod totals;
mod tracking;
mod traps;

pub(crate) use belief::{Belief, BeliefUpdate, Prediction};
pub(crate) use cells::{Cell, Cells, Seed};
pub(crate) use compiled::{CompiledModel, discounted_steps};
pub(crate) use exact::evaluate_on_parts;
pub(crate) use graph::{ActionEntry, Edge, PolicyGraph};
pub(crate) use order::{ClassAtStep, StartBelief};
pub(crate) use point::{Accuracy, ChainSolver, EvaluatedGraph};
