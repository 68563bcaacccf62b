//! The nodes of a controller, as callers give and read them.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;
use crate::model::probability::normalise;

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
