//! The `pga-team` policy file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::policy::{VERSION, unnamed_action};
use super::saved::AgentNames;
use super::{PolicyFile, SavedPolicy, SolvedFor};
use crate::controller::Node;
use crate::error::ensure;
use crate::model::Model;
use crate::team::{AgentPolicy, Automata, Automaton, CommonState, Start, TeamPolicy};
use crate::{Error, Result};

pub(super) const FORMAT: &str = "pga-team";

#[derive(Serialize, Deserialize)]
pub(super) struct Body<'a> {
    #[serde(skip_deserializing)]
    format: &'a str,
    #[serde(skip_deserializing)]
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    solved_for: Option<SolvedFor>,
    start: Cow<'a, [Start]>,
    common: Cow<'a, [CommonState]>,
    agents: Vec<AgentBody<'a>>,
}

#[derive(Serialize, Deserialize)]
struct AgentBody<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    actions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observations: Option<Vec<String>>,
    signal: Vec<usize>,
    nodes: Cow<'a, [Vec<Node>]>,
}

impl<'a> Body<'a> {
    pub fn new(saved: &SavedPolicy, policy: &'a TeamPolicy) -> Self {
        let agents = policy.agents().iter().zip(&saved.names);
        let agents = agents.map(|(agent, names)| AgentBody {
            actions: names.actions.clone(),
            observations: names.observations.clone(),
            signal: agent.signal.clone(),
            nodes: Cow::Borrowed(&agent.nodes),
        });
        Self {
            format: FORMAT,
            version: VERSION,
            solved_for: saved.solved_for.clone(),
            start: Cow::Borrowed(policy.start()),
            common: Cow::Borrowed(policy.common()),
            agents: agents.collect(),
        }
    }

    pub fn saved(self) -> Result<SavedPolicy> {
        let (mut agents, mut names) = (Vec::new(), Vec::new());
        for (
            index,
            AgentBody {
                actions,
                observations,
                signal,
                nodes,
            },
        ) in self.agents.into_iter().enumerate()
        {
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
            agents.push(AgentPolicy {
                signal,
                nodes: nodes.into_owned(),
            });
        }
        let policy = TeamPolicy::new(self.start.into_owned(), self.common.into_owned(), agents)?;
        Ok(SavedPolicy {
            policy: policy.into(),
            first_observations: Vec::new(),
            names,
            solved_for: self.solved_for,
        })
    }
}

impl PolicyFile {
    /// Reads a `pga-automata` file, which holds a private compression for `model`.
    pub fn automata(&self, model: &Model) -> Result<Automata> {
        #[derive(Deserialize)]
        struct Body {
            agents: Vec<Automaton>,
        }
        self.body("pga-automata", |body: Body| {
            Automata::new(model, body.agents)
        })
    }
}
