//! Local search over deterministic team policies, for one reward.
//!
//! A [`Plan`] has a layer of common states for each step. A *sweep* goes forward, splitting the
//! private states that several histories share, and then backward, giving each agent its best
//! response, merging states again and adding spare ones in tuples. Several islands disturb stretches
//! of their plans, splice in stretches from other times and from each other, sweep, and keep gains.

mod backward;
mod cycle;
mod forward;
mod game;
mod island;
mod link;
mod plan;
mod planner;
mod repair;
mod response;
mod room;
mod sweep;
mod trials;

use std::sync::Arc;

use rayon::prelude::*;

use super::budgets::Budgets;
use super::dynamics::Dynamics;
use super::policy::TeamPolicy;
use crate::numeric::random::generator;
use crate::run::Options;
use island::Island;
pub(super) use plan::Plan;
use planner::{Objective, Planner};
use repair::Repair;
use room::Extent;
pub(super) use room::{endless, planning_dynamics};
use sweep::Shake;

/// Tells whether to stop now.
pub(super) type Stopped<'a> = &'a (dyn Fn() -> bool + Sync);

/// The least and the most work of each island in one round. A unit takes about half a nanosecond.
const SHORTEST_ROUND: u64 = 300_000;
const LONGEST_ROUND: u64 = 100_000_000;

/// Islands that work side by side, in rounds. What they find depends on how many they are, and
/// not on the threads that run them.
pub(super) struct Search<'a> {
    dynamics: &'a Dynamics,
    budgets: &'a Budgets,
    extent: Extent,
    seed: u64,
    islands: Vec<Island<'a>>,
    repair: Option<Repair<'a>>,
    /// `[budget]`
    prices: Vec<f64>,
    /// The work that each island has been given: in all, and when the prices last changed.
    work: u64,
    repriced: u64,
    /// The latest plan that each island reported.
    latest: Vec<Option<Plan>>,
    /// The highest value reported at these prices.
    record: f64,
}

/// How much a search has done.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Effort {
    /// Arithmetic operations, roughly.
    pub work: u64,
    pub trials: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        dynamics: &'a Dynamics,
        budgets: &'a Budgets,
        islands: usize,
        options: &Options,
        stopped: Stopped<'a>,
    ) -> Self {
        let extent = Extent::new(dynamics, options.nodes);
        let objective = Arc::new(Objective::new(dynamics, dynamics.lagrangian(&[])));
        let island = |index| {
            let rng = generator(options.seed, index as u64);
            Island::new(
                Planner::new(dynamics, objective.clone(), rng, stopped),
                extent,
                index,
            )
        };
        Self {
            dynamics,
            budgets,
            extent,
            seed: options.seed,
            islands: (0..islands).map(island).collect(),
            repair: None,
            prices: vec![0.0; budgets.list.len()],
            work: 0,
            repriced: 0,
            latest: vec![None; islands],
            record: f64::NEG_INFINITY,
        }
    }

    /// Adds the walk that looks for a single plan within the budgets of `problem`.
    pub fn add_repair(&mut self, problem: &'a Dynamics) {
        let (like, rng) = (&self.islands[0].planner, generator(self.seed, u64::MAX));
        let planner = Planner::new(self.dynamics, like.objective.clone(), rng, like.stopped);
        self.repair = Some(Repair::new(planner, self.extent, problem, self.budgets));
    }

    /// From now on maximises r − λᵀc, with one price for each budget.
    pub fn reprice(&mut self, prices: &[f64]) {
        let close = |(new, old): (&f64, &f64)| (new - old).abs() <= 1e-7 * old;
        if prices.iter().zip(&self.prices).all(close) {
            return;
        }
        let reward = self.dynamics.lagrangian(&self.budgets.cost_prices(prices));
        let objective = Arc::new(Objective::new(self.dynamics, reward));
        self.islands
            .iter_mut()
            .for_each(|island| island.reprice(objective.clone()));
        (self.prices, self.repriced, self.record) = (prices.to_vec(), self.work, f64::NEG_INFINITY);
    }

    /// A plan that begins from the likeliest choices of `policy`.
    pub fn adopt(&mut self, policy: &TeamPolicy) -> Option<Plan> {
        let layers = plan::rounded(policy, self.dynamics, self.extent.steps);
        let stages = layers.iter().map(Vec::len).max()?;
        let planner = &mut self.islands[0].planner;
        planner.room = self.extent.room(policy.width(), 2, stages, planner.work);
        let mut plan = planner.plan_from(layers, Shake::Still)?;
        planner.refresh_occupancies(&mut plan, usize::MAX);
        Some(plan.outline())
    }

    /// One round. Returns the plans that are worth evaluating, the best first. `known` holds good
    /// plans to borrow from, also the best first.
    pub fn round(&mut self, known: &[&Plan]) -> Vec<Plan> {
        // The first plan is reported as soon as there is one.
        let active = if known.is_empty() {
            1
        } else {
            self.islands.len()
        };
        // Rounds lengthen while nothing changes, since their ends are all that threads wait for.
        let length = (self.work - self.repriced) / 8 + self.work / 64;
        let least = self.islands.iter().map(|island| island.planner.work).min();
        self.work = self.work.max(least.unwrap_or(0)) + length.clamp(SHORTEST_ROUND, LONGEST_ROUND);
        let (work, others) = (self.work, self.latest.iter().flatten());
        let donors: Vec<&Plan> = known.iter().copied().chain(others).collect();
        let islands = self.islands[..active].par_iter_mut().with_max_len(1);
        rayon::join(
            || islands.for_each(|island| _ = island.advance(work, &donors, self.record)),
            || {
                self.repair
                    .as_mut()?
                    .advance(2 * work, &self.prices, &donors)
            },
        );
        let mut found = Vec::new();
        for (island, latest) in self.islands.iter_mut().zip(&mut self.latest) {
            found.extend(island.found.take().map(|plan| latest.insert(plan).clone()));
        }
        found.sort_by(|a, b| b.value.total_cmp(&a.value));
        if self.budgets.is_empty() {
            found.truncate(1);
            found.retain(|plan| plan.value > self.record);
        }
        self.record = found
            .iter()
            .fold(self.record, |record, plan| record.max(plan.value));
        let repaired = self.repair.as_mut().and_then(|repair| repair.found.take());
        repaired.into_iter().chain(found).collect()
    }

    /// What has been done so far.
    pub fn effort(&self) -> Effort {
        Effort {
            work: self.islands.iter().map(|island| island.planner.work).sum(),
            trials: self.islands.iter().map(|island| island.trials).sum(),
        }
    }
}
