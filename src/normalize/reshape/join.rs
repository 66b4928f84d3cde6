//! Joins adjacent nests that do the same for different iterations, such as a main loop and its remainder.

use super::compare::canonical;
use super::interval::{Interval, at_most, equal, exact_test, holds, iff, size};
use super::rule::{Edit, as_loop, declarations, following, has_jumps};
use super::substitute::{expr_with_counters, with_counters};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, may_fault, mentioned};
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Stmt, Type, VarId};
use crate::normalize::passes::Rewriter;

const MOST_LOOPS: usize = 4;
const MOST_PIECES: usize = 8;

pub fn join_nests(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    as_loop(&block[at])?;
    let arrays = |stmt: &Stmt| -> [VarSet; 2] {
        let stmt = std::slice::from_ref(stmt);
        let shared = &mentioned(stmt) - &declared(stmt);
        [changed_outside(stmt), shared.into_iter().filter(|&var| rewriter.vars[var].is_array()).collect()]
    };
    let own = arrays(&block[at]);
    let alike = following(block, at).take_while(|&it| arrays(&block[it]) == own && !has_jumps(&block[it..=it]));
    let places: Vec<_> = [at].into_iter().chain(alike.take(MOST_PIECES - 1)).collect();
    (places.len() > 1 && !has_jumps(&block[at..=at])).then_some(())?;

    (1..=MOST_LOOPS).find_map(|depth| {
        let context = &context.repeating(&block[at..=places[places.len() - 1]]);
        let first = Piece::of(&block[at], depth, context)?;
        let point: Vec<_> = first.loops.iter().map(|it| rewriter.vars.add(rewriter.vars[it.counter].clone())).collect();
        let point: Vec<_> = point.into_iter().map(|var| Poly::of(&rewriter.vars.read(var))).collect();
        let mut pieces = vec![first.at(&point, false)];
        let form = canonical(&pieces[0].body, context, rewriter);
        for &place in &places[1..] {
            let Some(piece) = Piece::of(&block[place], depth, context) else { break };
            let mut ways = vec![piece.at(&point, false)];
            match &pieces[pieces.len() - 1].values[..] {
                // A remainder may count from 0.
                [before] => ways.push(piece.shifted(&(before.end.clone() - piece.values[0].first.clone()), &point)),
                [_, _] => ways.push(piece.at(&point, true)),
                _ => {}
            }
            let Some(same) = ways.into_iter().find(|it| canonical(&it.body, context, rewriter) == form) else { break };
            pieces.push(same);
        }
        (2..=pieces.len()).rev().find_map(|count| {
            let nest = rewriter.attempt(|it| joined(&pieces[..count], &point, context, it))?;
            let range = at..places[count - 1] + 1;
            Some(Edit { with: [declarations(&block[range.clone()]), vec![nest]].concat(), range })
        })
    })
}

/// Perfectly nested loops, with the tests on their counters.
#[derive(Clone)]
struct Piece {
    loops: Vec<For>,
    values: Vec<Interval>,
    test: Expr,
    body: Block,
}

impl Piece {
    fn of(stmt: &Stmt, depth: usize, context: &Context) -> Option<Self> {
        let varying = changed_outside(std::slice::from_ref(stmt));
        let is_fixed = |expr: &Expr| !expr.has_load() && !may_fault(expr) && !expr.reads(&|var| varying.contains(&var));
        let mut piece =
            Self { loops: Vec::new(), values: Vec::new(), test: Expr::bool(true), body: vec![stmt.clone()] };
        loop {
            match &piece.body[..] {
                [Stmt::If(test, then, otherwise)]
                    if otherwise.is_empty() && is_fixed(test) && is_about_integers(test) =>
                {
                    (piece.test, piece.body) = (piece.test.and(test), then.clone());
                }
                [Stmt::For(counted)] if piece.loops.len() < depth => {
                    let values =
                        Interval::of(counted, context).filter(|it| !it.reads(&|var| varying.contains(&var)))?;
                    piece.values.push(values);
                    piece.loops.push(counted.header());
                    piece.body = counted.body.clone();
                }
                _ => return (piece.loops.len() == depth).then_some(piece),
            }
        }
    }

    /// In terms of counters that all pieces share.
    fn at(&self, point: &[Poly], is_reversed: bool) -> Self {
        let mut piece = self.clone();
        if is_reversed {
            piece.loops.reverse();
            piece.values.reverse();
        }
        let values: Vec<_> = piece.loops.iter().map(|it| it.counter).zip(point.iter().cloned()).collect();
        piece.with(&values)
    }

    fn shifted(&self, by: &Poly, point: &[Poly]) -> Self {
        let piece = Self { values: vec![self.values[0].shifted(by)], ..self.clone() };
        piece.with(&[(self.loops[0].counter, point[0].clone() - by.clone())])
    }

    fn with(self, counters: &[(VarId, Poly)]) -> Self {
        let bound = |poly: &Poly| Poly::of(&expr_with_counters(&poly.to_expr(Type::I64), counters));
        Self {
            values: self.values.iter().map(|it| Interval { first: bound(&it.first), end: bound(&it.end) }).collect(),
            test: expr_with_counters(&self.test, counters),
            body: with_counters(&self.body, counters),
            loops: self.loops,
        }
    }

    fn contains(&self, point: &[Poly], context: &Context) -> Expr {
        contains(&self.values, point).and(exact_test(&self.test, context))
    }
}

fn is_about_integers(test: &Expr) -> bool {
    !test.any(&|node| node.ty().is_float())
}

fn contains(values: &[Interval], point: &[Poly]) -> Expr {
    Expr::all(values.iter().zip(point).map(|(values, position)| values.contains(position)))
}

fn joined(pieces: &[Piece], point: &[Poly], context: &Context, rewriter: &mut Rewriter) -> Option<Stmt> {
    let ends: Vec<_> = pieces.iter().flat_map(|it| &it.values).map(|it| &it.end).collect();
    let (values, hole) =
        rewriter.assuming_signs(&pieces[0].loops[0], &ends, context, |it| covered(pieces, point, it))?;
    let mut body = pieces[0].body.clone();
    if let Some(hole) = &hole {
        let (position, hole) = (point[0].to_expr(Type::I64), hole.to_expr(Type::I64));
        let is_narrow = position.uncast().ty() == hole.uncast().ty();
        let [position, hole] = [position, hole].map(|it| if is_narrow { it.uncast().clone() } else { it });
        body = Stmt::when(position.differs(hole), body);
    }
    for ((like, values), position) in pieces[0].loops.iter().zip(&values).zip(point).rev() {
        let start = position.atoms().next()?.clone();
        let is_wide_enough = pieces.iter().all(|it| it.loops.iter().all(|other| start.ty().holds(other.start.ty())));
        (is_wide_enough || values.fits(start.ty(), context)).then_some(())?;
        body = vec![values.as_loop(&For { counter: start.variable()?, start, ..like.header() }, body, context)?.into()];
    }
    let nest = body.pop()?;

    let (mut counted, mut here) = (as_loop(&nest)?, context.clone());
    if point.len() == 1 && is_in_order(pieces, point, context) {
        let was_serial = |it: &Piece| {
            it.values[0].as_loop(counted, it.body.clone(), context).is_none_or(|it| rewriter.is_serial(&it, context))
        };
        (!rewriter.is_serial(counted, context) || pieces.iter().all(was_serial)).then_some(())?;
    } else {
        for _ in point {
            let guards = rewriter.unordered(counted, &here)?.guards;
            rewriter.rely_on(counted, guards);
            here = here.inside(counted);
            counted = counted.body.first().and_then(as_loop).unwrap_or(counted);
        }
    }
    for piece in &pieces[1..] {
        piece.loops.iter().zip(&pieces[0].loops).for_each(|(gone, kept)| rewriter.note_merged(gone, kept));
        rewriter.note_all_merged(&piece.body, &pieces[0].body);
    }
    Some(nest)
}

/// The box whose points the pieces visit once each. Two loops may leave out the one value between them.
fn covered(pieces: &[Piece], point: &[Poly], context: &Context) -> Option<(Vec<Interval>, Option<Poly>)> {
    let domains: Vec<_> = pieces.iter().map(|piece| piece.contains(point, context)).collect();
    let is_apart = |at: usize| domains[..at].iter().all(|other| holds(&!other.clone().and(&domains[at]), context));
    (1..domains.len()).all(is_apart).then_some(())?;
    let counters: VarSet = point.iter().flat_map(Poly::atoms).filter_map(Expr::variable).collect();
    let mut varying = counters;
    pieces.iter().for_each(|piece| varying.extend(changed(&piece.body)));
    let bound = |side: &dyn Fn(&Interval) -> Poly, dimension: usize, encloses: &dyn Fn(&Poly) -> Expr| {
        let mut bounds: Vec<_> = pieces.iter().map(|piece| side(&piece.values[dimension])).collect();
        bounds.sort_by_key(size);
        bounds.retain(|it| !it.reads(&|var| varying.contains(&var)));
        bounds.into_iter().find(|it| domains.iter().all(|domain| holds(&(!domain.clone()).or(encloses(it)), context)))
    };
    let values = point.iter().enumerate().map(|(dimension, position)| {
        let first = bound(&|it| it.first.clone(), dimension, &|first| at_most(first, position))?;
        let end = bound(&|it| it.end.clone(), dimension, &|end| at_most(&(position.clone() + 1), end))?;
        Some(Interval { first, end }.simplified(&[], context))
    });
    let values: Vec<_> = values.collect::<Option<_>>()?;
    let (visited, whole) = (Expr::any_of(domains), contains(&values, point));
    if holds(&iff(&visited, &whole), context) {
        return Some((values, None));
    }
    let ([_, _], [position]) = (pieces, point) else { return None };
    let leaves_out = |hole: &&Poly| holds(&iff(&visited, &whole.clone().and(!equal(position, hole))), context);
    let hole = pieces.iter().map(|it| &it.values[0].end).find(leaves_out)?;
    Some((values, Some(hole.clone())))
}

/// Whether each piece of one loop starts after those before it.
fn is_in_order(pieces: &[Piece], point: &[Poly], context: &Context) -> bool {
    pieces.iter().enumerate().all(|(at, later)| {
        let is_here = later.contains(point, context);
        let follows = |earlier: &Piece| at_most(&earlier.values[0].end, &point[0]).or(earlier.values[0].is_empty());
        pieces[..at].iter().all(|earlier| holds(&(!is_here.clone()).or(follows(earlier)), context))
    })
}
