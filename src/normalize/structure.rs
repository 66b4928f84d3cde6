//! Turns jumps into `if`s where no code has to be repeated, so that conditions enclose what they control.

use crate::analysis::effects::{always_escapes, escapes};
use crate::ir::{Block, Label, Stmt};

pub fn structure(block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(structure);
        let start = block.len();
        match stmt {
            Stmt::Scope(label, mut body) => {
                drop_final_exits(&mut body, label);
                // What precedes the first jump needs no scope.
                let first = body.iter().position(|inner| escapes(std::slice::from_ref(inner)).contains(&label));
                let scoped = body.split_off(first.unwrap_or(body.len()));
                block.extend(body);
                block.extend(first.map(|_| Stmt::Scope(label, scoped)));
            }
            Stmt::If(condition, then, otherwise) => match condition.as_int() {
                Some(0) => block.extend(otherwise),
                Some(_) => block.extend(then),
                None if then.is_empty() => block.extend(Stmt::when(!condition, otherwise)),
                None => block.push(Stmt::If(condition, then, otherwise)),
            },
            _ => block.push(stmt),
        }
        if always_escapes(&block[start..]) {
            break;
        }
    }
}

/// Removes the jumps to the end of a block by moving what they skip into the other branch.
fn drop_final_exits(block: &mut Block, label: Label) {
    let jumps = |branch: &Block| always_escapes(branch) && escapes(branch).contains(&label);
    let first =
        block.iter().position(|stmt| matches!(stmt, Stmt::If(_, then, otherwise) if jumps(then) || jumps(otherwise)));
    if let Some(at) = first {
        let rest = block.split_off(at + 1);
        if let Stmt::If(_, then, otherwise) = &mut block[at] {
            if jumps(then) { otherwise } else { then }.extend(rest);
        }
    }
    match block.pop() {
        Some(Stmt::Exit(target)) if target == label => {}
        Some(Stmt::If(condition, mut then, mut otherwise)) => {
            drop_final_exits(&mut then, label);
            drop_final_exits(&mut otherwise, label);
            if then.is_empty() {
                block.extend(Stmt::when(!condition, otherwise));
            } else {
                block.push(Stmt::If(condition, then, otherwise));
            }
        }
        other => block.extend(other),
    }
}
