//! Perfect nests as lists of loops, and what lets statements change places.

use super::Transformer;
use crate::analysis::context::Context;
use crate::analysis::dependence::Guard;
use crate::analysis::effects::{VarSet, changed, escapes, mentioned};
use crate::analysis::poly::Poly;
use crate::analysis::verdict::classify;
use crate::ir::{Block, Expr, For, LoopId, Stmt, Type, Variables, Visit};
use crate::nest::nested;
use crate::normalize::{extent_scalars, with_counters};
use crate::schedule::rectangular_chain;

#[derive(Clone)]
pub struct Nest {
    /// Headers, outermost first.
    pub loops: Vec<For>,
    pub body: Block,
}

impl Nest {
    pub fn of(stmt: &Stmt) -> Self {
        let (loops, body) = match stmt {
            Stmt::For(counted) => rectangular_chain(counted),
            _ => (Vec::new(), vec![stmt.clone()]),
        };
        Self { loops, body }
    }

    pub fn to_block(&self) -> Block {
        nested(&self.loops, self.body.clone())
    }

    pub fn inside(&self, outside: &Context) -> Context {
        self.loops.iter().fold(outside.clone(), |context, counted| context.inside(counted))
    }

    /// A single loop over all elements as a nest over their rows, and the premise under which the two are the same.
    pub fn in_rows(&self, extents: &[Poly], context: &Context, vars: &mut Variables) -> Option<(Self, Expr)> {
        let [flat] = &self.loops[..] else { return None };
        let (span, ty) = (Poly::span(flat), flat.start.ty());
        let (rows, rest) = span.divided_by(&extents.iter().cloned().fold(Poly::constant(1), |all, it| all * it));
        let lengths: Vec<_> = [rows].into_iter().chain(extents.iter().cloned()).collect();
        let is_plain = is_unit(flat) && flat.start.as_int() == Some(0) && rest.is_zero();
        (is_plain && !extents.is_empty() && lengths.iter().all(|it| context.is_given_poly(it))).then_some(())?;
        let mut position = Poly::default();
        let mut each = |length: &Poly| {
            let counter = vars.add(vars[flat.counter].clone());
            position = position.clone() * length.clone() + Poly::of(&vars.read(counter));
            For { counter, limit: index_expr(length), inclusive: false, ..flat.header() }
        };
        let loops: Vec<_> = lengths.iter().map(&mut each).collect();
        // A factor may exceed the counter's type only when the product is 0.
        let fits = |it: &Poly| it.not_negative(Type::Size).and((-it.clone() + ty.range().1).not_negative(Type::Size));
        let is_sane = |it: &Poly| if context.fits(it, ty) { it.not_negative(Type::Size) } else { fits(it) };
        let premise = Expr::all(lengths.iter().map(is_sane)).or((-span).not_negative(Type::Size));
        Some((Self { loops, body: with_counters(&self.body, &[(flat.counter, position)]) }, premise))
    }
}

pub fn is_unit(counted: &For) -> bool {
    counted.step.as_int() == Some(1) && !counted.descending && matches!(counted.start.ty(), Type::I32 | Type::I64)
}

/// A single `int` stays one. Anything else is computed in 64 bits.
pub fn index_expr(poly: &Poly) -> Expr {
    let is_single = poly.terms().count() <= 1
        && poly.degree() <= 1
        && poly.terms().all(|(factors, value)| {
            if factors.is_empty() {
                i32::try_from(value).is_ok()
            } else {
                value == 1 && Type::I32.holds(factors[0].ty())
            }
        });
    poly.to_expr(if is_single { Type::I32 } else { Type::I64 })
}

/// `poly >= 0`, in 32 bits where neither side needs arithmetic.
pub fn at_least_zero(poly: &Poly) -> Expr {
    let narrow = poly.atoms().all(|it| Type::I32.holds(it.ty())).then(|| poly.not_negative(Type::I32));
    let is_plain = |test: &Expr| test.operands().all(|side| matches!(side.uncast(), Expr::Var(..) | Expr::Const(_)));
    narrow
        .filter(|it| is_plain(it) && poly.constant_term().abs() < 1 << 30)
        .unwrap_or_else(|| poly.not_negative(Type::I64))
}

pub fn node_count(stmts: &[Stmt]) -> usize {
    let mut nodes = 0;
    stmts.walk_exprs(&mut |_| nodes += 1);
    nodes
}

pub struct Effects {
    pub changed: VarSet,
    pub mentioned: VarSet,
    jumps: bool,
}

impl Effects {
    pub fn of(stmts: &[Stmt], vars: &Variables) -> Self {
        let mentioned = &mentioned(stmts) | &extent_scalars(stmts, vars);
        Self { changed: changed(stmts), mentioned, jumps: !escapes(stmts).is_empty() }
    }

    pub fn commutes(&self, other: &Self) -> bool {
        !self.jumps
            && !other.jumps
            && self.changed.is_disjoint(&other.mentioned)
            && other.changed.is_disjoint(&self.mentioned)
    }
}

impl Transformer<'_> {
    /// The guards under which a kernel can spread all of the nest's loops, with nothing shared but plain reductions and
    /// histograms.
    pub(super) fn spreading_guards(&self, nest: &Nest, outside: &Context) -> Option<Vec<(Option<LoopId>, Guard)>> {
        let (mut guards, mut context) = (Vec::new(), outside.clone());
        for (at, header) in nest.loops.iter().enumerate() {
            let counted = header.around(nested(&nest.loops[at + 1..], nest.body.clone()));
            let found = classify(&counted, &context, self.vars, self.strict_fp).ok()?;
            let is_plain = found.carried.scans.is_empty()
                && found.marked.is_empty()
                && found.accumulated.iter().all(|cells| cells.is_scattered)
                && !found.carried.reductions.iter().any(|it| it.needs_adjacency());
            is_plain.then_some(())?;
            guards.extend(found.guards.into_iter().map(|guard| (header.source, guard)));
            context = context.inside(&counted);
        }
        Some(guards)
    }

    pub(super) fn line(&self, stmt: &Stmt) -> u32 {
        match stmt {
            Stmt::Store(cell, _) => cell.site.span.line,
            _ => stmt.source().map_or(0, |id| self.sources[id.0 as usize].span.line),
        }
    }
}
