//! Chooses which loops form bands.
//!
//! A loop is tried as it is, then with an inner loop moved outside it, then as a search, then distributed.
//! Whatever remains stays in order around the bands inside it.

use super::ascending::ascending;
use super::atomics::make_atomic;
use super::distribute::{pieces, with_inner_cut};
use super::expand::Expander;
use super::local_arrays::{sizes_array_inside, with_own_arrays};
use super::perfect::{as_one_branch, can_lift, hoistings, inner_loop, rectangular, unswitched};
use super::promote::{Promoted, promote};
use super::search::split_search;
use super::{Band, Work, bands, filled, in_order, nested, unroll_short_loops};
use crate::analysis::carried::Carried;
use crate::analysis::context::Context;
use crate::analysis::dependence::Guard;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes};
use crate::analysis::poly::constant_trips;
use crate::analysis::verdict::{Independence, classify};
use crate::ir::{Block, Expr, For, LoopId, Stmt, VarId, Variables, Visit};
use crate::nest::footprint::is_spilled;
use crate::report::Verdict;
use std::collections::BTreeSet;

/// A loop of at most this many iterations is not worth a group, or a launch inside a host loop.
const SHORT: i128 = 16;

pub struct Scheduler<'a> {
    pub vars: &'a mut Variables,
    pub strict_fp: bool,
    /// Whether a false guard leaves its loop to run in order, rather than failing the launch.
    pub allows_serial: bool,
    /// The loops that the user wants to stay in order.
    pub kept_serial: BTreeSet<LoopId>,
    /// The loops that the user wants on the grid, however short they are.
    pub wanted: BTreeSet<LoopId>,
    /// The counters of the loops that were moved outside their rows, and must not move back. It starts empty.
    pub moved_out: VarSet,
    /// The outermost counters of the nests that run expanded wherever they are large. It starts empty.
    pub expanded: VarSet,
    /// Whether a nest may run otherwise at some sizes, as it may not under a named mapping.
    pub may_add_versions: bool,
    /// The conditions that the bands rest on.
    pub guards: Vec<(Option<LoopId>, Guard)>,
    /// Receives the name of each rewrite.
    pub rewrites: &'a mut Vec<&'static str>,
}

/// Who runs the statements around a band.
#[derive(Clone, Copy)]
pub(super) enum Runner<'a> {
    Host,
    /// Every thread of a group, inside a band that changes these variables.
    Group(&'a VarSet),
}

fn is_short(stmt: &Stmt) -> bool {
    fn iterations(stmt: &Stmt) -> Option<i128> {
        let inside = stmt.blocks().flatten().try_fold(1, |most, inner| Some(iterations(inner)?.max(most)))?;
        match stmt {
            Stmt::For(counted) => constant_trips(counted)?.checked_mul(inside),
            Stmt::While { .. } => None,
            _ => Some(inside),
        }
    }
    iterations(stmt).is_some_and(|count| count <= SHORT)
}

impl Scheduler<'_> {
    pub fn schedule(&mut self, body: &Block, context: &Context) -> Vec<Work> {
        let mapped = &self.kept_serial | &self.wanted;
        let Self { vars, strict_fp, guards, moved_out, expanded, .. } = self;
        let expanded =
            Expander { vars, strict_fp: *strict_fp, mapped, guards, moved_out, expanded }.block(body, context, false);
        self.rewrites.extend(expanded.as_ref().map(|_| "expand privates"));
        self.block(expanded.as_ref().unwrap_or(body), context, Runner::Host)
    }

    fn block(&mut self, block: &[Stmt], context: &Context, runner: Runner) -> Vec<Work> {
        let (mut works, mut context) = (Vec::new(), context.clone());
        let block = if matches!(runner, Runner::Host) { &with_own_arrays(block, self.vars) } else { block };
        for stmt in block {
            let is_wanted =
                stmt.any(&|it| matches!(it, Stmt::For(it) if it.source.is_some_and(|id| self.wanted.contains(&id))));
            match stmt {
                _ if !stmt.any(&Stmt::is_loop) => works.push(Work::Serial(stmt.clone())),
                _ if matches!(runner, Runner::Group(_)) && is_short(stmt) && !is_wanted => {
                    works.push(Work::Serial(stmt.clone()))
                }
                Stmt::For(counted) if matches!(runner, Runner::Host) => self.in_versions(counted, &context, &mut works),
                Stmt::For(counted) => self.counted(counted, &context, runner, &mut works, true),
                _ => self.control(stmt, &context, runner, &mut works),
            }
            context.pass(stmt);
        }
        works
    }

    /// A loop outside every band.
    pub(super) fn outer_loop(&mut self, counted: &For, context: &Context, works: &mut Vec<Work>) {
        match unswitched(counted, context) {
            Some(choice) => self.control(&choice, context, Runner::Host, works),
            None => self.counted(counted, context, Runner::Host, works, true),
        }
    }

    /// Keeps the statement in order, around the bands inside it.
    fn control(&mut self, stmt: &Stmt, context: &Context, runner: Runner, works: &mut Vec<Work>) {
        let known = self.guards.len();
        let blocks = context.in_blocks(stmt).into_iter().zip(stmt.blocks());
        let mut parts: Vec<_> = blocks.map(|(inside, block)| self.block(block, &inside, runner)).collect();
        if let (Stmt::Scope(label, _), [part]) = (stmt, &mut parts[..]) {
            let jumps = |work: &Work| escapes(&in_order(std::slice::from_ref(work))).contains(label);
            let first_jump = part.iter().position(jumps).unwrap_or(part.len());
            works.extend(part.drain(..first_jump));
            if bands(part).is_empty() && !sizes_array_inside(&in_order(part), self.vars) {
                return works.push(Work::Serial(Stmt::Scope(*label, in_order(part))));
            }
        }
        let is_worthwhile =
            |band: &&Band| !stmt.is_loop() || !band.to_block().iter().all(is_short) || self.is_wanted(&band.loops[0]);
        if parts.iter().any(|part| bands(part).iter().any(is_worthwhile)) || sizes_array_inside(stmt.stmts(), self.vars)
        {
            works.push(Work::Control(filled(stmt, std::iter::repeat(Block::new())), parts));
        } else {
            self.guards.truncate(known);
            works.push(Work::Serial(stmt.clone()));
        }
    }

    pub(super) fn is_wanted(&self, counted: &For) -> bool {
        counted.source.is_some_and(|id| self.wanted.contains(&id))
    }

    pub(super) fn is_kept_serial(&self, counted: &For) -> bool {
        counted.source.is_some_and(|id| self.kept_serial.contains(&id))
    }

    fn counted(
        &mut self,
        counted: &For,
        context: &Context,
        runner: Runner,
        works: &mut Vec<Work>,
        may_distribute: bool,
    ) {
        if sizes_array_inside(&[counted.clone().into()], self.vars) {
            return self.control(&counted.clone().into(), context, runner, works);
        }
        let is_host = matches!(runner, Runner::Host);
        let earlier = starting_values(works);
        let attempt = self.independent(counted, context, &earlier, runner);
        let is_shared = |it: &Independence| it.accumulated.iter().any(|cells| !cells.is_scattered);
        let may_move = is_host && !self.moved_out.contains(&counted.counter);
        if may_move && attempt.as_ref().is_none_or(|(_, it)| is_shared(it)) {
            if let Some((hoisted, independence)) = self.hoisted(counted, context) {
                self.rewrites.push("hoist inner loop");
                return works.push(self.band(hoisted, independence, context, runner));
            }
            if attempt.is_none()
                && (self.searched(counted, context, works)
                    || self.ascended(counted, context, works)
                    || (may_distribute && self.freed_by_distribution(counted, context, works))
                    || self.skewed(counted, context, works))
            {
                return;
            }
        }
        let Some((promoted, independence)) = attempt else { return self.serial(counted, context, runner, works) };
        if is_host && may_distribute && self.deepened_by_distribution(counted, context, works) {
            return;
        }
        self.start_promoted(&promoted, works);
        let band = self.band(promoted.counted.clone(), independence, context, runner);
        works.push(if is_host { self.or_in_turn(band, &promoted.counted, context) } else { band });
        works.extend(promoted.after.into_iter().map(Work::Serial));
    }

    pub(super) fn serial(&mut self, counted: &For, context: &Context, runner: Runner, works: &mut Vec<Work>) {
        let mut inside = Vec::new();
        self.control(&counted.clone().into(), context, runner, &mut inside);
        if let (Runner::Group(_), [Work::Serial(_)]) = (runner, &inside[..]) {
            // A register spares the loop its loads and stores, and lets a tile hold the element.
            let promoted = promote(counted, context, &starting_values(works), self.vars, self.strict_fp);
            if promoted.guards.is_empty() {
                self.start_promoted(&promoted, works);
                inside = [promoted.counted.into()].into_iter().chain(promoted.after).map(Work::Serial).collect();
            }
        }
        works.extend(inside);
    }

    fn start_promoted(&mut self, promoted: &Promoted, works: &mut Vec<Work>) {
        self.guards.extend(promoted.guards.iter().map(|guard| (promoted.counted.source, guard.clone())));
        let is_absorbed =
            |work: &Work| matches!(work, Work::Serial(Stmt::Store(cell, _)) if promoted.absorbed.contains(cell));
        let recent = works.split_off(works.len() - starting_values(works).len());
        works.extend(recent.into_iter().filter(|work| !is_absorbed(work)));
        works.extend(promoted.before.iter().cloned().map(Work::Serial));
    }

    /// The loop, ready to be a band, if kernels can run its iterations at the same time.
    fn independent(
        &mut self,
        counted: &For,
        context: &Context,
        earlier: &[Stmt],
        runner: Runner,
    ) -> Option<(Promoted, Independence)> {
        let mut attempt = |counted: &For| {
            let promoted = promote(counted, context, earlier, self.vars, self.strict_fp).widened(self.vars);
            let around = if let Runner::Group(it) = runner { Some(it | &declared(&promoted.before)) } else { None };
            let runner = around.as_ref().map_or(runner, Runner::Group);
            let independence = self.runnable(&promoted.counted, context, runner)?;
            Some((promoted, independence))
        };
        let plain = attempt(counted);
        let mut unrolled = counted.clone();
        if plain.as_ref().is_some_and(|(_, it)| it.accumulated.is_empty()) || !unroll_short_loops(&mut unrolled.body) {
            return plain;
        }
        let shared = |attempt: &Option<(Promoted, Independence)>| {
            attempt.as_ref().map_or(usize::MAX, |(_, it)| it.accumulated.len())
        };
        let unrolled = attempt(&unrolled);
        if shared(&unrolled) < shared(&plain) { unrolled } else { plain }
    }

    fn runnable(&self, counted: &For, context: &Context, runner: Runner) -> Option<Independence> {
        let independence = classify(counted, context, self.vars, self.strict_fp).ok()?;
        let Independence { carried, accumulated, .. } = &independence;
        // Atomics would add floats in another order on each run.
        let is_repeatable =
            accumulated.iter().all(|cells| cells.is_scattered || !cells.op.rounds(self.vars[cells.array].ty));
        let spills = declared(&counted.body).iter().any(|&var| is_spilled(&self.vars[var]));
        let can_scan = !spills && !carried.reductions.iter().any(|reduction| reduction.needs_adjacency());
        let suits_runner = match runner {
            Runner::Host => carried.scans.is_empty() || can_scan,
            Runner::Group(changed_around) => {
                // Each thread of a group has its own copy of a small array.
                let is_copied = |var: &VarId| {
                    changed_around.contains(var) && self.vars[*var].is_array() && !is_spilled(&self.vars[*var])
                };
                let restarts = carried.scans.iter().all(|scan| changed_around.contains(&scan.var));
                (carried.scans.is_empty() || (can_scan && restarts))
                    && !spills
                    && !changed_outside(&counted.body).iter().any(is_copied)
            }
        };
        let is_refused =
            self.is_kept_serial(counted) && !(independence.carried.is_empty() && self.has_free_inner(counted));
        (is_repeatable && suits_runner && !is_refused).then_some(independence)
    }

    fn has_free_inner(&self, counted: &For) -> bool {
        inner_loop(counted).is_some_and(|inner| !self.is_kept_serial(&inner) || self.has_free_inner(&inner))
    }

    /// The nest with an inner loop outermost, if that loop's iterations then share nothing.
    fn hoisted(&self, counted: &For, context: &Context) -> Option<(For, Independence)> {
        hoistings(counted, context).into_iter().find_map(|hoisted| {
            let independence = self.runnable(&hoisted, context, Runner::Host).filter(Independence::is_plain)?;
            // Where one guard has failed, the stronger ones that another order needs would fail too.
            let is_likely = context.unguarded.is_empty() || independence.guards.is_empty();
            (independence.marked.is_empty() && is_likely).then_some((hoisted, independence))
        })
    }

    fn searched(&mut self, counted: &For, context: &Context, works: &mut Vec<Work>) -> bool {
        let search = split_search(counted, context, self.vars).filter(|_| !is_short(&counted.clone().into()));
        let Some(search) = search else { return false };
        let Some(finding) = self.runnable(&search.finder, context, Runner::Host) else { return false };
        self.rewrites.push("find first match");
        self.guards.extend(search.guards.into_iter().map(|guard| (counted.source, guard)));
        works.extend(search.start.into_iter().map(Work::Serial));
        let mut finder = self.band(search.finder, finding, context, Runner::Host);
        if let Work::Band(band) = &mut finder {
            band.earliest = Some(search.earliest);
        }
        works.push(finder);
        works.extend(self.block(&search.rest, context, Runner::Host));
        true
    }

    /// A band for when the iterations' ranges ascend, and one thread for when they do not. The host need not know which.
    fn ascended(&mut self, counted: &For, context: &Context, works: &mut Vec<Work>) -> bool {
        let found = ascending(counted, context, self.vars, self.strict_fp).filter(|_| !self.is_kept_serial(counted));
        let Some(found) = found else { return false };
        self.rewrites.push("test ascending ranges");
        let (test, falls) = found.test(self.vars);
        works.extend(self.block(&test, context, Runner::Host));
        let guarded = counted.around(Stmt::when(falls.clone().equals(0), found.counted.body));
        works.push(self.band(guarded, found.independence, context, Runner::Host));
        works.extend(Stmt::when(falls.differs(0), vec![counted.clone().into()]).into_iter().map(Work::Serial));
        true
    }

    /// Distributes a serial loop where that turns some piece into a band.
    fn freed_by_distribution(&mut self, counted: &For, context: &Context, works: &mut Vec<Work>) -> bool {
        for whole in [counted.clone(), with_inner_cut(counted, context, self.vars)] {
            let (pieces, guards) = pieces(&whole, context, self.vars, &|_, _| true);
            let mut is_free = |piece: &For| {
                self.independent(piece, context, &[], Runner::Host).is_some() || self.hoisted(piece, context).is_some()
            };
            let free: Vec<_> = pieces.iter().map(&mut is_free).collect();
            let is_nest = |piece: &For| piece.body.any(&|stmt| stmt.is_loop() && !is_short(stmt));
            // Freeing a few scalar statements is no gain while the nests stay as they were.
            let gains = pieces.iter().zip(&free).any(|(piece, &free)| free && (is_nest(piece) || !is_nest(counted)));
            if pieces.len() > 1 && gains {
                self.run_pieces(counted, pieces, guards, context, works);
                return true;
            }
        }
        false
    }

    /// Distributes a parallel loop over its inner nests, so that each can join it in a band.
    fn deepened_by_distribution(&mut self, counted: &For, context: &Context, works: &mut Vec<Work>) -> bool {
        let tables = self.tables_inside(counted, context);
        let is_long = |stmt: &Stmt| {
            stmt.any(&Stmt::is_loop)
                && (!is_short(stmt) || stmt.any(&|it| matches!(it, Stmt::For(it) if self.is_wanted(it))))
        };
        let is_flat = |stmt: &Stmt| !stmt.blocks().flatten().any(is_long);
        let inside = context.inside(counted);
        let is_map = |stmt: &Stmt| match stmt {
            Stmt::For(inner) if is_long(stmt) => {
                classify(inner, &inside, self.vars, false).is_ok_and(|it| it.verdict() == Verdict::Parallel)
            }
            _ => false,
        };
        let nests: Vec<_> = counted.body.iter().filter(|stmt| is_long(stmt)).collect();
        if nests.is_empty() || inner_loop(counted).is_some() {
            return false;
        }
        // Passes over one row are better left together, where the row stays in cache.
        if nests.iter().all(|nest| is_flat(nest)) && !nests.iter().all(|nest| is_map(nest)) {
            return false;
        }
        let is_place = |front: &[Stmt], back: &[Stmt]| {
            let ends_nest = front.last().is_some_and(is_long);
            let is_beside_table = tables.contains(&back[0]) || front.last().is_some_and(|it| tables.contains(it));
            is_beside_table
                || is_map(&back[0])
                || (ends_nest && (back.iter().any(is_long) || front.last().is_some_and(is_map)))
        };
        let (pieces, guards) = pieces(counted, context, self.vars, &is_place);
        let is_distributed = pieces.len() > 1;
        if is_distributed {
            self.run_pieces(counted, pieces, guards, context, works);
        }
        is_distributed
    }

    fn run_pieces(
        &mut self,
        whole: &For,
        pieces: Vec<For>,
        guards: Vec<Guard>,
        context: &Context,
        works: &mut Vec<Work>,
    ) {
        self.rewrites.push("distribute");
        self.guards.extend(guards.into_iter().map(|guard| (whole.source, guard)));
        let context = context.repeating(&whole.body);
        for piece in pieces {
            self.counted(&piece, &context, Runner::Host, works, false);
        }
    }

    /// The band that starts with this loop and takes in as many of the loops inside it as it can.
    pub(super) fn band(
        &mut self,
        outermost: For,
        independence: Independence,
        context: &Context,
        runner: Runner,
    ) -> Work {
        let Independence { carried, mut accumulated, guards, .. } = independence;
        self.guards.extend(guards.into_iter().map(|guard| (outermost.source, guard)));
        let changing = changed(&[outermost.clone().into()]);
        let (mut loops, mut current, mut outside) = (Vec::new(), outermost, context.clone());
        make_atomic(&mut current.body, &accumulated);
        loop {
            let inside = outside.inside(&current);
            let Some((mut inner, found)) =
                self.next_loop(&current, &inside, context.loops.len(), &changing, &carried, runner)
            else {
                break;
            };
            self.guards.extend(found.guards.into_iter().map(|guard| (inner.source, guard)));
            make_atomic(&mut inner.body, &found.accumulated);
            accumulated.extend(found.accumulated);
            loops.push(current.header());
            (current, outside) = (inner, inside);
        }
        loops.push(current.header());
        let is_alone = matches!(runner, Runner::Host) && accumulated.is_empty();
        let (wave, skewed) =
            if is_alone { self.wave_inside(&current, &outside, context.loops.len()) } else { Default::default() };
        let may_tile = matches!(runner, Runner::Host) && loops.len() > 1 && carried.is_empty();
        if may_tile && !declared(&current.body).iter().any(|&var| self.vars[var].is_array()) {
            current.body = as_one_branch(&current.body).unwrap_or(current.body);
        }
        let inner = match runner {
            Runner::Host => self.block(
                &current.body,
                &outside.inside(&current),
                Runner::Group(&declared(&nested(&loops, current.body.clone()))),
            ),
            Runner::Group(_) => Vec::new(),
        };
        let body = if inner.is_empty() { current.body } else { in_order(&inner) };
        Work::Band(Box::new(Band {
            loops,
            body,
            inner,
            carried,
            accumulated,
            earliest: None,
            wave,
            skewed,
            context: context.clone(),
        }))
    }

    fn next_loop(
        &mut self,
        current: &For,
        inside: &Context,
        depth: usize,
        changing: &VarSet,
        carried: &Carried,
        runner: Runner,
    ) -> Option<(For, Independence)> {
        let inner = inner_loop(current)?;
        let is_host = matches!(runner, Runner::Host);
        let has_prologue = !matches!(current.body[..], [Stmt::For(_)]);
        if is_short(&inner.clone().into())
            && (has_prologue || !is_host || !carried.is_empty())
            && !self.is_wanted(&inner)
        {
            return None;
        }
        let boxed = |this: &mut Self, inner: For| {
            rectangular(inner, inside, depth, this.vars)
                .filter(|inner| can_lift(inner, inside) && !inner.header_reads(&|var| changing.contains(&var)))
        };
        let inner = boxed(self, inner)?;
        // An element that the inner loop keeps updating belongs in a register, not behind an atomic.
        let joins = |it: &Independence| {
            it.accumulated.iter().all(|cells| cells.is_scattered) && it.carried.vars().is_subset(&carried.vars())
        };
        match self.runnable(&inner, inside, runner).filter(joins) {
            Some(independence) => Some((inner, independence)),
            None if is_host && carried.is_empty() => {
                let (hoisted, independence) = self.hoisted(&inner, inside)?;
                Some((boxed(self, hoisted)?, independence))
            }
            None => None,
        }
    }
}

/// The stores of constants to distinct elements that end the work so far.
pub(super) fn starting_values(works: &[Work]) -> Block {
    let mut stores = Block::new();
    for work in works.iter().rev() {
        let Work::Serial(stmt @ Stmt::Store(cell, Expr::Const(_))) = work else { break };
        let differs = |other: &Stmt| match other {
            Stmt::Store(other, _) if other.array == cell.array => other
                .subscripts
                .iter()
                .zip(&cell.subscripts)
                .any(|(a, b)| a.as_int().zip(b.as_int()).is_some_and(|(a, b)| a != b)),
            _ => true,
        };
        if !stores.iter().all(differs) || cell.subscripts.iter().any(Expr::has_load) {
            break;
        }
        stores.push(stmt.clone());
    }
    stores
}
