//! Running one agent's part of a team's policy.

use std::borrow::Borrow;

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use super::policy::TeamPolicy;
use crate::controller::check_steps;
use crate::error::ensure;
use crate::numeric::random::{draw, generator};
use crate::{Error, Result};

/// One running agent. Call [`act`](Self::act) and [`observe`](Self::observe) in turn; neither allocates.
///
/// Agents that are given the same seed stay in step, with nothing passing between them: they draw
/// the start and the common moves from one stream of that seed, and each draws its own choices
/// from a stream of its own. It holds its policy by reference, by value or in an `Arc`.
#[derive(Debug)]
pub struct AgentRunner<P> {
    policy: P,
    agent: usize,
    /// Gives each episode the seed of its shared numbers.
    episodes: ChaCha8Rng,
    shared: ChaCha8Rng,
    own: ChaCha8Rng,
    common: usize,
    private: usize,
    /// The position of the choice that awaits its observation.
    choice: Option<usize>,
    steps: usize,
}

impl<P: Borrow<TeamPolicy>> AgentRunner<P> {
    /// Starts the first episode of `agent`, counted from 0. All agents need the same `seed`.
    pub fn new(policy: P, agent: usize, seed: u64) -> Result<Self> {
        let agents = policy.borrow().agents.len();
        ensure!(
            agent < agents,
            "agent {agent} is out of range: there are {agents}, counted from 0"
        );

        let mut runner = Self {
            policy,
            agent,
            shared: ChaCha8Rng::seed_from_u64(seed),
            episodes: ChaCha8Rng::seed_from_u64(seed),
            own: generator(seed, agent as u64 + 1),
            common: 0,
            private: 0,
            choice: None,
            steps: 0,
        };
        runner.restart();
        Ok(runner)
    }

    /// Starts another episode. Agents stay in step if each restarts equally often, even when they
    /// left the last episode at different steps.
    pub fn restart(&mut self) {
        self.shared = ChaCha8Rng::seed_from_u64(self.episodes.next_u64());
        let starts = &self.policy.borrow().start;
        let chances = starts.iter().map(|start| start.probability);
        let start = &starts[draw(chances.enumerate(), &mut self.shared)];
        (self.common, self.private) = (start.common, start.private[self.agent]);
        (self.choice, self.steps) = (None, 0);
    }

    /// The agent's own action to take now. Asking again before [`observe`](Self::observe) gives the same one.
    pub fn act(&mut self) -> Result<usize> {
        let policy = self.policy.borrow();
        check_steps(policy.horizon, Some(self.steps + 1))?;
        let node = &policy.agents[self.agent].nodes[self.common][self.private];
        let choice = (self.choice).get_or_insert_with(|| node.draw_choice(&mut self.own));
        Ok(node.choices[*choice].action)
    }

    /// Moves on by the agent's own observation. Under delayed sharing,
    /// [`Sharing::observation`](super::Sharing::observation) gives its number.
    pub fn observe(&mut self, observation: usize) -> Result<()> {
        let Some(choice) = self.choice else {
            return Err(Error::invalid("an observation must follow an action"));
        };
        let policy = self.policy.borrow();
        let part = &policy.agents[self.agent];
        let choice = &part.nodes[self.common][self.private].choices[choice];
        self.private = choice.draw_next(observation, &mut self.own)?;
        let next = &policy.common[self.common].next[part.signal[observation]];
        self.common = draw(next.iter().copied(), &mut self.shared);
        self.choice = None;
        self.steps += 1;
        Ok(())
    }

    /// The common state, which is the same for all agents.
    pub fn common_state(&self) -> usize {
        self.common
    }

    /// The agent's private state.
    pub fn private_state(&self) -> usize {
        self.private
    }

    /// The number of steps that this episode has completed.
    pub fn steps(&self) -> usize {
        self.steps
    }
}
