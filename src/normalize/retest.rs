//! Gives a loop a test of one counter against a fixed limit, where its own test amounts to that.

use super::count_loops::{Counted, recognize, step};
use crate::analysis::effects::{changed, may_fault};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, MathFn, Stmt, Type, Variables};

/// The statements that replace a `While`.
pub fn retest(stmt: &Stmt, vars: &mut Variables) -> Option<Block> {
    let Stmt::While { source, condition, body } = stmt else { return None };
    let (test, body, after) = match body.split_last() {
        Some((Stmt::If(stops, exit, otherwise), rest)) if condition.is_true() && otherwise.is_empty() => {
            matches!(exit[..], [Stmt::Exit(_)]).then_some(())?;
            let rest = rest.to_vec();
            (at_least_once(&!stops.clone(), &rest)?, rest, exit.clone())
        }
        _ => {
            (until_counters_meet(condition, body).or_else(|| up_to_root(condition, body))?, body.clone(), Block::new())
        }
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

/// `i * i + c <= n` holds up to a square root.
fn up_to_root(condition: &Expr, body: &Block) -> Option<Test> {
    let Expr::Binary(op, a, b) = condition else { return None };
    (op.is_comparison() && never_wraps(a.ty()) && !condition.has_load() && !may_fault(condition)).then_some(())?;
    let margin = match op {
        BinaryOp::Lt | BinaryOp::Le => Poly::of(b) - Poly::of(a) - i128::from(*op == BinaryOp::Lt),
        BinaryOp::Gt | BinaryOp::Ge => Poly::of(a) - Poly::of(b) - i128::from(*op == BinaryOp::Gt),
        _ => return None,
    };
    let changed = changed(body);
    let counter = margin.atoms().find(|atom| atom.reads(&|var| changed.contains(&var)))?.clone();
    let Expr::Var(var, ty) = counter else { return None };
    let (factor, room) = margin.divided_by(&Poly::term(vec![counter.clone(); 2], -1));
    let factor = factor.as_constant().filter(|&factor| factor > 0)?;
    let rises = step(body, var, &changed).is_some_and(|(step, falls)| step.as_int().is_some() && !falls);
    (rises && never_wraps(ty) && !room.reads(&|var| changed.contains(&var))).then_some(())?;

    let square = (room.to_expr(Type::I64) / factor).greatest(0);
    let mut root = Expr::Math(MathFn::Sqrt, Type::F64, vec![square.clone().cast(Type::F64)]).cast(Type::I64);
    if a.ty() == Type::I64 {
        // Above 2^53, the conversion can round up to the next square.
        root = &root - (&root * &root).above(square).cast(Type::I64);
    }
    let limit = condition.clone().select(root + 1, counter.widened());
    Some(Test { counter, op: BinaryOp::Lt, limit })
}
