//! Linear recurrences: scalars whose next values are sums of multiples of their present ones, and of other terms.
//!
//! An iteration is then a matrix and a column of terms, and the order in which such maps are composed is free.

use super::algebra::{Step, scaled, sum, working_type};
use super::effects::{VarSet, declared, exposed};
use super::prune::slice;
use crate::ir::{BinaryOp, Block, Expr, Stmt, Type, VarId, Variables, Visit, remove};
use std::collections::BTreeMap;

/// A map has `n × (n + 1)` numbers, all of which pass between lanes.
pub const MOST_VARIABLES: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Recurrence {
    pub vars: Vec<VarId>,
    /// The values are only kept, passed on or replaced, so nothing rounds.
    pub only_copies: bool,
}

/// What one iteration does to the variables of a recurrence, in their [`working_type`].
pub struct Map {
    /// Makes `rows` those of an iteration that does nothing.
    pub start: Block,
    pub body: Block,
    pub rows: Vec<Row>,
}

/// A value in terms of those that the iteration started with.
#[derive(Clone)]
pub struct Row {
    /// A factor for each variable, and then the term.
    pub entries: Vec<VarId>,
    /// A `U32` with a bit for each variable that the value is computed from. Unlike a factor of 0, this stops a NaN.
    pub sources: VarId,
}

/// The part of an iteration that computes the scalars.
fn part(body: &[Stmt], results: &VarSet, vars: &Variables) -> Option<Block> {
    let mut body = body.to_vec();
    remove(&mut body, &|stmt| matches!(stmt, Stmt::Effect(_)));
    let private = declared(&body);
    slice(&body, vars, results, &|array| !private.contains(&array))
        .filter(|part| !part.any(&|stmt| matches!(stmt, Stmt::Declare(var) if vars[*var].constant_length().is_none())))
}

impl Recurrence {
    /// Groups the scalars with the `recurring` ones that they are computed from. Fails with one that is not linear.
    pub fn find(body: &[Stmt], wanted: &VarSet, recurring: &VarSet, vars: &Variables) -> Result<Vec<Self>, VarId> {
        let mut groups: Vec<VarSet> = Vec::new();
        for &var in wanted {
            let mut group = VarSet::from([var]);
            loop {
                let (known, sources) = (group.len(), exposed(&part(body, &group, vars).ok_or(var)?));
                group.extend(&sources & recurring);
                let joined: Vec<_> = groups.extract_if(.., |other| !other.is_disjoint(&group)).collect();
                group.extend(joined.into_iter().flatten());
                if group.len() > MOST_VARIABLES {
                    return Err(var);
                } else if group.len() == known {
                    break;
                }
            }
            groups.push(group);
        }
        let checked = |group: VarSet| Self::of(body, &group, vars).ok_or_else(|| (&group & wanted).pop_first());
        groups
            .into_iter()
            .map(|group| checked(group).map_err(|var| var.expect("a group has a wanted scalar")))
            .collect()
    }

    fn of(body: &[Stmt], group: &VarSet, vars: &Variables) -> Option<Self> {
        let (part, ty) = (part(body, group, vars)?, vars[*group.first()?].ty);
        let is_alike = |own: Type| own.is_float() == ty.is_float() && (ty.is_float() || own.bytes() == ty.bytes());
        let moving = moving(&part, group);
        let is_moving = |expr: &Expr| expr.reads(&|var| moving.contains(&var));
        let is_linear = |stmt: &Stmt| match stmt {
            Stmt::Assign(_, value) => is_linear(value, ty, &is_moving),
            _ => !stmt.exprs().any(is_moving),
        };
        let computes = |node: &Expr| is_moving(node) && !matches!(node, Expr::Var(..) | Expr::Select(..));
        let only_copies = !part.any(&|stmt| stmt.exprs().any(|expr| expr.any(&computes)));
        let is_number = only_copies || group.iter().all(|&var| vars[var].ty != Type::Bool);
        (is_number && group.iter().all(|&var| is_alike(vars[var].ty)) && !part.any(&|stmt| !is_linear(stmt)))
            .then(|| Self { vars: group.iter().copied().collect(), only_copies })
    }

    pub fn map(&self, body: &[Stmt], vars: &mut Variables) -> Map {
        let (group, own) = (self.vars.iter().copied().collect(), vars[self.vars[0]].ty);
        let Some(mut body) = part(body, &group, vars) else { unreachable!("the verdict found this part") };
        let (ty, mut rows) = (working_type(own), BTreeMap::new());
        for var in moving(&body, &group) {
            rows.insert(var, self.row(&vars[var].name.clone(), ty, vars));
        }
        let mut start = Block::new();
        for (var, row) in &rows {
            let at = self.vars.iter().position(|own| own == var);
            let entry = |column| if Some(column) == at { Expr::int(ty, 1) } else { zero(ty) };
            start.extend(row.entries.iter().enumerate().map(|(column, &it)| Stmt::Assign(it, entry(column))));
            start.push(Stmt::Assign(row.sources, Expr::int(Type::U32, at.map_or(0, |at| 1 << at))));
        }
        let follower = Follower { rows, own, count: self.vars.len() };
        follower.block(&mut body, vars);
        Map { start, body, rows: self.vars.iter().map(|var| follower.rows[var].clone()).collect() }
    }

    fn row(&self, name: &str, ty: Type, vars: &mut Variables) -> Row {
        let mut roles: Vec<_> = self.vars.iter().map(|&var| format!("per_{}", vars[var].name)).collect();
        roles.push("term".into());
        let entries = roles.iter().map(|role| vars.scalar(format!("{name}_{role}"), ty)).collect();
        Row { entries, sources: vars.scalar(format!("{name}_sources"), Type::U32) }
    }
}

fn zero(ty: Type) -> Expr {
    crate::ir::Combiner::Add.identity(ty)
}

/// The group, and the scalars that are computed from it.
fn moving(part: &Block, group: &VarSet) -> VarSet {
    let mut moving = group.clone();
    loop {
        let known = moving.len();
        part.walk(&mut |stmt| match stmt {
            Stmt::Assign(var, value) if value.reads(&|read| moving.contains(&read)) => _ = moving.insert(*var),
            _ => {}
        });
        if moving.len() == known {
            return moving;
        }
    }
}

fn is_linear(expr: &Expr, ty: Type, is_moving: &dyn Fn(&Expr) -> bool) -> bool {
    let holds = |part: &Expr| is_linear(part, ty, is_moving);
    match expr {
        Expr::Var(..) => true,
        _ if !is_moving(expr) => true,
        Expr::Select(condition, a, b) => !is_moving(condition) && holds(a) && holds(b),
        _ => match Step::of(expr, ty, is_moving) {
            Some(Step::Same(a) | Step::Negated(a) | Step::Scaled(_, a, _)) => holds(a),
            Some(Step::Sum(_, a, b)) => holds(a) && holds(b),
            Some(Step::Fused(unfused)) => holds(&unfused),
            None => false,
        },
    }
}

/// Makes statements compute the rows of the moving scalars in place of their values.
struct Follower {
    rows: BTreeMap<VarId, Row>,
    own: Type,
    count: usize,
}

impl Follower {
    fn is_moving(&self, expr: &Expr) -> bool {
        expr.reads(&|var| self.rows.contains_key(&var))
    }

    fn block(&self, block: &mut Block, vars: &Variables) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().for_each(|inner| self.block(inner, vars));
            match (&stmt, stmt.target().and_then(|var| self.rows.get(&var))) {
                (Stmt::Assign(_, value), Some(row)) => {
                    // Each column reads only its own entries, so the order is free.
                    for (column, &entry) in row.entries.iter().enumerate() {
                        block.push(Stmt::Assign(entry, self.entry(value, column).unwrap_or(zero(vars[entry].ty))));
                    }
                    block.push(Stmt::Assign(row.sources, self.sources(value)));
                }
                (_, Some(_)) => {}
                _ => block.push(stmt),
            }
        }
    }

    fn entry(&self, expr: &Expr, column: usize) -> Option<Expr> {
        let (ty, entry) = (working_type(self.own), |part: &Expr| self.entry(part, column));
        match expr {
            _ if !self.is_moving(expr) => (column == self.count).then(|| expr.clone().cast(ty)),
            Expr::Var(var, _) => Some(Expr::Var(self.rows[var].entries[column], ty)),
            Expr::Select(condition, a, b) => {
                let [a, b] = [a, b].map(|side| entry(side).unwrap_or(zero(ty)));
                Some(Expr::clone(condition).select(a, b))
            }
            _ => match Step::of(expr, self.own, &|part| self.is_moving(part))? {
                Step::Same(inner) => entry(inner),
                Step::Fused(unfused) => entry(&unfused),
                Step::Negated(a) => entry(a).map(|it| -it),
                Step::Scaled(op, a, by) => entry(a).map(|it| scaled(op, it, by)),
                Step::Sum(op, a, b) => sum(op, entry(a), entry(b)),
            },
        }
    }

    fn sources(&self, expr: &Expr) -> Expr {
        let none = Expr::int(Type::U32, 0);
        match expr {
            _ if !self.is_moving(expr) => none,
            Expr::Var(var, _) => Expr::Var(self.rows[var].sources, Type::U32),
            Expr::Select(condition, a, b) => Expr::clone(condition).select(self.sources(a), self.sources(b)),
            _ => expr.operands().fold(none, |all, part| Expr::binary(BinaryOp::BitOr, all, self.sources(part))),
        }
    }
}
