//! Running programs: arrays and their files, the devices, and the interpreter of host plans.

mod arguments;
mod array;
mod compare;
mod device;
mod frame;
pub mod npy;
pub mod npy_structs;
mod plan;
mod probe;
mod queue;
mod staging;
mod structs;
mod survey;

#[cfg(test)]
pub use crate::gpu::evaluate;
pub use arguments::{Argument, Uses, evaluate_size, run_serially, run_with_hooks};
pub use array::{Array, Contents, decode, encode, shape_text, value_text};
pub use compare::first_difference;
pub use device::{Device, Executable, Job};
pub use frame::{Bound, Frame};
pub use plan::Launched;
pub use probe::{Coalescing, Probe, SECTOR, Touch};
pub use queue::{Queue, check_replays, gpu_of, release_scratch, require_gpu};
pub use staging::{Invocation, Placed};
pub use structs::Structs;
pub use survey::{Gpu, Survey, Surveyed};
