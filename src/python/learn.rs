//! Learning from a model, or from a simulator that is written in Python.

use std::time::Duration;

use pyo3::prelude::*;

use super::convert::{PackageError, to_python};
use super::model::PyModel;
use super::policy::PyPolicy;
use super::watch::watched;
use crate::format::SavedPolicy;
use crate::learn::{
    Budget, ExactReport, Learned, Observer, Options, Outcome, Setting, Simulator, learn_model,
    learn_with,
};
use crate::model::Agent;
use crate::render::learning_svg;

/// The policy, the report, the learning curve, and its chart as SVG.
type LearnedParts = (PyPolicy, Py<PyAny>, Py<PyAny>, String);

/// The items of the dictionary of options.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct GivenLearningOptions {
    episodes: Option<usize>,
    time_limit: Option<f64>,
    seed: u64,
}

impl GivenLearningOptions {
    fn options(&self) -> PyResult<Options> {
        let time_limit = self.time_limit.map(Duration::try_from_secs_f64).transpose();
        Ok(Options {
            episodes: self.episodes,
            time_limit: time_limit
                .map_err(|error| PackageError::new_err(format!("time_limit: {error}")))?,
            seed: self.seed,
        })
    }
}

/// The attributes of the package's `ParallelSimulator`.
#[derive(FromPyObject)]
struct GivenSetting {
    /// Each agent's name, and how many actions and observations it has.
    sizes: Vec<(String, usize, usize)>,
    common_observations: usize,
    budgets: Vec<(String, f64)>,
    discount: f64,
    horizon: Option<usize>,
}

struct PythonSimulator {
    object: Py<PyAny>,
    setting: Setting,
    /// The exception that ended the run.
    raised: Option<PyErr>,
}

impl PythonSimulator {
    fn new(object: Bound<'_, PyAny>) -> PyResult<Self> {
        let given: GivenSetting = object.extract()?;
        let agent = |(name, actions, observations)| Agent::new(name, actions, observations);
        let budget = |(name, limit)| Budget { name, limit };
        let setting = Setting {
            common_observations: given.common_observations,
            budgets: given.budgets.into_iter().map(budget).collect(),
            discount: given.discount,
            horizon: given.horizon,
            ..Setting::new(given.sizes.into_iter().map(agent).collect(), 1)
        };
        Ok(Self {
            object: object.unbind(),
            setting,
            raised: None,
        })
    }

    fn call<T>(&mut self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> crate::Result<T> {
        Python::attach(|py| call(self.object.bind(py)))
            .map_err(|error| crate::Error::Invalid(self.raised.insert(error).to_string()))
    }
}

impl Simulator for PythonSimulator {
    fn setting(&self) -> Setting {
        self.setting.clone()
    }

    fn reset(&mut self, seed: u64) -> crate::Result<()> {
        self.call(|object| object.call_method1("reset", (seed,)).map(drop))
    }

    fn step(&mut self, actions: &[usize], outcome: &mut Outcome) -> crate::Result<()> {
        let (common, private, reward, costs, done) =
            self.call(|object| object.call_method1("step", (actions,))?.extract())?;
        *outcome = Outcome {
            common,
            private,
            reward,
            costs,
            done,
        };
        Ok(())
    }
}

/// Passes on Ctrl-C.
struct Keyboard<'a>(&'a dyn crate::Observer);

impl Observer for Keyboard<'_> {
    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}

/// What was learned, and whether Ctrl-C cut it short.
#[pyfunction]
pub(super) fn learn_from_simulator(
    py: Python<'_>,
    simulator: Bound<'_, PyAny>,
    options: GivenLearningOptions,
) -> PyResult<(LearnedParts, bool)> {
    let (mut simulator, options) = (PythonSimulator::new(simulator)?, options.options()?);
    let result = watched(py, None, |keys| {
        // Attaching for the whole run keeps one thread state, where each call would make its own.
        Python::attach(|py| py.detach(|| learn_with(&mut simulator, &options, &Keyboard(keys))))
    });
    let (learned, interrupted) =
        result.inspect_err(|error| error.set_cause(py, simulator.raised.take()))?;
    let saved = SavedPolicy::learned(&simulator.setting, learned.policy.clone())?;
    Ok((parts(py, saved, &learned.report, &learned)?, interrupted))
}

/// The same for a model, with exact values.
#[pyfunction]
pub(super) fn learn_from_model(
    py: Python<'_>,
    model: &PyModel,
    options: GivenLearningOptions,
) -> PyResult<(LearnedParts, bool)> {
    let (options, delay, model) = (options.options()?, model.delay, &model.model);
    let ((report, learned), interrupted) = watched(py, None, |keys| {
        let learned = learn_model(model, &options, &Keyboard(keys))?;
        Ok((ExactReport::new(model, &learned)?, learned))
    })?;
    let saved = SavedPolicy::learned_on(model, learned.policy.clone(), &report, delay)?;
    Ok((parts(py, saved, &report, &learned)?, interrupted))
}

fn parts(
    py: Python<'_>,
    saved: SavedPolicy,
    report: &impl serde::Serialize,
    learned: &Learned,
) -> PyResult<LearnedParts> {
    let picture = learning_svg(&learned.curve, &learned.report.costs)?;
    Ok((
        PyPolicy { saved },
        to_python(py, report)?,
        to_python(py, &learned.curve)?,
        picture,
    ))
}
