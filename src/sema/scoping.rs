//! Moves declarations out to where all uses are inside: `malloc` and `goto` do not keep to the IR's blocks.

use super::checker::Checker;
use crate::analysis::effects::{VarSet, read_by};
use crate::diagnostics::Checked;
use crate::ir::{Block, Stmt, Storage, VarId, Variables, Visit, remove};

impl Checker<'_> {
    /// Puts the statements that make each allocation in the place of its mark.
    pub fn expand_allocations(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().for_each(|inner| self.expand_allocations(inner));
            match stmt.target().and_then(|mark| self.pass.expansions.get(&mark)) {
                Some(making) => block.extend(making.iter().cloned()),
                None => block.push(stmt),
            }
        }
    }

    pub fn widen_scopes(&mut self, body: &mut Block) -> Checked<()> {
        let mut strays = VarSet::new();
        find_strays(body, &self.vars, &mut VarSet::new(), &mut strays);
        for var in strays {
            let resolved: Option<Vec<_>> =
                self.vars[var].extents.iter().map(|it| self.in_terms_of_arguments(it)).collect();
            let Some(extents) = resolved else {
                let message = format!(
                    "`{}` is used outside the block that makes it, so its size must follow from the arguments",
                    self.vars[var].name
                );
                return self.refuse(self.vars[var].span, message, "allocate it before that block");
            };
            self.vars[var].extents = extents;
            self.spend(body.len(), self.vars[var].span)?;
            declare_around_uses(body, var);
        }
        Ok(())
    }
}

fn find_strays(block: &Block, vars: &Variables, visible: &mut VarSet, strays: &mut VarSet) {
    for stmt in block {
        let mut used: VarSet = stmt.exprs().flat_map(read_by).collect();
        match stmt {
            Stmt::Declare(var) => used.extend(vars[*var].extents.iter().flat_map(read_by)),
            _ => used.extend(stmt.target()),
        }
        strays.extend(used.into_iter().filter(|var| vars[*var].storage == Storage::Local && !visible.contains(var)));
        visible.extend(stmt.declares());
        stmt.blocks().for_each(|inner| find_strays(inner, vars, visible, strays));
    }
    for var in block.iter().filter_map(Stmt::declares) {
        visible.remove(&var);
    }
}

fn declare_around_uses(block: &mut Block, var: VarId) {
    let names = |stmt: &Stmt| stmt.target() == Some(var) || stmt.exprs().any(|expr| expr.mentions(var));
    let users: Vec<_> = (0..block.len()).filter(|&at| block[at].any(&names)).collect();
    if let [only] = users[..]
        && !names(&block[only])
        && block[only].blocks().filter(|inner| inner.any(&names)).count() == 1
        && block[only].any(&|stmt| *stmt == Stmt::Declare(var))
    {
        return block[only]
            .blocks_mut()
            .filter(|inner| inner.any(&names))
            .for_each(|inner| declare_around_uses(inner, var));
    }
    remove(block, &|stmt| *stmt == Stmt::Declare(var));
    // A scalar may also be used by an extent.
    block.insert(0, Stmt::Declare(var));
}
