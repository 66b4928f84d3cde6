//! C's conversions and operators on values.

use super::checker::Checker;
use crate::diagnostics::{Checked, Span};
use crate::ir::{BinaryOp, Expr, Type, UnaryOp, VarId};

/// Converts as an assignment does. A constant that is out of an integer's range saturates, as in gcc.
pub fn convert(value: Expr, ty: Type) -> Expr {
    match value {
        Expr::Const(constant) if constant.ty().is_float() && ty.is_integer() && ty != Type::Bool => {
            Expr::int(ty, (constant.as_float() as i128).clamp(ty.range().0, ty.range().1))
        }
        _ => value.cast(ty),
    }
}

pub fn promote(value: Expr) -> Expr {
    let ty = value.ty().promoted();
    value.cast(ty)
}

/// The type that the usual arithmetic conversions give.
pub fn common_type(a: Type, b: Type) -> Type {
    // `Type` is ordered by C's ranks, with each unsigned type after its signed one.
    a.promoted().max(b.promoted())
}

/// Whether the value is not zero, as a `Bool`.
pub fn truth(value: Expr) -> Expr {
    match value {
        _ if value.ty() == Type::Bool => value,
        Expr::Cast(_, inner) if inner.ty() == Type::Bool => *inner,
        _ => promote(value).differs(0),
    }
}

/// For `rewrite`: replaces a variable, and folds again what that makes foldable.
pub fn substitute(node: &mut Expr, value_of: &impl Fn(VarId) -> Option<Expr>) {
    *node = match std::mem::replace(node, Expr::bool(false)) {
        Expr::Var(var, ty) => value_of(var).unwrap_or(Expr::Var(var, ty)),
        Expr::Cast(ty, inner) => inner.cast(ty),
        Expr::Unary(op, inner) if matches!(*inner, Expr::Const(_)) => Expr::unary(op, *inner),
        Expr::Binary(BinaryOp::Ne, a, b) if b.as_int() == Some(0) => truth(*a),
        other => other,
    };
}

impl Checker<'_> {
    pub fn unary(&mut self, op: UnaryOp, operand: Expr, span: Span) -> Checked<Expr> {
        match op {
            UnaryOp::BitNot if operand.ty().is_float() => self.error(span, "`~` needs an integer"),
            _ => Ok(Expr::unary(op, promote(operand))),
        }
    }

    /// Any binary operator but `&&` and `||`.
    pub fn binary(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Checked<Expr> {
        use BinaryOp::*;
        let ty = common_type(left.ty(), right.ty());
        match op {
            Rem if ty.is_float() => self.refuse(span, "`%` needs integers", "call `fmod` or `fmodf`"),
            BitXor if ty.is_float() => self.refuse(span, "`^` needs integers", "for a power, multiply or call `pow`"),
            Shl | Shr | BitAnd | BitOr if ty.is_float() => {
                self.error(span, format!("`{}` needs integers", op.symbol()))
            }
            Shl | Shr => {
                let bits = left.ty().promoted().bits();
                if let Some(count) = right.as_int().filter(|count| !(0..bits.into()).contains(count)) {
                    self.warn(span, format!("shifting a {bits}-bit value by {count} is undefined"));
                }
                Ok(Expr::binary(op, promote(left), promote(right)))
            }
            Ne if right.as_int() == Some(0) => Ok(truth(left).cast(Type::I32)),
            _ if op.is_comparison() => Ok(Expr::binary(op, left.cast(ty), right.cast(ty)).cast(Type::I32)),
            _ => Ok(self.arithmetic(op, left.cast(ty), right.cast(ty), span)),
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
        use BinaryOp::*;
        // A helper may well test a parameter that one call makes a constant 0.
        if matches!(op, Div | Rem) && right.as_int() == Some(0) && self.calls.len() <= 1 {
            self.warn(span, "this divides an integer by zero");
        }
        if let (Add | Sub | Mul, Some(a), Some(b)) = (op, left.as_int(), right.as_int())
            && left.ty() == Type::I32
        {
            let exact = Expr::binary(op, Expr::int(Type::I64, a), Expr::int(Type::I64, b));
            if exact.as_int() != exact.clone().cast(Type::I32).as_int() {
                if self.context.is_subscript {
                    return exact;
                }
                self.warn(span, "this overflows `int`, which is undefined");
            }
        }
        Expr::binary(op, left, right)
    }
}
