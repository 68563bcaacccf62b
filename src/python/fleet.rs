//! Fleets: many independent models under shared budgets.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::convert::to_python;
use super::job::{Batches, advice, decode_options};
use super::model::PyModel;
use super::policy::PyPolicy;
use super::watch::watched;
use crate::format::{SavedPolicy, write_policies};
use crate::run::Options;
use crate::task::fleet::{Fleet, FleetSolution, Member};
use crate::task::{Policy, SimulationOptions};

/// The policies, the report, the history and any advice.
type FleetParts = (Vec<PyPolicy>, Py<PyAny>, Py<PyAny>, Option<String>);

#[pyclass(frozen, name = "Fleet", module = "pga_pomdp._native")]
pub(super) struct PyFleet {
    fleet: Fleet,
    /// `[member]`: the delay that its model was made with.
    delays: Vec<Option<usize>>,
}

#[pymethods]
impl PyFleet {
    /// Each member is its name, its model and its number of copies.
    #[new]
    fn new(
        py: Python<'_>,
        members: Vec<(String, PyModel, usize)>,
        budgets: Vec<(String, f64)>,
    ) -> PyResult<Self> {
        let delays = members.iter().map(|(_, model, _)| model.delay).collect();
        let member = |(name, PyModel { model, .. }, copies)| Member {
            name,
            model,
            copies,
        };
        let fleet =
            py.detach(|| Fleet::new(members.into_iter().map(member).collect(), &budgets))?;
        Ok(Self { fleet, delays })
    }

    fn starting_from(&self, policies: Vec<PyPolicy>) -> PyResult<Self> {
        Ok(Self {
            fleet: self
                .fleet
                .clone()
                .starting_from(self.policies(&policies)?)?,
            delays: self.delays.clone(),
        })
    }

    /// The solution, and whether Ctrl-C cut it short.
    fn solve(
        &self,
        py: Python<'_>,
        options: &str,
        progress: Option<Py<PyAny>>,
        spread: Option<Py<PyAny>>,
    ) -> PyResult<(FleetParts, bool)> {
        let options = decode_options(options)?;
        let batches = Batches::new(&options, spread);
        let (solution, interrupted) = watched(py, progress.as_ref(), |observer| {
            Ok(self
                .fleet
                .solve_with(&options, observer, |jobs| batches.run(jobs, observer)))
        })?;
        Ok((self.parts(py, &options, &solution?)?, interrupted))
    }

    /// The position of the cost, the solutions, and whether Ctrl-C cut them short.
    fn sweep(
        &self,
        py: Python<'_>,
        over: &str,
        budgets: Vec<f64>,
        options: &str,
        spread: Option<Py<PyAny>>,
    ) -> PyResult<(usize, Vec<FleetParts>, bool)> {
        let (index, options) = (self.fleet.cost_index(over)?, decode_options(options)?);
        let batches = Batches::new(&options, spread);
        let (points, interrupted) = watched(py, None, |observer| {
            let run = |jobs| batches.run(jobs, observer);
            Ok(self.fleet.sweep(over, &budgets, &options, observer, run))
        })?;
        let parts = |point| self.parts(py, &options, &point);
        Ok((
            index,
            points?.into_iter().map(parts).collect::<PyResult<_>>()?,
            interrupted,
        ))
    }

    fn simulate(
        &self,
        py: Python<'_>,
        policies: Vec<PyPolicy>,
        episodes: Option<usize>,
        steps: Option<usize>,
        seed: u64,
    ) -> PyResult<Py<PyAny>> {
        let (policies, show) = (self.policies(&policies)?, 0);
        let options = SimulationOptions {
            episodes,
            steps,
            seed,
            show,
        };
        let (simulation, _) = watched(py, None, |observer| {
            self.fleet.simulate(&policies, &options, observer)
        })?;
        to_python(py, &simulation)
    }
}

impl PyFleet {
    /// There must be one for each member.
    fn policies(&self, policies: &[PyPolicy]) -> crate::Result<Vec<Policy>> {
        let pairs = policies.iter().zip(self.fleet.members());
        pairs
            .map(|(policy, member)| policy.saved.for_model(&member.model))
            .collect()
    }

    fn parts(
        &self,
        py: Python<'_>,
        options: &Options,
        solution: &FleetSolution,
    ) -> PyResult<FleetParts> {
        let with_delay = |(saved, &delay): (SavedPolicy, &Option<usize>)| {
            let mut solved_for = saved.solved_for().cloned().unwrap_or_default();
            solved_for.delay = delay;
            PyPolicy {
                saved: saved.with_solved_for(solved_for),
            }
        };
        let saved = SavedPolicy::of_fleet(&self.fleet, solution, None)?;
        Ok((
            saved
                .into_iter()
                .zip(&self.delays)
                .map(with_delay)
                .collect(),
            to_python(py, &solution.report)?,
            to_python(py, &solution.history)?,
            advice(&solution.report, options),
        ))
    }
}

/// Writes `0.json`, `1.json` and so on, all or none.
#[pyfunction]
pub(super) fn write_folder(folder: PathBuf, policies: Vec<PyPolicy>) -> PyResult<()> {
    let saved: Vec<SavedPolicy> = policies.into_iter().map(|policy| policy.saved).collect();
    Ok(write_policies(folder, &saved)?)
}
