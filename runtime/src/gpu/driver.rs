//! Finding the driver and a GPU.

use crate::Error;
use cudarc::driver::{CudaContext, CudaStream, DriverError, sys};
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
    // cudarc's own test for the library does not exist in a build that links it.
    // SAFETY: this loads only NVIDIA's driver.
    if unsafe { libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) }.is_err() {
        return Err(Error::Unavailable("no NVIDIA driver was found: install one for CUDA 12 or later".into()));
    }
    let mut version = 0;
    // SAFETY: the library is there, and this function needs no `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut version) }
        .result()
        .map_err(|DriverError(code)| Error::Unavailable(format!("the NVIDIA driver does not work ({code:?})")))?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}
