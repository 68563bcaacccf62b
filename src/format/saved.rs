//! A policy with what its file says about it.

use std::path::Path;

use super::policy::{check_names, check_size, write_json};
use super::{PolicyFile, SolvedFor, controller, graph_file, team_policy, text, write_text};
use crate::model::{Model, Names};
use crate::run::Solution;
use crate::task::Policy;
use crate::{Error, Result};

/// A controller or a team's policy, with the names and figures of its file.
///
/// ```
/// use pga_pomdp::controller::{Controller, Node};
/// use pga_pomdp::format::{ModelOptions, PolicyFile, SavedPolicy, read_model};
///
/// let model = read_model("problems/tiger.cpomdp", &ModelOptions::default())?;
/// let listen = Controller::new(vec![vec![(0, 1.0)]], vec![Node::deterministic(0, [0, 0])])?;
/// let json = SavedPolicy::new(&model, listen.clone())?.to_json()?;
/// assert_eq!(PolicyFile::parse(json)?.policy(&model)?.controller()?, &listen);
/// # Ok::<(), pga_pomdp::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SavedPolicy {
    pub(super) policy: Policy,
    /// `[agent]`; a controller has one.
    pub(super) names: Vec<AgentNames>,
    pub(super) first_observations: Vec<String>,
    pub(super) solved_for: Option<SolvedFor>,
}

/// The names of one agent, as far as a file has them.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct AgentNames {
    pub actions: Option<Vec<String>>,
    pub observations: Option<Vec<String>>,
}

/// The actions and observations of each agent that `policy` has. To a controller a team is one agent.
fn model_names(model: &Model, policy: &Policy) -> Vec<[Names; 2]> {
    match policy {
        Policy::Single(_) => vec![[
            (0..model.actions())
                .map(|action| model.action_name(action))
                .collect(),
            (0..model.observations())
                .map(|seen| model.observation_name(seen))
                .collect(),
        ]],
        Policy::Team(_) => model
            .agents()
            .iter()
            .map(|agent| [agent.actions.clone(), agent.observations.clone()])
            .collect(),
    }
}

impl SavedPolicy {
    /// Gives a policy the names of its `model`.
    pub fn new(model: &Model, policy: impl Into<Policy>) -> Result<Self> {
        let policy = policy.into();
        policy.check(model)?;
        let names = model_names(model, &policy)
            .into_iter()
            .map(|[actions, observations]| AgentNames {
                actions: Some(actions.to_vec()),
                observations: Some(observations.to_vec()),
            });
        let (names, horizon, mut first_observations) =
            (names.collect(), policy.horizon(), Vec::new());
        let policy = match policy {
            Policy::Single(controller) => {
                first_observations.extend(
                    model
                        .first_observations()
                        .iter()
                        .map(|first| first.name.clone()),
                );
                let mut starts = controller.starts().to_vec();
                starts.resize(first_observations.len().max(1), starts[0].clone());
                controller.with_starts(starts).into()
            }
            team => team,
        };
        let solved_for = horizon.map(|_| SolvedFor {
            horizon,
            ..SolvedFor::default()
        });
        Ok(Self {
            policy,
            names,
            first_observations,
            solved_for,
        })
    }

    /// A solution's policy with what it was solved for. `delay` is the one that `model` was made with.
    pub fn solved<P: Clone + Into<Policy>>(
        model: &Model,
        solution: &Solution<P>,
        delay: Option<usize>,
    ) -> Result<Self> {
        let solved_for = SolvedFor::of_report(model, &solution.report, delay);
        Ok(Self::new(model, solution.policy.clone())?.with_solved_for(solved_for))
    }

    /// Records what the policy was solved for. Its horizon becomes the policy's.
    #[must_use]
    pub fn with_solved_for(self, solved_for: SolvedFor) -> Self {
        Self {
            policy: self.policy.with_horizon(solved_for.horizon),
            solved_for: Some(solved_for),
            ..self
        }
    }

    /// The policy. A controller's starts are in the order of [`first_observations`](Self::first_observations).
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The names of one agent's actions, if the file has them. A controller is agent 0.
    pub fn actions(&self, agent: usize) -> Option<&[String]> {
        self.names.get(agent)?.actions.as_deref()
    }

    /// The names of one agent's observations, if the file has them.
    pub fn observations(&self, agent: usize) -> Option<&[String]> {
        self.names.get(agent)?.observations.as_deref()
    }

    /// The names of the first observations; empty unless a controller has `starts`.
    pub fn first_observations(&self) -> &[String] {
        &self.first_observations
    }

    /// What the policy was solved for, if that is known.
    pub fn solved_for(&self) -> Option<&SolvedFor> {
        self.solved_for.as_ref()
    }

    /// The policy for `model`, whose names and sizes must be the file's. Its horizon may differ.
    pub fn for_model(&self, model: &Model) -> Result<Policy> {
        let names = model_names(model, &self.policy);
        let check_agent = |agent: usize| {
            check_names("action", self.actions(agent), &names[agent][0])?;
            check_names("observation", self.observations(agent), &names[agent][1])
        };
        match &self.policy {
            Policy::Single(own) => {
                check_agent(0)?;
                controller::for_model(own, &self.first_observations, model).map(Policy::Single)
            }
            Policy::Team(team) => {
                team.check_fit(model)?;
                for agent in 0..names.len() {
                    check_agent(agent)
                        .map_err(|error| Error::Invalid(format!("agent {agent}: {error}")))?;
                }
                Ok(self.policy.clone())
            }
        }
    }

    /// Saves the file, whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        write_text(path, &self.to_json()?)
    }

    /// The text of the file. One that would be too large to read back is refused.
    pub fn to_json(&self) -> Result<String> {
        let json = text::written(|out| match &self.policy {
            Policy::Single(own) => write_json(out, &controller::Body::new(self, own)),
            Policy::Team(team) => write_json(out, &team_policy::Body::new(self, team)),
        })?;
        check_size(json.as_bytes()).map(|()| json)
    }
}

impl PolicyFile {
    /// Reads the policy with its names, for use without a model.
    pub fn saved(&self) -> Result<SavedPolicy> {
        let saved = match self.format() {
            team_policy::FORMAT => self.body(team_policy::FORMAT, team_policy::Body::saved)?,
            _ => self.body(controller::FORMAT, controller::Body::saved)?,
        };
        let horizon = self.solved_for().and_then(|solved| solved.horizon);
        Ok(SavedPolicy {
            policy: saved.policy.with_horizon(horizon),
            ..saved
        })
    }

    /// Reads a policy of any kind, pomdp-solve's `.pg` included, and checks it against `model`.
    pub fn policy(&self, model: &Model) -> Result<Policy> {
        let policy = match self.format() {
            graph_file::FORMAT => graph_file::parse(self.text(), model).map(Policy::Single),
            _ => self.saved()?.for_model(model),
        };
        policy.map_err(|error| self.locate(error))
    }

    /// The same with its names, which for a `.pg` file are the model's.
    pub fn saved_for(&self, model: &Model) -> Result<SavedPolicy> {
        if self.format() == graph_file::FORMAT {
            return SavedPolicy::new(model, self.policy(model)?);
        }
        let saved = self.saved()?;
        saved.for_model(model).map_err(|error| self.locate(error))?;
        Ok(saved)
    }
}
