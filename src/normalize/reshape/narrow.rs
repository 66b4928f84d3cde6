//! Turns a test that skips the first or the last iterations of a loop, or that stops it there, into its bounds.

use super::interval::{Extremes, Interval, equal, exact, exact_test, holds};
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{inline_temporaries, requirements, settle_tests};
use super::updates::{Step, is_neutral};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, may_fault};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, VarId, Visit};
use crate::normalize::passes::Rewriter;
use crate::normalize::structure;

/// Bounds that follow an outer counter stay tests, since tiles and windows want rectangles.
pub fn narrow_loops(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let with = match &block[at] {
        Stmt::For(counted) => match narrowed(counted, context, &|var| context.is_argument(var))
            .or_else(|| without_padding(counted, context, rewriter))
        {
            Some(narrower) => vec![narrower.into()],
            None => tested_outside(counted, context)?,
        },
        Stmt::Scope(label, body) => {
            let (last, before) = body.split_last()?;
            let mut with = vec![Stmt::Scope(
                *label,
                [before, &[stopped(as_loop(last)?, &Stmt::Exit(*label), context)?.into()]].concat(),
            )];
            structure(&mut with);
            with
        }
        _ => return None,
    };
    Some(Edit::replace(at, with))
}

/// The loop without the iterations that do nothing, if bounds that read only such variables leave those out.
pub fn narrowed(counted: &For, context: &Context, may_read: &dyn Fn(VarId) -> bool) -> Option<For> {
    let tests = guards(&counted.body, &changed_outside(&counted.body))?;
    let varying = changed(&counted.body);
    let is_allowed = |var| var == counted.counter || (may_read(var) && !varying.contains(&var));
    let tests: Vec<_> = tests.into_iter().filter(|test| !test.reads(&|var| !is_allowed(var))).collect();
    within(counted, &tests, &counted.body, context)
}

/// The loop without the iterations in which tests give it only zeros to add.
fn without_padding(counted: &For, context: &Context, rewriter: &Rewriter) -> Option<For> {
    let mut tests = Vec::new();
    counted.body.walk_exprs(&mut |node| match node {
        Expr::Select(test, ..) if test.mentions(counted.counter) => tests.extend(requirements(test)),
        _ => {}
    });
    tests.retain(|it| {
        it.mentions(counted.counter) && !it.reads(&|var| var != counted.counter && !context.is_argument(var))
    });
    let test = tests.first().filter(|_| !counted.body.any(&Stmt::is_loop))?;
    let mut padding = counted.body.clone();
    inline_temporaries(&mut padding, rewriter.vars, &|_| true);
    settle_tests(&mut padding, &context.inside(counted).denying(&exact_test(test, context)), &[counted.counter].into());
    let is_idle = |stmt: &Stmt| {
        Step::of(stmt).is_some_and(|it| is_neutral(&it.operand, it.op) && rewriter.may_regroup(it.place.ty()))
    };
    padding.iter().all(is_idle).then(|| within(counted, &tests[..1], &counted.body, context))?
}

fn within(counted: &For, tests: &[Expr], body: &[Stmt], context: &Context) -> Option<For> {
    tests.iter().any(|test| test.mentions(counted.counter)).then_some(())?;
    let whole = Interval::of(counted, context)?;
    let values = tests.iter().fold(whole.clone(), |it, test| passing(&it, test, counted, context).unwrap_or(it));
    (values != whole).then_some(())?;
    let mut narrower = values.simplified(&[], context).as_loop(counted, body.to_vec(), context)?;
    let inside = context.inside(&narrower);
    settle_tests(&mut narrower.body, &inside, &[counted.counter].into());
    (narrower.body != body).then_some(narrower)
}

/// The values that pass a test, if they form an interval.
fn passing(values: &Interval, test: &Expr, counted: &For, context: &Context) -> Option<Interval> {
    let (op, bound) = comparison(test, counted, context)?;
    let Interval { first, end } = values.clone();
    let is = |value: &Poly| holds(&equal(value, &bound).or(values.is_empty()), context);
    Some(match op {
        BinaryOp::Lt => Interval { first, end: end.min_with(&bound) },
        BinaryOp::Le => Interval { first, end: end.min_with(&(bound + 1)) },
        BinaryOp::Gt => Interval { first: first.max_with(&(bound + 1)), end },
        BinaryOp::Ge => Interval { first: first.max_with(&bound), end },
        BinaryOp::Ne if is(&first) => Interval { first: first + 1, end },
        BinaryOp::Ne if is(&(end.clone() - 1)) => Interval { first, end: end - 1 },
        _ => return None,
    })
}

/// The test as `counter op bound`.
pub fn comparison(test: &Expr, counted: &For, context: &Context) -> Option<(BinaryOp, Poly)> {
    let Expr::Binary(op, a, b) = test else { return None };
    (op.is_comparison() && Type::I64.holds(a.ty()) && !test.has_load() && !may_fault(test)).then_some(())?;
    let context = &context.inside(counted);
    let (factor, rest) = (exact(a, context) - exact(b, context)).linear_in(&counted.counter_value())?;
    match factor.as_constant()? {
        1 => Some((*op, -rest)),
        -1 => Some((op.mirrored(), rest)),
        _ => None,
    }
}

/// The conditions that enclose every change to these variables, or `None` if there is no change.
fn guards(block: &[Stmt], results: &VarSet) -> Option<Vec<Expr>> {
    let of = |stmt: &Stmt| match stmt {
        Stmt::If(test, then, otherwise) => match [then, otherwise].map(|branch| guards(branch, results)) {
            [Some(inner), None] => Some([requirements(test), inner].concat()),
            [None, Some(inner)] => Some([requirements(&!test.clone()), inner].concat()),
            [None, None] => None,
            _ => Some(Vec::new()),
        },
        Stmt::For(inner) => guards(&inner.body, results),
        _ => (has_jumps(stmt.stmts()) || !changed(stmt.stmts()).is_disjoint(results)).then(Vec::new),
    };
    block.iter().filter_map(of).reduce(|common, own| common.into_iter().filter(|it| own.contains(it)).collect())
}

/// `for (…) if (c) …` as `if (c) for (…) …`, where the arguments decide `c` and it encloses a loop.
fn tested_outside(counted: &For, context: &Context) -> Option<Block> {
    let [Stmt::If(test, then, otherwise)] = &counted.body[..] else { return None };
    (otherwise.is_empty() && then.any(&Stmt::is_loop) && context.is_given(test) && !may_fault(test))
        .then(|| Stmt::when(test.clone(), vec![counted.around(then.clone()).into()]))
}

/// The loop without a jump that it takes, before it does anything else, once its counter has reached a bound.
fn stopped(counted: &For, exit: &Stmt, context: &Context) -> Option<For> {
    let at = counted.body.iter().position(|stmt| has_jumps(stmt.stmts()))?;
    let (before, Stmt::If(test, then, otherwise)) = (&counted.body[..at], &counted.body[at]) else { return None };
    let (goes_on, branch) = match (&then[..], &otherwise[..]) {
        ([only], rest) if only == exit => (!test.clone(), rest),
        (rest, [only]) if only == exit => (test.clone(), rest),
        _ => return None,
    };
    let varying = changed(&counted.body);
    (changed(before).is_disjoint(&changed_outside(&counted.body)) && !test.reads(&|var| varying.contains(&var)))
        .then_some(())?;
    let first = exact(&counted.start, context);
    let stays_false = |test: Expr| match comparison(&test, counted, context) {
        Some((BinaryOp::Lt | BinaryOp::Le, _)) => Some(test),
        Some((BinaryOp::Ne, bound)) if context.implies(&(bound.clone() - first.clone())) => {
            Some(counted.counter_value().widened().below(bound.to_expr(Type::I64)))
        }
        _ => (!test.mentions(counted.counter)).then_some(test),
    };
    let tests: Vec<_> = requirements(&goes_on).into_iter().map(stays_false).collect::<Option<_>>()?;
    let rest = Stmt::when(Expr::all(tests.clone()), [branch, &counted.body[at + 1..]].concat());
    within(counted, &tests, &[before, &rest].concat(), context)
}
