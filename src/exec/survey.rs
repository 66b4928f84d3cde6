//! Finds what an entry point would launch for given sizes, with no device and no data.

use super::frame::{Bound, Frame};
use super::plan::{self, Audience, Launched, Observer};
use super::probe::Probe;
use crate::gpu::{Entry, UNKNOWN_LENGTH};
use crate::ir::Value;
use loopc_runtime::Error;
use loopc_runtime::internal::{Argument, Backend, Call};
use std::ops::ControlFlow;

/// Host loops are followed for this many iterations in all.
const MOST_ITERATIONS: u64 = 1 << 21;

/// What a plan may ask of its device.
#[derive(Clone, Copy)]
pub struct Gpu {
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
}

pub struct Survey {
    /// In the order of their first launches.
    pub kernels: Vec<Surveyed>,
    /// Whether more launches may follow, after very many or after the host has read a result.
    pub is_partial: bool,
    pub refusal: Option<Error>,
    /// The most that is in use at once.
    pub scratch_bytes: usize,
}

pub struct Surveyed {
    pub first: Launched,
    pub launches: u64,
}

impl Survey {
    /// `scalars` has a value for each scalar parameter, and none for an array.
    pub fn of(entry: &Entry, scalars: &[Option<Value>], gpu: Gpu) -> Self {
        // Arrays are aligned, and too far apart to overlap.
        let spacing = 1 << (61 - scalars.len().max(1).ilog2());
        let array = |index: usize| Bound::Array { address: (index as u64 + 1) * spacing, rows: UNKNOWN_LENGTH };
        let arguments: Vec<_> =
            scalars.iter().enumerate().map(|(index, it)| it.map_or(array(index), Bound::Scalar)).collect();
        let (mut tally, mut scratch_bytes) = (Tally::default(), 0);
        let backend = Counter { gpu, in_use: 0, most_in_use: &mut scratch_bytes };
        // SAFETY: this backend touches no memory.
        let outcome = unsafe {
            plan::run(
                &mut Frame::with_arguments(entry, &arguments),
                0,
                &mut Call::new(backend),
                Audience::Observer(&mut tally),
            )
        };
        let needs_data = matches!(outcome, Err(Error::Unavailable(_)));
        Self {
            kernels: tally.kernels,
            is_partial: needs_data || tally.iterations > MOST_ITERATIONS,
            refusal: outcome.err().filter(|_| !needs_data),
            scratch_bytes,
        }
    }

    /// A rough count of the operations of all threads, if each does what the first warp does.
    pub fn operations(&self, entry: &Entry) -> f64 {
        let of_kernel = |seen: &Surveyed| {
            Probe::of(entry, &seen.first, 0, 0).operations * seen.first.threads() as f64 * seen.launches as f64
        };
        self.kernels.iter().map(of_kernel).sum()
    }
}

#[derive(Default)]
struct Tally {
    kernels: Vec<Surveyed>,
    iterations: u64,
}

impl Observer for Tally {
    fn iterate(&mut self) -> ControlFlow<()> {
        self.iterations += 1;
        if self.iterations > MOST_ITERATIONS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn count(&mut self, kernel: usize) -> bool {
        let seen = self.kernels.iter_mut().find(|seen| seen.first.kernel == kernel);
        seen.map(|seen| seen.launches += 1).is_none()
    }

    fn inspect(&mut self, first: Launched) {
        self.kernels.push(Surveyed { first, launches: 1 });
    }
}

/// A device that only counts its memory.
struct Counter<'a> {
    gpu: Gpu,
    in_use: usize,
    most_in_use: &'a mut usize,
}

impl Backend for Counter<'_> {
    fn multiprocessors(&self) -> u32 {
        self.gpu.multiprocessors
    }

    fn threads_per_multiprocessor(&self) -> u32 {
        self.gpu.threads_per_multiprocessor
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        self.in_use = self.in_use.saturating_add(bytes);
        *self.most_in_use = self.in_use.max(*self.most_in_use);
        Ok(256)
    }

    unsafe fn free(&mut self, _: u64, bytes: usize) {
        self.in_use = self.in_use.saturating_sub(bytes);
    }

    unsafe fn zero(&mut self, _: u64, _: usize) -> Result<(), Error> {
        Ok(())
    }

    unsafe fn read(&mut self, _: u64, _: &mut [u8]) -> Result<(), Error> {
        Err(Error::Unavailable("a survey has no data".into()))
    }

    unsafe fn launch(&mut self, _: usize, _: [u32; 3], _: [u32; 3], _: &[Argument]) -> Result<(), Error> {
        Ok(())
    }
}
