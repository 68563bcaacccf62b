//! The value tables of a plan's stages.

use std::sync::Arc;

use super::plan::{AgentRules, NodeClasses, Stage, StageValues, TeamPlan};
use super::workspace::PlanWorkspace;
use crate::numeric::numbering::Numbering;
use crate::team::tuning::COMPRESSED_STAGE_VALUES;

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
    StageValues {
        shape,
        table,
        classes: Vec::new(),
    }
}

/// Brings the values of a layer up to date with those of the `next`.
pub(super) fn evaluate_layer(
    workspace: &mut PlanWorkspace,
    layer: &mut [Stage],
    next: &[Stage],
) -> Option<()> {
    let following: Vec<_> = next.iter().map(|stage| &stage.values.classes).collect();
    for stage in layer {
        stage.values = Arc::new(match workspace.memory {
            None => stage_values(workspace, stage, next, true),
            Some(_) => {
                let (merged, classes) = merge_alike(workspace, stage, &following)?;
                StageValues {
                    classes,
                    ..stage_values(workspace, &merged, next, true)
                }
            }
        });
    }
    Some(())
}

/// The stage that has one node for all those with the same action and the same classes of successors,
/// and each node's class. `next` holds the classes of the next layer, if they matter. `None` if its
/// values would take too much memory.
pub(super) fn merge_alike(
    workspace: &mut PlanWorkspace,
    stage: &Stage,
    next: &[&NodeClasses],
) -> Option<(Stage, NodeClasses)> {
    let (dynamics, mut classes) = (workspace.dynamics, NodeClasses::new());
    let mut merged = Stage::new(Vec::new(), stage.routes.clone());
    for (agent, rules) in stage.rules.iter().enumerate() {
        let (signals, mut behaviours) = (dynamics.signal.of_agent(agent), Vec::new());
        for node in 0..rules.nodes() {
            let class = |(&link, &signal): (&usize, &usize)| {
                next.get(stage.routes[signal])
                    .map_or(0, |classes| classes[agent][link])
            };
            behaviours.push(rules.actions[node]);
            behaviours.extend(rules.links_of(node).iter().zip(signals).map(class));
        }
        let (mut numbers, mut own) = (Numbering::default(), AgentRules::empty(signals.len()));
        classes.push(
            behaviours
                .chunks(1 + signals.len())
                .map(|behaviour| numbers.number(behaviour))
                .collect(),
        );
        for behaviour in numbers.keys {
            own.actions.push(behaviour[0]);
            own.links.extend_from_slice(&behaviour[1..]);
        }
        merged.rules.push(own);
        workspace.charge(1000 + 25 * behaviours.len());
    }
    (merged.shape().total.saturating_mul(dynamics.states) <= COMPRESSED_STAGE_VALUES)
        .then_some((merged, classes))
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
        )?;
    }
    Some(())
}
