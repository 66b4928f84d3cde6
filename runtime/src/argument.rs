//! The arguments of kernels, as the bytes that a kernel receives.

use std::ffi::c_void;

/// A scalar, a divisor, or an array's address, which is a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Argument {
    bytes: [u8; 24],
    length: usize,
}

impl Argument {
    /// Lays the fields out one after another.
    #[inline]
    fn of_fields(fields: &[&[u8]]) -> Self {
        let mut argument = Self { bytes: [0; 24], length: 0 };
        for field in fields {
            argument.bytes[argument.length..][..field.len()].copy_from_slice(field);
            argument.length += field.len();
        }
        argument
    }

    /// `{ int value; unsigned multiplier; int shift; }`, for a positive value.
    #[inline]
    pub fn divisor32(value: i32) -> Self {
        let (multiplier, shift) = reciprocal(value.into(), 32);
        Self::of_fields(&[&value.to_ne_bytes(), &(multiplier as u32).to_ne_bytes(), &shift.to_ne_bytes()])
    }

    /// `{ long long value; unsigned long long multiplier; int shift; }`, for a positive value.
    #[inline]
    pub fn divisor64(value: i64) -> Self {
        let (multiplier, shift) = reciprocal(value, 64);
        Self::of_fields(&[&value.to_ne_bytes(), &multiplier.to_ne_bytes(), &shift.to_ne_bytes()])
    }

    /// The bytes, without the padding at the end.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// The table of pointers that a launch takes. The launch only reads through them.
    #[inline]
    pub(crate) fn pointers(arguments: &[Self]) -> Vec<*mut c_void> {
        arguments.iter().map(|argument| argument.bytes.as_ptr().cast_mut().cast()).collect()
    }
}

/// The multiplier and shift with which `x / value` is `(high_half(x * multiplier) + x) >> shift`.
#[inline]
fn reciprocal(value: i64, bits: u32) -> (u64, u32) {
    let value = value.max(1) as u128;
    let power = value.next_power_of_two();
    ((((power - value) << bits) / value + 1) as u64, power.trailing_zeros())
}

macro_rules! from_numbers {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Argument {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::of_fields(&[&value.to_ne_bytes()])
            }
        }
    )*};
}

from_numbers!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

impl From<bool> for Argument {
    #[inline]
    fn from(value: bool) -> Self {
        u8::from(value).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_exactly() {
        for bits in [32, 64] {
            let greatest = (1u128 << (bits - 1)) - 1;
            let near_powers = (1..bits - 1).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
            for divisor in (1..300).chain(near_powers).chain([greatest - 1, greatest]) {
                let (multiplier, shift) = reciprocal(divisor as i64, bits);
                assert!(u128::from(multiplier) < 1 << bits);
                let last_multiple = greatest / divisor * divisor;
                for x in [0, 1, divisor - 1, divisor, last_multiple - 1, last_multiple, greatest] {
                    assert_eq!((((x * u128::from(multiplier)) >> bits) + x) >> shift, x / divisor, "{x} / {divisor}");
                }
            }
        }
    }

    #[test]
    fn divisors_have_the_layout_of_their_c_structs() {
        #[repr(C)]
        struct Divisor<T, U>(T, U, i32);
        let (narrow, wide) = (Argument::divisor32(3), Argument::divisor64(3));
        // SAFETY: an argument has 24 initialized bytes, aligned to 8.
        let (narrow, wide): (Divisor<i32, u32>, Divisor<i64, u64>) =
            unsafe { (narrow.bytes.as_ptr().cast::<Divisor<_, _>>().read(), std::mem::transmute_copy(&wide.bytes)) };
        assert_eq!((narrow.0, narrow.1, narrow.2), (3, 0x5555_5556, 2));
        assert_eq!((wide.0, wide.1, wide.2), (3, 0x5555_5555_5555_5556, 2));
    }
}
