//! Moves a body's loads ahead of it, into registers.

use super::Builder;
use crate::analysis::effects::{changed, declared, escapes, may_fault, mentioned};
use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, Expr, Stmt, Type, Visit};
use crate::nest::Band;
use crate::nest::footprint::{is_spilled, sure_traffic};

/// More loads than this in one iteration keep the memory busy without any unrolling.
const MOST_STAGED: usize = 12;

/// A body whose loads come from registers, with the statements that fill and drain those.
#[derive(Default)]
pub struct Staged {
    pub loads: Block,
    pub body: Block,
    pub stores: Block,
}

/// Moves the loads that come before any store to their array into element `at` of new register arrays.
pub fn stage_scalars(builder: &mut Builder, body: &[Stmt], slots: u32, at: &Expr) -> Staged {
    let varying = changed(body);
    let mut staged = Staged { body: body.to_vec(), ..Staged::default() };
    let mut seen: Vec<Access> = Vec::new();
    for load in sure_traffic(body, &builder.vars).into_iter().filter(|it| !it.is_store).map(|it| it.access) {
        let is_fixed = !load.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)));
        if !is_fixed || seen.contains(&load) || seen.len() == MOST_STAGED || is_spilled(&builder.vars[load.array]) {
            continue;
        }
        let stores = |stmt: &Stmt| changed(stmt.stmts()).contains(&load.array);
        let unchanged =
            body.iter().position(stores).map_or(body.len(), |at| at + usize::from(body[at].as_write().is_some()));
        let registers = builder.registers(&format!("{}_loaded", builder.vars[load.array].name), load.ty, &[slots]);
        let (place, register) = (Expr::Load(load.clone()), builder.load(registers, [at.clone()]));
        staged.body[..unchanged].rewrite_exprs(&mut |node| {
            if *node == place {
                *node = register.clone();
            }
        });
        staged.loads.push(Stmt::write(register, place));
        seen.push(load);
    }
    staged
}

/// A row's work, which first loads the elements that the row reads and then replaces, as in a test for convergence.
///
/// A store that is issued while a load of its element is under way holds up all of its multiprocessor's loads.
pub fn with_old_values_first(builder: &mut Builder, band: &Band, mut work: Block) -> Block {
    let (varying, mut loads) = (changed(&band.body), Block::new());
    for (at, stmt) in band.body.iter().enumerate().filter(|_| escapes(&band.body).is_empty()) {
        let Stmt::Store(cell, _) = stmt else { continue };
        let (before, after, old) = (&band.body[..at], &band.body[at + 1..], Expr::Load(cell.clone()));
        let is_fixed = !cell.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)));
        let is_read = before.iter().any(|it| it.as_write().is_some_and(|(_, value)| value.any(&|node| *node == old)));
        let is_alone = !changed(before).contains(&cell.array) && !mentioned(after).contains(&cell.array);
        if is_fixed && is_read && is_alone && !may_fault(&old) && !declared(&band.body).contains(&cell.array) {
            let value = builder.copy(&mut loads, &format!("{}_old", builder.vars[cell.array].name), old.clone());
            work.rewrite(&mut |it| it.exprs_mut().for_each(|expr| *expr = expr.replacing(&old, &value)));
        }
    }
    [loads, work].concat()
}

/// An offset as an expression. In 32 bits, one whose terms might cancel is computed in 64 and then narrowed.
pub fn offset_expr(offset: &Poly, index: Type) -> Expr {
    let may_cancel = offset.terms().any(|(factors, value)| value < 0 && !factors.is_empty());
    offset.to_expr(if may_cancel { Type::I64 } else { index }).cast(index)
}
