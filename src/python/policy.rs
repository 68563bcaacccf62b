//! Policies: reading, evaluating and exporting them.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::convert::{to_python, variant};
use super::model::PyModel;
use super::runner::PyRunner;
use super::watch::{own_threads, watched};
use crate::format::{self, PolicyFile, SavedPolicy};
use crate::render::{ExportOptions, export_with};
use crate::run::on_threads;
use crate::task::{Policy, SimulationOptions};

/// A policy with its names.
#[pyclass(frozen, from_py_object, name = "Policy", module = "pga_pomdp._native")]
#[derive(Clone)]
pub(super) struct PyPolicy {
    pub saved: SavedPolicy,
}

impl PyPolicy {
    pub fn on(&self, model: &PyModel) -> crate::Result<Policy> {
        self.saved.for_model(&model.model)
    }
}

#[pymethods]
impl PyPolicy {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        let saved = PolicyFile::parse(json)?.saved()?;
        Ok(Self { saved })
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((self.to_json()?,))
    }

    #[staticmethod]
    fn read(path: PathBuf, model: Option<&PyModel>) -> PyResult<Self> {
        let file = PolicyFile::read(path)?;
        let saved = model.map_or_else(|| file.saved(), |model| file.saved_for(&model.model))?;
        Ok(Self { saved })
    }

    fn to_json(&self) -> PyResult<String> {
        Ok(self.saved.to_json()?)
    }

    fn is_deterministic(&self) -> bool {
        self.saved.policy().is_deterministic()
    }

    fn solved_for(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        to_python(py, &self.saved.solved_for())
    }

    /// The evaluation, whether it is feasible, and the branches of an opening lottery.
    fn evaluate(&self, py: Python<'_>, model: &PyModel) -> PyResult<Py<PyAny>> {
        let (task, policy) = (model.task(), self.on(model)?);
        let evaluate = || Ok((task.evaluate(&policy)?, task.branches(&policy)?));
        let (evaluation, branches) = py.detach(|| on_threads(own_threads(), evaluate))?;
        to_python(
            py,
            &(&evaluation, evaluation.is_feasible(&model.model), branches),
        )
    }

    fn simulate(
        &self,
        py: Python<'_>,
        model: &PyModel,
        episodes: Option<usize>,
        steps: Option<usize>,
        seed: u64,
        show: usize,
    ) -> PyResult<Py<PyAny>> {
        let options = SimulationOptions {
            episodes,
            steps,
            seed,
            show,
        };
        let policy = self.on(model)?;
        let (simulation, interrupted) = watched(py, None, |observer| {
            Ok(model.task().simulate_with(&policy, &options, observer))
        })?;
        match interrupted {
            true => Err(pyo3::exceptions::PyKeyboardInterrupt::new_err(())),
            false => to_python(py, &simulation?),
        }
    }

    fn export(
        &self,
        py: Python<'_>,
        model: &PyModel,
        to: &str,
        name: Option<String>,
        agent: Option<usize>,
        first_step: Option<usize>,
    ) -> PyResult<(String, Vec<String>)> {
        let (to, options) = (
            variant("to", to)?,
            ExportOptions {
                name,
                agent,
                first_step,
            },
        );
        let export = py.detach(|| export_with(&model.model, &self.on(model)?, to, &options))?;
        Ok((export.text, export.warnings))
    }

    fn runner(&self, agent: Option<usize>, seed: u64) -> PyResult<PyRunner> {
        PyRunner::new(&self.saved, agent, seed)
    }
}

/// Writes a file whole or not at all.
#[pyfunction]
pub(super) fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
    Ok(format::write_text(path, text)?)
}
