//! A compiled source file.

use crate::errors::raised;
use crate::function::Function;
use loopc::package::{self, Explanation, Input, Sizes};
use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "loopc._native")]
pub struct Program(Arc<package::Program>);

#[pymethods]
impl Program {
    /// Compiles the text, or else the file at the path.
    #[new]
    fn new(
        py: Python,
        text: Option<String>,
        path: PathBuf,
        other_files: Vec<PathBuf>,
        words: Vec<OsString>,
        runs_serially: bool,
    ) -> PyResult<Self> {
        let input = text.map_or(Input::File(path), Input::Text);
        let program = py.detach(|| package::Program::compile(&input, other_files, &words, runs_serially));
        Ok(Self(Arc::new(program.map_err(raised)?)))
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings.clone()
    }

    #[getter]
    fn cuda(&self) -> &str {
        self.0.cuda()
    }

    fn is_current(&self) -> bool {
        self.0.is_current()
    }

    /// `rules` is the module `_arguments`. Each function asks `device` for its name at its first call.
    fn functions(&self, rules: &Bound<PyAny>, device: &Bound<PyAny>) -> PyResult<Vec<Function>> {
        (0..self.0.entries().len()).map(|entry| Function::new(&self.0, entry, rules, device)).collect()
    }

    /// The listing, and a piece of a web page.
    fn explain(
        &self,
        py: Python,
        function: Option<String>,
        words: Vec<(String, String)>,
        shapes: Vec<(String, Vec<usize>)>,
        multiprocessors: u32,
    ) -> PyResult<(String, String)> {
        let sizes = Sizes { words, shapes, multiprocessors };
        let Explanation { text, html } = py.detach(|| self.0.explain(function.as_deref(), &sizes)).map_err(raised)?;
        Ok((text, html))
    }
}
