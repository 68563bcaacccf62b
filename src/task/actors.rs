//! A policy of either kind, running in a simulation.

use super::policy::Policy;
use crate::Result;
use crate::controller::{Controller, Runner};
use crate::model::Model;
use crate::team::{AgentRunner, TeamPolicy};

/// The policy's side of an episode.
pub(super) enum Actors<'a> {
    Single(Box<Runner<&'a Controller>>),
    Team(Vec<AgentRunner<&'a TeamPolicy>>),
}

impl<'a> Actors<'a> {
    pub fn new(policy: &'a Policy, seed: u64) -> Result<Self> {
        Ok(match policy {
            Policy::Single(controller) => Self::Single(Box::new(Runner::new(controller, seed))),
            Policy::Team(team) => {
                let runners = (0..team.agents().len()).map(|i| AgentRunner::new(team, i, seed));
                Self::Team(runners.collect::<Result<_>>()?)
            }
        })
    }

    pub fn restart(&mut self, first_observation: usize) -> Result<()> {
        match self {
            Self::Single(runner) => runner.restart_seeing(first_observation)?,
            Self::Team(runners) => runners.iter_mut().for_each(AgentRunner::restart),
        }
        Ok(())
    }

    pub fn act(&mut self, model: &Model) -> Result<usize> {
        match self {
            Self::Single(runner) => runner.act(),
            Self::Team(runners) => {
                let parts = runners
                    .iter_mut()
                    .zip(&model.spaces().joint_actions.strides);
                parts
                    .map(|(runner, stride)| Ok(runner.act()? * stride))
                    .sum()
            }
        }
    }

    pub fn observe(&mut self, model: &Model, observation: usize) -> Result<()> {
        match self {
            Self::Single(runner) => runner.observe(observation),
            Self::Team(runners) => (runners.iter_mut())
                .zip(model.spaces().joint_observations.parts(observation))
                .try_for_each(|(runner, own)| runner.observe(own)),
        }
    }

    pub fn node(&self) -> Vec<usize> {
        match self {
            Self::Single(runner) => runner.node().into_iter().collect(),
            Self::Team(runners) => std::iter::once(runners[0].common_state())
                .chain(runners.iter().map(AgentRunner::private_state))
                .collect(),
        }
    }
}
