//! Three C functions as Rust functions that run on a GPU. `build.rs` compiles them.

loopc_runtime::include_stub!("fill4");
loopc_runtime::include_stub!("histogram");
loopc_runtime::include_stub!("search5");
