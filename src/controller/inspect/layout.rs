//! θ as one vector: the start, then Ψ, then η.

use std::ops::Range;

use crate::Result;
use crate::controller::node::{Choice, Node};
use crate::controller::policy::Controller;
use crate::error::ensure;
use crate::model::Model;
use crate::model::limits::Limit;

/// Each takes about 50 bytes, and 8 more for each payoff.
const PARAMETERS: Limit = Limit {
    what: "entries in all of θ (ask for its nonzero entries alone)",
    most: 10_000_000,
};

/// Which probabilities of a controller are in θ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// All of them, as `start[x]`, `Ψ[x][a]` and `η[x][a][o][x′]`. An action that a node never takes stays in the node.
    All,
    /// Only those that are positive, in the same order.
    Positive,
}

/// What one entry of θ is the probability of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Starting in a node.
    Start {
        /// The first observation, or 0 if the controller has one start distribution.
        first_observation: usize,
        /// The node.
        next: usize,
    },
    /// Ψ(a|x)
    Action {
        /// x
        node: usize,
        /// a
        action: usize,
    },
    /// η(x′|x,a,o)
    Edge {
        /// x
        node: usize,
        /// a
        action: usize,
        /// o
        observation: usize,
        /// x′
        next: usize,
    },
}

impl Parameter {
    /// The node that a start or an edge leads to, or the action of an entry of Ψ.
    pub(super) fn outcome(self) -> usize {
        match self {
            Self::Start { next, .. } | Self::Edge { next, .. } => next,
            Self::Action { action, .. } => action,
        }
    }
}

/// Where each distribution of a controller stands in θ. Blocks are the starts, then each node's Ψ, and
/// then the η of each entry of Ψ and each observation.
#[derive(Clone, Debug, Default)]
pub(super) struct ThetaLayout {
    pub parameters: Vec<Parameter>,
    pub blocks: Vec<Range<usize>>,
    pub starts: usize,
    nodes: usize,
    observations: usize,
    horizon: Option<usize>,
}

impl ThetaLayout {
    /// The layout, and the controller's θ.
    pub fn new(
        model: &Model,
        controller: &Controller,
        support: Support,
    ) -> Result<(Self, Vec<f64>)> {
        let (nodes, actions) = (controller.nodes().len(), model.actions());
        let mut layout = Self {
            starts: controller.starts().len(),
            nodes,
            observations: model.observations(),
            horizon: controller.horizon(),
            ..Self::default()
        };
        if support == Support::All {
            PARAMETERS.check_product([nodes, actions, layout.observations, nodes])?;
        }
        let mut theta = Vec::new();
        let mut add = |layout: &mut Self,
                       count: usize,
                       mut given: Vec<(usize, f64)>,
                       entry: &dyn Fn(usize) -> Parameter| {
            given.extend(
                (0..count)
                    .filter(|_| support == Support::All)
                    .map(|outcome| (outcome, 0.0)),
            );
            given.sort_by_key(|entry| entry.0);
            let first = theta.len();
            for same in given.chunk_by(|a, b| a.0 == b.0) {
                layout.parameters.push(entry(same[0].0));
                theta.push(same.iter().map(|entry| entry.1).sum());
            }
            layout.blocks.push(first..theta.len());
        };
        for (first_observation, start) in controller.starts().iter().enumerate() {
            add(&mut layout, nodes, start.clone(), &|next| {
                Parameter::Start {
                    first_observation,
                    next,
                }
            });
        }
        for (node, Node { choices }) in controller.nodes().iter().enumerate() {
            let psi = choices
                .iter()
                .map(|choice| (choice.action, choice.probability));
            add(&mut layout, actions, psi.collect(), &|action| {
                Parameter::Action { node, action }
            });
        }
        for (node, Node { choices }) in controller.nodes().iter().enumerate() {
            for entry in layout.actions(node) {
                let action = layout.parameters[entry].outcome();
                let same: Vec<&Choice> = choices.iter().filter(|c| c.action == action).collect();
                ensure!(
                    same.len() <= 1,
                    "node {node} lists action {action} twice, so it has no single η"
                );
                for observation in 0..layout.observations {
                    let eta = same
                        .first()
                        .map_or(vec![(node, 1.0)], |c| c.next[observation].clone());
                    add(&mut layout, nodes, eta, &|next| Parameter::Edge {
                        node,
                        action,
                        observation,
                        next,
                    });
                }
            }
        }
        Ok((layout, theta))
    }

    /// The entries of a node's Ψ.
    pub fn actions(&self, node: usize) -> Range<usize> {
        self.blocks[self.starts + node].clone()
    }

    /// The entries of the η that follows an `entry` of Ψ and an observation.
    pub fn edges(&self, entry: usize, observation: usize) -> Range<usize> {
        let position = entry - self.actions(0).start;
        self.blocks[self.starts + self.nodes + position * self.observations + observation].clone()
    }

    pub fn controller(&self, theta: &[f64]) -> Result<Controller> {
        let (given, size) = (theta.len(), self.parameters.len());
        ensure!(
            given == size,
            "θ has {given} entries, where {size} are needed"
        );
        let distribution = |block: Range<usize>| {
            block
                .map(|i| (self.parameters[i].outcome(), theta[i]))
                .collect()
        };
        let choice = |entry: usize| Choice {
            action: self.parameters[entry].outcome(),
            probability: theta[entry],
            next: (0..self.observations)
                .map(|o| distribution(self.edges(entry, o)))
                .collect(),
        };
        let node = |node| Node {
            choices: self.actions(node).map(choice).collect(),
        };
        let starts = self.blocks[..self.starts].iter().cloned().map(distribution);
        let controller = Controller::new(starts.collect(), (0..self.nodes).map(node).collect())?;
        Ok(controller.with_horizon(self.horizon))
    }
}
