//! The two searches side by side, and the share of the work that each gets.
//!
//! Iterated local search on small controllers gets the most out of a fixed number of nodes, and settles tight
//! budgets in a few steps. Policy iteration reaches higher values sooner, with as many nodes as that takes.

use rayon::prelude::*;

use super::blind::Blind;
use super::certify::Certified;
use super::iteration_worker::IterationWorker;
use super::sampler::Waypoint;
use super::tuning::*;
use super::worker::{SearchWorker, fits};
use crate::Result;
use crate::run::{Context, Rank};

pub(super) struct SearchPortfolio<'a> {
    context: &'a Context<'a>,
    blind: &'a Blind,
    local: Vec<SearchWorker<'a>>,
    iteration: Option<IterationWorker<'a>>,
    /// The work that policy iteration has been granted. A round that runs over it is paid for by waiting.
    granted: u64,
    /// The best certified controller; of equals, the earliest.
    pub best: Certified,
}

impl<'a> SearchPortfolio<'a> {
    pub fn new(context: &'a Context<'a>, blind: &'a Blind, first: Certified) -> Self {
        Self {
            context,
            blind,
            local: Vec::new(),
            iteration: None,
            granted: 0,
            best: first,
        }
    }

    pub fn work(&self) -> u64 {
        self.local
            .iter()
            .map(SearchWorker::work)
            .chain(self.iteration.iter().map(IterationWorker::work))
            .sum()
    }

    /// About the work of the last exact evaluation.
    pub fn finishing_work(&self) -> u64 {
        self.iteration
            .as_ref()
            .map_or(0, IterationWorker::finishing_work)
    }

    pub fn rounds(&self) -> usize {
        self.local
            .iter()
            .map(|worker| worker.rounds)
            .chain(
                self.iteration
                    .iter()
                    .map(|worker| ITERATION_ROUND * worker.rounds),
            )
            .sum()
    }

    /// The best rank so far, which may be an estimate.
    pub fn rank(&self) -> Rank {
        let estimate = self.iteration.as_ref().map(IterationWorker::rank);
        estimate
            .filter(|estimate| estimate.beats(self.best.exact.rank, 0.0))
            .unwrap_or(self.best.exact.rank)
    }

    /// Where to put paths for policy iteration, if its own have stopped gaining and it has none waiting.
    pub fn wanted_guides(&mut self) -> Option<&mut Vec<Vec<Waypoint>>> {
        let worker = self
            .iteration
            .as_mut()
            .filter(|worker| worker.is_stalled() && worker.guides.is_empty());
        worker.map(|worker| &mut worker.guides)
    }

    /// Whether policy iteration leads, and its rounds still change the controller.
    pub fn is_iterating(&self) -> bool {
        self.iteration
            .as_ref()
            .is_some_and(|worker| !worker.is_stalled())
            && self.iteration_share() > 0.5
    }

    /// Whether the local search has room for the best controller.
    fn best_fits(&self) -> bool {
        fits(self.context, &self.best)
    }

    /// The share of the next work that goes to policy iteration.
    fn iteration_share(&self) -> f64 {
        let (options, work) = (self.context.options, self.work());
        let is_sized_freely = options.nodes.is_none() && !options.deterministic;
        let local = self
            .local
            .iter()
            .map(|worker| worker.rank())
            .fold(Rank::WORST, |a, b| if b.beats(a, 0.0) { b } else { a });
        let margin = NOTABLE_GAIN * self.context.scale(self.best.exact.rank.objective);
        let compiled = self.context.compiled;
        let is_small = compiled.packs() * compiled.steps() <= OPENING_PACKS;
        let iteration_opens =
            is_sized_freely && (compiled.budgets.is_empty() || !is_small || !self.best_fits());
        match &self.iteration {
            _ if work < OPENING_WORK => f64::from(u8::from(iteration_opens)),
            None => {
                if iteration_opens {
                    1.0
                } else {
                    0.5
                }
            }
            Some(worker) if worker.is_spent() => TRAILING_SHARE,
            Some(worker)
                if worker.is_misled && compiled.model.effective_horizon() > SLOW_HORIZON =>
            {
                0.5
            }
            Some(_) if iteration_opens && !is_small => 1.0,
            Some(worker)
                if iteration_opens
                    && !worker.is_stalled()
                    && (self.local.is_empty() || !self.best_fits()) =>
            {
                1.0
            }
            Some(worker) if worker.rank().beats(local, margin) => 1.0 - TRAILING_SHARE,
            Some(_) if is_sized_freely => 0.5,
            Some(_) => TRAILING_SHARE,
        }
    }

    /// Does about `quota` of work while `beside` runs, on as many threads as there are.
    pub fn advance(&mut self, quota: u64, bound: f64, beside: impl FnOnce() + Send) -> Result<()> {
        let granted = (quota as f64 * self.iteration_share()) as u64;
        if granted > 0 && self.iteration.is_none() {
            self.iteration = Some(IterationWorker::new(self.context, self.blind, &self.best));
        }
        if granted < quota {
            self.hire();
        }
        self.granted += granted;
        let (each, until) = (
            (quota - granted) / self.local.len().max(1) as u64,
            self.granted,
        );
        let (iteration, local) = (&mut self.iteration, &mut self.local);
        let (iterated, (searched, ())) = rayon::join(
            || {
                iteration
                    .iter_mut()
                    .try_for_each(|worker| worker.advance(until, bound))
            },
            || {
                rayon::join(
                    || {
                        local
                            .par_iter_mut()
                            .with_max_len(1)
                            .try_for_each(|worker| worker.advance(each))
                    },
                    beside,
                )
            },
        );
        iterated.and(searched)?;
        self.collect();
        Ok(())
    }

    /// Starts local searches from the best controller, as many as can be afforded.
    fn hire(&mut self) {
        let wanted = match self.local.first() {
            Some(first) if first.work() > SOLO_WORK => {
                // When one round is expensive, run fewer workers and parallelise inside the round.
                let wanted = if self.context.options.time_limit.is_some() {
                    rayon::current_num_threads()
                } else {
                    WORKERS
                };
                let affordable = (EXPENSIVE_ROUND / first.upkeep().max(1)).max(1);
                wanted.min(wanted.div_ceil(WORKERS) << affordable.ilog2().min(2))
            }
            _ => 1,
        };
        while self.local.len() < wanted {
            self.local.push(SearchWorker::new(
                self.context,
                self.blind,
                self.local.len() as u64,
                &self.best,
            ));
        }
    }

    fn collect(&mut self) {
        for found in self
            .local
            .iter()
            .filter_map(|worker| worker.certified.as_ref())
        {
            if found.exact.beats(&self.best.exact, 0.0) {
                self.best = found.clone();
            }
        }
        let margin = LATE_NOTABLE_GAIN * self.context.scale(self.best.exact.rank.objective);
        if let Some(worker) = &mut self.iteration
            && worker.is_stalled()
            && self.best.exact.rank.is_feasible()
            && self.best.exact.beats(&worker.certified.exact, margin)
            && !self.context.must_stop(false)
        {
            worker.adopt(&self.best);
        }
        let found = self.iteration.as_ref().map(|worker| &worker.certified);
        if let Some(found) = found.filter(|found| found.exact.beats(&self.best.exact, 0.0)) {
            self.best = found.clone();
            if self.best_fits()
                && let Some(worker) = self.local.last_mut()
            {
                worker.adopt(&self.best);
            }
        }
    }

    /// The best controller, with what has been found since the last exact evaluations.
    pub fn finish(mut self) -> Result<Certified> {
        self.local
            .par_iter_mut()
            .try_for_each(SearchWorker::certify)?;
        self.iteration
            .iter_mut()
            .try_for_each(IterationWorker::finish)?;
        self.collect();
        Ok(self.best)
    }
}
