//! Turns `NAME=VALUE` words into the arguments of a function.

use super::infer::infer_sizes;
use super::{Failure, Outcome, Terminal};
use crate::exec::{Argument, Array, Contents, Uses, evaluate_size, npy, shape_text};
use crate::gpu::Entry;
use crate::ir::{Expr, Function, Type, Value, VarId, Variable};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;

enum Given {
    File(String, Array),
    /// With the outermost extent, if the user stated it.
    Made(Contents, Option<usize>),
}

/// The values that the user gave, and the sizes that follow from them.
pub struct Bindings<'a> {
    function: &'a Function,
    scalars: BTreeMap<VarId, Value>,
    arrays: BTreeMap<VarId, Given>,
}

fn is_pointer(var: VarId, function: &Function) -> bool {
    function.vars[var].extents.first() == Some(&Expr::Length(var))
}

impl<'a> Bindings<'a> {
    pub fn parse(function: &'a Function, words: &[(String, String)], terminal: Terminal) -> Outcome<Self> {
        let mut bindings = Self { function, scalars: BTreeMap::new(), arrays: BTreeMap::new() };
        for (name, text) in words {
            let Some(&var) = function.params.iter().find(|&&param| function.vars[param].name == *name) else {
                let (entry, names) = (&function.name, bindings.names(function.params.iter().copied()));
                return Err(Failure::WrongCall(format!("`{entry}` has no parameter `{name}`; it has {names}")));
            };
            let variable = &function.vars[var];
            let is_repeated = match variable.is_array() {
                true => bindings.arrays.insert(var, given(variable, text, terminal)?).is_some(),
                false => bindings.scalars.insert(var, scalar(variable, text)?).is_some(),
            };
            if is_repeated {
                return Err(Failure::WrongCall(format!("`{name}` is given twice")));
            }
        }
        let mut equations = Vec::new();
        for (var, given) in &bindings.arrays {
            match (given, function.vars[*var].extents.as_slice()) {
                (Given::File(_, array), [only]) => equations.push((only, array.len())),
                (Given::File(_, array), extents) if extents.len() == array.shape.len() => {
                    equations.extend(extents.iter().zip(array.shape.iter().copied()));
                }
                (Given::Made(_, Some(rows)), [first, ..]) => equations.push((first, *rows)),
                _ => {}
            }
        }
        infer_sizes(&equations, &mut bindings.scalars);
        Ok(bindings)
    }

    fn names(&self, vars: impl Iterator<Item = VarId>) -> String {
        vars.map(|var| format!("`{}`", self.function.vars[var].name)).collect::<Vec<_>>().join(", ")
    }

    /// One for each parameter, and none for an array. A scalar that `default` does not give a value must have one.
    pub fn scalars(&self, default: impl Fn(Type) -> Option<Value>) -> Outcome<Vec<Option<Value>>> {
        let (vars, params) = (&self.function.vars, self.function.params.iter().copied());
        let value =
            |var: VarId| self.scalars.get(&var).copied().or(default(vars[var].ty)).filter(|_| !vars[var].is_array());
        let missing: Vec<_> = params.clone().filter(|&var| !vars[var].is_array() && value(var).is_none()).collect();
        let Some(&first) = missing.first() else { return Ok(params.map(value).collect()) };
        let mut message =
            format!("no value for {}: write it as {}=VALUE", self.names(missing.iter().copied()), vars[first].name);
        for (var, given) in &self.arrays {
            let is_hint = vars[*var].extents.iter().any(|extent| extent.mentions(first));
            if let (Given::File(path, array), true) = (given, is_hint) {
                let (shape, declared) = (shape_text(&array.shape), self.declaration(*var));
                message += &format!("\n  it does not follow from {declared} and the shape {shape} of {path}");
            }
        }
        Err(Failure::WrongCall(message))
    }

    /// Whether an array's length must come from the compiled entry point.
    pub fn needs_entry(&self) -> bool {
        let is_sized = |var| matches!(self.arrays.get(&var), Some(Given::File(..) | Given::Made(_, Some(_))));
        self.function.params.iter().any(|&var| is_pointer(var, self.function) && !is_sized(var))
    }

    /// Makes and checks the arrays. One that was not given is random if `invents_inputs`. Otherwise it must be one
    /// that the function writes, and is zeros.
    pub fn arguments(mut self, entry: Option<&Entry>, seed: u64, invents_inputs: bool) -> Outcome<Vec<Argument>> {
        let (function, scalars) = (self.function, self.scalars(|_| None)?);
        let mut arguments = Vec::new();
        for (index, (&var, uses)) in function.params.iter().zip(Uses::of(function)).enumerate() {
            if let Some(value) = scalars[index] {
                arguments.push(Argument::Scalar(value));
                continue;
            }
            let (name, ty) = (&function.vars[var].name, function.vars[var].ty);
            let given = match self.arrays.remove(&var) {
                Some(given) => given,
                None if invents_inputs && uses.is_read => Given::Made(Contents::random(ty), None),
                None if uses.is_written || !uses.is_read => Given::Made(Contents::Zeros, None),
                None => {
                    let message =
                        format!("no value for `{name}`: write {name}=FILE.npy, {name}=zeros or {name}=random");
                    return Err(Failure::WrongCall(message));
                }
            };
            let random = &mut fastrand::Rng::with_seed(seed.wrapping_mul(1009).wrapping_add(index as u64));
            arguments.push(self.array(var, given, self.shape(index, entry, &scalars)?, random)?);
        }
        Ok(arguments)
    }

    /// The declared shape. A pointer's first extent is the least that it needs.
    fn shape(&self, index: usize, entry: Option<&Entry>, scalars: &[Option<Value>]) -> Outcome<Vec<usize>> {
        let (var, zero) = (self.function.params[index], Expr::size(0));
        let variable = &self.function.vars[var];
        let in_entry = |entry: &Entry, var| scalars[entry.params.iter().position(|param| param.var == var)?];
        let size = |(axis, extent): (usize, &Expr)| {
            let size = match entry.and_then(|entry| Some((entry, entry.params[index].array.as_ref()?))) {
                Some((entry, array)) => evaluate_size(&array.shape[axis], |var| in_entry(entry, var)),
                None if *extent == Expr::Length(var) => zero.as_int(),
                None => evaluate_size(extent, |var| self.scalars.get(&var).copied()),
            };
            usize::try_from(size?.max(0)).ok()
        };
        let shape: Option<_> = variable.extents.iter().enumerate().map(size).collect();
        Ok(shape.ok_or(format!("the size of {} does not fit 63 bits, or divides by zero", self.declaration(var)))?)
    }

    fn array(&self, var: VarId, given: Given, mut shape: Vec<usize>, random: &mut fastrand::Rng) -> Outcome<Argument> {
        let (variable, needed) = (&self.function.vars[var], shape.clone());
        let (origin, array) = match given {
            Given::File(path, array) => (path, array),
            Given::Made(contents, rows) => {
                shape[0] = rows.unwrap_or(shape[0]);
                let mut array =
                    Array::zeros(variable.ty, shape).map_err(|error| format!("`{}`: {error}", variable.name))?;
                array.fill(&contents, random);
                (format!("`{}`", variable.name), array)
            }
        };
        // A flattened array may come in any shape.
        let found = if needed.len() == 1 { vec![array.len()] } else { array.shape.clone() };
        let (least, is_pointer) = (needed[0], is_pointer(var, self.function));
        match found.split_first() {
            Some((&rows, inner)) if inner == &needed[1..] && (rows == least || (is_pointer && rows > least)) => {
                Ok(Argument::Array(array, rows as i64))
            }
            _ => {
                let [found, needed] = [&array.shape, &needed].map(|shape| shape_text(shape));
                let (declared, bound) = (self.declaration(var), if is_pointer { "at least " } else { "" });
                Err(format!("{origin} has shape {found}, but {declared} needs {bound}{needed}").into())
            }
        }
    }

    fn declaration(&self, var: VarId) -> String {
        let vars = &self.function.vars;
        let extent = |extent: &Expr| {
            if *extent == Expr::Length(var) { "[]".into() } else { format!("[{}]", extent.display(vars)) }
        };
        format!("`{}{}`", vars[var].name, vars[var].extents.iter().map(extent).collect::<String>())
    }
}

fn scalar(variable: &Variable, text: &str) -> Outcome<Value> {
    let (name, ty) = (&variable.name, variable.ty);
    let value = match (ty, text.to_ascii_lowercase().as_str()) {
        (Type::Bool, "true") => Some(Value::bool(true)),
        (Type::Bool, "false") => Some(Value::bool(false)),
        (Type::F32 | Type::F64, _) => float(text, ty).map(|number| Value::float(ty, number)),
        _ => integer(text).filter(|number| (ty.range().0..=ty.range().1).contains(number)).map(|it| Value::int(ty, it)),
    };
    let range = if ty.is_float() { String::new() } else { format!(", from {} to {}", ty.range().0, ty.range().1) };
    value.ok_or(Failure::WrongCall(format!("{name}={text}: `{name}` is a scalar of type `{}`{range}", ty.c_name())))
}

/// A number that overflows the type is none.
fn float(text: &str, ty: Type) -> Option<f64> {
    let number: f64 = text.parse().or_else(|error| text.strip_suffix('f').map_or(Err(error), str::parse)).ok()?;
    (Value::float(ty, number).as_float().is_finite() || !text.contains(|c: char| c.is_ascii_digit())).then_some(number)
}

/// Decimal, hexadecimal, or exact in scientific notation, with underscores anywhere.
fn integer(text: &str) -> Option<i128> {
    let text = text.replace('_', "");
    let scientific = || text.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && number.abs() < 9e15);
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or_else(|| Some(scientific().filter(|_| text.contains(['e', 'E']))? as i128)),
    }
}

fn given(variable: &Variable, text: &str, terminal: Terminal) -> Outcome<Given> {
    let (name, ty) = (&variable.name, variable.ty);
    let (recipe, rows) =
        match text.rsplit_once('@').and_then(|(recipe, rows)| Some((recipe, integer(rows)?.try_into().ok()?))) {
            Some((recipe, rows)) => (recipe, Some(rows)),
            None => (text, None),
        };
    let is_number = |text: &str| text.parse::<f64>().is_ok() || integer(text).is_some();
    let range =
        recipe.trim_start_matches("sorted:").split_once("..").filter(|(low, high)| is_number(low) && is_number(high));
    let contents = match (recipe, range) {
        ("zeros", _) => Contents::Zeros,
        ("random", _) => Contents::random(ty),
        (_, Some((low, high))) => {
            let wrong = format!("{name}={text}: the range is empty, or not within `{}`", ty.c_name());
            let unsorted = contents_between(low, high, ty).ok_or(Failure::WrongCall(wrong))?;
            if recipe.starts_with("sorted:") { Contents::Sorted(Box::new(unsorted)) } else { unsorted }
        }
        _ if is_number(text) => {
            return Err(Failure::WrongCall(format!(
                "{name}={text}: `{name}` is an array, which is a .npy file, zeros or random"
            )));
        }
        _ => return read_file(variable, text, terminal),
    };
    Ok(Given::Made(contents, rows))
}

fn contents_between(low: &str, high: &str, ty: Type) -> Option<Contents> {
    if ty.is_float() {
        let (low, high) = (float(low, ty)?, float(high, ty)?);
        return (low < high && (high - low).is_finite()).then_some(Contents::Floats(low..high));
    }
    let (low, high) = (integer(low)?, integer(high)?);
    (ty.range().0 <= low && low < high && high <= ty.range().1 + 1).then_some(Contents::Integers(low..high))
}

fn read_file(variable: &Variable, path: &str, terminal: Terminal) -> Outcome<Given> {
    let (name, ty) = (&variable.name, variable.ty);
    let read = File::open(path).map_err(|error| error.to_string()).and_then(|file| npy::read(BufReader::new(file), ty));
    let (array, converted_from) = read.map_err(|error| format!("cannot read `{name}` from {path}: {error}"))?;
    if let Some(stored) = converted_from {
        terminal.note(&format!("{path} holds {stored}, which is converted to `{}` for `{name}`", ty.c_name()));
    }
    Ok(Given::File(path.into(), array))
}
