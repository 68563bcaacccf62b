//! Models from files, and changed copies of them.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;

use super::convert::{from_python, to_python};
use crate::format::{
    ModelOptions, SolvedFor, model_to_string, parse_model, read_model, write_model,
};
use crate::model::{Agent, Goals, Label, Model, Sense};
use crate::task::Task;
use crate::team::{SharedStep, Sharing};

/// A model, and the delay that it was made with.
#[pyclass(frozen, from_py_object, name = "Model", module = "pga_pomdp._native")]
#[derive(Clone)]
pub(super) struct PyModel {
    pub model: Model,
    pub delay: Option<usize>,
}

impl PyModel {
    pub fn of(model: Model) -> Self {
        Self { model, delay: None }
    }

    /// A changed copy of the model, with the same delay.
    pub fn with(&self, model: Model) -> Self {
        Self { model, ..*self }
    }

    pub fn task(&self) -> Task {
        Task::new(self.model.clone())
    }
}

/// The dictionary of changes to a model.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ModelChanges {
    costs: Option<PathBuf>,
    cost_below: Option<f64>,
    budgets: Vec<(String, f64)>,
    discount: Option<f64>,
    horizon: Option<usize>,
    delay: Option<usize>,
    goals: Goals,
    defaults: Option<SolvedFor>,
}

fn options(changes: &Bound<'_, PyAny>) -> PyResult<ModelOptions> {
    let changes: ModelChanges = from_python(changes)?;
    Ok(ModelOptions {
        costs: changes.costs,
        cost_below: changes.cost_below,
        budgets: changes.budgets,
        discount: changes.discount,
        horizon: changes.horizon,
        delay: changes.delay,
        goals: changes.goals,
        defaults: changes.defaults,
    })
}

#[pymethods]
impl PyModel {
    /// Reads the content of a model file, which is also how a model pickles.
    #[new]
    fn new(py: Python<'_>, text: &str, delay: Option<usize>) -> PyResult<Self> {
        let model = py.detach(|| parse_model(text, &ModelOptions::default()))?;
        Ok(Self { model, delay })
    }

    fn __getnewargs__(&self) -> PyResult<(String, Option<usize>)> {
        Ok((model_to_string(&self.model)?, self.delay))
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, changes: &Bound<'_, PyAny>) -> PyResult<Self> {
        let options = options(changes)?;
        let solved_delay = options.defaults.as_ref().and_then(|solved| solved.delay);
        Ok(Self {
            model: py.detach(|| read_model(path, &options))?,
            delay: options.delay.or(solved_delay),
        })
    }

    fn changed(&self, changes: &Bound<'_, PyAny>) -> PyResult<Self> {
        let options = options(changes)?;
        Ok(Self {
            model: options.apply(&self.model)?,
            delay: options.delay.or(self.delay),
        })
    }

    fn with_budget(&self, name: &str, budget: f64) -> PyResult<Self> {
        Ok(self.with(self.task().with_budget(name, budget)?.model().clone()))
    }

    fn with_label(&self, name: &str, states: Vec<usize>) -> PyResult<Self> {
        Ok(self.with(self.model.with_label(name, states)?))
    }

    /// The states that a text such as that of `--avoid` stands for.
    fn matching(&self, states: &str) -> PyResult<Vec<usize>> {
        let members = self.model.with_until(states)?.ended_states();
        Ok((0..members.len()).filter(|&state| members[state]).collect())
    }

    fn states(&self) -> Vec<String> {
        self.model.state_names().to_vec()
    }

    fn labels(&self) -> Vec<(&str, &[usize])> {
        let labels = self.model.labels().iter();
        labels
            .map(|Label { name, states }| (&**name, &**states))
            .collect()
    }

    fn budgets(&self) -> Vec<(&str, f64)> {
        let task = self.task();
        let budget = |(index, name)| (name, task.budget(index));
        self.model.limit_names().enumerate().map(budget).collect()
    }

    fn describe(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let model = &self.model;
        let agent = |a: &Agent| json!([a.actions.to_vec(), a.observations.to_vec(), a.name]);
        let facts = json!({
            "agents": model.agents().iter().map(agent).collect::<Vec<_>>(),
            "states": model.states(),
            "actions": model.actions(),
            "discount": model.stated_discount(),
            "horizon": model.horizon(),
            "minimize": model.own_sense() == Sense::Cost,
        });
        to_python(py, &facts)
    }

    fn shared_observation(
        &self,
        delay: usize,
        agent: usize,
        own: usize,
        shared: Option<(usize, usize)>,
    ) -> PyResult<usize> {
        let shared = shared.map(|(action, observation)| SharedStep {
            action,
            observation,
        });
        Ok(Sharing::new(&self.model, delay).observation(agent, own, shared)?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Ok(py.detach(|| write_model(&self.model, path))?)
    }
}
