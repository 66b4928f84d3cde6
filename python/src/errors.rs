//! The package's exceptions.

use loopc::package::Failure;
use pyo3::exceptions::{PyException, PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(loopc, CompileError, PyException, "A program is refused. The text is the compiler's diagnostic.");
create_exception!(
    loopc,
    LaunchError,
    PyRuntimeError,
    "A condition that the kernels rest on is false, a subscript left its array, or the device is missing or failed."
);

pub fn raised(failure: impl Into<Failure>) -> PyErr {
    match failure.into() {
        Failure::WrongCall(message) => PyValueError::new_err(message),
        Failure::Refused(diagnostics) => CompileError::new_err(diagnostics),
        Failure::Launch(message) => LaunchError::new_err(message),
        Failure::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}
