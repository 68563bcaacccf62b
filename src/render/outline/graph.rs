//! The part of a policy that can be used, by name, for each agent.

use std::collections::{BTreeMap, BTreeSet};

use super::ending::settled_states;
use super::usage::{ControllerUsage, NodeUse};
use crate::Result;
use crate::controller::{Distribution, SparseChoice};
use crate::model::Model;
use crate::render::words::printable;
use crate::task::Policy;

/// A policy as a reader sees it.
pub struct Outline {
    pub agents: Vec<AgentOutline>,
    pub horizon: Option<usize>,
    /// Whether visits and flows are estimates from a simulation.
    pub sampled: bool,
}

/// One agent's part.
pub struct AgentOutline {
    /// `None` for a lone agent.
    pub name: Option<String>,
    /// One edge, or one for each group of first observations. In a team the targets are those of the
    /// policy's starts, in order.
    pub starts: Vec<OutlineEdge>,
    pub nodes: Vec<OutlineNode>,
    /// The observations that are made only as an episode ends.
    pub endings: Vec<String>,
}

pub struct OutlineNode {
    /// Its number in the policy file; in a team, that of the common and of the private state.
    pub name: String,
    /// Its share of all discounted steps.
    pub visits: f64,
    pub choices: Vec<OutlineChoice>,
}

pub struct OutlineChoice {
    pub action: String,
    pub probability: f64,
    /// The most used first. There is none if the episode always ends here.
    pub edges: Vec<OutlineEdge>,
}

/// Observations that lead the same way.
pub struct OutlineEdge {
    /// The most frequent first.
    pub observations: Vec<String>,
    /// Over the nodes of the outline.
    pub targets: Distribution,
    /// Its share of all discounted steps.
    pub flow: f64,
}

/// A common state and a private one. A lone agent's common state is 0.
type NodeId = (usize, usize);

impl Outline {
    pub fn new(model: &Model, policy: &Policy) -> Result<Self> {
        let settled = settled_states(model);
        let (usage, members) = match policy {
            Policy::Single(controller) => (
                ControllerUsage::new(model, controller, &settled),
                Vec::new(),
            ),
            Policy::Team(team) => {
                let (controller, members) = team.to_labelled_controller(model)?;
                (ControllerUsage::new(model, &controller, &settled), members)
            }
        };
        let agents = policy.team().map_or(1, |team| team.agents().len());
        let outline = |agent| {
            AgentView {
                model,
                policy,
                agent,
            }
            .outline(&usage, &members)
        };
        Ok(Self {
            agents: (0..agents).map(outline).collect(),
            horizon: model.horizon(),
            sampled: usage.sampled,
        })
    }
}

/// One agent of a policy. A controller is one agent, even on a team's model.
struct AgentView<'a> {
    model: &'a Model,
    policy: &'a Policy,
    agent: usize,
}

impl AgentView<'_> {
    /// `members[node]` has the common state and the private states of each node of a team's `usage`.
    fn outline(&self, usage: &ControllerUsage, members: &[Vec<usize>]) -> AgentOutline {
        let (spaces, in_team) = (self.model.spaces(), self.policy.team().is_ok());
        let own_action = |joint| {
            if in_team {
                spaces.joint_actions.part(joint, self.agent)
            } else {
                joint
            }
        };
        let own_seen = |joint| {
            if in_team {
                spaces.joint_observations.part(joint, self.agent)
            } else {
                joint
            }
        };
        let total = usage
            .nodes
            .values()
            .map(|used| used.visits)
            .sum::<f64>()
            .max(f64::MIN_POSITIVE);
        let mut uses: BTreeMap<NodeId, NodeUse> = BTreeMap::new();
        for (&node, joint) in &usage.nodes {
            let id = members
                .get(node)
                .map_or((0, node), |states| (states[0], states[1 + self.agent]));
            let own = uses.entry(id).or_default();
            own.visits += joint.visits / total;
            for (&(action, seen), flow) in &joint.exits {
                *own.exits
                    .entry((own_action(action), own_seen(seen)))
                    .or_default() += flow / total;
            }
        }
        let mut endings: BTreeSet<usize> =
            usage.endings.iter().map(|&seen| own_seen(seen)).collect();
        for (_, seen) in uses.values().flat_map(|used| used.exits.keys()) {
            endings.remove(seen);
        }
        let ids: Vec<NodeId> = uses.keys().copied().collect();
        AgentOutline {
            name: in_team.then(|| printable(&self.model.agents()[self.agent].name)),
            starts: self.starts(&ids),
            nodes: uses
                .iter()
                .map(|(&id, used)| self.node(id, used, &ids))
                .collect(),
            endings: endings
                .into_iter()
                .map(|seen| self.observation_name(seen))
                .collect(),
        }
    }

    fn starts(&self, ids: &[NodeId]) -> Vec<OutlineEdge> {
        let controller = match self.policy {
            Policy::Single(controller) => controller,
            Policy::Team(team) => {
                let starts = team
                    .start()
                    .iter()
                    .map(|start| ((start.common, start.private[self.agent]), start.probability));
                return grouped([(None, 1.0, located(starts, ids))]);
            }
        };
        let (firsts, starts) = (self.model.first_observations(), controller.starts());
        let start = |(index, start): (usize, &Distribution)| {
            let first = firsts.get(index).filter(|_| starts.len() > 1);
            let share = first.map_or(1.0, |first| {
                first
                    .states
                    .iter()
                    .map(|&state| self.model.start()[state])
                    .sum()
            });
            let targets = located(start.iter().map(|&(node, p)| ((0, node), p)), ids);
            (first.map(|first| printable(&first.name)), share, targets)
        };
        grouped(starts.iter().enumerate().map(start))
    }

    fn node(&self, (common, private): NodeId, used: &NodeUse, ids: &[NodeId]) -> OutlineNode {
        let (choices, name): (Vec<SparseChoice>, _) = match self.policy {
            Policy::Single(controller) => (
                controller.sparse_nodes()[private].clone(),
                private.to_string(),
            ),
            Policy::Team(team) => (
                team.agents()[self.agent].nodes[common][private]
                    .choices
                    .iter()
                    .cloned()
                    .map(Into::into)
                    .collect(),
                format!("{common}.{private}"),
            ),
        };
        let choice = |choice: &SparseChoice| {
            let exits = used
                .exits
                .range((choice.action, 0)..=(choice.action, usize::MAX));
            let exit = |(&(_, seen), &flow): (&(usize, usize), &f64)| {
                (
                    Some(self.observation_name(seen)),
                    flow,
                    located(self.successors(common, choice, seen), ids),
                )
            };
            OutlineChoice {
                action: self.action_name(choice.action),
                probability: choice.probability,
                edges: grouped(exits.map(exit)),
            }
        };
        OutlineNode {
            name,
            visits: used.visits,
            choices: choices.iter().map(choice).collect(),
        }
    }

    fn successors(
        &self,
        common: usize,
        choice: &SparseChoice,
        seen: usize,
    ) -> impl Iterator<Item = (NodeId, f64)> {
        let commons = match self.policy {
            Policy::Single(_) => &[(0, 1.0)][..],
            Policy::Team(team) => {
                &team.common()[common].next[team.agents()[self.agent].signal[seen]]
            }
        };
        commons.iter().flat_map(move |&(common, p)| {
            choice
                .next(seen)
                .iter()
                .map(move |&(private, q)| ((common, private), p * q))
        })
    }

    fn action_name(&self, action: usize) -> String {
        printable(&match self.policy {
            Policy::Single(_) => self.model.action_name(action),
            Policy::Team(_) => self.model.agents()[self.agent].actions.name(action).into(),
        })
    }

    fn observation_name(&self, seen: usize) -> String {
        printable(&match self.policy {
            Policy::Single(_) => self.model.observation_name(seen),
            Policy::Team(_) => self.model.agents()[self.agent]
                .observations
                .name(seen)
                .into(),
        })
    }
}

/// `targets` by their positions among the sorted `ids`.
fn located(targets: impl Iterator<Item = (NodeId, f64)>, ids: &[NodeId]) -> Distribution {
    targets
        .filter_map(|(id, p)| Some((ids.binary_search(&id).ok()?, p)))
        .collect()
}

/// One edge for all the `exits` that have the same targets. Each is an observation, its flow and its targets.
fn grouped(
    exits: impl IntoIterator<Item = (Option<String>, f64, Distribution)>,
) -> Vec<OutlineEdge> {
    let mut exits: Vec<_> = exits.into_iter().collect();
    exits.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut groups: BTreeMap<Vec<(usize, u64)>, OutlineEdge> = BTreeMap::new();
    for (observation, flow, targets) in exits {
        let key = targets
            .iter()
            .map(|&(node, p)| (node, p.to_bits()))
            .collect();
        let edge = groups.entry(key).or_insert(OutlineEdge {
            observations: Vec::new(),
            targets,
            flow: 0.0,
        });
        edge.observations.extend(observation);
        edge.flow += flow;
    }
    let mut edges: Vec<OutlineEdge> = groups.into_values().collect();
    edges.sort_by(|a, b| b.flow.total_cmp(&a.flow));
    edges
}

impl OutlineNode {
    /// Its edges, whatever the action.
    pub fn edges(&self) -> impl Iterator<Item = &OutlineEdge> {
        self.choices.iter().flat_map(|choice| &choice.edges)
    }

    /// Its action, if it has only one.
    pub fn only_action(&self) -> Option<&str> {
        (self.choices.len() == 1).then(|| &*self.choices[0].action)
    }

    /// The node that follows it whatever is seen, if there is one and nothing is drawn.
    pub fn certain_successor(&self) -> Option<usize> {
        match &self.choices[..] {
            [only] if only.edges.len() == 1 && only.edges[0].targets.len() == 1 => {
                Some(only.edges[0].targets[0].0)
            }
            _ => None,
        }
    }
}
