//! Expressions.

use super::arithmetic::{common_type, convert, promote, truth};
use super::arrays::{View, storable};
use super::checker::Checker;
use super::names::Symbol;
use super::statement::branch;
use crate::diagnostics::{Checked, Span};
use crate::ir::{BinaryOp, Expr, Stmt, Type};
use crate::syntax::Name;
use crate::syntax::ast::{self, ExprKind, Typed};

/// What an expression stands for.
pub enum Operand {
    /// It has the type that C gives it, so a comparison is an `int`.
    Value(Expr),
    /// A scalar, an element, or a named constant.
    Place {
        place: Expr,
        is_const: bool,
    },
    Array(View),
    Void,
}

impl Operand {
    /// The same, but no longer something to assign to.
    fn read(self) -> Self {
        match self {
            Self::Place { place, .. } => Self::Value(place),
            other => other,
        }
    }
}

impl Checker<'_> {
    pub fn value(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let operand = self.operand(expr)?;
        self.number(operand, expr.span)
    }

    pub fn condition(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        self.value(expr).map(truth)
    }

    pub fn number(&mut self, operand: Operand, span: Span) -> Checked<Expr> {
        match operand {
            Operand::Value(value) | Operand::Place { place: value, .. } => Ok(value),
            Operand::Void => self.error(span, "a number is needed here, and this is `void`"),
            Operand::Array(view) => {
                let array = &self.vars[view.var];
                let message = format!("a number is needed here, and this points into `{}`", array.name);
                let advice =
                    format!("give all {} subscript(s): pointers cannot be tested or chosen", array.extents.len());
                self.refuse(span, message, advice)
            }
        }
    }

    pub fn integer_constant(&mut self, expr: &ast::Expr, role: &str) -> Checked<i128> {
        match self.capture(|this| this.value(expr))? {
            (effects, value) if effects.is_empty() && value.as_int().is_some() => {
                Ok(value.as_int().unwrap_or_default())
            }
            _ => self.error(expr.span, format!("{role} must be an integer constant")),
        }
    }

    pub fn operand(&mut self, expr: &ast::Expr) -> Checked<Operand> {
        self.nested(expr.span, |this| this.operand_of_kind(&expr.kind, expr.span))
    }

    fn operand_of_kind(&mut self, kind: &ExprKind, span: Span) -> Checked<Operand> {
        let value = match kind {
            ExprKind::Name(name) => return self.name(name, span),
            ExprKind::String(bytes) => return self.string(bytes, span),
            ExprKind::Index(array, index) => return self.subscript(array, index, span),
            ExprKind::Deref(pointer) => return self.dereference(pointer, span),
            ExprKind::AddressOf(target) => return self.address(target, span),
            ExprKind::Call(callee, arguments) => return self.call(callee, arguments, span),
            ExprKind::Cast(ty, operand) => return self.cast(ty, operand, span),
            ExprKind::Comma(first, second) => {
                return self.effect(first).and_then(|()| self.operand(second)).map(Operand::read);
            }
            ExprKind::Constant(value) => Ok(Expr::Const(*value)),
            ExprKind::Plus(operand) => self.value(operand).map(promote),
            ExprKind::Unary(op, operand) => self.value(operand).and_then(|operand| self.unary(*op, operand, span)),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => self.logical(*op, left, right, span),
            ExprKind::Binary(op, left, right) => self.operation(*op, left, right, span),
            ExprKind::Conditional(condition, a, b) => self.choice(condition, a, b, span),
            ExprKind::Assign(op, target, value) => self.assignment_value(*op, target, Some(value), span),
            ExprKind::Step { op, target, is_postfix: false } => self.assignment_value(Some(*op), target, None, span),
            ExprKind::Step { op, target, is_postfix: true } => self.postfix_value(*op, target, span),
            ExprKind::SizeOf(operand) => self.size_of(operand, span),
            ExprKind::SizeOfType(ty) => self.declared_type(ty).and_then(|ty| self.size_of_type(ty, span)),
        };
        value.map(Operand::Value)
    }

    /// Evaluates an expression whose value is not used.
    pub fn effect(&mut self, expr: &ast::Expr) -> Checked<()> {
        let span = expr.span;
        self.with_late_steps(|this| match &*expr.kind {
            ExprKind::Assign(op, target, value) => {
                this.nested(span, |this| this.assignment(*op, target, Some(value), span))
            }
            ExprKind::Step { op, target, .. } => {
                this.nested(span, |this| this.assignment(Some(*op), target, None, span))
            }
            ExprKind::Comma(first, second) => this.nested(span, |this| this.effect(first).and(this.effect(second))),
            ExprKind::Conditional(condition, a, b) => this.effect_if(condition, [Some(a), Some(b)]),
            ExprKind::Binary(BinaryOp::And, left, right) => this.effect_if(left, [Some(right), None]),
            ExprKind::Binary(BinaryOp::Or, left, right) => this.effect_if(left, [None, Some(right)]),
            _ => this.operand(expr).map(drop),
        })
    }

    fn effect_if(&mut self, condition: &ast::Expr, sides: [Option<&ast::Expr>; 2]) -> Checked<()> {
        self.nested(condition.span, |this| {
            let condition = this.condition(condition);
            let [then, otherwise] =
                sides.map(|side| this.block_of(|this| side.map_or(Ok(()), |side| this.effect(side))));
            this.block.extend(branch(condition?, then?, otherwise?));
            Ok(())
        })
    }

    /// Like `preserve`, for what says which element or row an operand is.
    pub fn preserve_operand(&mut self, operand: &mut Operand, mark: usize, span: Span) -> Checked<()> {
        let indices: Vec<_> = match operand {
            _ if self.block.len() == mark => return Ok(()),
            Operand::Value(value) => return self.preserve(value, mark, span),
            Operand::Place { place, .. } => place.operands_mut().collect(),
            Operand::Array(view) => view.indices_mut().collect(),
            Operand::Void => Vec::new(),
        };
        for index in indices {
            let mut kept = storable(index.clone());
            self.preserve(&mut kept, mark, span)?;
            if matches!(kept, Expr::Var(..)) {
                *index = kept;
            }
        }
        Ok(())
    }

    fn name(&mut self, name: &Name, span: Span) -> Checked<Operand> {
        match self.lookup(name, span)? {
            Symbol::Scalar { var, is_const } => Ok(Operand::Place { place: self.vars.read(var), is_const }),
            Symbol::Constant(value) => Ok(Operand::Place { place: Expr::Const(value), is_const: true }),
            Symbol::Array(view) => self.spend(view.prefix.len(), span).map(|()| Operand::Array(view)),
            Symbol::Type(_) => self.error(span, format!("`{name}` is a type, not a value")),
            Symbol::Function(_) | Symbol::Builtin(_) => self.refuse(
                span,
                format!("`{name}` is a function, not a value"),
                "call it, or declare a variable of this name",
            ),
            Symbol::Invalid(reported) => Err(reported),
        }
    }

    fn cast(&mut self, typed: &Typed, written: &ast::Expr, span: Span) -> Checked<Operand> {
        if matches!(typed.specifiers.base, ast::Base::Void) && typed.declarator.layers.is_empty() {
            return self.effect(written).map(|()| Operand::Void);
        }
        let operand = self.operand(written)?;
        let ty = self.declared_type(typed)?;
        match ty.element {
            _ if !ty.extents.is_empty() => self.refuse(
                span,
                "casts of pointers are not supported",
                "declare the array with the type and extents that the code uses",
            ),
            Some(ty) => Ok(Operand::Value(convert(self.number(operand, written.span)?, ty))),
            None => Ok(Operand::Void),
        }
    }

    fn operation(&mut self, op: BinaryOp, left: &ast::Expr, right: &ast::Expr, span: Span) -> Checked<Expr> {
        let side = |this: &mut Self, side: &ast::Expr| match this.operand(side)? {
            Operand::Array(view) if matches!(op, BinaryOp::Add | BinaryOp::Sub) => {
                this.refuse_pointer_arithmetic(&view, span)
            }
            operand => this.number(operand, side.span),
        };
        let (left, mark, right) = (side(self, left), self.block.len(), side(self, right));
        let (mut left, right) = (left?, right?);
        self.preserve(&mut left, mark, span)?;
        self.binary(op, left, right, span)
    }

    fn logical(&mut self, op: BinaryOp, left: &ast::Expr, right: &ast::Expr, span: Span) -> Checked<Expr> {
        let (left, right) = (self.condition(left), self.capture(|this| this.condition(right)));
        let (left, (mut effects, right)) = (left?, right?);
        if effects.is_empty() {
            return Ok(Expr::binary(op, left, right).cast(Type::I32));
        }
        let result = self.temporary("holds", left, span);
        let holds = self.vars.read(result);
        effects.push(Stmt::Assign(result, right));
        self.block.extend(Stmt::when(if op == BinaryOp::And { holds.clone() } else { !holds.clone() }, effects));
        Ok(holds.cast(Type::I32))
    }

    fn choice(&mut self, condition: &ast::Expr, a: &ast::Expr, b: &ast::Expr, span: Span) -> Checked<Expr> {
        let condition = self.condition(condition);
        let [a, b] = [a, b].map(|side| self.capture(|this| this.value(side)));
        let (condition, (mut then, a), (mut otherwise, b)) = (condition?, a?, b?);
        let ty = common_type(a.ty(), b.ty());
        if then.is_empty() && otherwise.is_empty() {
            return Ok(condition.select(a.cast(ty), b.cast(ty)));
        }
        let result = self.declare_scalar("chosen", ty, span);
        then.push(Stmt::Assign(result, a.cast(ty)));
        otherwise.push(Stmt::Assign(result, b.cast(ty)));
        self.block.extend(branch(condition, then, otherwise));
        Ok(self.vars.read(result))
    }

    fn call(&mut self, callee: &ast::Expr, arguments: &[ast::Expr], span: Span) -> Checked<Operand> {
        let Some(name) = callee.as_name() else {
            self.operand(callee)?;
            return self.refuse(callee.span, "only a function's name can be called", "is an operator missing?");
        };
        match self.lookup(name, callee.span)? {
            Symbol::Function(id) => self.inline(id, name, arguments, span),
            Symbol::Builtin(builtin) => self.call_builtin(builtin, name, arguments, span),
            _ => self.error(callee.span, format!("`{name}` is not a function")),
        }
    }

    /// Evaluates a call's arguments from the last to the first. C leaves the order open, and this is gcc's.
    pub fn arguments(&mut self, name: &str, written: &[ast::Expr], wanted: usize, span: Span) -> Checked<Vec<Operand>> {
        if written.len() != wanted {
            return self.error(span, format!("`{name}` takes {wanted} argument(s), not {}", written.len()));
        }
        let evaluated: Vec<_> =
            written.iter().rev().map(|argument| (self.operand(argument), self.block.len())).collect();
        let preserved = evaluated.into_iter().rev().map(|(operand, mark)| {
            let mut operand = operand?.read();
            self.preserve_operand(&mut operand, mark, span).map(|()| operand)
        });
        preserved.collect()
    }
}
