//! Constants, and C's arithmetic on them.

use super::{BinaryOp, Type, UnaryOp};
use std::cmp::Ordering;

/// A value of a scalar type. Equality is by bits, so a NaN equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value {
    ty: Type,
    /// An integer extended to 64 bits by its sign, or a float of either width as an `f64`.
    bits: u64,
}

impl Value {
    pub const INVALID_SIZE: Self = Self { ty: Type::Size, bits: i64::MIN as u64 };

    /// Converts an integer to any type, as C does.
    pub fn int(ty: Type, value: i128) -> Self {
        let bits = match ty {
            Type::Bool => (value != 0).into(),
            Type::I8 => value as i8 as u64,
            Type::U8 => value as u8 as u64,
            Type::I16 => value as i16 as u64,
            Type::U16 => value as u16 as u64,
            Type::I32 => value as i32 as u64,
            Type::U32 => value as u32 as u64,
            Type::I64 | Type::U64 => value as u64,
            Type::F32 => f64::from(value as f32).to_bits(),
            Type::F64 => (value as f64).to_bits(),
            Type::Size => i64::try_from(value).unwrap_or(i64::MIN) as u64,
        };
        Self { ty, bits }
    }

    /// Converts a float to any type, as C does.
    pub fn float(ty: Type, value: f64) -> Self {
        match ty {
            Type::F32 => Self { ty, bits: f64::from(value as f32).to_bits() },
            Type::F64 => Self { ty, bits: value.to_bits() },
            Type::Bool => Self::bool(value != 0.0),
            _ => Self::int(ty, value as i128),
        }
    }

    pub fn bool(value: bool) -> Self {
        Self { ty: Type::Bool, bits: value.into() }
    }

    pub fn ty(self) -> Type {
        self.ty
    }

    /// The value of an integer. A float and an invalid size have none.
    pub fn as_int(self) -> Option<i128> {
        if self.ty.is_float() || self == Self::INVALID_SIZE {
            None
        } else if self.ty.is_signed_integer() {
            Some((self.bits as i64).into())
        } else {
            Some(self.bits.into())
        }
    }

    pub fn as_float(self) -> f64 {
        if self.ty.is_float() { f64::from_bits(self.bits) } else { self.as_int().map_or(f64::NAN, |int| int as f64) }
    }

    pub fn is_true(self) -> bool {
        if self.ty.is_float() { self.as_float() != 0.0 } else { self.bits != 0 }
    }

    pub fn cast(self, ty: Type) -> Self {
        if self.ty.is_float() { Self::float(ty, self.as_float()) } else { Self::int(ty, self.wide()) }
    }

    fn wide(self) -> i128 {
        self.as_int().unwrap_or(i64::MIN.into())
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        match op {
            UnaryOp::Not => Self::bool(!self.is_true()),
            UnaryOp::Neg if self.ty.is_float() => Self::float(self.ty, -self.as_float()),
            UnaryOp::Neg => Self::int(self.ty, -self.wide()),
            UnaryOp::BitNot => Self::int(self.ty, !self.wide()),
        }
    }

    /// Signed overflow wraps. There is no result for an integer division by zero.
    pub fn binary(self, op: BinaryOp, right: Self) -> Option<Self> {
        if op.is_comparison() {
            return Some(Self::bool(self.compare(op, right)));
        }
        if self.ty.is_float() {
            // One f64 operation rounded to f32 equals the f32 operation.
            let (a, b) = (self.as_float(), right.as_float());
            let result = match op {
                BinaryOp::Add => a + b,
                BinaryOp::Sub => a - b,
                BinaryOp::Mul => a * b,
                BinaryOp::Div => a / b,
                _ => return None,
            };
            return Some(Self::float(self.ty, result));
        }
        let (Some(a), Some(b)) = (self.as_int(), right.as_int()) else { return Some(Self::INVALID_SIZE) };
        let shift = b as u32 & (self.ty.bits() - 1);
        let result = match op {
            BinaryOp::Div | BinaryOp::Rem if b == 0 => return (self.ty == Type::Size).then_some(Self::INVALID_SIZE),
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div => a / b,
            BinaryOp::Rem => a % b,
            BinaryOp::Shl => a << shift,
            BinaryOp::Shr => a >> shift,
            BinaryOp::BitAnd | BinaryOp::And => a & b,
            BinaryOp::BitOr | BinaryOp::Or => a | b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::Min => a.min(b),
            BinaryOp::Max => a.max(b),
            _ => return None,
        };
        Some(Self::int(self.ty, result))
    }

    fn compare(self, op: BinaryOp, right: Self) -> bool {
        let order = match (self.as_int(), right.as_int()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => self.as_float().partial_cmp(&right.as_float()),
        };
        match order {
            None => op == BinaryOp::Ne && self.ty.is_float(),
            Some(Ordering::Less) => matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Ne),
            Some(Ordering::Equal) => matches!(op, BinaryOp::Le | BinaryOp::Ge | BinaryOp::Eq),
            Some(Ordering::Greater) => matches!(op, BinaryOp::Gt | BinaryOp::Ge | BinaryOp::Ne),
        }
    }
}
