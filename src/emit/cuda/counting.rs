//! How to count through a [`For`] in C without a wrapping step or a comparison that converts a sign away.

use crate::gpu::{MAX_BLOCK, MAX_GRID};
use crate::ir::{BinaryOp, Expr, For, Intrinsic, Type, VarId};
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// With the counter itself, compared with the limit in this type.
    Plain(Type),
    /// With a `long long` that stands in for the counter.
    Wide,
    /// With the number of the iteration.
    Trips,
}

type Range = (i128, i128);

/// The least and greatest values of the variables that keep one value while they exist.
#[derive(Default)]
pub struct Ranges(HashMap<VarId, Range>);

impl Ranges {
    pub fn define(&mut self, var: VarId, value: &Expr) {
        if value.ty().is_integer() {
            self.0.insert(var, self.of(value));
        }
    }

    pub fn forget(&mut self, var: VarId) {
        self.0.remove(&var);
    }

    /// Also defines the counter.
    pub fn enter(&mut self, counted: &For) -> Counting {
        let ty = counted.start.ty();
        let ([start, limit, step], strict) =
            ([&counted.start, &counted.limit, &counted.step].map(|it| self.of(it)), i128::from(!counted.inclusive));
        let (inside, beyond) = match counted.descending {
            false => ((start.0, limit.1 - strict), limit.1 - strict + step.1),
            true => ((limit.0 + strict, start.1), limit.0 + strict - step.1),
        };
        self.0.insert(counted.counter, clamped((inside.0, inside.1.max(inside.0)), ty));

        let fits = |range: Range, ty: Type| ty.range().0 <= range.0 && range.1 <= ty.range().1;
        let is_long = |range| fits(range, Type::I64);
        // A source loop that overflows a signed counter has no meaning, and `analysis::overflow` keeps it inside its
        // arrays. The launcher leaves room for the last step of the compiler's own loops.
        let is_trusted = ty == Type::I64 || (ty == Type::I32 && (counted.source.is_none() || step == (1, 1)));
        let last_step_fits = fits((beyond, beyond), ty) || (is_trusted && is_long(step));
        let common = [ty.promoted(), Type::I64].into_iter().find(|&common| common.holds(ty) && fits(limit, common));
        match common {
            Some(common) if last_step_fits && ty != Type::Bool => Counting::Plain(common),
            _ if is_long(ty.range()) && is_long(limit) && is_long(step) => Counting::Wide,
            _ => Counting::Trips,
        }
    }

    fn of(&self, expr: &Expr) -> Range {
        let ty = expr.ty();
        let exact = match expr {
            Expr::Const(value) => value.as_int().map(|value| (value, value)),
            Expr::Var(var, _) => self.0.get(var).copied(),
            Expr::Cast(_, inner) if inner.ty().is_integer() => {
                Some(self.of(inner)).filter(|&range| clamped(range, ty) == range)
            }
            Expr::Select(_, a, b) => {
                let (a, b) = (self.of(a), self.of(b));
                Some((a.0.min(b.0), a.1.max(b.1)))
            }
            Expr::Binary(op, a, b) if !op.is_comparison() => combined(*op, self.of(a), self.of(b)),
            Expr::Intrinsic(Intrinsic::ThreadIndex(dim), ..) => Some((0, i128::from(MAX_BLOCK[*dim as usize]) - 1)),
            Expr::Intrinsic(Intrinsic::BlockIndex(dim), ..) => Some((0, i128::from(MAX_GRID[*dim as usize]) - 1)),
            Expr::Intrinsic(Intrinsic::BlockSize(dim), ..) => Some((1, MAX_BLOCK[*dim as usize].into())),
            Expr::Intrinsic(Intrinsic::GridSize(dim), ..) => Some((1, MAX_GRID[*dim as usize].into())),
            _ => None,
        };
        // Signed arithmetic does not overflow. Unsigned arithmetic may wrap to anything.
        let is_kept = |&range: &Range| matches!(ty, Type::I32 | Type::I64) || clamped(range, ty) == range;
        exact.filter(is_kept).map_or(ty.range(), |range| clamped(range, ty))
    }
}

fn clamped(range: Range, ty: Type) -> Range {
    let (least, greatest) = ty.range();
    (range.0.clamp(least, greatest), range.1.clamp(least, greatest))
}

fn combined(op: BinaryOp, a: Range, b: Range) -> Option<Range> {
    let corners = |of: fn(i128, i128) -> i128| {
        let corners = [of(a.0, b.0), of(a.0, b.1), of(a.1, b.0), of(a.1, b.1)];
        corners.into_iter().min().zip(corners.into_iter().max())
    };
    match op {
        BinaryOp::Add => corners(i128::saturating_add),
        BinaryOp::Sub => corners(i128::saturating_sub),
        BinaryOp::Mul => corners(i128::saturating_mul),
        BinaryOp::Min => corners(i128::min),
        BinaryOp::Max => corners(i128::max),
        BinaryOp::Div if b.0 > 0 => corners(i128::saturating_div),
        BinaryOp::Rem if b.0 > 0 => Some((if a.0 < 0 { 1 - b.1 } else { 0 }, b.1 - 1)),
        _ => None,
    }
}
