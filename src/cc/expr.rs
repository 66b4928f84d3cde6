//! Prints an expression over a region's scalar arguments as C that never traps.
//!
//! A `Size` wraps around here. The launcher computes the same sizes, and refuses those that overflow.

use crate::ir::{BinaryOp, Expr, MathFn, Type, UnaryOp, VarId};

pub fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "_Bool",
        Type::Size => "long long",
        _ => ty.c_name(),
    }
}

pub fn variable(var: VarId) -> String {
    format!("__loopc_v{}", var.0)
}

/// `None` if it needs memory, the math library or a variable that `known` does not print.
pub fn exact(expr: &Expr, known: &dyn Fn(VarId) -> Option<String>) -> Option<String> {
    let (ty, print) = (c_type(expr.ty()), |inner| exact(inner, known));
    Some(match expr {
        Expr::Const(value) => match value.as_int() {
            Some(number) => format!("(({ty}){}ULL)", number as u64),
            None => value.as_float().is_finite().then(|| format!("(({ty}){:e})", value.as_float()))?,
        },
        Expr::Var(var, _) => known(*var)?,
        Expr::Cast(_, inner) => format!("(({ty}){})", print(inner)?),
        Expr::Select(test, a, b) => format!("({} ? {} : {})", print(test)?, print(a)?, print(b)?),
        Expr::Unary(UnaryOp::Not, inner) => format!("(!{})", print(inner)?),
        Expr::Unary(UnaryOp::BitNot, inner) => format!("(~{})", print(inner)?),
        Expr::Unary(UnaryOp::Neg, inner) if expr.ty().is_float() => format!("(-{})", print(inner)?),
        Expr::Unary(UnaryOp::Neg, inner) => format!("(({ty})-(unsigned long long){})", print(inner)?),
        Expr::Math(MathFn::Abs, _, inner) => format!("(({ty})__builtin_llabs({}))", print(&inner[0])?),
        Expr::Binary(op, left, right) => {
            use BinaryOp::*;
            let (a, b, is_float) = (print(left)?, print(right)?, left.ty().is_float());
            let both = |result| format!("({{ {ty} __loopc_p[2]; __loopc_p[0] = {a}, __loopc_p[1] = {b}; {result}; }})");
            let symbol = symbol(*op);
            match op {
                Min | Max => both(format!("__loopc_p[0] {symbol} __loopc_p[1] ? __loopc_p[0] : __loopc_p[1]")),
                Div | Rem if !is_float => {
                    let by_minus_one = if *op == Div { "-(unsigned long long)__loopc_p[0]" } else { "0" };
                    let is_minus_one = "__loopc_p[1] < 0 && __loopc_p[1] == -1";
                    both(format!(
                        "({ty})(!__loopc_p[1] ? 0 : {is_minus_one} ? {by_minus_one} : __loopc_p[0] {symbol} __loopc_p[1])"
                    ))
                }
                Add | Sub | Mul if !is_float => {
                    format!("(({ty})((unsigned long long){a} {symbol} (unsigned long long){b}))")
                }
                _ => format!("({a} {symbol} {b})"),
            }
        }
        _ => return None,
    })
}

pub fn symbol(op: BinaryOp) -> &'static str {
    ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", ">", "&&", "||", "<", "<=", ">", ">=", "==", "!="]
        [op as usize]
}
