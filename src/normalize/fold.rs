//! Simplifies one node whose operands are simple already.

use crate::ir::{BinaryOp, Expr, Intrinsic, Type};

pub fn fold(node: &mut Expr) {
    *node = match std::mem::replace(node, Expr::bool(false)) {
        Expr::Unary(op, operand) => Expr::unary(op, *operand),
        Expr::Cast(ty, operand) => match *operand {
            // Narrowing keeps the low bits, whatever came between.
            Expr::Cast(middle, inner) if keeps_low_bits(inner.ty(), middle, ty) => inner.cast(ty),
            operand => operand.cast(ty),
        },
        Expr::Binary(BinaryOp::Ne, a, b) if a.uncast().ty() == Type::Bool && b.as_int() == Some(0) => {
            a.uncast().clone()
        }
        Expr::Binary(BinaryOp::Eq, a, b) if a.uncast().ty() == Type::Bool && b.as_int() == Some(0) => {
            !a.uncast().clone()
        }
        Expr::Binary(BinaryOp::Mul, a, b) if *a == Expr::int(a.ty(), 1) => *b,
        Expr::Binary(BinaryOp::Mul, a, b) if *b == Expr::int(b.ty(), 1) => *a,
        Expr::Binary(op, a, b) => Expr::binary(op, *a, *b),
        Expr::Select(condition, a, b) => extremum(&condition, &a, &b).unwrap_or_else(|| condition.select(*a, *b)),
        Expr::Intrinsic(Intrinsic::Fitting, ty, mut value) => value.remove(0).fitting(ty),
        other => other,
    }
}

fn keeps_low_bits(from: Type, middle: Type, to: Type) -> bool {
    let is_plain = |ty: Type| ty.is_integer() && !matches!(ty, Type::Bool | Type::Size);
    [from, middle, to].into_iter().all(is_plain) && middle.bytes() >= to.bytes()
}

/// `a < b ? a : b` and its kin, on integers.
fn extremum(condition: &Expr, a: &Expr, b: &Expr) -> Option<Expr> {
    let Expr::Binary(op, left, right) = condition else { return None };
    let (left, right) = (left.uncast(), right.uncast());
    let op = if (left, right) == (a.uncast(), b.uncast()) { *op } else { op.mirrored() };
    let same_operands = [(left, right), (right, left)].contains(&(a.uncast(), b.uncast()));
    let op = match op {
        BinaryOp::Lt | BinaryOp::Le => BinaryOp::Min,
        BinaryOp::Gt | BinaryOp::Ge => BinaryOp::Max,
        _ => return None,
    };
    let (ty, wide) = (a.ty(), a.ty().promoted());
    (same_operands && ty.is_integer()).then(|| Expr::binary(op, a.clone().cast(wide), b.clone().cast(wide)).cast(ty))
}
