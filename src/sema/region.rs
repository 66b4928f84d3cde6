//! Lowers a run of statements inside a function as if it were an entry point, for `loopc cc`.
//!
//! The variables around the run become the caller's objects. What an entry point may leave out, a region may not.

use super::checker::Checker;
use super::expression::Operand;
use super::inputs::Global;
use super::names::Symbol;
use super::objects::Source;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Diagnostic, Log, Span};
use crate::ir::{Expr, Function, Type, Value};
use crate::syntax::ast::{Base, Declaration, Declarator, ExprKind, Identifier, Initializer, Layer, Specifiers, Stmt};
use crate::syntax::{ItemId, Name, Unit, ast};
use std::collections::HashSet;
use std::rc::Rc;

pub struct Run<'a> {
    pub function: ItemId,
    /// The function's declarations that are in scope, in order.
    pub around: &'a [&'a Declaration],
    pub stmts: &'a [Stmt],
    /// Whether nothing reads a variable's value after the run.
    pub is_dead: &'a dyn Fn(&str) -> bool,
}

pub struct Lowered {
    pub function: Function,
    /// For each parameter of its signature, with whether that is the variable's address.
    pub roots: Vec<(Root, bool)>,
    /// The items whose text it depends on.
    pub items: Vec<ItemId>,
}

#[derive(Clone)]
pub enum Root {
    /// With whether it is a number or a pointer that lives no longer than the call.
    Local(Name, bool),
    Global(Name),
    /// The extent of the array that this many `*` in front of a local give.
    Extent(Name, usize),
}

/// Call it inside [`crate::limits::with_large_stack`].
pub fn lower_run(unit: &Unit, run: &Run, name: &str) -> Result<Lowered, Diagnostic> {
    let mut log = Log::default();
    let lowered = Binder { checker: Checker::new(unit, &mut log), run, bound: Vec::new() }.lower(name);
    match (log.into_diagnostics().into_iter().next(), lowered) {
        (None, Ok(lowered)) => Ok(lowered),
        (first, _) => Err(first.unwrap_or_else(|| Diagnostic::error("it cannot be read"))),
    }
}

/// Whether a kernel can do what the library's function of this name does, with no effect lost.
pub fn is_pure_builtin(name: &str) -> bool {
    use super::library::{Builtin, builtin};
    use super::system_calls::SystemCall::*;
    match builtin(name) {
        Some(Builtin::System(Nothing)) => {
            matches!(name.trim_start_matches("__builtin_"), "free" | "prefetch" | "unreachable")
        }
        Some(Builtin::System(Answer(_))) => name.starts_with("__builtin_"),
        Some(Builtin::System(Print | Timer(_) | TimerInto(_))) | None => false,
        Some(_) => true,
    }
}

struct Binder<'a, 'r> {
    checker: Checker<'a>,
    run: &'r Run<'r>,
    /// Each variable from around the run, by the name and the span of its object.
    bound: Vec<(Identifier, Root)>,
}

impl Binder<'_, '_> {
    fn lower(mut self, name: &str) -> Checked<Lowered> {
        let (run, definition) = (self.run, self.checker.function(self.run.function)?);
        let span = run.stmts[0].span.to(run.stmts[run.stmts.len() - 1].span);
        self.checker.entry.is_region = true;
        self.checker.pass.number = 1;
        self.checker.frame = definition.frame();
        self.checker.calls.push(run.function);

        let mut wanted = self.checker.unit.words(span).map(|(word, _)| word.clone()).collect();
        let mut around = Vec::new();
        for declaration in run.around.iter().rev() {
            let declarators = declaration.declarators.iter().rev();
            let used: Vec<_> =
                declarators.filter(|(it, _)| self.is_used(&declaration.specifiers, it, &mut wanted)).collect();
            if !used.is_empty() || defines_names(&declaration.specifiers) {
                self.want(declaration.specifiers.span, &mut wanted);
                around.push((declaration, used));
            }
        }
        let parameters = definition.parameters.iter().rev();
        let parameters: Vec<_> =
            parameters.filter(|(_, it)| self.is_used(&it.specifiers, &it.declarator, &mut wanted)).collect();
        for &(name, typed) in parameters.into_iter().rev() {
            let (_, ty) = self.checker.capture(|this| this.declared_type(typed))?;
            let ty = if let Kind::Array(element, _) = &*ty.kind { element.clone().pointer() } else { ty };
            self.bind(name, ty, false)?;
        }
        for (declaration, used) in around.into_iter().rev() {
            let (_, base) = self.checker.capture(|this| this.base_type(&declaration.specifiers))?;
            for (declarator, initializer) in used.into_iter().rev() {
                self.declare(declaration, base.clone(), declarator, initializer.as_ref())?;
            }
        }

        let body = self.checker.until_settled(span, |this| this.statements(run.stmts))?;
        let function = self.checker.finish(&Identifier { text: name.into(), span }, body)?;
        let Self { mut checker, bound, .. } = self;
        let is_static = |id: &&usize| matches!(checker.objects[**id].source, Some(Source::Static(_)));
        if let Some(&id) = checker.entry.ids.values().filter(is_static).min() {
            let object = &checker.objects[id];
            return checker.error(object.span, format!("`{}` is a `static` variable that may change", object.name));
        }
        let root = |&(id, is_address): &(usize, bool)| {
            let object = &checker.objects[id];
            let own = bound.iter().find(|(name, _)| name.span == object.span && *name.text == *object.name);
            (own.map_or_else(|| Root::Global(object.name.as_str().into()), |(_, root)| root.clone()), is_address)
        };
        let items = checker.file_scope.keys().chain(&checker.inlined).copied().collect();
        Ok(Lowered { function, roots: checker.pass.roots.iter().map(root).collect(), items })
    }

    fn want(&self, span: Span, wanted: &mut HashSet<Name>) {
        wanted.extend(self.checker.unit.words(span).map(|(word, _)| word.clone()));
    }

    /// What a used declarator's type names is used too.
    fn is_used(&self, specifiers: &Specifiers, declarator: &Declarator, wanted: &mut HashSet<Name>) -> bool {
        if !declarator.name.as_ref().is_some_and(|name| wanted.contains(&name.text)) {
            return false;
        }
        self.want(specifiers.span, wanted);
        for layer in &declarator.layers {
            if let Layer::Array(Some(extent)) = layer {
                self.want(extent.span, wanted);
            }
        }
        true
    }

    fn declare(
        &mut self,
        of: &Declaration,
        base: CType,
        declarator: &Declarator,
        value: Option<&Initializer>,
    ) -> Checked<()> {
        let (Some(name), specifiers) = (&declarator.name, &of.specifiers) else { return Ok(()) };
        let (_, ty) = self.checker.capture(|this| this.derived_type(base, &declarator.layers, name.span))?;
        if specifiers.is_typedef {
            if ty.extents().iter().any(|it| it.as_int().is_none())
                || of.placement.alignment > 0
                || of.placement.is_unknown
            {
                return self.checker.error(name.span, format!("the layout of `{}` is not constant", name.text));
            }
            self.checker.frame.scopes.bind(name, Symbol::Type(ty));
        } else if specifiers.is_extern || matches!(*ty.kind, Kind::Function) {
            if self.checker.frame.scopes.symbol(&name.text).is_some() {
                return self.checker.error(name.span, format!("this declaration of `{}` hides a local", name.text));
            }
        } else if let Some(value) = self.constant(name, &ty, value)? {
            self.checker.frame.scopes.bind(name, Symbol::Constant(value));
        } else {
            self.bind(name, ty, specifiers.is_static)?;
        }
        Ok(())
    }

    /// The value of a scalar that starts as a literal and never changes.
    fn constant(&mut self, name: &Identifier, ty: &CType, value: Option<&Initializer>) -> Checked<Option<Value>> {
        let (Kind::Scalar(stored), Some(Initializer::Value(value))) = (&*ty.kind, value) else { return Ok(None) };
        if !is_literal(value) || self.checker.changes_of(&name.text) > 0 {
            return Ok(None);
        }
        Ok(match self.checker.capture(|this| this.value_as(value, ty))?.1 {
            Expr::Const(value) => Some(value.cast(*stored)),
            _ => None,
        })
    }

    fn bind(&mut self, name: &Identifier, ty: CType, is_static: bool) -> Checked<()> {
        let ty = self.with_given_extents(&ty, name, 0)?;
        let is_small = !is_static && matches!(*ty.kind, Kind::Scalar(_) | Kind::Complex(_) | Kind::Pointer(_));
        let position = self.bound.len();
        let source = if is_small && (self.run.is_dead)(&name.text) {
            Source::Declared(position)
        } else {
            Source::Global(position)
        };
        self.bound.push((name.clone(), Root::Local(name.text.clone(), is_small)));
        let global = Global { name: name.clone(), ty, item: self.run.function, source, initial: None };
        self.checker.frame.scopes.bind(name, Symbol::Global(Rc::new(global)));
        Ok(())
    }

    /// A variable extent has the value that it had at the declaration, which only `sizeof` can tell.
    fn with_given_extents(&mut self, ty: &CType, name: &Identifier, depth: usize) -> Checked<CType> {
        let kind = match &*ty.kind {
            Kind::Pointer(inner) => Kind::Pointer(self.with_given_extents(inner, name, depth + 1)?),
            Kind::Array(inner, Some(extent)) if extent.as_int().is_none() => {
                let own = Identifier { text: format!("{}_extent{depth}", name.text).into(), span: name.span };
                let (item, source) = (self.run.function, Source::Global(self.bound.len()));
                self.bound.push((own.clone(), Root::Extent(name.text.clone(), depth)));
                let place =
                    self.checker.global(&Global { name: own, ty: Type::I32.into(), item, source, initial: None })?;
                let value = self.checker.rvalue(Operand::Place(place), name.span)?;
                let extent = self.checker.number(value, name.span)?;
                Kind::Array(self.with_given_extents(inner, name, depth + 1)?, Some(extent))
            }
            Kind::Array(inner, extent) => Kind::Array(self.with_given_extents(inner, name, depth + 1)?, extent.clone()),
            _ => return Ok(ty.clone()),
        };
        Ok(CType { kind: Rc::new(kind), ..ty.clone() })
    }
}

fn defines_names(specifiers: &Specifiers) -> bool {
    match &specifiers.base {
        Base::Record(record) => record.members.is_some(),
        base => matches!(base, Base::Enum(..)),
    }
}

fn is_literal(expr: &ast::Expr) -> bool {
    match &*expr.kind {
        ExprKind::Constant(_) => true,
        ExprKind::Plus(inner) | ExprKind::Unary(_, inner) => is_literal(inner),
        ExprKind::Binary(_, left, right) => is_literal(left) && is_literal(right),
        _ => false,
    }
}

impl Checker<'_> {
    /// A region frees only what it has allocated, since a call of `free` becomes nothing.
    pub fn free_in_region(&mut self, pointer: &ast::Expr) -> Checked<Operand> {
        let is_own = match self.rvalue_of(pointer)? {
            Operand::Pointer(place) => {
                place.targets().filter_map(|it| it.object()).all(|id| self.objects[id].source.is_none())
            }
            _ => false,
        };
        if is_own { Ok(Operand::Void) } else { self.error(pointer.span, "this frees memory from outside the loops") }
    }
}
