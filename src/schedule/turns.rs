//! Runs a few large iterations of a band in turn, so that each has the whole device and not one block.

use super::arrange::Scheduler;
use super::perfect::{inner_loop, rectangular_chain};
use super::stepping::{MANY_ROWS, cells_of_row, cells_touched, row_count};
use super::{Band, Work, bands};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes, may_fault};
use crate::analysis::poly::{is_loop_over, trips};
use crate::ir::{Block, Expr, For, Stmt, Type, Variables, Visit, renew};
use crate::nest::nested;
use crate::normalize::extent_scalars;

/// A block handles about this many elements in the time of a launch.
const CELLS_PER_LAUNCH: i32 = 1 << 13;
/// A scan also clears its slots and waits for earlier tiles, so a short one takes as long as this many launches.
const LAUNCHES_PER_SCAN: i32 = 4;
/// A loop of at most this many iterations may run in one thread, once for each row.
const BRIEF: i128 = 1024;

impl Scheduler<'_> {
    /// The work, or a choice between it and the nest in turn if it is a band whose rows no two blocks can share.
    pub(super) fn or_in_turn(&mut self, work: Work, nest: &For, context: &Context) -> Work {
        let (known, rewritten) = (self.guards.len(), self.rewrites.len());
        let found = if let Work::Band(band) = &work { self.in_turn(band, nest, context) } else { None };
        // A new guard could refuse a call that the band takes.
        let is_known = |(_, guard): &(_, _)| self.guards[..known].iter().any(|(_, other)| other == guard);
        let found = found.filter(|_| self.guards[known..].iter().all(is_known));
        self.guards.truncate(known);
        let Some((pays, turns)) = found else {
            self.rewrites.truncate(rewritten);
            return work;
        };
        self.rewrites.push("rows in turn");
        Work::Control(Stmt::If(!pays, Block::new(), Block::new()), vec![vec![work], turns])
    }

    fn in_turn(&mut self, band: &Band, nest: &For, context: &Context) -> Option<(Expr, Vec<Work>)> {
        // Inside a time loop, the second version would keep the loop off the device.
        let is_free = self.may_add_versions && context.loops.is_empty() && context.is_exact;
        let inner = bands(&band.inner);
        (is_free && !inner.is_empty() && band.wave.is_none() && !self.expanded.contains(&nest.counter)).then_some(())?;
        // Blocks share a row by the iterations of its inner bands, which may be few and long.
        let (can_split, is_deep) = (band.can_split(self.vars), inner.iter().any(|it| it.body.any(&is_long)));
        (!can_split || is_deep).then_some(())?;
        let rows = Some(row_count(&band.loops)).filter(|it| context.is_given(it) && !may_fault(it))?;
        let is_few = Some(rows.clone().below(MANY_ROWS)).filter(|it| !it.is_false())?;
        let [own_cells, shared_cells] = cells_of_row(band, self.vars);
        let own_cells = own_cells.filter(|_| !is_deep || shared_cells.is_none())?;

        let ((mut loops, body), whole) = (rectangular_chain(nest), [nest.clone().into()]);
        let body = nested(&loops.split_off(band.loops.len().min(loops.len())), body);
        let own = declared(&whole);
        let is_placed = whole.any(&|it| matches!(it, Stmt::For(it) if self.is_wanted(it) || self.is_kept_serial(it)));
        (loops == band.loops && !is_placed && extent_scalars(&whole, self.vars).is_disjoint(&own)).then_some(())?;
        let body = body.into_iter().map(|stmt| with_test_inside(stmt, nest)).collect();
        let mut turns = loops.iter().rev().fold(body, |body, counted| as_while(counted, body, self.vars));
        renew(&mut turns, own, self.vars);
        let turns = Some(self.schedule(&turns, context)).filter(|it| !waits_for_device(it))?;
        let cells = Some(cells_per_launch(&turns, self.vars).ok()??).filter(|it| *it != own_cells);
        let cells = cells.into_iter().fold(own_cells, Expr::least);
        let has_scan = bands(&turns).iter().any(|it| !it.carried.scans.is_empty());
        let least_cells = CELLS_PER_LAUNCH * if has_scan { LAUNCHES_PER_SCAN } else { 1 };
        Some((is_few.and(cells.at_least(rows * least_cells)), turns))
    }
}

fn is_long(stmt: &Stmt) -> bool {
    is_loop_over(stmt, BRIEF)
}

struct LongLoopWithoutBand;

/// The elements of the largest band, and at most those of the largest in any one loop, if there are large bands.
fn cells_per_launch(works: &[Work], vars: &Variables) -> Result<Option<Expr>, LongLoopWithoutBand> {
    let (mut counts, mut limits) = (Vec::new(), Vec::new());
    for work in works {
        match work {
            Work::Serial(stmt) if stmt.any(&is_long) => return Err(LongLoopWithoutBand),
            Work::Serial(_) => {}
            Work::Band(band) => counts.extend(cells_touched(&band.to_block(), &band.context, vars)),
            Work::Control(shell, parts) => {
                let inside = cells_per_launch(&parts.concat(), vars)?;
                limits.extend(if is_long(shell) { Some(inside.clone().ok_or(LongLoopWithoutBand)?) } else { None });
                counts.extend(inside);
            }
        }
    }
    counts.sort();
    counts.dedup();
    Ok(counts.into_iter().reduce(Expr::greatest).map(|largest| limits.into_iter().fold(largest, Expr::least)))
}

/// Whether the host would need a result to go on, so that a graph could no longer capture the launch.
fn waits_for_device(works: &[Work]) -> bool {
    fn visit(works: &[Work], results: &mut VarSet) -> bool {
        let needs = |expr: &Expr, results: &VarSet| expr.has_load() || expr.reads(&|var| results.contains(&var));
        works.iter().any(|work| match work {
            Work::Serial(stmt) => {
                let is_on_device = stmt.any(&|it| it.is_loop() || it.exprs().any(|expr| needs(expr, results)));
                results.extend(if is_on_device { changed(stmt.stmts()) } else { VarSet::new() });
                is_on_device && !escapes(stmt.stmts()).is_empty()
            }
            Work::Band(band) => {
                let mut bounds = band.loops.iter().flat_map(|it| [&it.start, &it.limit, &it.step]);
                let waits = bounds.any(|bound| needs(bound, results));
                results.extend(changed_outside(&band.to_block()));
                waits
            }
            Work::Control(shell, parts) => {
                shell.exprs().any(|it| needs(it, results)) || parts.iter().any(|part| visit(part, results))
            }
        })
    }
    // A loop's later iterations see what its earlier ones computed.
    let mut results = VarSet::new();
    loop {
        let known = results.len();
        let waits = visit(works, &mut results);
        if waits || results.len() == known {
            return waits;
        }
    }
}

/// An `if` around a loop as a loop around the `if`, which the host need not decide.
fn with_test_inside(stmt: Stmt, row: &For) -> Stmt {
    let sunk = matches!(stmt, Stmt::If(..)).then(|| inner_loop(&row.around(vec![stmt.clone()]))).flatten();
    sunk.map_or(stmt, Stmt::from)
}

fn as_while(counted: &For, body: Block, vars: &mut Variables) -> Block {
    let turn = vars.scalar(format!("{}_turn", vars[counted.counter].name), Type::I64);
    let start = [Stmt::Declare(counted.counter), Stmt::Assign(counted.counter, counted.counter_after(vars.read(turn)))];
    let body = [start.into(), body, vec![Stmt::Assign(turn, vars.read(turn) + 1)]].concat();
    let condition = vars.read(turn).below(trips(counted, Type::I64));
    vec![
        Stmt::Declare(turn),
        Stmt::Assign(turn, Expr::int(Type::I64, 0)),
        Stmt::While { source: None, condition, body },
    ]
}
