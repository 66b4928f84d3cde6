//! Brings a product's K loop into the form that a tile runs.

use super::estimate::operations;
use super::sizes::size_of;
use crate::analysis::effects::{changed, may_fault};
use crate::analysis::poly::Poly;
use crate::ir::{Access, BinaryOp, Block, Expr, For, Stmt, Type, VarId, Visit};
use crate::nest::Band;

/// An expression of this many operations is worth computing once for a whole row or column of a tile.
const COSTLY: u32 = 3;

/// A loop over all the steps that any iteration of a band runs, as in a triangular or a banded product.
pub struct Widened {
    pub counted: For,
    /// Whether an iteration runs a step. Each conjunct compares the counter, on its left, with a bound.
    pub test: Expr,
    pub usual_steps: Expr,
}

pub fn widened(counted: &For, band: &Band) -> Option<Widened> {
    let is_counter = |var| band.loops.iter().any(|outer| outer.counter == var);
    let (varying, counter) = (changed(&band.body), counted.counter_value());
    let is_plain = |bound: &Expr| {
        bound.ty().is_signed_integer()
            && !bound.has_load()
            && !may_fault(bound)
            && !bound.reads(&|it| varying.contains(&it))
    };
    let is_forward = counted.step.as_int() == Some(1) && !counted.descending && counter.ty().bytes() >= 4;
    (counted.header_reads(&is_counter) && is_forward && is_plain(&counted.start) && is_plain(&counted.limit))
        .then_some(())?;

    let context = band.context_inside();
    let greatest = |poly: Poly| {
        let bound = context.greatest(&poly, band.context.loops.len())?.bound;
        (!bound.reads(&is_counter) && !bound.atoms().any(Expr::has_load)).then(|| bound.to_expr(Type::I64))
    };
    let [starts, limits] =
        [(&counted.start, BinaryOp::Max), (&counted.limit, BinaryOp::Min)].map(|(it, op)| parts(it, op));
    let lowest = starts.iter().map(|it| greatest(-Poly::of(it)).map(|it| -it)).collect::<Option<Vec<_>>>()?;
    let highest = limits.iter().map(|it| greatest(Poly::of(it))).collect::<Option<Vec<_>>>()?;
    let start = lowest.into_iter().reduce(Expr::greatest)?.cast(counter.ty());
    let whole = For { start, limit: highest.into_iter().reduce(Expr::least)?, ..counted.header() };

    let after = starts.iter().filter(|it| it.reads(&is_counter)).map(|it| counter.clone().at_least(*it));
    let admits = |limit: &&Expr| For { limit: (*limit).clone(), ..counted.header() }.admits(counter.clone());
    let test = Expr::all(after.chain(limits.iter().filter(|it| it.reads(&is_counter)).map(admits)));
    let spans = starts.iter().flat_map(|start| limits.iter().map(|limit| Poly::of(limit) - Poly::of(start)));
    let widths = spans.filter(|span| !span.reads(&is_counter)).map(|span| span.to_expr(Type::Size).greatest(0));
    let usual_steps = widths.fold(size_of(std::slice::from_ref(&whole)) / 2, Expr::least) + 64;
    Some(Widened { counted: whole, test, usual_steps })
}

/// The operands of a chain of minima or of maxima.
fn parts(bound: &Expr, op: BinaryOp) -> Vec<&Expr> {
    match bound {
        Expr::Binary(own, a, b) if *own == op => [parts(a, op), parts(b, op)].concat(),
        _ => vec![bound],
    }
}

/// Finds a costly expression that holds every use of the operand, and leaves the operand in its place.
///
/// It may read no variable that `is_unknown`, and no other element unless that `is_safe`.
pub fn take_prepared(
    step: &mut Block,
    operand: &Access,
    is_unknown: &impl Fn(VarId) -> bool,
    is_safe: &impl Fn(&Access) -> bool,
) -> Option<Expr> {
    let load = Expr::Load(operand.clone());
    let is_candidate = |node: &Expr| {
        node.ty() == operand.ty
            && node.any(&|it| *it == load)
            && !node.reads(is_unknown)
            && !may_fault(node)
            && !node.any(&|it| matches!(it, Expr::Load(other) if other != operand && !is_safe(other)))
    };
    let (mut found, mut uses) = (None, 0);
    step.walk_exprs(&mut |node| {
        found = found.or_else(|| is_candidate(node).then_some(node));
        uses += usize::from(*node == load);
    });
    let found = found.filter(|it| operations(&[Stmt::Effect((*it).clone())]) >= COSTLY)?.clone();
    let (mut in_one, mut places) = (0, 0);
    found.walk(&mut |node| in_one += usize::from(*node == load));
    step.walk_exprs(&mut |node| places += usize::from(*node == found));
    (in_one * places == uses).then_some(())?;
    step.rewrite_exprs(&mut |node| {
        if *node == found {
            *node = load.clone();
        }
    });
    Some(found)
}
