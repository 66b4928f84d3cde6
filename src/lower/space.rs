//! Numbers the iterations of rectangular loops, and recovers the counters from a number.

use super::{Lowering, block_index, grid_size};
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Block, Dim, Expr, For, Stmt, Type, Unroll};
use crate::schedule::divisors;

/// The most iterations that a 32-bit index numbers, with room to step past the end.
pub const MOST_NARROW: i32 = 1 << 30;

#[derive(Clone)]
pub struct Space {
    pub loops: Vec<For>,
    pub index: Type,
    /// How many iterations each loop has, in the kernel. All but the first are positive and fit to divide by.
    pub counts: Vec<Expr>,
    pub total: Expr,
}

/// How many iterations the loops have together, as a `Size`.
///
/// A loop whose bounds divide by zero has none, since a valid program does not reach it.
pub fn size_of(loops: &[For]) -> Expr {
    let count = |counted: &For| {
        let count = trips(counted, if counted.start.ty() == Type::U64 { Type::I64 } else { Type::Size });
        let can_divide = Expr::all(divisors(counted).into_iter().map(|divisor| divisor.clone().differs(0)));
        can_divide.select(count.cast(Type::Size), Expr::size(0))
    };
    Expr::product(Type::Size, loops.iter().map(count))
}

impl Space {
    /// The number of the iteration that the counters are at.
    pub fn number(&self) -> Expr {
        self.loops.iter().zip(&self.counts).fold(Expr::int(self.index, 0), |outer, (counted, count)| {
            let moved = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
            outer * count + (moved.to_expr(Type::I64) / counted.step.widened()).cast(self.index)
        })
    }
}

impl Lowering<'_> {
    pub(super) fn space(&mut self, loops: &[For], index: Type) -> Space {
        let size = Some(size_of(loops)).filter(|size| self.is_on_host(size));
        let in_kernel = |counted: &For| trips(counted, Type::I64).cast(index);
        let mut counts = Vec::new();
        for (at, counted) in loops.iter().enumerate() {
            let (name, count) =
                (format!("{}_count", self.vars[counted.counter].name), size_of(std::slice::from_ref(counted)));
            counts.push(match (self.is_on_host(&count), at) {
                (true, 0) => self.argument(&name, &count, index),
                (true, _) => self.divisor(&name, &count, index),
                (false, _) => in_kernel(counted),
            });
        }
        let total = match &size {
            Some(size) if loops.len() > 1 => self.argument("total", size, index),
            Some(_) => counts.first().cloned().unwrap_or(Expr::int(index, 1)),
            None => Expr::product(index, loops.iter().map(in_kernel)),
        };
        Space { loops: loops.to_vec(), index, counts, total }
    }

    /// Runs the body for this block's iteration of a 32-bit space, or for several if the grid is capped.
    pub(super) fn per_block(&mut self, space: &Space, body: Block) -> Block {
        if self.options.max_grid.is_none() {
            return [self.decode(space, block_index(Dim::X)), body].concat();
        }
        let range = [block_index(Dim::X), space.total.clone(), grid_size(Dim::X)];
        self.repeat("tile", range, Unroll::By(1), |this, tile| [this.decode(space, tile), body].concat())
    }

    /// Sets the counters to those of the iteration with this number.
    pub(super) fn decode(&mut self, space: &Space, number: Expr) -> Block {
        let mut block = Block::new();
        let mut rest = if space.loops.len() > 1 { self.define(&mut block, "number", number) } else { number };
        for (at, counted) in space.loops.iter().enumerate().rev() {
            let digit = if at == 0 { rest.clone() } else { &rest % &space.counts[at] };
            block.push(Stmt::Assign(counted.counter, counted.counter_after(digit)));
            if at > 0 {
                let (name, quotient) =
                    (format!("above_{}", self.vars[counted.counter].name), &rest / &space.counts[at]);
                rest = if at > 1 { self.define(&mut block, &name, quotient) } else { quotient };
            }
        }
        block
    }
}
