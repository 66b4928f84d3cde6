//! Gives the loops that fill a list the form `if (c) list[count++] = x`.

use super::interval::{Interval, at_most, equal, exact, holds};
use super::rule::{Edit, as_loop, following, has_jumps, is_declaration, value_before};
use super::substitute::{inline_temporaries, with_counter};
use super::updates::Step;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, declared, mentioned, read, read_by};
use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, Combiner, Expr, Stmt, Type, VarId, Variables, Visit, relocate};
use crate::normalize::fold;
use crate::normalize::passes::Rewriter;
use crate::normalize::restyle::restyle;

/// `list[count] = x; count += c;` stores only where `c` holds, since the next iteration overwrites what it rejects.
/// What the last one rejects is stored after the loop.
pub fn test_before_storing(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| !it.body.any(&Stmt::is_loop))?;
    let written = changed_outside(&counted.body);
    let count = counted.body.last().map(|last| changed_outside(last.stmts()))?.pop_first()?;
    let is_at_count =
        |stmt: &Stmt| matches!(stmt, Stmt::Store(cell, _) if cell.subscripts.iter().any(|it| it.mentions(count)));
    counted.body.iter().any(is_at_count).then_some(())?;
    let mut body = counted.body.clone();
    inline_temporaries(&mut body, rewriter.vars, &|_| true);
    let (last, stores) = body.split_last()?;
    let (test, step) = conditional_step(last).filter(|(_, step)| step.place == rewriter.vars.read(count))?;
    let moves = |var| var == counted.counter || (var != count && written.contains(&var));
    let is_overwritten =
        |stmt: &Stmt| matches!(stmt, Stmt::Store(cell, _) if !cell.subscripts.iter().any(|it| it.reads(&moves)));
    let is_list = stores.iter().all(|it| is_at_count(it) && is_overwritten(it))
        && read(&body).iter().all(|var| *var == count || !written.contains(var))
        && !test.mentions(count);
    is_list.then_some(())?;

    let last = Interval::of(counted, context)?.end - 1;
    let rejected = with_counter(&Stmt::when(!test.clone(), stores.to_vec()), counted.counter, &last);
    let kept = counted.around(Stmt::when(test, [stores, &[step.to_stmt()]].concat()));
    Some(Edit::replace(at, [vec![kept.into()], Stmt::when(counted.is_entered(), rejected)].concat()))
}

/// `at = count; count += c; if (c) list[at] = x;` as one branch, in the body of a loop.
pub fn count_where_stored(body: &mut Block, vars: &Variables) {
    let outliving = changed_outside(body);
    let counts = |at: usize| {
        let (test, step) = conditional_step(&body[at]).filter(|_| matches!(body[at], Stmt::Assign(..)))?;
        let (count, later) = (step.place.variable()?, &body[at + 1..]);
        let is_free = outliving.contains(&count)
            && !mentioned(later).contains(&count)
            && read_by(&test).is_disjoint(&changed(later));
        is_free.then(|| (at, Stmt::when(test, vec![step.to_stmt()])))
    };
    if let Some((at, step)) = (0..body.len()).find_map(counts) {
        body.remove(at);
        body.extend(step);
        inline_temporaries(body, vars, &|value| value.ty().is_integer());
        body.rewrite_exprs(&mut fold);
        restyle(body);
    }
}

/// The condition under which the statement changes an integer, and that change.
fn conditional_step(stmt: &Stmt) -> Option<(Expr, Step)> {
    if let Stmt::If(test, then, otherwise) = stmt {
        let ([only @ Stmt::Assign(..)], []) = (&then[..], &otherwise[..]) else { return None };
        return Some((test.clone(), Step::of(only)?));
    }
    let step = Step::of(stmt).filter(|it| it.op == Combiner::Add && it.place.ty().is_integer())?;
    let (test, amount) = match step.operand.uncast() {
        Expr::Select(test, amount, zero) if zero.as_int() == Some(0) => (Expr::clone(test), amount.as_int()?),
        test => (Some(test.clone()).filter(|it| it.ty() == Type::Bool)?, 1),
    };
    Some((test, Step { operand: Expr::int(step.place.ty(), amount), ..step }))
}

/// What is appended to a buffer, which is then copied to the end of a list, goes straight to the list.
pub fn append_directly(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let copy = as_loop(&block[at]).filter(|it| it.start.as_int() == Some(0))?;
    let [Stmt::Store(cell, Expr::Load(staged))] = &copy.body[..] else { return None };
    let (filled, end) = (copy.limit.variable()?, following(block, at).next()?);
    let total = Step::of(&block[end]).filter(|it| it.op == Combiner::Add && it.place.ty() == copy.limit.ty())?;
    let (count, length) = (total.place.variable()?, Poly::of(&rewriter.vars.read(filled)));
    let start =
        block[..at].iter().rposition(|stmt| matches!(stmt, Stmt::Assign(var, Expr::Const(_)) if *var == filled))?;
    let (life, own) = (
        &block[start + 1..at],
        declared(&block[..at].iter().filter(|it| is_declaration(it)).cloned().collect::<Block>()),
    );
    let has_sign = context.assuming(&at_most(&0.into(), &length));
    let is_staged = Interval::of(copy, context)?.end == length
        && value_before(block, start + 1, filled) == Some(0)
        && staged.subscripts == [copy.counter_value()]
        && cell.subscripts.iter().map(Poly::of).eq([Poly::of(&total.place) + Poly::of(&copy.counter_value())])
        && !total.place.has_load()
        && holds(&equal(&exact(&total.operand, &has_sign), &length), &has_sign)
        && [filled, staged.array].iter().all(|var| own.contains(var) && !mentioned(&block[end + 1..]).contains(var))
        && [count, cell.array].iter().all(|var| !mentioned(life).contains(var))
        && !has_jumps(life)
        && only_appends(life, staged.array, filled);
    is_staged.then_some(())?;

    let mut life = life.to_vec();
    relocate(&mut life, &|node| (node.variable() == Some(filled)).then(|| total.place.clone()));
    relocate(&mut life, &|node| match node {
        Expr::Load(it) if it.array == staged.array => {
            Some(Expr::Load(Access { subscripts: it.subscripts.clone(), ..cell.clone() }))
        }
        _ => None,
    });
    let mut filling = None;
    life.walk(&mut |stmt| filling = as_loop(stmt).filter(|it| changed(&it.body).contains(&count)).or(filling));
    rewriter.note_merged(copy, filling?);
    Some(Edit { with: [&life[..], &block[at + 1..end]].concat(), range: start + 1..end + 1 })
}

/// Whether the statements touch the array and the counter only as `array[counter] = x; counter += 1` does.
fn only_appends(mut stmts: &[Stmt], array: VarId, counter: VarId) -> bool {
    let is_own = |var| var == array || var == counter;
    while let Some((stmt, rest)) = stmts.split_first() {
        stmts = match (stmt, rest) {
            (Stmt::Store(cell, value), [Stmt::Assign(var, next), rest @ ..])
                if cell.array == array && *var == counter =>
            {
                let own = Expr::Var(counter, next.ty());
                if cell.subscripts != [own.clone()] || *next != own + 1 || value.reads(&is_own) {
                    return false;
                }
                rest
            }
            _ if stmt.exprs().any(|it| it.reads(&is_own))
                || (!is_declaration(stmt) && stmt.target().is_some_and(is_own)) =>
            {
                return false;
            }
            _ if stmt.blocks().all(|inner| only_appends(inner, array, counter)) => rest,
            _ => return false,
        };
    }
    true
}
