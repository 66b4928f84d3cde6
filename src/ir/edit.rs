//! Taking expressions and statements apart, and moving them to other variables.

use super::{BinaryOp, Block, Expr, Stmt, Type, VarId, Variables, Visit};
use crate::effort;
use std::collections::BTreeMap;

impl Expr {
    /// This expression with `value` in place of each read of a scalar.
    pub fn with_value(&self, var: VarId, value: &Expr) -> Expr {
        let mut result = self.clone();
        result.rewrite(&mut |node| {
            if matches!(node, Expr::Var(read, _) if *read == var) {
                *node = value.clone();
            }
        });
        result
    }

    /// This expression with `new` in place of each outermost occurrence of `old`.
    pub fn replacing(&self, old: &Expr, new: &Expr) -> Expr {
        fn replace(expr: &mut Expr, old: &Expr, new: &Expr) {
            if expr == old {
                *expr = new.clone();
            } else {
                expr.operands_mut().for_each(|operand| replace(operand, old, new));
            }
        }
        let mut result = self.clone();
        replace(&mut result, old, new);
        result
    }

    /// Makes this node name other variables. Its operands are left alone.
    pub fn rename_node(&mut self, rename: &impl Fn(VarId) -> VarId) {
        match self {
            Self::Var(var, _) => *var = rename(*var),
            Self::Load(access) | Self::Address(access) => access.array = rename(access.array),
            _ => {}
        }
    }

    /// Calls `visit` on the nodes that are evaluated whenever this one is.
    pub fn walk_unconditional<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands().take(self.unconditional_operands()).for_each(|it| it.walk_unconditional(visit));
    }

    /// How many of the first operands are evaluated whenever this node is.
    pub fn unconditional_operands(&self) -> usize {
        let is_lazy = matches!(self, Self::Select(..) | Self::Binary(BinaryOp::And | BinaryOp::Or, ..));
        if is_lazy { 1 } else { usize::MAX }
    }

    /// The operands of a chain of `&&`.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        let (mut found, mut waiting) = (Vec::new(), vec![self]);
        while let Some(expr) = waiting.pop() {
            match expr {
                Self::Binary(BinaryOp::And, a, b) => waiting.extend([&**b, &**a]),
                _ => found.push(expr),
            }
        }
        effort::spend(8 * found.len());
        found
    }

    /// The expression under any conversions that keep its value.
    pub fn uncast(&self) -> &Expr {
        match self {
            Self::Cast(ty, inner) if ty.holds(inner.ty()) || (*ty == Type::F64 && inner.ty() == Type::F32) => {
                inner.uncast()
            }
            _ => self,
        }
    }
}

/// Removes the statements that pass the test, at any depth.
pub fn remove(block: &mut Block, test: &impl Fn(&Stmt) -> bool) {
    block.retain(|stmt| !test(stmt));
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| remove(inner, test));
}

/// Makes the statements use other variables.
pub fn rename(stmts: &mut [Stmt], rename: &impl Fn(VarId) -> VarId) {
    stmts.rewrite_exprs(&mut |node| node.rename_node(rename));
    stmts.rewrite(&mut |stmt| match stmt {
        Stmt::Declare(var) | Stmt::Assign(var, _) => *var = rename(*var),
        Stmt::Store(access, _) => access.array = rename(access.array),
        Stmt::For(counted) => counted.counter = rename(counted.counter),
        _ => {}
    });
}

/// Sends every read and write of some scalars or elements elsewhere. Both sides are an `Expr::Var` or an `Expr::Load`.
pub fn relocate(stmts: &mut [Stmt], place_of: &impl Fn(&Expr) -> Option<Expr>) {
    stmts.rewrite_exprs(&mut |node| {
        if let Some(place) = place_of(node) {
            *node = place;
        }
    });
    stmts.rewrite(&mut |stmt| {
        if let Some((place, value)) = stmt.as_write()
            && let Some(place) = place_of(&place)
        {
            *stmt = Stmt::write(place, value.clone());
        }
    });
}

/// Inserts statements after each assignment to a scalar, or each store to an array.
pub fn after_each_write(block: &mut Block, var: VarId, inserted: &[Stmt]) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| after_each_write(inner, var, inserted));
        let assigns = matches!(stmt, Stmt::Assign(..) | Stmt::Store(..)) && stmt.target() == Some(var);
        block.push(stmt);
        block.extend(inserted.iter().filter(|_| assigns).cloned());
    }
}

impl Stmt {
    /// The place that an assignment or a store changes, as the expression that reads it, and the new value.
    pub fn as_write(&self) -> Option<(Expr, &Expr)> {
        match self {
            Self::Assign(var, value) => Some((Expr::Var(*var, value.ty()), value)),
            Self::Store(access, value) => Some((Expr::Load(access.clone()), value)),
            _ => None,
        }
    }

    /// The reverse of [`Stmt::as_write`].
    pub fn write(place: Expr, value: Expr) -> Self {
        match place {
            Expr::Var(var, _) => Self::Assign(var, value),
            Expr::Load(access) => Self::Store(access, value),
            other => unreachable!("{other:?} is no place"),
        }
    }
}

/// Puts new variables in place of these, and returns the new ones.
pub fn renew(stmts: &mut [Stmt], old: impl IntoIterator<Item = VarId>, vars: &mut Variables) -> Vec<VarId> {
    let new: BTreeMap<_, _> = old.into_iter().map(|var| (var, vars.add(vars[var].clone()))).collect();
    if !new.is_empty() {
        rename(stmts, &|var| new.get(&var).copied().unwrap_or(var));
    }
    new.into_values().collect()
}
