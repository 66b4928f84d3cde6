//! Which variables statements touch, and which values are still needed.

use crate::effort;
use crate::ir::{BinaryOp, Expr, Intrinsic, Label, Stmt, VarId, Visit};
use std::collections::{BTreeMap, BTreeSet};

pub type VarSet = BTreeSet<VarId>;

/// The scalars, counters and arrays that the statements declare or change, through intrinsics too.
pub fn changed(stmts: &[Stmt]) -> VarSet {
    let mut changed = VarSet::new();
    stmts.walk(&mut |stmt| changed.extend(stmt.target()));
    stmts.walk_exprs(&mut |node| {
        if let Expr::Intrinsic(intrinsic, _, arguments) = node {
            let written = match intrinsic {
                Intrinsic::LoadVector(_) | Intrinsic::StoreVector(_) | Intrinsic::CopyAsync(_) => &arguments[..1],
                Intrinsic::Prefetch | Intrinsic::PrefetchRowEnd => &[],
                _ => arguments,
            };
            let addresses = written.iter().filter(|argument| matches!(argument, Expr::Address(_)));
            changed.extend(addresses.filter_map(Expr::variable));
        }
    });
    changed
}

/// The variables that exist only inside the statements.
pub fn declared(stmts: &[Stmt]) -> VarSet {
    let mut declared = VarSet::new();
    stmts.walk(&mut |stmt| {
        if matches!(stmt, Stmt::Declare(_) | Stmt::For(_)) {
            declared.extend(stmt.target());
        }
    });
    declared
}

/// What the statements change that outlives them.
pub fn changed_outside(stmts: &[Stmt]) -> VarSet {
    &changed(stmts) - &declared(stmts)
}

pub fn read(stmts: &[Stmt]) -> VarSet {
    let mut read = VarSet::new();
    stmts.walk_exprs(&mut |node| read.extend(node.variable()));
    read
}

pub fn read_by(expr: &Expr) -> VarSet {
    let mut read = VarSet::new();
    expr.walk(&mut |node| read.extend(node.variable()));
    read
}

pub fn mentioned(stmts: &[Stmt]) -> VarSet {
    &read(stmts) | &changed(stmts)
}

/// The labels outside the statements that they may jump to.
pub fn escapes(stmts: &[Stmt]) -> BTreeSet<Label> {
    let mut labels = BTreeSet::new();
    for stmt in stmts {
        let mut inner: BTreeSet<_> = stmt.blocks().flat_map(|block| escapes(block)).collect();
        match stmt {
            Stmt::Exit(label) => inner.insert(*label),
            Stmt::Scope(label, _) => inner.remove(label),
            _ => false,
        };
        labels.extend(inner);
    }
    labels
}

/// Whether control never reaches the end of the statements.
pub fn always_escapes(stmts: &[Stmt]) -> bool {
    stmts.iter().any(|stmt| match stmt {
        Stmt::Exit(_) => true,
        Stmt::If(_, then, otherwise) => always_escapes(then) && always_escapes(otherwise),
        _ => false,
    })
}

/// Whether evaluating the expression where the program would not can report a fault or divide by zero.
pub fn may_fault(expr: &Expr) -> bool {
    expr.any(&|node| match node {
        Expr::Load(access) => access.site.checked != 0,
        _ => unsure_divisor(node).is_some(),
    })
}

/// The divisor of an integer division, unless it is a positive constant.
pub fn unsure_divisor(node: &Expr) -> Option<&Expr> {
    let Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) = node else { return None };
    (divisor.ty().is_integer() && divisor.as_int().is_none_or(|value| value <= 0)).then_some(divisor)
}

/// Finds the variables whose present value may still be read.
#[derive(Default)]
pub struct Liveness {
    /// What is live after each enclosing scope.
    pub at_exits: BTreeMap<Label, VarSet>,
}

impl Liveness {
    pub fn before(&mut self, stmts: &[Stmt], mut live: VarSet) -> VarSet {
        // Callers have copied the set.
        effort::spend(live.len());
        for stmt in stmts.iter().rev() {
            match stmt {
                Stmt::Declare(var) | Stmt::Assign(var, _) => {
                    live.remove(var);
                }
                Stmt::If(_, then, otherwise) => live = &self.before(then, live.clone()) | &self.before(otherwise, live),
                Stmt::While { body, .. } => live.extend(self.before(body, VarSet::new())),
                Stmt::For(counted) => {
                    live.extend(self.before(&counted.body, VarSet::new()));
                    live.remove(&counted.counter);
                }
                Stmt::Scope(label, body) => {
                    self.at_exits.insert(*label, live.clone());
                    live = self.before(body, live);
                }
                Stmt::Exit(label) => live = self.at_exits.get(label).cloned().unwrap_or_default(),
                Stmt::Store(..) | Stmt::Effect(_) => {}
            }
            stmt.exprs().for_each(|expr| expr.walk(&mut |node| live.extend(node.variable())));
        }
        live
    }

    /// What is live at the end of the blocks directly inside a statement.
    pub fn at_end_of_blocks(&mut self, stmt: &Stmt, after: &VarSet) -> VarSet {
        if let Stmt::Scope(label, _) = stmt {
            self.at_exits.insert(*label, after.clone());
        }
        if stmt.is_loop() { self.before(stmt.stmts(), after.clone()) } else { after.clone() }
    }
}

/// What the statements may read before they have set it.
pub fn exposed(stmts: &[Stmt]) -> VarSet {
    Liveness::default().before(stmts, VarSet::new())
}
