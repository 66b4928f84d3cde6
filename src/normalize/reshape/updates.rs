//! Takes updates and chains of one associative operation apart, in the type of their place.

use crate::analysis::update::{Ranking, Update};
use crate::ir::{BinaryOp, Combiner, Expr, MathFn, Stmt, UnaryOp, Value, VarId, Visit};

/// `place = place ⊕ operand`, with no conversion on the way.
pub struct Step {
    pub place: Expr,
    pub op: Combiner,
    pub operand: Expr,
}

impl Step {
    /// Also matches `if (operand < place) place = operand` on integers.
    pub fn of(stmt: &Stmt) -> Option<Self> {
        if let Stmt::If(_, then, _) = stmt {
            let [write] = &then[..] else { return None };
            let ((ranking, others), (place, value)) = (Ranking::of(stmt, write.target()?)?, write.as_write()?);
            let op = ranking.combiner().filter(|_| others.is_true() && place.ty().is_integer())?;
            return Some(Self { place, op, operand: value.clone() });
        }
        let ((place, value), Update { op, operand, is_logical }) = (stmt.as_write()?, Update::of(stmt)?);
        let is_exact = !is_logical && (place.ty().is_integer() || !matches!(value, Expr::Cast(..)));
        is_exact.then_some(Self { place, op, operand })
    }

    pub fn to_stmt(&self) -> Stmt {
        Stmt::write(self.place.clone(), combine(self.op, self.place.clone(), self.operand.clone()))
    }
}

pub fn combine(op: Combiner, a: Expr, b: Expr) -> Expr {
    match b {
        Expr::Unary(UnaryOp::Neg, b) if op == Combiner::Add => a - *b,
        _ => op.apply(a, b),
    }
}

pub fn operation(expr: &Expr) -> Option<Combiner> {
    Some(match expr {
        Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => Combiner::Add,
        Expr::Binary(BinaryOp::Mul, ..) => Combiner::Mul,
        Expr::Binary(BinaryOp::Min, ..) | Expr::Math(MathFn::Fmin, ..) => Combiner::Min,
        Expr::Binary(BinaryOp::Max, ..) | Expr::Math(MathFn::Fmax, ..) => Combiner::Max,
        Expr::Binary(BinaryOp::BitAnd, ..) => Combiner::BitAnd,
        Expr::Binary(BinaryOp::BitOr, ..) => Combiner::BitOr,
        Expr::Binary(BinaryOp::BitXor, ..) => Combiner::BitXor,
        _ => return None,
    })
}

/// The operands of a chain of one operation. Those that are subtracted come negated.
pub fn terms(expr: &Expr, op: Combiner) -> Vec<Expr> {
    let (mut found, mut waiting) = (Vec::new(), vec![(expr, false)]);
    while let Some((expr, is_negated)) = waiting.pop() {
        match expr.operands().collect::<Vec<_>>()[..] {
            [a, b] if operation(expr) == Some(op) => {
                waiting.extend([(b, is_negated != matches!(expr, Expr::Binary(BinaryOp::Sub, ..))), (a, is_negated)]);
            }
            _ => found.push(if is_negated { -expr.clone() } else { expr.clone() }),
        }
    }
    found
}

pub fn chain(op: Combiner, terms: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    terms.into_iter().reduce(|a, b| combine(op, a, b))
}

/// Whether combining with the value changes nothing but the sign of a zero.
pub fn is_neutral(value: &Expr, op: Combiner) -> bool {
    *value == op.identity(value.ty()) || (op == Combiner::Add && *value == Expr::Const(Value::int(value.ty(), 0)))
}

/// Whether the statements touch a scalar or an array only to update it by this operation.
pub fn only_updates(stmts: &[Stmt], var: VarId, op: Combiner) -> bool {
    stmts.iter().all(|stmt| match Step::of(stmt).filter(|step| step.place.variable() == Some(var)) {
        Some(step) => step.op == op && !step.place.operands().any(|it| it.mentions(var)),
        None => {
            stmt.target() != Some(var)
                && !stmt.exprs().any(|it| it.mentions(var))
                && stmt.blocks().all(|inner| only_updates(inner, var, op))
        }
    })
}

/// Whether one of the statements, at any depth, writes this scalar or this element.
pub fn writes(stmts: &[Stmt], place: &Expr) -> bool {
    stmts.any(&|stmt| stmt.target() == place.variable() && stmt.as_write().is_some_and(|(it, _)| it == *place))
}
