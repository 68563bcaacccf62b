//! A step function that is written in Python.

use std::cell::RefCell;

use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping, PyString, PyTuple};

use super::convert::name_of;
use super::model::PyModel;
use crate::model::Sense;
use crate::model::function::{
    AddedOutcome, FunctionOptions, StepFunction, StepOutcomes, build_model,
};

/// The arguments of `Model.from_function`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct GivenFunction<'py> {
    step: Bound<'py, PyAny>,
    start: Vec<(Bound<'py, PyAny>, f64)>,
    actions: Vec<Bound<'py, PyAny>>,
    timed: bool,
    terminal: Option<Bound<'py, PyAny>>,
    progress: Option<Bound<'py, PyAny>>,
    discount: Option<f64>,
    horizon: Option<usize>,
    minimize: bool,
    budgets: Vec<(String, f64)>,
    max_states: usize,
}

/// Python's values, numbered by Python's own hash and equality.
struct Interned<'py> {
    numbers: Bound<'py, PyDict>,
    values: Bound<'py, PyList>,
}

impl<'py> Interned<'py> {
    fn new(py: Python<'py>) -> Self {
        Self {
            numbers: PyDict::new(py),
            values: PyList::empty(py),
        }
    }

    fn number(&self, value: &Bound<'py, PyAny>) -> PyResult<usize> {
        if let Some(number) = self.numbers.get_item(value)? {
            return number.extract();
        }
        self.numbers.set_item(value, self.values.len())?;
        self.values.append(value)?;
        Ok(self.values.len() - 1)
    }

    /// A value whose `__str__` fails is named by its number.
    fn name(&self, number: usize) -> String {
        let name = self
            .values
            .get_item(number)
            .and_then(|value| name_of(&value));
        name.unwrap_or_else(|_| number.to_string())
    }
}

struct PythonFunction<'py> {
    given: GivenFunction<'py>,
    start: Vec<(usize, f64)>,
    states: Interned<'py>,
    observations: Interned<'py>,
    /// The exception that ended the listing.
    raised: RefCell<Option<PyErr>>,
}

impl<'py> PythonFunction<'py> {
    fn catching<T>(&self, call: impl FnOnce() -> PyResult<T>) -> crate::Result<T> {
        call().map_err(|error| {
            crate::Error::Invalid(self.raised.borrow_mut().insert(error).to_string())
        })
    }

    /// Adds an `Outcome`, which is a named tuple.
    fn add(
        &self,
        outcome: &Bound<'py, PyAny>,
        outcomes: &mut StepOutcomes<usize, usize>,
    ) -> PyResult<()> {
        let Some(fields) = outcome
            .cast::<PyTuple>()
            .ok()
            .filter(|fields| fields.len() == 6)
        else {
            return Err(PyTypeError::new_err(format!(
                "the function must give an iterable of pga_pomdp.Outcome, and it gave {}",
                outcome.repr()?
            )));
        };
        let field = |index| fields.get_borrowed_item(index);
        let added = outcomes.add(
            field(0)?.extract()?,
            self.states.number(&*field(1)?)?,
            self.observations.number(&*field(2)?)?,
        );
        let added = added
            .reward(field(3)?.extract()?)
            .done(field(5)?.is_truthy()?);
        add_costs(added, &*field(4)?)
    }
}

fn add_costs(mut added: AddedOutcome<'_, usize, usize>, costs: &Bound<'_, PyAny>) -> PyResult<()> {
    let Ok(costs) = costs.cast::<PyDict>() else {
        let copy = PyDict::new(costs.py());
        if !costs.is_none() {
            copy.update(costs.cast::<PyMapping>()?)?;
        }
        return add_costs(added, &copy);
    };
    for (name, amount) in costs {
        added = added.cost(name.cast::<PyString>()?.to_str()?, amount.extract()?);
    }
    Ok(())
}

impl StepFunction for PythonFunction<'_> {
    type State = usize;
    type Action = usize;
    type Observation = usize;

    fn start(&self) -> Vec<(usize, f64)> {
        self.start.clone()
    }

    fn actions(&self) -> Vec<usize> {
        (0..self.given.actions.len()).collect()
    }

    fn step(
        &self,
        &state: &usize,
        &action: &usize,
        time: usize,
        outcomes: &mut StepOutcomes<usize, usize>,
    ) -> crate::Result<()> {
        self.catching(|| {
            let (state, action) = (
                self.states.values.get_item(state)?,
                &self.given.actions[action],
            );
            let answer = match self.given.timed {
                true => self.given.step.call1((state, action, time))?,
                false => self.given.step.call1((state, action))?,
            };
            if answer.is_none() {
                let advice = "the function returned None; to forbid the action, return []";
                return Err(PyTypeError::new_err(advice));
            }
            // A lone Outcome is iterable too, and would be taken for six of them.
            if answer.hasattr(pyo3::intern!(answer.py(), "probability"))? {
                return self.add(&answer, outcomes);
            }
            for (count, outcome) in answer.try_iter()?.enumerate() {
                self.add(&outcome?, outcomes)?;
                crate::model::function::OUTCOMES.check(count)?;
            }
            Ok(())
        })
    }

    fn is_timed(&self) -> bool {
        self.given.timed || self.given.terminal.is_some()
    }

    fn terminal(&self, &state: &usize) -> crate::Result<f64> {
        self.catching(|| match &self.given.terminal {
            Some(terminal) => terminal
                .call1((self.states.values.get_item(state)?,))?
                .extract(),
            None => Ok(0.0),
        })
    }

    fn state_name(&self, &state: &usize) -> String {
        self.states.name(state)
    }

    fn action_name(&self, &action: &usize) -> String {
        name_of(&self.given.actions[action]).unwrap_or_else(|_| action.to_string())
    }

    fn observation_name(&self, &observation: &usize) -> String {
        self.observations.name(observation)
    }

    fn progress(&self, done: usize, found: usize) -> crate::Result<()> {
        self.catching(|| {
            self.given.step.py().check_signals()?;
            (self.given.progress.iter()).try_for_each(|show| show.call1((done, found)).map(drop))
        })
    }
}

/// The model, the value of each of its states, and whether its horizon is built in.
#[pyfunction]
pub(super) fn model_from_function<'py>(
    py: Python<'py>,
    given: GivenFunction<'py>,
) -> PyResult<(PyModel, Vec<Bound<'py, PyAny>>, bool)> {
    let options = FunctionOptions {
        discount: given.discount,
        horizon: given.horizon,
        sense: if given.minimize {
            Sense::Cost
        } else {
            Sense::Reward
        },
        budgets: given.budgets.clone(),
        max_states: given.max_states,
    };
    let states = Interned::new(py);
    let start = given
        .start
        .iter()
        .map(|(state, p)| Ok((states.number(state)?, *p)));
    let function = PythonFunction {
        start: start.collect::<PyResult<_>>()?,
        given,
        states,
        observations: Interned::new(py),
        raised: RefCell::default(),
    };
    let built = build_model(&function, &options).map_err(|error| match function.raised.take() {
        Some(interrupt) if !interrupt.is_instance_of::<PyException>(py) => interrupt,
        cause => {
            let error = PyErr::from(error);
            error.set_cause(py, cause);
            error
        }
    })?;
    let values = built
        .states
        .iter()
        .map(|&state| function.states.values.get_item(state));
    let values = values.collect::<PyResult<_>>()?;
    Ok((PyModel::of(built.model), values, built.has_fixed_horizon))
}
