//! The local search within one trial: passes forward and backward until it settles, and its entry
//! into the plan if it is better.

use super::backward::{backward_pass, backward_pass_with};
use super::cycle::evaluate_cycle;
use super::fixed::blank_layer;
use super::perturbation::{Perturbation, Trial, forward_pass};
use super::plan::{PlanLayer, Stage, TeamPlan, is_linked, worth};
use super::values::refresh_values;
use super::workspace::PlanWorkspace;
use crate::team::tuning::{
    EXPECTED_FURTHER_GAIN, LONG_SPLICE_STEPS, MOST_PASSES, NEGLIGIBLE_PASS_GAIN, SPLICE_BAR_FACTORS,
};

/// Passes over a trial, backward first, while it promises to beat the plan, and
/// puts it in the plan if it does. Returns whether it did.
pub(super) fn improve_trial(
    workspace: &mut PlanWorkspace,
    plan: &mut TeamPlan,
    mut trial: Trial,
) -> Option<bool> {
    let (first, end) = (trial.first, trial.first + trial.layers.len());
    refresh_values(workspace, plan, first)?;
    let after = plan.layers.get(end).map_or(&[][..], |layer| layer);
    let (held, tie) = (worth(&plan.layers[first]), 10.0 * workspace.objective.tie);
    let long_splice =
        trial.layers.len() > LONG_SPLICE_STEPS && !is_linked(trial.layers.iter().flatten());
    backward_pass_with(
        workspace,
        &mut trial.layers,
        after,
        workspace.to_go(first),
        long_splice,
    )?;
    let mut value = worth(&trial.layers[0]);
    if long_splice && !is_near(workspace, held - value, held) {
        return Some(false);
    }

    for _ in 1..MOST_PASSES {
        let before = trial.layers.clone();
        forward_pass(workspace, &mut trial, Perturbation::None, 0..0)?;
        backward_pass(workspace, &mut trial.layers, after, workspace.to_go(first))?;
        let gain = worth(&trial.layers[0]) - value;
        if gain < 0.0 {
            trial.layers = before;
        }
        value += gain.max(0.0);
        let promising = gain > tie && value + EXPECTED_FURTHER_GAIN * gain > held;
        let negligible = value > held && gain < NEGLIGIBLE_PASS_GAIN * (value - held);
        if !promising || negligible {
            break;
        }
    }
    if value <= held + tie {
        return Some(false);
    }
    plan.value += workspace.dynamics.discount.powi(first as i32) * (value - held);
    plan.layers.splice(first..end, trial.layers);
    (plan.valued_from, plan.occupied_to) = (first, first);
    // Getting rid of a prohibitive penalty leaves nothing but rounding in the running value.
    if held.abs() > 10.0 * workspace.objective.size {
        refresh_values(workspace, plan, 0)?;
        plan.value = worth(&plan.layers[0]);
    }
    Some(true)
}

/// Whether a joined splice that falls short of `held` by `shortfall` is worth full passes. The bar
/// moves so that about a fifth of them are.
fn is_near(workspace: &mut PlanWorkspace, shortfall: f64, held: f64) -> bool {
    let bar = workspace
        .shortfall
        .unwrap_or(shortfall)
        .max(1e-6 * held.abs());
    workspace.shortfall = Some(
        bar * if shortfall <= bar {
            SPLICE_BAR_FACTORS.0
        } else {
            SPLICE_BAR_FACTORS.1
        },
    );
    shortfall <= bar
}

/// A plan made of `layers` by one forward pass with `perturbation` and one backward pass.
pub(super) fn plan_from(
    workspace: &mut PlanWorkspace,
    layers: Vec<PlanLayer>,
    perturbation: Perturbation,
) -> Option<TeamPlan> {
    let (dynamics, steps) = (workspace.dynamics, layers.len());
    let mut trial = Trial { first: 0, layers };
    trial.layers[0][0].occupancy = workspace.start();
    forward_pass(workspace, &mut trial, perturbation, 0..steps)?;
    let mut layers = trial.layers;
    if dynamics.horizon.is_none() {
        layers[steps - 1].iter_mut().for_each(Stage::unlink);
        layers.push(blank_layer(workspace));
    }
    let (prefix, cycle) = layers.split_at_mut(steps);
    evaluate_cycle(workspace, cycle)?;
    backward_pass(
        workspace,
        prefix,
        cycle.first().map_or(&[], |layer| layer),
        workspace.to_go(0),
    )?;
    Some(TeamPlan {
        value: worth(&layers[0]),
        cycle: dynamics.horizon.is_none().then_some(steps),
        valued_from: 0,
        occupied_to: 0,
        layers,
    })
}
