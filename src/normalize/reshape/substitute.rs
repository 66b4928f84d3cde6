//! Puts values in place of counters and temporaries, and settles the tests that the context decides.

use super::interval::{exact_test, holds};
use super::rule::has_jumps;
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, declared, mentioned, read_by};
use crate::analysis::poly::Poly;
use crate::analysis::survey::{each_operand, each_stmt};
use crate::ir::{BinaryOp, Block, Expr, Stmt, Type, UnaryOp, VarId, Variables, Visit, renew};
use crate::normalize::{extent_scalars, fold, structure};
use std::collections::BTreeMap;

/// A larger value stays in its temporary, or chains of them would grow exponentially.
const MOST_NODES: usize = 256;

/// The statements with a value in place of an integer, and the arithmetic around it collected.
pub fn with_counter(stmts: &[Stmt], counter: VarId, value: &Poly) -> Block {
    with_counters(stmts, &[(counter, value.clone())])
}

/// The same for several at once.
pub fn with_counters(stmts: &[Stmt], values: &[(VarId, Poly)]) -> Block {
    rewritten(stmts, &Substitution { values, divisor: 1 })
}

/// The statements with `value / divisor` in place of a counter, if it is always multiplied by the divisor.
pub fn with_fraction(stmts: &[Stmt], counter: VarId, value: &Poly, divisor: i128) -> Option<Block> {
    let block = rewritten(stmts, &Substitution { values: &[(counter, value.clone())], divisor });
    (!mentioned(&block).contains(&counter)).then_some(block)
}

pub fn expr_with_counters(expr: &Expr, values: &[(VarId, Poly)]) -> Expr {
    let mut expr = expr.clone();
    Substitution { values, divisor: 1 }.expr(&mut expr, false);
    expr
}

fn rewritten(stmts: &[Stmt], substitution: &Substitution) -> Block {
    let mut block = stmts.to_vec();
    block.rewrite(&mut |stmt| match stmt {
        Stmt::Store(access, value) => {
            access.subscripts.iter_mut().for_each(|it| substitution.expr(it, true));
            substitution.expr(value, false);
        }
        _ => stmt.exprs_mut().for_each(|it| substitution.expr(it, false)),
    });
    block
}

struct Substitution<'a> {
    values: &'a [(VarId, Poly)],
    divisor: i128,
}

impl Substitution<'_> {
    fn value_of(&self, var: VarId) -> Option<&Poly> {
        self.values.iter().find(|(known, _)| *known == var).map(|(_, value)| value)
    }

    /// A subscript may change its type, since its arithmetic is exact.
    fn expr(&self, expr: &mut Expr, is_subscript: bool) {
        if !expr.reads(&|var| self.value_of(var).is_some()) {
            return;
        }
        let ty = expr.ty();
        let is_index = |it: &Expr| matches!(it.ty(), Type::I32 | Type::I64) && (is_subscript || !it.has_load());
        match expr {
            // Comparing in 64 bits spares a wider counter a conversion, which the analysis could not see through.
            Expr::Binary(op, a, b) if op.is_comparison() && is_index(a) && is_index(b) => {
                let [a, b] = [a, b].map(|side| self.collected(side));
                let wide = if a.ty() == b.ty() { a.ty() } else { Type::I64 };
                *expr = Expr::binary(*op, a.cast(wide), b.cast(wide));
            }
            _ if is_index(expr) => {
                let value = self.collected(expr);
                *expr = if is_subscript { value } else { value.cast(ty) };
            }
            _ => self.operands(expr),
        }
    }

    fn operands(&self, expr: &mut Expr) {
        let is_load = matches!(expr, Expr::Load(_));
        expr.operands_mut().for_each(|operand| self.expr(operand, is_load));
        fold(expr);
    }

    fn collected(&self, expr: &Expr) -> Expr {
        let mut sum = Poly::default();
        for (factors, coefficient) in Poly::of(expr).terms() {
            let counters = factors.iter().filter(|it| matches!(it, Expr::Var(var, _) if self.value_of(*var).is_some()));
            let counters = counters.count();
            let is_whole = self.divisor == 1 || (counters == 1 && coefficient % self.divisor == 0);
            let scale = if is_whole { coefficient / self.divisor } else { coefficient };
            sum = sum
                + Poly::term(factors.clone(), scale).map_atoms(&|atom| match atom {
                    Expr::Var(var, _) => self.value_of(*var).filter(|_| is_whole).cloned().unwrap_or(Poly::of(atom)),
                    _ => {
                        let mut atom = atom.clone();
                        self.operands(&mut atom);
                        Poly::of(&atom)
                    }
                });
        }
        let is_narrow = expr.ty() == Type::I32
            && sum.atoms().all(|atom| Type::I32.holds(atom.ty()))
            && sum.terms().all(|(_, value)| value.abs() <= i32::MAX.into());
        sum.to_expr(if is_narrow { Type::I32 } else { Type::I64 })
    }
}

/// Replaces the comparisons that read one of `vars` by their results, where the context proves these.
pub fn settle_tests(block: &mut Block, context: &Context, vars: &VarSet) {
    fn settle(expr: &mut Expr, context: &Context, vars: &VarSet) {
        if !expr.reads(&|var| vars.contains(&var)) {
            return;
        }
        if matches!(expr, Expr::Binary(op, a, _) if op.is_comparison() && a.ty().is_integer()) && !expr.has_load() {
            let test = exact_test(expr, context);
            let result =
                [true, false].into_iter().find(|&it| holds(&if it { test.clone() } else { !test.clone() }, context));
            *expr = result.map_or(expr.clone(), Expr::bool);
        } else {
            each_operand(expr, context, &mut |operand, context| settle(operand, context, vars));
            fold(expr);
        }
    }
    each_stmt(block, context, &mut |stmt, context| stmt.exprs_mut().for_each(|it| settle(it, context, vars)));
    structure(block);
    crate::ir::remove(block, &|stmt| {
        stmt.as_write().is_some_and(|(place, value)| place == *value && !value.has_load())
    });
}

/// The conditions that all hold when this one does, with negations moved inside.
pub fn requirements(condition: &Expr) -> Vec<Expr> {
    match condition {
        Expr::Binary(BinaryOp::And, a, b) => [requirements(a), requirements(b)].concat(),
        Expr::Unary(UnaryOp::Not, inner) => match &**inner {
            Expr::Binary(BinaryOp::Or, a, b) => [a, b].iter().flat_map(|it| requirements(&!(***it).clone())).collect(),
            _ => vec![condition.clone()],
        },
        _ => vec![condition.clone()],
    }
}

/// Replaces each scalar that the block declares and sets once by its value, where that stays the same.
pub fn inline_temporaries(block: &mut Block, vars: &Variables, is_wanted: &impl Fn(&Expr) -> bool) {
    let (private, mut writes) = (&declared(block) - &extent_scalars(block, vars), BTreeMap::<_, usize>::new());
    block.walk(&mut |stmt| {
        if let Stmt::Assign(var, _) = stmt {
            *writes.entry(*var).or_default() += 1;
        }
    });
    let single = writes.into_iter().filter(|&(var, count)| count == 1 && private.contains(&var)).map(|(var, _)| var);
    inline_in(block, &single.collect(), is_wanted);
}

fn inline_in(block: &mut Block, single: &VarSet, is_wanted: &impl Fn(&Expr) -> bool) {
    let mut at = 0;
    while at < block.len() {
        if let Stmt::Assign(var, value) = block[at].clone()
            && single.contains(&var)
            && block[..at].contains(&Stmt::Declare(var))
            && value.node_count() <= MOST_NODES
            && is_wanted(&value)
            && keeps_value(&block[at + 1..], var, &read_by(&value), &mut true)
        {
            block.remove(at);
            block[at..].rewrite_exprs(&mut |node| {
                if matches!(node, Expr::Var(read, _) if *read == var) {
                    *node = value.clone();
                }
            });
            block.retain(|stmt| *stmt != Stmt::Declare(var));
            at -= 1;
        } else {
            block[at].blocks_mut().for_each(|inner| inline_in(inner, single, is_wanted));
            at += 1;
        }
    }
}

/// Whether the operands are unchanged wherever the statements read the temporary.
fn keeps_value(stmts: &[Stmt], temporary: VarId, operands: &VarSet, is_fresh: &mut bool) -> bool {
    stmts.iter().all(|stmt| {
        *is_fresh &= !stmt.is_loop() || changed(stmt.stmts()).is_disjoint(operands);
        let is_kept = (*is_fresh || !stmt.exprs().any(|it| it.mentions(temporary)))
            && stmt.blocks().all(|inner| keeps_value(inner, temporary, operands, &mut is_fresh.clone()));
        *is_fresh &= changed(stmt.stmts()).is_disjoint(operands);
        is_kept
    })
}

/// A copy of the statements that declares variables of its own, unless their arrays or jumps tie them to their place.
pub fn fresh_copy(stmts: &[Stmt], vars: &mut Variables) -> Option<Block> {
    let own = declared(stmts);
    (!has_jumps(stmts) && extent_scalars(stmts, vars).is_disjoint(&own)).then_some(())?;
    let mut copy = stmts.to_vec();
    renew(&mut copy, own, vars);
    Some(copy)
}
