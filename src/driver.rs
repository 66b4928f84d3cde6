//! From a source file to a module: the steps that the command line and `Build` share.

use crate::diagnostics::{Diagnostic, FileId, Sources};
use crate::ir::{Axis, Function};
use crate::options::{Options, SourceOptions};
use crate::pipeline::{self, Compiled};
use crate::sema;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// More than the front end accepts, so that it refuses a huge file in its own words and an endless one ends.
const MOST_BYTES_READ: u64 = 64 << 20;

/// One source file with all that it includes. Errors and warnings point into `sources`, which renders them.
#[derive(Default)]
pub struct Driver {
    pub sources: Sources,
    pub warnings: Vec<Diagnostic>,
}

impl Driver {
    pub fn read(&mut self, path: &Path, options: &SourceOptions) -> Result<Vec<Function>, Vec<Diagnostic>> {
        let file = File::open(path).map_err(|error| unreadable(path, &error))?;
        self.read_from(path, file, options)
    }

    /// Reads text that is shown as coming from `path`.
    pub fn read_from(
        &mut self,
        path: &Path,
        text: impl Read,
        options: &SourceOptions,
    ) -> Result<Vec<Function>, Vec<Diagnostic>> {
        let mut files = vec![self.add(path, text)?];
        for path in &options.other_files {
            files.push(self.add(path, File::open(path).map_err(|error| unreadable(path, &error))?)?);
        }
        let (functions, warnings) = sema::read(&mut self.sources, &files, options)?;
        self.warnings.extend(warnings);
        Ok(functions)
    }

    fn add(&mut self, path: &Path, text: impl Read) -> Result<FileId, Vec<Diagnostic>> {
        let mut bytes = Vec::new();
        text.take(MOST_BYTES_READ).read_to_end(&mut bytes).map_err(|error| unreadable(path, &error))?;
        Ok(self.sources.add(path, bytes))
    }

    /// Its warnings move to `self.warnings`.
    pub fn compile(&mut self, functions: &[Function], options: &Options) -> Result<Compiled, Vec<Diagnostic>> {
        let mut compiled = pipeline::compile(functions, options)?;
        self.warnings.append(&mut compiled.warnings);
        Ok(compiled)
    }

    /// The main file's name for the banner of generated code. It has no folder, so that outputs are reproducible.
    pub fn source_name(&self) -> String {
        let path = self.sources.paths().next().and_then(Path::file_name);
        path.unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// Fails if `--map` sends one loop to two axes.
pub fn check_map(options: &Options) -> Result<(), String> {
    let is_contradicted = |(name, axis): &&(String, Axis)| options.map.iter().any(|it| it.0 == *name && it.1 != *axis);
    match options.map.iter().find(is_contradicted) {
        Some((name, _)) => Err(format!("the loop `{name}` is mapped to two different axes")),
        None => Ok(()),
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> Vec<Diagnostic> {
    vec![Diagnostic::error(format!("cannot read {}: {error}", path.display()))]
}
