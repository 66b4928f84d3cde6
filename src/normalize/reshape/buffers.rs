//! Removes a local array that only hands values from one loop to the next.

use super::contract::{contract_arrays, is_small};
use super::forward::forward_arrays;
use super::interval::{Interval, at_most, has_plain_bounds, holds};
use super::lists::{append_directly, count_where_stored};
use super::reorder::{accesses, is_long};
use super::rule::{Edit, Rule, apply, as_loop, has_jumps};
use super::substitute::{fresh_copy, with_counter};
use super::updates::{Step, is_neutral, only_updates};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, mentioned};
use crate::analysis::poly::Poly;
use crate::analysis::verdict::classify;
use crate::ir::{Access, Block, Expr, For, Stmt, VarId, Variables, Visit, relocate, remove};
use crate::normalize::passes::Rewriter;

const MOST_USERS: usize = 8;

/// The array that a statement declares, and the places of the statements that use it.
fn buffer_at(block: &[Stmt], at: usize, rewriter: &Rewriter) -> Option<(VarId, Vec<usize>)> {
    let Stmt::Declare(array) = block[at] else { return None };
    rewriter.vars[array].is_array().then_some(())?;
    let users: Vec<_> = (at + 1..block.len()).filter(|&it| mentioned(&block[it..=it]).contains(&array)).collect();
    (users.len() <= MOST_USERS && !has_jumps(&block[at..=*users.last()?])).then_some((array, users))
}

/// Removes an array that all iterations of a loop share, if each could do without its own.
pub fn bypass_shared(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let (array, users) = buffer_at(block, at, rewriter)?;
    let [user] = users[..] else { return None };
    let counted = as_loop(&block[user]).filter(|it| it.body.any(&Stmt::is_loop))?;
    let inside = context.repeating(&block[at..user]).inside(counted);
    let mut body = [&block[at..=at], &counted.body].concat();
    for rule in [forward_arrays as Rule, append_directly, bypass_shared] {
        apply(rule, &mut body, &inside, rewriter);
    }
    remove(&mut body, &|stmt| *stmt == block[at]);
    let with = [&block[at + 1..user], &[counted.around(body).into()]].concat();
    (!mentioned(&with).contains(&array)).then_some(Edit { range: at..user + 1, with })
}

/// Works in the row that a buffer is copied to or added to at its end.
pub fn work_in_target(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let (array, users) = buffer_at(block, at, rewriter)?;
    let (&[first, .., last], [extent]) = (&users[..], &rewriter.vars[array].extents[..]) else { return None };
    let (context, all) = (&context.repeating(&block[at..=last]), Interval { first: 0.into(), end: Poly::of(extent) });
    let sweep = |place: usize| {
        let counted = as_loop(&block[place]).filter(|it| Interval::of(it, context).as_ref() == Some(&all))?;
        let [stmt @ Stmt::Store(cell, value)] = &counted.body[..] else { return None };
        (cell.subscripts.last() == Some(&counted.counter_value())).then_some((counted, stmt, cell, value))
    };
    let (drain, store, cell, value) = sweep(last)?;
    let (own, varying) =
        (Expr::Load(rewriter.vars.element(array, vec![drain.counter_value()])), changed(&block[first..=last]));
    let (_, row) = cell.subscripts.split_last()?;
    let is_free = cell.ty == own.ty()
        && rewriter.vars[cell.array].extents.last().map(Poly::of).as_ref() == Some(&all.end)
        && !mentioned(&block[first..last]).contains(&cell.array)
        && !row.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)));
    is_free.then_some(())?;

    let mut life = block[first..last].to_vec();
    let mut worker = None;
    block[first + 1..last]
        .walk(&mut |stmt| worker = as_loop(stmt).filter(|it| changed(&it.body).contains(&array)).or(worker));
    if *value != own {
        let Step { op, .. } = Step::of(store).filter(|it| it.operand == own && rewriter.may_regroup(cell.ty))?;
        let (fill, _, filled, start) = sweep(first)?;
        (filled.array == array && is_neutral(start, op) && only_updates(&life[1..], array, op)).then_some(())?;
        rewriter.note_merged(fill, worker?);
        life.remove(0);
    }
    relocate(&mut life, &|node| match node {
        Expr::Load(it) if it.array == array => {
            Some(Expr::Load(Access { array: cell.array, subscripts: [row, &it.subscripts].concat(), ..it.clone() }))
        }
        _ => None,
    });
    rewriter.note_merged(drain, worker?);
    Some(Edit { range: at..last + 1, with: [&block[at + 1..first], &life].concat() })
}

/// Fuses the loops that use an array, where each iteration then needs one element, which a scalar can hold.
pub fn fuse_users(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let (array, users) = buffer_at(block, at, rewriter)?;
    let loops: Vec<_> = users.iter().map(|&it| as_loop(&block[it])).collect::<Option<_>>()?;
    let end = users.last().filter(|_| users.len() > 1)? + 1;
    let (mut ahead, mut passed) = (Block::new(), Block::new());
    for (place, stmt) in block.iter().enumerate().take(end).skip(at + 1) {
        let is_apart = |a: &[Stmt], b: &[Stmt]| changed(a).is_disjoint(&mentioned(b));
        match users.contains(&place) {
            true => passed.push(stmt.clone()),
            false => {
                ahead.push((is_apart(stmt.stmts(), &passed) && is_apart(&passed, stmt.stmts())).then(|| stmt.clone())?)
            }
        }
    }
    let (context, varying) = (&context.repeating(&block[at..end]), changed(&passed));
    let fused = (0..rewriter.vars[array].extents.len()).find_map(|dimension| {
        let parts = aligned(&loops, (array, dimension), &varying, context, rewriter)?;
        rewriter.attempt(|it| fused(loops[loops.len() - 1], &parts, array, context, it))
    })?;
    // The loop of a `memcpy` has no source.
    let fused = For { source: fused.source.or(loops.iter().find_map(|it| it.source)), ..fused };
    loops.iter().for_each(|gone| rewriter.note_merged(gone, &fused));
    Some(Edit { range: at..end, with: [ahead, vec![fused.into()]].concat() })
}

/// The loops' bodies in terms of the last one's counter, so that all work on the same part of the array.
fn aligned(
    loops: &[&For],
    (array, dimension): (VarId, usize),
    varying: &VarSet,
    context: &Context,
    rewriter: &mut Rewriter,
) -> Option<Vec<Block>> {
    let part = |counted: &&For| {
        let own = accesses(&counted.body).into_iter().filter(|it| it.array == array);
        let mut offsets = own.map(|it| Poly::of(&it.subscripts[dimension]) - Poly::of(&counted.counter_value()));
        let offset = offsets.next().filter(|first| offsets.all(|it| it == *first))?;
        let rows = Interval::of(counted, context)?.shifted(&offset);
        let moves = |var| varying.contains(&var);
        (!offset.reads(&moves) && !counted.header_reads(&moves) && !offset.atoms().any(Expr::has_load))
            .then_some((offset, rows))
    };
    let parts: Vec<_> = loops.iter().map(part).collect::<Option<_>>()?;
    let ((last_offset, used), counter) = (parts.last()?, loops.last()?.counter_value());
    let body = |(counted, (offset, rows)): (&&For, &(Poly, Interval))| {
        // What nothing reads need not be filled.
        let covers = at_most(&rows.first, &used.first).and(at_most(&used.end, &rows.end)).or(used.is_empty());
        let is_filling = changed_outside(&counted.body) == [array].into();
        (rows.is_same(used, context) || (is_filling && holds(&covers, context))).then_some(())?;
        let value = Poly::of(&counter) + last_offset.clone() - offset.clone();
        Some(with_counter(&fresh_copy(&counted.body, rewriter.vars)?, counted.counter, &value))
    };
    loops.iter().zip(&parts).map(body).collect()
}

fn fused(last: &For, parts: &[Block], array: VarId, context: &Context, rewriter: &mut Rewriter) -> Option<For> {
    let mut fused = last.around([vec![Stmt::Declare(array)], parts.concat()].concat());
    let is_legal = |split: usize| rewriter.may_separate(&fused, [&parts[..split].concat(), &parts[split]], context);
    (1..parts.len()).all(is_legal).then_some(())?;
    let inside = context.inside(&fused);

    let arrays = |body: &[Stmt], vars: &Variables| -> VarSet {
        declared(body).into_iter().filter(|&it| vars[it].is_array()).collect()
    };
    let others = arrays(&parts.concat(), rewriter.vars);
    let remains = |body: &[Stmt], vars: &Variables| &arrays(body, vars) - &others;
    apply(contract_arrays, &mut fused.body, &inside, rewriter);
    let is_scalar = remains(&fused.body, rewriter.vars).is_empty();
    count_where_stored(&mut fused.body, rewriter.vars);
    apply(fuse_users, &mut fused.body, &inside, rewriter);
    let left = remains(&fused.body, rewriter.vars);
    (!left.contains(&array) && left.iter().all(|&it| is_small(&rewriter.vars[it]))).then_some(())?;
    let shared =
        classify(&fused, context, rewriter.vars, rewriter.options.strict_fp).ok().filter(|it| it.guards.is_empty())?;

    // Nests with long inner loops are better off with kernels of their own, apart from a start and a finish.
    let is_tile =
        |stmt: &Stmt| as_loop(stmt).is_some_and(|it| it.start.mentions(last.counter) && has_plain_bounds(it, &inside));
    let mut nests = (0..parts.len()).filter(|&it| parts[it].any(&is_long));
    let is_better = match (nests.next(), nests.next()) {
        (None, _) => true,
        _ if !is_scalar && left.is_empty() => shared.carried.scans.is_empty(),
        (Some(nest), None) => {
            let is_constant = |part: &Block| accesses(part).iter().all(|it| it.array == array);
            parts[..nest].iter().all(is_constant) && (shared.is_plain() || parts[nest].any(&is_tile))
        }
        _ => false,
    };
    is_better.then_some(fused)
}
