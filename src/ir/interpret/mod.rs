//! Runs a function in order on the CPU.
//!
//! Each node becomes a closure once, so that types and operators are not looked at again in the loops.

mod expr;
mod machine;
mod stmt;

use super::{Condition, Function, LoopId, Value, VarId};
use crate::diagnostics::{Diagnostic, Span};
use machine::Machine;
use std::cell::Cell;
use std::sync::atomic::AtomicBool;

/// What a parameter is bound to.
pub enum Argument<'a> {
    Scalar(Value),
    /// The elements in row-major order and in the host's byte order.
    Array(&'a mut [u8]),
    /// The same, for memory that other arguments may share.
    Shared(&'a [Cell<u8>]),
}

#[derive(Default)]
pub struct Hooks<'a> {
    /// The run stops soon after this turns true.
    pub interrupt: Option<&'a AtomicBool>,
    pub observer: Option<&'a mut dyn FnMut(Event)>,
}

/// One step of a run, as an observer sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    EnterLoop(LoopId),
    /// The loop's test has passed, and its body is next.
    Iteration(LoopId),
    LeaveLoop(LoopId),
    /// A new instance of a local starts to exist.
    Declare(VarId),
    /// With the element's row-major index, which is 0 for a scalar.
    Read(VarId, usize),
    Write(VarId, usize),
}

/// Why a run did not finish cleanly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The first access that left its array. All such were skipped, a load giving 0, and the run went on to its end.
    OutOfRange {
        array: VarId,
        span: Span,
        dimension: usize,
        subscript: i64,
        extent: i64,
    },
    /// With the innermost source loop or access around it.
    DivisionByZero(Span),
    /// The arguments do not fit the parameters, or a local array does not fit in memory.
    Refused(String),
    Interrupted,
}

impl Fault {
    pub fn diagnostic(&self, function: &Function) -> Diagnostic {
        match self {
            Self::OutOfRange { array, span, dimension, subscript, extent } => {
                let name = &function.vars[*array].name;
                Diagnostic::error(format!("a subscript of `{name}` on line {} is out of range", span.line))
                    .label(*span, format!("subscript {} is {subscript}, and its extent is {extent}", dimension + 1))
            }
            Self::DivisionByZero(span) => Diagnostic::error("integer division by zero").label(*span, "in here"),
            Self::Refused(reason) => Diagnostic::error(reason),
            Self::Interrupted => Diagnostic::error("interrupted"),
        }
    }
}

/// Runs `function`, which holds no intrinsics, with one argument per parameter. A variable with no value reads as 0.
pub fn interpret<'a>(function: &Function, arguments: Vec<Argument<'a>>, hooks: Hooks<'a>) -> Result<(), Fault> {
    if arguments.len() != function.params.len() {
        return Err(Fault::Refused(format!("`{}` takes {} arguments", function.name, function.params.len())));
    }
    let translator = Translator { function, is_observed: hooks.observer.is_some(), place: function.span };
    let mut machine = Machine::new(&function.vars, hooks);
    let mut arrays = Vec::new();
    for (&param, argument) in function.params.iter().zip(arguments) {
        let variable = &function.vars[param];
        match (argument, variable.is_array()) {
            (Argument::Scalar(value), false) => machine.scalars[param.0 as usize] = expr::bits(value.cast(variable.ty)),
            (Argument::Array(bytes), true) => arrays.push((param, Cell::from_mut(bytes).as_slice_of_cells())),
            (Argument::Shared(cells), true) => arrays.push((param, cells)),
            _ => return Err(Fault::Refused(format!("`{}` got the wrong kind of argument", variable.name))),
        }
    }
    for (param, bytes) in arrays {
        let extents = translator.extents(param).iter().map(|extent| extent(&mut machine) as i64).collect();
        machine.bind(param, &function.vars[param], extents, bytes)?;
    }
    for Condition { holds, span, failure } in &function.signature.conditions {
        if translator.expr(holds)(&mut machine) == 0 {
            return Err(Fault::Refused(format!(
                "line {}: {failure}, since {} is false",
                span.line,
                holds.display(&function.vars)
            )));
        }
    }
    translator.block(&function.body)(&mut machine);
    machine.stop.or(machine.first_skipped).map_or(Ok(()), Err)
}

/// Turns statements and expressions into closures.
#[derive(Clone, Copy)]
struct Translator<'a> {
    function: &'a Function,
    is_observed: bool,
    /// The nearest place in the source, since operators have none of their own.
    place: Span,
}

impl Translator<'_> {
    fn at(self, span: Span) -> Self {
        if span.line == 0 { self } else { Self { place: span, ..self } }
    }
}
