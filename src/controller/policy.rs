//! A stochastic finite-state controller.

use std::sync::{Arc, OnceLock};

use super::node::{Distribution, Node, are_certain, validate_distribution};
use super::sparse_choice::SparseChoice;
use crate::error::ensure;
use crate::model::Model;
use crate::model::probability::normalise;
use crate::{Error, Result};

/// How the error begins when a policy does not fit a model.
pub(crate) const OTHER_MODEL: &str = "the policy was made for another model";

/// Requires that a policy that was made for `horizon` can take so many `steps`. `None` is for ever.
pub(crate) fn check_steps(horizon: Option<usize>, steps: Option<usize>) -> Result<()> {
    match horizon {
        Some(horizon) if steps.is_none_or(|steps| steps > horizon) => {
            Err(Error::PastHorizon { horizon })
        }
        _ => Ok(()),
    }
}

/// A validated finite-state controller.
///
/// It draws a start node. In each step it draws one of the node's choices, takes that action, and
/// draws the next node by what it observes. It is cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Controller {
    starts: Vec<Distribution>,
    table: Arc<NodeTable>,
    horizon: Option<usize>,
}

#[derive(Debug)]
struct NodeTable {
    observations: usize,
    /// `[node]`
    choices: Vec<Vec<SparseChoice>>,
    /// The same with every observation listed, made if it is asked for.
    dense: OnceLock<Vec<Node>>,
}

impl PartialEq for NodeTable {
    fn eq(&self, other: &Self) -> bool {
        let same_node = |(ours, theirs): (&Vec<SparseChoice>, &Vec<SparseChoice>)| {
            ours.len() == theirs.len()
                && ours
                    .iter()
                    .zip(theirs)
                    .all(|(a, b)| a.is_same(b, self.observations))
        };
        (self.observations, self.choices.len()) == (other.observations, other.choices.len())
            && self.choices.iter().zip(&other.choices).all(same_node)
    }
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
        let sparse = |node: Node| node.choices.into_iter().map(SparseChoice::from).collect();
        Ok(Self::assemble(
            starts,
            nodes.into_iter().map(sparse).collect(),
            observations,
        ))
    }

    /// The same from the `choices` of each node, none of probability 0, for so many `observations`.
    pub(crate) fn from_sparse(
        mut starts: Vec<Distribution>,
        mut choices: Vec<Vec<SparseChoice>>,
        observations: usize,
    ) -> Result<Self> {
        let count = choices.len();
        for node in &mut choices {
            normalise(
                node,
                |choice| &mut choice.probability,
                || "the action probabilities".to_owned(),
            )?;
        }
        let edges = choices
            .iter_mut()
            .flatten()
            .flat_map(SparseChoice::distributions_mut);
        for nodes in edges.chain(&mut starts) {
            validate_distribution(nodes, count, || "the next nodes".to_owned())?;
        }
        Ok(Self::assemble(starts, choices, observations))
    }

    fn assemble(
        starts: Vec<Distribution>,
        choices: Vec<Vec<SparseChoice>>,
        observations: usize,
    ) -> Self {
        let dense = OnceLock::new();
        Self {
            starts,
            table: Arc::new(NodeTable {
                observations,
                choices,
                dense,
            }),
            horizon: None,
        }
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

    /// The nodes. The first call lists every observation under every choice, which takes memory where there are thousands.
    pub fn nodes(&self) -> &[Node] {
        let node = |choices: &Vec<SparseChoice>| Node {
            choices: choices
                .iter()
                .map(|choice| choice.to_dense(self.observations()))
                .collect(),
        };
        self.table
            .dense
            .get_or_init(|| self.table.choices.iter().map(node).collect())
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.table.choices.len()
    }

    /// `[node]`: its choices, as they are stored.
    pub(crate) fn sparse_nodes(&self) -> &[Vec<SparseChoice>] {
        &self.table.choices
    }

    /// The number of steps that the controller was made for, if it is finite.
    pub fn horizon(&self) -> Option<usize> {
        self.horizon
    }

    /// The number of observations that the controller tells apart.
    pub fn observations(&self) -> usize {
        self.table.observations
    }

    /// Requires that the controller can run on `model` for the whole of its horizon.
    pub fn check(&self, model: &Model) -> Result<()> {
        self.check_sizes(model)?;
        check_steps(self.horizon, model.horizon())
    }

    /// Whether it draws no random numbers.
    pub fn is_deterministic(&self) -> bool {
        let is_certain = |choices: &Vec<SparseChoice>| matches!(&choices[..], [only] if only.distributions().all(|next| next.len() == 1));
        are_certain(&self.starts) && self.table.choices.iter().all(is_certain)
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
            nodes.extend_from_slice(controller.sparse_nodes());
            let edges = nodes[offset..]
                .iter_mut()
                .flatten()
                .flat_map(SparseChoice::distributions_mut);
            edges.flatten().for_each(|edge| edge.0 += offset);
        }
        let horizon = branches.iter().filter_map(|branch| branch.0.horizon).min();
        let observations = branches.first().map_or(0, |branch| branch.0.observations());
        ensure!(
            !nodes.is_empty(),
            "a lottery needs a branch that can be drawn"
        );
        Ok(Self::from_sparse(starts, nodes, observations)?.with_horizon(horizon))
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
        for (index, node) in self.table.choices.iter().enumerate() {
            for SparseChoice { action, .. } in node {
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
