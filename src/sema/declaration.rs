//! Declarations, in a function or at file scope.

use super::arithmetic::convert;
use super::checker::Checker;
use super::inputs::Global;
use super::names::Symbol;
use super::objects::{Home, Source};
use super::places::{Place, Target, storable};
use super::transfer::Write;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, Stmt, Type};
use crate::syntax::ast::{self, Base, Declaration, Identifier, Initializer, Layer, Specifiers};
use std::rc::Rc;

impl Checker<'_> {
    pub fn declaration(&mut self, Declaration { specifiers, declarators, placement }: &Declaration) -> Checked<()> {
        // A prototype, or an `extern` in a function, says nothing that the file does not.
        let is_in_function = self.frame.function.is_some();
        let is_announcement = |(declarator, initializer): &&(ast::Declarator, Option<Initializer>)| {
            let is_prototype =
                matches!(declarator.layers.first(), Some(Layer::Function { .. })) && !specifiers.is_typedef;
            is_prototype || (specifiers.is_extern && initializer.is_none() && is_in_function)
        };
        let base = match (&specifiers.base, declarators.first()) {
            (Base::Inferred, Some((_, Some(Initializer::Value(value))))) => {
                self.capture(|this| this.rvalue_of(value)).map(|(_, value)| value.ty().const_if(specifiers.is_const))
            }
            _ => self.base_type(specifiers),
        };
        for (declarator, initializer) in declarators.iter().filter(|declarator| !is_announcement(declarator)) {
            let Some(name) = &declarator.name else { continue };
            let ty = base.clone().and_then(|base| self.derived_type(base, &declarator.layers, name.span));
            let is_typedef = specifiers.is_typedef && !matches!(specifiers.base, Base::Record(_));
            let ty = ty.map(|ty| CType {
                least_alignment: ty.least_alignment.max(if specifiers.is_typedef { placement.alignment } else { 0 }),
                ..ty
            });
            if is_typedef && placement.is_unknown {
                return self.refuse(name.span, "this alignment is not a plain number", "write the number of bytes");
            }
            // Until its meaning is known, the name stands for its type, which is an error to use as a value.
            ty.iter().for_each(|ty| self.declare(name, Ok(Symbol::Type(ty.clone()))));
            let symbol = ty.and_then(|ty| self.definition_of(name, ty, specifiers, initializer.as_ref()));
            self.frame.scopes.bind(name, symbol.unwrap_or_else(Symbol::Invalid));
            self.log.may_go_on()?;
        }
        Ok(())
    }

    fn definition_of(
        &mut self,
        name: &Identifier,
        ty: CType,
        specifiers: &Specifiers,
        initializer: Option<&Initializer>,
    ) -> Checked<Symbol> {
        let is_static = specifiers.is_static || self.frame.function.is_none();
        if is_static && ty.extents().iter().any(|extent| extent.as_int().is_none()) {
            return self.error(name.span, format!("the extents of `{}` must be constants", name.text));
        }
        let ty = self.with_fixed_extents(&ty, &name.text, name.span);
        if specifiers.is_typedef {
            if let Kind::Record(record) = &*ty.kind {
                _ = record.name.set(name.text.clone());
            }
            return match initializer {
                Some(_) => self.error(name.span, "a `typedef` takes no value"),
                None => Ok(Symbol::Type(ty)),
            };
        }
        if ty.innermost().is_void() {
            return self.error(name.span, "a value cannot have the type `void`");
        }
        let is_const = ty.innermost().is_const && (initializer.is_some() || !specifiers.is_extern);
        let is_frozen =
            self.frame.function.is_some() && initializer.is_some() && !self.entry.thawed.contains(&name.span);
        if is_static && !is_const && !is_frozen {
            return self.shared_variable(name, ty, initializer);
        }
        self.complete(&ty, name.span)?;
        self.context_name = Some(name.text.to_string());
        let symbol = match (ty.stored(), initializer) {
            (Some(stored), _) if !is_static && !matches!(*ty.kind, Kind::Half) => {
                self.scalar(name, ty, stored, initializer)
            }
            (_, None) if matches!(*ty.kind, Kind::Array(_, None)) => {
                self.error(name.span, format!("`{}` needs an extent or an initializer", name.text))
            }
            (_, None) if !is_static => self.declare_object(&name.text, ty, name.span).map(Symbol::Object),
            _ => self.initialized(name, ty, is_static, initializer).map(Symbol::Object),
        };
        self.context_name = None;
        symbol
    }

    /// A variable that outlives the call, which is a parameter.
    fn shared_variable(
        &mut self,
        name: &Identifier,
        mut ty: CType,
        initializer: Option<&Initializer>,
    ) -> Checked<Symbol> {
        let mut initial = None;
        if initializer.is_some() && (!ty.has_pointers() || matches!(*ty.kind, Kind::Array(_, None))) {
            self.complete(&ty, name.span)?;
            let contents = self.contents(name, &ty, initializer)?;
            (initial, ty) = (contents.numbers().map(Into::into), contents.ty);
        }
        let item = self.frame.item;
        let source = match self.frame.function {
            Some(_) => Source::Static(self.unit.position(item, &name.text)),
            None => Source::Global(
                self.unit
                    .position(self.unit.declarations(&name.text, item).first().copied().unwrap_or(item), &name.text),
            ),
        };
        Ok(Symbol::Global(Rc::new(Global { name: name.clone(), ty, item, source, initial })))
    }

    /// An object with its first value. It is a table if that is constant and stays.
    pub fn initialized(
        &mut self,
        name: &Identifier,
        ty: CType,
        is_static: bool,
        initializer: Option<&Initializer>,
    ) -> Checked<Place> {
        let id = self.new_object(&name.text, ty.clone(), name.span);
        let is_known_early = !matches!(*ty.kind, Kind::Array(_, None));
        self.objects[id].home = Home::Local;
        if is_known_early && !name.text.is_empty() {
            self.frame.scopes.bind(name, Symbol::Object(self.whole(id)));
        }
        let mut declarations =
            self.block_of(|this| if is_known_early { this.declare_variables(id) } else { Ok(()) })?;
        if let (Some(Initializer::Value(value)), false) = (initializer, is_static || ty.is_array()) {
            self.block.append(&mut declarations);
            // Even after an error in its value, the variable's uses can be checked.
            _ = self.with_late_steps(|this| {
                let (operand, place) = (this.operand(value)?, this.whole(id));
                this.store(&place, operand, Write::First, value.span)
            });
            return Ok(self.whole(id));
        }
        let contents = self.contents(name, &ty, initializer)?;
        self.objects[id].ty = contents.ty.clone();
        if contents.is_constant() && (is_static || (ty.innermost().is_const && !ty.has_pointers())) {
            self.make_constant(id, contents, name.span)?;
            self.objects[id].source = (!ty.innermost().is_const).then_some(Source::Static(0));
        } else if is_static {
            return self.error(name.span, format!("`{}` must be initialized with constants", name.text));
        } else {
            self.block.append(&mut declarations);
            if !is_known_early {
                self.declare_variables(id)?;
            }
            self.store_contents(id, contents, name.span)?;
        }
        Ok(self.whole(id))
    }

    /// The type with extents that read only scalars that never change, and parameters where they can.
    pub fn with_fixed_extents(&mut self, ty: &CType, name: &str, span: Span) -> CType {
        ty.map_extents(&mut |extent| {
            if self.is_fixed(extent) {
                return self.resolved(extent);
            }
            let var = self.temporary(&format!("{name}_extent"), storable(extent.clone()), span);
            self.fixed.insert(var, None);
            self.vars.read(var)
        })
    }

    /// An object for a scalar that exists already.
    pub fn scalar_object(&mut self, name: &Identifier, ty: CType, holder: Expr) -> Place {
        let id = self.new_object(&name.text, ty.clone(), name.span);
        self.objects[id].numbers.insert(Vec::new(), holder);
        Place::new(ty, Target::At(id, Vec::new()))
    }

    fn scalar(
        &mut self,
        name: &Identifier,
        ty: CType,
        stored: Type,
        initializer: Option<&Initializer>,
    ) -> Checked<Symbol> {
        let (mark, is_const) = (self.block.len(), ty.is_const);
        let var = self.declare_scalar(&name.text, stored, name.span);
        let symbol = Symbol::Object(self.scalar_object(name, ty.clone(), self.vars.read(var)));
        self.frame.scopes.bind(name, symbol.clone());
        let Some(initializer) = initializer else {
            self.pass.assigned_once.extend((self.changes_of(&name.text) == 1).then_some(var));
            return Ok(symbol);
        };
        let written = self.single_value(initializer)?;
        let outcome = self.with_late_steps(|this| {
            let value = written.map_or(Ok(Expr::i32(0)), |value| this.value_as(value, &ty))?;
            let value = convert(value, stored);
            if is_const || this.changes_of(&name.text) == 0 {
                this.fix(var, &value);
            }
            this.block.push(Stmt::Assign(var, value));
            Ok(())
        });
        match self.block[mark..] {
            [_, Stmt::Assign(_, Expr::Const(value))] if is_const && outcome.is_ok() => {
                self.block.truncate(mark);
                Ok(Symbol::Object(self.scalar_object(name, ty, Expr::Const(value))))
            }
            // Even after an error in its value, the variable's uses can be checked.
            _ => Ok(symbol),
        }
    }

    /// A scalar with one assignment in all has that value wherever it has any.
    pub fn note_assignment(&mut self, var: crate::ir::VarId, value: &Expr) {
        if self.pass.assigned_once.remove(&var)
            && let Some(value) = self.in_terms_of_arguments(value)
        {
            self.fixed.insert(var, Some(value.cast(self.vars[var].ty)));
        }
    }

    /// A scalar's initializer may stand in braces, and `{}` means 0.
    fn single_value<'i>(&mut self, initializer: &'i Initializer) -> Checked<Option<&'i ast::Expr>> {
        match initializer {
            Initializer::Value(value) => Ok(Some(value)),
            Initializer::List(span, entries) => match &entries[..] {
                [] => Ok(None),
                [(designators, only)] if designators.is_empty() => self.single_value(only),
                _ => self.error(*span, "a scalar takes one value"),
            },
        }
    }
}
