//! Builds the kernel that holds a sequential loop.

use super::Persistent;
use super::barriers::{Actor, Touches, Unsettled};
use super::survey::Dealing;
use crate::analysis::effects::{changed_outside, escapes};
use crate::codegen::group::{Group, group_works};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::reductions::{
    Reductions, across_lanes, begin_reductions, gather, marked, reductions, save_partials,
};
use crate::codegen::space::{decode, space};
use crate::codegen::walk::{Walk, Workers, walk};
use crate::codegen::{Builder, PARTIALS, TICKETS, block_size, grid_size, thread_index};
use crate::gpu::WARP;
use crate::ir::{Block, Dim, Expr, Intrinsic, Label, Stmt, Type, Unroll, VarId, Visit};
use crate::nest::{Work, filled, in_order};
use crate::select::forms::merged;
use std::collections::BTreeMap;

/// Three words, each with a cache line.
const GRID_WORDS: u32 = 96;

/// `ending` runs in one thread, after the loop. `hidden` are the scalars of the launcher's that the loop changes.
pub fn persistent_kernel(
    builder: &mut Builder,
    schedule: &Persistent,
    summary: String,
    ending: Block,
    hidden: &[VarId],
) {
    let blocks = builder.host_value("blocks", schedule.blocks.clone());
    let words = builder.scratch("grid", Type::U32);
    builder.reserve(
        TICKETS,
        vec![(words, blocks.clone().above(1).select(Expr::size(GRID_WORDS), Expr::size(0)))],
        true,
    );
    let words = builder.address(words, []);

    let (mut body, mut joined) = (Block::new(), Block::new());
    let rank = builder.define(&mut body, "rank", Expr::call(Intrinsic::JoinGrid, Type::I32, [words.clone()]));
    let members =
        builder.define(&mut joined, "members", Expr::call(Intrinsic::GridMembers, Type::I32, [words.clone()]));
    let barriers = builder.vars.scalar("barriers", Type::U32);
    joined.push(Stmt::Assign(barriers, Expr::int(Type::U32, 0)));
    let (unsettled, at_exits, partials) = Default::default();
    let mut grid = Grid {
        words,
        rank: rank.clone(),
        members,
        barriers,
        layouts: schedule.layouts.iter(),
        unsettled,
        at_exits,
        partials,
    };

    hidden.iter().for_each(|var| _ = builder.setting.on_host.remove(var));
    joined.extend(grid.works(builder, std::slice::from_ref(&schedule.work)));
    builder.setting.on_host.extend(hidden);
    if !ending.is_empty() {
        // Another thread may not have read a scalar's slot yet.
        joined.extend(grid.barrier(builder));
        joined.extend(Stmt::when(grid.is_first(), ending));
    }
    body.extend(Stmt::when(rank.at_least(0), joined));

    builder.reserve(PARTIALS, grid.partials.iter().map(|&array| (array, &blocks * 2)).collect(), false);
    let threads = builder.host_value("threads", schedule.threads.clone());
    let mut draft = Draft::new("steps", summary, body, blocks.clone(), schedule.most_threads);
    draft.busy_threads = blocks * &threads;
    (draft.block[0], draft.index, draft.communicates) = (threads, Type::I32, true);
    launch(builder, draft);
}

struct Grid<'a> {
    words: Expr,
    rank: Expr,
    members: Expr,
    /// Counts the barriers that have been passed.
    barriers: VarId,
    layouts: std::slice::Iter<'a, Dealing>,
    unsettled: Unsettled,
    at_exits: BTreeMap<Label, Unsettled>,
    /// The arrays of the blocks' partial results.
    partials: Vec<VarId>,
}

impl Grid<'_> {
    fn is_first(&self) -> Expr {
        self.rank.clone().equals(0).and(thread_index(Dim::X).equals(0))
    }

    fn barrier(&mut self, builder: &Builder) -> Block {
        self.unsettled = Unsettled::default();
        let count = builder.vars.read(self.barriers);
        let wait = Stmt::effect(Intrinsic::GridBarrier, [self.words.clone(), self.members.clone(), count.clone()]);
        vec![Stmt::Assign(self.barriers, count + 1), wait]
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
            let mut inner = self.works(builder, part);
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
            return share(builder, dealing, &reductions, [self.rank.clone(), self.members.clone()]).0;
        }
        let mut block = Block::new();
        let mut restart = Block::new();
        for var in dealing.band.carried.vars() {
            let start = builder.copy(&mut block, &format!("{}_start", builder.vars[var].name), builder.vars.read(var));
            restart.push(Stmt::Assign(var, start));
        }
        let mut parts_of =
            |var: VarId| (var, builder.scratch(&format!("{}_parts", builder.vars[var].name), builder.vars[var].ty));
        let arrays: Vec<_> = reductions.state().into_iter().map(&mut parts_of).collect();
        self.partials.extend(arrays.iter().map(|&(_, array)| array));
        // A fast block may leave its next results while a slow one still reads these.
        let half = (builder.vars.read(self.barriers) % 2).cast(Type::I32) * grid_size(Dim::X);
        let half = builder.copy(&mut block, "half", half);
        let range = [self.rank.clone(), grid_size(Dim::X), self.members.clone()];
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
    let &Dealing { ref band, index, ref lanes } = dealing;
    let (thread, threads) = (part * block_size(Dim::X) + thread_index(Dim::X), parts * block_size(Dim::X));
    let Some(lanes) = lanes else {
        let band = merged(band, index, &mut builder.vars);
        let (space, unroll) =
            (space(builder, &band.loops, index), builder.setting.unroll_for(&band, None, 32, 4, &builder.vars));
        let [group, groups, member, members] = [Expr::i32(0), Expr::i32(1), thread, threads].map(|it| it.cast(index));
        let dealt = Walk {
            space: &space,
            body: &band.body,
            reductions,
            workers: Workers { group, groups, member, members },
            offsets: Type::I32,
            unroll,
            vectors: None,
            is_one_round: false,
            cutoff: None,
            resident: None,
        };
        return (walk(builder, &dealt), Expr::i32(1));
    };
    let divisor = builder.divisor("lanes", lanes, Type::I32);
    let lanes = builder.argument("lanes", lanes, Type::I32);
    let group = Group::new(builder, band, thread_index(Dim::X) % &divisor, lanes.clone());
    let space = space(builder, &band.loops, index);
    let range = [(thread / &divisor).cast(index), space.total.clone(), (threads / divisor).cast(index)];
    let rows = builder.repeat("row", range, Unroll::By(1), |builder, row| {
        let work = group_works(builder, &band.inner, &group);
        [decode(builder, &space, row.clone()), marked(builder, reductions, &work, &row)].concat()
    });
    (rows, lanes)
}
