//! Turns a table into a sequential loop over its diagonals, around a parallel loop over the cells of one.

use super::cells::{Table, hull, place};
use crate::analysis::context::Context;
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Block, Expr, For, Stmt, Storage, Type, Variables, Visit, relocate};

pub struct Diagonals {
    /// Declares the arrays in which the scalars of a row wait between steps.
    pub before: Block,
    /// A header.
    pub steps: For,
    pub cells: For,
}

pub fn diagonals(table: Table, skew: i128, context: &Context, vars: &mut Variables) -> Option<Diagonals> {
    let (Table { rows, columns, .. }, depth) = (&table, context.loops.len());
    let (mut before, mut cell, height) = (Block::new(), table.cell.clone(), trips(rows, Type::I64));
    for &scalar in &table.row_scalars {
        context.is_given(&height).then_some(())?;
        let (name, value) = (format!("{}_all", vars[scalar].name), vars.read(scalar));
        let array = vars.array(name, value.ty(), vec![height.clone()], Storage::Local);
        let element = Expr::Load(vars.element(array, vec![place(rows).to_expr(Type::I64)]));
        relocate(&mut cell, &|node| (*node == value).then(|| element.clone()));
        before.push(Stmt::Declare(array));
    }

    // A triangle leaves out the first or the last diagonals of its table.
    let (inside, step) = (context.inside(rows), table.step(skew));
    let at_ends = || table.ends.iter().map(|end| step.with_value(columns.counter, end));
    let whole = (Poly::span(rows) - 1) * skew + Poly::span(columns) - 1;
    let first = hull(at_ends().map(|it| -it), &inside, depth).map_or(Poly::default(), |it| -it).to_expr(Type::I64);
    let last = hull(at_ends(), &inside, depth).unwrap_or(whole).to_expr(Type::I64);
    let counter = vars.scalar("diagonal", Type::I64);
    let limit = rows.is_entered().and(columns.is_entered()).select(last, &first - 1);
    let steps =
        For { counter, start: first.greatest(0), limit, descending: false, inclusive: true, ..columns.header() };

    let diagonal = Poly::of(&steps.counter_value());
    let row_at = |place: Expr| Poly::of(&rows.start) + Poly::of(&place) * rows.direction();
    let lowest = (diagonal.clone() - Poly::span(columns) + skew).to_expr(Type::I64).greatest(0) / skew;
    let highest = (steps.counter_value() / skew).least((Poly::span(rows) - 1).to_expr(Type::I64));
    let column = Poly::of(&columns.start) + (diagonal - place(rows) * skew) * columns.direction();
    let (old, new) = (columns.counter_value(), column.to_expr(Type::I64).fitting(columns.start.ty()));
    cell.rewrite_exprs(&mut |node| {
        if *node == old {
            *node = new.clone();
        }
    });
    let (start, limit) =
        (row_at(lowest).to_expr(Type::I64).fitting(rows.start.ty()), row_at(highest).to_expr(Type::I64));
    Some(Diagonals { before, steps, cells: For { start, limit, inclusive: true, ..rows.around(cell) } })
}
