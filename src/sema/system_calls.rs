//! The library's functions that are not arithmetic: memory, output, timers, OpenMP, and gcc's own.

use super::arithmetic::truth;
use super::bits::{Bits, bits_function};
use super::checker::Checker;
use super::expression::Operand;
use super::places::{Place, Target};
use super::transfer::Write;
use super::types::Kind;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, Stmt, Type, Value};
use crate::syntax::ast::{self, ExprKind};

#[derive(Clone, Copy, PartialEq)]
pub enum SystemCall {
    /// With the number of arguments before the size.
    Allocate(usize),
    AllocateZeroed,
    /// `posix_memalign`.
    AllocateInto,
    Set,
    Zero,
    Copy,
    Move,
    Print,
    /// It does nothing that a kernel could tell.
    Nothing,
    Timer(Type),
    /// It fills the struct that this argument points to.
    TimerInto(usize),
    /// What one thread would be told.
    Answer(i32),
    Exit,
    Assert,
    AssertionFailed,
    /// It returns its first argument.
    Identity,
    Constant(Type, f64),
    OffsetOf,
    Bits(Bits, Type),
    StringLength,
}

static TIMER: (&str, &str) = ("a timer's value is used for more than printing", "take the time in the caller");
static PRINTED: (&str, &str) = ("output is left out, so its result cannot be used", "drop the test of it");

pub fn system_call(name: &str) -> Option<SystemCall> {
    use SystemCall::*;
    Some(match name {
        "malloc" | "alloca" | "valloc" => Allocate(0),
        "aligned_alloc" | "memalign" => Allocate(1),
        "calloc" => AllocateZeroed,
        "posix_memalign" => AllocateInto,
        "memset" => Set,
        "bzero" => Zero,
        "memcpy" => Copy,
        "memmove" => Move,
        "printf" | "fprintf" | "vprintf" | "vfprintf" | "puts" | "fputs" | "putchar" | "putc" | "fputc" | "perror" => {
            Print
        }
        "free" | "fflush" | "va_start" | "va_end" | "prefetch" | "unreachable" => Nothing,
        "omp_set_num_threads" | "omp_set_dynamic" | "omp_set_nested" => Nothing,
        "clock" | "time" => Timer(Type::I64),
        "omp_get_wtime" | "omp_get_wtick" | "difftime" | "MPI_Wtime" => Timer(Type::F64),
        "gettimeofday" => TimerInto(0),
        "clock_gettime" => TimerInto(1),
        "omp_get_thread_num" | "omp_in_parallel" | "constant_p" => Answer(0),
        "omp_get_num_threads" | "omp_get_max_threads" | "omp_get_num_procs" => Answer(1),
        "exit" | "_Exit" | "abort" | "trap" => Exit,
        "assert" => Assert,
        "__assert_fail" | "__assert" => AssertionFailed,
        "expect" | "assume_aligned" => Identity,
        "inf" | "huge_val" => Constant(Type::F64, f64::INFINITY),
        "inff" | "huge_valf" => Constant(Type::F32, f64::INFINITY),
        "nan" => Constant(Type::F64, f64::NAN),
        "nanf" => Constant(Type::F32, f64::NAN),
        "offsetof" => OffsetOf,
        "strlen" => StringLength,
        _ => return bits_function(name).map(|(function, ty)| Bits(function, ty)),
    })
}

/// These have their meaning only after `__builtin_`.
pub fn needs_prefix(name: &str) -> bool {
    [
        "prefetch",
        "unreachable",
        "constant_p",
        "trap",
        "expect",
        "assume_aligned",
        "inf",
        "inff",
        "huge_val",
        "huge_valf",
    ]
    .contains(&name)
        || bits_function(name).is_some()
}

impl Checker<'_> {
    pub fn call_system(&mut self, call: SystemCall, name: &str, written: &[ast::Expr], span: Span) -> Checked<Operand> {
        use SystemCall::*;
        let wanted = match call {
            Allocate(before) => before + 1,
            AllocateZeroed | Zero => 2,
            AllocateInto | Set | Copy | Move => 3,
            Assert | Bits(..) | StringLength => 1,
            _ => return self.call_for_effects(call, name, written, span),
        };
        let allocation_name = self.context_name.take();
        let arguments = self.arguments(name, written, wanted, span)?;
        self.context_name = allocation_name;
        let size =
            |this: &mut Self, at: usize| Ok(this.number(arguments[at].clone(), written[at].span)?.cast(Type::U64));
        let pointer = |this: &mut Self, at: usize| match &arguments[at] {
            Operand::Pointer(place) => Ok(place.clone()),
            _ => this.error(written[at].span, format!("`{name}` needs a pointer here")),
        };
        match call {
            Allocate(before) => return size(self, before).map(|bytes| self.allocate(bytes, false, span)),
            AllocateZeroed => {
                let bytes = size(self, 0)? * size(self, 1)?;
                return Ok(self.allocate(bytes, true, span));
            }
            AllocateInto => {
                let (mut into, bytes) = (pointer(self, 0)?, size(self, 2)?);
                if let Some(Target::At(id, steps)) = into.only() {
                    into.ty = self.held(*id, steps);
                }
                let memory = self.allocate(bytes, false, span);
                return self.store(&into, memory, Write::Later, span).map(|()| Operand::Value(Expr::i32(0)));
            }
            Bits(function, ty) => {
                let value = self.number(arguments[0].clone(), span)?.cast(ty);
                return Ok(Operand::Value(function.of(value, &mut |it| self.saved("bits", it, span))));
            }
            StringLength => {
                let text = pointer(self, 0)?;
                return self.string_length(text, span).map(Operand::Value);
            }
            Assert => {
                let holds = self.truth_of(arguments[0].clone(), span)?;
                let failure =
                    self.block_of(|this| this.call_for_effects(AssertionFailed, name, &[], span).map(drop))?;
                self.block.extend(Stmt::when(!holds, failure));
                return Ok(Operand::Void);
            }
            Set | Zero => {
                let byte = if call == Set { self.number(arguments[1].clone(), span)? } else { Expr::i32(0) };
                let (start, bytes) = (pointer(self, 0)?, size(self, wanted - 1)?);
                self.set_bytes(start, byte, &bytes, span)?;
            }
            _ => {
                let (sides, bytes) = ([pointer(self, 0)?, pointer(self, 1)?], size(self, 2)?);
                self.copy_bytes(sides, &bytes, call == Move, span)?;
            }
        }
        Ok(Operand::Pointer(Place { ty: Kind::Void.into(), ..pointer(self, 0)? }))
    }

    fn string_length(&mut self, text: Place, span: Span) -> Checked<Expr> {
        if !matches!(text.ty.stored(), Some(Type::I8 | Type::U8)) {
            return self.refuse(span, format!("`strlen` is given a pointer to `{}`", text.ty), "pass a `char *`");
        }
        let var = self.temporary("length", Expr::int(Type::I64, 0), span);
        let length = Expr::Var(var, Type::I64);
        let last = self.advance(text, length.clone(), span)?;
        let condition = truth(self.load(&last, span)?);
        self.block.push(Stmt::While { source: None, condition, body: vec![Stmt::Assign(var, length.clone() + 1)] });
        Ok(length.cast(Type::U64))
    }

    /// The calls that need few of their arguments or none.
    fn call_for_effects(
        &mut self,
        call: SystemCall,
        name: &str,
        written: &[ast::Expr],
        span: Span,
    ) -> Checked<Operand> {
        use SystemCall::*;
        match (call, written) {
            (Identity, [first, ..]) => {
                let value = self.rvalue_of(first)?;
                return Ok(if let Operand::Value(number) = value {
                    Operand::Value(number.cast(Type::I64))
                } else {
                    value
                });
            }
            (Nothing, [pointer]) if self.entry.is_region && name.ends_with("free") => {
                return self.free_in_region(pointer);
            }
            (OffsetOf, [ty, field]) => {
                let ty = self.type_of(ty)?;
                return self.offset_of(&ty, field).map(|(_, offset)| Operand::Value(Expr::int(Type::U64, offset)));
            }
            (TimerInto(at), _) if at < written.len() => {
                if let Operand::Pointer(time) = self.rvalue_of(&written[at])? {
                    self.complete(&time.ty, span)?;
                    for field in 0..time.ty.parts().len() as u32 {
                        let (part, value) = (self.part(time.clone(), field), self.forbidden(&TIMER, Type::I64, span));
                        self.store(&part, Operand::Value(value), Write::Later, span)?;
                    }
                }
            }
            (Identity | OffsetOf | TimerInto(_), _) => {
                return self.error(span, format!("`{name}` needs more arguments"));
            }
            _ => self.effects_of_unused(written)?,
        }
        Ok(Operand::Value(match call {
            Print => {
                self.warn(span, format!("this call of `{name}` is left out, since a kernel prints nothing"));
                self.forbidden(&PRINTED, Type::I32, span)
            }
            Timer(ty) => self.forbidden(&TIMER, ty, span),
            Answer(value) => Expr::i32(value),
            Constant(ty, value) => Expr::Const(Value::float(ty, value)),
            Exit | AssertionFailed => {
                self.stop(
                    if call == Exit { "the program would exit" } else { "the assertion fails" },
                    call == Exit,
                    span,
                );
                return Ok(Operand::Void);
            }
            _ => Expr::i32(0),
        }))
    }

    pub fn effects_of_unused(&mut self, arguments: &[ast::Expr]) -> Checked<()> {
        arguments
            .iter()
            .rev()
            .try_for_each(|argument| if self.may_write(argument) { self.effect(argument) } else { Ok(()) })
    }

    fn may_write(&self, expr: &ast::Expr) -> bool {
        let any = |operands: &[&ast::Expr]| operands.iter().any(|it| self.may_write(it));
        match &*expr.kind {
            ExprKind::Assign(..)
            | ExprKind::Step { .. }
            | ExprKind::Statements(_)
            | ExprKind::Literal(..)
            | ExprKind::Generic(..) => true,
            ExprKind::Call(callee, arguments) => {
                let is_harmless = |name: &crate::syntax::Name| {
                    ["strerror", "__errno_location", "strlen"].contains(&&**name)
                        || (super::library::builtin(name).is_some() && !self.is_defined(name))
                };
                !callee.as_name().is_some_and(is_harmless) || any(&arguments.iter().collect::<Vec<_>>())
            }
            ExprKind::Plus(a)
            | ExprKind::Unary(_, a)
            | ExprKind::Deref(a)
            | ExprKind::AddressOf(a)
            | ExprKind::Cast(_, a) => any(&[a]),
            ExprKind::Member(a, _) | ExprKind::Arrow(a, _) | ExprKind::ComplexPart(_, a) => any(&[a]),
            ExprKind::Index(a, b) | ExprKind::Binary(_, a, b) | ExprKind::Comma(a, b) | ExprKind::OrElse(a, b) => {
                any(&[a, b])
            }
            ExprKind::Conditional(a, b, c) => any(&[a, b, c]),
            _ => false,
        }
    }

    fn offset_of(&mut self, ty: &super::types::CType, field: &ast::Expr) -> Checked<(super::types::CType, u64)> {
        let ((outer, start), name) = match &*field.kind {
            ExprKind::Name(name) => ((ty.clone(), 0), name),
            ExprKind::Member(inner, name) => (self.offset_of(ty, inner)?, &name.text),
            _ => return self.error(field.span, "this must name a field"),
        };
        self.complete(&outer, field.span)?;
        let path = super::records::find_field(&outer, name).filter(|_| outer.layout().is_some_and(|it| it.is_exact));
        let found = path.and_then(|path| {
            path.into_iter()
                .try_fold((outer, start), |(ty, sum), at| ty.part(at).map(|(part, offset)| (part, sum + offset)))
        });
        found.map_or_else(|| self.error(field.span, format!("the offset of `{name}` is not known")), Ok)
    }
}
