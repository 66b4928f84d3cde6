//! From text to syntax trees.
//!
//! A file is preprocessed whole and cut into top-level items. An item is parsed only when `sema` asks for it, so
//! what an entry point does not use may be any C at all.

pub mod ast;
mod bare_nest;
mod builder;
mod dialect;
mod items;
mod lex;
mod literal;
mod origins;
mod parse;
mod preprocess;
mod refusals;
pub mod standard;
mod system;
mod system_macros;
mod token;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    #[rustfmt::skip]
    grammar,
    "/c.rs"
);

pub use items::{ItemId, Unit};
pub use origins::Origins;
pub use token::{KEYWORDS, Name};

use crate::diagnostics::{Checked, Diagnostic, FileId, Log, Sources};
use crate::options::SourceOptions;

/// Preprocesses the files: a `.c` file with the system's compiler, and any other with the built-in preprocessor.
pub fn read(sources: &mut Sources, files: &[FileId], options: &SourceOptions, log: &mut Log) -> Checked<Unit> {
    let mut unit = Unit::default();
    for &file in files {
        let tokens = match system::preprocess(sources, file, options) {
            Ok(tokens) => tokens,
            // The built-in one can skip a missing header, and words its errors as the rest of loopc does.
            Err(warning) => {
                let said = log.diagnostics().len();
                let tokens = preprocess::preprocess(sources, file, options, log)?;
                warning.filter(|_| log.diagnostics().len() == said).into_iter().for_each(|warning| log.warn(warning));
                tokens
            }
        };
        refusals::refuse_stray_characters(&tokens, log)?;
        unit.add(tokens);
    }
    match bare_nest::diagnose(&unit) {
        Some(error) => Err(log.error(error)),
        None => Ok(unit),
    }
}

/// Reads what `cc -E` printed. Spans index that text, and their lines are those of the source that it came from.
pub fn read_preprocessed(sources: &Sources, file: FileId) -> Result<(Unit, Origins), Diagnostic> {
    let ((tokens, origins), mut unit) = (origins::lex_preprocessed(file, sources.contents(file))?, Unit::default());
    unit.add(tokens);
    Ok((unit, origins))
}
