//! A table whose cells need their neighbours, in skewed tiles.
//!
//! A block takes a strip of rows by ticket, so it only ever waits for strips that have started. Each thread runs one
//! row, a few columns behind the thread before, with a barrier after each step. Every few dozen steps make a tile:
//! before it the block waits until the strip above has passed these steps, and after it the block says that it has.

mod copies;
mod kernel;

use super::{Offer, Schedule, run};
use crate::codegen::Builder;
use crate::codegen::outputs::Outputs;
use crate::gpu::{Estimate, WARP};
use crate::ir::{Expr, Variables};
use crate::nest::wave::{Wave, Window};
use crate::nest::{Band, counter_names};
use crate::select::estimate::{Estimator, operations};
use crate::select::sizes::{multiprocessors, resident_threads, size_of};
use crate::select::{Setting, Suits, TUNING};
use copies::Frame;

/// The rows of a strip, and the steps that a tile spans with its halo. The first whose copies fit is taken.
const SHAPES: [(u32, u32); 4] = [(128, 64), (64, 64), (64, 32), (32, 32)];
const MOST_COPIED_BYTES: u32 = 44 << 10;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 2;

struct Wavefront {
    band: Band,
    wave: Wave,
    /// The rows of a strip, and the steps of a tile.
    height: u32,
    width: u32,
}

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let mut wave = Wave::clone(band.wave.as_ref()?);
    setting.is_on_host(&size_of(&wave.loops())).then_some(())?;
    // A halo may reach past the cells, but must not leave the array.
    wave.windows.retain(|window| setting.exact_length(window.array).is_some());
    let (height, width) = loop {
        match SHAPES.into_iter().find_map(|shape| fitting(&wave, shape, vars)) {
            Some(shape) => break shape,
            None => wave.windows.pop()?,
        };
    };
    let schedule = Wavefront { band: band.clone(), wave, height, width };
    let (estimate, suits) = (schedule.estimate(setting, vars), Suits::If(schedule.suits()));
    Some(Offer { suits, ..Offer::new("wavefront", estimate, run(schedule), Vec::new()) })
}

/// The rows and the steps of a tile of this shape, if its copies fit.
fn fitting(wave: &Wave, (height, span): (u32, u32), vars: &Variables) -> Option<(u32, u32)> {
    let halos = wave.windows.iter().map(|window| Frame::of(window, wave.skew, height, 0));
    let width = span - halos.filter(|it| it.is_table()).map(|it| it.columns).max().unwrap_or(0);
    let bytes = |window: &Window| Frame::of(window, wave.skew, height, width).slots() * vars[window.array].ty.bytes();
    (wave.windows.iter().map(bytes).sum::<u32>() <= MOST_COPIED_BYTES).then_some((height, width))
}

impl Wavefront {
    fn counts(&self) -> [Expr; 3] {
        let Wave { planes, rows, columns, .. } = &self.wave;
        let count = |counted| size_of(std::slice::from_ref(counted));
        [planes.as_ref().map_or(Expr::size(1), |it| count(&it.header)), count(rows), count(columns)]
    }

    /// A thread for each table is better where the tables are tiny, or many and interleaved in memory.
    fn suits(&self) -> Expr {
        let (tables, [_, rows, columns]) = (size_of(&self.band.loops), self.counts());
        if tables.as_int() == Some(1) {
            return Expr::bool(true);
        }
        let is_dense = |window: &Window| window.strides[1].as_constant().is_some_and(|it| it.abs() == 1);
        let has_dense_rows = self.wave.windows.first().is_some_and(is_dense);
        let are_few = tables.at_most(resident_threads() / (2 * WARP));
        rows.least(columns).at_least(WARP).and(are_few.or(Expr::bool(has_dense_rows)))
    }

    fn estimate(&self, setting: &Setting, vars: &Variables) -> Estimate {
        let ([planes, rows, columns], skew) = (self.counts(), self.wave.skew);
        let strips = rows.clone().div_ceil(self.height);
        let step_ns = TUNING.load_ns + operations(&self.wave.cell) * TUNING.operation_ns;
        let tile_ns = self.width * step_ns + TUNING.tile_start_ns;
        let in_strip = (&columns + rows.clone().least(self.height) * skew).div_ceil(self.width);
        let behind = match &self.wave.planes {
            Some(planes) if planes.reach_ahead => 3 + skew as u32 * self.height / self.width,
            _ => 1,
        };
        let in_turn = (columns + rows * skew).div_ceil(self.width) + &strips + (&planes - 1) * behind;
        let tiles = size_of(&self.band.loops) * planes * strips * in_strip;
        Estimate {
            memory: Estimator::new(&self.band, setting, vars).memory(),
            cache: Expr::size(0),
            arithmetic: tiles / (multiprocessors() * BLOCKS_PER_MULTIPROCESSOR) * tile_ns,
            latency: in_turn * tile_ns,
            launches: 1,
        }
    }
}

impl Schedule for Wavefront {
    fn describe(&self, vars: &Variables) -> String {
        let (names, Self { height, width, .. }) = (counter_names(&self.wave.loops(), vars), self);
        format!("{names} as a wavefront, in skewed tiles of {height} rows and {width} steps")
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        let has_cells = Expr::all(self.counts().map(|count| count.above(0)));
        builder.choose(has_cells, |builder| kernel::wavefront_kernel(builder, self, outputs), |_| {});
    }
}
