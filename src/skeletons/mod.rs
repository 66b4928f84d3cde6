//! The kinds of kernel, one to a file or folder.
//!
//! Each has an `offer`, which says what it could do for a band and builds nothing, and a function that builds the
//! kernel for one of its schedules.

mod axes;
mod flat;
mod groups;
pub mod persistent;
mod ragged;
mod scan;
mod stream;
mod sweep;
mod tile;
mod transpose;
mod wavefront;

use crate::codegen::Builder;
use crate::codegen::outputs::Outputs;
use crate::gpu::Candidate;
use crate::ir::Variables;
use crate::nest::Band;
use crate::select::layout::order_by_stride;
use crate::select::{self, Mappings, Setting, arbitrate};
use std::rc::Rc;

/// All that is decided about one way to run a band.
pub trait Schedule {
    fn describe(&self, vars: &Variables) -> String;
    fn build(&self, builder: &mut Builder, outputs: &Outputs);
}

type Choice = select::Choice<Rc<dyn Schedule>>;
type Offer = select::Offer<Rc<dyn Schedule>>;
/// It may add variables, and changes none.
type Skeleton = fn(&Band, &Setting, &mut Variables) -> Option<Offer>;

/// An earlier offer is taken wherever it suits.
const SKELETONS: &[Skeleton] = &[
    wavefront::offer,
    scan::offer,
    tile::offer,
    ragged::offer,
    sweep::offer,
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

pub struct Chosen {
    /// Each schedule comes with the number of its candidate.
    pub choice: select::Choice<(usize, Rc<dyn Schedule>)>,
    pub candidates: Vec<Candidate>,
    pub mappings: Mappings,
}

pub fn choose(band: &Band, setting: &Setting, vars: &mut Variables) -> Chosen {
    let mut offers = Vec::from_iter(axes::offer(band, setting, vars));
    let mut band = band.clone();
    order_by_stride(&mut band, vars);
    for skeleton in SKELETONS {
        if !offers.last().is_some_and(Offer::is_final) {
            offers.extend(skeleton(&band, setting, vars).filter(|offer| !offer.required.is_false()));
        }
    }
    let mappings = offers.iter().flat_map(|offer| offer.mappings.clone()).collect();
    let candidates = offers.iter().map(Offer::candidate).collect();
    Chosen { choice: arbitrate(offers, vars), candidates, mappings }
}
