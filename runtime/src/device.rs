//! Where a stub runs, and the arrays that it takes there.

use crate::Error;
use crate::call::{Backend, Call};
use crate::program::Program;
use crate::size::Size;
use cudarc::driver::SyncOnDrop;

/// Where a stub runs: a cudarc stream, as `CudaStream` or `Arc<CudaStream>`, or the `Emulator`.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait Device {
    /// Starts a call. The arrays are leased first, and the leases outlive the call.
    #[doc(hidden)]
    fn begin<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error>;
}

/// An array that kernels on `D` can read: on a stream, any of cudarc's slices and views.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait Array<T, D: Device> {
    #[doc(hidden)]
    fn lease<'a>(&'a self, device: &'a D) -> Result<Lease<'a>, Error>;
}

/// An array that kernels on `D` can write: on a stream, any of cudarc's slices and mutable views.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait ArrayMut<T, D: Device> {
    #[doc(hidden)]
    fn lease_mut<'a>(&'a mut self, device: &'a D) -> Result<Lease<'a>, Error>;
}

/// The use of an array by one call. Work on other streams that uses the array is ordered before or after the call.
pub struct Lease<'a> {
    address: u64,
    length: u64,
    _records_use: Option<SyncOnDrop<'a>>,
    _copy: Option<Box<dyn Copied + 'a>>,
}

/// A copy of a host array, which may write itself back when it is dropped.
pub(crate) trait Copied {}

impl<'a> Lease<'a> {
    #[inline]
    pub(crate) fn new(address: u64, length: usize, records_use: Option<SyncOnDrop<'a>>) -> Self {
        Self { address, length: length as u64, _records_use: records_use, _copy: None }
    }

    #[cfg(all(feature = "emulate", unix))]
    pub(crate) fn of_copy(address: u64, length: usize, copy: impl Copied + 'a) -> Self {
        Self { address, length: length as u64, _records_use: None, _copy: Some(Box::new(copy)) }
    }

    /// What a null pointer leads to.
    #[inline]
    pub fn none() -> Self {
        Self::new(0, 0, None)
    }

    /// The same memory, with its elements of `from` bytes counted in elements of `to` bytes.
    #[inline]
    pub fn into_view(mut self, from: u64, to: u64) -> Self {
        self.length = self.length * from / to;
        self
    }

    #[inline]
    pub fn view(&self, from: u64, to: u64) -> Lease<'_> {
        Lease::new(self.address, (self.length * from / to) as usize, None)
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Fails unless the array has room for this shape.
    #[inline]
    pub fn require(&self, array: &'static str, shape: &[Size]) -> Result<(), Error> {
        let too_large = |_| Error::TooLarge(format!("the size of `{array}` does not fit 63 bits").into());
        let needed = elements(shape).get().map_err(too_large)? as u64;
        if self.length < needed { Err(Error::TooShort { array, needed, length: self.length }) } else { Ok(()) }
    }

    /// How many whole rows of this shape the array has.
    #[inline]
    pub fn rows(&self, row_shape: &[Size]) -> i64 {
        match elements(row_shape).get() {
            Ok(0) => ANY_NUMBER_OF_ROWS,
            Ok(row) => (self.length / row as u64) as i64,
            Err(_) => 0,
        }
    }
}

/// More than any memory holds, yet few enough for a launcher's arithmetic.
const ANY_NUMBER_OF_ROWS: i64 = 1 << 44;

#[inline]
fn elements(shape: &[Size]) -> Size {
    // An empty array is empty even when the product of its other extents overflows.
    if shape.iter().any(|&extent| extent <= Size(0)) {
        return Size(0);
    }
    shape.iter().fold(Size(1), |product, &extent| product * extent)
}
