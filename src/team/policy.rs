//! A team's policy: a common automaton, and a private one for each agent.

use serde::{Deserialize, Serialize};

use super::dynamics::TeamDynamics;

use crate::controller::{
    Distribution, Node, OTHER_MODEL, are_certain, check_steps, validate_distribution,
};
use crate::error::ensure;
use crate::model::Model;
use crate::model::probability::normalise;
use crate::{Error, Result};

/// One way for a team to begin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// The common state.
    pub common: usize,
    /// Each agent's private state.
    pub private: Vec<usize>,
    /// The probability of beginning so, drawn from the shared random numbers.
    pub probability: f64,
}

/// A state that all agents keep in step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommonState {
    /// For each signal, a distribution over the next common state.
    pub next: Vec<Distribution>,
}

/// One agent's part of a [`TeamPolicy`].
#[derive(Clone, Debug, PartialEq)]
pub struct AgentPolicy {
    /// The common signal that the agent deduces from each of its observations.
    pub signal: Vec<usize>,
    /// `[common state][private state]`: what it does, and its next private state.
    pub nodes: Vec<Vec<Node>>,
}

/// A validated policy that agents can follow without talking to each other.
///
/// All agents hold the same common state x, and each holds a private state z. An agent acts by
/// `nodes[x][z]`, which also gives its next z. The signal that it deduces from its observation
/// gives the next x.
#[derive(Clone, Debug, PartialEq)]
pub struct TeamPolicy {
    pub(super) start: Vec<Start>,
    pub(super) common: Vec<CommonState>,
    pub(super) agents: Vec<AgentPolicy>,
    pub(super) horizon: Option<usize>,
}

impl TeamPolicy {
    /// Validates a policy. Distributions that sum to within 1e-4 of 1 are normalised, and entries of
    /// probability 0 are dropped.
    pub fn new(
        start: Vec<Start>,
        common: Vec<CommonState>,
        agents: Vec<AgentPolicy>,
    ) -> Result<Self> {
        let policy = Self {
            start,
            common,
            agents,
            horizon: None,
        };
        policy.validated()
    }

    /// The policy that draws one of `parts` from the shared random numbers, by its probability, and follows it.
    /// `None` if there are none, or their signals differ.
    pub(crate) fn lottery(parts: impl IntoIterator<Item = (Self, f64)>) -> Option<Self> {
        let mut parts = parts.into_iter().map(|(mut part, share)| {
            part.start
                .iter_mut()
                .for_each(|start| start.probability *= share);
            part
        });
        let mut whole = parts.next()?;
        for mut part in parts {
            let offset = whole.common.len();
            part.start
                .iter_mut()
                .for_each(|start| start.common += offset);
            let routes = part.common.iter_mut().flat_map(|common| &mut common.next);
            routes.flatten().for_each(|route| route.0 += offset);
            whole.start.append(&mut part.start);
            whole.common.append(&mut part.common);
            for (agent, mut more) in whole.agents.iter_mut().zip(part.agents) {
                (agent.signal == more.signal).then(|| agent.nodes.append(&mut more.nodes))?;
            }
        }
        whole.validated().ok()
    }

    /// Marks the policy as made for this many steps; `None` lets it run for ever.
    #[must_use]
    pub fn with_horizon(self, horizon: Option<usize>) -> Self {
        Self { horizon, ..self }
    }

    /// The ways to begin.
    pub fn start(&self) -> &[Start] {
        &self.start
    }

    /// The common states.
    pub fn common(&self) -> &[CommonState] {
        &self.common
    }

    /// Each agent's part.
    pub fn agents(&self) -> &[AgentPolicy] {
        &self.agents
    }

    /// The number of steps that the policy was made for, if it is finite.
    pub fn horizon(&self) -> Option<usize> {
        self.horizon
    }

    /// The most private states that one agent has in one common state.
    pub fn width(&self) -> usize {
        let lists = self.agents.iter().flat_map(|agent| &agent.nodes);
        lists.map(Vec::len).max().unwrap_or(0)
    }

    /// Whether the policy draws no random numbers, shared or private.
    pub fn is_deterministic(&self) -> bool {
        let mut nodes = self.agents.iter().flat_map(|agent| &agent.nodes).flatten();
        self.start.len() == 1
            && self.common.iter().all(|common| are_certain(&common.next))
            && nodes.all(Node::is_deterministic)
    }

    /// Requires that the policy can run on `model` for the whole of its horizon, and that the agents
    /// agree on the signal whatever happens.
    pub fn check(&self, model: &Model) -> Result<()> {
        self.check_fit(model)?;
        check_steps(self.horizon, model.horizon())
    }

    /// The part of [`check`](Self::check) that does not concern the horizon.
    pub(crate) fn check_fit(&self, model: &Model) -> Result<()> {
        self.check_sizes(model)?;
        for joint in model.possible_observations() {
            let own = self.agents.iter().zip(model.split_observation(joint));
            let signals: Vec<usize> = own.map(|(agent, seen)| agent.signal[seen]).collect();
            ensure!(
                signals.iter().all(|&signal| signal == signals[0]),
                "the agents disagree on the common signal: the joint observation `{}` can occur, \
                 and gives them the signals {signals:?}",
                model.observation_name(joint)
            );
        }
        Ok(())
    }

    fn check_sizes(&self, model: &Model) -> Result<()> {
        let (agents, wanted) = (self.agents.len(), model.agents().len());
        ensure!(
            agents == wanted,
            "{OTHER_MODEL}: it has {agents} agents and the model has {wanted}"
        );
        for (index, (part, agent)) in self.agents.iter().zip(model.agents()).enumerate() {
            let (observations, wanted) = (part.signal.len(), agent.observations.len());
            ensure!(
                observations == wanted,
                "{OTHER_MODEL}: agent {index} has {observations} observations in it and {wanted} in the model"
            );
            for choice in part.nodes.iter().flatten().flat_map(|node| &node.choices) {
                ensure!(
                    choice.action < agent.actions.len(),
                    "{OTHER_MODEL}: agent {index} takes action {} and has only {}, counted from 0",
                    choice.action,
                    agent.actions.len()
                );
            }
        }
        Ok(())
    }

    /// Checks everything that needs no model, and drops entries of probability 0.
    pub(super) fn validated(mut self) -> Result<Self> {
        ensure!(!self.agents.is_empty(), "a policy needs at least one agent");
        let count = self.common.len();
        for (index, common) in self.common.iter_mut().enumerate() {
            for (signal, next) in common.next.iter_mut().enumerate() {
                validate_distribution(next, count, || {
                    format!("the common states after common state {index} and signal {signal}")
                })?;
            }
        }
        for (index, agent) in self.agents.iter_mut().enumerate() {
            agent
                .validate(&self.common)
                .map_err(|error| Error::Invalid(format!("agent {index}: {error}")))?;
        }
        for (index, start) in self.start.iter().enumerate() {
            let exists = |(agent, &private): (&AgentPolicy, &usize)| {
                let nodes = agent.nodes.get(start.common);
                nodes.is_some_and(|nodes| private < nodes.len())
            };
            ensure!(
                start.private.len() == self.agents.len()
                    && self.agents.iter().zip(&start.private).all(exists),
                "start {index} must name a common state and one of its private states for each \
                 agent, not {} and {:?}",
                start.common,
                start.private
            );
        }
        let subject = || "the start probabilities".to_owned();
        normalise(&mut self.start, |start| &mut start.probability, subject)?;
        self.start.retain(|start| start.probability > 0.0);
        Ok(self)
    }
}

impl AgentPolicy {
    /// An agent's part with the model's own signal, and no common state yet.
    pub(super) fn empty(dynamics: &TeamDynamics, agent: usize) -> Self {
        Self {
            signal: dynamics.signal.of_agent(agent).to_vec(),
            nodes: Vec::new(),
        }
    }

    fn validate(&mut self, common: &[CommonState]) -> Result<()> {
        ensure!(
            self.nodes.len() == common.len(),
            "it has nodes for {} common states, not {}",
            self.nodes.len(),
            common.len()
        );
        let counts: Vec<usize> = self.nodes.iter().map(Vec::len).collect();
        for (index, (nodes, common)) in self.nodes.iter_mut().zip(common).enumerate() {
            ensure!(!nodes.is_empty(), "it has no node in common state {index}");
            let mut successors = Vec::with_capacity(self.signal.len());
            for &signal in &self.signal {
                ensure!(
                    signal < common.next.len(),
                    "common state {index} has no next state for signal {signal}"
                );
                let targets = common.next[signal].iter().map(|entry| counts[entry.0]);
                successors.push(targets.min().unwrap_or(0));
            }
            for (private, node) in nodes.iter_mut().enumerate() {
                validate_node(node, &successors).map_err(|error| {
                    Error::Invalid(format!("node {private} of common state {index}: {error}"))
                })?;
            }
        }
        Ok(())
    }
}

/// Validates a node that has `successors[o]` private states to go to after observation o.
fn validate_node(node: &mut Node, successors: &[usize]) -> Result<()> {
    node.validate(successors.len(), usize::MAX)?;
    for choice in &node.choices {
        for (observation, (next, &count)) in choice.next.iter().zip(successors).enumerate() {
            ensure!(
                next.iter().all(|entry| entry.0 < count),
                "after action {} and observation {observation} there are only {count} private \
                 states to go to, counted from 0",
                choice.action
            );
        }
    }
    Ok(())
}
