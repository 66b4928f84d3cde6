//! Settles, for each subscript, who makes sure that it is in range: a proof, the launcher, or the kernel.

use super::assure::Assurance;
use super::context::Context;
use super::effects::VarSet;
use super::overflow::{Fit, Overflows};
use super::poly::Poly;
use super::survey::each_access;
use crate::effort;
use crate::ir::{Access, BinaryOp, Block, Expr, Function, Origin, Type, VarId, Variables};
use std::collections::BTreeMap;

const MOST_SIGNS: usize = 2;

#[derive(Clone, Default)]
pub struct Bounds {
    /// Conditions on the arguments that fail exactly when an access would leave its array.
    pub requirements: Vec<(Expr, Access)>,
    /// The calculations that the proofs rest on, each with the line of an access that needs it.
    pub fits: Vec<(Fit, u32)>,
    /// For each array declared without its outermost extent, how long the affine subscripts need it, as a `Size`.
    pub needed_lengths: BTreeMap<VarId, Expr>,
    /// The arrays among those that other subscripts may take further.
    pub open_ended: VarSet,
    pub used_rows: BTreeMap<VarId, Vec<std::ops::Range<Expr>>>,
    pub twins: Vec<super::passing::Twin>,
}

/// Marks the subscripts that only a kernel can test, in `Site::checked`, and returns what the launcher must test.
pub fn check_bounds(body: &mut Block, context: &Context, vars: &Variables) -> Bounds {
    let (mut bounds, mut overflows) = (Bounds::default(), Overflows::of(body, context));
    each_access(body, context, &mut |access, _, context| {
        access.site.checked = 0;
        let (always, usually, fits) = overflows.trusted(context);
        for (dimension, extent) in vars[access.array].extents.iter().enumerate() {
            let (subscript, length) = (Poly::of(&access.subscripts[dimension]), Poly::of(extent));
            if rationed(|| always.is_inside(&subscript, &length)) == Some(true) {
                continue;
            }
            let is_settled = rationed(|| {
                (!fits.is_empty() && usually.is_inside(&subscript, &length))
                    || bounds.require_for_any_sign(access, &subscript, extent, &usually)
            });
            if is_settled.is_none() && matches!(extent, Expr::Length(_)) {
                bounds.open_ended.insert(access.array);
            }
            if is_settled == Some(true) {
                bounds.rely_on(fits.iter().map(|fit| (fit.clone(), access.site.span.line)));
            } else {
                access.site.checked |= 1 << dimension;
            }
        }
    });
    bounds
}

/// Whether the value is among those of which the expression takes the greatest.
fn is_greatest_of(greatest: &Expr, value: &Expr) -> bool {
    let is_chain = matches!(greatest, Expr::Binary(BinaryOp::Max, ..));
    greatest == value || (is_chain && greatest.operands().any(|part| is_greatest_of(part, value)))
}

/// With a share of the steps that are left, a hard subscript costs a test in the kernel and not the build.
fn rationed<T>(work: impl FnOnce() -> T) -> Option<T> {
    effort::within(effort::left() / 20, work)
}

impl Bounds {
    /// Also tests what another form of the same function needs.
    pub fn include(&mut self, other: Self) {
        self.rely_on(other.fits);
        for (condition, access) in other.requirements {
            if self.requirements.iter().all(|(known, _)| *known != condition) {
                self.requirements.push((condition, access));
            }
        }
        for (array, needed) in other.needed_lengths {
            let known = self.needed_lengths.entry(array).or_insert(needed.clone());
            *known = known.clone().greatest(needed);
        }
    }

    /// Makes the arrays long enough for the sizes that the launcher reads from them.
    pub fn cover_sizes(&mut self, function: &Function) {
        for (_, origin) in &function.signature.origins {
            let &Origin::Element(array, at) = origin else { continue };
            let row = Expr::product(Type::Size, function.vars[array].extents[1..].iter().map(Expr::sized));
            let known = self.needed_lengths.entry(array).or_insert(Expr::size(0));
            *known = known.clone().greatest(Expr::size(at) / row.greatest(1) + 1);
        }
    }

    pub fn rely_on(&mut self, fits: impl IntoIterator<Item = (Fit, u32)>) {
        for (fit, line) in fits {
            if !self.fits.iter().any(|(known, _)| known.condition == fit.condition) {
                self.fits.push((fit, line));
            }
        }
    }

    /// In a triangle, the signs of the strides decide which corner is the farthest, so each choice of them is a case.
    fn require_for_any_sign(&mut self, access: &Access, subscript: &Poly, extent: &Expr, context: &Context) -> bool {
        let was_open = self.open_ended.contains(&access.array);
        if self.require(access, subscript.clone(), extent, context) {
            return true;
        }
        let products = subscript.terms().filter(|(factors, _)| !factors.iter().all(|it| context.is_given(it)));
        let mut strides: Vec<_> = products.flat_map(|(factors, _)| factors).filter(|it| context.is_given(it)).collect();
        strides.sort();
        strides.dedup();
        let is_counted = context.follows_counters_alone() && !subscript.atoms().any(Expr::has_load);
        strides.retain(|it| is_counted && !context.implies(&Poly::atom((*it).clone())));
        if !(1..=MOST_SIGNS).contains(&strides.len()) {
            return false;
        }
        let cases = strides.into_iter().fold(vec![context.clone()], |cases, stride| {
            let signs = [stride.clone().at_least(0), stride.clone().below(0)];
            cases.iter().flat_map(|case| signs.iter().map(|sign| case.assuming(sign))).collect()
        });
        let settles = |bounds: &mut Self| cases.iter().all(|it| bounds.require(access, subscript.clone(), extent, it));
        let is_settled = settles(&mut Self::default()) && settles(self);
        if is_settled && !was_open {
            self.open_ended.remove(&access.array);
        }
        is_settled
    }

    /// Notes what the launcher can test about one subscript, and returns whether that leaves nothing to the kernel.
    fn require(&mut self, access: &Access, subscript: Poly, extent: &Expr, context: &Context) -> bool {
        let mut sides = vec![subscript.clone()];
        match context.greatest_reached(&subscript).filter(|_| matches!(extent, Expr::Length(_))) {
            Some((reached, greatest)) => {
                let needed = reached.select(context.in_distances(greatest + 1).to_expr(Type::Size), Expr::size(0));
                let known = self.needed_lengths.entry(access.array).or_insert(Expr::size(0));
                if !is_greatest_of(known, &needed) {
                    *known = known.clone().greatest(needed);
                }
            }
            None => {
                self.open_ended.extend(matches!(extent, Expr::Length(_)).then_some(access.array));
                sides.push(Poly::of(extent) - 1 - subscript);
            }
        }
        let mut is_settled = true;
        for side in sides {
            match context.assure(&side) {
                Assurance::Proved => {}
                Assurance::Exactly(condition) if self.requirements.iter().any(|(it, _)| *it == condition) => {}
                Assurance::Exactly(condition) => self.requirements.push((condition, access.clone())),
                Assurance::AtLeast(_) | Assurance::Unknown => is_settled = false,
            }
        }
        is_settled
    }
}
