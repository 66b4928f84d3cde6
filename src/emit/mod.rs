//! Printers of a [`crate::gpu::Module`]. They decide nothing.

mod c_types;
mod code;
mod cuda;
mod header;
mod interface;
mod lifetimes;
mod namer;
mod python;
mod rust;
#[cfg(test)]
mod samples;
mod text;
mod wrap;

#[cfg(feature = "cli")]
pub use cuda::kernel_text;
pub use cuda::{cuda, without_host_part};
pub use header::header;
pub use python::{convention, interface as python_interface, python, support as python_support};
pub use rust::rust;
pub use text::BANNER;

use crate::gpu::{Entry, Kernel};

/// The name under which a kernel is found in the compiled `.cu`.
pub fn kernel_symbol(entry: &Entry, kernel: &Kernel) -> String {
    format!("{}_{}", entry.name, kernel.name)
}
