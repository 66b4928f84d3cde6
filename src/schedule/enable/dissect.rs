//! Takes a loop's body apart into small statements, which compute the same when they run in turn.

use crate::analysis::effects::{VarSet, changed, changed_outside, mentioned};
use crate::analysis::verdict::common_update;
use crate::ir::{Block, Expr, Stmt, Variables, Visit};

/// Each is finer than the one before, and may take more scratch arrays.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grain {
    Statements,
    /// Branches are taken apart, and a value is computed apart from its store.
    Stores,
    /// So is each load from an array that the loop writes.
    Loads,
}

struct Dissector<'a> {
    grain: Grain,
    vars: &'a mut Variables,
    varying: VarSet,
    /// The arrays that the loop changes other than by updates of one kind.
    written: VarSet,
    /// The scalars that outlive an iteration.
    carried: VarSet,
}

/// The result has no declarations at its top, and needs one for each scalar that it adds.
pub fn dissect(body: &Block, grain: Grain, vars: &mut Variables) -> Block {
    let (mut written, carried): (VarSet, _) = changed_outside(body).into_iter().partition(|&var| vars[var].is_array());
    written.retain(|&array| common_update(body, array).is_none());
    Dissector { grain, vars, varying: changed(body), written, carried }.block(body)
}

impl Dissector<'_> {
    fn block(&mut self, block: &Block) -> Block {
        let mut parts = Block::new();
        for mut stmt in block.iter().filter(|stmt| !matches!(stmt, Stmt::Declare(_))).cloned() {
            self.copy_running_values(&mut stmt, &mut parts);
            if self.grain == Grain::Loads && !stmt.is_loop() {
                stmt.exprs_mut().for_each(|expr| self.name_loads(expr, &mut parts));
            }
            let stores = !changed(stmt.stmts()).is_disjoint(&self.written) && self.grain > Grain::Statements;
            match stmt {
                Stmt::Store(mut cell, value) if stores => {
                    let name = self.vars[cell.array].name.clone();
                    for subscript in &mut cell.subscripts {
                        *subscript = self.named_if_written(&format!("{name}_at"), subscript.clone(), &mut parts);
                    }
                    let value = self.named_if_written(&format!("{name}_new"), value, &mut parts);
                    parts.push(Stmt::Store(cell, value));
                }
                Stmt::If(condition, then, otherwise) if stores => {
                    let holds = self.kept(&condition, &mut parts);
                    for (test, branch) in [(holds.clone(), then), (!holds, otherwise)] {
                        let inner = self.block(&branch);
                        parts.extend(inner.into_iter().flat_map(|stmt| Stmt::when(test.clone(), vec![stmt])));
                    }
                }
                _ => parts.push(stmt),
            }
        }
        parts
    }

    fn named(&mut self, name: &str, value: Expr, parts: &mut Block) -> Expr {
        let var = self.vars.scalar(name, value.ty());
        parts.push(Stmt::Assign(var, value));
        self.varying.insert(var);
        self.vars.read(var)
    }

    fn named_if_written(&mut self, name: &str, value: Expr, parts: &mut Block) -> Expr {
        if value.reads(&|var| self.written.contains(&var)) { self.named(name, value, parts) } else { value }
    }

    /// A condition with the same value wherever in the iteration it is tested.
    fn kept(&mut self, condition: &Expr, parts: &mut Block) -> Expr {
        let is_fixed = |part: &&Expr| !part.reads(&|var| self.varying.contains(&var));
        let fixed: Vec<_> = condition.conjuncts().into_iter().take_while(is_fixed).cloned().collect();
        if fixed.len() == condition.conjuncts().len() {
            return condition.clone();
        }
        Expr::all(fixed).and(self.named("holds", condition.clone(), parts))
    }

    /// Lets a statement that only reads a carried scalar move away from those that change it.
    fn copy_running_values(&mut self, stmt: &mut Stmt, parts: &mut Block) {
        for var in &(&mentioned(stmt.stmts()) & &self.carried) - &changed(stmt.stmts()) {
            let (value, name) = (self.vars.read(var), format!("{}_seen", self.vars[var].name));
            let copy = self.named(&name, value.clone(), parts);
            stmt.rewrite_exprs(&mut |node| {
                if *node == value {
                    *node = copy.clone();
                }
            });
        }
    }

    fn name_loads(&mut self, expr: &mut Expr, parts: &mut Block) {
        let sure = expr.unconditional_operands();
        expr.operands_mut().take(sure).for_each(|operand| self.name_loads(operand, parts));
        if let Expr::Load(load) = expr
            && self.written.contains(&load.array)
        {
            *expr = self.named(&format!("{}_old", self.vars[load.array].name), expr.clone(), parts);
        }
    }
}
