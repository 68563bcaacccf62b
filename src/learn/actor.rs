//! The networks at play: lines 1 and 2 of Algorithm 6.

use rand::rngs::ChaCha8Rng;

use super::episode::{PlayedEpisode, Player};
use super::layer::softmax;
use super::networks::{Networks, STATE, tanh};
use super::task::LearningTask;
use crate::Result;
use crate::numeric::random::draw;

/// An episode, with what the networks held before each of its steps.
#[derive(Clone, Default)]
pub(super) struct Rollout {
    pub episode: PlayedEpisode,
    /// `[step][slot, and then the prescription][STATE]`
    pub views: Vec<f32>,
}

impl Rollout {
    /// Each slot's state before `step`, and then the prescription.
    pub fn view(&self, step: usize) -> &[f32] {
        let width = self.views.len() / self.episode.steps.len();
        &self.views[step * width..][..width]
    }
}

/// One slot's state within a view.
pub(super) fn state_of(view: &[f32], slot: usize) -> &[f32] {
    &view[slot * STATE..][..STATE]
}

/// The prescription within a view.
pub(super) fn prescription_of(view: &[f32]) -> &[f32] {
    &view[view.len() - STATE..]
}

pub(super) struct Actor<'a> {
    task: &'a LearningTask,
    networks: &'a Networks,
    step: usize,
    view: Vec<f32>,
    /// The views of this episode so far.
    pub views: Vec<f32>,
    probabilities: Vec<f32>,
}

impl<'a> Actor<'a> {
    pub fn new(task: &'a LearningTask, networks: &'a Networks) -> Self {
        Self {
            task,
            networks,
            step: 0,
            view: vec![0.0; (task.slots() + 1) * STATE],
            views: Vec::new(),
            probabilities: Vec::new(),
        }
    }

    /// The probabilities of an agent's actions in `view`.
    pub fn policy(&mut self, agent: usize, view: &[f32]) -> &[f32] {
        (self.probabilities).resize(self.task.actions.sizes[agent], 0.0);
        let inputs = [state_of(view, agent + 1), prescription_of(view)];
        self.networks.policies[agent].one(&inputs, &mut self.probabilities);
        softmax(&mut self.probabilities);
        &self.probabilities
    }

    /// What these networks would have held during `episode`.
    pub fn replay(&mut self, episode: PlayedEpisode) -> Result<Rollout> {
        self.restart();
        for step in &episode.steps[..episode.steps.len() - 1] {
            self.observe(step.action, step.joint_observation.unwrap_or_default())?;
        }
        let views = std::mem::take(&mut self.views);
        Ok(Rollout { episode, views })
    }

    fn prescribe(&mut self) {
        let (states, prescription) = self.view.split_at_mut(self.task.slots() * STATE);
        let time = self.task.time(self.step);
        (self.networks.prescription).one(time, &[state_of(states, 0)], prescription);
        prescription.iter_mut().for_each(|x| *x = tanh(*x));
        self.views.extend(&self.view);
    }
}

impl Player for Actor<'_> {
    fn restart(&mut self) {
        self.step = 0;
        self.view.fill(0.0);
        self.views.clear();
        self.prescribe();
    }

    fn act(&mut self, actions: &mut [usize], rng: &mut ChaCha8Rng) -> Result<()> {
        let view = std::mem::take(&mut self.view);
        for (agent, action) in actions.iter_mut().enumerate() {
            let probabilities = self.policy(agent, &view).iter().map(|&p| f64::from(p));
            *action = draw(probabilities.enumerate(), rng);
        }
        self.view = view;
        Ok(())
    }

    fn observe(&mut self, action: usize, joint_observation: usize) -> Result<()> {
        let (states, prescription) = self.view.split_at_mut(self.task.slots() * STATE);
        for (slot, state) in states.chunks_exact_mut(STATE).enumerate() {
            let extra = if slot == 0 { &*prescription } else { &[] };
            self.networks.states[slot].one(
                self.task.input(slot, action, joint_observation),
                state,
                extra,
            );
        }
        self.step += 1;
        self.prescribe();
        Ok(())
    }
}
