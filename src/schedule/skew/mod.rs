//! Runs nests in which no loop is free along skewed diagonals, whose cells are independent.
//!
//! Light cells go to the tiles of a wavefront. Cells with long loops of their own take a step for each diagonal.

mod cells;
mod diagonals;
mod windows;

pub use diagonals::Diagonals;

use super::perfect::inner_loop;
use super::promote::promote;
use crate::analysis::carried::Carried;
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{VarSet, changed, changed_outside, may_fault};
use crate::analysis::poly::{Poly, trips};
use crate::analysis::survey::Occurrence;
use crate::analysis::verdict::{Verdict, classify, merge_guards, separate_all, shared_reductions};
use crate::effort;
use crate::ir::{Block, Expr, For, LoopId, Stmt, Type, Variables, Visit};
use crate::nest::wave::{PLANE_REACH, Planes, Wave};
use cells::{Lag, Table, accesses, as_loop, has_unit_step, is_long, place};

const MOST_SKEW: i128 = 4;
/// Rows this many times as long as they are many are better off with launches of their own, if those can share them.
const LONG_ROWS: i32 = 16;

pub struct Skewed {
    pub form: Form,
    pub carried: Carried,
    pub guards: Vec<Guard>,
    /// The source loops that no longer run as they are written.
    pub sources: Vec<LoopId>,
}

pub enum Form {
    /// With the condition under which it beats running the rows in turn.
    Tiles(Box<Wave>, Expr),
    Diagonals(Box<Diagonals>),
}

pub struct Skewer<'a> {
    pub vars: &'a mut Variables,
    pub strict_fp: bool,
}

impl Skewer<'_> {
    /// For a serial loop. The table's size must not depend on the counters of the context from `depth` inwards.
    pub fn skewed(&mut self, counted: &For, context: &Context, depth: usize) -> Option<Skewed> {
        let is_nest = is_long(&counted.clone().into()) && counted.body.any(&is_long) && has_unit_step(counted);
        is_nest.then_some(())?;
        effort::within(effort::left() / 8, || {
            let carried = shared_reductions(counted, self.vars, self.strict_fp)?;
            self.in_planes(counted, context, depth, &carried)
                .or_else(|| self.in_rows(counted, context, depth, &carried))
        })?
    }

    /// What the loop is by its form, whether or not it may be regrouped.
    fn verdict(&mut self, counted: &For, context: &Context) -> Verdict {
        let promoted = promote(counted, context, &[], self.vars, false);
        classify(&promoted.counted, context, self.vars, false).map_or(Verdict::Serial, |it| it.verdict())
    }

    /// The least free among the long loops directly inside the rows.
    fn inner_verdict(&mut self, rows: &For, context: &Context) -> Option<Verdict> {
        let (inside, loops) = (context.inside(rows), rows.body.iter().filter(|it| is_long(it)).filter_map(as_loop));
        loops.map(|inner| self.verdict(inner, &inside)).max()
    }

    fn in_rows(&mut self, rows: &For, context: &Context, depth: usize, carried: &Carried) -> Option<Skewed> {
        let rows = &perfected(rows);
        let (inner, is_deep) = (self.inner_verdict(rows, context)?, has_heavy_cells(rows));
        (inner == Verdict::Serial || (inner != Verdict::Parallel && !is_deep)).then_some(())?;
        let (table, skew, guards) = self.laid_out(rows, context, depth, carried)?;
        let (sources, carried) = (sources(rows), carried.clone());
        if is_deep {
            (!self.has_table_inside(rows, context)).then_some(())?;
            (!carried.reductions.iter().any(|it| it.is_ordered())).then_some(())?;
            let form = Form::Diagonals(diagonals::diagonals(table, skew, context, self.vars)?.into());
            return Some(Skewed { form, carried, guards, sources });
        }
        let [height, width] = [&table.rows, &table.columns].map(|it| trips(it, Type::I64));
        let is_better = if inner == Verdict::Serial || self.strict_fp {
            Expr::bool(true)
        } else {
            (width / LONG_ROWS).at_most(height)
        };
        let wave = self.wave(None, table, skew, context, &guards);
        Some(Skewed { form: Form::Tiles(wave, is_better), carried, guards, sources })
    }

    /// Whether a loop of the rows makes a wavefront with loops that a diagonal would leave to single threads.
    fn has_table_inside(&mut self, rows: &For, context: &Context) -> bool {
        let inside = context.inside(rows);
        rows.body.iter().filter_map(as_loop).any(|inner| {
            self.inner_verdict(&perfected(inner), &inside) >= Some(Verdict::Scan)
                && self.skewed(inner, &inside, inside.loops.len()).is_some()
        })
    }

    /// Lets each iteration of the loop follow the one before through the same table, a few tiles behind it.
    fn in_planes(&mut self, planes: &For, context: &Context, depth: usize, carried: &Carried) -> Option<Skewed> {
        let rows = perfected(&inner_loop(planes).filter(|it| is_long(&it.clone().into()) && it.body.any(&is_long))?);
        let (inside, varying) = (context.inside(planes), changed(&[planes.clone().into()]));
        let is_counter = |var| varying.contains(&var) || context.loops[depth..].iter().any(|it| it.counter == var);
        let is_risky = [&rows.start, &rows.limit].iter().any(|it| it.has_load() || may_fault(it));
        (!has_heavy_cells(&rows) && !rows.header_reads(&is_counter) && !is_risky).then_some(())?;
        (self.inner_verdict(&rows, &inside)? >= Verdict::Scan && self.verdict(&rows, &inside) == Verdict::Serial)
            .then_some(())?;
        let (table, skew, mut guards) = self.laid_out(&rows, &inside, depth, carried)?;

        let whole = planes.around(vec![table.nest().into()]);
        let dependences = Dependences::new(&whole, context);
        let found = accesses(&whole.body, &inside, &changed_outside(&whole.body));
        let (reach, more) = [0, PLANE_REACH].into_iter().find_map(|reach| {
            let is_ahead = [place(&table.rows), table.step(skew)].map(|it| leads(&it, reach + 1, &dependences));
            let more = is_ahead.iter().map(|it| never_earlier(&dependences, &found, it)).collect::<Option<Vec<_>>>()?;
            Some((reach, more.concat()))
        })?;
        merge_guards(&mut guards, more);
        let header = Planes { header: planes.header(), reach_ahead: reach > 0 };
        let form = Form::Tiles(self.wave(Some(header), table, skew, &inside, &guards), Expr::bool(true));
        let sources = planes.source.into_iter().chain(sources(&rows)).collect();
        Some(Skewed { form, carried: carried.clone(), guards, sources })
    }

    fn wave(&self, planes: Option<Planes>, table: Table, skew: i128, context: &Context, guards: &[Guard]) -> Box<Wave> {
        let windows = windows::windows(&table, skew, context, guards, self.vars);
        let Table { rows, columns, row_scalars, cell, .. } = table;
        Box::new(Wave { planes, rows, columns, skew, row_scalars, cell, windows })
    }

    /// The first layout of the rows that some skew suits.
    fn laid_out(
        &mut self,
        rows: &For,
        context: &Context,
        depth: usize,
        carried: &Carried,
    ) -> Option<(Table, i128, Vec<Guard>)> {
        let is_ordered = carried.reductions.iter().any(|it| it.is_ordered());
        let has_several = rows.body.iter().filter(|it| is_long(it)).count() > 1;
        let attempts = [(false, 0, false), (false, 1, false), (false, 1, true), (true, 0, false)];
        attempts.into_iter().filter(|it| it.1 == 0 || has_several).find_map(|(is_reversed, columns, leads_next)| {
            let lag = Lag { columns, leads_next };
            let prepared = self.prepared(rows, context, is_reversed)?;
            let table =
                Table::of(&prepared, context, depth, lag, self.vars).filter(|it| it.is_in_order || !is_ordered)?;
            let (skew, mut guards) = least_skew(&table, context)?;
            merge_guards(&mut guards, table.guards.clone());
            Some((table, skew, guards))
        })
    }

    /// The rows with the elements that their loops keep updating in scalars. A sum may be taken from its other end.
    fn prepared(&mut self, rows: &For, context: &Context, is_reversed: bool) -> Option<For> {
        let (inside, is_deep, mut body) = (context.inside(rows), has_heavy_cells(rows), Vec::new());
        for stmt in &rows.body {
            let Some(inner) = as_loop(stmt).filter(|_| is_long(stmt)) else {
                body.push(stmt.clone());
                continue;
            };
            if is_deep && !inner.body.any(&is_long) && self.verdict(inner, &inside) < Verdict::Scan {
                // It is as much work as one cell.
                body.push(Stmt::Scope(self.vars.label(), vec![stmt.clone()]));
                continue;
            }
            let is_fixed = |it: &Stmt| {
                let varying = changed(stmt.stmts());
                matches!(it, Stmt::Store(cell, _) if !cell.subscripts.iter().any(|it| it.reads(&|var| varying.contains(&var))))
            };
            let promoted = inner.body.any(&is_fixed).then(|| promote(inner, &inside, &[], self.vars, self.strict_fp));
            let (before, mut inner, after) = match promoted.filter(|it| it.guards.is_empty()) {
                Some(promoted) => (promoted.before, promoted.counted, promoted.after),
                None => (Vec::new(), inner.clone(), Vec::new()),
            };
            if is_reversed {
                let found = classify(&inner, &inside, self.vars, self.strict_fp).ok()?;
                let is_free = found.guards.is_empty() && found.accumulated.is_empty() && found.carried.scans.is_empty();
                (is_free && has_unit_step(&inner) && !found.carried.reductions.iter().any(|it| it.is_ordered()))
                    .then_some(())?;
                inner = reversed(&inner)?;
            }
            body.extend(before.into_iter().chain([inner.into()]).chain(after));
        }
        Some(rows.around(body))
    }
}

/// The loop with nothing beside its inner loop, where that can be had.
fn perfected(rows: &For) -> For {
    let inner = inner_loop(rows).map(Stmt::from).filter(is_long);
    rows.around(inner.map_or_else(|| unbranched(&rows.body, &changed(&rows.body)), |inner| vec![inner]))
}

/// The statements with each test around loops moved into those, where the whole row agrees on it.
fn unbranched(block: &Block, varying: &VarSet) -> Block {
    let is_fixed = |test: &Expr| !test.has_load() && !may_fault(test) && !test.reads(&|var| varying.contains(&var));
    let under = |test: &Expr, stmt: Stmt| match stmt {
        Stmt::For(ref inner) if is_long(&stmt) => {
            vec![inner.around(Stmt::when(test.clone(), inner.body.clone())).into()]
        }
        Stmt::Declare(_) => vec![stmt],
        _ => Stmt::when(test.clone(), vec![stmt]),
    };
    let each = |stmt: &Stmt| match stmt {
        Stmt::If(test, then, otherwise) if is_fixed(test) && stmt.any(&is_long) => {
            let sides = [(test.clone(), then), (!test.clone(), otherwise)];
            sides
                .iter()
                .flat_map(|(test, side)| unbranched(side, varying).into_iter().flat_map(|it| under(test, it)))
                .collect()
        }
        _ => vec![stmt.clone()],
    };
    block.iter().flat_map(each).collect()
}

fn has_heavy_cells(rows: &For) -> bool {
    rows.body.iter().any(|stmt| stmt.blocks().any(|inner| inner.any(&is_long)))
}

fn sources(rows: &For) -> Vec<LoopId> {
    let inner = rows.body.iter().filter(|it| is_long(it)).filter_map(as_loop);
    inner.chain([rows]).filter_map(|it| it.source).collect()
}

/// The same iterations from the last to the first. Its start is a value of the counter's type only if there are any.
fn reversed(counted: &For) -> Option<For> {
    let last = Poly::of(&counted.start) + (Poly::span(counted) - 1) * counted.direction();
    let start = last.to_expr(Type::I64).fitting(counted.start.ty());
    let reversed = For {
        start,
        limit: counted.start.clone(),
        descending: !counted.descending,
        inclusive: true,
        ..counted.clone()
    };
    (Poly::of(&reversed.start) == last).then_some(reversed)
}

/// The condition that the value is at least `by` greater at the second access than at the first.
fn leads(value: &Poly, by: i128, dependences: &Dependences) -> Expr {
    let own = value.to_expr(Type::I64);
    dependences.second(&own).at_least(own + by)
}

/// The occurrences, where the condition on them and on a second one holds.
fn where_holds(occurrences: &[Occurrence], condition: &Expr) -> Vec<Occurrence> {
    occurrences.iter().map(|it| Occurrence { context: it.context.assuming(condition), ..it.clone() }).collect()
}

/// The guards under which no access conflicts with one of an earlier iteration for which the condition holds.
fn never_earlier(dependences: &Dependences, occurrences: &[Occurrence], condition: &Expr) -> Option<Vec<Guard>> {
    let later = where_holds(occurrences, condition);
    separate_all(dependences, &Vec::from_iter(&later), &Vec::from_iter(occurrences), Order::SecondIsEarlier).ok()
}

fn least_skew(table: &Table, context: &Context) -> Option<(i128, Vec<Guard>)> {
    let nest = table.nest();
    let dependences = Dependences::new(&nest, context);
    let found = accesses(&nest.body, &context.inside(&nest), &changed_outside(&nest.body));
    let suits = |skew| Some((skew, never_earlier(&dependences, &found, &leads(&table.step(skew), 0, &dependences))?));
    suits(1).or_else(|| {
        let steepest = suits(MOST_SKEW)?;
        (2..MOST_SKEW).find_map(suits).or(Some(steepest))
    })
}
