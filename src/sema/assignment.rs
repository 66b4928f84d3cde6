//! Assignments, `++` and `--`.

use super::arithmetic::{convert, substitute};
use super::checker::{Checker, written};
use super::expression::Operand;
use crate::diagnostics::{Checked, Diagnostic, Span};
use crate::ir::{BinaryOp, Expr, Stmt, VarId, Visit};
use crate::syntax::ast;

impl Checker<'_> {
    /// `target = value` or `target op= value`. With no value it is `++target` or `--target`.
    pub fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: &ast::Expr,
        value: Option<&ast::Expr>,
        span: Span,
    ) -> Checked<()> {
        let (place, value) = self.place_and_new_value(op, target, value, span)?;
        self.block.push(Stmt::write(place, value));
        Ok(())
    }

    pub fn assignment_value(
        &mut self,
        op: Option<BinaryOp>,
        target: &ast::Expr,
        value: Option<&ast::Expr>,
        span: Span,
    ) -> Checked<Expr> {
        let (place, mut value) = self.place_and_new_value(op, target, value, span)?;
        let result = match (&place, &value) {
            (Expr::Var(..), value) if !matches!(value, Expr::Const(_)) => place.clone(),
            _ => {
                value = self.saved("stored", value, span);
                value.clone()
            }
        };
        self.block.push(Stmt::write(place, value));
        Ok(result)
    }

    pub fn postfix_value(&mut self, op: BinaryOp, target: &ast::Expr, span: Span) -> Checked<Expr> {
        let (place, value) = self.place_and_new_value(Some(op), target, None, span)?;
        let name = place.variable().map(|var| format!("old_{}", self.vars[var].name)).unwrap_or_default();
        let old = self.temporary(&name, place.clone(), span);
        self.old_values.insert(old);
        self.block.push(Stmt::write(place, value));
        Ok(self.vars.read(old))
    }

    fn place_and_new_value(
        &mut self,
        op: Option<BinaryOp>,
        target: &ast::Expr,
        value: Option<&ast::Expr>,
        span: Span,
    ) -> Checked<(Expr, Expr)> {
        let place = self.operand(target).and_then(|operand| match operand {
            Operand::Array(view) if op.is_some() && view.is_pointer => self.refuse_pointer_arithmetic(&view, span),
            operand => self.writable(operand, target.span),
        });
        let mark = self.block.len();
        let value = match value {
            // After an error in the target, a pointer on the right is no news.
            Some(value) => {
                self.operand(value).and_then(|operand| place.clone().and_then(|_| self.number(operand, value.span)))
            }
            None => Ok(Expr::i32(1)),
        };
        let (mut target, value) = (Operand::Place { place: place?, is_const: false }, value?);
        self.preserve_operand(&mut target, mark, span)?;
        let place = self.number(target, span)?;
        let value = match op {
            Some(op) => self.binary(op, place.clone(), value, span)?,
            None => value,
        };
        let value = convert(value, place.ty());
        Ok((place, value))
    }

    pub fn writable(&mut self, operand: Operand, span: Span) -> Checked<Expr> {
        match operand {
            Operand::Place { place, is_const: false } => Ok(place),
            Operand::Place { place, .. } => match place.variable().map(|var| &self.vars[var]) {
                Some(variable) => {
                    let error =
                        Diagnostic::error(format!("`{}` is `const` here, so it cannot be written", variable.name));
                    self.fail(error.label(span, "").label(variable.span, "declared here"))
                }
                None => self.error(span, "this is a constant, so it cannot be written"),
            },
            Operand::Array(_) => {
                let advice =
                    "assign to its elements. To swap two buffers, keep both in one array and write `A[t % 2][i]`";
                self.refuse(span, "an array or a pointer cannot be assigned to", advice)
            }
            _ => self.error(span, "only a variable or an element can be assigned to"),
        }
    }

    /// Runs `check`, whose values end with it, and then does each postfix step last where that saves its temporary.
    pub fn with_late_steps(&mut self, check: impl FnOnce(&mut Self) -> Checked<()>) -> Checked<()> {
        const LONGEST: usize = 32;
        let mark = self.block.len();
        check(self)?;
        if self.block.len() - mark > LONGEST {
            return Ok(());
        }
        for at in (mark..self.block.len()).rev() {
            let Some((old, place, rest)) = self.postfix_step(&self.block[at..]) else { continue };
            if rest.iter().any(|stmt| stmt.blocks().next().is_some()) {
                continue;
            }
            let changed = written(rest);
            let mut is_read = false;
            rest.walk_exprs(&mut |node| is_read |= node.variable() == place.variable());
            if is_read || place.reads(&|var| changed.contains(&var)) || place.operands().any(Expr::has_load) {
                continue;
            }
            let place = place.clone();
            self.block.drain(at..at + 2);
            self.block[at..].rotate_left(1);
            self.block[at..].rewrite_exprs(&mut |node| substitute(node, &|var| (var == old).then(|| place.clone())));
        }
        Ok(())
    }

    /// Matches `old = place; place += 1;` at the start, and gives `old`, the place and the statements that follow.
    pub fn postfix_step<'b>(&self, block: &'b [Stmt]) -> Option<(VarId, &'b Expr, &'b [Stmt])> {
        match block {
            [Stmt::Declare(old), Stmt::Assign(_, place), step, rest @ ..]
                if self.old_values.contains(old) && step.target() == place.variable() =>
            {
                Some((*old, place, rest))
            }
            _ => None,
        }
    }
}
