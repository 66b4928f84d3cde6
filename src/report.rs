//! What `explain` tells about the loops of an entry point.

pub use crate::analysis::verdict::Verdict;
use crate::diagnostics::Span;
use crate::ir::Expr;

#[derive(Clone, Debug)]
pub struct Report {
    /// One for each source loop, in source order.
    pub loops: Vec<LoopReport>,
    /// Remarks on the whole entry point, such as a sum that may differ from run to run.
    pub notes: Vec<String>,
    /// The choice of kernels for each band, as lines of text, if the options ask for it.
    pub choices: Vec<String>,
    /// The names of the rewrites that were made, by which tests see what their programs reach.
    pub rewrites: Vec<&'static str>,
    /// How many iterations the outermost loop has, as a `Size`, when running its slices one after another is the
    /// same as running the whole function.
    pub divisible_iterations: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct LoopReport {
    pub name: String,
    pub span: Span,
    pub verdict: Verdict,
    pub reason: String,
    /// The accesses behind a `serial` verdict, each with what it does: "i = 1 writes A[1]".
    pub evidence: Vec<(Span, String)>,
    /// The conditions on the arguments that the verdict rests on: "d <= z".
    pub guards: Vec<String>,
    /// An axis, or `serial` or `host` for a loop that is not spread over threads.
    pub mapping: String,
}
