//! Reads an expression as `factor × place + term`, however it is spelled.

use crate::ir::{BinaryOp, Expr, Intrinsic, MathFn, Type, UnaryOp};

/// Neither part reads the place's variable. An absent one is 0.
#[derive(Clone, Default)]
pub struct Affine {
    pub factor: Option<Expr>,
    pub term: Option<Expr>,
}

/// One step of an expression that is linear in some values, which are those that `is_moving` tells.
pub enum Step<'a> {
    Same(&'a Expr),
    Negated(&'a Expr),
    /// With `Add` or `Sub`.
    Sum(BinaryOp, &'a Expr, &'a Expr),
    /// With `Mul`, `Div` or `Shl`, and an operand that does not move.
    Scaled(BinaryOp, &'a Expr, &'a Expr),
    /// `a * b + c`.
    Fused(Expr),
}

impl<'a> Step<'a> {
    /// Integers are linear modulo the size of `ty`, so no narrower type may lie on the way.
    pub fn of(expr: &'a Expr, ty: Type, is_moving: &dyn Fn(&Expr) -> bool) -> Option<Self> {
        use BinaryOp::*;
        let own = expr.ty();
        (own.is_float() == ty.is_float() && own != Type::Bool && (ty.is_float() || own.bytes() >= ty.bytes()))
            .then_some(())?;
        Some(match expr {
            Expr::Cast(_, inner) if inner.ty().is_float() == ty.is_float() => Self::Same(inner),
            Expr::Intrinsic(Intrinsic::Fitting, _, value) => Self::Same(&value[0]),
            Expr::Unary(UnaryOp::Neg, a) => Self::Negated(a),
            Expr::Binary(op @ (Add | Sub), a, b) => Self::Sum(*op, a, b),
            Expr::Binary(Mul, a, b) if !is_moving(a) => Self::Scaled(Mul, b, a),
            Expr::Binary(Mul, a, b) if !is_moving(b) => Self::Scaled(Mul, a, b),
            Expr::Binary(Div, a, b) if ty.is_float() && !is_moving(b) => Self::Scaled(Div, a, b),
            Expr::Binary(Shl, a, b) if !is_moving(b) && own.bytes() == ty.promoted().bytes() => Self::Scaled(Shl, a, b),
            Expr::Math(MathFn::Fma, _, parts) => Self::Fused(&parts[0] * &parts[1] + &parts[2]),
            _ => return None,
        })
    }
}

/// The type in which multiples of a `ty` are exact, or as nearly so as they can be.
pub fn working_type(ty: Type) -> Type {
    match ty {
        _ if ty.is_float() => Type::F64,
        _ if ty.bytes() == 8 => Type::U64,
        _ => Type::U32,
    }
}

pub fn is_one(expr: &Expr) -> bool {
    *expr == Expr::int(expr.ty(), 1)
}

/// `a ± b`, where an absent side is 0.
pub fn sum(op: BinaryOp, a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
    match (a, b) {
        (Some(a), Some(b)) => Some(Expr::binary(op, a, b)),
        (None, Some(b)) if op == BinaryOp::Sub => Some(-b),
        (a, b) => a.or(b),
    }
}

/// What [`Step::Scaled`] makes of a value.
pub fn scaled(op: BinaryOp, value: Expr, by: &Expr) -> Expr {
    let by = if op == BinaryOp::Shl { by.clone() } else { by.clone().cast(value.ty()) };
    if op == BinaryOp::Mul && is_one(&value) { by } else { Expr::binary(op, value, by) }
}

impl Affine {
    /// The parts of an integer are unsigned. Those of a float are `double`s if the place is converted to that.
    pub fn of(expr: &Expr, place: &Expr) -> Option<Self> {
        let var = place.variable()?;
        let is_single = place.ty() == Type::F32 && !expr.any(&|node| node.ty() == Type::F64 && node.mentions(var));
        Self::split(expr, place, if is_single { Type::F32 } else { working_type(place.ty()) })
    }

    fn split(expr: &Expr, place: &Expr, ty: Type) -> Option<Self> {
        let is_moving = |part: &Expr| part.reads(&|var| Some(var) == place.variable());
        if expr == place {
            return Some(Self { factor: Some(Expr::int(ty, 1)), term: None });
        } else if !is_moving(expr) {
            return Some(Self { factor: None, term: Some(expr.clone().cast(ty)) });
        }
        let part = |part: &Expr| Self::split(part, place, ty);
        Some(match Step::of(expr, place.ty(), &is_moving)? {
            Step::Same(inner) => part(inner)?,
            Step::Fused(unfused) => part(&unfused)?,
            Step::Negated(a) => part(a)?.map(|it| -it),
            Step::Scaled(op, a, by) => part(a)?.map(|it| scaled(op, it, by)),
            Step::Sum(op, a, b) => {
                let (a, b) = (part(a)?, part(b)?);
                Self { factor: sum(op, a.factor, b.factor), term: sum(op, a.term, b.term) }
            }
        })
    }

    fn map(self, change: impl Fn(Expr) -> Expr) -> Self {
        Self { factor: self.factor.map(&change), term: self.term.map(&change) }
    }
}
