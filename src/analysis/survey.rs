//! Lists array accesses, each with what is known where it happens.

use super::context::Context;
use crate::ir::{Access, BinaryOp, Expr, Stmt};

#[derive(Clone)]
pub struct Occurrence {
    pub access: Access,
    pub is_write: bool,
    pub context: Context,
}

/// The accesses that `wanted` selects, in the order in which one pass through the statements makes them.
pub fn survey(stmts: &[Stmt], context: &Context, wanted: &impl Fn(&Access) -> bool) -> Vec<Occurrence> {
    let mut found = Vec::new();
    each_access(&mut stmts.to_vec(), context, &mut |access, is_write, context| {
        if wanted(access) {
            found.push(Occurrence { access: access.clone(), is_write, context: context.clone() });
        }
    });
    found
}

/// Calls `visit` with each access, whether it writes, and the context there.
pub fn each_access(stmts: &mut [Stmt], context: &Context, visit: &mut impl FnMut(&mut Access, bool, &Context)) {
    each_stmt(stmts, context, &mut |stmt, context| {
        stmt.exprs_mut().for_each(|expr| each_load(expr, context, visit));
        if let Stmt::Store(access, _) = stmt {
            visit(access, true, context);
        }
    });
}

/// Calls `visit` with each statement, parents first, and the context where its own expressions are evaluated.
pub fn each_stmt(stmts: &mut [Stmt], context: &Context, visit: &mut impl FnMut(&mut Stmt, &Context)) {
    let mut context = context.clone();
    for stmt in stmts {
        match stmt {
            Stmt::While { body, .. } => {
                let context = context.repeating(body);
                visit(stmt, &context);
            }
            _ => visit(stmt, &context),
        }
        for (inside, block) in context.in_blocks(stmt).iter().zip(stmt.blocks_mut()) {
            each_stmt(block, inside, visit);
        }
        context.pass(stmt);
    }
}

fn each_load(expr: &mut Expr, context: &Context, visit: &mut impl FnMut(&mut Access, bool, &Context)) {
    each_operand(expr, context, &mut |operand, context| each_load(operand, context, visit));
    if let Expr::Load(access) = expr {
        visit(access, false, context);
    }
}

/// Calls `visit` with each direct operand and the context under which it is evaluated.
pub fn each_operand(expr: &mut Expr, context: &Context, visit: &mut dyn FnMut(&mut Expr, &Context)) {
    match expr {
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
            visit(a, context);
            visit(b, &if *op == BinaryOp::And { context.assuming(a) } else { context.denying(a) });
        }
        Expr::Select(condition, a, b) => {
            visit(condition, context);
            visit(a, &context.assuming(condition));
            visit(b, &context.denying(condition));
        }
        _ => expr.operands_mut().for_each(|operand| visit(operand, context)),
    }
}
