//! Lets a loop's iterations share a large private array of which each uses its own elements.
//!
//! Such an array is left where it could not be shrunk. A whole copy for each thread would leave room for few threads.

use super::passes::Rewriter;
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::may_fault;
use crate::analysis::survey::survey;
use crate::ir::{Block, For, Stmt, VarId, Variables, Visit, remove};
use crate::nest::footprint::is_spilled;

/// Returns whether it moved any declaration out of a loop.
pub fn share_arrays(block: &mut Block, context: &Context, rewriter: &mut Rewriter) -> bool {
    let (mut here, mut found) = (context.clone(), false);
    for mut stmt in std::mem::take(block) {
        if stmt.any(&|it| matches!(it, Stmt::Declare(var) if is_spilled(&rewriter.vars[*var]))) {
            for (inside, inner) in here.in_blocks(&stmt).iter().zip(stmt.blocks_mut()) {
                found |= share_arrays(inner, inside, rewriter);
            }
            if let Stmt::For(counted) = &mut stmt {
                let mut arrays = own_declarations(&counted.body);
                arrays.retain(|&array| {
                    let guards = guards_for_sharing(array, counted, &here, rewriter.vars);
                    guards.map(|guards| rewriter.rely_on(counted, guards)).is_some()
                });
                remove(&mut counted.body, &|it| matches!(it, Stmt::Declare(var) if arrays.contains(var)));
                found |= !arrays.is_empty();
                block.extend(arrays.into_iter().map(Stmt::Declare));
            }
        }
        here.pass(&stmt);
        block.push(stmt);
    }
    found
}

/// Those outside the inner loops.
fn own_declarations(block: &Block) -> Vec<VarId> {
    let own = |stmt: &Stmt| match stmt {
        Stmt::Declare(var) => vec![*var],
        _ if stmt.is_loop() => Vec::new(),
        _ => stmt.blocks().flat_map(own_declarations).collect(),
    };
    block.iter().flat_map(own).collect()
}

fn guards_for_sharing(array: VarId, counted: &For, context: &Context, vars: &Variables) -> Option<Vec<Guard>> {
    let is_fixed = vars[array].extents.iter().all(|it| context.is_given(it) && !may_fault(it));
    (is_spilled(&vars[array]) && is_fixed).then_some(())?;
    // The user's word is about the arrays that the source shares.
    let context = &context.without_words();
    let (dependences, mut guards) = (Dependences::new(counted, context), Vec::new());
    let accesses = survey(&counted.body, &context.inside(counted), &|access| access.array == array);
    for store in accesses.iter().filter(|it| it.is_write) {
        for other in &accesses {
            guards.extend(dependences.separate(store, other, Order::Different)?);
        }
    }
    Some(guards)
}
