//! Keeps a band's part of the launcher short: names what it would repeat, and drops clamps that do nothing.

use crate::analysis::effects::{VarSet, read_by};
use crate::gpu::HostStmt;
use crate::ir::{BinaryOp, Expr, Intrinsic, Type, VarId};
use std::collections::BTreeMap;

/// The least value of each scalar for which one is known.
pub type Floors = BTreeMap<VarId, i128>;

fn parts(stmt: &mut HostStmt) -> (Vec<&mut Expr>, Vec<&mut Vec<HostStmt>>) {
    match stmt {
        HostStmt::Assign(_, expr) | HostStmt::Require(expr, _) => (vec![expr], Vec::new()),
        HostStmt::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
        HostStmt::While(condition, body) => (vec![condition], vec![body]),
        HostStmt::Scope(_, body) => (Vec::new(), vec![body]),
        HostStmt::Reserve(reservation) => (reservation.arrays.iter_mut().map(|(_, it)| it).collect(), Vec::new()),
        HostStmt::Launch(launch) => {
            (launch.grid.iter_mut().chain(&mut launch.block).chain(&mut launch.arguments).collect(), Vec::new())
        }
        _ => (Vec::new(), Vec::new()),
    }
}

pub fn for_each_expr(plan: &mut [HostStmt], visit: &mut impl FnMut(&mut Expr)) {
    for (exprs, blocks) in plan.iter_mut().map(parts) {
        exprs.into_iter().for_each(&mut *visit);
        blocks.into_iter().for_each(|block| for_each_expr(block, visit));
    }
}

/// Replaces expressions by the scalars that hold them. Returns the scalars that the plan then reads.
pub fn abbreviate(plan: &mut [HostStmt], names: &[(Expr, Expr)]) -> VarSet {
    let mut read = VarSet::new();
    for_each_expr(plan, &mut |expr| {
        shorten(expr, names);
        read.extend(read_by(expr));
    });
    read
}

pub fn shorten(expr: &mut Expr, names: &[(Expr, Expr)]) {
    match names.iter().find(|(value, _)| value == expr) {
        Some((_, name)) => *expr = name.clone(),
        None => expr.operands_mut().for_each(|operand| shorten(operand, names)),
    }
}

/// The plan has no loop, and a scalar that a branch assigns is read only there, or is not among the floors.
pub fn drop_idle_clamps(plan: &mut [HostStmt], mut floors: Floors) {
    for stmt in plan {
        let (exprs, blocks) = parts(stmt);
        for expr in exprs {
            expr.rewrite(&mut |node| {
                if let Expr::Binary(BinaryOp::Max, value, least) = node
                    && least.as_int().is_some_and(|least| floor(value, &floors) >= Some(least))
                {
                    *node = (**value).clone();
                }
            });
        }
        blocks.into_iter().for_each(|block| drop_idle_clamps(block, floors.clone()));
        if let HostStmt::Assign(var, value) = stmt {
            floors.remove(var);
            floors.extend(floor(value, &floors).map(|floor| (*var, floor)));
        }
    }
}

/// What a count is at least, unless it is invalid.
fn floor(expr: &Expr, floors: &Floors) -> Option<i128> {
    let both = |a, b| Some((floor(a, floors)?, floor(b, floors)?));
    match expr {
        Expr::Const(value) => value.as_int(),
        Expr::Var(var, _) => floors.get(var).copied(),
        Expr::Cast(Type::Size | Type::I64, inner) if matches!(inner.ty(), Type::Size | Type::I64) => {
            floor(inner, floors)
        }
        _ if expr.ty() != Type::Size => None,
        Expr::Intrinsic(
            Intrinsic::Multiprocessors | Intrinsic::ThreadsPerMultiprocessor | Intrinsic::PowerOfTwoAbove,
            ..,
        ) => Some(1),
        Expr::Binary(BinaryOp::Max, a, b) => floor(a, floors).max(floor(b, floors)),
        Expr::Binary(BinaryOp::Min, a, b) | Expr::Select(_, a, b) => both(a, b).map(|(a, b)| a.min(b)),
        Expr::Binary(op, a, b) => {
            let (low, other) = both(a, b).filter(|&(a, b)| a >= 0 && b >= 0)?;
            match op {
                BinaryOp::Add => low.checked_add(other),
                BinaryOp::Mul => low.checked_mul(other),
                BinaryOp::Div => Some(b.as_int().and_then(|by| low.checked_div(by)).unwrap_or(0)),
                _ => None,
            }
        }
        _ => None,
    }
}
