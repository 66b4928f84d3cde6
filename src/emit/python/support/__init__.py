"""What the functions of a generated module call. `mod.rs` joins these parts into one text."""
