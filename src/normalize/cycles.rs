//! Computes from the counter the scalars that only go round a few constants, like those behind swapped pointers.
//!
//! That matters where rows of a table take turns in a few arrays, since a wavefront must know which row is where.

use super::fold;
use crate::analysis::carried::recurring;
use crate::analysis::definitions::{Definitions, is_at_start, with_starts};
use crate::analysis::effects::{VarSet, escapes};
use crate::analysis::poly::{position, trips};
use crate::ir::{Block, Expr, For, Stmt, Type, VarId, Variables, Visit, rename};
use std::collections::BTreeMap;

const LONGEST_CYCLE: usize = 3;

type Values = BTreeMap<VarId, Expr>;

/// `earlier` precedes the loop in its block. Returns the assignments that must follow the loop.
pub fn close_cycles(counted: &mut For, earlier: &[Stmt], vars: &mut Variables) -> Block {
    let is_plain =
        counted.start.ty() != Type::U64 && counted.body.any(&has_recurrence) && escapes(&counted.body).is_empty();
    let Some(cycle) = is_plain.then(|| cycle(counted, earlier, vars)).flatten() else { return Block::new() };
    let value = |var: VarId, steps: &Expr| {
        let (last, others) = cycle.split_last().expect("a cycle has a start");
        let phase = steps % cycle.len() as i32;
        (0..).zip(others).fold(last[&var].clone(), |otherwise, (at, it)| {
            phase.clone().equals(at).select(it[&var].clone(), otherwise)
        })
    };
    let (done, all, mut after) = (position(counted), trips(counted, Type::I64), Block::new());
    for &var in cycle[0].keys() {
        let inner = vars.add(vars[var].clone());
        rename(&mut counted.body, &|other| if other == var { inner } else { other });
        counted.body.splice(..0, [Stmt::Declare(inner), Stmt::Assign(inner, value(var, &done))]);
        after.push(Stmt::Assign(var, value(var, &all)));
    }
    after
}

/// Whether it is a loop with a store that reads another element of its array.
fn has_recurrence(stmt: &Stmt) -> bool {
    let Stmt::For(counted) = stmt else { return false };
    let mut found = false;
    counted.body.walk(&mut |stmt| {
        let Stmt::Store(cell, _) = stmt else { return };
        counted
            .body
            .walk_exprs(&mut |node| found |= matches!(node, Expr::Load(it) if it.array == cell.array && it != cell));
    });
    found
}

/// The scalars' values at the start of each iteration, until they repeat.
fn cycle(counted: &For, earlier: &[Stmt], vars: &Variables) -> Option<Vec<Values>> {
    let start = |var: VarId| {
        let last = earlier.iter().rfind(|stmt| stmt.any(&|it| it.target() == Some(var)))?;
        Some((var, last.as_write().filter(|(_, value)| value.as_int().is_some())?.1.clone()))
    };
    let mut first: Values = recurring(&counted.body, vars).into_iter().filter_map(start).collect();
    let scalars: VarSet = first.keys().copied().collect();
    (!scalars.is_empty()).then_some(())?;
    let mut next = Definitions::new(&|_, _| false, fold).after(&counted.body, &scalars, vars);
    next.retain(|_, value| !value.reads(&|var| !is_at_start(var)) && matches!(value, Expr::Select(..) | Expr::Var(..)));
    first.retain(|var, _| next.contains_key(var));
    let mut cycle = vec![first];
    while cycle.len() <= LONGEST_CYCLE {
        let now = &cycle[cycle.len() - 1];
        let step = |(&var, value): (&VarId, &Expr)| {
            let mut value = with_starts(value, &|it| now.get(&it).cloned().unwrap_or(vars.read(it)));
            value.rewrite(&mut fold);
            value.as_int().map(|_| (var, value))
        };
        let then: Values = next.iter().map(step).collect::<Option<_>>()?;
        if then == cycle[0] {
            return Some(cycle).filter(|it| it.len() > 1);
        }
        cycle.push(then);
    }
    None
}
