//! Tiles for iterations that share operands: a block stages them in shared memory, a thread keeps a tile in registers.
//!
//! While one round of the K loop runs from shared memory, the next is on its way from device memory. Iterations
//! past the band's edge repeat the last one and store nothing. When tiles are too few, the K loop is split too.

mod edges;
mod ending;
mod kernel;
mod offer;
mod shape;
mod stage;
mod vectors;
mod warps;

pub use offer::offer;

use crate::codegen::Builder;
use crate::codegen::space::{Space, decode};
use crate::ir::{Block, Expr, VarId};
use crate::select::factors::Padding;
use crate::select::product::Product;
use shape::Shape;
use stage::Operand;
use std::collections::BTreeMap;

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

    /// Sets the counters to those of one of the thread's iterations.
    fn counters(&self, builder: &mut Builder, own: &Expr) -> Block {
        decode(builder, &self.space, self.clamped(self.place(own)))
    }

    fn exists(&self, own: &Expr) -> Expr {
        if self.space.loops.is_empty() {
            Expr::bool(true)
        } else {
            (&self.first + self.place(own)).below(&self.space.total)
        }
    }

    fn clamped(&self, place: Expr) -> Expr {
        self.clamped_run(place, 1)
    }

    /// The number of the iteration at a place, or else of the first of the side's last `run`.
    fn clamped_run(&self, place: Expr, run: u32) -> Expr {
        (&self.first + place).least(&self.space.total - run)
    }
}

/// A product being built.
struct Tile<'a> {
    product: &'a Product,
    shape: Shape,
    sides: [Side; 2],
    k_space: Space,
    operands: Vec<Operand>,
    /// The register array for each variable that lives through the inner loops.
    kept: BTreeMap<VarId, VarId>,
    padding: Option<Padding>,
    /// For each buffer, whether it has held a value that the padding needs to be finite, and that was not.
    is_spoiled: Option<VarId>,
}
