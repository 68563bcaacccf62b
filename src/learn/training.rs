//! Training the networks by Algorithm 6, with a multiplier for each budget.

use std::collections::VecDeque;

use candle_core::Tensor;
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::RngExt;

use super::actor::{Actor, Rollout};
use super::episode::PlayedEpisode;
use super::layer::Initialiser;
use super::loss::Batch;
use super::networks::Networks;
use super::report::LearningStage;
use super::sampler::{LearningPhase, Sampler, Share};
use super::statistics::{Moments, Totals};
use super::task::LearningTask;
use crate::{Error, Result};

/// A batch has at least this many steps, and this many episodes.
const BATCH_STEPS: usize = 768;
const BATCH_EPISODES: usize = 8;
/// Adam's step and the entropy bonus at the start. Both fall as training goes on.
const LEARNING_RATE: f64 = 0.01;
const ENTROPY: f64 = 0.1;
/// How far a multiplier moves for an excess of one deviation a step, and how far it leans meanwhile.
const MULTIPLIER_RATE: f64 = 0.2;
const MULTIPLIER_DAMPING: f64 = 2.0;
/// The steps of the latest episodes, which are kept for replay and for quantising.
const KEPT_STEPS: usize = 30_000;
/// The states need about this many updates to hold what matters. With too few episodes for that, each new batch is followed
/// by up to the next number of old ones (experience replay); more would fit their noise.
const WANTED_UPDATES: f64 = 500.0;
const MOST_REPLAYS: usize = 6;
/// The points that training adds to the learning curve.
const CURVE_POINTS: f64 = 50.0;

/// Trained networks, and their latest episodes as they now see them.
pub(super) struct Trained {
    pub networks: Networks,
    pub rollouts: Vec<Rollout>,
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Invalid(format!("a network could not be computed: {error}"))
    }
}

/// Trains new networks for one phase.
pub(super) fn train(sampler: &mut Sampler, share: Share) -> Result<Trained> {
    let (task, phase) = (sampler.task, sampler.phase(share));
    let mut trainer = Trainer::new(sampler)?;
    // The matrices are too small to gain from the threads that candle would wake.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let one_thread = one_thread.map_err(std::io::Error::other)?;
    let (mut kept, mut kept_steps) = (VecDeque::<PlayedEpisode>::new(), 0);
    let (mut stretch, mut points) = (Totals::new(task), 0.0);
    while sampler.goes_on(&phase) {
        let rollouts = play_batch(sampler, &phase, &trainer.networks)?;
        let progress = sampler.progress(&phase);
        one_thread.install(|| trainer.update(&rollouts, progress))?;
        for Rollout { episode, .. } in rollouts {
            if episode.exploration == 0.0 {
                stretch.add(task, &episode);
            }
            kept_steps += episode.steps.len();
            kept.push_back(episode);
            while kept_steps > KEPT_STEPS {
                kept_steps -= kept.pop_front().map_or(0, |old| old.steps.len());
            }
        }
        for _ in 0..MOST_REPLAYS {
            if trainer.updates as f64 >= progress * WANTED_UPDATES || !sampler.goes_on(&phase) {
                break;
            }
            let rollouts = replay_batch(sampler, &kept, &trainer.networks)?;
            one_thread.install(|| trainer.replay(&rollouts))?;
        }
        if progress * CURVE_POINTS >= points {
            points = (progress * CURVE_POINTS).floor() + 1.0;
            sampler.announce(LearningStage::Networks, &stretch);
            stretch = Totals::new(task);
        }
    }
    let networks = trainer.networks;
    let mut actor = Actor::new(task, &networks);
    let rollouts = kept.into_iter().map(|episode| actor.replay(episode));
    let rollouts = rollouts.collect::<Result<_>>()?;
    Ok(Trained { networks, rollouts })
}

/// Every second episode explores. Those train the predictions, and not the policy.
fn play_batch(
    sampler: &mut Sampler,
    phase: &LearningPhase,
    networks: &Networks,
) -> Result<Vec<Rollout>> {
    let mut actor = Actor::new(sampler.task, networks);
    let (mut rollouts, first) = (Vec::new(), sampler.steps);
    loop {
        let mut episode = PlayedEpisode::default();
        if rollouts.len() % 2 == 1 {
            episode.exploration = sampler.exploration(1.0);
        }
        sampler.play(&mut actor, &mut episode)?;
        let views = actor.views.clone();
        rollouts.push(Rollout { episode, views });
        let full = rollouts.len() >= BATCH_EPISODES && sampler.steps - first >= BATCH_STEPS;
        if full || !sampler.goes_on(phase) {
            return Ok(rollouts);
        }
    }
}

/// A batch of the `kept` episodes, as the networks now see them.
fn replay_batch(
    sampler: &mut Sampler,
    kept: &VecDeque<PlayedEpisode>,
    networks: &Networks,
) -> Result<Vec<Rollout>> {
    let mut actor = Actor::new(sampler.task, networks);
    let (mut rollouts, mut steps) = (Vec::new(), 0);
    while steps < BATCH_STEPS || rollouts.len() < BATCH_EPISODES {
        let episode = kept[sampler.rng.random_range(0..kept.len())].clone();
        steps += episode.steps.len();
        rollouts.push(actor.replay(episode)?);
    }
    Ok(rollouts)
}

struct Trainer<'a> {
    task: &'a LearningTask,
    networks: Networks,
    optimiser: AdamW,
    /// The payoffs of all steps so far: `[payoff]`.
    payoffs: Vec<Moments>,
    /// In units where each payoff has deviation 1: `[cost]`.
    multipliers: Vec<f64>,
    updates: usize,
}

impl<'a> Trainer<'a> {
    fn new(sampler: &mut Sampler<'a>) -> Result<Self> {
        let task = sampler.task;
        let (rng, variables) = (&mut sampler.rng, Vec::new());
        let mut weights = Initialiser { rng, variables };
        let networks = Networks::new(task, &mut weights)?;
        let parameters = ParamsAdamW {
            beta2: 0.99,
            ..ParamsAdamW::default()
        };
        Ok(Self {
            task,
            networks,
            optimiser: AdamW::new(weights.variables, parameters)?,
            payoffs: vec![Moments::default(); task.payoffs()],
            multipliers: vec![0.0; task.payoffs() - 1],
            updates: 0,
        })
    }

    /// One step of all networks and multipliers. `progress` goes from 0 to 1 during training.
    fn update(&mut self, rollouts: &[Rollout], progress: f64) -> Result<()> {
        let mut totals = Totals::new(self.task);
        for Rollout { episode, .. } in rollouts {
            for paid in episode.payoffs.chunks(self.task.payoffs()) {
                (self.payoffs.iter_mut().zip(paid)).for_each(|(all, &paid)| all.add(paid));
            }
            if episode.exploration == 0.0 {
                totals.add(self.task, episode);
            }
        }
        let weights = self.reweigh(&totals);
        let batch = Batch {
            task: self.task,
            networks: &self.networks,
            rollouts,
            payoffs: &self.payoffs,
            weights: &weights,
            entropy: (ENTROPY * (1.0 - progress)) as f32,
        };
        (self.optimiser).set_learning_rate(LEARNING_RATE * (1.0 - 0.9 * progress));
        let loss = batch.loss()?;
        self.descend(&loss)
    }

    /// One step of the predictions, on episodes that earlier policies played.
    fn replay(&mut self, rollouts: &[Rollout]) -> Result<()> {
        let batch = Batch {
            task: self.task,
            networks: &self.networks,
            rollouts,
            payoffs: &self.payoffs,
            weights: &[],
            entropy: 0.0,
        };
        let loss = batch.replay_loss()?;
        self.descend(&loss)
    }

    fn descend(&mut self, loss: &Tensor) -> Result<()> {
        self.updates += 1;
        self.optimiser.backward_step(loss)?;
        Ok(self.networks.refresh()?)
    }

    /// Moves the multipliers λ, and returns the weights of the payoffs in r − λᵀc, scaled so that
    /// an episode's total is of the order of 1.
    fn reweigh(&mut self, totals: &Totals) -> Vec<f64> {
        let reach = self.task.reach();
        let mut weights = vec![1.0];
        for (cost, multiplier) in self.multipliers.iter_mut().enumerate() {
            let excess = totals.costs()[cost].mean - self.task.setting.budgets[cost].limit;
            let excess = (excess / (reach * self.payoffs[cost + 1].scale())).clamp(-1.0, 1.0);
            *multiplier = (*multiplier + MULTIPLIER_RATE * excess).max(0.0);
            weights.push(-(*multiplier + MULTIPLIER_DAMPING * excess).max(0.0));
        }
        let size: f64 = weights.iter().map(|weight| weight.abs()).sum();
        for (weight, payoff) in weights.iter_mut().zip(&self.payoffs) {
            *weight /= size * reach * payoff.scale();
        }
        weights
    }
}
