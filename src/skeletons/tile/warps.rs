//! Runs a tile's steps four at a time on the tensor cores, whose instruction fixes which lane holds what.
//!
//! A warp is 8 threads along the rows by 4 along the columns. `warp_product.cuh` has the rest of the layout.

use super::Tile;
use super::shape::{STEPS_AT_ONCE, Shape};
use super::stage::as_staged;
use crate::codegen::{Builder, thread_index};
use crate::gpu::WARP;
use crate::ir::{Block, Dim, Expr, Intrinsic, Stmt, Type, Unroll};
use crate::select::factors::Factors;

/// How many of a thread's rows are adjacent, and how many of its columns.
pub const RUNS: [u32; 2] = [1, 2];
const LANES: [u32; 2] = [8, 4];

/// This thread's number along the rows, or along the columns.
pub fn thread_on_side(shape: Shape, side: usize) -> Expr {
    let (thread, warps_across) = (thread_index(Dim::X), shape.threads[1] / LANES[1]);
    match side {
        0 => &thread / (WARP * warps_across) * LANES[0] + &thread / LANES[1] % LANES[0],
        _ => &thread / WARP % warps_across * LANES[1] + &thread % LANES[1],
    }
}

/// All the steps whose operands are in a buffer.
pub fn warp_steps(builder: &mut Builder, tile: &Tile, factors: &Factors, buffer: &Expr) -> Block {
    let (thread, [rows, columns]) = (thread_index(Dim::X), &tile.sides);
    let first_column = &columns.thread / LANES[1] * LANES[0] + &thread / LANES[1] % LANES[0];
    let place = |side: usize, own: &Expr| match side {
        0 => rows.place(own),
        _ => own * (columns.threads * columns.run) + &first_column,
    };
    builder.repeat("ahead", [0, tile.shape.k_steps, STEPS_AT_ONCE].map(Expr::i32), Unroll::Full, |builder, ahead| {
        let (k, mut block) = (ahead + &thread % STEPS_AT_ONCE, Block::new());
        let mut arguments = vec![builder.address(tile.kept[&factors.sum], [])];
        for (side, name) in ["row_factor", "column_factor"].into_iter().enumerate() {
            let count = tile.shape.per_thread[side] / RUNS[side];
            let values = builder.registers(name, Type::F64, &[count]);
            block.extend(builder.unrolled("own", count, |builder, own| {
                let value = as_staged(builder, tile, &factors.sides[side], [buffer, &k, &place(side, &own)]);
                vec![builder.store(values, [own], value)]
            }));
            arguments.push(builder.address(values, []));
        }
        block.push(Stmt::effect(Intrinsic::WarpProduct, arguments));
        block
    })
}
