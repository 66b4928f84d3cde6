//! Rows whose lengths are data, balanced whatever those are.
//!
//! A few lanes take each short row, and then their whole warp takes the longer ones in turn. The longest rows are
//! found by `long`, and run ahead of the others. No step depends on timing, so every run gives the same bits.

mod long;

use super::groups::{can_share_rows, estimate, mappings, prepared};
use super::{Choice, Offer, Schedule, run};
use crate::analysis::effects::{changed_outside, mentioned};
use crate::codegen::group::{Group, group_works};
use crate::codegen::inputs::with_old_values_first;
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, blocks_for, leave_results};
use crate::codegen::reductions::{Reductions, begin_reductions, marked};
use crate::codegen::space::{Space, decode, space};
use crate::codegen::{BLOCK, Builder, block_index, grid_size, thread_index};
use crate::gpu::WARP;
use crate::ir::{Block, Dim, Expr, Intrinsic, Stmt, Type, Unroll, Variables};
use crate::nest::footprint::is_spilled;
use crate::nest::{Band, Work, counter_names, in_order};
use crate::select::ragged::{Ragged, ragged};
use crate::select::rows::without_inner;
use crate::select::sizes::{multiprocessors, resident_threads, size_of};
use crate::select::{Setting, TUNING, Test, mapped};
use long::{Marks, Remedy};

/// A row is short while each lane of its group has at most this many elements.
const MOST_PER_LANE: u32 = 16;

#[derive(Clone)]
struct Balanced {
    band: Band,
    ragged: Ragged,
    /// How many lanes take a short row.
    lanes: u32,
    /// Whether adjacent threads walk the same row, each for another column of a result. Then none shares its work.
    is_across: bool,
    remedy: Option<Remedy>,
}

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    can_share_rows(band).then_some(())?;
    let ragged = ragged(band, setting, vars)?;
    (!mentioned(&band.body).iter().any(|&var| is_spilled(&vars[var]))).then_some(())?;
    let is_across = !ragged.first.mentions(band.loops.last()?.counter);
    let remedy = match only_reduction(band, vars) {
        Some(at) => Some(Remedy::Pieces(at)),
        None if is_across => return None,
        None => band.carried.is_empty().then_some(Remedy::Blocks),
    };
    let rows: Vec<_> = band.loops.iter().filter(|it| ragged.first.mentions(it.counter)).cloned().collect();
    let mean = ragged.elements.as_ref().map_or(Expr::size(TUNING.unknown_length / 2), |all| all / size_of(&rows));
    let to_fill = (resident_threads() / 2 / size_of(&band.loops)).least(&mean / 2);
    let wanted = (&mean / (MOST_PER_LANE / 4)).greatest(to_fill);
    let estimate = estimate(band, &wanted.clone().greatest(1), !is_across, setting, vars);
    let mappings = if is_across { mapped(&band.loops, "x") } else { mappings(band) };
    let alone = Balanced { band: prepared(band, vars), ragged, lanes: 1, is_across, remedy };
    let with = |lanes| run(Balanced { lanes, ..alone.clone() });
    let are_short = |most: u32| Test::preferring(wanted.clone().at_most(most));
    let variants = match (is_across, band.has_inner_scans()) {
        (true, _) => with(1),
        (_, true) => Choice::either(are_short(WARP / 2), with(1), with(WARP)),
        _ => Choice::either(are_short(2), with(1), Choice::either(are_short(WARP / 2), with(4), with(WARP))),
    };
    Some(Offer::new("ragged", estimate, variants, mappings))
}

/// The place of the row's only inner band, if all that it does is to reduce into the row's own scalars.
fn only_reduction(band: &Band, vars: &Variables) -> Option<usize> {
    let mut inner = band.inner.iter().enumerate().filter(|(_, work)| !matches!(work, Work::Serial(_)));
    let (Some((at, Work::Band(inner))), None) = (inner.next(), inner.next()) else { return None };
    let start = Band { carried: Default::default(), ..band.clone() };
    let earlier = in_order(&band.inner[..=at]);
    (inner.loops.len() == 1
        && start.can_split(vars)
        && changed_outside(&inner.body).is_subset(&inner.carried.vars())
        && mentioned(&earlier).is_disjoint(&band.carried.vars())
        && !inner.carried.reductions.iter().any(|it| it.needs_adjacency()))
    .then_some(at)
}

impl Schedule for Balanced {
    fn describe(&self, vars: &Variables) -> String {
        let names = counter_names(&self.band.loops, vars);
        match self.lanes {
            WARP => format!("a warp for each {names}"),
            1 if self.is_across => format!("a thread for each {names}"),
            1 => format!("a thread for each {names}, and then a warp for each that is long"),
            lanes => format!("{lanes} threads for each {names}, and then a warp for each that is long"),
        }
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        let marks = self.remedy.map(|remedy| long::run_ahead(builder, self, remedy));
        rows_kernel(builder, self, marks.as_ref(), outputs);
    }
}

fn rows_kernel(builder: &mut Builder, schedule: &Balanced, marks: Option<&Marks>, outputs: &Outputs) {
    let band = &schedule.band;
    // A block ends with its slowest warp, so small ones waste less.
    let threads = if outputs.reductions.is_empty() { BLOCK / 2 } else { BLOCK };
    let (lanes, wanted) = (schedule.lanes, size_of(&band.loops) * schedule.lanes);
    let blocks = blocks_for(builder, wanted.clone().div_ceil(threads).least(multiprocessors() * 128), outputs);
    let busy_threads = wanted.least(&blocks * threads);

    let (space, thread) = (space(builder, &band.loops, Type::I64), thread_index(Dim::X));
    let mut body = begin_reductions(builder, &outputs.reductions, &Expr::bool(false));
    let (own, group) = (&thread % WARP / lanes, Group::new(builder, band, &thread % lanes, Expr::i32(lanes)));
    let [block, blocks_in_grid] =
        [block_index(Dim::X), grid_size(Dim::X)].map(|it| it.cast(Type::I64) * (threads / lanes));
    let range = [block + (&thread / WARP * (WARP / lanes)).cast(Type::I64), space.total.clone(), blocks_in_grid];
    let rows = Rows { schedule, marks, reductions: &outputs.reductions, space: &space, group: &group };
    body.extend(builder.repeat("first_row", range, Unroll::By(1), |builder, first| rows.of_warp(builder, first, &own)));
    body.extend(leave_results(builder, outputs, group.lanes.clone(), &Expr::i32(threads), block_index(Dim::X)));
    let draft = Draft::new("ragged", schedule.describe(&builder.vars) + ".", body, blocks, threads);
    let is_light = lanes == 1 && matches!(schedule.remedy, Some(Remedy::Pieces(_)));
    let communicates = !group.contested.is_empty();
    launch(
        builder,
        Draft { busy_threads, communicates, min_blocks: Some(if is_light { 1280 } else { 1024 } / threads), ..draft },
    );
}

/// Ragged rows as part of another kernel, in which this is thread `thread` of `threads`. No row gets more than a warp.
pub fn in_warps(
    builder: &mut Builder,
    band: &Band,
    ragged: Ragged,
    reductions: &Reductions,
    group: &Group,
    [thread, threads]: [Expr; 2],
) -> Block {
    let schedule = Balanced { band: band.clone(), ragged, lanes: 1, is_across: false, remedy: None };
    let (space, mut block) = (space(builder, &band.loops, Type::I64), Block::new());
    let own = builder.define(&mut block, "own", thread_index(Dim::X) % WARP / &group.lanes);
    let [first, step] = [thread / &group.lanes - &own, threads / &group.lanes].map(|it| it.cast(Type::I64));
    let rows = Rows { schedule: &schedule, marks: None, reductions, space: &space, group };
    block.extend(builder.repeat("first_row", [first, space.total.clone(), step], Unroll::By(1), |builder, first| {
        rows.of_warp(builder, first, &own)
    }));
    block
}

struct Rows<'a> {
    schedule: &'a Balanced,
    marks: Option<&'a Marks>,
    reductions: &'a Reductions,
    space: &'a Space,
    group: &'a Group,
}

impl Rows<'_> {
    /// Runs the rows from `first`, of which this thread's group has number `own`.
    fn of_warp(&self, builder: &mut Builder, first: Expr, own: &Expr) -> Block {
        let (band, group, mut block) = (&self.schedule.band, self.group, Block::new());
        if self.schedule.lanes == WARP {
            return self.long_row(builder, group, &first);
        }
        let row = builder.define(&mut block, "row", &first + own.clone().cast(Type::I64));
        let exists = row.clone().below(&self.space.total);
        if self.schedule.is_across {
            let work = self.long_row(builder, group, &row);
            return [block, Stmt::when(exists, work)].concat();
        }
        let is_long = builder.copy(&mut block, "is_long", Expr::bool(false));
        let most = (&group.lanes * MOST_PER_LANE).cast(Type::I64);
        let mut short = decode(builder, self.space, row.clone());
        short.push(Stmt::write(is_long.clone(), self.schedule.ragged.length.clone().above(most)));
        let work = group_works(builder, &without_inner(band, &|it| !it.carried.scans.is_empty()).inner, group);
        let work = with_old_values_first(builder, band, work);
        short.extend(Stmt::when(!is_long.clone(), marked(builder, self.reductions, &work, &row)));
        block.extend(Stmt::when(exists, short));

        let (count, leads) =
            (builder.registers("long_rows", Type::I32, &[1]), is_long.and(group.lane.clone().equals(0)));
        let counting = [leads.clone(), builder.address(count, [Expr::i32(0)])];
        let rank = builder.define(&mut block, "rank", Expr::call(Intrinsic::WarpCount, Type::I32, counting));
        let turns = [Expr::i32(0), builder.load(count, [Expr::i32(0)]), Expr::i32(1)];
        block.extend(builder.repeat("turn", turns, Unroll::By(1), |builder, turn| {
            let (mut block, mut after) = (Block::new(), Block::new());
            let is_source = builder.define(&mut block, "is_source", leads.and(rank.equals(turn)));
            let told = |value: Expr| Expr::call(Intrinsic::FromLane, value.ty(), [value, is_source.clone()]);
            let source = builder.define(&mut block, "source", told(own.clone()));
            // The row adds to the partial results of its own group alone.
            for var in self.reductions.state() {
                let kept = builder.copy(&mut block, "kept", builder.vars.read(var));
                block.push(Stmt::Assign(var, told(kept.clone())));
                after.push(Stmt::Assign(var, kept));
            }
            let row = builder.define(&mut block, "long_row", first + source.clone().cast(Type::I64));
            let mut warp = Group::new(builder, band, thread_index(Dim::X) % WARP, Expr::i32(WARP));
            // Where long rows are rare they must not cost the others registers.
            warp.is_frugal = self.schedule.lanes == 1;
            [block, self.long_row(builder, &warp, &row), Stmt::when(source.differs(own), after)].concat()
        }));
        block
    }

    fn long_row(&self, builder: &mut Builder, group: &Group, row: &Expr) -> Block {
        let work = match self.marks {
            Some(marks) => marks.rest_of_row(builder, self.schedule, group),
            None => group_works(builder, &self.schedule.band.inner, group),
        };
        let work = with_old_values_first(builder, &self.schedule.band, work);
        [decode(builder, self.space, row.clone()), marked(builder, self.reductions, &work, row)].concat()
    }
}
