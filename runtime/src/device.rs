//! Where a stub runs, and the arrays that it takes there.

use crate::Error;
use crate::call::{Backend, Call};
use crate::lease::Lease;
use crate::program::Program;

/// Where a stub runs: a [`Gpu`](crate::Gpu), a cudarc stream, as `CudaStream` or `Arc<CudaStream>`, or the `Emulator`.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait Device {
    /// Starts a call. The arrays are leased first, and the leases outlive the call.
    #[doc(hidden)]
    fn begin<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error>;

    /// The same for a stub that stages its host arrays, which those of the first releases do not.
    #[doc(hidden)]
    #[inline]
    fn begin_staging<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error> {
        self.begin(program)
    }
}

/// An array that kernels on `D` can read: on a stream, any of cudarc's slices and views. A `Gpu` also takes
/// the host's slices, vectors and arrays.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait Array<T, D: Device> {
    #[doc(hidden)]
    fn lease<'a>(&'a self, device: &'a D) -> Result<Lease<'a>, Error>;
}

/// An array that kernels on `D` can write: on a stream, any of cudarc's slices and mutable views. A `Gpu` also
/// takes the host's slices, vectors and arrays.
///
/// # Safety
/// Only this crate implements it.
pub unsafe trait ArrayMut<T, D: Device> {
    #[doc(hidden)]
    fn lease_mut<'a>(&'a mut self, device: &'a D) -> Result<Lease<'a>, Error>;
}
