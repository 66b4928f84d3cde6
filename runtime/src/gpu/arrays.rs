//! cudarc's slices and views as the arrays of a stub.
//!
//! They are listed one by one because anyone can implement cudarc's `DevicePtr`, with any address, in safe code.
//!
//! A graph cannot wait for the events with which cudarc orders the uses of an array. So during a capture the host waits.

use super::capture::{aside, is_captured};
use crate::lease::Lease;
use crate::{Array, ArrayMut, Device, Error};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice};
use cudarc::driver::{UnifiedSlice, UnifiedView, UnifiedViewMut};
use std::borrow::Borrow;

/// The length of an array that kernels on the stream can reach.
#[inline]
fn reachable_length<T>(array: &impl DeviceSlice<T>, stream: &CudaStream) -> Result<usize, Error> {
    if array.stream().context() == stream.context() { Ok(array.len()) } else { Err(Error::WrongContext) }
}

macro_rules! readable {
    ($($array:ty),*) => {$(
        // SAFETY: cudarc gives the address and the length, and orders the stream after earlier writes.
        unsafe impl<T, D: Device + Borrow<CudaStream>> Array<T, D> for $array {
            #[inline]
            fn lease<'a>(&'a self, device: &'a D) -> Result<Lease<'a>, Error> {
                let length = reachable_length(self, device.borrow())?;
                let stream: &CudaStream = device.borrow();
                if is_captured(stream)? {
                    return Ok(Lease::new(aside(stream.context(), |aside| Ok(self.device_ptr(aside).0))?, length, None));
                }
                let (address, records_use) = self.device_ptr(stream);
                Ok(Lease::new(address, length, Some(records_use)))
            }
        }
    )*};
}

macro_rules! writable {
    ($($array:ty),*) => {$(
        // SAFETY: cudarc gives the address and the length, and orders the stream after earlier reads and writes.
        unsafe impl<T, D: Device + Borrow<CudaStream>> ArrayMut<T, D> for $array {
            #[inline]
            fn lease_mut<'a>(&'a mut self, device: &'a D) -> Result<Lease<'a>, Error> {
                let length = reachable_length(self, device.borrow())?;
                let stream: &CudaStream = device.borrow();
                if is_captured(stream)? {
                    let address = aside(stream.context(), |aside| Ok(self.device_ptr_mut(aside).0))?;
                    return Ok(Lease::new(address, length, None));
                }
                let (address, records_use) = self.device_ptr_mut(stream);
                Ok(Lease::new(address, length, Some(records_use)))
            }
        }
    )*};
}

readable!(
    CudaSlice<T>,
    CudaView<'_, T>,
    CudaViewMut<'_, T>,
    UnifiedSlice<T>,
    UnifiedView<'_, T>,
    UnifiedViewMut<'_, T>
);
writable!(CudaSlice<T>, CudaViewMut<'_, T>, UnifiedSlice<T>, UnifiedViewMut<'_, T>);
