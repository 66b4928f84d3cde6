//! All integration tests, in one executable. They use the `loopc` binary.
//!
//! The tests that need a GPU are ignored, and have `gpu` in their names. To run them from a copy of this executable,
//! set `LOOPC_BIN` to the binary and `LOOPC_ROOT` to a copy of the project.

mod conformance;
mod reference;
mod support;
