//! The syntax of the command line. The doc comments here are the text of `--help`.

use crate::gpu::{MAX_BLOCK, MAX_THREADS};
use crate::ir::Axis;
use crate::options::{Mapping, Options, SourceOptions};
use clap::builder::PossibleValue;
use clap::{Args, ColorChoice, FromArgMatches, Parser, Subcommand, ValueEnum, value_parser};
use std::ffi::OsString;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  loopc fill4.lp -o out.cu                       Write out.cu and the Rust stub out.rs
  loopc fill4.lp -o out.cu --mapping hybrid      Choose how the loops go onto the grid
  loopc explain axpy.lp n=1000000                Show verdicts, launches and coalescing
  loopc run axpy.lp a=2 x=x.npy y=zeros --check  Run, and compare with the sequential result
  loopc bench axpy.lp n=1e8 a=2                  Time every mapping on the GPU";

const VALUES: &str = "\
Values:
  n=512  a=0.5        A scalar. Sizes that follow from the shapes of files may be left out
  A=a.npy             An array from a NumPy file
  A=zeros  A=random   Random floats are in -1..1, random integers in 0..100
  A=0..256            Random in a half-open range; A=sorted:0..256 is sorted too
  A=zeros@1000        With a length, for a parameter declared as a pointer
  dims=4,5,6          A short array, or what a pointer to one number points to
  grid.n=512          A field of a struct
  bias=none           A null pointer, as an optional array is when it is left out";

/// Compiles sequential C loop nests to CUDA kernels with C, Rust and Python launchers
#[derive(Parser)]
#[command(name = "loopc", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// When messages have colour. NO_COLOR turns `auto` off
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    #[command(flatten)]
    pub compile: CompileFlags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write the .cu file and its launchers, as loopc does when no command is named
    Compile(CompileFlags),
    /// Show each loop's verdict and mapping and, given sizes, each launch and access
    Explain(ExplainFlags),
    /// Run a program on a GPU, in emulation or sequentially
    #[command(after_help = VALUES)]
    Run(RunFlags),
    /// Time every mapping and tuning on the GPU, and rank them
    #[command(after_help = VALUES)]
    Bench(BenchFlags),
    /// Build a C program with gcc's arguments, and with its parallel loops on the GPU
    Cc,
    /// Say which driver, GPU, NVRTC and C++ compiler are there, and how to get what is missing
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct CompileFlags {
    /// The source file, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// More source files, which define what the first one uses
    #[arg(value_name = "FILE")]
    pub other_files: Vec<PathBuf>,
    /// The .cu file, or - for standard output [default: the source's name with .cu, in this folder]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// The Rust stub [default: the output with .rs]
    #[arg(long, value_name = "PATH", conflicts_with = "no_stub")]
    pub stub: Option<PathBuf>,
    /// Write no Rust stub
    #[arg(long)]
    pub no_stub: bool,
    /// Also write a header for C and C++
    #[arg(long, value_name = "PATH")]
    pub header: Option<PathBuf>,
    /// Also write a Python module for PyTorch and CuPy arrays
    #[arg(long, value_name = "PATH")]
    pub python: Option<PathBuf>,
    /// Also write a Make rule that lists the files read, as gcc's -MD and -MF PATH do [default: the output with .d]
    #[arg(long, value_name = "PATH", num_args = 0..=1, overrides_with = "depfile")]
    pub depfile: Option<Option<PathBuf>>,
    /// What to write. The IR goes to standard output unless -o is given
    #[arg(long, value_name = "WHAT", default_value = "cuda")]
    pub emit: Emit,
    /// For tests: name each rewrite that was made, on standard error
    #[arg(long, hide = true)]
    pub list_rewrites: bool,
    #[command(flatten)]
    pub options: OptionFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    Cuda,
    Ir,
    /// For tests: the tests at launch that pick each band's kernels
    #[value(hide = true)]
    Choices,
    /// For tests: the IR in its normal form, after the names of the rewrites that applied
    #[value(hide = true)]
    Normal,
}

#[derive(Args)]
pub struct ProgramFlags {
    /// The source file, or - for standard input
    #[arg(value_name = "FILE")]
    pub input: PathBuf,
    /// The parameters' values, and more source files that end in .c or .lp
    #[arg(value_name = "NAME=VALUE", value_parser = word)]
    words: Vec<Word>,
    #[command(flatten)]
    pub options: OptionFlags,
}

#[derive(Clone)]
enum Word {
    Binding(String, String),
    File(PathBuf),
}

impl ProgramFlags {
    pub fn bindings(&self) -> Vec<(String, String)> {
        let binding = |word: &Word| {
            if let Word::Binding(name, value) = word { Some((name.clone(), value.clone())) } else { None }
        };
        self.words.iter().filter_map(binding).collect()
    }

    pub fn options(&self) -> Options {
        let file = |word: &Word| if let Word::File(path) = word { Some(path.clone()) } else { None };
        self.options.options(self.words.iter().filter_map(file).collect())
    }
}

#[derive(Args)]
pub struct ExplainFlags {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Write a self-contained web page, to standard output for -
    #[arg(long, value_name = "PATH")]
    pub html: Option<PathBuf>,
    /// How many multiprocessors the GPU has, which some launch shapes depend on
    #[arg(long, value_name = "N", default_value_t = 132, value_parser = value_parser!(u32).range(1..=65535))]
    pub multiprocessors: u32,
    #[command(flatten)]
    pub program: ProgramFlags,
}

#[derive(Args)]
pub struct RunFlags {
    /// Where to run
    #[arg(long, default_value = "auto")]
    pub device: DeviceName,
    /// Write NAME.npy here for each written array, instead of printing a view of it
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Compare the result with the sequential program's
    #[arg(long)]
    pub check: bool,
    /// Run this many iterations of the outermost loop at a time, or all at once for 0 [default: slices for long jobs]
    #[arg(long, value_name = "ITERATIONS", value_parser = value_parser!(i64).range(0..))]
    pub slice: Option<i64>,
    #[command(flatten)]
    pub data: DataFlags,
    #[command(flatten)]
    pub program: ProgramFlags,
}

#[derive(Args)]
pub struct BenchFlags {
    /// Time the mappings only, and try no block shapes, tiles or work per thread
    #[arg(long)]
    pub no_tune: bool,
    /// Where to run. Times in emulation say nothing about a GPU
    #[arg(long, default_value = "cuda")]
    pub device: DeviceName,
    #[command(flatten)]
    pub data: DataFlags,
    #[command(flatten)]
    pub program: ProgramFlags,
}

#[derive(Args)]
pub struct DataFlags {
    /// The seed of random arrays
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The relative difference that a check allows [default: 1e-4 for float, 1e-10 for double]
    #[arg(long, value_name = "X", value_parser = tolerance)]
    pub tolerance: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DeviceName {
    /// The first of the others that is available
    Auto,
    /// The first GPU that CUDA_VISIBLE_DEVICES leaves
    Cuda,
    /// The .cu file, built by the host's C++ compiler and run on the CPU
    Emulate,
    /// An interpreter of the sequential program
    Serial,
    /// The emulator, with the launches made as for `cuda`. Tests compare the two
    #[value(hide = true)]
    EmulatePlan,
    /// The emulator, with a launcher that knows no more of a pointer than on a GPU
    #[value(hide = true)]
    EmulateBare,
}

#[derive(Args)]
#[command(next_help_heading = "Compile options")]
pub struct OptionFlags {
    /// Compile this function, and skip the declarations that it does not use. It may be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Look here for included files
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// How parallel loops are spread over the grid
    #[arg(long, value_name = "NAME", default_value = "auto", overrides_with = "mapping")]
    mapping: Mapping,
    /// Send loops to axes: x, y, z, block.x|y|z, thread.x|y|z or serial
    #[arg(long, value_name = "LOOP=AXIS,...", value_delimiter = ',', value_parser = loop_and_axis)]
    map: Vec<(String, Axis)>,
    /// The threads of a block, as 256, 32x8 or 32x4x2
    #[arg(long, value_name = "SHAPE", value_parser = block, overrides_with = "block")]
    block: Option<[u32; 3]>,
    /// How many iterations, or vectors of them, a thread has in flight
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    work: Option<u32>,
    /// The rows and columns of a block's tile, as 128x64
    #[arg(long, value_name = "SHAPE", value_parser = tile)]
    tile: Option<[u32; 2]>,
    /// Cap every grid axis at this many blocks
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_grid: Option<u32>,
    /// Run in order what cannot run in parallel, instead of refusing it
    #[arg(long, overrides_with = "allow_serial")]
    allow_serial: bool,
    /// Keep the order of floating-point operations, and fuse none
    #[arg(long)]
    strict_fp: bool,
    /// Do not test subscripts that depend on the data
    #[arg(long)]
    unchecked: bool,
    /// Also export NAME_slice, which runs a range of the outermost loop
    #[arg(long)]
    slices: bool,
    /// For tests: launch this kernel, of one nest or of any, wherever that is right, however slow
    #[arg(long, hide = true, value_name = "NAME")]
    force_kernel: Option<String>,
}

impl OptionFlags {
    pub fn options(&self, other_files: Vec<PathBuf>) -> Options {
        let Self { mapping, block, work, tile, max_grid, allow_serial, strict_fp, unchecked, slices, .. } = *self;
        let (functions, include_dirs, defines) =
            (self.function.clone(), self.include_dirs.clone(), self.defines.clone());
        let (source, map) = (SourceOptions { functions, other_files, include_dirs, defines }, self.map.clone());
        let (forced_kernel, lists_choices) = (self.force_kernel.clone(), false);
        Options {
            source,
            mapping,
            map,
            block,
            work,
            tile,
            max_grid,
            allow_serial,
            strict_fp,
            unchecked,
            slices,
            forced_kernel,
            lists_choices,
            only_reports_serial: false,
        }
    }
}

/// The compile options alone. An error is the command's, without its advice on usage.
pub fn parse_options(words: &[OsString], other_files: Vec<PathBuf>) -> Result<Options, String> {
    let command = OptionFlags::augment_args(clap::Command::new("loopc").no_binary_name(true).disable_help_flag(true));
    let flags = command.try_get_matches_from(words).and_then(|matches| OptionFlags::from_arg_matches(&matches));
    flags.map(|flags| flags.options(other_files)).map_err(|error| {
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        cause.split_whitespace().collect::<Vec<_>>().join(" ")
    })
}

impl ValueEnum for Mapping {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.name().into())
    }
}

/// Rewrites gcc's `-MD`, `-MMD` and `-MF PATH`, since clap has no long options with one dash.
pub fn with_long_spellings(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_bare = |argument: &OsString| argument == "-MD" || argument == "-MMD";
    let wants_default = arguments.iter().any(is_bare) && !arguments.iter().any(|argument| argument == "-MF");
    arguments.retain(|argument| !is_bare(argument));
    arguments.iter_mut().filter(|argument| *argument == "-MF").for_each(|argument| *argument = "--depfile".into());
    arguments.extend(wants_default.then(|| "--depfile".into()));
    arguments
}

fn word(text: &str) -> Result<Word, String> {
    match text.split_once('=') {
        Some((name, value)) => Ok(Word::Binding(name.into(), value.into())),
        None if text.ends_with(".c") || text.ends_with(".lp") => Ok(Word::File(text.into())),
        None => Err("write NAME=VALUE, as in n=512".into()),
    }
}

fn loop_and_axis(text: &str) -> Result<(String, Axis), String> {
    let (counter, axis) = text.split_once('=').ok_or("write LOOP=AXIS, as in i=y,j=x")?;
    Ok((counter.trim().into(), axis.trim().parse()?))
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| (0.0..f64::INFINITY).contains(number)).ok_or("write a number such as 1e-3")
}

fn extents(text: &str) -> Option<Vec<u32>> {
    text.split(['x', 'X', ',']).map(|extent| extent.parse().ok().filter(|&extent| extent > 0)).collect()
}

fn block(text: &str) -> Result<[u32; 3], String> {
    let given = extents(text).filter(|given| given.len() <= 3).ok_or("write 256, 32x8 or 32x4x2")?;
    let block = [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1));
    if block.iter().zip(MAX_BLOCK).any(|(&threads, most)| threads > most) || block.iter().product::<u32>() > MAX_THREADS
    {
        return Err(format!("a block has at most {MAX_THREADS} threads, and at most {} along z", MAX_BLOCK[2]));
    }
    Ok(block)
}

fn tile(text: &str) -> Result<[u32; 2], &'static str> {
    match extents(text).as_deref() {
        Some(&[side]) => Ok([side; 2]),
        Some(&[rows, columns]) => Ok([rows, columns]),
        _ => Err("write 64 or 128x64"),
    }
}
