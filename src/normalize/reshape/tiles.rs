//! Merges a loop over tiles with the loops over the points of a tile.
//!
//! The point loops are first lifted to just inside the tile loop, which the dependences must allow. If the body then
//! depends only on the position in the whole range, and each tile starts where the last one ends, one loop does the same.

use super::accumulators::accumulate_in_place;
use super::compare::canonical;
use super::contract::contract_arrays;
use super::interval::{Extremes, Interval, alternatives, at_most, exact, has_plain_bounds, holds, size};
use super::lift::lift;
use super::narrow::narrowed;
use super::rule::{Edit, apply, as_loop, has_jumps};
use super::substitute::{expr_with_counters, inline_temporaries, settle_tests, with_counter};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, mentioned};
use crate::analysis::poly::Poly;
use crate::analysis::prune::prune;
use crate::analysis::survey::each_stmt;
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, Visit};
use crate::normalize::passes::Rewriter;

pub fn merge_tiles(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let tiles = as_loop(&block[at]).filter(|it| !it.descending && has_plain_bounds(it, context))?;
    (tiles.body.any(&Stmt::is_loop) && !has_jumps(&tiles.body)).then_some(())?;
    let (private, mut has_own_cells) = (declared(&tiles.body), false);
    tiles.body.walk(&mut |stmt| {
        let Stmt::Store(access, _) = stmt else { return };
        let is_per_tile = |it: &Expr| it.mentions(tiles.counter) && !it.reads(&|var| private.contains(&var));
        has_own_cells |= !private.contains(&access.array) && access.subscripts.iter().any(is_per_tile);
    });
    (!has_own_cells).then_some(())?;

    let (inside, mut body) = (context.inside(tiles), tiles.body.clone());
    each_stmt(&mut body, &inside, &mut |stmt, context| {
        let may_read = |var| var == tiles.counter || context.is_argument(var);
        if let Some(narrower) = as_loop(stmt).and_then(|it| narrowed(it, context, &may_read)) {
            *stmt = narrower.into();
        }
    });
    inline_temporaries(&mut body, rewriter.vars, &|value| value.ty().is_integer() && !value.has_load());
    let tiling = Tiling::find(tiles, &body, &inside)?;
    let merged = rewriter.attempt(|it| tiling.merged(&body, context, it)).or_else(|| {
        accumulate_in_place(&mut body, &inside, rewriter).then(|| tiling.merged(&body, context, rewriter))?
    })?;
    Some(Edit::replace(at, vec![merged.into()]))
}

struct Tiling<'a> {
    tiles: &'a For,
    /// How far the position moves when the tile counter moves by 1.
    scale: Poly,
    /// The positions in one tile.
    points: Interval,
    /// What the body of the tile loop declares.
    private: VarSet,
}

impl<'a> Tiling<'a> {
    fn find(tiles: &'a For, body: &[Stmt], inside: &Context) -> Option<Self> {
        let (private, varying, mut found) = (declared(body), changed(body), None);
        each_stmt(&mut body.to_vec(), inside, &mut |stmt, context| {
            let Some(counted) = as_loop(stmt).filter(|_| found.is_none()) else { return };
            let Some(points) = positions(tiles, counted, &private, context) else { return };
            let Some((scale, _)) = points.first.linear_in(&tiles.counter_value()) else { return };
            let width = scale.clone() * exact(&tiles.step, context);
            // `A[i * n + j]` is no tile of `n` elements.
            let is_tile = width.degree() == 0
                || tiles.step.as_int() != Some(1)
                || counted.header_reads(&|it| it == tiles.counter);
            let is_tiling = is_tile
                && !scale.is_zero()
                && width.as_constant().is_none_or(|width| width > 1)
                && !points.reads(&|var| varying.contains(&var))
                && holds(&at_most(&points.length(), &width), context);
            found = is_tiling.then_some((scale, points));
        });
        found.map(|(scale, points)| Self { tiles, scale, points, private })
    }

    fn is_point_loop(&self, counted: &For, context: &Context) -> bool {
        let Some(points) = positions(self.tiles, counted, &self.private, context) else { return false };
        match points.first.linear_in(&self.tiles.counter_value()) {
            Some((scale, _)) if scale == self.scale => holds(&at_most(&points.length(), &self.width(context)), context),
            // It works on the tile's own arrays.
            _ => counted.limit.mentions(self.tiles.counter) && points.is_as_long(&self.points, context),
        }
    }

    fn width(&self, context: &Context) -> Poly {
        self.scale.clone() * exact(&self.tiles.step, context)
    }

    fn merged(&self, body: &[Stmt], context: &Context, rewriter: &mut Rewriter) -> Option<For> {
        let (tiles, inside) = (self.tiles, context.inside(self.tiles));
        let lifted = lift(body, &inside, &|counted, context| self.is_point_loop(counted, context), rewriter)?;
        let mut points = lifted.counted.clone();
        let innermost = inside.inside(&points);
        apply(contract_arrays, &mut points.body, &innermost, rewriter);
        if mentioned(&points.body).contains(&tiles.counter) {
            settle_tests(&mut points.body, &innermost, &[tiles.counter].into());
            join_equal_branches(&mut points.body, &innermost, rewriter);
            let results = changed_outside(&points.body);
            prune(&mut points.body, rewriter.vars, &results, &|var| results.contains(&var));
        }

        let offset = offset(tiles, &points, &self.private);
        let values = Interval::of(&points, &inside)?.shifted(&offset);
        let whole = self.whole(&values, context, rewriter)?;
        let is_like_tiles = whole == Interval::spanned_by(tiles, context)
            && !tiles.inclusive
            && [&tiles.start, &tiles.limit].iter().all(|it| it.ty() == Type::I32);
        let is_narrow =
            points.start.ty() == Type::I32 && (offset.is_zero() || is_like_tiles || whole.fits(Type::I32, context));
        let counter = rewriter.vars.add(rewriter.vars[points.counter].clone());
        rewriter.vars[counter].ty = if is_narrow { Type::I32 } else { Type::I64 };
        let position = rewriter.vars.read(counter);
        let mut body = with_counter(&points.body, points.counter, &(Poly::of(&position) - offset));
        // A test for a full tile may go when the tiles along the other axis are merged too.
        if let ([Stmt::If(test, then, otherwise)], Some(width)) = (&mut body[..], self.width(context).as_constant())
            && [then, otherwise].iter().all(|branch| branch.any(&Stmt::is_loop))
            && !context.loops.is_empty()
        {
            let index = Poly::of(&((Poly::of(&position) - whole.first.clone()).to_expr(Type::I64) / width));
            *test =
                expr_with_counters(test, &[(tiles.counter, Poly::of(&tiles.start) + index * Poly::of(&tiles.step))]);
        }
        (!mentioned(&body).contains(&tiles.counter)).then_some(())?;

        let guards = lifted.check(&inside, rewriter)?.guards;
        let mut merged = whole.as_loop(&For { counter, start: position, ..points.header() }, body, context)?;
        let innermost = context.inside(&merged);
        settle_tests(&mut merged.body, &innermost, &[counter].into());
        // Tiles may be just wide enough to keep apart the iterations that conflict.
        (!rewriter.is_serial(&merged, context) || rewriter.is_serial(&points, &inside)).then_some(())?;
        rewriter.rely_on(&merged, guards);
        rewriter.note_merged(tiles, &merged);
        Some(merged)
    }

    /// All the tiles' positions, if each tile is full unless one fixed end cuts it.
    fn whole(&self, tile: &Interval, context: &Context, rewriter: &mut Rewriter) -> Option<Interval> {
        let (tiles, inside) = (self.tiles, context.inside(self.tiles));
        let (scale, base) = tile.first.linear_in(&tiles.counter_value()).filter(|(scale, _)| *scale == self.scale)?;
        let (outside, has_width) = (context, context.implies(&(scale.clone() - 1)));
        (has_width || (scale.degree() > 0 && context.is_given_poly(&scale))).then_some(())?;
        let context = &context.assuming(&at_most(&1.into(), &scale));
        let at = |counter: &Poly| scale.clone() * counter.clone() + base.clone();
        let (spanned, stepped) = (Interval::spanned_by(tiles, context), Interval::stepped_over(tiles, context));
        let (first, reached) = (at(&spanned.first), at(&spanned.end));
        let full = Interval { first: tile.first.clone(), end: tile.first.clone() + self.width(context) };
        let mut ends = [alternatives(&tile.end), vec![reached.clone()]].concat();
        ends.retain(|end| !end.mentions(tiles.counter));
        ends.sort_by_key(size);
        let cuts =
            |end: &&Poly| tile.is_same(&Interval { end: full.end.clone().min_with(end), ..full.clone() }, &inside);
        let end = match ends.iter().find(cuts) {
            Some(end) if holds(&at_most(end, &reached), &knowing_quotients(&reached, context)) => end.clone(),
            Some(end) => at(&stepped.end).min_with(end),
            None => tile.is_same(&full, &inside).then(|| at(&stepped.end))?,
        };
        let whole = Interval { first, end }.simplified(&[reached], context);
        if !has_width {
            // A share of nothing is empty, and rightly so.
            let is_idle = Some(-whole.length()).filter(|it| context.is_given_poly(it));
            let cases = [scale - 1].into_iter().chain(is_idle).map(|it| it.not_negative(Type::Size));
            rewriter.assume_here(tiles.source, Expr::any_of(cases), outside, "a tile must not be empty");
        }
        Some(whole)
    }
}

/// The solver takes `a / b * b` for any number, unless `b` is a constant.
fn knowing_quotients(poly: &Poly, context: &Context) -> Context {
    let mut context = context.clone();
    for quotient in poly.atoms() {
        if let Expr::Binary(BinaryOp::Div, a, b) = quotient {
            let (a, b) = (Poly::of(a), Poly::of(b));
            let above = at_most(&(a + 1), &((Poly::of(quotient) + 1) * b.clone()));
            context.assume(&above.or(at_most(&b, &0.into())));
        }
    }
    context
}

/// The positions in the whole range that a loop's iterations stand for.
fn positions(tiles: &For, counted: &For, private: &VarSet, context: &Context) -> Option<Interval> {
    Some(Interval::of(counted, context)?.shifted(&offset(tiles, counted, private)))
}

/// What the body adds to a counter that starts anew in each tile.
fn offset(tiles: &For, counted: &For, private: &VarSet) -> Poly {
    fn search(expr: &Expr, counters: [&Expr; 2], private: &VarSet) -> Option<Poly> {
        let is_linear = expr.ty().is_signed_integer() && counters.iter().all(|it| expr.any(&|node| node == *it));
        let ratio = || {
            let [outer, inner] = counters.map(|counter| Poly::of(expr).linear_in(counter).map(|(factor, _)| factor));
            Some(outer?.divided_by(&inner?)).filter(|(ratio, rest)| rest.is_zero() && !ratio.is_zero()).map(|it| it.0)
        };
        let is_shared = expr.variable().is_none_or(|var| !private.contains(&var));
        let own = is_linear.then(ratio).flatten();
        own.or_else(|| expr.operands().filter(|_| is_shared).find_map(|it| search(it, counters, private)))
    }
    let (outer, inner, mut found) = (tiles.counter_value(), counted.counter_value(), None);
    if !counted.start.mentions(tiles.counter) {
        counted.body.walk(&mut |stmt| {
            let is_own = matches!(stmt, Stmt::Store(access, _) if private.contains(&access.array));
            let skipped = if is_own { stmt.exprs().count() - 1 } else { 0 };
            found = found
                .take()
                .or_else(|| stmt.exprs().skip(skipped).find_map(|it| search(it, [&outer, &inner], private)));
        });
    }
    found.unwrap_or_default() * Poly::of(&outer)
}

/// A full tile and one at the edge do the same for each point.
fn join_equal_branches(block: &mut Block, context: &Context, rewriter: &mut Rewriter) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| join_equal_branches(inner, context, rewriter));
        match stmt {
            Stmt::If(test, then, otherwise)
                if !test.has_load()
                    && canonical(&then, context, rewriter) == canonical(&otherwise, context, rewriter) =>
            {
                rewriter.note_all_merged(&otherwise, &then);
                block.extend(then);
            }
            _ => block.push(stmt),
        }
    }
}
