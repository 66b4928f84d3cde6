//! The parts that all skeletons build their kernels from.
//!
//! A kernel numbers its iterations with `space`, takes its loads from `inputs`, and ends through `outputs`. `kernel`
//! then finishes the body and adds the launch to the plan.

mod builder;
mod draft;
mod essence;
mod flatten;
pub mod gaps;
pub mod gathers;
pub mod group;
pub mod inputs;
pub mod kernel;
pub mod outputs;
pub mod parts;
mod ranges;
pub mod rare;
pub mod recurrences;
pub mod reductions;
pub mod running;
pub mod space;
pub mod walk;

pub use builder::{Builder, FRAME, Kernels, PARTIALS, PRIVATE, TICKETS};

use crate::ir::{Dim, Expr, Intrinsic, Stmt, Type};
use crate::select::TUNING;

pub const BLOCK: u32 = TUNING.block_threads;

pub fn thread_index(dim: Dim) -> Expr {
    Expr::call(Intrinsic::ThreadIndex(dim), Type::I32, [])
}

pub fn block_index(dim: Dim) -> Expr {
    Expr::call(Intrinsic::BlockIndex(dim), Type::I32, [])
}

pub fn block_size(dim: Dim) -> Expr {
    Expr::call(Intrinsic::BlockSize(dim), Type::I32, [])
}

pub fn grid_size(dim: Dim) -> Expr {
    Expr::call(Intrinsic::GridSize(dim), Type::I32, [])
}

pub fn barrier() -> Stmt {
    Stmt::effect(Intrinsic::Barrier, [])
}
