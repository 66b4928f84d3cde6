//! Numbers the iterations of rectangular loops, and recovers the counters from a number.

use super::{Builder, block_index, grid_size};
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Block, Dim, Expr, For, Stmt, Type, Unroll};
use crate::select::sizes::size_of;

#[derive(Clone)]
pub struct Space {
    pub loops: Vec<For>,
    pub index: Type,
    /// How many iterations each loop has, in the kernel. All but the first are positive and fit to divide by.
    pub counts: Vec<Expr>,
    pub total: Expr,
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

pub fn space(builder: &mut Builder, loops: &[For], index: Type) -> Space {
    let size = Some(size_of(loops)).filter(|size| builder.setting.is_on_host(size));
    let in_kernel = |counted: &For| trips(counted, Type::I64).cast(index);
    let mut counts = Vec::new();
    for (at, counted) in loops.iter().enumerate() {
        let (name, count) =
            (format!("{}_count", builder.vars[counted.counter].name), size_of(std::slice::from_ref(counted)));
        counts.push(match (builder.setting.is_on_host(&count), at) {
            (true, 0) => builder.argument(&name, &count, index),
            (true, _) => builder.divisor(&name, &count, index),
            (false, _) => in_kernel(counted),
        });
    }
    let total = match &size {
        Some(size) if loops.len() > 1 => builder.argument("total", size, index),
        Some(_) => counts.first().cloned().unwrap_or(Expr::int(index, 1)),
        None => Expr::product(index, loops.iter().map(in_kernel)),
    };
    Space { loops: loops.to_vec(), index, counts, total }
}

/// Runs the body for this block's iteration of a 32-bit space, or for several if it `strides`.
pub fn per_block(builder: &mut Builder, space: &Space, strides: bool, body: Block) -> Block {
    if !strides {
        return [decode(builder, space, block_index(Dim::X)), body].concat();
    }
    let range = [block_index(Dim::X), space.total.clone(), grid_size(Dim::X)];
    builder.repeat("tile", range, Unroll::By(1), |builder, tile| [decode(builder, space, tile), body].concat())
}

/// Sets the counters to those of the iteration with this number.
pub fn decode(builder: &mut Builder, space: &Space, number: Expr) -> Block {
    let mut block = Block::new();
    let mut rest = if space.loops.len() > 1 { builder.define(&mut block, "number", number) } else { number };
    for (at, counted) in space.loops.iter().enumerate().rev() {
        let digit = if at == 0 { rest.clone() } else { &rest % &space.counts[at] };
        block.push(Stmt::Assign(counted.counter, counted.counter_after(digit)));
        if at > 0 {
            let (name, quotient) = (format!("above_{}", builder.vars[counted.counter].name), &rest / &space.counts[at]);
            rest = if at > 1 { builder.define(&mut block, &name, quotient) } else { quotient };
        }
    }
    block
}

/// The range of one worker, when each takes adjacent numbers.
pub fn adjacent_share(total: &Expr, worker: &Expr, workers: &Expr) -> [Expr; 3] {
    let share = total.clone().div_ceil(workers);
    [worker * &share, ((worker + 1) * share).least(total), Expr::i32(1)]
}
