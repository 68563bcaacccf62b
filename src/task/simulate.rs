//! Sampling episodes, to see what an expectation hides.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::actors::Actors;
use super::definition::Task;
use super::pairs::first_observation_of_state;
use super::policy::Policy;
use crate::Result;
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Accrual, Model, Objective, row};
use crate::numeric::random::{draw, generator};
use crate::run::Observer;

const TOTALS: Limit = Limit {
    what: "episodes times payoffs",
    most: 100_000_000,
};
const STEPS: Limit = Limit {
    what: "millions of steps in all episodes",
    most: 100_000,
};
const SHOWN: Limit = Limit {
    what: "steps to show",
    most: 100_000,
};
/// Episodes on one random stream, so that the threads have no effect on the result.
const BATCH: usize = 64;
/// The discounted weight of what follows the last step of an endless episode, by default.
const TAIL: f64 = 1e-6;
/// The steps after which an episode with an undiscounted total is cut off, by default: far more than one that ends takes.
const UNDISCOUNTED_STEPS: usize = 100_000;
/// The steps over which an average is taken, by default: enough for the start to count for little.
const AVERAGE_STEPS: usize = 10_000;
/// By default there are `EPISODES`, or as many as fit in `AMPLE_STEPS`.
const EPISODES: usize = 10_000;
const AMPLE_STEPS: usize = 200_000_000;

/// What to sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulationOptions {
    /// Default: 10,000, or fewer if they are very long.
    pub episodes: Option<usize>,
    /// The most steps of an episode. Default: the horizon, or until the discount has fallen to 1e-6; 10,000
    /// for an average, and 100,000 for a total without a discount.
    pub steps: Option<usize>,
    /// The same seed gives the same result on any number of threads. Default: 0.
    pub seed: u64,
    /// How many steps of the first episode to record. Default: 0.
    pub show: usize,
}

/// What the episodes gave. It serialises as the JSON output of `pga simulate`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Simulation {
    /// The number of episodes.
    pub episodes: usize,
    /// The steps of each, unless it ends sooner.
    pub steps: usize,
    /// The share of the episodes that ended within those steps, if episodes can end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<f64>,
    /// The objective. For a probability an episode counts 1 if it enters the states.
    pub value: Sample,
    /// Each cost, and then each chance constraint.
    pub costs: Vec<CostSample>,
    /// The first steps of the first episode.
    pub trace: Vec<Step>,
}

/// The distribution of one total over the episodes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sample {
    /// The mean.
    pub mean: f64,
    /// A 95% confidence interval for the mean, by the normal approximation.
    pub interval: [f64; 2],
    /// The standard deviation of single episodes.
    pub deviation: f64,
    /// The least, the 5th percentile, the median, the 95th percentile and the most.
    pub quantiles: [f64; 5],
}

/// The distribution of one cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CostSample {
    /// The cost's name.
    pub name: String,
    /// Its budget, which limits only the mean.
    pub budget: f64,
    /// Whether the budget is a lower limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
    /// The share of the episodes whose own total is on the wrong side of the budget.
    pub over_budget: f64,
    /// Its totals.
    #[serde(flatten)]
    pub sample: Sample,
}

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

impl Task {
    /// Runs a policy on the model. A team's agents run apart, each on its own observations.
    pub fn simulate(&self, policy: &Policy, options: &SimulationOptions) -> Result<Simulation> {
        self.simulate_with(policy, options, &())
    }

    /// Like [`simulate`](Self::simulate), and fails once `observer` interrupts.
    pub fn simulate_with(
        &self,
        policy: &Policy,
        options: &SimulationOptions,
        observer: &dyn Observer,
    ) -> Result<Simulation> {
        let model = &self.model;
        let steps = episode_steps(model, options)?;
        policy.check(&model.with_horizon(model.horizon().map(|_| steps))?)?;
        let world = World::new(model, steps, options.seed);
        let length = world.usual_length(policy)?;
        let episodes = (options.episodes).unwrap_or((AMPLE_STEPS / length).clamp(BATCH, EPISODES));
        ensure!(episodes >= 2, "a simulation needs at least 2 episodes");
        STEPS.check(episodes.saturating_mul(length) / 1_000_000)?;
        let shown = SHOWN.check(options.show.min(steps))?;
        let width = world.width();
        let mut totals = vec![0.0; TOTALS.check_product([episodes, width])?];
        (totals.par_chunks_mut(BATCH * width).enumerate()).try_for_each(|(batch, totals)| {
            if observer.interrupted() {
                return Err(crate::Error::Interrupted);
            }
            let (mut rng, mut actors) = world.begin(policy, batch)?;
            let mut episodes = totals.chunks_mut(width);
            episodes
                .try_for_each(|totals| world.episode(&mut actors, &mut rng, totals, None).map(drop))
        })?;
        let column = |index: usize| totals[index..].iter().step_by(width).copied();
        let cost = |(index, name): (usize, &str)| {
            let over = column(1 + index).filter(|&total| !self.keeps(index, total));
            CostSample {
                name: name.to_owned(),
                budget: self.budget(index),
                at_least: model.limit(index).1,
                over_budget: over.count() as f64 / episodes as f64,
                sample: Sample::of(column(1 + index).collect()),
            }
        };
        Ok(Simulation {
            episodes,
            steps,
            ended: world
                .can_end()
                .then(|| column(width - 1).sum::<f64>() / episodes as f64),
            value: Sample::of(column(0).collect()),
            costs: self.names().enumerate().map(cost).collect(),
            trace: world.trace(policy, shown)?,
        })
    }
}

fn episode_steps(model: &Model, options: &SimulationOptions) -> Result<usize> {
    ensure!(options.steps != Some(0), "steps must be at least 1");
    match (options.steps, model.horizon()) {
        (Some(steps), horizon) => Ok(steps.min(horizon.unwrap_or(steps))),
        (None, Some(horizon)) => Ok(horizon),
        (None, None) => {
            model.check_solvable()?;
            let steps = |accrual| match accrual {
                Accrual::Average => AVERAGE_STEPS,
                Accrual::Total(1.0) => UNDISCOUNTED_STEPS,
                Accrual::Total(discount) => TAIL.log(discount).ceil() as usize,
            };
            Ok(accruals(model).map(steps).fold(1, usize::max))
        }
    }
}

/// How the objective and each cost add up.
fn accruals(model: &Model) -> impl Iterator<Item = Accrual> {
    let costs = (0..model.costs().len()).map(|cost| model.cost_accrual(cost));
    std::iter::once(model.objective_accrual()).chain(costs)
}

impl Sample {
    fn of(mut totals: Vec<f64>) -> Self {
        totals.sort_unstable_by(f64::total_cmp);
        let count = totals.len() as f64;
        let mean = totals.iter().sum::<f64>() / count;
        let squares: f64 = totals.iter().map(|total| (total - mean).powi(2)).sum();
        let deviation = (squares / (count - 1.0)).sqrt();
        let radius = 1.96 * deviation / count.sqrt();
        let quantile = |share: f64| totals[(share * (count - 1.0)).round() as usize];
        Self {
            mean,
            interval: [mean - radius, mean + radius],
            deviation,
            quantiles: [0.0, 0.05, 0.5, 0.95, 1.0].map(quantile),
        }
    }
}

/// The model's side of an episode.
#[derive(Clone)]
struct World<'a> {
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
    fn new(model: &'a Model, steps: usize, seed: u64) -> Self {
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

    fn can_end(&self) -> bool {
        self.ended.contains(&true)
    }

    /// The figures of an episode: the objective, the costs, the chance constraints, and whether it ended.
    fn width(&self) -> usize {
        2 + self.model.limit_names().count()
    }

    /// About the steps that an episode takes. If episodes can end, that is measured on one batch.
    fn usual_length(&self, policy: &Policy) -> Result<usize> {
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

    fn begin<'p>(&self, policy: &'p Policy, batch: usize) -> Result<(ChaCha8Rng, Actors<'p>)> {
        let mut rng = generator(self.seed, batch as u64);
        let actors = Actors::new(policy, rng.next_u64())?;
        Ok((rng, actors))
    }

    /// The first `steps` of the first episode.
    fn trace(self, policy: &Policy, steps: usize) -> Result<Vec<Step>> {
        let (mut rng, mut actors) = self.begin(policy, 0)?;
        let (mut trace, mut totals) = (Vec::new(), vec![0.0; self.width()]);
        Self { steps, ..self }.episode(&mut actors, &mut rng, &mut totals, Some(&mut trace))?;
        Ok(trace)
    }

    /// Runs one episode, fills in its [figures](Self::width), and returns its number of steps.
    fn episode(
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
