//! Turns `if (x < best) best = x` on floats into `best = fmin(best, x)`, which is one instruction.
//!
//! The two differ only in the sign of a zero, and when `best` is a NaN, which it can only be from the start.

use super::contract::is_in_range;
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{inline_temporaries, requirements};
use super::updates::{Step, only_updates, terms};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, may_fault, mentioned, read_by};
use crate::analysis::survey::survey;
use crate::analysis::update::Ranking;
use crate::ir::{BinaryOp, Block, Combiner, Expr, MathFn, Stmt, UnaryOp, VarId, Visit};
use crate::normalize::passes::Rewriter;

/// How many scalars a value is followed through.
const MOST_FOLLOWED: usize = 8;

/// Another start needs a test after the loop, which would be in the way of other rules.
pub fn compare_from_constants(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    matches!(block[at], Stmt::Assign(_, Expr::Const(_))).then(|| compare_as_extremes(block, at, context, rewriter))?
}

pub fn compare_as_extremes(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let Stmt::Assign(best, start) = &block[at] else { return None };
    (start.ty().is_float() && !rewriter.options.strict_fp).then_some(())?;
    let nest = (at + 1..block.len()).find(|&it| mentioned(&block[it..=it]).contains(best))?;
    as_loop(&block[nest]).filter(|it| changed_outside(&it.body).contains(best))?;
    let mut op = None;
    block[nest].walk(&mut |stmt| op = op.or(comparison(stmt, *best).map(|(step, _)| step.op)));
    // A loop that is a minimum already may still skip terms.
    let is_compared = op.is_some();
    let is_extreme = |it: &Step| it.place.variable() == Some(*best) && matches!(it.op, Combiner::Min | Combiner::Max);
    block[nest].walk(&mut |stmt| op = op.or(Step::of(stmt).filter(is_extreme).map(|step| step.op)));

    // It goes on through remainder loops, and through statements that combine it with others.
    let (op, mut life) = (op?, Block::new());
    for stmt in &block[at + 1..] {
        let mut stmt = vec![stmt.clone()];
        if changed(&stmt).contains(best) {
            inline_temporaries(&mut stmt, rewriter.vars, &|_| true);
            replace_comparisons(&mut stmt, *best);
        }
        if !only_updates(&stmt, *best, op) || has_jumps(&stmt) {
            break;
        }
        life.extend(stmt);
    }
    life.truncate(life.iter().rposition(|stmt| changed(stmt.stmts()).contains(best))? + 1);
    let context = &context.repeating(&block[at..]);
    let range = at..at + 1 + life.len();
    if matches!(start, Expr::Const(value) if !value.as_float().is_nan()) {
        let tested = life.clone();
        drop_idle_tests(&mut life, *best, op, context, rewriter);
        (is_compared || life != tested).then_some(())?;
    } else {
        // A call of `fmin` would replace a NaN, which is then not to be restored.
        let calls = |stmt: &Stmt| Step::of(stmt).is_some_and(|it| is_extreme(&it));
        (is_compared && !block[range.clone()].any(&calls)).then_some(())?;
        (read_by(start).is_disjoint(&changed(&life)) && !start.mentions(*best)).then_some(())?;
        life.extend(Stmt::when(start.clone().differs(start), vec![block[at].clone()]));
    }
    (range.end > nest).then(|| Edit { range, with: [vec![block[at].clone()], life].concat() })
}

/// The update that a comparison stands for, and the other conditions on it.
fn comparison(stmt: &Stmt, best: VarId) -> Option<(Step, Expr)> {
    let Stmt::If(_, then, _) = stmt else { return None };
    let ((ranking, others), [only]) = (Ranking::of(stmt, best)?, &then[..]) else { return None };
    Some((Step { op: ranking.combiner()?, operand: only.as_write()?.1.clone(), place: ranking.place }, others))
}

fn replace_comparisons(block: &mut Block, best: VarId) {
    for mut stmt in std::mem::take(block) {
        match comparison(&stmt, best) {
            Some((step, others)) => block.extend(Stmt::when(others, vec![step.to_stmt()])),
            None => {
                stmt.blocks_mut().for_each(|inner| replace_comparisons(inner, best));
                block.push(stmt);
            }
        }
    }
}

/// Drops the tests that only skip an infinite term, whose sum could not win.
fn drop_idle_tests(block: &mut Block, best: VarId, op: Combiner, context: &Context, rewriter: &Rewriter) {
    for mut stmt in std::mem::take(block) {
        for (inside, inner) in context.in_blocks(&stmt).iter().zip(stmt.blocks_mut()) {
            drop_idle_tests(inner, best, op, inside, rewriter);
        }
        if let Stmt::If(test, then, otherwise) = &stmt
            && let ([update], []) = (&then[..], &otherwise[..])
            && let Some(step) = Step::of(update).filter(|it| it.place.variable() == Some(best))
            && requirements(test).iter().all(|it| skips_only_losers(it, &terms(&step.operand, Combiner::Add), op))
            && survey(then, context, &|_| true).iter().all(|it| is_in_range(it, rewriter.vars))
            && !may_fault(&step.operand)
        {
            block.extend(then.iter().cloned());
        } else {
            block.push(stmt);
        }
    }
}

/// Whether one of the terms is a NaN or the losing infinity whenever the test fails.
fn skips_only_losers(test: &Expr, terms: &[Expr], op: Combiner) -> bool {
    let (is_negated, test) = match test {
        Expr::Unary(UnaryOp::Not, inner) => (true, &**inner),
        _ => (false, test),
    };
    let Expr::Binary(compared, a, b) = test else { return false };
    let (compared, term, limit) =
        if matches!(**a, Expr::Const(_)) { (compared.mirrored(), b, a) } else { (*compared, a, b) };
    let compared = if op == Combiner::Max { compared.mirrored() } else { compared };
    let passes_all_others = match is_negated {
        true => matches!(compared, BinaryOp::Eq | BinaryOp::Ge),
        false => matches!(compared, BinaryOp::Ne | BinaryOp::Lt),
    };
    passes_all_others && limit.ty().is_float() && **limit == op.farthest(limit.ty()) && terms.contains(term.uncast())
}

/// `a < b ? a : b` as `fmin(a, b)`, where neither can be a NaN. That is how partial minima are combined.
pub fn choose_as_extremes(block: &[Stmt], at: usize, _: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let compares_scalars = |node: &Expr| {
        let is_scalar = |it: &Expr| it.ty().is_float() && matches!(it, Expr::Var(..));
        matches!(node, Expr::Binary(op, a, b) if op.is_comparison() && (is_scalar(a) || is_scalar(b)))
    };
    (!rewriter.options.strict_fp && block[at].any(&|stmt| stmt.exprs().any(|it| it.any(&compares_scalars))))
        .then_some(())?;
    let mut result = block[at].clone();
    result.rewrite(&mut |stmt| {
        let Some(chosen) = as_choice(stmt) else { return };
        let mut plain = chosen.clone();
        plain.rewrite_exprs(&mut |node| {
            let are_numbers =
                |sides: &[&Expr; 2]| sides.iter().all(|it| is_number(it, &block[..=at], &mut VarSet::new()));
            if let Some((op, [a, b])) = extreme(node).filter(|(_, sides)| are_numbers(sides)) {
                *node = op.apply(a.clone(), b.clone());
            }
        });
        if plain != chosen {
            *stmt = plain;
        }
    });
    (result != block[at]).then(|| Edit::replace(at, vec![result]))
}

/// A write as it is, and `if (c) x = v` as `x = c ? v : x`.
fn as_choice(stmt: &Stmt) -> Option<Stmt> {
    let Stmt::If(test, then, otherwise) = stmt else { return stmt.as_write().map(|_| stmt.clone()) };
    let ([only @ Stmt::Assign(..)], []) = (&then[..], &otherwise[..]) else { return None };
    let (place, value) = only.as_write()?;
    Some(Stmt::write(place.clone(), test.clone().select(value.clone(), place)))
}

/// Which of two floats a choice takes, if neither is a NaN.
fn extreme(choice: &Expr) -> Option<(Combiner, [&Expr; 2])> {
    let Expr::Select(test, a, b) = choice else { return None };
    let (test, [a, b]) = if let Expr::Unary(UnaryOp::Not, test) = &**test { (test, [b, a]) } else { (test, [a, b]) };
    let Expr::Binary(op, left, right) = &**test else { return None };
    (a.ty().is_float() && [(a, b), (b, a)].contains(&(left, right))).then_some(())?;
    match if left == a { *op } else { op.mirrored() } {
        BinaryOp::Lt | BinaryOp::Le => Some((Combiner::Min, [a, b])),
        BinaryOp::Gt | BinaryOp::Ge => Some((Combiner::Max, [a, b])),
        _ => None,
    }
}

/// Whether the value is no NaN anywhere in these statements. `assumed` are the scalars that are being looked at already.
fn is_number(value: &Expr, before: &[Stmt], assumed: &mut VarSet) -> bool {
    match value {
        Expr::Const(value) => !value.as_float().is_nan(),
        Expr::Math(MathFn::Fmin | MathFn::Fmax, _, sides) => {
            sides.iter().any(|it| is_number(it, before, &mut assumed.clone()))
        }
        Expr::Select(_, a, b) => is_number(a, before, assumed) && is_number(b, before, assumed),
        Expr::Var(var, _) if assumed.contains(var) => true,
        Expr::Var(var, _) if assumed.len() < MOST_FOLLOWED && before.any(&|it| *it == Stmt::Declare(*var)) => {
            let mut values = Vec::new();
            before.walk(&mut |stmt| {
                values.extend(stmt.as_write().filter(|_| stmt.target() == Some(*var)).map(|it| it.1))
            });
            assumed.insert(*var);
            values.into_iter().all(|it| is_number(it, before, assumed))
        }
        _ => false,
    }
}
