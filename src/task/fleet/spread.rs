//! How a fleet's totals spread around their means.

use rand::RngExt;
use serde::Serialize;

use super::definition::Fleet;
use crate::Result;
use crate::error::ensure;
use crate::model::within_budget;
use crate::numeric::random::generator;
use crate::run::Observer;
use crate::task::definition::Task;
use crate::task::policy::Policy;
use crate::task::simulate::{CostSample, Sample, SimulationOptions};

/// The episodes of a fleet, by default. Its 5% and 95% quantiles are then known to within 1.5 points.
const EPISODES: usize = 1_000;
/// The steps over which an average is taken, by default. A longer run would only hide the spread.
const AVERAGE_STEPS: usize = 1_000;
/// About the most copies that are simulated in one episode, though each member has at least one. The sum of
/// so many is close to normal, so it can be scaled to stand for more.
const MOST_SIMULATED: usize = 128;

/// What a fleet's episodes gave. In one of them, every copy of every member runs once.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FleetSimulation {
    /// The number of episodes.
    pub episodes: usize,
    /// The most steps of each.
    pub steps: usize,
    /// The sum of the members' objectives.
    pub value: Sample,
    /// The sum of each cost, beside its shared budget.
    pub costs: Vec<CostSample>,
}

impl Fleet {
    /// Runs each member under its own of the `policies`, and adds up the episodes. There are 1,000 by
    /// default, and an average is over 1,000 steps.
    pub fn simulate(
        &self,
        policies: &[Policy],
        options: &SimulationOptions,
        observer: &dyn Observer,
    ) -> Result<FleetSimulation> {
        self.check_policies(policies)?;
        let (episodes, mut steps) = (options.episodes.unwrap_or(EPISODES), 0);
        ensure!(episodes >= 2, "a simulation needs at least 2 episodes");
        let mut sums: Vec<Vec<f64>> = Vec::new();
        for (index, (member, policy)) in self.members.iter().zip(policies).enumerate() {
            let (rng, simulated) = (
                &mut generator(options.seed, index as u64),
                member
                    .copies
                    .min(MOST_SIMULATED.div_ceil(self.members.len())),
            );
            let own = SimulationOptions {
                episodes: Some(episodes.saturating_mul(simulated)),
                steps: options
                    .steps
                    .or(member.model.is_average().then_some(AVERAGE_STEPS)),
                seed: rng.random(),
                show: 0,
            };
            let run = Task::new(member.model.clone()).episode_totals(policy, &own, observer)?;
            steps = steps.max(run.steps);
            sums.resize(1 + self.budgets.len(), vec![0.0; episodes]);
            let costs = self
                .budgets
                .iter()
                .map(|(name, _)| member.model.cost_index(name).ok().map(|cost| 1 + cost));
            for (sums, column) in sums.iter_mut().zip([Some(0)].into_iter().chain(costs)) {
                if let Some(column) = column {
                    let totals: Vec<f64> = run.totals[column..]
                        .iter()
                        .step_by(run.width)
                        .copied()
                        .collect();
                    add_copies(sums, &totals, member.copies);
                }
            }
        }
        let value = Sample::of(sums.remove(0));
        let cost = |((name, budget), totals): (&(String, f64), Vec<f64>)| CostSample {
            name: name.clone(),
            budget: *budget,
            at_least: false,
            over_budget: totals
                .iter()
                .filter(|&&total| !within_budget(total, *budget, total.abs()))
                .count() as f64
                / episodes as f64,
            sample: Sample::of(totals),
        };
        Ok(FleetSimulation {
            episodes,
            steps,
            value,
            costs: self.budgets.iter().zip(sums).map(cost).collect(),
        })
    }
}

/// Adds so many `copies` to each of the `sums`, from an equal share of the `totals` of single episodes. Where
/// that share is smaller, its deviation from the mean is scaled to have the variance of them all.
fn add_copies(sums: &mut [f64], totals: &[f64], copies: usize) {
    let simulated = totals.len() / sums.len();
    let (mean, factor) = (
        totals.iter().sum::<f64>() / totals.len() as f64,
        copies as f64 / simulated as f64,
    );
    for (sum, own) in sums.iter_mut().zip(totals.chunks(simulated)) {
        let total: f64 = own.iter().sum();
        *sum += match simulated == copies {
            true => total,
            false => copies as f64 * mean + factor.sqrt() * (total - simulated as f64 * mean),
        };
    }
}
