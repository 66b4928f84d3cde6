//! Distributes a triangle of pairs whose iterations update the elements of both partners.
//!
//! The updates of the inner partner get a nest of their own with the loops swapped, so each nest updates only the
//! element of its outer counter. Where both nests then compute the same term, they are one nest over all other partners.

use super::accumulators::accumulate_in_place;
use super::compare::canonical;
use super::interval::{Interval, at_most, equal, holds, iff};
use super::reroll::Results;
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{fresh_copy, inline_temporaries, settle_tests, with_counters};
use super::updates::{Step, chain, only_updates, terms};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, read};
use crate::analysis::poly::Poly;
use crate::ir::{Block, Combiner, Expr, For, Stmt, Type, UnaryOp, Visit};
use crate::normalize::passes::Rewriter;

pub fn distribute_pairs(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let outer = as_loop(&block[at]).filter(|it| !has_jumps(&it.body))?;
    let is_triangle = |stmt: &Stmt| as_loop(stmt).is_some_and(|it| it.header_reads(&|var| var == outer.counter));
    outer.body.iter().any(is_triangle).then_some(())?;
    let (inside, mut body) = (context.inside(outer), outer.body.clone());
    accumulate_in_place(&mut body, &inside, rewriter);
    let whole = outer.around(body.clone());
    // An iteration may start its own element, which only later ones add to.
    let (starts, body): (Block, Block) =
        body.into_iter().partition(|stmt| matches!(stmt, Stmt::Store(_, Expr::Const(_))));
    let (last, before) = body.split_last()?;
    let inner = as_loop(last).filter(|_| changed_outside(before).is_empty() && !before.any(&Stmt::is_loop))?;
    let (written, private) = (changed_outside(&inner.body), changed(before));
    let can_start_early = whole.body.last() == Some(last)
        && read(&starts).is_disjoint(&changed(&body))
        && read(before).is_disjoint(&changed(&starts))
        && rewriter.may_separate(&whole, [&starts, &body], context);
    (starts.is_empty() || can_start_early).then_some(())?;
    let is_fixed = !inner.header_reads(&|var| private.contains(&var)) && written.is_disjoint(&private);
    let pair = [before, &inner.body].concat();
    let nest = outer.around(vec![inner.around(pair.clone()).into()]);
    let shared =
        rewriter.unordered(&nest, context).filter(|it| is_fixed && it.guards.is_empty() && it.marked.is_empty())?;
    // Every order of the pairs is right only if all that they change is accumulated.
    let op = shared.accumulated.first()?.op;
    written.iter().all(|var| shared.carried.vars().contains(var) || only_updates(&pair, *var, op)).then_some(())?;

    let (results, mut sides) = (Results::of(&pair), [Vec::new(), Vec::new(), Vec::new()]);
    for (number, result) in results.within(&pair).into_iter().enumerate() {
        let (place, _) = result.as_write()?;
        let side = match [outer, inner].map(|it| place.mentions(it.counter)) {
            _ if place.operands().any(Expr::has_load) => return None,
            [true, false] => 0,
            [false, true] => 1,
            [false, false] => 2,
            [true, true] => return None,
        };
        sides[side].push(number);
    }
    (!sides[0].is_empty() && !sides[1].is_empty()).then_some(())?;

    let (rows, columns) = (Interval::of(outer, context)?, Interval::of(inner, &inside)?);
    let [own, other] = [outer, inner].map(|it| Poly::of(&it.counter_value()));
    let visits = |a: &Poly, b: &Poly| {
        let bound = |bound: &Poly| bound.with_value(outer.counter, a);
        rows.contains(a).and(Interval { first: bound(&columns.first), end: bound(&columns.end) }.contains(b))
    };
    let domains = [visits(&own, &other), visits(&other, &own)];
    let encloses =
        |test: &dyn Fn(&Poly) -> Expr| holds(&(!domains[0].clone()).or(test(&own).and(test(&other))), context);
    let is_free = |bound: &&&Poly| !bound.mentions(outer.counter);
    let first = [&rows.first, &columns.first]
        .iter()
        .filter(is_free)
        .find(|first| encloses(&|it| at_most(first, it)))
        .copied()?;
    let end = [&rows.end, &columns.end]
        .iter()
        .filter(is_free)
        .find(|end| encloses(&|it| at_most(&(it.clone() + 1), end)))
        .copied()?;
    let square = Interval { first: first.clone(), end: end.clone() };
    // Pairs of tiles would each get the square that encloses both.
    (!square.reads(&|var| context.loops.iter().any(|it| it.counter == var && it.step.as_int() != Some(1))))
        .then_some(())?;
    (outer.start.ty() == inner.start.ty()).then_some(())?;

    let swapped = with_counters(
        &results.slice(&sides[1], rewriter.vars),
        &[(outer.counter, other.clone()), (inner.counter, own.clone())],
    );
    let whole = square.contains(&own).and(square.contains(&other));
    let is_symmetric = canonical(&results.slice(&sides[0], rewriter.vars), &inside, rewriter)
        == canonical(&swapped, &inside, rewriter)
        && holds(&!domains[0].clone().and(&domains[1]), context)
        && holds(&iff(&domains[0].clone().or(&domains[1]), &whole.and(!equal(&own, &other))), context);
    let [as_written, mirrored] = domains;
    let nests = match is_symmetric {
        true => [
            (inner.counter_value().differs(outer.counter_value()), results.slice(&sides[0], rewriter.vars)),
            (as_written, results.slice(&sides[2], rewriter.vars)),
        ],
        false => {
            [(as_written, results.slice(&[&sides[0][..], &sides[2]].concat(), rewriter.vars)), (mirrored, swapped)]
        }
    };
    let mut with: Block = (!starts.is_empty()).then(|| outer.around(starts).into()).into_iter().collect();
    for (test, mut body) in nests.into_iter().filter(|(_, body)| !body.is_empty()) {
        inline_temporaries(&mut body, rewriter.vars, &|value| matches!(value, Expr::Load(_)));
        share_factors(&mut body, rewriter);
        let mut nest: Block =
            vec![square_of([outer, inner], &square, Stmt::when(narrow_test(test), body), context)?.into()];
        settle_tests(&mut nest, context, &[outer.counter, inner.counter].into());
        with.extend(fresh_copy(&nest, rewriter.vars)?);
    }
    Some(Edit::replace(at, with))
}

fn square_of([outer, inner]: [&For; 2], values: &Interval, body: Block, context: &Context) -> Option<For> {
    values.as_loop(outer, vec![values.as_loop(inner, body, context)?.into()], context)
}

/// Multiplies the factors that all terms have first, and so only once. The other partner had other factors.
fn share_factors(body: &mut Block, rewriter: &Rewriter) {
    let factors = |stmt: &Stmt| {
        let step = Step::of(stmt).filter(|it| it.op == Combiner::Add && rewriter.may_regroup(it.place.ty()))?;
        Some(match &step.operand {
            Expr::Unary(UnaryOp::Neg, product) => (terms(product, Combiner::Mul), true, step),
            product => (terms(product, Combiner::Mul), false, step),
        })
    };
    let products: Vec<_> = body.iter().filter_map(factors).map(|(factors, ..)| factors).collect();
    let is_common = |factor: &Expr| products.len() > 1 && products.iter().all(|it| it.contains(factor));
    for stmt in body {
        let Some((mut factors, is_negated, step)) = factors(stmt) else { continue };
        factors.sort_by_key(|factor| !is_common(factor));
        let product = chain(Combiner::Mul, factors).map(|it| if is_negated { -it } else { it });
        *stmt = product.map_or(stmt.clone(), |operand| Step { operand, ..step }.to_stmt());
    }
}

/// Compares `int`s as such.
fn narrow_test(mut test: Expr) -> Expr {
    test.rewrite(&mut |node| {
        if let Expr::Binary(op, a, b) = node
            && op.is_comparison()
            && [&a, &b].iter().all(|side| side.uncast().ty() == Type::I32)
        {
            *node = Expr::binary(*op, a.uncast().clone(), b.uncast().clone());
        }
    });
    test
}
