//! Finds the longest rows without a pass over all of them, and runs those first.
//!
//! Marks are spread evenly over the elements, so every row that is as long as their spacing holds one. A binary search
//! finds each mark's row. It may miss where the offsets do not ascend, so a row relies only on the marks that name it.

use super::Balanced;
use crate::codegen::gathers::{Dealt, walk_gathering};
use crate::codegen::group::{Group, Grouping, group_works, in_groups};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::parts::{Settled, replayed};
use crate::codegen::reductions::{
    Reductions, across_lanes, begin_reductions, gather, partial_arrays, reductions, save_partials,
};
use crate::codegen::space::{Space, decode, space};
use crate::codegen::{BLOCK, Builder, block_index, grid_size, thread_index};
use crate::gpu::{MAX_THREADS, WARP};
use crate::ir::{Block, Dim, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId};
use crate::nest::{Band, Work};
use crate::select::sizes::{multiprocessors, resident_threads, size_of};

pub const LEAST_SPACING: u32 = 256;
/// Fewer marks than this are not worth their launches.
const FEWEST_MARKS: u32 = 32;
const NO_ROW: i32 = -1;

#[derive(Clone, Copy)]
pub enum Remedy {
    /// A group for each mark reduces a piece of the inner band at this place in the row.
    Pieces(usize),
    /// The largest block runs each whole row.
    Blocks,
}

pub struct Marks {
    remedy: Remedy,
    /// How many there are, in kernels.
    count: Expr,
    /// The number of each mark's row, if that is long. One more element holds the spacing.
    owners: VarId,
    /// The loops that select a row, and the band's other loops.
    rows: Space,
    others: Space,
    reductions: Reductions,
    partials: Vec<(VarId, VarId)>,
}

/// Where the present row lies among the marks.
struct Span {
    first: Expr,
    length: Expr,
    spacing: Expr,
    /// Its first mark, and the one after its last.
    marks: [Expr; 2],
}

fn number(value: i32) -> Expr {
    Expr::int(Type::I64, value)
}

pub fn run_ahead(builder: &mut Builder, schedule: &Balanced, remedy: Remedy) -> Marks {
    let (band, ragged) = (&schedule.band, &schedule.ragged);
    let (rows, others): (Vec<_>, Vec<_>) = band.loops.iter().cloned().partition(|it| ragged.first.mentions(it.counter));
    let lanes = Expr::size(if schedule.is_across { 1 } else { WARP });
    let wanted = (resident_threads() * 4 / (size_of(&others) * &lanes)).greatest(FEWEST_MARKS);
    let count = match &ragged.elements {
        Some(elements) => {
            let most = elements / LEAST_SPACING;
            most.clone().below(FEWEST_MARKS).select(Expr::size(0), wanted.least(most))
        }
        None => wanted,
    };
    let count = builder.host_value("marks", count);
    let (owners, arena) = (builder.scratch("owners", Type::I64), builder.new_arena());
    builder.reserve(arena, vec![(owners, &count + 1)], false);
    let reduced = match remedy {
        Remedy::Pieces(at) => &reducing(schedule, at).carried.reductions[..],
        Remedy::Blocks => &[],
    };
    let (reductions, arena) = (reductions(builder, reduced), builder.new_arena());
    let partials = partial_arrays(builder, &reductions.state(), arena, &(&count * size_of(&others)));
    let [rows, others] = [rows, others].map(|loops| space(builder, &loops, Type::I64));
    let in_kernel = builder.argument("marks", &count, Type::I64);
    let marks = Marks { remedy, count: in_kernel, owners, rows, others, reductions, partials };
    let launches = |builder: &mut Builder| {
        marks.find_rows(builder, schedule, &count);
        match remedy {
            Remedy::Pieces(at) => marks.reduce_pieces(builder, schedule, at, &count),
            Remedy::Blocks => marks.run_in_blocks(builder, schedule, &count),
        }
    };
    builder.choose(count.clone().above(0), launches, |_| {});
    marks
}

fn reducing(schedule: &Balanced, at: usize) -> &Band {
    let Work::Band(inner) = &schedule.band.inner[at] else { unreachable!("pieces are of a band") };
    inner
}

impl Marks {
    fn find_rows(&self, builder: &mut Builder, schedule: &Balanced, count: &Expr) {
        let (first, length) = (&schedule.ragged.first, &schedule.ragged.length);
        let mut body = decode(builder, &self.others, number(0));
        body.extend(decode(builder, &self.rows, &self.rows.total - 1));
        // Offsets that make no sense must not overflow.
        let end = first.clone().least(1i64 << 60) + length.clone().least(1i64 << 60);
        let end = builder.define(&mut body, "end", end.greatest(0));
        let spacing = builder.define(&mut body, "spacing", (&end / &self.count + 1).greatest(LEAST_SPACING));
        let [block, blocks, thread] =
            [block_index(Dim::X), grid_size(Dim::X), thread_index(Dim::X)].map(|it| it.cast(Type::I64));
        let own = block * BLOCK + thread;
        let save = builder.store(self.owners, [self.count.clone()], spacing.clone());
        body.extend(Stmt::when(own.clone().equals(0), vec![save]));
        body.extend(builder.repeat(
            "mark",
            [own, self.count.clone(), blocks * BLOCK],
            Unroll::By(1),
            |builder, mark| {
                let (mut block, mut step) = (Block::new(), Block::new());
                let position = builder.define(&mut block, "position", &mark * &spacing);
                let [low, high] = [("low", number(0)), ("high", self.rows.total.clone())]
                    .map(|(name, value)| builder.copy(&mut block, name, value));
                let [from, to] = [("from", number(0)), ("to", end.clone())]
                    .map(|(name, value)| builder.copy(&mut block, name, value));
                let middle = builder.define(&mut step, "middle", &low + (&high - &low) / 2);
                step.extend(decode(builder, &self.rows, middle.clone()));
                let there = builder.define(&mut step, "there", first.clone().greatest(0).least(&end));
                let [raise, lower] = [[&low, &from], [&high, &to]].map(|[row, place]| {
                    vec![Stmt::write(row.clone(), middle.clone()), Stmt::write(place.clone(), there.clone())]
                });
                step.push(Stmt::If(there.at_most(&position), raise, lower));
                // No long row fits between rows that are close.
                let condition = (high - &low).above(1).and((to - from).at_least(&spacing));
                block.push(Stmt::While { source: None, condition, body: step });
                block.extend(decode(builder, &self.rows, low.clone()));
                let holds = first.clone().at_least(0).and(first.clone().at_most(&position));
                let holds = holds.and((position - first).below(length)).and(length.clone().at_least(&spacing));
                block.push(builder.store(self.owners, [mark], holds.select(low, number(NO_ROW))));
                block
            },
        ));
        let blocks = count.clone().div_ceil(BLOCK).least(builder.setting.grid_limit(Dim::X));
        launch(builder, Draft::new("long_rows", "finds the rows that hold evenly spaced marks.", body, blocks, BLOCK));
    }

    fn span(&self, builder: &mut Builder, schedule: &Balanced, block: &mut Block) -> Span {
        let first = builder.define(block, "first", schedule.ragged.first.clone());
        let length = builder.define(block, "length", schedule.ragged.length.clone());
        let spacing = builder.load(self.owners, [self.count.clone()]);
        let spacing = builder.define(block, "spacing", spacing);
        let ends = [("first_mark", first.clone()), ("end_mark", &first + &length)];
        let marks = ends.map(|(name, position)| builder.define(block, name, position.div_ceil(&spacing)));
        Span { first, length, spacing, marks }
    }

    /// Launches groups that share out the marks, and run what `build` makes at each mark that has a row.
    fn each_mark(
        &self,
        builder: &mut Builder,
        schedule: &Balanced,
        grouping: Grouping,
        groups: Expr,
        build: &dyn Fn(&mut Builder, &Group, &Expr, Span) -> Block,
    ) {
        let groups = builder.host_value("marking_groups", groups);
        let each = builder.counting("group", &groups, Type::I64);
        let loops: Vec<For> = [&each].into_iter().chain(&self.others.loops).cloned().collect();
        in_groups(builder, Grouping { loops: &loops, ..grouping }, &|builder, group, space| {
            let range = [each.counter_value(), self.count.clone(), space.counts[0].clone()];
            builder.repeat("mark", range, Unroll::By(1), |builder, mark| {
                let (mut block, owner) = (Block::new(), builder.load(self.owners, [mark.clone()]));
                let owner = builder.define(&mut block, "owner", owner);
                let mut work = decode(builder, &self.rows, owner.clone());
                let span = self.span(builder, schedule, &mut work);
                work.extend(build(builder, group, &mark, span));
                [block, Stmt::when(owner.differs(NO_ROW), work)].concat()
            })
        });
    }

    fn place(&self, mark: Expr) -> Expr {
        mark * &self.others.total + self.others.number()
    }

    /// A piece runs from its mark to the next, and a row's first piece from the start of the row.
    fn reduce_pieces(&self, builder: &mut Builder, schedule: &Balanced, at: usize, count: &Expr) {
        let (band, inner) = (&schedule.band, reducing(schedule, at));
        let (lanes, groups) = match schedule.is_across {
            true => (Expr::size(1), count.clone()),
            false => (Expr::size(BLOCK / 2), count.clone().least(multiprocessors() * 32 + 1)),
        };
        let grouping =
            Grouping::new("pieces", "reduces the longest rows in pieces, one for each mark".into(), band, &lanes);
        self.each_mark(
            builder,
            schedule,
            grouping,
            groups,
            &|builder, group, mark, Span { first, length, spacing, marks }| {
                let position = mark * &spacing - first;
                let from = mark.clone().equals(&marks[0]).select(number(0), position.clone());
                let dealt = Dealt {
                    counted: &inner.loops[0],
                    body: &inner.body,
                    reductions: &self.reductions,
                    numbers: [from, (position + spacing).least(length)],
                    lane: &group.lane,
                    lanes: &group.lanes,
                    unroll: 8,
                };
                let save = save_partials(builder, &self.partials, &self.place(mark.clone()));
                [
                    replayed(builder, &band.inner[..at], &Settled::new(), &self.rows, None),
                    begin_reductions(builder, &self.reductions, &Expr::bool(false)),
                    walk_gathering(builder, dealt),
                    across_lanes(builder, &self.reductions, Expr::i32(1), &group.lanes),
                    Stmt::when(group.lane.clone().equals(0), save),
                ]
                .concat()
            },
        );
    }

    /// A row belongs to its first mark.
    fn run_in_blocks(&self, builder: &mut Builder, schedule: &Balanced, count: &Expr) {
        let (band, lanes) = (&schedule.band, Expr::size(MAX_THREADS));
        let grouping = Grouping::new("blocks", "a block for each of the longest rows".into(), band, &lanes);
        let blocks = count.clone().least(multiprocessors() * 8 + 1);
        self.each_mark(builder, schedule, grouping, blocks, &|builder, group, mark, span| {
            Stmt::when(mark.clone().equals(&span.marks[0]), group_works(builder, &band.inner, group))
        });
    }

    /// What is left to do for the present row, by a warp or by one thread.
    pub fn rest_of_row(&self, builder: &mut Builder, schedule: &Balanced, group: &Group) -> Block {
        let (band, ragged) = (&schedule.band, &schedule.ragged);
        let (mut block, mut asking) = (Block::new(), Block::new());
        let has_run = builder.copy(&mut block, "has_run", Expr::bool(false));
        let Span { length, spacing, marks: [first, end], .. } = self.span(builder, schedule, &mut asking);
        let is_foreign = |builder: &Builder, mark: Expr| builder.load(self.owners, [mark]).differs(self.rows.number());
        let is_long = length.at_least(spacing);
        let may_be_long = self.count.clone().above(0).and(ragged.length.clone().at_least(LEAST_SPACING));
        let may_be_long = may_be_long.and(ragged.first.clone().at_least(0));
        let Remedy::Pieces(at) = self.remedy else {
            let is_own = is_long.and(first.clone().below(&self.count)).and(!is_foreign(builder, first));
            asking.push(Stmt::write(has_run.clone(), is_own));
            let work = group_works(builder, &band.inner, group);
            return [block, Stmt::when(may_be_long, asking), Stmt::when(!has_run, work)].concat();
        };

        let mut testing = Block::new();
        let misses = builder.copy(&mut testing, "misses", Expr::bool(false));
        let range = [&first + group.lane.clone().cast(Type::I64), end.clone(), group.lanes.clone()];
        testing.extend(builder.repeat("mark", range, Unroll::By(4), |builder, mark| {
            Stmt::when(is_foreign(builder, mark), vec![Stmt::write(misses.clone(), Expr::bool(true))])
        }));
        let mut is_complete = !misses.clone();
        if !schedule.is_across {
            let count = builder.registers("missing", Type::I32, &[1]);
            testing.push(Stmt::effect(Intrinsic::WarpCount, [misses, builder.address(count, [Expr::i32(0)])]));
            is_complete = builder.load(count, [Expr::i32(0)]).equals(0);
        }
        testing.push(Stmt::write(has_run.clone(), is_complete));
        let [first_piece, pieces] = ["first_piece", "pieces"].map(|name| builder.copy(&mut block, name, number(0)));
        testing.extend([Stmt::write(first_piece.clone(), first.clone()), Stmt::write(pieces.clone(), &end - first)]);
        asking.extend(Stmt::when(is_long.and(end.at_most(&self.count)), testing));
        let place = |part| self.place(&first_piece + part);
        let combine = gather(builder, &self.reductions, &self.partials, &pieces, &place, [&group.lane, &group.lanes]);
        let [before, whole, after] = [&band.inner[..at], &band.inner[at..=at], &band.inner[at + 1..]]
            .map(|works| group_works(builder, works, group));
        [block, Stmt::when(may_be_long, asking), before, vec![Stmt::If(has_run, combine, whole)], after].concat()
    }
}
