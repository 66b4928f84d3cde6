//! Follows what scalars hold through straight code and branches, as expressions.

use super::effects::{VarSet, always_escapes, changed, declared};
use super::poly::Poly;
use crate::effort;
use crate::ir::{Access, Expr, Stmt, VarId, Variables, Visit};
use std::collections::BTreeMap;

/// A larger value is forgotten.
const MOST_NODES: usize = 160;
/// A larger value keeps its name where it can.
const MOST_REPEATED_NODES: usize = 8;
/// Marks the value that a scalar had when the statements began.
const AT_START: u32 = 1 << 30;

#[derive(Clone)]
struct Definition {
    /// Evaluating it now gives the scalar's value.
    value: Expr,
    keeps_name: bool,
}

#[derive(Clone)]
pub struct Definitions<'a> {
    known: BTreeMap<VarId, Definition>,
    /// Whether a scalar with this value may stay in expressions as a name.
    may_stay: &'a dyn Fn(VarId, &Expr) -> bool,
    simplify: fn(&mut Expr),
}

/// What stands for a scalar's value at the start, in the results of [`Definitions::after`].
pub fn at_start(var: VarId, vars: &Variables) -> Expr {
    Expr::Var(VarId(var.0 | AT_START), vars[var].ty)
}

pub fn is_at_start(var: VarId) -> bool {
    var.0 & AT_START != 0
}

/// The expression with `value_of` each scalar in place of its value at the start.
pub fn with_starts(expr: &Expr, value_of: &impl Fn(VarId) -> Expr) -> Expr {
    let mut result = expr.clone();
    result.rewrite(&mut |node| match *node {
        Expr::Var(var, _) if is_at_start(var) => *node = value_of(VarId(var.0 & !AT_START)),
        _ => {}
    });
    result
}

/// The scalars that the statements declare, and assign in one place only.
pub fn assigned_once(stmts: &[Stmt]) -> VarSet {
    let (mut seen, mut once) = (VarSet::new(), declared(stmts));
    stmts.walk(&mut |stmt| match stmt {
        Stmt::Assign(var, _) if !seen.insert(*var) => _ = once.remove(var),
        _ => {}
    });
    once
}

impl<'a> Definitions<'a> {
    /// `simplify` gets each node whose operands are simple.
    pub fn new(may_stay: &'a dyn Fn(VarId, &Expr) -> bool, simplify: fn(&mut Expr)) -> Self {
        Self { known: BTreeMap::new(), may_stay, simplify }
    }

    /// What the scalars hold after the statements, for those where that is known.
    pub fn after(mut self, stmts: &[Stmt], scalars: &VarSet, vars: &Variables) -> BTreeMap<VarId, Expr> {
        scalars.iter().for_each(|&var| self.define(var, at_start(var, vars)));
        stmts.iter().for_each(|stmt| self.pass(stmt));
        scalars.iter().filter_map(|var| Some((*var, self.known.remove(var)?.value))).collect()
    }

    pub fn expand(&self, expr: &Expr) -> Expr {
        self.expand_where(expr, &|_, definition| !definition.keeps_name)
    }

    fn expand_where(&self, expr: &Expr, is_wanted: &dyn Fn(VarId, &Definition) -> bool) -> Expr {
        let mut result = expr.clone();
        result.rewrite(&mut |node| match *node {
            Expr::Var(var, _) => {
                if let Some(definition) = self.known.get(&var).filter(|it| is_wanted(var, it)) {
                    effort::spend(definition.value.node_count());
                    *node = definition.value.clone();
                }
            }
            _ => (self.simplify)(node),
        });
        result
    }

    pub fn define(&mut self, var: VarId, value: Expr) {
        let size = value.node_count();
        if size <= MOST_NODES && !value.mentions(var) {
            let keeps_name = size > MOST_REPEATED_NODES && (self.may_stay)(var, &value);
            self.known.insert(var, Definition { value, keeps_name });
        }
    }

    /// Forgets what the statements may change, and all that was computed from it.
    pub fn forget(&mut self, stmts: &[Stmt]) {
        let changed = changed(stmts);
        self.known.retain(|var, it| !changed.contains(var) && !it.value.reads(&|read| changed.contains(&read)));
    }

    pub fn pass(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Assign(var, value) => {
                let value = self.expand(value);
                self.forget(stmt.stmts());
                self.define(*var, value);
            }
            Stmt::Store(stored, _) => {
                let stored = self.expand(&Expr::Load(stored.clone()));
                let may_change =
                    |node: &Expr| matches!((node, &stored), (Expr::Load(a), Expr::Load(b)) if may_meet(a, b));
                self.known.retain(|_, definition| !definition.value.any(&may_change));
            }
            Stmt::If(condition, then, otherwise) => {
                let sides = [then, otherwise].map(|branch| {
                    let mut side = self.clone();
                    branch.iter().for_each(|stmt| side.pass(stmt));
                    side
                });
                self.join(condition, stmt, sides);
            }
            _ => self.forget(stmt.stmts()),
        }
    }

    /// Moves past an `if`, given what is known at the end of each branch.
    pub fn join(&mut self, condition: &Expr, choice: &Stmt, sides: [Self; 2]) {
        let (condition, changed) = (self.expand(condition), changed(choice.stmts()));
        let reached: Vec<_> = sides.iter().zip(choice.blocks()).filter(|(_, it)| !always_escapes(it)).collect();
        self.forget(choice.stmts());
        let is_stale = |value: &Expr| value.reads(&|var| changed.contains(&var));
        let value_in = |side: &Self, var: VarId| {
            let mut value = side.known.get(&var)?.value.clone();
            // The names of a branch mean nothing outside it.
            for _ in 0..4 {
                value = side.expand_where(&value, &|name, _| changed.contains(&name));
            }
            Some(value)
        };
        for var in &changed - &declared(choice.stmts()) {
            let values: Option<Vec<_>> = reached.iter().map(|(side, _)| value_in(side, var)).collect();
            let mut value = match values.as_deref() {
                Some([only]) => only.clone(),
                Some([a, b]) if a == b || (a.ty().is_integer() && Poly::of(a) == Poly::of(b)) => a.clone(),
                Some([a, b]) => condition.clone().select(a.clone(), b.clone()),
                _ => continue,
            };
            (self.simplify)(&mut value);
            if !is_stale(&value) {
                self.define(var, value);
            }
        }
    }
}

fn may_meet(a: &Access, b: &Access) -> bool {
    let is_apart = |(a, b): (&Expr, &Expr)| (Poly::of(a) - Poly::of(b)).as_constant().is_some_and(|gap| gap != 0);
    a.array == b.array && !a.subscripts.iter().zip(&b.subscripts).any(is_apart)
}
