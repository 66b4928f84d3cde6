//! Which of a function's variables nothing reads after a region. Names are taken as spelled, so a doubt counts as a read.

use crate::diagnostics::Span;
use crate::syntax::Unit;
use crate::syntax::ast::{Expr, ExprKind, Loop, Stmt, StmtKind};

/// What may run after a statement, one for each statement around it.
#[derive(Clone, Copy)]
pub enum Later<'a> {
    Rest(&'a [Stmt]),
    Again(&'a Loop),
}

pub fn mentions(unit: &Unit, span: Span, name: &str) -> bool {
    unit.words(span).any(|(word, _)| **word == *name)
}

/// Whether a pointer may lead to the variable, which is no array and no struct.
pub fn is_addressed(unit: &Unit, function: Span, name: &str) -> bool {
    let words: Vec<&str> = unit
        .words(function)
        .map(|(word, _)| &**word)
        .filter(|word| !matches!(*word, "(" | "__real__" | "__imag__"))
        .collect();
    let is_operand = |word: &str| word == "]" || word.starts_with(|c: char| c.is_ascii_digit());
    words.windows(4).any(|it| !is_operand(it[0]) && it[1] == "&" && it[2] == name && !matches!(it[3], "[" | "->"))
}

pub fn is_dead(unit: &Unit, function: Span, later: &[Later], name: &str) -> bool {
    let flow = Flow { unit, name };
    let is_read = |later: &Later| match later {
        Later::Rest(stmts) => flow.sequence(stmts) == First::Read,
        Later::Again(repeated) => flow.repeats_read(repeated),
    };
    !mentions(unit, function, "goto") && !is_addressed(unit, function, name) && !later.iter().any(is_read)
}

/// What some code does first with the variable.
#[derive(Clone, Copy, PartialEq)]
enum First {
    /// Perhaps.
    Read,
    /// On every way that reaches its end.
    Write,
    Neither,
}

struct Flow<'a> {
    unit: &'a Unit,
    name: &'a str,
}

impl Flow<'_> {
    fn any_use(&self, span: Span) -> First {
        if mentions(self.unit, span, self.name) { First::Read } else { First::Neither }
    }

    fn expr(&self, expr: &Expr) -> First {
        match &*expr.kind {
            ExprKind::Assign(None, target, value) if target.as_name().is_some_and(|it| **it == *self.name) => {
                if self.any_use(value.span) == First::Read { First::Read } else { First::Write }
            }
            ExprKind::Comma(first, second) => {
                Some(self.expr(first)).filter(|&it| it != First::Neither).unwrap_or_else(|| self.expr(second))
            }
            _ => self.any_use(expr.span),
        }
    }

    fn sequence(&self, stmts: &[Stmt]) -> First {
        let all = stmts.first().zip(stmts.last()).map(|(first, last)| first.span.to(last.span));
        match all.filter(|&all| mentions(self.unit, all, "case") || mentions(self.unit, all, "default")) {
            // A label may be reached without the write before it.
            Some(_) if stmts.iter().any(|stmt| self.stmt(stmt) == First::Read) => First::Read,
            Some(_) => First::Neither,
            None => stmts.iter().map(|stmt| self.stmt(stmt)).find(|&it| it != First::Neither).unwrap_or(First::Neither),
        }
    }

    fn repeats_read(&self, Loop { head, body, .. }: &Loop) -> bool {
        head.condition.iter().chain(&head.step).any(|it| self.expr(it) == First::Read) || self.stmt(body) == First::Read
    }

    fn stmt(&self, stmt: &Stmt) -> First {
        match &*stmt.kind {
            StmtKind::Expr(expr) => self.expr(expr),
            StmtKind::Block(stmts) => self.sequence(stmts),
            StmtKind::If(test, then, otherwise) => {
                match [
                    self.any_use(test.span),
                    self.stmt(then),
                    otherwise.as_ref().map_or(First::Neither, |it| self.stmt(it)),
                ] {
                    all if all.contains(&First::Read) => First::Read,
                    [_, First::Write, First::Write] => First::Write,
                    _ => First::Neither,
                }
            }
            StmtKind::Loop(repeated) => match repeated.head.start.as_ref().map_or(First::Neither, |it| self.stmt(it)) {
                First::Neither if self.repeats_read(repeated) => First::Read,
                First::Write if mentions(self.unit, stmt.span, "case") => self.any_use(stmt.span),
                first => first,
            },
            _ => self.any_use(stmt.span),
        }
    }
}
