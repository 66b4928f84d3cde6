//! Running on a GPU, through cudarc.

mod arrays;
mod capture;
mod copying;
mod driver;
mod modules;
mod pool;

pub use capture::check_replays;
pub use copying::Gpu;
pub use driver::{driver_version, open_gpu};
pub use pool::release_scratch;

use crate::argument::Argument;
use crate::call::{Backend, Call};
use crate::program::Program;
use crate::{Device, Error};
use capture::Relaxed;
use cudarc::driver::{CudaStream, result};
use modules::{Module, Modules};
use std::sync::Arc;

// SAFETY: `OnStream` works in the order of the stream, on which the arrays were leased.
unsafe impl Device for CudaStream {
    #[inline]
    fn begin<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error> {
        OnStream::new(self, program).map(Call::new)
    }
}

// SAFETY: as for `CudaStream`.
unsafe impl Device for Arc<CudaStream> {
    #[inline]
    fn begin<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error> {
        CudaStream::begin(self, program)
    }
}

/// A stream whose context is current on this thread.
struct OnStream<'a> {
    stream: &'a CudaStream,
    module: Arc<Module>,
}

impl<'a> OnStream<'a> {
    #[inline]
    fn new(stream: &'a CudaStream, program: &Program) -> Result<Self, Error> {
        // This also reports a failure to wait for an array, which cudarc stores in the context.
        stream.context().bind_to_thread()?;
        let modules = program.on_gpus.get_or_init(Modules::default);
        Ok(Self { stream, module: modules.get_or_load(program, stream.context())? })
    }
}

impl Backend for OnStream<'_> {
    fn multiprocessors(&self) -> u32 {
        self.module.multiprocessors
    }

    fn threads_per_multiprocessor(&self) -> u32 {
        self.module.threads_per_multiprocessor
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        Ok(pool::allocate(self.stream, bytes)?)
    }

    fn fault_word_of_replays(&mut self) -> Result<Option<u64>, Error> {
        Ok(capture::is_captured(self.stream)?.then(|| capture::fault_word(self.stream.context())).transpose()?)
    }

    unsafe fn free(&mut self, address: u64, _: usize) {
        // SAFETY: the caller's promise.
        self.stream.context().record_err(unsafe { pool::free(self.stream, address) });
    }

    unsafe fn zero(&mut self, address: u64, bytes: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        Ok(unsafe { result::memset_d8_async(address, 0, bytes, self.stream.cu_stream()) }?)
    }

    unsafe fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        capture::forbid(self.stream)?;
        let _relaxed = Relaxed::enter()?;
        // SAFETY: the caller's promise. The copy has ended when `bytes` is given back.
        unsafe {
            result::memcpy_dtoh_async(bytes, address, self.stream.cu_stream())?;
            Ok(result::stream::synchronize(self.stream.cu_stream())?)
        }
    }

    #[inline]
    unsafe fn launch(
        &mut self,
        kernel: usize,
        grid: [u32; 3],
        block: [u32; 3],
        arguments: &[Argument],
    ) -> Result<(), Error> {
        let (function, stream) = (self.module.functions[kernel], self.stream.cu_stream());
        let mut pointers = Argument::pointers(arguments);
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        Ok(unsafe { result::launch_kernel(function, grid.into(), block.into(), 0, stream, &mut pointers) }?)
    }
}
