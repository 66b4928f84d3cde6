//! `assert`, `exit` and their kin. Where the arguments alone lead to one, the launcher refuses them.

use super::checker::Checker;
use crate::analysis::effects::{changed, escapes};
use crate::diagnostics::{Checked, Diagnostic, Span};
use crate::ir::{Block, Condition, Expr, Stmt, Type, VarId, Visit};
use crate::normalize::fold;
use std::collections::BTreeMap;

const LARGEST_CONDITION: usize = 512;

#[derive(Clone, Copy)]
pub struct Stop {
    failure: &'static str,
    /// Whether going on would give a wrong result. An assertion may be left out.
    is_vital: bool,
    span: Span,
}

/// What is known of the ways to a statement.
#[derive(Clone)]
struct Way {
    /// It holds whenever the statement runs.
    when: Expr,
    /// Whether the statement also runs whenever it holds.
    is_exact: bool,
    /// Whether the innermost test is part of it.
    ends_in_arguments: bool,
    values: BTreeMap<VarId, Expr>,
}

impl Checker<'_> {
    /// Marks a point that the program must not reach.
    pub fn stop(&mut self, failure: &'static str, is_vital: bool, span: Span) {
        let mark = self.add_local("stop", Type::Bool, Vec::new(), span);
        self.pass.stops.insert(mark, Stop { failure, is_vital, span });
        self.block.push(Stmt::Assign(mark, Expr::bool(true)));
    }

    /// Takes the marks out, and notes the conditions that avoid them.
    pub fn settle_stops(&mut self, body: &mut Block) -> Checked<()> {
        if !self.pass.stops.is_empty() {
            let way = Way { when: Expr::bool(true), is_exact: true, ends_in_arguments: true, values: BTreeMap::new() };
            self.follow(body, way);
        }
        self.log.is_clean()
    }

    fn in_arguments(&self, expr: &Expr, way: &Way) -> Option<Expr> {
        let mut expr = expr.clone();
        expr.rewrite(&mut |node| match node.variable().and_then(|var| way.values.get(&var)) {
            Some(value) => *node = value.clone(),
            None => fold(node),
        });
        let needs_device = |node: &Expr| match node {
            Expr::Var(var, _) => !self.vars[*var].is_parameter(),
            Expr::Math(function, ..) => !function.runs_on_host(),
            _ => matches!(node, Expr::Load(_)),
        };
        (!expr.any(&needs_device) && expr.node_count() + way.when.node_count() <= LARGEST_CONDITION).then_some(expr)
    }

    /// When the statements jump out, if the arguments tell.
    fn when_left(&self, stmts: &[Stmt], way: &Way) -> Option<Expr> {
        let mut way = way.clone();
        stmts.iter().try_fold(Expr::bool(false), |earlier, stmt| {
            let own = match stmt {
                _ if escapes(stmt.stmts()).is_empty() => Expr::bool(false),
                Stmt::Exit(_) => Expr::bool(true),
                Stmt::If(condition, then, otherwise) => {
                    let test = self.in_arguments(condition, &way)?;
                    test.clone().and(self.when_left(then, &way)?).or((!test).and(self.when_left(otherwise, &way)?))
                }
                _ => return None,
            };
            changed(stmt.stmts()).iter().for_each(|var| _ = way.values.remove(var));
            Some(earlier.or(own))
        })
    }

    fn follow(&mut self, block: &mut Block, mut way: Way) {
        for mut stmt in std::mem::take(block) {
            let left = self.when_left(stmt.stmts(), &way);
            let value = stmt.as_write().and_then(|(_, value)| self.in_arguments(value, &way));
            let (touched, mut inner) = (changed(stmt.stmts()), way.clone());
            match &mut stmt {
                Stmt::Assign(mark, _) if self.pass.stops.contains_key(mark) => {
                    self.settle(self.pass.stops[mark], &way);
                    continue;
                }
                Stmt::If(condition, then, otherwise) => {
                    let test = self.in_arguments(condition, &way);
                    (inner.is_exact, inner.ends_in_arguments) = (way.is_exact && test.is_some(), test.is_some());
                    let sides = [test.clone(), test.map(|test| !test)]
                        .map(|it| way.when.clone().and(it.unwrap_or(Expr::bool(true))));
                    for (side, when) in [then, otherwise].into_iter().zip(sides) {
                        self.follow(side, Way { when, ..inner.clone() });
                    }
                }
                Stmt::While { body, .. } => {
                    inner.values.retain(|var, _| !touched.contains(var));
                    self.follow(body, Way { is_exact: false, ..inner });
                }
                _ => stmt.blocks_mut().for_each(|body| self.follow(body, inner.clone())),
            }
            way.values.retain(|var, _| !touched.contains(var));
            way.values.extend(stmt.target().zip(value).filter(|(var, _)| !self.vars[*var].is_array()));
            match left {
                Some(left) => way.when = way.when.and(!left),
                None => (way.is_exact, way.ends_in_arguments) = (false, false),
            }
            let is_empty = matches!(&stmt, Stmt::If(_, then, otherwise) if then.is_empty() && otherwise.is_empty());
            block.extend((!is_empty).then_some(stmt));
        }
    }

    fn settle(&mut self, Stop { failure, is_vital, span }: Stop, way: &Way) {
        if way.when.is_false() {
            return;
        }
        if (way.is_exact || (is_vital && way.ends_in_arguments)) && !(is_vital && way.when.is_true()) {
            self.pass.conditions.push(Condition { holds: !way.when.clone(), span, failure });
        } else if is_vital {
            let error =
                Diagnostic::error(format!("{failure} here, and the arguments alone do not tell whether it gets here"));
            self.log.error(error.label(span, "").help("store a status in an array parameter, and `return`"));
        } else {
            self.warn(span, "this `assert` is not checked, since it is not about the arguments alone; define NDEBUG to silence this");
        }
    }
}
