//! Partial results for each row of a band, where several blocks share a row's inner band.
//!
//! A launch first repeats the row's earlier statements, without their stores and with the earlier bands' results.

use super::group::{Group, Grouping, group_works, in_groups, in_step};
use super::outputs::Outputs;
use super::reductions::{Reductions, gather, partial_arrays, reductions, save_partials};
use super::space::Space;
use super::{Builder, PARTIALS};
use crate::gpu::MAX_THREADS;
use crate::ir::{Block, Expr, Stmt, Type, VarId, remove};
use crate::nest::footprint::is_in_memory;
use crate::nest::{Band, Work, counter_names};
use crate::select::sizes::{power_of_two_above, size_of};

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
pub type Settled = Vec<Vec<(VarId, VarId)>>;

/// Reserves `count` partial results for each row of the band, unless `is_needed` is false at launch.
pub fn parts(builder: &mut Builder, band: &Band, inner: &Band, count: &Expr, is_needed: Expr) -> Parts {
    let (reductions, rows) = (reductions(builder, &inner.carried.reductions), size_of(&band.loops));
    // The band's own partial results must outlive these.
    let arena = if band.carried.is_empty() { PARTIALS } else { builder.new_arena() };
    let arrays = partial_arrays(builder, &reductions.state(), arena, &is_needed.select(&rows * count, Expr::size(0)));
    let lanes = builder.host_value("combining_lanes", power_of_two_above(count / 8).least(MAX_THREADS));
    // Adjacent threads read adjacent results, whether they share a row or not.
    let shares = lanes.clone().above(4);
    let pitches = [("row_pitch", count.clone(), Expr::size(1)), ("part_pitch", Expr::size(1), rows)];
    let pitches =
        pitches.map(|(name, shared, alone)| builder.argument(name, &shares.clone().select(shared, alone), Type::I64));
    Parts { reductions, arrays, count: count.clone(), lanes, pitches }
}

/// Combines each row's partial results of the band at `at`, then saves them or else runs the rest of the row.
pub fn combine_rows(
    builder: &mut Builder,
    band: &Band,
    at: usize,
    parts: &Parts,
    settled: &Settled,
    results: Option<&Vec<(VarId, VarId)>>,
    outputs: Option<&Outputs>,
) {
    let summary =
        format!("combines the partial results of each {} in a fixed order", counter_names(&band.loops, &builder.vars));
    let lanes = if parts.reductions.is_empty() { Expr::size(1) } else { parts.lanes.clone() };
    let grouping = Grouping { outputs, ..Grouping::new("combine", summary, band, &lanes) };
    in_groups(builder, grouping, &|builder, group, rows| {
        let mut block = replayed(builder, &band.inner[..at], settled, rows, results.is_none().then_some(group));
        let (row, count) =
            (builder.define(&mut block, "number", rows.number()), builder.argument("parts", &parts.count, Type::I32));
        block.extend(gather(
            builder,
            &parts.reductions,
            &parts.arrays,
            &count,
            &|part| parts.place(row.clone(), part),
            [&group.lane, &group.lanes],
        ));
        block.extend(match results {
            Some(results) => Stmt::when(group.lane.clone().equals(0), save_partials(builder, results, &row)),
            None => group_works(builder, &band.inner[at + 1..], group),
        });
        block
    });
}

/// The start of a row again. Its stores are made only when a group is given to make them.
pub fn replayed(
    builder: &mut Builder,
    works: &[Work],
    settled: &Settled,
    rows: &Space,
    storing: Option<&Group>,
) -> Block {
    let (mut block, mut settled) = (Block::new(), settled.iter());
    for work in works {
        match (work, storing) {
            (Work::Serial(stmt), Some(group)) => block.extend(in_step(builder, stmt, group)),
            (Work::Serial(stmt), None) => {
                let mut repeated = vec![stmt.clone()];
                remove(&mut repeated, &|it| matches!(it, Stmt::Store(cell, _) if is_in_memory(cell, &builder.vars)));
                block.extend(repeated);
            }
            _ => block.extend(
                settled
                    .next()
                    .into_iter()
                    .flatten()
                    .map(|&(var, array)| Stmt::Assign(var, builder.load(array, [rows.number()]))),
            ),
        }
    }
    block
}
