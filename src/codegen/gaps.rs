//! Stores to rows that have gaps between them.
//!
//! Memory takes whole sectors. One that is only partly written must be read first, and that is far slower
//! when it leaves the cache than when it is asked for in advance.

use super::Builder;
use super::space::Space;
use crate::analysis::effects::{changed, read};
use crate::ir::{Block, Expr, Intrinsic, Stmt, Type};
use crate::nest::footprint::{SECTOR_BYTES, distinct, sure_traffic};
use crate::select::layout::extent;
use crate::select::sizes::size_of;

/// What an iteration does before its body, so that the sectors at the ends of the rows that it fills are cached.
pub fn prefetch_row_ends(builder: &mut Builder, space: &Space, body: &[Stmt]) -> Block {
    let ([.., outer, row], [.., length]) = (&space.loops[..], &space.counts[..]) else { return Block::new() };
    let (varying, loaded, mut block) = (changed(body), read(body), Block::new());
    let stores = sure_traffic(body, &builder.vars).into_iter().filter(|it| it.is_store && it.has_stride(row, 1));
    for store in distinct(stores.filter(|it| !loaded.contains(&it.access.array)).collect()) {
        let is_fixed = |it: &Expr| !it.has_load() && !it.reads(&|var| varying.contains(&var));
        let Some(pitch) = store.stride(outer).filter(|_| store.access.subscripts.iter().all(is_fixed)) else {
            continue;
        };
        let (apart, filled) = (pitch.to_expr(Type::Size), size_of(std::slice::from_ref(row)));
        // A prefetch brings in more than a sector, which is wasted on short rows that are far apart.
        let per_sector = SECTOR_BYTES / store.bytes();
        let has_gaps = apart.clone().above(&filled).and(filled.at_least(per_sector).or(apart.at_most(per_sector)));
        if !builder.setting.is_on_host(&has_gaps) || pitch == extent(row) {
            continue;
        }
        let ends = [(row.start.clone(), false), (row.counter_after(length - 1), true)].map(|(at, is_last)| {
            let arguments = [Expr::Address(store.access.clone()), Expr::bool(is_last)];
            Stmt::when(row.counter_value().equals(at), vec![Stmt::effect(Intrinsic::PrefetchRowEnd, arguments)])
        });
        let has_gaps = builder.argument("has_gaps", &has_gaps.select(Expr::size(1), Expr::size(0)), Type::I32);
        block.extend(Stmt::when(has_gaps.differs(0), ends.concat()));
    }
    block
}
