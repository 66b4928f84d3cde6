//! Counts the steps that compiling takes, so that it ends soon on any input, and at the same point on any machine.
//!
//! Every traversal of the IR and every derivation of the solver is a step. Running out unwinds to [`within`], since
//! hundreds of functions that cannot otherwise fail lie in between.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

thread_local! {
    static STEPS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Exhausted;

pub fn spend(steps: usize) {
    match STEPS_LEFT.get().checked_sub(steps) {
        Some(left) => STEPS_LEFT.set(left),
        None => {
            STEPS_LEFT.set(0);
            resume_unwind(Box::new(Exhausted))
        }
    }
}

pub fn left() -> usize {
    STEPS_LEFT.get()
}

/// The result of `work`, unless it takes more steps than these or than are left. What it changed is then unfinished.
pub fn within<T>(steps: usize, work: impl FnOnce() -> T) -> Option<T> {
    let kept = left().saturating_sub(steps);
    STEPS_LEFT.set(left() - kept);
    let result = catch_unwind(AssertUnwindSafe(work));
    STEPS_LEFT.set(kept + left());
    result.map_err(|cause| cause.downcast::<Exhausted>().unwrap_or_else(|panic| resume_unwind(panic))).ok()
}

/// Runs a check of the compiler's own without counting its steps, so that all builds compile the same programs.
pub fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    let kept = STEPS_LEFT.replace(usize::MAX);
    let result = work();
    STEPS_LEFT.set(kept);
    result
}
