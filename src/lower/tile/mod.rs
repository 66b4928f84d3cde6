//! Tiles for iterations that share operands: a block stages them in shared memory, a thread keeps a tile in registers.
//!
//! While one stretch of the inner loops runs from shared memory, the next is on its way from device memory. Iterations
//! past the band's edge repeat the last one and store nothing. When tiles are too few, the inner loops are split too.

mod edges;
mod shape;
mod stage;
mod warps;

use super::kernel::Draft;
use super::space::{MOST_NARROW, Space, size_of};
use super::split::Parts;
use super::{Lowering, barrier, multiprocessors, thread_index};
use crate::analysis::effects::{changed, changed_outside, mentioned};
use crate::ir::{Access, Block, Dim, Expr, For, Stmt, Storage, Type, Unroll, VarId, relocate, remove};
use crate::schedule::{Band, Work};
use crate::strategy::factors::{Padding, factors, padding};
use crate::strategy::layout::{Traffic, sure_traffic, traffic};
use crate::strategy::product::{Product, is_inside};
use crate::strategy::rows::can_split;
use edges::without_branches;
use shape::Shape;
use stage::Operand;
use std::collections::BTreeMap;

/// The scratch memory that the partial results of a split may take.
const MOST_PARTIAL_BYTES: u32 = 48 << 20;

/// The rows or the columns of a block's tile.
struct Side {
    space: Space,
    /// The number of the tile's first iteration.
    first: Expr,
    thread: Expr,
    threads: u32,
    per_thread: u32,
    /// How many of a thread's iterations are adjacent, so that it reads their operands as one vector.
    run: u32,
}

impl Side {
    /// Where in the tile a thread's iteration is.
    fn place(&self, own: &Expr) -> Expr {
        own / self.run * (self.threads * self.run) + &self.thread * self.run + own % self.run
    }

    fn clamped(&self, place: Expr) -> Expr {
        (&self.first + place).least(&self.space.total - 1)
    }
}

/// A product being lowered.
struct Tile<'a> {
    product: &'a Product,
    shape: Shape,
    sides: [Side; 2],
    depth: Space,
    operands: Vec<Operand>,
    /// The register array for each variable that lives through the inner loops.
    kept: BTreeMap<VarId, VarId>,
    padding: Option<Padding>,
    /// For each buffer, whether it has held a value that the padding needs to be finite, and that was not.
    is_spoiled: Option<VarId>,
}

impl Lowering<'_> {
    pub(super) fn tiled(&mut self, product: &Product, general: impl FnOnce(&mut Self)) {
        let band = &product.band;
        let [rows, columns, depth] = [&product.rows, &product.columns, &product.depth].map(|loops| size_of(loops));
        if !self.is_on_host(&depth) {
            return general(self);
        }
        self.note_mapping(&product.batch, "block.x");
        self.note_mapping(&product.rows, "y");
        self.note_mapping(&product.columns, "x");
        let is_short = Expr::all([size_of(&band.loops), depth.clone()].map(|size| size.at_most(MOST_NARROW)))
            .and(self.has_short_arrays(&band.body));
        let has_element = |access: &Access| match self.lengths.get(&access.array) {
            Some(length) if !self.open_ended.contains(&access.array) => length.clone().above(0),
            _ => Expr::bool(false),
        };
        let can_stage = is_short.and(Expr::all(product.stray.iter().map(has_element)));
        let has_reuse =
            if product.rows.is_empty() { columns.at_least(256) } else { rows.at_least(12).and(columns.at_least(12)) };
        let [large, small] = self.shapes(product);
        let fills_device = self.tile_count(product, large).at_least(multiprocessors()).or(Expr::bool(large == small));
        let tiles = |this: &mut Self| {
            this.choose(
                fills_device,
                |it| it.tile_kernel(band, product, large),
                |it| it.tile_kernel(band, product, small),
            )
        };
        self.choose(can_stage.and(has_reuse).and(depth.at_least(4)), tiles, general);
    }

    fn tile_count(&self, product: &Product, shape: Shape) -> Expr {
        size_of(&product.batch)
            * size_of(&product.rows).div_ceil(shape.size(0))
            * size_of(&product.columns).div_ceil(shape.size(1))
    }

    /// How many iterations of the inner loops one block runs, and the band that is split if that is not all of them.
    fn stretch_of<'b>(&mut self, band: &'b Band, product: &Product, shape: Shape) -> (Expr, Option<(usize, &'b Band)>) {
        let depth = size_of(&product.depth);
        let inner = band.inner.iter().enumerate().find_map(|(at, work)| match work {
            Work::Band(inner) if changed_outside(&product.step).is_subset(&inner.carried.vars()) => {
                Some((at, &**inner))
            }
            _ => None,
        });
        let Some((_, split)) = inner.filter(|_| can_split(band, &self.vars)) else { return (depth, None) };
        let bytes = split.carried.vars().iter().map(|&var| self.vars[var].ty.bytes()).sum::<u32>()
            + if split.is_ordered() { 16 } else { 0 };
        let wanted = multiprocessors() * shape.wanted_blocks / self.tile_count(product, shape);
        let splits = wanted
            .least(&depth / 128)
            .least(Expr::size(MOST_PARTIAL_BYTES) / (size_of(&band.loops) * bytes.max(1)))
            .greatest(1);
        (self.host_value("stretch", depth.div_ceil(splits * shape.depth) * shape.depth), inner)
    }

    fn tile_kernel(&mut self, band: &Band, product: &Product, shape: Shape) {
        let (stretch, inner) = self.stretch_of(band, product, shape);
        let splits = if inner.is_some() {
            self.host_value("splits", size_of(&product.depth).div_ceil(&stretch))
        } else {
            Expr::size(1)
        };
        let parts = inner.map(|(_, inner)| self.parts(band, inner, &splits, splits.clone().above(1)));
        let split = self.counting("split", &splits, Type::I32);
        let loops = [&product.rows, &product.columns];
        let tiles = [0, 1].map(|side| {
            self.counting(
                ["row_tile", "column_tile"][side],
                &size_of(loops[side]).div_ceil(shape.size(side)),
                Type::I32,
            )
        });
        let widest = product.along_rows.iter().chain(&product.along_columns).map(Traffic::bytes).max().unwrap_or(4);
        let sides = [0, 1].map(|side| Side {
            space: self.space(loops[side], Type::I32),
            first: tiles[side].counter_value() * shape.size(side),
            thread: match side {
                _ if shape.uses_tensor_cores => warps::thread_on_side(shape, side),
                0 => thread_index(Dim::X) / shape.threads[1] % shape.threads[0],
                _ => thread_index(Dim::X) % shape.threads[1],
            },
            threads: shape.threads[side],
            per_thread: shape.per_thread[side],
            run: match product.rows[..] {
                _ if shape.uses_tensor_cores => warps::RUNS[side],
                [] => 1,
                _ => shape.per_thread[side].min(16 / widest),
            },
        });
        let depth = self.space(&product.depth, Type::I32);
        // Adding a zero may change the sign of a sum that is zero.
        let padding = padding(product, &self.vars).filter(|_| !self.options.strict_fp);
        let is_spoiled = padding.iter().any(|it| it.must_be_finite.is_some());
        let is_spoiled = is_spoiled.then(|| self.shared("is_spoiled", Type::I32, &[2]));
        let mut tile =
            Tile { product, shape, sides, depth, operands: Vec::new(), kept: BTreeMap::new(), padding, is_spoiled };
        tile.operands = self.operands(&tile);

        let mut each_tile = Block::new();
        let stretch = self.argument("stretch", &stretch, Type::I32);
        let begin = self.define(&mut each_tile, "begin", split.counter_value() * &stretch);
        let end = (&begin + stretch).least(&tile.depth.total);
        let end = self.define(&mut each_tile, "end", tile.misses_region().select(begin.clone(), end));
        let is_split = self.argument("splits", &splits, Type::I32).above(1);
        each_tile.extend(self.tile_body(
            band,
            &mut tile,
            [begin, end],
            parts.as_ref().map(|parts| (parts, &split, is_split)),
        ));

        let blocks: Vec<For> = product.batch.iter().cloned().chain([split]).chain(tiles).collect();
        let space = self.space(&blocks, Type::I32);
        let body = self.per_block(&space, each_tile);
        let summary = format!(
            "tiles of {} x {} ({}; {}), {} x {} in each thread, with the operands of {} staged {} at a time{}.",
            shape.size(0),
            shape.size(1),
            self.names(&product.rows),
            self.names(&product.columns),
            shape.per_thread[0],
            shape.per_thread[1],
            self.names(&product.depth),
            shape.depth,
            if shape.uses_tensor_cores { " for the tensor cores" } else { "" },
        );
        let draft = Draft::new(
            if shape.uses_tensor_cores { "tensor" } else { "tiled" },
            summary.replace("(; ", "("),
            body,
            size_of(&blocks).least(self.grid_limit(Dim::X)),
            shape.block(),
        );
        self.launch(Draft { index: Type::I32, min_blocks: Some(shape.resident_blocks), ..draft });
        if let (Some((at, _)), Some(parts)) = (inner, parts) {
            self.choose(splits.above(1), |this| this.combine_rows(band, at, &parts, &Vec::new(), None), |_| {});
        }
    }

    fn tile_body(
        &mut self,
        band: &Band,
        tile: &mut Tile,
        range: [Expr; 2],
        split: Option<(&Parts, &For, Expr)>,
    ) -> Block {
        let (mut prologue, mut step, mut epilogue) =
            (tile.product.prologue.clone(), tile.product.step.clone(), tile.product.epilogue.clone());
        self.hoist_fixed_loads(band, tile.product, &mut prologue, &mut step);
        tile.operands.iter().for_each(|operand| operand.name_mask(&mut step));
        if let Some((parts, split, is_split)) = split {
            prologue.extend(self.begin_reductions(&parts.reductions, &!is_split.clone()));
            step = self.marked(&parts.reductions, &step, &split.counter_value());
            let row = self.space(&band.loops, Type::I32).number();
            epilogue = vec![Stmt::If(
                is_split,
                self.save_partials(&parts.arrays, &parts.place(row, split.counter_value())),
                epilogue,
            )];
        }
        let (set, used) = (&changed(&prologue) | &changed_outside(&step), &mentioned(&step) | &mentioned(&epilogue));
        for var in &set & &used {
            let variable = self.vars[var].clone();
            let extents = tile.shape.per_thread.map(Expr::i32).into_iter().chain(variable.extents).collect();
            tile.kept.insert(var, self.vars.array(variable.name, variable.ty, extents, Storage::Local));
        }
        let start = self.each_iteration(tile, &prologue, false, &|_, _, _| None);
        let offsets = self.operand_offsets(tile);
        let inner = self.inner_loops(tile, &step, range);
        [start, offsets, inner, self.each_iteration(tile, &epilogue, true, &|_, _, _| None)].concat()
    }

    /// Loads once what no iteration of the inner loops changes.
    fn hoist_fixed_loads(&mut self, band: &Band, product: &Product, prologue: &mut Block, step: &mut Block) {
        let (context, varying) = (band.context_inside(), changed(step));
        let moves = |var| varying.contains(&var) || product.depth.iter().any(|counted| counted.counter == var);
        let sure = sure_traffic(step, &self.vars);
        for load in traffic(step, &self.vars).into_iter().filter(|load| !load.offset.reads(&moves)) {
            if sure.iter().any(|it| it.access == load.access) || is_inside(&load.access, &context, &self.vars) {
                let (name, place) = (format!("{}_own", self.vars[load.access.array].name), Expr::Load(load.access));
                let value = self.define(prologue, &name, place.clone());
                relocate(step, &|node| (*node == place).then(|| value.clone()));
            }
        }
    }

    /// The statements once for each of a thread's iterations, or only for those that exist.
    fn each_iteration(
        &mut self,
        tile: &Tile,
        stmts: &Block,
        existing: bool,
        operand: &impl Fn(&Self, &Expr, [&Expr; 2]) -> Option<Expr>,
    ) -> Block {
        let [rows, columns] = &tile.sides;
        let on_side = |this: &mut Self, side: &Side, own: &Expr, inside: Block| {
            let (number, decode) =
                (&side.first + side.place(own), this.decode(&side.space, side.clamped(side.place(own))));
            let exists = if existing && !side.space.loops.is_empty() {
                number.below(&side.space.total)
            } else {
                Expr::bool(true)
            };
            Stmt::when(exists, [decode, inside].concat())
        };
        self.unrolled("row", rows.per_thread, |this, row| {
            let inside = this.unrolled("column", columns.per_thread, |this, column| {
                let mut body = stmts.clone();
                remove(&mut body, &|stmt| matches!(stmt, Stmt::Declare(var) if tile.kept.contains_key(var)));
                relocate(&mut body, &|node| {
                    let Some(&home) = node.variable().and_then(|var| tile.kept.get(&var)) else {
                        return operand(this, node, [&row, &column]);
                    };
                    let mut element: Access = this.vars.element(
                        home,
                        [row.clone(), column.clone()].into_iter().chain(node.operands().cloned()).collect(),
                    );
                    if let Expr::Load(access) = node {
                        (element.site.span, element.site.checked) = (access.site.span, access.site.checked << 2);
                    }
                    Some(Expr::Load(element))
                });
                on_side(this, columns, &column, body)
            });
            on_side(this, rows, &row, inside)
        })
    }

    fn inner_loops(&mut self, tile: &Tile, step: &Block, [begin, end]: [Expr; 2]) -> Block {
        let depth = tile.shape.depth;
        let buffer = self.vars.scalar("buffer", Type::I32);
        let current = self.vars.read(buffer);
        let rounds = self.repeat("at", [&begin - depth, end.clone(), Expr::i32(depth)], Unroll::By(1), |this, at| {
            let has_next = (&at + depth).below(&end);
            let (next, other) = (&at + depth, Expr::i32(1) - &current);
            let run = this.staged_steps(tile, step, [&at, &end], &current);
            let (fetch, mut share) = (this.fetch_operands(tile, &next), this.share_operands(tile, &other));
            if tile.padding.is_none() {
                share.extend(this.share_masks(tile, &next, &other));
            }
            let turn = vec![barrier(), Stmt::Assign(buffer, other)];
            [
                Stmt::when(has_next.clone(), fetch),
                Stmt::when(at.at_least(&begin), run),
                Stmt::when(has_next, share),
                turn,
            ]
            .concat()
        });
        let mut start = vec![Stmt::Assign(buffer, Expr::i32(0))];
        if let Some(flags) = tile.is_spoiled {
            let thread = thread_index(Dim::X);
            start.extend(Stmt::when(thread.clone().below(2), vec![self.store(flags, [thread], Expr::i32(0))]));
            start.push(barrier());
        }
        [start, rounds].concat()
    }

    /// Runs the steps from `at` whose operands are in the buffer.
    fn staged_steps(&mut self, tile: &Tile, step: &Block, [at, end]: [&Expr; 2], buffer: &Expr) -> Block {
        let (depth, operands) = (tile.shape.depth, tile.product.along_rows.iter().chain(&tile.product.along_columns));
        let operands: Vec<_> = operands.map(|load| Expr::Load(load.access.clone())).collect();
        let run = |this: &mut Self, count: Expr, unroll, step: &Block| {
            this.repeat("ahead", [Expr::i32(0), count, Expr::i32(1)], unroll, |this, ahead| {
                let reads = this.read_operands(tile, step, buffer, &ahead);
                let steps =
                    this.each_iteration(tile, step, false, &|this, node, own| this.operand_value(tile, node, own));
                [this.decode(&tile.depth, at + ahead), reads, steps].concat()
            })
        };
        let unroll = match depth {
            17.. => Unroll::By(8),
            // nvcc regroups a long sum of bytes, and runs out of registers for it.
            _ if operands.iter().all(|operand| operand.ty().bytes() == 1) => Unroll::By(4),
            _ => Unroll::Full,
        };
        let factors = factors(tile.product).filter(|_| tile.shape.uses_tensor_cores);
        let whole = |this: &mut Self, step: &Block| match &factors {
            Some(factors) => this.warp_steps(tile, factors, buffer),
            None => run(this, Expr::i32(depth), unroll, step),
        };
        let careful = |this: &mut Self, step: &Block| {
            let branchless = without_branches(step, &operands, &mut this.vars);
            run(this, (end - at).least(depth), Unroll::By(if depth > 16 { 4 } else { 1 }), &branchless)
        };
        let is_whole = (at + depth).at_most(end);
        let Some(padding) = &tile.padding else {
            let (plain_step, is_plain) = tile.without_edge_tests(step, at);
            return vec![Stmt::If(is_whole.and(is_plain), whole(self, &plain_step), careful(self, step))];
        };
        let unmasked = vec![padding.step.clone()];
        let unmasked = vec![Stmt::If(is_whole, whole(self, &unmasked), careful(self, &unmasked))];
        let Some(flags) = tile.is_spoiled else { return unmasked };
        let masked = [self.share_masks(tile, at, buffer), vec![barrier()], careful(self, step)].concat();
        vec![Stmt::If(self.load(flags, [buffer.clone()]).equals(0), unmasked, masked)]
    }
}
