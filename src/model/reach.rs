//! What can happen in a model, whatever the policy.

use super::definition::Model;
use super::dynamics::row;
use crate::numeric::sparse::flood;

impl Model {
    /// The states that some action can lead to from `state`, with repeats.
    pub(crate) fn successors(&self, state: usize) -> impl Iterator<Item = usize> {
        let matrices = self.dynamics.transitions.iter();
        matrices.flat_map(move |matrix| row(matrix, state).map(|(next, _)| next))
    }

    /// `[state]`: the (action, state) pairs that can lead to it, among those that are `wanted`.
    pub(crate) fn sources(&self, wanted: impl Fn(usize, usize) -> bool) -> Vec<Vec<(u32, u32)>> {
        let mut sources = vec![Vec::new(); self.states()];
        for action in 0..self.actions() {
            for state in (0..self.states()).filter(|&state| wanted(action, state)) {
                row(self.transition(action), state)
                    .for_each(|(next, _)| sources[next].push((action as u32, state as u32)));
            }
        }
        sources
    }

    /// `[state]`: whether some policy reaches it.
    pub(crate) fn reachable(&self) -> Vec<bool> {
        let starts = self.start().iter().map(|&p| p > 0.0);
        flood(starts.collect(), |state| self.successors(state))
    }

    /// For each first observation, or for the start as a whole, the states that it can begin in.
    pub(crate) fn start_groups(&self) -> Vec<Vec<usize>> {
        match self.first_observations() {
            [] => vec![
                (0..self.states())
                    .filter(|&state| self.start()[state] > 0.0)
                    .collect(),
            ],
            firsts => firsts.iter().map(|first| first.states.clone()).collect(),
        }
    }

    /// The states that some policy reaches, in order.
    pub(crate) fn reachable_states(&self) -> Vec<usize> {
        let reachable = self.reachable();
        (0..reachable.len())
            .filter(|&state| reachable[state])
            .collect()
    }

    /// The joint observations that can occur, in order.
    pub(crate) fn possible_observations(&self) -> Vec<usize> {
        let states = self.reachable_states();
        let mut possible = vec![false; self.observations()];
        let mut reached_by = vec![usize::MAX; self.states()];
        for action in 0..self.actions() {
            let transition = self.transition(action);
            for (next, _) in states.iter().flat_map(|&state| row(transition, state)) {
                if std::mem::replace(&mut reached_by[next], action) != action {
                    row(self.observation(action), next).for_each(|(seen, _)| possible[seen] = true);
                }
            }
        }
        (0..possible.len()).filter(|&o| possible[o]).collect()
    }
}
