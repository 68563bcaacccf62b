//! What agents and their coordinator remember of the past.
//!
//! A [`PrivateCompression`] turns an agent's history into the private state that prescriptions
//! range over. A [`CommonCompression`] turns the coordinator's history into the state of its
//! dynamic program. Both work recursively: from the last state and what has just happened.

mod interface;
mod named;
mod standard;
mod tables;

pub(super) use interface::ROUNDING;
pub use interface::{
    Chance, CommonCompression, CommonStep, Extension, Memory, Merging, Move, PrivateCompression,
    PrivateStep,
};
pub use named::{NamedCommon, NamedPrivate};
pub use standard::{Belief, History, Merge, RoundedBelief, Window};
pub(super) use tables::tabulate;
pub use tables::{Automata, Automaton};
