//! Runs compiled entry points on a GPU or in the emulator.

use super::arguments::Argument;
use super::frame::{Bound, Frame};
use super::plan::{self, Audience};
use super::survey::Gpu;
use crate::emit;
use crate::gpu::{Entry, Module, Param};
use crate::ir::Value;
use loopc_runtime::cudarc::driver::{CudaSlice, CudaStream, DevicePtr};
use loopc_runtime::internal::{Buffer, Program};
use loopc_runtime::{Emulator, Error};
use std::borrow::Cow;
use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

/// A module with its `.cu`, which each device builds when it first runs it.
pub struct Executable {
    pub module: Module,
    pub cuda: String,
    pub(super) program: Program,
}

impl Executable {
    pub fn new(module: Module, source_name: &str) -> Self {
        let cuda = emit::cuda(&module, source_name);
        let symbols =
            |entry: &Entry| entry.kernels.iter().map(|kernel| emit::kernel_symbol(entry, kernel)).collect::<Vec<_>>();
        let program = Program::owned(cuda.clone(), module.entries.iter().flat_map(symbols).collect());
        Self { module, cuda, program }
    }

    /// Waits for the stream, and copies from its GPU.
    ///
    /// # Safety
    /// The bytes lie in one allocation there.
    pub unsafe fn read(&self, stream: &CudaStream, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { loopc_runtime::Device::begin(stream, &self.program)?.read(address, bytes) }
    }

    /// The place of an entry's first kernel in the program.
    pub(super) fn first_kernel(&self, entry: usize) -> usize {
        self.module.entries[..entry].iter().map(|entry| entry.kernels.len()).sum()
    }
}

pub enum Device {
    Cuda(Arc<CudaStream>),
    /// The emulator, driven by the `.cu` file's own launcher.
    Emulator,
    /// The same, but the launcher is not told the lengths behind pointers, as it never is on a GPU.
    EmulatorWithBarePointers,
    /// The emulator, driven by the plan's interpreter as a GPU is.
    EmulatedPlan,
}

impl Device {
    /// Builds the kernels for this device, unless that is done.
    pub fn prepare(&self, executable: &Executable) -> Result<Gpu, Error> {
        fn on(device: &impl loopc_runtime::Device, program: &Program) -> Result<Gpu, Error> {
            let call = device.begin(program)?;
            let [multiprocessors, threads] =
                [call.multiprocessors(), call.threads_per_multiprocessor()].map(|it| it.0 as u32);
            Ok(Gpu { multiprocessors, threads_per_multiprocessor: threads })
        }
        match self {
            Self::Cuda(stream) => on(stream, &executable.program),
            _ => on(&Emulator, &executable.program),
        }
    }

    pub fn wait(&self) -> Result<(), Error> {
        match self {
            Self::Cuda(stream) => Ok(stream.synchronize()?),
            _ => Ok(()),
        }
    }

    /// How many bytes a second a GPU reads and writes in a large copy.
    pub fn measure_bandwidth(&self) -> Result<Option<f64>, Error> {
        const COPIES: u32 = 10;
        let Self::Cuda(stream) = self else { return Ok(None) };
        let bytes = (stream.context().mem_get_info()?.0 / 4).clamp(1, 1 << 30);
        let (from, mut to) = (stream.alloc_zeros::<u8>(bytes)?, stream.alloc_zeros::<u8>(bytes)?);
        let mut copy = |times| {
            let start = Instant::now();
            (0..times).try_for_each(|_| stream.memcpy_dtod(&from, &mut to))?;
            stream.synchronize().map(|()| start.elapsed().as_secs_f64())
        };
        copy(1)?;
        Ok(Some(2.0 * bytes as f64 * f64::from(COPIES) / copy(COPIES)?))
    }
}

enum Memory {
    Cuda(CudaSlice<u8>),
    Emulated(Buffer),
}

impl Memory {
    fn download(&self, bytes: &mut [u8]) -> Result<(), Error> {
        match self {
            _ if bytes.is_empty() => {}
            Self::Cuda(slice) => slice.stream().memcpy_dtoh(slice, bytes)?,
            Self::Emulated(buffer) => buffer.download(bytes),
        }
        Ok(())
    }
}

/// The arguments of a run, on a device.
pub struct Job<'a> {
    device: &'a Device,
    bound: Vec<Bound>,
    /// The arrays that kernels write and the others, with the places of their parameters.
    written: Vec<(usize, Memory)>,
    read: Vec<(usize, Memory)>,
}

impl<'a> Job<'a> {
    /// Each array is at least as long as the entry's shapes need.
    pub fn upload(device: &'a Device, entry: &Entry, arguments: &[Argument]) -> Result<Self, Error> {
        let mut job = Self::empty(device);
        for (param, argument) in entry.params.iter().zip(arguments) {
            match argument {
                Argument::Scalar(value) => job.bound.push(Bound::Scalar(*value)),
                Argument::Fields(at) => job.bound.push(job.bound[*at]),
                Argument::Array(array, rows) => job.add_array(entry, param, Cow::Borrowed(&array.bytes), *rows)?,
            }
        }
        Ok(job)
    }

    /// As [`Self::upload`], but frees the host's copy of each array at once. [`Self::take_back`] restores them.
    pub fn hand_over(device: &'a Device, entry: &Entry, arguments: &mut [Argument]) -> Result<Self, Error> {
        let mut job = Self::empty(device);
        for (param, argument) in entry.params.iter().zip(arguments) {
            match argument {
                Argument::Scalar(value) => job.bound.push(Bound::Scalar(*value)),
                Argument::Fields(at) => job.bound.push(job.bound[*at]),
                Argument::Array(array, rows) => job.add_array(entry, param, take(&mut array.bytes).into(), *rows)?,
            }
        }
        Ok(job)
    }

    fn empty(device: &'a Device) -> Self {
        Self { device, bound: Vec::new(), written: Vec::new(), read: Vec::new() }
    }

    fn add_array(&mut self, entry: &Entry, param: &Param, bytes: Cow<[u8]>, rows: i64) -> Result<(), Error> {
        let is_written = entry.writes(param.var);
        let (address, memory) = match self.device {
            Device::Cuda(stream) => {
                // The driver refuses an empty allocation.
                let slice = stream.clone_htod(if bytes.is_empty() { &[0][..] } else { &bytes })?;
                stream.synchronize()?;
                let address = slice.device_ptr(stream).0;
                (address, Memory::Cuda(slice))
            }
            device => {
                let rows = if matches!(device, Device::EmulatorWithBarePointers) { -1 } else { rows };
                let name = format!("`{}`", entry.vars[param.var].name);
                let buffer = match bytes {
                    Cow::Borrowed(bytes) => Buffer::upload(&name, bytes, rows, is_written)?,
                    Cow::Owned(bytes) => Buffer::from_bytes(&name, bytes, rows, is_written)?,
                };
                (buffer.address(), Memory::Emulated(buffer))
            }
        };
        if is_written { &mut self.written } else { &mut self.read }.push((self.bound.len(), memory));
        self.bound.push(Bound::Array { address, rows });
        Ok(())
    }

    /// Runs an entry to its end. It takes the job's arguments and then `more`.
    pub fn run(&self, executable: &Executable, entry: usize, more: &[Value]) -> Result<(), Error> {
        self.start(executable, entry, more, true)?;
        self.device.wait()
    }

    /// Queues the first entry, without asking whether a subscript left its array.
    pub fn queue(&self, executable: &Executable) -> Result<(), Error> {
        self.start(executable, 0, &[], false)
    }

    fn start(&self, executable: &Executable, entry: usize, more: &[Value], reports_faults: bool) -> Result<(), Error> {
        let bound: Vec<_> = self.bound.iter().copied().chain(more.iter().map(|&value| Bound::Scalar(value))).collect();
        match self.device {
            Device::Cuda(stream) => interpret(stream, executable, entry, &bound, reports_faults),
            Device::EmulatedPlan => interpret(&Emulator, executable, entry, &bound, reports_faults),
            Device::Emulator | Device::EmulatorWithBarePointers => {
                let encode = |bound: &Bound| match *bound {
                    Bound::Scalar(value) => plan::encode(value, false),
                    Bound::Array { address, .. } => address.into(),
                };
                let (name, arguments) = (&executable.module.entries[entry].name, bound.iter().map(encode));
                // SAFETY: the addresses are those of the job's buffers.
                unsafe { Emulator::call_launcher(&executable.program, name, &arguments.collect::<Vec<_>>()) }
            }
        }
    }

    /// Copies the written arrays back to the arguments that were uploaded, or to a copy of them.
    pub fn download(&self, arguments: &mut [Argument]) -> Result<(), Error> {
        for (index, memory) in &self.written {
            let Argument::Array(array, _) = &mut arguments[*index] else { continue };
            memory.download(&mut array.bytes)?;
        }
        self.device.wait()
    }

    /// Moves the wanted arrays back to the arguments that were handed over, one at a time. The others stay empty.
    pub fn take_back(self, arguments: &mut [Argument], is_wanted: impl Fn(usize) -> bool) -> Result<(), Error> {
        let wanted: Vec<_> = self.written.into_iter().chain(self.read).filter(|(index, _)| is_wanted(*index)).collect();
        for (index, memory) in wanted {
            let Argument::Array(array, _) = &mut arguments[index] else { continue };
            if let Memory::Emulated(buffer) = memory {
                array.bytes = buffer.into_bytes()?;
                continue;
            }
            let length =
                array.shape.iter().fold(array.ty.bytes() as usize, |bytes, &extent| bytes.wrapping_mul(extent));
            array.bytes = vec![0; length];
            memory.download(&mut array.bytes)?;
            self.device.wait()?;
        }
        Ok(())
    }

    /// Gives the written arrays the contents that they have among `arguments`.
    pub fn restore(&mut self, arguments: &[Argument]) -> Result<(), Error> {
        for (index, memory) in &mut self.written {
            let Argument::Array(array, _) = &arguments[*index] else { continue };
            match memory {
                _ if array.bytes.is_empty() => {}
                Memory::Cuda(slice) => slice.stream().clone().memcpy_htod(&array.bytes[..], slice)?,
                Memory::Emulated(buffer) => buffer.overwrite(&array.bytes),
            }
        }
        self.device.wait()
    }
}

fn interpret(
    device: &impl loopc_runtime::Device,
    executable: &Executable,
    entry: usize,
    arguments: &[Bound],
    reports_faults: bool,
) -> Result<(), Error> {
    let mut frame = Frame::with_arguments(&executable.module.entries[entry], arguments);
    let mut call = device.begin(&executable.program)?;
    // SAFETY: an executable's program is printed from its module, and a job's arrays are long enough.
    unsafe { plan::run(&mut frame, executable.first_kernel(entry), &mut call, Audience::None) }?;
    if reports_faults { call.finish() } else { Ok(()) }
}
