//! Many episodes, and the distribution of their totals.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::world::{BATCH, Step, UNDISCOUNTED_STEPS, World, accruals};
use crate::Result;
use crate::error::ensure;
use crate::model::limits::Limit;
use crate::model::{Accrual, Model};
use crate::run::Observer;
use crate::task::definition::Task;
use crate::task::policy::Policy;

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
/// The discounted weight of what follows the last step of an endless episode, by default.
const TAIL: f64 = 1e-6;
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

/// The figures of each episode: the objective, each cost and chance constraint, and whether it ended.
pub(in crate::task) struct EpisodeTotals {
    /// The most steps of an episode.
    pub steps: usize,
    /// The figures of one episode.
    pub width: usize,
    /// `[episode][figure]`
    pub totals: Vec<f64>,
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
        let EpisodeTotals {
            steps,
            width,
            totals,
        } = self.episode_totals(policy, options, observer)?;
        let (world, episodes) = (World::new(model, steps, options.seed), totals.len() / width);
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
            trace: world.trace(policy, options.show.min(steps))?,
        })
    }

    pub(in crate::task) fn episode_totals(
        &self,
        policy: &Policy,
        options: &SimulationOptions,
        observer: &dyn Observer,
    ) -> Result<EpisodeTotals> {
        let model = &self.model;
        let steps = episode_steps(model, options)?;
        policy.check(&model.with_horizon(model.horizon().map(|_| steps))?)?;
        let world = World::new(model, steps, options.seed);
        let length = world.usual_length(policy)?;
        let episodes = (options.episodes).unwrap_or((AMPLE_STEPS / length).clamp(BATCH, EPISODES));
        ensure!(episodes >= 2, "a simulation needs at least 2 episodes");
        STEPS.check(episodes.saturating_mul(length) / 1_000_000)?;
        SHOWN.check(options.show.min(steps))?;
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
        Ok(EpisodeTotals {
            steps,
            width,
            totals,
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

impl Sample {
    pub(in crate::task) fn of(mut totals: Vec<f64>) -> Self {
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
