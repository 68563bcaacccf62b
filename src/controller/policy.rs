//! A stochastic finite-state controller.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::model::Model;
use crate::model::probability::normalise;
use crate::{Error, Result};

/// How the error begins when a policy does not fit a model.
pub(crate) const OTHER_MODEL: &str = "the policy was made for another model";

/// A sparse distribution: `(index, probability)` pairs that sum to 1.
pub type Distribution = Vec<(usize, f64)>;

/// One action that a node may take, and where the controller goes afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// The action.
    pub action: usize,
    /// The probability of taking it.
    pub probability: f64,
    /// For each observation, a distribution over the next node.
    pub next: Vec<Distribution>,
}

/// One memory state of a controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The actions that it may take.
    pub choices: Vec<Choice>,
}

impl Node {
    /// A node that always takes `action`, and moves to the node that `next` lists for each observation.
    pub fn deterministic(action: usize, next: impl IntoIterator<Item = usize>) -> Self {
        let next = next.into_iter().map(|node| vec![(node, 1.0)]).collect();
        Self {
            choices: vec![Choice {
                action,
                probability: 1.0,
                next,
            }],
        }
    }

    /// Whether it draws no random numbers.
    pub(crate) fn is_deterministic(&self) -> bool {
        matches!(&self.choices[..], [only] if are_certain(&only.next))
    }

    /// Checks and normalises a node that has `observations` edges an action, into `successors` nodes.
    /// Choices and edges of probability 0 are dropped.
    pub(crate) fn validate(&mut self, observations: usize, successors: usize) -> Result<()> {
        normalise(
            &mut self.choices,
            |choice| &mut choice.probability,
            || "the action probabilities".to_owned(),
        )?;
        for Choice { action, next, .. } in &mut self.choices {
            ensure!(
                next.len() == observations,
                "action {action} has next nodes for {} observations, not {observations}",
                next.len()
            );
            for (observation, distribution) in next.iter_mut().enumerate() {
                validate_distribution(distribution, successors, || {
                    format!("the next nodes after action {action} and observation {observation}")
                })?;
            }
        }
        self.choices.retain(|choice| choice.probability > 0.0);
        Ok(())
    }
}

/// Whether each of the `distributions` has one outcome.
pub(crate) fn are_certain(distributions: &[Distribution]) -> bool {
    distributions
        .iter()
        .all(|distribution| distribution.len() == 1)
}

/// Requires that a policy that was made for `horizon` can take so many `steps`. `None` is for ever.
pub(crate) fn check_steps(horizon: Option<usize>, steps: Option<usize>) -> Result<()> {
    match horizon {
        Some(horizon) if steps.is_none_or(|steps| steps > horizon) => {
            Err(Error::PastHorizon { horizon })
        }
        _ => Ok(()),
    }
}

/// Checks and normalises a distribution over `count` things, which `subject` names in the plural.
/// Entries of probability 0 are dropped.
pub(crate) fn validate_distribution(
    distribution: &mut Distribution,
    count: usize,
    subject: impl Fn() -> String,
) -> Result<()> {
    for &(index, _) in distribution.iter() {
        ensure!(
            index < count,
            "{} include {index}, but there are only {count}, counted from 0",
            subject()
        );
    }
    normalise(
        distribution,
        |entry| &mut entry.1,
        || format!("the probabilities of {}", subject()),
    )?;
    distribution.retain(|entry| entry.1 > 0.0);
    Ok(())
}

/// A validated finite-state controller.
///
/// It draws a start node. In each step it draws one of the node's choices, takes that action, and
/// draws the next node by what it observes.
#[derive(Clone, Debug, PartialEq)]
pub struct Controller {
    starts: Vec<Distribution>,
    nodes: Vec<Node>,
    horizon: Option<usize>,
}

impl Controller {
    /// Validates a controller. `starts` holds one distribution over nodes, or one for each of the
    /// model's [first observations](Model::first_observations).
    ///
    /// Distributions that sum to within 1e-4 of 1 are normalised, and entries of probability 0 are dropped.
    pub fn new(mut starts: Vec<Distribution>, mut nodes: Vec<Node>) -> Result<Self> {
        ensure!(!nodes.is_empty(), "a controller needs at least one node");
        ensure!(
            !starts.is_empty(),
            "a controller needs a start distribution"
        );
        let count = nodes.len();
        for start in &mut starts {
            validate_distribution(start, count, || "the start nodes".to_owned())?;
        }
        let observations = nodes[0]
            .choices
            .first()
            .map_or(0, |choice| choice.next.len());
        for (index, node) in nodes.iter_mut().enumerate() {
            node.validate(observations, count)
                .map_err(|error| Error::Invalid(format!("node {index}: {error}")))?;
        }
        Ok(Self {
            starts,
            nodes,
            horizon: None,
        })
    }

    /// Marks the controller as made for this many steps; `None` lets it run for ever.
    #[must_use]
    pub fn with_horizon(self, horizon: Option<usize>) -> Self {
        Self { horizon, ..self }
    }

    /// The distribution over start nodes: one, or one for each first observation.
    pub fn starts(&self) -> &[Distribution] {
        &self.starts
    }

    /// The nodes.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The number of steps that the controller was made for, if it is finite.
    pub fn horizon(&self) -> Option<usize> {
        self.horizon
    }

    /// The number of observations that the controller tells apart.
    pub fn observations(&self) -> usize {
        self.nodes[0].choices[0].next.len()
    }

    /// Requires that the controller can run on `model` for the whole of its horizon.
    pub fn check(&self, model: &Model) -> Result<()> {
        self.check_sizes(model)?;
        check_steps(self.horizon, model.horizon())
    }

    /// Whether it draws no random numbers.
    pub fn is_deterministic(&self) -> bool {
        are_certain(&self.starts) && self.nodes.iter().all(Node::is_deterministic)
    }

    /// The controller that draws one of `branches` at the start, each with its probability, and then follows it.
    pub(crate) fn lottery(branches: &[(&Self, f64)]) -> Result<Self> {
        let count = branches.iter().map(|branch| branch.0.starts.len()).max();
        let (mut starts, mut nodes) = (vec![Distribution::new(); count.unwrap_or(0)], Vec::new());
        for (controller, share) in branches.iter().filter(|branch| branch.1 > 0.0) {
            let offset = nodes.len();
            for (start, own) in starts.iter_mut().zip(controller.starts.iter().cycle()) {
                start.extend(own.iter().map(|&(node, p)| (node + offset, p * share)));
            }
            nodes.extend_from_slice(&controller.nodes);
            let choices = nodes[offset..]
                .iter_mut()
                .flat_map(|node| &mut node.choices);
            choices
                .flat_map(|choice| &mut choice.next)
                .flatten()
                .for_each(|edge| edge.0 += offset);
        }
        let horizon = branches.iter().filter_map(|branch| branch.0.horizon).min();
        Ok(Self::new(starts, nodes)?.with_horizon(horizon))
    }

    /// This controller with other starts, which must be valid distributions over its nodes.
    pub(crate) fn with_starts(self, starts: Vec<Distribution>) -> Self {
        Self { starts, ..self }
    }

    /// Requires that the actions, observations and starts are those of `model`.
    pub(crate) fn check_sizes(&self, model: &Model) -> Result<()> {
        ensure!(
            self.observations() == model.observations(),
            "{OTHER_MODEL}: it has {} observations and the model has {}",
            self.observations(),
            model.observations()
        );
        for (index, node) in self.nodes.iter().enumerate() {
            for Choice { action, .. } in &node.choices {
                ensure!(
                    *action < model.actions(),
                    "{OTHER_MODEL}: node {index} takes action {action} and the model has only {}, counted from 0",
                    model.actions()
                );
            }
        }
        let (starts, firsts) = (self.starts.len(), model.first_observations().len());
        ensure!(
            starts == 1 || starts == firsts,
            "{OTHER_MODEL}: it has {starts} start distributions and the model has {firsts} first observations"
        );
        Ok(())
    }
}
