//! What a choice of kernels is made from: a band's strides and reuse, the launcher's knowledge, and the thresholds.
//!
//! Nothing here builds a kernel or changes the program.

pub mod axes;
mod choice;
pub mod estimate;
pub mod factors;
pub mod forms;
pub mod interior;
mod k_loop;
pub mod layout;
mod names;
pub mod product;
pub mod ragged;
pub mod reuse;
pub mod row_product;
pub mod rows;
mod setting;
pub mod sizes;
pub mod sweeps;
mod tuning;
pub mod vectors;

pub use choice::{Choice, Mappings, Offer, Suits, Test, arbitrate, mapped, named};
pub use names::Names;
pub use setting::{Setting, can_compute, is_light};
pub use tuning::TUNING;
