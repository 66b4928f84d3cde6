//! Reads a band's strides and reuse, and says which shapes of kernel suit it. Nothing here changes the program.

pub mod axes;
pub mod factors;
pub mod layout;
pub mod product;
pub mod reuse;
pub mod rows;
pub mod vectors;
