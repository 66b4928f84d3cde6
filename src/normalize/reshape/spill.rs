//! Distributes a loop between two of its nests, where the first computes scalars for the second.
//!
//! The scheduler distributes loops too, but only by computing such scalars twice, which it cannot do for a reduction.

use super::interval::Interval;
use super::reorder::is_long;
use super::rule::{Edit, as_loop, has_jumps, is_declaration};
use super::substitute::fresh_copy;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed_outside, declared, exposed, mentioned};
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Stmt, Storage, Type, Visit};
use crate::normalize::passes::Rewriter;

/// The scalars go through arrays with an element for each iteration.
pub fn spill_between_nests(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| context.loops.is_empty() && !has_jumps(&it.body))?;
    let first = counted.body.iter().position(|stmt| stmt.any(&is_long))?;
    let split = (first + 1..counted.body.len()).find(|&it| wants_other_order(&counted.body[it], counted))?;
    let (front, back) = counted.body.split_at(split);
    let shared = &declared(front) & &mentioned(back);
    let passed = &shared & &exposed(back);
    let values = Interval::of(counted, context).filter(|it| context.is_given_poly(&it.length()))?;
    let is_needed =
        front.iter().any(|stmt| stmt.any(&is_long) && !changed_outside(stmt.stmts()).is_disjoint(&declared(front)))
            && !passed.is_empty()
            && shared.iter().all(|&var| !rewriter.vars[var].is_array());
    (is_needed && rewriter.may_separate(counted, [front, back], context)).then_some(())?;

    let index = (Poly::of(&counted.counter_value()) - values.first.clone()).to_expr(Type::I64);
    let (mut arrays, mut stores, mut loads) = (Block::new(), Block::new(), Block::new());
    for var in passed {
        let (name, ty) = (format!("{}_each", rewriter.vars[var].name), rewriter.vars[var].ty);
        let array = rewriter.vars.array(name, ty, vec![values.length().to_expr(Type::I64)], Storage::Local);
        let element = rewriter.vars.element(array, vec![index.clone()]);
        arrays.push(Stmt::Declare(array));
        stores.push(Stmt::Store(element.clone(), rewriter.vars.read(var)));
        loads.push(Stmt::Assign(var, Expr::Load(element)));
    }
    let own = front.iter().filter(|it| is_declaration(it) && it.target().is_some_and(|var| shared.contains(&var)));
    let second = counted.around([own.cloned().collect(), loads, back.to_vec()].concat());
    let second = fresh_copy(&[second.into()], rewriter.vars)?;
    Some(Edit::replace(at, [arrays, vec![counted.around([front, &stores].concat()).into()], second].concat()))
}

/// Whether a nest adds to the same elements in each iteration of the loop around it, as a column sum does.
fn wants_other_order(nest: &Stmt, around: &For) -> bool {
    let outliving = changed_outside(&around.body);
    let is_shared = |stmt: &Stmt| {
        let is_fixed = |it: &Expr| !it.mentions(around.counter) && !it.has_load();
        matches!(stmt, Stmt::Store(cell, value) if outliving.contains(&cell.array) && value.mentions(cell.array) && cell.subscripts.iter().all(is_fixed))
    };
    is_long(nest) && nest.any(&is_shared)
}
