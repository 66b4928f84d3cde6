//! One call of an entry point: the test of its arrays' shapes, and then the run.

use super::Failure;
use super::program::{Program, rendered};
use crate::exec::{Bound, Frame, Invocation, Placed, Queue, decode, shape_text};
use crate::gpu::UNKNOWN_LENGTH;
use crate::ir::{Expr, Fault, Type, Value};
use crate::limits::with_large_stack;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// How often a sequential run asks whether it is interrupted.
const POLL: Duration = Duration::from_millis(20);

/// A contiguous array of a parameter's type.
pub struct View<'a> {
    pub name: &'a str,
    pub address: u64,
    pub shape: Vec<usize>,
    pub is_on_host: bool,
}

/// What one of the plan's parameters gets.
pub enum Passed<'a> {
    Scalar(Value),
    Array(View<'a>),
    /// A null pointer, with its name.
    Null(&'a str),
    /// Room for a number that the call returns.
    Output,
}

pub enum Place {
    Gpu(Queue),
    Emulator,
    Serial,
}

impl View<'_> {
    pub fn length(&self) -> usize {
        self.shape.iter().fold(1, |length, &extent| length.saturating_mul(extent))
    }

    /// An array of several dimensions may arrive flat, and a flat one in any shape.
    fn fits(&self, needed: &[usize], may_be_longer: bool) -> bool {
        let is_enough = |found: usize, needed: usize| found == needed || (may_be_longer && found > needed);
        match (&self.shape[..], needed) {
            ([_], _) | (_, [_]) => is_enough(self.length(), needed.iter().fold(1, |all, &it| all.saturating_mul(it))),
            ([rows, row @ ..], [needed_rows, needed_row @ ..]) => row == needed_row && is_enough(*rows, *needed_rows),
            _ => false,
        }
    }
}

/// A call whose arrays fit its sizes.
pub struct Prepared<'a> {
    program: &'a Program,
    invocation: Invocation<'a>,
}

impl Program {
    /// Reads a size from an array, and waits for a GPU to do so.
    ///
    /// # Safety
    /// The array holds elements of this type, and its place is on its GPU unless it is on the host.
    pub unsafe fn element(&self, array: &View, at: usize, ty: Type, place: &Place) -> Result<Value, Failure> {
        if at >= array.length() {
            let (name, shape) = (array.name, shape_text(&array.shape));
            return Err(Failure::WrongCall(format!("`{name}` has the shape {shape}, but element {at} of it is read")));
        }
        let (mut word, width) = ([0; 8], ty.bytes() as usize);
        let (address, bytes) = (array.address + (at * width) as u64, &mut word[..width]);
        // SAFETY: the element lies in the array.
        unsafe {
            match place {
                Place::Gpu(queue) if !array.is_on_host => {
                    queue.enter(|stream| self.executable.read(stream, address, bytes))?;
                }
                _ => bytes.as_mut_ptr().copy_from(address as *const u8, width),
            }
        }
        Ok(decode(ty, &word))
    }

    /// `passed` has an item for each of the entry's parameters.
    pub fn prepare(&self, index: usize, passed: &[Passed]) -> Result<Prepared<'_>, Failure> {
        let entry = &self.entries()[index];
        let (mut frame, mut arrays, mut outputs) = (Frame::new(entry), Vec::with_capacity(passed.len()), Vec::new());
        for (param, passed) in entry.params.iter().zip(passed) {
            if let Passed::Scalar(value) = passed {
                frame.set(param.var, *value);
            }
        }
        let mut needed = Vec::new();
        for (at, (param, passed)) in entry.params.iter().zip(passed).enumerate() {
            let Some(array) = &param.array else { continue };
            let view = match passed {
                Passed::Array(view) => view,
                Passed::Null(name) => &View { name, address: 0, shape: vec![0], is_on_host: true },
                _ => {
                    frame.bind(param.var, Bound::Array { address: 0, rows: 1 });
                    outputs.push(param.var);
                    continue;
                }
            };
            needed.clear();
            for extent in &array.shape {
                needed.push(frame.size(extent)?.get()?.max(0) as usize);
            }
            let (variable, length) = (&entry.vars[param.var], view.length());
            let may_be_longer = matches!(variable.extents[0], Expr::Length(_));
            if !view.fits(&needed, may_be_longer) {
                let found = match passed {
                    Passed::Null(_) => "is None".into(),
                    _ => format!("has the shape {}", shape_text(&view.shape)),
                };
                let (name, bound) = (view.name, if may_be_longer { "at least " } else { "" });
                let message = format!("`{name}` {found}, but these sizes need {bound}{}", shape_text(&needed));
                return Err(Failure::WrongCall(message));
            }
            let row = needed[1..].iter().fold(1usize, |row, &extent| row.saturating_mul(extent));
            let rows = length.checked_div(row).map_or(UNKNOWN_LENGTH, |rows| rows as i64);
            frame.bind(param.var, Bound::Array { address: view.address, rows });
            let end = view.address.saturating_add((length as u64).saturating_mul(variable.ty.bytes().into()));
            arrays.push(Placed { param: at, bytes: view.address..end, is_on_host: view.is_on_host });
        }
        let invocation = Invocation { executable: &self.executable, entry: index, frame, arrays, outputs };
        Ok(Prepared { program: self, invocation })
    }
}

impl Prepared<'_> {
    /// Returns the outputs' values. `is_interrupted` is asked on this thread, at least once in each step of a host loop.
    ///
    /// # Safety
    /// The arrays stay alive until the work has ended, and the written ones may be written. Those that are not on the
    /// host are on the place's GPU, to which its streams belong.
    pub unsafe fn run(self, place: &Place, is_interrupted: &dyn Fn() -> bool) -> Result<Vec<Value>, Failure> {
        // SAFETY: the caller's promise.
        let outputs = unsafe {
            match place {
                Place::Gpu(queue) => queue.enter(|stream| self.invocation.on_gpu(stream, is_interrupted))?,
                Place::Emulator => self.invocation.in_emulator(is_interrupted)?,
                Place::Serial => return self.run_serially(is_interrupted),
            }
        };
        outputs.ok_or(Failure::Interrupted)
    }

    unsafe fn run_serially(self, is_interrupted: &dyn Fn() -> bool) -> Result<Vec<Value>, Failure> {
        let Self { program, invocation } = self;
        let name = &invocation.frame.entry.name;
        let function = program.functions.iter().find(|function| function.name == *name);
        let function =
            function.ok_or_else(|| Failure::Launch(format!("`{name}` is a slice, and `serial` runs none")))?;
        let (interrupt, (running, ended)) = (AtomicBool::new(false), mpsc::channel::<()>());
        let outcome = std::thread::scope(|scope| {
            let worker = std::thread::Builder::new().spawn_scoped(scope, || {
                let _running = running;
                // SAFETY: the caller's promise.
                with_large_stack(|| unsafe { invocation.serially(function, &interrupt) })
            })?;
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                interrupt.fetch_or(is_interrupted(), Ordering::Relaxed);
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let outcome = outcome.map_err(|error| Failure::Launch(format!("cannot start a thread: {error}")))??;
        outcome.map_err(|fault| match fault {
            Fault::Interrupted => Failure::Interrupted,
            Fault::Refused(reason) => Failure::Launch(reason),
            _ => Failure::Launch(rendered(&program.sources, &[fault.diagnostic(function)])),
        })
    }
}
