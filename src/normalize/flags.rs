//! Turns a flag that ends a search into a jump, as in `for (...; i < n && !found; ...)` or `if (found) break;`.
//!
//! When nothing has any effect between setting the flag and the end of the nest, the nest may as well be left there.

use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed_outside, declared, escapes, read};
use crate::analysis::survey::each_stmt;
use crate::ir::{BinaryOp, Block, Expr, Label, Stmt, VarId, Variables, Visit};
use std::collections::BTreeSet;

/// Returns whether it found any.
pub fn jump_at_flags(block: &mut Block, context: &Context, vars: &mut Variables) -> bool {
    let (mut found, mut context) = (false, context.clone());
    for mut stmt in std::mem::take(block) {
        let is_nest = matches!(stmt, Stmt::For(_) | Stmt::Scope(..)) && stmt.any(&Stmt::is_loop);
        let tested = if is_nest { &changed_outside(stmt.stmts()) & &read(stmt.stmts()) } else { VarSet::new() };
        let is_flag = |&var: &VarId| !vars[var].is_array() && vars[var].ty.is_integer();
        let jump =
            tested.into_iter().filter(is_flag).find_map(|var| Some((var, Flag::of(var, &stmt, &context)?.jump()?)));
        if let Some((var, target)) = jump {
            context.pass(&stmt);
            block.extend(with_jumps(stmt, var, target, vars));
            found = true;
            continue;
        }
        for (inside, inner) in context.in_blocks(&stmt).iter().zip(stmt.blocks_mut()) {
            found |= jump_at_flags(inner, inside, vars);
        }
        context.pass(&stmt);
        block.push(stmt);
    }
    found
}

struct Flag<'a> {
    var: VarId,
    nest: &'a Stmt,
    private: VarSet,
    /// What each assignment stores, and what is known there.
    values: Vec<(Expr, Context)>,
}

/// Where control can be, once the flag is set.
#[derive(Default)]
struct Paths {
    goes_on: bool,
    exits: BTreeSet<Label>,
}

fn sets(block: &Block, var: VarId) -> bool {
    block.iter().any(|stmt| matches!(stmt, Stmt::Assign(target, _) if *target == var))
}

impl<'a> Flag<'a> {
    fn of(var: VarId, nest: &'a Stmt, context: &Context) -> Option<Self> {
        let mut is_candidate = true;
        nest.walk(&mut |stmt| {
            is_candidate &= !matches!(stmt, Stmt::Assign(it, value) if *it == var && value.mentions(var))
        });
        is_candidate.then_some(())?;
        let mut values = Vec::new();
        each_stmt(&mut [nest.clone()], context, &mut |stmt, context| match stmt {
            Stmt::Assign(target, value) if *target == var => values.push((value.clone(), context.clone())),
            _ => {}
        });
        Some(Self { var, nest, private: declared(nest.stmts()), values })
    }

    /// The label outside the nest that every path reaches, or `Some(None)` if they all reach the nest's end.
    fn jump(&self) -> Option<Option<Label>> {
        let Paths { goes_on, mut exits } = self.follow(self.nest.stmts(), false)?;
        (usize::from(goes_on) + exits.len() == 1).then(|| exits.pop_first())
    }

    /// `None` if something may have an effect after the flag is set.
    fn follow(&self, stmts: &[Stmt], is_set: bool) -> Option<Paths> {
        let mut paths = Paths { goes_on: is_set, exits: BTreeSet::new() };
        for stmt in stmts {
            let is_set = paths.goes_on;
            let mut follow = |inner: Option<Paths>| {
                let Paths { goes_on, exits } = inner?;
                paths.exits.extend(exits);
                Some(goes_on)
            };
            paths.goes_on = match stmt {
                Stmt::If(condition, then, otherwise) => {
                    let outcome = if is_set { self.decide(condition) } else { None };
                    follow(self.branch(then, is_set && outcome != Some(false)))?
                        | follow(self.branch(otherwise, is_set && outcome != Some(true)))?
                }
                Stmt::For(counted) => {
                    let repeats = follow(self.follow(&counted.body, is_set))?;
                    if repeats && !is_set {
                        follow(self.follow(&counted.body, true))?;
                    }
                    is_set || repeats
                }
                Stmt::Scope(label, body) => follow(self.follow(body, is_set))? | paths.exits.remove(label),
                Stmt::Exit(label) => {
                    paths.exits.extend(is_set.then_some(*label));
                    return Some(Paths { goes_on: false, ..paths });
                }
                _ if stmt.any(&|inner| inner.target() == Some(self.var)) => return None,
                Stmt::While { .. } if is_set => return None,
                _ if is_set && stmt.target().is_none_or(|var| !self.private.contains(&var)) => return None,
                _ => is_set,
            };
        }
        Some(paths)
    }

    /// A branch that sets the flag runs to its end first.
    fn branch(&self, block: &Block, is_set: bool) -> Option<Paths> {
        if !sets(block, self.var) {
            return self.follow(block, is_set);
        }
        let (work, exit) = block.split_at(block.len() - usize::from(matches!(block.last(), Some(Stmt::Exit(_)))));
        (!is_set && escapes(work).is_empty()).then(|| self.follow(exit, true))?
    }

    fn decide(&self, condition: &Expr) -> Option<bool> {
        if let Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) = condition {
            let (decisive, sides) = (Some(*op == BinaryOp::Or), [self.decide(a), self.decide(b)]);
            return if sides.contains(&decisive) { decisive } else { sides[0].and(sides[1]) };
        }
        let always = |test: Expr| {
            self.values.iter().all(|(value, context)| {
                let mut test = test.with_value(self.var, value);
                test.rewrite(&mut super::fold);
                context.proves(&test)
            })
        };
        let is_about_flag = condition.mentions(self.var) && !condition.reads(&|var| var != self.var);
        [true, false]
            .into_iter()
            .filter(|_| is_about_flag)
            .find(|&outcome| always(if outcome { condition.clone() } else { !condition.clone() }))
    }
}

/// Leaves the nest wherever the flag is set. All else in the nest then sees the flag as it came in.
fn with_jumps(nest: Stmt, var: VarId, target: Option<Label>, vars: &mut Variables) -> Block {
    fn rewrite(block: &mut Block, var: VarId, before: &Expr, label: Label) {
        if sets(block, var) {
            block.pop_if(|last| matches!(last, Stmt::Exit(_)));
            return block.push(Stmt::Exit(label));
        }
        for stmt in block {
            stmt.exprs_mut().for_each(|expr| *expr = expr.with_value(var, before));
            stmt.blocks_mut().for_each(|inner| rewrite(inner, var, before, label));
        }
    }
    let ty = vars[var].ty;
    let (before, end, mut nest) = (vars.scalar(format!("{}_before", vars[var].name), ty), vars.label(), vec![nest]);
    rewrite(&mut nest, var, &vars.read(before), target.unwrap_or(end));
    vec![Stmt::Assign(before, vars.read(var)), Stmt::Scope(end, nest)]
}
