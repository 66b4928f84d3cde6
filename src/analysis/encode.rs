//! Turns conditions on program values into formulas for the solver.
//!
//! Every atom and every product of atoms is an unknown. Division, remainders, minima, selections and wrapping are
//! tied to their operands. Whatever cannot be expressed is left free, so a formula admits all that can happen.

use super::poly::{Monomial, Poly};
use super::solver::{Formula, Linear, Unknown};
use crate::ir::{BinaryOp, Expr, For, MathFn, Type, UnaryOp};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Encoder<'a> {
    unknowns: BTreeMap<Monomial, Unknown>,
    /// What each unknown stands for. A helper of the encoding stands for nothing.
    meanings: Vec<Option<Monomial>>,
    definitions: Vec<Formula>,
    /// Atoms whose values are given, and need no definition.
    given: Option<&'a dyn Fn(&Expr) -> bool>,
    counters: Vec<Expr>,
    /// Whether something was left free that is neither given nor a counter.
    pub is_approximate: bool,
    /// Whether a calculation such as `i ^ j` was left free to take any value of a wide type.
    pub has_opaque_term: bool,
    /// Whether to state the ranges of `int` and `long`, which only proofs about wrapping need.
    pub states_wide_ranges: bool,
}

impl<'a> Encoder<'a> {
    pub fn with_given(given: &'a dyn Fn(&Expr) -> bool) -> Self {
        Self { given: Some(given), ..Self::default() }
    }

    pub fn meaning(&self, unknown: Unknown) -> Option<&Monomial> {
        self.meanings[unknown].as_ref()
    }

    /// The products that have been met so far.
    pub fn products(&self) -> Vec<Monomial> {
        self.unknowns.keys().filter(|monomial| monomial.len() > 1).cloned().collect()
    }

    /// The parts, together with the definitions of all that they mention.
    pub fn finish(&self, parts: Vec<Formula>) -> Formula {
        Formula::All(self.definitions.iter().cloned().chain(parts).collect())
    }

    fn helper(&mut self) -> Linear {
        self.meanings.push(None);
        Linear::unknown(self.meanings.len() - 1)
    }

    pub fn unknown(&mut self, monomial: &Monomial) -> Unknown {
        if let Some(&unknown) = self.unknowns.get(monomial) {
            return unknown;
        }
        let unknown = self.meanings.len();
        self.meanings.push(Some(monomial.clone()));
        self.unknowns.insert(monomial.clone(), unknown);
        if !self.given.is_some_and(|given| monomial.iter().all(given)) {
            match monomial.as_slice() {
                [atom] => self.define(atom),
                [a, b] if a == b => {
                    self.is_approximate = true;
                    let (square, root) = (Poly::term(monomial.clone(), 1), Poly::atom(a.clone()));
                    let above_root = self.between(-square.clone(), &root, square);
                    self.definitions.push(above_root);
                }
                _ => self.is_approximate = true,
            }
        }
        unknown
    }

    fn linear(&mut self, poly: &Poly) -> Option<Linear> {
        let mut sum = Linear::default();
        for (monomial, value) in poly.terms() {
            let term = if monomial.is_empty() { Linear::constant(1) } else { Linear::unknown(self.unknown(monomial)) };
            sum = sum.plus(value, &term).ok()?;
        }
        Some(sum)
    }

    fn or_free(&mut self, formula: Option<Formula>) -> Formula {
        self.is_approximate |= formula.is_none();
        formula.unwrap_or(Formula::TRUE)
    }

    pub fn not_negative(&mut self, poly: Poly) -> Formula {
        let formula = self.linear(&poly).map(Formula::NotNegative);
        self.or_free(formula)
    }

    pub fn zero(&mut self, poly: Poly) -> Formula {
        let formula = self.linear(&poly).map(Formula::Zero);
        self.or_free(formula)
    }

    fn between(&mut self, low: impl Into<Poly>, value: &Poly, high: impl Into<Poly>) -> Formula {
        Formula::All(vec![self.not_negative(value.clone() - low), self.not_negative(-value.clone() + high)])
    }

    /// `poly` is a multiple of `modulus`.
    fn multiple(&mut self, poly: Poly, modulus: i128) -> Formula {
        let times = self.helper();
        let formula = self.linear(&poly).and_then(|linear| linear.plus(-modulus, &times).ok()).map(Formula::Zero);
        self.or_free(formula)
    }

    /// The counter has one of the loop's values.
    pub fn iteration(&mut self, counted: &For) -> Formula {
        self.counters.push(counted.counter_value());
        let moved = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
        let mut parts = vec![self.between(0, &moved, Poly::span(counted) - 1)];
        match counted.step.as_int() {
            Some(1) => {}
            Some(step) => parts.push(self.multiple(moved, step)),
            None => {
                self.is_approximate = true;
                parts.push(self.not_negative(Poly::of(&counted.step) - 1));
            }
        }
        Formula::All(parts)
    }

    /// The condition has the given truth value.
    pub fn condition(&mut self, condition: &Expr, holds: bool) -> Formula {
        match condition {
            Expr::Const(value) if value.is_true() == holds => Formula::TRUE,
            Expr::Const(_) => Formula::FALSE,
            Expr::Unary(UnaryOp::Not, inner) => self.condition(inner, !holds),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let parts = vec![self.condition(a, holds), self.condition(b, holds)];
                if (*op == BinaryOp::And) == holds { Formula::All(parts) } else { Formula::Any(parts) }
            }
            Expr::Binary(op, a, b) if op.is_comparison() && a.ty().is_integer() => {
                let gap = Poly::of(b) - Poly::of(a);
                match if holds { *op } else { op.negated() } {
                    BinaryOp::Lt => self.not_negative(gap - 1),
                    BinaryOp::Le => self.not_negative(gap),
                    BinaryOp::Gt => self.not_negative(-gap - 1),
                    BinaryOp::Ge => self.not_negative(-gap),
                    BinaryOp::Eq => self.zero(gap),
                    _ => Formula::Any(vec![self.not_negative(gap.clone() - 1), self.not_negative(-gap - 1)]),
                }
            }
            Expr::Var(..) | Expr::Load(_) => self.zero(Poly::of(condition) - i128::from(holds)),
            _ => self.or_free(None),
        }
    }

    fn define(&mut self, atom: &Expr) {
        let (this, ty) = (Poly::atom(atom.clone()), atom.ty());
        let is_stored = matches!(atom, Expr::Var(..) | Expr::Load(_));
        let is_wide = ty.is_signed_integer() && ty.bytes() >= 4;
        if !is_wide || matches!(atom, Expr::Cast(..)) || (is_stored && self.states_wide_ranges) {
            let range = self.between(ty.range().0, &this, ty.range().1);
            self.definitions.push(range);
        }
        if !self.counters.contains(atom) {
            let definition = self.definition(atom, this);
            self.has_opaque_term |= definition.is_none() && !is_stored && ty.bytes() >= 4;
            let definition = self.or_free(definition);
            self.definitions.push(definition);
        }
    }

    fn definition(&mut self, atom: &Expr, this: Poly) -> Option<Formula> {
        use Formula::{All, Any};
        let modulus = 1i128 << atom.ty().bits();
        Some(match atom {
            _ if atom.ty() == Type::Bool => return None,
            Expr::Cast(_, inner) if inner.ty().is_integer() => self.multiple(Poly::of(inner) - this, modulus),
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let sign = if *op == BinaryOp::Min { 1 } else { -1 };
                let gaps = [a, b].map(|operand| (Poly::of(operand) - this.clone()) * sign);
                let reached = Any(gaps.iter().map(|gap| self.zero(gap.clone())).collect());
                All(gaps.into_iter().map(|gap| self.not_negative(gap)).chain([reached]).collect())
            }
            Expr::Select(condition, a, b) => {
                let mut case = |holds, value: &Expr| {
                    All(vec![self.condition(condition, holds), self.zero(Poly::of(value) - this.clone())])
                };
                Any(vec![case(true, a), case(false, b)])
            }
            Expr::Math(MathFn::Abs, _, arguments) if !arguments[0].has_load() => {
                let value = Poly::of(&arguments[0]);
                let reached = Any(vec![self.zero(this.clone() - value.clone()), self.zero(this.clone() + value)]);
                All(vec![self.not_negative(this), reached])
            }
            Expr::Binary(op, a, b) => return self.binary_definition(atom, this, *op, Poly::of(a), Poly::of(b)),
            Expr::Unary(UnaryOp::Neg, _) if !atom.ty().is_signed_integer() => {
                self.multiple(Poly::before_wrapping(atom)? - this, modulus)
            }
            _ => return None,
        })
    }

    fn binary_definition(&mut self, atom: &Expr, this: Poly, op: BinaryOp, a: Poly, b: Poly) -> Option<Formula> {
        use Formula::{All, Any};
        let bits = i128::from(atom.ty().bits());
        Some(match (op, b.as_constant()) {
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, _) if !atom.ty().is_signed_integer() => {
                self.multiple(Poly::before_wrapping(atom)? - this, 1 << bits)
            }
            (BinaryOp::Div, Some(by @ 1..)) => self.remainder_of(&a, &(a.clone() - this * by), by),
            (BinaryOp::Rem, Some(by @ 1..)) => All(vec![self.remainder_of(&a, &this, by), self.multiple(a - this, by)]),
            (BinaryOp::Shr, Some(by)) if (0..bits).contains(&by) => {
                self.between(0, &(a - this * (1 << by)), (1 << by) - 1)
            }
            (BinaryOp::Shl, Some(by)) if (0..bits).contains(&by) && !atom.ty().is_signed_integer() => {
                self.multiple(a * (1 << by) - this, 1 << bits)
            }
            (BinaryOp::BitAnd, Some(mask @ 0..)) if mask & (mask + 1) == 0 => {
                All(vec![self.between(0, &this, mask), self.multiple(a - this, mask + 1)])
            }
            (BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor, Some(bit @ 1..)) if bit & (bit - 1) == 0 => {
                let results = match op {
                    BinaryOp::BitAnd => [0.into(), bit.into()],
                    BinaryOp::BitOr => [a.clone() + bit, a.clone()],
                    _ => [a.clone() + bit, a.clone() - bit],
                };
                self.by_bit(&a, bit, results.map(|result| result - this.clone()))?
            }
            (BinaryOp::BitAnd, Some(mask @ 0..)) => {
                self.is_approximate = true;
                self.between(0, &this, mask)
            }
            (BinaryOp::Rem, None) => {
                self.is_approximate = true;
                let top = b.clone() - 1;
                Any(vec![
                    self.not_negative(-b.clone()),
                    All(vec![self.between(0, &a, top.clone()), self.zero(this.clone() - a.clone())]),
                    All(vec![self.not_negative(a.clone() - b.clone() * 2), self.between(0, &this, top.clone())]),
                    All(vec![
                        self.between(b.clone(), &a, b.clone() + top.clone()),
                        self.zero(this.clone() - a.clone() + b),
                    ]),
                    All(vec![self.not_negative(-a - 1), self.between(-top, &this, 0)]),
                ])
            }
            _ => return None,
        })
    }

    /// The first polynomial is 0 if the value has this bit clear, and otherwise the second is.
    fn by_bit(&mut self, value: &Poly, bit: i128, [if_clear, if_set]: [Poly; 2]) -> Option<Formula> {
        let higher_bits = self.helper();
        let low_bits = self.linear(value)?.plus(-2 * bit, &higher_bits).ok()?;
        let mut case = |least: i128, zero: Poly| {
            let above = low_bits.clone().offset(-least);
            let below = above.times(-1).ok()?.offset(bit - 1);
            Some(Formula::All(vec![Formula::NotNegative(above), Formula::NotNegative(below), self.zero(zero)]))
        };
        Some(Formula::Any(vec![case(0, if_clear)?, case(bit, if_set)?]))
    }

    /// C's remainder is smaller than the divisor and has the sign of the dividend.
    fn remainder_of(&mut self, dividend: &Poly, remainder: &Poly, divisor: i128) -> Formula {
        Formula::Any(vec![
            Formula::All(vec![self.not_negative(dividend.clone()), self.between(0, remainder, divisor - 1)]),
            Formula::All(vec![self.not_negative(-dividend.clone() - 1), self.between(1 - divisor, remainder, 0)]),
        ])
    }
}
