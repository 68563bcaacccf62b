//! Team policies that imitate one agent who sees and does everything.
//!
//! A local search cannot find a reward that takes many exact moves, and the single-agent search can.

use super::dynamics::{JointObservation, JointOutcomes, TeamDynamics};
use super::occupancy::likeliest;
use super::policy::{AgentPolicy, CommonState, Start, TeamPolicy};
use super::tuning::{CENTRALISED_COPIES, CENTRALISED_EFFORT, MOST_FOLLOWED_NODES};
use crate::Result;
use crate::controller::{Controller, Node};
use crate::model::Model;
use crate::numeric::numbering::Numbering;
use crate::numeric::sparse::mass;
use crate::run::{Context, Options};

/// The likeliest choice of each node that the controller reaches, and where it leads.
struct FollowedNode {
    action: usize,
    /// Each joint observation that can follow, its probability, and the next node.
    next: Vec<(usize, f64, usize)>,
}

/// Policies that follow the centralised solution as far as the agents can: all in step on the common
/// signal alone, and if that is affordable each on its own observations.
pub(super) fn imitations(context: &Context, dynamics: &TeamDynamics) -> Result<Vec<TeamPolicy>> {
    let (model, (patience, share)) = (&context.compiled.model, CENTRALISED_EFFORT);
    let options = Options {
        nodes: None,
        restarts: 1,
        deterministic: false,
        ..context.inner_options(Some(patience), share)
    };
    let Ok(solution) = crate::search::solve_centralised(model, &options, None, context) else {
        // The model is past the limits of the single-agent search.
        return Ok(Vec::new());
    };
    let nodes = followed_nodes(model, dynamics, &solution.policy);
    let tuples = nodes.len().saturating_pow(dynamics.agents() as u32);
    let mut policies = vec![imitation(dynamics, &nodes, true)?];
    if tuples.saturating_mul(dynamics.states) <= CENTRALISED_COPIES {
        policies.push(imitation(dynamics, &nodes, false)?);
    }
    Ok(policies)
}

/// Follows the controller breadth first. A node gets a copy for each likeliest state that it is
/// reached in, and the copy is judged by the belief that first reaches it.
fn followed_nodes(
    model: &Model,
    dynamics: &TeamDynamics,
    controller: &Controller,
) -> Vec<FollowedNode> {
    let (mut reached, mut beliefs) = (Numbering::default(), vec![dynamics.start.clone()]);
    let (mut outcomes, mut nodes) = (JointOutcomes::new(dynamics), Vec::new());
    reached.number((likeliest(controller.starts()[0].iter().copied()), 0));
    while let Some(&(node, _)) = reached.keys.get(nodes.len()) {
        let choice = likeliest(
            controller.nodes()[node]
                .choices
                .iter()
                .map(|c| (c, c.probability)),
        );
        let (belief, mut next) = (std::mem::take(&mut beliefs[nodes.len()]), Vec::new());
        for (seen, arrived) in outcomes.of(&dynamics.effects[choice.action], &belief) {
            let joint = model.joint_observation(&dynamics.joint_observations[seen].own);
            let state = (beliefs.len() < MOST_FOLLOWED_NODES)
                .then(|| 1 + likeliest(arrived.iter().copied()));
            let key = (
                likeliest(choice.next[joint].iter().copied()),
                state.unwrap_or(0),
            );
            let (target, total) = (reached.number(key), mass(arrived));
            if target == beliefs.len() {
                beliefs.push(
                    arrived
                        .iter()
                        .map(|&(state, p)| (state, p / total.max(f64::MIN_POSITIVE)))
                        .collect(),
                );
            }
            next.push((seen, total, target));
        }
        nodes.push(FollowedNode {
            action: choice.action,
            next,
        });
    }
    nodes
}

/// The policy whose common states are the `nodes` if the agents go `in_step`, and else whose private
/// states are. Each takes the edge of the likeliest joint observation that agrees with what it knows.
fn imitation(dynamics: &TeamDynamics, nodes: &[FollowedNode], in_step: bool) -> Result<TeamPolicy> {
    let guess = |node: usize, agrees: &dyn Fn(&JointObservation) -> bool| {
        let edges = nodes[node]
            .next
            .iter()
            .filter(|edge| agrees(&dynamics.joint_observations[edge.0]));
        edges
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(node, |edge| edge.2)
    };
    let common = (0..if in_step { nodes.len() } else { 1 }).map(|node| {
        let next = |signal| {
            if in_step {
                guess(node, &|seen| seen.signal == signal)
            } else {
                0
            }
        };
        CommonState {
            next: (0..dynamics.signal.count())
                .map(|signal| vec![(next(signal), 1.0)])
                .collect(),
        }
    });
    let agents = (0..dynamics.agents()).map(|agent| {
        let own = (0..nodes.len()).map(|node| {
            let next = |own| {
                if in_step {
                    0
                } else {
                    guess(node, &|seen| seen.own[agent] == own)
                }
            };
            Node::deterministic(
                dynamics.actions.part(nodes[node].action, agent),
                (0..dynamics.observations[agent]).map(next),
            )
        });
        let nodes = if in_step {
            own.map(|node| vec![node]).collect()
        } else {
            vec![own.collect()]
        };
        AgentPolicy {
            nodes,
            ..AgentPolicy::empty(dynamics, agent)
        }
    });
    let start = Start {
        common: 0,
        private: vec![0; dynamics.agents()],
        probability: 1.0,
    };
    Ok(
        TeamPolicy::new(vec![start], common.collect(), agents.collect())?
            .with_horizon(dynamics.horizon),
    )
}
