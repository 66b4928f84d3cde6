//! Splits a loop's range into before, at and after the one iteration that conflicts with the others.
//!
//! That is an iteration whose element all others read, one that a test singles out, or the middle of a loop that reads
//! its array from the other end. The iterations stay in their order.

use super::{Enabler, Freedom, Place};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, escapes, may_fault};
use crate::analysis::poly::Poly;
use crate::analysis::survey::{each_operand, each_stmt, survey};
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, Variables, Visit, renew};
use crate::normalize::{fold, structure};
use crate::schedule::sizes_array_inside;

const MOST_CANDIDATES: usize = 4;
/// A loop may have two such iterations, as when it exchanges two rows.
const MOST_LEVELS: usize = 2;

pub fn split_range(enabler: &mut Enabler, counted: &For, place: &Place, old: Freedom) -> Option<Block> {
    let is_plain = counted.step.as_int() == Some(1) && matches!(counted.start.ty(), Type::I32 | Type::I64);
    let stays = escapes(&counted.body).is_empty() && !sizes_array_inside(&[counted.clone().into()], enabler.vars);
    (is_plain && stays && counted.limit.ty() != Type::U64).then_some(())?;
    let pivots = pivots(counted, &place.context);
    split_at_any(enabler, counted, &place.context, &pivots, old, MOST_LEVELS)
}

fn split_at_any(
    enabler: &mut Enabler,
    counted: &For,
    context: &Context,
    pivots: &[Poly],
    old: Freedom,
    levels: usize,
) -> Option<Block> {
    // One level is tried for each pivot before two are for any.
    let attempts = (1..=levels.min(pivots.len())).flat_map(|levels| (0..pivots.len()).map(move |at| (levels, at)));
    attempts.into_iter().find_map(|(levels, at)| {
        let ([front, back], middle) = parts(counted, &pivots[at], enabler.vars);
        let mut freed = |mut part: For| {
            if context.proves(&!part.is_entered()) {
                return Some(Block::new());
            }
            decide_tests(&mut part, context);
            match enabler.proposed(&part, context) < old {
                true => Some(vec![part.into()]),
                false => split_at_any(enabler, &part, context, &pivots[at + 1..], old, levels - 1),
            }
        };
        Some([freed(front)?, middle, freed(back)?].concat())
    })
}

/// The values of the counter that may be such an iteration.
pub fn pivots(counted: &For, context: &Context) -> Vec<Poly> {
    let (counter, varying, written) = (counted.counter_value(), changed(&counted.body), changed_outside(&counted.body));
    let linear = |expr: &Expr| {
        let (factor, rest) = Poly::of(expr).linear_in(&counter)?;
        (!factor.reads(&|var| varying.contains(&var))).then_some((factor, rest))
    };
    let mut found = Vec::new();
    let mut note = |(own, a): (Poly, Poly), (other, b): (Poly, Poly)| {
        // Inner counters cancel, or else leave a remainder within a row.
        let gap = (b - a).filtered(|atoms, _| !atoms.iter().any(|atom| atom.reads(&|var| varying.contains(&var))));
        let (steps, is_mirrored) = (gap.divided_by(&own).0, (own.clone() + other.clone()).is_zero());
        let pivot = if is_mirrored { Poly::of(&(steps.to_expr(Type::I64) / 2)) } else { steps };
        let is_usable = !pivot.atoms().any(|atom| atom.has_load() || may_fault(atom));
        if !own.is_zero() && (other.is_zero() || is_mirrored) && is_usable && !found.contains(&pivot) {
            found.push(pivot);
        }
    };
    let occurrences = survey(&counted.body, &context.inside(counted), &|access| written.contains(&access.array));
    for write in occurrences.iter().filter(|it| it.is_write) {
        for other in occurrences.iter().filter(|it| it.access.array == write.access.array) {
            let pairs = write.access.subscripts.iter().zip(&other.access.subscripts);
            for (a, b) in pairs.filter_map(|(a, b)| linear(a).zip(linear(b))) {
                if a.0.is_zero() { note(b, a) } else { note(a, b) }
            }
        }
    }
    counted.body.walk_exprs(&mut |node| {
        if let Expr::Binary(BinaryOp::Eq | BinaryOp::Ne, a, b) = node
            && a.ty().is_signed_integer()
            && !node.reads(&|var| varying.contains(&var))
            && let Some(gap) = linear(&Expr::Binary(BinaryOp::Sub, a.clone(), b.clone()))
        {
            note(gap, Default::default());
        }
    });
    found.truncate(MOST_CANDIDATES);
    found
}

/// The loops before and after the pivot, and its own iteration.
fn parts(counted: &For, pivot: &Poly, vars: &mut Variables) -> ([For; 2], Block) {
    let (ty, wide) = (counted.start.ty(), |poly: Poly| poly.to_expr(Type::I64));
    let (start, at) = (counted.start.widened(), wide(pivot.clone()));
    let end = wide(Poly::of(&counted.start) + Poly::span(counted) * counted.direction());
    let [nearer, farther] =
        if counted.descending { [BinaryOp::Max, BinaryOp::Min] } else { [BinaryOp::Min, BinaryOp::Max] };
    let front = For { limit: Expr::binary(nearer, end.clone(), at.clone()), inclusive: false, ..counted.clone() };
    let next = Expr::binary(nearer, end, wide(pivot.clone() + counted.direction()));
    let back = For { start: Expr::binary(farther, start.clone(), next).fitting(ty), ..counted.clone() };

    let has_started = if counted.descending { at.clone().at_most(start) } else { at.clone().at_least(start) };
    let value =
        if pivot.atoms().all(|atom| atom.ty() == ty) && !pivot.is_wide() { pivot.to_expr(ty) } else { at.clone() };
    let (value, mut body) = (value.fitting(ty), counted.body.clone());
    body.rewrite_exprs(&mut |node| if *node == counted.counter_value() { *node = value.clone() } else { fold(node) });
    structure(&mut body);
    let mut middle = Stmt::when(has_started.and(counted.admits(at)), body);
    // With no test around them, its variables would still exist in the loop that follows.
    let lasting: Vec<_> = middle.iter().filter_map(Stmt::declares).collect();
    renew(&mut middle, lasting, vars);
    ([front, back], middle)
}

/// Drops the tests of the counter for equality that the narrower range decides.
fn decide_tests(counted: &mut For, context: &Context) {
    fn decide(expr: &mut Expr, context: &Context, is_test: &dyn Fn(&Expr) -> bool) {
        each_operand(expr, context, &mut |operand, context| decide(operand, context, is_test));
        let holds = |outcome: &bool| context.proves(&if *outcome { expr.clone() } else { !expr.clone() });
        match [true, false].into_iter().filter(|_| is_test(expr)).find(holds) {
            Some(outcome) => *expr = Expr::bool(outcome),
            None => fold(expr),
        }
    }
    let (inside, counter) = (context.inside(counted), counted.counter);
    let is_test = |it: &Expr| {
        matches!(it, Expr::Binary(BinaryOp::Eq | BinaryOp::Ne, ..)) && it.mentions(counter) && !it.has_load()
    };
    each_stmt(&mut counted.body, &inside, &mut |stmt, context| {
        stmt.exprs_mut().for_each(|expr| decide(expr, context, &is_test));
    });
    structure(&mut counted.body);
}
