//! Gives each idiom one spelling: `x = c ? v : x` becomes an `if`, and `if`s on one condition are joined.

use crate::analysis::effects::changed;
use crate::ir::{BinaryOp, Block, Expr, Stmt, Visit};

pub fn restyle(block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(restyle);
        let stmt = as_conditional(&stmt).unwrap_or(stmt);
        if !block.last_mut().is_some_and(|previous| join(previous, &stmt)) {
            block.push(stmt);
        }
    }
}

fn as_conditional(stmt: &Stmt) -> Option<Stmt> {
    let (place, value) = stmt.as_write()?;
    let (condition, a, b) = match value {
        Expr::Select(condition, a, b) => (condition, a, b),
        Expr::Cast(_, inner) => match &**inner {
            Expr::Select(condition, a, b) => (condition, a, b),
            _ => return None,
        },
        _ => return None,
    };
    let (condition, value) = match (*a.uncast() == place, *b.uncast() == place) {
        (false, true) => ((**condition).clone(), a),
        (true, false) => (!(**condition).clone(), b),
        _ => return None,
    };
    let value =
        if value.uncast().ty() == place.ty() { value.uncast().clone() } else { (**value).clone().cast(place.ty()) };
    Some(Stmt::If(condition, vec![Stmt::write(place, value)], Block::new()))
}

/// Moves `next` into the `if` before it, when it has an effect under that condition only.
fn join(previous: &mut Stmt, next: &Stmt) -> bool {
    let Stmt::If(condition, then, otherwise) = previous else { return false };
    let changed = changed(then);
    if !otherwise.is_empty() || condition.reads(&|var| changed.contains(&var)) || then.any(&Stmt::is_loop) {
        return false;
    }
    match next {
        Stmt::If(same, more, none) if same == condition && none.is_empty() => then.extend(more.iter().cloned()),
        _ => match winning_value(condition, next) {
            Some(assignment) => then.push(assignment),
            None => return false,
        },
    }
    true
}

/// `best = value` for `best = min(best, value)`, when the condition is `value < best`.
fn winning_value(condition: &Expr, stmt: &Stmt) -> Option<Stmt> {
    let (place, value) = stmt.as_write()?;
    let Expr::Binary(op, a, b) = condition else { return None };
    let (op, candidate) = if **b == place { (*op, a) } else { (op.mirrored(), b) };
    let wanted = match value {
        Expr::Binary(BinaryOp::Min, ..) => [BinaryOp::Lt, BinaryOp::Le],
        Expr::Binary(BinaryOp::Max, ..) => [BinaryOp::Gt, BinaryOp::Ge],
        _ => return None,
    };
    let has_both = |expr: &Expr| [&place, &**candidate].iter().all(|&side| expr.operands().any(|it| it == side));
    (wanted.contains(&op) && has_both(value) && has_both(condition))
        .then(|| Stmt::write(place.clone(), (**candidate).clone()))
}
