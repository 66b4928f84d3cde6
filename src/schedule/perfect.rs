//! Makes nests perfect and rectangular, so that their loops can be reordered and linearized.

use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, escapes, may_fault, read, unsure_divisor};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, Variables, Visit};

/// The longest body whose statements are worth repeating in both branches of an `if`.
const MOST_REPEATED: usize = 8;

/// The loop directly inside this one, with the statements in front of it moved into it.
///
/// They then run once per inner iteration, so they must only set scalars of their own, from values that stay the same.
pub fn inner_loop(outer: &For) -> Option<For> {
    sunk(&outer.body)
}

fn sunk(block: &Block) -> Option<For> {
    let (last, prologue) = block.split_last()?;
    let inner = match last {
        Stmt::For(inner) => (**inner).clone(),
        Stmt::If(condition, then, otherwise) if otherwise.is_empty() => {
            let inner = sunk(then)?;
            // The bounds move out from under the condition.
            let is_safe = ![&inner.start, &inner.limit, &inner.step].iter().any(|it| it.has_load() || may_fault(it));
            let changed = changed(&inner.body);
            (is_safe && !condition.reads(&|var| changed.contains(&var))).then_some(())?;
            inner.around(Stmt::when(condition.clone(), inner.body.clone()))
        }
        _ => return None,
    };
    let (set, changed_later) = (changed(prologue), changed(&inner.body));
    let is_repeatable = !prologue.any(&|stmt| stmt.is_loop() || matches!(stmt, Stmt::Store(..) | Stmt::Effect(_)))
        && escapes(prologue).is_empty()
        && changed_outside(prologue).is_empty()
        && set.is_disjoint(&changed_later)
        && read(prologue).is_disjoint(&changed_later)
        && !inner.header_reads(&|var| set.contains(&var));
    is_repeatable.then(|| inner.around([prologue, &inner.body].concat()))
}

/// The nest with a choice between two inner nests moved outside it, where the arguments alone make that choice.
pub fn unswitched(outer: &For, context: &Context) -> Option<Stmt> {
    let (last, prologue) = outer.body.split_last().filter(|(_, prologue)| !prologue.any(&Stmt::is_loop))?;
    let choice = if let Stmt::For(inner) = last { unswitched(inner, context)? } else { last.clone() };
    let Stmt::If(condition, then, otherwise) = choice else { return None };
    let is_between_nests = then.any(&Stmt::is_loop) && otherwise.any(&Stmt::is_loop);
    (is_between_nests && context.is_given(&condition) && !may_fault(&condition)).then_some(())?;
    let [then, otherwise] = [then, otherwise].map(|branch| vec![outer.around([prologue, &branch].concat()).into()]);
    Some(Stmt::If(condition, then, otherwise))
}

/// The same iterations as a loop whose bounds do not depend on the loops from `depth` inwards, with a test inside.
pub fn rectangular(inner: For, context: &Context, depth: usize, vars: &mut Variables) -> Option<For> {
    let is_counter = |var| context.loops[depth..].iter().any(|outer| outer.counter == var);
    if !inner.header_reads(&is_counter) {
        return Some(inner);
    }
    let greatest = |poly: Poly| {
        let bound = context.greatest(&poly, depth)?.bound;
        (!bound.reads(&is_counter) && !bound.atoms().any(Expr::has_load)).then_some(bound)
    };
    let (ty, step) = (inner.start.ty(), inner.step.as_int()?);
    let longest = greatest(Poly::span(&inner)).filter(|_| ty != Type::U64)?;
    let lowest = greatest(-Poly::of(&inner.start)).filter(|_| step == 1 && !inner.descending);
    let highest = greatest(Poly::of(&inner.start) + Poly::span(&inner));
    let has_started = Expr::binary(BinaryOp::Ge, inner.counter_value(), inner.start.clone());
    let mut boxed = For { inclusive: false, descending: false, step: Expr::i32(1), ..inner.header() };
    match lowest.zip(highest).filter(|(low, high)| (high.clone() + low.clone() - longest.clone()).degree() == 0) {
        // A triangle keeps its counter, so that subscripts stay independent of the outer loops.
        Some((low, high)) => {
            (boxed.start, boxed.limit) = ((-low).to_expr(Type::I64).cast(ty), high.to_expr(Type::I64));
            let tests = [
                (inner.start.reads(&is_counter), has_started),
                (inner.limit.reads(&is_counter), inner.admits(inner.counter_value())),
            ];
            let is_inside = Expr::all(tests.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, test)| test));
            boxed.body = Stmt::when(is_inside, inner.body);
        }
        None => {
            boxed.counter = vars.scalar(format!("{}_step", vars[inner.counter].name), ty);
            (boxed.start, boxed.limit) = (Expr::int(ty, 0), longest.to_expr(Type::I64).div_ceil(step));
            let value = inner.counter_after(boxed.counter_value());
            let mut body = inner.body.clone();
            body.rewrite_exprs(&mut |node| {
                if *node == inner.counter_value() {
                    *node = value.clone();
                }
            });
            let is_inside = inner.admits(value.widened());
            boxed.body =
                Stmt::when(if context.inside(&boxed).proves(&is_inside) { Expr::bool(true) } else { is_inside }, body);
        }
    }
    Some(boxed)
}

/// The body as one `if`, when a test on counters confines its only loop to a region such as a triangle.
pub fn as_one_branch(body: &[Stmt]) -> Option<Block> {
    let at = body.iter().position(|stmt| stmt.any(&Stmt::is_loop))?;
    let (before, Stmt::If(test, then, otherwise), after) = (&body[..at], &body[at], &body[at + 1..]) else {
        return None;
    };
    let varying = changed(body);
    let is_plain = |stmt: &Stmt| matches!(stmt, Stmt::Declare(_) | Stmt::Assign(..) | Stmt::Store(..));
    let is_region = !test.has_load() && !test.reads(&|var| varying.contains(&var));
    let has_one_loop = then.any(&Stmt::is_loop) != otherwise.any(&Stmt::is_loop);
    let [then, otherwise] = [then, otherwise].map(|branch| [before, branch, after].concat());
    (is_region && has_one_loop && body.len() <= MOST_REPEATED && before.iter().chain(after).all(is_plain))
        .then(|| vec![Stmt::If(test.clone(), then, otherwise)])
}

/// The loops that nest perfectly from this one inwards with bounds that none of them changes, and their body.
pub fn rectangular_chain(outermost: &For) -> (Vec<For>, Block) {
    let inside = &changed(&outermost.body) | &[outermost.counter].into();
    let (mut loops, mut current) = (Vec::new(), outermost.clone());
    while let Some(inner) = inner_loop(&current).filter(|inner| !inner.header_reads(&|var| inside.contains(&var))) {
        loops.push(current.header());
        current = inner;
    }
    loops.push(current.header());
    (loops, current.body)
}

/// What the loop's bounds divide by whenever they are computed, apart from positive constants. Inner ones come first.
pub fn divisors(counted: &For) -> Vec<&Expr> {
    let mut found = Vec::new();
    for bound in [&counted.start, &counted.limit, &counted.step] {
        bound.walk_unconditional(&mut |node| found.extend(unsure_divisor(node)));
    }
    found.into_iter().rev().collect()
}

/// Whether the loop's bounds can be computed ahead of the loops around it.
pub fn can_lift(counted: &For, context: &Context) -> bool {
    let is_risky = |node: &Expr| {
        matches!(node, Expr::Load(_))
            || unsure_divisor(node).is_some_and(|it| !context.is_given(it) || !divisors(counted).contains(&it))
    };
    ![&counted.start, &counted.limit, &counted.step].iter().any(|bound| bound.any(&is_risky))
}

/// The nest with each of its inner loops in turn moved to the outside, where its bounds allow that.
pub fn hoistings(outermost: &For, context: &Context) -> Vec<For> {
    let inside = &changed(&outermost.body) | &[outermost.counter].into();
    let (mut crossed, mut current, mut found) = (vec![outermost.header()], outermost.clone(), Vec::new());

    while let Some(inner) = inner_loop(&current).filter(|inner| escapes(&inner.body).is_empty()) {
        if !inner.header_reads(&|var| inside.contains(&var)) && can_lift(&inner, context) {
            found.push(inner.around(super::nested(&crossed, inner.body.clone())));
        }
        crossed.push(inner.header());
        current = inner;
    }
    found
}
