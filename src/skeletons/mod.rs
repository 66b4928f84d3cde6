//! The kinds of kernel, one to a file or folder.
//!
//! Each has an `offer`, which says what it could do for a band and builds nothing, and a function that builds the
//! kernel for one of its schedules.

mod axes;
mod flat;
mod groups;
mod scan;
mod stream;
mod tile;
mod transpose;

use crate::codegen::Builder;
use crate::codegen::outputs::Outputs;
use crate::ir::Variables;
use crate::nest::Band;
use crate::select::layout::order_by_stride;
use crate::select::{self, Mappings, Setting};
use std::rc::Rc;

/// All that is decided about one way to run a band.
pub trait Schedule {
    fn build(&self, builder: &mut Builder, outputs: &Outputs);
}

pub type Choice = select::Choice<Rc<dyn Schedule>>;
type Offer = select::Offer<Rc<dyn Schedule>>;
/// It may add variables, and changes none.
type Skeleton = fn(&Band, &Setting, &mut Variables) -> Option<Offer>;

const SKELETONS: &[Skeleton] = &[
    scan::offer,
    tile::offer,
    groups::offer_for_scans,
    groups::offer,
    flat::offer_runs,
    flat::offer_bins,
    transpose::offer,
    stream::offer,
    flat::offer,
];

fn run(schedule: impl Schedule + 'static) -> Choice {
    Choice::Run(Rc::new(schedule))
}

pub fn choose(band: &Band, setting: &Setting, vars: &mut Variables) -> (Choice, Mappings) {
    if let Some(asked) = axes::offer(band, setting, vars) {
        return (asked.variants, asked.mappings);
    }
    let mut band = band.clone();
    order_by_stride(&mut band, vars);
    let mut offers = Vec::new();
    for skeleton in SKELETONS {
        offers.extend(skeleton(&band, setting, vars));
        if offers.last().is_some_and(|offer| offer.test.condition().is_true()) {
            break;
        }
    }
    let mappings = offers.iter().flat_map(|offer| offer.mappings.clone()).collect();
    let choice = offers.into_iter().rfold(None, |otherwise, Offer { names, test, variants, .. }| {
        let choice = match (otherwise, &test.preferred) {
            (None, _) => variants,
            (Some(otherwise), crate::ir::Expr::Unary(crate::ir::UnaryOp::Not, rest)) if test.required.is_true() => {
                Choice::either(select::Test::preferring((**rest).clone()), otherwise, variants)
            }
            (Some(otherwise), _) => Choice::either(test, variants, otherwise),
        };
        Some(choice.with_names(names))
    });
    (choice.expect("the last skeleton takes any band"), mappings)
}
