//! The values of a counter as an interval of mathematical integers, with proofs about such intervals.

use crate::analysis::context::Context;
use crate::analysis::effects::{may_fault, read_by};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, For, Type, VarId};
use crate::normalize::count_loops::finished_trips;

/// How many simpler spellings of a bound are tried.
const MOST_CANDIDATES: usize = 24;

#[derive(Clone, PartialEq)]
pub struct Interval {
    pub first: Poly,
    /// One past the last.
    pub end: Poly,
}

/// Whether the loop's bounds are arithmetic that may be redone, in another place or another form.
pub fn has_plain_bounds(counted: &For, context: &Context) -> bool {
    let is_plain = |bound: &Expr| !bound.has_load() && (!may_fault(bound) || context.is_given(bound));
    matches!(counted.start.ty(), Type::I32 | Type::I64)
        && counted.limit.ty() != Type::U64
        && [&counted.start, &counted.limit, &counted.step].into_iter().all(is_plain)
}

impl Interval {
    /// The values of a loop that counts up by 1.
    pub fn of(counted: &For, context: &Context) -> Option<Self> {
        let is_unit = counted.step.as_int() == Some(1) && !counted.descending;
        (is_unit && has_plain_bounds(counted, context)).then(|| Self::spanned_by(counted, context))
    }

    /// The values that lie between a loop's start and its limit, whatever its step.
    pub fn spanned_by(counted: &For, context: &Context) -> Self {
        let [start, limit] = [&counted.start, &counted.limit].map(|bound| exact(bound, context));
        let inclusive = i128::from(counted.inclusive);
        match counted.descending {
            false => Self { first: start, end: limit + inclusive },
            true => Self { first: limit + 1 - inclusive, end: start + 1 },
        }
    }

    /// The values from a loop's start up to the one at which it stops.
    pub fn stepped_over(counted: &For, context: &Context) -> Self {
        let start = exact(&counted.start, context);
        let distance = exact(&finished_trips(counted, &counted.body), context) * exact(&counted.step, context);
        match counted.descending {
            false => Self { end: start.clone() + distance, first: start },
            true => Self { first: start.clone() + 1 - distance, end: start + 1 },
        }
    }

    pub fn length(&self) -> Poly {
        self.end.clone() - self.first.clone()
    }

    pub fn shifted(&self, by: &Poly) -> Self {
        Self { first: self.first.clone() + by.clone(), end: self.end.clone() + by.clone() }
    }

    pub fn negated(&self) -> Self {
        Self { first: -self.end.clone() + 1, end: -self.first.clone() + 1 }
    }

    pub fn reads(&self, test: &impl Fn(VarId) -> bool) -> bool {
        self.first.reads(test) || self.end.reads(test)
    }

    pub fn is_empty(&self) -> Expr {
        at_most(&self.end, &self.first)
    }

    pub fn contains(&self, value: &Poly) -> Expr {
        at_most(&self.first, value).and(at_most(&(value.clone() + 1), &self.end))
    }

    pub fn is_same(&self, other: &Self, context: &Context) -> bool {
        let has_same_ends = equal(&self.first, &other.first).and(equal(&self.end, &other.end));
        self == other || holds(&has_same_ends.or(self.is_empty().and(other.is_empty())), context)
    }

    pub fn is_as_long(&self, other: &Self, context: &Context) -> bool {
        self.is_same(&other.shifted(&(self.first.clone() - other.first.clone())), context)
    }

    /// The same values between the simplest bounds that are parts of these, or among the hints.
    pub fn simplified(mut self, hints: &[Poly], context: &Context) -> Self {
        let firsts = simpler(&self.first, hints).into_iter().map(|first| Self { first, end: self.end.clone() });
        self = firsts.into_iter().find(|it| it.is_same(&self, context)).unwrap_or(self.clone());
        let ends = simpler(&self.end, hints).into_iter().map(|end| Self { first: self.first.clone(), end });
        ends.into_iter().find(|it| it.is_same(&self, context)).unwrap_or(self.clone())
    }

    /// Whether a counter of this type can take all the values.
    pub fn fits(&self, ty: Type, context: &Context) -> bool {
        ty == Type::I64 || (context.fits(&self.first, ty) && context.fits(&self.end.clone().max_with(&self.first), ty))
    }

    /// The loop over these values instead of its own, unless its counter cannot start there.
    pub fn as_loop(&self, like: &For, body: Block, context: &Context) -> Option<For> {
        let ty = like.start.ty();
        let (start, limit) = (narrowest(&self.first, context), narrowest(&self.end, context));
        ty.holds(start.ty()).then_some(())?;
        Some(For {
            start: start.cast(ty),
            limit,
            step: Expr::i32(1),
            descending: false,
            inclusive: false,
            body,
            ..*like
        })
    }
}

pub trait Extremes {
    fn min_with(self, other: &Poly) -> Poly;
    fn max_with(self, other: &Poly) -> Poly;
}

impl Extremes for Poly {
    fn min_with(self, other: &Poly) -> Poly {
        match (self.clone() - other.clone()).as_constant() {
            Some(lead) => self - lead.max(0),
            None => Poly::of(&self.to_expr(Type::I64).least(other.to_expr(Type::I64))),
        }
    }

    fn max_with(self, other: &Poly) -> Poly {
        match (self.clone() - other.clone()).as_constant() {
            Some(lead) => self - lead.min(0),
            None => Poly::of(&self.to_expr(Type::I64).greatest(other.to_expr(Type::I64))),
        }
    }
}

pub fn at_most(a: &Poly, b: &Poly) -> Expr {
    (b.clone() - a.clone()).not_negative(Type::I64)
}

pub fn equal(a: &Poly, b: &Poly) -> Expr {
    (a.clone() - b.clone()).to_expr(Type::I64).equals(0)
}

pub fn iff(a: &Expr, b: &Expr) -> Expr {
    a.clone().and(b).or((!a.clone()).and(!b.clone()))
}

pub fn holds(condition: &Expr, context: &Context) -> bool {
    !condition.is_false() && context.proves(condition)
}

/// The value of an integer expression, with masks, shifts and harmless conversions turned into arithmetic.
pub fn exact(expr: &Expr, context: &Context) -> Poly {
    Poly::of(&arithmetic(expr, context))
}

/// The condition with its comparisons of integers in the terms of [`exact`].
pub fn exact_test(test: &Expr, context: &Context) -> Expr {
    match test {
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
            Expr::binary(*op, exact_test(a, context), exact_test(b, context))
        }
        Expr::Binary(op, a, b) if op.is_comparison() && Type::I64.holds(a.ty()) => {
            Expr::binary(*op, arithmetic(a, context), arithmetic(b, context))
        }
        Expr::Unary(_, inner) => !exact_test(inner, context),
        _ => test.clone(),
    }
}

fn arithmetic(expr: &Expr, context: &Context) -> Expr {
    use BinaryOp::*;
    let (part, is_signed) = (|part: &Expr| arithmetic(part, context), expr.ty().is_signed_integer());
    let if_it_fits = |value: Expr| {
        let fits = expr.ty() == Type::I64 || context.fits(&Poly::of(&value), expr.ty());
        if fits { value } else { expr.widened() }
    };
    match expr {
        Expr::Cast(_, inner) if inner.ty() == Type::Bool => {
            exact_test(inner, context).select(Expr::int(Type::I64, 1), Expr::int(Type::I64, 0))
        }
        Expr::Cast(ty, inner) if ty.holds(inner.ty()) => part(inner),
        Expr::Cast(_, inner) if inner.ty().is_signed_integer() && is_signed => if_it_fits(part(inner)),
        Expr::Binary(op @ (Add | Sub | Mul | Div | Rem | Min | Max), a, b) if is_signed => {
            Expr::binary(*op, part(a), part(b))
        }
        Expr::Binary(Shl, a, b) if is_signed && b.as_int().is_some_and(|by| (0..16).contains(&by)) => {
            if_it_fits(part(a) * (1i128 << b.as_int().unwrap_or(0)))
        }
        Expr::Binary(BitAnd, a, b) if is_signed && b.as_int().is_some_and(|mask| mask < 0 && !mask & -mask == 0) => {
            part(a) - Expr::binary(BitAnd, part(a), Expr::int(Type::I64, !b.as_int().unwrap_or(0)))
        }
        Expr::Select(test, a, b) if is_signed => exact_test(test, context).select(part(a), part(b)),
        _ => expr.widened(),
    }
}

/// The polynomial as an `int` where it surely is one, as a user would have written it, and else as an `I64`.
pub fn narrowest(poly: &Poly, context: &Context) -> Expr {
    let is_variable = |atom: &Expr| matches!(atom, Expr::Var(_, Type::I32)) && *poly == Poly::atom(atom.clone());
    if !poly.atoms().any(is_variable) && !context.fits(poly, Type::I32) {
        return poly.to_expr(Type::I64);
    }
    let narrowed = poly.map_atoms(&|atom| match atom {
        Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max | BinaryOp::Div | BinaryOp::Rem), a, b)
            if atom.ty() == Type::I64 =>
        {
            let [a, b] = [a, b].map(|side| narrowest(&Poly::of(side), context));
            Poly::of(&if a.ty() == b.ty() { Expr::binary(*op, a, b) } else { atom.clone() })
        }
        _ => Poly::atom(atom.clone()),
    });
    narrowed.to_expr(Type::I32)
}

/// The values that a bound may stand for, if one side of each minimum, maximum or choice in it always wins.
pub fn alternatives(bound: &Poly) -> Vec<Poly> {
    let mut found = vec![bound.clone()];
    let mut at = 0;
    while at < found.len() && found.len() < MOST_CANDIDATES {
        let poly = found[at].clone();
        for atom in poly.atoms() {
            if let Expr::Binary(BinaryOp::Min | BinaryOp::Max, a, b) | Expr::Select(_, a, b) = atom {
                for side in [a, b] {
                    let chosen = poly.map_atoms(&|it| if it == atom { Poly::of(side) } else { Poly::atom(it.clone()) });
                    found.extend((!found.contains(&chosen)).then_some(chosen));
                }
            }
        }
        at += 1;
    }
    found
}

pub fn size(poly: &Poly) -> usize {
    poly.atoms().map(Expr::node_count).sum()
}

/// Simpler bounds that may equal this one, the simplest first.
fn simpler(bound: &Poly, hints: &[Poly]) -> Vec<Poly> {
    let mut found = [hints, &alternatives(bound)].concat();
    let whole = bound.to_expr(Type::I64);
    if read_by(&whole).len() <= 2 {
        whole.walk(&mut |node| {
            if matches!(node, Expr::Var(_, ty) if ty.is_integer()) {
                found.extend([0, -1, 1].map(|shift| Poly::of(node) + shift));
            }
        });
    }
    found.retain(|it| size(it) < size(bound));
    found.sort_by_key(|it| (size(it), it.constant_term().abs(), it.clone()));
    found.dedup();
    found.truncate(MOST_CANDIDATES);
    found
}
