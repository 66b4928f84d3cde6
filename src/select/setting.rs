//! What is known at the place where a band is launched.

use super::TUNING;
use super::vectors::{Vectorizer, Vectors};
use crate::analysis::effects::{VarSet, mentioned};
use crate::gpu::MAX_GRID;
use crate::ir::{Axis, BinaryOp, Dim, Expr, For, SourceLoop, Stmt, VarId, Variables, Visit};
use crate::nest::Band;
use crate::nest::footprint::sure_traffic;
use crate::options::Options;
use std::collections::BTreeMap;

pub struct Setting<'a> {
    pub options: &'a Options,
    /// They carry the axes that the user chose.
    pub sources: Vec<SourceLoop>,
    /// The scalars whose present value the launcher has.
    pub on_host: VarSet,
    /// The number of elements of each array in device memory, as a `Size`.
    pub lengths: BTreeMap<VarId, Expr>,
    /// The arrays that may be longer than `lengths` says.
    pub open_ended: VarSet,
}

impl Setting<'_> {
    pub fn is_on_host(&self, expr: &Expr) -> bool {
        can_compute(expr, &|var| self.on_host.contains(&var))
    }

    pub fn grid_limit(&self, dim: Dim) -> u32 {
        MAX_GRID[dim as usize].min(self.options.max_grid.unwrap_or(u32::MAX))
    }

    pub fn chosen_axis(&self, counted: &For) -> Option<Axis> {
        self.sources[counted.source?.0 as usize].axis
    }

    /// The length of an array that is known to end there.
    pub fn exact_length(&self, array: VarId) -> Option<&Expr> {
        self.lengths.get(&array).filter(|_| !self.open_ended.contains(&array))
    }

    /// Whether offsets into every array that the statements touch fit 32 bits.
    pub fn has_short_arrays(&self, body: &[Stmt]) -> Expr {
        let lengths = mentioned(body).into_iter().filter_map(|array| self.lengths.get(&array));
        Expr::all(lengths.map(|length| length.clone().at_most(i32::MAX)))
    }

    pub fn vectors(&self, band: &Band, is_dense: bool, vars: &Variables) -> Option<Vectors> {
        Vectorizer { loops: &band.loops, body: &band.body, vars, is_on_host: &|expr| self.is_on_host(expr) }
            .plan(is_dense)
            .filter(|vectors| !band.is_thin() && vectors.lanes <= most_copies(&band.body))
    }

    pub fn vectors_per_lane(&self) -> u32 {
        self.options.work.unwrap_or(TUNING.vectors_per_lane)
    }

    /// How many iterations, or vectors of them, it takes to have this many bytes of loads in flight.
    pub fn unroll_for(&self, band: &Band, vectors: Option<&Vectors>, bytes: u32, most: u32, vars: &Variables) -> u32 {
        if !is_light(&band.body) || band.is_thin() {
            return 1;
        }
        let loads: Vec<_> = sure_traffic(&band.body, vars).into_iter().filter(|it| !it.is_store).collect();
        // What several iterations read comes from a cache, and keeps no memory busy.
        let mut fresh: Vec<_> =
            loads.iter().filter(|it| band.loops.iter().all(|counted| it.offset.mentions(counted.counter))).collect();
        fresh.dedup_by(|a, b| a.access == b.access);
        let loaded: u32 = fresh.iter().map(|it| it.bytes()).sum();
        let wanted = match vectors {
            Some(vectors) => (bytes / (loaded * vectors.lanes).max(16)).clamp(1, 4),
            None => (bytes / loaded.max(4)).min(24 / loads.len().max(1) as u32).clamp(2, most),
        };
        let most = most_copies(&band.body) / vectors.map_or(1, |vectors| vectors.lanes);
        self.options.work.unwrap_or(1 << wanted.min(most).max(1).ilog2())
    }
}

/// Whether the statements are worth repeating in one thread.
pub fn is_light(body: &[Stmt]) -> bool {
    let mut nodes = 0;
    body.walk_exprs(&mut |_| nodes += 1);
    nodes <= TUNING.light_nodes && !body.any(&Stmt::is_loop)
}

/// How often a kernel may repeat the statements. nvcc's time grows much faster than the code, above all with branches.
fn most_copies(body: &[Stmt]) -> u32 {
    let mut size = 1;
    body.walk_exprs(&mut |node| {
        size += match node {
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if by.ty().is_integer() && by.as_int().is_none() => 80,
            Expr::Load(access) => 1 + 16 * access.site.checked.count_ones(),
            _ => 1,
        }
    });
    (TUNING.most_repeated_nodes / size).max(1)
}

/// Whether a launcher that has these scalars can evaluate the expression.
pub fn can_compute(expr: &Expr, is_known: &dyn Fn(VarId) -> bool) -> bool {
    !expr.any(&|node| match node {
        Expr::Var(var, _) => !is_known(*var),
        Expr::Load(_) | Expr::Address(_) => true,
        Expr::Math(function, ..) => !function.runs_on_host(),
        _ => false,
    })
}
