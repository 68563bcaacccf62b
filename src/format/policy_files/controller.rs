//! The `pga-controller` policy file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::nodes::{NodeBody, controller, unnamed_action, version_for};
use super::saved::{AgentNames, SavedPolicy};
use crate::controller::{Controller, Distribution};
use crate::error::ensure;
use crate::format::solved_for::SolvedFor;
use crate::{Error, Result};

pub(super) const FORMAT: &str = "pga-controller";

#[derive(Serialize, Deserialize)]
pub(super) struct ControllerBody {
    #[serde(skip_deserializing)]
    format: &'static str,
    #[serde(skip_deserializing)]
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    solved_for: Option<SolvedFor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observations: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<Distribution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    starts: Option<BTreeMap<String, Distribution>>,
    nodes: Vec<NodeBody>,
}

impl ControllerBody {
    pub fn new(saved: &SavedPolicy, controller: &Controller) -> Self {
        let (nodes, count) = (controller.sparse_nodes(), controller.observations());
        let version = version_for(count.saturating_mul(nodes.iter().map(Vec::len).sum()));
        let (firsts, starts) = (&saved.first_observations, controller.starts());
        Self {
            format: FORMAT,
            version,
            solved_for: saved.solved_for.clone(),
            actions: saved.names[0].actions.clone(),
            observations: saved.names[0].observations.clone(),
            start: firsts.is_empty().then(|| starts[0].clone()),
            starts: (!firsts.is_empty())
                .then(|| firsts.iter().cloned().zip(starts.iter().cloned()).collect()),
            nodes: nodes
                .iter()
                .map(|choices| NodeBody::new(choices.iter().cloned(), count, version))
                .collect(),
        }
    }

    /// `of_model` is the number of observations, for a file that does not show it.
    pub fn saved(self, version: u32, of_model: Option<usize>) -> Result<SavedPolicy> {
        let Self {
            solved_for,
            actions,
            observations,
            ..
        } = self;
        let (first_observations, starts) = match (self.start, self.starts) {
            (Some(start), None) => (Vec::new(), vec![start]),
            (None, Some(starts)) => starts.into_iter().unzip(),
            _ => return Err(Error::invalid("a policy needs either `start` or `starts`")),
        };
        let controller = controller(
            starts,
            self.nodes,
            observations.as_ref().map(Vec::len),
            of_model,
            version,
        )?;
        let taken = controller
            .sparse_nodes()
            .iter()
            .flatten()
            .map(|choice| choice.action);
        if let Some(highest) = unnamed_action(taken, actions.as_deref()) {
            return Err(Error::invalid(format!(
                "a node takes action {highest}, which is not among the policy's `actions`, counted from 0"
            )));
        }
        ensure!(
            (observations.as_ref()).is_none_or(|names| names.len() == controller.observations()),
            "the nodes have next nodes for {} observations, which is not the number of `observations`",
            controller.observations()
        );
        Ok(SavedPolicy {
            policy: controller.into(),
            names: vec![AgentNames {
                actions,
                observations,
            }],
            first_observations,
            solved_for,
        })
    }
}
