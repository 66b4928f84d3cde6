//! Turns an `if` that only chooses a loop's bound or a subscript into an expression, which can then be substituted.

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
    for_each_subscript(block, &mut |subscript| bounds.extend(read_by(subscript)));
    // A helper's result reaches the bound through a copy.
    let direct = bounds.clone();
    block.walk(&mut |stmt| match stmt {
        Stmt::Assign(var, value) if direct.contains(var) => bounds.extend(read_by(value)),
        _ => {}
    });
    choose(block, &bounds)
}

fn for_each_subscript(block: &Block, visit: &mut impl FnMut(&Expr)) {
    block.walk_exprs(&mut |node| {
        if let Expr::Load(access) = node {
            access.subscripts.iter().for_each(&mut *visit);
        }
    });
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
