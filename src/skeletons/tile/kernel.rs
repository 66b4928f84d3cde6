//! Builds the kernel of a tiled product.

use super::edges::without_branches;
use super::ending::{ByRows, end_tile, in_registers};
use super::shape::Shape;
use super::stage::{
    fetch_operands, operand_offsets, operand_value, operands, read_operands, share_masks, share_operands,
};
use super::warps::{self, warp_steps};
use super::{Side, Tile};
use crate::analysis::effects::{changed, changed_outside, may_fault, mentioned};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, Tiled};
use crate::codegen::parts::{Parts, combine_rows, parts};
use crate::codegen::reductions::{begin_reductions, marked, save_partials};
use crate::codegen::space::{decode, space};
use crate::codegen::{Builder, barrier, thread_index};
use crate::ir::{BinaryOp, Block, Dim, Expr, For, Intrinsic, Stmt, Storage, Type, Unroll, Variables, Visit, relocate};
use crate::nest::footprint::{Traffic, is_in_memory, sure_traffic, traffic};
use crate::nest::{Band, Work};
use crate::select::factors::{factors, padding};
use crate::select::product::{Product, is_inside};
use crate::select::row_product::Reduced;
use crate::select::sizes::size_of;
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone)]
pub struct Tiling {
    pub product: Rc<Product>,
    pub shape: Shape,
    /// Where the K loop is among the band's inner work, and how many blocks should share it, as a `Size`.
    pub split_k: Option<(usize, Expr)>,
    /// Present when each row reduces its columns.
    pub reduced: Option<Rc<Reduced>>,
}

pub fn tile_kernel(builder: &mut Builder, schedule: &Tiling, summary: String, outputs: &Outputs) {
    let (product, shape) = (&*schedule.product, schedule.shape);
    let (band, steps) = (&product.band, size_of(&product.k_loops));
    let (k_share, splits, split_k) = match &schedule.split_k {
        Some((at, wanted)) => {
            let Work::Band(inner) = &band.inner[*at] else { unreachable!("a split K loop is a band") };
            let wanted = builder.host_value("wanted_splits", wanted.clone());
            let k_share = builder.host_value("k_share", steps.clone().div_ceil(wanted * shape.k_steps) * shape.k_steps);
            let splits = builder.host_value("splits", steps.div_ceil(&k_share));
            let parts = parts(builder, band, inner, &splits, splits.clone().above(1));
            (k_share, splits, Some((*at, parts)))
        }
        None => (steps, Expr::size(1), None),
    };
    let split = builder.counting("split", &splits, Type::I32);
    let loops = [&product.rows, &product.columns];
    let mut tiles = [0, 1].map(|side| {
        builder.counting(["row_tile", "column_tile"][side], &size_of(loops[side]).div_ceil(shape.size(side)), Type::I32)
    });
    // Several K loops leave no register for a thread's place in the better layout.
    let pairs_rows = shape.threads[0] > 1 && (product.k_loops.len() == 1 || schedule.reduced.is_some());
    let widest = product.along_rows.iter().chain(&product.along_columns).map(Traffic::bytes).max().unwrap_or(4);
    let sides = [0, 1].map(|side| Side {
        space: space(builder, loops[side], Type::I32),
        first: tiles[side].counter_value() * shape.size(side),
        thread: match side {
            _ if shape.uses_tensor_cores => warps::thread_on_side(shape, side),
            0 if !pairs_rows => thread_index(Dim::X) / shape.threads[1] % shape.threads[0],
            _ if !pairs_rows => thread_index(Dim::X) % shape.threads[1],
            // Shared memory serves a vector twice as fast where lanes 1 or 2 apart read the same one.
            0 => thread_index(Dim::X) / (2 * shape.threads[1]) * 2 + thread_index(Dim::X) % 2,
            _ => thread_index(Dim::X) / 2 % shape.threads[1],
        },
        threads: shape.threads[side],
        per_thread: shape.per_thread[side],
        run: match product.rows[..] {
            _ if shape.uses_tensor_cores => warps::RUNS[side],
            [] => 1,
            _ => shape.per_thread[side].min(16 / widest),
        },
    });
    let k_space = space(builder, &product.k_loops, Type::I32);
    let by_rows = schedule.reduced.as_ref().map(|it| ByRows::new(builder, it, product, shape, &mut tiles[1]));
    // Adding a zero may change the sign of a sum that is zero.
    let padding = padding(product, &builder.vars).filter(|_| !builder.setting.options.strict_fp);
    let is_spoiled = padding.iter().any(|it| it.must_be_finite.is_some());
    let is_spoiled = is_spoiled.then(|| builder.shared("is_spoiled", Type::I32, &[2]));
    let mut tile =
        Tile { product, shape, sides, k_space, operands: Vec::new(), kept: BTreeMap::new(), padding, is_spoiled };
    tile.operands = operands(builder, &tile);

    let mut each_tile = Block::new();
    let k_share = builder.argument("k_share", &k_share, Type::I32);
    let begin = builder.define(&mut each_tile, "begin", split.counter_value() * &k_share);
    let end = (&begin + k_share).least(&tile.k_space.total);
    let [begin, end] = tile.needed_steps([begin, end]);
    let begin = builder.define(&mut each_tile, "begin", begin);
    let end = builder.define(&mut each_tile, "end", tile.misses_region().select(begin.clone(), end));
    let is_split = builder.argument("splits", &splits, Type::I32).above(1);
    let own_outputs = by_rows.as_ref().map(|_| Outputs::of(builder, band));
    let tiled = Tiled::new(builder, band, own_outputs.as_ref().unwrap_or(outputs));
    let epilogue = tiled.iteration(builder, band, product.epilogue.clone());
    let split_parts = split_k.as_ref().map(|(_, parts)| (parts, &split, is_split));
    each_tile.extend(tile_body(builder, &mut tile, epilogue, [begin, end], split_parts, by_rows.as_ref()));
    if let Some(by_rows) = &by_rows {
        each_tile = by_rows.over_own_tiles(each_tile);
    }

    let mut tiles: Vec<For> = product.batch.iter().cloned().chain([split]).chain(tiles).collect();
    if by_rows.is_none() {
        longest_first(product, &mut tiles);
    }
    if !builder.setting.options.strict_fp {
        each_tile.rewrite_exprs(&mut |node| without_division_branch(node, &builder.vars));
    }
    let (body, blocks) = tiled.over(builder, &tiles, shape.block(), each_tile);
    let name = if shape.uses_tensor_cores { "tensor" } else { "tiled" };
    let draft = Draft::new(name, summary + ".", body, blocks, shape.block());
    launch(builder, Draft { index: Type::I32, min_blocks: Some(shape.resident_blocks), ..draft });
    if let Some((at, parts)) = split_k {
        builder.choose(
            splits.above(1),
            |builder| combine_rows(builder, band, at, &parts, &Vec::new(), None, None),
            |_| {},
        );
    }
    if let Some(by_rows) = by_rows {
        by_rows.finish(builder, outputs);
    }
}

/// A branch in each of a thread's many divisions would make them run one after another.
///
/// Without it each divisor takes more steps, so that only pays where iterations share one.
fn without_division_branch(node: &mut Expr, vars: &Variables) {
    let is_own =
        |it: &Expr| matches!(it, Expr::Math(..)) || matches!(it, Expr::Load(cell) if !is_in_memory(cell, vars));
    if let Expr::Binary(BinaryOp::Div, x, y) = node
        && x.ty() == Type::F32
        && !matches!(**y, Expr::Const(_))
        && !y.any(&is_own)
    {
        *node = Expr::call(Intrinsic::Divide, Type::F32, [(**x).clone(), (**y).clone()]);
    }
}

/// Orders the tiles of a triangular product, whose last two loops are along its sides, by their number of steps.
fn longest_first(product: &Product, tiles: &mut Vec<For>) {
    let Some(test) = product.k_test.conjuncts().into_iter().find(|it| !it.is_true()) else { return };
    let moves = |loops: &[For]| loops.iter().any(|it| test.mentions(it.counter));
    let Some(side) = [&product.rows, &product.columns].iter().position(|it| moves(it)) else { return };
    let mut counted = tiles.remove(tiles.len() - 2 + side);
    if matches!(test, Expr::Binary(BinaryOp::Lt | BinaryOp::Le, ..)) {
        let start = (&counted.limit - 1).cast(Type::I32);
        counted = For { start, limit: Expr::i32(0), descending: true, inclusive: true, ..counted };
    }
    tiles.insert(0, counted);
}

fn tile_body(
    builder: &mut Builder,
    tile: &mut Tile,
    mut epilogue: Block,
    range: [Expr; 2],
    split: Option<(&Parts, &For, Expr)>,
    by_rows: Option<&ByRows>,
) -> Block {
    let (band, mut prologue, mut step) = (&tile.product.band, tile.product.prologue.clone(), tile.product.step.clone());
    hoist_fixed_loads(builder, band, tile.product, &mut prologue, &mut step);
    tile.operands.iter().for_each(|operand| operand.name_mask(&mut step));
    let ending = take_constants(builder, band, &mut epilogue);
    let (inside, mut is_inside) = tile.within_region(&epilogue);
    if let Some((parts, split, is_split)) = split {
        is_inside = is_inside.and(!is_split.clone());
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
    let start = each_iteration(builder, tile, &prologue, &|_, _, _| None);
    let offsets = operand_offsets(builder, tile);
    let inner = inner_loops(builder, tile, &step, range);
    [start, offsets, inner, ending, end_tile(builder, tile, &epilogue, (inside, is_inside), by_rows)].concat()
}

/// Computes once the math functions that are the same in all iterations, since nvcc repeats those that have branches.
fn take_constants(builder: &mut Builder, band: &Band, epilogue: &mut Block) -> Block {
    let (varying, mut block) = (&changed(&band.to_block()) | &changed(epilogue), Block::new());
    epilogue.rewrite_exprs(&mut |node| {
        if matches!(node, Expr::Math(..))
            && !node.has_load()
            && !may_fault(node)
            && !node.reads(&|var| varying.contains(&var))
        {
            *node = builder.define(&mut block, "constant", node.clone());
        }
    });
    block
}

/// Loads once what no iteration of the inner loops changes.
fn hoist_fixed_loads(builder: &mut Builder, band: &Band, product: &Product, prologue: &mut Block, step: &mut Block) {
    let (context, varying) = (band.context_inside(), changed(step));
    let moves = |var| varying.contains(&var) || product.k_loops.iter().any(|counted| counted.counter == var);
    let sure = sure_traffic(step, &builder.vars);
    for load in traffic(step, &builder.vars).into_iter().filter(|load| !load.offset.reads(&moves)) {
        if sure.iter().any(|it| it.access == load.access) || is_inside(&load.access, &context, &builder.vars) {
            let (name, place) = (format!("{}_own", builder.vars[load.access.array].name), Expr::Load(load.access));
            let value = builder.define(prologue, &name, place.clone());
            relocate(step, &|node| (*node == place).then(|| value.clone()));
        }
    }
}

/// The statements once for each of a thread's iterations. Those that do not exist repeat the last one.
fn each_iteration(
    builder: &mut Builder,
    tile: &Tile,
    stmts: &Block,
    operand: &impl Fn(&Builder, &Expr, [&Expr; 2]) -> Option<Expr>,
) -> Block {
    let [rows, columns] = &tile.sides;
    builder.unrolled("row", rows.per_thread, |builder, row| {
        let inside = builder.unrolled("column", columns.per_thread, |builder, column| {
            let mut body = in_registers(builder, tile, stmts, [&row, &column]);
            relocate(&mut body, &|node| operand(builder, node, [&row, &column]));
            [columns.counters(builder, &column), body].concat()
        });
        [rows.counters(builder, &row), inside].concat()
    })
}

fn inner_loops(builder: &mut Builder, tile: &Tile, step: &Block, [begin, end]: [Expr; 2]) -> Block {
    let k_steps = tile.shape.k_steps;
    let buffer = builder.vars.scalar("buffer", Type::I32);
    let current = builder.vars.read(buffer);
    let rounds =
        builder.repeat("at", [&begin - k_steps, end.clone(), Expr::i32(k_steps)], Unroll::By(1), |builder, at| {
            let has_next = (&at + k_steps).below(&end);
            let (next, other) = (&at + k_steps, Expr::i32(1) - &current);
            let run = staged_steps(builder, tile, step, [&at, &end], &current);
            let (fetch, mut share) =
                (fetch_operands(builder, tile, &next, &other), share_operands(builder, tile, &next, &other));
            if tile.padding.is_none() {
                share.extend(share_masks(builder, tile, &next, &other));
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
        start.extend(Stmt::when(thread.clone().below(2), vec![builder.store(flags, [thread], Expr::i32(0))]));
        start.push(barrier());
    }
    [start, rounds].concat()
}

/// Runs the steps from `at` whose operands are in the buffer.
fn staged_steps(builder: &mut Builder, tile: &Tile, step: &Block, [at, end]: [&Expr; 2], buffer: &Expr) -> Block {
    let (k_steps, operands) = (tile.shape.k_steps, tile.product.along_rows.iter().chain(&tile.product.along_columns));
    let operands: Vec<_> = operands.map(|load| Expr::Load(load.access.clone())).collect();
    let run = |builder: &mut Builder, count: Expr, unroll, step: &Block| {
        builder.repeat("ahead", [Expr::i32(0), count, Expr::i32(1)], unroll, |builder, ahead| {
            let reads = read_operands(builder, tile, step, buffer, &ahead);
            let steps =
                each_iteration(builder, tile, step, &|builder, node, own| operand_value(builder, tile, node, own));
            [decode(builder, &tile.k_space, at + ahead), reads, steps].concat()
        })
    };
    let unroll = match k_steps {
        17.. => Unroll::By(8),
        // nvcc regroups a long sum of bytes, and runs out of registers for it.
        _ if operands.iter().all(|operand| operand.ty().bytes() == 1) => Unroll::By(4),
        _ => Unroll::Full,
    };
    let factors = factors(tile.product).filter(|_| tile.shape.uses_tensor_cores);
    let is_test = |stmt: &Stmt, sum| matches!(stmt, Stmt::If(..)) && changed(stmt.stmts()).contains(&sum);
    let whole = |builder: &mut Builder, step: &Block| match &factors {
        Some(factors) if !step.any(&|it| is_test(it, factors.sum)) => warp_steps(builder, tile, factors, buffer),
        _ => run(builder, Expr::i32(k_steps), unroll, step),
    };
    let careful = |builder: &mut Builder, step: &Block| {
        let branchless = without_branches(step, &operands, &mut builder.vars);
        run(
            builder,
            (end - at).least(k_steps),
            Unroll::By(if k_steps > 16 {
                4
            } else if tile.product.k_test.is_true() {
                1
            } else {
                2
            }),
            &branchless,
        )
    };
    let is_whole = (at + k_steps).at_most(end);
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
