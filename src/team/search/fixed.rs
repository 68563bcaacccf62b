//! The passes over a plan whose compressions are held fixed.
//!
//! A stage then has a node for every state z of an agent's automaton, whose links follow from its
//! action. With the occupancy d and the next values V′ held, the joint action a in private states z earns
//!
//! ```text
//! Q(z,a) = Σₛ d(s,z)·[r(s,a) + γ Σₛ′,ₒ P(s′,o | s,a)·V′(s′, φ(z,a,o))]
//! ```
//!
//! Summing Q over the other agents' prescriptions gives the gradient for Ψⁿ(·|x,zⁿ). The value is
//! linear in that block, so the best projected step is one of unbounded length, which ends at a vertex.

use rustc_hash::FxHashMap;

use super::advice::promising_action;
use super::game::{Game, Listed};
use super::plan::{AgentRules, PlanLayer, Stage};
use super::workspace::PlanWorkspace;
use crate::numeric::random::draw_position;
use crate::team::fixed_memory::FixedMemory;
use crate::team::occupancy::{OccupancyRow, TeamOccupancy, expectation, first_best};
use crate::team::tuning::PRESCRIPTION_RESTARTS;

/// A layer in which every agent takes its first action.
pub(super) fn blank_layer(workspace: &PlanWorkspace) -> PlanLayer {
    let mut stage = Stage::blank(workspace.dynamics);
    let Some(memory) = workspace.memory else {
        return vec![stage];
    };
    for (rules, automaton) in stage.rules.iter_mut().zip(memory.automata.agents()) {
        *rules = rules.select(std::iter::repeat_n(0, automaton.next.len()));
    }
    let mut layer = vec![stage; memory.common.as_ref().map_or(1, Vec::len)];
    follow_compressions(memory, &mut layer);
    layer
}

fn follow_automata(memory: &FixedMemory, stage: &mut Stage) {
    for (rules, automaton) in stage.rules.iter_mut().zip(memory.automata.agents()) {
        for (node, next) in automaton.next.iter().enumerate() {
            let action = rules.actions[node];
            rules.links_mut(node).copy_from_slice(&next[action]);
        }
    }
}

/// Makes a layer's links and routes those that the compressions give.
pub(super) fn follow_compressions(memory: &FixedMemory, layer: &mut [Stage]) {
    for (index, stage) in layer.iter_mut().enumerate() {
        follow_automata(memory, stage);
        if let Some(table) = &memory.common {
            stage.routes.clone_from(&table[index]);
        }
    }
}

/// Gives the private states of `next` that do not occur an action. One that another action in `layer`
/// would lead to acts like the state that the plan leads to, so that trying that action changes
/// nothing else.
pub(super) fn fill_unreached(
    workspace: &mut PlanWorkspace,
    memory: &FixedMemory,
    layer: &[Stage],
    next: &mut [Stage],
) {
    let dynamics = workspace.dynamics;
    for stage in &mut *next {
        stage.stand_ins = occurring(stage);
    }
    for stage in layer.iter().filter(|stage| !stage.occupancy.is_empty()) {
        let (own, kept) = (occurring(stage), &stage.stand_ins);
        for (agent, automaton) in memory.automata.agents().iter().enumerate() {
            let occurs = |node: &usize| own[agent][*node].is_some();
            let inherited = kept
                .get(agent)
                .into_iter()
                .flatten()
                .enumerate()
                .filter_map(|(node, like)| Some((node, (*like).filter(occurs)?)));
            let nodes = (0..automaton.next.len())
                .filter(occurs)
                .map(|node| (node, node));
            for (node, like) in nodes.chain(inherited) {
                for (seen, &signal) in dynamics.signal.of_agent(agent).iter().enumerate() {
                    let (target, planned) = (
                        &mut next[stage.routes[signal]],
                        stage.rules[agent].links_of(like)[seen],
                    );
                    for state in automaton.next[node].iter().map(|row| row[seen]) {
                        if target.stand_ins[agent][state].is_none()
                            && target.stand_ins[agent][planned] == Some(planned)
                        {
                            target.stand_ins[agent][state] = Some(planned);
                            target.rules[agent].actions[state] =
                                target.rules[agent].actions[planned];
                        }
                    }
                }
            }
            workspace.charge(12 * stage.rules[agent].links.len() * dynamics.actions.sizes[agent]);
        }
    }
}

/// `[agent][node]`: the node itself, if it occurs.
fn occurring(stage: &Stage) -> Vec<Vec<Option<usize>>> {
    let mut nodes: Vec<_> = stage
        .rules
        .iter()
        .map(|rules| vec![None; rules.nodes()])
        .collect();
    for labels in stage.occupancy.labels() {
        nodes
            .iter_mut()
            .zip(labels)
            .for_each(|(nodes, &node)| nodes[node] = Some(node));
    }
    nodes
}

/// Improves the prescription of each stage, and its routes unless they are fixed.
pub(super) fn optimise_layer(
    workspace: &mut PlanWorkspace,
    memory: &FixedMemory,
    layer: &mut [Stage],
    next: &[Stage],
    joins_only: bool,
    to_go: usize,
) {
    follow_compressions(memory, layer);
    for stage in layer {
        if (std::mem::replace(&mut stage.linked, true) && joins_only) || stage.occupancy.is_empty()
        {
            continue;
        }
        let value = ascend(workspace, memory, stage, next);
        if next.len() > 1 && memory.common.is_none() {
            // Another action may pay only together with other routes.
            let (mut trial, masses) = (stage.clone(), stage.occupancy.masses().iter().copied());
            let row = stage
                .occupancy
                .row(draw_position(masses, &mut workspace.rng));
            trial.set_action(
                row.labels,
                promising_action(workspace, row.belief, to_go),
                &workspace.dynamics.actions,
            );
            follow_automata(memory, &mut trial);
            if ascend(workspace, memory, &mut trial, next)
                > value + workspace.objective.tie * stage.occupancy.mass()
            {
                *stage = trial;
            }
        }
    }
}

/// Gives each signal the stage of `next` that suits what arrives with it, unless the routes are fixed.
pub(super) fn choose_routes(
    workspace: &mut PlanWorkspace,
    memory: &FixedMemory,
    stage: &mut Stage,
    next: &[Stage],
) {
    if next.len() < 2 || memory.common.is_some() {
        return;
    }
    for (signal, arrived) in workspace
        .arrivals(stage)
        .iter()
        .enumerate()
        .filter(|entry| !entry.1.is_empty())
    {
        let worth = |Stage { values, .. }: &Stage| -> f64 {
            let nodes = |row: OccupancyRow| {
                values.joint(
                    stage
                        .rules
                        .iter()
                        .zip(row.labels)
                        .map(|(rules, &edge)| rules.links[edge]),
                )
            };
            arrived
                .rows()
                .map(|row| values.expectation(row.belief, nodes(row)))
                .sum()
        };
        let worths: Vec<f64> = next.iter().map(worth).collect();
        stage.routes[signal] = first_best(&worths, workspace.objective.tie * arrived.mass()).0;
        workspace.charge(next.len() * (4 * arrived.entries() + 20 * arrived.masses().len()));
    }
}

/// Chooses the routes, and then takes steps on each agent's block in turn. Returns the stage's value.
fn ascend(
    workspace: &mut PlanWorkspace,
    memory: &FixedMemory,
    stage: &mut Stage,
    next: &[Stage],
) -> f64 {
    choose_routes(workspace, memory, stage, next);
    let (table, actions) = (
        action_values(workspace, memory, stage, next),
        &workspace.dynamics.actions,
    );
    let mut rows = TeamOccupancy::clone(&stage.occupancy);
    let names = rows.renumber();
    let held = |(rules, names): (&AgentRules, &Vec<usize>)| {
        names.iter().map(|&node| rules.actions[node]).collect()
    };
    let mut strategy = stage.rules.iter().zip(&names).map(held).collect();
    let game = Game {
        rows: &rows,
        choices: actions,
        payoffs: Listed {
            table: &table,
            width: actions.total,
        },
        tie: workspace.objective.tie,
    };
    let value = game.solve(&mut strategy, PRESCRIPTION_RESTARTS, &mut workspace.rng);
    workspace.charge(2000 + 100 * names.len() * rows.masses().len() * (1 + PRESCRIPTION_RESTARTS));
    for ((rules, names), chosen) in stage.rules.iter_mut().zip(&names).zip(strategy) {
        names
            .iter()
            .zip(chosen)
            .for_each(|(&node, action)| rules.actions[node] = action);
    }
    follow_automata(memory, stage);
    value
}

/// Q, as `[row][joint action]`.
fn action_values(
    workspace: &mut PlanWorkspace,
    memory: &FixedMemory,
    stage: &Stage,
    next: &[Stage],
) -> Vec<f64> {
    let (dynamics, automata) = (workspace.dynamics, memory.automata.agents());
    let (mut table, mut work, mut links) = (Vec::new(), 0, Vec::new());
    for row in stage.occupancy.rows() {
        for (action, effect) in dynamics.effects.iter().enumerate() {
            let mut ahead = 0.0;
            if !next.is_empty() {
                links.clear();
                links.extend(
                    dynamics
                        .actions
                        .parts(action)
                        .enumerate()
                        .map(|(agent, own)| &automata[agent].next[row.labels[agent]][own]),
                );
                for (seen, belief) in workspace.outcomes.of(effect, row.belief) {
                    let observed = &dynamics.joint_observations[seen];
                    let values = &next[stage.routes[observed.signal]].values;
                    let nodes = links
                        .iter()
                        .zip(&observed.own)
                        .map(|(links, &own)| links[own]);
                    ahead += values.expectation(belief, values.joint(nodes));
                    work += 30 + 14 * belief.len();
                }
            }
            let reward = expectation(
                row.belief,
                dynamics.of_action(&workspace.objective.reward, action),
            );
            table.push(reward + dynamics.discount * ahead);
            work += 60 + 2 * row.belief.len();
        }
    }
    workspace.charge(work);
    table
}

/// Layers that obey the compressions, and act like the free `layers` wherever those do too.
pub(super) fn compressed_layers(
    workspace: &PlanWorkspace,
    memory: &FixedMemory,
    layers: &[PlanLayer],
) -> Vec<PlanLayer> {
    let (dynamics, blank) = (workspace.dynamics, blank_layer(workspace));
    // For each new stage, the free stage that first led there, and the free node of each private state.
    let unknown: Vec<Vec<Option<usize>>> = blank[0]
        .rules
        .iter()
        .map(|rules| vec![None; rules.nodes()])
        .collect();
    let mut sources = FxHashMap::from_iter([(0, (0, unknown.clone()))]);
    sources
        .values_mut()
        .flat_map(|source| &mut source.1)
        .for_each(|nodes| nodes[0] = Some(0));
    let mut compressed = Vec::new();
    for free in layers {
        let mut layer = if memory.common.is_some() {
            blank.clone()
        } else {
            vec![blank[0].clone(); free.len()]
        };
        let mut following = FxHashMap::default();
        for (index, stage) in layer.iter_mut().enumerate() {
            let Some((source, nodes)) = sources.get(&index) else {
                continue;
            };
            let source = &free[*source];
            if memory.common.is_none() {
                stage.routes.clone_from(&source.routes);
            }
            for (agent, automaton) in memory.automata.agents().iter().enumerate() {
                for (state, node) in nodes[agent]
                    .iter()
                    .enumerate()
                    .filter_map(|(state, node)| Some((state, (*node)?)))
                {
                    let action = source.rules[agent].actions[node];
                    stage.rules[agent].actions[state] = action;
                    for (seen, &signal) in dynamics.signal.of_agent(agent).iter().enumerate() {
                        let target = following
                            .entry(stage.routes[signal])
                            .or_insert_with(|| (source.routes[signal], unknown.clone()));
                        if target.0 == source.routes[signal] {
                            target.1[agent][automaton.next[state][action][seen]]
                                .get_or_insert(source.rules[agent].links_of(node)[seen]);
                        }
                    }
                }
            }
        }
        follow_compressions(memory, &mut layer);
        compressed.push(layer);
        sources = following;
    }
    compressed
}
