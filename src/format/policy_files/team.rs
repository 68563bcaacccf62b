//! The `pga-team` policy file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::nodes::{Next, NextReader, NextWriter, NodeBody, about, unnamed_action};
use super::saved::{AgentNames, SavedPolicy};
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
    common: Vec<CommonBody<'a>>,
    agents: Vec<AgentBody<'a>>,
}

#[derive(Serialize, Deserialize)]
struct CommonBody<'a> {
    next: Next<'a>,
}

#[derive(Serialize, Deserialize)]
struct AgentBody<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    actions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observations: Option<Vec<String>>,
    signal: Vec<usize>,
    nodes: Vec<Vec<NodeBody<'a>>>,
}

impl<'a> TeamBody<'a> {
    pub fn new(saved: &SavedPolicy, policy: &'a TeamPolicy) -> Result<Self> {
        let nodes = policy
            .agents()
            .iter()
            .flat_map(|agent| &agent.nodes)
            .flatten();
        let writer = NextWriter::new(
            nodes,
            policy.common().iter().map(|common| common.next.len()),
        )?;
        let agent = |(agent, names): (&'a AgentPolicy, &AgentNames)| AgentBody {
            actions: names.actions.clone(),
            observations: names.observations.clone(),
            signal: agent.signal.clone(),
            nodes: agent
                .nodes
                .iter()
                .map(|nodes| writer.nodes(nodes))
                .collect(),
        };
        // A list may be longer than the signals that the agents have, and only a list keeps its length.
        let signals = signals(policy.agents().iter().map(|agent| &agent.signal));
        let common = |common: &'a CommonState| CommonBody {
            next: if common.next.len() == signals {
                writer.next(&common.next)
            } else {
                Next::Listed(Cow::Borrowed(&common.next))
            },
        };
        Ok(Self {
            format: FORMAT,
            version: writer.version(),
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

    pub fn saved(self, mut reader: NextReader) -> Result<SavedPolicy> {
        let signals = signals(self.agents.iter().map(|agent| &agent.signal));
        let (mut common, mut agents, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (index, body) in self.common.into_iter().enumerate() {
            let next = reader
                .next(body.next, Some(signals))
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
                .map(|nodes| reader.nodes(nodes, Some(signal.len())));
            let nodes: Vec<_> = nodes
                .collect::<Result<_>>()
                .map_err(|error| about("agent", index, error))?;
            if let Some(highest) = unnamed_action(nodes.iter().flatten(), actions.as_deref()) {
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
