//! What shortens a step when a single block runs the whole loop, and each load's latency counts.

use crate::analysis::effects::{VarSet, changed};
use crate::analysis::poly::trips;
use crate::codegen::kernel::Draft;
use crate::codegen::{Builder, barrier, block_size, thread_index};
use crate::gpu::MAX_SHARED_BYTES;
use crate::ir::{Access, Block, Dim, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId, Variables, Visit};
use crate::nest::footprint::{distinct, sure_traffic};
use crate::nest::{Work, nested};
use crate::select::Setting;

/// The rest is for combining reductions.
const STAGED_BYTES: u32 = MAX_SHARED_BYTES - 2048;
const MOST_STAGED: usize = 6;
/// How many steps it takes for a load from device memory to arrive.
const STEPS_AHEAD: i32 = 4;

/// The arrays that are written and read, each with its room in shared memory, and the condition that all fit.
pub fn staged_arrays(whole: &[Stmt], setting: &Setting, vars: &Variables) -> Option<(Vec<(VarId, u32)>, Expr)> {
    let mut atomic = VarSet::new();
    whole.walk_exprs(&mut |node| atomic.extend(node.variable().filter(|_| matches!(node, Expr::Address(_)))));
    // What is read only under a condition, such as a border, is not worth the room.
    let mut often_read = VarSet::new();
    whole.walk(&mut |stmt| {
        for expr in stmt.exprs() {
            expr.walk_unconditional(&mut |node| often_read.extend(node.variable()));
        }
    });
    let arrays: Vec<_> = (&(&changed(whole) & &often_read) - &atomic)
        .into_iter()
        .filter(|it| setting.lengths.contains_key(it))
        .collect();
    let is_small = |array: &VarId| vars[*array].constant_length().is_some_and(|length| length <= 8);
    let large = arrays.iter().filter(|it| !is_small(it)).count();
    (large <= MOST_STAGED && arrays.len() <= 2 * MOST_STAGED).then_some(())?;
    let room = |array: &VarId| if is_small(array) { 8 } else { STAGED_BYTES / large as u32 / vars[*array].ty.bytes() };
    let fits = arrays.iter().map(|array| Some(setting.exact_length(*array)?.clone().at_most(room(array))));
    Some((arrays.iter().map(|array| (*array, room(array))).collect(), Expr::all(fits.collect::<Option<Vec<_>>>()?)))
}

/// Has the kernel read copies of the arrays in shared memory. Stores go to both, so nothing needs copying back.
pub fn keep_in_shared(builder: &mut Builder, arrays: &[(VarId, u32)], draft: &mut Draft) {
    let mut opening = Block::new();
    for &(array, room) in arrays {
        let variable = builder.vars[array].clone();
        let copy = builder.shared(&format!("{}_block", variable.name), variable.ty, &[room]);
        let stand_in = builder.vars.add(variable.clone());
        draft.redirected.insert(stand_in, copy);
        draft.body.rewrite_exprs(&mut |node| match node {
            Expr::Load(access) if access.array == array => access.array = stand_in,
            _ => {}
        });
        store_twice(builder, &mut draft.body, [array, stand_in]);
        let length = builder.setting.lengths[&array].clone();
        let length = builder.argument(&format!("{}_length", variable.name), &length, Type::I32);
        opening.extend(builder.repeat(
            "at",
            [thread_index(Dim::X), length, block_size(Dim::X)],
            Unroll::Default,
            |builder, at| vec![builder.store(copy, [at.clone()], builder.load(array, [at]))],
        ));
    }
    draft.body.splice(..0, opening.into_iter().chain([barrier()]));
}

fn store_twice(builder: &mut Builder, block: &mut Block, [array, stand_in]: [VarId; 2]) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| store_twice(builder, inner, [array, stand_in]));
        match stmt {
            Stmt::Store(cell, value) if cell.array == array => {
                let value = builder.define(block, "stored", value);
                block.extend(
                    [array, stand_in].map(|array| Stmt::Store(Access { array, ..cell.clone() }, value.clone())),
                );
            }
            _ => block.push(stmt),
        }
    }
}

/// Asks for what a later step will read of the arrays that the loop leaves alone, where each step reads something new.
pub fn prefetch_ahead(builder: &mut Builder, steps: &For, works: &[Work], written: &VarSet) -> Block {
    let mut block = Block::new();
    for work in works {
        let (loops, body) = match work {
            Work::Band(band) if band.loops.len() == 1 => (&band.loops[..], &band.body[..]),
            Work::Serial(stmt) => (&[][..], stmt.stmts()),
            _ => continue,
        };
        let varies = |var| written.contains(&var) && var != steps.counter && loops.iter().all(|it| it.counter != var);
        let is_known = |expr: &Expr| !expr.has_load() && !expr.reads(&varies);
        let loads = sure_traffic(body, &builder.vars).into_iter().filter(|it| {
            let is_new = it.stride(steps).is_some_and(|stride| stride.as_constant().is_none_or(|it| it.abs() > 8));
            is_new && !written.contains(&it.access.array) && it.access.subscripts.iter().all(is_known)
        });
        let fetches: Block = distinct(loads.collect())
            .into_iter()
            .map(|it| Stmt::effect(Intrinsic::Prefetch, [Expr::Address(it.access)]))
            .collect();
        match loops {
            [] => block.extend(Stmt::when(thread_index(Dim::X).equals(0), fetches)),
            [row] if !fetches.is_empty() && nested(loops, Block::new())[0].exprs().all(is_known) => {
                // One lane asks for each few adjacent elements.
                let range = [thread_index(Dim::X) * 4, trips(row, Type::I64), block_size(Dim::X) * 4];
                block.extend(builder.repeat("item", range, Unroll::By(1), |_, item| {
                    [vec![Stmt::Assign(row.counter, row.counter_after(item))], fetches].concat()
                }));
            }
            _ => {}
        }
    }
    let later = Expr::binary(steps.stepping(), steps.counter_value().widened(), steps.step.widened() * STEPS_AHEAD);
    block.rewrite_exprs(&mut |node| {
        if *node == steps.counter_value() {
            *node = later.clone().cast(node.ty());
        }
    });
    Stmt::when(steps.admits(later), block)
}
