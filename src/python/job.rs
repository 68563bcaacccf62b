//! Solves, restarts and sweeps, here or through an executor.

use std::time::Duration;

use pyo3::prelude::*;

use super::convert::{PackageError, from_python, to_python, variant};
use super::model::PyModel;
use super::policy::PyPolicy;
use super::watch::{TICK, own_threads, watched};
use crate::format::SavedPolicy;
use crate::render;
use crate::run::{Observer, Options, Progress, Report, Solution};
use crate::task::{Job, Policy};

/// A solution that pickles: the policy, the report, the history and any advice.
pub(super) type SolutionParts = (PyPolicy, Py<PyAny>, Py<PyAny>, Option<String>);

/// The attributes of the package's `Options`.
#[derive(FromPyObject)]
pub(super) struct GivenOptions {
    nodes: Option<usize>,
    time_limit: Option<f64>,
    gap: f64,
    target: Option<f64>,
    patience: Option<usize>,
    restarts: usize,
    seed: u64,
    threads: Option<usize>,
    method: String,
    projection: Option<String>,
    deterministic: bool,
}

/// Checks options, and gives them as JSON, which pickles.
#[pyfunction]
pub(super) fn encode_options(given: GivenOptions) -> PyResult<String> {
    let time_limit = given
        .time_limit
        .map(Duration::try_from_secs_f64)
        .transpose();
    let options = Options {
        nodes: given.nodes,
        time_limit: time_limit.map_err(|_| {
            PackageError::new_err("time_limit: expected a finite number of seconds, 0 or more")
        })?,
        gap: given.gap,
        target: given.target,
        patience: given.patience,
        restarts: given.restarts,
        seed: given.seed,
        threads: given.threads,
        method: variant("method", &given.method)?,
        projection: (given.projection.map(|name| variant("projection", &name))).transpose()?,
        deterministic: given.deterministic,
    };
    options.check()?;
    encoded(&options)
}

fn encoded(options: &Options) -> PyResult<String> {
    serde_json::to_string(options).map_err(|error| PackageError::new_err(error.to_string()))
}

/// The options that [`encode_options`] gave, for use in this process.
pub(super) fn decode_options(json: &str) -> PyResult<Options> {
    let options: Options =
        serde_json::from_str(json).map_err(|error| PackageError::new_err(error.to_string()))?;
    let threads = options.threads.or_else(own_threads);
    Ok(Options { threads, ..options })
}

/// The parts of a `solution` that was found for `model` with `options`.
pub(super) fn solution_parts<P: Clone + Into<Policy>>(
    py: Python<'_>,
    model: &PyModel,
    options: &Options,
    solution: &Solution<P>,
) -> PyResult<SolutionParts> {
    let saved = SavedPolicy::solved(&model.model, solution, model.delay)?;
    let (report, history) = (
        to_python(py, &solution.report)?,
        to_python(py, &solution.history)?,
    );
    let advice = advice(&solution.report, options);
    Ok((PyPolicy { saved }, report, history, advice))
}

/// What to try after a wide gap or nothing feasible, in Python's words.
pub(super) fn advice(report: &Report, options: &Options) -> Option<String> {
    report.advice(options, |option| format!("`{option}`"))
}

/// One solve, which pickles.
#[pyclass(frozen, name = "Job", module = "pga_pomdp._native")]
pub(super) struct PyJob {
    job: Job,
    delay: Option<usize>,
}

#[pymethods]
impl PyJob {
    #[new]
    fn new(model: &PyModel, options: &str, init: Option<&PyPolicy>) -> PyResult<Self> {
        let init = init.map(|policy| policy.on(model)).transpose()?;
        Ok(Self {
            job: Job::new(model.task(), decode_options(options)?, init),
            delay: model.delay,
        })
    }

    fn __getnewargs__(&self) -> PyResult<(PyModel, String, Option<PyPolicy>)> {
        let model = self.model();
        let named = |init: Policy| SavedPolicy::new(&model.model, init.with_horizon(None));
        let init = self.job.init.clone().map(named).transpose()?;
        Ok((
            model,
            encoded(&self.job.options)?,
            init.map(|saved| PyPolicy { saved }),
        ))
    }

    /// The solution, and whether Ctrl-C cut it short.
    fn run(&self, py: Python<'_>, progress: Option<Py<PyAny>>) -> PyResult<(SolutionParts, bool)> {
        let (solution, interrupted) = watched(py, progress.as_ref(), |seen| self.job.run(seen))?;
        Ok((self.parts(py, &solution)?, interrupted))
    }

    /// The same, with each restart handed to `spread`.
    fn run_spread(&self, py: Python<'_>, spread: Py<PyAny>) -> PyResult<(SolutionParts, bool)> {
        let jobs = self.job.restarts(self.job.options.restarts)?;
        let batches = Batches::new(&self.job.options, Some(spread));
        let (solutions, interrupted) =
            watched(py, None, |observer| Ok(batches.run(jobs, observer)))?;
        Ok((self.parts(py, &self.job.best_of(solutions?)?)?, interrupted))
    }

    /// The position of the cost, the solutions, and whether Ctrl-C cut them short.
    fn sweep(
        &self,
        py: Python<'_>,
        over: &str,
        budgets: Vec<f64>,
        spread: Option<Py<PyAny>>,
    ) -> PyResult<(usize, Vec<SolutionParts>, bool)> {
        let Job {
            task,
            options,
            init,
        } = &self.job;
        let batches = Batches::new(options, spread);
        let (sweep, interrupted) = watched(py, None, |observer| {
            let run = |jobs| batches.run(jobs, observer);
            Ok(task.sweep(over, &budgets, options, init.as_ref(), run))
        })?;
        let sweep = sweep?;
        let points = sweep.points.iter().map(|point| self.parts(py, point));
        Ok((sweep.over, points.collect::<PyResult<_>>()?, interrupted))
    }
}

impl PyJob {
    fn model(&self) -> PyModel {
        PyModel {
            model: self.job.task.model().clone(),
            delay: self.delay,
        }
    }

    fn parts(&self, py: Python<'_>, solution: &Solution<Policy>) -> PyResult<SolutionParts> {
        solution_parts(py, &self.model(), &self.job.options, solution)
    }
}

/// Runs batches of jobs on threads, or hands them to `spread`, which starts the package's `Batch`.
pub(super) struct Batches {
    threads: Option<usize>,
    spread: Option<Py<PyAny>>,
}

/// Passes on Ctrl-C, but not the progress of single jobs.
struct Quiet<'a>(&'a dyn Observer);

impl Observer for Quiet<'_> {
    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}

impl Batches {
    pub fn new(options: &Options, spread: Option<Py<PyAny>>) -> Self {
        let threads = options.threads;
        Self { threads, spread }
    }

    /// What an executor leaves undone runs here. After Ctrl-C that gives each job's first policy.
    pub fn run(&self, jobs: Vec<Job>, observer: &dyn Observer) -> PyResult<Vec<Solution<Policy>>> {
        let solutions = match self.spread.as_ref().filter(|_| !observer.interrupted()) {
            Some(spread) => Python::attach(|py| run_elsewhere(spread.bind(py), &jobs, observer))?,
            None => vec![None; jobs.len()],
        };
        let undone = jobs
            .into_iter()
            .zip(&solutions)
            .filter(|(_, solution)| solution.is_none());
        let undone: Vec<Job> = undone.map(|(job, _)| job).collect();
        let mut here = Job::run_all(&undone, self.threads, &Quiet(observer))?.into_iter();
        Ok(solutions
            .into_iter()
            .filter_map(|solution| solution.or_else(|| here.next()))
            .collect())
    }
}

fn run_elsewhere(
    spread: &Bound<'_, PyAny>,
    jobs: &[Job],
    observer: &dyn Observer,
) -> PyResult<Vec<Option<Solution<Policy>>>> {
    // Only the policy itself is kept of an answer, so the delay that its file would record is of no use.
    let sent = jobs.iter().map(|job| PyJob {
        job: job.clone(),
        delay: None,
    });
    let batch = spread.call1((sent.collect::<Vec<_>>(),))?;
    let has_ended = || {
        batch
            .call_method1("wait", (TICK.as_secs_f64(),))?
            .is_truthy()
    };
    while !observer.interrupted() && !has_ended()? {}
    let answers: Vec<Option<SolutionParts>> = batch.call_method0("finish")?.extract()?;
    let solution = |job: &Job, (policy, report, history, _): SolutionParts| {
        Ok(Solution {
            policy: policy.saved.for_model(job.task.model())?,
            report: from_python(report.bind(spread.py()))?,
            history: from_python(history.bind(spread.py()))?,
        })
    };
    let pairs = jobs.iter().zip(answers);
    pairs
        .map(|(job, answer)| answer.map(|parts| solution(job, parts)).transpose())
        .collect()
}

#[pyfunction]
pub(super) fn convergence_svg(history: &Bound<'_, PyAny>, seconds: f64) -> PyResult<String> {
    let history: Vec<Progress> = from_python(history)?;
    Ok(render::convergence_svg(&history, seconds)?)
}

#[pyfunction]
pub(super) fn sweep_svg(over: usize, reports: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(render::sweep_svg(
        over,
        &from_python::<Vec<Report>>(reports)?,
    )?)
}

#[pyfunction]
pub(super) fn sweep_csv(over: usize, reports: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(render::sweep_csv(
        over,
        &from_python::<Vec<Report>>(reports)?,
    )?)
}
