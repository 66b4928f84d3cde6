//! `switch`, as a chain of `if` and `else`.
//!
//! Sections that fall through into one another form one arm. In it, the earlier sections are nested in an `if` in
//! front of the last. So all tests come before any section runs, and no jump is needed but `break`.

use super::checker::{Checker, Context, reachable};
use super::statement::{branch, scope};
use crate::diagnostics::{Checked, Diagnostic, Span};
use crate::ir::{Block, Expr, Stmt, Type, Value};
use crate::limits;
use crate::syntax::ast::{self, StmtKind};
use std::collections::HashMap;

/// Labels, and the code that they lead to.
#[derive(Default)]
struct Arm {
    /// The least and the greatest value of each label.
    values: Vec<(Value, Value)>,
    is_default: bool,
    body: Block,
}

impl Arm {
    fn matches(&self, selector: &Expr) -> Expr {
        Expr::any_of(self.values.iter().map(|&(low, high)| match low == high {
            true => selector.clone().equals(Expr::Const(low)),
            false => selector.clone().at_least(Expr::Const(low)).and(selector.clone().at_most(Expr::Const(high))),
        }))
    }

    fn falling_into(mut self, next: Self, selector: &Expr) -> Self {
        let enters_here = if next.is_default { self.matches(selector) } else { !next.matches(selector) };
        let mut body = Stmt::when(enters_here, self.body);
        body.extend(next.body);
        self.values.extend(next.values);
        Self { values: self.values, is_default: self.is_default || next.is_default, body }
    }
}

impl Checker<'_> {
    pub fn switch(&mut self, written: &ast::Expr, body: &[ast::Stmt]) -> Checked<()> {
        let selector =
            self.value(written).and_then(|value| self.require_integer(value, written.span, "a `switch`'s value"));
        let selector = selector.map(|value| self.saved("selector", value, written.span));

        let depth = self.context.depth + body.iter().filter(|stmt| matches!(*stmt.kind, StmtKind::Case(_))).count();
        self.within_limit(limits::TREE_DEPTH, depth, written.span)?;
        let end = self.vars.label();
        let ty = selector.as_ref().map_or(Type::I64, Expr::ty);
        let sections =
            self.with_context(Context { depth, break_to: Some(end), ..self.context }, |this| this.sections(body, ty));
        let (selector, sections) = (selector?, sections?);

        let mut arms = Vec::<Arm>::new();
        for section in sections {
            let section = Arm { body: reachable(section.body), ..section };
            let arm = match arms.pop_if(|last| !matches!(last.body.last(), Some(Stmt::Exit(_)))) {
                Some(last) => last.falling_into(section, &selector),
                None => section,
            };
            arms.push(arm);
        }
        let default = arms.iter().position(|arm| arm.is_default).map(|at| arms.remove(at).body).unwrap_or_default();
        let chain = arms.into_iter().rfold(default, |others, arm| branch(arm.matches(&selector), arm.body, others));
        self.block.extend(scope(end, chain));
        Ok(())
    }

    /// Cuts the body at its labels. What it declares is declared in front, since later sections see it too.
    fn sections(&mut self, body: &[ast::Stmt], ty: Type) -> Checked<Vec<Arm>> {
        let mut sections = Vec::<Arm>::new();
        let mut seen = HashMap::<Option<(Value, Value)>, Span>::new();
        for stmt in body {
            let StmtKind::Case(label) = &*stmt.kind else {
                let mut block = self.block_of(|this| this.statements(std::slice::from_ref(stmt)))?;
                if matches!(*stmt.kind, StmtKind::Declaration(_)) {
                    self.hoist_declarations(&mut block, stmt.span)?;
                }
                sections.last_mut().into_iter().for_each(|section| section.body.append(&mut block));
                continue;
            };
            let mut constant = |value| self.integer_constant(value, "a `case`").map(|value| Value::int(ty, value));
            let value = label
                .as_ref()
                .map(|(low, high)| Ok((constant(low)?, constant(high.as_ref().unwrap_or(low))?)))
                .transpose()?;
            if let Some(first) = seen.insert(value, stmt.span) {
                let error = Diagnostic::error("this `switch` has the same label twice");
                self.log.error(error.label(stmt.span, "again here").label(first, "first here"));
            }
            let mut section = sections.pop_if(|last| last.body.is_empty()).unwrap_or_default();
            section.is_default |= value.is_none();
            section.values.extend(value);
            sections.push(section);
        }
        Ok(sections)
    }

    fn hoist_declarations(&mut self, block: &mut Block, span: Span) -> Checked<()> {
        for declaration in block.extract_if(.., |stmt| matches!(stmt, Stmt::Declare(_))) {
            if declaration.target().is_some_and(|var| self.vars[var].constant_length().is_none()) {
                return self.refuse(
                    span,
                    "a `switch` could jump past this array of variable size",
                    "put its case in braces",
                );
            }
            self.block.push(declaration);
        }
        Ok(())
    }
}
