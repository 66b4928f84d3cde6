//! Assignments, `++` and `--`.

use super::arithmetic::substitute;
use super::checker::{Checker, written};
use super::expression::Operand;
use super::places::{Place, Target};
use super::pointers::negated;
use super::transfer::Write;
use super::types::Kind;
use crate::diagnostics::{Checked, Span};
use crate::ir::{BinaryOp, Expr, Stmt, VarId, Visit};
use crate::syntax::ast::{self, ExprKind};

/// What an assignment does.
enum Change {
    Store(Operand),
    /// A pointer's index, and what is added to it.
    Move(Expr, Expr),
}

impl Checker<'_> {
    /// `target = value` or `target op= value`. With no value it is `++target` or `--target`.
    pub fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: &ast::Expr,
        value: Option<&ast::Expr>,
        span: Span,
    ) -> Checked<()> {
        let (place, change) = self.place_and_change(op, target, value, span)?;
        self.apply(&place, change, target.span)
    }

    fn apply(&mut self, place: &Place, change: Change, span: Span) -> Checked<()> {
        match change {
            Change::Store(value) => return self.store(place, value, Write::Later, span),
            Change::Move(index, by) => self.block.push(Stmt::write(index.clone(), index + by)),
        }
        Ok(())
    }

    pub fn assignment_value(
        &mut self,
        op: Option<BinaryOp>,
        target: &ast::Expr,
        value: Option<&ast::Expr>,
        span: Span,
    ) -> Checked<Operand> {
        let (place, change) = self.place_and_change(op, target, value, span)?;
        let is_scalar = matches!(place.only(), Some(Target::At(id, steps)) if steps.len() <= usize::from(self.objects[*id].home == super::objects::Home::Host));
        let value = match change {
            Change::Store(value) if matches!(*place.ty.kind, Kind::Scalar(_)) => {
                self.converted(value, &place.ty, span)?
            }
            _ => {
                let place = self.pinned_down(place, span);
                self.apply(&place, change, target.span)?;
                return self.rvalue(Operand::Place(place), target.span);
            }
        };
        let mut value = self.number(value, span)?;
        let reads_back = is_scalar && !matches!(value, Expr::Const(_));
        if !reads_back {
            value = self.saved("stored", value, span);
        }
        self.store(&place, Operand::Value(value.clone()), Write::Later, target.span)?;
        if reads_back { self.rvalue(Operand::Place(place), span) } else { Ok(Operand::Value(value)) }
    }

    pub fn postfix_value(&mut self, op: BinaryOp, target: &ast::Expr, span: Span) -> Checked<Operand> {
        let (place, change) = self.place_and_change(Some(op), target, None, span)?;
        let mut old = self.rvalue(Operand::Place(place.clone()), target.span)?;
        match (&change, &old) {
            (Change::Move(stepped, _), _) | (_, Operand::Value(stepped)) => {
                let name = stepped.variable().map_or("old".into(), |var| format!("old_{}", self.vars[var].name));
                let (stepped, var) = (stepped.clone(), self.temporary(&name, stepped.clone(), span));
                self.old_values.insert(var);
                old.exprs_mut().into_iter().filter(|it| **it == stepped).for_each(|it| *it = self.vars.read(var));
            }
            _ => {
                let copy = self.declare_object("old", place.ty.clone(), span)?;
                self.store(&copy, old, Write::First, span)?;
                old = self.rvalue(Operand::Place(copy), span)?;
            }
        }
        self.apply(&place, change, target.span).map(|()| old)
    }

    fn place_and_change(
        &mut self,
        op: Option<BinaryOp>,
        target: &ast::Expr,
        value: Option<&ast::Expr>,
        span: Span,
    ) -> Checked<(Place, Change)> {
        let place = self.operand(target).and_then(|operand| self.writable(operand, target.span));
        let is_pointer = place.as_ref().is_ok_and(|place| place.ty.pointee().is_some());
        let (op, value) = match value.map(|value| &*value.kind) {
            Some(ExprKind::Binary(moves @ (BinaryOp::Add | BinaryOp::Sub), own, by))
                if is_pointer && op.is_none() && own.as_name().is_some() && own.as_name() == target.as_name() =>
            {
                (Some(*moves), Some(by))
            }
            _ => (op, value),
        };
        let mark = self.block.len();
        self.context_name = target.as_name().map(ToString::to_string);
        let value = value.map_or(Ok(Operand::Value(Expr::i32(1))), |value| self.rvalue_of(value));
        self.context_name = None;
        let (mut kept, value) = (Operand::Place(place?), value?);
        self.preserve_operand(&mut kept, mark, span)?;
        let (Operand::Place(place), Some(op)) = (&kept, op) else {
            return self.writable(kept, target.span).map(|place| (place, Change::Store(value)));
        };
        if let (true, BinaryOp::Add | BinaryOp::Sub, Operand::Value(count)) = (is_pointer, op, &value) {
            let count = self.require_integer(count.clone(), span, "what is added to a pointer")?;
            if let Some((index, by)) =
                self.mover(place, &if op == BinaryOp::Sub { negated(count) } else { count }, span)?
            {
                return Ok((place.clone(), Change::Move(index, by)));
            }
        }
        let old = match self.rvalue(kept.clone(), target.span)? {
            Operand::Pointer(old) => Operand::Pointer(self.roaming(old)),
            old => old,
        };
        Ok((place.clone(), Change::Store(self.operation(op, old, value, span)?)))
    }

    pub fn writable(&mut self, operand: Operand, span: Span) -> Checked<Place> {
        match operand {
            Operand::Place(place) if place.ty.is_array() => {
                self.refuse(span, "an array cannot be assigned to", "assign to its elements, or to a pointer to it")
            }
            Operand::Place(place) if place.ty.is_const => self.require_writable(&place, span).map(|()| place),
            Operand::Place(place) => Ok(place),
            Operand::Value(Expr::Const(_)) => self.error(span, "this is a constant, so it cannot be written"),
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
