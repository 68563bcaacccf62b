//! Where an episode is over.

use crate::model::{Model, Objective, row};
use crate::numeric::sparse::{Rows, flood};

/// `[state]`: whether nothing that is done from there on matters. That holds where the model ends an
/// episode, and wherever no payoff, forbidden action or state of a goal can follow any more.
pub(super) fn settled_states(model: &Model) -> Vec<bool> {
    let (states, ended) = (model.states(), model.ended_states());
    let target = match model.objective() {
        Objective::Reach(states) => Some(states),
        _ => None,
    };
    let chances = model
        .chance_constraints()
        .iter()
        .map(|chance| chance.states());
    let goals: Vec<_> = chances.chain(target).collect();
    let payoffs = || {
        model
            .costs()
            .iter()
            .map(|cost| &cost.payoff)
            .chain([model.reward()])
    };
    let allowed = |state: usize| {
        (0..if ended[state] { 0 } else { model.actions() })
            .filter(move |&action| !model.is_forbidden(action, state))
    };
    let successors =
        |state: usize| allowed(state).flat_map(move |action| row(model.transition(action), state));
    let is_goal = |state: usize| ended[state] || goals.iter().any(|goal| goal.contains(state));
    let matters = |state: usize| {
        let pays = |action: usize| payoffs().any(|payoff| payoff.expected(action)[state] != 0.0);
        let restricted = allowed(state).count() < model.actions();
        allowed(state).any(pays)
            || successors(state).any(|(next, _)| next != state && (restricted || is_goal(next)))
    };
    let mut live: Vec<bool> = (0..states).map(matters).collect();
    if live.contains(&false) {
        let undecided =
            |state: usize| successors(state).take(if live[state] { 0 } else { usize::MAX });
        let moves: Rows = (0..states)
            .map(|state| undecided(state).map(|(next, p)| (next as u32, p)))
            .collect();
        let sources = moves.transpose(states);
        live = flood(live, |state| {
            sources.row(state).iter().map(|source| source.0 as usize)
        });
    }
    // In a model in which nothing ever matters, a reader still wants to see the policy.
    match (0..states).any(|state| live[state] && model.start()[state] > 0.0) {
        true => live.into_iter().map(|live| !live).collect(),
        false => ended,
    }
}
