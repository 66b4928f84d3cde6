//! A source file, compiled once and kept for many calls.

use super::Failure;
use crate::cli::{explain, flags};
use crate::diagnostics::{Diagnostic, Severity, Sources};
use crate::driver::{Driver, check_map};
use crate::emit::convention::Parameter;
use crate::emit::python_interface;
use crate::exec::Executable;
use crate::gpu::Entry;
use crate::ir::Function;
use crate::limits::with_large_stack;
use crate::options::Options;
use crate::pipeline::{self, Compiled};
use crate::report::Report;
use std::path::{Path, PathBuf};

pub enum Input {
    Text(String),
    File(PathBuf),
}

const TEXT_NAME: &str = "<string>";

pub struct Program {
    pub(super) sources: Sources,
    pub(super) functions: Vec<Function>,
    reports: Vec<Report>,
    pub(super) executable: Executable,
    /// For each entry point: its parameters in Python, and a sentence on each array.
    pub interfaces: Vec<(Vec<Parameter>, Vec<String>)>,
    /// Each as the command would print it.
    pub warnings: Vec<String>,
}

pub struct Explanation {
    pub text: String,
    /// A piece of a page.
    pub html: String,
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    with_large_stack(work).map_err(|error| Failure::Launch(format!("cannot start a thread: {error}")))?
}

impl Program {
    /// `words` are compile options as the command takes them. For a sequential run, no loop needs to be parallel.
    pub fn compile(
        input: &Input,
        other_files: Vec<PathBuf>,
        words: &[std::ffi::OsString],
        runs_serially: bool,
    ) -> Result<Self, Failure> {
        let options = flags::parse_options(words, other_files).map_err(Failure::WrongCall)?;
        check_map(&options).map_err(Failure::WrongCall)?;
        on_large_stack(|| {
            let mut driver = Driver::default();
            let outcome = compile(&mut driver, input, &options, runs_serially);
            let (functions, Compiled { module, reports, .. }) = outcome.map_err(|errors| {
                let is_error = |it: &Diagnostic| it.severity == Severity::Error;
                let (errors, warnings): (Vec<_>, Vec<_>) = errors.into_iter().partition(is_error);
                Failure::Refused(rendered(&driver.sources, &[errors, warnings, driver.warnings.clone()].concat()))
            })?;
            let warnings = driver.warnings.chunks(1).map(|warning| rendered(&driver.sources, warning)).collect();
            let interfaces = module.entries.iter().map(python_interface).collect();
            let executable = Executable::new(module, &driver.source_name());
            Ok(Self { sources: driver.sources, functions, reports, executable, interfaces, warnings })
        })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.executable.module.entries
    }

    /// The `.cu` file.
    pub fn cuda(&self) -> &str {
        &self.executable.cuda
    }

    /// Whether the files that it was compiled from still have the same text.
    pub fn is_current(&self) -> bool {
        let is_unchanged = |path: &Path| {
            let mut now = Sources::default();
            let file = now.add(path, std::fs::read(path).ok()?);
            Some(now.contents(file) == self.sources.contents(self.sources.find(path)?))
        };
        self.sources.paths().all(|path| path == TEXT_NAME || is_unchanged(path) == Some(true))
    }

    /// Explains the function of this name, or all that have the parameters which the sizes name.
    pub fn explain(&self, name: Option<&str>, sizes: &explain::Sizes) -> Result<Explanation, Failure> {
        let is_wanted = |(function, _): &(&Function, &Report)| name.is_none_or(|name| function.name == name);
        let wanted: Vec<_> = self.functions.iter().zip(&self.reports).filter(is_wanted).collect();
        if wanted.is_empty() {
            return Err(Failure::WrongCall(format!("there is no function `{}` to explain", name.unwrap_or_default())));
        }
        on_large_stack(|| {
            let explained = explain::text_and_html(&wanted, &self.executable.module, &self.sources, sizes);
            explained.map(|(text, html)| Explanation { text, html }).map_err(Failure::WrongCall)
        })
    }
}

fn compile(
    driver: &mut Driver,
    input: &Input,
    options: &Options,
    runs_serially: bool,
) -> Result<(Vec<Function>, Compiled), Vec<Diagnostic>> {
    let functions = match input {
        Input::Text(text) => driver.read_from(TEXT_NAME.as_ref(), text.as_bytes(), &options.source),
        Input::File(path) => driver.read(path, &options.source),
    }?;
    let compiled = if runs_serially {
        // The user's own options come first, so that overlapping arrays are refused as on the other devices.
        pipeline::compile(&functions, options)
            .or_else(|_| pipeline::compile(&functions, &Options { allow_serial: true, ..options.clone() }))
    } else {
        driver.compile(&functions, options)
    }?;
    Ok((functions, compiled))
}

pub(super) fn rendered(sources: &Sources, diagnostics: &[Diagnostic]) -> String {
    sources.render(diagnostics, false).trim_end().into()
}
