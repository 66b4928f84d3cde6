//! Integer expressions as polynomials, so that equal values look equal.

use crate::effort;
use crate::ir::{BinaryOp, Expr, For, Intrinsic, Stmt, Type, UnaryOp, VarId};
use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

/// Larger polynomials stay opaque, which bounds the work and keeps all coefficients far from overflow.
const MOST_TERMS: usize = 64;
const LARGEST_COEFFICIENT: u128 = 1 << 65;

/// A sorted product of atoms: expressions that are not sums or products themselves.
pub type Monomial = Vec<Expr>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly {
    /// No coefficient is 0.
    terms: BTreeMap<Monomial, i128>,
}

impl Poly {
    pub fn constant(value: i128) -> Self {
        Self::term(Vec::new(), value)
    }

    pub fn atom(expr: Expr) -> Self {
        Self::term(vec![expr], 1)
    }

    pub fn term(monomial: Monomial, coefficient: i128) -> Self {
        Self { terms: (coefficient != 0).then_some((monomial, coefficient)).into_iter().collect() }
    }

    /// The value of an integer expression. Arithmetic that may wrap is an atom.
    pub fn of(expr: &Expr) -> Self {
        let expanded = match expr {
            Expr::Const(value) => value.as_int().map(Self::constant),
            Expr::Cast(ty, inner) if ty.holds(inner.ty()) || *ty == Type::Size => Some(Self::of(inner)),
            Expr::Intrinsic(Intrinsic::Fitting, _, value) => Some(Self::of(&value[0])),
            Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), a, b) => narrowed(*op, a, b).map(Self::atom),
            _ if expr.ty().is_signed_integer() => Self::before_wrapping(expr),
            _ => None,
        };
        expanded.unwrap_or_else(|| {
            effort::spend(2 * expr.node_count());
            Self::atom(expr.clone())
        })
    }

    /// The mathematical result of a sum, a difference or a product.
    pub fn before_wrapping(expr: &Expr) -> Option<Self> {
        let result = match expr {
            Expr::Unary(UnaryOp::Neg, a) => -Self::of(a),
            Expr::Binary(BinaryOp::Add, a, b) => Self::of(a) + Self::of(b),
            Expr::Binary(BinaryOp::Sub, a, b) => Self::of(a) - Self::of(b),
            Expr::Binary(BinaryOp::Mul, a, b) => Self::of(a) * Self::of(b),
            _ => return None,
        };
        let is_small = result.terms.values().all(|value| value.unsigned_abs() < LARGEST_COEFFICIENT);
        (is_small && result.terms.len() <= MOST_TERMS).then_some(result)
    }

    /// How far a loop's counter may move from its start, plus 1. With a step of 1 this is the number of iterations.
    pub fn span(counted: &For) -> Self {
        (Self::of(&counted.limit) - Self::of(&counted.start)) * counted.direction() + i128::from(counted.inclusive)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.terms.iter().map(|(monomial, &coefficient)| (monomial, coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Expr> {
        self.terms.keys().flatten()
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn constant_term(&self) -> i128 {
        self.terms.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.keys().all(Vec::is_empty).then(|| self.constant_term())
    }

    pub fn as_atom(&self) -> Option<&Expr> {
        self.atoms().next().filter(|&atom| *self == Self::atom(atom.clone()))
    }

    pub fn degree(&self) -> usize {
        self.terms.keys().map(Vec::len).max().unwrap_or(0)
    }

    /// Whether a part of it may come near the ends of 64 bits.
    pub fn is_wide(&self) -> bool {
        self.constant_term().unsigned_abs() >= 1 << 61 || self.atoms().any(|atom| atom.ty().bytes() == 8)
    }

    pub fn reads(&self, test: &impl Fn(VarId) -> bool) -> bool {
        self.atoms().any(|atom| atom.reads(test))
    }

    pub fn mentions(&self, var: VarId) -> bool {
        self.reads(&|read| read == var)
    }

    /// The terms that pass the test.
    pub fn filtered(&self, keep: impl Fn(&Monomial, i128) -> bool) -> Self {
        Self { terms: self.terms().filter(|&(m, c)| keep(m, c)).map(|(m, c)| (m.clone(), c)).collect() }
    }

    /// `(coefficient, rest)` with `self = coefficient × atom + rest`, if neither of them contains the atom.
    pub fn linear_in(&self, atom: &Expr) -> Option<(Self, Self)> {
        let (coefficient, rest) = self.divided_by(&Self::atom(atom.clone()));
        let contains = |poly: &Self| poly.atoms().any(|other| other.any(&|node| node == atom));
        (!contains(&coefficient) && !contains(&rest)).then_some((coefficient, rest))
    }

    /// `(quotient, remainder)`, where the divisor's leading term divides no term of the remainder.
    pub fn divided_by(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut remainder) = (Self::default(), self.clone());
        // Graded, then lexicographic: an order that multiplication keeps, so the loop ends.
        let Some((lead, factor)) = divisor.terms().max_by_key(|&(monomial, _)| (monomial.len(), monomial)) else {
            return (quotient, remainder);
        };
        for _ in 0..4 * MOST_TERMS {
            let step = remainder
                .terms()
                .filter(|(_, value)| value % factor == 0)
                .find_map(|(monomial, value)| Some(Self::term(without(monomial, lead)?, value / factor)));
            let Some(step) = step else { break };
            remainder = remainder - step.clone() * divisor.clone();
            quotient = quotient + step;
        }
        (quotient, remainder)
    }

    /// The polynomial with each atom replaced.
    pub fn map_atoms(&self, replace: &impl Fn(&Expr) -> Self) -> Self {
        let product = |(monomial, value): (&Monomial, i128)| {
            monomial.iter().fold(Self::constant(value), |product, atom| product * replace(atom))
        };
        self.terms().map(product).fold(Self::default(), Add::add)
    }

    /// The polynomial with `value` in place of a scalar, inside atoms too.
    pub fn with_value(&self, var: VarId, value: &Self) -> Self {
        self.map_atoms(&|atom| match atom {
            Expr::Var(read, _) if *read == var => value.clone(),
            _ if !atom.mentions(var) => Self::atom(atom.clone()),
            _ => {
                let mut atom = atom.clone();
                atom.rewrite(&mut |node| {
                    if matches!(node, Expr::Var(read, _) if *read == var) {
                        *node =
                            value.to_expr(if node.ty() == Type::I32 { Type::I32 } else { Type::I64 }).cast(node.ty());
                    }
                });
                Self::of(&atom)
            }
        })
    }

    /// An expression of type `I32`, `I64` or `Size`.
    pub fn to_expr(&self, ty: Type) -> Expr {
        let convert = |atom: &Expr| match ty {
            Type::Size => atom.sized(),
            Type::I64 => atom.widened(),
            _ => atom.clone().cast(ty),
        };
        let mut terms: Vec<_> = self.terms().collect();
        terms.sort_by_key(|&(monomial, value)| (value < 0, monomial.is_empty()));
        terms.into_iter().fold(Expr::int(ty, 0), |sum, (monomial, value)| {
            let product =
                Expr::product(ty, [Expr::int(ty, value.abs())].into_iter().chain(monomial.iter().map(convert)));
            match (value < 0, sum.as_int()) {
                (true, Some(0)) => -product,
                (true, _) => sum - product,
                (false, _) => sum + product,
            }
        })
    }

    /// `self >= 0` as a comparison with no negative term on either side.
    pub fn not_negative(&self, ty: Type) -> Expr {
        // Wrapping brings in constants that no type holds. Whatever can be computed at all is above their negative.
        if self.constant_term() > i64::MAX.into() {
            return (self.clone() - self.constant_term()).to_expr(ty).at_least(-i64::MAX as i128);
        }
        let (above, below) = (self.filtered(|_, value| value > 0), -self.filtered(|_, value| value < 0));
        if below.constant_term() == 1 && below.degree() > 0 {
            (below - 1).to_expr(ty).below(above.to_expr(ty))
        } else if below.degree() == 0 {
            above.to_expr(ty).at_least(below.to_expr(ty))
        } else {
            below.to_expr(ty).at_most(above.to_expr(ty))
        }
    }
}

pub fn constant_trips(counted: &For) -> Option<i128> {
    Poly::span(counted).as_constant()?;
    trips(counted, Type::I64).as_int()
}

/// Whether the loop may have more iterations than this.
pub fn may_exceed(counted: &For, most: i128) -> bool {
    constant_trips(counted).is_none_or(|count| count > most)
}

/// The same for any statement, which need not be a loop, or one that counts.
pub fn is_loop_over(stmt: &Stmt, most: i128) -> bool {
    if let Stmt::For(counted) = stmt { may_exceed(counted, most) } else { stmt.is_loop() }
}

/// How many iterations a loop has, as an `I64` or a `Size`.
pub fn trips(counted: &For, ty: Type) -> Expr {
    let (step, none) = (Poly::of(&counted.step).to_expr(ty).greatest(1), Expr::int(ty, 0));
    if !is_far(counted) || (counted.start.ty() == Type::U64 && ty == Type::Size) {
        return Poly::span(counted).to_expr(ty).greatest(0).div_ceil(step);
    }
    let count = match (step.as_int(), ty) {
        (Some(1), Type::I64) if counted.start.ty() == ty => Poly::span(counted).to_expr(ty).fitting(ty),
        (Some(1), _) | (_, Type::Size) => distance(counted).cast(ty).div_ceil(step),
        _ => ((distance(counted) - 1) / step.cast(Type::U64) + 1).cast(ty),
    };
    counted.is_entered().select(count, none)
}

/// How many iterations come before the present one, as an `I64`.
pub fn position(counted: &For) -> Expr {
    let moved = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
    let (moved, step) = (moved.to_expr(Type::I64), counted.step.widened());
    match step.as_int() {
        _ if !is_far(counted) => moved / step,
        Some(1) => moved.fitting(Type::I64),
        _ => (moved.modular(Type::U64) / step.cast(Type::U64)).cast(Type::I64),
    }
}

/// Whether a loop may start so far from 0 that subtracting its ends overflows, or that a `Size` cannot hold them.
pub fn is_far(counted: &For) -> bool {
    counted.start.ty() == Type::U64 || (Poly::of(&counted.start).is_wide() && Poly::span(counted).is_wide())
}

/// [`Poly::span`] as a `U64`, for a loop that is entered.
pub fn distance(counted: &For) -> Expr {
    let [start, limit] = [&counted.start, &counted.limit].map(|end| end.clone().cast(Type::U64));
    (if counted.descending { start - limit } else { limit - start }) + i32::from(counted.inclusive)
}

/// A quotient of two `int` variables that has been widened, as it was before. So `n / parts` is one atom everywhere.
fn narrowed(op: BinaryOp, a: &Expr, b: &Expr) -> Option<Expr> {
    let is_widened =
        |it: &Expr| matches!(it, Expr::Cast(Type::I64, inner) if matches!(**inner, Expr::Var(_, Type::I32)));
    (is_widened(a) && is_widened(b)).then(|| Expr::binary(op, a.uncast().clone(), b.uncast().clone()))
}

fn without(monomial: &Monomial, factors: &Monomial) -> Option<Monomial> {
    let mut rest = monomial.clone();
    for factor in factors {
        rest.remove(rest.iter().position(|atom| atom == factor)?);
    }
    Some(rest)
}

impl From<i128> for Poly {
    fn from(value: i128) -> Self {
        Self::constant(value)
    }
}

impl<R: Into<Poly>> Add<R> for Poly {
    type Output = Self;

    fn add(mut self, other: R) -> Self {
        for (monomial, value) in other.into().terms {
            let sum = self.terms.remove(&monomial).unwrap_or(0).saturating_add(value);
            if sum != 0 {
                self.terms.insert(monomial, sum);
            }
        }
        self
    }
}

impl<R: Into<Poly>> Sub<R> for Poly {
    type Output = Self;

    fn sub(self, other: R) -> Self {
        self.add(-other.into())
    }
}

impl Neg for Poly {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.terms.values_mut().for_each(|value| *value = value.saturating_neg());
        self
    }
}

impl<R: Into<Poly>> Mul<R> for Poly {
    type Output = Self;

    fn mul(self, other: R) -> Self {
        let other = other.into();
        let products = self.terms().flat_map(|left| other.terms().map(move |right| (left, right)));
        products.fold(Self::default(), |sum, ((a, x), (b, y))| {
            effort::spend(a.iter().chain(b).map(|atom| 8 * atom.node_count()).sum());
            let mut monomial = [a.as_slice(), b].concat();
            monomial.sort();
            sum.add(Self::term(monomial, x.saturating_mul(y)))
        })
    }
}
