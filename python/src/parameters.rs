//! Matches a call's positional and keyword arguments with an entry point's parameters.

use loopc::package::{Entry, Parameter};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

pub struct Parameters {
    function: String,
    pub all: Vec<Parameter>,
    /// The places of those that may be positional, in order.
    required: Vec<usize>,
    /// Each keyword with its place. `stream` has the last.
    places: Py<PyDict>,
    stream: usize,
}

/// By the places of the C launcher's parameters.
pub struct Arguments<'py> {
    pub py: Python<'py>,
    values: Vec<Option<Bound<'py, PyAny>>>,
}

impl<'py> Arguments<'py> {
    /// One that was left out is `None`.
    pub fn get(&self, place: usize) -> Bound<'py, PyAny> {
        self.values[place].clone().unwrap_or_else(|| self.py.None().into_bound(self.py))
    }

    pub fn stream(&self) -> Option<&Bound<'py, PyAny>> {
        self.values.last()?.as_ref().filter(|stream| !stream.is_none())
    }
}

impl Parameters {
    pub fn new(py: Python, entry: &Entry, mut all: Vec<Parameter>) -> PyResult<Self> {
        let declared = &entry.signature.params;
        let stream = all.last().map_or(0, |last| last.place + 1).max(declared.len());
        let places = PyDict::new(py);
        let is_keyword = py.import("keyword")?.getattr("iskeyword")?;
        for at in 0..all.len() {
            let place = all[at].place;
            places.set_item(&all[at].name, place)?;
            // A generated module must also avoid the names that it uses, such as `max`. Both spellings work here.
            let Some(name) = declared.get(place).map(|it| &it.name) else { continue };
            let is_free = name != "stream" && all.iter().all(|other| other.name != *name);
            if is_free && !name.contains('$') && !is_keyword.call1((name,))?.is_truthy()? {
                places.set_item(name, place)?;
                all[at].name = name.clone();
            }
        }
        places.set_item("stream", stream)?;
        let required = all.iter().filter(|it| !it.is_implied).map(|it| it.place).collect();
        Ok(Self { function: entry.name.clone(), all, required, places: places.unbind(), stream })
    }

    pub fn bind<'py>(
        &self,
        positional: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Arguments<'py>> {
        let (py, mut values) = (positional.py(), vec![None; self.stream + 1]);
        if positional.len() > self.required.len() {
            let (taken, given) = (self.required.len(), positional.len());
            return Err(self.refusal(&format!("takes {taken} positional arguments, but got {given}")));
        }
        positional.iter().zip(&self.required).for_each(|(value, &place)| values[place] = Some(value));
        for (name, value) in keywords.into_iter().flatten() {
            let Some(place) = self.places.bind(py).get_item(&name)? else {
                return Err(self.refusal(&format!("has no parameter `{name}`")));
            };
            if values[place.extract::<usize>()?].replace(value).is_some() {
                return Err(self.refusal(&format!("got two values for `{name}`")));
            }
        }
        match self.all.iter().find(|it| !it.is_implied && values[it.place].is_none()) {
            Some(missing) => Err(self.refusal(&format!("got no value for `{}`", missing.name))),
            None => Ok(Arguments { py, values }),
        }
    }

    pub fn name(&self, place: usize) -> &str {
        self.all.iter().find(|it| it.place == place).map_or("the result", |it| &it.name)
    }

    /// As in `rowsum(A, sums, *, n=None, m=None, stream=None)`.
    pub fn usage(&self) -> String {
        let required = self.all.iter().filter(|it| !it.is_implied).map(|it| format!("{}, ", it.name));
        let implied = self.all.iter().filter(|it| it.is_implied).map(|it| format!("{}=None, ", it.name));
        format!("{}({}*, {}stream=None)", self.function, required.collect::<String>(), implied.collect::<String>())
    }

    fn refusal(&self, complaint: &str) -> PyErr {
        PyTypeError::new_err(format!("{} {complaint}", self.usage()))
    }
}
