//! The choices that the command line and `Build` share.

use crate::ir::Axis;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub source: SourceOptions,
    pub mapping: Mapping,
    /// `--map`: loops by the name of their counter.
    pub map: Vec<(String, Axis)>,
    /// `--block`, with 1 for an axis that is left out.
    pub block: Option<[u32; 3]>,
    /// `--work`: how many iterations, or vectors of them, a thread has in flight.
    pub work: Option<u32>,
    /// `--tile`: the rows and columns of a block's tile.
    pub tile: Option<[u32; 2]>,
    pub max_grid: Option<u32>,
    pub allow_serial: bool,
    pub strict_fp: bool,
    pub unchecked: bool,
    /// `--slices`: also export `NAME_slice`, whose last two parameters, `long long`s, are the first iteration of the
    /// outermost loop to run and the one past the last, counted from 0.
    pub slices: bool,
    /// For tests: the launcher takes the kernel of this name wherever that is right, however slow.
    pub forced_kernel: Option<String>,
    pub lists_choices: bool,
    /// A serial nest gets its verdict, and neither an error nor a warning.
    pub only_reports_serial: bool,
}

/// What the front end needs to know.
#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    /// The entry points. With none, every `void` function that is not `static` is one.
    pub functions: Vec<String>,
    /// Further source files, whose functions and variables the first one may use.
    pub other_files: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    /// As written after `-D`: `NAME`, `NAME=VALUE` or `NAME(x)=VALUE`.
    pub defines: Vec<String>,
}

/// How the parallel loops i, j, k, l of a nest, outermost first, are spread over the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mapping {
    /// Chosen from the strides when compiling and from the sizes at launch.
    #[default]
    Auto,
    /// j, k, l on z, y, x; i is a loop inside the kernel.
    OuterSerial,
    /// i, j on y, x; k and l are loops inside the kernel.
    InnerSerial,
    /// All on x.
    Linear,
    /// i, j on z, y; k and l linearized on x.
    Hybrid,
    /// i, j linearized on y; k, l linearized on x.
    Grid2d,
    /// The inner three on the thread axes, the others on the block axes.
    SixAxis,
    /// All on x, in a grid sized to the device, each thread striding.
    GridStride,
}

impl Mapping {
    pub(crate) const ALL: [Self; 8] = [
        Self::Auto,
        Self::OuterSerial,
        Self::InnerSerial,
        Self::Linear,
        Self::Hybrid,
        Self::Grid2d,
        Self::SixAxis,
        Self::GridStride,
    ];

    pub(crate) fn name(self) -> &'static str {
        ["auto", "outer-serial", "inner-serial", "linear", "hybrid", "grid2d", "six-axis", "grid-stride"][self as usize]
    }
}
