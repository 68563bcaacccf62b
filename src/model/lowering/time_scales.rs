//! How long a model's episodes can last, which sets the leak of its working model.

use super::layers::{Figure, Layers};
use crate::model::criterion::Accrual;
use crate::model::definition::Model;
use crate::model::dynamics::row;

/// The usual leak, per step. Totals over thousands of steps are then off by a few parts in 10,000,
/// which moves the best policy by far less. An average has no end to wait for, and its solves are
/// quicker with more. Powers of two, so that 1 − leak is exact.
const TOTAL_LEAK: f64 = 1.0 / (1 << 24) as f64;
const AVERAGE_LEAK: f64 = 1.0 / (1 << 17) as f64;
/// The leak is at most this share of the model's slowest rate, or it would hide what comes that late.
const LEAK_PER_RATE: f64 = 1e-3;
/// The least leak, per step: below it the linear solves keep too few digits to compare policies.
const LEAST_LEAK: f64 = 1.0 / (1 << 30) as f64;
/// Above so many states, a search must be able to afford the lost episodes that go round in circles in any large controller.
pub(crate) const LARGE_MODEL: usize = 1000;
/// If they must end, and each step costs, the leak there is such that a circle costs as much as this many episodes.
const CIRCLE_EPISODES: f64 = 50.0;
/// The fewest steps that an undiscounted episode is taken to last.
const SHORTEST_EPISODE: f64 = 20.0;

/// The leak that hides nothing from these `figures`, each with its layer.
pub(super) fn usual_leak<'a>(
    layers: &Layers,
    figures: impl Iterator<Item = (Figure<'a>, usize)>,
) -> f64 {
    let model = layers.model;
    let pairs = || {
        (0..model.actions())
            .flat_map(|action| (0..model.states()).map(move |state| (action, state)))
    };
    let slowest = |rate: &dyn Fn(usize, usize) -> f64| {
        pairs()
            .map(|(a, s)| rate(a, s))
            .filter(|&rate| rate > 0.0)
            .fold(1.0, f64::min)
    };
    let leaving = |action, state| {
        row(model.transition(action), state)
            .filter(|entry| entry.0 != state)
            .map(|entry| entry.1)
            .sum()
    };
    let mut leak = AVERAGE_LEAK.min(LEAK_PER_RATE * slowest(&leaving));
    for (figure, layer) in figures {
        if figure.accrual() == Accrual::Total(1.0) {
            leak = leak.min(TOTAL_LEAK);
        }
        if let Figure::Entering(_) = figure {
            leak = leak.min(
                LEAK_PER_RATE
                    * slowest(&|action, state| layers.amount(figure, layer, action, state)),
            );
        }
    }
    leak.max(LEAST_LEAK).log2().floor().exp2()
}

/// The leak for a [large](LARGE_MODEL) model whose episodes are about so many `steps` long.
pub(super) fn large_model_leak(steps: f64) -> f64 {
    (CIRCLE_EPISODES * steps).recip().log2().floor().exp2()
}

/// Twice the distance from the start to the furthest state.
pub(super) fn undiscounted_length(model: &Model, ended: &[bool]) -> f64 {
    let mut seen = ended.to_vec();
    let mut is_new = |state: &usize| !std::mem::replace(&mut seen[*state], true);
    let mut front: Vec<usize> = model
        .start_groups()
        .concat()
        .into_iter()
        .filter(&mut is_new)
        .collect();
    let mut depth = 0.0;
    while !front.is_empty() {
        front = front
            .iter()
            .flat_map(|&state| model.successors(state))
            .filter(&mut is_new)
            .collect();
        depth += 1.0;
    }
    SHORTEST_EPISODE.max(2.0 * depth)
}

/// `[action][state]`: the pairs with which a policy that sees the state could keep an episode from ever ending.
pub(super) fn lasting_pairs(model: &Model, ended: &[bool]) -> Vec<Vec<bool>> {
    let going = || (0..model.states()).filter(|&state| !ended[state]);
    let mut lasts: Vec<Vec<bool>> =
        vec![ended.iter().map(|ended| !ended).collect(); model.actions()];
    if !ended.contains(&true) {
        return lasts;
    }
    let sources = model.sources(|action, state| lasts[action][state]);
    let mut left = vec![0; model.states()];
    going().for_each(|state| left[state] = model.actions());
    let mut gone: Vec<usize> = (0..model.states()).filter(|&state| ended[state]).collect();
    while let Some(state) = gone.pop() {
        for (action, source) in sources[state]
            .iter()
            .map(|&(a, s)| (a as usize, s as usize))
        {
            if std::mem::take(&mut lasts[action][source]) {
                left[source] -= 1;
                gone.extend((left[source] == 0).then_some(source));
            }
        }
    }
    lasts
}
