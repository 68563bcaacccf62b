//! Sampling episodes, to see what an expectation hides.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::pairs::first_observation_of_state;
use super::{Policy, Task};
use crate::Result;
use crate::controller::{Controller, Runner};
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Model, row};
use crate::numeric::random::{draw, generator};
use crate::run::Observer;
use crate::team::{AgentRunner, TeamPolicy};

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
/// By default there are `EPISODES`, or as many as fit in `AMPLE_STEPS`.
const EPISODES: usize = 10_000;
const AMPLE_STEPS: usize = 200_000_000;

/// What to sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulationOptions {
    /// Default: 10,000, or fewer if they are very long.
    pub episodes: Option<usize>,
    /// The steps of an episode. Default: the horizon, or until the discount has fallen to 1e-6.
    pub steps: Option<usize>,
    /// The same seed gives the same result on any number of threads. Default: 0.
    pub seed: u64,
    /// How many steps of the first episode to record. Default: 0.
    pub show: usize,
}

/// What the episodes gave. It serialises as the JSON output of `pga simulate`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Simulation {
    /// The number of episodes.
    pub episodes: usize,
    /// The steps of each.
    pub steps: usize,
    /// The discounted objective.
    pub value: Sample,
    /// Each discounted cost. For avoided states an episode counts 1 if it enters them.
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
    /// The share of the episodes whose own total is over the budget.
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
        let episodes = (options.episodes).unwrap_or((AMPLE_STEPS / steps).clamp(BATCH, EPISODES));
        ensure!(episodes >= 2, "a simulation needs at least 2 episodes");
        STEPS.check(episodes.saturating_mul(steps) / 1_000_000)?;
        let shown = SHOWN.check(options.show.min(steps))?;
        let width = 1 + self.names().count();
        let mut totals = vec![0.0; TOTALS.check_product([episodes, width])?];
        let world = World::new(self, steps, options.seed);
        (totals.par_chunks_mut(BATCH * width).enumerate()).try_for_each(|(batch, totals)| {
            if observer.interrupted() {
                return Err(crate::Error::Interrupted);
            }
            let (mut rng, mut actors) = world.begin(policy, batch)?;
            let mut episodes = totals.chunks_mut(width);
            episodes.try_for_each(|totals| world.episode(&mut actors, &mut rng, totals, None))
        })?;
        let column = |index: usize| totals[index..].iter().step_by(width).copied();
        let cost = |(index, name): (usize, &str)| {
            let over = column(1 + index).filter(|&total| !self.keeps(index, total));
            CostSample {
                name: name.to_owned(),
                budget: self.budget(index),
                over_budget: over.count() as f64 / episodes as f64,
                sample: Sample::of(column(1 + index).collect()),
            }
        };
        Ok(Simulation {
            episodes,
            steps,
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
            Ok((TAIL.log(model.discount()).ceil() as usize).max(1))
        }
    }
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
struct World<'a> {
    task: &'a Task,
    steps: usize,
    seed: u64,
    /// `[state]`: the probability of starting there or in an earlier state.
    start: Vec<f64>,
    /// `[state]`
    first_observations: Vec<usize>,
}

impl<'a> World<'a> {
    fn new(task: &'a Task, steps: usize, seed: u64) -> Self {
        let start = task.model.start().iter().scan(0.0, |sum, p| {
            *sum += p;
            Some(*sum)
        });
        Self {
            task,
            steps,
            seed,
            start: start.collect(),
            first_observations: first_observation_of_state(&task.model),
        }
    }

    fn begin<'p>(&self, policy: &'p Policy, batch: usize) -> Result<(ChaCha8Rng, Actors<'p>)> {
        let mut rng = generator(self.seed, batch as u64);
        let actors = Actors::new(policy, rng.next_u64())?;
        Ok((rng, actors))
    }

    /// The first `steps` of the first episode.
    fn trace(self, policy: &Policy, steps: usize) -> Result<Vec<Step>> {
        let (mut rng, mut actors) = self.begin(policy, 0)?;
        let (mut trace, mut totals) = (Vec::new(), vec![0.0; 1 + self.task.names().count()]);
        Self { steps, ..self }.episode(&mut actors, &mut rng, &mut totals, Some(&mut trace))?;
        Ok(trace)
    }

    /// Adds up the objective, then each cost, and then marks each avoided set that is entered.
    fn episode(
        &self,
        actors: &mut Actors,
        rng: &mut ChaCha8Rng,
        totals: &mut [f64],
        mut trace: Option<&mut Vec<Step>>,
    ) -> Result<()> {
        let (model, costs) = (&self.task.model, self.task.model.costs());
        let (paid, entered) = totals.split_at_mut(1 + costs.len());
        let mut enter = |state: usize| {
            let sets = entered.iter_mut().zip(&self.task.avoided);
            (sets.filter(|(_, avoid)| avoid.contains(state))).for_each(|(mark, _)| *mark = 1.0);
        };
        let point = rng.random::<f64>() * self.start[self.start.len() - 1];
        let (mut state, mut weight) = (self.start.partition_point(|&sum| sum <= point), 1.0);
        enter(state);
        actors.restart(self.first_observations[state])?;
        for _ in 0..self.steps {
            let action = actors.act(model)?;
            let next = draw(row(model.transition(action), state), rng);
            let observation = draw(row(model.observation(action), next), rng);
            let payoffs = std::iter::once(model.reward()).chain(costs.iter().map(|c| &c.payoff));
            let amounts = payoffs.map(|payoff| payoff.realised(action, state, next, observation));
            (paid.iter_mut().zip(amounts.clone())).for_each(|(sum, x)| *sum += weight * x);
            if let Some(trace) = &mut trace {
                let mut costs: Vec<f64> = amounts.collect();
                trace.push(Step {
                    state: model.state_names().name(state).into_owned(),
                    node: actors.node(),
                    action: model.action_name(action),
                    observation: model.observation_name(observation),
                    reward: costs.remove(0),
                    costs,
                });
            }
            actors.observe(model, observation)?;
            (state, weight) = (next, weight * model.discount());
            enter(state);
        }
        Ok(())
    }
}

/// The policy's side of an episode.
enum Actors<'a> {
    Single(Box<Runner<&'a Controller>>),
    Team(Vec<AgentRunner<&'a TeamPolicy>>),
}

impl<'a> Actors<'a> {
    fn new(policy: &'a Policy, seed: u64) -> Result<Self> {
        Ok(match policy {
            Policy::Single(controller) => Self::Single(Box::new(Runner::new(controller, seed))),
            Policy::Team(team) => {
                let runners = (0..team.agents().len()).map(|i| AgentRunner::new(team, i, seed));
                Self::Team(runners.collect::<Result<_>>()?)
            }
        })
    }

    fn restart(&mut self, first_observation: usize) -> Result<()> {
        match self {
            Self::Single(runner) => runner.restart_seeing(first_observation)?,
            Self::Team(runners) => runners.iter_mut().for_each(AgentRunner::restart),
        }
        Ok(())
    }

    fn act(&mut self, model: &Model) -> Result<usize> {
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

    fn observe(&mut self, model: &Model, observation: usize) -> Result<()> {
        match self {
            Self::Single(runner) => runner.observe(observation),
            Self::Team(runners) => (runners.iter_mut())
                .zip(model.spaces().joint_observations.parts(observation))
                .try_for_each(|(runner, own)| runner.observe(own)),
        }
    }

    fn node(&self) -> Vec<usize> {
        match self {
            Self::Single(runner) => runner.node().into_iter().collect(),
            Self::Team(runners) => std::iter::once(runners[0].common_state())
                .chain(runners.iter().map(AgentRunner::private_state))
                .collect(),
        }
    }
}
