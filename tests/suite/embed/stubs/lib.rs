//! The stubs of all test programs in one module, beside names that they must not see.
#![deny(warnings, missing_docs, unsafe_code)]

include!("included.rs");

/// A pattern with this name would match it instead of binding.
pub const N: i32 = 0;
/// A type that the stubs also name.
pub struct Size;
/// Another.
pub type Result = ();

/// A stub as a module's file, compiled with `--unchecked`.
pub mod unchecked;

/// `fill4`, precompiled.
pub mod precompiled {
    include!("precompiled/fill4.rs");
}
