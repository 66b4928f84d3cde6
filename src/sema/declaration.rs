//! Declarations, in a function or at file scope.

use super::arithmetic::convert;
use super::arrays::storable;
use super::checker::Checker;
use super::names::Symbol;
use super::types::DeclaredType;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, Stmt, Type, Value};
use crate::syntax::ast::{self, Declaration, Identifier, Initializer, Layer, Specifiers};

impl Checker<'_> {
    pub fn declaration(&mut self, Declaration { specifiers, declarators }: &Declaration) -> Checked<()> {
        // A prototype or an `extern` says nothing that the definition does not.
        let is_announcement = |(declarator, initializer): &&(ast::Declarator, Option<Initializer>)| {
            let is_prototype =
                matches!(declarator.layers.first(), Some(Layer::Function { .. })) && !specifiers.is_typedef;
            is_prototype || (specifiers.is_extern && initializer.is_none())
        };
        let base = self.base_type(specifiers);
        for (declarator, initializer) in declarators.iter().filter(|declarator| !is_announcement(declarator)) {
            let Some(name) = &declarator.name else { continue };
            let ty = base.clone().and_then(|base| self.derived_type(base, &declarator.layers, name.span));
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
        mut ty: DeclaredType,
        specifiers: &Specifiers,
        initializer: Option<&Initializer>,
    ) -> Checked<Symbol> {
        let is_static = specifiers.is_static || self.frame.function.is_none();
        for extent in ty.extents.iter_mut().flatten().filter(|extent| extent.as_int().is_none()) {
            if is_static {
                return self.error(name.span, format!("the extents of `{}` must be constants", name.text));
            }
            *extent = self.fixed_extent(extent, name);
        }
        if specifiers.is_typedef {
            return match initializer {
                Some(_) => self.error(name.span, "a `typedef` takes no value"),
                None => Ok(Symbol::Type(ty)),
            };
        }
        if is_static && (!ty.is_const || ty.is_pointer) {
            let kind = if self.frame.function.is_none() { "global" } else { "`static`" };
            let advice = match ty.is_pointer {
                true => "make it a parameter, or a `const` array",
                false => "declare it `const` if it never changes, and else make it a parameter or a local",
            };
            return self.refuse(
                name.span,
                format!("`{}` is a {kind} variable, which a kernel cannot share", name.text),
                advice,
            );
        }
        let element = self.element_type(&ty, name.span)?;
        match initializer {
            _ if ty.is_pointer => self.pointer(name, &ty, initializer),
            _ if !ty.extents.is_empty() => self.array(name, ty, is_static, initializer),
            None if is_static => Ok(Symbol::Constant(Value::int(element, 0))),
            _ => self.scalar(name, element, ty.is_const, is_static, initializer),
        }
    }

    /// An extent that reads only scalars that never change, and parameters where it can.
    fn fixed_extent(&mut self, extent: &Expr, array: &Identifier) -> Expr {
        if self.is_fixed(extent) {
            return self.resolved(extent);
        }
        let var = self.temporary(&format!("{}_extent", array.text), storable(extent.clone()), array.span);
        self.fixed.insert(var, None);
        self.vars.read(var)
    }

    fn scalar(
        &mut self,
        name: &Identifier,
        ty: Type,
        is_const: bool,
        is_static: bool,
        initializer: Option<&Initializer>,
    ) -> Checked<Symbol> {
        let mark = self.block.len();
        let var = self.declare_scalar(&name.text, ty, name.span);
        let symbol = Symbol::Scalar { var, is_const };
        self.frame.scopes.bind(name, symbol.clone());
        let Some(initializer) = initializer else { return Ok(symbol) };
        let written = self.single_value(initializer)?;
        let outcome = self.with_late_steps(|this| {
            let value = convert(written.map_or(Ok(Expr::i32(0)), |value| this.value(value))?, ty);
            if is_const || !this.is_ever_changed(&name.text) {
                this.fix(var, &value);
            }
            this.block.push(Stmt::Assign(var, value));
            Ok(())
        });
        match self.block[mark..] {
            [_, Stmt::Assign(_, Expr::Const(value))] if is_const && outcome.is_ok() => {
                self.block.truncate(mark);
                Ok(Symbol::Constant(value))
            }
            _ if is_static => {
                outcome.and_then(|()| self.refuse_variable_value(name, written.map_or(name.span, |value| value.span)))
            }
            // Even after an error in its value, the variable's uses can be checked.
            _ => Ok(symbol),
        }
    }

    pub fn refuse_variable_value<T>(&mut self, name: &Identifier, span: Span) -> Checked<T> {
        self.error(span, format!("`{}` must be initialized with constants", name.text))
    }

    /// A scalar's initializer may stand in braces, and `{}` means 0.
    pub fn single_value<'i>(&mut self, initializer: &'i Initializer) -> Checked<Option<&'i ast::Expr>> {
        match initializer {
            Initializer::Value(value) => Ok(Some(value)),
            Initializer::List(span, entries) => match &entries[..] {
                [] => Ok(None),
                [(designators, only)] if designators.is_empty() => self.single_value(only),
                _ => self.error(*span, "a scalar takes one value"),
            },
        }
    }

    fn pointer(&mut self, name: &Identifier, ty: &DeclaredType, initializer: Option<&Initializer>) -> Checked<Symbol> {
        let Some(Initializer::Value(target)) = initializer else { return self.refuse_open_pointer(name.span) };
        let operand = self.operand(target)?;
        self.point_to(operand, ty, &name.text, target.span).map(Symbol::Array)
    }

    fn refuse_open_pointer<T>(&mut self, span: Span) -> Checked<T> {
        let advice = "give it one where it is declared, as in `float *row = A[i];`, or write subscripts instead";
        self.refuse(span, "pointer arithmetic is not supported, so a pointer must keep one target", advice)
    }
}
