//! Finds the counted loops in a loop whose counters the programmer moves by hand.

use super::interval::{Extremes, Interval, alternatives, at_most, equal, exact, holds, narrowest};
use super::rule::{Edit, as_loop, has_jumps, is_declaration, value_before};
use super::substitute::with_counter;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, may_fault};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, Unroll, VarId, Visit};
use crate::normalize::passes::Rewriter;
use std::collections::BTreeMap;

/// A larger value is not followed through the body.
const MOST_NODES: usize = 64;

/// `while (at < n) { …; at += min(64, n - at); }` counts in steps of 64, since only the last step is shorter.
pub fn count_chunks(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let Stmt::While { source, condition: Expr::Binary(op, a, b), body } = &block[at] else { return None };
    let is_plain = |it: &Expr| matches!(it.ty(), Type::I32 | Type::I64) && !it.has_load() && !may_fault(it);
    (is_plain(a) && is_plain(b) && !has_jumps(body)).then_some(())?;
    let gap = Poly::of(b) - Poly::of(a);
    let left = match op {
        BinaryOp::Lt => gap,
        BinaryOp::Le => gap + 1,
        BinaryOp::Gt => -gap,
        BinaryOp::Ge => -gap + 1,
        _ => return None,
    };
    let (varying, inside) = (changed(body), context.repeating(body).assuming(&at_most(&1.into(), &left)));
    let mut next = values_after(body, &is_plain);
    next.retain(|var, _| changed_outside(body).contains(var));
    let moves = next.iter().map(|(&var, it)| (var, exact(it, &inside) - Poly::of(&rewriter.vars.read(var))));
    let moves: Vec<_> = moves.collect();

    let (_, leading) = moves.iter().find(|(var, _)| left.mentions(*var))?;
    let width = alternatives(leading).iter().find_map(|it| it.as_constant().map(i128::abs).filter(|&it| it > 1))?;
    let taken = left.clone().min_with(&width.into());
    let sign = |moved: &Poly| [1, -1].into_iter().find(|&it| holds(&equal(moved, &(taken.clone() * it)), &inside));
    let signs: Vec<_> = moves.iter().filter_map(|(var, moved)| Some((*var, sign(moved)?))).collect();
    let stepped =
        |left: Poly, &(var, sign): &(VarId, i128)| left.with_value(var, &(Poly::of(&rewriter.vars.read(var)) + sign));
    let is_other = |var| varying.contains(&var) && signs.iter().all(|it| it.0 != var);
    let is_linear = left.atoms().all(|it| matches!(it, Expr::Var(..)) || !it.reads(&|var| varying.contains(&var)));
    let shrinks = is_linear && signs.iter().fold(left.clone(), stepped) == left.clone() - 1;
    (shrinks && !left.reads(&is_other) && i32::try_from(width).is_ok()).then_some(())?;

    let (mut before, mut starts, mut whole) = (Block::new(), Vec::new(), left);
    for (var, sign) in signs {
        let first = value_before(block, at, var).map_or_else(
            || {
                let copy = rewriter.vars.add(rewriter.vars[var].clone());
                before.extend([Stmt::Declare(copy), Stmt::Assign(copy, rewriter.vars.read(var))]);
                Poly::of(&rewriter.vars.read(copy))
            },
            Poly::constant,
        );
        whole = whole.with_value(var, &first);
        starts.push((var, sign, first));
    }
    let limit = narrowest(&whole, context);
    let counter = rewriter.vars.scalar(rewriter.vars[starts[0].0].name.clone(), limit.ty());
    let done = Poly::of(&rewriter.vars.read(counter));
    let set = |(var, sign, first): (VarId, i128, Poly)| {
        let ty = rewriter.vars[var].ty;
        let wide = if limit.ty() == ty { ty } else { Type::I64 };
        Stmt::Assign(var, (first + done.clone() * sign).to_expr(wide).cast(ty))
    };
    let body = starts.into_iter().map(set).chain(body.iter().cloned()).collect();
    let (start, step, unroll) = (Expr::int(limit.ty(), 0), Expr::i32(width), Unroll::Default);
    let counted =
        For { source: *source, counter, start, limit, step, descending: false, inclusive: false, unroll, body };
    Some(Edit::replace(at, [before, vec![counted.into()]].concat()))
}

/// The values that scalars have after the statements, in terms of those before, where both are plain.
fn values_after(body: &[Stmt], is_plain: &dyn Fn(&Expr) -> bool) -> BTreeMap<VarId, Expr> {
    let mut values = BTreeMap::<VarId, Option<Expr>>::new();
    for stmt in body {
        let value =
            stmt.as_write().filter(|(place, value)| !place.has_load() && is_plain(value)).and_then(|(_, value)| {
                let (mut value, mut is_known) = (value.clone(), true);
                value.rewrite(&mut |node| match node.variable().and_then(|var| values.get(&var)) {
                    Some(Some(known)) => *node = known.clone(),
                    Some(None) => is_known = false,
                    None => {}
                });
                (is_known && value.node_count() <= MOST_NODES).then_some(value)
            });
        values.extend(changed(stmt.stmts()).into_iter().map(|var| (var, value.clone())));
    }
    values.into_iter().filter_map(|(var, value)| Some((var, value?))).collect()
}

/// A loop over `n * m` that ends with `if (++j == m) { j = 0; … }` is a loop over `n` around one over `m`.
pub fn split_carries(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let whole =
        as_loop(&block[at]).filter(|it| matches!(it.body.last(), Some(Stmt::If(..))) && !has_jumps(&it.body))?;
    let (mut outer, mut widths) = (whole.clone(), Vec::new());
    while let Some((rows, width)) =
        split_at_carry(&outer, &|var| value_before(block, at, var) == Some(0), context, rewriter)
    {
        outer = rows;
        widths.push(width);
    }
    let length = Interval::of(whole, context).filter(|_| !widths.is_empty())?.length();
    let are_positive = |ty| Expr::all(widths.iter().map(|width| (width.clone() - 1).not_negative(ty)));
    let is_idle = (-length).not_negative(Type::Size);
    rewriter.assume_here(whole, are_positive(Type::Size).or(is_idle), context, "the sizes must not be negative");
    Some(Edit::replace(at, Stmt::when(are_positive(Type::I64), vec![outer.into()])))
}

/// The outer loop, and the inner one's length.
fn split_at_carry(
    counted: &For,
    starts_at_zero: &dyn Fn(VarId) -> bool,
    context: &Context,
    rewriter: &mut Rewriter,
) -> Option<(For, Poly)> {
    let [front @ .., Stmt::Assign(digit, stepped), Stmt::If(Expr::Binary(op, a, b), carry, none)] = &counted.body[..]
    else {
        return None;
    };
    let (own, values) = (rewriter.vars.read(*digit), Interval::of(counted, context)?);
    let reset = carry.iter().rposition(|stmt| changed(stmt.stmts()).contains(digit))?;
    let width = Poly::of(b);
    let (rows, rest) = values.length().divided_by(&width);
    let is_carry = matches!(op, BinaryOp::Eq | BinaryOp::Ge)
        && matches!(own.ty(), Type::I32 | Type::I64)
        && (**a == own && Poly::of(stepped) == Poly::of(&own) + 1)
        && (carry[reset] == Stmt::Assign(*digit, Expr::int(own.ty(), 0)) && none.is_empty())
        && (starts_at_zero(*digit) && !changed(front).contains(digit))
        && (rest.is_zero() && !width.is_zero() && !may_fault(b))
        && [&width, &values.length()].iter().all(|it| context.is_given_poly(it));
    // The carry runs outside the inner loop, so it must not need what that declares.
    let is_own = |stmt: &Stmt| {
        is_declaration(stmt)
            && stmt
                .target()
                .is_some_and(|var| carry.any(&|it| it.exprs().any(|it| it.mentions(var)) || it.target() == Some(var)))
    };
    (is_carry && !front.iter().any(is_own)).then_some(())?;

    let [row, column] = [counted.counter, *digit].map(|like| rewriter.vars.add(rewriter.vars[like].clone()));
    let [row, column] =
        [row, column].map(|counter| For { counter, start: rewriter.vars.read(counter), ..counted.header() });
    let row_start = values.first + Poly::of(&row.start) * width.clone();
    let front = with_counter(front, counted.counter, &(row_start.clone() + Poly::of(&column.start)));
    let front = [vec![Stmt::Assign(*digit, column.start.clone())], front].concat();
    let inner = Interval { first: 0.into(), end: width.clone() }.as_loop(&column, front, context)?;
    let carry = with_counter(carry, counted.counter, &(row_start + width.clone() - 1));
    let body = [vec![inner.into(), Stmt::Assign(*digit, Expr::clone(b))], carry].concat();
    Some((Interval { first: 0.into(), end: rows }.as_loop(&row, body, context)?, width))
}
