//! What a build script does for `caller.rs`, and every other option that it may use.

use loopc::{Build, BuildError, Mapping};
use std::path::Path;

pub fn build(source: &Path, out: &Path) -> Result<(), BuildError> {
    Build::new().file(source).slices(true).out_dir(out).compile();

    use Mapping::*;
    let mut build = Build::default();
    build.files([source]).out_dir(out.join("options")).function("fill").include(out).define("A1", "1").define("B1", None);
    build.block(32, 4, 1).work(2).tile(64, 64).max_grid(9).allow_serial(true).strict_fp(true).unchecked(true);
    build.precompile([""; 0]).nvcc("nvcc");
    for mapping in [Auto, OuterSerial, InnerSerial, Linear, Hybrid, Grid2d, SixAxis, GridStride] {
        build.clone().mapping(mapping).try_compile()?;
    }
    build.map("i", "y").map("j", "x").try_compile()
}
