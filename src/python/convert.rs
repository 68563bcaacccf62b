//! What crosses between the languages: errors, records as dictionaries, and arrays as bytes.

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyString};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) use exception::Error as PackageError;

mod exception {
    pyo3::create_exception!(
        pga_pomdp,
        Error,
        super::PyValueError,
        "A model, a policy or an option is not valid."
    );
}

impl From<crate::Error> for PyErr {
    fn from(error: crate::Error) -> Self {
        match error.cause() {
            crate::Error::Io(cause) => std::io::Error::new(cause.kind(), error.to_string()).into(),
            crate::Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            _ => PackageError::new_err(error.to_string()),
        }
    }
}

/// A record as dictionaries and lists. Unlike JSON, they keep infinities.
pub(super) fn to_python(py: Python<'_>, value: &impl Serialize) -> PyResult<Py<PyAny>> {
    Ok(pythonize::pythonize(py, value)?.unbind())
}

pub(super) fn from_python<T: DeserializeOwned>(value: &Bound<'_, PyAny>) -> PyResult<T> {
    pythonize::depythonize(value).map_err(|error| PackageError::new_err(error.to_string()))
}

/// The variant of an enum that has this `name`, which was given as `argument`.
pub(super) fn variant<T: DeserializeOwned>(argument: &str, name: &str) -> PyResult<T> {
    serde_json::from_value(name.into())
        .map_err(|e| PackageError::new_err(format!("{argument}: {e}")))
}

/// An array for `numpy.frombuffer`.
pub(super) fn to_bytes<T: bytemuck::NoUninit>(py: Python<'_>, array: &[T]) -> Py<PyByteArray> {
    PyByteArray::new(py, bytemuck::cast_slice(array)).unbind()
}

/// The 64-bit numbers of NumPy's `tobytes`.
pub(super) fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes)
}

pub(super) fn floats(bytes: &[u8]) -> Vec<f64> {
    words(bytes).map(f64::from_bits).collect()
}

/// Whether `value` is a member of an `enum.Enum`.
pub(super) fn is_enum(value: &Bound<'_, PyAny>) -> bool {
    value
        .hasattr(pyo3::intern!(value.py(), "_name_"))
        .unwrap_or(false)
}

/// The name of a user's state, action or observation: `str(value)`, or the name of an enum's member.
#[pyfunction]
pub(super) fn name_of(value: &Bound<'_, PyAny>) -> PyResult<String> {
    let name = match !value.is_exact_instance_of::<PyString>() && is_enum(value) {
        true => value.getattr("_name_")?.str()?,
        false => value.str()?,
    };
    Ok(name.to_string_lossy().into_owned())
}
