//! Single episodes of a policy on a model.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt};
use serde::Serialize;

use crate::Result;
use crate::model::{Accrual, Model, Objective, row};
use crate::numeric::random::{draw, generator};
use crate::task::actors::Actors;
use crate::task::pairs::first_observation_of_state;
use crate::task::policy::Policy;

/// Episodes on one random stream, so that the threads have no effect on the result.
pub(super) const BATCH: usize = 64;
/// The steps after which an episode with an undiscounted total is cut off, by default: far more than one that ends takes.
pub(super) const UNDISCOUNTED_STEPS: usize = 100_000;

/// One recorded step, by name.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// The state before the action.
    pub state: String,
    /// The controller's node. For a team, the common state and then each private state.
    pub node: Vec<usize>,
    /// The (joint) action.
    pub action: String,
    /// The (joint) observation that followed.
    pub observation: String,
    /// The objective's payoff, undiscounted.
    pub reward: f64,
    /// Each of the model's costs, undiscounted.
    pub costs: Vec<f64>,
}

/// How the objective and each cost add up.
pub(super) fn accruals(model: &Model) -> impl Iterator<Item = Accrual> {
    let costs = (0..model.costs().len()).map(|cost| model.cost_accrual(cost));
    std::iter::once(model.objective_accrual()).chain(costs)
}

/// The model's side of an episode.
#[derive(Clone)]
pub(super) struct World<'a> {
    model: &'a Model,
    /// `[state]`
    ended: Vec<bool>,
    steps: usize,
    seed: u64,
    /// `[state]`: the probability of starting there or in an earlier state.
    start: Vec<f64>,
    /// `[state]`
    first_observations: Vec<usize>,
}

impl<'a> World<'a> {
    pub fn new(model: &'a Model, steps: usize, seed: u64) -> Self {
        let start = model.start().iter().scan(0.0, |sum, p| {
            *sum += p;
            Some(*sum)
        });
        Self {
            model,
            ended: model.ended_states(),
            steps,
            seed,
            start: start.collect(),
            first_observations: first_observation_of_state(model),
        }
    }

    pub fn can_end(&self) -> bool {
        self.ended.contains(&true)
    }

    /// The figures of an episode: the objective, the costs, the chance constraints, and whether it ended.
    pub fn width(&self) -> usize {
        2 + self.model.limit_names().count()
    }

    /// About the steps that an episode takes. If episodes can end, that is measured on one batch.
    pub fn usual_length(&self, policy: &Policy) -> Result<usize> {
        if !self.can_end() {
            return Ok(self.steps);
        }
        let (mut rng, mut actors) = self.begin(policy, 0)?;
        let mut totals = vec![0.0; self.width()];
        let pilot = Self {
            steps: self.steps.min(UNDISCOUNTED_STEPS),
            ..self.clone()
        };
        let mut length = || {
            pilot
                .episode(&mut actors, &mut rng, &mut totals, None)
                .map(|steps| {
                    if steps == pilot.steps {
                        self.steps
                    } else {
                        steps
                    }
                })
        };
        (0..BATCH).try_fold(1, |mean: usize, _| {
            Ok(mean.saturating_add(length()? / BATCH))
        })
    }

    pub fn begin<'p>(&self, policy: &'p Policy, batch: usize) -> Result<(ChaCha8Rng, Actors<'p>)> {
        let mut rng = generator(self.seed, batch as u64);
        let actors = Actors::new(policy, rng.next_u64())?;
        Ok((rng, actors))
    }

    /// The first `steps` of the first episode.
    pub fn trace(self, policy: &Policy, steps: usize) -> Result<Vec<Step>> {
        let (mut rng, mut actors) = self.begin(policy, 0)?;
        let (mut trace, mut totals) = (Vec::new(), vec![0.0; self.width()]);
        Self { steps, ..self }.episode(&mut actors, &mut rng, &mut totals, Some(&mut trace))?;
        Ok(trace)
    }

    /// Runs one episode, fills in its [figures](Self::width), and returns its number of steps.
    pub fn episode(
        &self,
        actors: &mut Actors,
        rng: &mut ChaCha8Rng,
        totals: &mut [f64],
        mut trace: Option<&mut Vec<Step>>,
    ) -> Result<usize> {
        let (model, costs) = (self.model, self.model.costs());
        let (paid, marks) = totals.split_at_mut(1 + costs.len());
        let goal = match model.objective() {
            Objective::Reach(states) => Some(states),
            _ => None,
        };
        let is_goal = |state: usize| goal.is_some_and(|goal| goal.contains(state));
        let mut enter = |state: usize| {
            let sets = model
                .chance_constraints()
                .iter()
                .map(|chance| chance.states().contains(state));
            for (mark, is_inside) in marks.iter_mut().zip(sets.chain([self.ended[state]])) {
                *mark = mark.max(f64::from(is_inside));
            }
        };
        let first_weight = |accrual| {
            if accrual == Accrual::Average {
                1.0 / self.steps as f64
            } else {
                1.0
            }
        };
        let mut weights: Vec<(f64, f64)> = accruals(model)
            .map(|accrual| (first_weight(accrual), accrual.discount()))
            .collect();
        let point = rng.random::<f64>() * self.start[self.start.len() - 1];
        let mut state = self.start.partition_point(|&sum| sum <= point);
        enter(state);
        let (mut has_arrived, mut steps) = (is_goal(state), 0);
        paid[0] = f64::from(has_arrived);
        let mut amounts = vec![0.0; paid.len()];
        actors.restart(self.first_observations[state])?;
        while steps < self.steps && !self.ended[state] {
            let action = actors.act(model)?;
            let next = draw(row(model.transition(action), state), rng);
            let observation = draw(row(model.observation(action), next), rng);
            amounts[0] = match goal {
                _ if model.own_reward().is_infinite(action, state) => {
                    -model.sense().sign() * f64::INFINITY
                }
                Some(_) => f64::from(is_goal(next) && !std::mem::replace(&mut has_arrived, true)),
                None => model.reward().realised(action, state, next, observation),
            };
            for (amount, cost) in amounts[1..].iter_mut().zip(costs) {
                *amount = match cost.payoff.is_infinite(action, state) {
                    true => f64::INFINITY,
                    false => cost.payoff.realised(action, state, next, observation),
                };
            }
            for ((sum, amount), (weight, discount)) in
                paid.iter_mut().zip(&amounts).zip(&mut weights)
            {
                *sum += if amount.is_finite() {
                    *weight * amount
                } else {
                    *amount
                };
                *weight *= *discount;
            }
            if let Some(trace) = &mut trace {
                trace.push(Step {
                    state: model.state_names().name(state).into_owned(),
                    node: actors.node(),
                    action: model.action_name(action),
                    observation: model.observation_name(observation),
                    reward: amounts[0],
                    costs: amounts[1..].to_vec(),
                });
            }
            actors.observe(model, observation)?;
            (state, steps) = (next, steps + 1);
            enter(state);
        }
        Ok(steps)
    }
}
