//! One solve as a value, so that several can run on threads or on other machines.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::{Policy, Task, guard};
use crate::model::limits::Limit;
use crate::run::{Observer, Options, Solution, Status};
use crate::{Error, Result};

pub(super) const JOBS: Limit = Limit {
    what: "points or restarts",
    most: 10_000,
};

/// All that one solve needs. Without a time limit, its result depends on nothing else.
#[derive(Clone, Debug)]
pub struct Job {
    /// What to solve.
    pub task: Task,
    /// How.
    pub options: Options,
    /// The policy to start from.
    pub init: Option<Policy>,
}

impl Job {
    /// The job of solving `task` with `options`, from `init` if there is one.
    pub fn new(task: Task, options: Options, init: Option<Policy>) -> Self {
        Self {
            task,
            options,
            init,
        }
    }

    /// Solves.
    pub fn run(&self, observer: &dyn Observer) -> Result<Solution<Policy>> {
        let (task, options, init) = (&self.task, &self.options, self.init.as_ref());
        match task.avoided.is_empty() {
            true => Policy::search(&task.model, options, init, observer),
            false => guard::solve(task, options, init, observer),
        }
    }

    /// Runs `jobs` side by side on `threads`, by default one for each core, and keeps their order.
    pub fn run_all(
        jobs: &[Self],
        threads: Option<usize>,
        observer: &dyn Observer,
    ) -> Result<Vec<Solution<Policy>>> {
        let threads = threads.unwrap_or_else(rayon::current_num_threads).max(1);
        let (taken, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            let indices = std::iter::repeat_with(|| taken.fetch_add(1, Relaxed));
            for index in indices.take_while(|&index| index < jobs.len()) {
                let mut job = jobs[index].clone();
                job.options.threads = Some((threads / jobs.len()).max(1));
                let result = job.run(observer);
                (results.lock().unwrap_or_else(PoisonError::into_inner)).push((index, result));
            }
        };
        // Not rayon's workers: one that waits for a job's own pool would start further jobs meanwhile.
        std::thread::scope(|scope| {
            (1..threads.min(jobs.len())).for_each(|_| _ = scope.spawn(work));
            work();
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// This job `count` times, with consecutive seeds.
    pub fn restarts(&self, count: usize) -> Result<Vec<Self>> {
        let reseeded = |offset: usize| {
            let mut job = self.clone();
            job.options.seed = job.options.seed.wrapping_add(offset as u64);
            job
        };
        Ok((0..JOBS.check(count)?).map(reseeded).collect())
    }

    /// The best result of [`restarts`](Self::restarts), with the tightest bound of any.
    pub fn best_of(&self, solutions: Vec<Solution<Policy>>) -> Result<Solution<Policy>> {
        let best = solutions.into_iter().reduce(|best, other| {
            let bound = self.task.tighter(best.report.bound, other.report.bound);
            let better = match (best.report.status, other.report.status) {
                (Status::Feasible, Status::Feasible) => {
                    self.task.prefers(other.report.value, best.report.value)
                }
                (status, other) => status == Status::NotFound && other != status,
            };
            let mut best = if better { other } else { best };
            best.report.bound = bound.filter(|_| best.report.status != Status::Infeasible);
            best
        });
        best.ok_or_else(|| Error::invalid("restarts must be at least 1"))
    }
}
