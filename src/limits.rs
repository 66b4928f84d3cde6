//! Bounds on the input. They keep time, memory and the depth of every recursive pass finite.
//!
//! `docs/limits.md` lists them for users.

use crate::diagnostics::{Diagnostic, Span};

#[derive(Clone, Copy)]
pub struct Limit {
    pub most: usize,
    /// What is counted, in the plural.
    counted: &'static str,
    advice: &'static str,
}

const fn limit(most: usize, counted: &'static str, advice: &'static str) -> Limit {
    Limit { most, counted, advice }
}

pub const SOURCE_BYTES: Limit =
    limit(16 << 20, "bytes of source (16 MiB)", "pass large data as an array parameter, or split the file");
pub const TOKENS: Limit =
    limit(8_000_000, "tokens read or made by macro expansion", "look for macros or includes that multiply each other");
pub const NAME_BYTES: Limit = limit(1024, "characters in a name or a number", "shorten it");
pub const INCLUDE_DEPTH: Limit = limit(200, "levels of nested `#include`", "put `#pragma once` in the header");
pub const INCLUDES: Limit = limit(65_536, "uses of `#include`", "put `#pragma once` in the headers");
pub const MACRO_DEPTH: Limit = limit(1024, "levels of macro calls nested in arguments", "keep a part in a variable");
pub const BRACKET_DEPTH: Limit = limit(1024, "levels of nested brackets", "keep a part in a variable");
pub const TREE_DEPTH: Limit = limit(
    4096,
    "levels of nested operators, statements and cases",
    "split a long expression with variables, and turn a long chain of cases into a table",
);
pub const LOOP_DEPTH: Limit =
    limit(64, "levels of nested loops", "merge loops, and compute their counters with / and %");
pub const CALL_DEPTH: Limit = limit(256, "levels of nested helper calls", "merge some of the helpers");
pub const PASSES: Limit =
    limit(40, "passes to find what pointers point to", "keep the positions in integers, and use fewer pointers");
pub const PARAMETERS: Limit = limit(256, "parameters of an entry point", "merge arrays of one shape into one");
pub const DIMENSIONS: Limit = limit(32, "dimensions in an array", "merge dimensions");
pub const INITIALIZED_ELEMENTS: Limit =
    limit(1 << 22, "elements in initialized arrays", "pass large data as an array parameter");
pub const OPERATIONS: Limit = limit(
    1_000_000,
    "operations once helpers are inlined",
    "every call is a copy of its helper: call it from a loop, or split the program",
);

pub const STEPS: Limit = limit(
    150_000_000,
    "steps of analysis",
    "split the function, or write its repeated statements as a loop and its chains of cases as a table",
);

impl Limit {
    pub fn check(self, count: usize, span: Span) -> Result<(), Diagnostic> {
        if count <= self.most { Ok(()) } else { Err(self.exceeded(span)) }
    }

    pub fn exceeded(self, span: Span) -> Diagnostic {
        let message = format!("the program exceeds the limit of {} {}", self.most, self.counted);
        Diagnostic::error(message).label(span, "").help(self.advice)
    }
}

/// Enough for an unoptimized pass over a tree of [`TREE_DEPTH`]. Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a stack that no input within the limits can overflow. Whatever walks or drops a tree belongs inside.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().name("loopc".into()).stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
