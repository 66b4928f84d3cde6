//! Recognizes the loops that step a counter towards a fixed limit.

use crate::analysis::effects::{VarSet, changed, escapes, may_fault};
use crate::analysis::poly::{Poly, is_far, trips};
use crate::analysis::update::Update;
use crate::ir::{BinaryOp, Block, Combiner, Expr, For, LoopId, Stmt, Type, UnaryOp, Unroll, VarId, Visit};

pub struct Counted {
    /// It starts at the counter's present value, and takes for granted that the counter does not wrap and that the
    /// step is positive.
    pub header: For,
    /// The rest of the loop's condition.
    pub other_tests: Expr,
    /// A signed counter is compared as unsigned, so the header is right only if it is never negative.
    pub needs_sign: bool,
}

pub fn recognize(source: Option<LoopId>, condition: &Expr, body: &Block) -> Option<Counted> {
    let changed = changed(body);
    let tests = condition.conjuncts();
    let (counter, (mut step, mut descending), op) = tests.iter().find_map(|test| {
        let (counter, (op, _)) = comparison(test, &changed)?;
        Some((counter.clone(), step(body, counter.variable()?, &changed)?, op))
    })?;
    let test_falls = matches!(op, BinaryOp::Gt | BinaryOp::Ge);
    if step.as_int().is_none() && test_falls != descending && step.ty().is_signed_integer() {
        (step, descending) = (-step.widened(), test_falls);
    }
    let limit_in = |at: usize, test: &Expr| {
        let (_, (op, limit)) = comparison(test, &changed).filter(|(tested, _)| *tested == counter)?;
        // A counter that has passed the limit overflows before it comes back.
        let must_meet = step.as_int() == Some(1) && tests.len() == 1 && escapes(body).is_empty();
        let inclusive = match if descending { op.mirrored() } else { op } {
            BinaryOp::Lt => false,
            BinaryOp::Le => true,
            BinaryOp::Ne if must_meet && cannot_come_back(&counter, &limit, descending) => false,
            _ => return None,
        };
        (at == 0 || !(may_fault(&limit) || limit.has_load())).then_some((limit, inclusive))
    };
    let (mut limits, mut others, mut needs_sign) = (Vec::new(), Vec::new(), false);
    for (at, &test) in tests.iter().enumerate() {
        match limit_in(at, test) {
            Some(limit) => {
                needs_sign |= counter.ty().is_signed_integer() && !limit.0.ty().is_signed_integer();
                limits.push(limit);
            }
            None => others.push(test.clone()),
        }
    }
    let (limit, inclusive) = match &limits[..] {
        [(limit, inclusive)] => (limit.uncast().clone(), *inclusive),
        _ => (nearest(limits, descending)?, false),
    };
    let (unroll, body) = (Unroll::Default, Block::new());
    let header =
        For { source, counter: counter.variable()?, start: counter, limit, step, descending, inclusive, unroll, body };
    Some(Counted { header, other_tests: Expr::all(others), needs_sign })
}

/// Turns `i != n` into `i < n` where an unsigned `i` starts at 0 and rises by 1.
pub fn count_up_from_zero(condition: &mut Expr, body: &Block, starts_at_zero: &dyn Fn(VarId) -> bool) {
    if let Expr::Binary(op @ BinaryOp::Ne, counter, limit) = condition
        && let Expr::Var(var, Type::U32 | Type::U64) = **counter
        && starts_at_zero(var)
        && let changed = changed(body)
        && !limit.reads(&|read| changed.contains(&read))
        && step(body, var, &changed).is_some_and(|(step, falls)| step.as_int() == Some(1) && !falls)
    {
        *op = BinaryOp::Lt;
    }
}

fn cannot_come_back(counter: &Expr, limit: &Expr, descending: bool) -> bool {
    (counter.ty().is_signed_integer() && counter.ty().bytes() >= 4)
        || (descending && limit.as_int() == Some(0) && !counter.ty().is_signed_integer())
}

/// The counter that a test compares, and the comparison with the counter on the left.
fn comparison(test: &Expr, changed: &VarSet) -> Option<(Expr, (BinaryOp, Expr))> {
    let Expr::Binary(op, a, b) = test else { return None };
    let moves = |side: &Expr| side.reads(&|var| changed.contains(&var));
    let (op, moving, limit) = if moves(a) { (*op, a, b) } else { (op.mirrored(), b, a) };
    if !op.is_comparison() || moves(limit) || limit.ty().is_float() {
        return None;
    }
    let is_counter =
        |expr: &Expr| matches!(expr, Expr::Var(_, ty) if ty.is_integer() && *ty != Type::Bool) && moves(expr);
    let bare = match moving.uncast() {
        Expr::Cast(ty, inner) if ty.bytes() >= inner.ty().bytes() && !ty.is_signed_integer() => inner.uncast(),
        bare => bare,
    };
    if is_counter(bare) {
        return Some((bare.clone(), (op, (**limit).clone())));
    }
    // `i + 1 < n` and `n - i > 1`
    let poly = Poly::of(moving);
    let counter = poly.atoms().find(|atom| is_counter(atom) && moving.ty().is_signed_integer())?;
    let (coefficient, rest) = poly.linear_in(counter)?;
    let sign = coefficient.as_constant().filter(|it| it.abs() == 1 && !rest.reads(&|var| changed.contains(&var)))?;
    let op = if sign < 0 { op.mirrored() } else { op };
    Some((counter.clone(), (op, ((Poly::of(limit) - rest) * sign).to_expr(Type::I64))))
}

/// The size and direction of the counter's only change, which no `continue` skips.
pub fn step(body: &Block, counter: VarId, changed: &VarSet) -> Option<(Expr, bool)> {
    let mut changes = 0;
    body.walk(&mut |stmt| changes += usize::from(stmt.target() == Some(counter)));
    let stmt = body.iter().find(|stmt| stmt.target() == Some(counter)).filter(|_| changes == 1)?;
    let amount = Update::of(stmt).filter(|update| update.op == Combiner::Add)?.operand;
    if amount.reads(&|var| changed.contains(&var)) || may_fault(&amount) {
        return None;
    }
    let bits = amount.ty().bits();
    match (amount.as_int().map(|value| value << (128 - bits) >> (128 - bits)), amount) {
        (Some(0), _) => None,
        (Some(value), _) => Some((
            Expr::int(if i32::try_from(value.abs()).is_ok() { Type::I32 } else { Type::I64 }, value.abs()),
            value < 0,
        )),
        (None, Expr::Unary(UnaryOp::Neg, amount)) => Some((amount.uncast().clone(), true)),
        (None, amount) => Some((amount.uncast().clone(), false)),
    }
}

/// One exclusive limit for several tests.
fn nearest(limits: Vec<(Expr, bool)>, descending: bool) -> Option<Expr> {
    let is_narrow = limits.iter().all(|(limit, inclusive)| limit.ty() == Type::I32 && !inclusive);
    let exclusive = |(limit, inclusive): (Expr, bool)| match limit.ty() {
        Type::U64 => None,
        _ if is_narrow => Some(limit),
        _ => Some(limit.widened() + if descending { -i32::from(inclusive) } else { i32::from(inclusive) }),
    };
    let limits: Vec<_> = limits.into_iter().map(exclusive).collect::<Option<_>>()?;
    limits.into_iter().reduce(|a, b| if descending { a.greatest(b) } else { a.least(b) })
}

/// How many iterations a loop had that ran to its end, as an `I64` that the solver can follow.
///
/// With a short step and work in each iteration, no such loop has ends so far apart that their distance overflows.
pub fn finished_trips(counted: &For, body: &[Stmt]) -> Expr {
    let step = counted.step.as_int().filter(|step| (2..=1 << 16).contains(step));
    let works = body.any(&|stmt| matches!(stmt, Stmt::Store(..)) || stmt.exprs().any(Expr::has_load));
    match step
        .filter(|_| works && is_far(counted) && counted.start.ty() == Type::I64 && counted.limit.ty() != Type::U64)
    {
        Some(step) => {
            let count = (Poly::span(counted) - 1).to_expr(Type::I64) / step + 1;
            counted.is_entered().select(count, Expr::int(Type::I64, 0))
        }
        None => trips(counted, Type::I64),
    }
}
