//! The greatest value of a polynomial over a nest's iterations, with symbolic sizes and strides.
//!
//! Counters are eliminated from the innermost outwards, each at the end of its range that its coefficient favours.

use super::context::Context;
use super::effects::{VarSet, read_by};
use super::poly::{Poly, is_far};
use crate::ir::{BinaryOp, Expr, For, Type, VarId};

pub struct Extreme {
    /// An upper bound that mentions none of the eliminated counters.
    pub bound: Poly,
    /// The counters' values that give it, innermost first, each in terms of the outer ones.
    point: Vec<(VarId, Poly)>,
    /// Whether the bound is the polynomial's value at that point.
    is_tight: bool,
}

impl Context {
    /// Eliminates the counters of the loops from `depth` inwards.
    pub fn greatest(&self, poly: &Poly, depth: usize) -> Option<Extreme> {
        let mut extreme = Extreme { bound: poly.clone(), point: Vec::new(), is_tight: true };
        let mut limits = self.inequalities();
        for (at, counted) in self.loops.iter().enumerate().skip(depth).rev() {
            let counter = counted.counter_value();
            if extreme.bound.linear_in(&counter).is_none() {
                extreme.bound = self.loosened(&extreme.bound, counted.counter)?;
                extreme.is_tight = false;
            }
            let (coefficient, rest) = extreme.bound.linear_in(&counter)?;
            let is_inner = |var| self.loops[at..].iter().any(|inner| inner.counter == var);
            limits.retain(|limit| !limit.reads(&|var| var != counted.counter && is_inner(var)));
            let [low, high] = self.range(counted, &limits, at);
            let is_box = |poly: &Poly| !poly.reads(&|var| self.loops.iter().any(|outer| outer.counter == var));
            let (value, term) = if self.is_not_negative(&coefficient) {
                (high.clone(), None)
            } else if self.is_not_negative(&-coefficient.clone()) {
                (low.clone(), None)
            } else {
                let [at_low, at_high] = [&low, &high].map(|end| (coefficient.clone() * end.clone()).to_expr(Type::I64));
                let end = coefficient.not_negative(Type::I64).select(high.to_expr(Type::I64), low.to_expr(Type::I64));
                (
                    Poly::of(&end),
                    [&coefficient, &low, &high].into_iter().all(is_box).then(|| Poly::of(&at_high.greatest(at_low))),
                )
            };
            limits.push(high - low);
            extreme.bound = rest + term.unwrap_or_else(|| coefficient * value.clone());
            extreme.point.push((counted.counter, value));
        }
        Some(extreme)
    }

    /// An upper bound in the arguments alone, where other scalars only say which part of a loop runs.
    pub fn greatest_given(&self, poly: &Poly) -> Option<Poly> {
        let scalars: VarSet = poly.atoms().flat_map(read_by).filter(|&var| !self.is_argument(var)).collect();
        let without = |poly: Poly, var: VarId| {
            let poly = self.loosened(&poly, var)?;
            let Some(scalar) = poly.atoms().find(|atom| atom.mentions(var)) else { return Some(poly) };
            let (coefficient, rest) = poly.linear_in(scalar)?;
            (self.implies(&Poly::atom(scalar.clone())) && self.is_not_negative(&-coefficient)).then_some(rest)
        };
        scalars.into_iter().try_fold(poly.clone(), without).filter(|bound| self.is_given_poly(bound))
    }

    /// Whether `poly >= 0` here, products included.
    pub fn is_not_negative(&self, poly: &Poly) -> bool {
        let is_factor_positive = |atom: &Expr| self.implies(&Poly::atom(atom.clone()));
        self.implies(poly)
            || (poly.degree() > 1 && poly.terms().all(|(_, value)| value > 0) && poly.atoms().all(is_factor_positive))
    }

    /// The conditions that say `poly >= 0`.
    fn inequalities(&self) -> Vec<Poly> {
        let sides = |condition: &Expr| match condition {
            Expr::Binary(op, a, b) if op.is_comparison() && a.ty().is_integer() => {
                let gap = Poly::of(b) - Poly::of(a);
                match op {
                    BinaryOp::Lt => vec![gap - 1],
                    BinaryOp::Le => vec![gap],
                    BinaryOp::Gt => vec![-gap - 1],
                    BinaryOp::Ge => vec![-gap],
                    BinaryOp::Eq => vec![gap.clone(), -gap],
                    _ => [gap.clone() - 1, -gap - 1].into_iter().filter(|side| self.implies(side)).collect(),
                }
            }
            _ => Vec::new(),
        };
        self.conditions.iter().flat_map(|condition| sides(condition)).collect()
    }

    /// The least and the greatest value of a counter, narrowed by the inequalities that are surely tighter.
    fn range(&self, counted: &For, limits: &[Poly], depth: usize) -> [Poly; 2] {
        let (first, reach) = (Poly::of(&counted.start), Poly::span(counted) - 1);
        let has_unit_step = counted.step.as_int() == Some(1);
        let is_outer = |var| self.loops[..depth].iter().any(|outer| outer.counter == var);
        let moved = if has_unit_step || reach.reads(&is_outer) || counted.step.reads(&is_outer) {
            reach
        } else {
            let step = Poly::of(&counted.step);
            Poly::of(&(reach.to_expr(Type::I64) / step.to_expr(Type::I64).greatest(1))) * step
        };
        let last = first.clone() + moved * counted.direction();
        let [mut low, mut high] = if counted.descending { [last, first] } else { [first, last] };
        let is_known = |atom: &Expr| self.is_given(atom) || matches!(atom, Expr::Var(var, _) if is_outer(*var));
        for (sign, rest) in limits.iter().filter_map(|limit| limit.linear_in(&counted.counter_value())) {
            match sign.as_constant() {
                _ if !rest.atoms().all(is_known) => {}
                Some(1) if self.implies(&(-rest.clone() - low.clone())) => low = -rest,
                Some(-1) if self.implies(&(high.clone() - rest.clone())) => high = rest,
                _ => {}
            }
        }
        [low, high]
    }

    /// An upper bound in which the counter is inside no atom.
    fn loosened(&self, poly: &Poly, counter: VarId) -> Option<Poly> {
        let hides = |atom: &Expr| atom.mentions(counter) && !matches!(atom, Expr::Var(..));
        let Some(atom) = poly.atoms().find(|atom| hides(atom)) else { return Some(poly.clone()) };
        let (coefficient, rest) = poly.divided_by(&Poly::atom(atom.clone()));
        let sign = [1, -1].into_iter().find(|&sign| self.is_not_negative(&(coefficient.clone() * sign)))?;
        let with = |value: Poly| self.loosened(&(rest.clone() + coefficient.clone() * value), counter);
        match atom {
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) if (*op == BinaryOp::Min) == (sign == 1) => {
                // Either side bounds it. Prefer the one that cancels the counter.
                let bounds = [a, b].into_iter().filter_map(|side| with(Poly::of(side)));
                bounds.min_by_key(|bound| (bound.mentions(counter), bound.degree()))
            }
            Expr::Binary(BinaryOp::Rem, a, b) if !b.mentions(counter) && self.implies(&(Poly::of(b) - 1)) => {
                let is_positive = self.implies(&Poly::of(a));
                with(if sign == -1 && is_positive { Poly::default() } else { (Poly::of(b) - 1) * sign })
            }
            Expr::Binary(BinaryOp::BitAnd, _, mask) => {
                with(Poly::constant(mask.as_int().filter(|&m| m >= 0)? * sign.max(0)))
            }
            Expr::Binary(BinaryOp::Div | BinaryOp::Shr, a, b)
                if b.as_int().is_some_and(|by| by > 0) && a.ty().is_signed_integer() =>
            {
                let depth = self.loops.iter().position(|counted| counted.counter == counter)?;
                let dividend = (self.greatest(&(Poly::of(a) * sign), depth)?.bound * sign).to_expr(Type::I64);
                let Expr::Binary(op, ..) = atom else { return None };
                with(Poly::of(&Expr::binary(*op, dividend, Expr::int(Type::I64, b.as_int()?))))
            }
            _ => None,
        }
    }

    /// The condition on the arguments under which this point is reached, if the extreme is then reached too.
    /// It computes in `ty`.
    pub fn when_reached(&self, extreme: &Extreme, ty: Type) -> Option<Expr> {
        let at_point = |poly: Poly| extreme.point.iter().fold(poly, |poly, (var, value)| poly.with_value(*var, value));
        let mut reached = Vec::new();
        let is_counter = |var| self.loops.iter().any(|counted| counted.counter == var);
        let is_box = !self.loops.iter().any(|counted| counted.header_reads(&is_counter))
            && self.conditions.iter().all(|condition| self.is_given(condition));
        for counted in &self.loops {
            let moved = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
            if is_box && is_far(counted) && counted.limit.ty() != Type::U64 {
                reached.push(counted.is_entered());
            } else if is_box {
                reached.push((Poly::span(counted) - 1).not_negative(ty));
            } else if counted.step.as_int() == Some(1) {
                let sides = [Poly::span(counted) - 1 - moved.clone(), moved];
                reached.extend(sides.map(|side| at_point(side).not_negative(ty)));
            } else {
                return None;
            }
        }
        for condition in &self.conditions {
            let mut condition = Expr::clone(condition);
            for (var, value) in &extreme.point {
                let ty = self.loops.iter().find(|counted| counted.counter == *var)?.start.ty();
                condition =
                    condition.with_value(*var, &value.to_expr(if ty == Type::I32 { ty } else { Type::I64 }).cast(ty));
            }
            // `x == n - 1` at the last `x` would draw a C++ compiler's warning.
            condition.rewrite(&mut |node| {
                if let Expr::Binary(op, a, b) = node {
                    *node = Expr::binary(*op, Expr::clone(a), Expr::clone(b));
                }
            });
            reached.push(condition);
        }
        reached.dedup();
        let is_usable = self.is_exact && extreme.is_tight && reached.iter().all(|part| self.is_given(part));
        (is_usable && (is_box || reached.iter().all(|part| self.proves(part)))).then(|| Expr::all(reached))
    }
}
