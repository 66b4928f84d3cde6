//! Launches that are captured into a CUDA graph.

use crate::Error;
use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{CUresult, CUstreamCaptureMode, CUstreamCaptureStatus};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result, sys};
use std::sync::{Arc, Mutex, PoisonError};

/// While it lives, this thread may load, allocate and wait although some stream is being captured.
pub(super) struct Relaxed(CUstreamCaptureMode);

impl Relaxed {
    pub(super) fn enter() -> Result<Self, DriverError> {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the mode is a valid one.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) }.result()?;
        Ok(Self(mode))
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        // SAFETY: the driver gave this mode.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

#[inline]
pub(super) fn is_captured(stream: &CudaStream) -> Result<bool, DriverError> {
    Ok(stream.capture_status()? != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
}

/// Comes before what a graph cannot hold. Unlike the driver's own refusal, this leaves the capture valid.
pub(super) fn forbid(stream: &CudaStream) -> Result<(), DriverError> {
    if is_captured(stream)? { Err(DriverError(CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)) } else { Ok(()) }
}

/// Does work now, on a stream of its own, and waits for it. The context is current.
pub(super) fn aside<T>(
    context: &Arc<CudaContext>,
    work: impl FnOnce(&CudaStream) -> Result<T, DriverError>,
) -> Result<T, DriverError> {
    let _relaxed = Relaxed::enter()?;
    // cudarc's `new_stream` may wait for the whole context, which would end the capture.
    let handle = result::stream::create(StreamKind::NonBlocking)?;
    // SAFETY: the stream belongs to the context, and is destroyed after its last use.
    unsafe {
        let stream = context.wrap_borrowed_stream(handle);
        let outcome = work(&stream).and_then(|value| stream.synchronize().map(|()| value));
        result::stream::destroy(handle)?;
        outcome
    }
}

/// Keeping a context alive keeps its handle from being reused for another.
static FAULT_WORDS: Mutex<Vec<(Arc<CudaContext>, u64)>> = Mutex::new(Vec::new());

fn word_of(words: &[(Arc<CudaContext>, u64)], context: &CudaContext) -> Option<u64> {
    words.iter().find(|(known, _)| known.cu_ctx() == context.cu_ctx()).map(|&(_, word)| word)
}

/// Where all the captured launches of a context write the line of a failed subscript test.
pub(super) fn fault_word(context: &Arc<CudaContext>) -> Result<u64, DriverError> {
    let mut words = FAULT_WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(word) = word_of(&words, context) {
        return Ok(word);
    }
    // SAFETY: the word is allocated with this size, and never freed.
    let word = aside(context, |stream| unsafe {
        let word = result::malloc_sync(size_of::<u32>())?;
        result::memset_d8_async(word, 0, size_of::<u32>(), stream.cu_stream()).map(|()| word)
    })?;
    words.push((context.clone(), word));
    Ok(word)
}

/// Waits for the context, and tells whether a subscript left its array while a graph was replayed.
///
/// A stub that is captured into a CUDA graph cannot wait to learn that itself.
///
/// # Errors
///
/// [`Error::Subscript`] comes once for all the replays since the last call.
pub fn check_replays(context: &Arc<CudaContext>) -> Result<(), Error> {
    context.synchronize()?;
    let Some(word) = word_of(&FAULT_WORDS.lock().unwrap_or_else(PoisonError::into_inner), context) else {
        return Ok(());
    };
    let mut line = [0u32];
    // SAFETY: the word has four bytes, and the copy has ended when `line` is read.
    aside(context, |stream| unsafe { result::memcpy_dtoh_async(&mut line, word, stream.cu_stream()) })?;
    let [line] = line;
    if line == 0 {
        return Ok(());
    }
    // SAFETY: as above.
    aside(context, |stream| unsafe { result::memset_d8_async(word, 0, size_of::<u32>(), stream.cu_stream()) })?;
    Err(Error::Subscript { line })
}
