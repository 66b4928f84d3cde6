//! Tiles for iterations that share operands: a block stages them in shared memory, a thread keeps a tile in registers.
//!
//! While one stretch of the inner loops runs from shared memory, the next is on its way from device memory. Iterations
//! past the band's edge repeat the last one and store nothing. When tiles are too few, the inner loops are split too.

mod edges;
mod shape;
mod stage;
mod warps;

use super::{Choice, Offer, Schedule, run};
use crate::analysis::effects::{changed, changed_outside, mentioned};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::Outputs;
use crate::codegen::parts::{Parts, combine_rows, parts};
use crate::codegen::reductions::{begin_reductions, marked, save_partials};
use crate::codegen::space::{Space, decode, per_block, space};
use crate::codegen::{Builder, barrier, thread_index};
use crate::ir::{Access, Block, Dim, Expr, For, Stmt, Storage, Type, Unroll, VarId, Variables, relocate, remove};
use crate::nest::footprint::{Traffic, sure_traffic, traffic};
use crate::nest::{Band, Work};
use crate::select::factors::{Padding, factors, padding};
use crate::select::product::{Product, is_inside, product};
use crate::select::rows::can_split;
use crate::select::sizes::{MOST_NARROW, multiprocessors, size_of};
use crate::select::{Setting, TUNING, Test, mapped};
use edges::without_branches;
use shape::{Shape, shapes};
use stage::{
    Operand, fetch_operands, operand_offsets, operand_value, operands, read_operands, share_masks, share_operands,
};
use std::collections::BTreeMap;
use std::rc::Rc;
use warps::warp_steps;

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

/// A product being built.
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

struct Tiling {
    product: Rc<Product>,
    shape: Shape,
}

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let product = Rc::new(product(band, vars)?);
    let band = &product.band;
    let [rows, columns, depth] = [&product.rows, &product.columns, &product.depth].map(|loops| size_of(loops));
    setting.is_on_host(&depth).then_some(())?;
    let is_short = Expr::all([size_of(&band.loops), depth.clone()].map(|size| size.at_most(MOST_NARROW)))
        .and(setting.has_short_arrays(&band.body));
    let has_element =
        |access: &Access| setting.exact_length(access.array).map_or(Expr::bool(false), |it| it.clone().above(0));
    let has_reuse =
        if product.rows.is_empty() { columns.at_least(256) } else { rows.at_least(12).and(columns.at_least(12)) };
    let required = is_short.and(Expr::all(product.stray.iter().map(has_element)));
    let test = Test { required, preferred: has_reuse.and(depth.at_least(4)) };
    let [large, small] = shapes(&product, setting.options, vars);
    let fills_device = tile_count(&product, large).at_least(multiprocessors()).or(Expr::bool(large == small));
    let [large, small] = [large, small].map(|shape| run(Tiling { product: product.clone(), shape }));
    let mappings = [(&product.batch, "block.x"), (&product.rows, "y"), (&product.columns, "x")];
    let mappings = mappings.into_iter().flat_map(|(loops, axis)| mapped(loops, axis)).collect();
    Some(Offer::new(test, Choice::either(Test::preferring(fills_device), large, small), mappings))
}

impl Schedule for Tiling {
    fn build(&self, builder: &mut Builder, _: &Outputs) {
        tile_kernel(builder, &self.product.band, &self.product, self.shape);
    }
}

fn tile_count(product: &Product, shape: Shape) -> Expr {
    size_of(&product.batch)
        * size_of(&product.rows).div_ceil(shape.size(0))
        * size_of(&product.columns).div_ceil(shape.size(1))
}

/// How many iterations of the inner loops one block runs, and the band that is split if that is not all of them.
fn stretch_of<'b>(
    builder: &mut Builder,
    band: &'b Band,
    product: &Product,
    shape: Shape,
) -> (Expr, Option<(usize, &'b Band)>) {
    let depth = size_of(&product.depth);
    let inner = band.inner.iter().enumerate().find_map(|(at, work)| match work {
        Work::Band(inner) if changed_outside(&product.step).is_subset(&inner.carried.vars()) => Some((at, &**inner)),
        _ => None,
    });
    let Some((_, split)) = inner.filter(|_| can_split(band, &builder.vars)) else { return (depth, None) };
    let bytes = split.carried.vars().iter().map(|&var| builder.vars[var].ty.bytes()).sum::<u32>()
        + if split.is_ordered() { 16 } else { 0 };
    let wanted = multiprocessors() * shape.wanted_blocks / tile_count(product, shape);
    let splits = wanted
        .least(&depth / 128)
        .least(Expr::size(TUNING.split_k_bytes) / (size_of(&band.loops) * bytes.max(1)))
        .greatest(1);
    (builder.host_value("stretch", depth.div_ceil(splits * shape.depth) * shape.depth), inner)
}

fn tile_kernel(builder: &mut Builder, band: &Band, product: &Product, shape: Shape) {
    let (stretch, inner) = stretch_of(builder, band, product, shape);
    let splits = if inner.is_some() {
        builder.host_value("splits", size_of(&product.depth).div_ceil(&stretch))
    } else {
        Expr::size(1)
    };
    let parts = inner.map(|(_, inner)| parts(builder, band, inner, &splits, splits.clone().above(1)));
    let split = builder.counting("split", &splits, Type::I32);
    let loops = [&product.rows, &product.columns];
    let tiles = [0, 1].map(|side| {
        builder.counting(["row_tile", "column_tile"][side], &size_of(loops[side]).div_ceil(shape.size(side)), Type::I32)
    });
    let widest = product.along_rows.iter().chain(&product.along_columns).map(Traffic::bytes).max().unwrap_or(4);
    let sides = [0, 1].map(|side| Side {
        space: space(builder, loops[side], Type::I32),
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
    let depth = space(builder, &product.depth, Type::I32);
    // Adding a zero may change the sign of a sum that is zero.
    let padding = padding(product, &builder.vars).filter(|_| !builder.setting.options.strict_fp);
    let is_spoiled = padding.iter().any(|it| it.must_be_finite.is_some());
    let is_spoiled = is_spoiled.then(|| builder.shared("is_spoiled", Type::I32, &[2]));
    let mut tile =
        Tile { product, shape, sides, depth, operands: Vec::new(), kept: BTreeMap::new(), padding, is_spoiled };
    tile.operands = operands(builder, &tile);

    let mut each_tile = Block::new();
    let stretch = builder.argument("stretch", &stretch, Type::I32);
    let begin = builder.define(&mut each_tile, "begin", split.counter_value() * &stretch);
    let end = (&begin + stretch).least(&tile.depth.total);
    let end = builder.define(&mut each_tile, "end", tile.misses_region().select(begin.clone(), end));
    let is_split = builder.argument("splits", &splits, Type::I32).above(1);
    each_tile.extend(tile_body(
        builder,
        band,
        &mut tile,
        [begin, end],
        parts.as_ref().map(|parts| (parts, &split, is_split)),
    ));

    let blocks: Vec<For> = product.batch.iter().cloned().chain([split]).chain(tiles).collect();
    let space = space(builder, &blocks, Type::I32);
    let body = per_block(builder, &space, each_tile);
    let summary = format!(
        "tiles of {} x {} ({}; {}), {} x {} in each thread, with the operands of {} staged {} at a time{}.",
        shape.size(0),
        shape.size(1),
        builder.names(&product.rows),
        builder.names(&product.columns),
        shape.per_thread[0],
        shape.per_thread[1],
        builder.names(&product.depth),
        shape.depth,
        if shape.uses_tensor_cores { " for the tensor cores" } else { "" },
    );
    let draft = Draft::new(
        if shape.uses_tensor_cores { "tensor" } else { "tiled" },
        summary.replace("(; ", "("),
        body,
        size_of(&blocks).least(builder.setting.grid_limit(Dim::X)),
        shape.block(),
    );
    launch(builder, Draft { index: Type::I32, min_blocks: Some(shape.resident_blocks), ..draft });
    if let (Some((at, _)), Some(parts)) = (inner, parts) {
        builder.choose(splits.above(1), |builder| combine_rows(builder, band, at, &parts, &Vec::new(), None), |_| {});
    }
}

fn tile_body(
    builder: &mut Builder,
    band: &Band,
    tile: &mut Tile,
    range: [Expr; 2],
    split: Option<(&Parts, &For, Expr)>,
) -> Block {
    let (mut prologue, mut step, mut epilogue) =
        (tile.product.prologue.clone(), tile.product.step.clone(), tile.product.epilogue.clone());
    hoist_fixed_loads(builder, band, tile.product, &mut prologue, &mut step);
    tile.operands.iter().for_each(|operand| operand.name_mask(&mut step));
    if let Some((parts, split, is_split)) = split {
        prologue.extend(begin_reductions(builder, &parts.reductions, &!is_split.clone()));
        step = marked(builder, &parts.reductions, &step, &split.counter_value());
        let row = space(builder, &band.loops, Type::I32).number();
        epilogue = vec![Stmt::If(
            is_split,
            save_partials(builder, &parts.arrays, &parts.place(row, split.counter_value())),
            epilogue,
        )];
    }
    let (set, used) = (&changed(&prologue) | &changed_outside(&step), &mentioned(&step) | &mentioned(&epilogue));
    for var in &set & &used {
        let variable = builder.vars[var].clone();
        let extents = tile.shape.per_thread.map(Expr::i32).into_iter().chain(variable.extents).collect();
        tile.kept.insert(var, builder.vars.array(variable.name, variable.ty, extents, Storage::Local));
    }
    let start = each_iteration(builder, tile, &prologue, false, &|_, _, _| None);
    let offsets = operand_offsets(builder, tile);
    let inner = inner_loops(builder, tile, &step, range);
    [start, offsets, inner, each_iteration(builder, tile, &epilogue, true, &|_, _, _| None)].concat()
}

/// Loads once what no iteration of the inner loops changes.
fn hoist_fixed_loads(builder: &mut Builder, band: &Band, product: &Product, prologue: &mut Block, step: &mut Block) {
    let (context, varying) = (band.context_inside(), changed(step));
    let moves = |var| varying.contains(&var) || product.depth.iter().any(|counted| counted.counter == var);
    let sure = sure_traffic(step, &builder.vars);
    for load in traffic(step, &builder.vars).into_iter().filter(|load| !load.offset.reads(&moves)) {
        if sure.iter().any(|it| it.access == load.access) || is_inside(&load.access, &context, &builder.vars) {
            let (name, place) = (format!("{}_own", builder.vars[load.access.array].name), Expr::Load(load.access));
            let value = builder.define(prologue, &name, place.clone());
            relocate(step, &|node| (*node == place).then(|| value.clone()));
        }
    }
}

/// The statements once for each of a thread's iterations, or only for those that exist.
fn each_iteration(
    builder: &mut Builder,
    tile: &Tile,
    stmts: &Block,
    existing: bool,
    operand: &impl Fn(&Builder, &Expr, [&Expr; 2]) -> Option<Expr>,
) -> Block {
    let [rows, columns] = &tile.sides;
    let on_side = |builder: &mut Builder, side: &Side, own: &Expr, inside: Block| {
        let (number, counters) =
            (&side.first + side.place(own), decode(builder, &side.space, side.clamped(side.place(own))));
        let exists =
            if existing && !side.space.loops.is_empty() { number.below(&side.space.total) } else { Expr::bool(true) };
        Stmt::when(exists, [counters, inside].concat())
    };
    builder.unrolled("row", rows.per_thread, |builder, row| {
        let inside = builder.unrolled("column", columns.per_thread, |builder, column| {
            let mut body = stmts.clone();
            remove(&mut body, &|stmt| matches!(stmt, Stmt::Declare(var) if tile.kept.contains_key(var)));
            relocate(&mut body, &|node| {
                let Some(&home) = node.variable().and_then(|var| tile.kept.get(&var)) else {
                    return operand(builder, node, [&row, &column]);
                };
                let mut element: Access = builder
                    .vars
                    .element(home, [row.clone(), column.clone()].into_iter().chain(node.operands().cloned()).collect());
                if let Expr::Load(access) = node {
                    (element.site.span, element.site.checked) = (access.site.span, access.site.checked << 2);
                }
                Some(Expr::Load(element))
            });
            on_side(builder, columns, &column, body)
        });
        on_side(builder, rows, &row, inside)
    })
}

fn inner_loops(builder: &mut Builder, tile: &Tile, step: &Block, [begin, end]: [Expr; 2]) -> Block {
    let depth = tile.shape.depth;
    let buffer = builder.vars.scalar("buffer", Type::I32);
    let current = builder.vars.read(buffer);
    let rounds = builder.repeat("at", [&begin - depth, end.clone(), Expr::i32(depth)], Unroll::By(1), |builder, at| {
        let has_next = (&at + depth).below(&end);
        let (next, other) = (&at + depth, Expr::i32(1) - &current);
        let run = staged_steps(builder, tile, step, [&at, &end], &current);
        let (fetch, mut share) = (fetch_operands(builder, tile, &next), share_operands(builder, tile, &other));
        if tile.padding.is_none() {
            share.extend(share_masks(builder, tile, &next, &other));
        }
        let turn = vec![barrier(), Stmt::Assign(buffer, other)];
        [Stmt::when(has_next.clone(), fetch), Stmt::when(at.at_least(&begin), run), Stmt::when(has_next, share), turn]
            .concat()
    });
    let mut start = vec![Stmt::Assign(buffer, Expr::i32(0))];
    if let Some(flags) = tile.is_spoiled {
        let thread = thread_index(Dim::X);
        start.extend(Stmt::when(thread.clone().below(2), vec![builder.store(flags, [thread], Expr::i32(0))]));
        start.push(barrier());
    }
    [start, rounds].concat()
}

/// Runs the steps from `at` whose operands are in the buffer.
fn staged_steps(builder: &mut Builder, tile: &Tile, step: &Block, [at, end]: [&Expr; 2], buffer: &Expr) -> Block {
    let (depth, operands) = (tile.shape.depth, tile.product.along_rows.iter().chain(&tile.product.along_columns));
    let operands: Vec<_> = operands.map(|load| Expr::Load(load.access.clone())).collect();
    let run = |builder: &mut Builder, count: Expr, unroll, step: &Block| {
        builder.repeat("ahead", [Expr::i32(0), count, Expr::i32(1)], unroll, |builder, ahead| {
            let reads = read_operands(builder, tile, step, buffer, &ahead);
            let steps = each_iteration(builder, tile, step, false, &|builder, node, own| {
                operand_value(builder, tile, node, own)
            });
            [decode(builder, &tile.depth, at + ahead), reads, steps].concat()
        })
    };
    let unroll = match depth {
        17.. => Unroll::By(8),
        // nvcc regroups a long sum of bytes, and runs out of registers for it.
        _ if operands.iter().all(|operand| operand.ty().bytes() == 1) => Unroll::By(4),
        _ => Unroll::Full,
    };
    let factors = factors(tile.product).filter(|_| tile.shape.uses_tensor_cores);
    let whole = |builder: &mut Builder, step: &Block| match &factors {
        Some(factors) => warp_steps(builder, tile, factors, buffer),
        None => run(builder, Expr::i32(depth), unroll, step),
    };
    let careful = |builder: &mut Builder, step: &Block| {
        let branchless = without_branches(step, &operands, &mut builder.vars);
        run(builder, (end - at).least(depth), Unroll::By(if depth > 16 { 4 } else { 1 }), &branchless)
    };
    let is_whole = (at + depth).at_most(end);
    let Some(padding) = &tile.padding else {
        let (plain_step, is_plain) = tile.without_edge_tests(step, at);
        return vec![Stmt::If(is_whole.and(is_plain), whole(builder, &plain_step), careful(builder, step))];
    };
    let unmasked = vec![padding.step.clone()];
    let unmasked = vec![Stmt::If(is_whole, whole(builder, &unmasked), careful(builder, &unmasked))];
    let Some(flags) = tile.is_spoiled else { return unmasked };
    let masked = [share_masks(builder, tile, at, buffer), vec![barrier()], careful(builder, step)].concat();
    vec![Stmt::If(builder.load(flags, [buffer.clone()]).equals(0), unmasked, masked)]
}
