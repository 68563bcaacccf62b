//! A policy with what its file says about it.

use std::collections::BTreeMap;

use crate::controller::{Controller, Distribution, OTHER_MODEL};
use crate::error::ensure;
use crate::format::solved_for::SolvedFor;
use crate::format::text;
use crate::model::{FirstObservation, Model, Names, unknown_name};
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
        self.clone().into_policy_for(model)
    }

    pub(super) fn into_policy_for(self, model: &Model) -> Result<Policy> {
        let names = model_names(model, &self.policy);
        let check_agent = |agent: usize| {
            let AgentNames {
                actions,
                observations,
            } = &self.names[agent];
            check_names("action", actions.as_deref(), &names[agent][0])?;
            check_names("observation", observations.as_deref(), &names[agent][1])
        };
        match self.policy {
            Policy::Single(own) => {
                check_agent(0)?;
                starts_in_order(own, &self.first_observations, model).map(Policy::Single)
            }
            Policy::Team(team) => {
                team.check_fit(model)?;
                for agent in 0..names.len() {
                    check_agent(agent)
                        .map_err(|error| Error::Invalid(format!("agent {agent}: {error}")))?;
                }
                Ok(Policy::Team(team))
            }
        }
    }
}

/// Requires that a policy's list of names, if it has one, is the model's. `kind` is in the singular.
fn check_names(kind: &str, saved: Option<&[String]>, model: &Names) -> Result<()> {
    let Some(saved) = saved else { return Ok(()) };
    ensure!(
        saved.len() == model.len(),
        "{OTHER_MODEL}: it has {} {kind}s and the model has {}",
        saved.len(),
        model.len()
    );
    for (index, (saved, name)) in saved.iter().zip(model.iter()).enumerate() {
        ensure!(
            *saved == name,
            "{OTHER_MODEL}: its {kind} {index} is `{}` and the model's is `{name}`",
            text::excerpt(saved)
        );
    }
    Ok(())
}

/// The controller with its starts, which have these `names`, in the order of the model's first observations.
fn starts_in_order(
    mut controller: Controller,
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
    let firsts = model.first_observations();
    if !names.is_empty() && !firsts.is_empty() {
        let starts = firsts.iter().map(start).collect::<Result<_>>()?;
        controller = controller.with_starts(starts);
    }
    controller.check_sizes(model)?;
    Ok(controller)
}
