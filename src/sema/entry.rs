//! Entry points and their parameters.

use super::arrays::View;
use super::checker::Checker;
use super::extract::extract;
use super::inline::Definition;
use super::names::Symbol;
use crate::diagnostics::{Checked, Diagnostic};
use crate::ir::{Expr, Function, Storage, VarId, verify};
use crate::limits;
use crate::syntax::ItemId;
use crate::syntax::ast::{Identifier, Layer, Typed};

const RESULT_ADVICE: &str = "store a result in an array parameter, such as `float result[1]`";

impl<'a> Checker<'a> {
    /// The function that `--function` names. Nothing that it does not use is looked at.
    pub fn selected_entry(&mut self, name: &str) -> Checked<Function> {
        let unit = self.unit;
        let Some(id) =
            self.definition(name)?.filter(|&id| unit.function_name(id).is_some_and(|found| **found == *name))
        else {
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
        if !self.returns_void(&definition)? {
            return self.refuse(
                definition.name.span,
                format!("`{name}` must be `void` to be an entry point"),
                RESULT_ADVICE,
            );
        }
        self.entry(&definition)
    }

    /// Every `void` function that is not `static`. The rest of the file is checked too.
    pub fn all_entries(&mut self) -> Checked<Vec<Function>> {
        let (mut entries, mut helpers) = (Vec::new(), Vec::new());
        for id in self.unit.ids() {
            match self.unit.function_name(id) {
                Some(name) if self.is_entry(id, name).unwrap_or(false) => {
                    entries.extend(self.function(id).and_then(|definition| self.entry(&definition)));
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
                    .and_then(|definition| self.entry(&definition))
                    .map(drop)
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
                let advice =
                    if is_void { format!("drop `static`, or pass `--function {name}`") } else { RESULT_ADVICE.into() };
                error = error.label(self.unit.span_of(id, name), "this is only a helper").help(advice);
            }
            return self.fail(error);
        }
        Ok(entries)
    }

    fn is_entry(&mut self, id: ItemId, name: &str) -> Checked<bool> {
        self.definition(name)?;
        let definition = self.function(id)?;
        let is_static = self.unit.declarations(name).iter().any(|&declaration| self.unit.is_static(declaration));
        Ok(!is_static && name != "main" && self.returns_void(&definition)?)
    }

    fn returns_void(&mut self, definition: &Definition<'a>) -> Checked<bool> {
        Ok(self.in_frame(definition.frame(), |this| this.result_type(definition))?.is_none())
    }

    /// Also checks a helper that nothing calls, whose result is dropped.
    fn entry(&mut self, definition: &Definition<'a>) -> Checked<Function> {
        let mut params = Vec::new();
        let body = self.in_frame(definition.frame(), |this| {
            let result_type = this.result_type(definition)?;
            for &(name, typed) in &definition.parameters {
                let symbol = this.parameter(name, typed, &mut params);
                this.declare(name, symbol);
                this.log.may_go_on()?;
            }
            this.block_of(|this| {
                definition.parameters.iter().for_each(|(name, _)| this.copy_if_changed(name));
                this.body(definition, result_type).map(drop)
            })
        })?;
        self.log.is_clean()?;
        let Identifier { text, span } = definition.name;
        let function = extract(text, *span, &params, body, &self.vars, &self.loops);
        debug_assert_eq!(verify(&function), Ok(()));
        Ok(function)
    }

    fn parameter(&mut self, name: &Identifier, typed: &Typed, params: &mut Vec<VarId>) -> Checked<Symbol> {
        self.within_limit(limits::PARAMETERS, params.len() + 1, typed.span)?;
        let ty = self.parameter_type(typed).inspect_err(|_| self.advise_on_order(name))?;
        let element = self.element_type(&ty, typed.span)?;
        let needs_device = |node: &Expr| match node {
            Expr::Math(function, ..) => !function.runs_on_host(),
            _ => matches!(node, Expr::Load(_)),
        };
        if ty.extents.iter().flatten().any(|extent| extent.any(&needs_device)) {
            let message =
                format!("the extents of `{}` must follow from the scalar parameters by plain arithmetic", name.text);
            return self.refuse(typed.span, message, "pass the extent as a parameter of its own");
        }
        let var = self.add_local(&name.text, element, Vec::new(), name.span);
        params.push(var);
        self.vars[var].storage = Storage::Parameter { is_const: ty.is_const };
        self.vars[var].extents = ty.extents.iter().map(|extent| extent.clone().unwrap_or(Expr::Length(var))).collect();
        if ty.extents.is_empty() {
            self.fixed.insert(var, None);
            return Ok(Symbol::Scalar { var, is_const: ty.is_const });
        }
        Ok(Symbol::Array(View { is_pointer: true, ..View::whole(var, ty.is_const) }))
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
    fn copy_if_changed(&mut self, name: &Identifier) {
        if self.is_ever_changed(&name.text)
            && let Ok(Symbol::Scalar { var, is_const: false }) = self.lookup(&name.text, name.span)
        {
            let var = self.temporary(&name.text, self.vars.read(var), name.span);
            self.frame.scopes.bind(name, Symbol::Scalar { var, is_const: false });
        }
    }
}
