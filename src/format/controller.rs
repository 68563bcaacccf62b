//! The `pga-controller` policy file.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::policy::{VERSION, unnamed_action};
use super::saved::AgentNames;
use super::{SavedPolicy, SolvedFor};
use crate::controller::{Controller, Distribution, Node};
use crate::error::ensure;
use crate::model::{FirstObservation, Model, unknown_name};
use crate::{Error, Result};

pub(super) const FORMAT: &str = "pga-controller";

#[derive(Serialize, Deserialize)]
pub(super) struct Body<'a> {
    #[serde(skip_deserializing)]
    format: &'a str,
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
    nodes: Cow<'a, [Node]>,
}

impl<'a> Body<'a> {
    pub fn new(saved: &SavedPolicy, controller: &'a Controller) -> Self {
        let (firsts, starts) = (&saved.first_observations, controller.starts());
        Self {
            format: FORMAT,
            version: VERSION,
            solved_for: saved.solved_for.clone(),
            actions: saved.names[0].actions.clone(),
            observations: saved.names[0].observations.clone(),
            start: firsts.is_empty().then(|| starts[0].clone()),
            starts: (!firsts.is_empty())
                .then(|| firsts.iter().cloned().zip(starts.iter().cloned()).collect()),
            nodes: Cow::Borrowed(controller.nodes()),
        }
    }

    pub fn saved(self) -> Result<SavedPolicy> {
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
        let controller = Controller::new(starts, self.nodes.into_owned())?;
        if let Some(highest) = unnamed_action(controller.nodes(), actions.as_deref()) {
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

/// The controller with its starts, which have these `names`, in the order of the model's first observations.
pub(super) fn for_model(
    controller: &Controller,
    names: &[String],
    model: &Model,
) -> Result<Controller> {
    let by_name: BTreeMap<&String, &Distribution> = names.iter().zip(controller.starts()).collect();
    let start = |FirstObservation { name, .. }: &FirstObservation| {
        by_name
            .get(name)
            .map(|&start| start.clone())
            .ok_or_else(|| {
                let unknown = unknown_name("first observation", name, names);
                Error::Invalid(format!("the policy's `starts` lack one: {unknown}"))
            })
    };
    let (mut controller, firsts) = (controller.clone(), model.first_observations());
    if !names.is_empty() && !firsts.is_empty() {
        controller = controller.with_starts(firsts.iter().map(start).collect::<Result<_>>()?);
    }
    controller.check_sizes(model)?;
    Ok(controller)
}
