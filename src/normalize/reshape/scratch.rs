//! Gives each iteration its own copy of a parameter that serves as scratch space.
//!
//! The caller must still find the last iteration's values there, so the part of it that computes them runs once more.

use super::interval::{Extremes, Interval};
use super::reroll::Results;
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{fresh_copy, with_counter};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, read};
use crate::analysis::poly::Poly;
use crate::analysis::survey::survey;
use crate::ir::{Expr, For, Stmt, Storage, Type, VarId, Variable, Visit, rename};
use crate::normalize::passes::Rewriter;
use crate::normalize::privatize::is_written_before_read;

pub fn privatize_parameters(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| it.body.any(&Stmt::is_loop) && !has_jumps(&it.body))?;
    let (written, mut varying) = (changed_outside(&counted.body), changed(&counted.body));
    counted.body.walk(&mut |stmt| _ = as_loop(stmt).map(|inner| varying.remove(&inner.counter)));
    varying.insert(counted.counter);
    let is_scratch = |&array: &VarId| {
        let variable = &rewriter.vars[array];
        variable.is_parameter()
            && stores_alike(&counted.body, array, &varying)
            && counted.body.any(&|stmt| stmt.is_loop() && changed(stmt.stmts()).contains(&array))
            && is_written_before_read(&counted.body, array, &context.inside(counted), rewriter.vars)
    };
    let scratch: VarSet = written.iter().copied().filter(is_scratch).collect();
    (!scratch.is_empty() && scratch != written).then_some(())?;

    let results = Results::of(&counted.body);
    let is_kept = |(_, stmt): &(usize, &Stmt)| stmt.target().is_some_and(|var| scratch.contains(&var));
    let kept: Vec<_> = results.within(&counted.body).into_iter().enumerate().filter(is_kept).map(|it| it.0).collect();
    let last =
        with_counter(&results.slice(&kept, rewriter.vars), counted.counter, &(Interval::of(counted, context)?.end - 1));

    let mut private = counted.clone();
    for &array in &scratch {
        let own = rewriter.vars.add(own_copy(array, counted, context, rewriter)?);
        rename(&mut private.body, &|var| if var == array { own } else { var });
        private.body.insert(0, Stmt::Declare(own));
    }
    // The repeated part runs first, so it must need nothing that the loop stores.
    let changed_inputs = &(&read(&last) & &written) - &scratch;
    let done = counted.body.iter().rposition(|stmt| !changed(stmt.stmts()).is_disjoint(&scratch))?;
    let is_sound = match changed_inputs.is_empty() {
        true => !rewriter.is_serial(&private, context),
        false => {
            changed(&counted.body[..=done]).is_disjoint(&changed_inputs) && rewriter.is_parallel(&private, context)
        }
    };
    is_sound.then_some(())?;
    let last = Stmt::when(counted.is_entered(), fresh_copy(&last, rewriter.vars)?);
    Some(Edit::replace(at, [last, vec![private.into()]].concat()))
}

/// Whether every iteration stores to the same elements.
fn stores_alike(block: &[Stmt], array: VarId, varying: &VarSet) -> bool {
    let is_fixed = |expr: &Expr| !expr.reads(&|var| varying.contains(&var));
    block.iter().filter(|stmt| changed(stmt.stmts()).contains(&array)).all(|stmt| match stmt {
        Stmt::Store(cell, _) => cell.subscripts.iter().all(is_fixed),
        Stmt::For(_) | Stmt::If(..) => {
            stmt.exprs().all(is_fixed) && stmt.blocks().all(|inner| stores_alike(inner, array, varying))
        }
        _ => false,
    })
}

/// A pointer's copy is as long as the loop needs it.
fn own_copy(array: VarId, counted: &For, context: &Context, rewriter: &Rewriter) -> Option<Variable> {
    let mut own = Variable { storage: Storage::Local, ..rewriter.vars[array].clone() };
    if matches!(own.extents[0], Expr::Length(_)) {
        let stores = survey(&counted.body, &context.inside(counted), &|access| access.array == array);
        let mut length = Poly::constant(0);
        for store in stores.iter().filter(|it| it.is_write) {
            let farthest = store.context.greatest(&Poly::of(&store.access.subscripts[0]), 0)?.bound;
            length = Some(farthest + 1).filter(|it| context.is_given_poly(it))?.max_with(&length);
        }
        own.extents[0] = length.to_expr(Type::I64);
    }
    Some(own)
}
