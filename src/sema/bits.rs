//! gcc's functions on the bits of an integer, such as `__builtin_clz`.

use super::library::math;
use crate::ir::{BinaryOp, Expr, MathFn, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Bits {
    LeadingZeros,
    TrailingZeros,
    FirstSet,
    Ones,
    Parity,
    SwapBytes,
}

/// The function with this name after `__builtin_`, and the type of its argument.
pub fn bits_function(name: &str) -> Option<(Bits, Type)> {
    let stem = name.trim_end_matches('l');
    let ty = if stem == name { Type::U32 } else { Type::U64 };
    Some(match stem {
        "clz" => (Bits::LeadingZeros, ty),
        "ctz" => (Bits::TrailingZeros, ty),
        "ffs" => (Bits::FirstSet, ty),
        "popcount" => (Bits::Ones, ty),
        "parity" => (Bits::Parity, ty),
        "bswap16" => (Bits::SwapBytes, Type::U16),
        "bswap32" => (Bits::SwapBytes, Type::U32),
        "bswap64" => (Bits::SwapBytes, Type::U64),
        _ => return None,
    })
}

impl Bits {
    /// `saved` gives a name to a value that is used twice.
    pub fn of(self, value: Expr, saved: &mut impl FnMut(Expr) -> Expr) -> Expr {
        let (ty, width) = (value.ty(), value.ty().bytes() as i32 * 8);
        let value = saved(value.cast(Type::U64));
        let mask = |value, bits: u64| Expr::binary(BinaryOp::BitAnd, value, Expr::int(Type::U64, bits));
        let down = |value: &Expr, by| Expr::binary(BinaryOp::Shr, value.clone(), Expr::int(Type::U64, by));
        let exponent = |value: Expr| math(MathFn::Ilogb, [value.greatest(1).cast(Type::F64)]);
        match self {
            // Without the bit below the highest, no rounding carries into the exponent.
            Self::LeadingZeros => {
                let others = Expr::binary(BinaryOp::BitXor, down(&value, 1u64), Expr::int(Type::U64, u64::MAX));
                Expr::i32(width - 1) - exponent(Expr::binary(BinaryOp::BitAnd, value, others))
            }
            Self::TrailingZeros => exponent(Expr::binary(BinaryOp::BitAnd, Expr::int(Type::U64, 0) - &value, value)),
            Self::FirstSet => value.clone().equals(0).select(Expr::i32(0), Self::TrailingZeros.of(value, saved) + 1),
            Self::Ones => {
                let pairs = saved(value.clone() - mask(down(&value, 1), u64::MAX / 3));
                let nibbles = saved(mask(down(&pairs, 2), u64::MAX / 5) + mask(pairs, u64::MAX / 5));
                let bytes = mask(down(&nibbles, 4) + nibbles, u64::MAX / 17);
                down(&(bytes * Expr::int(Type::U64, u64::MAX / 255)), 56).cast(Type::I32)
            }
            Self::Parity => Expr::binary(BinaryOp::BitAnd, Self::Ones.of(value, saved), Expr::i32(1)),
            Self::SwapBytes => {
                let bytes = (0..width as u64).step_by(8).map(|at| mask(down(&value, at), 0xFF));
                bytes.reduce(|high, low| high * 256 + low).expect("it has bytes").cast(ty)
            }
        }
    }
}
