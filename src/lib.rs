//! Compiles sequential C loop nests to CUDA kernels with C and Rust launchers.

mod analysis;
mod build;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod diagnostics;
mod driver;
mod emit;
#[cfg(feature = "cli")]
mod exec;
mod gpu;
mod ir;
mod limits;
mod lower;
mod normalize;
mod options;
mod output;
mod pipeline;
mod report;
mod schedule;
mod sema;
mod strategy;
mod syntax;

pub use build::{Build, BuildError};
pub use options::Mapping;
