//! Compiling from a Cargo build script.

mod precompile;

pub(crate) use precompile::find_nvcc;

use crate::driver::{Driver, check_map};
use crate::emit;
use crate::gpu::{MAX_BLOCK, MAX_THREADS};
use crate::limits::with_large_stack;
use crate::options::{Mapping, Options};
use crate::output::Outputs;
use std::path::{Path, PathBuf};
use std::{env, fmt};

/// Compiles `.lp` files in a build script. For each `NAME.lp` it writes `$OUT_DIR/NAME.cu` and the stub `NAME.rs`.
///
/// ```no_run
/// loopc::Build::new().file("kernels/fill4.lp").compile();
/// ```
///
/// The crate then depends on `loopc-runtime`, and includes the stub with `loopc_runtime::include_stub!("fill4")`.
/// The options are those of the command line, and apply to all the files.
#[derive(Clone, Debug, Default)]
pub struct Build {
    files: Vec<PathBuf>,
    options: Options,
    map: Vec<(String, String)>,
    architectures: Vec<String>,
    nvcc: Option<PathBuf>,
    out_dir: Option<PathBuf>,
}

/// Why a [`Build`] failed. It displays as the command line would print it, with the source lines.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(String);

impl Build {
    /// A build with no files and the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source file. A relative path starts at the crate's folder.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files.push(path.as_ref().into());
        self
    }

    /// Adds several source files.
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        self.files.extend(paths.into_iter().map(|path| path.as_ref().into()));
        self
    }

    /// `--function`: compiles this function, and skips the declarations that it does not use. It may be repeated.
    pub fn function(&mut self, name: &str) -> &mut Self {
        self.options.source.functions.push(name.into());
        self
    }

    /// `-I`: adds a folder in which `#include` looks.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.options.source.include_dirs.push(folder.as_ref().into());
        self
    }

    /// `-D`: defines a macro, as 1 if the value is `None`.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.options.source.defines.push(value.into().map_or(name.into(), |value| format!("{name}={value}")));
        self
    }

    /// `--mapping`: how loops are spread over the grid.
    pub fn mapping(&mut self, mapping: Mapping) -> &mut Self {
        self.options.mapping = mapping;
        self
    }

    /// `--map`: sends the loops with this counter to an axis, such as `"y"`, `"thread.x"` or `"serial"`.
    pub fn map(&mut self, counter: &str, axis: &str) -> &mut Self {
        self.map.push((counter.into(), axis.into()));
        self
    }

    /// `--block`: the threads of a block along x, y and z.
    pub fn block(&mut self, x: u32, y: u32, z: u32) -> &mut Self {
        self.options.block = Some([x, y, z]);
        self
    }

    /// `--work`: how many iterations, or vectors of them, a thread has in flight.
    pub fn work(&mut self, iterations: u32) -> &mut Self {
        self.options.work = Some(iterations);
        self
    }

    /// `--tile`: the shape of a block's tile.
    pub fn tile(&mut self, rows: u32, columns: u32) -> &mut Self {
        self.options.tile = Some([rows, columns]);
        self
    }

    /// `--max-grid`: the most blocks along any axis of a grid.
    pub fn max_grid(&mut self, blocks: u32) -> &mut Self {
        self.options.max_grid = Some(blocks);
        self
    }

    /// `--allow-serial`: runs in order what cannot run in parallel, instead of refusing it.
    pub fn allow_serial(&mut self, allow: bool) -> &mut Self {
        self.options.allow_serial = allow;
        self
    }

    /// `--strict-fp`: keeps the order of floating-point operations, and fuses none.
    pub fn strict_fp(&mut self, strict: bool) -> &mut Self {
        self.options.strict_fp = strict;
        self
    }

    /// `--unchecked`: does not test subscripts that depend on the data. A stub that has one becomes `unsafe`.
    pub fn unchecked(&mut self, unchecked: bool) -> &mut Self {
        self.options.unchecked = unchecked;
        self
    }

    /// `--slices`: also generates `NAME_slice`, which runs a range of the outermost loop.
    pub fn slices(&mut self, slices: bool) -> &mut Self {
        self.options.slices = slices;
        self
    }

    /// Compiles the kernels now, with nvcc, for architectures such as `"sm_90"`, or to PTX for `"compute_90"`.
    ///
    /// On those GPUs the program then needs only the driver. On others it still compiles at first use.
    pub fn precompile(&mut self, architectures: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        self.architectures.extend(architectures.into_iter().map(|name| name.as_ref().into()));
        self
    }

    /// The nvcc that precompiles. By default it is `$NVCC`, or the first in `$CUDA_HOME`, in `$CUDA_PATH`, on the
    /// path and in `/usr/local/cuda`.
    pub fn nvcc(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.nvcc = Some(path.as_ref().into());
        self
    }

    /// Writes to this folder instead of `$OUT_DIR`.
    pub fn out_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(folder.as_ref().into());
        self
    }

    /// Compiles the files. On a failure it prints the errors and ends the build script.
    pub fn compile(&self) {
        if let Err(error) = self.try_compile() {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }

    /// Compiles the files, and tells Cargo of the warnings and of every file that was read.
    ///
    /// # Errors
    ///
    /// It fails, and replaces no output, if a file is refused or cannot be read, or if nvcc fails.
    pub fn try_compile(&self) -> Result<(), BuildError> {
        if self.files.is_empty() {
            return Err("there is nothing to compile: call `file` first".to_owned().into());
        }
        let out_dir = self.out_dir.clone().or(env::var_os("OUT_DIR").map(PathBuf::from));
        let out_dir = out_dir.ok_or("OUT_DIR is not set: outside a build script, call `out_dir`".to_owned())?;
        let options = self.checked_options()?;
        let mut outputs = Outputs::sparing(self.files.iter().map(PathBuf::as_path));
        for file in &self.files {
            let compiled = with_large_stack(|| self.compile_file(file, &options, &out_dir, &mut outputs));
            compiled.map_err(|error| format!("cannot start a thread: {error}"))??;
        }
        Ok(outputs.commit()?)
    }

    fn checked_options(&self) -> Result<Options, String> {
        let mut options = self.options.clone();
        for (counter, axis) in &self.map {
            options.map.push((counter.clone(), axis.parse()?));
        }
        check_map(&options)?;
        if let Some(block) = options.block {
            let fits = block.iter().zip(MAX_BLOCK).all(|(threads, most)| (1..=most).contains(threads));
            if !fits || block.iter().product::<u32>() > MAX_THREADS {
                return Err(format!("a block has 1 to {MAX_THREADS} threads, and at most {} along z", MAX_BLOCK[2]));
            }
        }
        if options.work.iter().chain(&options.max_grid).chain(options.tile.iter().flatten()).any(|&count| count == 0) {
            return Err("`work`, `tile` and `max_grid` must be positive".into());
        }
        Ok(options)
    }

    fn compile_file(
        &self,
        file: &Path,
        options: &Options,
        out_dir: &Path,
        outputs: &mut Outputs,
    ) -> Result<(), BuildError> {
        let mut driver = Driver::default();
        let compiled = driver.read(file, &options.source).and_then(|functions| driver.compile(&functions, options));
        for path in driver.sources.paths() {
            // Cargo reads one instruction from each line.
            println!("cargo:rerun-if-changed={}", path.display().to_string().replace('\n', " "));
        }
        for line in driver.sources.render(&driver.warnings, false).trim_end().lines() {
            println!("cargo:warning={line}");
        }
        let module = compiled.map_err(|errors| BuildError(driver.sources.render(&errors, false)))?.module;
        let source_name = driver.source_name();
        let cuda = emit::cuda(&module, &source_name);
        // nvcc would name the launchers' private device variables after the temporary file.
        let kernels = emit::without_host_part(&cuda);
        let precompiled = precompile::fat_binary(kernels, &self.architectures, self.nvcc.as_deref())?;
        let output = out_dir.join(&source_name);
        outputs.add(&output.with_extension("cu"), &cuda)?;
        Ok(outputs
            .add_generated(&output.with_extension("rs"), &emit::rust(&module, &source_name, &cuda, &precompiled))?)
    }
}

impl From<String> for BuildError {
    fn from(message: String) -> Self {
        Self(format!("error: {message}"))
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.trim_end())
    }
}

/// `unwrap` and `main` show an error this way, so it is as readable as `Display`.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for BuildError {}
