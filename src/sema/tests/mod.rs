//! Tests of the whole front end, from bytes to the IR.

mod against_gcc;
mod bounds;
mod files;
mod fuzz;
mod running;
mod snapshots;

use crate::diagnostics::Sources;
use crate::ir::{self, Function};
use crate::limits::with_large_stack;
use crate::options::SourceOptions;
use std::path::{Path, PathBuf};

/// What reading a file gave, as text, so that no deep tree leaves the large stack.
#[derive(Debug, PartialEq)]
struct Reading {
    /// A refused file has none.
    ir: Option<String>,
    diagnostics: String,
}

fn read_file(path: &Path, bytes: &[u8], options: &SourceOptions) -> Reading {
    let read = || {
        let mut sources = Sources::default();
        let main = sources.add(path, bytes);
        let (ir, diagnostics) = match super::read(&mut sources, &[main], options) {
            Ok((functions, warnings)) => (Some(functions.iter().map(verified_text).collect()), warnings),
            Err(errors) => (None, errors),
        };
        Reading { ir, diagnostics: sources.render(&diagnostics, false) }
    };
    with_large_stack(read).unwrap()
}

fn read(source: impl AsRef<[u8]>) -> Reading {
    read_file("test.lp".as_ref(), source.as_ref(), &SourceOptions::default())
}

impl Reading {
    #[track_caller]
    fn accepted(self) -> String {
        self.ir.unwrap_or_else(|| panic!("{}", self.diagnostics))
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        assert!(self.ir.is_none() && self.diagnostics.contains(cause), "no `{cause}` in:\n{}", self.diagnostics);
    }
}

fn verified_text(function: &Function) -> String {
    ir::verify(function).unwrap_or_else(|fault| panic!("{fault} in\n{function}"));
    function.to_string()
}

/// The one entry point of a small program.
fn function(path: &Path, source: &str) -> Function {
    let mut sources = Sources::default();
    let main = sources.add(path, source);
    let read = super::read(&mut sources, &[main], &SourceOptions::default());
    let function = read.unwrap_or_else(|errors| panic!("{}", sources.render(&errors, false))).0.pop().unwrap();
    verified_text(&function);
    function
}

/// The files in a folder of `tests/`, in order of name.
fn files_in(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A seeded source of random numbers.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 24) as usize % limit
    }
}
