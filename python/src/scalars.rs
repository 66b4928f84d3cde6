//! The plan's scalar parameters, from the arguments and from the arrays.

use crate::errors::raised;
use crate::parameters::{Arguments, Parameters};
use crate::parts::Part;
use half::f16;
use loopc::package::{Entry, Origin, Passed, Place, Program, Shape, Type, Value, VarId, View, extents_of, struct_code};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

/// An extent that is a size plus a constant. Arrays are named by their places among the plan's parameters.
struct Extent {
    array: usize,
    rank: usize,
    axis: usize,
    added: i128,
}

enum Source {
    /// With the extents that imply it when it is left out.
    Number(Part, Vec<Extent>),
    Half(Part),
    IsGiven(Part),
    AreSame(usize, usize),
    RowLength {
        table: usize,
        rank: usize,
        axis: usize,
    },
    Element {
        array: usize,
        at: usize,
    },
}

pub struct Scalar {
    ty: Type,
    source: Source,
}

/// What a call knows once it has its arrays.
pub struct Context<'a, 'py> {
    pub program: &'a Program,
    pub arguments: &'a Arguments<'py>,
    pub rules: &'a Bound<'py, PyAny>,
    pub place: &'a Place,
}

fn view<'a>(passed: &'a [Passed], at: usize) -> Option<&'a View<'a>> {
    if let Passed::Array(view) = &passed[at] { Some(view) } else { None }
}

impl Scalar {
    /// For the plan's parameter at this place.
    pub fn new(py: Python, entry: &Entry, at: usize, parameters: &Parameters) -> PyResult<Self> {
        let (var, signature) = (entry.params[at].var, &*entry.signature);
        let place = |var: VarId| entry.params.iter().position(|param| param.var == var).unwrap_or_default();
        let rank = |array: usize| entry.vars[entry.params[array].var].extents.len();
        let part = |path| Part::at(py, path, signature, parameters);
        let source = match signature.origin(var) {
            Some(Origin::Number(path)) if *signature.shape(path) == Shape::Half => Source::Half(part(path)?),
            Some(Origin::Number(path) | Origin::Position(path, _)) => {
                let extent = |it: loopc::package::Extent| {
                    let array = place(it.array);
                    Extent { array, rank: rank(array), axis: it.axis, added: it.added }
                };
                Source::Number(part(path)?, extents_of(entry, var).into_iter().map(extent).collect())
            }
            Some(Origin::IsGiven(path)) => Source::IsGiven(part(path)?),
            Some(Origin::AreSame(a, b)) => Source::AreSame(place(*a), place(*b)),
            Some(Origin::RowLength(path, axis)) => {
                let table = signature.origins.iter().find(|(_, it)| matches!(it, Origin::Array(own) if own == path));
                let table = table.map_or(0, |(array, _)| place(*array));
                Source::RowLength { table, rank: rank(table), axis: *axis }
            }
            Some(Origin::Element(array, at)) => Source::Element { array: place(*array), at: *at as usize },
            // The bounds of a slice follow all other parameters.
            _ => Source::Number(Part::whole(signature.params.len() + at - signature.origins.len(), parameters), vec![]),
        };
        Ok(Self { ty: entry.vars[var].ty, source })
    }

    pub fn value(&self, passed: &[Passed], context: &Context) -> PyResult<Value> {
        let (&Context { program, arguments, rules, place }, ty) = (context, self.ty);
        let address = |array| view(passed, array).map_or(0, |view| view.address);
        match &self.source {
            Source::Number(part, extents) => match part.read(arguments, rules)? {
                value if value.is_none() && part.may_be_absent => Ok(Value::int(ty, 0)),
                value if value.is_none() && !extents.is_empty() => {
                    let size = implied(&part.name, extents, passed)?;
                    match (ty.range().0..=ty.range().1).contains(&size) {
                        true => Ok(Value::int(ty, size)),
                        false => number(&part.name, size.into_pyobject(arguments.py)?.as_any(), ty, rules),
                    }
                }
                value => number(&part.name, &value, ty, rules),
            },
            Source::Half(part) => match part.read(arguments, rules)? {
                value if value.is_none() && part.may_be_absent => Ok(Value::int(ty, 0)),
                value => Ok(Value::int(ty, f16::from_f64(float(&part.name, &value)?).to_bits().into())),
            },
            Source::IsGiven(part) => Ok(Value::bool(!part.read(arguments, rules)?.is_none())),
            Source::AreSame(a, b) => Ok(Value::bool(address(*a) == address(*b))),
            &Source::RowLength { table, rank, axis } => match view(passed, table) {
                Some(View { name, shape, .. }) if shape.len() != rank => Err(PyValueError::new_err(format!(
                    "`{name}` stands for a table of rows, so it must have {rank} dimensions"
                ))),
                table => Ok(Value::int(ty, table.map_or(0, |table| table.shape[axis] as i128))),
            },
            &Source::Element { array, at } => match view(passed, array) {
                // SAFETY: the rules have accepted the array, and the place was found from it.
                Some(array) => arguments.py.detach(|| unsafe { program.element(array, at, ty, place) }).map_err(raised),
                None => Ok(Value::int(ty, 0)),
            },
        }
    }
}

/// From the first array that has its declared rank, or else from the length of one that is declared flat.
fn implied(name: &str, extents: &[Extent], passed: &[Passed]) -> PyResult<i128> {
    let given = || extents.iter().filter_map(|extent| Some((extent, view(passed, extent.array)?)));
    let shaped = given().find(|(extent, view)| view.shape.len() == extent.rank);
    let shaped = shaped.map(|(extent, view)| view.shape[extent.axis] as i128 - extent.added);
    let flat =
        || given().find(|(extent, _)| extent.rank == 1).map(|(extent, view)| view.length() as i128 - extent.added);
    shaped.or_else(flat).ok_or_else(|| {
        let other_way =
            given().next().map(|(it, view)| format!("`{}` must have {} dimensions, or ", view.name, it.rank));
        PyValueError::new_err(format!("{}`{name}` must be given", other_way.unwrap_or_default()))
    })
}

fn number(name: &str, value: &Bound<PyAny>, ty: Type, rules: &Bound<PyAny>) -> PyResult<Value> {
    if ty == Type::Bool {
        return value.is_truthy().map(Value::bool).map_err(|_| wrong_type(name, "true or false", value));
    }
    if ty.is_float() {
        return Ok(Value::float(ty, float(name, value)?));
    }
    let integer = match value.extract::<i64>().map(i128::from) {
        Ok(integer) if (ty.range().0..=ty.range().1).contains(&integer) => integer,
        _ => rules.call_method1(intern!(value.py(), "integer"), (name, value, struct_code(ty)))?.extract()?,
    };
    Ok(Value::int(ty, integer))
}

fn float(name: &str, value: &Bound<PyAny>) -> PyResult<f64> {
    value.extract().map_err(|_| wrong_type(name, "a real number", value))
}

fn wrong_type(name: &str, wanted: &str, value: &Bound<PyAny>) -> PyErr {
    let found = value.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    PyTypeError::new_err(format!("`{name}` must be {wanted}, not {found}"))
}
