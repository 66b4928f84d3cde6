//! Builds the kernel whose blocks take strips by ticket.

use super::copies::{Copy, Tile};
use super::{BLOCKS_PER_MULTIPROCESSOR, Wavefront};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, leave_results};
use crate::codegen::reductions::{begin_reductions, marked};
use crate::codegen::space::{decode, space};
use crate::codegen::{BLOCK, Builder, PARTIALS, TICKETS, barrier, thread_index};
use crate::gpu::{HostStmt, WARP};
use crate::ir::{Block, Dim, Expr, Intrinsic, Stmt, Type, Unroll, VarId};
use crate::select::sizes::{multiprocessors, size_of};
use crate::skeletons::Schedule;

/// Beyond any tile's own steps and halo.
const FAR: i32 = 1 << 20;

/// A block's strip. All are `I64`s.
struct Strip {
    /// Strips are numbered through all tables and planes.
    ticket: Expr,
    /// Its place in its plane, and how many a plane has.
    place: Expr,
    count: Expr,
    /// The number of its plane, through all tables.
    plane: Expr,
    /// For each strip, how many tiles of steps it has behind it.
    progress: VarId,
}

pub fn wavefront_kernel(builder: &mut Builder, schedule: &Wavefront, outputs: &Outputs) {
    let (Wavefront { band, wave, height, .. }, [planes, rows, _]) = (schedule, schedule.counts());
    let per_plane = builder.host_value("strips", rows.div_ceil(*height));
    let all = builder.host_value("tickets", size_of(&band.loops) * planes * &per_plane);
    let [counter, progress] =
        [("ticket", Type::U64), ("progress", Type::I64)].map(|(name, ty)| builder.scratch(name, ty));
    builder.reserve(TICKETS, vec![(counter, Expr::size(1)), (progress, all.clone())], true);
    if !outputs.reductions.is_empty() {
        // A result for each strip, and not for each block, keeps the bits the same from run to run.
        builder.plan.push(HostStmt::Assign(outputs.count, all.clone()));
        builder.reserve(PARTIALS, outputs.arrays.iter().map(|&(_, array)| (array, all.clone())).collect(), false);
    }

    let (mut body, mut each) = (Block::new(), Block::new());
    for var in band.carried.vars() {
        let start = builder.copy(&mut body, &format!("{}_start", builder.vars[var].name), builder.vars.read(var));
        each.push(Stmt::Assign(var, start));
    }
    each.extend(begin_reductions(builder, &outputs.reductions, &Expr::bool(false)));
    each.extend(wave.row_scalars.iter().map(|&var| Stmt::Assign(var, Expr::int(builder.vars[var].ty, 0))));
    let taken = builder.vars.scalar("ticket", Type::I64);
    let (ticket, count) = (builder.vars.read(taken), builder.argument("strips", &per_plane, Type::I64));
    let outer: Vec<_> = band.loops.iter().chain(wave.planes.iter().map(|it| &it.header)).cloned().collect();
    let (place, plane) = match size_of(&outer).as_int() {
        Some(1) => (ticket.clone(), Expr::int(Type::I64, 0)),
        _ => {
            (builder.define(&mut each, "strip", &ticket % &count), builder.define(&mut each, "plane", &ticket / &count))
        }
    };
    let planes = space(builder, &outer, Type::I64);
    each.extend(decode(builder, &planes, plane.clone()));
    each.extend(run_strip(
        builder,
        schedule,
        &Strip { ticket: ticket.clone(), place, count, plane, progress },
        outputs,
    ));
    each.extend(leave_results(builder, outputs, Expr::i32(1), &Expr::i32(BLOCK), ticket.clone()));

    let next = Stmt::Assign(taken, Expr::call(Intrinsic::Ticket, Type::I64, [builder.address(counter, [])]));
    each.push(next.clone());
    let condition = ticket.below(builder.argument("tickets", &all, Type::I64));
    body.extend([next, Stmt::While { source: None, condition, body: each }]);
    let blocks = all.least(multiprocessors() * BLOCKS_PER_MULTIPROCESSOR).least(builder.setting.grid_limit(Dim::X));
    let draft = Draft::new("wavefront", schedule.describe(&builder.vars) + ".", body, blocks.clone(), BLOCK);
    launch(
        builder,
        Draft {
            communicates: true,
            min_blocks: Some(BLOCKS_PER_MULTIPROCESSOR),
            busy_threads: blocks * *height,
            ..draft
        },
    );
}

fn run_strip(builder: &mut Builder, schedule: &Wavefront, strip: &Strip, outputs: &Outputs) -> Block {
    let (&Wavefront { ref wave, height, width, .. }, [_, rows, columns], mut block) =
        (schedule, schedule.counts(), Block::new());
    let [rows, columns] =
        [("rows", rows), ("columns", columns)].map(|(name, it)| builder.argument(name, &it, Type::I64));
    let top = builder.define(&mut block, "top", &strip.place * height);
    let own_rows = builder.define(&mut block, "own_rows", (&rows - &top).least(height).cast(Type::I32));
    let (thread, bottom) = (thread_index(Dim::X), &top + own_rows.clone().cast(Type::I64) - 1);
    let row = builder.define(&mut block, "row", (&top + thread.clone().cast(Type::I64)).least(&bottom));
    block.push(Stmt::Assign(wave.rows.counter, wave.rows.counter_after(row.clone())));
    let last = builder.define(&mut block, "last_tile", (bottom * wave.skew + &columns - 1) / width);

    let range = [&top * wave.skew / width, &last + 1, Expr::i32(1)];
    block.extend(builder.repeat("tile", range, Unroll::By(1), |builder, number| {
        let mut block = wait_for_neighbours(builder, schedule, strip, &number);
        let left = builder.define(&mut block, "left", &number * width - &top * wave.skew);
        let mut near =
            |name, edge: Expr| builder.define(&mut block, name, edge.greatest(-FAR).least(FAR).cast(Type::I32));
        let edges = [near("first_column", -left.clone()), near("end_column", &columns - &left)];
        let tile =
            Tile { wave, height, width, top: top.clone(), left: left.clone(), own_rows: own_rows.clone(), edges };
        let copies: Vec<_> = wave.windows.iter().map(|it| Copy::new(builder, it, &tile, &mut block)).collect();
        let (loads, fills): (Vec<_>, Vec<_>) = copies.iter().map(|copy| copy.fill(builder, &tile)).unzip();
        block.extend([loads.concat(), fills.concat(), vec![barrier()]].concat());

        let range = [Expr::i32(0), Expr::i32(width), Expr::i32(1)];
        block.extend(builder.repeat("step", range, Unroll::By(2), |builder, step| {
            let across = &step - &thread * wave.skew;
            let column = &left + across.clone().cast(Type::I64);
            let mut cell = wave.cell.clone();
            copies.iter().for_each(|copy| copy.serve(builder, &mut cell, &thread, &step));
            let cell =
                marked(builder, &outputs.reductions, &cell, &((&strip.plane * &rows + &row) * &columns + &column));
            let counter = Stmt::Assign(wave.columns.counter, wave.columns.counter_after(column));
            [Stmt::when(tile.has_cell(&thread, &across), [vec![counter], cell].concat()), vec![barrier()]].concat()
        }));
        let stores: Block = copies.iter().flat_map(|copy| copy.drain(builder, &tile)).collect();
        if !stores.is_empty() {
            block.extend(stores.into_iter().chain([barrier()]));
        }
        let progress = number.clone().equals(&last).select(Expr::int(Type::I64, i64::MAX), number + 1);
        let announce = Stmt::effect(
            Intrinsic::AnnounceProgress,
            [builder.address(strip.progress, [strip.ticket.clone()]), progress],
        );
        [block, Stmt::when(thread.clone().equals(BLOCK - 1), vec![announce])].concat()
    }));
    block
}

/// Each neighbour has waited for its own, so the strip above and one of the plane before stand for all.
fn wait_for_neighbours(builder: &mut Builder, schedule: &Wavefront, strip: &Strip, tile: &Expr) -> Block {
    let wait = |builder: &Builder, thread: u32, is_needed: Expr, other: Expr, tiles: Expr| {
        let wait = Stmt::effect(Intrinsic::AwaitProgress, [builder.address(strip.progress, [other]), tiles]);
        Stmt::when(thread_index(Dim::X).equals(thread).and(is_needed), vec![wait])
    };
    let mut block = wait(builder, 0, strip.place.clone().above(0), &strip.ticket - 1, tile + 1);
    if let Some(planes) = &schedule.wave.planes {
        let (is_later, ahead) =
            (planes.header.counter_value().differs(&planes.header.start), i32::from(planes.reach_ahead));
        let below = if planes.reach_ahead {
            (&strip.place + 1).below(&strip.count).cast(Type::I64)
        } else {
            Expr::int(Type::I64, 0)
        };
        block.extend(wait(builder, WARP, is_later, &strip.ticket - &strip.count + below, tile + (1 + ahead)));
    }
    block.push(barrier());
    block
}
