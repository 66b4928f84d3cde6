//! Writes out a short loop whose counter picks from a constant table or a small local array, and reads such tables.

use super::contract::is_small;
use super::interval::has_plain_bounds;
use super::reorder::{accesses, is_short};
use super::rule::{Edit, as_loop, has_jumps, value_before};
use super::substitute::{fresh_copy, with_counter};
use super::updates::Step;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, mentioned};
use crate::analysis::poly::{Poly, constant_trips, may_exceed};
use crate::analysis::verdict::classify;
use crate::ir::{Access, BinaryOp, Block, Expr, Fate, For, MathFn, Stmt, Storage, VarId, Variables, Visit};
use crate::normalize::fold;
use crate::normalize::passes::Rewriter;
use crate::report::Verdict;

/// The neighbours of a cell in three dimensions, and the cell.
const MOST_COPIES: i128 = 27;
const MOST_NODES: usize = 1500;
/// The levels of a tree over that many elements, and some more.
const MOST_LEVELS: usize = 6;
const MOST_DIGITS: i128 = 8;

pub fn unroll_lookups(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at])?;
    let count = constant_trips(counted).filter(|&count| count <= MOST_COPIES)?;
    let is_small = |access: &Access| is_small(&rewriter.vars[access.array]);
    let is_table = |access: &Access| matches!(rewriter.vars[access.array].storage, Storage::Table(_));
    let counts_short_loop = |var| {
        var == counted.counter || context.loops.iter().any(|it| it.counter == var && !may_exceed(it, MOST_COPIES))
    };
    let picks = |access: &Access| {
        access.subscripts.iter().any(|it| it.mentions(counted.counter))
            && !access.subscripts.iter().any(|it| it.reads(&|var| !counts_short_loop(var)))
    };
    // A table of weights is as good where it is, but a table of offsets hides the subscripts.
    let is_offset = |node: &Expr| match node {
        Expr::Load(access) => (is_table(access) || is_small(access)) && picks(access) && access.ty.is_integer(),
        Expr::Binary(BinaryOp::Div | BinaryOp::Rem, a, b) => **a == counted.counter_value() && b.as_int().is_some(),
        _ => false,
    };
    let (mut nodes, mut has_offset) = (0, false);
    counted.body.walk_exprs(&mut |node| {
        nodes += 1;
        has_offset |= is_offset(node);
    });
    // A test on such counters picks a few of a cell's neighbours.
    let picks_terms = |stmt: &Stmt| matches!(stmt, Stmt::If(test, ..) if test.mentions(counted.counter) && !test.reads(&|var| !counts_short_loop(var)));
    has_offset |= count <= 5 && counted.body.any(&picks_terms) && !counted.body.any(&Stmt::is_loop);
    // The fields of an element that the enclosing loop keeps updating belong in scalars.
    let updates_field = |stmt: &Stmt| {
        let (Some(Step { place, .. }), Some(around)) = (Step::of(stmt), context.loops.last()) else { return false };
        let is_field = place.operands().last().is_some_and(|it| it.mentions(counted.counter));
        is_field
            && !place.mentions(around.counter)
            && !place.operands().any(Expr::has_load)
            && constant_trips(around).is_none()
    };
    has_offset |= is_short(counted) && counted.body.iter().any(updates_field) && !counted.body.any(&Stmt::is_loop);
    let is_nested = !context.loops.is_empty();
    let has_lookup =
        |access: &&Access| picks(access) && (is_small(access) || (is_table(access) && count <= 4 && is_nested));
    let is_worthwhile = ((has_offset && is_nested) || accesses(&counted.body).iter().any(has_lookup))
        && !counted.body.any(&|stmt| stmt.is_loop() && as_loop(stmt).and_then(constant_trips).is_none() && count > 4)
        && nodes * count as usize <= MOST_NODES;
    is_worthwhile.then_some(())?;
    written_out(counted, context, rewriter).map(|with| Edit::replace(at, with))
}

/// Writes out the levels of a tree over a small local array, as in `for (half = 4; half > 0; half /= 2)`.
pub fn unroll_trees(block: &[Stmt], at: usize, _: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let Stmt::While { source, condition, body } = &block[at] else { return None };
    let (Stmt::Assign(counter, next), level) = body.split_last()? else { return None };
    let cells = accesses(level);
    (!cells.is_empty()
        && cells.iter().all(|it| is_small(&rewriter.vars[it.array]))
        && !changed(level).contains(counter))
    .then_some(())?;
    let evaluated = |expr: &Expr, value: i128| {
        let mut expr = expr.with_value(*counter, &Expr::int(next.ty(), value));
        expr.rewrite(&mut fold);
        expr.as_int()
    };
    let (mut value, mut with) = (value_before(block, at, *counter)?, Block::new());
    for _ in 0..=MOST_LEVELS {
        if evaluated(condition, value)? == 0 {
            rewriter.fates.extend(source.map(|source| (source, Fate::WrittenOutInOrder)));
            return Some(Edit::replace(at, with));
        }
        value = evaluated(next, value)?;
        with.extend(fresh_copy(level, rewriter.vars)?);
        with.push(Stmt::Assign(*counter, Expr::int(next.ty(), value)));
    }
    None
}

/// Writes out a loop that steps the digits in a small local array, and stops at the first that does not carry.
pub fn unroll_digits(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| has_jumps(&it.body) && has_plain_bounds(it, context))?;
    let count = constant_trips(counted).filter(|&count| count <= MOST_DIGITS)?;
    let written = changed_outside(&counted.body);
    let is_digits = |&var: &VarId| rewriter.vars[var].is_array() && is_small(&rewriter.vars[var]);
    let mut body = counted.body.clone();
    // The value of `++v[e]` is in the element too.
    if let [
        Stmt::Declare(own),
        Stmt::Assign(var, next),
        Stmt::Store(cell, stored),
        Stmt::If(test, then, otherwise),
        rest @ ..,
    ] = &counted.body[..]
        && own == var
        && *stored == rewriter.vars.read(*var)
        && !cell.subscripts.iter().any(|it| it.has_load() || it.mentions(*var))
        && [then, otherwise, rest].iter().all(|it| !mentioned(it).contains(var))
    {
        let test = Stmt::If(test.with_value(*var, &Expr::Load(cell.clone())), then.clone(), otherwise.clone());
        body = [&[Stmt::Store(cell.clone(), next.clone()), test], rest].concat();
    }
    let is_scope = |stmt: &Stmt| stmt.is_loop() || matches!(stmt, Stmt::Scope(..) | Stmt::Declare(_));
    (!written.is_empty() && written.iter().all(is_digits) && !body.any(&is_scope)).then_some(())?;
    let value = |done| Poly::of(&counted.start) + Poly::of(&counted.step) * (done * counted.direction());
    let mut with: Block = (0..count).flat_map(|done| with_counter(&body, counted.counter, &value(done))).collect();
    read_tables(&mut with, rewriter.vars);
    rewriter.fates.extend(counted.source.map(|source| (source, Fate::WrittenOutInOrder)));
    Some(Edit::replace(at, with))
}

/// The iterations of a loop of constant length one after another, unless it is serial and must be reported as such.
pub fn written_out(counted: &For, context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
    let count = constant_trips(counted).filter(|_| has_plain_bounds(counted, context))?;
    let is_reduction = match classify(counted, context, rewriter.vars, rewriter.options.strict_fp).ok()?.verdict() {
        Verdict::Parallel => false,
        Verdict::Reduction => true,
        _ => return None,
    };
    let mut block = Block::new();
    for iteration in 0..count {
        let value = Poly::of(&counted.start) + Poly::of(&counted.step) * (iteration * counted.direction());
        block.extend(with_counter(&fresh_copy(&counted.body, rewriter.vars)?, counted.counter, &value));
    }
    read_tables(&mut block, rewriter.vars);
    rewriter.fates.extend(counted.source.map(|source| (source, Fate::WrittenOut { is_reduction })));
    Some(block)
}

/// Replaces the elements of constant tables that constants pick by their values.
fn read_tables(block: &mut Block, vars: &Variables) {
    let element = |access: &Access| {
        let Storage::Table(values) = &vars[access.array].storage else { return None };
        let mut sides = access.subscripts.iter().zip(&vars[access.array].extents);
        let index = sides.try_fold(0, |index, (subscript, extent)| {
            let (subscript, extent) = (subscript.as_int()?, extent.as_int()?);
            (0..extent).contains(&subscript).then_some(index * extent + subscript)
        })?;
        Some(Expr::Const(values[index as usize]))
    };
    block.rewrite_exprs(&mut |node| match node {
        Expr::Load(access) => *node = element(access).unwrap_or(node.clone()),
        Expr::Math(MathFn::Abs, ty, of) if of[0].as_int().is_some() => {
            *node = Expr::int(*ty, of[0].as_int().unwrap_or(0).abs())
        }
        _ => fold(node),
    });
}
