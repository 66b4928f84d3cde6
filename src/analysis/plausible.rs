//! Whether guards are of any use. Those that only empty or tiny loops meet would refuse every real call.

use super::context::Context;
use super::encode::Encoder;
use super::poly::Poly;
use super::solver::{self, Formula};
use crate::ir::Expr;
use std::collections::BTreeSet;

/// A loop of this many iterations is long.
const LONG: i128 = 64;
/// A factor that is at least this is large.
const LARGE: i128 = 8;

/// Whether the conditions may all hold while the loops of the contexts are long, as far as those can be.
pub fn is_plausible<'a>(conditions: &[&Expr], contexts: impl IntoIterator<Item = &'a Context>) -> bool {
    if conditions.is_empty() {
        return true;
    }
    let mut spans = BTreeSet::new();
    for context in contexts {
        let own = context.loops.iter().map(|counted| Poly::span(counted));
        spans.extend(own.filter(|span| span.degree() > 0 && context.is_given_poly(span)));
    }
    if may_hold(conditions, spans.iter()) {
        return true;
    }
    // A loop over a remainder is never long, and two loops may exclude one another.
    let mut long: Vec<&Poly> = Vec::new();
    for span in &spans {
        if may_hold(&[], long.iter().copied().chain([span])) {
            long.push(span);
        }
    }
    may_hold(conditions, long.into_iter())
}

fn may_hold<'a>(conditions: &[&Expr], spans: impl Iterator<Item = &'a Poly>) -> bool {
    let mut encoder = Encoder::default();
    let mut parts: Vec<_> = spans.map(|span| encoder.not_negative(span.clone() - LONG)).collect();
    parts.extend(conditions.iter().map(|condition| encoder.condition(condition, true)));
    // The solver takes each product for an unknown, and must be told that it outgrows its factors.
    for factors in encoder.products() {
        let product = Poly::term(factors.clone(), 1);
        for factor in factors.into_iter().collect::<BTreeSet<_>>().into_iter().map(Poly::atom) {
            let rest = product.divided_by(&factor).0;
            let lead = product.clone() - rest.clone() * LARGE;
            let cases = [vec![-factor + LARGE - 1], vec![rest.clone() - 1, lead.clone()], vec![-rest, -lead]];
            let all = |case: Vec<Poly>| Formula::All(case.into_iter().map(|it| encoder.not_negative(it)).collect());
            parts.push(Formula::Any(cases.map(all).into()));
        }
    }
    !solver::is_impossible(&encoder.finish(parts))
}
