//! Runs a generated `.cu` file on the CPU.
//!
//! The host's C++ compiler builds the file against `cpp/cuda.h`. The machine, which is the other files in `cpp/`, is
//! built once. It runs one block at a time with a fiber for each waiting thread, in orders that vary but repeat from
//! run to run, and stops at whatever a GPU would punish only sometimes.

mod adapt;
mod arrays;
mod compiler;
mod machine;
#[cfg(test)]
mod tests;

pub use arrays::Buffer;
pub use compiler::Compiler;

use crate::argument::Argument;
use crate::call::{Backend, Call};
use crate::program::Program;
use crate::{Device, Error};
use machine::{Machine, Run};
use std::ffi::CStr;

/// A device that runs stubs on the CPU, with slices, vectors and arrays of the host as their arrays.
///
/// It needs a C++17 compiler, which is `$CXX` or the first of `c++`, `g++` and `clang++`, and nothing from NVIDIA.
/// It is for tests: it checks much, and runs one kernel at a time on one core.
#[derive(Clone, Copy, Debug, Default)]
pub struct Emulator;

// SAFETY: `Emulated` finishes each operation before it returns.
unsafe impl Device for Emulator {
    fn begin<'a>(&'a self, program: &'a Program) -> Result<Call<impl Backend + 'a>, Error> {
        Ok(Call::new(Emulated { symbols: program.symbols(), run: Run::of(program)? }))
    }
}

impl Emulator {
    /// The machine and the `.cu` file as shared libraries, for another process to load in that order.
    #[doc(hidden)]
    pub fn libraries(source: &str) -> Result<[Vec<u8>; 2], Error> {
        machine::libraries(source)
    }

    /// Calls the file's own `ENTRY_launch`, and then its `ENTRY_fault` if it has one.
    ///
    /// # Safety
    /// Each array among the arguments is the address of a [`Buffer`].
    #[doc(hidden)]
    pub unsafe fn call_launcher(program: &Program, entry: &str, arguments: &[Argument]) -> Result<(), Error> {
        let (mut run, stream) = (Run::of(program)?, Argument::from(0u64));
        let machine = Machine::lock()?;
        let (fault, unpacked) = (format!("{entry}_fault"), format!("{entry}_launch_unpacked"));
        let launcher = if run.has(&unpacked) { unpacked } else { format!("{entry}_launch") };
        // SAFETY: the caller's promise, and the signatures that loopc gives these functions.
        unsafe {
            let code = machine.call(&mut run, &launcher, &[arguments, &[stream]].concat());
            let line = if run.has(&fault) { machine.call(&mut run, &fault, &[stream])? } else { 0 };
            let refusal = match code? {
                0 if line == 0 => return Ok(()),
                0 => return Err(Error::Subscript { line: line as u32 }),
                1 => |text: String| Error::Guard(text.into()),
                2 => |text: String| Error::Overlap(text.into()),
                3 => |text: String| Error::OutOfBounds(text.into()),
                4 => |text: String| Error::TooLarge(text.into()),
                7 => return Err(Error::DivisionByZero),
                _ => Error::Emulation,
            };
            let text = machine.call(&mut run, &format!("{entry}_error"), &[])?;
            Err(refusal(CStr::from_ptr(text as *const _).to_string_lossy().into_owned()))
        }
    }
}

struct Emulated<'a> {
    symbols: Vec<&'a str>,
    run: Run<'a>,
}

impl Backend for Emulated<'_> {
    fn multiprocessors(&self) -> u32 {
        self.run.multiprocessors()
    }

    fn threads_per_multiprocessor(&self) -> u32 {
        2048
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        Machine::lock()?.allocate(bytes)
    }

    unsafe fn free(&mut self, address: u64, _: usize) {
        // SAFETY: the caller's promise.
        unsafe { Machine::release(address) };
    }

    unsafe fn zero(&mut self, address: u64, bytes: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise. Device memory is host memory here.
        unsafe { (address as *mut u8).write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: as above.
        unsafe { bytes.as_mut_ptr().copy_from(address as *const u8, bytes.len()) };
        Ok(())
    }

    unsafe fn launch(
        &mut self,
        kernel: usize,
        grid: [u32; 3],
        block: [u32; 3],
        arguments: &[Argument],
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { Machine::lock()?.launch(&mut self.run, self.symbols[kernel], [grid, block], arguments) }
    }
}
