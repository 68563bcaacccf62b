//! Upper bounds on a team's value, and exact solutions, by heuristic search over partial prescriptions.
//!
//! The search fixes the action of one *type*, a class of one agent's histories, at a time. Histories
//! that tell an agent the same are one type. Its heuristic reveals the first few joint observations
//! to all agents, which can only help them and splits the problem into smaller ones of the same
//! kind, and those are bounded by the same search. This follows recursive small-step multi-agent A*
//! (Koops, Jansen, Junges and Simão, 2023).
//!
//! Here each subproblem keeps one tree that all its users share, and is searched only as far as a
//! user needs. A revealed step is delayed sharing, and a chain of revelations is sharing between
//! blocks of steps, so the bound at the root is valid, and falls, from the first moment on.

mod clustering;
mod policy;
mod refine;
mod rounds;
mod store;
mod successors;

pub(super) use policy::best_prescription;
pub(super) use rounds::TeamProver;
pub(super) use store::Subproblems;
