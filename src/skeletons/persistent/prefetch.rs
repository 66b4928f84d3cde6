//! Hides the latency of device memory in a kernel that holds a whole loop.

use crate::analysis::effects::{VarSet, changed_outside, escapes};
use crate::analysis::poly::{may_exceed, trips};
use crate::codegen::gathers::{Dealt, LONE_SLOTS, walk_gathering};
use crate::codegen::reductions::Reductions;
use crate::codegen::{Builder, block_size, thread_index};
use crate::ir::{Block, Dim, Expr, For, Intrinsic, Stmt, Type, Unroll, Visit};
use crate::nest::footprint::{distinct, sure_traffic};
use crate::nest::{Work, nested};
use crate::select::is_light;

/// How many steps it takes for a load from device memory to arrive.
const STEPS_AHEAD: i32 = 4;

/// A thread's work with the loads of its loops ahead of their stores. Nothing tells nvcc here that arrays are apart.
pub fn loading_ahead(builder: &mut Builder, body: &[Stmt]) -> Block {
    let mut block = Block::new();
    for stmt in body {
        let counted = if let Stmt::For(counted) = stmt { Some(&**counted) } else { None };
        let Some(counted) = counted.filter(|it| waits_for_loads(builder, it)) else {
            block.push(stmt.clone());
            continue;
        };
        let (numbers, [lane, lanes]) = ([Expr::int(Type::I64, 0), trips(counted, Type::I64)], [0, 1].map(Expr::i32));
        let (body, reductions) = (&counted.body, &Reductions::default());
        let dealt = Dealt { counted, body, reductions, numbers, lane: &lane, lanes: &lanes, unroll: LONE_SLOTS };
        block.extend(walk_gathering(builder, dealt));
    }
    block
}

fn waits_for_loads(builder: &Builder, counted: &For) -> bool {
    let (written, sure) = (changed_outside(&counted.body), sure_traffic(&counted.body, &builder.vars));
    is_light(&counted.body)
        && escapes(&counted.body).is_empty()
        && counted.step.as_int() == Some(1)
        && may_exceed(counted, LONE_SLOTS.into())
        && sure.iter().any(|it| it.is_store)
        && sure.iter().any(|it| !written.contains(&it.access.array) && it.offset.mentions(counted.counter))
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
