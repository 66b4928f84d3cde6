//! When a product gets tiles, and of which shape.

use super::super::{Choice, Offer, Schedule, run};
use super::ending::tile_count;
use super::kernel::{Tiling, tile_kernel};
use super::shape::{Shape, Shapes, shapes};
use super::vectors::alignment_of_operands;
use crate::analysis::effects::changed_outside;
use crate::codegen::Builder;
use crate::codegen::outputs::Outputs;
use crate::gpu::Estimate;
use crate::ir::{Access, Expr, Type, Variables, Visit};
use crate::nest::{Band, Work, counter_names};
use crate::select::estimate::{Estimator, operations, per_multiprocessor};
use crate::select::product::{Product, product};
use crate::select::row_product::row_product;
use crate::select::sizes::{MOST_NARROW, multiprocessors, size_of};
use crate::select::{Setting, Suits, TUNING, Test, mapped};
use std::rc::Rc;

/// A block's share of a split K loop has at least this many iterations.
const LEAST_SHARE: u32 = 128;
/// What a cell of the tiny shape costs, where one of the others costs 10.
const TINY_COST: u32 = 16;

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let (product, reduced) = match product(band, vars) {
        Some(product) => (Rc::new(product), None),
        None => row_product(band, vars).map(|(product, reduced)| (Rc::new(product), Some(Rc::new(reduced))))?,
    };
    let (band, steps) = (&product.band, size_of(&product.k_loops));
    [&steps, &size_of(&band.loops), &product.usual_steps].iter().all(|it| setting.is_on_host(it)).then_some(())?;
    // Rows that reduce their columns may have any number of cells together.
    let counts = [size_of(&product.rows), size_of(&product.columns), steps.clone(), size_of(&band.loops)];
    let counts = &counts[if reduced.is_some() { 0..3 } else { 2..4 }];
    let outer = size_of(&product.rows) * size_of(&product.batch);
    let is_short =
        Expr::all(counts.iter().chain(reduced.as_ref().map(|_| &outer)).map(|size| size.clone().at_most(MOST_NARROW)))
            .and(setting.has_short_arrays(&band.body))
            .and(Expr::all(reduced.iter().map(|_| size_of(&product.columns).above(0))));
    let has_element =
        |access: &Access| setting.exact_length(access.array).map_or(Expr::bool(false), |it| it.clone().above(0));
    let required = is_short.and(steps.above(0)).and(Expr::all(product.stray.iter().map(has_element)));
    let shapes = shapes(&product, reduced.is_none(), setting.options, vars);
    let tiling = |shape| Tiling {
        product: product.clone(),
        shape,
        split_k: split_k(&product, shape, vars),
        reduced: reduced.clone(),
    };
    let estimates = [Some(shapes.small), shapes.tiny].map(|it| it.map(|it| estimate(&tiling(it), setting, vars)));
    let [Some(mut estimate), tiny] = estimates else { unreachable!("there is always a small shape") };
    if let Some(tiny) = tiny {
        estimate.arithmetic = estimate.arithmetic.least(tiny.arithmetic * TINY_COST / 10);
        estimate.latency = estimate.latency.least(tiny.latency);
    }
    estimate.launches += u32::from(reduced.is_some());
    let mappings = [(&product.batch, "block.x"), (&product.rows, "y"), (&product.columns, "x")];
    let mappings = mappings.into_iter().flat_map(|(loops, axis)| mapped(loops, axis)).collect();
    let variants = by_shape(&product, &shapes, setting, vars, &|shape| run(tiling(shape)));
    // The user who shapes the tiles wants them.
    let suits = if setting.options.tile.is_some() { Suits::If(Expr::bool(true)) } else { Suits::IfFastest };
    Some(Offer { required, suits, ..Offer::new("tiles", estimate, variants, mappings) })
}

/// The shape that wastes the least, with vectors where the device is full enough for them to matter.
fn by_shape(
    product: &Product,
    shapes: &Shapes,
    setting: &Setting,
    vars: &Variables,
    run: &dyn Fn(Shape) -> Choice,
) -> Choice {
    let &Shapes { large, small, narrow, tiny } = shapes;
    let cells = |shape: Shape| tile_count(product, shape) * (shape.size(0) * shape.size(1));
    let fills = |shape: Shape, blocks: u32| tile_count(product, shape).at_least(multiprocessors() * blocks);
    let plain = |shape, suits| (Test::preferring(suits), run(shape));
    let in_vectors = |shape: Shape, preferred: Expr| {
        let shape = Shape { uses_vectors: true, ..shape };
        Some((Test { required: alignment_of_operands(product, shape, setting, vars)?, preferred }, run(shape)))
    };
    let is_large = match large == small {
        true => Expr::bool(true),
        false if product.rows.is_empty() => fills(large, 1),
        false => fills(large, 1).and((cells(large) * 6).at_most(cells(small) * 7)),
    };
    let large_in_vectors = in_vectors(large, is_large.clone());
    // Each kernel costs build time, and large triangles are seldom unaligned.
    let is_plain_wanted = large_in_vectors.is_none() || product.k_test.is_true();
    let choices = [
        tiny.map(|tiny| plain(tiny, (cells(tiny) * TINY_COST).below(cells(small) * 10))),
        narrow.map(|it| {
            let suits = fills(it, 2).and((cells(it) * 21).below(cells(large) * 20));
            in_vectors(it, suits.clone()).unwrap_or_else(|| plain(it, suits))
        }),
        large_in_vectors,
        Some(plain(large, is_large)).filter(|_| is_plain_wanted),
    ];
    Choice::first_of(choices.into_iter().flatten(), run(small))
}

fn split_k(product: &Product, shape: Shape, vars: &Variables) -> Option<(usize, Expr)> {
    let band = &product.band;
    let (at, inner) = band.inner.iter().enumerate().find_map(|(at, work)| match work {
        Work::Band(inner) if changed_outside(&product.step).is_subset(&inner.carried.vars()) => Some((at, inner)),
        _ => None,
    })?;
    let bytes = inner.carried.vars().iter().map(|&var| vars[var].ty.bytes()).sum::<u32>()
        + if inner.is_ordered() { 16 } else { 0 };
    let wanted = multiprocessors() * shape.wanted_blocks / tile_count(product, shape);
    let room = Expr::size(TUNING.split_k_bytes) / (size_of(&band.loops) * bytes.max(1));
    band.can_split(vars).then(|| (at, wanted.least(size_of(&product.k_loops) / LEAST_SHARE).least(room).greatest(1)))
}

/// Cells past the band's edge cost as much as the others, and a block has its multiprocessor's lanes at most.
fn estimate(Tiling { product, shape, split_k, .. }: &Tiling, setting: &Setting, vars: &Variables) -> Estimate {
    let (tiles, steps) = (tile_count(product, *shape), product.usual_steps.clone());
    // Tests on counters are made once for a row or a column, or only in the tiles at an edge.
    let mut step = product.step.clone();
    step.rewrite_exprs(&mut |node| {
        if node.ty() == Type::Bool && !node.any(&|it| it.ty().is_float() || matches!(it, Expr::Load(_))) {
            *node = Expr::bool(true);
        }
    });
    let each_step = shape.size(0) * shape.size(1) * operations(&step).max(1);
    // Starting and ending a tile take about as long as one more round of steps.
    let all_steps = (&steps + shape.k_steps.min(32)) * tiles;
    let own_steps = if split_k.is_some() { steps.least(2 * LEAST_SHARE) } else { steps };
    Estimate {
        memory: Estimator::new(&product.band, setting, vars).memory(),
        cache: Expr::size(0),
        arithmetic: per_multiprocessor(all_steps * each_step, TUNING.operations_per_ns * 4 / 5),
        latency: own_steps * (each_step / TUNING.operations_per_ns).max(1) + TUNING.tile_start_ns,
        launches: 1,
    }
}

impl Schedule for Tiling {
    fn describe(&self, vars: &Variables) -> String {
        let Self { product, shape, .. } = self;
        let sides = [&product.rows, &product.columns].into_iter().filter(|loops| !loops.is_empty());
        format!(
            "tiles of {} x {} ({}), {} x {} in each thread, with the operands of {} staged {} at a time{}{}{}",
            shape.size(0),
            shape.size(1),
            sides.map(|loops| counter_names(loops, vars)).collect::<Vec<_>>().join("; "),
            shape.per_thread[0],
            shape.per_thread[1],
            counter_names(&product.k_loops, vars),
            shape.k_steps,
            if shape.uses_tensor_cores { " for the tensor cores" } else { "" },
            if shape.uses_vectors { ", in vectors" } else { "" },
            if self.reduced.is_some() { "; each row reduces its part of a tile" } else { "" },
        )
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        tile_kernel(builder, self, self.describe(&builder.vars), outputs);
    }
}
