//! Turns `NAME=VALUE` words into the arguments of a function.

use super::infer::{equations_of, infer_sizes};
use super::results::{given_name, structs_of};
use super::{Failure, Outcome, Terminal};
use crate::exec::{
    Argument, Array, Contents, Structs, Uses, decode, encode, evaluate_size, npy, npy_structs, shape_text,
};
use crate::gpu::Entry;
use crate::ir::{Expr, Function, Origin, Path, Shape, Type, Value, VarId, Variable};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;

pub(super) enum Given {
    File(String, Array),
    /// A recipe such as `random`, with the outermost extent, if the user stated it.
    Made(String, Option<usize>),
}

/// The values that the user gave, and the sizes that follow from them.
pub struct Bindings<'a> {
    pub(super) function: &'a Function,
    scalars: BTreeMap<VarId, Value>,
    pub(super) arrays: BTreeMap<VarId, Given>,
    /// The optional pointers that are `none`.
    pub(super) absent: Vec<Path>,
}

fn is_pointer(var: VarId, function: &Function) -> bool {
    function.vars[var].extents.first() == Some(&Expr::Length(var))
}

impl<'a> Bindings<'a> {
    pub fn parse(function: &'a Function, words: &[(String, String)], terminal: Terminal) -> Outcome<Self> {
        let mut bindings = Self { function, scalars: BTreeMap::new(), arrays: BTreeMap::new(), absent: Vec::new() };
        let (signature, params) = (&function.signature, function.params.iter().copied());
        let is_callers = |var: &VarId| {
            matches!(signature.origin(*var), Some(Origin::Number(_) | Origin::Array(_) | Origin::Position(..)))
        };
        for (name, text) in words {
            let mut optional = signature
                .origins
                .iter()
                .filter_map(|(_, it)| if let Origin::IsGiven(path) = it { Some(path) } else { None });
            if let Some(path) = optional.find(|path| text == "none" && signature.name(path) == *name) {
                bindings.absent.push(path.clone());
                continue;
            }
            let is_extent = |var: &VarId| matches!(signature.origin(*var), Some(Origin::RowLength(..)));
            let mut named = params.clone().filter(|var| is_callers(var) || is_extent(var));
            let Some(var) = named.find(|&param| given_name(function, param) == *name) else {
                let (entry, names) = (&function.name, bindings.names(params.filter(is_callers)));
                return Err(Failure::WrongCall(format!("`{entry}` has no parameter `{name}`; it has {names}")));
            };
            let variable = &Variable { name: name.clone(), ..function.vars[var].clone() };
            let is_half =
                matches!(signature.origin(var), Some(Origin::Number(path)) if *signature.shape(path) == Shape::Half);
            let is_repeated = match variable.is_array() {
                true => bindings.arrays.insert(var, bindings.given(var, variable, text, terminal)?).is_some(),
                false if is_half => {
                    let number = scalar(&Variable { ty: Type::F64, ..variable.clone() }, text)?.as_float();
                    bindings
                        .scalars
                        .insert(var, Value::int(Type::U16, half::f16::from_f64(number).to_bits().into()))
                        .is_some()
                }
                false => bindings.scalars.insert(var, scalar(variable, text)?).is_some(),
            };
            if is_repeated {
                return Err(Failure::WrongCall(format!("`{name}` is given twice")));
            }
        }
        let is_flag = |var: &VarId| matches!(signature.origin(*var), Some(Origin::IsGiven(_)));
        for var in params.filter(|var| !function.vars[*var].is_array() && !is_flag(var)) {
            if let Some(value) = bindings.derived(var, false) {
                bindings.scalars.entry(var).or_insert(value);
            }
        }
        let mut equations = Vec::new();
        for (var, given) in &bindings.arrays {
            let extents = &function.vars[*var].extents;
            match given {
                Given::File(_, array) => equations.extend(equations_of(extents, &array.shape)),
                Given::Made(_, rows) => equations.extend(extents.iter().zip(*rows)),
            }
        }
        infer_sizes(&equations, &mut bindings.scalars);
        Ok(bindings)
    }

    /// Adds the sizes that follow from arrays of these shapes.
    pub fn with_shapes(mut self, shapes: &[(String, Vec<usize>)]) -> Outcome<Self> {
        let (function, mut equations) = (self.function, Vec::new());
        for (name, shape) in shapes {
            let is_named = |var: &&VarId| function.vars[**var].is_array() && given_name(function, **var) == *name;
            let Some(&array) = function.params.iter().find(is_named) else {
                return Err(Failure::WrongCall(format!("`{}` has no array `{name}`", function.name)));
            };
            let extents = &function.vars[array].extents;
            // The last extent of an array of structs runs over one of them.
            let is_whole = structs_of(function, array).is_some() && shape.len() + 1 == extents.len();
            equations.extend(equations_of(&extents[..extents.len() - usize::from(is_whole)], shape));
        }
        infer_sizes(&equations, &mut self.scalars);
        Ok(self)
    }

    /// For a size that is read from an array, that array's.
    fn name(&self, var: VarId) -> String {
        match self.function.signature.origin(var) {
            Some(Origin::Element(array, _)) => self.name(self.function.signature.owner(*array)),
            _ => given_name(self.function, var),
        }
    }

    fn names(&self, vars: impl Iterator<Item = VarId>) -> String {
        vars.map(|var| format!("`{}`", self.name(var))).collect::<Vec<_>>().join(", ")
    }

    /// One for each parameter, and none for an array. A scalar that `default` does not give a value must have one.
    pub fn scalars(
        &self,
        entry: Option<&Entry>,
        default: impl Fn(Type) -> Option<Value>,
    ) -> Outcome<Vec<Option<Value>>> {
        let (vars, params) = (&self.function.vars, self.function.params.iter().copied());
        let signature = &self.function.signature;
        let is_absent = |var: VarId| {
            let path = signature.origin(var)?.path()?;
            self.absent
                .iter()
                .any(|it| it.param == path.param && path.steps.starts_with(&it.steps))
                .then(|| Value::int(vars[var].ty, 0))
        };
        let known =
            |var: VarId| self.scalars.get(&var).copied().or_else(|| self.derived(var, true)).or_else(|| is_absent(var));
        let usual = |var: VarId| known(var).or(default(vars[var].ty)).filter(|_| !vars[var].is_array());
        let needed = |var| self.needed_extent(var, entry?, &|at| usual(self.function.params[at]));
        let value = |var: VarId| known(var).or_else(|| needed(var)).or_else(|| usual(var));
        let missing: Vec<_> = params.clone().filter(|&var| !vars[var].is_array() && value(var).is_none()).collect();
        let Some(&first) = missing.first() else { return Ok(params.map(value).collect()) };
        let mut message =
            format!("no value for {}: write it as {}=VALUE", self.names(missing.iter().copied()), self.name(first));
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
        let is_open = |var| is_pointer(var, self.function) && !is_sized(self.function.signature.owner(var));
        let is_extent = |var| matches!(self.function.signature.origin(var), Some(Origin::RowLength(..)));
        self.function.params.iter().any(|&var| is_open(var) || (is_extent(var) && !self.scalars.contains_key(&var)))
    }

    /// Makes and checks the arrays. One that was not given is random if `invents_inputs`. Otherwise it must be one
    /// that the function writes, and is zeros.
    pub fn arguments(mut self, entry: Option<&Entry>, seed: u64, invents_inputs: bool) -> Outcome<Vec<Argument>> {
        let (function, signature) = (self.function, &self.function.signature);
        let random = |index: usize| fastrand::Rng::with_seed(seed.wrapping_mul(1009).wrapping_add(index as u64));
        for (var, origin) in &signature.origins {
            match origin {
                Origin::IsGiven(_) => self.scalars.extend(self.derived(*var, invents_inputs).map(|it| (*var, it))),
                Origin::Element(array, at) if !self.scalars.contains_key(var) => {
                    let index = function.params.iter().position(|it| it == array).unwrap_or(0);
                    let size = self.made_size(*array, *at as usize, invents_inputs, &mut random(index))?;
                    self.scalars.extend(size.map(|it| (*var, it)));
                }
                _ => {}
            }
        }
        let scalars = self.scalars(entry, |_| None)?;
        self.scalars.extend(function.params.iter().zip(&scalars).filter_map(|(&var, value)| Some((var, (*value)?))));
        let mut arguments = Vec::new();
        for (index, (&var, uses)) in function.params.iter().zip(Uses::of(function)).enumerate() {
            if let Some(value) = scalars[index] {
                arguments.push(Argument::Scalar(value));
                continue;
            }
            if signature.owner(var) != var {
                arguments.push(Argument::Fields(
                    function.params.iter().position(|&it| it == signature.owner(var)).unwrap_or(0),
                ));
                continue;
            }
            let (name, path) = (self.name(var), signature.pointer(var).map(|(path, _)| path));
            let is_null = |(flag, origin): &(VarId, Origin)| {
                matches!(origin, Origin::IsGiven(own) if Some(own) == path) && !self.scalars[flag].is_true()
            };
            let sizes: Vec<_> = signature
                .origins
                .iter()
                .filter_map(|(size, origin)| match origin {
                    Origin::Element(array, at) if signature.owner(*array) == var => {
                        Some((*at as usize, self.scalars[size]))
                    }
                    _ => None,
                })
                .collect();
            let initial =
                self.initial(var).filter(|_| path.is_some()).map(|values| listed(values, function.vars[var].ty));
            let given = match self.arrays.remove(&var) {
                Some(given) => given,
                None if signature.origins.iter().any(is_null) => {
                    let mut shape = self.shape(index, entry, &scalars)?;
                    shape[0] = 0;
                    arguments.push(Argument::Array(Array::zeros(function.vars[var].ty, shape)?, 0));
                    continue;
                }
                None if initial.is_some() => {
                    let shape = self.shape(index, entry, &scalars)?;
                    Given::File(
                        "its initializer".into(),
                        Array { shape, ..initial.unwrap_or_else(|| listed(&[], Type::U8)) },
                    )
                }
                None if invents_inputs && uses.is_read => Given::Made("random".into(), None),
                None if uses.is_written || !uses.is_read || !sizes.is_empty() => Given::Made("zeros".into(), None),
                None => {
                    let message =
                        format!("no value for `{name}`: write {name}=FILE.npy, {name}=zeros or {name}=random");
                    return Err(Failure::WrongCall(message));
                }
            };
            let mut shape = self.shape(index, entry, &scalars)?;
            for (other, _) in
                function.params.iter().enumerate().filter(|&(_, &it)| it != var && signature.owner(it) == var)
            {
                shape[0] = shape[0].max(self.shape(other, entry, &scalars)?[0]);
            }
            let mut argument = self.array(var, given, shape, &mut random(index))?;
            for (at, size) in sizes {
                let (Argument::Array(array, _), bytes) = (&mut argument, size.ty().bytes() as usize) else { continue };
                let cell =
                    array.bytes.get_mut(at * bytes..(at + 1) * bytes).ok_or(format!("`{name}` has no element {at}"))?;
                cell.copy_from_slice(&encode(size)[..bytes]);
            }
            arguments.push(argument);
        }
        Ok(arguments)
    }

    /// The element that a size is read from, in an array that is still to be made.
    fn made_size(
        &self,
        array: VarId,
        at: usize,
        invents_inputs: bool,
        random: &mut fastrand::Rng,
    ) -> Outcome<Option<Value>> {
        let variable = &self.function.vars[array];
        let recipe = match self.arrays.get(&self.function.signature.owner(array)) {
            Some(Given::Made(recipe, _)) => recipe,
            None if invents_inputs => "random",
            _ => return Ok(None),
        };
        let length = evaluate_size(&Expr::product(Type::I64, variable.extents.iter().map(Expr::widened)), |var| {
            self.scalars.get(&var).copied()
        });
        let mut made = Array::zeros(variable.ty, vec![length.map_or(0, |it| it.max(0) as usize).max(at + 1)])?;
        made.fill(&contents(recipe, variable.ty)?, random);
        Ok(Some(decode(variable.ty, &made.bytes[at * variable.ty.bytes() as usize..])))
    }

    fn given(&self, var: VarId, variable: &Variable, text: &str, terminal: Terminal) -> Outcome<Given> {
        let is_own = |(_, origin): &(VarId, Origin)| matches!(origin, Origin::Element(array, _) if *array == var);
        let is_short = variable.extents == [Expr::Length(var)]
            || variable.extents[0].as_int().is_some() && variable.extents.len() == 1;
        let structs = structs_of(self.function, var);
        if text.split(',').all(is_number)
            && structs.is_none()
            && (is_short || text.contains(',') || self.function.signature.origins.iter().any(is_own))
        {
            let values = text.split(',').map(|number| scalar(variable, number)).collect::<Outcome<Vec<_>>>()?;
            return Ok(Given::File(format!("{}={text}", variable.name), listed(&values, variable.ty)));
        }
        given(variable, structs, text, terminal)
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
            Given::Made(recipe, rows) => {
                shape[0] = rows.unwrap_or(shape[0]);
                let mut array =
                    Array::zeros(variable.ty, shape).map_err(|error| format!("`{}`: {error}", variable.name))?;
                match structs_of(self.function, var).filter(|_| recipe != "zeros") {
                    Some(structs) => structs.fill(&mut array, |ty| contents(&recipe, ty), random)?,
                    None => array.fill(&contents(&recipe, variable.ty)?, random),
                }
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
        format!("`{}{}`", self.name(var), vars[var].extents.iter().map(extent).collect::<String>())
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

fn listed(values: &[Value], ty: Type) -> Array {
    let bytes = values.iter().flat_map(|&value| encode(value).into_iter().take(ty.bytes() as usize)).collect();
    Array { ty, shape: vec![values.len()], bytes }
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok() || integer(text).is_some()
}

fn range_of(recipe: &str) -> Option<(&str, &str)> {
    recipe.trim_start_matches("sorted:").split_once("..").filter(|(low, high)| is_number(low) && is_number(high))
}

fn contents(recipe: &str, ty: Type) -> Result<Contents, String> {
    let Some((low, high)) = range_of(recipe) else {
        return Ok(if recipe == "zeros" { Contents::Zeros } else { Contents::random(ty) });
    };
    let unsorted =
        contents_between(low, high, ty).ok_or(format!("the range is empty, or not within `{}`", ty.c_name()))?;
    Ok(if recipe.starts_with("sorted:") { Contents::Sorted(Box::new(unsorted)) } else { unsorted })
}

fn given(variable: &Variable, structs: Option<Structs>, text: &str, terminal: Terminal) -> Outcome<Given> {
    let name = &variable.name;
    let (recipe, rows) =
        match text.rsplit_once('@').and_then(|(recipe, rows)| Some((recipe, integer(rows)?.try_into().ok()?))) {
            Some((recipe, rows)) => (recipe, Some(rows)),
            None => (text, None),
        };
    if is_number(text) {
        let message = format!("{name}={text}: `{name}` is an array, which is a .npy file, zeros or random");
        return Err(Failure::WrongCall(message));
    }
    if !["zeros", "random"].contains(&recipe) && range_of(recipe).is_none() {
        return read_file(variable, structs, text, terminal);
    }
    if structs.is_none() {
        contents(recipe, variable.ty).map_err(|reason| Failure::WrongCall(format!("{name}={text}: {reason}")))?;
    }
    Ok(Given::Made(recipe.into(), rows))
}

fn contents_between(low: &str, high: &str, ty: Type) -> Option<Contents> {
    if ty.is_float() {
        let (low, high) = (float(low, ty)?, float(high, ty)?);
        return (low < high && (high - low).is_finite()).then_some(Contents::Floats(low..high));
    }
    let (low, high) = (integer(low)?, integer(high)?);
    (ty.range().0 <= low && low < high && high <= ty.range().1 + 1).then_some(Contents::Integers(low..high))
}

fn read_file(variable: &Variable, structs: Option<Structs>, path: &str, terminal: Terminal) -> Outcome<Given> {
    let (name, ty) = (&variable.name, variable.ty);
    let read = File::open(path).map_err(|error| error.to_string()).and_then(|file| match structs {
        Some(structs) => npy_structs::read(BufReader::new(file), structs, ty).map(|array| (array, None)),
        None => npy::read(BufReader::new(file), ty),
    });
    let (array, converted_from) = read.map_err(|error| format!("cannot read `{name}` from {path}: {error}"))?;
    if let Some(stored) = converted_from {
        terminal.note(&format!("{path} holds {stored}, which is converted to `{}` for `{name}`", ty.c_name()));
    }
    Ok(Given::File(path.into(), array))
}
