//! Several groups for each of a few long rows.
//!
//! Each inner band gets a launch that leaves a partial result per group, and one that combines those of each row.

use super::super::{Choice, Schedule, run};
use super::{shared_names, with_and_without_vectors};
use crate::codegen::Builder;
use crate::codegen::group::{Grouping, in_groups, shared_band};
use crate::codegen::outputs::Outputs;
use crate::codegen::parts::{Settled, combine_rows, parts, replayed};
use crate::codegen::reductions::{partial_arrays, save_partials};
use crate::codegen::space::Space;
use crate::ir::{Expr, Stmt, Type, Variables};
use crate::nest::{Band, Work, counter_names};
use crate::select::sizes::size_of;
use crate::select::{self, Setting};

struct Split {
    band: Band,
    lanes: u32,
    /// How many groups share a row, as a `Size`.
    splits: Expr,
    /// For each inner band, its place in the row and whether it uses vectors.
    passes: Vec<(usize, select::Choice<bool>)>,
}

pub fn split_rows(
    band: &Band,
    lanes: u32,
    splits: Expr,
    is_contiguous: bool,
    setting: &Setting,
    vars: &Variables,
) -> Choice {
    let pass = |(at, work): (usize, &Work)| {
        let Work::Band(inner) = work else { return None };
        Some((at, with_and_without_vectors(&[inner], is_contiguous, setting, vars, select::Choice::Run)))
    };
    run(Split { band: band.clone(), lanes, splits, passes: band.inner.iter().enumerate().filter_map(pass).collect() })
}

impl Schedule for Split {
    fn describe(&self, vars: &Variables) -> String {
        let (outer, shared) = (counter_names(&self.band.loops, vars), shared_names(&self.band, vars));
        format!("several groups of {} for each {outer}, sharing {shared}", self.lanes)
    }

    fn build(&self, builder: &mut Builder, _: &Outputs) {
        split_kernels(builder, self);
    }
}

fn split_kernels(builder: &mut Builder, Split { band, lanes, splits, passes }: &Split) {
    let (splits, lanes) = (builder.host_value("splits", splits.clone()), Expr::size(*lanes));
    let split = builder.counting("split", &splits, Type::I64);
    let loops: Vec<_> = [split.clone()].into_iter().chain(band.loops.iter().cloned()).collect();
    let mut settled = Settled::new();
    for (number, (at, vectors)) in passes.iter().enumerate() {
        let (Work::Band(inner), is_last) = (&band.inner[*at], number + 1 == passes.len()) else { continue };
        let parts = parts(builder, band, inner, &splits, Expr::bool(true));
        builder.follow(vectors, &|builder, &uses_vectors| {
            let [outer, shared] = [band, inner].map(|it| counter_names(&it.loops, &builder.vars));
            let vectors = if uses_vectors { ", in vectors" } else { "" };
            let summary = format!("several groups of threads for each {outer}, sharing {shared}{vectors}");
            let grouping = Grouping { loops: &loops, uses_vectors, ..Grouping::new("split", summary, band, &lanes) };
            in_groups(builder, grouping, &|builder, group, space| {
                let rows = Space { loops: band.loops.clone(), counts: space.counts[1..].to_vec(), ..space.clone() };
                let mut block = replayed(builder, &band.inner[..*at], &settled, &rows, None);
                let share = [split.counter_value(), space.counts[0].clone()];
                block.extend(shared_band(builder, inner, &parts.reductions, group, share, &Expr::bool(false)));
                let save = save_partials(builder, &parts.arrays, &parts.place(rows.number(), split.counter_value()));
                [block, Stmt::when(group.lane.clone().equals(0), save)].concat()
            });
        });
        let mut results = Vec::new();
        if !is_last && !parts.reductions.is_empty() {
            let arena = builder.new_arena();
            results = partial_arrays(builder, &Vec::from_iter(inner.carried.vars()), arena, &size_of(&band.loops));
        }
        if is_last || !results.is_empty() {
            combine_rows(builder, band, *at, &parts, &settled, (!is_last).then_some(&results), None);
        }
        settled.push(results);
    }
}
