//! The extension module `pga_pomdp._native`. It only converts, and the package in `python/` gives
//! the results their Python form.

mod arrays;
mod convert;
mod fleet;
mod function;
mod job;
mod learn;
mod model;
mod policy;
mod runner;
mod team;
mod watch;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::arrays::{
        PyLinearization, build_model, model_arrays, node_values, with_cost, with_rewards,
        with_start,
    };
    #[pymodule_export]
    use super::convert::{PackageError, name_of};
    #[pymodule_export]
    use super::fleet::{PyFleet, write_folder};
    #[pymodule_export]
    use super::function::model_from_function;
    #[pymodule_export]
    use super::job::{PyJob, convergence_svg, encode_options, sweep_csv, sweep_svg};
    #[pymodule_export]
    use super::learn::{learn_from_model, learn_from_simulator};
    #[pymodule_export]
    use super::model::PyModel;
    #[pymodule_export]
    use super::policy::{PyPolicy, write_text};
    #[pymodule_export]
    use super::runner::PyRunner;
    #[pymodule_export]
    use super::team::{PyCoordinator, run_program, solve_compressed};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::watch::remember_process();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
