//! Solves, restarts and sweeps, here or through an executor.

use std::time::Duration;

use pyo3::prelude::*;

use super::model::Model;
use super::policy::Policy;
use super::watch::watched;
use super::{Error, from_json, own_threads, to_json, variant};
use crate::format::{self, SavedPolicy};
use crate::run::{Options, Progress, Report, Solution};
use crate::task;

/// A solution that pickles: the policy, and the report and the history as JSON.
type Outcome = (Policy, String, String);

/// The attributes of the package's `Options`.
#[derive(FromPyObject)]
pub(super) struct GivenOptions {
    nodes: Option<usize>,
    time_limit: Option<f64>,
    gap: f64,
    target: Option<f64>,
    seed: u64,
    threads: Option<usize>,
    method: String,
    projection: Option<String>,
    deterministic: bool,
}

/// Checks options, and gives them in the form that a [`Job`] takes.
#[pyfunction]
pub(super) fn encode_options(given: GivenOptions) -> PyResult<String> {
    let time_limit = (given
        .time_limit
        .map(Duration::try_from_secs_f64)
        .transpose())
    .map_err(|_| Error::new_err("time_limit: expected a finite number of seconds, 0 or more"))?;
    let options = Options {
        nodes: given.nodes,
        time_limit,
        gap: given.gap,
        target: given.target,
        seed: given.seed,
        threads: given.threads,
        method: variant("method", &given.method)?,
        projection: (given.projection.map(|name| variant("projection", &name))).transpose()?,
        deterministic: given.deterministic,
        ..Options::default()
    };
    options.check()?;
    to_json(&options)
}

/// One solve, which pickles.
#[pyclass(frozen, module = "pga_pomdp._native")]
pub(super) struct Job {
    job: task::Job,
    delay: Option<usize>,
}

#[pymethods]
impl Job {
    #[new]

    fn new(model: &Model, options: &str, init: Option<&Policy>) -> PyResult<Self> {
        let init = init.map(|policy| policy.on(model)).transpose()?;
        let mut job = task::Job::new(model.task.clone(), from_json(options)?, init);
        job.options.threads = job.options.threads.or_else(own_threads);

        let delay = model.delay;
        Ok(Self { job, delay })
    }

    fn __getnewargs__(&self) -> PyResult<(Model, String, Option<Policy>)> {
        let (job, delay) = (&self.job, self.delay);
        let named =
            |init: task::Policy| SavedPolicy::new(job.task.model(), init.with_horizon(None));
        let init = job.init.clone().map(named).transpose()?;
        let task = job.task.clone();
        Ok((
            Model { task, delay },
            to_json(&job.options)?,
            init.map(|saved| Policy { saved }),
        ))
    }

    /// The outcome, and whether Ctrl-C cut it short.
    fn run(&self, py: Python<'_>, progress: Option<Py<PyAny>>) -> PyResult<(Outcome, bool)> {
        let (solution, interrupted) = watched(py, progress.as_ref(), |seen| self.job.run(seen))?;
        Ok((self.outcome(&solution)?, interrupted))
    }

    fn restarts(
        &self,
        py: Python<'_>,
        count: usize,
        progress: Option<Py<PyAny>>,
        spread: Option<Py<PyAny>>,
    ) -> PyResult<(Outcome, bool)> {
        let mut batches = Batches::new(self, progress, spread);
        let solutions = batches.run(py, self.job.restarts(count)?)?;
        let best = self.job.best_of(solutions)?;
        Ok((self.outcome(&best)?, batches.interrupted))
    }

    /// The position of the cost, the outcomes, and whether Ctrl-C cut them short.
    fn sweep(
        &self,
        py: Python<'_>,
        over: &str,
        budgets: Vec<f64>,
        spread: Option<Py<PyAny>>,
    ) -> PyResult<(usize, Vec<Outcome>, bool)> {
        let (job, mut batches) = (&self.job, Batches::new(self, None, spread));
        let run = |jobs| Python::attach(|py| batches.run(py, jobs));
        let init = job.init.as_ref();
        let sweep = py.detach(|| job.task.sweep(over, &budgets, &job.options, init, run))?;
        let outcomes = sweep.points.iter().map(|point| self.outcome(point));
        let outcomes = outcomes.collect::<PyResult<_>>()?;
        Ok((sweep.over, outcomes, batches.interrupted))
    }
}

impl Job {
    fn outcome(&self, solution: &Solution<task::Policy>) -> PyResult<Outcome> {
        let saved = SavedPolicy::solved(self.job.task.model(), solution, self.delay)?;
        let (report, history) = (to_json(&solution.report)?, to_json(&solution.history)?);
        Ok((Policy { saved }, report, history))
    }

    fn solution(&self, (policy, report, history): Outcome) -> PyResult<Solution<task::Policy>> {
        Ok(Solution {
            policy: policy.saved.for_model(self.job.task.model())?,
            report: from_json(&report)?,
            history: from_json(&history)?,
        })
    }
}

/// Runs batches of jobs on threads, or hands them to `spread`, which returns their outcomes.
struct Batches<'a> {
    origin: &'a Job,
    progress: Option<Py<PyAny>>,
    spread: Option<Py<PyAny>>,
    interrupted: bool,
}

impl<'a> Batches<'a> {
    fn new(origin: &'a Job, progress: Option<Py<PyAny>>, spread: Option<Py<PyAny>>) -> Self {
        Self {
            origin,
            progress,
            spread,
            interrupted: false,
        }
    }

    fn run(
        &mut self,
        py: Python<'_>,
        mut jobs: Vec<task::Job>,
    ) -> PyResult<Vec<Solution<task::Policy>>> {
        let (origin, delay) = (self.origin, self.origin.delay);
        if let Some(spread) = &self.spread {
            let jobs: Vec<Job> = jobs.into_iter().map(|job| Job { job, delay }).collect();
            let outcomes: Vec<Outcome> = spread.call1(py, (jobs,))?.extract(py)?;
            return outcomes.into_iter().map(|o| origin.solution(o)).collect();
        }
        if self.interrupted {
            (jobs.iter_mut()).for_each(|job| job.options.time_limit = Some(Duration::ZERO));
        }
        let threads = origin.job.options.threads;
        let (solutions, interrupted) = watched(py, self.progress.as_ref(), |observer| {
            task::Job::run_all(&jobs, threads, observer)
        })?;
        self.interrupted |= interrupted;
        Ok(solutions)
    }
}

#[pyfunction]
pub(super) fn convergence_svg(history: &str, seconds: f64) -> PyResult<String> {
    let history: Vec<Progress> = from_json(history)?;
    Ok(format::convergence_svg(&history, seconds)?)
}

#[pyfunction]
pub(super) fn sweep_svg(over: usize, reports: &str) -> PyResult<String> {
    let reports: Vec<Report> = from_json(reports)?;
    Ok(format::sweep_svg(over, &reports)?)
}

#[pyfunction]
pub(super) fn sweep_csv(over: usize, reports: &str) -> PyResult<String> {
    Ok(format::sweep_csv(
        over,
        &from_json::<Vec<Report>>(reports)?,
    )?)
}
