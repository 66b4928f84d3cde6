//! One iteration after another along x: maps, reductions, histograms and searches whose bodies each thread runs alone.

use super::bands::Results;
use super::kernel::Draft;
use super::space::{MOST_NARROW, size_of};
use super::walk::{Crew, Walk};
use super::{BLOCK, Lowering, barrier, block_index, grid_size, multiprocessors, resident_threads, thread_index};
use crate::analysis::verdict::Accumulated;
use crate::ir::{BinaryOp, Block, Combiner, Dim, Expr, Intrinsic, Stmt, Type, Unroll, VarId, Visit, rename};
use crate::schedule::{Band, unroll_short_loops};
use crate::strategy::layout::{merge_contiguous, sure_traffic, traffic};
use crate::strategy::reuse::{stencil, transposed, windowed};
use crate::strategy::vectors::{Vectorizer, Vectors};

/// The shared memory that a block's own copies of histograms may take.
const BINS_BYTES: u32 = 24 * 1024;
/// The most expression nodes in a body that is worth repeating in one thread.
const LIGHT: usize = 300;

#[derive(Clone)]
struct Variant {
    name: &'static str,
    band: Band,
    index: Type,
    vectors: Option<Vectors>,
    condition: Expr,
}

pub fn is_light(body: &[Stmt]) -> bool {
    let mut nodes = 0;
    body.walk_exprs(&mut |_| nodes += 1);
    nodes <= LIGHT && !body.any(&Stmt::is_loop)
}

impl Lowering<'_> {
    pub(super) fn flat(&mut self, band: &Band, results: &Results) {
        let mut band = band.clone();
        unroll_short_loops(&mut band.body);
        self.note_mapping(&band.loops, "x");
        match self.with_residual_loop(&band) {
            Some((shorter, is_long_enough)) => self.choose(
                is_long_enough,
                |this| {
                    this.flat_kernel(
                        &Variant {
                            name: "runs",
                            band: shorter,
                            index: Type::I64,
                            vectors: None,
                            condition: Expr::bool(true),
                        },
                        results,
                        false,
                    )
                },
                |this| this.with_bins(&band, results),
            ),
            None => self.with_bins(&band, results),
        }
    }

    /// The band with its innermost loop left to each thread, which then decodes its counters once for a whole run.
    ///
    /// That suits loops that hardly touch memory, when the condition finds enough other iterations.
    pub(super) fn with_residual_loop(&mut self, band: &Band) -> Option<(Band, Expr)> {
        let [outer @ .., innermost] = &band.loops[..] else { return None };
        let is_outer = |var| outer.iter().any(|counted| counted.counter == var);
        let is_strided = traffic(&band.body, &self.vars)
            .iter()
            .any(|it| it.offset.mentions(innermost.counter) && it.offset.reads(&is_outer));
        if outer.is_empty() || is_strided || !is_light(&band.body) {
            return None;
        }
        let shorter =
            Band { loops: outer.to_vec(), body: vec![innermost.around(band.body.clone()).into()], ..band.clone() };
        Some((shorter, size_of(outer).at_least(resident_threads() / 2)))
    }

    /// Keeps histograms in shared memory while they fit there, and are updated often enough to repay that.
    fn with_bins(&mut self, band: &Band, results: &Results) {
        let fits = |cells: &Accumulated| match self
            .lengths
            .get(&cells.array)
            .filter(|_| !self.open_ended.contains(&cells.array))
        {
            Some(length) => {
                length.clone().at_most(self.bins(band, cells)).and((length * 64).at_most(size_of(&band.loops)))
            }
            None => Expr::bool(false),
        };
        let all_fit = Expr::all(band.accumulated.iter().map(fits)).and(Expr::bool(!band.accumulated.is_empty()));
        self.choose(all_fit, |this| this.by_layout(band, results, true), |this| this.by_layout(band, results, false));
    }

    fn bins(&self, band: &Band, cells: &Accumulated) -> u32 {
        let room = BINS_BYTES / band.accumulated.len() as u32 / self.vars[cells.array].ty.bytes();
        self.vars[cells.array].constant_length().map_or(room, |length| length.clamp(1, room.into()) as u32)
    }

    fn by_layout(&mut self, band: &Band, results: &Results, has_bins: bool) {
        let variant = |this: &mut Self, name, index| {
            let mut band = band.clone();
            merge_contiguous(&mut band, index, &mut this.vars);
            let is_short = this.has_short_arrays(&band.body).and(size_of(&band.loops).at_most(MOST_NARROW));
            Variant {
                name,
                band,
                index,
                vectors: None,
                condition: if index == Type::I32 { is_short } else { Expr::bool(true) },
            }
        };
        let (narrow, wide) = (variant(self, "scalar", Type::I32), variant(self, "wide", Type::I64));
        let is_map = band.carried.is_empty() && band.earliest.is_none() && !has_bins;
        let can_march =
            narrow.condition.clone().and(size_of(&narrow.band.loops[narrow.band.loops.len() - 1..]).at_least(24));
        let has_copies = self.private_copies(&band.body).is_some();
        if !is_light(&band.body) || results.reductions.needs_adjacency() || has_copies {
            let general = |this: &mut Self| this.flat_kernel(&Variant { name: "flat", ..wide }, results, has_bins);
            return match (is_map && !has_copies).then(|| windowed(&narrow.band, &self.vars)).flatten() {
                Some((band, along, columns)) => {
                    self.choose(can_march, |this| this.marching(&band, along, &columns), general)
                }
                None => general(self),
            };
        }
        let vectorized = |base: &Variant, name, is_dense| {
            let vectors = self.vectors(&base.band, is_dense)?;
            Some(Variant {
                name,
                condition: base.condition.clone().and(&vectors.condition),
                vectors: Some(vectors),
                ..base.clone()
            })
        };
        // Without a division to make, 64-bit indices cost nothing.
        let variants: Vec<_> = if wide.band.loops.len() == 1 {
            vectorized(&wide, "dense", true).into_iter().chain([Variant { name: "scalar", ..wide }]).collect()
        } else {
            let (dense, rows) = (vectorized(&narrow, "dense", true), vectorized(&narrow, "rows", false));
            let is_complete = dense.as_ref().and_then(|it| it.vectors.as_ref()).is_some_and(|it| it.is_complete);
            let vectors = if is_complete { [dense, rows] } else { [rows, dense] };
            vectors.into_iter().flatten().chain([narrow.clone(), wide]).collect()
        };
        let general = |this: &mut Self| this.first_that_fits(&variants, results, has_bins);
        let (band, fits) = (&narrow.band, narrow.condition.clone());
        if !is_map {
            general(self);
        } else if let Some((along, loads)) = transposed(band, &self.vars) {
            let is_worthwhile =
                size_of(&band.loops[band.loops.len() - 1..]).above(4).and(size_of(&band.loops[along..=along]).above(1));
            self.choose(fits.and(is_worthwhile), |this| this.transposing(band, along, &loads), general);
        } else if let Some((along, columns)) = stencil(band, &self.vars) {
            self.choose(can_march, |this| this.marching(band, along, &columns), general);
        } else {
            general(self);
        }
    }

    pub(super) fn vectors(&self, band: &Band, is_dense: bool) -> Option<Vectors> {
        Vectorizer { loops: &band.loops, body: &band.body, vars: &self.vars, is_on_host: &|expr| self.is_on_host(expr) }
            .plan(is_dense)
    }

    fn first_that_fits(&mut self, variants: &[Variant], results: &Results, has_bins: bool) {
        if let [first, others @ ..] = variants {
            let condition = first.condition.clone();
            self.choose(
                condition,
                |this| this.flat_kernel(first, results, has_bins),
                |this| this.first_that_fits(others, results, has_bins),
            );
        }
    }

    /// How many iterations, or vectors of them, it takes to have this many bytes of loads in flight.
    pub(super) fn unroll_for(&self, band: &Band, vectors: Option<&Vectors>, bytes: u32, most: u32) -> u32 {
        if !is_light(&band.body) {
            return 1;
        }
        let loads: Vec<_> = sure_traffic(&band.body, &self.vars).into_iter().filter(|it| !it.is_store).collect();
        // What several iterations read comes from a cache, and keeps no memory busy.
        let mut fresh: Vec<_> =
            loads.iter().filter(|it| band.loops.iter().all(|counted| it.offset.mentions(counted.counter))).collect();
        fresh.dedup_by(|a, b| a.access == b.access);
        let loaded: u32 = fresh.iter().map(|it| it.bytes()).sum();
        let wanted = match vectors {
            Some(vectors) => (bytes / (loaded * vectors.lanes).max(16)).clamp(1, 4),
            None => (bytes / loaded.max(4)).min(24 / loads.len().max(1) as u32).clamp(2, most),
        };
        self.options.work.unwrap_or(1 << wanted.ilog2())
    }

    fn flat_kernel(&mut self, variant: &Variant, results: &Results, has_bins: bool) {
        let Variant { band, index, vectors, .. } = variant;
        let is_map = results.reductions.is_empty() && band.earliest.is_none() && !has_bins;
        let threads = self.options.block.map(|block| block.iter().product()).filter(|_| is_map).unwrap_or(BLOCK);
        let copies = self.private_copies(&band.body);
        let unroll =
            if copies.is_some() { 1 } else { self.unroll_for(band, vectors.as_ref(), if is_map { 32 } else { 64 }, 8) };
        let per_thread = unroll * vectors.as_ref().map_or(1, |vectors| vectors.lanes);
        let threads = if copies.is_some() { 32 } else { threads };
        let size = size_of(&band.loops);
        let mut rounds = size.clone().div_ceil(threads * per_thread);
        if has_bins || band.earliest.is_some() {
            rounds = rounds.least(multiprocessors() * if has_bins { 16 } else { 8 });
        }
        if let Some(copies) = &copies {
            rounds = rounds.least((copies / threads).greatest(1));
        }
        let blocks = self.blocks_for(rounds, results);

        let space = self.space(&band.loops, *index);
        let [group, groups, member] =
            [block_index(Dim::X), grid_size(Dim::X), thread_index(Dim::X)].map(|it| it.cast(*index));
        let crew = Crew { group, groups, member, members: Expr::int(*index, threads) };
        let mut draft = Draft::new(
            variant.name,
            self.describe(variant, per_thread, has_bins),
            Block::new(),
            blocks.clone(),
            threads,
        );
        draft.index = *index;
        draft.busy_threads = size.div_ceil(per_thread).least(&draft.busy_threads);
        draft.private_copy = (crew.worker().cast(Type::I64), blocks * threads);
        let (mut body, mut before, mut after) =
            (band.body.clone(), self.begin_reductions(&results.reductions, &Expr::bool(false)), Block::new());
        for cells in band.accumulated.iter().filter(|_| has_bins) {
            let bins = self.bins(band, cells);
            self.keep_in_block(cells, bins, [&mut before, &mut body, &mut after], &mut draft);
        }
        if is_map && is_light(&body) && !vectors.as_ref().is_some_and(|vectors| vectors.is_dense) {
            body.splice(..0, self.prefetch_row_ends(&space, &band.body));
        }
        let cutoff =
            band.earliest.map(|earliest| self.stop_at_earliest(band, earliest, &mut body, &mut draft).cast(*index));
        let is_one_round = is_map && copies.is_none() && *index == Type::I32 && self.options.max_grid.is_none();
        let walk = Walk {
            space: &space,
            body: &body,
            reductions: &results.reductions,
            crew,
            offsets: *index,
            unroll,
            vectors: vectors.as_ref(),
            is_one_round,
            cutoff,
        };
        let main = self.walk(&walk);
        let fence = if has_bins { vec![barrier()] } else { Block::new() };
        let leave = self.leave_results(results, Expr::i32(1), &Expr::i32(threads), block_index(Dim::X));
        draft.body = [before, fence.clone(), main, fence, after, leave].concat();
        self.launch(draft);
    }

    fn describe(&self, variant: &Variant, per_thread: u32, has_bins: bool) -> String {
        let loops = &variant.band.loops;
        let share = match (&variant.vectors, per_thread) {
            (Some(vectors), _) => format!(", {per_thread} iterations per thread in vectors of {}", vectors.lanes),
            (None, 1) => String::new(),
            (None, _) => format!(", {per_thread} iterations per thread"),
        };
        let bins = if has_bins { ", with a histogram in each block" } else { "" };
        format!("{} on x{share}{bins}; {}-bit indices.", self.names(loops), variant.index.bits())
    }

    /// Sends the updates of an array to a copy in shared memory, which the block adds to the array at its end.
    fn keep_in_block(
        &mut self,
        cells: &Accumulated,
        bins: u32,
        [before, body, after]: [&mut Block; 3],
        draft: &mut Draft,
    ) {
        let variable = self.vars[cells.array].clone();
        let copy = self.shared(&format!("{}_block", variable.name), variable.ty, &[bins]);
        let stand_in = self.vars.add(variable.clone());
        rename(body, &|var| if var == cells.array { stand_in } else { var });
        draft.redirected.insert(stand_in, copy);
        let length =
            self.argument(&format!("{}_length", variable.name), &self.lengths[&cells.array].clone(), Type::I32);
        let range = [thread_index(Dim::X), length, Expr::i32(draft.max_threads)];
        let (is_min, ty) = (cells.op == Combiner::Min, variable.ty);
        let identity = if cells.is_tested { cells.op.farthest(ty) } else { cells.op.identity(ty) };
        before.extend(self.repeat("bin", range.clone(), Unroll::Default, |this, bin| {
            vec![this.store(copy, [bin], identity.clone())]
        }));
        after.extend(self.repeat("bin", range, Unroll::Default, |this, bin| {
            let (own, cell) = (this.load(copy, [bin.clone()]), this.address(cells.array, [bin.clone()]));
            let matters = match cells.is_tested {
                true => Expr::binary(
                    if is_min { BinaryOp::Lt } else { BinaryOp::Gt },
                    own.clone(),
                    this.load(cells.array, [bin]),
                ),
                false => own.clone().cast(ty.promoted()).differs(identity.clone().cast(ty.promoted())),
            };
            Stmt::when(matters, vec![Stmt::effect(Intrinsic::Atomic(cells.op), [cell, own])])
        }));
    }

    /// Returns the number of the first iteration that comes after a match.
    ///
    /// A subscript that is out of range may lie past the first match, so it counts as a match, which then runs in earnest.
    fn stop_at_earliest(&mut self, band: &Band, earliest: VarId, body: &mut Block, draft: &mut Draft) -> Expr {
        let mut note = None;
        body.walk(&mut |stmt| note = note.or(matches!(stmt, Stmt::Effect(_)).then_some(stmt)));
        if let Some(note) =
            note.cloned().filter(|_| traffic(body, &self.vars).iter().any(|it| it.access.site.checked != 0))
        {
            let word = self.registers("left_array", Type::U32, &[1]);
            body.insert(0, self.store(word, [Expr::i32(0)], Expr::int(Type::U32, 0)));
            body.extend(Stmt::when(self.load(word, [Expr::i32(0)]).differs(0), vec![note]));
            draft.fault_word = Some(word);
        }
        let inside = self.argument("per_iteration", &size_of(&band.loops[1..]), Type::I64);
        Expr::call(Intrinsic::LoadFresh, Type::I64, [self.address(earliest, [Expr::i32(0)])]) * inside
    }
}
