//! Host arrays as the arrays of a stub. Kernels work on copies, which have guard pages around them.

use super::Emulator;
use super::machine::Machine;
use crate::lease::{Copied, Lease};
use crate::{Array, ArrayMut, Error};
use std::marker::PhantomData;

/// An array in the emulator's memory.
pub struct Buffer {
    address: u64,
    bytes: usize,
}

impl Buffer {
    /// Errors call it `name`. `rows` is its outermost extent, which the `.cu` file's own launcher may ask for,
    /// or negative to leave it as ignorant as on a GPU.
    pub fn upload<T: Copy>(name: &str, elements: &[T], rows: i64, is_writable: bool) -> Result<Self, Error> {
        let bytes = size_of_val(elements);
        // SAFETY: the slice has that many bytes.
        let address =
            unsafe { Machine::lock()?.upload(name, (elements.as_ptr().cast(), bytes), rows, is_writable, false) }?;
        Ok(Self { address, bytes })
    }

    /// As [`Self::upload`], but frees the bytes while it copies them.
    pub fn from_bytes(name: &str, mut data: Vec<u8>, rows: i64, is_writable: bool) -> Result<Self, Error> {
        let (start, bytes) = (data.as_mut_ptr().cast_const(), data.len());
        // SAFETY: the vector has that many bytes, and is not read again.
        let address = unsafe { Machine::lock()?.upload(name, (start, bytes), rows, is_writable, true) }?;
        Ok(Self { address, bytes })
    }

    /// The reverse of [`Self::from_bytes`].
    pub fn into_bytes(self) -> Result<Vec<u8>, Error> {
        let mut data = vec![0; self.bytes];
        // SAFETY: both have that many bytes, and the buffer is not read again.
        unsafe { (Machine::lock()?.move_bytes)(data.as_mut_ptr(), self.address, self.bytes) };
        Ok(data)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// Copies it to as many bytes as were uploaded.
    pub fn download(&self, bytes: &mut [u8]) {
        assert_eq!(bytes.len(), self.bytes);
        // SAFETY: both have that many bytes.
        unsafe { bytes.as_mut_ptr().copy_from(self.address as *const u8, self.bytes) };
    }

    /// The reverse of [`Self::download`], for a writable buffer.
    pub fn overwrite(&mut self, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.bytes);
        // SAFETY: both have that many bytes.
        unsafe { bytes.as_ptr().copy_to(self.address as *mut u8, self.bytes) };
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the buffer owns its memory.
        unsafe { Machine::release(self.address) };
    }
}

/// A buffer that is copied back, if kernels could write it, when its lease ends.
struct Staged<'a> {
    buffer: Buffer,
    home: Option<*mut u8>,
    borrow: PhantomData<&'a mut [u8]>,
}

impl Copied for Staged<'_> {}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if let Some(home) = self.home {
            // SAFETY: the slice that was uploaded is still borrowed, and kernels store only values of its type.
            unsafe { home.copy_from(self.buffer.address as *const u8, self.buffer.bytes) };
        }
    }
}

fn lease<'a>(buffer: Buffer, length: usize, home: Option<*mut u8>) -> Lease<'a> {
    Lease::of_copy(buffer.address, length, Staged { buffer, home, borrow: PhantomData })
}

macro_rules! host_arrays {
    ($([$($generics:tt)*] $array:ty,)*) => {$(
        // SAFETY: the lease owns a copy of the elements.
        unsafe impl<T: Copy, $($generics)*> Array<T, Emulator> for $array {
            fn lease<'a>(&'a self, _: &'a Emulator) -> Result<Lease<'a>, Error> {
                Ok(lease(Buffer::upload("an array", self, i64::MAX, false)?, self.len(), None))
            }
        }

        // SAFETY: as above, and it borrows the elements until it has copied them back.
        unsafe impl<T: Copy, $($generics)*> ArrayMut<T, Emulator> for $array {
            fn lease_mut<'a>(&'a mut self, _: &'a Emulator) -> Result<Lease<'a>, Error> {
                let buffer = Buffer::upload("an array", self, i64::MAX, true)?;
                Ok(lease(buffer, self.len(), Some(self.as_mut_ptr().cast())))
            }
        }
    )*};
}

host_arrays! {
    [] [T],
    [] Vec<T>,
    [const N: usize] [T; N],
}
