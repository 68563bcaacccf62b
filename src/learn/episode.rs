//! Episodes, and who plays them.

use rand::rngs::ChaCha8Rng;

use super::task::LearningTask;
use crate::Result;
use crate::team::{AgentRunner, TeamPolicy};

/// A joint action and what was seen after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PlayedStep {
    pub action: usize,
    /// A joint observation or [`Task::ended`]. It is unknown if the simulator ends with the horizon.
    pub joint_observation: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct PlayedEpisode {
    pub steps: Vec<PlayedStep>,
    /// `[step][payoff]`
    pub payoffs: Vec<f64>,
    /// The probability with which each action was replaced by a random one.
    pub exploration: f64,
}

impl PlayedEpisode {
    /// The payoffs of one step.
    pub fn paid(&self, step: usize) -> &[f64] {
        let count = self.payoffs.len() / self.steps.len();
        &self.payoffs[step * count..][..count]
    }

    /// The discounted total of one payoff.
    pub fn total(&self, task: &LearningTask, payoff: usize) -> f64 {
        let paid = self.payoffs[payoff..].iter().step_by(task.payoffs());
        paid.zip(task.discounts()).map(|(a, b)| a * b).sum()
    }
}

/// A team that can play episodes.
pub(super) trait Player {
    /// Begins an episode.
    fn restart(&mut self);

    /// Chooses each agent's action.
    fn act(&mut self, actions: &mut [usize], rng: &mut ChaCha8Rng) -> Result<()>;

    /// Moves on, given the joint action that was really taken.
    fn observe(&mut self, action: usize, joint_observation: usize) -> Result<()>;
}

/// Plays a [`TeamPolicy`] as separate agents would.
pub(super) struct TeamPlayer<'a> {
    task: &'a LearningTask,
    runners: Vec<AgentRunner<&'a TeamPolicy>>,
}

impl<'a> TeamPlayer<'a> {
    pub fn new(task: &'a LearningTask, policy: &'a TeamPolicy, seed: u64) -> Result<Self> {
        let runners = (0..task.agents()).map(|agent| AgentRunner::new(policy, agent, seed));
        let runners = runners.collect::<Result<_>>()?;
        Ok(Self { task, runners })
    }
}

impl Player for TeamPlayer<'_> {
    fn restart(&mut self) {
        self.runners.iter_mut().for_each(AgentRunner::restart);
    }

    fn act(&mut self, actions: &mut [usize], _: &mut ChaCha8Rng) -> Result<()> {
        for (action, runner) in actions.iter_mut().zip(&mut self.runners) {
            *action = runner.act()?;
        }
        Ok(())
    }

    /// An agent whose action was replaced goes on as if it had not been.
    fn observe(&mut self, _: usize, joint_observation: usize) -> Result<()> {
        for (agent, runner) in self.runners.iter_mut().enumerate() {
            runner.observe(self.task.observation(agent, joint_observation))?;
        }
        Ok(())
    }
}
