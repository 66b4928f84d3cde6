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
    /// Other fields of the structs in the argument at this place.
    Fields(usize),
}

impl Argument {
    pub fn scalar(&self) -> Option<Value> {
        match self {
            Self::Scalar(value) => Some(*value),
            _ => None,
        }
    }

    pub fn array(&self) -> Option<&Array> {
        match self {
            Self::Array(array, _) => Some(array),
            _ => None,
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
    /// One for each parameter. What happens to any field of an array of structs counts for its first array.
    pub fn of(function: &Function) -> Vec<Self> {
        let mut uses = BTreeMap::<VarId, Self>::new();
        function.body.walk(&mut |stmt| {
            if let Stmt::Store(access, _) = stmt {
                uses.entry(function.signature.owner(access.array)).or_default().is_written = true;
            }
        });
        function.body.walk_exprs(&mut |expr| {
            if let Some(var) = expr.variable() {
                uses.entry(function.signature.owner(var)).or_default().is_read = true;
            }
        });
        for (_, origin) in &function.signature.origins {
            if let ir::Origin::Element(array, _) = origin {
                uses.entry(function.signature.owner(*array)).or_default().is_read = true;
            }
        }
        function.params.iter().map(|param| uses.get(param).copied().unwrap_or_default()).collect()
    }
}

/// An extent or a count, unless it overflows or reads a scalar that has no value.
pub fn evaluate_size(size: &Expr, scalar: impl Fn(VarId) -> Option<Value>) -> Option<i128> {
    let leaf = |leaf: &Expr| if let Expr::Var(var, _) = leaf { scalar(*var) } else { None };
    evaluate(&size.sized(), &leaf)?.as_int()
}

pub fn run_serially(function: &Function, arguments: &mut [Argument], interrupt: &AtomicBool) -> Result<(), Fault> {
    run_with_hooks(function, arguments, Hooks { interrupt: Some(interrupt), ..Hooks::default() })
}

pub fn run_with_hooks(function: &Function, arguments: &mut [Argument], hooks: Hooks) -> Result<(), Fault> {
    // The fields of each type get a copy of the structs. No two write the same byte.
    let bytes = |argument: &Argument| {
        if let Argument::Fields(at) = argument {
            arguments[*at].array().map(|it| (*at, it.bytes.clone()))
        } else {
            None
        }
    };
    let before: Vec<_> = arguments.iter().filter_map(bytes).collect();
    let mut copies = before.clone();
    let mut next = copies.iter_mut();
    let bound = arguments.iter_mut().map(|argument| match argument {
        Argument::Scalar(value) => ir::Argument::Scalar(*value),
        Argument::Array(array, _) => ir::Argument::Array(&mut array.bytes),
        Argument::Fields(_) => ir::Argument::Array(next.next().map_or(&mut [], |(_, copy)| copy)),
    });
    let observer = hooks.observer.map(|it| it as &mut dyn FnMut(_));
    let outcome = ir::interpret(function, bound.collect(), Hooks { interrupt: hooks.interrupt, observer });
    for ((at, old), (_, new)) in before.iter().zip(&copies) {
        let Argument::Array(whole, _) = &mut arguments[*at] else { continue };
        whole
            .bytes
            .iter_mut()
            .zip(old.iter().zip(new))
            .filter(|(_, (old, new))| old != new)
            .for_each(|(byte, (_, new))| *byte = *new);
    }
    outcome
}
