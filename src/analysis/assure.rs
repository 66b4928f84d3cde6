//! How to be sure that a polynomial stays in a range: by a proof, or by a condition on the arguments.

use super::context::{Context, avoiding};
use super::effects::VarSet;
use super::encode::Encoder;
use super::poly::{Poly, distance, is_far};
use crate::ir::{Expr, Type};

pub enum Assurance {
    Proved,
    /// It holds everywhere if and only if this condition on the arguments does.
    Exactly(Expr),
    /// It holds everywhere if this condition on the arguments does.
    AtLeast(Expr),
    Unknown,
}

impl Context {
    /// Whether `0 <= subscript < length`, taking a flattened subscript apart along the factors of the length.
    pub fn is_inside(&self, subscript: &Poly, length: &Poly) -> bool {
        let is_own_counter = self.loops.iter().any(|counted| {
            *subscript == Poly::of(&counted.counter_value())
                && !counted.descending
                && counted.start.as_int() == Some(0)
                && Poly::span(counted) == *length
        });
        if is_own_counter || (self.implies(subscript) && self.implies(&(length.clone() - 1 - subscript.clone()))) {
            return true;
        }
        let moving = subscript.atoms().filter(|atom| !self.is_given(atom));
        let strides = moving.map(|atom| subscript.divided_by(&Poly::atom(atom.clone())).0);
        let is_padding = |rest: Poly| rest.is_zero() || self.implies(&rest);
        let mut strides: Vec<_> = strides.filter(|it| it.degree() > 0 && is_padding(length.divided_by(it).1)).collect();
        strides.sort_by_key(Poly::degree);
        let Some(stride) = strides.first() else { return false };
        let ((row, column), rows) = (subscript.divided_by(stride), length.divided_by(stride).0);
        let fitting = [0, 1].into_iter().find(|&shift| {
            let column = column.clone() + stride.clone() * shift;
            self.implies(&column) && self.implies(&(stride.clone() - 1 - column))
        });
        fitting.is_some_and(|shift| self.is_inside(&(row - shift), &rows))
    }

    /// When this point is reached at all, and the greatest value that the polynomial then takes.
    pub(super) fn greatest_reached(&self, poly: &Poly) -> Option<(Expr, Poly)> {
        let extreme = self.greatest(poly, 0).filter(|extreme| self.is_given_poly(&extreme.bound))?;
        Some((self.when_reached(&extreme, Type::Size)?, extreme.bound))
    }

    /// Whether the subscript really takes, at this point, values as small and as great as any that it has at `wider`.
    pub fn reaches_ends_of(&self, wider: &Self, subscript: &Expr) -> bool {
        [1, -1].map(|sign| Poly::of(subscript) * sign).iter().all(|poly| {
            let Some((reached, bound)) = self.greatest_reached(poly) else { return false };
            wider.greatest(poly, 0).is_some_and(|it| it.bound == bound) && wider.proves(&reached)
        })
    }

    /// A test for a kernel that the subscript is no greater than a value that it really takes at this point.
    pub fn is_within_reach(&self, subscript: &Expr) -> Option<Expr> {
        let extreme = self.greatest(&Poly::of(subscript), 0).filter(|extreme| self.is_given_poly(&extreme.bound))?;
        let room = extreme.bound.clone() - Poly::of(subscript);
        Some(self.when_reached(&extreme, Type::I64)?.and(room.not_negative(Type::I64)))
    }

    /// The same where no iteration need reach the bound, as in a loop of longer steps whose start moves.
    pub(super) fn at_most(&self, poly: &Poly) -> Option<(Expr, Poly)> {
        let extreme = self.greatest(poly, 0).filter(|extreme| self.is_given_poly(&extreme.bound))?;
        let tests = self.loops.iter().map(|it| it.is_entered()).chain(self.conditions.iter().map(|it| Expr::clone(it)));
        Some((Expr::all(tests.filter(|test| self.is_given(test))), extreme.bound))
    }

    /// The polynomial in terms of the lengths of the loops whose ends it subtracts, since those may not fit a `Size`.
    pub(super) fn in_distances(&self, poly: Poly) -> Poly {
        self.loops.iter().filter(|counted| is_far(counted)).fold(poly, |poly, counted| {
            let (factor, rest) = poly.divided_by(&Poly::span(counted));
            let cancels = Poly::of(&counted.start).atoms().all(|end| rest.atoms().all(|atom| atom != end));
            let length = distance(counted);
            if cancels && self.is_given(&length) && counted.start.as_int().is_none_or(|_| !rest.is_wide()) {
                factor * Poly::atom(length) + rest
            } else {
                poly
            }
        })
    }

    /// Whether the solver sees the arguments bound the polynomial. If not, it secures it only by letting nothing run.
    fn is_bounded_by_arguments(&self, poly: &Poly) -> bool {
        let mut bounded = VarSet::new();
        let is_data = |var, bounded: &VarSet| !bounded.contains(&var) && !self.is_argument(var);
        for counted in &self.loops {
            if !counted.header_reads(&|var| is_data(var, &bounded)) {
                bounded.insert(counted.counter);
            }
        }
        let given = |expr: &Expr| self.is_given(expr);
        let mut encoder = Encoder::with_given(&given);
        encoder.not_negative(poly.clone());
        !encoder.has_opaque_term && !poly.reads(&|var| is_data(var, &bounded))
    }

    /// How to be sure that `poly >= 0` whenever this point is reached.
    pub fn assure(&self, poly: &Poly) -> Assurance {
        let is_linear =
            poly.terms().all(|(factors, _)| factors.len() < 2 || factors.iter().all(|it| self.is_given(it)));
        let bounded = || self.greatest(&-poly.clone(), 0).is_some_and(|extreme| self.is_not_negative(&-extreme.bound));
        if self.is_not_negative(poly) || (!is_linear && bounded()) {
            return Assurance::Proved;
        }
        if let Some((reached, deficit)) = self.greatest_reached(&-poly.clone()) {
            return Assurance::Exactly(self.in_distances(-deficit).not_negative(Type::Size).or(!reached));
        }
        // A condition that holds only when nothing runs would refuse every real call.
        let leaves_work = |condition: &Expr| !self.assuming(condition).proves(&Expr::bool(false));
        match self.when_negative(poly).map(|(cases, is_exact)| (avoiding(&cases), is_exact)) {
            Some((condition, true)) => Assurance::Exactly(condition),
            Some((condition, false)) if is_linear && self.is_bounded_by_arguments(poly) && leaves_work(&condition) => {
                Assurance::AtLeast(condition)
            }
            _ => match self.greatest(&-poly.clone(), 0).filter(|extreme| self.is_given_poly(&extreme.bound)) {
                Some(extreme) => Assurance::AtLeast((-extreme.bound).not_negative(Type::Size)),
                None => Assurance::Unknown,
            },
        }
    }
}
