//! Turns a nest that spreads each input over a window of elements, as `c[i + j] += a[i] * b[j]` does, into one in which
//! each element collects its own terms.

use super::interval::{Extremes, Interval};
use super::reorder::{accesses, movement};
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{expr_with_counters, fresh_copy, with_counters};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, mentioned};
use crate::analysis::poly::{Poly, constant_trips};
use crate::analysis::prune::prune;
use crate::analysis::survey::each_stmt;
use crate::analysis::verdict::common_update;
use crate::ir::{Access, Block, Expr, For, Stmt, Type, VarId, Variables, Visit, relocate};
use crate::normalize::passes::Rewriter;
use std::cmp::Reverse;

/// How many elements apart two windows may start, as those of a transposed convolution do.
const MOST_STRIDE: i128 = 8;

/// It takes the largest nest that it can, so it works from the outside in.
pub fn gather_updates(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|_| context.loops.is_empty())?;
    Some(Edit::replace(at, with_one_gathered(counted, context, rewriter)?))
}

fn with_one_gathered(counted: &For, context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
    counted.body.any(&Stmt::is_loop).then_some(())?;
    let written = changed_outside(&counted.body);
    let arrays: Vec<_> = written.iter().copied().filter(|&var| rewriter.vars[var].is_array()).collect();
    arrays.into_iter().find_map(|array| split_off(counted, array, &written, context, rewriter)).or_else(|| {
        let inside = context.repeating(&counted.body).inside(counted);
        counted.body.iter().enumerate().find_map(|(at, stmt)| {
            let with = with_one_gathered(as_loop(stmt)?, &inside, rewriter)?;
            Some(vec![counted.around([&counted.body[..at], &with, &counted.body[at + 1..]].concat()).into()])
        })
    })
}

/// A gathering nest for the array, and the loop without it.
fn split_off(whole: &For, array: VarId, written: &VarSet, context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
    let mut cells = accesses(&whole.body).into_iter().filter(|it| it.array == array);
    let (cell, mut loops) = (cells.next()?, vec![whole]);
    whole.body.walk(&mut |stmt| loops.extend(as_loop(stmt)));
    (cells.all(|other| other == cell) && overlap(&loops, cell).is_some()).then_some(())?;
    let (_, is_tested) = common_update(&whole.body, array)?;
    (!is_tested && rewriter.may_regroup(cell.ty) && !has_jumps(&whole.body)).then_some(())?;

    let others: VarSet = written - &[array].into();
    let [mut own, mut rest] = [0; 2].map(|_| vec![Stmt::from(whole.clone())]);
    prune(&mut own, rewriter.vars, &VarSet::new(), &|var| var == array);
    prune(&mut rest, rewriter.vars, &others, &|var| others.contains(&var));
    mentioned(&own).is_disjoint(&others).then_some(())?;
    let gathered = gathered(as_loop(own.first()?)?, cell, context, rewriter)?;
    hope_for_guards(&gathered, context, rewriter);
    Some([gathered, fresh_copy(&rest, rewriter.vars)?].concat())
}

/// Rows that overlap were no reason to refuse the source's launch, so they are none now.
fn hope_for_guards(stmts: &[Stmt], context: &Context, rewriter: &mut Rewriter) {
    each_stmt(&mut stmts.to_vec(), context, &mut |stmt, outside| {
        if let Some((counted, found)) = as_loop(stmt).and_then(|it| Some((it, rewriter.unordered(it, outside)?))) {
            rewriter.rely_on(counted, found.guards);
        }
    });
}

/// The loop at `places` moves the cell `stride` times as far as the loop at `taps` does.
struct Overlap {
    places: usize,
    taps: usize,
    stride: i128,
}

fn overlap(loops: &[&For], cell: &Access) -> Option<Overlap> {
    let is_unit = |it: &For| it.step.as_int() == Some(1);
    let moves: Vec<_> = loops.iter().map(|it| movement(cell, it).filter(|_| is_unit(it))).collect();
    let pairs = (0..loops.len()).flat_map(|places| (0..loops.len()).map(move |taps| (places, taps)));
    let found = pairs.filter(|(places, taps)| places != taps).filter_map(|(places, taps)| {
        let (far, near, length) = (moves[places].as_ref()?, moves[taps].as_ref()?, constant_trips(loops[taps]));
        let is_multiple = |stride: &i128| far.iter().zip(near).all(|(far, near)| *far == near.clone() * *stride);
        let stride = (1..=MOST_STRIDE).chain([-1]).find(is_multiple)?;
        length.map_or(stride.abs() == 1, |length| length > stride.abs()).then_some((length, places, taps, stride))
    });
    let (_, places, taps, stride) = found.min_by_key(|(length, ..)| length.unwrap_or(i128::MAX))?;
    Some(Overlap { places, taps, stride })
}

/// The headers of the loops that nest perfectly and have fixed bounds, and their body with all temporaries in it.
fn rectangle(outermost: &For, context: &Context) -> (Vec<For>, Block) {
    let varying = changed(&[outermost.clone().into()]);
    let is_fixed = |it: &For| {
        let values = Interval::of(it, context).filter(|values| !values.first.is_wide());
        values.is_some() && !it.header_reads(&|var| varying.contains(&var))
    };
    let (mut loops, mut body) = (Vec::new(), vec![outermost.clone().into()]);
    while let Some((Stmt::For(inner), before)) = body.split_last()
        && is_fixed(inner)
        && before.iter().all(|it| matches!(it, Stmt::Declare(_) | Stmt::Assign(..)))
        && changed(before).is_disjoint(&changed(&inner.body))
    {
        loops.push(inner.header());
        body = [before, &inner.body].concat();
    }
    (loops, body)
}

/// All that the nest does is to update the cell, so its iterations may run in any order.
fn gathered(nest: &For, cell: &Access, context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
    let (loops, body) = rectangle(nest, context);
    let varying = changed(&body);
    (!cell.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)))).then_some(())?;
    let is_entered = Expr::all(loops.iter().map(For::is_entered));
    let is_dense = body.iter().any(|stmt| matches!(stmt, Stmt::Store(stored, _) if stored == cell));
    let mut nest = Nest { loops, tests: Vec::new(), body, cell: cell.clone(), is_dense };
    nest.overlap()?;
    while let Some(overlap) = nest.overlap() {
        nest.gather(overlap, context, rewriter.vars)?;
    }

    let Nest { mut loops, tests, mut body, cell, is_dense } = nest;
    let picks = |it: &For| cell.subscripts.iter().any(|subscript| subscript.mentions(it.counter));
    // Those that move the cell farthest go outermost, and those that leave it alone innermost.
    loops.sort_by_key(|it| {
        let moved = movement(&cell, it).and_then(|all| all.into_iter().enumerate().find(|(_, by)| !by.is_zero()));
        Reverse((picks(it), moved.map(|(axis, by)| (constant_trips(it).is_none(), Reverse(axis), by.degree()))))
    });
    let is_early = |(at, it): (usize, &For)| it.header_reads(&|var| loops[at..].iter().any(|it| it.counter == var));
    (!loops.iter().enumerate().any(is_early)).then_some(())?;
    let nested = |loops: &[For], body| loops.iter().rev().fold(body, |body, header| vec![header.around(body).into()]);
    if !is_dense {
        return Some(nested(&loops, Stmt::when(Expr::all(tests), body)));
    }
    let (places, taps) = loops.split_at(loops.partition_point(picks));
    let sum = rewriter.vars.scalar(format!("{}_cell", rewriter.vars[cell.array].name), cell.ty);
    let (element, value) = (Expr::Load(cell.clone()), rewriter.vars.read(sum));
    relocate(&mut body, &|node| (*node == element).then(|| value.clone()));
    let terms = nested(taps, Stmt::when(Expr::all(tests), body));
    let each = [vec![Stmt::Declare(sum), Stmt::Assign(sum, element)], terms, vec![Stmt::Store(cell.clone(), value)]];
    Some(Stmt::when(is_entered, nested(places, each.concat())))
}

struct Nest {
    loops: Vec<For>,
    /// Which of their iterations stand for one of the source.
    tests: Vec<Expr>,
    body: Block,
    cell: Access,
    /// Whether every element that the loops pick gets a term, unless a loop of the source is empty.
    is_dense: bool,
}

impl Nest {
    fn overlap(&self) -> Option<Overlap> {
        overlap(&Vec::from_iter(&self.loops), &self.cell)
    }

    /// Makes one loop count the elements, which the other then no longer moves.
    fn gather(
        &mut self,
        Overlap { places, taps, stride }: Overlap,
        context: &Context,
        vars: &mut Variables,
    ) -> Option<()> {
        let mut count = |like: &For, values: &Interval| {
            let is_narrow = values.end.degree() == 0 && values.fits(Type::I32, context);
            let counter = vars.scalar(vars[like.counter].name.clone(), if is_narrow { Type::I32 } else { Type::I64 });
            values.as_loop(&For { counter, start: vars.read(counter), ..like.header() }, Block::new(), context)
        };
        let value = |counted: &For| Poly::of(&counted.counter_value());
        let [old_places, old_taps] = [places, taps].map(|at| self.loops[at].clone());
        let (inputs, mut steps) = (Interval::of(&old_places, context)?, Interval::of(&old_taps, context)?);
        let mut tap = Poly::default();
        if stride > 1 {
            // A tap is `stride * step + phase` past the first, and only the steps overlap.
            let phases = count(&old_taps, &Interval { first: 0.into(), end: stride.into() })?;
            let end = (constant_trips(&old_taps)? + stride - 1) / stride;
            (tap, steps) = (steps.first + value(&phases), Interval { first: 0.into(), end: end.into() });
            self.loops.push(phases);
        }
        let mut new_taps = count(&old_taps, &steps)?;
        tap = tap + value(&new_taps) * stride.abs();
        if constant_trips(&old_taps).is_some_and(|length| length % stride != 0) {
            self.tests.push(Interval::of(&old_taps, context)?.contains(&tap));
            self.is_dense = false;
        }
        let moves = if stride > 0 { steps.clone() } else { steps.negated() };
        let elements = Interval { first: inputs.first.clone() + moves.first, end: inputs.end.clone() + moves.end - 1 };
        let new_places = count(&old_places, &elements)?;
        let input = value(&new_places) - value(&new_taps) * stride.signum();
        if constant_trips(&old_taps).is_some() {
            self.tests.push(inputs.contains(&input));
        } else {
            // It may be far the longer loop, so it must skip the taps that have no input.
            let behind = inputs.negated().shifted(&value(&new_places));
            let met = if stride > 0 { behind } else { behind.negated() };
            let met = Interval { first: steps.first.max_with(&met.first), end: steps.end.min_with(&met.end) };
            new_taps = met.as_loop(&new_taps, Block::new(), context)?;
        }
        let values = [(old_places.counter, input), (old_taps.counter, tap)];
        let is_moved = |it: &For| it.header_reads(&|var| var == old_places.counter || var == old_taps.counter);
        (!self.loops.iter().any(is_moved)).then_some(())?;
        (self.loops[places], self.loops[taps], self.body) = (new_places, new_taps, with_counters(&self.body, &values));
        self.tests.iter_mut().for_each(|test| *test = expr_with_counters(test, &values));
        self.cell = accesses(&self.body).into_iter().find(|it| it.array == self.cell.array)?.clone();
        Some(())
    }
}
