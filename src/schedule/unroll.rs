//! Writes out loops of a few iterations, which makes their subscripts constants.

use crate::analysis::effects::escapes;
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Block, Expr, For, Stmt, Type, Visit};
use crate::normalize::fold;

const MOST_COPIES: i128 = 4;
const MOST_STATEMENTS: usize = 48;

pub fn constant_trips(counted: &For) -> Option<i128> {
    Poly::span(counted).as_constant()?;
    trips(counted, Type::I64).as_int()
}

/// Returns whether there were any.
pub fn unroll_short_loops(block: &mut Block) -> bool {
    let mut found = false;
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| found |= unroll_short_loops(inner));
        match copies(&stmt) {
            Some(copies) => {
                found = true;
                block.extend(copies);
            }
            None => block.push(stmt),
        }
    }
    found
}

fn copies(stmt: &Stmt) -> Option<Block> {
    let Stmt::For(counted) = stmt else { return None };
    let count = constant_trips(counted).filter(|&count| count <= MOST_COPIES)?;
    let mut statements = 0;
    counted.body.walk(&mut |_| statements += 1);
    if statements * count as usize > MOST_STATEMENTS
        || counted.body.any(&Stmt::is_loop)
        || !escapes(&counted.body).is_empty()
    {
        return None;
    }
    let copy = |iteration: i128| {
        let (mut body, value) = (counted.body.clone(), counted.counter_after(Expr::i32(iteration)));
        body.rewrite_exprs(&mut |node| {
            if *node == counted.counter_value() {
                *node = value.clone();
            }
            fold(node);
        });
        body
    };
    Some((0..count).flat_map(copy).collect())
}
