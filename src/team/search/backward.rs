//! The backward pass: each stage is optimised for its occupancy, against the values after it.

use std::sync::Arc;

use super::advice::promising_action;
use super::fixed::{follow_compressions, optimise_layer};
use super::link::choose_links;
use super::plan::{AgentRules, PlanLayer, Stage};
use super::response::{Response, best_response};
use super::values::evaluate_layer;
use super::workspace::PlanWorkspace;
use crate::numeric::random::draw_position;
use crate::team::occupancy::{TeamOccupancy, WeightedStates};
use crate::team::tuning::{
    INTERRUPTIBLE_ROWS, JOINT_LINK_SHARE, KICK_SHARE, STAGE_RESPONSE_ROUNDS,
};

/// Improves a run of layers that `after` follows, last first, with `to_go` steps left at the
/// first. That one keeps its nodes, since earlier layers point to them. Returns `None` if
/// told to stop, and the layers are then of no use.
pub(super) fn backward_pass(
    workspace: &mut PlanWorkspace,
    layers: &mut [PlanLayer],
    after: &[Stage],
    to_go: usize,
) -> Option<()> {
    backward_pass_with(workspace, layers, after, to_go, false)
}

/// A [`backward_pass`]. With `joins_only`, the layers that are linked already
/// are only evaluated.
pub(super) fn backward_pass_with(
    workspace: &mut PlanWorkspace,
    layers: &mut [PlanLayer],
    after: &[Stage],
    to_go: usize,
    joins_only: bool,
) -> Option<()> {
    for step in (0..layers.len()).rev() {
        let (earlier, rest) = layers.split_at_mut(step);
        let (layer, later) = rest.split_first_mut()?;
        let next = later.first().map_or(after, |next| next);
        if let Some(memory) = workspace.memory {
            (!(workspace.stopped)()).then_some(())?;
            optimise_layer(workspace, memory, layer, next, joins_only, to_go - step);
            evaluate_layer(workspace, layer, next)?;
            continue;
        }
        for (index, stage) in layer.iter_mut().enumerate() {
            if (workspace.stopped)() {
                return None;
            }
            if joins_only && stage.linked {
                continue;
            }
            let responses = optimise_stage(workspace, stage, next, to_go - step)?;
            if let Some(before) = earlier.last_mut() {
                merge_nodes(workspace, stage, index, responses, before);
                add_spares(workspace, stage, next, to_go - step);
            }
        }
        evaluate_layer(workspace, layer, next)?;
    }
    Some(())
}

/// Finds good rules for a stage, and returns each agent's last response, unless told to stop.
fn optimise_stage(
    workspace: &mut PlanWorkspace,
    stage: &mut Stage,
    next: &[Stage],
    to_go: usize,
) -> Option<Vec<Response>> {
    if stage.occupancy.is_empty() {
        stage.linked = true;
        return Some(Vec::new());
    }
    if let Some(sole_responder) = workspace.sole_responder {
        stage.linked = true;
        best_response(workspace, stage, next, sole_responder)
            .improve(&mut stage.rules[sole_responder]);
        return Some(
            (0..stage.rules.len())
                .map(|agent| best_response(workspace, stage, next, agent))
                .collect(),
        );
    }
    if !stage.linked || next.len() > 1 || workspace.chance(JOINT_LINK_SHARE) {
        choose_links(workspace, stage, next, true);
    }
    let (mut value, mut responses) = alternate_responses(workspace, stage, next)?;
    let rows = stage.occupancy.masses().len();
    let kicks = if rows == 1 {
        3
    } else {
        usize::from(workspace.chance(KICK_SHARE))
    };
    for _ in 0..kicks {
        let mut trial = kicked(workspace, stage, next, to_go);
        if trial.rules == stage.rules && trial.routes == stage.routes {
            continue;
        }
        let (reached, last) = alternate_responses(workspace, &mut trial, next)?;
        if reached > value + workspace.objective.tie * stage.occupancy.mass() {
            (*stage, value, responses) = (trial, reached, last);
        }
    }
    Some(responses)
}

/// Lets the agents respond in turn until none gains. Returns the value and their responses.
fn alternate_responses(
    workspace: &mut PlanWorkspace,
    stage: &mut Stage,
    next: &[Stage],
) -> Option<(f64, Vec<Response>)> {
    let agents = stage.rules.len();
    let tie = workspace.objective.tie * stage.occupancy.mass();
    let mut responses = vec![Response::default(); agents];
    let (mut value, mut content) = (f64::NEG_INFINITY, 0);
    let first = workspace.below(agents);
    for agent in (0..agents)
        .cycle()
        .skip(first)
        .take(STAGE_RESPONSE_ROUNDS * agents)
    {
        if stage.occupancy.masses().len() > INTERRUPTIBLE_ROWS && (workspace.stopped)() {
            return None;
        }
        responses[agent] = best_response(workspace, stage, next, agent);
        let reached = responses[agent].improve(&mut stage.rules[agent]);
        content = if reached > value + tie {
            1
        } else {
            content + 1
        };
        value = reached;
        if content == agents {
            break;
        }
    }
    Some((value, responses))
}

/// The stage with one tuple of nodes changed together, which no single agent could do.
fn kicked(workspace: &mut PlanWorkspace, stage: &Stage, next: &[Stage], to_go: usize) -> Stage {
    let masses = stage.occupancy.masses().iter().copied();
    let row = stage
        .occupancy
        .row(draw_position(masses, &mut workspace.rng));
    let mut trial = stage.clone();
    if next.len() > 1 {
        let action = promising_action(workspace, row.belief, to_go);
        trial.set_action(row.labels, action, &workspace.dynamics.actions);
        choose_links(workspace, &mut trial, next, true);
        return trial;
    }
    let tuple = tuple_for(workspace, row.belief, stage, row.labels, next, to_go);
    for ((rules, new), &node) in trial.rules.iter_mut().zip(&tuple.rules).zip(row.labels) {
        rules.actions[node] = new.actions[0];
        rules.links_mut(node).copy_from_slice(&new.links);
    }
    trial
}

/// One node for each agent, good together if all knew `belief`. They take the routes of
/// `stage`, and the links of its nodes `like` where the belief gives no reason for others.
fn tuple_for(
    workspace: &mut PlanWorkspace,
    belief: &WeightedStates,
    stage: &Stage,
    like: &[usize],
    next: &[Stage],
    to_go: usize,
) -> Stage {
    let copies = stage
        .rules
        .iter()
        .zip(like)
        .map(|(rules, &node)| rules.select([node]));
    let mut tuple = Stage::new(copies.collect(), stage.routes.clone());
    tuple.occupancy = Arc::new(TeamOccupancy::single(like.len(), belief));
    let action = promising_action(workspace, belief, to_go);
    tuple.set_action(&vec![0; like.len()], action, &workspace.dynamics.actions);
    choose_links(workspace, &mut tuple, next, false);
    if workspace.chance(0.5) {
        alternate_responses(workspace, &mut tuple, next);
    }
    tuple
}

/// Merges the nodes of stage `index`, and redirects the links of the layer `before` it.
fn merge_nodes(
    workspace: &mut PlanWorkspace,
    stage: &mut Stage,
    index: usize,
    responses: Vec<Response>,
    before: &mut [Stage],
) {
    for (agent, mut response) in responses.into_iter().enumerate() {
        let numbers = response.merge(&mut stage.rules[agent], workspace.room.nodes);
        renumber_nodes(workspace, stage, index, agent, &numbers, before);
    }
}

/// Merges only the nodes that are exact copies, which leaves the behaviour as it is.
pub(super) fn merge_copies(workspace: &mut PlanWorkspace, layers: &mut [PlanLayer]) {
    if let Some(memory) = workspace.memory {
        return layers
            .iter_mut()
            .for_each(|layer| follow_compressions(memory, layer));
    }
    for step in (1..layers.len()).rev() {
        let (earlier, later) = layers.split_at_mut(step);
        for (index, stage) in later[0].iter_mut().enumerate() {
            for agent in 0..stage.rules.len() {
                let old = std::mem::replace(
                    &mut stage.rules[agent],
                    AgentRules::empty(workspace.dynamics.observations[agent]),
                );
                let numbers: Vec<usize> = (0..old.nodes())
                    .map(|node| stage.rules[agent].include(&old, node))
                    .collect();
                renumber_nodes(
                    workspace,
                    stage,
                    index,
                    agent,
                    &numbers,
                    &mut earlier[step - 1],
                );
            }
        }
    }
}

/// Follows a new numbering of one agent's nodes in the occupancy and in the links from `before`.
fn renumber_nodes(
    workspace: &PlanWorkspace,
    stage: &mut Stage,
    index: usize,
    agent: usize,
    numbers: &[usize],
    before: &mut [Stage],
) {
    Arc::make_mut(&mut stage.occupancy).relabel(agent, |node| numbers[node]);
    for Stage { rules, routes, .. } in before {
        let signals = workspace.dynamics.signal.of_agent(agent).iter().cycle();
        for (link, &signal) in rules[agent].links.iter_mut().zip(signals) {
            if routes[signal] == index {
                *link = numbers[*link];
            }
        }
    }
}

/// Fills the room that is left with tuples of nodes for the stage's probes.
fn add_spares(workspace: &mut PlanWorkspace, stage: &mut Stage, next: &[Stage], to_go: usize) {
    let (occupancy, most) = (stage.occupancy.clone(), workspace.room.with_spares);
    for probe in std::mem::take(&mut stage.probes) {
        if occupancy.is_empty() || stage.rules.iter().all(|rules| rules.nodes() >= most) {
            break;
        }
        let like = occupancy.row(draw_position(
            occupancy.masses().iter().copied(),
            &mut workspace.rng,
        ));
        let tuple = tuple_for(workspace, &probe, stage, like.labels, next, to_go);
        for (agent, (rules, new)) in stage.rules.iter_mut().zip(&tuple.rules).enumerate() {
            if rules.nodes() < most
                && workspace
                    .sole_responder
                    .is_none_or(|sole_responder| sole_responder == agent)
            {
                rules.include(new, 0);
            }
        }
    }
}
