//! Keeps only the statements that some wanted values depend on.

use super::effects::{Liveness, VarSet, escapes, read_by};
use crate::ir::{Block, Expr, Stmt, VarId, Variables, Visit};

/// Drops what has no bearing on the scalars `results`, on the arrays that pass `is_output`, or on an intrinsic.
///
/// Jumps out of the statements stay, and `results` are wanted after them too. So do the sizes of the arrays that stay.
pub fn prune(block: &mut Block, vars: &Variables, results: &VarSet, is_output: &dyn Fn(VarId) -> bool) {
    loop {
        let Needs { useful, sizes, .. } = Needs::of(block, vars, results, is_output);
        let mut pruner = Pruner {
            useful,
            is_output: &|var| is_output(var) || sizes.contains(&var),
            liveness: Liveness::default(),
            dropped: false,
        };
        pruner.liveness.at_exits = escapes(block).into_iter().map(|label| (label, results.clone())).collect();
        pruner.block(block, results.clone());
        if !pruner.dropped {
            return;
        }
    }
}

/// Drops what the caller cannot see from a function's whole body.
pub fn prune_function(body: &mut Block, vars: &Variables) {
    prune(body, vars, &VarSet::new(), &|var| vars[var].is_parameter());
}

pub fn has_effect(expr: &Expr) -> bool {
    expr.any(&|node| matches!(node, Expr::Intrinsic(intrinsic, ..) if intrinsic.has_effect()))
}

/// A closure that ignores order. Liveness alone would keep a variable that only feeds itself.
struct Needs<'a> {
    vars: &'a Variables,
    is_output: &'a dyn Fn(VarId) -> bool,
    useful: VarSet,
    /// The scalars that accesses use without naming them, so that liveness does not see them.
    sizes: VarSet,
}

impl<'a> Needs<'a> {
    fn of(block: &Block, vars: &'a Variables, results: &VarSet, is_output: &'a dyn Fn(VarId) -> bool) -> Self {
        let mut needs = Self { vars, is_output, useful: results.clone(), sizes: VarSet::new() };
        loop {
            let known = needs.useful.len();
            needs.visit(block);
            if needs.useful.len() == known {
                return needs;
            }
        }
    }

    fn visit(&mut self, stmts: &[Stmt]) -> bool {
        let mut any_needed = false;
        for stmt in stmts.iter().rev() {
            let target = stmt.target().filter(|var| self.useful.contains(var) || (self.is_output)(*var));
            for size in stmt.declares().and(target).iter().flat_map(|&var| &self.vars[var].extents).flat_map(read_by) {
                self.sizes.insert(size);
                self.useful.insert(size);
            }
            let mut needed = matches!(stmt, Stmt::Exit(_)) || stmt.exprs().any(has_effect);
            needed |= stmt.as_write().is_some() && target.is_some();
            for block in stmt.blocks() {
                needed |= self.visit(block);
            }
            if needed {
                stmt.exprs().for_each(|expr| self.useful.extend(read_by(expr)));
            }
            any_needed |= needed;
        }
        any_needed
    }
}

struct Pruner<'a> {
    useful: VarSet,
    is_output: &'a dyn Fn(VarId) -> bool,
    liveness: Liveness,
    dropped: bool,
}

impl Pruner<'_> {
    /// Returns what is live before the statements that stay.
    fn block(&mut self, block: &mut Block, mut live: VarSet) -> VarSet {
        let mut kept = Block::new();
        for mut stmt in std::mem::take(block).into_iter().rev() {
            let mut inside = VarSet::new();
            if stmt.blocks().next().is_some() {
                let at_end = self.liveness.at_end_of_blocks(&stmt, &live);
                stmt.blocks_mut().for_each(|inner| inside.extend(self.block(inner, at_end.clone())));
            }
            if !self.is_needed(&stmt, &live) {
                self.dropped = true;
                continue;
            }
            // Walking the branches again would be quadratic in a chain of `else if`.
            live = match &stmt {
                Stmt::If(condition, ..) => &inside | &read_by(condition),
                _ => self.liveness.before(stmt.stmts(), live),
            };
            kept.push(stmt);
        }
        kept.reverse();
        *block = kept;
        live
    }

    fn is_needed(&self, stmt: &Stmt, live: &VarSet) -> bool {
        let is_wanted = |var: VarId| (self.is_output)(var) || (live.contains(&var) && self.useful.contains(&var));
        match stmt {
            Stmt::Exit(_) => true,
            Stmt::Declare(var) => self.useful.contains(var) || (self.is_output)(*var),
            _ if stmt.exprs().any(has_effect) => true,
            Stmt::Assign(var, _) => is_wanted(*var),
            Stmt::Store(access, _) => is_wanted(access.array),
            Stmt::Effect(_) => false,
            Stmt::If(..) => stmt.blocks().flatten().any(|kept| !matches!(kept, Stmt::Declare(_))),
            _ => {
                let mut writes = VarSet::new();
                stmt.walk(&mut |inner| writes.extend(inner.as_write().and(inner.target())));
                let calls = stmt.any(&|inner| inner.exprs().any(has_effect));
                calls || !escapes(stmt.stmts()).is_empty() || writes.into_iter().any(is_wanted)
            }
        }
    }
}

/// The part of the statements that computes `results`, if it can run without changing any array that `is_shared`.
pub fn slice(stmts: &[Stmt], vars: &Variables, results: &VarSet, is_shared: &dyn Fn(VarId) -> bool) -> Option<Block> {
    let mut slice = stmts.to_vec();
    prune(&mut slice, vars, results, &|_| false);
    let mut stores_shared = false;
    slice.walk(&mut |stmt| stores_shared |= matches!(stmt, Stmt::Store(access, _) if is_shared(access.array)));
    (!stores_shared).then_some(slice)
}
