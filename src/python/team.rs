//! Teams under compressions: the dynamic program, gradient ascent, and the coordinator's POMDP.

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::convert::{from_python, to_python};
use super::job::{SolutionParts, decode_options, solution_parts};
use super::model::PyModel;
use super::policy::PyPolicy;
use super::watch::watched;
use crate::format::{PolicyFile, SavedPolicy, SolvedFor};
use crate::model::Model;
use crate::team::compression::{NamedCommon, NamedPrivate, PrivateCompression};
use crate::team::{self, Automata, Automaton, Coordinator, GradientAscent, Program, TeamPolicy};

/// A private compression: by its name, or as an automaton for each agent.
enum GivenPrivate {
    Named(NamedPrivate),
    Tables(Vec<Automaton>),
}

impl GivenPrivate {
    fn new(given: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(match given.cast::<PyString>() {
            Ok(name) => Self::Named(name.to_str()?.parse()?),
            Err(_) => Self::Tables(from_python(given)?),
        })
    }

    fn compression(self, model: &Model) -> crate::Result<Box<dyn PrivateCompression>> {
        match self {
            Self::Named(named) => named.compression(|path| PolicyFile::read(path)?.automata(model)),
            Self::Tables(tables) => Ok(Box::new(Automata::new(model, tables)?)),
        }
    }
}

/// A team's `policy` with its names, and with what it earns on `model`.
fn saved(model: &PyModel, policy: TeamPolicy) -> crate::Result<PyPolicy> {
    let evaluation = team::evaluate(&model.model, &policy)?;
    let costs = evaluation.costs.iter().map(|cost| cost.value);
    let solved_for = SolvedFor {
        delay: model.delay,
        ..SolvedFor::new(&model.model, evaluation.value, costs)
    };
    let saved = SavedPolicy::new(&model.model, policy)?.with_solved_for(solved_for);
    Ok(PyPolicy { saved })
}

/// The policy and the report of the dynamic program.
#[pyfunction]
pub(super) fn run_program(
    py: Python<'_>,
    model: &PyModel,
    private: &Bound<'_, PyAny>,
    common: &str,
    errors: bool,
) -> PyResult<(PyPolicy, Py<PyAny>)> {
    let (private, common) = (GivenPrivate::new(private)?, common.parse::<NamedCommon>()?);
    let ((policy, report), _) = watched(py, None, |observer| {
        let (private, common) = (private.compression(&model.model)?, common.compression());
        let program = Program::new(&*private, &*common);
        let program = if errors {
            program
        } else {
            program.without_errors()
        };
        let solution = program.solve_with(&model.model, observer)?;
        Ok((saved(model, solution.policy)?, solution.report))
    })?;
    Ok((policy, to_python(py, &report)?))
}

/// The solution, the errors and the paper's gaps, and whether Ctrl-C cut it short.
#[pyfunction]
pub(super) fn solve_compressed(
    py: Python<'_>,
    model: &PyModel,
    options: &str,
    init: Option<&PyPolicy>,
    private: &Bound<'_, PyAny>,
    common: Option<&str>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(SolutionParts, Py<PyAny>, bool)> {
    let (options, private) = (decode_options(options)?, GivenPrivate::new(private)?);
    let common = common.map(str::parse::<NamedCommon>).transpose()?;
    let init = init
        .map(|init| Ok::<_, crate::Error>(init.on(model)?.with_horizon(None)))
        .transpose()?;
    let (found, interrupted) = watched(py, progress.as_ref(), |observer| {
        let (private, common) = (
            private.compression(&model.model)?,
            common.map(|named| named.compression()),
        );
        let init = init.as_ref().map(|policy| policy.team()).transpose()?;
        GradientAscent::new(options.clone()).run(
            &model.model,
            &*private,
            common.as_deref(),
            init,
            observer,
        )
    })?;
    let parts = solution_parts(py, model, &options, &found.solution)?;
    Ok((
        parts,
        to_python(py, &(found.errors, found.paper_gaps))?,
        interrupted,
    ))
}

#[pyclass(frozen, name = "Coordinator", module = "pga_pomdp._native")]
pub(super) struct PyCoordinator {
    coordinator: Coordinator,
    team: PyModel,
}

#[pymethods]
impl PyCoordinator {
    #[new]
    fn new(py: Python<'_>, team: PyModel, private: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (private, model) = (GivenPrivate::new(private)?, &team.model);
        let coordinator = py.detach(|| {
            Coordinator::new(model, &Automata::of(model, &*private.compression(model)?)?)
        })?;
        Ok(Self { coordinator, team })
    }

    fn model(&self) -> PyModel {
        PyModel::of(self.coordinator.model().clone())
    }

    /// `action` must be one of the model's.
    fn prescription(&self, action: usize) -> Vec<Vec<(usize, usize)>> {
        self.coordinator.prescription(action)
    }

    fn policy(&self, controller: &PyPolicy) -> PyResult<PyPolicy> {
        let policy = self
            .coordinator
            .policy(controller.on(&self.model())?.controller()?)?;
        Ok(saved(&self.team, policy)?)
    }
}
