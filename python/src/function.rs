//! An entry point as a Python function.

use crate::arrays::{Home, Library, Slot};
use crate::errors::raised;
use crate::outputs::Outputs;
use crate::parameters::{Arguments, Parameters};
use crate::parts::Part;
use crate::place::{Device, Finder};
use crate::scalars::{Context, Scalar};
use loopc::package::{Elements, Entry, Passed, Place, Prepared, Program, Value};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How often a long call takes the GIL to look for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[pyclass(frozen, dict, module = "loopc")]
pub struct Function {
    program: Arc<Program>,
    entry: usize,
    parameters: Parameters,
    /// Both with their places among the plan's parameters.
    arrays: Vec<(usize, Slot)>,
    scalars: Vec<(usize, Scalar)>,
    outputs: Outputs,
    rules: Py<PyAny>,
    choose_device: Py<PyAny>,
    device: OnceLock<Device>,
}

/// The arrays of one call.
struct Gathered<'a, 'py> {
    /// By the plan's parameters. The scalars are still to come.
    passed: Vec<Passed<'a>>,
    place: Place,
    /// The owners are kept, since a field of a struct may be replaced while the GIL is released.
    owners: Vec<(Bound<'py, PyAny>, IsWrittenTensor)>,
    /// The rules' `Arrays`, if they were asked.
    examined: Option<Bound<'py, PyAny>>,
}

type IsWrittenTensor = bool;

impl Function {
    pub fn new(program: &Arc<Program>, index: usize, rules: &Bound<PyAny>, device: &Bound<PyAny>) -> PyResult<Self> {
        let (py, entry) = (rules.py(), &program.entries()[index]);
        let parameters = Parameters::new(py, entry, program.interfaces[index].0.clone())?;
        let (mut arrays, mut scalars) = (Vec::new(), Vec::new());
        for (at, param) in entry.params.iter().enumerate() {
            match (&param.array, entry.signature.pointer(param.var)) {
                (None, _) => scalars.push((at, Scalar::new(py, entry, at, &parameters)?)),
                (Some(array), Some((path, pointer))) => {
                    let part = Part::at(py, path, &entry.signature, &parameters)?;
                    let (is_optional, ty) = (pointer.is_optional || part.may_be_absent, entry.vars[param.var].ty);
                    arrays
                        .push((at, Slot::new(py, part, Elements::of(&pointer.to), ty, is_optional, array.is_written)?));
                }
                (Some(_), None) => {}
            }
        }
        Ok(Self {
            program: program.clone(),
            entry: index,
            outputs: Outputs::new(py, entry, &parameters)?,
            parameters,
            arrays,
            scalars,
            rules: rules.clone().unbind(),
            choose_device: device.clone().unbind(),
            device: OnceLock::new(),
        })
    }

    fn entry(&self) -> &Entry {
        &self.program.entries()[self.entry]
    }

    fn device(&self, py: Python) -> PyResult<Device> {
        if let Some(&device) = self.device.get() {
            return Ok(device);
        }
        let device = Device::named(&self.choose_device.bind(py).call0()?.extract::<String>()?)?;
        if device == Device::Cuda {
            // Unloading kernels would wait for the whole GPU, and break the graphs that have captured them.
            std::mem::forget(self.program.clone());
        }
        Ok(*self.device.get_or_init(|| device))
    }

    fn gather<'py>(&self, arguments: &Arguments<'py>, rules: &Bound<'py, PyAny>) -> PyResult<Gathered<'_, 'py>> {
        let py = arguments.py;
        let mut passed: Vec<_> = self.entry().params.iter().map(|_| Passed::Output).collect();
        let (mut finder, mut examined) = (Finder::new(self.device(py)?), None);
        let mut owners = Vec::with_capacity(self.arrays.len());
        for (at, slot) in &self.arrays {
            let owner = slot.part.read(arguments, rules)?;
            if owner.is_none() && slot.is_optional {
                passed[*at] = Passed::Null(&slot.part.name);
                continue;
            }
            let (view, home) = match (slot.recognize(&owner), &examined) {
                (Some(recognized), _) => recognized,
                (None, Some(arrays)) => slot.examine(&owner, arrays)?,
                (None, None) => slot.examine(&owner, examined.insert(rules.call_method0(intern!(py, "Arrays"))?))?,
            };
            finder.add(&view, home)?;
            passed[*at] = Passed::Array(view);
            owners.push((owner, slot.is_written && matches!(home, Home::Library { library: Library::Torch, .. })));
        }
        Ok(Gathered { passed, place: finder.place(arguments.stream(), rules)?, owners, examined })
    }
}

/// Runs without the GIL. An exception of a signal's handler ends the run, and is the error.
///
/// # Safety
/// As for [`Prepared::run`].
unsafe fn run(py: Python, prepared: Prepared, place: &Place) -> PyResult<Vec<Value>> {
    py.detach(|| {
        let (asked, interruption) = (Cell::new(None), RefCell::new(None));
        let is_interrupted = || {
            let now = Instant::now();
            match asked.get() {
                Some(then) if now - then < SIGNAL_INTERVAL || interruption.borrow().is_some() => {}
                Some(_) => {
                    interruption.replace(Python::attach(|py| py.check_signals()).err());
                    asked.set(Some(Instant::now()));
                }
                None => asked.set(Some(now)),
            }
            interruption.borrow().is_some()
        };
        // SAFETY: the caller's promise.
        let outcome = unsafe { prepared.run(place, &is_interrupted) };
        interruption.into_inner().map_or_else(|| outcome.map_err(raised), Err)
    })
}

#[pymethods]
impl Function {
    #[pyo3(signature = (*positional, **keywords))]
    fn __call__<'py>(
        &self,
        positional: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, program) = (positional.py(), &*self.program);
        let (arguments, rules) = (&self.parameters.bind(positional, keywords)?, self.rules.bind(py));
        let Gathered { mut passed, place, owners, examined } = self.gather(arguments, rules)?;
        let context = Context { program, arguments, rules, place: &place };
        for (at, scalar) in &self.scalars {
            passed[*at] = Passed::Scalar(scalar.value(&passed, &context)?);
        }
        let prepared = program.prepare(self.entry, &passed).map_err(raised)?;
        self.outputs.require_changeable(arguments, rules)?;
        for (tensor, _) in owners.iter().filter(|(_, is_written_tensor)| *is_written_tensor) {
            rules.call_method1(intern!(py, "note_write"), (tensor,))?;
        }

        // SAFETY: the rules have accepted the arrays, whose owners are alive, and the place was found from them.
        let values = unsafe { run(py, prepared, &place) }?;
        if let Some(arrays) = examined {
            arrays.call_method0(intern!(py, "write_back"))?;
        }
        self.outputs.deliver(self.entry(), values, arguments, rules)
    }

    #[getter]
    fn __name__(&self) -> &str {
        &self.entry().name
    }

    /// Each parameter's name and annotation, and whether it is an optional keyword.
    #[getter]
    fn _parameters(&self) -> Vec<(&str, &str, bool)> {
        self.parameters.all.iter().map(|it| (it.name.as_str(), it.annotation, it.is_implied)).collect()
    }

    /// The names in C of the parameters that may be positional.
    #[getter]
    fn _positional_names(&self) -> Vec<&str> {
        let declared = &self.entry().signature.params;
        let required = self.parameters.all.iter().filter(|it| !it.is_implied);
        required.filter_map(|it| Some(declared.get(it.place)?.name.as_str())).collect()
    }

    /// The usage, and a sentence on each array.
    #[getter]
    fn _description(&self) -> String {
        format!("{}\n\n{}", self.parameters.usage(), self.program.interfaces[self.entry].1.join("\n"))
    }

    fn __repr__(&self) -> String {
        format!("<loopc function {}>", self.parameters.usage())
    }
}
