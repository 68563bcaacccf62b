//! The forward pass: occupancies, and splitting the stages and nodes that several histories share.

use std::sync::Arc;

use rand::RngExt;

use super::advice::promising_action;
use super::fixed::{fill_unreached, follow_compressions};
use super::plan::{AgentRules, PlanLayer, Stage, TeamPlan};
use super::workspace::PlanWorkspace;
use crate::numeric::random::draw_position;
use crate::numeric::sparse::mass;
use crate::team::occupancy::TeamOccupancy;
use crate::team::tuning::{CHAINED_PROBE_SHARE, FOLLOWING_PROBE_SHARE};

/// A way into a stage or a node: a route or an edge that can occur.
#[derive(Clone, Copy, Debug)]
struct Way {
    /// The stage that it leaves.
    from: usize,
    /// Its index among that stage's routes, or among one agent's links.
    index: usize,
    /// The signal or the observation.
    seen: usize,
    /// Where it led before the split.
    target: usize,
    mass: f64,
}

/// Where ways lead after a split.
#[derive(Debug, Default)]
struct Split {
    /// For each new stage or node, the old one that it copies.
    originals: Vec<usize>,
    /// The ways, each with its new target, the likeliest first.
    ways: Vec<(Way, usize)>,
}

impl Split {
    /// For each of `count` things that can be seen, where its likeliest way leads.
    fn usual_targets(&self, count: usize) -> Vec<Option<usize>> {
        let mut usual = vec![None; count];
        for (way, target) in &self.ways {
            usual[way.seen].get_or_insert(*target);
        }
        usual
    }

    fn copy_of(&self, original: usize) -> Option<usize> {
        self.originals.iter().position(|&other| other == original)
    }
}

/// Brings the occupancies of `next` up to date with `layer`.
pub(super) fn occupy(workspace: &mut PlanWorkspace, layer: &[Stage], next: &mut [Stage]) {
    let arrivals: Vec<_> = layer
        .iter()
        .map(|stage| workspace.arrivals(stage))
        .collect();
    gather_arrivals(workspace, layer, &arrivals, next);
}

fn gather_arrivals(
    workspace: &mut PlanWorkspace,
    layer: &[Stage],
    arrivals: &[Vec<TeamOccupancy>],
    next: &mut [Stage],
) {
    let shapes: Vec<_> = next.iter().map(Stage::shape).collect();
    let mut parts = vec![Vec::new(); next.len()];
    for (stage, arrivals) in layer.iter().zip(arrivals) {
        for (&route, arrived) in stage.routes.iter().zip(arrivals) {
            parts[route].extend(arrived.rows().map(|row| {
                let edges = stage.rules.iter().zip(row.labels);
                let links = edges.map(|(rules, &edge)| rules.links[edge]);
                (shapes[route].join(links), row.belief)
            }));
        }
    }
    for ((stage, parts), shape) in next.iter_mut().zip(&mut parts).zip(&shapes) {
        stage.occupancy = Arc::new(TeamOccupancy::gather(parts, shape, &mut workspace.sums));
        workspace.charge(40 * parts.len() + 4 * stage.occupancy.entries());
    }
}

/// Rebuilds `next` from what `layer` leads to: unused stages and nodes go, and ways that share
/// one get copies of their own while there is room. The policy's behaviour stays the same,
/// unless `afresh` regroups the edges by their observation.
pub(super) fn split_layer(
    workspace: &mut PlanWorkspace,
    layer: &mut [Stage],
    next: &mut PlanLayer,
    afresh: bool,
    to_go: usize,
) {
    if let Some(memory) = workspace.memory {
        follow_compressions(memory, layer);
        if memory.common.is_some() {
            occupy(workspace, layer, next);
            return fill_unreached(workspace, memory, layer, next);
        }
    }
    let arrivals: Vec<_> = layer
        .iter()
        .map(|stage| workspace.arrivals(stage))
        .collect();
    let mut routes = Vec::new();
    for (from, arrivals) in arrivals.iter().enumerate() {
        let possible = arrivals
            .iter()
            .enumerate()
            .filter(|entry| !entry.1.is_empty());
        routes.extend(possible.map(|(signal, arrived)| Way {
            from,
            index: signal,
            seen: signal,
            target: layer[from].routes[signal],
            mass: arrived.mass(),
        }));
    }
    let split = split_ways(workspace, routes, workspace.room.stages, false);
    let kept = reroute(layer, &split);
    if let Some(memory) = workspace.memory {
        *next = split
            .originals
            .iter()
            .map(|&old| next[old].clone())
            .collect();
        gather_arrivals(workspace, layer, &arrivals, next);
        return fill_unreached(workspace, memory, layer, next);
    }
    let copy = |&old: &usize| Stage::new(Vec::new(), next[old].routes.clone());
    let mut rebuilt: PlanLayer = split.originals.iter().map(copy).collect();
    for agent in 0..workspace.dynamics.agents() {
        let mut splits = Vec::new();
        for (index, stage) in rebuilt.iter_mut().enumerate() {
            let routes = split
                .ways
                .iter()
                .filter(|way| way.1 == index)
                .map(|way| &way.0);
            let edges = routes.flat_map(|route| {
                let rules = &layer[route.from].rules[agent];
                edges_of(route, rules, &arrivals[route.from][route.index], agent)
            });
            let nodes = split_ways(workspace, edges.collect(), workspace.room.split, afresh);
            let original = &next[split.originals[index]].rules[agent];
            stage
                .rules
                .push(original.select(nodes.originals.iter().copied()));
            splits.push(nodes);
        }
        relink(workspace, layer, agent, &splits, &kept);
    }
    *next = rebuilt;
    gather_arrivals(workspace, layer, &arrivals, next);
    sample_probes(workspace, layer, next, to_go);
}

/// Gives ways at most `room` targets. Each old target, or with `by_observation` each thing seen,
/// gets one, and the rest go to ways drawn by their probability.
fn split_ways(
    workspace: &mut PlanWorkspace,
    mut ways: Vec<Way>,
    room: usize,
    by_observation: bool,
) -> Split {
    ways.sort_by(|a, b| b.mass.total_cmp(&a.mass));
    let key = |way: &Way| if by_observation { way.seen } else { way.target };
    let mut owners: Vec<usize> = Vec::new();
    let mut others = Vec::new();
    for (index, way) in ways.iter().enumerate() {
        let first = owners.iter().all(|&owner| key(&ways[owner]) != key(way));
        if first && (!by_observation || owners.len() < room) {
            owners.push(index);
        } else {
            others.push((workspace.rng.random::<f64>() / way.mass.sqrt(), index));
        }
    }
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    owners.extend(
        others
            .iter()
            .map(|other| other.1)
            .take(room.saturating_sub(owners.len())),
    );
    let target = |(index, way): (usize, &Way)| {
        let fit = |&owner: &usize| {
            let other = &ways[owner];
            (
                owner != index,
                key(other) != key(way),
                other.seen != way.seen,
            )
        };
        (
            *way,
            (0..owners.len())
                .min_by_key(|&new| fit(&owners[new]))
                .unwrap_or(0),
        )
    };
    workspace.charge(4 * ways.len() * (owners.len() + 10));
    Split {
        originals: owners.iter().map(|&owner| ways[owner].target).collect(),
        ways: ways.iter().enumerate().map(target).collect(),
    }
}

/// Points one agent's links at the split nodes. An edge that cannot occur now follows the
/// likeliest edge with the same observation, which is a fair guess should it ever occur.
fn relink(
    workspace: &PlanWorkspace,
    layer: &mut [Stage],
    agent: usize,
    splits: &[Split],
    kept: &[Vec<bool>],
) {
    let signals = workspace.dynamics.signal.of_agent(agent);
    let usual: Vec<_> = splits
        .iter()
        .map(|s| s.usual_targets(signals.len()))
        .collect();
    for (Stage { rules, routes, .. }, kept) in layer.iter_mut().zip(kept) {
        let edges = rules[agent]
            .links
            .iter_mut()
            .zip(signals.iter().enumerate().cycle());
        for (link, (seen, &signal)) in edges {
            let copy = || {
                splits[routes[signal]]
                    .copy_of(*link)
                    .filter(|_| kept[signal])
            };
            *link = usual[routes[signal]][seen].or_else(copy).unwrap_or(0);
        }
    }
    for (way, target) in splits.iter().flat_map(|split| &split.ways) {
        layer[way.from].rules[agent].links[way.index] = *target;
    }
}

/// Samples beliefs for the spare nodes of `next`: one step on from a row of `layer` or from one
/// of its own probes, so that spare nodes form chains.
fn sample_probes(workspace: &mut PlanWorkspace, layer: &[Stage], next: &mut [Stage], to_go: usize) {
    let dynamics = workspace.dynamics;
    for _ in 0..(workspace.room.with_spares - workspace.room.nodes).max(2) * next.len() {
        let masses = layer.iter().map(|stage| stage.occupancy.mass());
        let stage = &layer[draw_position(masses, &mut workspace.rng)];
        let masses = stage.occupancy.masses().iter().map(|mass| mass.sqrt());
        let row = stage
            .occupancy
            .row(draw_position(masses, &mut workspace.rng));
        let chained = !stage.probes.is_empty() && workspace.chance(CHAINED_PROBE_SHARE);
        let belief = match chained {
            true => &stage.probes[workspace.below(stage.probes.len())],
            false => row.belief,
        };
        let action = match !chained && workspace.chance(FOLLOWING_PROBE_SHARE) {
            true => stage.action(row.labels, &dynamics.actions),
            false => promising_action(workspace, belief, to_go),
        };
        let mut outcomes = workspace.outcomes.of(&dynamics.effects[action], belief);
        let drawn = draw_position(
            outcomes.clone().map(|outcome| mass(outcome.1)),
            &mut workspace.rng,
        );
        let Some((seen, belief)) = outcomes.nth(drawn).filter(|o| mass(o.1) > 1e-200) else {
            continue;
        };
        let total = mass(belief);
        let probe = belief
            .iter()
            .map(|&(state, p)| (state, p / total))
            .collect();
        next[stage.routes[dynamics.joint_observations[seen].signal]]
            .probes
            .push(probe);
    }
}

/// Brings the occupancies of the prefix up to date as far as `step`.
pub(super) fn refresh_occupancies(workspace: &mut PlanWorkspace, plan: &mut TeamPlan, step: usize) {
    while plan.occupied_to < step.min(plan.prefix() - 1) {
        let (earlier, later) = plan.layers.split_at_mut(plan.occupied_to + 1);
        occupy(workspace, &earlier[plan.occupied_to], &mut later[0]);
        plan.occupied_to += 1;
    }
}

/// Points the routes at the split stages. Returns `[stage][signal]`: whether the route still leads
/// to a copy of the same stage.
fn reroute(layer: &mut [Stage], split: &Split) -> Vec<Vec<bool>> {
    let usual = split.usual_targets(layer[0].routes.len());
    let before: Vec<_> = layer.iter().map(|stage| stage.routes.clone()).collect();
    for stage in &mut *layer {
        for (route, usual) in stage.routes.iter_mut().zip(&usual) {
            *route = usual.or_else(|| split.copy_of(*route)).unwrap_or(0);
        }
    }
    for (way, target) in &split.ways {
        layer[way.from].routes[way.index] = *target;
    }
    let kept = |(stage, before): (&Stage, Vec<usize>)| {
        let pairs = stage.routes.iter().zip(before);
        pairs
            .map(|(&new, old)| split.originals[new] == old)
            .collect()
    };
    layer.iter().zip(before).map(kept).collect()
}

/// One agent's edges that `arrived` along a route.
fn edges_of(route: &Way, rules: &AgentRules, arrived: &TeamOccupancy, agent: usize) -> Vec<Way> {
    let mut masses = vec![None; rules.links.len()];
    for row in arrived.rows() {
        *masses[row.labels[agent]].get_or_insert(0.0) += row.mass;
    }
    let way = |(index, mass): (usize, Option<f64>)| {
        mass.map(|mass| Way {
            from: route.from,
            index,
            seen: index % rules.observations,
            target: rules.links[index],
            mass,
        })
    };
    masses.into_iter().enumerate().filter_map(way).collect()
}
