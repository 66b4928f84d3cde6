//! The meaning of a subscript.

use super::{BinaryOp, Expr, Type, UnaryOp};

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

    fn exact_in(&self, wide: Type) -> Expr {
        use BinaryOp::*;
        let signed = self.ty().is_signed_integer();
        match self {
            Self::Binary(op @ (Add | Sub | Mul | Div | Rem | Min | Max), a, b) if signed => {
                Self::binary(*op, a.exact_in(wide), b.exact_in(wide))
            }
            Self::Unary(UnaryOp::Neg, a) if signed => -a.exact_in(wide),
            Self::Select(condition, a, b) if signed => (**condition).clone().select(a.exact_in(wide), b.exact_in(wide)),
            Self::Cast(ty, a) if ty.holds(a.ty()) => a.exact_in(wide),
            _ => self.clone().cast(wide),
        }
    }
}
