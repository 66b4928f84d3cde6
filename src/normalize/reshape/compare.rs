//! Gives statements a form in which those that do the same mostly look the same. It serves only to compare them.

use super::accumulators::accumulate_in_place;
use super::interval::has_plain_bounds;
use super::rule::{as_loop, has_jumps};
use super::substitute::{inline_temporaries, with_counter};
use super::updates::Step;
use crate::analysis::context::Context;
use crate::analysis::effects::declared;
use crate::analysis::poly::{Poly, constant_trips};
use crate::ir::{BinaryOp, Block, Combiner, Expr, For, MathFn, Stmt, Type, UnaryOp, VarId, Visit, remove, rename};
use crate::normalize::passes::Rewriter;
use std::collections::BTreeMap;

/// Above every variable of a program.
const FIRST_NUMBER: u32 = 1 << 30;
/// A loop of this many iterations may stand where the other spelling has them written out.
const MOST_COPIES: i128 = 8;

/// Temporaries, the names of private variables, the order of two operands and the spelling of subscripts are gone.
pub fn canonical(stmts: &[Stmt], context: &Context, rewriter: &Rewriter) -> Block {
    let mut block = stmts.to_vec();
    inline_temporaries(&mut block, rewriter.vars, &|_| true);
    write_out_short_loops(&mut block, context);
    accumulate_in_place(&mut block, context, rewriter);
    let (private, mut numbers) = (declared(&block), BTreeMap::new());
    // The extents of an array are not among its statements.
    remove(&mut block, &|stmt| matches!(stmt, Stmt::Declare(var) if !rewriter.vars[*var].is_array()));
    block.walk(&mut |stmt| {
        if let Some(var) = stmt.target().filter(|var| private.contains(var) && !rewriter.vars[*var].is_array()) {
            let next = VarId(FIRST_NUMBER + numbers.len() as u32);
            numbers.entry(var).or_insert(next);
        }
    });
    rename(&mut block, &|var| numbers.get(&var).copied().unwrap_or(var));
    respell(&mut block, rewriter);
    block
}

fn write_out_short_loops(block: &mut Block, context: &Context) {
    for mut stmt in std::mem::take(block) {
        let is_flat =
            |it: &&For| declared(&it.body).is_empty() && !has_jumps(&it.body) && has_plain_bounds(it, context);
        match as_loop(&stmt)
            .filter(is_flat)
            .and_then(|it| Some((it, constant_trips(it).filter(|&it| it <= MOST_COPIES)?)))
        {
            Some((counted, count)) => {
                let value = |done| Poly::of(&counted.start) + Poly::of(&counted.step) * (done * counted.direction());
                block.extend((0..count).flat_map(|done| with_counter(&counted.body, counted.counter, &value(done))));
            }
            None => {
                stmt.blocks_mut().for_each(|inner| write_out_short_loops(inner, context));
                block.push(stmt);
            }
        }
    }
}

fn respell(block: &mut Block, rewriter: &Rewriter) {
    for stmt in block {
        if let Some(Step { place, op, operand }) = Step::of(stmt).filter(|it| rewriter.may_regroup(it.place.ty())) {
            let operand = match without_sign(&canonical_expr(&operand)) {
                (false, positive) if op == Combiner::Add => positive,
                (true, positive) if op == Combiner::Add => Expr::Unary(UnaryOp::Neg, Box::new(positive)),
                _ => canonical_expr(&operand),
            };
            let place = canonical_expr(&place);
            *stmt = Stmt::write(place.clone(), op.apply(place, operand));
            continue;
        }
        match stmt {
            Stmt::For(counted) => {
                let limit = Poly::of(&counted.start) + Poly::span(counted) * counted.direction();
                (counted.source, counted.limit, counted.inclusive) = (None, limit.to_expr(Type::I64), false);
                counted.step = counted.step.widened();
            }
            Stmt::While { source, .. } => *source = None,
            Stmt::Store(access, _) => access.subscripts.iter_mut().for_each(|it| *it = it.widened()),
            _ => {}
        }
        stmt.exprs_mut().for_each(|expr| *expr = canonical_expr(expr));
        stmt.blocks_mut().for_each(|inner| respell(inner, rewriter));
    }
}

/// An expression with the same value, down to the sign of a zero.
pub fn canonical_expr(expr: &Expr) -> Expr {
    use BinaryOp::*;
    let mut expr = expr.clone();
    expr.rewrite(&mut |node| match node {
        Expr::Load(access) => access.subscripts.iter_mut().for_each(|it| *it = Poly::of(it).to_expr(Type::I64)),
        Expr::Binary(op, a, b) if op.is_comparison() && Type::I64.holds(a.ty()) => {
            let gap = Poly::of(b) - Poly::of(a);
            let (op, gap) = match *op {
                Lt => (Ge, gap - 1),
                Le => (Ge, gap),
                Gt => (Ge, -gap - 1),
                Ge => (Ge, -gap),
                op => (op, gap.clone().max(-gap)),
            };
            *node = Expr::binary(op, gap.to_expr(Type::I64), Expr::int(Type::I64, 0));
        }
        Expr::Binary(Add | Sub | Mul, a, _) if matches!(a.ty(), Type::I32 | Type::I64) => {
            *node = Poly::of(node).to_expr(node.ty());
        }
        Expr::Binary(Mul, a, b) if **a == **b => {
            **a = without_sign(a).1;
            *b = a.clone();
        }
        Expr::Math(MathFn::Fabs, _, arguments) => arguments[0] = without_sign(&arguments[0]).1,
        Expr::Binary(op @ (Add | Mul | BitAnd | BitOr | BitXor | Min | Max | Lt | Le | Gt | Ge | Eq | Ne), a, b)
            if **a > **b =>
        {
            *op = op.mirrored();
            std::mem::swap(a, b);
        }
        _ => {}
    });
    expr
}

/// Whether a float is the negative of another, and that other. The two may disagree on the sign of a zero.
fn without_sign(expr: &Expr) -> (bool, Expr) {
    match expr {
        _ if !expr.ty().is_float() => (false, expr.clone()),
        Expr::Unary(UnaryOp::Neg, inner) => {
            let (is_negative, positive) = without_sign(inner);
            (!is_negative, positive)
        }
        Expr::Binary(BinaryOp::Sub, a, b) if a > b => (true, Expr::Binary(BinaryOp::Sub, b.clone(), a.clone())),
        Expr::Binary(BinaryOp::Mul, a, b) => {
            let ((left, a), (right, b)) = (without_sign(a), without_sign(b));
            (left != right, a.clone().min(b.clone()) * a.max(b))
        }
        Expr::Binary(BinaryOp::Div, a, b) => {
            let (is_negative, positive) = without_sign(a);
            (is_negative, positive / &**b)
        }
        _ => (false, expr.clone()),
    }
}
