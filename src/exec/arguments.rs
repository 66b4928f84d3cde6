//! What a run gives each parameter, and the sequential run itself.

use super::array::Array;
use crate::gpu::evaluate;
use crate::ir::{self, Expr, Fault, Function, Hooks, Stmt, Value, VarId, Visit};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

#[derive(Clone, Debug)]
pub enum Argument {
    Scalar(Value),
    /// With its outermost extent as the parameter's declaration counts it, which a file's shape may not.
    Array(Array, i64),
}

impl Argument {
    pub fn scalar(&self) -> Option<Value> {
        match self {
            Self::Scalar(value) => Some(*value),
            Self::Array(..) => None,
        }
    }

    pub fn array(&self) -> Option<&Array> {
        match self {
            Self::Array(array, _) => Some(array),
            Self::Scalar(_) => None,
        }
    }
}

/// What a function's body does with a parameter.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub is_read: bool,
    pub is_written: bool,
}

impl Uses {
    /// One for each parameter.
    pub fn of(function: &Function) -> Vec<Self> {
        let mut uses = BTreeMap::<VarId, Self>::new();
        function.body.walk(&mut |stmt| {
            if let Stmt::Store(access, _) = stmt {
                uses.entry(access.array).or_default().is_written = true;
            }
        });
        function.body.walk_exprs(&mut |expr| {
            if let Some(var) = expr.variable() {
                uses.entry(var).or_default().is_read = true;
            }
        });
        function.params.iter().map(|param| uses.get(param).copied().unwrap_or_default()).collect()
    }
}

/// An extent or a count, unless it overflows or reads a scalar that has no value.
pub fn evaluate_size(size: &Expr, scalar: impl Fn(VarId) -> Option<Value>) -> Option<i128> {
    let leaf = |leaf: &Expr| if let Expr::Var(var, _) = leaf { scalar(*var) } else { None };
    evaluate(&size.sized(), &leaf)?.as_int()
}

pub fn run_serially(function: &Function, arguments: &mut [Argument], interrupt: &AtomicBool) -> Result<(), Fault> {
    let bound = arguments.iter_mut().map(|argument| match argument {
        Argument::Scalar(value) => ir::Argument::Scalar(*value),
        Argument::Array(array, _) => ir::Argument::Array(&mut array.bytes),
    });
    ir::interpret(function, bound.collect(), Hooks { interrupt: Some(interrupt), ..Hooks::default() })
}
