//! Writes out loops of a few iterations, which makes their subscripts constants.

use crate::analysis::effects::escapes;
use crate::analysis::poly::constant_trips;
use crate::ir::{Block, Expr, Stmt, Visit};
use crate::normalize::fold;

#[derive(Clone, Copy)]
struct Most {
    copies: i128,
    statements: usize,
}

/// Returns whether there were any.
pub fn unroll_short_loops(block: &mut Block) -> bool {
    unroll(block, Most { copies: 4, statements: 48 })
}

/// Also writes out the loops over a filter's window.
pub fn unroll_windows(block: &mut Block) {
    unroll(block, Most { copies: 9, statements: 128 });
}

/// Also those over a cell's neighbours in three dimensions.
pub fn unroll_neighbourhoods(block: &mut Block) {
    unroll(block, Most { copies: 27, statements: 256 });
}

fn unroll(block: &mut Block, most: Most) -> bool {
    let mut found = false;
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| found |= unroll(inner, most));
        match copies(&stmt, most) {
            Some(copies) => {
                found = true;
                block.extend(copies);
            }
            None => block.push(stmt),
        }
    }
    found
}

fn copies(stmt: &Stmt, most: Most) -> Option<Block> {
    let Stmt::For(counted) = stmt else { return None };
    let count = constant_trips(counted).filter(|&count| count <= most.copies)?;
    let mut statements = 0;
    counted.body.walk(&mut |_| statements += 1);
    if statements * count as usize > most.statements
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
    // The copies share their variables, which are declared once.
    let declarations = counted.body.iter().filter(|stmt| matches!(stmt, Stmt::Declare(_))).cloned();
    let copies = (0..count).flat_map(copy).filter(|stmt| !matches!(stmt, Stmt::Declare(_)));
    Some(declarations.chain(copies).collect())
}
