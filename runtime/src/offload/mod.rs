//! The C library that `loopc cc` links into programs. It decides whether a region runs on the GPU, and moves its data.

use crate::{Error, cache};

/// The declarations that compiled files share with the library.
pub const INTERFACE: &str = include_str!("interface.h");

/// The whole library, as one C file.
pub const LIBRARY: &str = concat!(
    include_str!("common.h"),
    include_str!("interface.h"),
    include_str!("device.c"),
    include_str!("mirrors.c"),
    include_str!("layout.c"),
    include_str!("run.c"),
    include_str!("offload.c"),
);

/// What follows it in an executable. Without this, no data stays on the GPU between regions.
pub const HOOKS: &str = include_str!("hooks.c");

/// What `build` returns, now or in an earlier call with the same key.
pub fn cached(key: &[&str], build: impl FnOnce() -> Result<Vec<u8>, String>) -> Result<Vec<u8>, Error> {
    Ok(cache::get_or_build(key, "o", || build().map_err(Error::Compile))?.bytes)
}
