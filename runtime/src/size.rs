//! The integers of host plans.

use crate::Error;
use std::cmp::Ordering;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// A 64-bit integer that turns invalid instead of overflowing or dividing by zero. `i64::MIN` is the invalid value.
///
/// Like a NaN, it spreads through arithmetic and makes every comparison false, [`Size::differs`] included.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub i64);

impl Size {
    pub const INVALID: Self = Self(i64::MIN);

    #[inline]
    pub fn new(value: impl TryInto<i64>) -> Self {
        value.try_into().map_or(Self::INVALID, Self)
    }

    #[inline]
    fn valid(self) -> Option<i64> {
        (self.0 != i64::MIN).then_some(self.0)
    }

    #[inline]
    pub fn get(self) -> Result<i64, Error> {
        self.valid().ok_or(Error::SIZE_OVERFLOW)
    }

    #[inline]
    fn combine(self, other: Self, operation: impl FnOnce(i64, i64) -> Option<i64>) -> Self {
        self.valid().zip(other.valid()).and_then(|(a, b)| operation(a, b)).map_or(Self::INVALID, Self)
    }

    #[inline]
    pub fn differs(self, other: Self) -> bool {
        self.partial_cmp(&other).is_some_and(Ordering::is_ne)
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        self.combine(other, |a, b| Some(a.min(b)))
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        self.combine(other, |a, b| Some(a.max(b)))
    }

    /// The least power of two that is at least this and at least 1.
    #[inline]
    pub fn power_of_two_above(self) -> Self {
        self.valid().map_or(Self::INVALID, |value| Self::new((value.max(1) as u64).next_power_of_two()))
    }
}

impl PartialEq for Size {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Size {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.valid()?.cmp(&other.valid()?))
    }
}

macro_rules! operators {
    ($($name:ident, $method:ident, $operation:expr;)*) => {$(
        impl $name for Size {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                self.combine(other, $operation)
            }
        }
    )*};
}

operators! {
    Add, add, i64::checked_add;
    Sub, sub, i64::checked_sub;
    Mul, mul, i64::checked_mul;
    Div, div, i64::checked_div;
    Rem, rem, i64::checked_rem;
    Shl, shl, |a, count| i64::try_from(i128::from(a) << (count as u32 % 64)).ok();
    Shr, shr, |a, count| Some(a.wrapping_shr(count as u32));
    BitAnd, bitand, |a, b| Some(a & b);
    BitOr, bitor, |a, b| Some(a | b);
    BitXor, bitxor, |a, b| Some(a ^ b);
}

impl Neg for Size {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(0) - self
    }
}

impl Not for Size {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(-1) - self
    }
}

/// The right side of a division or a remainder of one of C's integer types.
#[inline]
pub fn divisor<T: Default + PartialEq>(value: T) -> Result<T, Error> {
    if value == T::default() { Err(Error::DivisionByZero) } else { Ok(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EDGES: [i64; 9] = [-i64::MAX, -(1 << 32), -1, 0, 1, 7, 1 << 31, 1 << 62, i64::MAX];

    #[test]
    fn arithmetic_is_exact_or_invalid() {
        for (a, b) in EDGES.into_iter().flat_map(|a| EDGES.map(|b| (a, b))) {
            let (x, y) = (i128::from(a), i128::from(b));
            let (a, b) = (Size(a), Size(b));
            let results = [a + b, a - b, a * b, a / b, a % b];
            let exact = [Some(x + y), Some(x - y), Some(x * y), x.checked_div(y), x.checked_rem(y)];
            for (result, exact) in results.into_iter().zip(exact) {
                assert_eq!(result.valid().map(i128::from), exact.filter(|value| value.abs() < 1 << 63), "{x}, {y}");
            }
        }
    }

    #[test]
    fn the_invalid_size_spreads_and_compares_false() {
        let (bad, zero) = (Size::INVALID, Size(0));
        for result in [bad * zero, bad.max(zero), zero.min(bad), bad & zero, -bad, !bad, bad.power_of_two_above()] {
            assert_eq!(result.get(), Err(Error::SIZE_OVERFLOW));
        }
        assert_eq!([bad < zero, bad >= zero, bad == Size::INVALID, bad.differs(zero)], [false; 4]);
    }

    #[test]
    fn rounds_up_to_powers_of_two() {
        let rounded = [-5, 0, 1, 3, 64, 65, (1 << 62) + 1].map(|value| Size(value).power_of_two_above().valid());
        assert_eq!(rounded, [Some(1), Some(1), Some(1), Some(4), Some(64), Some(128), None]);
    }
}
