//! Shifts and reverses counters, so that subscripts are as plain as they can be.

use super::interval::{Interval, has_plain_bounds};
use super::lift::lift;
use super::narrow::narrowed;
use super::reorder::{accesses, is_short};
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::with_counter;
use crate::analysis::context::Context;
use crate::analysis::effects::changed_outside;
use crate::analysis::poly::Poly;
use crate::analysis::survey::each_access;
use crate::ir::{BinaryOp, Expr, For, Stmt, Type, Visit};
use crate::normalize::passes::Rewriter;

/// The subscripts that the counter moves, each as its factor and the rest, unless one is not linear in it.
fn moved_subscripts(counted: &For) -> Option<Vec<(Poly, Poly)>> {
    let subscripts = accesses(&counted.body).into_iter().flat_map(|it| &it.subscripts);
    let moved = subscripts.filter(|it| it.mentions(counted.counter) && !it.has_load());
    moved
        .map(|it| Poly::of(it).linear_in(&counted.counter_value()))
        .collect::<Option<Vec<_>>>()
        .filter(|it| !it.is_empty())
}

/// The loop with a new counter that starts at 0, where the old one has the first of the values or the last.
fn from_zero(
    counted: &For,
    values: &Interval,
    is_reversed: bool,
    context: &Context,
    rewriter: &mut Rewriter,
) -> Option<For> {
    let steps = Interval { first: 0.into(), end: values.length() }.simplified(&[], context);
    let counter = rewriter.vars.add(rewriter.vars[counted.counter].clone());
    if !steps.fits(counted.start.ty(), context) {
        rewriter.vars[counter].ty = Type::I64;
    }
    let start = rewriter.vars.read(counter);
    let value =
        if is_reversed { values.end.clone() - 1 - Poly::of(&start) } else { values.first.clone() + Poly::of(&start) };
    let body = with_counter(&counted.body, counted.counter, &value);
    steps.as_loop(&For { counter, start, ..counted.header() }, body, context)
}

/// A second counter that keeps step with `i += 4` has become `i / 4 * 4`, which is `i`.
pub fn cancel_steps(block: &[Stmt], at: usize, context: &Context, _: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| has_plain_bounds(it, context))?;
    let step = counted.step.as_int().filter(|&step| step > 1)?;
    let moved = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
    let counts_steps = |it: &&Expr| matches!(it, Expr::Binary(BinaryOp::Div, a, b) if b.as_int() == Some(step) && Poly::of(a) == moved);
    let (mut body, mut found) = (counted.body.clone(), false);
    each_access(&mut body, context, &mut |access, _, _| {
        for subscript in &mut access.subscripts {
            let whole = Poly::of(subscript);
            let Some(steps) = whole.atoms().find(counts_steps) else { continue };
            let (factor, rest) = whole.divided_by(&(Poly::atom(steps.clone()) * step));
            if !factor.is_zero() {
                (*subscript, found) = ((factor * moved.clone() + rest).to_expr(Type::I64), true);
            }
        }
    });
    found.then(|| Edit::replace(at, vec![counted.around(body).into()]))
}

/// Makes a loop count up and walk its arrays forwards, where that keeps its order or its order does not matter.
pub fn count_up(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| it.step.as_int() == Some(1))?;
    let falls = |(factor, _): &(Poly, Poly)| !factor.is_zero() && factor.terms().all(|(_, value)| value < 0);
    let is_reversed = moved_subscripts(counted).is_some_and(|all| all.iter().all(falls));
    ((is_reversed || counted.descending) && has_plain_bounds(counted, context)).then_some(())?;
    (is_reversed && counted.descending || rewriter.unordered(counted, context)?.guards.is_empty()).then_some(())?;
    let values = Interval::spanned_by(counted, context).simplified(&[], context);
    let rising = match is_reversed {
        true => from_zero(counted, &values, true, context, rewriter)?,
        false => values.as_loop(counted, counted.body.clone(), context)?,
    };
    Some(Edit::replace(at, vec![rising.into()]))
}

/// Starts a loop at 0 if each subscript takes its start off again, or if it reads a window that an outer loop moves.
pub fn count_from_zero(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| it.start.as_int() != Some(0))?;
    let (subscripts, values) = (moved_subscripts(counted)?, Interval::of(counted, context)?);
    let is_plainer = match values.first.as_constant() {
        Some(first) => {
            let undoes = |(factor, rest): &(Poly, Poly)| {
                factor.terms().all(|(atoms, value)| rest.terms().any(|it| it == (atoms, -first * value)))
            };
            first != 0 && subscripts.iter().all(undoes)
        }
        None => {
            let is_moved = |stmt: &Stmt| matches!(stmt, Stmt::Store(to, _) if to.subscripts.iter().any(|it| it.mentions(counted.counter)));
            !context.is_given_poly(&values.first)
                && context.is_given_poly(&values.length())
                && !counted.body.any(&is_moved)
        }
    };
    is_plainer.then_some(())?;
    Some(Edit::replace(at, vec![from_zero(counted, &values, false, context, rewriter)?.into()]))
}

/// `for y, for r: if (…) out[y - r] += …` counts the elements of `out` instead, inside the loop over `r`.
pub fn gather_windows(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let outer = as_loop(&block[at]).filter(|it| it.body.any(&Stmt::is_loop) && !has_jumps(&it.body))?;
    let (written, mut taps) = (changed_outside(&outer.body), Vec::new());
    outer.body.walk(&mut |stmt| taps.extend(as_loop(stmt).filter(|it| is_short(it))));
    let cells = accesses(&outer.body).into_iter().filter(|it| written.contains(&it.array));
    let offsets = cells.flat_map(|it| &it.subscripts).map(|it| Poly::of(it) - Poly::of(&outer.counter_value()));
    let is_tap = |offset: &Poly, tap: &For| offset.degree() == 1 && offset.atoms().all(|it| *it == tap.counter_value());
    let tap = offsets
        .into_iter()
        .find_map(|offset| taps.iter().find(|tap| is_tap(&offset, tap)).map(|tap| (tap.counter, offset)));
    let (tap, offset) = tap.filter(|_| outer.body.any(&|stmt| matches!(stmt, Stmt::If(..))))?;

    let lifted = lift(&block[at..=at], context, &|it, _| it.counter == tap, rewriter)?;
    lifted.check(context, rewriter)?.guards.is_empty().then_some(())?;
    let (taps, inside) = (&lifted.counted, context.inside(&lifted.counted));
    let inner = narrowed(as_loop(&taps.body[0])?, &inside, &|var| var == taps.counter || context.is_argument(var))?;
    let values = Interval::of(&inner, &inside)?;
    let cells = values.shifted(&offset.with_value(tap, &Poly::of(&taps.counter_value())));
    (!cells.reads(&|var| var == taps.counter) && !cells.first.atoms().any(Expr::has_load)).then_some(())?;
    let gathered = from_zero(&inner, &values, false, &inside, rewriter)?;
    Some(Edit::replace(at, vec![taps.around(vec![gathered.into()]).into()]))
}
