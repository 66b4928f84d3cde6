//! Running on a GPU, through cudarc.

mod arrays;
mod modules;
mod pool;

pub(crate) use modules::Modules;
pub use pool::release_scratch;

use crate::argument::Argument;
use crate::call::{Backend, Call};
use crate::program::Program;
use crate::{Device, Error};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result, sys};
use modules::Module;
use std::sync::Arc;

/// The default stream of the GPU with this number, counted from 0.
///
/// cudarc's `CudaContext::new` panics on a machine with no driver. This returns [`Error::Unavailable`].
pub fn open_gpu(ordinal: usize) -> Result<Arc<CudaStream>, Error> {
    let (major, minor) = driver_version()?;
    if major < 12 {
        let advice = "install one for CUDA 12 or later";
        return Err(Error::Unavailable(format!("the NVIDIA driver is for CUDA {major}.{minor}: {advice}")));
    }
    let count = CudaContext::device_count()
        .map_err(|DriverError(code)| Error::Unavailable(format!("the NVIDIA driver found no usable GPU ({code:?})")))?;
    if ordinal >= count as usize {
        return Err(Error::Unavailable(format!("there is no GPU {ordinal}: the NVIDIA driver found {count}")));
    }
    Ok(CudaContext::new(ordinal)?.default_stream())
}

/// The newest version of CUDA that the driver supports.
pub fn driver_version() -> Result<(u32, u32), Error> {
    // SAFETY: this loads only NVIDIA's driver.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Unavailable("no NVIDIA driver was found: install one for CUDA 12 or later".into()));
    }
    let mut version = 0;
    // SAFETY: the library is there, and this function needs no `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut version) }
        .result()
        .map_err(|DriverError(code)| Error::Unavailable(format!("the NVIDIA driver does not work ({code:?})")))?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

// SAFETY: `Gpu` works in the order of the stream, on which the arrays were leased.
unsafe impl Device for CudaStream {
    #[inline]
    fn begin<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error> {
        // This also reports a failure to wait for an array, which cudarc stores in the context.
        self.context().bind_to_thread()?;
        Ok(Call::new(Gpu { stream: self, module: program.modules.get_or_load(program, self.context())? }))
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
struct Gpu<'a> {
    stream: &'a CudaStream,
    module: Arc<Module>,
}

impl Backend for Gpu<'_> {
    fn multiprocessors(&self) -> u32 {
        self.module.multiprocessors
    }

    fn threads_per_multiprocessor(&self) -> u32 {
        self.module.threads_per_multiprocessor
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        Ok(pool::allocate(self.stream, bytes)?)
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
