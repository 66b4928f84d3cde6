//! Appends and running values that start anew in each row. A warp takes a row, in rounds of 32 adjacent iterations, or
//! a block does where the rows are few and long.

use super::super::bands::Results;
use super::super::space::size_of;
use super::super::walk::Staged;
use super::super::{Lowering, resident_threads};
use super::rare::Counting;
use super::{Running, value_at};
use crate::gpu::{MAX_THREADS, WARP};
use crate::ir::{Block, Expr, Intrinsic, Stmt, Type, Unroll};
use crate::schedule::Band;
use crate::strategy::rows::{streams_rows, without_inner};

impl Lowering<'_> {
    /// Gives each row a team where that beats leaving its scans to one thread.
    pub(in super::super) fn scanning_rows(&mut self, band: &Band, results: &Results) {
        let [scans, others] =
            [true, false].map(|scans| without_inner(band, &|it| it.carried.scans.is_empty() == scans));
        let length = self.row_length(&scans);
        let length = self.host_value("scan_length", length);
        let are_few = size_of(&band.loops).at_most(resident_threads() / (2 * WARP));
        let gains = are_few.or(Expr::bool(streams_rows(&scans, &self.vars)));
        // A warp would hold back a much longer loop beside the scan.
        let dominates = (self.row_length(&others) / WARP).at_most(&length);
        let needs_blocks =
            size_of(&band.loops).at_most(resident_threads() / (8 * WARP)).and(length.clone().at_least(2 * MAX_THREADS));
        let in_teams = |this: &mut Self| {
            let mut band = band.clone();
            this.prepare(&mut band.inner, true);
            let of = |this: &mut Self, lanes: u32| this.whole_rows(&band, results, Expr::size(lanes), false);
            this.choose(needs_blocks, |this| of(this, MAX_THREADS), |this| of(this, WARP));
        };
        self.choose(gains.and(length.at_least(WARP)).and(dominates), in_teams, |this| this.rows(&others, results));
    }

    /// Runs an inner band that has scans in a warp or the largest block, `rounds` at a time, and leaves its results in
    /// every lane.
    pub(in super::super) fn scan_in_team(&mut self, band: &Band, lane: &Expr, lanes: u32, rounds: u32) -> Block {
        let (reductions, space) = (self.reductions(&band.carried.reductions), self.space(&band.loops, Type::I64));
        let mut block = self.begin_reductions(&reductions, &lane.clone().equals(0));
        let running: Vec<_> = band.carried.scans.iter().map(|scan| self.running(scan, &mut block)).collect();
        block.extend(running.iter().map(|it| Stmt::Assign(it.before, it.start.clone().cast(it.ty))));

        let round = self.vars.scalar("round", Type::I32);
        let each_round = |body| Stmt::counted(round, [0, rounds, 1].map(Expr::i32), Unroll::Full, body);
        let range = [Expr::int(Type::I64, 0), space.total.clone(), Expr::i32(rounds * lanes)];
        block.extend(self.repeat("first", range, Unroll::By(1), |this, first| {
            let round = this.vars.read(round);
            let (warp, in_warp) = if lanes > WARP { (lane / WARP, lane % WARP) } else { (Expr::i32(0), lane.clone()) };
            let leader = first + ((warp * rounds + &round) * WARP).cast(Type::I64);
            let number = &leader + in_warp.cast(Type::I64);
            let decode = this.decode(&space, number.clone());
            let if_exists = |body| Stmt::when(number.clone().below(&space.total), [decode.clone(), body].concat());
            let Staged { loads, body, .. } = this.stage_scalars(&band.body, rounds, &round);

            let mut step: Block = running.iter().map(|it| Stmt::Assign(it.scan.var, it.identity.clone())).collect();
            step.extend(if_exists(Counting::of(&body, band, &mut this.vars).in_one_thread()));
            let (mut start, mut tally, mut end) = (Block::new(), step.clone(), Block::new());
            let mut combining = Block::new();
            for it in running.iter().filter(|_| lanes > WARP) {
                let total = this.vars.scalar(format!("{}_total", this.vars[it.scan.var].name), it.ty);
                let own = this.vars.read(it.scan.var).cast(it.ty);
                start.push(Stmt::Assign(total, it.identity.clone().cast(it.ty)));
                tally.push(Stmt::Assign(total, it.scan.op.apply(this.vars.read(total), own)));
                let after = this.across_warps(it, this.vars.read(total), lane, &mut combining);
                end.push(Stmt::Assign(it.before, after));
            }
            let totals = if lanes > WARP { [start, vec![each_round(tally)], combining].concat() } else { start };
            running.iter().for_each(|it| step.extend(this.across_warp(it, &body)));
            step.extend(if_exists(this.marked(&reductions, &body, &number)));
            let writing = each_round(Stmt::when(leader.below(&space.total), step));
            [vec![each_round(if_exists(loads))], totals, vec![writing], end].concat()
        }));
        block.extend(running.iter().map(|it| Stmt::Assign(it.scan.var, value_at(it, self.vars.read(it.before)))));
        [block, self.across_lanes(&reductions, Expr::i32(1), &Expr::i32(lanes))].concat()
    }

    /// Moves a running value past the `own` totals of the block's earlier warps, and returns it past all of them.
    fn across_warps(&mut self, running: &Running, own: Expr, lane: &Expr, block: &mut Block) -> Expr {
        let (op, ty) = (running.scan.op, running.ty);
        let sum = self.registers("warp_total", ty, &[1]);
        let (address, total) = (self.address(sum, [Expr::i32(0)]), self.load(sum, [Expr::i32(0)]));
        let prefix = |value| [value, running.identity.clone().cast(ty), address.clone()];
        block.push(Stmt::effect(Intrinsic::WarpPrefix(op), prefix(own)));
        let of_warps = Expr::call(Intrinsic::DealWarps, ty, [total.clone(), Expr::i32(MAX_THREADS)]);
        let earlier = self.define(block, "earlier", Expr::call(Intrinsic::WarpPrefix(op), ty, prefix(of_warps)));
        let earlier = Expr::call(Intrinsic::FromLane, ty, [earlier, (lane % WARP).equals(lane / WARP)]);
        let earlier = self.define(block, "earlier_warps", earlier);
        let before = self.vars.read(running.before);
        let after = self.define(block, "after", op.apply(before.clone(), total));
        block.push(Stmt::Assign(running.before, op.apply(before, earlier)));
        after
    }
}
