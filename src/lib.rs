//! Compiles sequential C loop nests to CUDA kernels with C, Rust and Python launchers.
//!
//! The library is for build scripts, which start at [`Build`] and depend on it with `default-features = false`. The
//! default features add the `loopc` command.

// The interpreter, the reports and two printers serve only the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod analysis;
mod build;
#[cfg(all(feature = "cli", unix))]
mod cc;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod codegen;
mod diagnostics;
mod driver;
mod effort;
mod emit;
#[cfg(feature = "cli")]
mod exec;
mod gpu;
mod host;
mod ir;
mod limits;
mod nest;
mod normalize;
mod options;
mod output;
#[cfg(all(feature = "cli", unix))]
#[doc(hidden)]
pub mod package;
mod pipeline;
mod remarks;
mod report;
mod schedule;
mod select;
mod sema;
mod skeletons;
mod syntax;
mod transform;
#[cfg(all(test, feature = "cli"))]
#[path = "../tests/suite/differential/verdicts.rs"]
mod verdicts;

pub use build::{Build, BuildError};
pub use options::Mapping;
