//! What stubs take for C's complex numbers and tables of row pointers, and how they take those apart.

use crate::Error;
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

/// C's `float complex` or `double complex`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Complex<T> {
    pub re: T,
    pub im: T,
}

// SAFETY: it is two of `T`, side by side.
unsafe impl<T: DeviceRepr> DeviceRepr for Complex<T> {}
// SAFETY: as above.
unsafe impl<T: ValidAsZeroBits> ValidAsZeroBits for Complex<T> {}

/// A C function's `T **`: an array in row-major order, with all its extents but the first. `T ***` has two of those.
#[derive(Clone, Copy, Debug)]
pub struct Rows<A, const N: usize = 1> {
    pub elements: A,
    pub extents: [usize; N],
}

impl<A> Rows<A> {
    pub fn new(elements: A, columns: usize) -> Self {
        Self { elements, extents: [columns] }
    }
}

/// A position or an extent, which no array can exceed.
#[inline]
pub fn count(value: usize) -> i64 {
    value.min(1 << 44) as i64
}

/// Frees a borrow from the struct that it came from, so that several fields can be used at once.
///
/// # Safety
/// The struct stays borrowed while the result is used, and nothing else uses this field meanwhile.
#[inline]
pub unsafe fn apart<'a, T: ?Sized>(field: &mut T) -> &'a mut T {
    // SAFETY: the caller's promise.
    unsafe { &mut *std::ptr::from_mut(field) }
}

/// Gives each place the value that the place of this number has now.
pub fn permute<T>(places: &mut [&mut T], sources: &[usize]) -> Result<(), Error> {
    if (0..places.len()).any(|place| !sources.contains(&place)) {
        return Err(Error::Overlap("the function leaves two of the caller's pointers at one array".into()));
    }
    let mut holders: Vec<_> = (0..places.len()).collect();
    for (place, source) in sources.iter().enumerate() {
        let holder = holders.iter().position(|it| it == source).unwrap_or(place);
        if let Ok([a, b]) = places.get_disjoint_mut([place, holder]) {
            std::mem::swap::<T>(a, b);
            holders.swap(place, holder);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_permuted_and_never_duplicated() {
        let (mut a, mut b, mut c) = ('a', 'b', 'c');
        assert_eq!(permute(&mut [&mut a, &mut b, &mut c], &[1, 2, 0]), Ok(()));
        assert!(permute(&mut [&mut a, &mut b, &mut c], &[1, 1, 0]).is_err());
        assert_eq!([a, b, c], ['b', 'c', 'a']);
    }
}
