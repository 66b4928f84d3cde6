//! A tile in shared memory between loads that are contiguous along one loop and stores contiguous along another.
//!
//! The launcher shapes the tile, so that it is full even when one of the two loops is short.

use super::kernel::Draft;
use super::space::size_of;
use super::{BLOCK, Lowering, barrier, thread_index};
use crate::ir::{Block, Dim, Expr, For, Stmt, Type, relocate};
use crate::schedule::Band;
use crate::strategy::layout::Traffic;

/// The bytes of one tile, before padding.
const TILE_BYTES: u32 = 16 * 1024;
const MOST_ROWS: u32 = 512;

impl Lowering<'_> {
    pub(super) fn transposing(&mut self, band: &Band, along: usize, loads: &[Traffic]) {
        let bytes: u32 = loads.iter().map(|load| load.bytes().max(4)).sum();
        let shape = self.options.tile.map(|tile| tile.map(|side| side.clamp(16, 128).next_power_of_two()));
        let [rows, columns] = shape
            .filter(|[rows, columns]| rows * columns * bytes <= 2 * TILE_BYTES)
            .unwrap_or(if bytes > 4 { [32, 32] } else { [64, 64] });
        // Whole tiles fill at least three quarters of the threads.
        let fills = |at: usize, side: u32| {
            let count = size_of(&band.loops[at..=at]);
            (count.clone().div_ceil(side) * (side * 3 / 4)).at_most(count)
        };
        self.choose(
            fills(band.loops.len() - 1, rows).and(fills(along, columns)),
            |this| this.transposing_tiles(band, along, loads, Some([rows, columns])),
            |this| this.transposing_tiles(band, along, loads, None),
        );
    }

    /// Without a `shape`, the launcher fits one to the loops.
    fn transposing_tiles(&mut self, band: &Band, along: usize, loads: &[Traffic], shape: Option<[u32; 2]>) {
        let bytes: u32 = loads.iter().map(|load| load.bytes().max(4)).sum();
        let cells = shape.map_or(1 << (TILE_BYTES / 2 / bytes).ilog2(), |[rows, columns]| rows * columns);
        let per_thread = cells / BLOCK;
        let last = band.loops.len() - 1;
        let (read, written) = (&band.loops[along], &band.loops[last]);
        let (reads, writes) = (size_of(&band.loops[along..=along]), size_of(&band.loops[last..]));
        let side = 1 << (cells.ilog2() / 2);
        let whole_warps = |count: Expr| count.clone().at_least(32).select(&count / 32 * 32, count);
        let rows = whole_warps(Expr::size(cells) / reads.clone().least(cells / side)).least(MOST_ROWS).least(&writes);
        let rows = self.host_value("tile_rows", shape.map_or(rows, |[rows, _]| Expr::size(rows)));
        let columns = whole_warps(Expr::size(cells) / &rows).least(&reads);
        let columns = self.host_value("tile_columns", shape.map_or(columns, |[_, columns]| Expr::size(columns)));

        let tile_row = self.counting("tile_row", &writes.clone().div_ceil(&rows), Type::I32);
        let tile_column = self.counting("tile_column", &reads.clone().div_ceil(&columns), Type::I32);
        let others = band.loops[..last].iter().filter(|counted| counted.counter != read.counter);
        let tiles: Vec<For> = others.cloned().chain([tile_column.clone(), tile_row.clone()]).collect();
        let space = self.space(&tiles, Type::I32);
        let [reads, writes] = [(read, reads), (written, writes)]
            .map(|(it, count)| self.argument(&format!("{}_count", self.vars[it.counter].name), &count, Type::I32));
        // An odd pitch spreads a column over all banks.
        let pitch = self.argument("pitch", &(&columns / 2 * 2 + 1), Type::I32);
        let (rows, columns) =
            (self.divisor("tile_rows", &rows, Type::I32), self.divisor("tile_columns", &columns, Type::I32));

        let mut stages = Vec::new();
        for load in loads {
            let (name, ty) = (self.vars[load.access.array].name.clone(), load.access.ty);
            let tile = self.shared(&format!("{name}_tile"), ty, &[cells + shape.map_or(MOST_ROWS, |[rows, _]| rows)]);
            stages.push((
                Expr::Load(load.access.clone()),
                self.registers(&format!("{name}_loaded"), ty, &[per_thread]),
                tile,
            ));
        }
        // Each cell of the tile that exists, with the lanes along its rows or along its columns.
        let each_cell = |this: &mut Self, along_rows: bool, build: &dyn Fn(&Self, Expr, Expr) -> Block| {
            this.unrolled("slot", per_thread, |this, slot| {
                let mut block = Block::new();
                let (thread, near) = (thread_index(Dim::X), if along_rows { &columns } else { &rows });
                let (outer, inner) = match near.as_int() {
                    Some(near) => (&thread / near + &slot * (i128::from(BLOCK) / near), &thread % near),
                    None => {
                        let cell = this.define(&mut block, "cell", &slot * BLOCK + thread);
                        (&cell / near, &cell % near)
                    }
                };
                let (row, column) = if along_rows { (outer, inner) } else { (inner, outer) };
                let (row, column) = (this.define(&mut block, "row", row), this.define(&mut block, "column", column));
                let steps = [tile_row.counter_value() * &rows + &row, tile_column.counter_value() * &columns + &column];
                let in_tile = if along_rows { row.clone().below(&rows) } else { column.clone().below(&columns) };
                let exists = if shape.is_some() { Expr::bool(true) } else { in_tile }
                    .and(steps[0].clone().below(&writes))
                    .and(steps[1].clone().below(&reads));
                let counters = [written, read]
                    .into_iter()
                    .zip(steps)
                    .map(|(it, step)| Stmt::Assign(it.counter, it.counter_after(step)));
                [block, Stmt::when(exists, counters.chain(build(this, slot, row * &pitch + column)).collect())].concat()
            })
        };
        let fetch = each_cell(self, true, &|this, slot, _| {
            stages.iter().map(|(load, own, _)| this.store(*own, [slot.clone()], load.clone())).collect()
        });
        let share = each_cell(self, true, &|this, slot, place| {
            stages
                .iter()
                .map(|(_, own, tile)| this.store(*tile, [place.clone()], this.load(*own, [slot.clone()])))
                .collect()
        });
        let run = each_cell(self, false, &|this, _, place| {
            let mut body = band.body.clone();
            relocate(&mut body, &|node| {
                stages.iter().find(|(load, ..)| load == node).map(|(_, _, tile)| this.load(*tile, [place.clone()]))
            });
            body
        });
        let reuse = if self.options.max_grid.is_some() { vec![barrier()] } else { Block::new() };
        let body = self.per_block(&space, [fetch, share, vec![barrier()], run, reuse].concat());
        let summary = format!(
            "tiles that are read along {} and written along {}.",
            self.vars[read.counter].name, self.vars[written.counter].name
        );
        let blocks = size_of(&tiles).least(self.grid_limit(Dim::X));
        self.launch(Draft {
            index: Type::I32,
            min_blocks: Some(6),
            ..Draft::new(if shape.is_some() { "transpose" } else { "transpose_fitted" }, summary, body, blocks, BLOCK)
        });
    }
}
