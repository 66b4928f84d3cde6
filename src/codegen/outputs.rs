//! How every kernel of a band ends: each block leaves its partial results, and one block then combines them.

use super::kernel::{Draft, launch};
use super::reductions::{
    Reductions, across_lanes, begin_reductions, gather, marked, merge, partial_arrays, reductions, save_partials,
};
use super::space::{per_block, space};
use super::{BLOCK, Builder, PARTIALS, block_index, thread_index};
use crate::gpu::{HostStmt, MAX_THREADS};
use crate::ir::{Block, Dim, Expr, For, Stmt, Type, VarId};
use crate::nest::Band;
use crate::select::TUNING;
use crate::select::sizes::{multiprocessors, size_of};

pub struct Outputs {
    pub reductions: Reductions,
    /// The array of partial results for each variable of the reductions.
    pub arrays: Vec<(VarId, VarId)>,
    /// The launcher's `Size` for how many there are.
    pub count: VarId,
    /// Each running value, and the one-element array that gets its last value.
    pub finals: Vec<(VarId, VarId)>,
}

impl Outputs {
    /// Starts with no partial results, which is what an empty band leaves.
    pub fn of(builder: &mut Builder, band: &Band) -> Self {
        let reductions = reductions(builder, &band.carried.reductions);
        if band.carried.scans.is_empty() {
            let count = builder.vars.scalar("parts", Type::Size);
            let arrays = partial_arrays(builder, &reductions.state(), PARTIALS, &most_parts());
            builder.plan.extend((!reductions.is_empty()).then(|| HostStmt::Assign(count, Expr::size(0))));
            return Self { reductions, arrays, count, finals: Vec::new() };
        }
        let mut scratch = |var: VarId, role| {
            (var, builder.scratch(&format!("{}_{role}", builder.vars[var].name), builder.vars[var].ty))
        };
        let arrays = reductions.state().into_iter().map(|var| scratch(var, "parts")).collect();
        let finals = band.carried.scans.iter().map(|scan| scratch(scan.var, "final")).collect();
        let count = builder.vars.scalar("tiles", Type::Size);
        builder.plan.push(HostStmt::Assign(count, Expr::size(0)));
        Self { reductions, arrays, count, finals }
    }
}

fn most_parts() -> Expr {
    multiprocessors() * TUNING.reducing_blocks
}

/// A scan leaves a partial result for each of its tiles, so it makes room for them once it has counted those.
pub fn reserve_per_tile(builder: &mut Builder, outputs: &Outputs) {
    if !outputs.finals.is_empty() {
        let per_tile = outputs.arrays.iter().map(|&(_, array)| (array, builder.vars.read(outputs.count)));
        let finals = outputs.finals.iter().map(|&(_, array)| (array, Expr::size(1)));
        builder.reserve(PARTIALS, per_tile.chain(finals).collect(), false);
    }
}

/// How many blocks to launch for this many rounds of work. A reduction records it as its number of partial results.
pub fn blocks_for(builder: &mut Builder, rounds: Expr, outputs: &Outputs) -> Expr {
    let blocks = rounds.least(builder.setting.grid_limit(Dim::X));
    if outputs.reductions.is_empty() {
        return builder.host_value("blocks", blocks);
    }
    builder.plan.push(HostStmt::Assign(outputs.count, blocks.least(most_parts())));
    builder.vars.read(outputs.count)
}

/// A kernel whose blocks take tiles of a band, and whose threads visit iterations in no particular order.
pub struct Tiled<'a> {
    outputs: &'a Outputs,
    /// Each variable of the reductions' state, and its value before any iteration.
    starts: Vec<(VarId, Expr)>,
    opening: Block,
}

impl<'a> Tiled<'a> {
    pub fn new(builder: &mut Builder, band: &Band, outputs: &'a Outputs) -> Self {
        let mut opening = begin_reductions(builder, &outputs.reductions, &Expr::bool(false));
        let state = if band.is_ordered() { outputs.reductions.state() } else { Vec::new() };
        let starts = copies(builder, &state, "start", &mut opening);
        Self { outputs, starts, opening }
    }

    /// Whether a block goes on to further tiles, so that it must be done with its shared memory after each.
    pub fn strides(&self, builder: &Builder) -> bool {
        builder.setting.options.max_grid.is_some() || !self.outputs.reductions.is_empty()
    }

    /// The statements of one iteration. Where order matters, its result is merged in as a partial result of its own.
    pub fn iteration(&self, builder: &mut Builder, band: &Band, body: Block) -> Block {
        if self.starts.is_empty() {
            return body;
        }
        let (reductions, mut block) = (&self.outputs.reductions, Block::new());
        let so_far = copies(builder, &reductions.state(), "so_far", &mut block);
        block.extend(self.starts.iter().map(|(var, start)| Stmt::Assign(*var, start.clone())));
        let number = space(builder, &band.loops, Type::I64).number();
        block.extend(marked(builder, reductions, &body, &number));
        let earlier = |_: &Builder, var| so_far.iter().find(|(own, _)| *own == var).map(|(_, it)| it.clone());
        block.extend(merge(builder, reductions, &|builder, var| earlier(builder, var).expect("it is of the state")));
        block
    }

    /// The whole body of the kernel, and its number of blocks.
    pub fn over(self, builder: &mut Builder, tiles: &[For], threads: u32, each_tile: Block) -> (Block, Expr) {
        let (space, strides) = (space(builder, tiles, Type::I32), self.strides(builder));
        let blocks = blocks_for(builder, size_of(tiles), self.outputs);
        let main = per_block(builder, &space, strides, each_tile);
        let closing = leave_results(builder, self.outputs, Expr::i32(1), &Expr::i32(threads), block_index(Dim::X));
        ([self.opening, main, closing].concat(), blocks)
    }
}

fn copies(builder: &mut Builder, state: &[VarId], role: &str, block: &mut Block) -> Vec<(VarId, Expr)> {
    let mut copy = |var: VarId| {
        let name = format!("{}_{role}", builder.vars[var].name);
        (var, builder.copy(block, &name, builder.vars.read(var)))
    };
    state.iter().map(|&var| copy(var)).collect()
}

/// Combines the partial results of a block's `threads`, which are `nearest` apart, and saves them as number `at`.
pub fn leave_results(builder: &mut Builder, outputs: &Outputs, nearest: Expr, threads: &Expr, at: Expr) -> Block {
    let is_first = thread_index(Dim::X).equals(0).and(thread_index(Dim::Y).equals(0));
    let combine = across_lanes(builder, &outputs.reductions, nearest, threads);
    [combine, Stmt::when(is_first, save_partials(builder, &outputs.arrays, &at))].concat()
}

/// Runs the epilogue in one thread, once the band's carried scalars have their final values.
pub fn finish(builder: &mut Builder, outputs: &Outputs, mut epilogue: Block) {
    if !epilogue.is_empty() && !outputs.finals.is_empty() {
        let has_run = builder.argument("tiles", &builder.vars.read(outputs.count), Type::I64).above(0);
        let values = outputs.finals.iter().map(|&(var, it)| Stmt::Assign(var, builder.load(it, [Expr::i32(0)])));
        epilogue.splice(..0, Stmt::when(has_run, values.collect()));
    }
    if outputs.reductions.is_empty() {
        return launch(builder, Draft::one_thread("finish", "what follows the loop.", epilogue));
    }
    let threads = if outputs.reductions.state().len() > 4 { BLOCK } else { MAX_THREADS };
    let (lane, count) = (thread_index(Dim::X), builder.argument("parts", &builder.vars.read(outputs.count), Type::I32));
    let mut body =
        gather(builder, &outputs.reductions, &outputs.arrays, &count, &|part| part, [&lane, &Expr::i32(threads)]);
    if !epilogue.is_empty() {
        body.extend(Stmt::when(lane.equals(0), epilogue));
        launch(
            builder,
            Draft::new(
                "finish",
                "one block combines the partial results in a fixed order.",
                body,
                Expr::size(1),
                threads,
            ),
        );
    }
}
