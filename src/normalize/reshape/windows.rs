//! Rolls the terms of a reduction's step back into loops, where their subscripts form a grid, as a filter's taps do.

use super::compare::canonical_expr;
use super::reroll::split_updates;
use super::rule::{Edit, as_loop};
use super::substitute::inline_temporaries;
use super::updates::Step;
use crate::analysis::context::Context;
use crate::analysis::effects::changed;
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, Stmt, Storage, Type, Unroll, Visit};
use crate::normalize::passes::Rewriter;

/// Fewer terms than these leave room for a tile's operands as they are.
const LEAST_TERMS: usize = 3;

pub fn roll_windows(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| context.loops.len() > 1 && !it.body.any(&Stmt::is_loop))?;
    let mut body = counted.body.clone();
    inline_temporaries(&mut body, rewriter.vars, &|_| true);
    split_updates(&mut body, rewriter);
    let steps: Vec<_> =
        body.iter().map(Step::of).collect::<Option<_>>().filter(|it: &Vec<_>| it.len() >= LEAST_TERMS)?;
    let (first, varying) = (&steps[0], changed(&body));
    let (shapes, places): (Vec<_>, Vec<_>) = steps.iter().map(|step| taken_apart(&step.operand)).unzip();
    let is_parameter = |node: &Expr| !matches!(node, Expr::Load(it) if !matches!(rewriter.vars[it.array].storage, Storage::Parameter { .. }));
    let is_window = steps.iter().all(|it| it.place == first.place && it.op == first.op)
        && !first.place.operands().any(|it| it.mentions(counted.counter) || it.reads(&|var| varying.contains(&var)))
        && shapes.iter().all(|it| *it == shapes[0])
        && !first.operand.any(&|node| !is_parameter(node));
    is_window.then_some(())?;

    let mut axes = Vec::new();
    let mut places = places;
    while places.len() > 1 {
        let stride = difference(&places[1], &places[0]);
        let follows = |at: usize| difference(&places[at], &places[at - 1]) == stride;
        let length = (1..places.len()).find(|&at| !follows(at)).unwrap_or(places.len());
        (places.len() % length == 0 && (1..places.len()).all(|at| at % length == 0 || follows(at))).then_some(())?;
        let is_fixed = |it: &Poly| context.is_given_poly(it);
        (stride.iter().all(is_fixed) && !stride.iter().all(Poly::is_zero)).then_some(())?;
        places = places.into_iter().step_by(length).collect();
        axes.push((rewriter.vars.scalar("tap", Type::I32), length, stride));
    }
    let (mut operand, mut next) = (canonical_expr(&first.operand), 0);
    each_subscript(&mut operand, &mut |subscript| {
        let moves =
            axes.iter().map(|(counter, _, stride)| Poly::of(&rewriter.vars.read(*counter)) * stride[next].clone());
        *subscript = moves.fold(Poly::of(subscript), |sum, term| sum + term).to_expr(Type::I64);
        next += 1;
    });
    let step = vec![Step { place: first.place.clone(), op: first.op, operand }.to_stmt()];
    let around = |body: Block, &(counter, length, _): &(_, usize, _)| {
        vec![Stmt::counted(counter, [0, length as i128, 1].map(Expr::i32), Unroll::Default, body)]
    };
    Some(Edit::replace(at, vec![counted.around(axes.iter().fold(step, around)).into()]))
}

/// A term without its subscripts, and those.
fn taken_apart(term: &Expr) -> (Expr, Vec<Poly>) {
    let (mut shape, mut subscripts) = (canonical_expr(term), Vec::new());
    each_subscript(&mut shape, &mut |it| subscripts.push(Poly::of(&std::mem::replace(it, Expr::i32(0)))));
    (shape, subscripts)
}

fn each_subscript(expr: &mut Expr, visit: &mut impl FnMut(&mut Expr)) {
    match expr {
        Expr::Load(access) => access.subscripts.iter_mut().for_each(visit),
        _ => expr.operands_mut().for_each(|operand| each_subscript(operand, visit)),
    }
}

fn difference(a: &[Poly], b: &[Poly]) -> Vec<Poly> {
    a.iter().zip(b).map(|(a, b)| a.clone() - b.clone()).collect()
}
