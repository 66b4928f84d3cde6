//! The source file of a command, with its diagnostics printed as they arise.

use super::{Failure, Outcome, Terminal};
use crate::diagnostics::Diagnostic;
use crate::driver::{Driver, check_map};
use crate::exec::Executable;
use crate::ir::Function;
use crate::options::Options;
use crate::pipeline::{self, Compiled};
use std::path::Path;

pub struct Source {
    pub driver: Driver,
    pub functions: Vec<Function>,
    pub terminal: Terminal,
}

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Source {
    pub fn read(path: &Path, options: &Options, terminal: Terminal) -> Outcome<Self> {
        check_map(options).map_err(Failure::WrongCall)?;
        let mut source = Self { driver: Driver::default(), functions: Vec::new(), terminal };
        let functions = match is_standard_stream(path) {
            true => source.driver.read_from("<stdin>".as_ref(), std::io::stdin(), &options.source),
            false => source.driver.read(path, &options.source),
        };
        source.functions = source.reported(functions)?;
        Ok(source)
    }

    pub fn compile(&mut self, options: &Options) -> Outcome<Compiled> {
        let compiled = self.driver.compile(&self.functions, options);
        self.reported(compiled)
    }

    /// Compiles again with other options, and prints nothing.
    pub fn variant(&self, options: &Options) -> Option<Executable> {
        let compiled = pipeline::compile(&self.functions, options).ok()?;
        Some(Executable::new(compiled.module, &self.driver.source_name()))
    }

    pub fn only_function(&self) -> Outcome<&Function> {
        match self.functions.as_slice() {
            [only] => Ok(only),
            all => {
                let names: Vec<_> = all.iter().map(|function| function.name.as_str()).collect();
                Err(Failure::WrongCall(format!("choose one entry point with --function: {}", names.join(", "))))
            }
        }
    }

    pub fn report(&self, diagnostics: &[Diagnostic]) -> Failure {
        self.terminal.write(&self.driver.sources.render(diagnostics, self.terminal.has_colour()));
        Failure::Reported
    }

    fn reported<T>(&mut self, outcome: Result<T, Vec<Diagnostic>>) -> Outcome<T> {
        let warnings = std::mem::take(&mut self.driver.warnings);
        self.report(&warnings);
        outcome.map_err(|errors| self.report(&errors))
    }
}
