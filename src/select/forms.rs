//! The forms of a band that several skeletons start from.

use super::layout::merge_contiguous;
use super::sizes::{MOST_NARROW, private_copies, resident_threads, size_of};
use super::{Setting, is_light};
use crate::analysis::carried::Reduction;
use crate::ir::{Expr, Type, Variables};
use crate::nest::Band;
use crate::nest::footprint::traffic;
use crate::schedule::unroll_short_loops;

pub fn unrolled(band: &Band) -> Band {
    let mut band = band.clone();
    unroll_short_loops(&mut band.body);
    band
}

pub fn merged(band: &Band, index: Type, vars: &mut Variables) -> Band {
    let mut band = band.clone();
    merge_contiguous(&mut band, index, vars);
    band
}

/// Whether the band's iterations and offsets fit 32 bits.
pub fn is_narrow(band: &Band, setting: &Setting) -> Expr {
    setting.has_short_arrays(&band.body).and(size_of(&band.loops).at_most(MOST_NARROW))
}

/// Whether any thread may run any iteration, with no memory of its own.
pub fn is_placeless(band: &Band, vars: &Variables) -> bool {
    !band.carried.reductions.iter().any(Reduction::needs_adjacency) && private_copies(&band.body, vars).is_none()
}

/// Whether a thread can have several iterations in flight.
pub fn is_repeatable(band: &Band, vars: &Variables) -> bool {
    is_light(&band.body) && is_placeless(band, vars)
}

/// The band with its innermost loop left to each thread, which then decodes its counters once for a whole run.
///
/// That suits loops that hardly touch memory, when the condition finds enough other iterations.
pub fn with_residual_loop(band: &Band, vars: &Variables) -> Option<(Band, Expr)> {
    let [outer @ .., innermost] = &band.loops[..] else { return None };
    let is_outer = |var| outer.iter().any(|counted| counted.counter == var);
    let is_strided =
        traffic(&band.body, vars).iter().any(|it| it.offset.mentions(innermost.counter) && it.offset.reads(&is_outer));
    if outer.is_empty() || is_strided || !is_light(&band.body) {
        return None;
    }
    let shorter =
        Band { loops: outer.to_vec(), body: vec![innermost.around(band.body.clone()).into()], ..band.clone() };
    Some((shorter, size_of(outer).at_least(resident_threads() / 2)))
}
