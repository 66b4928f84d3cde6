//! What a call leaves on the host: its result, and the fields and variables that it changes.

use crate::parameters::{Arguments, Parameters};
use crate::parts::Part;
use half::f16;
use loopc::package::{Entry, Origin, Role, Shape, Type, Value, returned};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyList};
use pyo3::{IntoPyObjectExt, intern};

enum Destination {
    /// With the steps from the whole result to it.
    Result(Vec<u32>),
    Argument(Part),
}

struct Output {
    destination: Destination,
    is_half: bool,
    /// For a pointer that may have been swapped: the ones whose first values it can end with.
    choices: Vec<Part>,
}

/// In the order of the plan's parameters.
pub struct Outputs(Vec<Output>);

type Parts<'a, 'py> = [(&'a [u32], Bound<'py, PyAny>)];

impl Outputs {
    pub fn new(py: Python, entry: &Entry, parameters: &Parameters) -> PyResult<Self> {
        let (signature, mut outputs) = (&*entry.signature, Vec::new());
        let part = |path| Part::at(py, path, signature, parameters);
        for (_, origin) in &signature.origins {
            let (path, choices) = match origin {
                Origin::Output(path) => (path, Vec::new()),
                Origin::Choice(path, sources) => (path, sources.iter().map(part).collect::<PyResult<_>>()?),
                _ => continue,
            };
            let destination = match signature.params[path.param].role {
                Role::Result => Destination::Result(path.steps[1..].to_vec()),
                _ => Destination::Argument(part(path)?),
            };
            outputs.push(Output { destination, is_half: *signature.shape(path) == Shape::Half, choices });
        }
        Ok(Self(outputs))
    }

    /// Comes before the run, so that an argument which cannot be changed leaves the arrays as they were.
    pub fn require_changeable(&self, arguments: &Arguments, rules: &Bound<PyAny>) -> PyResult<()> {
        for output in &self.0 {
            if let Destination::Argument(part) = &output.destination {
                rules.call_method1(intern!(rules.py(), "require_changeable"), (&part.name, part.route(arguments)?))?;
            }
        }
        Ok(())
    }

    /// Changes the arguments, and returns the result.
    pub fn deliver<'py>(
        &self,
        entry: &Entry,
        values: Vec<Value>,
        arguments: &Arguments<'py>,
        rules: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, mut result) = (arguments.py, Vec::new());
        let object = |(output, value): (&Output, Value)| match value.as_int() {
            Some(bits) if output.is_half => f16::from_bits(bits as u16).to_f64().into_bound_py_any(py),
            Some(choice) if !output.choices.is_empty() => output.choices[choice as usize].read(arguments, rules),
            Some(_) if value.ty() == Type::Bool => value.is_true().into_bound_py_any(py),
            Some(integer) => integer.into_bound_py_any(py),
            None => value.as_float().into_bound_py_any(py),
        };
        // All pointers are read before the first is set.
        let objects = self.0.iter().zip(values).map(object).collect::<PyResult<Vec<_>>>()?;
        for (output, object) in self.0.iter().zip(objects) {
            match &output.destination {
                Destination::Result(steps) => result.push((&steps[..], object)),
                Destination::Argument(part) => {
                    rules.call_method1(intern!(py, "set_part"), (object, part.route(arguments)?))?;
                }
            }
        }
        match returned(&entry.signature) {
            Some(shape) => assembled(py, shape, &[], &result),
            None => Ok(py.None().into_bound(py)),
        }
    }
}

/// A struct is a dictionary.
fn assembled<'py>(
    py: Python<'py>,
    shape: &Shape,
    steps: &[u32],
    parts: &Parts<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let part = |step: u32| assembled(py, shape.part(step), &[steps, &[step]].concat(), parts);
    Ok(match shape {
        Shape::Complex(_) => PyComplex::from_doubles(py, part(0)?.extract()?, part(1)?.extract()?).into_any(),
        Shape::List(_, length) => {
            PyList::new(py, (0..*length as u32).map(part).collect::<PyResult<Vec<_>>>()?)?.into_any()
        }
        Shape::Record(record) => {
            let fields = PyDict::new(py);
            (0..).zip(&record.fields).try_for_each(|(at, field)| fields.set_item(&field.name, part(at)?))?;
            fields.into_any()
        }
        _ => parts.iter().find(|(own, _)| *own == steps).map_or_else(|| py.None().into_bound(py), |(_, it)| it.clone()),
    })
}
