//! Solves one conjunction by eliminating its unknowns.

use super::{Budget, GaveUp, Linear, System, Terms, Unknown, gcd};
use std::collections::BTreeMap;

pub(super) fn solvable(mut system: System, budget: &mut Budget) -> Result<bool, GaveUp> {
    loop {
        budget.spend(1 + system.zero.len() + system.not_negative.len())?;
        if let Some(equation) = system.zero.pop() {
            match reduced_equation(equation) {
                Some(equation) => system.solve_equation(equation)?,
                None => return Ok(false),
            }
            continue;
        }
        if !system.tighten() {
            return Ok(false);
        }
        if !system.zero.is_empty() {
            continue;
        }
        let Some((unknown, bounds)) = system.cheapest_unknown(|_| true) else { return Ok(true) };
        if bounds.is_exact() {
            system = system.shadow(unknown, Shadow::Real, budget)?;
            continue;
        }
        if !solvable(system.shadow(unknown, Shadow::Real, budget)?, budget)? {
            return Ok(false);
        }
        if solvable(system.shadow(unknown, Shadow::Dark, budget)?, budget)? {
            return Ok(true);
        }
        let near_bounds = slabs_near_bounds(&system, unknown, bounds.largest_upper)?;
        let planes = near_bounds.iter().fold(0i128, |sum, (_, width)| sum.saturating_add(width + 1));
        return match thinnest_slab(&system).filter(|&(_, width)| width < planes) {
            Some(slab) => solvable_in(&system, &[slab], budget),
            None => solvable_in(&system, &near_bounds, budget),
        };
    }
}

/// A constraint, and the largest value of it that needs to be tried.
type Slab<'a> = (&'a Linear, i128);

/// A solution outside the dark shadow lies close above one of the unknown's lower bounds.
fn slabs_near_bounds(system: &System, unknown: Unknown, upper: i128) -> Result<Vec<Slab<'_>>, GaveUp> {
    let slab = |bound: &Linear| {
        let lower = bound.coefficient(unknown);
        Ok((upper.checked_mul(lower).ok_or(GaveUp)? - upper - lower).div_euclid(upper))
    };
    system.not_negative.iter().filter(|it| it.coefficient(unknown) > 0).map(|it| Ok((it, slab(it)?))).collect()
}

/// Every solution lies between two opposite constraints, if there are any.
fn thinnest_slab(system: &System) -> Option<Slab<'_>> {
    let constants: BTreeMap<_, _> = system.not_negative.iter().map(|it| (&it.terms, it.constant)).collect();
    let slabs =
        system.not_negative.iter().filter_map(|it| Some((it, it.constant + constants.get(&negated(&it.terms))?)));
    slabs.min_by_key(|&(_, width)| width)
}

fn negated(terms: &Terms) -> Terms {
    terms.iter().map(|&(unknown, value)| (unknown, -value)).collect()
}

fn solvable_in(system: &System, slabs: &[Slab], budget: &mut Budget) -> Result<bool, GaveUp> {
    for &(bound, width) in slabs {
        for distance in 0..=width {
            // Wrapping arithmetic has billions of these. Trying more could only find a solution, never rule one out.
            if distance == 16 && width > budget.0 as i128 {
                return Err(GaveUp);
            }
            let mut pinned = system.clone();
            pinned.zero.push(bound.clone().offset(-distance));
            if solvable(pinned, budget)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Divides out the common factor, or finds that no integers satisfy the equation.
pub(super) fn reduced_equation(equation: Linear) -> Option<Linear> {
    let factor = common_factor(&equation);
    match factor {
        0 => (equation.constant == 0).then_some(equation),
        _ => (equation.constant % factor == 0).then(|| divided(equation, factor)),
    }
}

fn common_factor(linear: &Linear) -> i128 {
    linear.terms.iter().fold(0, |factor, &(_, coefficient)| gcd(factor, coefficient))
}

fn divided(mut linear: Linear, by: i128) -> Linear {
    if by > 1 {
        linear.terms.iter_mut().for_each(|(_, coefficient)| *coefficient /= by);
        linear.constant = linear.constant.div_euclid(by);
    }
    linear
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shadow {
    /// Holds wherever an integer solution exists.
    Real,
    /// Holds only where an integer solution exists.
    Dark,
}

/// How the inequalities bound one unknown.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    lower: usize,
    upper: usize,
    largest_lower: i128,
    largest_upper: i128,
}

impl Bounds {
    /// Whether the two shadows are the same.
    pub(super) fn is_exact(self) -> bool {
        self.largest_lower <= 1 || self.largest_upper <= 1
    }
}

impl System {
    /// Adds `coefficient of unknown × change` to every constraint.
    pub(super) fn substitute(&mut self, unknown: Unknown, change: &Linear) -> Result<(), GaveUp> {
        for constraint in self.zero.iter_mut().chain(&mut self.not_negative) {
            let coefficient = constraint.coefficient(unknown);
            if coefficient != 0 {
                *constraint = std::mem::take(constraint).plus(coefficient, change)?;
            }
        }
        Ok(())
    }

    /// Eliminates an unknown, or else shrinks the equation's coefficients by a step of Euclid's algorithm.
    fn solve_equation(&mut self, equation: Linear) -> Result<(), GaveUp> {
        let Some(&(unknown, least)) = equation.terms.iter().min_by_key(|(_, coefficient)| coefficient.abs()) else {
            return Ok(());
        };
        if least.abs() == 1 {
            return self.substitute(unknown, &equation.times(-least)?);
        }
        let others = equation.terms.iter().filter(|&&(other, _)| other != unknown);
        let change = Linear { terms: others.map(|&(other, value)| (other, -(value / least))).collect(), constant: 0 };
        self.zero.push(equation);
        self.substitute(unknown, &change)
    }

    /// Keeps the strongest of parallel inequalities, and turns opposite ones that meet into equations.
    /// Returns false on a contradiction.
    pub(super) fn tighten(&mut self) -> bool {
        let reduced = |constraint: Linear| {
            let factor = common_factor(&constraint);
            divided(constraint, factor)
        };
        let mut strongest: Vec<_> = std::mem::take(&mut self.not_negative).into_iter().map(reduced).collect();
        if strongest.iter().any(|it| it.terms.is_empty() && it.constant < 0) {
            return false;
        }
        strongest.retain(|it| !it.terms.is_empty());
        strongest.sort_unstable();
        strongest.dedup_by(|weaker, stronger| weaker.terms == stronger.terms);
        for constraint in strongest.iter().filter(|it| it.terms[0].1 > 0) {
            let opposite = constraint.terms.iter().map(|&(unknown, value)| (unknown, -value));
            let found = strongest.binary_search_by(|it| it.terms.iter().copied().cmp(opposite.clone()));
            match found.map(|at| strongest[at].constant + constraint.constant) {
                Ok(..0) => return false,
                Ok(0) => self.zero.push(constraint.clone()),
                _ => {}
            }
        }
        self.not_negative = strongest;
        true
    }

    /// The eligible unknown whose elimination is exact, if any is, and makes the fewest new inequalities.
    pub(super) fn cheapest_unknown(&self, eligible: impl Fn(Unknown) -> bool) -> Option<(Unknown, Bounds)> {
        let mut all = BTreeMap::<Unknown, Bounds>::new();
        for &(unknown, coefficient) in self.not_negative.iter().flat_map(|constraint| &constraint.terms) {
            let bounds = all.entry(unknown).or_default();
            if coefficient > 0 {
                bounds.lower += 1;
                bounds.largest_lower = bounds.largest_lower.max(coefficient);
            } else {
                bounds.upper += 1;
                bounds.largest_upper = bounds.largest_upper.max(-coefficient);
            }
        }
        all.into_iter().filter(|&(unknown, _)| eligible(unknown)).min_by_key(|(_, bounds)| {
            let inexactness = if bounds.is_exact() { 0 } else { bounds.largest_lower.min(bounds.largest_upper) };
            (inexactness, bounds.lower * bounds.upper)
        })
    }

    /// Pairs every lower bound of the unknown with every upper bound. No equation may mention it.
    pub(super) fn shadow(&self, unknown: Unknown, kind: Shadow, budget: &mut Budget) -> Result<Self, GaveUp> {
        let with_sign = |sign| self.not_negative.iter().filter(move |it| it.coefficient(unknown).signum() == sign);
        let mut not_negative: Vec<_> = with_sign(0).cloned().collect();
        for lower in with_sign(1) {
            for upper in with_sign(-1) {
                budget.spend(1)?;
                let (a, b) = (lower.coefficient(unknown), -upper.coefficient(unknown));
                let margin = if kind == Shadow::Dark { (a - 1).checked_mul(b - 1).ok_or(GaveUp)? } else { 0 };
                not_negative.push(lower.times(b)?.plus(a, upper)?.plus(-1, &Linear::constant(margin))?);
            }
        }
        Ok(Self { zero: self.zero.clone(), not_negative })
    }
}
