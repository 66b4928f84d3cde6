//! Expressions.

use super::arithmetic::{common_type, promote, truth};
use super::checker::Checker;
use super::names::Symbol;
use super::places::{Place, Target, storable};
use super::pointers::byte_size;
use super::statement::branch;
use super::transfer::Write;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{BinaryOp, Expr, Stmt, Type, UnaryOp, Value};
use crate::syntax::Name;
use crate::syntax::ast::{self, ExprKind, Identifier, StmtKind, Typed};

/// What an expression stands for.
#[derive(Clone)]
pub enum Operand {
    /// It has the type that C gives it, so a comparison is an `int`.
    Value(Expr),
    Complex(Expr, Expr),
    /// The address of the place.
    Pointer(Place),
    /// An lvalue, or a struct's value.
    Place(Place),
    Void,
}

impl Operand {
    pub fn ty(&self) -> CType {
        match self {
            Self::Value(value) => value.ty().into(),
            Self::Complex(real, _) => Kind::Complex(real.ty()).into(),
            Self::Pointer(place) => place.ty.clone().pointer(),
            Self::Place(place) => place.ty.clone(),
            Self::Void => Kind::Void.into(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Value(value) => vec![value],
            Self::Complex(real, imaginary) => vec![real, imaginary],
            Self::Pointer(place) | Self::Place(place) => place.exprs_mut().collect(),
            Self::Void => Vec::new(),
        }
    }
}

impl Checker<'_> {
    pub fn rvalue_of(&mut self, expr: &ast::Expr) -> Checked<Operand> {
        let operand = self.operand(expr)?;
        self.rvalue(operand, expr.span)
    }

    pub fn value(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let operand = self.operand(expr)?;
        self.number(operand, expr.span)
    }

    /// The number that assigning the expression to this type gives.
    pub fn value_as(&mut self, expr: &ast::Expr, ty: &CType) -> Checked<Expr> {
        let operand = self.operand(expr)?;
        let converted = self.converted(operand, ty, expr.span)?;
        self.number(converted, expr.span)
    }

    pub fn condition(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let operand = self.operand(expr)?;
        self.truth_of(operand, expr.span)
    }

    pub fn truth_of(&mut self, operand: Operand, span: Span) -> Checked<Expr> {
        match self.rvalue(operand, span)? {
            Operand::Pointer(place) => Ok(!self.is_null(&place, span)),
            Operand::Complex(real, imaginary) => Ok(truth(real).or(truth(imaginary))),
            other => self.number(other, span).map(truth),
        }
    }

    pub fn number(&mut self, operand: Operand, span: Span) -> Checked<Expr> {
        match self.rvalue(operand, span)? {
            Operand::Value(value) => Ok(value),
            Operand::Void => self.error(span, "a number is needed here, and this is `void`"),
            Operand::Pointer(place) => {
                let object = place
                    .targets()
                    .find_map(Target::object)
                    .map(|id| format!("points into `{}`", self.objects[id].name));
                let message = format!("a number is needed here, and this {}", object.unwrap_or("is a pointer".into()));
                self.refuse(span, message, "give all its subscripts: addresses have no value as numbers")
            }
            other => self.error(span, format!("a real number is needed here, and this is a `{}`", other.ty())),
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
        match kind {
            ExprKind::Name(name) => self.name(name, span),
            ExprKind::Constant(value) => Ok(Operand::Value(Expr::Const(*value))),
            ExprKind::Imaginary(value) => Ok(Operand::Complex(Expr::int(value.ty(), 0), Expr::Const(*value))),
            ExprKind::LongDouble(_) => {
                self.refuse(span, "this is a `long double`, which GPUs do not have", "drop the `L`")
            }
            ExprKind::Unreadable(reason) => self.error(span, reason),
            ExprKind::String(bytes) => self.string(bytes, span),
            ExprKind::Index(array, index) => self.subscript(array, index, span),
            ExprKind::Deref(pointer) => self.pointee(pointer, "`*`", span).map(Operand::Place),
            ExprKind::Arrow(pointer, name) => {
                let whole = self.pointee(pointer, "`->`", span)?;
                self.member(whole, name, span).map(Operand::Place)
            }
            ExprKind::Member(whole, name) => match self.operand(whole)? {
                Operand::Place(whole) => self.member(whole, name, span).map(Operand::Place),
                other => self.error(span, format!("a `{}` has no fields", other.ty())),
            },
            ExprKind::ComplexPart(at, whole) => match self.operand(whole)? {
                Operand::Place(whole) if matches!(*whole.ty.kind, Kind::Complex(_)) => {
                    Ok(Operand::Place(self.part(whole, *at as u32)))
                }
                Operand::Complex(real, imaginary) => Ok(Operand::Value(if *at == 0 { real } else { imaginary })),
                other => self
                    .number(other, span)
                    .map(|real| Operand::Value(if *at == 0 { real } else { Expr::int(real.ty(), 0) })),
            },
            ExprKind::AddressOf(target) => match self.operand(target)? {
                Operand::Place(place) => Ok(Operand::Pointer(Place { may_roam: true, ..place })),
                _ => self.error(span, "`&` needs a variable or an element"),
            },
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ExprKind::Cast(ty, operand) => self.cast(ty, operand, span),
            ExprKind::Comma(first, second) => self.effect(first).and_then(|()| self.rvalue_of(second)),
            ExprKind::Plus(operand) => self.prefixed(None, operand, span),
            ExprKind::Unary(op, operand) => self.prefixed(Some(*op), operand, span),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.logical(*op, left, right, span).map(Operand::Value)
            }
            ExprKind::Binary(op, left, right) => {
                let (left, mark, right) = (self.rvalue_of(left), self.block.len(), self.rvalue_of(right));
                let (mut left, right) = (left?, right?);
                self.preserve_operand(&mut left, mark, span)?;
                self.operation(*op, left, right, span)
            }
            ExprKind::Conditional(condition, a, b) => {
                let condition = self.condition(condition);
                let [a, b] = [a, b].map(|side| self.capture(|this| this.rvalue_of(side)));
                self.choice(condition?, a?, b?, span)
            }
            ExprKind::OrElse(first, second) => {
                let mut first = self.rvalue_of(first)?;
                first.exprs_mut().into_iter().for_each(|part| *part = self.saved("tested", part.clone(), span));
                let (condition, second) =
                    (self.truth_of(first.clone(), span)?, self.capture(|this| this.rvalue_of(second))?);
                self.choice(condition, (Vec::new(), first), second, span)
            }
            ExprKind::Assign(op, target, value) => self.assignment_value(*op, target, Some(value), span),
            ExprKind::Step { op, target, is_postfix: false } => self.assignment_value(Some(*op), target, None, span),
            ExprKind::Step { op, target, is_postfix: true } => self.postfix_value(*op, target, span),
            ExprKind::SizeOf(operand) => self.size_of(operand, span).map(Operand::Value),
            ExprKind::AlignOf(operand) => {
                let ty = self.type_of(operand)?;
                self.complete(&ty, span).map(|()| Operand::Value(Expr::int(Type::U64, ty.alignment())))
            }
            ExprKind::Type(_) => self.error(span, "this is a type, not a value"),
            ExprKind::Literal(typed, initializer) => {
                let ty = self.declared_type(typed)?;
                self.complete(&ty, span)?;
                self.initialized(
                    &Identifier { text: "".into(), span },
                    ty,
                    self.frame.function.is_none(),
                    Some(initializer),
                )
                .map(Operand::Place)
            }
            ExprKind::Statements(stmts) => {
                self.in_scope(|this| match stmts.split_last().map(|(last, earlier)| (&*last.kind, earlier)) {
                    Some((StmtKind::Expr(last), earlier)) => {
                        this.statements(earlier).and_then(|()| this.rvalue_of(last))
                    }
                    _ => this.statements(stmts).map(|()| Operand::Void),
                })
            }
            ExprKind::Generic(tested, associations) => self.generic(tested, associations, span),
            ExprKind::LabelAddress => self.refuse(span, "a label's address is not supported", "write a `switch`"),
        }
    }

    fn pointee(&mut self, pointer: &ast::Expr, operator: &str, span: Span) -> Checked<Place> {
        match self.rvalue_of(pointer)? {
            Operand::Pointer(place) => Ok(Place { may_roam: false, ..place }),
            _ => self.error(span, format!("{operator} needs a pointer or an array")),
        }
    }

    /// `+` is no operator.
    fn prefixed(&mut self, op: Option<UnaryOp>, operand: &ast::Expr, span: Span) -> Checked<Operand> {
        Ok(match (op, self.rvalue_of(operand)?) {
            (Some(UnaryOp::Not), value) => Operand::Value((!self.truth_of(value, operand.span)?).cast(Type::I32)),
            (Some(UnaryOp::Neg), Operand::Complex(real, imaginary)) => Operand::Complex(-real, -imaginary),
            (Some(UnaryOp::BitNot), Operand::Complex(real, imaginary)) => Operand::Complex(real, -imaginary),
            (None, value @ Operand::Complex(..)) => value,
            (None, value) => Operand::Value(promote(self.number(value, operand.span)?)),
            (Some(op), value) => {
                Operand::Value(self.number(value, operand.span).and_then(|it| self.unary(op, it, span))?)
            }
        })
    }

    fn size_of(&mut self, operand: &ast::Expr, span: Span) -> Checked<Expr> {
        let ty = self.type_of(operand)?;
        self.complete(&ty, span)?;
        if ty.pointee().is_some() && operand.as_name().is_some() {
            self.warn(span, "this is the size of a pointer, 8, and not that of the array");
        }
        let is_exact = ty.innermost().layout().is_none_or(|layout| layout.is_exact);
        let Some(size) = byte_size(&ty).filter(|_| is_exact) else {
            return self.error(span, "this type has no size that loopc knows");
        };
        self.spend(size.node_count(), span)?;
        Ok(size.cast(Type::U64))
    }

    fn generic(
        &mut self,
        tested: &ast::Expr,
        associations: &[(Option<Typed>, ast::Expr)],
        span: Span,
    ) -> Checked<Operand> {
        let ty = match self.type_of(tested)? {
            ty if ty.is_array() => self.capture(|this| this.rvalue_of(tested))?.1.ty(),
            ty => ty,
        };
        let mut matching = Vec::new();
        for (typed, value) in associations {
            let own = typed.as_ref().map(|typed| self.declared_type(typed)).transpose()?;
            let is_const = |ty: &CType| ty.pointee().map(|pointee| pointee.is_const);
            matching.extend(
                own.filter(|own| own.to_string() == ty.to_string() && is_const(own) == is_const(&ty)).map(|_| value),
            );
        }
        match (&matching[..], associations.iter().find(|(typed, _)| typed.is_none())) {
            (&[value], _) | ([], Some((_, value))) => self.operand(value),
            _ => self.refuse(
                span,
                format!("this must have exactly one case for `{ty}`"),
                "loopc takes `long` for `long long`, and `char` for `signed char`",
            ),
        }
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
        if self.block.len() == mark {
            return Ok(());
        }
        let is_place = matches!(operand, Operand::Pointer(_) | Operand::Place(_));
        for expr in operand.exprs_mut() {
            let mut kept = if is_place && expr.ty() != Type::Bool { storable(expr.clone()) } else { expr.clone() };
            let length = self.block.len();
            self.preserve(&mut kept, mark, span)?;
            if self.block.len() > length {
                *expr = kept;
            }
        }
        Ok(())
    }

    fn name(&mut self, name: &Name, span: Span) -> Checked<Operand> {
        match self.lookup(name, span)? {
            Symbol::Object(place) => Ok(Operand::Place(place)),
            Symbol::Global(global) => self.global(&global).map(Operand::Place),
            Symbol::Constant(value) => Ok(Operand::Value(Expr::Const(value))),
            Symbol::Null => Ok(Operand::Pointer(Place::new(Kind::Void.into(), Target::Null))),
            Symbol::Type(_) => self.error(span, format!("`{name}` is a type, not a value")),
            Symbol::Function(_) | Symbol::Builtin(_) => self.refuse(
                span,
                format!("`{name}` is a function, not a value"),
                "call it, or declare a variable of this name: calls through pointers are not supported",
            ),
            Symbol::Invalid(reported) => Err(reported),
        }
    }

    fn cast(&mut self, typed: &Typed, written: &ast::Expr, span: Span) -> Checked<Operand> {
        let ty = self.declared_type(typed)?;
        let ty = self.with_fixed_extents(&ty, "row", span);
        let operand = match *written.kind {
            _ if ty.is_void() => return self.effect(written).map(|()| Operand::Void),
            // This is how gcc spells `DBL_MAX`.
            ExprKind::LongDouble(value) => Operand::Value(Expr::Const(Value::float(Type::F64, value))),
            _ => self.operand(written)?,
        };
        self.converted(operand, &ty, written.span)
    }

    /// Any binary operator but `&&` and `||`, on values.
    pub fn operation(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Checked<Operand> {
        match (left, right) {
            (left @ Operand::Pointer(_), right) | (left, right @ Operand::Pointer(_)) => {
                self.pointer_operation(op, left, right, span)
            }
            (left @ Operand::Complex(..), right) | (left, right @ Operand::Complex(..)) => {
                self.complex_operation(op, left, right, span)
            }
            (left, right) => {
                let (left, right) = (self.number(left, span)?, self.number(right, span)?);
                self.binary(op, left, right, span).map(Operand::Value)
            }
        }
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

    /// Each side comes with its effects.
    fn choice(
        &mut self,
        condition: Expr,
        a: (Vec<Stmt>, Operand),
        b: (Vec<Stmt>, Operand),
        span: Span,
    ) -> Checked<Operand> {
        let ty = match (&a.1, &b.1) {
            (Operand::Value(a), Operand::Value(b)) => common_type(a.ty(), b.ty()).into(),
            (Operand::Complex(a, _) | Operand::Value(a), Operand::Complex(b, _) | Operand::Value(b)) => {
                Kind::Complex(common_type(a.ty(), b.ty())).into()
            }
            (Operand::Pointer(a), Operand::Pointer(_)) if a.ty.is_void() => b.1.ty(),
            (Operand::Value(_), other) | (other, _) => CType { is_const: false, ..other.ty() },
        };
        let [(then, a), (otherwise, b)] = [a, b].map(|(mut effects, value)| {
            let converted = self.capture(|this| this.converted(value, &ty, span));
            let value = converted.map(|(more, value)| {
                effects.extend(more);
                value
            });
            (effects, value)
        });
        let is_plain = then.is_empty() && otherwise.is_empty();
        match (a?, b?) {
            (Operand::Value(a), Operand::Value(b)) if is_plain => Ok(Operand::Value(condition.select(a, b))),
            (Operand::Pointer(a), Operand::Pointer(b)) if is_plain => {
                let condition = if self.context.wants_expression || condition.node_count() <= 16 {
                    condition
                } else {
                    self.saved("chooses", condition, span)
                };
                Ok(Operand::Pointer(a.or_else(condition, b)))
            }
            (Operand::Void, _) => {
                self.block.extend(branch(condition, then, otherwise));
                Ok(Operand::Void)
            }
            (a, b) => {
                let result = self.declare_object("chosen", ty, span)?;
                let [then, otherwise] = [(then, a), (otherwise, b)].map(|(effects, value)| {
                    self.block_of(|this| {
                        this.block.extend(effects);
                        this.store(&result, value, Write::Result, span)
                    })
                });
                self.block.extend(branch(condition, then?, otherwise?));
                self.rvalue(Operand::Place(result), span)
            }
        }
    }

    fn call(&mut self, callee: &ast::Expr, arguments: &[ast::Expr], span: Span) -> Checked<Operand> {
        let Some(name) = callee.as_name() else {
            if self.operand(callee)?.ty().to_string().starts_with("function") {
                return self.refuse_type(&Kind::Function.into(), callee.span);
            }
            return self.refuse(callee.span, "only a function's name can be called", "is an operator missing?");
        };
        match self.lookup(name, callee.span)? {
            Symbol::Function(id) => self.inline(id, name, arguments, span),
            Symbol::Builtin(builtin) => self.call_builtin(builtin, name, arguments, span),
            _ if self.type_of(callee)?.pointee().is_some() => self.refuse_type(&Kind::Function.into(), callee.span),
            _ => self.error(callee.span, format!("`{name}` is not a function")),
        }
    }

    /// Macros pass the name of the calling function to error handlers.
    fn argument(&mut self, written: &ast::Expr) -> Checked<Operand> {
        match written.as_name().map(|name| &**name) {
            Some("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                let name = self.unit.function_name(self.frame.item).cloned().unwrap_or_default();
                self.string(name.as_bytes(), written.span).and_then(|text| self.rvalue(text, written.span))
            }
            _ => self.rvalue_of(written),
        }
    }

    /// Evaluates a call's arguments from the last to the first. C leaves the order open, and this is gcc's.
    pub fn arguments(&mut self, name: &str, written: &[ast::Expr], wanted: usize, span: Span) -> Checked<Vec<Operand>> {
        if written.len() != wanted {
            return self.error(span, format!("`{name}` takes {wanted} argument(s), not {}", written.len()));
        }
        let evaluated: Vec<_> =
            written.iter().rev().map(|argument| (self.argument(argument), self.block.len())).collect();
        let preserved = evaluated.into_iter().rev().map(|(operand, mark)| {
            let mut operand = operand?;
            self.preserve_operand(&mut operand, mark, span).map(|()| operand)
        });
        preserved.collect()
    }
}
