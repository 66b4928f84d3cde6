//! Loading a program into each context that runs it.

use super::capture::Relaxed;
use super::driver::driver_version;
use crate::Error;
use crate::nvrtc::Nvrtc;
use crate::program::Program;
use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::{CudaContext, DriverError, result, sys};
use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

#[derive(Default)]
pub(super) struct Modules {
    loaded: RwLock<Vec<Arc<Module>>>,
    /// Held while one thread compiles and loads, which leaves launches in other contexts free.
    loading: Mutex<()>,
}

impl Modules {
    /// The context is current on this thread.
    #[inline]
    pub(super) fn get_or_load(&self, program: &Program, context: &Arc<CudaContext>) -> Result<Arc<Module>, Error> {
        self.get(context).map_or_else(|| self.load(program, context), Ok)
    }

    #[inline]
    fn get(&self, context: &CudaContext) -> Option<Arc<Module>> {
        let loaded = self.loaded.read().unwrap_or_else(PoisonError::into_inner);
        loaded.iter().find(|module| module.context.cu_ctx() == context.cu_ctx()).cloned()
    }

    #[cold]
    fn load(&self, program: &Program, context: &Arc<CudaContext>) -> Result<Arc<Module>, Error> {
        let _loading = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = self.get(context) {
            return Ok(module);
        }
        let _relaxed = Relaxed::enter()?;
        let module = Arc::new(Module::of_program(program, context)?);
        self.loaded.write().unwrap_or_else(PoisonError::into_inner).push(module.clone());
        Ok(module)
    }
}

pub(super) struct Module {
    /// Keeping the context alive keeps its handle from being reused for another.
    context: Arc<CudaContext>,
    handle: sys::CUmodule,
    pub(super) functions: Vec<sys::CUfunction>,
    pub(super) multiprocessors: u32,
    pub(super) threads_per_multiprocessor: u32,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Module {
    fn of_program(program: &Program, context: &Arc<CudaContext>) -> Result<Self, Error> {
        let unfit = match program.precompiled {
            [] => None,
            image => match Self::of_image(image, program, context) {
                Ok(module) => return Ok(module),
                Err(error) => Some(error),
            },
        };
        let (major, minor) = context.compute_capability()?;
        let architecture = (10 * major + minor) as u32;
        let nvrtc = Nvrtc::find(Some(driver_version()?.0)).map_err(|missing| match unfit {
            None => missing,
            Some(unfit) => Error::Unavailable(format!(
                "the precompiled kernels do not load on this sm_{architecture} GPU ({unfit}), and {missing}"
            )),
        })?;
        Self::of_image(&nvrtc.compile_cached(&program.source, architecture)?, program, context)
    }

    /// Loads a cubin, a fat binary or PTX.
    fn of_image(image: &[u8], program: &Program, context: &Arc<CudaContext>) -> Result<Self, Error> {
        let multiprocessors = context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32;
        let threads_per_multiprocessor = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? as u32;
        let image = aligned(image);
        // SAFETY: the image is whole, aligned and ends with a zero, and the driver copies it.
        let handle = unsafe { result::module::load_data(image.as_ptr().cast()) }?;
        let context = context.clone();
        let mut module = Self { context, handle, functions: Vec::new(), multiprocessors, threads_per_multiprocessor };
        for symbol in program.symbols() {
            let name = CString::new(symbol).or(Err(DriverError(sys::CUresult::CUDA_ERROR_NOT_FOUND)))?;
            // SAFETY: the module is loaded.
            module.functions.push(unsafe { result::module::get_function(handle, name) }?);
        }
        Ok(module)
    }
}

/// The bytes and at least one zero, aligned as the headers of a fat binary need.
fn aligned(bytes: &[u8]) -> Vec<u64> {
    let (words, rest) = bytes.as_chunks();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    words.iter().chain([&last]).map(|word| u64::from_ne_bytes(*word)).collect()
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the context is current, and no kernel of the module is running.
        let unloaded = self.context.synchronize().and_then(|()| unsafe { result::module::unload(self.handle) });
        self.context.record_err(unloaded);
    }
}
