//! The value of one expression of a plan or a kernel.

use crate::ir::{BinaryOp, Expr, Intrinsic, Type, Value};

/// `leaf` gives the values of variables, memory and the device. There is no value where it has none, or where an
/// integer is divided by zero.
pub fn evaluate(expr: &Expr, leaf: &impl Fn(&Expr) -> Option<Value>) -> Option<Value> {
    let of = |operand| evaluate(operand, leaf);
    match expr {
        Expr::Const(value) => Some(*value),
        Expr::Unary(op, operand) => Some(of(operand)?.unary(*op)),
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
            let left = of(left)?;
            if left.is_true() == (*op == BinaryOp::Or) { Some(left) } else { of(right) }
        }
        Expr::Binary(op, left, right) => of(left)?.binary(*op, of(right)?),
        Expr::Select(condition, a, b) => of(if of(condition)?.is_true() { a } else { b }),
        Expr::Cast(ty, operand) => Some(of(operand)?.cast(*ty)),
        Expr::Math(function, _, arguments) => {
            Some(function.evaluate(&arguments.iter().map(of).collect::<Option<Vec<_>>>()?))
        }
        Expr::Intrinsic(Intrinsic::Fitting, ty, value) => evaluate(&value[0].modular(*ty), leaf),
        Expr::Intrinsic(Intrinsic::PowerOfTwoAbove, _, arguments) => {
            let above = |size: i128| Value::int(Type::Size, (size.max(1) as u128).next_power_of_two() as i128);
            Some(of(&arguments[0])?.as_int().map_or(Value::INVALID_SIZE, above))
        }
        Expr::Var(..) | Expr::Load(_) | Expr::Length(_) | Expr::Intrinsic(..) | Expr::Address(_) => leaf(expr),
    }
}
