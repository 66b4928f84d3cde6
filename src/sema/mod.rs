//! From C to the IR: names, types, conversions, the order of side effects, and inlining.
//!
//! Checking starts at the entry points and pulls in each file-scope declaration when it is first used. An
//! expression becomes a value without effects, after its effects were appended to the current block as statements.

mod arithmetic;
mod arrays;
mod assignment;
mod checker;
mod declaration;
mod entry;
mod expression;
mod extract;
mod initializer;
mod inline;
mod library;
mod loops;
mod names;
mod statement;
mod switch;
#[cfg(test)]
mod tests;
mod types;

use crate::diagnostics::{Diagnostic, FileId, Log, Sources};
use crate::ir::Function;
use crate::options::SourceOptions;
use crate::syntax;

/// Reads `main` and what it includes. Gives the entry points with any warnings, or else all diagnostics.
///
/// Call it inside [`crate::limits::with_large_stack`].
pub fn read(
    sources: &mut Sources,
    main: FileId,
    options: &SourceOptions,
) -> Result<(Vec<Function>, Vec<Diagnostic>), Vec<Diagnostic>> {
    let mut log = Log::default();
    let functions = syntax::read(sources, main, options, &mut log).and_then(|unit| {
        let mut checker = checker::Checker::new(&unit, &mut log);
        match &options.function {
            Some(name) => Ok(vec![checker.selected_entry(name)?]),
            None => checker.all_entries(),
        }
    });
    match log.is_clean().and(functions) {
        Ok(functions) => Ok((functions, log.into_diagnostics())),
        Err(_) => Err(log.into_diagnostics()),
    }
}
