//! A band on the axes that a named mapping or the user gives its loops.
//!
//! Loops that share an axis are linearized. An axis with too many blocks folds into the next one if that is free, and
//! every axis strides over whatever still does not fit.

use super::{Offer, Schedule, run};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::Outputs;
use crate::codegen::space::{decode, space};
use crate::codegen::{BLOCK, Builder, block_index, block_size, grid_size, thread_index};
use crate::gpu::{MAX_BLOCK, MAX_THREADS};
use crate::ir::{Axis, Block, Dim, Expr, For, Level, Type, Unroll, Variables};
use crate::nest::{Band, counter_names, nested};
use crate::options::Mapping;
use crate::select::Setting;
use crate::select::axes::assign;
use crate::select::estimate::Estimator;
use crate::select::sizes::{power_of_two_above, private_copies, resident_threads, size_of};

struct OnAxes {
    band: Band,
    /// One for each loop.
    axes: Vec<Axis>,
}

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let chosen: Vec<_> = band.loops.iter().map(|counted| setting.chosen_axis(counted)).collect();
    let is_plain = band.carried.is_empty() && band.earliest.is_none() && private_copies(&band.body, vars).is_none();
    let is_plain = is_plain && (band.wave.is_none() || size_of(&band.loops).as_int() != Some(1));
    let axes = assign(setting.options.mapping, &chosen).filter(|_| is_plain)?;
    let on_grid = band.loops.iter().zip(&axes).filter(|(_, axis)| **axis != Axis::Serial);
    let mappings = on_grid.filter_map(|(counted, axis)| Some((counted.source?, axis.to_string()))).collect();
    let (serial, spread): (Vec<_>, Vec<_>) =
        band.loops.iter().cloned().zip(&axes).partition(|it| *it.1 == Axis::Serial);
    let [serial, loops] = [serial, spread].map(|all| all.into_iter().map(|(counted, _)| counted).collect::<Vec<_>>());
    let in_threads = Band { loops, body: nested(&serial, band.body.clone()), ..band.clone() };
    let estimate = Estimator::new(&in_threads, setting, vars).thread_each();
    Some(Offer::new("axes", estimate, run(OnAxes { band: band.clone(), axes }), mappings))
}

impl Schedule for OnAxes {
    fn describe(&self, vars: &Variables) -> String {
        let axes: Vec<_> = self.axes.iter().map(Axis::to_string).collect();
        format!("{} on {}", counter_names(&self.band.loops, vars), axes.join(", "))
    }

    fn build(&self, builder: &mut Builder, _: &Outputs) {
        on_axes(builder, self);
    }
}

fn on_axes(builder: &mut Builder, OnAxes { band, axes }: &OnAxes) {
    let on = |axis: Axis| -> Vec<For> {
        band.loops.iter().zip(axes).filter(|(_, it)| **it == axis).map(|(it, _)| it.clone()).collect()
    };
    let block = block_shape(
        builder,
        &|dim| [on(Axis::Grid(Level::Global, dim)), on(Axis::Grid(Level::Thread, dim))].concat(),
        axes,
    );
    let mut grid = [(); 3].map(|()| Expr::size(1));
    let (mut body, mut busy_threads, mut summary) =
        (nested(&on(Axis::Serial), band.body.clone()), Expr::size(1), Vec::new());
    let has_blocks = |dim| [Level::Global, Level::Block].iter().any(|&level| axes.contains(&Axis::Grid(level, dim)));
    for level in [Level::Thread, Level::Global, Level::Block] {
        for dim in Dim::ALL {
            let (axis, at) = (Axis::Grid(level, dim), dim as usize);
            let loops = on(axis);
            if loops.is_empty() {
                continue;
            }
            summary.insert(0, format!("{} on {axis}", counter_names(&loops, &builder.vars)));
            let wide = |index: Expr| index.cast(Type::I64);
            let (mut first, mut stride, mut reach) = (Expr::int(Type::I64, 0), Expr::int(Type::I64, 1), Expr::size(1));
            if level != Level::Thread {
                let per_block = if level == Level::Global { block[at].clone() } else { Expr::size(1) };
                let blocks = builder.host_value(&format!("blocks_{}", dim.name()), size_of(&loops).div_ceil(per_block));
                (first, stride) = (wide(block_index(dim)), wide(grid_size(dim)));
                let spare = Dim::ALL.get(at + 1).copied().filter(|&next| !has_blocks(next));
                if builder.setting.options.mapping == Mapping::GridStride {
                    grid[at] = blocks
                        .least(resident_threads() / (&block[0] * &block[1] * &block[2]))
                        .greatest(1)
                        .least(builder.setting.grid_limit(dim));
                } else if let Some(spare) = spare {
                    // Equal rows leave fewer idle blocks than full ones do.
                    let rows =
                        builder.host_value("grid_rows", blocks.clone().div_ceil(builder.setting.grid_limit(dim)));
                    (grid[at], grid[at + 1]) = (blocks.div_ceil(&rows), rows.least(builder.setting.grid_limit(spare)));
                    (first, stride) = (wide(block_index(spare)) * &stride + first, stride * wide(grid_size(spare)));
                    reach = grid[at + 1].clone();
                } else {
                    grid[at] = blocks.least(builder.setting.grid_limit(dim));
                }
                reach = reach * &grid[at];
            }
            if level != Level::Block {
                (first, stride) =
                    (first * wide(block_size(dim)) + wide(thread_index(dim)), stride * wide(block_size(dim)));
                reach = reach * &block[at];
            }
            busy_threads = busy_threads * size_of(&loops).least(reach);
            let space = space(builder, &loops, Type::I64);
            let range = [first, space.total.clone(), stride];
            body = builder.repeat(&format!("on_{}", dim.name()), range, Unroll::By(1), |builder, number| {
                [decode(builder, &space, number), body].concat()
            });
        }
    }
    let serial = on(Axis::Serial);
    summary.extend(
        (!serial.is_empty()).then(|| format!("{} in order in each thread", counter_names(&serial, &builder.vars))),
    );
    let mut draft = Draft::new("mapped", format!("{}.", summary.join("; ")), Block::new(), Expr::size(1), MAX_THREADS);
    (draft.body, draft.grid, draft.block, draft.busy_threads) = (body, grid, block, busy_threads);
    launch(builder, draft);
}

/// The user's block, or one that fits the loops. An axis that no loop uses has one thread.
fn block_shape(builder: &mut Builder, on_threads: &dyn Fn(Dim) -> Vec<For>, axes: &[Axis]) -> [Expr; 3] {
    let is_exact = axes.iter().any(|axis| matches!(axis, Axis::Grid(Level::Thread, _)));
    let mut room = Expr::size(if is_exact { MAX_THREADS } else { BLOCK });
    Dim::ALL.map(|dim| {
        let loops = on_threads(dim);
        let fitting = if axes.contains(&Axis::Grid(Level::Thread, dim)) {
            size_of(&loops)
        } else {
            power_of_two_above(size_of(&loops))
        };
        let threads = match builder.setting.options.block {
            _ if loops.is_empty() => Expr::size(1),
            Some(block) => Expr::size(block[dim as usize]),
            None => builder
                .host_value(&format!("threads_{}", dim.name()), fitting.least(&room).least(MAX_BLOCK[dim as usize])),
        };
        room = &room / &threads;
        threads
    })
}
