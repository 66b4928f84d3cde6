//! Streams that belong to other libraries, in the primary contexts that those use too.

use loopc_runtime::cudarc::driver::sys::{self, CUevent_flags, CUevent_wait_flags, CUstreamCaptureStatus};
use loopc_runtime::cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use loopc_runtime::internal::driver_version;
use loopc_runtime::{Error, open_gpu};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Where a call's work goes.
pub struct Queue {
    /// Without one, it is the thread's current GPU, or else the first.
    pub gpu: Option<usize>,
    pub stream: u64,
    /// The streams whose work so far must end first.
    pub after: Vec<u64>,
}

/// Fails unless the driver has a GPU. It makes no context, which would take memory there.
pub fn require_gpu() -> Result<(), Error> {
    static FOUND: OnceLock<Result<(), Error>> = OnceLock::new();
    let find = || {
        let is_usable = driver_version()?.0 >= 12 && CudaContext::device_count().is_ok_and(|count| count > 0);
        if is_usable { Ok(()) } else { open_gpu(0).map(drop) }
    };
    FOUND.get_or_init(find).clone()
}

/// The GPU whose memory has this address.
pub fn gpu_of(address: u64) -> Result<usize, Error> {
    require_gpu()?;
    let (attribute, mut gpu) = (sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 0i32);
    // SAFETY: the attribute is an `int`, and the driver tests the address.
    unsafe { sys::cuPointerGetAttribute((&raw mut gpu).cast(), attribute, address) }.result()?;
    Ok(gpu as usize)
}

fn contexts() -> MutexGuard<'static, Vec<Arc<CudaContext>>> {
    static CONTEXTS: Mutex<Vec<Arc<CudaContext>>> = Mutex::new(Vec::new());
    CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn context_of(gpu: usize) -> Result<Arc<CudaContext>, Error> {
    let mut contexts = contexts();
    if let Some(context) = contexts.iter().find(|context| context.ordinal() == gpu) {
        return Ok(context.clone());
    }
    let context = open_gpu(gpu)?.context().clone();
    contexts.push(context.clone());
    Ok(context)
}

/// Gives the thread its context back, since the CUDA runtime takes the current device from that.
struct Restorer(Option<sys::CUcontext>);

impl Restorer {
    fn new() -> Result<Self, Error> {
        require_gpu()?;
        Ok(Self(result::ctx::get_current()?))
    }
}

impl Drop for Restorer {
    fn drop(&mut self) {
        if result::ctx::get_current() != Ok(self.0) {
            // SAFETY: it was current a moment ago. If it has since been destroyed, its owner hears of that.
            let _ = unsafe { result::ctx::set_current(self.0.unwrap_or(null_mut())) };
        }
    }
}

impl Queue {
    /// # Safety
    /// The streams are alive, and belong to the GPU's primary context.
    pub unsafe fn enter<T>(&self, work: impl FnOnce(&CudaStream) -> Result<T, Error>) -> Result<T, Error> {
        let restorer = Restorer::new()?;
        let mut current = 0;
        if self.gpu.is_none() && restorer.0.is_some() {
            // SAFETY: the thread has a context.
            unsafe { sys::cuCtxGetDevice(&mut current) }.result()?;
        }
        let context = context_of(self.gpu.unwrap_or(current as usize))?;
        // SAFETY: the caller's promise.
        let wrap = |handle: u64| unsafe { context.wrap_borrowed_stream(handle as sys::CUstream) };
        let stream = wrap(self.stream);
        for &earlier in self.after.iter().filter(|&&earlier| earlier != self.stream) {
            follow(&stream, &wrap(earlier))?;
        }
        work(&stream)
    }
}

pub(super) fn is_captured(stream: &CudaStream) -> Result<bool, DriverError> {
    const LEGACY_STREAM: usize = 1;
    // The default stream is never captured, and asking about it fails while another is.
    Ok(stream.cu_stream().addr() > LEGACY_STREAM
        && stream.capture_status()? != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
}

fn follow(stream: &CudaStream, earlier: &CudaStream) -> Result<(), DriverError> {
    // A graph can follow only streams that are captured too.
    if is_captured(stream)? && !is_captured(earlier)? {
        return Ok(());
    }
    stream.context().bind_to_thread()?;
    let event = result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
    // SAFETY: the streams are alive, and the driver keeps the event for as long as a stream needs it.
    unsafe {
        let followed = result::event::record(event, earlier.cu_stream()).and_then(|()| {
            result::stream::wait_event(stream.cu_stream(), event, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
        });
        result::event::destroy(event).and(followed)
    }
}

/// [`loopc_runtime::check_replays`] for each GPU that a queue has used.
pub fn check_replays() -> Result<(), Error> {
    in_each_context(loopc_runtime::check_replays)
}

/// [`loopc_runtime::release_scratch`] for each GPU that a queue has used.
pub fn release_scratch() -> Result<(), Error> {
    in_each_context(loopc_runtime::release_scratch)
}

fn in_each_context(action: fn(&Arc<CudaContext>) -> Result<(), Error>) -> Result<(), Error> {
    let used = contexts().clone();
    used.iter().try_for_each(|context| {
        let _restorer = Restorer::new()?;
        action(context)
    })
}
