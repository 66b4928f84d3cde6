//! Takes a first or a last iteration that was written apart back into its loop.

use super::accumulators::accumulate_in_place;
use super::compare::{canonical, canonical_expr};
use super::interval::{Extremes, Interval, at_most, equal, exact_test, holds, iff};
use super::narrow::comparison;
use super::rule::{Edit, as_loop, declarations, following, has_jumps, is_declaration, preceding};
use super::substitute::{fresh_copy, inline_temporaries, settle_tests, with_counter};
use super::updates::{Step, chain, is_neutral, terms};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, may_fault, mentioned, read, read_by};
use crate::analysis::poly::Poly;
use crate::analysis::update::Ranking;
use crate::ir::{Access, Block, Combiner, Expr, For, Stmt, Type, Visit};
use crate::normalize::passes::Rewriter;

/// How many statements beside a loop may be one iteration of it.
const MOST_STATEMENTS: usize = 24;

/// `m = x[0]; for (i = 1; …)` starts the loop at 0.
pub fn absorb_first(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| !has_jumps(&it.body))?;
    let written = changed_outside(&counted.body);
    let start = first_of_iteration(block, at, &written)?;
    let (values, context) = (Interval::of(counted, context)?, &context.repeating(&block[start..=at]));
    let (first, varying) = (values.first.clone() - 1, changed(&block[start..at]));
    (!values.reads(&|var| varying.contains(&var))).then_some(())?;
    let iteration = with_counter(&counted.body, counted.counter, &first);
    let (apart, longer) =
        (without_temporaries(block, start..at, rewriter), Interval { first, end: values.end.clone() });
    let (unmatched, end) = match beginning(&apart, &iteration, context, rewriter) {
        // A maximum that starts from its first element need not look at that again.
        Some(unmatched) if unmatched.is_idle => (unmatched, values.end),
        Some(unmatched) => (unmatched, values.end.max_with(&values.first)),
        None => (tested_beginning(&apart, &iteration, &longer, context, rewriter)?, values.end),
    };
    let first = longer.first;
    let whole = Interval { first, end }.simplified(&[], context).as_loop(counted, counted.body.clone(), context)?;
    is_no_worse(&whole, counted, context, rewriter).then_some(())?;
    rewriter.note_all_merged(&block[start..at], &counted.body);
    let declared = declarations(&block[start..at]).into_iter().filter(|it| !unmatched.stmts.contains(it)).collect();
    Some(Edit { range: start..at + 1, with: [declared, unmatched.stmts, vec![whole.into()]].concat() })
}

/// Where the statements before a loop begin to write what it writes, and to prepare that.
fn first_of_iteration(block: &[Stmt], at: usize, written: &VarSet) -> Option<usize> {
    let (mut start, mut needed) = (None, VarSet::new());
    for place in preceding(block, at).take(MOST_STATEMENTS) {
        let changed = changed_outside(&block[place..=place]);
        let is_temporary =
            matches!(block[place], Stmt::Assign(var, _) if needed.contains(&var) && !read(&block[at..]).contains(&var));
        if has_jumps(&block[place..=place]) || !(is_temporary || changed.is_subset(written)) {
            break;
        }
        needed.extend(read(&block[place..=place]));
        start = Some(place);
    }
    let start = start.filter(|&start| changed_outside(&block[start..at]).is_superset(written))?;
    Some(start - block[..start].iter().rev().take_while(|stmt| is_declaration(stmt)).count())
}

/// Some of a block's statements, with the scalars that no others use inlined.
fn without_temporaries(block: &[Stmt], range: std::ops::Range<usize>, rewriter: &Rewriter) -> Block {
    let outliving = mentioned(&block[range.end..]);
    let mut stmts = block[range].to_vec();
    stmts.retain(
        |stmt| !matches!(stmt, Stmt::Declare(var) if outliving.contains(var) && !rewriter.vars[*var].is_array()),
    );
    inline_temporaries(&mut stmts, rewriter.vars, &|_| true);
    stmts
}

fn is_no_worse(longer: &For, shorter: &For, context: &Context, rewriter: &Rewriter) -> bool {
    !rewriter.is_serial(longer, context) || rewriter.is_serial(shorter, context)
}

struct Beginning {
    stmts: Block,
    /// Whether the iteration changes nothing after the statements.
    is_idle: bool,
}

/// What must come before the iteration, for both together to do what `first` does.
fn beginning(first: &[Stmt], iteration: &[Stmt], context: &Context, rewriter: &Rewriter) -> Option<Beginning> {
    let mut iteration = iteration.to_vec();
    inline_temporaries(&mut iteration, rewriter.vars, &|_| true);
    let (mut first, mut starts, mut is_idle) = (first.to_vec(), Block::new(), true);
    while let Some(wanted) = iteration.last() {
        // With temporaries left, the rest must match as a whole.
        let length = if declared(&iteration).iter().any(|var| iteration.contains(&Stmt::Declare(*var))) {
            iteration.len()
        } else {
            1
        };
        let (ours, theirs) = (first.len().checked_sub(length)?, iteration.len() - length);
        let start =
            match canonical(&first[ours..], context, rewriter) == canonical(&iteration[theirs..], context, rewriter) {
                true => None,
                false => Some(starting_value(first.last().filter(|_| length == 1)?, wanted, rewriter)?),
            };
        is_idle &= start.as_ref() == first.last();
        first.truncate(ours);
        iteration.truncate(theirs);
        // It moves ahead of the earlier statements of the iteration.
        let (touched, changed) = (mentioned(&iteration), changed(&iteration));
        let is_apart = |stmt: &Stmt| {
            stmt.target().is_some_and(|var| !touched.contains(&var) || is_other_element(stmt, &iteration))
                && read(stmt.stmts()).is_disjoint(&changed)
        };
        start.iter().all(is_apart).then_some(())?;
        starts.splice(..0, start);
    }
    Some(Beginning { stmts: [first, starts].concat(), is_idle })
}

/// The same where `first` tests whether there are any of these values, as in `m = n > 0 ? x[0] : 0`.
fn tested_beginning(
    first: &[Stmt],
    iteration: &[Stmt],
    values: &Interval,
    context: &Context,
    rewriter: &Rewriter,
) -> Option<Beginning> {
    let is_empty = values.is_empty();
    let [none, some] = [context.assuming(&is_empty), context.denying(&is_empty)].map(|context| {
        let mut stmts = first.to_vec();
        settle_tests(&mut stmts, &context, &read_by(&is_empty));
        stmts
    });
    (some != first && !first.iter().any(is_declaration) && !some.iter().chain(&none).any(is_declaration))
        .then_some(())?;
    let Beginning { stmts, is_idle } = beginning(&some, iteration, context, rewriter)?;
    let stmts = match [&none, &stmts].map(|it| it.first().filter(|_| it.len() == 1).and_then(Stmt::as_write)) {
        _ if stmts == some => first.to_vec(),
        [Some((place, a)), Some((same, b))] if place == same => {
            let are_zeros = [a, b].iter().all(|it| is_neutral(it, Combiner::Add)) && rewriter.may_regroup(place.ty());
            vec![Stmt::write(place, if are_zeros { a.clone() } else { is_empty.select(a.clone(), b.clone()) })]
        }
        _ => vec![Stmt::If(is_empty, none, stmts)],
    };
    Some(Beginning { stmts, is_idle })
}

/// Whether the statements touch only other elements of the array that this one stores to.
fn is_other_element(store: &Stmt, stmts: &[Stmt]) -> bool {
    let Stmt::Store(cell, _) = store else { return false };
    let differs = |other: &Access| {
        let gaps = cell.subscripts.iter().zip(&other.subscripts).map(|(a, b)| Poly::of(a) - Poly::of(b));
        other.array != cell.array || gaps.into_iter().any(|gap| gap.as_constant().is_some_and(|gap| gap != 0))
    };
    !stmts.any(&|stmt| {
        matches!(stmt, Stmt::Store(other, _) if !differs(other))
            || stmt.exprs().any(|it| it.any(&|node| matches!(node, Expr::Load(other) if !differs(other))))
    })
}

/// The write after which an update leaves its place as `write` does.
fn starting_value(write: &Stmt, update: &Stmt, rewriter: &Rewriter) -> Option<Stmt> {
    let (place, value) =
        write.as_write().filter(|(place, value)| !value.reads(&|var| place.variable() == Some(var)))?;
    let is_same = |a: &Expr, b: &Expr| canonical_expr(a) == canonical_expr(b);
    if let Stmt::If(_, then, _) = update {
        let (ranking, _) = Ranking::of(update, place.variable()?).filter(|_| then.len() == 1)?;
        return (is_same(&ranking.place, &place) && is_same(then[0].as_write()?.1, value)).then(|| write.clone());
    }
    let Step { op, operand, .. } = Step::of(update).filter(|step| is_same(&step.place, &place))?;
    let start = match op {
        Combiner::Min | Combiner::Max | Combiner::BitAnd | Combiner::BitOr if is_same(&operand, value) => value.clone(),
        _ if is_same(&operand, value) => op.identity(place.ty()),
        _ => {
            let mut rest = terms(value, op);
            let is_exact = rest.len() == 2 || rewriter.may_regroup(place.ty());
            rest.remove(rest.iter().position(|term| is_exact && is_same(term, &operand))?);
            chain(op, rest)?
        }
    };
    Some(Stmt::write(place, start))
}

/// `for (…) if (i == 0) s = x; else s += x;` sets `s` ahead of the loop, and likewise after it for the last iteration.
pub fn move_out_end_tests(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| !it.descending && !has_jumps(&it.body))?;
    let (private, written) = (declared(&counted.body), changed_outside(&counted.body));
    let is_fixed =
        |it: &Expr| !it.reads(&|var| var == counted.counter || private.contains(&var) || written.contains(&var));
    let is_end_test =
        |node: &Expr| comparison(node, counted, context).is_some_and(|(_, bound)| bound.atoms().all(is_fixed));
    let writes_one_place = |it: &Stmt| {
        it.as_write()
            .is_some_and(|(place, _)| place.reads(&|var| written.contains(&var)) && place.operands().all(is_fixed))
    };
    let is_special = |stmt: &Stmt| stmt.exprs().any(|it| it.any(&is_end_test)) && counted.body.any(&writes_one_place);
    let bounds = [&counted.start, &counted.limit, &counted.step];
    (counted.body.iter().any(is_special) && !bounds.iter().any(|it| it.has_load() || may_fault(it))).then_some(())?;
    let with = [false, true].into_iter().find_map(|is_in_place| test_of_first(counted, is_in_place, context, rewriter));
    let with = with.or_else(|| test_of_last(counted, context, rewriter))?;
    Some(Edit::replace(at, with))
}

/// With `is_in_place`, a tile that sums in a scalar of its own is taken to sum in the element.
fn test_of_first(counted: &For, is_in_place: bool, context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
    let (start, counter) = (Poly::of(&counted.start), Poly::of(&counted.counter_value()));
    let settled = |condition: Expr| {
        let mut body = counted.body.clone();
        settle_tests(&mut body, &context.inside(counted).assuming(&condition), &[counted.counter].into());
        if is_in_place {
            accumulate_in_place(&mut body, &context.inside(counted), rewriter);
        }
        body.retain(|stmt| stmt.as_write().is_none_or(|(place, value)| place != *value));
        let used = mentioned(&body.iter().filter(|stmt| !is_declaration(stmt)).cloned().collect::<Block>());
        body.retain(|stmt| !matches!(stmt, Stmt::Declare(var) if !used.contains(var)));
        body
    };
    let later = settled(at_most(&(start.clone() + 1), &counter));
    let first = Some(settled(equal(&start, &counter))).filter(|first| *first != later)?;
    let [mut first, iteration] = [&first, &later].map(|body| with_counter(body, counted.counter, &start));
    inline_temporaries(&mut first, rewriter.vars, &|_| true);
    let Beginning { stmts, .. } = beginning(&first, &iteration, context, rewriter)?;
    // The start of a whole nest's reduction would come to stand between its loops.
    let is_outer = |var| context.loops.iter().any(|it| it.counter == var);
    let is_shared = stmts.iter().any(|stmt| matches!(stmt, Stmt::If(test, ..) if test.reads(&is_outer)));
    (!is_shared || rewriter.is_serial(counted, context)).then_some(())?;
    let (before, plain) = (fresh_copy(&stmts, rewriter.vars)?, vec![counted.around(later).into()]);
    // A store stays next to its loop, where a register can take its place.
    Some(match before.any(&|stmt| matches!(stmt, Stmt::Store(..))) {
        true => when_entered(counted, [before, plain].concat(), context),
        false => [when_entered(counted, before, context), plain].concat(),
    })
}

fn test_of_last(counted: &For, context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
    let (Stmt::If(test, then, otherwise), rest) = counted.body.split_last()? else { return None };
    let last = Interval::of(counted, context)?.end - 1;
    let is_last = equal(&Poly::of(&counted.counter_value()), &last);
    let is_movable = otherwise.is_empty()
        && !test.has_load()
        && mentioned(then).is_disjoint(&declared(rest))
        && holds(&iff(&exact_test(test, context), &is_last), &context.inside(counted));
    is_movable.then_some(())?;
    let after = fresh_copy(&with_counter(then, counted.counter, &last), rewriter.vars)?;
    Some([vec![counted.around(rest.to_vec()).into()], when_entered(counted, after, context)].concat())
}

fn when_entered(counted: &For, stmts: Block, context: &Context) -> Block {
    if holds(&counted.is_entered(), context) { stmts } else { Stmt::when(counted.is_entered(), stmts) }
}

/// The statements after a loop, perhaps under a test such as `i < n`, become its last iteration.
pub fn absorb_last(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| !has_jumps(&it.body))?;
    let written = changed_outside(&counted.body);
    let mut places = following(block, at).take(MOST_STATEMENTS).take_while(|&it| {
        !has_jumps(&block[it..=it])
            && (matches!(block[it], Stmt::Assign(..)) || changed_outside(&block[it..=it]).is_subset(&written))
    });
    let arrays =
        |stmts: &[Stmt]| -> VarSet { read(stmts).into_iter().filter(|&var| rewriter.vars[var].is_array()).collect() };
    let operands = &arrays(&counted.body) - &declared(&counted.body);
    let places: Vec<_> = places
        .by_ref()
        .filter(|&end| {
            changed_outside(&block[at + 1..=end]).is_superset(&written)
                && arrays(&block[at + 1..=end]).is_superset(&operands)
        })
        .take(4)
        .collect();
    let values = Interval::of(counted, context).filter(|_| !places.is_empty())?;
    places.into_iter().find_map(|end| {
        let context = &context.repeating(&block[at..=end]);
        let stmts = without_temporaries(block, at + 1..end + 1, rewriter);
        let is_fixed = |test: &Expr| !test.has_load() && !may_fault(test) && !test.reads(&|var| written.contains(&var));
        let (test, last, rest) = match &stmts[..] {
            [Stmt::If(test, then, none)] if none.is_empty() && is_fixed(test) => {
                // Further iterations may be nested in this one.
                let nested =
                    then.len() - usize::from(matches!(then.last(), Some(Stmt::If(test, ..)) if is_fixed(test)));
                let nested = if nested == 0 { then.len() } else { nested };
                (test.clone(), &then[..nested], Stmt::when(test.clone(), then[nested..].to_vec()))
            }
            all => (Expr::bool(true), all, Block::new()),
        };
        mentioned(&rest).is_disjoint(&declared(last)).then_some(())?;
        let form = canonical(last, context, rewriter);
        let is_last =
            |value: &Poly| canonical(&with_counter(&counted.body, counted.counter, value), context, rewriter) == form;
        let value = [values.end.clone()].into_iter().chain(guessed_counter(counted, last)).find(is_last)?;
        (!value.reads(&|var| written.contains(&var))).then_some(())?;

        let test = exact_test(&test, context);
        let is_next = equal(&value, &values.end.clone().max_with(&values.first));
        let whole = |context: &Context| {
            let whole = if holds(&(!test.clone()).or(&is_next), context) {
                let end = test.clone().select((value.clone() + 1).to_expr(Type::I64), values.end.to_expr(Type::I64));
                Interval { first: values.first.clone(), end: Poly::of(&end) }
            } else {
                (test.is_true() && value == values.end).then_some(())?;
                Interval { first: values.first.clone().min_with(&value), end: value.clone() + 1 }
            };
            Some(whole.simplified(&[value.clone() + 1], context))
        };
        let whole = rewriter.assuming_signs(counted, &[&values.end], context, whole)?.as_loop(
            counted,
            counted.body.clone(),
            context,
        )?;
        is_no_worse(&whole, counted, context, rewriter).then_some(())?;
        rewriter.note_all_merged(last, &counted.body);
        Some(Edit { range: at..end + 1, with: [declarations(&block[at..=end]), vec![whole.into()], rest].concat() })
    })
}

/// The values of the counter that would make a load of the loop one of those of the statements.
fn guessed_counter(counted: &For, stmts: &[Stmt]) -> Vec<Poly> {
    let (mut moving, mut guesses) = (None, Vec::new());
    counted.body.walk_exprs(&mut |node| {
        let Expr::Load(access) = node else { return };
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            let parts = Poly::of(subscript).linear_in(&counted.counter_value());
            let rest = parts.filter(|(factor, _)| factor.as_constant() == Some(1)).map(|(_, rest)| rest);
            moving = moving.take().or(rest.map(|rest| (access.array, dimension, rest)));
        }
    });
    let Some((array, dimension, rest)) = moving else { return guesses };
    let private = declared(stmts);
    stmts.walk_exprs(&mut |node| match node {
        Expr::Load(access) if access.array == array && !node.operands().any(Expr::has_load) => {
            guesses.push(Poly::of(&access.subscripts[dimension]) - rest.clone());
        }
        _ => {}
    });
    guesses.retain(|guess| !guess.reads(&|var| private.contains(&var)) && !guess.atoms().any(may_fault));
    guesses.truncate(4);
    guesses
}
