//! What the compiler has decided: kernels, and a host plan that launches them.
//!
//! The printers and the plan's interpreter read this and decide nothing.

mod estimate;
mod evaluate;

pub use estimate::{Bottleneck, Candidate, Estimate, Forecast, LAUNCH_NS};
pub use evaluate::evaluate;

use crate::diagnostics::Span;
use crate::ir::{Block, Expr, Label, Signature, VarId, Variables};
use std::sync::Arc;

/// CUDA's limits on a launch, which are the same on every supported device.
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_THREADS: u32 = 1024;
pub const MAX_SHARED_BYTES: u32 = 48 * 1024;
pub const WARP: u32 = 32;

/// The length of an array behind a C pointer: more than any memory holds, yet little enough for a plan's arithmetic.
pub const UNKNOWN_LENGTH: i64 = 1 << 44;

#[derive(Clone, Debug)]
pub struct Module {
    pub entries: Vec<Entry>,
    /// Whether no float operation may be fused with another.
    pub strict_fp: bool,
}

/// One exported launcher, `NAME_launch`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub span: Span,
    pub params: Vec<Param>,
    /// What the launcher takes, and how it finds `params` in that. The two that end a slice's are not in it.
    pub signature: Arc<Signature>,
    /// The variables of the plan and of all kernels. A kernel sees only its parameters and its own locals.
    pub vars: Variables,
    pub kernels: Vec<Kernel>,
    /// Its scalars are not declared: each one that it assigns exists from the start, as 0.
    pub plan: Vec<HostStmt>,
    /// A one-element `U32` array, present when kernels test subscripts. It holds 0, or the line of a failed test.
    /// The launcher provides it, outside every arena.
    pub fault_word: Option<VarId>,
    /// Whether `--unchecked` removed a test, so that a launch can touch memory outside its arrays.
    pub is_unchecked: bool,
}

impl Entry {
    /// Whether any field of the array's elements is written.
    pub fn writes(&self, array: VarId) -> bool {
        let is_part = |param: &&Param| self.signature.owner(param.var) == self.signature.owner(array);
        self.params.iter().filter(is_part).any(|param| param.array.as_ref().is_some_and(|it| it.is_written))
    }
}

#[derive(Clone, Debug)]
pub struct Param {
    pub var: VarId,
    /// Present for an array.
    pub array: Option<ArrayParam>,
}

#[derive(Clone, Debug)]
pub struct ArrayParam {
    /// The extents as `Size`s over the scalar parameters, none negative. For `T *A`, the first is what the affine
    /// subscripts need, and the caller may pass more. A caller that knows the array's length checks it against these.
    pub shape: Vec<Expr>,
    pub is_written: bool,
    /// For a table of rows, the subscripts that the loops use in each dimension, as `Size`s.
    pub used_rows: Vec<std::ops::Range<Expr>>,
    /// When this holds, the array is also passed for one that is written, and the launcher gives the plan a copy.
    pub needs_copy: Expr,
    /// Of all the fields, in the first parameter of an array that the caller passes.
    pub traffic: Option<Traffic>,
}

/// What the loops do with an array, in bytes from its start. All are `Size`s that can be computed before the plan.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// Where the result may depend on what the array held. Ranges may be empty, overlap or pass the array's ends.
    pub read: Vec<std::ops::Range<Expr>>,
    pub written: Vec<std::ops::Range<Expr>>,
    pub filled: Vec<Fill>,
    /// Whether accesses may go past the shape, as far as the caller's array goes.
    pub is_open: bool,
}

/// Stores that surely happen: `bytes` at `first`, repeated by each step, which is a stride and a count.
#[derive(Clone, Debug)]
pub struct Fill {
    pub first: Expr,
    pub bytes: Expr,
    pub steps: Vec<[Expr; 2]>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// Distinct within the entry, and without the entry's name: `nest1_dense`.
    pub name: String,
    /// What it runs and how, in a line or two.
    pub summary: String,
    pub params: Vec<KernelParam>,
    /// `__launch_bounds__`: the most threads in a block, and how many blocks a multiprocessor should hold.
    pub max_threads: u32,
    pub min_blocks: Option<u32>,
    /// Whether the arrays may overlap, so that none is `__restrict__`.
    pub may_alias: bool,
    /// Every local and shared variable has a `Declare` in an enclosing block, except the counter of a `For`.
    /// An array that arrives as a pointer has one subscript, and no subscript needs widening or checking.
    pub body: Block,
}

/// A scalar by value, a [`crate::ir::Storage::Divisor`], or an array as a pointer to its first element.
#[derive(Clone, Debug)]
pub struct KernelParam {
    pub var: VarId,
    pub is_written: bool,
}

/// A step of a launcher. Its expressions load nothing.
///
/// [`Expr::Length`] is the length that the caller passed, in outermost elements, or [`UNKNOWN_LENGTH`].
#[derive(Clone, Debug)]
pub enum HostStmt {
    Assign(VarId, Expr),
    /// Ends the launch with an error unless the condition holds.
    Require(Expr, Refusal),
    /// Tests that no written region shares a byte with another. The `Bool` receives the answer. Without one, an
    /// overlap ends the launch with an error that names both arrays.
    Disjoint(Vec<Region>, Option<VarId>),
    If(Expr, Vec<HostStmt>, Vec<HostStmt>),
    While(Expr, Vec<HostStmt>),
    Scope(Label, Vec<HostStmt>),
    Exit(Label),
    Reserve(Reservation),
    /// Waits for the stream, then copies the first element of a scratch array into a scalar of its type.
    Fetch {
        scalar: VarId,
        array: VarId,
    },
    Launch(Box<Launch>),
}

impl HostStmt {
    /// Whether it may wait for a result. Such a launch cannot be captured into a CUDA graph.
    pub fn may_wait(&self) -> bool {
        match self {
            Self::Fetch { .. } => true,
            Self::If(_, then, otherwise) => then.iter().chain(otherwise).any(Self::may_wait),
            Self::While(_, body) | Self::Scope(_, body) => body.iter().any(Self::may_wait),
            _ => false,
        }
    }
}

/// The memory at the start of an array parameter.
#[derive(Clone, Debug)]
pub struct Region {
    pub array: VarId,
    /// A `Size` that is valid and not negative.
    pub bytes: Expr,
    pub is_written: bool,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// A whole sentence that names the condition: "line 4: loop `k` is parallel only when d <= z".
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// A condition that a verdict rests on is false.
    Guard,
    /// An affine subscript would leave its array.
    OutOfBounds,
    /// A size does not fit 63 bits.
    TooLarge,
}

/// Lays scratch arrays out in an arena, each aligned to 256 bytes. What the arena held before is lost.
///
/// An arena belongs to one call of the launcher. It grows in stream order, and is freed in stream order on return.
#[derive(Clone, Debug)]
pub struct Reservation {
    pub arena: u32,
    /// Each array, with its number of elements as a `Size`, which may be 0.
    pub arrays: Vec<(VarId, Expr)>,
    pub zeroed: bool,
}

/// An invalid `Size` anywhere in a launch or a reservation ends the launcher with [`RefusalKind::TooLarge`].
#[derive(Clone, Debug)]
pub struct Launch {
    /// An index into [`Entry::kernels`].
    pub kernel: usize,
    /// `Size`s, all positive.
    pub grid: [Expr; 3],
    pub block: [Expr; 3],
    /// One for each parameter: an [`Expr::Address`] for an array, or else a value of the parameter's type or a
    /// `Size`, which is truncated to it.
    pub arguments: Vec<Expr>,
    /// For `explain`, a `Size`: how many of the threads have an iteration to run.
    pub busy_threads: Expr,
    /// For `explain`, in the first launch of a band: the candidate that it belongs to, and then the others.
    pub candidates: Vec<Candidate>,
}

/// Whether a launch on some path through the plan passes the test.
pub fn any_launch(plan: &[HostStmt], test: &impl Fn(&Launch) -> bool) -> bool {
    plan.iter().any(|stmt| match stmt {
        HostStmt::Launch(launch) => test(launch),
        HostStmt::If(_, then, otherwise) => any_launch(then, test) || any_launch(otherwise, test),
        HostStmt::While(_, body) | HostStmt::Scope(_, body) => any_launch(body, test),
        _ => false,
    })
}
