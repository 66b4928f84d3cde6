//! Appends and running values, in one pass.
//!
//! A block takes a tile of consecutive iterations, and first runs only what updates the running values, starting from
//! nothing. It learns from the earlier tiles where its own start, and then runs the whole iterations from there.

use super::bands::Results;
use super::flat::is_light;
use super::kernel::Draft;
use super::space::{Space, size_of};
use super::walk::Staged;
use super::{BLOCK, Lowering, PARTIALS, TICKETS, resident_threads, thread_index};
use crate::analysis::carried::{Scan, counting_part};
use crate::analysis::effects::{changed, changed_outside, escapes};
use crate::analysis::update::Update;
use crate::gpu::{HostStmt, WARP};
use crate::ir::{Block, Combiner, Dim, Expr, Intrinsic, Stmt, Type, Unroll, VarId, Visit};
use crate::schedule::{Band, unroll_short_loops};
use crate::strategy::layout::{merge_contiguous, sure_traffic};

/// One running value inside the kernel.
struct Running {
    scan: Scan,
    /// The type that positions are computed in. A counter with a capacity counts on past it.
    ty: Type,
    start: Expr,
    /// For each of a thread's iterations, its own contribution, and that of the warp's earlier iterations.
    own: VarId,
    earlier: VarId,
    warp_total: VarId,
    /// All that comes before this warp.
    base: VarId,
    slots: VarId,
    total: VarId,
}

impl Lowering<'_> {
    pub(super) fn scan(&mut self, mut band: Band, size: &Expr, epilogue: Block) {
        self.note_mapping(&band.loops, "x");
        unroll_short_loops(&mut band.body);
        let folds = self.folds(&band.carried.folds);
        let arrays = folds
            .state()
            .into_iter()
            .map(|var| (var, self.scratch(&format!("{}_parts", self.vars[var].name), self.vars[var].ty)))
            .collect();
        let results = Results { folds, arrays, count: self.vars.scalar("tiles", Type::Size) };
        self.plan.push(HostStmt::Assign(results.count, Expr::size(0)));
        let totals: Vec<_> = band
            .carried
            .scans
            .iter()
            .map(|scan| self.scratch(&format!("{}_total", self.vars[scan.var].name), self.vars[scan.var].ty))
            .collect();

        let residual = self
            .with_residual_loop(&band)
            .filter(|(shorter, _)| counting_part(&shorter.body, &band.carried.scans, &self.vars).is_some());
        let mut merged = band.clone();
        merge_contiguous(&mut merged, Type::I64, &mut self.vars);
        let kernels = |this: &mut Self| match &residual {
            Some((shorter, is_long_enough)) => this.choose(
                is_long_enough.clone(),
                |this| this.scan_kernel("runs", shorter, &results, &totals),
                |this| this.scan_kernel("scan", &merged, &results, &totals),
            ),
            None => this.scan_kernel("scan", &merged, &results, &totals),
        };
        self.choose(size.clone().above(0), kernels, |this| this.reserve_results(&results, &totals));

        let has_run = self.argument("tiles", &self.vars.read(results.count), Type::I64).above(0);
        let finals = band
            .carried
            .scans
            .iter()
            .zip(&totals)
            .map(|(scan, &total)| Stmt::Assign(scan.var, self.load(total, [Expr::i32(0)])));
        let epilogue =
            if epilogue.is_empty() { epilogue } else { [Stmt::when(has_run, finals.collect()), epilogue].concat() };
        self.finish(&results, epilogue);
    }

    fn reserve_results(&mut self, results: &Results, totals: &[VarId]) {
        let per_tile = results.arrays.iter().map(|&(_, array)| (array, self.vars.read(results.count)));
        self.reserve(PARTIALS, per_tile.chain(totals.iter().map(|&total| (total, Expr::size(1)))).collect(), false);
    }

    fn scan_kernel(&mut self, name: &'static str, band: &Band, results: &Results, totals: &[VarId]) {
        let scans = &band.carried.scans;
        let loaded: u32 =
            sure_traffic(&band.body, &self.vars).iter().filter(|it| !it.is_store).map(|it| it.bytes().max(4)).sum();
        let kept: u32 = scans.iter().map(|scan| self.vars[scan.var].ty.bytes().max(4)).sum();
        let rounds = if is_light(&band.body) {
            self.options
                .work
                .unwrap_or(1 << (128 / (loaded + kept + 8 * (band.loops.len() as u32 - 1))).clamp(1, 16).ilog2())
        } else {
            1
        };
        let tiles = self.vars.read(results.count);
        self.plan.push(HostStmt::Assign(results.count, size_of(&band.loops).div_ceil(BLOCK * rounds)));
        self.reserve_results(results, totals);

        let mut body = Block::new();
        let running: Vec<_> =
            scans.iter().zip(totals).map(|(scan, &total)| self.running(scan, total, rounds, &mut body)).collect();
        let ticket = self.scratch("ticket", Type::U64);
        let slots = running.iter().map(|it| (it.slots, (&tiles + &tiles / BLOCK) * it.ty.bytes().div_ceil(4)));
        self.reserve(TICKETS, [(ticket, Expr::size(1))].into_iter().chain(slots).collect(), true);

        let space = self.space(&band.loops, Type::I64);
        let (tile, tile_count) = (self.vars.scalar("tile", Type::I64), self.argument("tiles", &tiles, Type::I64));
        let next = Stmt::Assign(tile, Expr::call(Intrinsic::Ticket, Type::I64, [self.address(ticket, [Expr::i32(0)])]));
        let mut each_tile = Block::new();
        for &var in band.carried.folds.iter().flat_map(|fold| fold.vars()) {
            let first = self.vars.scalar(format!("{}_first", self.vars[var].name), self.vars[var].ty);
            body.push(Stmt::Assign(first, self.vars.read(var)));
            each_tile.push(Stmt::Assign(var, self.vars.read(first)));
        }
        each_tile.extend(self.scan_tile(
            band,
            &space,
            &running,
            results,
            [self.vars.read(tile), tile_count.clone()],
            rounds,
        ));
        each_tile.push(next.clone());
        body.extend([
            next,
            Stmt::While { source: None, condition: self.vars.read(tile).below(tile_count), body: each_tile },
        ]);

        let blocks = tiles.least(resident_threads() / BLOCK).least(self.grid_limit(Dim::X));
        let summary = format!(
            "{} on x, in tiles of {} that count, look back and then write in order.",
            self.names(&band.loops),
            BLOCK * rounds
        );
        self.launch(Draft { min_blocks: (rounds > 1).then_some(4), ..Draft::new(name, summary, body, blocks, BLOCK) });
    }

    fn running(&mut self, scan: &Scan, total: VarId, rounds: u32, start: &mut Block) -> Running {
        let (name, own_type) = (self.vars[scan.var].name.clone(), self.vars[scan.var].ty);
        let ty = if scan.capacity_test.is_some() { Type::I64 } else { own_type };
        let first = self.vars.scalar(format!("{name}_first"), own_type);
        start.push(Stmt::Assign(first, self.vars.read(scan.var)));
        Running {
            scan: scan.clone(),
            ty,
            start: self.vars.read(first),
            own: self.registers(&format!("{name}_own"), own_type, &[rounds]),
            earlier: self.registers(&format!("{name}_earlier"), own_type, &[rounds]),
            warp_total: self.vars.scalar(format!("{name}_warp"), own_type),
            base: self.vars.scalar(format!("{name}_base"), ty),
            slots: self.scratch(&format!("{name}_slots"), Type::U64),
            total,
        }
    }

    fn scan_tile(
        &mut self,
        band: &Band,
        space: &Space,
        running: &[Running],
        results: &Results,
        [tile, tiles]: [Expr; 2],
        rounds: u32,
    ) -> Block {
        let mut block = Block::new();
        let thread = thread_index(Dim::X);
        let in_tile = &thread / WARP * (WARP * rounds) + &thread % WARP;
        let first = self.define(&mut block, "first", &tile * (BLOCK * rounds) + in_tile.cast(Type::I64));
        let counter = self.vars.scalar("round", Type::I32);
        let round = if rounds > 1 { self.vars.read(counter) } else { Expr::i32(0) };
        let number = &first + (&round * WARP).cast(Type::I64);
        let left = self.define(&mut block, "left", (&space.total - &first).least(WARP * rounds).cast(Type::I32));
        let exists = (&round * WARP).below(left);
        let each_round = |body: Block| match rounds {
            1 => body,
            _ => vec![Stmt::counted(counter, [Expr::i32(0), Expr::i32(rounds), Expr::i32(1)], Unroll::Full, body)],
        };
        let Staged { loads, body, .. } = self.stage_scalars(&band.body, rounds, &round);
        let decode = self.decode(space, number.clone());
        block.extend(each_round(Stmt::when(exists.clone(), [decode.clone(), loads].concat())));

        let counting = counting_part(&body, &band.carried.scans, &self.vars)
            .unwrap_or_else(|| unreachable!("the verdict found this part"));
        let identity = |it: &Running| {
            if it.scan.keeps_nan { it.scan.op.farthest(it.ty) } else { it.scan.op.identity(it.start.ty()) }
        };
        let mut count: Block = running.iter().map(|it| Stmt::Assign(it.scan.var, identity(it))).collect();
        count.extend(Stmt::when(exists.clone(), [decode.clone(), counting].concat()));
        for it in running {
            block.push(Stmt::Assign(it.warp_total, identity(it)));
            count.extend(self.across_warp(it, &band.body, &round, identity(it)));
        }
        block.extend(each_round(count));

        let only_counted = matches!(running, [only] if only.ty.is_integer() && only.ty.bytes() >= 4 && acts_only_when_counting(&band.body, only.scan.var));
        for it in running {
            let [own, start] = [self.vars.read(it.warp_total), it.start.clone()].map(|value| value.cast(it.ty));
            let slots = self.address(it.slots, [Expr::i32(0)]);
            let arguments =
                [own, identity(it).cast(it.ty), start, slots, tile.clone(), tiles.clone(), Expr::bool(only_counted)];
            block.push(Stmt::Assign(it.base, Expr::call(Intrinsic::TilePrefix(it.scan.op), it.ty, arguments)));
        }

        let mut write: Block = running
            .iter()
            .map(|it| Stmt::Assign(it.scan.var, self.value_after(it, self.load(it.earlier, [round.clone()]))))
            .collect();
        write.extend([decode, self.marked(&results.folds, &body, &number)].concat());
        let counts = running
            .iter()
            .filter(|_| only_counted && rounds == 1)
            .map(|it| self.load(it.own, [round.clone()]).differs(0));
        block.extend(self.begin_folds(&results.folds, &Expr::bool(false)));
        block.extend(each_round(Stmt::when(exists.and(Expr::all(counts)), write)));
        let is_last = tile.clone().equals(&tiles - 1).and(thread.equals(BLOCK - 1));
        let totals = running
            .iter()
            .map(|it| self.store(it.total, [Expr::i32(0)], self.value_after(it, self.vars.read(it.warp_total))));
        block.extend(Stmt::when(is_last, totals.collect()));
        block.extend(self.leave_results(results, Expr::i32(1), &Expr::i32(BLOCK), tile));
        block
    }

    /// Records a round's contribution, and what the warp's earlier iterations came to.
    fn across_warp(&mut self, running: &Running, body: &Block, round: &Expr, identity: Expr) -> Block {
        let (Running { scan, own, earlier, warp_total, .. }, ty) = (running, identity.ty());
        let (value, so_far) = (self.vars.read(scan.var), self.vars.read(*warp_total));
        let is_flag = ty.is_integer() && increments_at_most_once(body, scan.var);
        let sum = self.registers("round_total", if is_flag { Type::I32 } else { ty }, &[1]);
        let address = self.address(sum, [Expr::i32(0)]);
        let before = match is_flag {
            true => {
                Expr::call(Intrinsic::WarpCount, Type::I32, [value.clone().cast(ty.promoted()).differs(0), address])
            }
            false => Expr::call(Intrinsic::WarpPrefix(scan.op), ty, [value.clone(), identity, address]),
        };
        let mut block = vec![self.store(*own, [round.clone()], value)];
        let before = self.define(&mut block, "in_round", before).cast(ty);
        block.push(self.store(*earlier, [round.clone()], scan.op.apply(so_far.clone(), before)));
        block.push(Stmt::Assign(*warp_total, scan.op.apply(so_far, self.load(sum, [Expr::i32(0)]).cast(ty))));
        block
    }

    /// The running value after all that precedes the warp, and then `in_warp`.
    fn value_after(&self, running: &Running, in_warp: Expr) -> Expr {
        let (start, own_type) = (running.start.clone(), running.start.ty());
        let value = running.scan.op.apply(self.vars.read(running.base), in_warp.cast(running.ty));
        match running.scan.capacity() {
            Some(capacity) => value.least(capacity.greatest(start.cast(Type::I64))).cast(own_type),
            None if running.scan.keeps_nan => start.clone().differs(&start).select(start, value),
            None => value,
        }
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
    let lasting = changed_outside(body);
    fn is_quiet(block: &Block, counter: VarId, has_effect: &dyn Fn(&Stmt) -> bool) -> bool {
        let surely_counts = escapes(block).is_empty() && block.iter().any(|it| is_step(it, counter, |step| step > 0));
        surely_counts
            || block
                .iter()
                .all(|stmt| !has_effect(stmt) && stmt.blocks().all(|inner| is_quiet(inner, counter, has_effect)))
    }
    let only_rises =
        !body.any(&|stmt| stmt.target() == Some(counter) && !is_step(stmt, counter, |step| (1..1024).contains(&step)));
    let has_effect =
        |stmt: &Stmt| matches!(stmt, Stmt::Effect(_)) || stmt.target().is_some_and(|var| lasting.contains(&var));
    only_rises && is_quiet(body, counter, &has_effect)
}
