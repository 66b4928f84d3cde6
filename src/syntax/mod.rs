//! From text to syntax trees.
//!
//! A file is preprocessed whole and cut into top-level items. An item is parsed only when `sema` asks for it, so
//! what an entry point does not use may be any C at all.

pub mod ast;
mod bare_nest;
mod builder;
mod items;
mod lex;
mod literal;
mod parse;
mod preprocess;
mod refusals;
pub mod standard;
mod system_macros;
mod token;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    #[rustfmt::skip]
    grammar,
    "/c.rs"
);

pub use items::{ItemId, Unit};
pub use token::{KEYWORDS, Name};

use crate::diagnostics::{Checked, FileId, Log, Sources};
use crate::options::SourceOptions;

pub fn read(sources: &mut Sources, main: FileId, options: &SourceOptions, log: &mut Log) -> Checked<Unit> {
    let tokens = preprocess::preprocess(sources, main, options, log)?;
    refusals::refuse_stray_characters(&tokens, log)?;
    let unit = Unit::split(tokens);
    match bare_nest::diagnose(&unit) {
        Some(error) => Err(log.error(error)),
        None => Ok(unit),
    }
}
