//! `loopc._native`, the part of the Python package that compiles, takes arguments apart and launches.
//!
//! What an array or a stream must be is decided by the support code of `--python`, which is slow. So this asks it the
//! first time and whenever anything is unusual, and recognizes the rest by itself.

#![cfg(unix)]

mod arrays;
mod errors;
mod function;
mod outputs;
mod parameters;
mod parts;
mod place;
mod program;
mod scalars;

#[pyo3::pymodule(name = "_native")]
mod native {
    use crate::errors::raised;
    use loopc::package;
    use pyo3::prelude::*;
    use std::ffi::OsString;
    use std::process::ExitCode;

    #[pymodule_export]
    use crate::errors::{CompileError, LaunchError};
    #[pymodule_export]
    use crate::function::Function;
    #[pymodule_export]
    use crate::program::Program;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn support() -> String {
        package::python_support()
    }

    /// Runs the `loopc` command, and returns its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        let code = py.detach(|| loopc::cli::main(arguments));
        (0..=u8::MAX).find(|&status| ExitCode::from(status) == code).unwrap_or(1)
    }

    #[pyfunction]
    fn require_device(py: Python, name: String) -> PyResult<()> {
        py.detach(|| package::require_device(&name)).map_err(raised)
    }

    #[pyfunction]
    fn first_available(py: Python) -> (String, Option<String>) {
        py.detach(package::first_available)
    }

    /// Waits for the GPUs, and raises if a subscript left its array while a graph was replayed.
    #[pyfunction]
    fn check_replays(py: Python) -> PyResult<()> {
        py.detach(package::check_replays).map_err(raised)
    }

    /// Waits for the GPUs, and gives back the memory that calls keep for scratch and for copies of host arrays.
    #[pyfunction]
    fn release_scratch(py: Python) -> PyResult<()> {
        py.detach(package::release_scratch).map_err(raised)
    }
}
