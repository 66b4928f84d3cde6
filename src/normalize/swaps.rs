//! Unrolls a loop whose iterations take turns with their arrays, as they do after `swap(u, v)`, by its period.
//!
//! Each copy of the body then names its arrays itself, as if the source had been written without the swap.

use super::fold;
use crate::analysis::effects::{VarSet, changed, declared, exposed};
use crate::analysis::poly::trips;
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, Value, VarId, Variables, Visit, rename};
use std::collections::BTreeMap;

const PERIODS: [i128; 4] = [2, 3, 4, 6];

type Constants = BTreeMap<VarId, Value>;

/// Returns whether it found any.
pub fn unroll_swaps(block: &mut Block, vars: &mut Variables) -> bool {
    block.any(&|stmt| takes_turns(stmt, vars)) && unroll_in(block, Constants::new(), vars)
}

/// Whether this chooses between loops that write different arrays.
fn takes_turns(stmt: &Stmt, vars: &Variables) -> bool {
    let Stmt::If(condition, then, otherwise) = stmt else { return false };
    let written = |side: &Block| {
        (&changed(side) - &declared(side)).into_iter().filter(|&var| vars[var].is_array()).collect::<VarSet>()
    };
    !condition.has_load()
        && [then, otherwise].iter().all(|side| side.any(&Stmt::is_loop))
        && written(then) != written(otherwise)
}

fn unroll_in(block: &mut Block, mut known: Constants, vars: &mut Variables) -> bool {
    let mut found = false;
    for mut stmt in std::mem::take(block) {
        let (touched, before) = (changed(stmt.stmts()), known.clone());
        known.retain(|var, _| !touched.contains(var));
        match &mut stmt {
            Stmt::Assign(var, Expr::Const(value)) if value.ty().is_integer() => _ = known.insert(*var, *value),
            Stmt::For(counted) if counted.body.iter().any(|it| takes_turns(it, vars)) => {
                if let Some((turns, restored)) =
                    PERIODS.iter().find_map(|&period| turns(counted, &before, period, vars))
                {
                    block.extend(unrolled(counted, turns, &restored, vars));
                    found = true;
                    continue;
                }
            }
            _ => {}
        }
        let inside = if stmt.is_loop() { &known } else { &before };
        stmt.blocks_mut().for_each(|inner| found |= unroll_in(inner, inside.clone(), vars));
        block.push(stmt);
    }
    found
}

/// The body for each iteration of a period, if none of them has to choose, and the values that each period restores.
fn turns(counted: &For, before: &Constants, period: i128, vars: &Variables) -> Option<(Vec<Block>, Constants)> {
    (counted.step.as_int() == Some(1) && counted.start.ty().is_signed_integer()).then_some(())?;
    let (mut first, wanted) = (before.clone(), exposed(&counted.body));
    first.retain(|var, _| wanted.contains(var));
    loop {
        let mut known = first.clone();
        let turn = |turn: i128| {
            let mut body = counted.body.clone();
            body.rewrite_exprs(&mut |node| fold_residue(node, counted, turn, period));
            specialized(body, &mut known)
        };
        let bodies: Vec<_> = (0..period).map(turn).collect();
        let count = first.len();
        first.retain(|var, value| known.get(var) == Some(value));
        if first.len() == count {
            return (!bodies.iter().flatten().any(|stmt| takes_turns(stmt, vars))).then_some((bodies, first));
        }
    }
}

/// `t % 2`, `t & 1` or `(t + 1) % 3`, in the iterations of one turn.
fn fold_residue(node: &mut Expr, counted: &For, turn: i128, period: i128) {
    let (dividend, modulus) = match &*node {
        Expr::Binary(BinaryOp::Rem, a, b) => (a, b.as_int()),
        Expr::Binary(BinaryOp::BitAnd, a, b) => {
            (a, b.as_int().filter(|mask| matches!(mask, 1 | 3)).map(|mask| mask + 1))
        }
        _ => return,
    };
    let added = match dividend.uncast() {
        Expr::Binary(BinaryOp::Add, a, b) if *a.uncast() == counted.counter_value() => b.as_int(),
        Expr::Binary(BinaryOp::Sub, a, b) if *a.uncast() == counted.counter_value() => b.as_int().map(|it| -it),
        other => (*other == counted.counter_value()).then_some(0),
    };
    if let (Some(modulus @ 1..), Some(added), Some(start), false) =
        (modulus, added, counted.start.as_int(), counted.descending)
        && period % modulus == 0
        && start + added >= 0
    {
        *node = Expr::int(node.ty(), (start + added + turn) % modulus);
    }
}

fn specialized(block: Block, known: &mut Constants) -> Block {
    let mut result = Block::new();
    for mut stmt in block {
        let touched = changed(stmt.stmts());
        if !matches!(stmt, Stmt::While { .. }) {
            stmt.exprs_mut().for_each(|expr| {
                expr.rewrite(&mut |node| match node.variable().and_then(|var| known.get(&var)) {
                    Some(value) => *node = Expr::Const(*value),
                    None => fold(node),
                });
            });
        }
        match stmt {
            Stmt::If(Expr::Const(holds), then, otherwise) => {
                result.extend(specialized(if holds.is_true() { then } else { otherwise }, known))
            }
            _ => {
                known.retain(|var, _| !touched.contains(var));
                if let Stmt::Assign(var, Expr::Const(value)) = stmt {
                    known.insert(var, value);
                }
                result.push(stmt);
            }
        }
    }
    result
}

/// A loop over whole periods, and then the turns that are left.
fn unrolled(counted: &For, turns: Vec<Block>, restored: &Constants, vars: &mut Variables) -> Block {
    let (period, all) = (turns.len() as i32, trips(counted, Type::I64));
    let round = vars.scalar(vars[counted.counter].name.clone(), Type::I64);
    let mut copy = |rounds: Expr, turn: usize| {
        let mut body = turns[turn].clone();
        let own: BTreeMap<_, _> = declared(&body)
            .into_iter()
            .chain([counted.counter])
            .map(|var| (var, vars.add(vars[var].clone())))
            .collect();
        let renamed = |var| own.get(&var).copied().unwrap_or(var);
        for &new in own.values() {
            vars[new].extents.iter_mut().for_each(|extent| extent.rewrite(&mut |node| node.rename_node(&renamed)));
        }
        body.splice(
            ..0,
            [
                Stmt::Declare(counted.counter),
                Stmt::Assign(counted.counter, counted.counter_after(rounds * period + turn as i32)),
            ],
        );
        rename(&mut body, &renamed);
        body
    };
    let whole = (0..turns.len()).flat_map(|turn| copy(Expr::Var(round, Type::I64), turn)).collect();
    let (start, step) = (Expr::int(Type::I64, 0), Expr::i32(1));
    let rounds = For {
        counter: round,
        start,
        limit: &all / period,
        step,
        descending: false,
        inclusive: false,
        ..counted.around(whole)
    };
    let left =
        (0..turns.len() - 1).flat_map(|turn| Stmt::when((&all % period).above(turn as i32), copy(&all / period, turn)));
    // Saying so leaves the loop no last value to deliver.
    let touched = changed(&counted.body);
    let restated = restored.iter().filter(|(var, _)| touched.contains(var));
    let restated = restated.map(|(var, value)| Stmt::Assign(*var, Expr::Const(*value)));
    [rounds.into()].into_iter().chain(restated).chain(left).collect()
}
