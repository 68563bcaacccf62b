//! Points to start an ascent from.

use rand::rngs::ChaCha8Rng;

use crate::Result;
use crate::controller::{Choice, Distribution, Node};
use crate::model::limits::{DENSE_ENTRIES, Limit};
use crate::numeric::numbering::Numbering;
use crate::numeric::random::simplex_point;
use crate::team::dynamics::{Effect, TeamDynamics};
use crate::team::policy::{AgentPolicy, CommonState, Start, TeamPolicy};

const CELLS: Limit = Limit {
    what: "values in the gradient of a team's policy",
    most: 20_000_000,
};

/// What one evaluation takes when every tuple of nodes leads to every other.
const DENSE_MOVES: Limit = Limit {
    what: "moves of a team's dense policy",
    most: 1_000_000_000,
};

/// The same policy with every action listed at every node, in order, and under a horizon with a copy
/// of a common state for each step at which it can occur. Also tells which are of the last step.
pub(super) fn opened(
    policy: &TeamPolicy,
    dynamics: &TeamDynamics,
    payoffs: usize,
) -> Result<(TeamPolicy, Vec<bool>)> {
    let (shapes, mut copies) = (policy.shapes(), Numbering::default());
    let start = policy.start.iter().map(|start| Start {
        common: copies.number((0, start.common)),
        ..start.clone()
    });
    let agents = policy.agents.iter().map(|agent| AgentPolicy {
        signal: agent.signal.clone(),
        nodes: Vec::new(),
    });
    let mut opened = TeamPolicy {
        start: start.collect(),
        common: Vec::new(),
        agents: agents.collect(),
        horizon: dynamics.horizon,
    };
    let (mut last, mut joint) = (Vec::new(), 0usize);
    while let Some(&(step, common)) = copies.keys.get(last.len()) {
        joint = joint.saturating_add(shapes[common].total);
        CELLS.check_product([joint, dynamics.states, payoffs])?;
        let ends = dynamics.horizon == Some(step + 1);
        let following = step + usize::from(dynamics.horizon.is_some());
        let mut state = policy.common[common].clone();
        for next in &mut state.next {
            match ends {
                true => *next = vec![(0, 1.0)],
                false => next
                    .iter_mut()
                    .for_each(|to| to.0 = copies.number((following, to.0))),
            }
        }
        for (agent, (copy, part)) in opened.agents.iter_mut().zip(&policy.agents).enumerate() {
            let complete = |node| completed(node, dynamics.actions.sizes[agent], ends);
            copy.nodes
                .push(part.nodes[common].iter().map(complete).collect());
        }
        opened.common.push(state);
        last.push(ends);
    }
    Ok((opened, last))
}

/// A node with one choice for each action. One that it lacked goes on like its first.
fn completed(node: &Node, actions: usize, ends: bool) -> Node {
    let choice = |action| {
        let mut merged = Choice {
            action,
            probability: 0.0,
            next: vec![Vec::new(); node.choices[0].next.len()],
        };
        let listed = || node.choices.iter().filter(|choice| choice.action == action);
        merged.probability = listed().map(|choice| choice.probability).sum();
        for choice in listed().filter(|choice| choice.probability > 0.0) {
            let share = choice.probability / merged.probability;
            for (all, next) in merged.next.iter_mut().zip(&choice.next) {
                all.extend(next.iter().map(|&(target, p)| (target, share * p)));
            }
        }
        if ends {
            merged.next.fill(vec![(0, 1.0)]);
        } else if merged.probability == 0.0 {
            merged
                .next
                .clone_from(&listed().next().unwrap_or(&node.choices[0]).next);
        }
        merged
    };
    Node {
        choices: (0..actions).map(choice).collect(),
    }
}

/// A policy with `nodes` private states and `commons` common ones, in which every distribution is
/// drawn uniformly from its simplex.
pub(in crate::team) fn random_policy(
    dynamics: &TeamDynamics,
    nodes: usize,
    commons: usize,
    rng: &mut ChaCha8Rng,
) -> Result<TeamPolicy> {
    let steps = dynamics.horizon.unwrap_or(1);
    for (&actions, &observations) in dynamics.actions.sizes.iter().zip(&dynamics.observations) {
        DENSE_ENTRIES.check_product([steps, commons, nodes, actions, observations, nodes])?;
    }
    let tuples = std::iter::repeat_n(nodes, dynamics.agents()).chain([commons]);
    let outcomes = dynamics.effects.iter().map(Effect::size).sum();
    DENSE_MOVES.check_product(tuples.clone().chain(tuples).chain([outcomes, steps]))?;
    let mut simplex = |size| -> Distribution { simplex_point(size, rng).enumerate().collect() };
    let mut agents = Vec::new();
    for (agent, &observations) in dynamics.observations.iter().enumerate() {
        let mut node = || {
            let choices = simplex(dynamics.actions.sizes[agent]).into_iter();
            let choices = choices.map(|(action, probability)| Choice {
                action,
                probability,
                next: (0..observations).map(|_| simplex(nodes)).collect(),
            });
            Node {
                choices: choices.collect(),
            }
        };
        agents.push(AgentPolicy {
            signal: dynamics.signal.of_agent(agent).to_vec(),
            nodes: (0..commons)
                .map(|_| (0..nodes).map(|_| node()).collect())
                .collect(),
        });
    }
    let common = (0..commons).map(|_| CommonState {
        next: (0..dynamics.signal.count())
            .map(|_| simplex(commons))
            .collect(),
    });
    let common = common.collect();
    let start = simplex(commons)
        .into_iter()
        .map(|(common, probability)| Start {
            common,
            private: vec![0; agents.len()],
            probability,
        });
    Ok(TeamPolicy::new(start.collect(), common, agents)?.with_horizon(dynamics.horizon))
}
