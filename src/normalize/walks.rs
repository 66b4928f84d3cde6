//! Writes what walking pointers leave behind as a programmer would with subscripts.

use crate::analysis::context::Context;
use crate::analysis::poly::Poly;
use crate::analysis::survey::{each_access, each_stmt};
use crate::ir::{BinaryOp, Block, Expr, For, Intrinsic, Stmt, Type, Variables, Visit};

/// Returns whether it changed anything.
pub fn straighten_walks(block: &mut Block, context: &Context, vars: &mut Variables) -> bool {
    let mut found = false;
    each_stmt(block, context, &mut |stmt, context| {
        if let Stmt::For(counted) = stmt
            && (walks_a_row(counted, context) || counts_what_is_left(counted))
        {
            count_from_zero(counted, vars);
            found = true;
        }
    });
    each_access(block, context, &mut |access, _, context| {
        for subscript in access.subscripts.iter_mut().filter(|it| it.ty() == Type::I64) {
            found |= simplify(subscript, context);
        }
    });
    found
}

/// `for (p = row; p < row + m; p++)`, where `row` moves by whole rows.
fn walks_a_row(counted: &For, context: &Context) -> bool {
    let is_row = |(factors, value): (&Vec<Expr>, i128)| {
        factors.iter().any(|it| !context.is_given(it)) && (factors.len() > 1 || value.abs() > 1)
    };
    counted.start.ty() == Type::I64
        && !counted.descending
        && !counted.start.has_load()
        && context.is_given_poly(&Poly::span(counted))
        && Poly::of(&counted.start).terms().any(is_row)
}

/// `while (left--) *out++ = ...`: the counter falls, and each subscript that follows it rises.
fn counts_what_is_left(counted: &For) -> bool {
    let (counter, mut slopes) = (counted.counter_value(), Vec::new());
    if !counted.descending
        || !counted.start.ty().is_signed_integer()
        || counted.step.as_int() != Some(1)
        || counted.start.has_load()
    {
        return false;
    }
    let mut note =
        |index: &Expr| slopes.extend(index.mentions(counted.counter).then(|| Poly::of(index).linear_in(&counter)));
    counted.body.walk(&mut |stmt| match stmt {
        Stmt::Store(access, _) => access.subscripts.iter().for_each(&mut note),
        Stmt::For(inner) => note(&inner.start),
        _ => {}
    });
    counted.body.walk_exprs(&mut |node| {
        if let Expr::Load(access) = node {
            access.subscripts.iter().for_each(&mut note);
        }
    });
    let is_negative = |(slope, _): &(Poly, Poly)| slope.terms().all(|(_, value)| value < 0);
    !slopes.is_empty() && slopes.iter().all(|slope| slope.as_ref().is_some_and(is_negative))
}

fn count_from_zero(counted: &mut For, vars: &mut Variables) {
    let span = Poly::span(counted);
    let is_int = match &span.terms().collect::<Vec<_>>()[..] {
        [(factors, 1)] => matches!(&factors[..], [only] if Type::I32.holds(only.ty())),
        _ => span.as_constant().is_some_and(|it| i32::try_from(it).is_ok()),
    };
    let ty = if is_int && counted.step.as_int() == Some(1) { Type::I32 } else { Type::I64 };
    let (old, new) = (counted.counter, vars.scalar(vars[counted.counter].name.clone(), ty));
    let value = (Poly::of(&counted.start) + Poly::of(&vars.read(new)) * counted.direction())
        .to_expr(Type::I64)
        .fitting(counted.start.ty());
    counted.body.rewrite(&mut |stmt| stmt.exprs_mut().for_each(|expr| *expr = expr.with_value(old, &value)));
    (counted.counter, counted.start, counted.limit) = (new, Expr::int(ty, 0), span.to_expr(ty));
    (counted.descending, counted.inclusive) = (false, false);
}

/// Cancels what a pointer's start and its steps have in common, and drops a `max(m, 0)` inside a loop over `m`.
fn simplify(subscript: &mut Expr, context: &Context) -> bool {
    let is_closed = |node: &Expr| matches!(node, Expr::Intrinsic(Intrinsic::Fitting, Type::I64, _));
    if !subscript.any(&is_closed) {
        return false;
    }
    let poly = Poly::of(subscript).map_atoms(&|atom| match atom {
        Expr::Binary(BinaryOp::Max, a, b) if b.as_int() == Some(0) && context.implies(&Poly::of(a)) => Poly::of(a),
        _ => Poly::atom(atom.clone()),
    });
    let is_int = poly.atoms().all(|atom| Type::I32.holds(atom.ty()))
        && poly.terms().all(|(_, value)| i32::try_from(value.abs()).is_ok());
    let simpler = poly.to_expr(if is_int { Type::I32 } else { Type::I64 });
    std::mem::replace(subscript, simpler) != *subscript
}
