//! What the Python package's extension calls. It may change in any release.
//!
//! The extension takes Python's objects apart. What it then has is checked and run here.

mod call;
mod program;

pub use crate::cli::explain::Sizes;
pub use crate::emit::convention::{
    Elements, Extent, Key, Parameter, extents_of, keys, may_be_absent, returned, struct_code,
};
pub use crate::emit::python_support;
pub use crate::exec::{Queue, check_replays, gpu_of, release_scratch};
pub use crate::gpu::Entry;
pub use crate::ir::{Origin, Path, Role, Shape, Signature, Type, Value, VarId};
pub use call::{Passed, Place, Prepared, View};
pub use program::{Explanation, Input, Program};

use crate::cli::devices::fallback;
use crate::exec::require_gpu;
use clap::ValueEnum;
use loopc_runtime::internal::{Compiler, Nvrtc, driver_version};

/// Why nothing was compiled, or a call did not end well.
#[derive(Debug)]
pub enum Failure {
    /// An option or an argument has a wrong value.
    WrongCall(String),
    /// With the rendered diagnostics.
    Refused(String),
    Launch(String),
    Interrupted,
}

impl From<loopc_runtime::Error> for Failure {
    fn from(error: loopc_runtime::Error) -> Self {
        Self::Launch(error.to_string())
    }
}

fn require_cuda() -> Result<(), loopc_runtime::Error> {
    require_gpu()?;
    Nvrtc::find(Some(driver_version()?.0)).map(drop)
}

/// Fails if the machine lacks what the device needs.
pub fn require_device(name: &str) -> Result<(), Failure> {
    Ok(match name {
        "cuda" => require_cuda(),
        "emulate" => Compiler::find().map(drop),
        _ => Ok(()),
    }?)
}

/// The device that `auto` stands for, and why it is not a faster one.
pub fn first_available() -> (String, Option<String>) {
    let Err(no_gpu) = require_cuda() else { return ("cuda".into(), None) };
    let (device, cause) = fallback(&no_gpu);
    (device.to_possible_value().map(|it| it.get_name().into()).unwrap_or_default(), Some(cause))
}
