//! Hand-written kernels, each right in a way that needs the machine or wrong in a way that it must report.

use super::Emulator;
use crate::internal::{Program, Size};
use crate::{ArrayMut, Device, Error};
use std::sync::LazyLock;

const KERNELS: &str = include_str!("cpp/test_kernels.cu");

static PROGRAM: LazyLock<Program> =
    LazyLock::new(|| Program::owned(KERNELS.into(), super::adapt::adapt(KERNELS).functions));

/// Runs a kernel on an array of zeros, and returns the array.
fn run(kernel: &str, blocks: i64, threads: i64, length: usize) -> Result<Vec<i32>, Error> {
    let mut array = vec![0; length];
    let index = PROGRAM.symbols().iter().position(|&symbol| symbol == kernel).unwrap();
    let lease = array.lease_mut(&Emulator)?;
    let [grid, block] = [blocks, threads].map(|size| [size, 1, 1].map(Size));
    // SAFETY: every kernel takes one pointer.
    unsafe { Emulator.begin(&PROGRAM)?.launch(index, grid, block, &[lease.address().into()]) }?;
    drop(lease);
    Ok(array)
}

#[test]
fn every_thread_runs_once() {
    assert_eq!(run("count", 7, 33, 231), Ok(vec![1; 231]));
}

#[test]
fn barriers_order_shared_memory() {
    let reversed: Vec<_> = (0..5).flat_map(|block| (0..100).rev().map(move |thread| thread + block)).collect();
    assert_eq!(run("reverse", 5, 100, 500), Ok(reversed));
}

#[test]
fn warp_operations_follow_their_masks() {
    let group_sums: Vec<_> = (0..40).map(|thread| (thread / 8 * 8..).take(8).sum::<i32>()).collect();
    assert_eq!(run("group_sum", 3, 40, 40), Ok(group_sums));
    let prefixes: Vec<_> = (0..64).map(|thread| (thread / 32 * 32..=thread).sum::<i32>()).collect();
    assert_eq!(run("prefix", 3, 64, 64), Ok(prefixes));
    assert_eq!(run("ballot_after_returns", 3, 32, 1), Ok(vec![0x55]));
}

#[test]
fn a_sleeping_thread_lets_others_run() {
    assert_eq!(run("relay", 1, 96, 1), Ok(vec![96]));
}

#[test]
fn races_show() {
    assert_ne!(run("race", 1, 64, 65), Ok((0..65).collect()));
    assert_eq!(run("read_fresh_shared", 2, 1, 2), Ok(vec![0x7FF7_A5A5; 2]));
}

#[test]
fn faults_are_errors() {
    for (kernel, blocks, threads, length, cause) in [
        ("count", 1, 5, 4, "an access at byte 16 of an array, which has 16 bytes, in count"),
        ("count", 1, 4, 3, "a write at byte 12 of an array"),
        ("write_before", 1, 1, 4, "a write at byte -4 of an array"),
        ("count", 0, 1, 4, "outside CUDA's limits"),
        ("count", 1, 1025, 4, "outside CUDA's limits"),
        ("reverse", 1, 101, 101, "exceeds __launch_bounds__(100)"),
        ("leave_shared", 1, 9, 1, "outside a local, shared or constant array"),
        ("return_before_barrier", 1, 64, 1, "63 threads wait at the __syncthreads()"),
        ("split_barrier", 1, 64, 1, "different barriers"),
        ("prefix", 1, 32, 0, "an access at byte"),
        ("group_sum", 1, 12, 12, "which is absent"),
        ("wait_for_each_other", 1, 32, 1, "deadlock"),
        ("spin", 1, 2, 1, "deadlock"),
        ("misalign", 1, 1, 8, "misaligned access of 16 bytes"),
        ("divide", 1, 1, 2, "division by zero"),
    ] {
        // Only x86 traps on a division.
        if kernel != "divide" || cfg!(target_arch = "x86_64") {
            let error = run(kernel, blocks, threads, length).unwrap_err().to_string();
            assert!(error.contains(cause), "{kernel}: {error}");
        }
    }
    assert_eq!(run("count", 1, 2, 2), Ok(vec![1; 2]));
}
