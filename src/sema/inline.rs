//! Calls of helpers.
//!
//! Each argument is first saved in a local. Once the body is known, the locals that it does not need are replaced by
//! their values, which turns a helper that only returns an expression into an expression.

use super::arithmetic::substitute;
use super::checker::{Checker, Context, Frame, is_leaf, written};
use super::expression::Operand;
use super::names::Symbol;
use super::statement::scope;
use super::transfer::Write;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{Block, Expr, Stmt, Visit};
use crate::limits;
use crate::syntax::ItemId;
use crate::syntax::ast::{self, Base, Identifier, Item, Layer, StmtKind, Typed};
use std::collections::{HashMap, HashSet};

/// Where an expression is wanted, an argument up to this size is repeated rather than saved.
const LARGEST_REPEATED_ARGUMENT: usize = 64;
/// Substitution stops at this size, which bounds the depth that it adds.
const LARGEST_SUBSTITUTION: usize = 1024;

/// A function's definition, taken apart.
pub struct Definition<'a> {
    pub id: ItemId,
    pub function: &'a ast::Function,
    pub name: &'a Identifier,
    pub parameters: Vec<(&'a Identifier, &'a Typed)>,
    pub is_variadic: bool,
}

impl<'a> Definition<'a> {
    pub fn frame(&self) -> Frame<'a> {
        Frame { item: self.id, function: Some(self.function), ..Frame::default() }
    }
}

impl<'a> Checker<'a> {
    pub fn function(&mut self, id: ItemId) -> Checked<Definition<'a>> {
        let Item::Function(function) = self.parse(id)? else { unreachable!("a declaration has no body") };
        let ast::Declarator { name: Some(name), layers } = &function.signature.declarator else {
            unreachable!("the grammar gives every function a name")
        };
        let Some(Layer::Function { parameters, is_variadic }) = layers.first() else {
            unreachable!("the parser has found a list of parameters")
        };
        let is_void = |only: &Typed| matches!(only.specifiers.base, Base::Void) && only.declarator.layers.is_empty();
        let parameters = parameters.iter().filter(|parameter| parameters.len() > 1 || !is_void(parameter));
        let named = parameters.map(|parameter| match &parameter.declarator.name {
            Some(name) => Ok((name, parameter)),
            None => self.error(parameter.span, "this parameter needs a name"),
        });
        Ok(Definition { id, function, name, parameters: named.collect::<Checked<_>>()?, is_variadic: *is_variadic })
    }

    /// The type of the result, in the function's frame.
    pub fn result_type(&mut self, definition: &Definition) -> Checked<CType> {
        let signature = &definition.function.signature;
        let base = self.base_type(&signature.specifiers)?;
        let ty = self.derived_type(base, &signature.declarator.layers[1..], signature.span)?;
        self.complete(&ty, signature.span)?;
        if ty.is_array() {
            self.error(signature.span, "a function cannot return an array")
        } else {
            Ok(CType { is_const: false, ..ty })
        }
    }

    pub fn parameter_type(&mut self, typed: &Typed) -> Checked<CType> {
        let context = Context { wants_expression: true, ..self.context };
        match self.with_context(context, |this| this.capture(|this| this.declared_type(typed)))? {
            (effects, ty) if effects.is_empty() => Ok(ty),
            _ => self.refuse(typed.span, "a parameter's extent must be a plain expression", "pass it as a parameter"),
        }
    }

    pub fn inline(&mut self, id: ItemId, name: &str, written: &[ast::Expr], span: Span) -> Checked<Operand> {
        if self.calls.contains(&id) {
            let advice = "write it as a loop, with a local array as its stack if it needs one";
            return self.refuse(span, format!("recursion is not supported, and `{name}` calls itself here"), advice);
        }
        self.within_limit(limits::CALL_DEPTH, self.calls.len(), span)?;
        self.inlined.insert(id);
        let definition = self.function(id)?;
        let allocation_name = self.context_name.take();
        // Nothing can read further arguments, since `va_arg` is refused.
        let count = definition.parameters.len();
        let (written, further) =
            written.split_at(if definition.is_variadic { count.min(written.len()) } else { written.len() });
        self.effects_of_unused(further)?;
        let arguments = self.arguments(name, written, count, span)?;
        let (site, calls) = (self.site(span), self.entry.calls.len());
        let frame = Frame { call: *self.entry.calls.entry(site).or_insert(calls + 1), ..definition.frame() };
        self.in_frame(frame, |this| {
            let (result_type, mut bindings) = (this.result_type(&definition)?, Block::new());
            for ((&(name, typed), argument), written) in definition.parameters.iter().zip(arguments).zip(written) {
                let bound = this
                    .parameter_type(typed)
                    .and_then(|ty| this.capture(|this| this.bind(name, &ty, argument, written.span)));
                let symbol = bound.map(|(mut binding, (symbol, is_plain))| {
                    bindings.append(&mut binding);
                    this.block.extend(bindings.drain(..if is_plain { 0 } else { bindings.len() }));
                    symbol
                });
                this.declare(name, symbol);
            }
            this.log.may_go_on()?;
            this.context_name = allocation_name;
            let (mut body, mut result) = this.capture(|this| this.body(&definition, &result_type))?;
            match &mut result {
                Operand::Value(value) => this.substitute_arguments(bindings, &mut body, Some(value)),
                Operand::Void => this.substitute_arguments(bindings, &mut body, None),
                _ => this.block.extend(bindings),
            }
            this.block.extend(body);
            if this.context.wants_expression {
                this.spend(result.exprs_mut().iter().map(|it| it.node_count()).sum(), span)?;
            }
            Ok(result)
        })
    }

    /// Also says whether the statements only save scalars, which their values may replace.
    fn bind(&mut self, name: &Identifier, ty: &CType, argument: Operand, span: Span) -> Checked<(Symbol, bool)> {
        let ty = match &*ty.kind {
            Kind::Array(element, _) => element.clone().pointer(),
            Kind::Function => ty.clone().pointer(),
            Kind::Void => return self.error(name.span, "a value cannot have the type `void`"),
            _ => ty.clone(),
        };
        if !matches!(*ty.kind, Kind::Scalar(_)) {
            let ty = self.with_fixed_extents(&ty, &name.text, name.span);
            self.complete(&ty, name.span)?;
            ty.extents().iter().for_each(|extent| extent.walk(&mut |node| self.pass.pinned.extend(node.variable())));
            let place = self.declare_object(&name.text, ty, name.span)?;
            let is_plain = self.block.is_empty() && place.ty.pointee().is_some();
            self.store(&place, argument, Write::First, span)?;
            let is_pair = |pair: &[Stmt]| matches!(pair, [Stmt::Declare(a), Stmt::Assign(b, _)] if a == b);
            return Ok((Symbol::Object(place), is_plain && self.block.chunks(2).all(is_pair)));
        }
        let value = self.converted(argument, &ty, span).and_then(|value| self.number(value, span))?;
        let is_changed = self.changes_of(&name.text) > 0;
        let holder = match value {
            Expr::Const(_) | Expr::Var(..) if !is_changed && self.is_fixed(&value) => value,
            _ => {
                let var = self.declare_scalar(&name.text, value.ty(), name.span);
                if !is_changed {
                    self.fix(var, &value);
                }
                self.block.push(Stmt::Assign(var, value));
                self.vars.read(var)
            }
        };
        Ok((Symbol::Object(self.scalar_object(name, ty, holder)), true))
    }

    /// Appends the body of a function whose parameters are declared, and gives its result.
    pub fn body(&mut self, definition: &Definition, result_type: &CType) -> Checked<Operand> {
        self.calls.push(definition.id);
        let result = self.body_with_returns(definition, result_type);
        self.calls.pop();
        result
    }

    fn body_with_returns(&mut self, definition: &Definition, ty: &CType) -> Checked<Operand> {
        let Definition { function, name, .. } = definition;
        let result_name = format!("{}_result", name.text);
        if let (false, Some((last, earlier)), 1) = (ty.is_void(), function.body.split_last(), function.return_count)
            && let StmtKind::Return(Some(written)) = &*last.kind
        {
            self.statements(earlier)?;
            let value = self.operand(written)?;
            return match self.converted(value, ty, written.span)? {
                value @ Operand::Place(_) => {
                    let result = self.declare_object(&result_name, ty.clone(), name.span)?;
                    self.store(&result, value, Write::First, written.span).map(|()| Operand::Place(result))
                }
                value => Ok(value),
            };
        }
        // Before `void`, a function with no result was an `int` one.
        let has_result = !ty.is_void() && function.returns_value;
        if !ty.is_void() && !has_result && !matches!(*ty.kind, Kind::Scalar(crate::ir::Type::I32)) {
            return self.error(name.span, format!("`{}` is not `void`, but has no `return` with a value", name.text));
        }
        let end = self.vars.label();
        self.frame.return_to = Some(end);
        self.frame.result = has_result.then(|| self.declare_object(&result_name, ty.clone(), name.span)).transpose()?;
        let body = self.block_of(|this| this.statements(&function.body))?;
        self.block.extend(scope(end, body));
        self.frame.result.clone().map_or(Ok(Operand::Void), |result| self.rvalue(Operand::Place(result), name.span))
    }

    /// Appends those of the bindings that cannot be replaced by their values in the body and the result.
    fn substitute_arguments(&mut self, bindings: Block, body: &mut Block, result: Option<&mut Expr>) {
        if bindings.is_empty() {
            return;
        }
        // An array's extent must keep reading a scalar that never changes.
        let (changed, mut pinned) = (written(body), HashSet::new());
        let extents = changed.iter().flat_map(|&var| &self.vars[var].extents);
        extents.for_each(|extent| extent.walk(&mut |node| pinned.extend(node.variable())));
        let expression =
            result.as_deref().filter(|value| body.is_empty() && value.node_count() <= LARGEST_SUBSTITUTION);
        let mut reads = Vec::new();
        expression.into_iter().for_each(|value| value.walk(&mut |node| reads.extend(node.variable())));

        let mut values = HashMap::new();
        for binding in bindings {
            let Stmt::Assign(var, value) = binding else { continue };
            let largest = match reads.iter().filter(|&&read| read == var).count() {
                _ if expression.is_none() => 0,
                0 | 1 => LARGEST_SUBSTITUTION,
                _ if self.context.wants_expression => LARGEST_REPEATED_ARGUMENT,
                _ => 0,
            };
            let is_stable = !changed.contains(&var)
                && !pinned.contains(&var)
                && !self.pass.pinned.contains(&var)
                && !value.reads(&|read| changed.contains(&read));
            if is_stable && (is_leaf(&value) || value.node_count() <= largest) {
                values.insert(var, value);
            } else {
                self.block.extend([Stmt::Declare(var), Stmt::Assign(var, value)]);
            }
        }
        if !values.is_empty() {
            let mut replace = |node: &mut Expr| substitute(node, &|var| values.get(&var).cloned());
            for var in &changed {
                self.fixed
                    .get_mut(var)
                    .and_then(|definition| definition.take_if(|value| value.reads(&|read| values.contains_key(&read))));
            }
            body.rewrite_exprs(&mut replace);
            result.into_iter().for_each(|result| result.rewrite(&mut replace));
        }
    }
}
