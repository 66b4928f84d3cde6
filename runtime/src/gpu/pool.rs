//! Scratch memory, from one private stream-ordered pool for each context.
//!
//! The default pool gives its memory back at every synchronization, which would make the next launch slow, and its
//! settings belong to the application.

use super::capture::{self, Relaxed};
use crate::Error;
use cudarc::driver::sys::{CUmemAllocationType, CUmemLocationType, CUmemPool_attribute};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result, sys};
use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

struct Pool {
    /// Keeping the context alive keeps its handle from being reused for another.
    context: Arc<CudaContext>,
    handle: sys::CUmemoryPool,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Pool {}

static POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

fn pool_of(context: &Arc<CudaContext>) -> Result<sys::CUmemoryPool, DriverError> {
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pool) = pools.iter().find(|pool| pool.context.cu_ctx() == context.cu_ctx()) {
        return Ok(pool.handle);
    }
    let handle = create(context)?;
    pools.push(Pool { context: context.clone(), handle });
    Ok(handle)
}

fn create(context: &CudaContext) -> Result<sys::CUmemoryPool, DriverError> {
    // The fields differ between cudarc's version features, but every layout starts like this and ends in zeros.
    #[repr(C, align(8))]
    struct Properties([u32; 22]);
    const { assert!(size_of::<Properties>() >= size_of::<sys::CUmemPoolProps>()) };
    let mut properties = Properties([0; 22]);
    properties.0[..4].copy_from_slice(&[
        CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED as u32,
        0, // No handle for other processes.
        CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as u32,
        context.ordinal() as u32,
    ]);
    let (attribute, mut threshold) = (CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
    // SAFETY: the properties have the driver's layout, and the threshold is a 64-bit integer.
    unsafe {
        let handle = result::mem_pool::create((&raw const properties).cast())?;
        result::mem_pool::set_attribute(handle, attribute, (&raw mut threshold).cast())?;
        Ok(handle)
    }
}

/// A thread that exits while its own default stream has yet to use a pool hangs in the driver, so it waits first.
struct Waiter(Arc<CudaContext>);

impl Drop for Waiter {
    fn drop(&mut self) {
        self.0.record_err(self.0.per_thread_stream().synchronize());
    }
}

thread_local!(static WAITERS: RefCell<Vec<Waiter>> = const { RefCell::new(Vec::new()) });

fn wait_at_thread_exit(stream: &CudaStream) {
    const PER_THREAD_STREAM: usize = 2;
    if stream.cu_stream().addr() == PER_THREAD_STREAM {
        WAITERS.with_borrow_mut(|waiters| {
            if waiters.iter().all(|it| it.0.cu_ctx() != stream.context().cu_ctx()) {
                waiters.push(Waiter(stream.context().clone()));
            }
        });
    }
}

/// The stream's context is current, and `bytes` is positive.
pub(super) fn allocate(stream: &CudaStream, bytes: usize) -> Result<u64, DriverError> {
    let _relaxed = Relaxed::enter()?;
    // SAFETY: the pool and the stream are alive.
    unsafe {
        if stream.context().has_async_alloc() {
            wait_at_thread_exit(stream);
            result::mem_pool::alloc_async(pool_of(stream.context())?, bytes, stream.cu_stream())
        } else {
            capture::forbid(stream)?;
            result::malloc_sync(bytes)
        }
    }
}

/// # Safety
/// `allocate` gave the address, and only work that is already on the stream uses it.
pub(super) unsafe fn free(stream: &CudaStream, address: u64) -> Result<(), DriverError> {
    let _relaxed = Relaxed::enter()?;
    // SAFETY: the caller's promise.
    unsafe {
        if stream.context().has_async_alloc() {
            result::free_async(address, stream.cu_stream())
        } else {
            result::stream::synchronize(stream.cu_stream())?;
            result::free_sync(address)
        }
    }
}

/// Waits for the context, and gives back the scratch memory that stubs keep between launches.
pub fn release_scratch(context: &Arc<CudaContext>) -> Result<(), Error> {
    context.synchronize()?;
    if context.has_async_alloc() {
        // SAFETY: the pool is alive, and trimming leaves the allocations that are in use.
        unsafe { result::mem_pool::trim_to(pool_of(context)?, 0) }?;
    }
    Ok(())
}
