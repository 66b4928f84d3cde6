//! Statements, and the scopes that jumps leave.

use super::checker::{Checker, reachable};
use super::expression::Operand;
use super::transfer::Write;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Block, Expr, Label, Stmt, Visit};
use crate::syntax::ast::{self, StmtKind};

/// `if`, with a constant condition or an empty side folded away.
pub fn branch(condition: Expr, then: Block, otherwise: Block) -> Block {
    match condition.as_int() {
        _ if otherwise.is_empty() => Stmt::when(condition, then),
        _ if then.is_empty() => Stmt::when(!condition, otherwise),
        Some(0) => otherwise,
        Some(_) => then,
        None => vec![Stmt::If(condition, then, otherwise)],
    }
}

/// The body in a scope, if anything still leaves it once the exits that would come to its end anyway are gone.
pub fn scope(label: Label, mut body: Block) -> Block {
    drop_final_exits(label, &mut body);
    if body.any(&|stmt| matches!(stmt, Stmt::Exit(target) if *target == label)) {
        vec![Stmt::Scope(label, body)]
    } else {
        body
    }
}

fn drop_final_exits(label: Label, block: &mut Block) {
    match block.pop() {
        Some(Stmt::Exit(target)) if target == label => drop_final_exits(label, block),
        Some(Stmt::If(condition, mut then, mut otherwise)) => {
            drop_final_exits(label, &mut then);
            drop_final_exits(label, &mut otherwise);
            block.extend(branch(condition, then, otherwise));
        }
        other => block.extend(other),
    }
}

impl Checker<'_> {
    /// Goes on after an error, so that one run reports several.
    pub fn statements(&mut self, stmts: &[ast::Stmt]) -> Checked<()> {
        let label_of =
            |stmt: &'_ ast::Stmt| if let StmtKind::Label(name) = &*stmt.kind { Some(name.text.clone()) } else { None };
        for name in stmts.iter().filter_map(label_of) {
            self.frame.labels.insert(name, self.vars.label());
        }
        let start = self.block.len();
        stmts.iter().try_for_each(|stmt| {
            // All that may jump to a label goes into a scope that ends there.
            if let Some(label) = label_of(stmt).and_then(|name| self.frame.labels.remove(&name)) {
                self.spend((self.block.len() - start) / 8, stmt.span)?;
                let first = self.block[start..].iter().position(|it| it.any(&|inner| *inner == Stmt::Exit(label)));
                let skipped = self.block.split_off(first.map_or(self.block.len(), |first| start + first));
                self.block.extend(scope(label, reachable(skipped)));
            }
            self.statement(stmt).or_else(|_| self.log.may_go_on())
        })
    }

    pub fn statement(&mut self, stmt: &ast::Stmt) -> Checked<()> {
        self.nested(stmt.span, |this| this.statement_of_kind(&stmt.kind, stmt.span))
    }

    fn statement_of_kind(&mut self, kind: &StmtKind, span: Span) -> Checked<()> {
        match kind {
            StmtKind::Empty | StmtKind::Label(_) => Ok(()),
            StmtKind::Goto(name) => match name.as_ref().and_then(|name| self.frame.labels.get(&name.text)) {
                Some(&label) => self.jump(Some(label), span, ""),
                None => self.refuse(
                    span,
                    "a `goto` can only jump forward, to a label in a block around it",
                    "write a loop for a jump backward, or set a flag that the loops test",
                ),
            },
            StmtKind::Expr(expr) => self.effect(expr),
            StmtKind::Declaration(declaration) => self.declaration(declaration),
            StmtKind::StaticAssert(test) => match self.integer_constant(test, "a static assertion")? {
                0 => self.error(test.span, "this static assertion fails"),
                _ => Ok(()),
            },
            StmtKind::Block(stmts) => self.in_scope(|this| this.statements(stmts)),
            StmtKind::If(condition, then, otherwise) => {
                let condition = self.condition(condition);
                let then = self.block_of(|this| this.statement(then));
                let otherwise = self.block_of(|this| otherwise.iter().try_for_each(|stmt| this.statement(stmt)));
                self.block.extend(branch(condition?, then?, otherwise?));
                Ok(())
            }
            StmtKind::Loop(written) => self.in_scope(|this| this.repetition(written)),
            StmtKind::Switch(selector, body) => self.in_scope(|this| this.switch(selector, body)),
            StmtKind::Case(_) => self.error(span, "this label must stand directly inside the braces of a `switch`"),
            StmtKind::Break => self.jump(self.context.break_to, span, "`break` is outside any loop or `switch`"),
            StmtKind::Continue => self.jump(self.context.continue_to, span, "`continue` is outside any loop"),
            StmtKind::Return(value) => self.leave_function(value.as_ref(), span),
        }
    }

    fn jump(&mut self, target: Option<Label>, span: Span, otherwise: &str) -> Checked<()> {
        let Some(label) = target else { return self.error(span, otherwise) };
        self.block.push(Stmt::Exit(label));
        Ok(())
    }

    fn leave_function(&mut self, value: Option<&ast::Expr>, span: Span) -> Checked<()> {
        match (self.frame.result.clone(), value) {
            (Some(result), Some(value)) => self.with_late_steps(|this| {
                let operand = this.operand(value)?;
                this.store(&result, operand, Write::Result, value.span)
            })?,
            (Some(_), None) => return self.error(span, "this function must return a value"),
            (None, Some(value)) if !matches!(self.operand(value)?, Operand::Void) => {
                return self.refuse(span, "a `void` function returns no value", "store it in an array parameter");
            }
            (None, _) => {}
        }
        self.jump(self.frame.return_to, span, "`return` is outside any function")
    }
}
