//! A roofline for statements whose sizes are not known: every loop of unknown length counts as long.

use crate::analysis::poly::{Poly, constant_trips};
use crate::ir::{BinaryOp, Expr, For, Stmt, VarId, Variables, Visit};
use crate::nest::footprint::{Traffic, distinct, traffic};
use crate::normalize::fold;
use crate::select::TUNING;
use crate::select::estimate::{loops_and_rest, operations};
use std::collections::BTreeMap;

const LONG: f64 = 1000.0;
/// What an access costs in instructions, and one that no vector or neighbour can share.
const ACCESS: f64 = 3.0;
const SCATTERED_ACCESS: f64 = 12.0;

#[derive(Default)]
struct Demand {
    operations: f64,
    /// For each plane of each array, loaded or stored.
    bytes: BTreeMap<(VarId, bool, Poly), f64>,
}

/// About how long the statements take on one multiprocessor, with a kernel for each.
pub fn time(stmts: &[Stmt], vars: &Variables) -> f64 {
    let each = |stmt: &Stmt| {
        let mut demand = Demand::default();
        let mut stmt = stmt.clone();
        stmt.rewrite(&mut |stmt| stmt.exprs_mut().for_each(waive_index_tests));
        demand.add(stmt.stmts(), &mut Vec::new(), 1.0, vars);
        let memory = demand.bytes.values().sum::<f64>() / f64::from(TUNING.memory_bytes_per_ns);
        let arithmetic = demand.operations / f64::from(TUNING.operations_per_ns);
        // The two overlap well only while one is much the smaller.
        memory.hypot(arithmetic)
    };
    stmts.iter().map(each).sum()
}

/// Kernels test their place only near a border. Away from it, what was computed again is not loaded.
fn waive_index_tests(node: &mut Expr) {
    if !matches!(node, Expr::Load(_)) {
        node.operands_mut().for_each(waive_index_tests);
    }
    match node {
        Expr::Binary(op, a, b) if op.is_comparison() && a.ty().is_integer() && !a.has_load() && !b.has_load() => {
            *node = Expr::bool(true)
        }
        Expr::Binary(BinaryOp::And | BinaryOp::Or, ..) => fold(node),
        Expr::Select(test, computed, _) if test.is_true() && matches!(**computed, Expr::Var(..)) => fold(node),
        _ => {}
    }
}

fn length(counted: &For) -> f64 {
    constant_trips(counted).map_or_else(|| LONG * scale(&counted.limit), |count| count as f64)
}

/// The constant factor in a size such as `2 * w` or `n / 4 - 1`, which tells a fine grid from a coarse one.
fn scale(size: &Expr) -> f64 {
    let Expr::Binary(op, a, b) = size.uncast() else { return 1.0 };
    let small = |it: &Expr| it.as_int().filter(|it| (1..=8).contains(it)).map(|it| it as f64);
    match (op, small(a), small(b)) {
        (BinaryOp::Add | BinaryOp::Sub, _, Some(_)) => scale(a),
        (BinaryOp::Mul, Some(factor), _) => factor * scale(b),
        (BinaryOp::Mul, _, Some(factor)) => scale(a) * factor,
        (BinaryOp::Div, _, Some(divisor)) => scale(a) / divisor,
        _ => 1.0,
    }
}

impl Demand {
    fn add<'a>(&mut self, stmts: &'a [Stmt], around: &mut Vec<&'a For>, repeats: f64, vars: &Variables) {
        let (loops, straight) = loops_and_rest(stmts);
        let (stores, loads) = traffic(&straight, vars).into_iter().partition(|it| it.is_store);
        self.operations += repeats * f64::from(operations(&straight));
        for access in distinct(loads).into_iter().chain(distinct(stores)) {
            self.operations += repeats * if is_scattered(&access, around) { SCATTERED_ACCESS } else { ACCESS };
            let moving: Vec<_> = around.iter().filter(|it| access.offset.mentions(it.counter)).collect();
            let rank = moving.iter().filter(|it| constant_trips(it).is_none()).count().max(1);
            let is_fixed = |factor: &Expr| !around.iter().any(|it| factor.mentions(it.counter));
            let plane = access.offset.filtered(|factors, _| factors.len() >= rank && factors.iter().all(is_fixed));
            let bytes = f64::from(access.bytes()) * moving.iter().map(|it| length(it)).product::<f64>();
            let known = self.bytes.entry((access.access.array, access.is_store, plane)).or_default();
            *known = known.max(bytes);
        }
        for stmt in loops {
            let counted = if let Stmt::For(counted) = stmt { Some(&**counted) } else { None };
            let depth = around.len();
            around.extend(counted);
            stmt.blocks().for_each(|body| self.add(body, around, repeats * counted.map_or(LONG, length), vars));
            around.truncate(depth);
        }
    }
}

fn is_scattered(access: &Traffic, around: &[&For]) -> bool {
    let innermost = around.iter().rev().find(|it| length(it) > 16.0);
    let is_quotient = |node: &Expr| matches!(node, Expr::Binary(BinaryOp::Div | BinaryOp::Shr, ..));
    innermost.is_some_and(|it| match access.stride(it) {
        Some(stride) => stride.as_constant().is_none_or(|it| it.abs() > 8),
        None => access.offset.atoms().any(|atom| atom.any(&|node| is_quotient(node) && node.mentions(it.counter))),
    })
}
