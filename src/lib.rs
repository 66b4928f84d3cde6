//! Compiles sequential C loop nests to CUDA kernels with C and Rust launchers.

mod analysis;
mod diagnostics;
mod emit;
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
