//! A group of threads for each iteration of a band, sharing the bands inside it.
//!
//! The launcher sizes the groups from the number and the length of the rows.

mod split;

use super::{Choice, Offer, Schedule, run};
use crate::analysis::effects::VarSet;
use crate::analysis::poly::Poly;
use crate::codegen::group::{Grouping, group_works, in_groups};
use crate::codegen::outputs::Outputs;
use crate::codegen::{BLOCK, Builder};
use crate::gpu::{Estimate, MAX_THREADS, WARP};
use crate::ir::{Expr, For, Type, Variables};
use crate::nest::footprint::traffic;
use crate::nest::{Band, Work, bands, counter_names, in_order};
use crate::schedule::unroll_short_loops;
use crate::select::estimate::{Estimator, Layout};
use crate::select::layout::{merge_contiguous, order_by_stride};
use crate::select::rows::{can_stay_in_registers, has_contiguous_rows, streams_rows, without_inner};
use crate::select::sizes::{MOST_NARROW, power_of_two_above, resident_threads, size_of};
use crate::select::vectors::all_distinct;
use crate::select::{self, Mappings, Setting, Suits, TUNING, Test, is_light, mapped, named};
use split::split_rows;

struct Rows {
    band: Band,
    /// A `Size`.
    lanes: Expr,
    uses_vectors: bool,
    /// Whether a row stays in registers from one inner band to the next.
    is_resident: bool,
}

/// Gives each row a group where that beats leaving its scans to one thread.
pub fn offer_for_scans(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    (can_share_rows(band) && band.has_inner_scans()).then_some(())?;
    let [scans, others] = [true, false].map(|scans| without_inner(band, &|it| it.carried.scans.is_empty() == scans));
    let length = row_length(&scans, setting);
    let are_few = size_of(&band.loops).at_most(resident_threads() / (2 * WARP));
    let gains = are_few.or(Expr::bool(streams_rows(&scans, vars)));
    // A warp would hold back a much longer loop beside the scan.
    let dominates = (row_length(&others, setting) / WARP).at_most(&length);
    let needs_blocks =
        size_of(&band.loops).at_most(resident_threads() / (8 * WARP)).and(length.clone().at_least(2 * MAX_THREADS));
    // Scans across the rows of memory are the exception, for when there are few of them.
    let is_usual =
        bands(&scans.inner).iter().all(|it| traffic(&it.body, vars).is_empty()) || has_contiguous_rows(&scans, vars);
    let (mappings, band) = (if is_usual { mappings(band) } else { Mappings::new() }, prepared(band, vars));
    let [blocks, warps] = [MAX_THREADS, WARP].map(|lanes| whole_rows(&band, Expr::size(lanes), false, setting, vars));
    let lanes = needs_blocks.clone().select(Expr::size(MAX_THREADS), Expr::size(WARP));
    let estimate = estimate(&band, &lanes, true, setting, vars);
    let offer =
        Offer::new("row_scans", estimate, Choice::either(Test::preferring(needs_blocks), blocks, warps), mappings);
    Some(Offer { suits: Suits::If(gains.and(length.at_least(WARP)).and(dominates)), ..offer })
}

/// Any scans inside a row are left to run in order.
pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let band = match band.has_inner_scans() {
        true if can_share_rows(band) => &without_inner(band, &|it| !it.carried.scans.is_empty()),
        _ => band,
    };
    can_share_rows(band).then_some(())?;
    let (is_contiguous, rows, length) =
        (has_contiguous_rows(band, vars), size_of(&band.loops), row_length(band, setting));
    let (mappings, whole, band) = (mappings(band), band, prepared(band, vars));
    let needed = power_of_two_above(resident_threads() / &rows).least(power_of_two_above(&length / 4));
    let can_split = band.can_split(vars);
    if !is_contiguous {
        let splits = (resident_threads() / 2 / &rows).least(&length / 16).greatest(1);
        let (estimate, variants) = if can_split {
            let estimate = Estimate { launches: 2, ..estimate(whole, &splits, false, setting, vars) };
            (estimate, split_rows(&band, 1, splits, false, setting, vars))
        } else {
            let lanes = needed.least(MAX_THREADS);
            (estimate(whole, &lanes, true, setting, vars), whole_rows(&band, lanes, false, setting, vars))
        };
        return Some(Offer { suits: Suits::IfFastest, ..Offer::new("groups", estimate, variants, Mappings::new()) });
    }
    let inner = bands(&band.inner);
    let bytes = inner.iter().flat_map(|it| traffic(&it.body, vars)).map(|it| it.bytes()).max().unwrap_or(4);
    // Choices cost more to combine across lanes than sums do.
    let per_lane = setting.vectors_per_lane() * if inner.iter().any(|it| it.is_ordered()) { 64 } else { 16 } / bytes;
    let natural = power_of_two_above(length.clone().div_ceil(per_lane)).least(BLOCK);
    let mut sharers = natural.greatest(&needed).least(MAX_THREADS);
    let mut variants = whole_rows(&band, sharers.clone(), true, setting, vars);
    if let Some((per_lane, condition)) = residency(&band, setting, vars) {
        let lanes = power_of_two_above(length.clone().div_ceil(per_lane)).greatest(needed.least(MAX_THREADS));
        let (fits, mut names) = (Test::requiring(condition.and(lanes.clone().at_most(MAX_THREADS))), Vec::new());
        let lanes = named("lanes", lanes, &mut names, vars);
        let resident = run(Rows { band: band.clone(), lanes, uses_vectors: true, is_resident: true });
        variants = Choice::either(fits, resident.with_names(names), variants);
    }
    if can_split {
        let is_long =
            (&rows * BLOCK * 2).at_most(resident_threads()).and(length.clone().at_least(BLOCK * per_lane * 4));
        let splits = (resident_threads() * 4 / (&rows * BLOCK)).least(&length / (BLOCK * per_lane)).greatest(1);
        sharers = is_long.clone().select(&splits * BLOCK, sharers);
        let split = split_rows(&band, BLOCK, splits, true, setting, vars);
        variants = Choice::either(Test::preferring(is_long), split, variants);
    }
    // A group of one lane is a thread for each row, so no later skeleton can do better.
    Some(Offer::new("groups", estimate(&band, &sharers, true, setting, vars), variants, mappings))
}

pub fn estimate(
    band: &Band,
    sharers: &Expr,
    lanes_follow_shared: bool,
    setting: &Setting,
    vars: &Variables,
) -> Estimate {
    let shared: Vec<_> = bands(&band.inner).iter().flat_map(|inner| &inner.loops).map(|it| it.counter).collect();
    let (estimator, layout) =
        (Estimator::new(band, setting, vars), Layout { lanes: &band.loops, shared: &shared, lanes_follow_shared });
    estimator.of(&estimator.usage(&in_order(&band.inner), layout), sharers)
}

pub fn can_share_rows(band: &Band) -> bool {
    let (inner, reductions) = (bands(&band.inner), &band.carried.reductions);
    let ordered: VarSet = reductions.iter().filter(|it| it.is_ordered()).flat_map(|it| it.vars()).copied().collect();
    !inner.is_empty()
        && inner.iter().all(|inner| inner.carried.vars().is_disjoint(&ordered))
        && !reductions.iter().any(|it| it.needs_adjacency())
        && band.earliest.is_none()
}

pub fn mappings(band: &Band) -> Mappings {
    let inner = bands(&band.inner).into_iter().flat_map(|inner| mapped(&inner.loops, "thread.x"));
    inner.chain(mapped(&band.loops, "block.x")).collect()
}

/// About how many iterations the longest inner band has.
fn row_length(band: &Band, setting: &Setting) -> Expr {
    let length = |inner: &Band| {
        let context = inner.context_inside();
        let count = |counted: &For| {
            let longest = context.greatest(&Poly::span(counted), band.context.loops.len());
            let longest = longest.map(|it| it.bound.to_expr(Type::Size).greatest(0));
            let known = [size_of(std::slice::from_ref(counted))].into_iter().chain(longest);
            known.into_iter().find(|it| setting.is_on_host(it)).unwrap_or(Expr::size(TUNING.unknown_length))
        };
        Expr::product(Type::Size, inner.loops.iter().map(count))
    };
    let longer = |a: Expr, b| if a.any(&|it| *it == b) { a } else { a.greatest(b) };
    bands(&band.inner).into_iter().map(length).reduce(longer).unwrap_or(Expr::size(1))
}

/// The band with the loops of its inner bands in the order in which lanes should walk them.
pub fn prepared(band: &Band, vars: &mut Variables) -> Band {
    fn prepare(works: &mut [Work], vars: &mut Variables) {
        for work in works {
            match work {
                Work::Serial(_) => {}
                Work::Control(_, parts) => parts.iter_mut().for_each(|part| prepare(part, vars)),
                Work::Band(inner) => {
                    unroll_short_loops(&mut inner.body);
                    order_by_stride(inner, vars);
                    merge_contiguous(inner, Type::I64, vars);
                }
            }
        }
    }
    let mut band = band.clone();
    prepare(&mut band.inner, vars);
    band
}

/// One schedule with vectors, where the launcher finds all of these bands' rows aligned, and one without.
fn with_and_without_vectors<S>(
    inner: &[&Band],
    is_wanted: bool,
    setting: &Setting,
    vars: &Variables,
    schedule: impl Fn(bool) -> select::Choice<S>,
) -> select::Choice<S> {
    let wanted = inner.iter().filter(|it| is_wanted && is_light(&it.body));
    let plans: Vec<_> = wanted.filter_map(|it| setting.vectors(it, true, vars)).collect();
    let sizes = inner.iter().map(|band| size_of(&band.loops)).filter(|size| setting.is_on_host(size));
    let are_short: Vec<_> = sizes.map(|size| size.at_most(MOST_NARROW)).collect();
    let is_aligned =
        all_distinct(plans.iter().map(|plan| &plan.condition).chain(&are_short)).and(Expr::bool(!plans.is_empty()));
    select::Choice::either(Test::requiring(is_aligned), schedule(true), schedule(false))
}

/// How many iterations a lane can keep in registers from one inner band to the next, and what that needs.
fn residency(band: &Band, setting: &Setting, vars: &Variables) -> Option<(u32, Expr)> {
    let inner = bands(&band.inner);
    let plan = |inner: &&Band| setting.vectors(inner, true, vars).filter(|_| is_light(&inner.body));
    let plans: Vec<_> = inner.iter().map(plan).collect::<Option<_>>()?;
    let (lanes, size) = (plans.first()?.lanes, size_of(&inner[0].loops));
    let condition = (&size % lanes).equals(0).and(all_distinct(plans.iter().map(|plan| &plan.condition)));
    (setting.is_on_host(&size) && can_stay_in_registers(band, &plans))
        .then(|| (lanes * setting.vectors_per_lane(), condition))
}

fn whole_rows(band: &Band, lanes: Expr, is_contiguous: bool, setting: &Setting, vars: &mut Variables) -> Choice {
    let mut names = Vec::new();
    let lanes = named("lanes", lanes, &mut names, vars);
    let rows = |uses_vectors| run(Rows { band: band.clone(), lanes: lanes.clone(), uses_vectors, is_resident: false });
    with_and_without_vectors(&bands(&band.inner), is_contiguous, setting, vars, rows).with_names(names)
}

impl Schedule for Rows {
    fn describe(&self, vars: &Variables) -> String {
        let how = match self.is_resident {
            true => "which keeps its row in registers".into(),
            false => format!("sharing {}", shared_names(&self.band, vars)),
        };
        let vectors = if self.uses_vectors { ", in vectors" } else { "" };
        format!("a group of threads for each {}, {how}{vectors}", counter_names(&self.band.loops, vars))
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        rows_kernel(builder, self, outputs);
    }
}

fn rows_kernel(builder: &mut Builder, schedule: &Rows, outputs: &Outputs) {
    let &Rows { ref band, ref lanes, uses_vectors, is_resident } = schedule;
    let (name, summary) = (if is_resident { "resident" } else { "groups" }, schedule.describe(&builder.vars));
    let grouping =
        Grouping { outputs: Some(outputs), uses_vectors, is_resident, ..Grouping::new(name, summary, band, lanes) };
    in_groups(builder, grouping, &|builder, group, _| group_works(builder, &band.inner, group));
}

/// The counters of the inner bands, each once.
fn shared_names(band: &Band, vars: &Variables) -> String {
    let mut names = Vec::new();
    for name in bands(&band.inner).iter().map(|inner| counter_names(&inner.loops, vars)) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    names.join(" and ")
}
