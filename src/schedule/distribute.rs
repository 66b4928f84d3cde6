//! Splits a loop into several, each with a stretch of its body.

use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{VarSet, changed_outside, declared, escapes, mentioned};
use crate::analysis::prune::prune;
use crate::analysis::survey::survey;
use crate::analysis::verdict::separate_all;
use crate::effort;
use crate::ir::{Block, For, Stmt, Variables, Visit};

/// The loop as two, the second starting at statement `at`, if no value flows from the second back to the first.
///
/// Scalars that both halves use are computed twice, when nothing in the loop changes what they are computed from.
fn cut(counted: &For, at: usize, context: &Context, vars: &Variables) -> Option<([For; 2], Vec<Guard>)> {
    let (front, back) = counted.body.split_at(at);
    let (private, written) = (declared(front), changed_outside(&counted.body));
    let passed: VarSet = &private & &mentioned(back);
    let mut repeated = front.to_vec();
    prune(&mut repeated, vars, &passed, &|_| false);
    let is_repeatable = !repeated.any(&|stmt| stmt.is_loop() || matches!(stmt, Stmt::Store(..) | Stmt::Effect(_)))
        && mentioned(&repeated).is_disjoint(&written);
    let shares_scalar = |a: &[Stmt], b: &[Stmt]| {
        changed_outside(a).intersection(&mentioned(b)).any(|it| !vars[*it].is_array() && written.contains(it))
    };
    if !is_repeatable || shares_scalar(front, back) || shares_scalar(back, front) || !escapes(&counted.body).is_empty()
    {
        return None;
    }
    let halves = [front.to_vec(), [&repeated, back].concat()].map(|mut body| {
        prune(&mut body, vars, &written, &|var| written.contains(&var));
        counted.around(body)
    });
    if halves.iter().any(|half| changed_outside(&half.body).is_empty()) {
        return None;
    }
    let [first, second] =
        halves.each_ref().map(|half| survey(&half.body, &context.inside(counted), &|it| written.contains(&it.array)));
    let [first, second] = [&first, &second].map(|occurrences| occurrences.iter().collect::<Vec<_>>());
    let guards = separate_all(&Dependences::new(counted, context), &first, &second, Order::SecondIsEarlier).ok()?;
    Some((halves, guards))
}

/// The loop cut at each of the places where that is allowed, with the guards that the cuts rest on.
///
/// It stays whole if that takes too long, as it can for the hundreds of statements of a composed pass.
pub fn pieces(
    counted: &For,
    context: &Context,
    vars: &Variables,
    is_place: &dyn Fn(&[Stmt], &[Stmt]) -> bool,
) -> (Vec<For>, Vec<Guard>) {
    let found = effort::within(effort::left() / 10, || all_pieces(counted, context, vars, is_place));
    found.unwrap_or_else(|| (vec![counted.clone()], Vec::new()))
}

fn all_pieces(
    counted: &For,
    context: &Context,
    vars: &Variables,
    is_place: &dyn Fn(&[Stmt], &[Stmt]) -> bool,
) -> (Vec<For>, Vec<Guard>) {
    let (mut done, mut guards, mut rest) = (Vec::new(), Vec::new(), counted.clone());
    loop {
        let places = (1..rest.body.len()).filter(|&at| is_place(&rest.body[..at], &rest.body[at..]));
        let Some(([front, back], more)) = places.into_iter().find_map(|at| cut(&rest, at, context, vars)) else {
            break;
        };
        done.push(front);
        guards.extend(more);
        rest = back;
    }
    done.push(rest);
    (done, guards)
}

/// The loop with each innermost loop directly inside it cut wherever that needs no guard.
pub fn with_inner_cut(counted: &For, context: &Context, vars: &Variables) -> For {
    let mut inside = context.inside(counted);
    let mut body = Block::new();
    for stmt in &counted.body {
        match stmt {
            Stmt::For(inner) if !inner.body.any(&Stmt::is_loop) => match pieces(inner, &inside, vars, &|_, _| true) {
                (pieces, guards) if guards.is_empty() => body.extend(pieces.into_iter().map(Stmt::from)),
                _ => body.push(stmt.clone()),
            },
            _ => body.push(stmt.clone()),
        }
        inside.pass(stmt);
    }
    counted.around(body)
}
