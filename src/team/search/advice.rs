//! Actions and prescriptions that the QMDP heuristic proposes.

use rand::RngExt;

use super::game::{Game, Listed};
use super::plan::Stage;
use super::workspace::PlanWorkspace;
use crate::numeric::sparse::mass;
use crate::team::occupancy::{WeightedStates, first_best};
use crate::team::tuning::{ADVICE_NOISE, RANDOM_ACTION_SHARE};

/// Appends the QMDP heuristic's value of each joint action in `belief`, each raised by a random share
/// of `noise` times their spread.
fn add_guide_values(
    workspace: &mut PlanWorkspace,
    belief: &WeightedStates,
    to_go: usize,
    noise: &[f64],
    values: &mut Vec<f64>,
) {
    let (guide, count) = (&workspace.objective.guide, workspace.dynamics.actions.total);
    let table = &guide[to_go.clamp(1, guide.len()) - 1];
    let first = values.len();
    values.resize(first + count, 0.0);
    let values = &mut values[first..];
    for &(state, probability) in belief {
        let pairs = values.iter_mut().zip(&table[state * count..]);
        pairs.for_each(|(sum, value)| *sum += probability * value);
    }
    // A prohibitive action must not widen the noise on the others.
    let best = first_best(values, 0.0).1;
    let lowest = best - 2.0 * workspace.objective.size * mass(belief);
    let spread = best - values.iter().map(|value| value.max(lowest)).sum::<f64>() / count as f64;
    values
        .iter_mut()
        .zip(noise)
        .for_each(|(value, noise)| *value += spread * noise);
    workspace.charge(belief.len() * count / 2);
}

fn draw_noise(workspace: &mut PlanWorkspace, level: f64) -> Vec<f64> {
    let actions = 0..workspace.dynamics.actions.total;
    actions
        .map(|_| level * workspace.rng.random::<f64>())
        .collect()
}

/// A joint action that the QMDP heuristic likes in `belief`.
pub(super) fn advised_action(
    workspace: &mut PlanWorkspace,
    belief: &WeightedStates,
    to_go: usize,
    noise: f64,
) -> usize {
    let (mut values, noise) = (Vec::new(), draw_noise(workspace, noise));
    add_guide_values(workspace, belief, to_go, &noise, &mut values);
    first_best(&values, workspace.objective.tie * mass(belief)).0
}

/// Gives a stage the prescription that the QMDP heuristic likes.
pub(super) fn prescribe(
    workspace: &mut PlanWorkspace,
    stage: &mut Stage,
    to_go: usize,
    noise: f64,
) {
    if stage.occupancy.is_empty() {
        return;
    }
    let (mut payoffs, noise) = (Vec::new(), draw_noise(workspace, noise));
    for row in stage.occupancy.rows() {
        add_guide_values(workspace, row.belief, to_go, &noise, &mut payoffs);
    }
    let game = Game {
        rows: &stage.occupancy,
        choices: &workspace.dynamics.actions,
        payoffs: Listed {
            table: &payoffs,
            width: workspace.dynamics.actions.total,
        },
        tie: workspace.objective.tie,
    };
    let mut strategy = stage.rules.iter().map(|r| r.actions.clone()).collect();
    game.solve(&mut strategy, 2, &mut workspace.rng);
    for (rules, actions) in stage.rules.iter_mut().zip(strategy) {
        rules.actions = actions;
    }
}

/// A joint action worth trying in `belief`.
pub(super) fn promising_action(
    workspace: &mut PlanWorkspace,
    belief: &WeightedStates,
    to_go: usize,
) -> usize {
    if workspace.chance(RANDOM_ACTION_SHARE) {
        return workspace.below(workspace.dynamics.actions.total);
    }
    advised_action(workspace, belief, to_go, ADVICE_NOISE)
}
