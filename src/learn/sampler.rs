//! Playing the simulator, within the episodes and the time that are allowed.

use std::time::{Duration, Instant};

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt};

use super::episode::{PlayedEpisode, PlayedStep, Player, TeamPlayer};
use super::options::Options;
use super::report::{CurvePoint, LearningObserver, LearningStage};
use super::simulator::{Outcome, Simulator};
use super::statistics::Totals;
use super::task::LearningTask;
use crate::numeric::random::generator;
use crate::run::Stop;
use crate::team::TeamPolicy;
use crate::{Error, Result};

/// A phase plays this many episodes even if it has no time for them.
const FEWEST_EPISODES: usize = 2;
/// After an interruption, the phases that are left share the time as if this were the limit.
const GRACE: Duration = Duration::from_secs(3);

/// A stretch of the run, with its share of the episodes and of the time.
pub(super) struct LearningPhase {
    first: usize,
    episodes: usize,
    begun: Instant,
    time: Option<Duration>,
    /// Whether the run had been interrupted before it began.
    pub late: bool,
}

impl LearningPhase {
    /// The time that it has left.
    pub fn time_left(&self) -> Option<Duration> {
        Some(self.time?.saturating_sub(self.begun.elapsed()))
    }
}

pub(super) struct Sampler<'a> {
    pub task: &'a LearningTask,
    pub observer: &'a dyn LearningObserver,
    pub rng: ChaCha8Rng,
    pub episodes: usize,
    pub steps: usize,
    /// The learning curve so far.
    pub curve: Vec<CurvePoint>,
    /// Why the run is shorter than was planned, if it is.
    pub cut: Option<Stop>,
    pub started: Instant,
    simulator: &'a mut dyn Simulator,
    outcome: Outcome,
    allowance: usize,
    time_limit: Option<Duration>,
    /// The share of the time that no phase has had yet.
    unclaimed: f64,
}

impl<'a> Sampler<'a> {
    pub fn new(
        task: &'a LearningTask,
        simulator: &'a mut dyn Simulator,
        options: &Options,
        observer: &'a dyn LearningObserver,
    ) -> Self {
        Self {
            task,
            observer,
            rng: generator(options.seed, 0),
            episodes: 0,
            steps: 0,
            curve: Vec::new(),
            cut: None,
            started: Instant::now(),
            simulator,
            outcome: Outcome::default(),
            allowance: options.allowance(task.length),
            time_limit: options.time_limit,
            unclaimed: 1.0,
        }
    }

    /// Begins a phase. Time that earlier ones did not use is shared among the rest.
    pub fn phase(&mut self, share: Share) -> LearningPhase {
        let late = self.is_interrupted();
        let part = (share.time / self.unclaimed).clamp(0.0, 1.0);
        self.unclaimed -= share.time;
        let left = |limit: Duration| limit.saturating_sub(self.started.elapsed()).mul_f64(part);
        let grace = late.then(|| GRACE.mul_f64(share.time));
        LearningPhase {
            first: self.episodes,
            episodes: (share.episodes * self.allowance as f64) as usize,
            begun: Instant::now(),
            time: self.time_limit.map(left).into_iter().chain(grace).min(),
            late,
        }
    }

    pub fn is_interrupted(&mut self) -> bool {
        if self.observer.interrupted() {
            self.cut = Some(Stop::Interrupted);
        }
        self.cut == Some(Stop::Interrupted)
    }

    /// How much of a phase is over, from 0 to 1.
    pub fn progress(&self, phase: &LearningPhase) -> f64 {
        let played = (self.episodes - phase.first) as f64 / phase.episodes as f64;
        let spent = (phase.time).map_or(0.0, |time| phase.begun.elapsed().div_duration_f64(time));
        played.max(spent).min(1.0)
    }

    /// Whether a phase may play another episode.
    pub fn goes_on(&mut self, phase: &LearningPhase) -> bool {
        let played = self.episodes - phase.first;
        if played < FEWEST_EPISODES {
            return true;
        }
        if played >= phase.episodes || (self.is_interrupted() && !phase.late) {
            return false;
        }
        self.is_in_time(phase)
    }

    /// Whether a phase has time left. If not, the run counts as shortened by the time limit.
    pub fn is_in_time(&mut self, phase: &LearningPhase) -> bool {
        let in_time = phase.time_left() != Some(Duration::ZERO);
        if !in_time {
            self.cut.get_or_insert(Stop::TimeLimit);
        }
        in_time
    }

    /// Draws an episode's rate of exploration: at most `most`, and often far less.
    pub fn exploration(&mut self, most: f64) -> f64 {
        most * self.rng.random::<f64>().powi(2)
    }

    /// Plays `policy` for a whole phase, exploring at rates up to `most`, and hands over each episode.
    pub fn gather(
        &mut self,
        policy: &TeamPolicy,
        share: Share,
        most: f64,
        mut take: impl FnMut(&PlayedEpisode),
    ) -> Result<()> {
        let mut team = TeamPlayer::new(self.task, policy, self.rng.next_u64())?;
        let (phase, mut episode) = (self.phase(share), PlayedEpisode::default());
        while self.goes_on(&phase) {
            episode.exploration = self.exploration(most);
            self.play(&mut team, &mut episode)?;
            take(&episode);
        }
        Ok(())
    }

    /// Plays one episode at the rate of exploration that `episode` has, and records it there.
    pub fn play(&mut self, player: &mut impl Player, episode: &mut PlayedEpisode) -> Result<()> {
        let task = self.task;
        self.episodes += 1;
        episode.steps.clear();
        episode.payoffs.clear();
        let begun = self.simulator.reset(self.rng.next_u64());
        begun.map_err(|error| self.failure("at the start", &error))?;
        player.restart();
        let mut actions = vec![0; task.agents()];
        for step in 1..=task.length {
            player.act(&mut actions, &mut self.rng)?;
            for (action, &count) in actions.iter_mut().zip(&task.actions.sizes) {
                if episode.exploration > 0.0 && self.rng.random_bool(episode.exploration) {
                    *action = self.rng.random_range(0..count);
                }
            }
            let joint_observation = self.step(&actions);
            let joint_observation = joint_observation
                .map_err(|error| self.failure(&format!("in step {step}"), &error))?;
            let (last, ended) = (step == task.length, joint_observation == task.ended());
            let action = task.actions.join(actions.iter().copied());
            episode.steps.push(PlayedStep {
                action,
                joint_observation: (!(last && ended)).then_some(joint_observation),
            });
            let reward = task.setting.sense.sign() * self.outcome.reward;
            episode.payoffs.push(reward);
            episode.payoffs.extend(&self.outcome.costs);
            if last || ended {
                break;
            }
            player.observe(action, joint_observation)?;
        }
        Ok(())
    }

    fn step(&mut self, actions: &[usize]) -> Result<usize> {
        let outcome = &mut self.outcome;
        (outcome.common, outcome.reward, outcome.done) = (0, 0.0, false);
        outcome.private.clear();
        outcome.private.resize(actions.len(), 0);
        outcome.costs.clear();
        outcome.costs.resize(self.task.payoffs() - 1, 0.0);
        self.steps += 1;
        self.simulator.step(actions, outcome)?;
        self.task.joint_observation(outcome)
    }

    fn failure(&self, when: &str, cause: &Error) -> Error {
        let episode = self.episodes;
        Error::Invalid(format!(
            "the simulator failed {when} of episode {episode}: {cause}"
        ))
    }

    /// Adds a point to the learning curve.
    pub fn announce(&mut self, stage: LearningStage, totals: &Totals) {
        let point = CurvePoint {
            stage,
            episodes: self.episodes,
            seconds: self.started.elapsed().as_secs_f64(),
            value: totals.value(self.task).mean,
            costs: totals.costs().iter().map(|cost| cost.mean).collect(),
        };
        self.observer.progress(&point);
        self.curve.push(point);
    }
}

/// A phase's part of a whole run.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub episodes: f64,
    pub time: f64,
}
