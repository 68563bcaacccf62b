//! The `pga-team` policy file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::nodes::{
    Next, NodeBody, TEAM_LISTS, about, listed_nodes, lists, unnamed_action, version_for,
};
use super::saved::{AgentNames, SavedPolicy};
use crate::controller::Node;
use crate::error::ensure;
use crate::format::solved_for::SolvedFor;
use crate::team::{AgentPolicy, CommonState, Start, TeamPolicy};
use crate::{Error, Result};

pub(super) const FORMAT: &str = "pga-team";

#[derive(Serialize, Deserialize)]
pub(super) struct TeamBody<'a> {
    #[serde(skip_deserializing)]
    format: &'a str,
    #[serde(skip_deserializing)]
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    solved_for: Option<SolvedFor>,
    start: Cow<'a, [Start]>,
    common: Vec<CommonBody>,
    agents: Vec<AgentBody>,
}

#[derive(Serialize, Deserialize)]
struct CommonBody {
    next: Next,
}

#[derive(Serialize, Deserialize)]
struct AgentBody {
    #[serde(skip_serializing_if = "Option::is_none")]
    actions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observations: Option<Vec<String>>,
    signal: Vec<usize>,
    nodes: Vec<Vec<NodeBody>>,
}

impl<'a> TeamBody<'a> {
    pub fn new(saved: &SavedPolicy, policy: &'a TeamPolicy) -> Result<Self> {
        let choices = policy
            .agents()
            .iter()
            .flat_map(|agent| &agent.nodes)
            .flatten()
            .flat_map(|node| &node.choices);
        let nexts = choices
            .map(|choice| &choice.next)
            .chain(policy.common().iter().map(|common| &common.next));
        TEAM_LISTS.check(nexts.clone().flatten().map(lists).sum())?;
        let version = version_for(nexts.map(Vec::len).sum());
        let node = |node: &Node| {
            NodeBody::new(
                node.choices.iter().cloned().map(Into::into),
                node.choices[0].next.len(),
                version,
            )
        };
        let agent = |(agent, names): (&'a AgentPolicy, &AgentNames)| AgentBody {
            actions: names.actions.clone(),
            observations: names.observations.clone(),
            signal: agent.signal.clone(),
            nodes: agent
                .nodes
                .iter()
                .map(|nodes| nodes.iter().map(node).collect())
                .collect(),
        };
        let common = |common: &CommonState| CommonBody {
            next: Next::Listed(common.next.clone()),
        };
        Ok(Self {
            format: FORMAT,
            version,
            solved_for: saved.solved_for.clone(),
            start: Cow::Borrowed(policy.start()),
            common: policy.common().iter().map(common).collect(),
            agents: policy
                .agents()
                .iter()
                .zip(&saved.names)
                .map(agent)
                .collect(),
        })
    }

    pub fn saved(self, version: u32) -> Result<SavedPolicy> {
        let signals = signals(self.agents.iter().map(|agent| &agent.signal));
        let of_agent = |agent: &AgentBody| {
            agent
                .nodes
                .iter()
                .flatten()
                .flat_map(NodeBody::nexts)
                .map(|next| next.lists(agent.signal.len()))
                .fold(0, usize::saturating_add)
        };
        let sizes = self
            .common
            .iter()
            .map(|common| common.next.lists(signals))
            .chain(self.agents.iter().map(of_agent));
        TEAM_LISTS.check(sizes.fold(0, usize::saturating_add))?;
        let (mut common, mut agents, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (index, body) in self.common.into_iter().enumerate() {
            let next = body
                .next
                .into_list(signals, version)
                .map_err(|error| about("common state", index, error))?;
            common.push(CommonState { next });
        }
        for (index, body) in self.agents.into_iter().enumerate() {
            let AgentBody {
                actions,
                observations,
                signal,
                nodes,
            } = body;
            let nodes = nodes
                .into_iter()
                .map(|nodes| listed_nodes(nodes, signal.len(), version));
            let nodes: Vec<Vec<Node>> = nodes
                .collect::<Result<_>>()
                .map_err(|error| about("agent", index, error))?;
            let taken = nodes
                .iter()
                .flatten()
                .flat_map(|node| &node.choices)
                .map(|choice| choice.action);
            if let Some(highest) = unnamed_action(taken, actions.as_deref()) {
                return Err(Error::invalid(format!(
                    "agent {index} takes action {highest}, which is not among its `actions`, counted from 0"
                )));
            }
            ensure!(
                observations
                    .as_ref()
                    .is_none_or(|names| names.len() == signal.len()),
                "agent {index} has signals for {} observations, which is not the number of its `observations`",
                signal.len()
            );
            names.push(AgentNames {
                actions,
                observations,
            });
            agents.push(AgentPolicy { signal, nodes });
        }
        Ok(SavedPolicy {
            policy: TeamPolicy::new(self.start.into_owned(), common, agents)?.into(),
            first_observations: Vec::new(),
            names,
            solved_for: self.solved_for,
        })
    }
}

/// The number of common signals, from each agent's list of them.
fn signals<'a>(lists: impl Iterator<Item = &'a Vec<usize>>) -> usize {
    lists
        .flatten()
        .max()
        .map_or(0, |highest| highest.saturating_add(1))
}
