//! The typed loop tree that every stage after `sema` works on.
//!
//! Expressions have no side effects, every conversion is explicit, helpers are inlined, and all jumps leave a
//! labelled scope. Kernels and host plans reuse these statements and expressions, with intrinsics added.

mod build;
mod counted;
mod edit;
mod expr;
mod function;
mod interpret;
mod intrinsic;
mod math;
mod print;
mod signature;
mod stmt;
mod types;
mod value;
mod verify;
mod widen;

pub use edit::{after_each_write, relocate, remove, rename, renew};
pub use expr::{Access, BinaryOp, Expr, Site, UnaryOp};
pub use function::{Axis, Dim, Fate, Function, Level, LoopId, SourceLoop, Storage, VarId, Variable, Variables, Word};
pub use interpret::Event;
pub use interpret::{Argument, Fault, Hooks, interpret};
pub use intrinsic::{Combiner, Intrinsic};
pub use math::MathFn;
pub use signature::{Condition, Field, Origin, Parameter, Path, Pointer, Reach, Record, Role, Shape, Signature};
pub use stmt::{Block, For, Label, Stmt, Unroll, Visit};
pub use types::Type;
pub use value::Value;
#[cfg(test)]
pub use verify::verify;
pub use verify::{is_verifying, verify_after};
