//! Telling which members are the same problem.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::model::{Model, Objective};

/// For each of `models`, the number of its kind. Models of one kind differ in nothing that a solve
/// depends on, and kinds are numbered in the order of their first model.
pub(super) fn kinds(models: &[&Model]) -> Vec<usize> {
    let (mut by_hash, mut count) = (FxHashMap::<u64, Vec<(usize, &Model)>>::default(), 0);
    let kind = |&model| {
        let own = signature(model);
        let known = by_hash.entry(FxBuildHasher.hash_one(&own)).or_default();
        if let Some(&(kind, _)) = known.iter().find(|(_, other)| signature(other) == own) {
            return kind;
        }
        known.push((count, model));
        count += 1;
        count - 1
    };
    models.iter().map(kind).collect()
}

/// All that a solve depends on, but for what the members of a fleet must agree on anyway.
fn signature(model: &Model) -> Vec<u64> {
    let mut numbers = Vec::new();
    let mut list = |items: &mut dyn Iterator<Item = u64>| {
        let before = numbers.len();
        numbers.extend(items);
        numbers.push((numbers.len() - before) as u64);
    };
    let states = || 0..model.states();
    list(
        &mut model
            .agents()
            .iter()
            .flat_map(|agent| [agent.actions.len() as u64, agent.observations.len() as u64]),
    );
    list(&mut model.start().iter().map(|p| p.to_bits()));
    list(&mut model.ended_states().into_iter().map(u64::from));
    for first in model.first_observations() {
        list(&mut first.states.iter().map(|&state| state as u64));
    }
    for (index, name) in model.limit_names().enumerate() {
        list(
            &mut name
                .bytes()
                .map(u64::from)
                .chain([model.limit(index).0.to_bits()]),
        );
    }
    list(
        &mut (0..model.costs().len())
            .map(|cost| model.costs()[cost].discount.map_or(u64::MAX, f64::to_bits)),
    );
    if let Objective::Reach(goal) = model.objective() {
        list(&mut states().map(|state| u64::from(goal.contains(state))));
    }
    for chance in model.chance_constraints() {
        list(&mut states().map(|state| u64::from(chance.states().contains(state))));
    }
    for action in 0..model.actions() {
        for matrix in [model.transition(action), model.observation(action)] {
            list(
                &mut matrix
                    .triplet_iter()
                    .flat_map(|(row, column, p)| [(row as u64) << 32 | column as u64, p.to_bits()]),
            );
        }
        list(
            &mut states()
                .filter(|&state| model.is_forbidden(action, state))
                .map(|state| state as u64),
        );
        for payoff in model
            .costs()
            .iter()
            .map(|cost| &cost.payoff)
            .chain([model.reward()])
        {
            list(
                &mut payoff
                    .expected(action)
                    .iter()
                    .map(|amount| amount.to_bits()),
            );
        }
    }
    numbers
}
