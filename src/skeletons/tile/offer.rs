//! When a product gets tiles, and of which shape.

use super::super::{Choice, Offer, Schedule, run};
use super::kernel::{Tiling, tile_kernel};
use super::shape::{Shape, shapes};
use crate::analysis::effects::changed_outside;
use crate::codegen::Builder;
use crate::codegen::outputs::Outputs;
use crate::gpu::Estimate;
use crate::ir::{Access, Expr, Type, Variables, Visit};
use crate::nest::{Band, Work, counter_names};
use crate::select::estimate::{Estimator, operations, per_multiprocessor};
use crate::select::product::{Product, product};
use crate::select::rows::can_split;
use crate::select::sizes::{MOST_NARROW, multiprocessors, size_of};
use crate::select::{Setting, Suits, TUNING, Test, mapped};
use std::rc::Rc;

/// A block's share of a split K loop has at least this many iterations.
const LEAST_SHARE: u32 = 128;

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let product = Rc::new(product(band, vars)?);
    let (band, steps) = (&product.band, size_of(&product.k_loops));
    setting.is_on_host(&steps).then_some(())?;
    let is_short = Expr::all([size_of(&band.loops), steps.clone()].map(|size| size.at_most(MOST_NARROW)))
        .and(setting.has_short_arrays(&band.body));
    let has_element =
        |access: &Access| setting.exact_length(access.array).map_or(Expr::bool(false), |it| it.clone().above(0));
    let required = is_short.and(steps.above(0)).and(Expr::all(product.stray.iter().map(has_element)));
    let [large, small] = shapes(&product, setting.options, vars).map(|shape| Tiling {
        product: product.clone(),
        shape,
        split_k: split_k(&product, shape, vars),
    });
    let fills_device =
        tile_count(&product, large.shape).at_least(multiprocessors()).or(Expr::bool(large.shape == small.shape));
    let estimate = estimate(&small, setting, vars);
    let mappings = [(&product.batch, "block.x"), (&product.rows, "y"), (&product.columns, "x")];
    let mappings = mappings.into_iter().flat_map(|(loops, axis)| mapped(loops, axis)).collect();
    let variants = Choice::either(Test::preferring(fills_device), run(large), run(small));
    // The user who shapes the tiles wants them.
    let suits = if setting.options.tile.is_some() { Suits::If(Expr::bool(true)) } else { Suits::IfFastest };
    Some(Offer { required, suits, ..Offer::new("tiles", estimate, variants, mappings) })
}

fn tile_count(product: &Product, shape: Shape) -> Expr {
    size_of(&product.batch)
        * size_of(&product.rows).div_ceil(shape.size(0))
        * size_of(&product.columns).div_ceil(shape.size(1))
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
    can_split(band, vars).then(|| (at, wanted.least(size_of(&product.k_loops) / LEAST_SHARE).least(room).greatest(1)))
}

/// Cells past the band's edge cost as much as the others, and a block has its multiprocessor's lanes at most.
fn estimate(Tiling { product, shape, split_k }: &Tiling, setting: &Setting, vars: &Variables) -> Estimate {
    let (tiles, steps) = (tile_count(product, *shape), size_of(&product.k_loops));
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
            "tiles of {} x {} ({}), {} x {} in each thread, with the operands of {} staged {} at a time{}",
            shape.size(0),
            shape.size(1),
            sides.map(|loops| counter_names(loops, vars)).collect::<Vec<_>>().join("; "),
            shape.per_thread[0],
            shape.per_thread[1],
            counter_names(&product.k_loops, vars),
            shape.k_steps,
            if shape.uses_tensor_cores { " for the tensor cores" } else { "" },
        )
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        tile_kernel(builder, self, self.describe(&builder.vars), outputs);
    }
}
