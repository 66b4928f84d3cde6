//! Runs a loop that stops at its first match in three parts: find the match, do what precedes it, do the match.
//!
//! The first part evaluates only the conditions of the exits, also for iterations that the program never reaches.

use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{VarSet, always_escapes, changed_outside, declared, escapes, exposed};
use crate::analysis::poly::{Poly, position, trips};
use crate::analysis::prune::{prune, slice};
use crate::analysis::survey::{each_operand, each_stmt, survey};
use crate::analysis::verdict::separate_all;
use crate::ir::{
    BinaryOp, Block, Combiner, Expr, For, Intrinsic, Label, Stmt, Storage, Type, VarId, Variables, Visit, rename, renew,
};
use crate::normalize::structure;
use std::collections::BTreeSet;

pub struct Search {
    /// A one-element array: the number of iterations before the first match.
    pub earliest: VarId,
    pub start: Block,
    /// Lowers `earliest` at each match.
    pub finder: For,
    pub rest: Block,
    pub guards: Vec<Guard>,
}

pub fn split_search(counted: &For, context: &Context, vars: &mut Variables) -> Option<Search> {
    let labels = escapes(&counted.body);
    if labels.is_empty() || [&counted.start, &counted.limit].iter().any(|bound| bound.ty() == Type::U64) {
        return None;
    }
    let earliest = vars.array("earliest", Type::I64, vec![Expr::i32(1)], Storage::Local);
    let cell = vars.element(earliest, vec![Expr::i32(0)]);
    let note = Stmt::effect(Intrinsic::Atomic(Combiner::Min), [Expr::Address(cell.clone()), position(counted)]);

    let without_exits = counted.around(note_exits(&counted.body, &labels, &note, vars));
    let private = declared(&without_exits.body);
    let mut finder = slice(&without_exits.body, vars, &VarSet::new(), &|array| !private.contains(&array))?;
    if !is_harmless(&mut finder, &context.inside(counted)) {
        return None;
    }
    structure(&mut finder);
    let guards = reads_nothing_shared(&finder, &without_exits, context, vars)?;
    // What the finder assigns on the way must not reach the parts after it.
    let assigned = &changed_outside(&finder) - &[earliest].into();
    let own = renew(&mut finder, assigned, vars);
    finder.splice(..0, own.into_iter().rev().map(Stmt::Declare));

    let found = vars.scalar("found_at", Type::I64);
    let matched = vars.add(vars[counted.counter].clone());
    let mut leading = replace_exits(&counted.body, &labels, &[]);
    let written = changed_outside(&leading);
    prune(&mut leading, vars, &written, &|var| written.contains(&var));
    let mut rest = vec![Stmt::Declare(found), Stmt::Assign(found, Expr::Load(cell.clone()))];
    if !leading.is_empty() {
        let limit =
            Poly::of(&counted.start) + Poly::of(&vars.read(found)) * Poly::of(&counted.step) * counted.direction();
        // Keeping the old limit keeps what was proved from it.
        let old = (Poly::of(&counted.start) + Poly::span(counted) * counted.direction()).to_expr(Type::I64);
        let limit = limit.to_expr(Type::I64);
        let limit = if counted.start.ty() == Type::I64 { limit.fitting(Type::I64) } else { limit };
        let limit = if counted.descending { old.greatest(limit) } else { old.least(limit) };
        rest.push(For { limit, inclusive: false, ..counted.around(leading) }.into());
    }
    let mut last = counted.body.clone();
    rename(&mut last, &|var| if var == counted.counter { matched } else { var });
    let enter = [Stmt::Declare(matched), Stmt::Assign(matched, counted.counter_after(vars.read(found)))];
    rest.extend(Stmt::when(vars.read(found).below(trips(counted, Type::I64)), [&enter[..], &last].concat()));
    let start = vec![Stmt::Declare(earliest), Stmt::Store(cell, trips(counted, Type::I64))];
    Some(Search { earliest, start, finder: counted.around(finder), rest, guards })
}

/// The guards under which no iteration changes what the finder reads in another.
fn reads_nothing_shared(finder: &Block, whole: &For, context: &Context, vars: &Variables) -> Option<Vec<Guard>> {
    let written = changed_outside(&whole.body);
    if exposed(finder).intersection(&written).any(|&var| !vars[var].is_array()) {
        return None;
    }
    let inside = context.inside(whole);
    let [mut stores, loads] =
        [&whole.body, finder].map(|body| survey(body, &inside, &|it| written.contains(&it.array)));
    stores.retain(|occurrence| occurrence.is_write);
    let [stores, loads] = [&stores, &loads].map(|occurrences| occurrences.iter().collect::<Vec<_>>());
    separate_all(&Dependences::new(whole, context), &stores, &loads, Order::Different).ok()
}

/// A loop body that notes each exit, and then goes on with the next iteration of the innermost loop.
fn note_exits(body: &Block, labels: &BTreeSet<Label>, note: &Stmt, vars: &mut Variables) -> Block {
    let mut body = body.clone();
    body.rewrite(&mut |stmt| {
        if stmt.is_loop() {
            stmt.blocks_mut().for_each(|inner| *inner = skipping(inner, labels, note, vars));
        }
    });
    skipping(&body, labels, note, vars)
}

fn skipping(body: &Block, labels: &BTreeSet<Label>, note: &Stmt, vars: &mut Variables) -> Block {
    let next = vars.label();
    vec![Stmt::Scope(next, replace_exits(body, labels, &[note.clone(), Stmt::Exit(next)]))]
}

/// Replaces each block that is bound to leave the loop.
fn replace_exits(block: &Block, labels: &BTreeSet<Label>, replacement: &[Stmt]) -> Block {
    if always_escapes(block) && escapes(block).is_subset(labels) {
        return replacement.to_vec();
    }
    let replaced = |stmt: &Stmt| match stmt {
        Stmt::Exit(label) if labels.contains(label) => replacement.to_vec(),
        _ => vec![super::filled(stmt, stmt.blocks().map(|inner| replace_exits(inner, labels, replacement)))],
    };
    block.iter().flat_map(replaced).collect()
}

/// Whether running the statements past the match cannot hang or divide by zero.
fn is_harmless(block: &mut Block, context: &Context) -> bool {
    fn divides_safely(expr: &mut Expr, context: &Context) -> bool {
        let mut is_safe = match expr {
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if by.ty().is_integer() => {
                context.is_given(by) || context.implies(&(Poly::of(by) - 1))
            }
            _ => true,
        };
        each_operand(expr, context, &mut |operand, context| is_safe &= divides_safely(operand, context));
        is_safe
    }
    let mut is_safe = true;
    each_stmt(block, context, &mut |stmt, context| {
        is_safe &= !matches!(stmt, Stmt::While { .. }) && stmt.exprs_mut().all(|expr| divides_safely(expr, context));
    });
    is_safe && block.any(&|stmt| matches!(stmt, Stmt::Effect(_)))
}
