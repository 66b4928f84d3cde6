//! Compiles sequential C loop nests to CUDA kernels with C and Rust launchers.

mod analysis;
mod diagnostics;
mod normalize;
mod emit;
mod gpu;
mod ir;
mod limits;
mod options;
mod output;
mod report;
mod sema;
mod syntax;
