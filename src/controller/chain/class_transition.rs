//! The transitions of one action from one class of states, in the form that the vector kernels take.

use std::ops::Range;

use super::blocks::Blocks;
use super::order::ActionDynamics;

/// What one action does from one class.
#[derive(Debug)]
pub(crate) struct ClassTransition {
    /// T, from all states to those of the class.
    pub(super) forward: Blocks,
    /// Tᵀ, from the states of the class to all.
    pub(super) backward: Blocks,
    /// The observations that can follow, in order.
    pub observations: Vec<u32>,
    /// The classes that can follow.
    pub classes: Vec<u32>,
}

impl ClassTransition {
    /// The transitions of `action` from the `states` of a class.
    pub(super) fn new(
        action: &ActionDynamics,
        states: Range<u32>,
        class_of: impl Fn(u32) -> u32,
    ) -> Self {
        let (moves, observations, first) =
            (&action.transitions, &action.observations, states.start);
        let entries: Vec<_> = states
            .flat_map(|state| {
                moves
                    .row(state as usize)
                    .iter()
                    .map(move |&(next, p)| (state - first, next, p))
            })
            .collect();
        let arrivals = distinct(entries.iter().map(|entry| entry.1));
        Self {
            observations: distinct(
                arrivals
                    .iter()
                    .flat_map(|&next| observations.row(next as usize))
                    .map(|sight| sight.0),
            ),
            classes: distinct(arrivals.iter().map(|&next| class_of(next))),
            backward: Blocks::new(
                entries
                    .iter()
                    .map(|&(state, next, p)| (next, state, p))
                    .collect(),
            ),
            forward: Blocks::new(entries),
        }
    }
}

fn distinct(items: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut items: Vec<u32> = items
        .collect::<rustc_hash::FxHashSet<_>>()
        .into_iter()
        .collect();
    items.sort_unstable();
    items
}
