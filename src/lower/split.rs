//! Several teams for each of a few long rows.
//!
//! Each inner band gets a launch that leaves a partial result per team, and one that combines those of each row. A
//! launch first repeats the row's earlier statements, without their stores and with the earlier bands' results.

use super::reductions::Reductions;
use super::space::{Space, size_of};
use super::team::Team;
use super::{Lowering, PARTIALS, power_of_two_above};
use crate::gpu::MAX_THREADS;
use crate::ir::{Block, Expr, For, Stmt, Type, Unroll, VarId, remove};
use crate::schedule::{Band, Work};
use crate::strategy::layout::is_in_memory;

/// The partial results of one inner band.
pub struct Parts {
    pub reductions: Reductions,
    pub arrays: Vec<(VarId, VarId)>,
    /// How many there are for each row, and how many lanes combine them, as `Size`s.
    count: Expr,
    lanes: Expr,
    /// The distance from one row's to the next, and from one part to the next, in kernels.
    pitches: [Expr; 2],
}

impl Parts {
    pub fn place(&self, row: Expr, part: Expr) -> Expr {
        row.cast(Type::I64) * &self.pitches[0] + part.cast(Type::I64) * &self.pitches[1]
    }
}

/// For each earlier band, the arrays with each row's final results.
type Settled = Vec<Vec<(VarId, VarId)>>;

impl Lowering<'_> {
    /// A loop from 0 to a `Size` that the launcher knows.
    pub(super) fn counting(&mut self, name: &str, count: &Expr, ty: Type) -> For {
        let limit = match count {
            Expr::Const(known) => Expr::Const(known.cast(Type::I64)),
            _ => self.host_value(&format!("{name}s"), count.clone().cast(Type::I64)),
        };
        let (counter, start, step) = (self.vars.scalar(name, ty), Expr::int(ty, 0), Expr::i32(1));
        For {
            source: None,
            counter,
            start,
            limit,
            step,
            descending: false,
            inclusive: false,
            unroll: Unroll::Default,
            body: Block::new(),
        }
    }

    /// Reserves `count` partial results for each row of the band, unless `is_needed` is false at launch.
    pub(super) fn parts(&mut self, band: &Band, inner: &Band, count: &Expr, is_needed: Expr) -> Parts {
        let (reductions, rows) = (self.reductions(&inner.carried.reductions), size_of(&band.loops));
        let arrays =
            self.partial_arrays(&reductions.state(), PARTIALS, &is_needed.select(&rows * count, Expr::size(0)));
        let lanes = self.host_value("combining_lanes", power_of_two_above(count / 8).least(MAX_THREADS));
        // Adjacent threads read adjacent results, whether they share a row or not.
        let shares = lanes.clone().above(4);
        let pitches = [("row_pitch", count.clone(), Expr::size(1)), ("part_pitch", Expr::size(1), rows)];
        let pitches =
            pitches.map(|(name, shared, alone)| self.argument(name, &shares.clone().select(shared, alone), Type::I64));
        Parts { reductions, arrays, count: count.clone(), lanes, pitches }
    }

    pub(super) fn split_rows(&mut self, band: &Band, lanes: &Expr, splits: Expr, is_contiguous: bool) {
        self.note_mapping(&band.loops, "block.x");
        let splits = self.host_value("splits", splits);
        let split = self.counting("split", &splits, Type::I64);
        let loops: Vec<_> = [split.clone()].into_iter().chain(band.loops.iter().cloned()).collect();
        let last = band.inner.iter().rposition(|work| matches!(work, Work::Band(_)));
        let mut settled = Settled::new();
        for (at, work) in band.inner.iter().enumerate() {
            let Work::Band(inner) = work else { continue };
            let parts = self.parts(band, inner, &splits, Expr::bool(true));
            self.with_and_without_vectors(&[inner], is_contiguous, &|this, uses_vectors| {
                let summary =
                    format!("several teams for each {}, sharing {}", this.names(&band.loops), this.names(&inner.loops));
                this.teams(band, &loops, lanes, None, uses_vectors, ("split", summary), &|this, team, space| {
                    let rows = Space { loops: band.loops.clone(), counts: space.counts[1..].to_vec(), ..space.clone() };
                    let mut block = this.replayed(&band.inner[..at], &settled, &rows, None);
                    let crew = [split.counter_value(), space.counts[0].clone()];
                    block.extend(this.shared_band(inner, &parts.reductions, team, crew, &Expr::bool(false)));
                    let save = this.save_partials(&parts.arrays, &parts.place(rows.number(), split.counter_value()));
                    [block, Stmt::when(team.lane.clone().equals(0), save)].concat()
                });
            });
            let mut results = Vec::new();
            if Some(at) != last && !parts.reductions.is_empty() {
                self.arenas += 1;
                results =
                    self.partial_arrays(&Vec::from_iter(inner.carried.vars()), self.arenas - 1, &size_of(&band.loops));
            }
            if Some(at) == last || !results.is_empty() {
                self.combine_rows(band, at, &parts, &settled, (Some(at) != last).then_some(&results));
            }
            settled.push(results);
        }
    }

    /// Combines each row's partial results of the band at `at`, then saves them or else runs the rest of the row.
    pub(super) fn combine_rows(
        &mut self,
        band: &Band,
        at: usize,
        parts: &Parts,
        settled: &Settled,
        results: Option<&Vec<(VarId, VarId)>>,
    ) {
        let summary = format!("combines the partial results of each {} in a fixed order", self.names(&band.loops));
        let lanes = if parts.reductions.is_empty() { Expr::size(1) } else { parts.lanes.clone() };
        self.teams(band, &band.loops, &lanes, None, false, ("combine", summary), &|this, team, rows| {
            let mut block = this.replayed(&band.inner[..at], settled, rows, results.is_none().then_some(team));
            let (row, count) =
                (this.define(&mut block, "number", rows.number()), this.argument("parts", &parts.count, Type::I32));
            block.extend(this.gather(
                &parts.reductions,
                &parts.arrays,
                &count,
                &|part| parts.place(row.clone(), part),
                [&team.lane, &team.lanes],
            ));
            block.extend(match results {
                Some(results) => Stmt::when(team.lane.clone().equals(0), this.save_partials(results, &row)),
                None => this.team_works(&band.inner[at + 1..], team),
            });
            block
        });
    }

    /// The start of a row again. Its stores are made only when a team is given to make them.
    fn replayed(&mut self, works: &[Work], settled: &Settled, rows: &Space, storing: Option<&Team>) -> Block {
        let (mut block, mut settled) = (Block::new(), settled.iter());
        for work in works {
            match (work, storing) {
                (Work::Serial(stmt), Some(team)) => block.extend(self.in_step(stmt, team)),
                (Work::Serial(stmt), None) => {
                    let mut repeated = vec![stmt.clone()];
                    remove(&mut repeated, &|it| matches!(it, Stmt::Store(cell, _) if is_in_memory(cell, &self.vars)));
                    block.extend(repeated);
                }
                _ => block.extend(
                    settled
                        .next()
                        .into_iter()
                        .flatten()
                        .map(|&(var, array)| Stmt::Assign(var, self.load(array, [rows.number()]))),
                ),
            }
        }
        block
    }
}
