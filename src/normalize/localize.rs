//! Declares each variable in the innermost block that no value of it enters or leaves.
//!
//! A variable that is reused in separate blocks becomes several, so "declared inside the loop" means "private".

use super::extent_scalars;
use crate::analysis::effects::{Liveness, VarSet, changed, declared, escapes, mentioned};
use crate::ir::{Block, Stmt, Storage, VarId, Variables, Visit, remove, rename};
use std::collections::BTreeMap;

/// `outside` are the variables that belong to the block's surroundings. All others get a declaration.
pub fn localize(block: &mut Block, vars: &mut Variables, outside: &VarSet) {
    let mut fixed = outside | &extent_scalars(block, vars);
    let undeclared = &(&(&fixed & &changed(block)) - outside) - &declared(block);
    block.splice(..0, undeclared.into_iter().map(Stmt::Declare));
    let sized_at_run_time =
        |var: &VarId| vars[*var].is_sized_by(&|read| fixed.contains(&read) && !vars[read].is_parameter());
    let arrays: VarSet = mentioned(block).into_iter().filter(sized_at_run_time).collect();
    fixed.extend(arrays);
    block.walk(&mut |stmt| {
        if let Stmt::For(counted) = stmt {
            fixed.insert(counted.counter);
        }
    });
    Localizer { vars, fixed, liveness: Liveness::default() }.block(block, VarSet::new(), true);
}

struct Localizer<'a> {
    vars: &'a mut Variables,
    /// The variables whose declarations stay where they are.
    fixed: VarSet,
    liveness: Liveness,
}

impl Localizer<'_> {
    fn block(&mut self, block: &mut Block, live_at_end: VarSet, is_outermost: bool) {
        let mut crossing = live_at_end.clone();
        crossing.extend(escapes(block).iter().filter_map(|label| self.liveness.at_exits.get(label)).flatten());
        let mut live = live_at_end;
        for stmt in block.iter_mut().rev() {
            let after = live.clone();
            live = self.liveness.before(stmt.stmts(), live);
            if stmt.blocks().next().is_some() {
                let at_end = self.liveness.at_end_of_blocks(stmt, &after);
                stmt.blocks_mut().for_each(|inner| self.block(inner, at_end.clone(), false));
            }
        }
        crossing.append(&mut live);

        let is_local = |var: &VarId| matches!(self.vars[*var].storage, Storage::Local | Storage::Shared);
        let candidates = if is_outermost { mentioned(block) } else { &changed(block) - &crossing };
        let own: Vec<_> = (&candidates - &self.fixed).into_iter().filter(is_local).collect();
        let fresh: BTreeMap<_, _> = own
            .into_iter()
            .map(|var| (var, if is_outermost { var } else { self.vars.add(self.vars[var].clone()) }))
            .collect();
        if fresh.is_empty() {
            return;
        }
        remove(block, &|stmt| matches!(stmt, Stmt::Declare(var) if fresh.contains_key(var)));
        rename(block, &|var| fresh.get(&var).copied().unwrap_or(var));
        let mut undeclared: VarSet = fresh.into_values().collect();
        self.fixed.extend(&undeclared);
        for stmt in std::mem::take(block) {
            let first_uses = mentioned(stmt.stmts()).into_iter().filter(|var| undeclared.remove(var));
            block.extend(first_uses.map(Stmt::Declare));
            block.push(stmt);
        }
    }
}
