//! Redoes unsigned index arithmetic in signed integers where it does not wrap, so that it can be analysed.

use super::Assumption;
use crate::analysis::assure::Assurance;
use crate::analysis::context::Context;
use crate::analysis::effects::unsure_divisor;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, LoopId, Type, UnaryOp};

/// A larger constant suggests a hash, which wraps on purpose.
const LARGEST_FACTOR: i128 = 1 << 20;

pub struct Unwrapper<'a> {
    pub context: &'a Context,
    pub source: Option<LoopId>,
    pub assumptions: &'a mut Vec<Assumption>,
}

fn wraps(ty: Type) -> bool {
    matches!(ty, Type::U32 | Type::U64)
}

/// An `I64` that equals the expression modulo the size of its type.
pub fn congruent(expr: &Expr, context: &Context) -> Expr {
    use BinaryOp::*;
    let is_hash = |side: &Expr| congruent(side, context).as_int().is_some_and(|value| value.abs() > LARGEST_FACTOR);
    match expr {
        Expr::Const(value) if expr.ty() == Type::U32 => Expr::Const(value.cast(Type::I32).cast(Type::I64)),
        _ if !wraps(expr.ty()) => expr.widened(),
        Expr::Binary(Mul, a, b) if [a, b].iter().any(|side| side.as_int().is_some() && is_hash(side)) => expr.widened(),
        Expr::Binary(op @ (Add | Sub | Mul), a, b) => Expr::binary(*op, congruent(a, context), congruent(b, context)),
        Expr::Unary(UnaryOp::Neg, a) => -congruent(a, context),
        Expr::Binary(op @ (Div | Rem | Min | Max), a, b) => match (proved(a, context), proved(b, context)) {
            (Some(a), Some(b)) => Expr::binary(*op, a, b),
            _ => expr.widened(),
        },
        Expr::Cast(_, inner) if inner.ty().is_signed_integer() => inner.widened(),
        Expr::Cast(ty, inner) if wraps(inner.ty()) && inner.ty().bytes() > ty.bytes() => congruent(inner, context),
        Expr::Cast(_, inner) if wraps(inner.ty()) => proved(inner, context).unwrap_or_else(|| expr.widened()),
        _ => expr.widened(),
    }
}

/// An `I64` that surely equals the unsigned expression.
pub fn proved(expr: &Expr, context: &Context) -> Option<Expr> {
    let signed = congruent(expr, context);
    let fits =
        |poly: Poly| if expr.ty() == Type::U64 { context.implies(&poly) } else { context.fits(&poly, expr.ty()) };
    fits(Poly::of(&signed)).then_some(signed)
}

impl Unwrapper<'_> {
    /// Makes sure that `poly >= 0` here, by a proof or a condition on the arguments.
    pub fn secure(&mut self, poly: &Poly, may_overstate: bool, meaning: &'static str) -> bool {
        let condition = match self.context.assure(poly) {
            Assurance::Proved => return true,
            Assurance::Exactly(condition) => condition,
            Assurance::AtLeast(condition) if may_overstate => condition,
            _ => return false,
        };
        let is_possible = !condition.is_false();
        if is_possible {
            self.assume(condition, meaning, false);
        }
        is_possible
    }

    /// Makes sure that the arguments lead to no division by zero, whose result a proof could not trust.
    pub fn secure_divisions(&mut self, expr: &Expr) {
        expr.walk_unconditional(&mut |node| {
            let Some(divisor) = unsure_divisor(node).filter(|_| self.context.is_given(node)) else { return };
            let is_safe = divisor.clone().differs(0);
            if !self.context.proves(&is_safe) {
                let (is_skipped, is_otherwise_reached) = self.context.when_skipped();
                self.assume(is_safe.or(is_skipped), "a division must be defined", is_otherwise_reached);
            }
        });
    }

    fn assume(&mut self, condition: Expr, meaning: &'static str, is_vital: bool) {
        match self.assumptions.iter_mut().find(|known| known.condition == condition) {
            Some(known) => known.is_vital |= is_vital,
            None => self.assumptions.push(Assumption { source: self.source, condition, meaning, is_vital }),
        }
    }

    /// Makes sure that the polynomial is a value of the type.
    pub fn secure_fit(&mut self, poly: &Poly, ty: Type, may_overstate: bool) -> bool {
        let (known, meaning) = (self.assumptions.len(), "an index must not wrap around");
        let (low, high) = ty.range();
        let fits = self.context.fits(poly, ty)
            || (self.secure(&(poly.clone() - low), may_overstate, meaning)
                && (ty == Type::U64 || self.secure(&(-poly.clone() + high), true, meaning)));
        if !fits {
            self.assumptions.truncate(known);
        }
        fits
    }

    /// A signed expression with the value of a loop's bound.
    pub fn bound(&mut self, expr: &Expr) -> Option<Expr> {
        if !wraps(expr.ty()) {
            return Some(expr.clone());
        }
        let signed = congruent(expr, self.context);
        if self.secure_fit(&Poly::of(&signed), expr.ty(), true) {
            return Some(signed);
        }
        (expr.ty() == Type::U32).then(|| expr.widened())
    }

    pub fn subscript(&mut self, subscript: &mut Expr) {
        if let Some(exact) = self.without_conversions(subscript) {
            *subscript = exact;
        }
    }

    /// A term of a subscript as an `I64`, if that frees it of some unsigned arithmetic or conversion.
    fn without_conversions(&mut self, term: &Expr) -> Option<Expr> {
        match term {
            // Any other value than the congruent one is out of range either way.
            _ if term.ty() == Type::U64 => Some(congruent(term, self.context)),
            _ if term.ty() == Type::U32 => self.if_it_fits(congruent(term, self.context), Type::U32),
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) => {
                match [a, b].map(|side| self.without_conversions(side)) {
                    [None, None] => None,
                    [left, right] => Some(Expr::binary(
                        *op,
                        left.unwrap_or_else(|| a.widened()),
                        right.unwrap_or_else(|| b.widened()),
                    )),
                }
            }
            Expr::Cast(Type::I64, inner) if inner.ty().is_integer() => self.without_conversions(inner),
            Expr::Cast(Type::I32, inner) if inner.ty().is_integer() && inner.ty().bytes() >= 4 && !inner.has_load() => {
                self.if_it_fits(congruent(inner, self.context), Type::I32)
            }
            _ => None,
        }
    }

    fn if_it_fits(&mut self, signed: Expr, ty: Type) -> Option<Expr> {
        self.secure_fit(&Poly::of(&signed), ty, false).then_some(signed)
    }
}

/// Compares as signed, when both sides surely keep their value.
pub fn comparison(node: &mut Expr, context: &Context) {
    if let Expr::Binary(op, a, b) = node
        && op.is_comparison()
        && wraps(a.ty())
        && !a.has_load()
        && !b.has_load()
        && [&a, &b].iter().any(|side| side.reads(&|var| context.loops.iter().any(|counted| counted.counter == var)))
        && let (Some(a), Some(b)) = (proved(a, context), proved(b, context))
    {
        *node = Expr::binary(*op, a, b);
    }
}
