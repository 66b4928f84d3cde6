//! `#if` and its kin.

use super::define::macro_name;
use super::{Outcome, Preprocessor};
use crate::diagnostics::{Diagnostic, Span};
use crate::ir::{BinaryOp, Type, Value};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::parse::parse_condition;
use crate::syntax::standard;
use crate::syntax::token::{Kind, Token};

/// An `#if` whose `#endif` is still to come.
pub(super) struct Conditional {
    pub span: Span,
    pub is_active: bool,
    /// Whether no later branch may become active.
    is_decided: bool,
    has_else: bool,
}

impl Preprocessor<'_> {
    pub(super) fn conditional(&mut self, directive: &Token, operand: &[Token]) -> Outcome<()> {
        let (span, current) = (directive.span, self.open_files.len() - 1);
        let misplaced = |place| Diagnostic::error(format!("`#{}` {place}", directive.text)).label(span, "");
        let file = &mut self.open_files[current];
        let mut open = match directive.text.starts_with("if") {
            true => Conditional { span, is_active: false, is_decided: file.is_skipping(), has_else: false },
            false => file.conditionals.pop().ok_or_else(|| misplaced("has no `#if` before it"))?,
        };
        let holds = match &*directive.text {
            "endif" => return Ok(()),
            _ if open.has_else => Err(misplaced("follows the `#else`")),
            _ if open.is_decided => Ok(false),
            "else" => Ok(true),
            "if" | "elif" => self.holds(directive, operand),
            test => macro_name(directive, operand).map(|name| self.is_defined(name) != test.ends_with("ndef")),
        };
        open.is_active = holds == Ok(true);
        open.is_decided |= holds != Ok(false);
        open.has_else |= directive.is("else");
        self.open_files[current].conditionals.push(open);
        holds.map(drop)
    }

    pub(super) fn is_defined(&mut self, name: &Token) -> bool {
        if self.macros.contains_key(&name.text)
            || self.without_values.contains(&*name.text)
            || name.is_any(&["__LINE__", "__FILE__", "__COUNTER__"])
        {
            return true;
        }
        let standard_name = if name.is("bool") && !self.undefined.contains("bool") { "true" } else { &name.text };
        let Some(constant) = self.standard_constant(standard_name) else { return false };
        // Here gcc would take the other branch.
        if !self.includes.built_in_headers.contains(constant.header) {
            let message = format!("`{}` counts as defined, since <{}> is built in", name.text, constant.header);
            let help = format!("include the header, or write `#undef {}` first to give it your own value", name.text);
            self.log.warn(Diagnostic::warning(message).label(name.span, "").help(help));
        }
        true
    }

    fn holds(&mut self, directive: &Token, operand: &[Token]) -> Outcome<bool> {
        let mut tokens = self.expand_line(operand, true)?;
        for word in tokens.iter_mut().filter(|token| token.kind == Kind::Word) {
            if self.without_values.contains(&*word.text) {
                let error = Diagnostic::error(format!("gcc defines `{}`, and loopc lacks its value", word.text));
                return Err(error.label(word.span, "").help("`#undef` it, or `#define` it as gcc does"));
            }
            if self.standard_constant(&word.text).is_none() {
                *word = word.replaced(Kind::Number, "0");
            }
        }
        if tokens.is_empty() {
            return Err(Diagnostic::error(format!("`#{}` needs a condition", directive.text)).label(directive.span, ""));
        }
        Ok(evaluate(&parse_condition(&tokens)?, true)?.is_true())
    }
}

/// Computes in 64 bits. An operand that is not `is_live` counts for its type alone.
fn evaluate(expr: &Expr, is_live: bool) -> Outcome<Value> {
    let refuse = |message: &str| Diagnostic::error(message).label(expr.span, "");
    let common = |a: Value, b: Value| if a.ty() == Type::U64 { Type::U64 } else { b.ty() };
    let value = match &*expr.kind {
        ExprKind::Constant(value) => Some(*value),
        ExprKind::Name(name) => standard::constant(name).map(|constant| constant.value),
        ExprKind::Plus(operand) => Some(evaluate(operand, is_live)?),
        ExprKind::Unary(op, operand) => Some(evaluate(operand, is_live)?.unary(*op)),
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
            let left = evaluate(left, is_live)?;
            let decides = left.is_true() == (*op == BinaryOp::Or);
            let right = evaluate(right, is_live && !decides)?;
            Some(if decides { left } else { right }.cast(Type::Bool))
        }
        ExprKind::Binary(op, left, right) => {
            let (left, right) = (evaluate(left, is_live)?, evaluate(right, is_live)?);
            let ty = if matches!(op, BinaryOp::Shl | BinaryOp::Shr) { left.ty() } else { common(left, right) };
            let result = left.cast(ty).binary(*op, right.cast(ty)).or((!is_live).then_some(left.cast(ty)));
            Some(result.ok_or_else(|| refuse("division by zero in `#if`"))?)
        }
        ExprKind::Conditional(condition, a, b) => {
            let takes_first = evaluate(condition, is_live)?.is_true();
            let (a, b) = (evaluate(a, is_live && takes_first)?, evaluate(b, is_live && !takes_first)?);
            Some(if takes_first { a } else { b }.cast(common(a, b)))
        }
        _ => None,
    };
    match value.map(|value| (value, value.ty())) {
        Some((value, Type::U32 | Type::U64)) => Ok(value.cast(Type::U64)),
        Some((value, ty)) if ty.is_integer() => Ok(value.cast(Type::I64)),
        _ => Err(refuse("`#if` can compute only with integers and macros")),
    }
}
