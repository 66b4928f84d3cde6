//! Counts a loop that takes its range in chunks, of which the last may be shorter.

use super::interval::{Extremes, alternatives, at_most, equal, exact, holds, narrowest};
use super::rule::{Edit, has_jumps, value_before};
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
