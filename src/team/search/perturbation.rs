//! Where and how a plan is perturbed.

use std::ops::Range;

use super::advice::{advised_action, prescribe};
use super::forward::split_layer;
use super::plan::{PlanLayer, Stage, TeamPlan};
use super::workspace::PlanWorkspace;
use crate::numeric::random::draw_position;
use crate::team::tuning::{
    LONGEST_SPLICE_PERIOD, LONGEST_SPLICE_SHIFT, PERTURBATIONS, STEP_CHOICE_POWER,
    STEPS_AFTER_PERTURBATION, STEPS_BEFORE_PERTURBATION,
};

/// A change made to some layers during a forward pass.
#[derive(Clone, Copy, Debug)]
pub(super) enum Perturbation {
    /// The passes alone split and refill nodes.
    None,
    /// New prescriptions from the QMDP heuristic, with this much noise.
    Guided { noise: f64, afresh: bool },
    /// Another joint action for one tuple of nodes.
    Tuple,
    /// One joint action, whatever the agents know.
    Blind,
    /// The same joint action at every step, or the same two in turn.
    Constant([usize; 2]),
}

/// Layers that are tried in place of some of a plan's.
pub(super) struct Trial {
    /// The step of the first layer.
    pub first: usize,
    pub layers: Vec<PlanLayer>,
}

/// A step of the plan's prefix, drawn with a leaning to those that are discounted least.
pub(super) fn some_step(workspace: &mut PlanWorkspace, plan: &TeamPlan) -> usize {
    let lean = workspace.dynamics.discount.powf(STEP_CHOICE_POWER);
    let weights = std::iter::successors(Some(1.0), |weight| Some(weight * lean));
    draw_position(weights.take(plan.prefix()), &mut workspace.rng)
}

/// The layers of `steps`, and some on either side.
fn trial_window(
    workspace: &mut PlanWorkspace,
    plan: &TeamPlan,
    steps: Range<usize>,
    least_before: usize,
) -> Trial {
    let first = steps
        .start
        .saturating_sub(least_before + workspace.up_to(STEPS_BEFORE_PERTURBATION) - 1);
    let end = (steps.end + 1 + workspace.up_to(STEPS_AFTER_PERTURBATION)).min(plan.prefix());
    let layers = plan.layers[first..end].to_vec();
    Trial { first, layers }
}

pub(super) fn some_guidance(workspace: &mut PlanWorkspace) -> Perturbation {
    Perturbation::Guided {
        noise: 0.1 * workspace.up_to(16) as f64,
        afresh: workspace.chance(0.5),
    }
}

pub(super) fn some_constant_action(workspace: &mut PlanWorkspace) -> Perturbation {
    let [first, second] = [(); 2].map(|()| workspace.below(workspace.dynamics.actions.total));
    Perturbation::Constant([first, if workspace.chance(0.7) { first } else { second }])
}

/// A trial that covers the whole prefix and perturbs nothing.
pub(super) fn whole_trial(workspace: &mut PlanWorkspace, plan: &TeamPlan) -> Option<Trial> {
    let mut trial = Trial {
        first: 0,
        layers: plan.layers[..plan.prefix()].to_vec(),
    };
    forward_pass(workspace, &mut trial, Perturbation::None, 0..0)?;
    Some(trial)
}

/// A trial in which some steps from `start` on act differently.
pub(super) fn perturbed_trial(
    workspace: &mut PlanWorkspace,
    plan: &TeamPlan,
    start: usize,
) -> Option<Trial> {
    let (guided, constant) = (some_guidance(workspace), some_constant_action(workspace));

    let kinds = [
        Perturbation::None,
        guided,
        Perturbation::Tuple,
        Perturbation::Blind,
        constant,
    ];
    let kind = draw_position(PERTURBATIONS.iter().map(|kind| kind.1), &mut workspace.rng);
    let (perturbation, longest) = (kinds[kind], PERTURBATIONS[kind].0);
    let steps = start..start + workspace.up_to(longest);
    let mut trial = trial_window(workspace, plan, steps.clone(), 0);
    forward_pass(workspace, &mut trial, perturbation, steps)?;
    Some(trial)
}

/// A trial in which a stretch of `donor`, perhaps from another time and repeated, replaces a
/// stretch of the plan. The copies keep the occupancies that they had, so the first backward
/// pass only has to join the pieces.
pub(super) fn spliced_trial(
    workspace: &mut PlanWorkspace,
    plan: &TeamPlan,
    donor: &TeamPlan,
    start: usize,
) -> Option<Trial> {
    let (steps, available) = (plan.prefix(), donor.prefix());
    let start = if workspace.chance(0.15) {
        1
    } else {
        start.max(1)
    };
    if start >= steps {
        return perturbed_trial(workspace, plan, 0);
    }
    let length = if workspace.chance(0.3 * (100.0 / steps as f64).min(1.0)) {
        steps - start
    } else {
        workspace.up_to(steps - start)
    };
    let shift = workspace.up_to(LONGEST_SPLICE_SHIFT);
    let source = match workspace.below(4) {
        0 => some_step(workspace, donor),
        1 => start + shift,
        2 => start.saturating_sub(shift),
        _ if std::ptr::eq(plan, donor) => workspace.up_to(available) - 1,
        _ => start,
    };
    let source = source.min(available - 1);
    let period = if workspace.chance(0.4) {
        workspace.up_to(LONGEST_SPLICE_PERIOD)
    } else {
        length
    };
    let period = period.min(available - source);
    let mut trial = trial_window(workspace, plan, start..start + length, 1);
    let copies = &mut trial.layers[start - 1 - trial.first..][..=length];
    copies[0].iter_mut().for_each(Stage::unlink);
    for (index, copy) in copies[1..].iter_mut().enumerate() {
        copy.clone_from(&donor.layers[source + index % period]);
        if (index + 1) % period == 0 || index + 1 == length {
            copy.iter_mut().for_each(Stage::unlink);
        }
    }
    Some(trial)
}

/// A forward pass, which perturbs the layers of the steps `perturbed`.
pub(super) fn forward_pass(
    workspace: &mut PlanWorkspace,
    trial: &mut Trial,
    perturbation: Perturbation,
    perturbed: Range<usize>,
) -> Option<()> {
    for index in 0..trial.layers.len() {
        let step = trial.first + index;
        let perturbation = if perturbed.contains(&step) {
            perturbation
        } else {
            Perturbation::None
        };
        let (earlier, later) = trial.layers.split_at_mut(index);
        if let Some(before) = earlier.last_mut() {
            let afresh = matches!(perturbation, Perturbation::Guided { afresh: true, .. });
            split_layer(
                workspace,
                before,
                &mut later[0],
                afresh,
                workspace.to_go(step - 1),
            );
        }
        perturb_layer(
            workspace,
            &mut later[0],
            perturbation,
            workspace.to_go(step),
        );
        if (workspace.stopped)() {
            return None;
        }
    }
    Some(())
}

fn perturb_layer(
    workspace: &mut PlanWorkspace,
    layer: &mut [Stage],
    perturbation: Perturbation,
    to_go: usize,
) {
    let actions = &workspace.dynamics.actions;
    if let Perturbation::Guided { noise, .. } = perturbation {
        layer
            .iter_mut()
            .for_each(|stage| prescribe(workspace, stage, to_go, noise));
    } else if let Perturbation::Constant(constant) = perturbation {
        for (agent, rules) in layer
            .iter_mut()
            .flat_map(|stage| stage.rules.iter_mut().enumerate())
        {
            rules.actions.fill(actions.part(constant[to_go % 2], agent));
        }
    } else if let Perturbation::Tuple | Perturbation::Blind = perturbation {
        let masses = layer.iter().map(|stage| stage.occupancy.mass());
        let stage = &mut layer[draw_position(masses, &mut workspace.rng)];
        let occupancy = stage.occupancy.clone();
        let row = occupancy.row(draw_position(
            occupancy.masses().iter().copied(),
            &mut workspace.rng,
        ));
        let action = match workspace.chance(0.5) {
            true => workspace.below(actions.total),
            false => advised_action(workspace, row.belief, to_go, 1.0),
        };
        stage.set_action(row.labels, action, actions);
        if let Perturbation::Blind = perturbation {
            occupancy
                .rows()
                .for_each(|row| stage.set_action(row.labels, action, actions));
        }
    }
}
