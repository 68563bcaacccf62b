//! The Markov chain that a controller makes of a model, and its linear systems.
//!
//! A [`Space`] is the model laid out for speed, with its states cut into classes that the
//! observations tell apart. A [`Graph`] is θ. A *cell* is one node on one class at one step, and
//! holds a dense vector over that class; only the cells that can be reached exist. [`Point`] ties
//! these to the occupancy d = Z⁻ᵀβ and the values V = Z⁻¹r, where Z = I − γT_θ.

mod belief;
mod blocks;
mod cells;
mod classes;
mod explicit;
pub(crate) mod gradient;
mod graph;
mod order;
mod point;

mod space;
mod sweep;
mod sweeper;

pub(crate) use belief::{Arrival, Belief, Split};
pub(crate) use cells::{Cell, Cells, Seed};
pub(crate) use graph::{Branch, Edge, Graph};
pub(crate) use point::{Accuracy, Point, Solver};
pub(crate) use space::{Place, Space, Start, discounted_steps};
