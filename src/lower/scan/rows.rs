//! Appends and running values that start anew in each row. A warp takes a row, in rounds of 32 adjacent iterations.

use super::super::bands::Results;
use super::super::space::size_of;
use super::super::team::Team;
use super::super::walk::Staged;
use super::super::{Lowering, resident_threads};
use super::rare::counting;
use super::value_at;
use crate::gpu::WARP;
use crate::ir::{Block, Expr, Stmt, Type, Unroll};
use crate::schedule::Band;
use crate::strategy::rows::{streams_rows, without_inner};

impl Lowering<'_> {
    /// Gives each row a warp where that beats leaving its scans to one thread.
    pub(in super::super) fn scanning_rows(&mut self, band: &Band, results: &Results) {
        let [scans, others] =
            [true, false].map(|scans| without_inner(band, &|it| it.carried.scans.is_empty() == scans));
        let length = self.row_length(&scans);
        let length = self.host_value("scan_length", length);
        let are_few = size_of(&band.loops).at_most(resident_threads() / (2 * WARP));
        let gains = are_few.or(Expr::bool(streams_rows(&scans, &self.vars)));
        // A warp would hold back a much longer loop beside the scan.
        let dominates = (self.row_length(&others) / WARP).at_most(&length);
        let in_warps = |this: &mut Self| {
            let mut band = band.clone();
            this.prepare(&mut band.inner, true);
            this.whole_rows(&band, results, Expr::size(WARP), false);
        };
        self.choose(gains.and(length.at_least(WARP)).and(dominates), in_warps, |this| this.rows(&others, results));
    }
    /// Runs an inner band that has scans, for a team of one warp, and leaves its results in every lane.
    pub(in super::super) fn scan_in_warp(&mut self, band: &Band, team: &Team) -> Block {
        let (folds, space) = (self.folds(&band.carried.folds), self.space(&band.loops, Type::I64));
        let mut block = self.begin_folds(&folds, &team.lane.clone().equals(0));
        let running: Vec<_> = band.carried.scans.iter().map(|scan| self.running(scan, &mut block)).collect();
        block.extend(running.iter().map(|it| Stmt::Assign(it.before, it.start.clone().cast(it.ty))));

        let (rounds, round) = (self.unroll_for(band, None, 32, 8), self.vars.scalar("round", Type::I32));
        let each_round = |body| Stmt::counted(round, [0, rounds, 1].map(Expr::i32), Unroll::Full, body);
        let range = [Expr::int(Type::I64, 0), space.total.clone(), Expr::i32(rounds * WARP)];
        block.extend(self.repeat("first", range, Unroll::By(1), |this, first| {
            let round = this.vars.read(round);
            let leader = first + (&round * WARP).cast(Type::I64);
            let number = &leader + team.lane.clone().cast(Type::I64);
            let decode = this.decode(&space, number.clone());
            let if_exists = |body| Stmt::when(number.clone().below(&space.total), [decode.clone(), body].concat());
            let Staged { loads, body, .. } = this.stage_scalars(&band.body, rounds, &round);

            let mut step: Block = running.iter().map(|it| Stmt::Assign(it.scan.var, it.identity.clone())).collect();
            step.extend(if_exists(counting(&body, band, &mut this.vars)));
            running.iter().for_each(|it| step.extend(this.across_warp(it, &body)));
            step.extend(if_exists(this.marked(&folds, &body, &number)));
            vec![each_round(if_exists(loads)), each_round(Stmt::when(leader.below(&space.total), step))]
        }));
        block.extend(running.iter().map(|it| Stmt::Assign(it.scan.var, value_at(it, self.vars.read(it.before)))));
        [block, self.across_lanes(&folds, Expr::i32(1), &team.lanes)].concat()
    }
}
