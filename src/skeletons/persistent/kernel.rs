//! Builds the kernel that holds a sequential loop.

use super::Persistent;
use super::barriers::{Actor, Touches, Unsettled};
use super::prefetch::{loading_ahead, prefetch_ahead};
use super::survey::Dealing;
use crate::analysis::effects::{VarSet, changed, changed_outside, escapes};
use crate::codegen::group::{Group, group_works};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::reductions::{
    Reductions, across_lanes, begin_reductions, gather, marked, reductions, save_partials,
};
use crate::codegen::space::{decode, space};
use crate::codegen::walk::{Walk, Workers, walk};
use crate::codegen::{Builder, PARTIALS, TICKETS, barrier, block_size, grid_size, thread_index};
use crate::gpu::WARP;
use crate::ir::{Block, Dim, Expr, Intrinsic, Label, Stmt, Type, Unroll, VarId, Visit};
use crate::nest::{Work, filled, in_order};
use crate::select::Test;
use crate::select::forms::{is_repeatable, merged};
use crate::select::ragged::{Ragged, ragged};
use crate::skeletons::ragged::in_warps;
use std::collections::BTreeMap;

/// Three words, each with a cache line.
const GRID_WORDS: u32 = 96;

/// `ending` runs in one thread, after the loop. `hidden` are the scalars of the launcher's that the loop changes.
pub fn persistent_kernel(builder: &mut Builder, schedule: &Persistent, title: &str, ending: &[Stmt], hidden: &[VarId]) {
    let blocks = builder.host_value("blocks", schedule.blocks.clone());
    let threads = builder.host_value("threads", schedule.threads.clone());
    let draft = |builder: &mut Builder, name, how: &str, place: Place| {
        let (unsettled, at_exits, partials) = Default::default();
        let written = changed(&in_order(std::slice::from_ref(&schedule.work)));
        let mut grid = Grid { place, written, layouts: schedule.layouts.iter(), unsettled, at_exits, partials };
        hidden.iter().for_each(|var| _ = builder.setting.on_host.remove(var));
        let mut body = grid.works(builder, std::slice::from_ref(&schedule.work));
        builder.setting.on_host.extend(hidden);
        if !ending.is_empty() {
            // Another thread may not have read a scalar's slot yet.
            body.extend(grid.barrier(builder));
            body.extend(Stmt::when(grid.is_first(), ending.to_vec()));
        }
        builder.reserve(PARTIALS, grid.partials.iter().map(|&array| (array, &blocks * 2)).collect(), false);
        let mut draft = Draft::new(name, format!("{title} in {how}."), body, blocks.clone(), schedule.most_threads);
        draft.busy_threads = &blocks * &threads;
        (draft.block[0], draft.index, draft.communicates) = (threads.clone(), Type::I32, true);
        draft
    };
    let together = builder.nested(|builder| {
        let (place, [joining, counting]) = Place::among_others(builder, &blocks);
        let has_joined = place.rank.clone().at_least(0);
        let mut draft = draft(builder, "steps", "one launch, with a barrier across the grid after each nest", place);
        draft.body = [joining, Stmt::when(has_joined, [counting, draft.body].concat())].concat();
        launch(builder, draft);
    });
    let alone = builder.nested(|builder| {
        let place = Place { rank: Expr::i32(0), members: Expr::i32(1), waiting: None };
        let mut draft = draft(builder, "block_steps", "one block", place);
        draft.grid[0] = Expr::size(1);
        launch(builder, draft);
    });
    builder.branch(&Test::preferring(blocks.equals(1)), alone, together);
}

/// A block's place among those that run together.
struct Place {
    rank: Expr,
    members: Expr,
    /// Unless it is alone: the words that the blocks meet at, and the count of the barriers that have been passed.
    waiting: Option<(Expr, VarId)>,
}

impl Place {
    /// Also returns what every block runs first, and what the members run next.
    fn among_others(builder: &mut Builder, blocks: &Expr) -> (Self, [Block; 2]) {
        let words = builder.scratch("grid", Type::U32);
        builder.reserve(
            TICKETS,
            vec![(words, blocks.clone().above(1).select(Expr::size(GRID_WORDS), Expr::size(0)))],
            true,
        );
        let (words, barriers) = (builder.address(words, []), builder.vars.scalar("barriers", Type::U32));
        let (mut joining, mut counting) = (Block::new(), vec![Stmt::Assign(barriers, Expr::int(Type::U32, 0))]);
        let rank = builder.define(&mut joining, "rank", Expr::call(Intrinsic::JoinGrid, Type::I32, [words.clone()]));
        let members =
            builder.define(&mut counting, "members", Expr::call(Intrinsic::GridMembers, Type::I32, [words.clone()]));
        (Self { rank, members, waiting: Some((words, barriers)) }, [joining, counting])
    }
}

struct Grid<'a> {
    place: Place,
    /// All that the loop changes.
    written: VarSet,
    layouts: std::slice::Iter<'a, Dealing>,
    unsettled: Unsettled,
    at_exits: BTreeMap<Label, Unsettled>,
    /// The arrays of the blocks' partial results.
    partials: Vec<VarId>,
}

impl Grid<'_> {
    fn is_first(&self) -> Expr {
        self.place.rank.clone().equals(0).and(thread_index(Dim::X).equals(0))
    }

    fn barrier(&mut self, builder: &Builder) -> Block {
        self.unsettled = Unsettled::default();
        let Some((words, barriers)) = self.place.waiting.clone() else { return vec![barrier()] };
        let count = builder.vars.read(barriers);
        let wait = Stmt::effect(Intrinsic::GridBarrier, [words, self.place.members.clone(), count.clone()]);
        vec![Stmt::Assign(barriers, count + 1), wait]
    }

    /// A barrier, if the statements must not start before what came earlier has ended.
    fn wait_for(&mut self, builder: &Builder, stmts: &[Stmt], actor: Actor) -> Block {
        let is_needed = self.unsettled.delays(&Touches::of(stmts, &builder.vars), actor);
        if is_needed { self.barrier(builder) } else { Block::new() }
    }

    fn before(&mut self, builder: &Builder, stmts: &[Stmt], actor: Actor) -> Block {
        let waiting = self.wait_for(builder, stmts, actor);
        self.unsettled.note(&Touches::of(stmts, &builder.vars), actor);
        waiting
    }

    fn works(&mut self, builder: &mut Builder, works: &[Work]) -> Block {
        let mut block = Block::new();
        for work in works {
            match work {
                Work::Serial(stmt) => block.extend(self.serial(builder, stmt)),
                Work::Control(shell, parts) => block.extend(self.control(builder, shell, parts)),
                Work::Band(band) => {
                    block.extend(self.before(builder, &band.to_block(), Actor::AllThreads));
                    block.extend(self.band(builder));
                }
            }
        }
        block
    }

    fn serial(&mut self, builder: &mut Builder, stmt: &Stmt) -> Block {
        let (stores, jumps) = (Touches::of(stmt.stmts(), &builder.vars).writes(), escapes(stmt.stmts()));
        let sets_scalar = changed_outside(stmt.stmts()).iter().any(|&var| !builder.vars[var].is_array());
        if matches!(stmt, Stmt::Declare(_)) {
            return if stores { Block::new() } else { vec![stmt.clone()] };
        }
        if !stores {
            let waiting = self.before(builder, stmt.stmts(), Actor::AllThreads);
            jumps.into_iter().for_each(|label| self.at_exits.entry(label).or_default().join(&self.unsettled));
            return [waiting, vec![stmt.clone()]].concat();
        }
        if !sets_scalar && jumps.is_empty() {
            let waiting = self.before(builder, stmt.stmts(), Actor::FirstThread);
            return [waiting, Stmt::when(self.is_first(), vec![stmt.clone()])].concat();
        }
        let parts: Vec<_> = stmt.blocks().map(|block| block.iter().cloned().map(Work::Serial).collect()).collect();
        self.control(builder, &filled(stmt, std::iter::repeat(Block::new())), &parts)
    }

    fn control(&mut self, builder: &mut Builder, shell: &Stmt, parts: &[Vec<Work>]) -> Block {
        let whole = [filled(shell, parts.iter().map(|part| in_order(part)))];
        let mut block = self.wait_for(builder, if shell.is_loop() { &whole } else { shell.stmts() }, Actor::AllThreads);
        let header = Touches::of(shell.stmts(), &builder.vars);
        self.unsettled.note(&header, Actor::AllThreads);
        let start = self.unsettled.clone();
        let (mut blocks, mut end) = (Vec::new(), if shell.is_loop() { start.clone() } else { Unsettled::default() });
        for part in parts {
            self.unsettled = start.clone();
            let mut inner = match shell {
                Stmt::For(steps) if self.place.waiting.is_none() => prefetch_ahead(builder, steps, part, &self.written),
                _ => Block::new(),
            };
            inner.extend(self.works(builder, part));
            if shell.is_loop() {
                inner.extend(self.wait_for(builder, &whole, Actor::AllThreads));
            }
            end.join(&self.unsettled);
            blocks.push(inner);
        }
        if let Stmt::Scope(label, _) = shell {
            end.join(&self.at_exits.remove(label).unwrap_or_default());
        }
        // A jump out of a later iteration leaves behind what the earlier ones did.
        escapes(&whole)
            .into_iter()
            .filter(|_| shell.is_loop())
            .for_each(|label| self.at_exits.entry(label).or_default().join(&end));
        self.unsettled = end;
        let mut stmt = filled(shell, blocks);
        match &mut stmt {
            Stmt::For(counted) => counted.unroll = Unroll::By(1),
            // Only the launcher notices an overflow in a guard.
            Stmt::If(guard, ..) if guard.any(&|it| it.ty() == Type::Size) && builder.setting.is_on_host(guard) => {
                *guard =
                    builder.argument("holds", &guard.clone().select(Expr::size(1), Expr::size(0)), Type::I32).differs(0)
            }
            _ => {}
        }
        block.push(stmt);
        block
    }

    /// A reduction is dealt to the blocks of the whole grid, whoever runs them, so that its bits are always the same.
    fn band(&mut self, builder: &mut Builder) -> Block {
        let dealing = self.layouts.next().expect("each band has a layout");
        let reductions = reductions(builder, &dealing.band.carried.reductions);
        if reductions.is_empty() {
            return share(builder, dealing, &reductions, [self.place.rank.clone(), self.place.members.clone()]).0;
        }
        let Some((_, barriers)) = self.place.waiting else {
            let (main, nearest) = share(builder, dealing, &reductions, [Expr::i32(0), Expr::i32(1)]);
            let begin = begin_reductions(builder, &reductions, &thread_index(Dim::X).below(&nearest));
            return [begin, main, across_lanes(builder, &reductions, nearest, &block_size(Dim::X))].concat();
        };
        let (mut block, mut restart) = (Block::new(), Block::new());
        for var in dealing.band.carried.vars() {
            let start = builder.copy(&mut block, &format!("{}_start", builder.vars[var].name), builder.vars.read(var));
            restart.push(Stmt::Assign(var, start));
        }
        let mut parts_of =
            |var: VarId| (var, builder.scratch(&format!("{}_parts", builder.vars[var].name), builder.vars[var].ty));
        let arrays: Vec<_> = reductions.state().into_iter().map(&mut parts_of).collect();
        self.partials.extend(arrays.iter().map(|&(_, array)| array));
        // A fast block may leave its next results while a slow one still reads these.
        let half = (builder.vars.read(barriers) % 2).cast(Type::I32) * grid_size(Dim::X);
        let half = builder.copy(&mut block, "half", half);
        let range = [self.place.rank.clone(), grid_size(Dim::X), self.place.members.clone()];
        block.extend(builder.repeat("part", range, Unroll::By(1), |builder, part| {
            let begin = begin_reductions(builder, &reductions, &Expr::bool(false));
            let (main, nearest) = share(builder, dealing, &reductions, [part.clone(), grid_size(Dim::X)]);
            let combine = across_lanes(builder, &reductions, nearest, &block_size(Dim::X));
            let save = Stmt::when(thread_index(Dim::X).equals(0), save_partials(builder, &arrays, &(&half + part)));
            [begin, main, combine, save, restart.clone()].concat()
        }));
        block.extend(self.barrier(builder));
        let lanes = [&(thread_index(Dim::X) % WARP), &Expr::i32(WARP)];
        block.extend(gather(builder, &reductions, &arrays, &grid_size(Dim::X), &|part| &half + part, lanes));
        block
    }
}

/// One of several blocks' part of a band, and how many adjacent lanes have the same partial results.
fn share(builder: &mut Builder, dealing: &Dealing, reductions: &Reductions, [part, parts]: [Expr; 2]) -> (Block, Expr) {
    let (&Dealing { ref band, index, ref lanes }, is_alone) = (dealing, parts.as_int() == Some(1));
    let (thread, threads) = (part * block_size(Dim::X) + thread_index(Dim::X), parts * block_size(Dim::X));
    let Some(lanes) = lanes else {
        let mut band = merged(band, index, &mut builder.vars);
        band.body = loading_ahead(builder, &band.body);
        let (space, unroll) =
            (space(builder, &band.loops, index), builder.setting.unroll_for(&band, None, 32, 4, &builder.vars));
        let from_round = |round: i32| {
            let [group, groups, member, members] =
                [Expr::i32(round), Expr::i32(1), thread.clone(), threads.clone()].map(|it| it.cast(index));
            Workers { group, groups, member, members }
        };
        let dealt = Walk {
            space: &space,
            body: &band.body,
            reductions,
            workers: from_round(0),
            offsets: Type::I32,
            unroll,
            vectors: None,
            is_one_round: false,
            cutoff: None,
            resident: None,
        };
        if !is_alone || !is_repeatable(&band, &builder.vars) {
            return (walk(builder, &dealt), Expr::i32(1));
        }
        // The first round is often the only one, and its subscripts are then computed once for all steps.
        let first = walk(builder, &Walk { workers: from_round(0), is_one_round: true, cutoff: None, ..dealt });
        let rest = walk(builder, &Walk { workers: from_round(1), cutoff: None, ..dealt });
        return ([first, rest].concat(), Expr::i32(1));
    };
    let divisor = builder.divisor("lanes", lanes, Type::I32);
    let lanes = builder.argument("lanes", lanes, Type::I32);
    let group = Group::new(builder, band, thread_index(Dim::X) % &divisor, lanes.clone());
    let is_own = |it: &Ragged| band.loops.last().is_some_and(|counted| it.first.mentions(counted.counter));
    if let Some(ragged) = ragged(band, &builder.setting, &builder.vars).filter(is_own) {
        return (in_warps(builder, band, ragged, reductions, &group, [thread, threads]), lanes);
    }
    let space = space(builder, &band.loops, index);
    let range = [(thread / &divisor).cast(index), space.total.clone(), (threads / divisor).cast(index)];
    let rows = builder.repeat("row", range, Unroll::By(1), |builder, row| {
        let work = group_works(builder, &band.inner, &group);
        [decode(builder, &space, row.clone()), marked(builder, reductions, &work, &row)].concat()
    });
    (rows, lanes)
}
