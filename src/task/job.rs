//! One solve as a value, so that several can run on threads or on other machines.

use super::definition::Task;
use super::policy::Policy;
use crate::Result;
use crate::model::limits::Limit;
use crate::run::{Observer, Options, Solution, best_of, side_by_side};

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
        self.task.solve(&self.options, self.init.as_ref(), observer)
    }

    /// Runs `jobs` side by side on `threads`, by default one for each core, and keeps their order.
    pub fn run_all(
        jobs: &[Self],
        threads: Option<usize>,
        observer: &dyn Observer,
    ) -> Result<Vec<Solution<Policy>>> {
        side_by_side(jobs.len(), threads, |index, threads| {
            let mut job = jobs[index].clone();
            job.options.threads = Some(threads);
            job.run(observer)
        })
    }

    /// This job `count` times, with consecutive seeds.
    pub fn restarts(&self, count: usize) -> Result<Vec<Self>> {
        let reseeded = |offset: usize| {
            let mut job = self.clone();
            job.options.seed = job.options.seed.wrapping_add(offset as u64);
            job.options.restarts = 1;
            job
        };
        Ok((0..JOBS.check(count)?).map(reseeded).collect())
    }

    /// The best result of [`restarts`](Self::restarts), with the tightest bound of any.
    pub fn best_of(&self, solutions: Vec<Solution<Policy>>) -> Result<Solution<Policy>> {
        best_of(self.task.model.sense(), solutions)
    }
}
