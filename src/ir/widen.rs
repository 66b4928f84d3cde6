//! Integer arithmetic that must not overflow on the way: subscripts, and the closed forms of counters.

use super::{BinaryOp, Expr, Intrinsic, Type, UnaryOp};

impl Expr {
    /// This subscript or extent as an `I64`, with its signed arithmetic redone in 64 bits.
    ///
    /// Signed overflow is undefined in C, so this changes no defined result, and `int` counters can address any array.
    pub fn widened(&self) -> Expr {
        self.exact_in(Type::I64)
    }

    /// The same for a host plan, where overflow is noticed.
    pub fn sized(&self) -> Expr {
        self.exact_in(Type::Size)
    }

    /// This signed expression as a `ty`, where its mathematical value is known to fit. Proofs see through it.
    pub fn fitting(self, ty: Type) -> Expr {
        match self {
            Self::Const(_) => self.cast(ty),
            _ if ty.holds(self.uncast().ty()) && !self.uncast().has_risky_part() => self.cast(ty),
            _ => Self::call(Intrinsic::Fitting, ty, [self]),
        }
    }

    /// Whether a part of a signed sum can overflow although the whole does not.
    fn has_risky_part(&self) -> bool {
        use BinaryOp::*;
        let is_part = |side: &Expr| matches!(side, Self::Binary(Add | Sub | Mul, ..) | Self::Unary(UnaryOp::Neg, _));
        is_part(self) && self.operands().any(is_part)
    }

    /// The low bits of this integer as a `ty`, with its sums and products done in a type that wraps.
    pub fn modular(&self, ty: Type) -> Expr {
        use BinaryOp::*;
        let unsigned = if ty.bytes() == 8 { Type::U64 } else { Type::U32 };
        let is_exact = self.ty().is_signed_integer() || self.ty().bytes() >= ty.bytes();
        match self {
            Self::Binary(op @ (Add | Sub | Mul), a, b) if is_exact => {
                Self::binary(*op, a.modular(unsigned), b.modular(unsigned))
            }
            Self::Unary(UnaryOp::Neg, a) if is_exact => Self::int(unsigned, 0) - a.modular(unsigned),
            Self::Intrinsic(Intrinsic::Fitting, _, value) => value[0].modular(unsigned),
            _ => self.uncast().clone(),
        }
        .cast(ty)
    }

    fn exact_in(&self, wide: Type) -> Expr {
        use BinaryOp::*;
        let signed = self.ty().is_signed_integer();
        match self {
            Self::Binary(op @ (Add | Sub | Mul | Div | Rem | Min | Max), a, b) if signed => {
                Self::binary(*op, a.exact_in(wide), b.exact_in(wide))
            }
            Self::Unary(UnaryOp::Neg, a) if signed => -a.exact_in(wide),
            Self::Select(condition, a, b) if signed => (**condition).clone().select(a.exact_in(wide), b.exact_in(wide)),
            Self::Intrinsic(Intrinsic::Fitting, ty, value) if ty.bytes() < 8 => value[0].exact_in(wide),
            Self::Cast(ty, a) if ty.holds(a.ty()) => a.exact_in(wide),
            _ => self.clone().cast(wide),
        }
    }
}
