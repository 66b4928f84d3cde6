//! Appends and running values, in one pass.
//!
//! A block takes a tile of consecutive iterations, and first runs only what updates the running values, starting from
//! nothing. It learns from the earlier tiles where its own start, and then runs the whole iterations from there. Each
//! warp covers its part of the tile in rounds of 32 adjacent iterations.

mod rare;
mod rows;
mod turns;

use super::bands::Results;
use super::flat::is_light;
use super::kernel::Draft;
use super::space::{Space, size_of};
use super::walk::Staged;
use super::{BLOCK, Lowering, PARTIALS, TICKETS, grid_size, multiprocessors, resident_threads, thread_index};
use crate::analysis::carried::{Scan, counting_part};
use crate::analysis::effects::{changed, changed_outside, escapes};
use crate::analysis::update::Update;
use crate::gpu::{HostStmt, WARP};
use crate::ir::{Block, Combiner, Dim, Expr, Intrinsic, Stmt, Type, Unroll, VarId, Visit};
use crate::schedule::{Band, unroll_short_loops};
use crate::strategy::layout::{merge_contiguous, sure_traffic};
use rare::{Counting, in_strips};

/// The bytes that a thread loads for one tile. It takes this much in flight to cover the wait for earlier tiles.
const BYTES_PER_THREAD: u32 = 128;
/// The most rounds of a tile whose iterations have loops of their own.
const MOST_HEAVY_ROUNDS: u32 = 8;

/// One running value inside a kernel.
struct Running {
    scan: Scan,
    /// The type that positions are computed in. A counter with a capacity counts on past it.
    ty: Type,
    identity: Expr,
    start: Expr,
    /// All that comes before the warp's present round.
    before: VarId,
}

/// What it takes to pass a running value from tile to tile.
struct Relay {
    value: Running,
    /// Each round's contribution, when it is too costly to compute twice.
    own: Option<VarId>,
    /// What the thread's iterations come to, and then the warp's.
    total: VarId,
    slots: VarId,
    result: VarId,
}

/// One kernel for a band, and when the launcher takes it.
struct Variant {
    name: &'static str,
    band: Band,
    /// The innermost loop of the whole band, if this one leaves that to each thread.
    residual: Option<Band>,
    condition: Expr,
}

/// A tile being lowered.
struct Tile<'a> {
    band: &'a Band,
    residual: Option<&'a Band>,
    space: Space,
    running: Vec<Relay>,
    number: Expr,
    count: Expr,
    rounds: Expr,
    round: VarId,
}

impl Lowering<'_> {
    pub(super) fn scan(&mut self, mut band: Band, size: &Expr, epilogue: Block) {
        self.note_mapping(&band.loops, "x");
        unroll_short_loops(&mut band.body);
        let reductions = self.reductions(&band.carried.reductions);
        let mut scratch =
            |var: VarId, role| self.scratch(&format!("{}_{role}", self.vars[var].name), self.vars[var].ty);
        let arrays = reductions.state().into_iter().map(|var| (var, scratch(var, "parts"))).collect();
        let finals: Vec<_> = band.carried.scans.iter().map(|scan| scratch(scan.var, "final")).collect();
        let results = Results { reductions, arrays, count: self.vars.scalar("tiles", Type::Size) };
        self.plan.push(HostStmt::Assign(results.count, Expr::size(0)));

        let mut variants = Vec::new();
        if let Some((runs, is_long_enough)) = self.with_residual_loop(&band) {
            // A strip is long, so it takes several for each thread to even out their matches.
            let has_many = size_of(&runs.loops).at_least(resident_threads() * 16);
            let residual = Band { loops: band.loops[runs.loops.len()..].to_vec(), ..band.clone() };
            let variant = |name, band, condition| Variant { name, band, residual: Some(residual.clone()), condition };
            variants.extend(in_strips(&runs, &mut self.vars).map(|strips| variant("strips", strips, has_many)));
            variants.push(variant("runs", runs, is_long_enough));
        }
        variants.retain(|it| counting_part(&it.band.body, &band.carried.scans, &self.vars).is_some());
        let mut merged = band.clone();
        merge_contiguous(&mut merged, Type::I64, &mut self.vars);
        variants.push(Variant { name: "scan", band: merged, residual: None, condition: Expr::bool(true) });
        let kernels = |this: &mut Self| this.first_scan_that_fits(&variants, &results, &finals);
        self.choose(size.clone().above(0), kernels, |this| this.reserve_results(&results, &finals));

        let has_run = self.argument("tiles", &self.vars.read(results.count), Type::I64).above(0);
        let values = band
            .carried
            .scans
            .iter()
            .zip(&finals)
            .map(|(scan, &it)| Stmt::Assign(scan.var, self.load(it, [Expr::i32(0)])));
        let epilogue =
            if epilogue.is_empty() { epilogue } else { [Stmt::when(has_run, values.collect()), epilogue].concat() };
        self.finish(&results, epilogue);
    }

    fn first_scan_that_fits(&mut self, variants: &[Variant], results: &Results, finals: &[VarId]) {
        if let [variant, others @ ..] = variants {
            let first = |this: &mut Self| this.scan_kernel(variant, results, finals);
            self.choose(variant.condition.clone(), first, |this| this.first_scan_that_fits(others, results, finals));
        }
    }

    fn reserve_results(&mut self, results: &Results, finals: &[VarId]) {
        let per_tile = results.arrays.iter().map(|&(_, array)| (array, self.vars.read(results.count)));
        self.reserve(PARTIALS, per_tile.chain(finals.iter().map(|&array| (array, Expr::size(1)))).collect(), false);
    }

    /// How many rounds a tile has, as a `Size`. For a light body it is a constant, so that its loads can be staged.
    fn rounds(&mut self, Variant { band, residual, .. }: &Variant) -> Expr {
        if !is_light(&band.body) {
            // Runs of one loop are alike in length, so few tiles even out as well as many, and look back less.
            let filling = size_of(&band.loops) / (resident_threads() * if residual.is_some() { 1 } else { 4 });
            return self.host_value("rounds", filling.least(MOST_HEAVY_ROUNDS).greatest(1));
        }
        let mut loads: Vec<_> = sure_traffic(&band.body, &self.vars).into_iter().filter(|it| !it.is_store).collect();
        loads.dedup_by(|a, b| a.access == b.access);
        // Counters that have been decoded take registers too.
        let bytes = loads.iter().map(|it| it.bytes().max(4)).sum::<u32>() + 8 * (band.loops.len() as u32 - 1);
        Expr::size(self.options.work.unwrap_or(1 << (BYTES_PER_THREAD / bytes.max(4)).max(1).ilog2()))
    }

    fn scan_kernel(&mut self, variant: &Variant, results: &Results, finals: &[VarId]) {
        let Variant { name, band, residual, .. } = variant;
        let (rounds, tiles) = (self.rounds(variant), self.vars.read(results.count));
        self.plan.push(HostStmt::Assign(results.count, size_of(&band.loops).div_ceil(&rounds * BLOCK)));
        self.reserve_results(results, finals);

        let mut body = Block::new();
        let scans = band.carried.scans.iter().zip(finals);
        let running: Vec<_> =
            scans.map(|(scan, &result)| self.relay(scan, result, is_light(&band.body), &mut body)).collect();
        let ticket = self.scratch("ticket", Type::U64);
        let slots = running.iter().map(|it| (it.slots, (&tiles + &tiles / BLOCK) * it.value.ty.bytes().div_ceil(4)));
        self.reserve(TICKETS, [(ticket, Expr::size(1))].into_iter().chain(slots).collect(), true);

        let number = self.vars.scalar("tile", Type::I64);
        let next =
            Stmt::Assign(number, Expr::call(Intrinsic::Ticket, Type::I64, [self.address(ticket, [Expr::i32(0)])]));
        let tile = Tile {
            band,
            residual: residual.as_ref(),
            space: self.space(&band.loops, Type::I64),
            running,
            number: self.vars.read(number),
            count: self.argument("tiles", &tiles, Type::I64),
            rounds: self.argument("rounds", &rounds, Type::I32),
            round: self.vars.scalar("round", Type::I32),
        };
        let mut each_tile = Block::new();
        for &var in band.carried.reductions.iter().flat_map(|reduction| reduction.vars()) {
            each_tile.push(Stmt::Assign(var, self.first_value(var, &mut body)));
        }
        each_tile.extend([self.scan_tile(&tile, results), vec![next.clone()]].concat());
        body.extend([next, Stmt::While { source: None, condition: tile.number.below(tile.count), body: each_tile }]);

        // Values of 64 bits need more registers than four blocks leave.
        let per_multiprocessor = if tile.running.iter().any(|it| it.value.identity.ty().bytes() > 4) { 3 } else { 4 };
        let blocks = tiles.least(multiprocessors() * per_multiprocessor).least(self.grid_limit(Dim::X));
        let summary =
            format!("{} on x, in tiles that count, look back and then write in order.", self.names(&band.loops));
        self.launch(Draft { min_blocks: Some(per_multiprocessor), ..Draft::new(name, summary, body, blocks, BLOCK) });
    }

    /// Keeps the value that a scalar comes in with.
    fn first_value(&mut self, var: VarId, block: &mut Block) -> Expr {
        self.copy(block, &format!("{}_first", self.vars[var].name), self.vars.read(var))
    }

    fn running(&mut self, scan: &Scan, start: &mut Block) -> Running {
        let (name, own_type) = (self.vars[scan.var].name.clone(), self.vars[scan.var].ty);
        let ty = if scan.capacity_test.is_some() { Type::I64 } else { own_type };
        Running {
            scan: scan.clone(),
            ty,
            identity: if scan.keeps_nan { scan.op.farthest(own_type) } else { scan.op.identity(own_type) },
            start: self.first_value(scan.var, start),
            before: self.vars.scalar(format!("{name}_before"), ty),
        }
    }

    fn relay(&mut self, scan: &Scan, result: VarId, is_light: bool, start: &mut Block) -> Relay {
        let (name, own_type) = (self.vars[scan.var].name.clone(), self.vars[scan.var].ty);
        Relay {
            value: self.running(scan, start),
            own: (!is_light).then(|| self.registers(&format!("{name}_own"), own_type, &[MOST_HEAVY_ROUNDS])),
            total: self.vars.scalar(format!("{name}_total"), own_type),
            slots: self.scratch(&format!("{name}_slots"), Type::U64),
            result,
        }
    }

    fn scan_tile(&mut self, tile: &Tile, results: &Results) -> Block {
        let (mut block, Tile { band, running, rounds, .. }) = (Block::new(), tile);
        let (thread, round) = (thread_index(Dim::X), self.vars.read(tile.round));
        let in_tile = &thread / WARP * (rounds * WARP) + &thread % WARP;
        let first =
            self.define(&mut block, "first", &tile.number * (rounds * BLOCK).cast(Type::I64) + in_tile.cast(Type::I64));
        let left = self.define(&mut block, "left", (&tile.space.total - &first).least(i32::MAX).cast(Type::I32));
        let (number, exists) = (first + (&round * WARP).cast(Type::I64), (&round * WARP).below(left));
        let unroll = if rounds.as_int().is_some() { Unroll::Full } else { Unroll::By(1) };
        let each_round = |body| Stmt::counted(tile.round, [Expr::i32(0), rounds.clone(), Expr::i32(1)], unroll, body);
        let Staged { loads, body, .. } = match rounds.as_int() {
            Some(rounds) => self.stage_scalars(&band.body, rounds as u32, &round),
            None => Staged { body: band.body.clone(), ..Staged::default() },
        };
        let decode = self.decode(&tile.space, number.clone());
        let ahead = self.prefetches(tile, &loads);
        block.push(each_round(Stmt::when(exists.clone(), [decode.clone(), loads].concat())));
        block.extend(ahead);

        let only_counts = matches!(&running[..], [only] if only.value.ty.is_integer() && only.value.ty.bytes() >= 4 && acts_only_when_counting(&body, only.value.scan.var));
        let mut count: Block =
            running.iter().map(|it| Stmt::Assign(it.value.scan.var, it.value.identity.clone())).collect();
        let counting = Counting::of(&body, band, &mut self.vars);
        let shared =
            tile.residual.filter(|_| only_counts && results.reductions.is_empty() && counting.question.is_some());
        if let (Some(residual), Some((any, asking))) = (shared, counting.question.clone()) {
            let mut unlimited = residual.clone();
            unlimited.carried.scans[0].capacity_test = None;
            count.push(Stmt::write(any.clone(), Expr::bool(false)));
            count.extend(Stmt::when(exists.clone(), [decode.clone(), asking].concat()));
            count.extend(self.for_matches(tile, &unlimited, [&any, &number], &counting.updates));
        } else {
            count.extend(Stmt::when(exists.clone(), [decode.clone(), counting.in_one_thread()].concat()));
        }
        block.extend(running.iter().map(|it| Stmt::Assign(it.total, it.value.identity.clone())));
        let note = running.iter().flat_map(|it| {
            let (value, total) = (self.vars.read(it.value.scan.var), self.vars.read(it.total));
            let keep = it.own.map(|own| self.store(own, [round.clone()], value.clone()));
            keep.into_iter().chain([Stmt::Assign(it.total, it.value.scan.op.apply(total, value))])
        });
        block.push(each_round(count.iter().cloned().chain(note).collect()));
        for it in running {
            block.extend(self.look_back(tile, it, only_counts));
        }

        let recall =
            running.iter().map(|it| Some(Stmt::Assign(it.value.scan.var, self.load(it.own?, [round.clone()]))));
        let mut write = recall.collect::<Option<Block>>().unwrap_or(count);
        let counted = running[0].own.filter(|_| only_counts).map(|own| self.load(own, [round.clone()]).differs(0));
        for it in running {
            write.extend(self.across_warp(&it.value, &body));
        }
        write.extend(match (shared, &counted) {
            (Some(residual), Some(counted)) => self.for_matches(tile, residual, [counted, &number], &body),
            _ => Stmt::when(
                exists.and(Expr::all(counted)),
                [decode, self.marked(&results.reductions, &body, &number)].concat(),
            ),
        });
        let has_work = if only_counts { self.vars.read(running[0].total).differs(0) } else { Expr::bool(true) };
        block.extend(
            [
                self.begin_reductions(&results.reductions, &Expr::bool(false)),
                Stmt::when(has_work, vec![each_round(write)]),
            ]
            .concat(),
        );

        let is_last = tile.number.clone().equals(&tile.count - 1).and(thread.equals(BLOCK - 1));
        let finals = running
            .iter()
            .map(|it| self.store(it.result, [Expr::i32(0)], value_at(&it.value, self.vars.read(it.value.before))));
        block.extend(Stmt::when(is_last, finals.collect()));
        block.extend(self.leave_results(results, Expr::i32(1), &Expr::i32(BLOCK), tile.number.clone()));
        block
    }

    /// Asks for what a later tile loads. Blocks wait for one another at the same time, and this keeps the memory busy.
    fn prefetches(&mut self, tile: &Tile, loads: &Block) -> Block {
        let prefetch = |load: &Stmt| match load {
            Stmt::Store(_, Expr::Load(element)) if element.site.checked == 0 => {
                Some(Stmt::effect(Intrinsic::Prefetch, [Expr::Address(element.clone())]))
            }
            _ => None,
        };
        let (mut block, prefetches) = (Block::new(), loads.iter().filter_map(prefetch).collect::<Block>());
        if prefetches.is_empty() {
            return block;
        }
        // Farther ahead, a line would leave the cache before it is used.
        let later = &tile.number + (grid_size(Dim::X) / 3).cast(Type::I64);
        let number = (later * BLOCK + thread_index(Dim::X).cast(Type::I64)) * tile.rounds.clone().cast(Type::I64);
        let number = self.define(&mut block, "ahead", number);
        let decode = self.decode(&tile.space, number.clone());
        [block, Stmt::when(number.below(&tile.space.total), [decode, prefetches].concat())].concat()
    }

    /// Turns the threads' totals into the warp's, and finds what comes before the warp.
    fn look_back(&mut self, tile: &Tile, relay: &Relay, may_skip: bool) -> Block {
        let running = &relay.value;
        let (op, total) = (running.scan.op, self.vars.read(relay.total));
        let sum = self.registers("warp_total", total.ty(), &[1]);
        let [own, identity, start] =
            [&total, &running.identity, &running.start].map(|value| value.clone().cast(running.ty));
        let slots = self.address(relay.slots, [Expr::i32(0)]);
        let arguments = [own, identity, start, slots, tile.number.clone(), tile.count.clone(), Expr::bool(may_skip)];
        vec![
            Stmt::effect(
                Intrinsic::WarpPrefix(op),
                [total, running.identity.clone(), self.address(sum, [Expr::i32(0)])],
            ),
            Stmt::Assign(relay.total, self.load(sum, [Expr::i32(0)])),
            Stmt::Assign(running.before, Expr::call(Intrinsic::TilePrefix(op), running.ty, arguments)),
        ]
    }

    /// Replaces the lane's contribution to a round by its running value, and moves past the round.
    fn across_warp(&mut self, running: &Running, body: &Block) -> Block {
        let (scan, ty) = (&running.scan, running.identity.ty());
        let (value, before) = (self.vars.read(scan.var), self.vars.read(running.before));
        let is_flag = ty.is_integer() && increments_at_most_once(body, scan.var);
        let sum = self.registers("round_total", if is_flag { Type::I32 } else { ty }, &[1]);
        let address = self.address(sum, [Expr::i32(0)]);
        let in_round = match is_flag {
            true => Expr::call(Intrinsic::WarpCount, Type::I32, [value.cast(ty.promoted()).differs(0), address]),
            false => Expr::call(Intrinsic::WarpPrefix(scan.op), ty, [value, running.identity.clone(), address]),
        };
        let mut block = Block::new();
        let in_round = self.define(&mut block, "in_round", in_round).cast(running.ty);
        block.push(Stmt::Assign(scan.var, value_at(running, scan.op.apply(before.clone(), in_round))));
        block
            .push(Stmt::Assign(running.before, scan.op.apply(before, self.load(sum, [Expr::i32(0)]).cast(running.ty))));
        block
    }
}

/// The variable's value where the contributions so far, with its start, combine to `combined`.
fn value_at(running: &Running, combined: Expr) -> Expr {
    let start = running.start.clone();
    match running.scan.capacity(&start) {
        Some(capacity) => combined.least(capacity).cast(start.ty()),
        None if running.scan.keeps_nan => start.clone().differs(&start).select(start, combined),
        None => combined,
    }
}

fn is_step(stmt: &Stmt, counter: VarId, test: impl Fn(i128) -> bool) -> bool {
    stmt.target() == Some(counter)
        && Update::of(stmt).is_some_and(|it| it.op == Combiner::Add && it.operand.as_int().is_some_and(test))
}

fn increments_at_most_once(body: &Block, counter: VarId) -> bool {
    let mut updates = Vec::new();
    body.walk(&mut |stmt| updates.extend((stmt.target() == Some(counter)).then_some(stmt)));
    matches!(updates[..], [only] if is_step(only, counter, |step| step == 1))
        && !body.any(&|stmt| stmt.is_loop() && changed(stmt.stmts()).contains(&counter))
}

/// Whether an iteration that leaves the counter as it was has no effect at all.
fn acts_only_when_counting(body: &Block, counter: VarId) -> bool {
    fn is_quiet(block: &Block, counter: VarId, has_effect: &dyn Fn(&Stmt) -> bool) -> bool {
        let surely_counts = escapes(block).is_empty() && block.iter().any(|it| is_step(it, counter, |step| step > 0));
        surely_counts
            || block
                .iter()
                .all(|stmt| !has_effect(stmt) && stmt.blocks().all(|inner| is_quiet(inner, counter, has_effect)))
    }
    let lasting = changed_outside(body);
    let only_rises =
        !body.any(&|stmt| stmt.target() == Some(counter) && !is_step(stmt, counter, |step| (1..1024).contains(&step)));
    let has_effect =
        |stmt: &Stmt| matches!(stmt, Stmt::Effect(_)) || stmt.target().is_some_and(|var| lasting.contains(&var));
    only_rises && is_quiet(body, counter, &has_effect)
}
