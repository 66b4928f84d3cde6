//! Gives a loop a test of one counter against a fixed limit, where its own test amounts to that.

use super::count_loops::{Counted, recognize, step};
use crate::analysis::effects::{changed, may_fault};
use crate::ir::{BinaryOp, Block, Expr, Stmt, Type, Variables};

/// The statements that replace a `While`.
pub fn retest(stmt: &Stmt, vars: &mut Variables) -> Option<Block> {
    let Stmt::While { source, condition, body } = stmt else { return None };
    let (test, body, after) = match body.split_last() {
        Some((Stmt::If(stops, exit, otherwise), rest)) if condition.is_true() && otherwise.is_empty() => {
            matches!(exit[..], [Stmt::Exit(_)]).then_some(())?;
            let rest = rest.to_vec();
            (at_least_once(&!stops.clone(), &rest)?, rest, exit.clone())
        }
        _ => (until_counters_meet(condition, body)?, body.clone(), Block::new()),
    };
    let end = vars.scalar(format!("{}_end", vars[test.counter.variable()?].name), test.limit.ty());
    let condition = Expr::binary(test.op, test.counter.cast(test.limit.ty()), vars.read(end));
    Some([vec![Stmt::Assign(end, test.limit), Stmt::While { source: *source, condition, body }], after].concat())
}

struct Test {
    counter: Expr,
    op: BinaryOp,
    /// To be computed before the loop.
    limit: Expr,
}

fn never_wraps(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

/// `do { …; i++; } while (i < n)` runs while `i < max(n, first + 1)`.
fn at_least_once(goes_on: &Expr, body: &Block) -> Option<Test> {
    let Counted { header, other_tests, needs_sign } = recognize(None, goes_on, body)?;
    let (counter, op, limit) = (header.counter_value(), header.test(), &header.limit);
    let is_plain = other_tests.is_true() && !needs_sign && header.step.as_int().is_some() && never_wraps(counter.ty());
    if !is_plain || limit.has_load() || may_fault(limit) {
        return None;
    }
    let ty = if counter.ty().holds(limit.ty()) { counter.ty() } else { Type::I64 };
    let admits_first = counter.clone().cast(ty) + i128::from(!header.inclusive) * header.direction();
    let farther = if header.descending { BinaryOp::Min } else { BinaryOp::Max };
    Some(Test { counter, op, limit: Expr::binary(farther, limit.clone().cast(ty), admits_first) })
}

/// `for (; i < j; i++, j--)` runs for half the distance.
fn until_counters_meet(condition: &Expr, body: &Block) -> Option<Test> {
    let (op, low, high) = match condition {
        Expr::Binary(op @ (BinaryOp::Lt | BinaryOp::Le), a, b) => (*op, a, b),
        Expr::Binary(op @ (BinaryOp::Gt | BinaryOp::Ge), a, b) => (op.mirrored(), b, a),
        _ => return None,
    };
    let (&Expr::Var(rising, ty), &Expr::Var(falling, _)) = (&**low, &**high) else { return None };
    let changed = changed(body);
    let ((rise, false), (fall, true)) = (step(body, rising, &changed)?, step(body, falling, &changed)?) else {
        return None;
    };
    let (rise, fall) = (rise.as_int()?, fall.as_int()?);
    let meets_first = (op, rise, fall) == (BinaryOp::Lt, 1, 1);
    if ty == Type::U64 && meets_first {
        let limit = condition.clone().select(&**low + (&**high - &**low - 1) / 2 + 1, (**low).clone());
        return Some(Test { counter: (**low).clone(), op, limit });
    }
    let is_exact = never_wraps(ty) || (ty == Type::U32 && meets_first);
    let distance = high.widened() - low.widened() + i32::from(op == BinaryOp::Le);
    let limit = low.widened() + distance.div_ceil(rise + fall) * rise;
    is_exact.then(|| Test { counter: (**low).clone(), op: BinaryOp::Lt, limit })
}
