//! From what a Python caller passes to the plan's parameters, and back.

use super::convention::{Elements, Key, keys, may_be_absent, returned};
use super::expr::{Expressions, type_code};
use super::string;
use crate::gpu::Entry;
use crate::ir::{Origin, Path, Role, Shape, VarId};

pub struct Unpacker<'a> {
    pub entry: &'a Entry,
    pub exprs: &'a Expressions<'a>,
    /// Of the caller's parameters.
    pub names: &'a [String],
}

impl Unpacker<'_> {
    /// The root, and a key for each step.
    fn arguments(&self, path: &Path) -> String {
        let key = |key| match key {
            Key::Field(name) => format!(", {}", string(name)),
            Key::Index(index) => format!(", {index}"),
        };
        self.names[path.param].clone() + &keys(&self.entry.signature, path).map(key).collect::<String>()
    }

    fn read(&self, path: &Path) -> String {
        let (arguments, is_optional) = (self.arguments(path), may_be_absent(&self.entry.signature, path));
        match arguments == self.names[path.param] {
            true => arguments,
            false => format!(
                "_part({}, {arguments}{})",
                string(&self.names[path.param]),
                if is_optional { ", optional=True" } else { "" }
            ),
        }
    }

    /// What a scalar is before it is checked, unless the caller passes it itself.
    pub fn scalar(&self, var: VarId) -> Option<String> {
        let signature = &self.entry.signature;
        let array = |var: &VarId| self.exprs.array(*var);
        Some(match signature.origin(var).filter(|_| !signature.is_passed_itself(var))? {
            Origin::Number(path) if *signature.shape(path) == Shape::Half => {
                format!("_half_bits({} or 0)", self.read(path))
            }
            Origin::Number(path) | Origin::Position(path, _) => match self.read(path) {
                value if value.ends_with("optional=True)") => value + " or 0",
                value => value,
            },
            Origin::IsGiven(path) => format!("{} is not None", self.read(path)),
            Origin::AreSame(a, b) => format!("{}.address == {}.address", array(a), array(b)),
            Origin::RowLength(path, axis) => {
                let (table, _) = signature.origins.iter().find(|(_, it)| *it == Origin::Array(path.clone()))?;
                format!("{}.extent({axis}, {})", array(table), self.entry.vars[*table].extents.len())
            }
            Origin::Element(source, at) => {
                format!("_element(stream, {}, {at}, {})", array(source), type_code(self.entry.vars[var].ty))
            }
            _ => return None,
        })
    }

    /// The `_Array` of an array of the caller's.
    pub fn array(&self, var: VarId, is_written: &str) -> Option<String> {
        let (signature, variable) = (&self.entry.signature, &self.entry.vars[var]);
        let (path, pointer) = signature.pointer(var)?;
        let (name, owner) = (
            if path.steps.is_empty() { self.names[path.param].clone() } else { signature.name(path) },
            self.read(path),
        );
        let checked = match Elements::of(&pointer.to) {
            Elements::Numbers(dtype) => format!("_Array(\"{name}\", {owner}, \"{dtype}\", is_written={is_written})"),
            Elements::Structs { numbers, bytes } => {
                let numbers: Vec<_> = numbers.iter().map(|(offset, code)| format!("({offset}, \"{code}\")")).collect();
                let (numbers, width) = (numbers.join(", "), variable.ty.bytes());
                format!("_structs(\"{name}\", {owner}, [{numbers}], {bytes}, {width}, is_written={is_written})")
            }
        };
        let is_optional = pointer.is_optional || owner.ends_with("optional=True)");
        Some(if is_optional { format!("_Array.none(\"{name}\") if {owner} is None else {checked}") } else { checked })
    }

    /// The lines before the plan, those after it, and those after the call has ended.
    pub fn outputs(&self) -> [Vec<String>; 3] {
        let (signature, [mut before, mut after, mut last]) = (&self.entry.signature, <[Vec<String>; 3]>::default());
        let mut results = Vec::new();
        for (var, origin) in &signature.origins {
            let (name, cell, Origin::Output(path) | Origin::Choice(path, _)) =
                (self.exprs.name(*var), self.exprs.array(*var), origin)
            else {
                continue;
            };
            let is_half = *signature.shape(path) == Shape::Half;
            let mut value = format!(
                "call.fetch({cell}.address, {})",
                if is_half { "\"e\"".into() } else { type_code(self.entry.vars[*var].ty) }
            );
            if let Origin::Choice(_, sources) = origin {
                value = format!("[{}][{value}]", sources.iter().map(|it| self.read(it)).collect::<Vec<_>>().join(", "));
            }
            before.push(format!("{cell} = call.output()"));
            after.push(format!("{name}: Any = {value}"));
            match signature.params[path.param].role {
                Role::Result => results.push((path.steps[1..].to_vec(), name)),
                _ => last.push(format!("_set_part({name}, {})", self.arguments(path))),
            }
        }
        last.extend(returned(signature).map(|shape| format!("return {}", literal(shape, &mut Vec::new(), &results))));
        [before, after, last]
    }
}

/// A struct is a dictionary.
fn literal(shape: &Shape, steps: &mut Vec<u32>, values: &[(Vec<u32>, &str)]) -> String {
    let mut part = |step: u32| {
        steps.push(step);
        (literal(shape.part(step), steps, values), steps.pop()).0
    };
    match shape {
        Shape::Complex(_) => format!("complex({}, {})", part(0), part(1)),
        Shape::List(_, length) => format!("[{}]", (0..*length as u32).map(part).collect::<Vec<_>>().join(", ")),
        Shape::Record(record) => {
            format!(
                "{{{}}}",
                (0..)
                    .zip(&record.fields)
                    .map(|(at, it)| format!("{}: {}", string(&it.name), part(at)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        _ => values.iter().find(|(own, _)| own == steps).map_or("None", |(_, name)| name).into(),
    }
}
