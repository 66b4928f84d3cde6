//! A GPU that takes the arrays of the host, and copies what a call needs of them.

use super::{OnStream, capture, open_gpu};
use crate::argument::Argument;
use crate::call::{Backend, Call};
use crate::lease::Lease;
use crate::program::Program;
use crate::traffic::Traffic;
use crate::{Array, ArrayMut, Device, Error};
use cudarc::driver::{CudaStream, result};
use std::borrow::Borrow;
use std::ops::Range;
use std::sync::Arc;

/// A device that runs stubs on a GPU, with slices, vectors and arrays of the host as their arrays.
///
/// A call copies what the loops read to the GPU, and what they write back before it returns. Arrays that should stay
/// on the GPU between calls can be cudarc's, in any place.
#[derive(Clone, Debug)]
pub struct Gpu(Arc<CudaStream>);

impl Gpu {
    /// The GPU with this number, counted from 0, and its default stream.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] says that the driver or that GPU is missing.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        open_gpu(ordinal).map(Self)
    }

    /// The stream that the copies and the kernels go to.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.0
    }
}

impl From<Arc<CudaStream>> for Gpu {
    fn from(stream: Arc<CudaStream>) -> Self {
        Self(stream)
    }
}

impl Borrow<CudaStream> for Gpu {
    fn borrow(&self) -> &CudaStream {
        &self.0
    }
}

// SAFETY: `Copying` works in the order of the stream, and only a stub that stages its arrays gets one.
unsafe impl Device for Gpu {
    fn begin<'a>(&'a self, _: &'a Program) -> Result<Call<impl Backend + 'a>, Error> {
        let advice = "this stub is too old to take a `Gpu`: write it again with this version of loopc";
        Err::<Call<Copying<'a>>, _>(Error::Unavailable(advice.into()))
    }

    fn begin_staging<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error> {
        Ok(Call::new(Copying { gpu: OnStream::new(&self.0, program)?, copies: Vec::new(), has_started: false }))
    }
}

macro_rules! host_arrays {
    ($([$($generics:tt)*] $array:ty,)*) => {$(
        // SAFETY: the lease borrows the elements.
        unsafe impl<T: Copy, $($generics)*> Array<T, Gpu> for $array {
            fn lease<'a>(&'a self, _: &'a Gpu) -> Result<Lease<'a>, Error> {
                Ok(Lease::of_host(self.as_ptr().cast_mut(), self.len(), false))
            }
        }

        // SAFETY: as above, and kernels store only values of their type.
        unsafe impl<T: Copy, $($generics)*> ArrayMut<T, Gpu> for $array {
            fn lease_mut<'a>(&'a mut self, _: &'a Gpu) -> Result<Lease<'a>, Error> {
                let length = self.len();
                Ok(Lease::of_host(self.as_mut_ptr(), length, true))
            }
        }
    )*};
}

host_arrays! {
    [] [T],
    [] Vec<T>,
    [const N: usize] [T; N],
}

/// Room on the GPU for a host array, and the bytes that go each way.
struct Staged {
    home: *mut u8,
    address: u64,
    room: usize,
    to_device: Vec<Range<usize>>,
    to_host: Vec<Range<usize>>,
}

/// Nothing is copied before the first launch, so a refused call costs no copy.
struct Copying<'a> {
    gpu: OnStream<'a>,
    copies: Vec<Staged>,
    has_started: bool,
}

impl Copying<'_> {
    fn upload(&self) -> Result<(), Error> {
        for Staged { home, address, to_device, .. } in &self.copies {
            for range in to_device {
                // SAFETY: both sides have the range, and the array stays borrowed until `drop` has waited.
                unsafe {
                    let bytes = std::slice::from_raw_parts(home.add(range.start), range.len());
                    result::memcpy_htod_async(address + range.start as u64, bytes, self.gpu.stream.cu_stream())?;
                }
            }
        }
        Ok(())
    }

    fn wait(&self) -> Result<(), Error> {
        let _relaxed = capture::Relaxed::enter()?;
        Ok(self.gpu.stream.synchronize()?)
    }
}

impl Backend for Copying<'_> {
    fn multiprocessors(&self) -> u32 {
        self.gpu.multiprocessors()
    }

    fn threads_per_multiprocessor(&self) -> u32 {
        self.gpu.threads_per_multiprocessor()
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        self.gpu.allocate(bytes)
    }

    fn fault_word_of_replays(&mut self) -> Result<Option<u64>, Error> {
        self.gpu.fault_word_of_replays()
    }

    unsafe fn stage(&mut self, array: &Lease, traffic: &Traffic) -> Result<(), Error> {
        let Some(home) = array.home() else { return Ok(()) };
        capture::forbid(self.gpu.stream)?;
        let (room, to_device) = (traffic.room().max(1), traffic.to_device());
        let to_host = if home.is_writable { traffic.to_host() } else { Vec::new() };
        let address = self.gpu.allocate(room)?;
        self.copies.push(Staged { home: home.start, address, room, to_device, to_host });
        array.relocate(address, traffic.room());
        Ok(())
    }

    fn copy_back(&mut self) -> Result<(), Error> {
        if !self.has_started || self.copies.is_empty() {
            return Ok(());
        }
        // A kernel that failed must leave the arrays as they were.
        self.wait()?;
        for Staged { home, address, to_host, .. } in &self.copies {
            for range in to_host {
                // SAFETY: both sides have the range, and the array is borrowed mutably.
                unsafe {
                    let bytes = std::slice::from_raw_parts_mut(home.add(range.start), range.len());
                    self.gpu.read(address + range.start as u64, bytes)?;
                }
            }
        }
        self.has_started = false;
        Ok(())
    }

    unsafe fn free(&mut self, address: u64, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.gpu.free(address, bytes) }
    }

    unsafe fn zero(&mut self, address: u64, bytes: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.gpu.zero(address, bytes) }
    }

    unsafe fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.gpu.read(address, bytes) }
    }

    unsafe fn launch(
        &mut self,
        kernel: usize,
        grid: [u32; 3],
        block: [u32; 3],
        arguments: &[Argument],
    ) -> Result<(), Error> {
        if !std::mem::replace(&mut self.has_started, true) {
            self.upload()?;
        }
        // SAFETY: the caller's promise.
        unsafe { self.gpu.launch(kernel, grid, block, arguments) }
    }
}

impl Drop for Copying<'_> {
    fn drop(&mut self) {
        // The call has failed, and says why. A copy from pinned memory may still be reading its array.
        if self.has_started && !self.copies.is_empty() {
            _ = self.wait();
        }
        for Staged { address, room, .. } in &self.copies {
            // SAFETY: `stage` allocated it, and the call has ended.
            unsafe { self.gpu.free(*address, *room) };
        }
    }
}
