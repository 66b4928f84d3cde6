//! Turns an `if` that only chooses a loop's bound into an expression, which can then be substituted into the loop.

use super::fold;
use crate::analysis::effects::{VarSet, may_fault, read_by};
use crate::ir::{Block, Expr, Stmt, Visit};

/// Returns whether it found any.
pub fn choose_bounds(block: &mut Block) -> bool {
    let mut bounds = VarSet::new();
    block.walk(&mut |stmt| {
        if stmt.is_loop() {
            stmt.exprs().for_each(|bound| bounds.extend(read_by(bound)));
        }
    });
    // A helper's result reaches the bound through a copy.
    let direct = bounds.clone();
    block.walk(&mut |stmt| match stmt {
        Stmt::Assign(var, value) if direct.contains(var) => bounds.extend(read_by(value)),
        _ => {}
    });
    choose(block, &bounds)
}

fn choose(block: &mut Block, bounds: &VarSet) -> bool {
    let (mut found, mut set_here) = (false, VarSet::new());
    for stmt in block {
        stmt.blocks_mut().for_each(|inner| found |= choose(inner, bounds));
        if let Stmt::If(test, then, otherwise) = stmt
            && let [Stmt::Assign(var, chosen)] = &then[..]
            && bounds.contains(var)
            && let Some(other) = match &otherwise[..] {
                [] if set_here.contains(var) => Some(Expr::Var(*var, chosen.ty())),
                [Stmt::Assign(same, other)] if same == var => Some(other.clone()),
                _ => None,
            }
        {
            let mut value = test.clone().select(chosen.clone(), other);
            fold(&mut value);
            if !value.has_load() && !may_fault(&value) && !value.any(&|node| node.ty().is_float()) {
                (*stmt, found) = (Stmt::Assign(*var, value), true);
            }
        }
        if let Stmt::Assign(var, _) = stmt {
            set_here.insert(*var);
        }
    }
    found
}
