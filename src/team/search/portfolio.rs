//! Several local searches that run side by side and share their best plans.

use std::sync::Arc;

use rayon::prelude::*;

use super::fixed::compressed_layers;
use super::forward::refresh_occupancies;
use super::guide::GuidedReward;
use super::perturbation::Perturbation;
use super::plan::{TeamPlan, rounded};
use super::repair::Repair;
use super::room::Extent;
use super::trial::plan_from;
use super::worker::PlanWorker;
use super::workspace::PlanWorkspace;
use crate::numeric::random::generator;
use crate::run::Options;
use crate::team::budgets::Budgets;
use crate::team::dynamics::TeamDynamics;
use crate::team::fixed_memory::FixedMemory;
use crate::team::policy::TeamPolicy;
use crate::team::stopping::Stopped;
use crate::team::tuning::{
    LONGEST_ROUND, REPAIR_TRIALS_A_TRIAL, REPAIR_WORK_SHARE, SHORTEST_ROUND,
};

/// Workers that work side by side, in rounds. What they find depends on how many they are, and
/// not on the threads that run them.
pub(crate) struct PlanPortfolio<'a> {
    dynamics: &'a TeamDynamics,
    budgets: &'a Budgets,
    extent: Extent,
    seed: u64,
    workers: Vec<PlanWorker<'a>>,
    repair: Option<Repair<'a>>,
    /// `[budget]`
    prices: Vec<f64>,
    /// The work that each worker has been given: in all, and when the prices last changed.
    work: u64,
    repriced: u64,
    /// The latest plan that each worker reported.
    latest: Vec<Option<TeamPlan>>,
    /// The highest value reported at these prices.
    record: f64,
}

/// How much a search has done.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SearchEffort {
    /// Arithmetic operations, roughly.
    pub work: u64,
    pub trials: usize,
}

impl<'a> PlanPortfolio<'a> {
    pub fn new(
        dynamics: &'a TeamDynamics,
        budgets: &'a Budgets,
        workers: usize,
        options: &Options,
        stopped: Stopped<'a>,
    ) -> Self {
        let extent = Extent::new(dynamics, options.nodes);
        let objective = Arc::new(GuidedReward::new(dynamics, &[]));
        let worker = |index| {
            let rng = generator(options.seed, index as u64);
            PlanWorker::new(
                PlanWorkspace::new(dynamics, objective.clone(), rng, stopped),
                extent,
                index,
            )
        };
        Self {
            dynamics,
            budgets,
            extent,
            seed: options.seed,
            workers: (0..workers).map(worker).collect(),
            repair: None,
            prices: vec![0.0; budgets.list.len()],
            work: 0,
            repriced: 0,
            latest: vec![None; workers],
            record: f64::NEG_INFINITY,
        }
    }

    /// Holds the compressions fixed, if any are given.
    pub fn with_memory(mut self, memory: Option<&'a FixedMemory>) -> Self {
        self.extent.stages = memory
            .and_then(|memory| memory.most_common)
            .unwrap_or(usize::MAX);
        for worker in &mut self.workers {
            (worker.workspace.memory, worker.extent) = (memory, self.extent);
        }
        self
    }

    /// Adds the walk that looks for a single plan within the budgets of `problem`.
    pub fn add_repair(&mut self, problem: &'a TeamDynamics) {
        let (like, rng) = (&self.workers[0].workspace, generator(self.seed, u64::MAX));
        let workspace = PlanWorkspace {
            memory: like.memory,
            ..PlanWorkspace::new(self.dynamics, like.objective.clone(), rng, like.stopped)
        };
        self.repair = Some(Repair::new(workspace, self.extent, problem, self.budgets));
    }

    /// From now on maximises r − λᵀc, with one price for each budget.
    pub fn reprice(&mut self, prices: &[f64]) {
        let close = |(new, old): (&f64, &f64)| (new - old).abs() <= 1e-7 * old;
        if prices.iter().zip(&self.prices).all(close) {
            return;
        }
        let cost_prices = self.budgets.cost_prices(prices);
        let objective = Arc::new(GuidedReward::new(self.dynamics, &cost_prices));
        self.workers
            .iter_mut()
            .for_each(|worker| worker.reprice(objective.clone()));
        (self.prices, self.repriced, self.record) = (prices.to_vec(), self.work, f64::NEG_INFINITY);
    }

    /// A plan that begins from the likeliest choices of `policy`.
    pub fn adopt(&mut self, policy: &TeamPolicy) -> Option<TeamPlan> {
        let layers = rounded(policy, self.dynamics, self.extent.steps);
        let stages = layers.iter().map(Vec::len).max()?;
        let workspace = &mut self.workers[0].workspace;
        workspace.room = self.extent.room(policy.width(), 2, stages, workspace.work);
        let layers = match workspace.memory {
            Some(memory) if memory.common.is_none() && stages > self.extent.stages => return None,
            Some(memory) => compressed_layers(workspace, memory, &layers),
            None => layers,
        };
        let mut plan = plan_from(workspace, layers, Perturbation::None)?;
        refresh_occupancies(workspace, &mut plan, usize::MAX);
        Some(plan.outline())
    }

    /// One round. Returns the plans that are worth evaluating, the best first. `known` holds good
    /// plans to borrow from, also the best first.
    pub fn round(&mut self, known: &[&TeamPlan]) -> Vec<TeamPlan> {
        // The first plan is reported as soon as there is one.
        let active = if known.is_empty() {
            1
        } else {
            self.workers.len()
        };
        // Rounds lengthen while nothing changes, since their ends are all that threads wait for.
        let length = (self.work - self.repriced) / 8 + self.work / 64;
        let least = self
            .workers
            .iter()
            .map(|worker| worker.workspace.work)
            .min();
        self.work = self.work.max(least.unwrap_or(0)) + length.clamp(SHORTEST_ROUND, LONGEST_ROUND);
        let (work, others) = (self.work, self.latest.iter().flatten());
        let donors: Vec<&TeamPlan> = known.iter().copied().chain(others).collect();
        let workers = self.workers[..active].par_iter_mut().with_max_len(1);
        rayon::join(
            || workers.for_each(|worker| _ = worker.advance(work, &donors, self.record)),
            || {
                self.repair
                    .as_mut()?
                    .advance(REPAIR_WORK_SHARE * work, &self.prices, &donors)
            },
        );
        let mut found = Vec::new();
        for (worker, latest) in self.workers.iter_mut().zip(&mut self.latest) {
            found.extend(worker.found.take().map(|plan| latest.insert(plan).clone()));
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
    pub fn effort(&self) -> SearchEffort {
        let work: u64 = self
            .workers
            .iter()
            .map(|worker| worker.workspace.work)
            .sum();
        match &self.repair {
            Some(repair) => SearchEffort {
                work: work + repair.workspace.work,
                trials: repair.trials / REPAIR_TRIALS_A_TRIAL,
            },
            None => SearchEffort {
                work,
                trials: self.workers.iter().map(|worker| worker.trials).sum(),
            },
        }
    }
}
