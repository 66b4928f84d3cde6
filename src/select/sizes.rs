//! The sizes that a launcher computes from its arguments and its device.

use super::TUNING;
use crate::analysis::effects::mentioned;
use crate::analysis::poly::trips;
use crate::ir::{Expr, For, Intrinsic, Stmt, Type, VarId, Variables};
use crate::nest::footprint::is_spilled;
use crate::schedule::divisors;

/// The most iterations that a 32-bit index numbers, with room to step past the end.
pub const MOST_NARROW: i32 = 1 << 30;

/// How many iterations the loops have together, as a `Size`.
///
/// A loop whose bounds divide by zero has none, since a valid program does not reach it.
pub fn size_of(loops: &[For]) -> Expr {
    let count = |counted: &For| {
        let count = trips(counted, if counted.start.ty() == Type::U64 { Type::I64 } else { Type::Size });
        let can_divide = Expr::all(divisors(counted).into_iter().map(|divisor| divisor.clone().differs(0)));
        can_divide.select(count.cast(Type::Size), Expr::size(0))
    };
    Expr::product(Type::Size, loops.iter().map(count))
}

pub fn multiprocessors() -> Expr {
    Expr::call(Intrinsic::Multiprocessors, Type::Size, [])
}

/// How many threads the device runs at once.
pub fn resident_threads() -> Expr {
    multiprocessors() * Expr::call(Intrinsic::ThreadsPerMultiprocessor, Type::Size, [])
}

pub fn power_of_two_above(size: Expr) -> Expr {
    match size.as_int() {
        Some(known) => Expr::size((known.max(1) as u128).next_power_of_two() as i128),
        None => Expr::call(Intrinsic::PowerOfTwoAbove, Type::Size, [size]),
    }
}

pub fn spilled_length(array: VarId, vars: &Variables) -> Expr {
    Expr::product(Type::Size, vars[array].extents.iter().map(|extent| extent.sized().greatest(0)))
}

/// How many threads or groups can have their own large private arrays at once, if the statements have any.
pub fn private_copies(body: &[Stmt], vars: &Variables) -> Option<Expr> {
    let spilled = mentioned(body).into_iter().filter(|&var| is_spilled(&vars[var]));
    let bytes = spilled.map(|array| spilled_length(array, vars) * vars[array].ty.bytes()).reduce(|a, b| a + b)?;
    Some((Expr::size(TUNING.private_bytes) / bytes.greatest(1)).greatest(1))
}
