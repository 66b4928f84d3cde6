//! Writes the C that takes a region's variables apart into the arguments of its launcher.

use super::expr::{c_type, exact, variable};
use crate::analysis::effects::VarSet;
use crate::gpu::{Entry, Param};
use crate::ir::{Expr, Origin, Path, Reach, Shape, Signature, Type, VarId};
use crate::sema::Root;
use std::collections::BTreeMap;

/// What the run-time library works out for a launcher, and what it must know for that.
#[derive(Default)]
pub struct Extras {
    /// Parameters, each with its array.
    pub lengths: BTreeMap<VarId, VarId>,
    pub first_columns: BTreeMap<VarId, VarId>,
    /// The arrays whose length the kernels use.
    pub open: VarSet,
    pub needs_even_rows: bool,
}

/// How a region's arguments get to the run-time library, and its results back, as pieces of C.
#[derive(Default)]
pub struct Passing {
    /// At the region: the copies of its scalars, the list of addresses, and the way back from the copies.
    pub copies: String,
    pub addresses: String,
    pub write_back: String,
    /// Declares a variable for each parameter.
    pub reads: String,
    pub parameters: Vec<String>,
    pub arguments: String,
    pub cells: Vec<String>,
    pub results: String,
    pub needs_even_rows: bool,
}

struct Unpacker<'a> {
    entry: &'a Entry,
    signature: &'a Signature,
    roots: &'a [(Root, bool)],
    extras: &'a Extras,
    /// The numbers and pointers that are touched on the host, each with whether it is written.
    cells: BTreeMap<Path, bool>,
}

/// `None` for sizes that only the launcher can compute.
pub fn passing(entry: &Entry, roots: &[(Root, bool)], extras: &Extras) -> Option<Passing> {
    let signature = &*entry.signature;
    let mut unpacker = Unpacker { entry, signature, roots, extras, cells: BTreeMap::new() };
    let mut passing = Passing { needs_even_rows: extras.needs_even_rows, ..Passing::default() };
    for (at, param) in entry.params.iter().enumerate() {
        let description = match signature.origin(param.var) {
            Some(origin) => unpacker.unpack(at, param, origin, &mut passing)?,
            None if extras.lengths.contains_key(&param.var) => {
                format!("__loopc_extent, {}, 0", unpacker.position(extras.lengths[&param.var])?)
            }
            None => format!("__loopc_first_column, {}", unpacker.position(*extras.first_columns.get(&param.var)?)?),
        };
        passing.parameters.push(format!("{{{description}}}"));
    }
    for (path, is_written) in &unpacker.cells {
        passing.cells.push(format!(
            "{{{}, {}, {}}}",
            unpacker.address(path),
            signature.shape(path).bytes(),
            u8::from(*is_written)
        ));
    }
    for (at, (root, is_address)) in roots.iter().enumerate() {
        let copy = format!("__loopc_copy{at}");
        let is_used = unpacker.cells.keys().any(|path| path.param == at) || *is_address;
        passing.addresses += &match root {
            Root::Local(name, true) if is_used => {
                passing.copies += &format!("__typeof__({name}) {copy} = {name}; ");
                passing.write_back.extend(is_address.then(|| format!("{name} = {copy}, ")));
                format!("(char *)&{copy}, ")
            }
            Root::Local(name, _) if is_used => format!("(char *)&{name}, "),
            Root::Extent(name, depth) => {
                let array = "*".repeat(*depth) + name;
                let extent = format!("sizeof *{array} ? sizeof {array} / sizeof *{array} : 0");
                passing.copies += &format!("long {copy} = {extent}; if ({copy} >> 31) {copy} = 0; ");
                format!("(char *)&{copy}, ")
            }
            _ => "0, ".into(),
        };
    }
    Some(passing)
}

impl Unpacker<'_> {
    fn position(&self, var: VarId) -> Option<usize> {
        self.entry.params.iter().position(|param| param.var == var)
    }

    fn root(&self, param: usize) -> String {
        match &self.roots[param].0 {
            Root::Global(name) => format!("(char *)&{name}"),
            _ => format!("__loopc_roots[{param}]"),
        }
    }

    /// Whether the path is no place in memory, but the address of a variable.
    fn is_address(&self, path: &Path) -> bool {
        path.steps.is_empty() && self.roots[path.param].1
    }

    fn address(&self, path: &Path) -> String {
        let steps = self.signature.walk(path).skip(self.roots[path.param].1.into());
        steps.fold(self.root(path.param), |address, (shape, step)| match shape {
            Shape::Pointer(_) => format!("__loopc_follow({address})"),
            Shape::Record(record) => format!("__loopc_past({address}, {})", record.fields[step as usize].offset),
            _ => format!("__loopc_past({address}, {})", u64::from(step) * shape.part(step).bytes()),
        })
    }

    /// The address, once the cells on the way are noted.
    fn touch(&mut self, path: &Path, is_written: bool) -> String {
        for length in 0..path.steps.len() {
            let before = Path { param: path.param, steps: path.steps[..length].into() };
            if self.signature.shape(&before).as_pointer().is_some() && !self.is_address(&before) {
                self.cells.entry(before).or_default();
            }
        }
        *self.cells.entry(path.clone()).or_default() |= is_written;
        self.address(path)
    }

    fn pointer(&mut self, path: &Path) -> String {
        if self.is_address(path) {
            self.root(path.param)
        } else {
            format!("__loopc_follow({})", self.touch(path, false))
        }
    }

    fn size(&self, size: &Expr) -> Option<String> {
        exact(size, &|var| match self.signature.origin(var) {
            // The library wants the columns as the source counts them.
            None => self.extras.first_columns.contains_key(&var).then(|| "0".into()),
            Some(Origin::RowLength(..)) => None,
            Some(_) => Some(variable(var)),
        })
    }

    /// Returns the members of its `__loopc_parameter`.
    fn unpack(&mut self, at: usize, param: &Param, origin: &Origin, passing: &mut Passing) -> Option<String> {
        let (own, argument, ty) =
            (variable(param.var), format!("__loopc_arguments[{at}]"), self.entry.vars[param.var].ty);
        let loaded = |address: String| format!("0; __loopc_move(&{own}, {address}, sizeof {own})");
        let value = match origin {
            Origin::Array(_) | Origin::Fields(_) => return self.array(at, param, passing),
            Origin::Number(path) => loaded(self.touch(path, false)),
            Origin::IsGiven(path) => format!("{} != 0", self.pointer(path)),
            Origin::AreSame(a, b) => format!("{} == {}", variable(*a), variable(*b)),
            Origin::Element(array, index) => {
                loaded(format!("__loopc_past({}, {})", variable(*array), index * i64::from(ty.bytes())))
            }
            Origin::Position(path, array) => {
                let base = &self.entry.vars[*array];
                let row = Expr::product(Type::I64, base.extents[1..].iter().map(Expr::widened)) * base.ty.bytes();
                format!(
                    "((long){} - (long){}) / {}",
                    self.pointer(path),
                    variable(*array),
                    self.size(&row.greatest(1))?
                )
            }
            Origin::RowLength(path, axis) => {
                let table = self.signature.origins.iter().find(|(_, it)| *it == Origin::Array(path.clone()))?.0;
                passing.reads += &format!("long {own} = 1;\n");
                return Some(format!("__loopc_extent, {}, {axis}", self.position(table)?));
            }
            Origin::Output(path) => {
                passing.results += &format!("__loopc_move(__loopc_to{at}, {argument}.value.bytes, {});\n", ty.bytes());
                passing.arguments += &format!("char *const __loopc_to{at} = {};\n", self.touch(path, true));
                return Some("__loopc_result".into());
            }
            Origin::Choice(path, sources) => {
                let sources: Vec<_> = sources.iter().map(|source| self.pointer(source)).collect();
                passing.arguments += &format!(
                    "char *const __loopc_to{at} = {}, *const __loopc_from{at}[] = {{{}}};\n",
                    self.touch(path, true),
                    sources.join(", ")
                );
                passing.results +=
                    &format!("__loopc_move(__loopc_to{at}, &__loopc_from{at}[(int){argument}.value.count], 8);\n");
                return Some("__loopc_result".into());
            }
        };
        passing.reads += &format!("{} {own} = {value};\n", c_type(ty));
        passing.arguments += &format!("__loopc_move({argument}.value.bytes, &{own}, sizeof {own});\n");
        Some("__loopc_scalar".into())
    }

    fn array(&mut self, at: usize, param: &Param, passing: &mut Passing) -> Option<String> {
        let (entry, signature) = (self.entry, self.signature);
        let (own, argument, ty) = (variable(param.var), format!("__loopc_arguments[{at}]"), entry.vars[param.var].ty);
        let ((path, pointer), array) = (signature.pointer(param.var)?, param.array.as_ref()?);
        passing.reads += &format!("char *const {own} = {};\n", self.pointer(path));
        passing.arguments += &format!("{argument}.value.address = {own};\n");
        let Reach::Rows(depth) = pointer.reach else {
            let row = Expr::product(Type::Size, array.shape[1..].to_vec()) * ty.bytes();
            passing.arguments += &format!(
                "{argument}.rows = {}, {argument}.row_bytes = {};\n",
                self.size(&array.shape[0])?,
                self.size(&row)?
            );
            let (is_written, is_open) = (u8::from(array.is_written), u8::from(self.extras.open.contains(&param.var)));
            return Some(format!("__loopc_array, 0, 0, {is_written}, {is_open}, {}", ty.bytes()));
        };
        let owner = signature.owner(param.var);
        if owner != param.var {
            return Some(format!("__loopc_same, {}", self.position(owner)?));
        }
        (depth <= 3 && array.used_rows.len() == depth).then_some(())?;
        passing.arguments += &format!("{argument}.row_bytes = {};\n", pointer.to.bytes());
        for (number, end) in array.used_rows.iter().flat_map(|range| [&range.start, &range.end]).enumerate() {
            passing.arguments += &format!("{argument}.ends[{number}] = {};\n", self.size(end)?);
        }
        let views = entry.params.iter().filter(|it| signature.owner(it.var) == owner);
        let grain = views.map(|it| entry.vars[it.var].ty.bytes()).min()?;
        Some(format!("__loopc_table, 0, {depth}, {}, 0, {grain}", u8::from(entry.writes(owner))))
    }
}
