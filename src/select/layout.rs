//! Orders and merges a band's loops by their strides.

use crate::analysis::effects::{changed, read};
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Access, BinaryOp, Block, Expr, For, Stmt, Type, Variables, Visit};
use crate::nest::Band;
use crate::nest::footprint::{Traffic, offset, traffic};
use std::cmp::Reverse;

/// The number of iterations of a loop that has some.
pub fn extent(counted: &For) -> Poly {
    if counted.step.as_int() == Some(1) { unclamped(Poly::span(counted)) } else { Poly::of(&trips(counted, Type::I64)) }
}

/// Merging leaves a product of `max(length, 0)`s, none of which can be 0 in a loop that runs.
fn unclamped(span: Poly) -> Poly {
    let length = |atom: &Expr| match atom {
        Expr::Binary(BinaryOp::Max, value, zero) if zero.as_int() == Some(0) => unclamped(Poly::of(value)),
        _ => Poly::atom(atom.clone()),
    };
    if span.terms().count() == 1 { span.map_atoms(&length) } else { span }
}

/// Orders the loops so that consecutive threads walk the main access through memory.
pub fn order_by_stride(band: &mut Band, vars: &Variables) {
    let all = traffic(&band.body, vars);
    let moved_by =
        |it: &Traffic| band.loops.iter().filter(|counted| it.stride(counted).is_some_and(|it| !it.is_zero())).count();
    let Some(main) = all.iter().min_by_key(|it| Reverse((moved_by(it), it.is_store))).filter(|_| !band.is_ordered())
    else {
        return;
    };
    let size = |counted: &For| match main.stride(counted).filter(|stride| !stride.is_zero()) {
        Some(stride) => (stride.degree(), stride.terms().map(|(_, value)| value.abs()).max().unwrap_or(0)),
        None => (usize::MAX, 0),
    };
    if band.loops.iter().all(|counted| main.stride(counted).is_some()) {
        band.loops.sort_by_cached_key(|counted| Reverse(size(counted)));
    }
}

/// Merges adjacent loops that every access walks contiguously, into loops with counters of type `index`.
///
/// The merged loop visits the same elements in the same order. The accesses that it moves become flat.
pub fn merge_contiguous(band: &mut Band, index: Type, vars: &mut Variables) {
    let mut at = band.loops.len() - 1;
    while at > 0 {
        at -= 1;
        let (outer, inner) = (band.loops[at].clone(), band.loops[at + 1].clone());
        if band.earliest.is_none() && are_contiguous(&outer, &inner, &band.body, vars) {
            let name = format!("{}_{}", vars[outer.counter].name, vars[inner.counter].name);
            let counter = vars.scalar(name, index);
            let limit = trips(&outer, Type::I64) * trips(&inner, Type::I64);
            let merged = For {
                counter,
                start: Expr::int(index, 0),
                limit,
                step: Expr::i32(1),
                descending: false,
                inclusive: false,
                ..inner.header()
            };
            let moved =
                Poly::of(&inner.start) + Poly::of(&merged.counter_value()) * Poly::of(&inner.step) * inner.direction();
            for_each_access(&mut band.body, &mut |access| {
                let flat = offset(access, vars);
                if flat.mentions(inner.counter) {
                    let flat =
                        flat.with_value(outer.counter, &Poly::of(&outer.start)).with_value(inner.counter, &moved);
                    access.subscripts = vec![flat.to_expr(index)];
                }
            });
            band.loops.splice(at..=at + 1, [merged]);
        }
    }
}

fn are_contiguous(outer: &For, inner: &For, body: &Block, vars: &Variables) -> bool {
    let is_counter = |var| var == outer.counter || var == inner.counter;
    let varying = changed(body);
    let mut rest = body.clone();
    let mut is_contiguous = true;
    for_each_access(&mut rest, &mut |access| {
        let is_moved = access.subscripts.iter().any(|subscript| subscript.reads(&is_counter));
        let Some(moved) = Traffic::new(access, false, vars).filter(|_| is_moved && access.site.checked == 0) else {
            return;
        };
        is_contiguous &= match (moved.stride(outer), moved.stride(inner)) {
            (Some(far), Some(near)) => !near.reads(&|var| varying.contains(&var)) && far == near * extent(inner),
            _ => false,
        };
        access.subscripts.clear();
    });
    // Small starts keep the expanded offsets of a 32-bit kernel from overflowing.
    let starts_near_zero =
        [outer, inner].iter().all(|counted| counted.start.as_int().is_some_and(|start| start.abs() < 1024));
    is_contiguous && starts_near_zero && !read(&rest).into_iter().any(is_counter)
}

/// Visits every access, those in subscripts first.
pub fn for_each_access(stmts: &mut [Stmt], visit: &mut impl FnMut(&mut Access)) {
    stmts.rewrite(&mut |stmt| {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |node| {
                if let Expr::Load(access) | Expr::Address(access) = node {
                    visit(access);
                }
            });
        }
        if let Stmt::Store(access, _) = stmt {
            visit(access);
        }
    });
}
