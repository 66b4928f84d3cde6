//! Measures rows and the work inside them, since a few large ones would keep only a few blocks busy.

use crate::analysis::context::Context;
use crate::analysis::effects::{changed_outside, declared, escapes, may_fault};
use crate::analysis::poly::{Poly, may_exceed, trips};
use crate::analysis::survey::{Occurrence, survey};
use crate::analysis::verdict::classify;
use crate::ir::{Expr, For, Stmt, Storage, Type, Variables, Visit};
use crate::nest::Band;
use std::collections::BTreeSet;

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

/// [`cells_touched`] for one step, if the loop is serial and has a wide loop inside that stores.
pub fn cells_per_step(counted: &For, context: &Context, vars: &Variables) -> Option<Expr> {
    (counted.body.any(&is_long) && may_carry(counted) && classify(counted, context, vars, false).is_err())
        .then_some(())?;
    let (inside, written) = (context.inside(counted), changed_outside(&counted.body));
    let stores = survey(&counted.body, &inside, &|it| written.contains(&it.array));
    stores.iter().filter(|it| it.is_write).find_map(|store| cells(store, inside.loops.len(), vars))?;
    let is_wide = |inner: &Stmt| matches!(inner, Stmt::For(it) if classify(it, &inside, vars, false).is_ok());
    cells_touched(&counted.body, &inside, vars).filter(|_| counted.body.any(&|it| is_long(it) && is_wide(it)))
}

/// About how many elements of one array the statements touch, as an `I64` of the arguments, unless they are few.
pub fn cells_touched(stmts: &[Stmt], context: &Context, vars: &Variables) -> Option<Expr> {
    most_cells(&survey(stmts, context, &|_| true), context, vars)
}

/// The same for what a row has to itself in one piece, and for the rest, which rows that run together share.
pub fn cells_of_row(band: &Band, vars: &Variables) -> [Option<Expr>; 2] {
    let (inside, private) = (band.context_inside(), declared(&band.body));
    let is_own = |Occurrence { access, .. }: &Occurrence| {
        let outer = &access.subscripts[..(access.subscripts.len() - 1).max(1)];
        private.contains(&access.array) || band.loops.iter().all(|row| outer.iter().any(|it| it.mentions(row.counter)))
    };
    let (own, shared): (Vec<_>, Vec<_>) = survey(&band.body, &inside, &|_| true).into_iter().partition(is_own);
    [own, shared].map(|accesses| most_cells(&accesses, &inside, vars))
}

fn most_cells(accesses: &[Occurrence], context: &Context, vars: &Variables) -> Option<Expr> {
    let counts: BTreeSet<_> = accesses.iter().filter_map(|it| cells(it, context.loops.len(), vars)).collect();
    counts.into_iter().filter(|it| !may_fault(it)).reduce(Expr::greatest)
}

fn is_long(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For(it) if may_exceed(it, 1024))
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
