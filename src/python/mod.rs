//! The extension module `pga_pomdp._native`. It only converts: figures cross as JSON and arrays as
//! bytes, and the package in `python/` gives them their Python form.

mod job;
mod learn;
mod model;
mod policy;
mod watch;

use std::sync::LazyLock;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

pyo3::create_exception!(
    pga_pomdp,
    Error,
    PyValueError,
    "A model, a policy or an option is not valid."
);

impl From<crate::Error> for PyErr {
    fn from(error: crate::Error) -> Self {
        match error.cause() {
            crate::Error::Io(cause) => std::io::Error::new(cause.kind(), error.to_string()).into(),
            _ => Error::new_err(error.to_string()),
        }
    }
}

/// The process that loaded this module.
static HOME: LazyLock<u32> = LazyLock::new(std::process::id);

/// How many threads a call must start for itself. A forked process, as `multiprocessing` makes, has
/// rayon's shared pool without its threads, and would wait for them for ever.
fn own_threads() -> Option<usize> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    (std::process::id() != *HOME).then(cores)
}

fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| Error::new_err(error.to_string()))
}

fn from_json<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|error| Error::new_err(error.to_string()))
}

/// The variant of an enum that has this `name`, which was given as `argument`.
fn variant<T: DeserializeOwned>(argument: &str, name: &str) -> PyResult<T> {
    serde_json::from_value(name.into()).map_err(|e| Error::new_err(format!("{argument}: {e}")))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    LazyLock::force(&HOME);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_class::<model::Model>()?;
    module.add_class::<policy::Policy>()?;
    module.add_class::<policy::Runner>()?;
    module.add_class::<job::Job>()?;
    module.add_function(wrap_pyfunction!(job::encode_options, module)?)?;
    module.add_function(wrap_pyfunction!(job::convergence_svg, module)?)?;
    module.add_function(wrap_pyfunction!(job::sweep_svg, module)?)?;
    module.add_function(wrap_pyfunction!(job::sweep_csv, module)?)?;
    module.add_function(wrap_pyfunction!(learn::learn_from_model, module)?)?;
    module.add_function(wrap_pyfunction!(learn::learn_from_simulator, module)?)?;
    module.add_function(wrap_pyfunction!(policy::write_text, module)?)
}
