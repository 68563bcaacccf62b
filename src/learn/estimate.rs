//! The compressed model, estimated by counting.
//!
//! Its states are the situations of the automata, each paired with the joint observation that led to it, because
//! a model's observation depends on the state that is reached. One more state follows an episode's end.

use std::collections::BTreeMap;

use nalgebra_sparse::CsrMatrix;
use rustc_hash::FxHashMap;

use super::automaton::LearnedCompression;
use super::episode::PlayedEpisode;
use super::task::LearningTask;
use crate::Result;
use crate::model::Model;
use crate::numeric::numbering::{Numbering, Shape};
use crate::numeric::sparse::matrix;

/// Each mean reward also counts this many steps of the worst reward, so that a plan does not rest
/// on a few lucky steps.
const DOUBT: f64 = 0.5;
/// The probability of starting in the state after the end. That state shows the planner every
/// combination of private observations, lest it take a coincidence for common knowledge.
const TRACE: f64 = 1e-12;

/// A situation and a joint observation. `None` is the state after the end.
type EstimatedState = Option<(usize, usize)>;
const ENDED: usize = 0;
const START: usize = 1;

/// What followed one joint action in one situation.
struct StepCounts {
    count: f64,
    /// `[payoff]`
    sums: Vec<f64>,
    joint_observations: BTreeMap<usize, f64>,
}

/// All steps so far, by situation and joint action.
pub(super) struct Counts<'a> {
    compression: &'a LearnedCompression<'a>,
    tallies: FxHashMap<(usize, usize), StepCounts>,
    /// The least reward and the greatest costs of a step: `[payoff]`.
    worst: Vec<f64>,
}

impl<'a> Counts<'a> {
    pub fn new(compression: &'a LearnedCompression) -> Self {
        let mut worst = vec![f64::MIN; compression.task.payoffs()];
        worst[0] = f64::MAX;
        Self {
            compression,
            tallies: FxHashMap::default(),
            worst,
        }
    }

    pub fn add(&mut self, episode: &PlayedEpisode) {
        for (index, (situation, step)) in self.compression.follow(episode).enumerate() {
            let paid = episode.paid(index);
            let tally = self.tallies.entry((situation, step.action));
            let tally = tally.or_insert_with(|| StepCounts {
                count: 0.0,
                sums: vec![0.0; paid.len()],
                joint_observations: BTreeMap::new(),
            });
            tally.count += 1.0;
            (tally.sums.iter_mut().zip(paid)).for_each(|(sum, paid)| *sum += paid);
            if let Some(joint_observation) = step.joint_observation {
                *tally
                    .joint_observations
                    .entry(joint_observation)
                    .or_default() += 1.0;
            }
            self.worst[0] = self.worst[0].min(paid[0]);
            for (worst, &cost) in self.worst.iter_mut().zip(paid).skip(1) {
                *worst = worst.max(cost);
            }
        }
    }

    /// Multiplies the weight of all steps so far by `factor`. Where the automata forget something
    /// that matters, the latest episodes then decide, and those are nearest to the latest policy.
    pub fn fade(&mut self, factor: f64) {
        for tally in self.tallies.values_mut() {
            let numbers = tally
                .sums
                .iter_mut()
                .chain(tally.joint_observations.values_mut());
            (numbers.chain([&mut tally.count])).for_each(|number| *number *= factor);
        }
    }

    /// The model with these frequencies. An action that was never tried in a situation has the worst
    /// payoffs, and changes nothing.
    pub fn model(&self) -> Result<Model> {
        let task = self.compression.task;
        let mut states = Numbering::<EstimatedState>::default();
        states.number(None);
        states.number(Some((0, 0)));
        let mut moves = vec![Vec::new(); task.actions.total];
        let mut state = 0;
        while state < states.keys.len() {
            for (action, moves) in moves.iter_mut().enumerate() {
                for (next, probability) in self.successors(states.keys[state], action) {
                    moves.push((state, states.number(next), probability));
                }
            }
            state += 1;
        }
        let (states, count) = (states.keys, state);
        let mut builder = task.setting.builder(count)?;
        let mut start = vec![0.0; count];
        (start[ENDED], start[START]) = (TRACE, 1.0 - TRACE);
        builder.start(start);
        let observations = observations(task, &states);
        for (action, moves) in moves.into_iter().enumerate() {
            let table = |payoff| states.iter().map(move |&s| self.payoff(s, action, payoff));
            builder.transition_matrix(action, matrix(count, count, moves));
            builder.observation_matrix(action, observations.clone());
            builder.reward_table(action, table(0).collect());
            for (cost, budget) in task.setting.budgets.iter().enumerate() {
                builder.cost_table(&budget.name, action, table(cost + 1).collect());
            }
        }
        builder.build()
    }

    fn successors(&self, state: EstimatedState, action: usize) -> Vec<(EstimatedState, f64)> {
        let known = state.and_then(|(situation, _)| {
            let joint_observations = &self.tallies.get(&(situation, action))?.joint_observations;
            (!joint_observations.is_empty()).then_some((situation, joint_observations))
        });
        let Some((situation, joint_observations)) = known else {
            return vec![(state, 1.0)];
        };
        let (compression, total) = (self.compression, joint_observations.values().sum::<f64>());
        let follow = |(&joint_observation, count): (&usize, &f64)| {
            let next = (joint_observation != compression.task.ended()).then(|| {
                (
                    compression.next(situation, action, joint_observation),
                    joint_observation,
                )
            });
            (next, count / total)
        };
        joint_observations.iter().map(follow).collect()
    }

    fn payoff(&self, state: EstimatedState, action: usize, payoff: usize) -> f64 {
        let Some((situation, _)) = state else {
            return 0.0;
        };
        let worst = self.worst[payoff];
        let doubt = if payoff == 0 { DOUBT } else { 0.0 };
        (self.tallies.get(&(situation, action))).map_or(worst, |tally| {
            (tally.sums[payoff] + doubt * worst) / (tally.count + doubt)
        })
    }
}

/// Each state shows its own joint observation. The one after the end shows all joint observations in which at most one
/// private observation is not 0, which is enough to connect them.
fn observations(task: &LearningTask, states: &[EstimatedState]) -> CsrMatrix<f64> {
    let shape = Shape::new((0..task.agents()).map(|agent| task.observations(agent)));
    let joint = |joint_observation| {
        shape.join((0..task.agents()).map(|agent| task.observation(agent, joint_observation)))
    };
    let is_link = |&joint_observation: &usize| {
        task.joint_observations
            .parts(joint_observation)
            .skip(1)
            .filter(|&o| o > 0)
            .count()
            <= 1
    };
    let links: Vec<usize> = (0..task.joint_observations.total).filter(is_link).collect();
    let share = 1.0 / links.len() as f64;
    let ended = links
        .iter()
        .map(|&joint_observation| (ENDED, joint(joint_observation), share));
    let others = (states.iter().enumerate())
        .filter_map(|(index, state)| Some((index, joint(state.as_ref()?.1), 1.0)));
    matrix(states.len(), shape.total, ended.chain(others))
}
