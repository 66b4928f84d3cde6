//! Lists array accesses, each with what is known where it happens.

use super::facts::Facts;
use crate::ir::{Access, BinaryOp, Expr, Stmt};

#[derive(Clone)]
pub struct Occurrence {
    pub access: Access,
    pub is_write: bool,
    pub facts: Facts,
}

/// The accesses that `wanted` selects, in the order in which one pass through the statements makes them.
pub fn survey(stmts: &[Stmt], facts: &Facts, wanted: &impl Fn(&Access) -> bool) -> Vec<Occurrence> {
    let mut found = Vec::new();
    each_access(&mut stmts.to_vec(), facts, &mut |access, is_write, facts| {
        if wanted(access) {
            found.push(Occurrence { access: access.clone(), is_write, facts: facts.clone() });
        }
    });
    found
}

/// Calls `visit` with each access, whether it writes, and the facts there.
pub fn each_access(stmts: &mut [Stmt], facts: &Facts, visit: &mut impl FnMut(&mut Access, bool, &Facts)) {
    each_stmt(stmts, facts, &mut |stmt, facts| {
        stmt.exprs_mut().for_each(|expr| each_load(expr, facts, visit));
        if let Stmt::Store(access, _) = stmt {
            visit(access, true, facts);
        }
    });
}

/// Calls `visit` with each statement, parents first, and the facts where its own expressions are evaluated.
pub fn each_stmt(stmts: &mut [Stmt], facts: &Facts, visit: &mut impl FnMut(&mut Stmt, &Facts)) {
    let mut facts = facts.clone();
    for stmt in stmts {
        match stmt {
            Stmt::While { body, .. } => {
                let facts = facts.repeating(body);
                visit(stmt, &facts);
            }
            _ => visit(stmt, &facts),
        }
        for (inside, block) in facts.in_blocks(stmt).iter().zip(stmt.blocks_mut()) {
            each_stmt(block, inside, visit);
        }
        facts.pass(stmt);
    }
}

fn each_load(expr: &mut Expr, facts: &Facts, visit: &mut impl FnMut(&mut Access, bool, &Facts)) {
    each_operand(expr, facts, &mut |operand, facts| each_load(operand, facts, visit));
    if let Expr::Load(access) = expr {
        visit(access, false, facts);
    }
}

/// Calls `visit` with each direct operand and the facts under which it is evaluated.
pub fn each_operand(expr: &mut Expr, facts: &Facts, visit: &mut dyn FnMut(&mut Expr, &Facts)) {
    match expr {
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
            visit(a, facts);
            visit(b, &if *op == BinaryOp::And { facts.assuming(a) } else { facts.denying(a) });
        }
        Expr::Select(condition, a, b) => {
            visit(condition, facts);
            visit(a, &facts.assuming(condition));
            visit(b, &facts.denying(condition));
        }
        _ => expr.operands_mut().for_each(|operand| visit(operand, facts)),
    }
}
