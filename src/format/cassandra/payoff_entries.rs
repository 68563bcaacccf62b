//! The entries with which a reward or a cost is written.

use crate::Result;
use crate::model::{ALL, Model, Payoff, Steps, limits, row};

/// Entries that give `payoff` when a later one overwrites an earlier one.
pub(super) fn entries(payoff: &Payoff) -> Result<Vec<(Steps, f64)>> {
    limits::PAYOFF_ENTRIES.check(payoff.entries().count())?;
    Ok(payoff.entries().collect())
}

/// Entries of the reward of which no two cover the same step. Where two overlap, the MADP toolbox adds
/// one that names a next state or an observation to the other, and we overwrite.
pub(super) fn disjoint_entries(model: &Model) -> Result<Vec<(Steps, f64)>> {
    let reward = model.own_reward();
    let given = entries(reward)?;
    // Entries are distinct, so they cannot overlap if they have their wildcards in the same fields.
    let wildcards = |(steps, _): &(Steps, f64)| {
        [steps.action, steps.state, steps.next, steps.observation].map(|field| field == ALL)
    };
    let alike = given
        .iter()
        .all(|entry| wildcards(entry) == wildcards(&given[0]));
    if alike || !(reward.depends_on_next() || reward.depends_on_observation()) {
        return Ok(given);
    }
    let mut disjoint = Vec::new();
    for action in 0..model.actions() {
        let observed = |state: usize, next: usize| {
            let steps = Steps::new(action, state).reaching(next);
            let entry = |(seen, _)| {
                (
                    steps.observing(seen),
                    reward.realised(action, state, next, seen),
                )
            };
            merged(
                steps,
                row(model.observation(action), next).map(entry).collect(),
            )
        };
        let from = |state: usize| {
            let successors = row(model.transition(action), state);
            merged(
                Steps::new(action, state),
                successors
                    .flat_map(|(next, _)| observed(state, next))
                    .collect(),
            )
        };
        let all = merged(
            Steps::new(action, ALL),
            (0..model.states()).flat_map(from).collect(),
        );
        disjoint.extend(all.into_iter().filter(|entry| entry.1 != 0.0));
        limits::PAYOFF_ENTRIES.check(disjoint.len())?;
    }
    // MADP knows no forbidden actions, so these may overwrite.
    disjoint.extend(given.into_iter().filter(|entry| {
        entry.1.is_infinite() && entry.0.next == ALL && entry.0.observation == ALL
    }));
    Ok(disjoint)
}

/// One entry for the `whole` if all its `parts` have the same value, and otherwise the parts.
fn merged(whole: Steps, parts: Vec<(Steps, f64)>) -> Vec<(Steps, f64)> {
    match parts.first() {
        Some(&(_, value)) if parts.iter().all(|part| part.1 == value) => vec![(whole, value)],
        _ => parts,
    }
}
