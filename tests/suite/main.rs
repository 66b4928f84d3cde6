//! All integration tests, in one executable. They use the `loopc` binary.
//!
//! The tests that need a GPU are ignored, and have `gpu` in their names. To run them from a copy of this executable,
//! set `LOOPC_BIN` to the binary and `LOOPC_ROOT` to a copy of the project.

mod c_launcher;
mod cc;
mod compile_command;
mod conformance;
mod differential;
mod embed;
mod explain_command;
mod fusion;
mod manual;
mod npy_files;
mod reference;
mod respellings;
mod rewrites;
mod run_command;
mod snapshots;
mod support;
mod toolkit;
mod variants;
mod words;
