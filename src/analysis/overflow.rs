//! Which loop bounds and conditions the machine computes as the proofs read them.
//!
//! Signed overflow is undefined in C, so any result may follow from it, but never an access outside an array.

use super::assure::Assurance;
use super::context::Context;
use super::poly::Poly;
use super::survey::{each_operand, each_stmt};
use crate::ir::{BinaryOp, Expr, For, Intrinsic, Stmt, Type, UnaryOp};
use std::collections::{BTreeMap, BTreeSet};

/// The largest magnitude that a launcher vouches for. Its own integers need room above it.
const LAUNCHER_REACH: i128 = 1 << 62;

/// A condition on the arguments under which a calculation does not overflow.
#[derive(Clone, PartialEq)]
pub struct Fit {
    pub calculation: Expr,
    pub condition: Expr,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Calculation {
    written: Expr,
    /// The result that must fit the type, in mathematical integers.
    value: Poly,
}

impl Calculation {
    fn of(expr: &Expr) -> Self {
        Self { written: expr.clone(), value: Poly::of(expr) }
    }

    /// The last step of a signed counter, unless the type of the limit leaves room for it.
    fn last_step(counted: &For) -> Option<Self> {
        let (ty, is_unit) = (counted.start.ty(), counted.step.as_int() == Some(1));
        // A kernel takes the larger steps of an `int` in 64 bits.
        let overshoot = match ty {
            Type::I32 if !is_unit => Poly::constant(0),
            Type::I32 | Type::I64 => Poly::of(&counted.step),
            _ => return None,
        } - i128::from(!counted.inclusive);
        if ty.holds(counted.limit.ty()) && overshoot.as_constant().is_some_and(|past| past <= 0) {
            return None;
        }
        let written = Expr::binary(counted.stepping(), counted.counter_value(), counted.step.clone().cast(ty));
        Some(Self { written, value: Poly::of(&counted.limit) + overshoot * counted.direction() })
    }
}

#[derive(Default)]
pub struct Overflows {
    /// What is known at each place where a signed calculation is made.
    places: BTreeMap<Calculation, Vec<Context>>,
    /// What keeps a calculation within its type, or `None` if the launcher cannot tell.
    fits: BTreeMap<Calculation, Option<Vec<Fit>>>,
    /// The starts of the loops with 64-bit counters, which may lie beyond the launcher's reach.
    starts: BTreeSet<Expr>,
}

fn is_calculation(expr: &Expr) -> bool {
    use BinaryOp::{Add, Mul, Sub};
    matches!(
        expr,
        Expr::Unary(UnaryOp::Neg, _) | Expr::Binary(Add | Sub | Mul, ..) | Expr::Intrinsic(Intrinsic::Fitting, ..)
    ) && expr.ty().is_signed_integer()
}

/// The whole calculations, outside subscripts. An overflow of a part cancels out if the whole fits.
fn calculations(expr: &Expr, is_part: bool, found: &mut Vec<Calculation>) {
    let calculates = is_calculation(expr);
    found.extend((calculates && !is_part).then(|| Calculation::of(expr)));
    if !matches!(expr, Expr::Load(_)) {
        expr.operands().for_each(|operand| calculations(operand, calculates, found));
    }
}

impl Overflows {
    pub fn of(body: &mut [Stmt], context: &Context) -> Self {
        let mut overflows = Self::default();
        each_stmt(body, context, &mut |stmt, context| {
            stmt.exprs_mut().for_each(|it| overflows.note(it, false, context));
            if let Stmt::For(counted) = stmt {
                overflows
                    .starts
                    .extend(matches!(counted.start, Expr::Var(_, Type::I64)).then(|| counted.start.clone()));
            }
            if let Stmt::For(counted) = stmt
                && let Some(step) = Calculation::last_step(counted)
            {
                overflows.places.entry(step).or_default().push(context.assuming(&counted.is_entered()));
            }
        });
        overflows
    }

    fn note(&mut self, expr: &mut Expr, is_part: bool, context: &Context) {
        let calculates = is_calculation(expr);
        if calculates && !is_part {
            self.places.entry(Calculation::of(expr)).or_default().push(context.clone());
        }
        each_operand(expr, context, &mut |operand, context| self.note(operand, calculates, context));
    }

    /// What holds whatever the arguments are. Then what holds under some conditions, with these.
    pub fn trusted(&mut self, context: &Context) -> (Context, Context, Vec<Fit>) {
        let of_loops: Vec<_> = (context.loops.iter())
            .map(|it| self.needs(&[&it.start, &it.limit, &it.step], Calculation::last_step(it)))
            .collect();
        let of_conditions: Vec<_> = context.conditions.iter().map(|condition| self.needs(&[condition], None)).collect();
        let keeping = |is_kept: fn(&Option<Vec<Fit>>) -> bool| {
            let (mut kept, mut needs) = (context.clone(), of_loops.iter().chain(&of_conditions));
            kept.is_exact &= needs.clone().all(is_kept);
            kept.loops.retain(|_| needs.next().is_some_and(is_kept));
            kept.conditions.retain(|_| needs.next().is_some_and(is_kept));
            kept
        };
        let (always, usually) = (keeping(|needs| needs.as_ref().is_some_and(Vec::is_empty)), keeping(Option::is_some));
        (always, usually, of_loops.into_iter().chain(of_conditions).flatten().flatten().collect())
    }

    fn needs(&mut self, exprs: &[&Expr], step: Option<Calculation>) -> Option<Vec<Fit>> {
        let (mut found, mut needs) = (Vec::new(), Vec::new());
        exprs.iter().for_each(|expr| calculations(expr, false, &mut found));
        for calculation in found.iter().chain(&step) {
            let places = self.places.get(calculation)?;
            needs.extend(
                self.fits
                    .entry(calculation.clone())
                    .or_insert_with(|| fits(calculation, places, &self.starts))
                    .clone()?,
            );
        }
        Some(needs)
    }
}

fn fits(Calculation { written, value }: &Calculation, places: &[Context], starts: &BTreeSet<Expr>) -> Option<Vec<Fit>> {
    let (low, high) = written.ty().range();
    let is_plain = value.degree() == 1 && value.atoms().all(|atom| matches!(atom, Expr::Var(..)));
    let mut fits = Vec::new();
    for context in places {
        for (sign, reach) in [(1, -low), (-1, high)] {
            if context.types_imply(&(value.clone() * sign + reach)) {
                continue;
            }
            let offset = Some(value.constant_term() * sign).filter(|it| it.abs() > LAUNCHER_REACH / 2).unwrap_or(0);
            let margin = value.clone() * sign + reach.min(LAUNCHER_REACH - offset);
            // A linear condition refuses needlessly only near the end of the type's range.
            let condition = if is_plain && context.is_given_poly(value) {
                margin.not_negative(Type::Size).or(stays_in_range(written, starts))
            } else {
                match context.assure(&margin) {
                    Assurance::Proved => continue,
                    Assurance::Exactly(condition) => condition,
                    Assurance::AtLeast(condition) if value.degree() == 1 || context.follows_counters_alone() => {
                        condition
                    }
                    _ => return None,
                }
            };
            let fit = Fit { calculation: written.clone(), condition };
            fits.extend((!fits.contains(&fit)).then_some(fit));
        }
    }
    Some(fits)
}

/// An exact test that moving from the start of a loop by one term does not overflow, or else `false`.
fn stays_in_range(written: &Expr, starts: &BTreeSet<Expr>) -> Expr {
    let Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) = written else { return Expr::bool(false) };
    let (start, term) = if *op == BinaryOp::Add && starts.contains(b) { (&**b, &**a) } else { (&**a, &**b) };
    if !starts.contains(start) || !matches!(term.uncast(), Expr::Var(..) | Expr::Const(_)) {
        return Expr::bool(false);
    }
    let rises = if *op == BinaryOp::Add { term.clone().at_least(0) } else { term.clone().at_most(0) };
    let result = written.modular(Type::I64);
    rises.select(result.clone().at_least(start), result.below(start))
}
