//! A tile in shared memory between loads that are contiguous along one loop and stores contiguous along another.
//!
//! The launcher shapes the tile, so that it is full even when one of the two loops is short.

use super::{Choice, Offer, Schedule, run};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, Tiled};
use crate::codegen::{BLOCK, Builder, barrier, thread_index};
use crate::gpu::Estimate;
use crate::ir::{Block, Dim, Expr, For, Stmt, Type, Variables, relocate};
use crate::nest::Band;
use crate::nest::footprint::Traffic;
use crate::select::estimate::Estimator;
use crate::select::forms::{is_narrow, is_repeatable, merged, unrolled};
use crate::select::reuse::transposed;
use crate::select::sizes::size_of;
use crate::select::{Setting, Suits, TUNING, Test, mapped};

/// The bytes of one tile, before padding.
const TILE_BYTES: u32 = 16 * 1024;
const MOST_ROWS: u32 = 512;

#[derive(Clone)]
struct Transposing {
    band: Band,
    /// The loop along which the loads are contiguous.
    along: usize,
    loads: Vec<Traffic>,
    /// Without one, the launcher fits a shape to the loops.
    shape: Option<[u32; 2]>,
}

pub fn offer(whole: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let band = unrolled(whole);
    (band.earliest.is_none() && is_repeatable(&band, vars)).then_some(())?;
    let band = merged(&band, Type::I32, vars);
    let (along, loads) = transposed(&band, vars)?;
    let bytes: u32 = loads.iter().map(|load| load.bytes().max(4)).sum();
    let shape = setting.options.tile.map(|tile| tile.map(|side| side.clamp(16, 128).next_power_of_two()));
    let [rows, columns] = shape
        .filter(|[rows, columns]| rows * columns * bytes <= 2 * TILE_BYTES)
        .unwrap_or(if bytes > 4 { [32, 32] } else { [64, 64] });
    let [writes, reads] = [band.loops.len() - 1, along].map(|at| size_of(&band.loops[at..=at]));
    // Whole tiles fill at least three quarters of the threads.
    let fills = |count: &Expr, side: u32| (count.clone().div_ceil(side) * (side * 3 / 4)).at_most(count);
    let is_full = Test::preferring(fills(&writes, rows).and(fills(&reads, columns)));
    let (required, suits) =
        (is_narrow(&band, setting), Suits::If(writes.at_least(TUNING.transposing_width).and(reads.above(1))));
    let estimate = Estimate { cache: Expr::size(0), ..Estimator::new(whole, setting, vars).thread_each() };
    let fitted = Transposing { band, along, loads, shape: None };
    let fixed = Transposing { shape: Some([rows, columns]), ..fitted.clone() };
    let variants = Choice::either(is_full, run(fixed), run(fitted));
    Some(Offer { required, suits, ..Offer::new("transpose", estimate, variants, mapped(&whole.loops, "x")) })
}

impl Schedule for Transposing {
    fn describe(&self, vars: &Variables) -> String {
        let [read, written] = [self.along, self.band.loops.len() - 1].map(|at| &vars[self.band.loops[at].counter].name);
        let shape =
            self.shape.map_or("that the launcher shapes".into(), |[rows, columns]| format!("of {rows} x {columns}"));
        format!("tiles {shape}, read along {read} and written along {written}")
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        transposing_kernel(builder, self, outputs);
    }
}

fn transposing_kernel(builder: &mut Builder, schedule: &Transposing, outputs: &Outputs) {
    let &Transposing { ref band, along, ref loads, shape } = schedule;
    let bytes: u32 = loads.iter().map(|load| load.bytes().max(4)).sum();
    let cells = shape.map_or(1 << (TILE_BYTES / 2 / bytes).ilog2(), |[rows, columns]| rows * columns);
    let per_thread = cells / BLOCK;
    let last = band.loops.len() - 1;
    let (read, written) = (&band.loops[along], &band.loops[last]);
    let (reads, writes) = (size_of(&band.loops[along..=along]), size_of(&band.loops[last..]));
    let side = 1 << (cells.ilog2() / 2);
    let whole_warps = |count: Expr| count.clone().at_least(32).select(&count / 32 * 32, count);
    let rows = whole_warps(Expr::size(cells) / reads.clone().least(cells / side)).least(MOST_ROWS).least(&writes);
    let rows = builder.host_value("tile_rows", shape.map_or(rows, |[rows, _]| Expr::size(rows)));
    let columns = whole_warps(Expr::size(cells) / &rows).least(&reads);
    let columns = builder.host_value("tile_columns", shape.map_or(columns, |[_, columns]| Expr::size(columns)));

    let tile_row = builder.counting("tile_row", &writes.clone().div_ceil(&rows), Type::I32);
    let tile_column = builder.counting("tile_column", &reads.clone().div_ceil(&columns), Type::I32);
    let others = band.loops[..last].iter().filter(|counted| counted.counter != read.counter);
    let tiles: Vec<For> = others.cloned().chain([tile_column.clone(), tile_row.clone()]).collect();
    let [reads, writes] = [(read, reads), (written, writes)]
        .map(|(it, count)| builder.argument(&format!("{}_count", builder.vars[it.counter].name), &count, Type::I32));
    // An odd pitch spreads a column over all banks.
    let pitch = builder.argument("pitch", &(&columns / 2 * 2 + 1), Type::I32);
    let (rows, columns) =
        (builder.divisor("tile_rows", &rows, Type::I32), builder.divisor("tile_columns", &columns, Type::I32));

    let mut stages = Vec::new();
    for load in loads {
        let (name, ty) = (builder.vars[load.access.array].name.clone(), load.access.ty);
        let tile = builder.shared(&format!("{name}_tile"), ty, &[cells + shape.map_or(MOST_ROWS, |[rows, _]| rows)]);
        stages.push((
            Expr::Load(load.access.clone()),
            builder.registers(&format!("{name}_loaded"), ty, &[per_thread]),
            tile,
        ));
    }
    // Each cell of the tile that exists, with the lanes along its rows or along its columns.
    let each_cell = |builder: &mut Builder, along_rows: bool, build: &dyn Fn(&Builder, Expr, Expr) -> Block| {
        builder.unrolled("slot", per_thread, |builder, slot| {
            let mut block = Block::new();
            let (thread, near) = (thread_index(Dim::X), if along_rows { &columns } else { &rows });
            let (outer, inner) = match near.as_int().filter(|near| i128::from(BLOCK).checked_rem(*near) == Some(0)) {
                Some(near) => (&thread / near + &slot * (i128::from(BLOCK) / near), &thread % near),
                None => {
                    let cell = builder.define(&mut block, "cell", &slot * BLOCK + thread);
                    (&cell / near, &cell % near)
                }
            };
            let (row, column) = if along_rows { (outer, inner) } else { (inner, outer) };
            let (row, column) = (builder.define(&mut block, "row", row), builder.define(&mut block, "column", column));
            let steps = [tile_row.counter_value() * &rows + &row, tile_column.counter_value() * &columns + &column];
            let in_tile = if along_rows { row.clone().below(&rows) } else { column.clone().below(&columns) };
            let exists = if shape.is_some() { Expr::bool(true) } else { in_tile }
                .and(steps[0].clone().below(&writes))
                .and(steps[1].clone().below(&reads));
            let counters = [written, read]
                .into_iter()
                .zip(steps)
                .map(|(it, step)| Stmt::Assign(it.counter, it.counter_after(step)));
            [block, Stmt::when(exists, counters.chain(build(builder, slot, row * &pitch + column)).collect())].concat()
        })
    };
    let fetch = each_cell(builder, true, &|builder, slot, _| {
        stages.iter().map(|(load, own, _)| builder.store(*own, [slot.clone()], load.clone())).collect()
    });
    let share = each_cell(builder, true, &|builder, slot, place| {
        stages
            .iter()
            .map(|(_, own, tile)| builder.store(*tile, [place.clone()], builder.load(*own, [slot.clone()])))
            .collect()
    });
    let tiled = Tiled::new(builder, band, outputs);
    let iteration = tiled.iteration(builder, band, band.body.clone());
    let main = each_cell(builder, false, &|builder, _, place| {
        let mut body = iteration.clone();
        relocate(&mut body, &|node| {
            stages.iter().find(|(load, ..)| load == node).map(|(_, _, tile)| builder.load(*tile, [place.clone()]))
        });
        body
    });
    let reuse = if tiled.strides(builder) { vec![barrier()] } else { Block::new() };
    let (body, blocks) = tiled.over(builder, &tiles, BLOCK, [fetch, share, vec![barrier()], main, reuse].concat());
    let summary = schedule.describe(&builder.vars) + ".";
    launch(
        builder,
        Draft {
            index: Type::I32,
            min_blocks: Some(6),
            ..Draft::new(if shape.is_some() { "transpose" } else { "transpose_fitted" }, summary, body, blocks, BLOCK)
        },
    );
}
