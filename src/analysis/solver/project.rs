//! Turns "there are iterations such that…" into a condition on the other unknowns.

use super::omega::{Shadow, reduced_equation};
use super::{Budget, Formula, GaveUp, System, Unknown, each_case};

/// A condition with more alternatives than this is not worth printing.
const MOST_CASES: usize = 8;

/// Conjunctions over the kept unknowns, one of which holds exactly when the formula has a solution.
///
/// Returns `None` when the condition needs a divisibility test, or too much work.
pub fn project(formula: &Formula, keep: &impl Fn(Unknown) -> bool) -> Option<Vec<System>> {
    let mut cases = Vec::new();
    let too_many = each_case(formula, &mut Budget::for_query(), &mut |system| {
        cases.push(system);
        cases.len() > MOST_CASES
    });
    if too_many.ok()? {
        return None;
    }
    cases.into_iter().map(|system| eliminate(system, keep, &mut Budget::for_query()).ok()).collect()
}

fn eliminate(mut system: System, keep: &impl Fn(Unknown) -> bool, budget: &mut Budget) -> Result<System, GaveUp> {
    loop {
        budget.spend(1)?;
        system.zero = system.zero.into_iter().map(reduced_equation).collect::<Option<_>>().ok_or(GaveUp)?;
        system.zero.retain(|equation| !equation.terms.is_empty());
        let in_equations = || {
            let terms = system.zero.iter().flat_map(|equation| equation.terms.iter().map(move |term| (equation, term)));
            terms.filter(|&(_, &(unknown, _))| !keep(unknown))
        };
        if let Some((equation, &(unknown, sign))) = in_equations().find(|(_, (_, value))| value.abs() == 1) {
            let change = equation.times(-sign)?;
            system.substitute(unknown, &change)?;
            continue;
        }
        if in_equations().next().is_some() {
            return Err(GaveUp);
        }
        let equations = system.zero.len();
        if !system.tighten() {
            return Err(GaveUp);
        }
        // The inequalities behind a new equation stay, so nothing is lost by forgetting it.
        system.zero.truncate(equations);
        match system.cheapest_unknown(|unknown| !keep(unknown)) {
            None => return Ok(system),
            Some((unknown, bounds)) if bounds.is_exact() => system = system.shadow(unknown, Shadow::Real, budget)?,
            Some(_) => return Err(GaveUp),
        }
    }
}
