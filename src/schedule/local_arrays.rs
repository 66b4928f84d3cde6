//! Where local arrays live. The host reserves those outside every band, and a thread has its own of those inside one.

use super::{Work, filled};
use crate::analysis::effects::{changed, declared};
use crate::ir::{Block, Stmt, Variables, renew};
use crate::nest::footprint::is_spilled;

/// The block with new variables for the arrays that it declares itself.
///
/// Another copy of the same statements may be inside a kernel, where each thread needs an array of its own.
pub fn with_own_arrays(block: &[Stmt], vars: &mut Variables) -> Block {
    let declared = block.iter().filter_map(Stmt::declares);
    let (arrays, mut block): (Vec<_>, _) = (declared.filter(|&var| vars[var].is_array()).collect(), block.to_vec());
    renew(&mut block, arrays, vars);
    block
}

/// Whether the statements declare an array whose size only they know, so that the host has to reserve it.
pub fn sizes_array_inside(stmts: &[Stmt], vars: &Variables) -> bool {
    let changed = changed(stmts);
    declared(stmts).iter().any(|&var| vars[var].is_sized_by(&|read| changed.contains(&read)))
}

/// Work with no bands, in which the host can reserve each array.
pub fn without_bands(block: &[Stmt], vars: &mut Variables) -> Vec<Work> {
    let block = with_own_arrays(block, vars);
    let work = |stmt: Stmt| {
        if !stmt.blocks().flat_map(|inner| declared(inner)).any(|var| is_spilled(&vars[var])) {
            return Work::Serial(stmt);
        }
        let parts = stmt.blocks().map(|inner| without_bands(inner, vars)).collect();
        Work::Control(filled(&stmt, std::iter::repeat(Block::new())), parts)
    };
    block.into_iter().map(work).collect()
}
