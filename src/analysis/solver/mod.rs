//! An exact test for integer solutions of linear constraints, after Pugh's Omega test.
//!
//! All arithmetic is checked and all work is counted. When either runs out the answer is "perhaps", which callers
//! must treat as "yes, there is a solution".

mod omega;
mod project;
#[cfg(test)]
mod tests;

pub use project::project;

use crate::effort;

/// How many constraints one query may derive.
const BUDGET: usize = 10_000;
/// A constraint takes about as long as visiting this many nodes of the IR.
const STEPS_PER_CONSTRAINT: usize = 32;
const STEPS_PER_QUERY: usize = 256;

pub type Unknown = usize;

/// `constant + Σ coefficient × unknown`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Linear {
    pub terms: Terms,
    pub constant: i128,
}

/// Each unknown with its coefficient, which is not 0, in the order of the unknowns.
pub type Terms = Vec<(Unknown, i128)>;

/// The work or the range of `i128` ran out.
#[derive(Debug)]
pub struct GaveUp;

impl Linear {
    pub fn constant(constant: i128) -> Self {
        Self { terms: Terms::new(), constant }
    }

    pub fn unknown(unknown: Unknown) -> Self {
        Self { terms: [(unknown, 1)].into(), constant: 0 }
    }

    fn coefficient(&self, unknown: Unknown) -> i128 {
        self.terms.iter().find(|(own, _)| *own == unknown).map_or(0, |&(_, coefficient)| coefficient)
    }

    /// `self + factor × other`.
    pub fn plus(mut self, factor: i128, other: &Self) -> Result<Self, GaveUp> {
        // Staying clear of the ends of the range keeps negation and small adjustments safe.
        let add = |sum: i128, term: i128| {
            term.checked_mul(factor).and_then(|term| term.checked_add(sum)).filter(|sum| sum.unsigned_abs() < 1 << 120)
        };
        self.constant = add(self.constant, other.constant).ok_or(GaveUp)?;
        for &(unknown, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&unknown, |&(own, _)| own) {
                Ok(at) => self.terms[at].1 = add(self.terms[at].1, coefficient).ok_or(GaveUp)?,
                Err(at) => self.terms.insert(at, (unknown, add(0, coefficient).ok_or(GaveUp)?)),
            }
        }
        self.terms.retain(|&(_, coefficient)| coefficient != 0);
        Ok(self)
    }

    pub fn times(&self, factor: i128) -> Result<Self, GaveUp> {
        Self::default().plus(factor, self)
    }

    pub fn offset(mut self, by: i128) -> Self {
        self.constant += by;
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Formula {
    NotNegative(Linear),
    Zero(Linear),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());
}

/// A conjunction.
#[derive(Clone, Debug, Default)]
pub struct System {
    pub zero: Vec<Linear>,
    pub not_negative: Vec<Linear>,
}

impl System {
    /// Adds what the formula asks for outright, and lists the choices that it leaves open.
    fn assume<'a>(&mut self, formula: &'a Formula, choices: &mut Vec<&'a [Formula]>) {
        match formula {
            Formula::NotNegative(linear) => self.not_negative.push(linear.clone()),
            Formula::Zero(linear) => self.zero.push(linear.clone()),
            Formula::All(parts) => parts.iter().for_each(|part| self.assume(part, choices)),
            Formula::Any(options) if options.len() == 1 => self.assume(&options[0], choices),
            Formula::Any(options) => choices.push(options),
        }
    }
}

struct Budget(usize);

impl Budget {
    fn for_query() -> Self {
        effort::spend(STEPS_PER_QUERY);
        Self(BUDGET)
    }

    fn spend(&mut self, amount: usize) -> Result<(), GaveUp> {
        effort::spend(amount * STEPS_PER_CONSTRAINT);
        self.0 = self.0.checked_sub(amount).ok_or(GaveUp)?;
        Ok(())
    }
}

/// Calls `visit` on the solvable conjunctions whose union is the formula, until it returns true.
fn search(
    system: System,
    mut choices: Vec<&[Formula]>,
    budget: &mut Budget,
    visit: &mut impl FnMut(System) -> bool,
) -> Result<bool, GaveUp> {
    if !omega::solvable(system.clone(), budget)? {
        return Ok(false);
    }
    let Some(options) = choices.pop() else { return Ok(visit(system)) };
    for option in options {
        let (mut system, mut choices) = (system.clone(), choices.clone());
        system.assume(option, &mut choices);
        if search(system, choices, budget, visit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn each_case(formula: &Formula, budget: &mut Budget, visit: &mut impl FnMut(System) -> bool) -> Result<bool, GaveUp> {
    let (mut system, mut choices) = (System::default(), Vec::new());
    system.assume(formula, &mut choices);
    search(system, choices, budget, visit)
}

fn has_solution(formula: &Formula) -> Result<bool, GaveUp> {
    each_case(formula, &mut Budget::for_query(), &mut |_| true)
}

/// Whether there certainly is no solution.
pub fn is_impossible(formula: &Formula) -> bool {
    matches!(has_solution(formula), Ok(false))
}

/// Values near 0 for the listed unknowns that some solution has.
pub fn example(formula: &Formula, unknowns: &[Unknown]) -> Option<Vec<i128>> {
    let mut parts = vec![formula.clone()];
    let mut values = Vec::new();
    for &unknown in unknowns {
        let within = |low: i128, high: i128| {
            let at_most = Linear { terms: [(unknown, -1)].into(), constant: high };
            Formula::All(vec![
                Formula::NotNegative(Linear::unknown(unknown).offset(-low)),
                Formula::NotNegative(at_most),
            ])
        };
        let allows = |range: Formula| has_solution(&Formula::All(parts.iter().cloned().chain([range]).collect())).ok();
        let (sign, mut far) = [1, -1]
            .into_iter()
            .flat_map(|sign| [0, 2, 4, 8, 16, 32, 64].map(|bits| (sign, 1i128 << bits)))
            .find(|&(sign, far)| allows(within((sign * far).min(0), (sign * far).max(0))) == Some(true))?;
        let mut near = 0;
        while near < far {
            let middle = (near + far) / 2;
            if allows(within((sign * middle).min(0), (sign * middle).max(0)))? {
                far = middle;
            } else {
                near = middle + 1;
            }
        }
        parts.push(within(sign * far, sign * far));
        values.push(sign * far);
    }
    Some(values)
}

pub fn gcd(a: i128, b: i128) -> i128 {
    // Dividing 128 bits is slow, and most coefficients are 1.
    match (a.abs(), b.abs()) {
        (1, _) | (_, 1) => 1,
        (other, 0) | (0, other) => other,
        (a, b) => gcd(b, a % b),
    }
}
