//! Keeps the elements that one iteration owns in scalars.

use crate::analysis::effects::{Liveness, VarSet, escapes};
use crate::ir::{Access, Block, Expr, Stmt, VarId, Variables, Visit, relocate};

#[derive(Clone)]
pub struct Cell {
    pub access: Access,
    pub scalar: VarId,
    /// Whether the iteration reads what the element held, or may leave it as it is.
    pub needs_prior: bool,
}

/// The elements that the statements store, each once.
pub fn stored_elements(body: &[Stmt], is_wanted: &dyn Fn(VarId) -> bool) -> Vec<Access> {
    let mut found = Vec::new();
    body.walk(&mut |stmt| match stmt {
        Stmt::Store(cell, _) if is_wanted(cell.array) && !found.contains(cell) => found.push(cell.clone()),
        _ => {}
    });
    found
}

/// Sends the body's reads and writes of these elements to new scalars, which it leaves to be declared.
pub fn into_scalars(body: &mut Block, elements: Vec<Access>, vars: &mut Variables) -> Vec<Cell> {
    let scalars: Vec<_> =
        elements.iter().map(|it| vars.scalar(format!("{}_value", vars[it.array].name), it.ty)).collect();
    relocate(body, &|node| {
        let Expr::Load(access) = node else { return None };
        Some(vars.read(scalars[elements.iter().position(|it| it == access)?]))
    });
    let live = Liveness::default().before(body, scalars.iter().copied().collect::<VarSet>());
    elements
        .into_iter()
        .zip(scalars)
        .map(|(access, scalar)| Cell { access, scalar, needs_prior: live.contains(&scalar) })
        .collect()
}

/// The body between the loads of its cells and the stores of those that are kept.
pub fn around_cells(body: Block, cells: &[Cell], is_kept: &dyn Fn(&Cell) -> bool) -> Block {
    let mut block = Block::new();
    for cell in cells {
        block.push(Stmt::Declare(cell.scalar));
        block.extend(cell.needs_prior.then(|| Stmt::Assign(cell.scalar, Expr::Load(cell.access.clone()))));
    }
    let store = |cell: &Cell| Stmt::Store(cell.access.clone(), Expr::Var(cell.scalar, cell.access.ty));
    block.extend(body.into_iter().chain(cells.iter().filter(|it| is_kept(it)).map(store)));
    block
}

/// Whether every run of the statements stores the element, which is therefore inside its array.
pub fn is_surely_stored(stmts: &[Stmt], element: &Access) -> bool {
    let mut before_jumps = stmts.iter().take_while(|stmt| escapes(stmt.stmts()).is_empty());
    before_jumps.any(|stmt| match stmt {
        Stmt::Store(cell, _) => cell == element,
        Stmt::If(_, then, otherwise) => is_surely_stored(then, element) && is_surely_stored(otherwise, element),
        _ => false,
    })
}
