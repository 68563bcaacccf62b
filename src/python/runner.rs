//! Running a policy step by step.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt};

use super::convert::{PackageError, is_enum, name_of};
use crate::controller::{Controller, Runner};
use crate::format::SavedPolicy;
use crate::model::unknown_name;
use crate::task::Policy;
use crate::team::{AgentRunner, TeamPolicy};

/// A running controller, or one running agent of a team. Call `act` and `observe` in turn.
#[pyclass(name = "Runner", module = "pga_pomdp._native")]
pub(super) struct PyRunner {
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
    Single(Box<Runner<Controller>>),
    Agent(Box<AgentRunner<TeamPolicy>>),
}

impl PyRunner {
    pub fn new(saved: &SavedPolicy, agent: Option<usize>, seed: u64) -> PyResult<Self> {
        let running = match (saved.policy().clone(), agent) {
            (Policy::Single(own), None | Some(0)) => {
                Running::Single(Box::new(Runner::new(own, seed)))
            }
            (Policy::Team(team), Some(agent)) => {
                Running::Agent(Box::new(AgentRunner::new(team, agent, seed)?))
            }
            (Policy::Single(_), _) => {
                Err(PackageError::new_err("agent: this policy has only one"))?
            }
            (Policy::Team(_), _) => Err(PackageError::new_err(
                "agent: each agent of a team runs by itself, so say which",
            ))?,
        };
        let agent = agent.unwrap_or(0);
        Ok(Self {
            running,
            actions: saved.actions(agent).unwrap_or_default().to_vec(),
            observations: saved.observations(agent).unwrap_or_default().to_vec(),
            first_observations: saved.first_observations().to_vec(),
        })
    }
}

/// The index of a `member` of `names`. A whole number that can be an index is one, and anything else goes by its name.
fn index(kind: &str, member: &Bound<'_, PyAny>, names: &[String]) -> PyResult<usize> {
    let number = member.extract::<usize>().ok();
    let is_plain = || {
        member.is_exact_instance_of::<PyInt>()
            || !(member.is_instance_of::<PyBool>() || is_enum(member))
    };
    if let Some(index) = number.filter(|&number| number < names.len() && is_plain()) {
        return Ok(index);
    }
    let name = name_of(member)?;
    (names.iter().position(|other| *other == name).or(number))
        .ok_or_else(|| PackageError::new_err(unknown_name(kind, &name, names)))
}

#[pymethods]
impl PyRunner {
    /// The index of the action to take now. Asking again before `observe` gives the same one.
    fn act(&mut self) -> PyResult<usize> {
        Ok(match &mut self.running {
            Running::Single(runner) => runner.act(),
            Running::Agent(runner) => runner.act(),
        }?)
    }

    /// Moves on by the observation that followed the action, given by index, by name or by value.
    fn observe(&mut self, observation: &Bound<'_, PyAny>) -> PyResult<()> {
        let observation = index("observation", observation, &self.observations)?;
        Ok(match &mut self.running {
            Running::Single(runner) => runner.observe(observation),
            Running::Agent(runner) => runner.observe(observation),
        }?)
    }

    /// Starts another episode, given its first observation if the model has them.
    #[pyo3(signature = (first_observation=None))]
    fn restart(&mut self, first_observation: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        match (&mut self.running, first_observation) {
            (Running::Single(runner), Some(first)) => runner.restart_seeing(index(
                "first observation",
                first,
                &self.first_observations,
            )?)?,
            (Running::Single(runner), None) => runner.restart(),
            (Running::Agent(runner), _) => runner.restart(),
        }
        Ok(())
    }
}
