//! Keeps the launcher short, by naming what its tests and launches would otherwise repeat.

use crate::gpu::HostStmt;
use crate::ir::{BinaryOp, Expr};

/// Replaces expressions by the scalars that hold them. `positive` are scalars known to be at least 1.
pub fn abbreviate(plan: &mut [HostStmt], names: &[(Expr, Expr)], positive: &[Expr]) {
    for stmt in plan {
        let (exprs, blocks): (Vec<&mut Expr>, Vec<&mut Vec<HostStmt>>) = match stmt {
            HostStmt::Assign(_, expr) | HostStmt::Require(expr, _) => (vec![expr], Vec::new()),
            HostStmt::Disjoint(regions, _) => (regions.iter_mut().map(|it| &mut it.bytes).collect(), Vec::new()),
            HostStmt::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
            HostStmt::While(condition, body) => (vec![condition], vec![body]),
            HostStmt::Scope(_, body) => (Vec::new(), vec![body]),
            HostStmt::Reserve(reservation) => (reservation.arrays.iter_mut().map(|(_, it)| it).collect(), Vec::new()),
            HostStmt::Launch(launch) => {
                (launch.grid.iter_mut().chain(&mut launch.block).chain(&mut launch.arguments).collect(), Vec::new())
            }
            HostStmt::Exit(_) | HostStmt::Fetch { .. } => (Vec::new(), Vec::new()),
        };
        exprs.into_iter().for_each(|expr| shorten(expr, names, positive));
        blocks.into_iter().for_each(|block| abbreviate(block, names, positive));
    }
}

pub fn shorten(expr: &mut Expr, names: &[(Expr, Expr)], positive: &[Expr]) {
    if let Some((_, name)) = names.iter().find(|(value, _)| value == expr) {
        *expr = name.clone();
        return;
    }
    expr.operands_mut().for_each(|operand| shorten(operand, names, positive));
    if let Expr::Binary(BinaryOp::Max, value, least) = expr
        && least.as_int().is_some_and(|least| least <= 1)
        && positive.contains(value)
    {
        *expr = (**value).clone();
    }
}
