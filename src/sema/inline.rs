//! Calls of helpers.
//!
//! Each argument is first saved in a local. Once the body is known, the locals that it does not need are replaced by
//! their values, which turns a helper that only returns an expression into an expression.

use super::arithmetic::{convert, substitute};
use super::checker::{Checker, Context, Frame, is_leaf, written};
use super::expression::Operand;
use super::names::Symbol;
use super::statement::scope;
use super::types::DeclaredType;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Block, Expr, Stmt, Type, Visit};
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
        let Some(Layer::Function { parameters, is_variadic: false }) = layers.first() else {
            return self.refuse(name.span, "a variable number of arguments is not supported", "pass an array");
        };
        let is_void = |only: &Typed| matches!(only.specifiers.base, Base::Void) && only.declarator.layers.is_empty();
        let parameters = parameters.iter().filter(|parameter| parameters.len() > 1 || !is_void(parameter));
        let named = parameters.map(|parameter| match &parameter.declarator.name {
            Some(name) => Ok((name, parameter)),
            None => self.error(parameter.span, "this parameter needs a name"),
        });
        Ok(Definition { id, function, name, parameters: named.collect::<Checked<_>>()? })
    }

    /// The type of the result, in the function's frame.
    pub fn result_type(&mut self, definition: &Definition) -> Checked<Option<Type>> {
        let signature = &definition.function.signature;
        let base = self.base_type(&signature.specifiers)?;
        if signature.declarator.layers.len() > 1 || !base.extents.is_empty() {
            return self.refuse(signature.span, "a function cannot return a pointer", "return the subscript instead");
        }
        Ok(base.element)
    }

    pub fn parameter_type(&mut self, typed: &Typed) -> Checked<DeclaredType> {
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
        let arguments = self.arguments(name, written, definition.parameters.len(), span)?;
        self.in_frame(definition.frame(), |this| {
            let result_type = this.result_type(&definition)?;
            let bindings = this.block_of(|this| {
                for ((&(name, typed), argument), written) in definition.parameters.iter().zip(arguments).zip(written) {
                    let symbol = this.parameter_type(typed).and_then(|ty| this.bind(name, &ty, argument, written.span));
                    this.declare(name, symbol);
                }
                this.log.may_go_on()
            })?;
            let (mut body, mut result) = this.capture(|this| this.body(&definition, result_type))?;
            this.substitute_arguments(bindings, &mut body, result.as_mut());
            this.block.extend(body);
            if this.context.wants_expression {
                this.spend(result.as_ref().map_or(0, Expr::node_count), span)?;
            }
            Ok(result.map_or(Operand::Void, Operand::Value))
        })
    }

    fn bind(&mut self, name: &Identifier, ty: &DeclaredType, argument: Operand, span: Span) -> Checked<Symbol> {
        if !ty.extents.is_empty() {
            return self.point_to(argument, ty, &name.text, span).map(Symbol::Array);
        }
        let value = convert(self.number(argument, span)?, self.element_type(ty, name.span)?);
        let is_changed = self.is_ever_changed(&name.text);
        let var = match value {
            Expr::Const(value) if !is_changed => return Ok(Symbol::Constant(value)),
            Expr::Var(var, _) if !is_changed && self.is_fixed(&value) => var,
            _ => {
                let var = self.declare_scalar(&name.text, value.ty(), name.span);
                if !is_changed {
                    self.fix(var, &value);
                }
                self.block.push(Stmt::Assign(var, value));
                var
            }
        };
        Ok(Symbol::Scalar { var, is_const: ty.is_const })
    }

    /// Appends the body of a function whose parameters are declared, and gives its result.
    pub fn body(&mut self, definition: &Definition, result_type: Option<Type>) -> Checked<Option<Expr>> {
        self.calls.push(definition.id);
        let result = self.body_with_returns(definition, result_type);
        self.calls.pop();
        result
    }

    fn body_with_returns(&mut self, definition: &Definition, result_type: Option<Type>) -> Checked<Option<Expr>> {
        let Definition { function, name, .. } = definition;
        if let (Some(ty), Some((last, earlier)), 1) = (result_type, function.body.split_last(), function.return_count)
            && let StmtKind::Return(Some(value)) = &*last.kind
        {
            self.statements(earlier)?;
            return Ok(Some(convert(self.value(value)?, ty)));
        }
        if result_type.is_some() && function.return_count == 0 && *name.text != *"main" {
            return self.error(name.span, format!("`{}` is not `void`, but has no `return`", name.text));
        }
        let end = self.vars.label();
        self.frame.return_to = Some(end);
        self.frame.result = result_type.map(|ty| self.declare_scalar(&format!("{}_result", name.text), ty, name.span));
        let body = self.block_of(|this| this.statements(&function.body))?;
        self.block.extend(scope(end, body));
        Ok(self.frame.result.map(|result| self.vars.read(result)))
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
            let is_stable =
                !changed.contains(&var) && !pinned.contains(&var) && !value.reads(&|read| changed.contains(&read));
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
