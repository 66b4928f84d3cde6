//! `_Float16`. It is stored as its bits, and computed with as a `float`, as gcc does on x86-64.

use super::checker::Checker;
use super::library::math;
use crate::diagnostics::Span;
use crate::ir::{BinaryOp, Expr, MathFn, Type, Value};

const SIGN: i32 = 0x8000;
const INFINITY: i32 = 0x7C00;
const NAN: i32 = 0x7E00;

impl Checker<'_> {
    pub fn half_value(&mut self, bits: Expr, span: Span) -> Expr {
        let bits = self.saved("half", bits, span).cast(Type::I32);
        let masked = |mask: i32| Expr::binary(BinaryOp::BitAnd, bits.clone(), Expr::i32(mask));
        let float = |value| Expr::Const(Value::float(Type::F32, value));
        let exponent = Expr::binary(BinaryOp::Shr, masked(INFINITY), Expr::i32(10));
        let significand = masked(0x3FF) + exponent.clone().least(1) * 0x400;
        // Both factors are exact, and so is their product.
        let power = Expr::binary(BinaryOp::Shl, Expr::i32(1), exponent.greatest(1).least(30)).cast(Type::F32);
        let finite = significand.cast(Type::F32) * power * float(2f64.powi(-25));
        let special = masked(0x3FF).equals(0).select(float(f64::INFINITY), float(f64::NAN));
        masked(INFINITY).equals(INFINITY).select(special, finite)
            * masked(SIGN).differs(0).select(float(-1.0), float(1.0))
    }

    /// Rounds to the nearest, and to an even one from halfway.
    pub fn half_bits(&mut self, value: Expr, span: Span) -> Expr {
        let ty = if value.ty() == Type::F32 { Type::F32 } else { Type::F64 };
        let value = self.saved("unrounded", value.cast(ty), span);
        let size = math(MathFn::Fabs, [value.clone()]);
        let least_normal = Expr::Const(Value::float(ty, 2f64.powi(-14)));
        let exponent = math(MathFn::Ilogb, [math(MathFn::Fmax, [size.clone(), least_normal])]).least(15);
        let exponent = self.saved("exponent", exponent, span);
        let significand = math(MathFn::Rint, [math(MathFn::Ldexp, [size.clone(), Expr::i32(10) - &exponent])]);
        let finite = (exponent + 14) * 0x400 + significand.cast(Type::I32);
        let special = value.clone().differs(&value).select(Expr::i32(NAN), Expr::i32(INFINITY));
        let is_negative = math(MathFn::Copysign, [Expr::int(ty, 1), value]).below(0);
        (size.below(65520).select(finite, special) + is_negative.select(Expr::i32(SIGN), Expr::i32(0))).cast(Type::U16)
    }
}
