//! Uses what is known about the sign and size of floats.

use crate::analysis::effects::changed;
use crate::ir::{BinaryOp, Block, Expr, Intrinsic, MathFn, Stmt, Type, VarId, Visit};
use std::collections::BTreeMap;

/// Takes the cheaper `rsqrtf` for a sum of squares and a positive constant, which is never denormal.
pub fn skip_denormal_handling(block: &mut Block, strict_fp: bool) {
    visit(block, BTreeMap::new(), strict_fp);
}

fn visit(block: &mut Block, mut floors: BTreeMap<VarId, f64>, strict_fp: bool) {
    for stmt in block {
        let changed = changed(stmt.stmts());
        if stmt.is_loop() {
            floors.retain(|var, _| !changed.contains(var));
        }
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |node| match node {
                Expr::Math(MathFn::Rsqrt, Type::F32, arguments)
                    if floor(&arguments[0], &floors) >= Some(f32::MIN_POSITIVE.into()) =>
                {
                    *node = Expr::call(Intrinsic::RsqrtNormal, Type::F32, std::mem::take(arguments));
                }
                _ if !strict_fp => lead_with_constant(node),
                _ => {}
            });
        }
        let learned = match stmt {
            Stmt::Assign(var, value) => floor(value, &floors).map(|floor| (*var, floor)),
            _ => None,
        };
        stmt.blocks_mut().for_each(|inner| visit(inner, floors.clone(), strict_fp));
        floors.retain(|var, _| !changed.contains(var));
        floors.extend(learned);
    }
}

/// A value that is not negative and that the float is at least, unless it is a NaN.
fn floor(expr: &Expr, floors: &BTreeMap<VarId, f64>) -> Option<f64> {
    match expr {
        _ if !expr.ty().is_float() => None,
        Expr::Const(value) => Some(value.as_float()).filter(|&value| value >= 0.0),
        Expr::Var(var, _) => floors.get(var).copied(),
        Expr::Binary(BinaryOp::Mul, a, b) if a == b => Some(0.0),
        Expr::Binary(BinaryOp::Add, a, b) => Some(floor(a, floors)?.max(floor(b, floors)?)),
        _ => None,
    }
}

/// Regroups `x * x + y * y + c` as `c + x * x + y * y`, in which every product fuses with an addition.
fn lead_with_constant(node: &mut Expr) {
    fn onto(start: Expr, squares: &Expr) -> Option<Expr> {
        match squares {
            Expr::Binary(BinaryOp::Mul, a, b) if a == b => Some(start + squares),
            Expr::Binary(BinaryOp::Add, a, b) => onto(onto(start, a)?, b),
            _ => None,
        }
    }
    if let Expr::Binary(BinaryOp::Add, squares, constant) = node
        && matches!(**constant, Expr::Const(value) if value.ty().is_float() && value.as_float() > 0.0)
        && let Some(regrouped) = onto((**constant).clone(), squares)
    {
        *node = regrouped;
    }
}
