//! Policies: reading, evaluating, exporting and running them.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;

use super::model::Model;
use super::{Error, own_threads, to_json, variant};
use crate::controller::{self, Controller};
use crate::format::{self, PolicyFile, SavedPolicy};
use crate::search::on_threads;
use crate::task::{self, SimulationOptions};
use crate::team::{AgentRunner, TeamPolicy};

/// A policy with its names.
#[pyclass(frozen, from_py_object, module = "pga_pomdp._native")]
#[derive(Clone)]
pub(super) struct Policy {
    pub saved: SavedPolicy,
}

impl Policy {
    pub fn on(&self, model: &Model) -> crate::Result<task::Policy> {
        self.saved.for_model(model.task.model())
    }
}

#[pymethods]
impl Policy {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        let saved = PolicyFile::parse(json)?.saved()?;
        Ok(Self { saved })
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((self.to_json()?,))
    }

    #[staticmethod]
    fn read(path: PathBuf, model: Option<&Model>) -> PyResult<Self> {
        let file = PolicyFile::read(path)?;
        let saved =
            model.map_or_else(|| file.saved(), |model| file.saved_for(model.task.model()))?;
        Ok(Self { saved })
    }

    fn to_json(&self) -> PyResult<String> {
        Ok(self.saved.to_json()?)
    }

    fn is_deterministic(&self) -> bool {
        self.saved.policy().is_deterministic()
    }

    fn evaluate(&self, py: Python<'_>, model: &Model) -> PyResult<String> {
        py.detach(|| {
            let (task, policy) = (&model.task, self.on(model)?);
            let evaluate = || Ok(json!([task.evaluate(&policy)?, task.branches(&policy)?]));
            to_json(&on_threads(own_threads(), evaluate)?)
        })
    }

    fn simulate(
        &self,
        py: Python<'_>,
        model: &Model,
        episodes: Option<usize>,
        steps: Option<usize>,
        seed: u64,
        show: usize,
    ) -> PyResult<String> {
        let options = SimulationOptions {
            episodes,
            steps,
            seed,
            show,
        };
        let policy = self.on(model)?;
        let (simulation, interrupted) = super::watch::watched(py, None, |observer| {
            Ok(model.task.simulate_with(&policy, &options, observer))
        })?;
        match interrupted {
            true => Err(pyo3::exceptions::PyKeyboardInterrupt::new_err(())),
            false => to_json(&simulation?),
        }
    }

    fn export(&self, py: Python<'_>, model: &Model, to: &str) -> PyResult<(String, Vec<String>)> {
        let to = variant("to", to)?;
        let export = py.detach(|| format::export(model.task.model(), &self.on(model)?, to))?;
        Ok((export.text, export.warnings))
    }

    fn runner(&self, agent: Option<usize>, seed: u64) -> PyResult<Runner> {
        let running = match (self.saved.policy().clone(), agent) {
            (task::Policy::Single(own), None | Some(0)) => {
                Running::Single(Box::new(controller::Runner::new(own, seed)))
            }
            (task::Policy::Team(team), Some(agent)) => {
                Running::Agent(Box::new(AgentRunner::new(team, agent, seed)?))
            }
            (task::Policy::Single(_), _) => Err(Error::new_err("agent: this policy has only one"))?,
            (task::Policy::Team(_), _) => Err(Error::new_err(
                "agent: each agent of a team runs by itself, so say which",
            ))?,
        };
        let (agent, owned) = (agent.unwrap_or(0), |names: Option<&[String]>| {
            names.unwrap_or_default().to_vec()
        });
        Ok(Runner {
            running,
            actions: owned(self.saved.actions(agent)),
            observations: owned(self.saved.observations(agent)),
            first_observations: self.saved.first_observations().to_vec(),
        })
    }
}

/// A running controller, or one running agent of a team. Call `act` and `observe` in turn.
#[pyclass(module = "pga_pomdp._native")]
pub(super) struct Runner {
    running: Running,
    /// The names of the actions, by index.
    #[pyo3(get)]
    actions: Vec<String>,
    /// The names of the observations, by index.
    #[pyo3(get)]
    observations: Vec<String>,
    /// The names of what can be seen before the first action, by index.
    #[pyo3(get)]
    first_observations: Vec<String>,
}

enum Running {
    Single(Box<controller::Runner<Controller>>),
    Agent(Box<AgentRunner<TeamPolicy>>),
}

/// An index or a name.
#[derive(FromPyObject)]
enum Member {
    Index(usize),
    Name(String),
}

impl Member {
    fn index(self, kind: &str, names: &[String]) -> PyResult<usize> {
        match self {
            Self::Index(index) => Ok(index),
            Self::Name(name) => (names.iter().position(|other| *other == name))
                .ok_or_else(|| Error::new_err(crate::model::unknown_name(kind, &name, names))),
        }
    }
}

#[pymethods]
impl Runner {
    /// The index of the action to take now. Asking again before `observe` gives the same one.
    fn act(&mut self) -> PyResult<usize> {
        Ok(match &mut self.running {
            Running::Single(runner) => runner.act(),
            Running::Agent(runner) => runner.act(),
        }?)
    }

    /// Moves on by the observation that followed the action, given by index or by name.
    fn observe(&mut self, observation: Member) -> PyResult<()> {
        let observation = observation.index("observation", &self.observations)?;
        Ok(match &mut self.running {
            Running::Single(runner) => runner.observe(observation),
            Running::Agent(runner) => runner.observe(observation),
        }?)
    }

    /// Starts another episode, given its first observation if the model has them.
    #[pyo3(signature = (first_observation=None))]
    fn restart(&mut self, first_observation: Option<Member>) -> PyResult<()> {
        match (&mut self.running, first_observation) {
            (Running::Single(runner), Some(first)) => runner
                .restart_seeing(first.index("first observation", &self.first_observations)?)?,
            (Running::Single(runner), None) => runner.restart(),
            (Running::Agent(runner), _) => runner.restart(),
        }
        Ok(())
    }
}

/// Writes a file whole or not at all.
#[pyfunction]
pub(super) fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
    Ok(format::write_text(path, text)?)
}
