//! An argument, or a field or an element somewhere inside it.

use crate::parameters::{Arguments, Parameters};
use loopc::package::{Key, Path, Signature, keys, may_be_absent};
use pyo3::prelude::*;
use pyo3::types::{PyMapping, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

pub struct Part {
    /// As in `grid.size[1]`.
    pub name: String,
    place: usize,
    /// Strings and integers.
    keys: Vec<Py<PyAny>>,
    /// Whether it lies behind a pointer that may be `None`, and then is `None` too.
    pub may_be_absent: bool,
}

impl Part {
    pub fn at(py: Python, path: &Path, signature: &Signature, parameters: &Parameters) -> PyResult<Self> {
        if path.steps.is_empty() {
            return Ok(Self::whole(path.param, parameters));
        }
        let key = |key| match key {
            Key::Field(name) => PyString::intern(py, name).into_py_any(py),
            Key::Index(index) => index.into_py_any(py),
        };
        let keys = keys(signature, path).map(key).collect::<PyResult<_>>()?;
        Ok(Self { name: signature.name(path), place: path.param, keys, may_be_absent: may_be_absent(signature, path) })
    }

    pub fn whole(place: usize, parameters: &Parameters) -> Self {
        Self { name: parameters.name(place).into(), place, keys: Vec::new(), may_be_absent: false }
    }

    pub fn read<'py>(&self, arguments: &Arguments<'py>, rules: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, mut part) = (arguments.py, arguments.get(self.place));
        for key in &self.keys {
            if part.is_none() && self.may_be_absent {
                break;
            }
            let inner = match key.bind(py).cast::<PyString>() {
                Ok(field) if part.cast::<PyMapping>().is_err() => part.getattr(field),
                _ => part.get_item(key),
            };
            part = match inner {
                Ok(inner) => inner,
                Err(_) => rules.call_method1(intern!(py, "part"), (&self.name, part, key))?,
            };
        }
        Ok(part)
    }

    /// The argument and then the keys, as the rules take them.
    pub fn route<'py>(&self, arguments: &Arguments<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let keys = self.keys.iter().map(|key| key.bind(arguments.py).clone());
        PyTuple::new(arguments.py, [arguments.get(self.place)].into_iter().chain(keys).collect::<Vec<_>>())
    }
}
