//! Models from arrays, and models and policies as arrays.

use nalgebra_sparse::{CooMatrix, CsrMatrix};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyByteArray;

use super::convert::{PackageError, floats, to_bytes, words};
use super::model::PyModel;
use super::policy::PyPolicy;
use crate::controller::inspect::{self, Linearization, Parameter, Support};
use crate::format::SavedPolicy;
use crate::model::{Agent, Model, ModelBuilder, Names, PayoffArray, Sense};

type Bytes = Py<PyByteArray>;

/// A count, or a list of names.
#[derive(FromPyObject)]
enum GivenNames {
    Count(usize),
    List(Vec<String>),
}

impl From<GivenNames> for Names {
    fn from(names: GivenNames) -> Self {
        match names {
            GivenNames::Count(count) => count.into(),
            GivenNames::List(names) => names.into(),
        }
    }
}

/// The rows, the columns and the values of a matrix, as 64-bit numbers.
#[derive(FromPyObject)]
pub(super) struct Triplets(PyBackedBytes, PyBackedBytes, PyBackedBytes);

impl Triplets {
    fn matrix(&self, rows: usize, columns: usize) -> PyResult<CsrMatrix<f64>> {
        let [i, j] = [&self.0, &self.1].map(|bytes| words(bytes).map(|i| i as usize).collect());
        let matrix = CooMatrix::try_from_triplets(rows, columns, i, j, floats(&self.2));
        let matrix = matrix.map_err(|error| PackageError::new_err(error.to_string()))?;
        Ok(CsrMatrix::from(&matrix))
    }
}

/// A reward or a cost, for each action.
#[derive(FromPyObject)]
pub(super) enum GivenPayoff {
    ByState(Vec<PyBackedBytes>),
    ByTransition(Vec<Triplets>),
}

impl GivenPayoff {
    fn array(&self, model: &Model) -> PyResult<PayoffArray> {
        let square = |triplets: &Triplets| triplets.matrix(model.states(), model.states());
        Ok(match self {
            Self::ByState(rows) => {
                PayoffArray::ByState(rows.iter().map(|row| floats(row)).collect())
            }
            Self::ByTransition(matrices) => {
                PayoffArray::ByTransition(matrices.iter().map(square).collect::<PyResult<_>>()?)
            }
        })
    }
}

/// Everything that makes a model but its payoffs. Matrices are listed by action.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct GivenArrays {
    states: GivenNames,
    agents: Vec<(String, GivenNames, GivenNames)>,
    transitions: Vec<Triplets>,
    observations: Vec<Triplets>,
    /// The action and the state of each pair whose transitions may be left out.
    forbidden: Vec<(usize, usize)>,
    start: Option<PyBackedBytes>,
    minimize: bool,
}

#[pyfunction]
pub(super) fn build_model(arrays: GivenArrays) -> PyResult<PyModel> {
    let agent = |(name, actions, observations)| Agent::new(name, actions, observations);
    let agents = arrays.agents.into_iter().map(agent).collect();
    let mut builder = ModelBuilder::team(arrays.states, agents)?;
    let (states, observations) = (builder.spaces.states.len(), builder.spaces.observations);
    for (action, triplets) in arrays.transitions.iter().enumerate() {
        builder.transition_matrix(action, triplets.matrix(states, states)?);
    }
    for (action, triplets) in arrays.observations.iter().enumerate() {
        builder.observation_matrix(action, triplets.matrix(states, observations)?);
    }
    for (action, state) in arrays.forbidden {
        builder.forbid(action, state);
    }
    if let Some(start) = &arrays.start {
        builder.start(floats(start));
    }
    if arrays.minimize {
        builder.sense(Sense::Cost);
    }
    Ok(PyModel::of(builder.build()?))
}

#[pyfunction]
pub(super) fn with_rewards(model: &PyModel, rewards: GivenPayoff) -> PyResult<PyModel> {
    Ok(model.with(model.model.with_rewards(rewards.array(&model.model)?)?))
}

#[pyfunction]
pub(super) fn with_cost(
    model: &PyModel,
    name: &str,
    budget: f64,
    costs: GivenPayoff,
) -> PyResult<PyModel> {
    let costs = costs.array(&model.model)?;
    Ok(model.with(model.model.with_cost_array(name, budget, costs)?))
}

#[pyfunction]
pub(super) fn with_start(model: &PyModel, start: &[u8]) -> PyResult<PyModel> {
    Ok(model.with(model.model.with_start(floats(start))?))
}

/// The values, the columns, the row offsets and the shape, as SciPy takes them.
type Compressed = (Bytes, Bytes, Bytes, (usize, usize));

fn compressed(py: Python<'_>, matrix: &CsrMatrix<f64>) -> Compressed {
    let (offsets, columns, values) = matrix.csr_data();
    let shape = (matrix.nrows(), matrix.ncols());
    (
        to_bytes(py, values),
        to_bytes(py, columns),
        to_bytes(py, offsets),
        shape,
    )
}

#[derive(IntoPyObject)]
pub(super) struct ModelArrays {
    transitions: Vec<Compressed>,
    observations: Vec<Compressed>,
    rewards: Bytes,
    costs: Vec<Bytes>,
    start: Bytes,
}

#[pyfunction]
pub(super) fn model_arrays(py: Python<'_>, model: &PyModel) -> ModelArrays {
    let (model, actions) = (&model.model, 0..model.model.actions());
    let cost = |index| to_bytes(py, &model.cost_array(index).concat());
    ModelArrays {
        transitions: (actions.clone().map(|a| compressed(py, model.transition(a)))).collect(),
        observations: actions
            .map(|a| compressed(py, model.observation(a)))
            .collect(),
        rewards: to_bytes(py, &model.reward_array().concat()),
        costs: (0..model.costs().len()).map(cost).collect(),
        start: to_bytes(py, model.start()),
    }
}

/// The total, the values and the occupancy of each payoff.
#[pyfunction]
pub(super) fn node_values(
    py: Python<'_>,
    model: &PyModel,
    policy: &PyPolicy,
) -> PyResult<Vec<(f64, Bytes, Bytes)>> {
    let payoffs =
        py.detach(|| inspect::node_values(&model.model, policy.on(model)?.controller()?))?;
    let parts = |payoff: &inspect::NodeValues| {
        (
            payoff.total,
            to_bytes(py, &payoff.values),
            to_bytes(py, &payoff.occupancy),
        )
    };
    Ok(payoffs.iter().map(parts).collect())
}

#[pyclass(frozen, name = "Linearization", module = "pga_pomdp._native")]
pub(super) struct PyLinearization {
    at: Linearization,
    model: Model,
}

#[derive(IntoPyObject)]
struct LinearizationArrays {
    theta: Bytes,
    /// For each entry: the node, the action, the observation and the next node, or −1.
    index: Bytes,
    totals: Vec<f64>,
    gradients: Vec<Bytes>,
    simplex_rows: Compressed,
    cost_rows: Compressed,
    cost_limits: Bytes,
}

#[pymethods]
impl PyLinearization {
    #[new]
    fn new(py: Python<'_>, model: &PyModel, policy: &PyPolicy, dense: bool) -> PyResult<Self> {
        let support = if dense {
            Support::All
        } else {
            Support::Positive
        };
        let at = py.detach(|| {
            Linearization::new(&model.model, policy.on(model)?.controller()?, support)
        })?;
        let model = model.model.clone();
        Ok(Self { at, model })
    }

    fn arrays(&self, py: Python<'_>) -> LinearizationArrays {
        let columns = |parameter: &Parameter| match *parameter {
            Parameter::Start {
                first_observation,
                next,
            } => [None, None, Some(first_observation), Some(next)],
            Parameter::Action { node, action } => [Some(node), Some(action), None, None],
            Parameter::Edge {
                node,
                action,
                observation,
                next,
            } => [node, action, observation, next].map(Some),
        };
        let index = self.at.parameters().iter().flat_map(columns);
        let index: Vec<i64> = index
            .map(|number| number.map_or(-1, |n| n as i64))
            .collect();
        let (cost_rows, cost_limits) = self.at.cost_rows();
        LinearizationArrays {
            theta: to_bytes(py, &self.at.theta),
            index: to_bytes(py, &index),
            totals: self.at.totals.clone(),
            gradients: self
                .at
                .gradients
                .iter()
                .map(|gradient| to_bytes(py, gradient))
                .collect(),
            simplex_rows: compressed(py, &self.at.simplex_rows()),
            cost_rows: compressed(py, &cost_rows),
            cost_limits: to_bytes(py, &cost_limits),
        }
    }

    fn policy(&self, theta: &[u8]) -> PyResult<PyPolicy> {
        let saved = SavedPolicy::new(&self.model, self.at.controller(&floats(theta))?)?;
        Ok(PyPolicy { saved })
    }
}
