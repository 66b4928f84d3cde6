//! Chooses the order of loops from the dependences and the strides, whatever the source's was.

use super::contract::is_small;
use super::lift::lift;
use super::rule::{Edit, as_loop, has_jumps};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, declared, read};
use crate::analysis::poly::{Poly, constant_trips, may_exceed};
use crate::ir::{Access, Expr, For, Stmt, VarId, Visit};
use crate::normalize::passes::Rewriter;

/// A loop of at most this many iterations walks the fields of a record, and stays innermost.
const SHORT: i128 = 4;
const LONG: i128 = 16;

pub fn is_short(counted: &For) -> bool {
    !may_exceed(counted, SHORT)
}

/// Whether the statement is a loop that may be worth a kernel of its own.
pub fn is_long(stmt: &Stmt) -> bool {
    stmt.is_loop() && as_loop(stmt).and_then(constant_trips).is_none_or(|count| count > LONG)
}

pub fn accesses(stmts: &[Stmt]) -> Vec<&Access> {
    let mut found = Vec::new();
    stmts.walk(&mut |stmt| {
        if let Stmt::Store(access, _) = stmt {
            found.push(access);
        }
    });
    stmts.walk_exprs(&mut |node| {
        if let Expr::Load(access) = node {
            found.push(access);
        }
    });
    found
}

/// How far each subscript moves with a loop's counter, if that is a fixed distance and not always 0.
pub fn movement(access: &Access, counted: &For) -> Option<Vec<Poly>> {
    let factors = access.subscripts.iter().map(|it| Some(Poly::of(it).linear_in(&counted.counter_value())?.0));
    factors.collect::<Option<Vec<_>>>().filter(|factors| !factors.iter().all(Poly::is_zero))
}

/// How a loop moves through an array, as the first access that it moves shows.
pub fn movement_through(array: VarId, counted: &For) -> Option<Vec<Poly>> {
    accesses(&counted.body).into_iter().filter(|it| it.array == array).find_map(|it| movement(it, counted))
}

/// Moves a loop that updates the same elements in each iteration inside the loops that pick those elements.
pub fn sink_reductions(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let outer = as_loop(&block[at]).filter(|it| it.body.any(&Stmt::is_loop) && !has_jumps(&it.body))?;
    let (updated, varying) = (&changed_outside(&outer.body) & &read(&outer.body), changed(&outer.body));
    let mut counters = Vec::new();
    outer.body.walk(&mut |stmt| counters.extend(as_loop(stmt)));
    let is_counter = |var| counters.iter().any(|it| it.counter == var);
    let moves = |var| var == outer.counter || (varying.contains(&var) && !is_counter(var));
    let mut cell = None;
    outer.body.walk(&mut |stmt| match stmt {
        Stmt::Store(access, _)
            if updated.contains(&access.array) && !access.subscripts.iter().any(|it| it.reads(&moves)) =>
        {
            cell = Some(access);
        }
        _ => {}
    });
    // Such an array becomes scalars.
    let cell = cell.filter(|it| !is_small(&rewriter.vars[it.array]))?;
    let is_free = |it: &&&For| !is_short(it) && !it.header_reads(&|var| var == outer.counter || varying.contains(&var));
    let wanted = counters.iter().filter(is_free).find_map(|it| movement(cell, it))?;
    let is_chosen = |inner: &For, _: &Context| movement_through(cell.array, inner).as_ref() == Some(&wanted);
    let lifted = lift(&block[at..=at], context, &is_chosen, rewriter)?;
    let found = lifted.check(context, rewriter)?;
    (found.is_plain() && found.marked.is_empty() && found.guards.is_empty())
        .then(|| Edit::replace(at, vec![lifted.counted.into()]))
}

/// Swaps two loops of one reduction if the outer one walks its operands more closely.
pub fn order_reductions(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let outer = as_loop(&block[at])?;
    let [Stmt::For(inner)] = &outer.body[..] else { return None };
    let last_moved =
        |access: &Access, counted: &For| access.subscripts.iter().rposition(|it| it.mentions(counted.counter));
    let (written, private) = (changed_outside(&inner.body), declared(&inner.body));
    let (mut for_swap, mut against) = (0, 0);
    for access in accesses(&inner.body).into_iter().filter(|it| !private.contains(&it.array)) {
        match [outer, inner].map(|counted| last_moved(access, counted)) {
            [None, None] => {}
            _ if written.contains(&access.array) => return None,
            [Some(first), Some(second)] if first > second => for_swap += 1,
            [Some(_), Some(_)] => against += 1,
            _ => {}
        }
    }
    let is_in_band = !context.loops.is_empty() && for_swap > 0 && against == 0;
    is_in_band.then_some(())?;
    let lifted = lift(&block[at..=at], context, &|counted, _| counted.counter == inner.counter, rewriter)?;
    lifted.check(context, rewriter)?.guards.is_empty().then(|| Edit::replace(at, vec![lifted.counted.into()]))
}
