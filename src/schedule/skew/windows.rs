//! Finds the accesses of a table's cell that a tile may serve from a copy in shared memory.

use super::cells::{Table, accesses, place};
use super::{leads, where_holds};
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{VarSet, changed, escapes, may_fault, mentioned};
use crate::analysis::poly::Poly;
use crate::analysis::survey::Occurrence;
use crate::ir::{Access, Expr, Stmt, Variables, Visit};
use crate::nest::footprint::{Traffic, is_in_memory};
use crate::nest::wave::Window;

/// How many rows and how many steps an access may be from the first of its window.
const MOST_ROWS: i128 = 2;
const MOST_STEPS: i128 = 8;

/// `guards` are known to hold.
pub fn windows(table: &Table, skew: i128, context: &Context, guards: &[Guard], vars: &Variables) -> Vec<Window> {
    let (nest, varying) = (table.nest(), changed(&table.cell));
    let mut found = accesses(&nest.body, &context.inside(&nest), &mentioned(&table.cell));
    found.retain(|it| is_in_memory(&it.access, vars));
    found.sort_by_key(|it| !it.is_write);
    let mut windows = Vec::new();
    for occurrence in &found {
        let is_tested = found.iter().any(|it| it.access == occurrence.access && it.access.site.checked != 0);
        if !is_tested {
            join(&mut windows, &occurrence.access, table, skew, &varying, vars);
        }
    }
    let judge = Judge { table, dependences: Dependences::new(&nest, context), guards, varying };
    windows.retain_mut(|window| {
        let own: Vec<_> = found.iter().filter(|it| it.access.array == window.array).collect();
        judge.settle(window, &own).is_some()
    });
    windows
}

fn join(
    windows: &mut Vec<Window>,
    access: &Access,
    table: &Table,
    skew: i128,
    varying: &VarSet,
    vars: &Variables,
) -> Option<()> {
    let traffic = Traffic::new(access, false, vars)?;
    let is_moving = |it: &Expr| it.has_load() || may_fault(it) || it.reads(&|var| varying.contains(&var));
    let strides = [traffic.stride(&table.rows)?, traffic.stride(&table.columns)?];
    let is_bent = |it: &Poly| it.mentions(table.rows.counter) || it.mentions(table.columns.counter);
    (!access.subscripts.iter().any(is_moving) && !strides.iter().any(is_bent) && !strides.iter().all(Poly::is_zero))
        .then_some(())?;
    let mut alike = windows.iter_mut().filter(|it| it.array == access.array && it.strides == strides);
    let near = alike.find_map(|window| {
        let gap = traffic.offset.clone() - window.offset.clone();
        let shift = (0..=MOST_ROWS).flat_map(|down| [-down, down]).find_map(|down| {
            let rest = gap.clone() - strides[0].clone() * down;
            let (right, remainder) = rest.divided_by(&strides[1]);
            let right = right.as_constant().filter(|_| remainder.is_zero())?;
            ((skew * down + right).abs() <= MOST_STEPS).then_some([down, right])
        })?;
        Some((window, shift))
    });
    match near {
        Some((window, _)) if window.members.iter().any(|(known, _)| known == access) => {}
        Some((window, shift)) => window.members.push((access.clone(), shift)),
        None => windows.push(Window {
            array: access.array,
            offset: traffic.offset,
            strides,
            members: vec![(access.clone(), [0, 0])],
            late_stores: None,
            looks_back: false,
        }),
    }
    Some(())
}

struct Judge<'a> {
    table: &'a Table,
    dependences: Dependences<'a>,
    guards: &'a [Guard],
    varying: VarSet,
}

impl Judge<'_> {
    fn are_apart(&self, a: &Occurrence, b: &Occurrence) -> bool {
        let is_known = |guard: &Guard| self.guards.iter().any(|known| known.condition == guard.condition);
        self.dependences.separate(a, b, Order::Any).is_some_and(|guards| guards.iter().all(is_known))
    }

    /// Fails unless the copy sees every store that a member may read. Otherwise says when its stores may wait.
    fn settle(&self, window: &mut Window, occurrences: &[&Occurrence]) -> Option<()> {
        let shift = |it: &Occurrence| window.members.iter().find(|(own, _)| *own == it.access).map(|(_, shift)| *shift);
        let mut is_alone = window.strides.iter().all(|it| !it.is_zero());
        for (write, other) in
            occurrences.iter().filter(|it| it.is_write).flat_map(|a| occurrences.iter().map(move |b| (a, b)))
        {
            match (shift(write), shift(other)) {
                (Some(own), Some(others)) => {
                    self.meet_in_one_slot(window, [(write, own), (other, others)]).then_some(())?
                }
                (None, Some(_)) => self.are_apart(write, other).then_some(())?,
                (Some(_), None) => is_alone &= self.are_apart(write, other),
                (None, None) => {}
            }
        }
        let shifts = |is_write| occurrences.iter().filter(move |it| it.is_write == is_write).filter_map(|it| shift(it));
        let looks_back = shifts(false).all(|it| it < [0, 0]);
        if is_alone && shifts(true).next().is_some() && shifts(true).all(|it| it == [0, 0]) {
            let own: Vec<_> = window.members.iter().filter(|(_, it)| *it == [0, 0]).map(|(access, _)| access).collect();
            window.late_stores = self.when_stored(&self.table.cell, &own);
            window.looks_back = looks_back;
        }
        Some(())
    }

    /// Whether the two touch one element only where they take the same cell's.
    fn meet_in_one_slot(&self, window: &Window, [(a, a_shift), (b, b_shift)]: [(&Occurrence, [i128; 2]); 2]) -> bool {
        let places = [&self.table.rows, &self.table.columns].map(place);
        (0..2).filter(|&axis| !window.strides[axis].is_zero()).all(|axis| {
            let gap = a_shift[axis] - b_shift[axis];
            let sides = [
                leads(&places[axis], gap + 1, &self.dependences),
                leads(&-places[axis].clone(), 1 - gap, &self.dependences),
            ];
            sides.iter().all(|side| self.are_apart(&where_holds(std::slice::from_ref(a), side)[0], b))
        })
    }

    /// The condition on the counters under which the statements store to one of the cells, if no data decides that.
    fn when_stored(&self, stmts: &[Stmt], cells: &[&Access]) -> Option<Expr> {
        let stores = |stmt: &Stmt| stmt.any(&|it| matches!(it, Stmt::Store(cell, _) if cells.contains(&cell)));
        let (mut stored, mut is_exact) = (Expr::bool(false), true);
        for (at, stmt) in stmts.iter().enumerate().filter(|(_, it)| stores(it)) {
            let own = match stmt {
                _ if !escapes(&stmts[..at]).is_empty() => None,
                Stmt::Store(..) => Some(Expr::bool(true)),
                Stmt::If(test, then, otherwise) => {
                    let is_data = test.has_load() || may_fault(test) || test.reads(&|var| self.varying.contains(&var));
                    match [then, otherwise].map(|side| self.when_stored(side, cells)) {
                        [Some(a), Some(b)] if a == b => Some(a),
                        [Some(a), Some(b)] if !is_data => Some(test.clone().and(a).or((!test.clone()).and(b))),
                        _ => None,
                    }
                }
                _ => None,
            };
            is_exact &= own.is_some();
            stored = stored.or(own.unwrap_or(Expr::bool(false)));
        }
        (is_exact || stored.is_true()).then_some(stored)
    }
}
