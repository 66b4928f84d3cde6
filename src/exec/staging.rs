//! Runs an entry point on arrays that stay with their caller, on the host or on a GPU.
//!
//! Host arrays are copied to the device, and back only after a run that succeeded. Those that overlap share one copy,
//! so the plan judges them as it would on the device.

use super::array::decode;
use super::device::Executable;
use super::frame::Frame;
use super::plan::{self, Audience};
use super::queue::is_captured;
use crate::ir::{self, Fault, Function, Hooks, Value, VarId};
use loopc_runtime::cudarc::driver::{CudaStream, DriverError, result, sys};
use loopc_runtime::internal::{Backend, Call, Size};
use loopc_runtime::{Device, Emulator, Error};
use std::cell::Cell;
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicBool;

/// The widest access that a kernel makes.
const ALIGNMENT: u64 = 16;

/// An array of the caller's.
pub struct Placed {
    pub param: usize,
    pub bytes: Range<u64>,
    pub is_on_host: bool,
}

/// An entry point with its arguments.
pub struct Invocation<'a> {
    pub executable: &'a Executable,
    pub entry: usize,
    /// It has all parameters but `outputs`.
    pub frame: Frame<'a>,
    /// Each is as long as the entry's shapes need.
    pub arrays: Vec<Placed>,
    /// The one-element arrays that the launcher provides. A run returns their values.
    pub outputs: Vec<VarId>,
}

/// A device's memory, in the order of its stream.
trait Memory {
    fn allocate(&mut self, bytes: usize) -> Result<u64, Error>;

    unsafe fn write(&mut self, to: u64, bytes: &[u8]) -> Result<(), Error>;

    unsafe fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), Error>;

    /// Waits for the stream.
    unsafe fn read(&mut self, from: u64, bytes: &mut [u8]) -> Result<(), Error>;
}

/// The scratch memory of a GPU, which has a stream, or of the emulator.
struct Scratch<'a, B: Backend> {
    call: Call<B>,
    arenas: usize,
    stream: Option<&'a CudaStream>,
}

impl<B: Backend> Memory for Scratch<'_, B> {
    fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        self.arenas += 1;
        Ok(self.call.reserve(self.arenas - 1, &[(Size::new(bytes), 1)], false)?[0])
    }

    unsafe fn write(&mut self, to: u64, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: the caller's promise that the memory is there, here and below.
        match self.stream {
            Some(stream) => Ok(unsafe { result::memcpy_htod_async(to, bytes, stream.cu_stream()) }?),
            None => unsafe { Heap::default().write(to, bytes) },
        }
    }

    unsafe fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), Error> {
        match self.stream {
            Some(stream) => Ok(unsafe { result::memcpy_dtod_async(to, from, bytes, stream.cu_stream()) }?),
            None => unsafe { Heap::default().copy(to, from, bytes) },
        }
    }

    unsafe fn read(&mut self, from: u64, bytes: &mut [u8]) -> Result<(), Error> {
        unsafe { self.call.read(from, bytes) }
    }
}

/// The memory of a sequential run.
#[derive(Default)]
struct Heap(Vec<Vec<u8>>);

impl Memory for Heap {
    fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        let mut block = Vec::new();
        let no_room = |_| Error::Emulation(format!("the host has no room for a copy of {bytes} bytes"));
        block.try_reserve_exact(bytes).map_err(no_room)?;
        block.resize(bytes, 0);
        let address = block.as_mut_ptr() as u64;
        self.0.push(block);
        Ok(address)
    }

    unsafe fn write(&mut self, to: u64, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: the caller's promise that the memory is there, here and below.
        unsafe { self.copy(to, bytes.as_ptr() as u64, bytes.len()) }
    }

    unsafe fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), Error> {
        unsafe { (to as *mut u8).copy_from(from as *const u8, bytes) };
        Ok(())
    }

    unsafe fn read(&mut self, from: u64, bytes: &mut [u8]) -> Result<(), Error> {
        unsafe { self.copy(bytes.as_mut_ptr() as u64, from, bytes.len()) }
    }
}

/// Bytes of the host, and the address of their copy.
struct Mirror {
    home: Range<u64>,
    copy: u64,
}

fn length(bytes: &Range<u64>) -> usize {
    (bytes.end - bytes.start) as usize
}

fn mirrored(mirrors: &[Mirror], address: u64) -> u64 {
    mirrors.iter().find(|it| it.home.contains(&address)).map_or(address, |it| it.copy + (address - it.home.start))
}

/// The ranges, with those that overlap made one.
fn merged(ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    ranges
}

impl Invocation<'_> {
    /// Queues the work, and waits for it if anything comes back to the host. There are no outputs after an interruption.
    ///
    /// # Safety
    /// The arrays stay alive until the work has ended, and the written ones may be written.
    pub unsafe fn on_gpu(
        self,
        stream: &CudaStream,
        is_interrupted: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<Value>>, Error> {
        if self.on_host().next().is_some() && is_captured(stream)? {
            return Err(DriverError(sys::CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED).into());
        }
        // SAFETY: the caller's promise.
        unsafe { self.on_device(stream, Some(stream), is_interrupted) }
    }

    /// # Safety
    /// As for [`Self::on_gpu`], and all arrays are on the host.
    pub unsafe fn in_emulator(self, is_interrupted: &dyn Fn() -> bool) -> Result<Option<Vec<Value>>, Error> {
        // SAFETY: the caller's promise.
        unsafe { self.on_device(&Emulator, None, is_interrupted) }
    }

    unsafe fn on_device(
        mut self,
        device: &impl Device,
        stream: Option<&CudaStream>,
        is_interrupted: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<Value>>, Error> {
        let (program, first_kernel) = (&self.executable.program, self.executable.first_kernel(self.entry));
        let mut memory = Scratch { call: device.begin(program)?, arenas: 0, stream };
        let mut call = device.begin(program)?;
        let was_interrupted = Cell::new(false);
        let interrupter = || {
            was_interrupted.set(is_interrupted());
            was_interrupted.get()
        };
        // SAFETY: the caller's promise, and an executable's program is printed from its module.
        unsafe {
            let mirrors = self.stage(&mut memory)?;
            plan::run(&mut self.frame, first_kernel, &mut call, Audience::Interrupter(&interrupter))?;
            if was_interrupted.get() {
                return Ok(None);
            }
            call.finish()?;
            self.bring_back(&mut memory, &mirrors).map(Some)
        }
    }

    /// Interprets the function that the entry was compiled from. Of the plan's tests, only those for overlap are made.
    ///
    /// # Safety
    /// As for [`Self::in_emulator`].
    pub unsafe fn serially(
        mut self,
        function: &Function,
        interrupt: &AtomicBool,
    ) -> Result<Result<Vec<Value>, Fault>, Error> {
        let mut memory = Heap::default();
        // SAFETY: the caller's promise.
        let mirrors = unsafe { self.stage(&mut memory) }?;
        plan::require_disjoint(&mut self.frame)?;
        let (frame, entry) = (&self.frame, self.frame.entry);
        let argument = |(at, param): (usize, &crate::gpu::Param)| {
            let placed = self.arrays.iter().find(|it| it.param == at);
            match placed.map_or(entry.vars[param.var].ty.bytes() as usize, |it| length(&it.bytes)) {
                _ if param.array.is_none() => ir::Argument::Scalar(frame.get(param.var)),
                0 => ir::Argument::Shared(&[]),
                // SAFETY: `stage` has put every array on the heap, which nothing else uses meanwhile.
                bytes => ir::Argument::Shared(unsafe { slice::from_raw_parts(frame.address(param.var) as _, bytes) }),
            }
        };
        let arguments = entry.params.iter().enumerate().map(argument).collect();
        match ir::interpret(function, arguments, Hooks { interrupt: Some(interrupt), ..Hooks::default() }) {
            // SAFETY: the caller's promise.
            Ok(()) => unsafe { self.bring_back(&mut memory, &mirrors) }.map(Ok),
            Err(fault) => Ok(Err(fault)),
        }
    }

    fn on_host(&self) -> impl Iterator<Item = &Placed> {
        self.arrays.iter().filter(|it| it.is_on_host && !it.bytes.is_empty())
    }

    /// Points the frame at the memory that the plan is to use.
    unsafe fn stage(&mut self, memory: &mut impl Memory) -> Result<Vec<Mirror>, Error> {
        let (params, mut mirrors) = (&self.frame.entry.params, Vec::new());
        for home in merged(self.on_host().map(|it| it.bytes.clone())) {
            // Arrays that start inside a copy must stay aligned. A lone one gets the best alignment.
            let is_shared = self.on_host().any(|it| home.start < it.bytes.start && it.bytes.start < home.end);
            let offset = if is_shared { home.start % ALIGNMENT } else { 0 };
            let copy = memory.allocate(offset as usize + length(&home))? + offset;
            // SAFETY: the bytes are those of the caller's arrays, and the copy has room for them.
            unsafe { memory.write(copy, slice::from_raw_parts(home.start as _, length(&home))) }?;
            mirrors.push(Mirror { home, copy });
        }
        for array in self.arrays.iter().filter(|it| it.is_on_host) {
            self.frame.set_address(params[array.param].var, mirrored(&mirrors, array.bytes.start));
        }
        let mut twins = Vec::new();
        for array in self.arrays.iter().filter(|it| !it.bytes.is_empty()) {
            let param = &params[array.param];
            if param.array.as_ref().map_or(Ok(false), |it| self.frame.holds(&it.needs_copy))? {
                twins.push((param.var, length(&array.bytes)));
            }
        }
        for (var, bytes) in twins {
            let copy = memory.allocate(bytes)?;
            // SAFETY: both have that many bytes.
            unsafe { memory.copy(copy, self.frame.address(var), bytes) }?;
            self.frame.set_address(var, copy);
        }
        for &output in &self.outputs {
            self.frame.set_address(output, memory.allocate(size_of::<u64>())?);
        }
        Ok(mirrors)
    }

    unsafe fn bring_back(&self, memory: &mut impl Memory, mirrors: &[Mirror]) -> Result<Vec<Value>, Error> {
        let (entry, mut values) = (self.frame.entry, Vec::new());
        for &output in &self.outputs {
            let mut bytes = [0; size_of::<u64>()];
            // SAFETY: `stage` has allocated that many.
            unsafe { memory.read(self.frame.address(output), &mut bytes) }?;
            values.push(decode(entry.vars[output].ty, &bytes));
        }
        let is_written = |it: &&Placed| entry.params[it.param].array.as_ref().is_some_and(|array| array.is_written);
        let written = merged(self.on_host().filter(is_written).map(|it| it.bytes.clone()));
        for home in &written {
            // SAFETY: the bytes are those of the caller's written arrays, and lie in one mirror.
            unsafe {
                memory.read(mirrored(mirrors, home.start), slice::from_raw_parts_mut(home.start as _, length(home)))
            }?;
        }
        if let (Some(mirror), []) = (mirrors.first(), &written[..]) {
            // A copy from pinned memory may still be on its way, and the caller is about to have that back.
            // SAFETY: no mirror is empty.
            unsafe { memory.read(mirror.copy, &mut [0]) }?;
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_that_share_a_byte_become_one() {
        assert_eq!(merged([8..12, 0..4, 4..6, 1..2, 5..9, 20..21].into_iter()), [0..4, 4..12, 20..21]);
    }
}
