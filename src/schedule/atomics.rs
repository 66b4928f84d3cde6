//! Turns the updates of shared elements into atomic ones.

use crate::analysis::update::Update;
use crate::analysis::verdict::Accumulated;
use crate::ir::{Block, Expr, Intrinsic, Stmt, Type, Visit};

pub fn make_atomic(body: &mut Block, accumulated: &[Accumulated]) {
    body.rewrite(&mut |stmt| {
        if let Stmt::Store(cell, value) = &*stmt
            && let Some(shared) = accumulated.iter().find(|shared| shared.array == cell.array)
        {
            // A store that is no update follows a comparison with the element, which stays as a cheap filter.
            let operand = Update::of_any_precision(stmt).map_or_else(|| value.clone(), |update| update.operand);
            let operand = if shared.is_wide { operand.cast(Type::F64) } else { operand };
            *stmt = Stmt::effect(Intrinsic::Atomic(shared.op), [Expr::Address(cell.clone()), operand]);
        }
    });
}
