//! Has a warp share the inner loop of each thread that found a match, where its other lanes would only wait.

use super::Tile;
use crate::codegen::running::{first_value, scan_in_group};
use crate::codegen::space::decode;
use crate::codegen::{Builder, thread_index};
use crate::gpu::WARP;
use crate::ir::{Block, Dim, Expr, Intrinsic, Stmt, Type, Unroll};
use crate::nest::Band;
use crate::select::sizes::size_of;

/// With more matches in a warp than this, its lanes are better off each on its own.
const MOST_TURNS: u32 = 8;
/// A turn costs a warp about as much as this many iterations do, however short the loop is.
const ITERATIONS_PER_TURN: u32 = 8;

/// Runs `body` as iteration `number` of the tile's band, for each lane that `has_match`. The whole warp comes here.
///
/// `inner` has the loop that the lanes may share, and the counter that it carries.
pub fn for_matches(
    builder: &mut Builder,
    tile: &Tile,
    inner: &Band,
    [has_match, number]: [&Expr; 2],
    body: &Block,
) -> Block {
    let (mut block, lane) = (Block::new(), thread_index(Dim::X) % WARP);
    let total = builder.registers("matches", Type::I32, &[1]);
    let rank = Expr::call(Intrinsic::WarpCount, Type::I32, [has_match.clone(), builder.address(total, [Expr::i32(0)])]);
    let (rank, matches) = (builder.define(&mut block, "rank", rank), builder.load(total, [Expr::i32(0)]));
    let counter = inner.carried.scans[0].var;
    let range = [Expr::i32(0), matches.clone(), Expr::i32(1)];
    let in_turns = builder.repeat("turn", range, Unroll::By(1), |builder, turn| {
        let (mut block, value) = (Block::new(), builder.vars.read(counter));
        let is_own = builder.define(&mut block, "is_own", has_match.clone().and(rank.equals(turn)));
        let theirs = |own: &Expr| Expr::call(Intrinsic::FromLane, own.ty(), [own.clone(), is_own.clone()]);
        let own = first_value(builder, counter, &mut block);
        let number = builder.define(&mut block, "theirs", theirs(number));
        block.push(Stmt::Assign(counter, theirs(&value)));
        block.extend(decode(builder, &tile.space, number));
        block.extend(sharing(builder, inner, body, &lane));
        block.push(Stmt::Assign(counter, is_own.select(value, own)));
        block
    });
    let most_turns = (size_of(&inner.loops) / ITERATIONS_PER_TURN).least(MOST_TURNS);
    let alone = Stmt::when(has_match.clone(), [decode(builder, &tile.space, number.clone()), body.clone()].concat());
    block.push(Stmt::If(matches.at_most(builder.argument("most_turns", &most_turns, Type::I32)), in_turns, alone));
    block
}

/// The statements with the inner band's loop spread over the warp.
fn sharing(builder: &mut Builder, inner: &Band, stmts: &[Stmt], lane: &Expr) -> Block {
    let mut block = Block::new();
    for mut stmt in stmts.iter().cloned() {
        match stmt {
            Stmt::For(counted) if counted.counter == inner.loops[0].counter => {
                block.extend(scan_in_group(builder, &Band { body: counted.body, ..inner.clone() }, lane, WARP, 1));
            }
            _ => {
                stmt.blocks_mut().for_each(|inside| *inside = sharing(builder, inner, inside, lane));
                block.push(stmt);
            }
        }
    }
    block
}
