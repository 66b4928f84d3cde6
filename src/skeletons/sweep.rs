//! A thread for each row, where a recurrence runs along the row's contiguous axis.
//!
//! A warp brings a strip of its 32 rows into shared memory with lanes along the rows, so that the accesses coalesce.
//! Each thread then runs its own row's part of the loop there, and the results go back the same way.

use super::{Offer, Schedule, run};
use crate::analysis::poly::{Poly, trips};
use crate::codegen::inputs::offset_expr;
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, blocks_for, leave_results};
use crate::codegen::reductions::{begin_reductions, marked};
use crate::codegen::space::{Space, decode, space};
use crate::codegen::{Builder, barrier, block_index, grid_size, thread_index};
use crate::gpu::{Estimate, MAX_SHARED_BYTES, WARP};
use crate::ir::{
    Access, BinaryOp, Block, Dim, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId, Variables, Visit, relocate, rename,
};
use crate::nest::footprint::offset;
use crate::nest::{Band, bands, counter_names, filled};
use crate::select::estimate::Estimator;
use crate::select::sizes::{multiprocessors, private_copies, size_of, spilled_length};
use crate::select::sweeps::{Step, Stream, Sweeper, sweeps};
use crate::select::{Setting, Suits, TUNING, is_light, mapped};
use std::collections::BTreeMap;

/// The shared memory of a warp, beyond which narrower strips keep more warps at work.
const USUAL_BYTES: u32 = 18 << 10;
/// Adjacent threads' accesses to shorter rows share their sectors anyway.
const SHORTEST_ROW: u32 = 16;

struct Sweeping {
    band: Band,
    steps: Vec<Step>,
    /// How many iterations a strip has.
    width: u32,
}

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let is_unordered = band.carried.scans.is_empty() && !band.carried.reductions.iter().any(|it| it.needs_adjacency());
    (is_unordered && band.earliest.is_none() && band.body.any(&Stmt::is_loop)).then_some(())?;
    let steps = Sweeper::steps_of(band, setting, vars);
    let (found, inner) = (sweeps(&steps), bands(&band.inner));
    let band_of = |counted: &For| inner.iter().find(|it| it.loops.iter().any(|own| own.counter == counted.counter));
    let turned: Vec<_> =
        found.iter().filter(|(_, streams)| streams.iter().any(|it| !it.is_private)).map(|it| it.0).collect();
    let is_serial = found.iter().any(|(counted, _)| band_of(counted).is_none());
    let has_recurrence = inner.iter().any(|it| it.carried.recurrences().next().is_some());
    // Threads that share a row do better with a nest that is parallel, and with plain sums.
    let is_shallow = inner.iter().all(|it| it.loops.len() == 1 && !it.body.any(&Stmt::is_loop));
    (!turned.is_empty() && is_shallow && (is_serial || has_recurrence)).then_some(())?;

    let width = [32, 16, 8].into_iter().find(|&width| shared_bytes(&steps, width) <= USUAL_BYTES).unwrap_or(8);
    (shared_bytes(&steps, width) <= MAX_SHARED_BYTES / 2).then_some(())?;
    let lengths = turned.iter().map(|it| size_of(std::slice::from_ref(*it)));
    let are_long = Expr::any_of(
        lengths.map(|it| if setting.is_on_host(&it) { it.at_least(SHORTEST_ROW) } else { Expr::bool(true) }),
    );
    let rows = size_of(&band.loops);
    let are_many = if is_serial { rows.above(1) } else { rows.at_least(multiprocessors() * (4 * WARP)) };
    let strays = found.iter().flat_map(|(_, streams)| *streams).filter(|it| it.may_stray);
    let required = Expr::all(strays.map(|it| length(it, setting, vars).above(0)));
    let estimate = Estimate { cache: Expr::size(0), ..Estimator::new(band, setting, vars).thread_each() };
    let schedule = run(Sweeping { band: band.clone(), steps: steps.clone(), width });
    let offer = Offer::new("sweeps", estimate, schedule, mapped(&band.loops, "x"));
    Some(Offer { required, suits: Suits::If(are_long.and(are_many)), ..offer })
}

fn length(stream: &Stream, setting: &Setting, vars: &Variables) -> Expr {
    let array = stream.main.array;
    if stream.is_private { spilled_length(array, vars) } else { setting.lengths[&array].clone() }
}

/// For each type, how many tiles the sweeps need at once, and their pitch. An odd one spreads a column over all banks.
fn tiles(steps: &[Step], width: u32) -> BTreeMap<Type, (usize, u32)> {
    let mut tiles = BTreeMap::<Type, (usize, u32)>::new();
    for (_, streams) in sweeps(steps) {
        for stream in streams {
            let (count, pitch) = tiles.entry(stream.main.ty).or_default();
            *count = streams.iter().filter(|it| it.main.ty == stream.main.ty).count().max(*count);
            *pitch = ((width + stream.halo[0] + stream.halo[1]) | 1).max(*pitch);
        }
    }
    tiles
}

fn shared_bytes(steps: &[Step], width: u32) -> u32 {
    tiles(steps, width).iter().map(|(ty, (count, pitch))| *count as u32 * pitch * WARP * ty.bytes()).sum()
}

impl Schedule for Sweeping {
    fn describe(&self, vars: &Variables) -> String {
        let (rows, width) = (counter_names(&self.band.loops, vars), self.width);
        format!("a thread for each {rows}, whose warp turns strips of {width} in shared memory")
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        let (band, lane) = (&self.band, thread_index(Dim::X));
        let mut warps = size_of(&band.loops).div_ceil(WARP);
        if let Some(copies) = private_copies(&band.body, &builder.vars) {
            warps = warps.least((copies * TUNING.sweeping_copies / WARP).greatest(1));
        }
        let (blocks, space) = (blocks_for(builder, warps, outputs), space(builder, &band.loops, Type::I64));
        let mut shared =
            |(ty, (count, pitch))| (ty, (0..count).map(|_| builder.shared("strip", ty, &[WARP, pitch])).collect());
        let tiles = tiles(&self.steps, self.width).into_iter().map(&mut shared).collect();
        let [first, stride] = [block_index(Dim::X), grid_size(Dim::X)].map(|it| it.cast(Type::I64) * WARP);
        let own = |first: &Expr| first + lane.clone().cast(Type::I64);
        let mut body = begin_reductions(builder, &outputs.reductions, &Expr::bool(false));
        body.extend(builder.repeat(
            "first_row",
            [first.clone(), space.total.clone(), stride],
            Unroll::By(1),
            |builder, first| {
                let mut block = decode(builder, &space, own(&first).least(&space.total - 1));
                let height = builder.define(&mut block, "rows", (&space.total - &first).least(WARP).cast(Type::I32));
                let warp = Warp { space: &space, first: first.clone(), height, width: self.width, tiles };
                let work = warp.steps(builder, &self.steps);
                [block, marked(builder, &outputs.reductions, &work, &own(&first))].concat()
            },
        ));
        body.extend(leave_results(builder, outputs, Expr::i32(1), &Expr::i32(WARP), block_index(Dim::X)));
        let draft = Draft::new("sweep", self.describe(&builder.vars) + ".", body, blocks.clone(), WARP);
        let (busy_threads, private_copy) =
            (size_of(&band.loops).least(&draft.busy_threads), (own(&first), blocks * WARP));
        launch(builder, Draft { busy_threads, private_copy, communicates: true, interleaves: true, ..draft });
    }
}

/// The rows that a warp has at present.
struct Warp<'a> {
    space: &'a Space,
    first: Expr,
    height: Expr,
    width: u32,
    tiles: BTreeMap<Type, Vec<VarId>>,
}

/// One stream's part of a strip.
struct Strip<'a> {
    stream: &'a Stream,
    tile: VarId,
    /// The offset of the lowest of the strip's main elements, and how many those are.
    lowest: Poly,
    count: &'a Expr,
}

impl Warp<'_> {
    fn if_exists(&self, block: Block) -> Block {
        Stmt::when(thread_index(Dim::X).below(&self.height), block)
    }

    fn steps(&self, builder: &mut Builder, steps: &[Step]) -> Block {
        let (mut block, mut alone) = (Block::new(), Block::new());
        for step in steps {
            let together = match step {
                Step::Alone(stmt) => {
                    if matches!(stmt, Stmt::Declare(_)) { &mut block } else { &mut alone }.push(stmt.clone());
                    continue;
                }
                Step::Sweep(counted, streams) => self.sweep(builder, counted, streams),
                Step::Together(shell, parts) => {
                    vec![filled(shell, parts.iter().map(|part| self.steps(builder, part)).collect::<Vec<_>>())]
                }
            };
            block.extend([self.if_exists(std::mem::take(&mut alone)), together].concat());
        }
        [block, self.if_exists(alone)].concat()
    }

    fn sweep(&self, builder: &mut Builder, counted: &For, streams: &[Stream]) -> Block {
        let (mut block, mut round) = (Block::new(), Block::new());
        let total = builder.define(&mut block, "steps", trips(counted, Type::I64));
        let done = builder.copy(&mut block, "done", Expr::int(Type::I64, 0));
        let start = builder.copy(&mut round, "start", counted.counter_after(done.clone()));
        let at_start = |stream: &Stream| stream.offset.with_value(counted.counter, &Poly::of(&start));
        // A strip ends where the first row crosses a multiple of its width, so that it takes whole sectors.
        let mut room = Expr::i32(self.width);
        if let Some(stream) = streams.iter().find(|it| !it.is_private && !it.may_stray) {
            let phase = builder.vars.scalar("phase", Type::I32);
            let place = Expr::binary(
                BinaryOp::BitAnd,
                at_start(stream).to_expr(Type::I64),
                Expr::int(Type::I64, self.width - 1),
            );
            round.extend(self.in_row(builder, Expr::i32(0), vec![Stmt::Assign(phase, place.cast(Type::I32))]));
            room = if stream.ascends { room - builder.vars.read(phase) } else { builder.vars.read(phase) + 1 };
        }
        let count = builder.define(&mut round, "count", (&total - &done).least(room.cast(Type::I64)).cast(Type::I32));
        let mut strips: Vec<Strip> = Vec::new();
        for stream in streams {
            let tile =
                self.tiles[&stream.main.ty][strips.iter().filter(|it| it.stream.main.ty == stream.main.ty).count()];
            let lowest = if stream.ascends { at_start(stream) } else { at_start(stream) - Poly::of(&count) + 1 };
            strips.push(Strip { stream, tile, lowest, count: &count });
        }

        let [loaded, stored] = [false, true].map(|is_store| {
            Vec::from_iter(strips.iter().filter(|it| if is_store { it.stream.is_stored } else { it.stream.is_loaded }))
        });
        round.push(barrier());
        round.extend(self.each_main(builder, &loaded, &Strip::fetch));
        let mut halos = Block::new();
        for strip in &strips {
            let [below, above] = strip.stream.halo.map(|it| it as i32);
            let columns = (-below..0).map(Expr::i32).chain((0..above).map(|past| &count + past));
            halos.extend(columns.map(|column| strip.fetch(builder, &thread_index(Dim::X), &column)));
        }
        round.extend(self.if_exists(halos));
        round.extend([Stmt::effect(Intrinsic::AwaitCopies, []), barrier()]);
        let range = [Expr::i32(0), count.clone(), Expr::i32(1)];
        let unroll = Unroll::By(if is_light(&counted.body) { 4 } else { 1 });
        let main = builder.repeat("ahead", range, unroll, |builder, ahead| {
            let mut body = counted.body.clone();
            relocate(&mut body, &|node| strips.iter().find_map(|strip| strip.in_tile(builder, node, &ahead)));
            let counter = For { start: start.clone(), ..counted.header() }.counter_after(ahead);
            [vec![Stmt::Assign(counted.counter, counter)], body].concat()
        });
        round.extend([self.if_exists(main), vec![barrier()], self.each_main(builder, &stored, &Strip::send)].concat());
        round.push(Stmt::write(done.clone(), &done + count.clone().cast(Type::I64)));
        [block, vec![Stmt::While { source: None, condition: done.below(total), body: round }, barrier()]].concat()
    }

    /// The statements for another row of the warp.
    fn in_row(&self, builder: &mut Builder, row: Expr, stmts: Block) -> Block {
        let mut block = [decode(builder, self.space, &self.first + row.cast(Type::I64)), stmts].concat();
        for counter in self.space.loops.iter().map(|it| it.counter) {
            let other = builder.vars.add(builder.vars[counter].clone());
            rename(&mut block, &|var| if var == counter { other } else { var });
        }
        block
    }

    /// A statement for each main element of the strips, built from its row and its column.
    fn each_main<'a>(
        &self,
        builder: &mut Builder,
        strips: &[&Strip<'a>],
        build: &dyn Fn(&Strip<'a>, &mut Builder, &Expr, &Expr) -> Stmt,
    ) -> Block {
        let (private, common): (Vec<&Strip>, Vec<_>) = strips.iter().partition(|it| it.stream.is_private);
        let (Some(count), lane) = (strips.first().map(|it| it.count), thread_index(Dim::X)) else {
            return Block::new();
        };
        let (range, column) =
            ([&lane / self.width, self.height.clone(), Expr::i32(WARP / self.width)], &lane % self.width);
        let turned = builder.repeat("row", range, Unroll::By(8), |builder, row| {
            let moves: Block = common.iter().map(|strip| build(strip, builder, &row, &column)).collect();
            if moves.is_empty() { moves } else { self.in_row(builder, row, moves) }
        });
        let own =
            builder.repeat("column", [Expr::i32(0), count.clone(), Expr::i32(1)], Unroll::By(8), |builder, column| {
                private.iter().map(|strip| build(strip, builder, &lane, &column)).collect()
            });
        [Stmt::when(column.below(count), turned), self.if_exists(own)].concat()
    }
}

impl Strip<'_> {
    /// A place in the tile and in memory. Column 0 has the lowest main element.
    fn places(&self, builder: &mut Builder, row: &Expr, column: &Expr) -> [Access; 2] {
        let mut place = offset_expr(&self.lowest, Type::I64) + column.clone().cast(Type::I64);
        if self.stream.may_stray {
            let last = length(self.stream, &builder.setting, &builder.vars) - 1;
            place = place.greatest(0).least(builder.argument("last", &last, Type::I64));
        }
        let in_tile = builder.vars.element(self.tile, vec![row.clone(), column + self.stream.halo[0]]);
        [in_tile, Access { subscripts: vec![place], ..self.stream.main.clone() }]
    }

    fn fetch(&self, builder: &mut Builder, row: &Expr, column: &Expr) -> Stmt {
        match self.places(builder, row, column) {
            [in_tile, in_memory] if in_tile.ty.bytes() < 4 => Stmt::Store(in_tile, Expr::Load(in_memory)),
            places => Stmt::effect(Intrinsic::CopyAsync(1), places.map(Expr::Address)),
        }
    }

    fn send(&self, builder: &mut Builder, row: &Expr, column: &Expr) -> Stmt {
        let [in_tile, in_memory] = self.places(builder, row, column);
        Stmt::Store(in_memory, Expr::Load(in_tile))
    }

    /// Where an access of the loop's body finds its element, so many iterations into the strip.
    fn in_tile(&self, builder: &Builder, node: &Expr, ahead: &Expr) -> Option<Expr> {
        let Expr::Load(access) = node else { return None };
        (access.array == self.stream.main.array).then_some(())?;
        let gap = (offset(access, &builder.vars) - self.stream.offset.clone()).as_constant()?;
        let column = if self.stream.ascends { ahead.clone() } else { self.count - 1 - ahead };
        Some(builder.load(self.tile, [thread_index(Dim::X), column + (gap + i128::from(self.stream.halo[0]))]))
    }
}
