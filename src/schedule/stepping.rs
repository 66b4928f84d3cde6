//! Finds the sequential loops whose steps each store many elements in parallel, as the time loop of one image does.
//!
//! A few rows with such a loop inside would keep only a few blocks busy.

use super::constant_trips;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed_outside, escapes};
use crate::analysis::poly::{Poly, trips};
use crate::analysis::survey::{Occurrence, survey};
use crate::analysis::verdict::classify;
use crate::ir::{Expr, For, Stmt, Storage, Type, Variables, Visit};

/// This many rows fill a device with a block for each.
pub const MANY_ROWS: i32 = 256;
/// Counts stop here, so that their products fit.
const MOST: i32 = 1 << 24;

/// How many iterations the loops have, as an `I64`.
pub fn row_count(loops: &[For]) -> Expr {
    capped_product(loops.iter().map(|it| trips(it, Type::I64)))
}

fn capped_product(factors: impl IntoIterator<Item = Expr>) -> Expr {
    factors.into_iter().fold(Expr::int(Type::I64, 1), |all, factor| (all * factor.least(MOST)).least(MOST))
}

/// About how many elements a step touches of one array, as an `I64` of the arguments, if the statement is such a loop.
pub fn cells_per_step(stmt: &Stmt, context: &Context, vars: &Variables) -> Option<Expr> {
    let body = stmt.blocks().next().filter(|body| stmt.is_loop() && body.any(&is_long))?;
    let written = changed_outside(body);
    if let Stmt::For(counted) = stmt {
        (may_carry(counted) && classify(counted, context, vars, false).is_err()).then_some(())?;
    }
    let depth = context.loops.len() + usize::from(matches!(stmt, Stmt::For(_)));
    let (accesses, mut counts) = (survey(stmt.stmts(), context, &|_| true), Vec::new());
    let is_state = |it: &&Occurrence| it.is_write && written.contains(&it.access.array);
    accesses.iter().filter(is_state).find_map(|store| cells(store, depth, vars))?;
    for count in accesses.iter().filter_map(|access| cells(access, depth, vars)) {
        counts.extend((!counts.contains(&count)).then_some(count));
    }
    let inside = context.in_blocks(stmt).pop()?;
    let is_wide = |inner: &Stmt| matches!(inner, Stmt::For(it) if classify(it, &inside, vars, false).is_ok());
    counts.into_iter().reduce(Expr::greatest).filter(|_| body.any(&|it| is_long(it) && is_wide(it)))
}

fn is_long(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For(it) if constant_trips(it).is_none_or(|count| count > 1024))
}

/// A quick test that spares most parallel loops the analysis.
pub fn may_carry(counted: &For) -> bool {
    let mut loads = Vec::new();
    counted.body.walk_exprs(&mut |node| loads.extend(if let Expr::Load(it) = node { Some(it) } else { None }));
    !escapes(&counted.body).is_empty()
        || counted.body.any(&|stmt| {
            let Stmt::Store(cell, _) = stmt else { return false };
            !cell.subscripts.iter().any(|it| it.mentions(counted.counter))
                || loads.iter().any(|load| load.array == cell.array && *load != cell)
        })
}

/// The part of its array that the loops from `depth` inwards take an access through.
fn cells(Occurrence { access, context, .. }: &Occurrence, depth: usize, vars: &Variables) -> Option<Expr> {
    let array = &vars[access.array];
    let longest = |counted: &For| {
        let bound = context.greatest(&Poly::span(counted), 0)?.bound;
        context.is_given_poly(&bound).then(|| bound.to_expr(Type::I64).greatest(0))
    };
    let mut factors = Vec::new();
    for (subscript, extent) in access.subscripts.iter().zip(&array.extents) {
        let moving: Vec<_> = context.loops.iter().skip(depth).filter(|it| subscript.mentions(it.counter)).collect();
        let known: Vec<_> = moving.iter().filter_map(|it| longest(it)).collect();
        let is_own = array.extents.len() > 1 || array.storage == Storage::Local;
        let stands_in = known.is_empty() && !moving.is_empty() && is_own && !matches!(extent, Expr::Length(_));
        factors.extend((stands_in && context.is_given(extent)).then(|| extent.widened().greatest(0)));
        factors.extend(known);
    }
    Some(capped_product(factors)).filter(|count| count.as_int().is_none_or(|it| it > 1024))
}
