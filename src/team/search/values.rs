//! The value tables of a plan's stages.

use std::sync::Arc;

use super::plan::{Stage, StageValues, TeamPlan};
use super::workspace::PlanWorkspace;

/// V(s,z) = r(s,a) + γ Σₛ′,ₒ P(s′,o | s,a)·V′(s′, z′), where the nodes z fix a, and with o
/// they fix z′ and the stage of V′. Without `reward` only the second term is taken.
pub(super) fn stage_values(
    workspace: &mut PlanWorkspace,
    stage: &Stage,
    next: &[Stage],
    reward: bool,
) -> StageValues {
    let (dynamics, shape) = (workspace.dynamics, stage.shape());
    let mut table = vec![0.0; shape.total * dynamics.states];
    let mut targets: Vec<(&[f64], usize)> = vec![(&[], 0); dynamics.joint_observations.len()];
    let (mut nodes, mut scratch, mut work) = (Vec::new(), Vec::new(), 0);
    let share = if reward { 1.0 } else { 0.0 };
    for joint in 0..shape.total {
        nodes.clear();
        nodes.extend(shape.parts(joint));
        let action = stage.action(&nodes, &dynamics.actions);
        let reward = dynamics.of_action(&workspace.objective.reward, action);
        let mut store =
            |s: usize, ahead: f64| table[s * shape.total + joint] = share * reward[s] + ahead;
        work += 2 * dynamics.states;
        if next.is_empty() {
            (0..dynamics.states).for_each(|state| store(state, 0.0));
            continue;
        }
        let effect = &dynamics.effects[action];
        for &seen in &effect.possible {
            let observed = &dynamics.joint_observations[seen];
            let values = &next[stage.routes[observed.signal]].values;
            let successor = stage.successor(&nodes, &observed.own, &values.shape);
            targets[seen] = (&values.table[successor..], values.shape.total);
        }
        let future = |seen: usize, state: usize| targets[seen].0[state * targets[seen].1];
        dynamics.back_up(action, &mut scratch, future, store);
        work += 2 * effect.size() + 8 * effect.possible.len();
    }
    workspace.charge(work);
    StageValues { shape, table }
}

/// Brings the values of a layer up to date with those of the `next`.
pub(super) fn evaluate_layer(workspace: &mut PlanWorkspace, layer: &mut [Stage], next: &[Stage]) {
    for stage in layer {
        stage.values = Arc::new(stage_values(workspace, stage, next, true));
    }
}

/// Brings the values of the layers from `step` on up to date.
pub(super) fn refresh_values(
    workspace: &mut PlanWorkspace,
    plan: &mut TeamPlan,
    step: usize,
) -> Option<()> {
    while plan.valued_from > step {
        if (workspace.stopped)() {
            return None;
        }
        plan.valued_from -= 1;
        let (earlier, later) = plan.layers.split_at_mut(plan.valued_from + 1);
        evaluate_layer(
            workspace,
            &mut earlier[plan.valued_from],
            later.first().map_or(&[], |l| l),
        );
    }
    Some(())
}
