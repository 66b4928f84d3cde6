//! From C to the IR: names, types, conversions, the order of side effects, and inlining.
//!
//! Checking starts at the entry points and pulls in each file-scope declaration when it is first used. An
//! expression becomes a value without effects, after its effects were appended to the current block as statements.
//!
//! No pointer or struct is left in the IR: a pointer is an object and indices, and each field has its own variable.

mod arithmetic;
mod assignment;
mod bits;
mod cells;
mod checker;
mod complex;
mod declaration;
mod declarators;
mod describe;
mod entry;
mod expression;
mod extract;
mod finish;
mod half;
mod initializer;
mod inline;
mod inputs;
mod library;
mod loops;
mod memory;
mod names;
mod objects;
mod places;
mod pointers;
mod records;
mod region;
mod rows;
mod scoping;
mod selectors;
mod sizes;
mod statement;
mod stops;
mod switch;
mod system_calls;
#[cfg(test)]
mod tests;
mod transfer;
mod types;

pub use region::{Lowered, Root, Run, is_pure_builtin, lower_run};

use crate::diagnostics::{Diagnostic, FileId, Log, Sources};
use crate::ir::Function;
use crate::options::SourceOptions;
use crate::syntax;

/// Reads the files and what they include. Gives the entry points with any warnings, or else all diagnostics.
///
/// Call it inside [`crate::limits::with_large_stack`].
pub fn read(
    sources: &mut Sources,
    files: &[FileId],
    options: &SourceOptions,
) -> Result<(Vec<Function>, Vec<Diagnostic>), Vec<Diagnostic>> {
    let mut log = Log::default();
    let functions = syntax::read(sources, files, options, &mut log).and_then(|unit| {
        let mut checker = checker::Checker::new(&unit, &mut log);
        if options.functions.is_empty() {
            return checker.all_entries(&|id| !sources.is_built_in(unit.last_span(id).file));
        }
        let is_first = |&(at, name): &(usize, &String)| !options.functions[..at].contains(name);
        let entries: Vec<_> = options
            .functions
            .iter()
            .enumerate()
            .filter(is_first)
            .map(|(_, name)| checker.selected_entry(name))
            .collect();
        entries.into_iter().collect()
    });
    match log.is_clean().and(functions) {
        Ok(functions) => Ok((functions, log.into_diagnostics())),
        Err(_) => Err(log.into_diagnostics()),
    }
}
