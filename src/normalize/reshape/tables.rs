//! Writes out a short loop whose counter picks from a constant table or a small local array, and reads such tables.

use super::interval::{constant_length, has_plain_bounds};
use super::reorder::accesses;
use super::rule::{Edit, as_loop};
use super::substitute::{fresh_copy, with_counter};
use crate::analysis::context::Context;
use crate::analysis::poly::Poly;
use crate::analysis::verdict::classify;
use crate::ir::{Access, BinaryOp, Block, Expr, Fate, For, Stmt, Storage, Variables, Visit};
use crate::normalize::fold;
use crate::normalize::passes::Rewriter;
use crate::report::Verdict;

/// The neighbours of a cell in three dimensions, and the cell.
const MOST_COPIES: i128 = 27;
const MOST_NODES: usize = 1500;
/// A larger local array is no record or set of accumulators.
const MOST_ELEMENTS: i128 = 16;

pub fn unroll_lookups(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at])?;
    let count = constant_length(counted).filter(|&count| count <= MOST_COPIES)?;
    let is_small = |access: &Access| {
        let array = &rewriter.vars[access.array];
        array.storage == Storage::Local && array.constant_length().is_some_and(|length| length <= MOST_ELEMENTS)
    };
    let is_table = |access: &Access| matches!(rewriter.vars[access.array].storage, Storage::Table(_));
    let counts_short_loop = |var| {
        var == counted.counter
            || context
                .loops
                .iter()
                .any(|it| it.counter == var && constant_length(it).is_some_and(|it| it <= MOST_COPIES))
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
    let is_nested = !context.loops.is_empty();
    let has_lookup =
        |access: &&Access| picks(access) && (is_small(access) || (is_table(access) && count <= 4 && is_nested));
    let is_worthwhile = ((has_offset && is_nested) || accesses(&counted.body).iter().any(has_lookup))
        && !counted.body.any(&|stmt| stmt.is_loop() && as_loop(stmt).and_then(constant_length).is_none() && count > 4)
        && nodes * count as usize <= MOST_NODES;
    is_worthwhile.then_some(())?;
    written_out(counted, context, rewriter).map(|with| Edit::replace(at, with))
}

/// The iterations of a loop of constant length one after another, unless it is serial and must be reported as such.
pub fn written_out(counted: &For, context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
    let count = constant_length(counted).filter(|_| has_plain_bounds(counted, context))?;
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
        _ => fold(node),
    });
}
