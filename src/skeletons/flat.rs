//! One iteration after another along x: maps, reductions, histograms and searches whose bodies each thread runs alone.

use super::{Choice, Offer, Schedule, run};
use crate::analysis::verdict::Accumulated;
use crate::codegen::gaps::prefetch_row_ends;
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, blocks_for, leave_results};
use crate::codegen::reductions::begin_reductions;
use crate::codegen::space::space;
use crate::codegen::walk::{Walk, Workers, walk};
use crate::codegen::{BLOCK, Builder, barrier, block_index, grid_size, thread_index};
use crate::gpu::Estimate;
use crate::ir::{BinaryOp, Block, Combiner, Dim, Expr, Intrinsic, Stmt, Type, Unroll, VarId, Variables, Visit, rename};
use crate::nest::footprint::traffic;
use crate::nest::{Band, counter_names};
use crate::select::estimate::Estimator;
use crate::select::forms::{is_narrow, is_placeless, is_repeatable, merged, unrolled, with_residual_loop};
use crate::select::sizes::{multiprocessors, private_copies, size_of};
use crate::select::vectors::Vectors;
use crate::select::{Setting, Suits, TUNING, Test, is_light, mapped};

#[derive(Clone)]
struct Flat {
    name: &'static str,
    band: Band,
    index: Type,
    vectors: Option<Vectors>,
    /// Whether each block has its own copy of the histograms.
    has_bins: bool,
}

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let (estimate, variants) =
        (Estimator::new(band, setting, vars).thread_each(), by_layout(&unrolled(band), false, setting, vars));
    Some(Offer::new("flat", estimate, variants, mapped(&band.loops, "x")))
}

pub fn offer_runs(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let (shorter, is_long_enough) = with_residual_loop(&unrolled(band), vars)?;
    let estimate = Estimator::new(&shorter, setting, vars).thread_each();
    let runs = run(Flat { name: "runs", band: shorter, index: Type::I64, vectors: None, has_bins: false });
    Some(Offer { suits: Suits::If(is_long_enough), ..Offer::new("runs", estimate, runs, mapped(&band.loops, "x")) })
}

/// Keeps histograms in shared memory while they fit there, and are updated often enough to repay that.
pub fn offer_bins(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let lengths = band.accumulated.iter().map(|cells| setting.exact_length(cells.array).cloned());
    let lengths = lengths.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
    let fit =
        lengths.iter().zip(&band.accumulated).map(|(length, cells)| length.clone().at_most(bins(band, cells, vars)));
    let required = Expr::all(fit);
    let repay = lengths.iter().map(|length| (length * TUNING.updates_per_bin).at_most(size_of(&band.loops)));
    let estimate = Estimate { cache: Expr::size(0), ..Estimator::new(band, setting, vars).thread_each() };
    let variants = by_layout(&unrolled(band), true, setting, vars);
    let offer = Offer::new("bins", estimate, variants, mapped(&band.loops, "x"));
    Some(Offer { required, suits: Suits::If(Expr::all(repay)), ..offer })
}

fn bins(band: &Band, cells: &Accumulated, vars: &Variables) -> u32 {
    let room = TUNING.bins_bytes / band.accumulated.len() as u32 / cells.partial_type(vars[cells.array].ty).bytes();
    vars[cells.array].constant_length().map_or(room, |length| length.clamp(1, room.into()) as u32)
}

/// The widest accesses and the narrowest indices that the launcher finds possible.
fn by_layout(band: &Band, has_bins: bool, setting: &Setting, vars: &mut Variables) -> Choice {
    let [narrow, wide] = [("scalar", Type::I32), ("wide", Type::I64)].map(|(name, index)| Flat {
        name,
        band: merged(band, index, vars),
        index,
        vectors: None,
        has_bins,
    });
    if !is_repeatable(band, vars) {
        let is_straight = is_placeless(band, vars) && !band.body.any(&Stmt::is_loop) && wide.band.loops.len() > 1;
        let fits = Test::requiring(is_narrow(&narrow.band, setting).and(Expr::bool(is_straight)));
        return Choice::either(fits, run(narrow), run(Flat { name: "flat", ..wide }));
    }
    let vectorized = |base: &Flat, name, is_dense| {
        Some(Flat { name, vectors: Some(setting.vectors(&base.band, is_dense, vars)?), ..base.clone() })
    };
    // Without a division to make, 64-bit indices cost nothing.
    let (special, general) = if wide.band.loops.len() == 1 {
        (vec![vectorized(&wide, "dense", true)], Flat { name: "scalar", ..wide })
    } else {
        let (dense, rows) = (vectorized(&narrow, "dense", true), vectorized(&narrow, "rows", false));
        let is_complete = dense.as_ref().and_then(|it| it.vectors.as_ref()).is_some_and(|it| it.is_complete);
        (if is_complete { vec![dense, rows, Some(narrow)] } else { vec![rows, dense, Some(narrow)] }, wide)
    };
    let tested = |flat: Flat| {
        let fits = if flat.index == Type::I32 { is_narrow(&flat.band, setting) } else { Expr::bool(true) };
        (Test::requiring(fits.and(Expr::all(flat.vectors.iter().map(|it| it.condition.clone())))), run(flat))
    };
    Choice::first_of(special.into_iter().flatten().map(tested), run(general))
}

impl Schedule for Flat {
    fn describe(&self, vars: &Variables) -> String {
        let vectors = self.vectors.as_ref().map(|it| format!(", in vectors of {}", it.lanes)).unwrap_or_default();
        let bins = if self.has_bins { ", with a histogram in each block" } else { "" };
        format!("{} on x{vectors}{bins}; {}-bit indices", counter_names(&self.band.loops, vars), self.index.bits())
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        flat_kernel(builder, self, outputs);
    }
}

fn flat_kernel(builder: &mut Builder, variant: &Flat, outputs: &Outputs) {
    let (Flat { band, index, vectors, .. }, has_bins) = (variant, variant.has_bins);
    let is_map = outputs.reductions.is_empty() && band.earliest.is_none() && !has_bins;
    let threads = builder.setting.options.block.map(|block| block.iter().product()).filter(|_| is_map).unwrap_or(BLOCK);
    let copies = private_copies(&band.body, &builder.vars);
    let unroll = if copies.is_some() {
        1
    } else {
        builder.setting.unroll_for(band, vectors.as_ref(), if is_map { 32 } else { 64 }, 8, &builder.vars)
    };
    let per_thread = unroll * vectors.as_ref().map_or(1, |vectors| vectors.lanes);
    let threads = if copies.is_some() { 32 } else { threads };
    let size = size_of(&band.loops);
    let mut rounds = size.clone().div_ceil(threads * per_thread);
    if has_bins || band.earliest.is_some() {
        rounds = rounds.least(multiprocessors() * if has_bins { 16 } else { 8 });
    }
    if let Some(copies) = &copies {
        rounds = rounds.least((copies * TUNING.sweeping_copies / threads).greatest(1));
    }
    let blocks = blocks_for(builder, rounds, outputs);

    let space = space(builder, &band.loops, *index);
    let [group, groups, member] =
        [block_index(Dim::X), grid_size(Dim::X), thread_index(Dim::X)].map(|it| it.cast(*index));
    let workers = Workers { group, groups, member, members: Expr::int(*index, threads) };
    let share = if per_thread > 1 { format!("; {per_thread} iterations per thread") } else { String::new() };
    let mut draft = Draft::new(
        variant.name,
        format!("{}{share}.", variant.describe(&builder.vars)),
        Block::new(),
        blocks.clone(),
        threads,
    );
    (draft.index, draft.interleaves) = (*index, true);
    draft.busy_threads = size.div_ceil(per_thread).least(&draft.busy_threads);
    draft.private_copy = (workers.worker().cast(Type::I64), blocks * threads);
    let (mut body, mut before, mut after) =
        (band.body.clone(), begin_reductions(builder, &outputs.reductions, &Expr::bool(false)), Block::new());
    for cells in band.accumulated.iter().filter(|_| has_bins) {
        let bins = bins(band, cells, &builder.vars);
        keep_in_block(builder, cells, bins, [&mut before, &mut body, &mut after], &mut draft);
    }
    if is_map && is_light(&body) && !vectors.as_ref().is_some_and(|vectors| vectors.is_dense) {
        body.splice(..0, prefetch_row_ends(builder, &space, &band.body));
    }
    let cutoff =
        band.earliest.map(|earliest| stop_at_earliest(builder, band, earliest, &mut body, &mut draft).cast(*index));
    let is_one_round = is_map && copies.is_none() && *index == Type::I32 && builder.setting.options.max_grid.is_none();
    let dealt = Walk {
        space: &space,
        body: &body,
        reductions: &outputs.reductions,
        workers,
        offsets: *index,
        unroll,
        vectors: vectors.as_ref(),
        is_one_round,
        cutoff,
        resident: None,
    };
    let main = walk(builder, &dealt);
    let fence = if has_bins { vec![barrier()] } else { Block::new() };
    let leave = leave_results(builder, outputs, Expr::i32(1), &Expr::i32(threads), block_index(Dim::X));
    draft.body = [before, fence.clone(), main, fence, after, leave].concat();
    launch(builder, draft);
}

/// Sends the updates of an array to a copy in shared memory, which the block adds to the array at its end.
fn keep_in_block(
    builder: &mut Builder,
    cells: &Accumulated,
    bins: u32,
    [before, body, after]: [&mut Block; 3],
    draft: &mut Draft,
) {
    let variable = builder.vars[cells.array].clone();
    let ty = cells.partial_type(variable.ty);
    let copy = builder.shared(&format!("{}_block", variable.name), ty, &[bins]);
    let stand_in = builder.vars.add(variable.clone());
    rename(body, &|var| if var == cells.array { stand_in } else { var });
    draft.redirected.insert(stand_in, copy);
    let length = builder.argument(
        &format!("{}_length", variable.name),
        &builder.setting.lengths[&cells.array].clone(),
        Type::I32,
    );
    let range = [thread_index(Dim::X), length, Expr::i32(draft.max_threads)];
    let is_min = cells.op == Combiner::Min;
    let identity = if cells.is_tested { cells.op.farthest(ty) } else { cells.op.identity(ty) };
    before.extend(builder.repeat("bin", range.clone(), Unroll::Default, |builder, bin| {
        vec![builder.store(copy, [bin], identity.clone())]
    }));
    after.extend(builder.repeat("bin", range, Unroll::Default, |builder, bin| {
        let (own, cell) = (builder.load(copy, [bin.clone()]), builder.address(cells.array, [bin.clone()]));
        let matters = match cells.is_tested {
            true => Expr::binary(
                if is_min { BinaryOp::Lt } else { BinaryOp::Gt },
                own.clone(),
                builder.load(cells.array, [bin]),
            ),
            false => own.clone().cast(ty.promoted()).differs(identity.clone().cast(ty.promoted())),
        };
        Stmt::when(matters, vec![Stmt::effect(Intrinsic::Atomic(cells.op), [cell, own])])
    }));
}

/// Returns the number of the first iteration that comes after a match.
///
/// A subscript that is out of range may lie past the first match, so it counts as a match, which then runs in earnest.
fn stop_at_earliest(builder: &mut Builder, band: &Band, earliest: VarId, body: &mut Block, draft: &mut Draft) -> Expr {
    let mut note = None;
    body.walk(&mut |stmt| note = note.or(matches!(stmt, Stmt::Effect(_)).then_some(stmt)));
    if let Some(note) =
        note.cloned().filter(|_| traffic(body, &builder.vars).iter().any(|it| it.access.site.checked != 0))
    {
        let word = builder.registers("left_array", Type::U32, &[1]);
        body.insert(0, builder.store(word, [Expr::i32(0)], Expr::int(Type::U32, 0)));
        body.extend(Stmt::when(builder.load(word, [Expr::i32(0)]).differs(0), vec![note]));
        draft.fault_word = Some(word);
    }
    let inside = builder.argument("per_iteration", &size_of(&band.loops[1..]), Type::I64);
    Expr::call(Intrinsic::LoadFresh, Type::I64, [builder.address(earliest, [Expr::i32(0)])]) * inside
}
