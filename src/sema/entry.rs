//! Entry points and their parameters.
//!
//! How to lower an early statement can depend on a later one, which may give a pointer another target or show that a
//! struct is one of an array. So the body is lowered again until a pass learns nothing new. Most take one or three.

use super::checker::{Checker, Entry, Pass};
use super::expression::Operand;
use super::inline::Definition;
use super::names::Symbol;
use super::objects::{Home, Source};
use super::places::{Place, Step, Target};
use super::transfer::Write;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Diagnostic, Severity, Span};
use crate::ir::{Block, Expr, Function, Type};
use crate::limits;
use crate::syntax::ItemId;
use crate::syntax::ast::{Identifier, Layer, Typed};

impl<'a> Checker<'a> {
    /// The function that `--function` names. Nothing that it does not use is looked at.
    pub fn selected_entry(&mut self, name: &str) -> Checked<Function> {
        let unit = self.unit;
        let first = unit.ids().find(|&id| unit.function_name(id).is_some_and(|found| **found == *name));
        let Some(id) = first.map(|id| self.definition(name, id).map(|_| id)).transpose()? else {
            unit.check_brackets().or_else(|error| self.fail(error))?;
            let names = || unit.ids().filter_map(|id| Some(&**unit.function_name(id)?));
            let error = Diagnostic::error(format!("the file defines no function `{name}`")).suggest(name, names());
            let listed: Vec<_> = names().take(20).map(|name| format!("`{name}`")).collect();
            return self.fail(if listed.is_empty() {
                error
            } else {
                error.note(format!("it defines {}", listed.join(", ")))
            });
        };
        let definition = self.function(id)?;
        self.entry_point(&definition)
    }

    /// Every `void` function that is not `static`. The rest of the file is checked too.
    pub fn all_entries(&mut self, is_users: &dyn Fn(ItemId) -> bool) -> Checked<Vec<Function>> {
        let (mut entries, mut helpers) = (Vec::new(), Vec::new());
        for id in self.unit.ids().filter(|&id| is_users(id)) {
            match self.unit.function_name(id) {
                Some(name) if self.is_entry(id, name).unwrap_or(false) => {
                    entries.extend(self.function(id).and_then(|definition| self.entry_point(&definition)));
                }
                Some(name) => helpers.push((id, name)),
                None if self.file_scope.contains_key(&id) => {}
                None => self.check_declaration_item(id)?,
            }
            self.log.may_go_on()?;
        }
        for &(id, _) in helpers.iter().rev() {
            if !self.inlined.contains(&id) {
                self.function(id)
                    .and_then(|definition| self.check_helper(&definition))
                    .or_else(|_| self.log.may_go_on())?;
            }
        }

        if let Some(error) = self.log.last_error().filter(|_| helpers.iter().any(|(_, name)| ***name == *"main")) {
            error.notes.push("help: `--function NAME` compiles one function and skips the rest, such as `main`".into());
        }
        self.log.is_clean()?;
        if entries.is_empty() {
            let mut error =
                Diagnostic::error("the file has no entry point, which is a `void` function that is not `static`");
            if let Some(&(id, name)) = helpers.iter().rfind(|(_, name)| ***name != *"main") {
                let is_void = self.function(id).and_then(|definition| self.returns_void(&definition))?;
                let advice = if is_void {
                    format!("drop `static`, or pass `--function {name}`")
                } else {
                    format!("pass `--function {name}`")
                };
                error = error.label(self.unit.span_of(id, name), "this is only a helper").help(advice);
            }
            return self.fail(error);
        }
        Ok(entries)
    }

    fn is_entry(&mut self, id: ItemId, name: &str) -> Checked<bool> {
        self.definition(name, id)?;
        let definition = self.function(id)?;
        let is_static = self.unit.is_private(name, id);
        Ok(!is_static && name != "main" && self.returns_void(&definition)?)
    }

    fn returns_void(&mut self, definition: &Definition<'a>) -> Checked<bool> {
        Ok(self.in_frame(definition.frame(), |this| this.result_type(definition))?.is_void())
    }

    fn entry_point(&mut self, definition: &Definition<'a>) -> Checked<Function> {
        if definition.is_variadic {
            return self.refuse(
                definition.name.span,
                "a variable number of arguments is not supported",
                "pass an array",
            );
        }
        let body = self.lower(definition, true)?;
        self.finish(definition.name, body)
    }

    /// Looks for errors in a helper that nothing calls. What would be left out of it is no news.
    fn check_helper(&mut self, definition: &Definition<'a>) -> Checked<()> {
        let before = self.log.clone();
        self.lower(definition, false)?;
        *self.log = before;
        Ok(())
    }

    fn lower(&mut self, definition: &Definition<'a>, keeps_result: bool) -> Checked<Block> {
        (self.entry, self.pass) = (Entry::default(), Pass { number: self.pass.number + 1, ..Pass::default() });
        self.in_frame(definition.frame(), |this| {
            let result_type = this.result_type(definition)?;
            for (position, &(name, typed)) in definition.parameters.iter().enumerate() {
                let symbol = this.parameter(name, typed, position);
                this.declare(name, symbol.map(Symbol::Object));
                this.log.may_go_on()?;
            }
            this.until_settled(definition.name.span, |this| {
                definition.parameters.iter().try_for_each(|(name, _)| this.copy_if_changed(name))?;
                let result = this.body(definition, &result_type)?;
                if keeps_result { this.give_result(result, &result_type, definition.name.span) } else { Ok(()) }
            })
        })
    }

    /// Runs passes over a body whose inputs are declared, and gives the statements of the last.
    pub fn until_settled(&mut self, span: Span, lower: impl Fn(&mut Self) -> Checked<()>) -> Checked<Block> {
        let (log, operations, elements) = (self.log.clone(), self.operations, self.initialized_elements);
        self.file_diagnostics.clear();
        for count in 1.. {
            self.pass = Pass { number: self.pass.number + 1, ..Pass::default() };
            self.frame.unknown.clear();
            let body = self.in_scope(|this| this.block_of(&lower));
            self.join_compared();
            if !self.pass.has_learned {
                return self.log.is_clean().and(body);
            }
            self.within_limit(limits::PASSES, count, span)?;
            (*self.log, self.initialized_elements) = (log.clone(), elements);
            // Earlier passes count in part, so that many long ones end soon.
            self.operations = operations + (self.operations - operations) / 2;
            for diagnostic in self.file_diagnostics.clone() {
                if diagnostic.severity == Severity::Error {
                    _ = self.log.error(diagnostic)
                } else {
                    self.log.warn(diagnostic)
                }
            }
        }
        unreachable!("the limit ends the passes")
    }

    fn parameter(&mut self, name: &Identifier, typed: &Typed, position: usize) -> Checked<Place> {
        self.within_limit(limits::PARAMETERS, position + 1, typed.span)?;
        let ty = self.parameter_type(typed).inspect_err(|_| self.advise_on_order(name))?;
        // Few languages can pass a `_Float16`, and a `float` holds any.
        self.entry.halves.extend(matches!(*ty.kind, Kind::Half).then(|| name.text.clone()));
        self.add_parameter(name, if matches!(*ty.kind, Kind::Half) { Type::F32.into() } else { ty }, position)
    }

    /// Memory that the function allocates and returns is an array of the caller's. Any other pointer is a position.
    fn give_result(&mut self, mut result: Operand, ty: &CType, span: Span) -> Checked<()> {
        let mut ty = ty.clone();
        if let Operand::Pointer(place) = &result {
            let mut objects: Vec<_> = place.targets().filter_map(Target::object).collect();
            objects.dedup();
            let index = |target: &Target| match target {
                Target::At(_, steps) if steps.len() > 1 => None,
                _ => Some(target.steps().first().and_then(Step::index).map_or(Expr::int(Type::I64, -1), Expr::widened)),
            };
            let indices = place.targets().map(index).collect::<Option<Vec<_>>>().filter(|_| objects.len() <= 1);
            let is_new = |id: &&usize| self.pass.allocations.contains_key(id) && !self.objects[**id].ty.has_pointers();
            let is_start = place.targets().all(|target| target.indices().all(|it| it.as_int() == Some(0)));
            match (indices, objects.first().filter(is_new)) {
                (Some(_), Some(&id)) if is_start => {
                    self.pass.has_learned |= self.objects[id].source.replace(Source::Result).is_none();
                    (self.objects[id].home, self.objects[id].name) = (Home::Device, "result".into());
                    return Ok(());
                }
                (Some(indices), None) if objects.iter().all(|&id| self.objects[id].home == Home::Device) => {
                    (result, ty) = (Operand::Value(place.choose(indices)), Type::I64.into());
                }
                _ => {
                    let message = "this function returns a pointer that is neither new memory nor a place in one array";
                    return self.refuse(
                        span,
                        message,
                        "let the caller pass the memory, and return a number or nothing",
                    );
                }
            }
        }
        if matches!(result, Operand::Void) {
            return Ok(());
        }
        if ty.has_pointers() {
            return self.refuse(
                span,
                "this function returns a struct with pointers",
                "let the caller pass the struct, with its arrays",
            );
        }
        let name = Identifier { text: "result".into(), span };
        let place = self.global(&super::inputs::Global {
            name,
            ty,
            item: self.frame.item,
            source: Source::Result,
            initial: None,
        })?;
        self.store(&place, result, Write::Result, span)
    }

    /// Explains `void f(float A[n], int n)`.
    fn advise_on_order(&mut self, array: &Identifier) {
        let Some(Layer::Function { parameters, .. }) =
            self.frame.function.and_then(|function| function.signature.declarator.layers.first())
        else {
            return;
        };
        let mut names = parameters.iter().filter_map(|parameter| parameter.declarator.name.as_ref());
        if let Some(later) = names.find(|name| self.frame.unknown.remove(&name.text))
            && let Some(error) = self.log.last_error()
        {
            error.notes = vec![format!("help: move the parameter `{}` in front of `{}`", later.text, array.text)];
        }
    }

    /// The body works on a copy of a scalar parameter that it assigns to.
    fn copy_if_changed(&mut self, name: &Identifier) -> Checked<()> {
        if let Some(Symbol::Object(passed)) = self.frame.scopes.symbol(&name.text).cloned()
            && self.entry.halves.contains(&name.text)
        {
            let own = self.declare_object(&name.text, Kind::Half.into(), name.span)?;
            self.store(&own, Operand::Place(passed), Write::First, name.span)?;
            self.frame.scopes.bind(name, Symbol::Object(own));
        } else if let Some(Symbol::Object(place)) = self.frame.scopes.symbol(&name.text).cloned()
            && let Some(&Target::At(id, ref steps)) = place.only()
            && self.changes_of(&name.text) > 0
            && place.ty.stored().is_some()
            && !place.ty.is_const
        {
            self.objects[id].copied.insert(Vec::new());
            self.host_number(id, steps, true, name.span)?;
        }
        Ok(())
    }
}
