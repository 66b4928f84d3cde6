//! Turns `if (x < best) best = x` on floats into `best = fmin(best, x)`, which is one instruction.
//!
//! The two differ only in the sign of a zero, and when `best` is a NaN, which it can only be from the start.

use super::contract::is_in_range;
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{inline_temporaries, requirements};
use super::updates::{Step, only_updates, terms};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, may_fault, mentioned, read_by};
use crate::analysis::survey::survey;
use crate::analysis::update::Ranking;
use crate::ir::{BinaryOp, Block, Combiner, Expr, Stmt, UnaryOp, VarId, Visit};
use crate::normalize::passes::Rewriter;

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
