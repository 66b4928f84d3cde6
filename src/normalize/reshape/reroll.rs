//! Rolls up a loop whose body is several copies of one iteration, each for the next value of the counter.
//!
//! The copies may be interleaved and share temporaries, as those of a micro-kernel do. Each is found as the slice of
//! the body that some of its results depend on.

use super::accumulators::accumulate_in_place;
use super::compare::canonical;
use super::interval::{Interval, has_plain_bounds};
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{inline_temporaries, settle_tests, with_counter, with_fraction};
use super::updates::{Step, terms};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed_outside, declared, exposed, read};
use crate::analysis::poly::Poly;
use crate::analysis::prune::prune;
use crate::ir::{Block, Expr, For, Stmt, Type, Variables, Visit};
use crate::normalize::count_loops::finished_trips;
use crate::normalize::extent_scalars;
use crate::normalize::passes::Rewriter;

const MOST_COPIES: i128 = 32;
const MOST_RESULTS: usize = 128;

pub fn reroll(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| has_plain_bounds(it, context))?;
    let mut stepped = match counted.step.as_int()? {
        1 => in_steps(counted, context, rewriter)?,
        2..=MOST_COPIES => counted.clone(),
        _ => return None,
    };
    let private = declared(&stepped.body);
    (!has_jumps(&stepped.body) && extent_scalars(&stepped.body, rewriter.vars).is_disjoint(&private)).then_some(())?;
    let rolled = rolled(&stepped, context, rewriter).or_else(|| {
        let before = stepped.body.clone();
        inline_temporaries(&mut stepped.body, rewriter.vars, &|_| true);
        let inside = context.inside(&stepped);
        accumulate_in_place(&mut stepped.body, &inside, rewriter);
        split_updates(&mut stepped.body, rewriter);
        (stepped.body != before).then(|| self::rolled(&stepped, context, rewriter))?
    })?;
    // The copies may depend on one another where the iterations do not.
    (!rewriter.is_serial(&rolled, context) || rewriter.is_serial(counted, context)).then_some(())?;
    Some(Edit::replace(at, vec![rolled.into()]))
}

/// A loop that counts groups, as in `x[4 * g + 1]`, as one that steps over elements.
fn in_steps(counted: &For, context: &Context, rewriter: &mut Rewriter) -> Option<For> {
    let mut width = None;
    counted.body.walk_exprs(&mut |node| {
        let Expr::Load(access) = node else { return };
        for subscript in access.subscripts.iter().filter(|it| it.mentions(counted.counter)) {
            let factor = Poly::of(subscript).linear_in(&counted.counter_value());
            let least = factor.and_then(|(factor, _)| factor.terms().map(|(_, value)| value.abs()).min());
            width = width.into_iter().chain(least).min();
        }
    });
    let width = width.filter(|width| (2..=MOST_COPIES).contains(width) && !counted.descending)?;
    let groups = Interval::spanned_by(counted, context);
    let elements = Interval { first: groups.first * width, end: groups.end * width };
    let counter = rewriter.vars.add(rewriter.vars[counted.counter].clone());
    if !elements.fits(counted.start.ty(), context) {
        rewriter.vars[counter].ty = Type::I64;
    }
    let (start, mut body) = (rewriter.vars.read(counter), counted.body.clone());
    inline_temporaries(&mut body, rewriter.vars, &|value| value.ty().is_integer() && !value.has_load());
    let body = with_fraction(&body, counted.counter, &Poly::of(&start), width)?;
    let stepped = elements.as_loop(&For { counter, start, ..counted.header() }, body, context)?;
    Some(For { step: Expr::i32(width), ..stepped })
}

/// `s += a + b` as `s += a; s += b`.
pub fn split_updates(block: &mut Block, rewriter: &Rewriter) {
    for mut stmt in std::mem::take(block) {
        match Step::of(&stmt).filter(|it| rewriter.may_regroup(it.place.ty())) {
            Some(Step { place, op, operand })
                if !place.operands().any(|it| it.reads(&|var| place.variable() == Some(var))) =>
            {
                let step = |operand| Step { place: place.clone(), op, operand }.to_stmt();
                block.extend(terms(&operand, op).into_iter().map(step));
            }
            _ => {
                stmt.blocks_mut().for_each(|inner| split_updates(inner, rewriter));
                block.push(stmt);
            }
        }
    }
}

/// A body, whose results are the statements that change what outlives it. They are numbered in order.
pub struct Results<'a> {
    body: &'a [Stmt],
    outliving: VarSet,
}

impl<'a> Results<'a> {
    pub fn of(body: &'a [Stmt]) -> Self {
        Self { body, outliving: changed_outside(body) }
    }

    fn is_result(&self, stmt: &Stmt) -> bool {
        stmt.target().is_some_and(|var| self.outliving.contains(&var))
    }

    pub fn within<'s>(&self, stmts: &'s [Stmt]) -> Vec<&'s Stmt> {
        let mut found = Vec::new();
        stmts.walk(&mut |stmt| found.extend(self.is_result(stmt).then_some(stmt)));
        found
    }

    /// What it takes to compute these results.
    pub fn slice(&self, wanted: &[usize], vars: &Variables) -> Block {
        let mut slice = self.body.to_vec();
        self.keep(&mut slice, wanted, &mut 0);
        prune(&mut slice, vars, &self.outliving, &|var| self.outliving.contains(&var));
        slice
    }

    fn keep(&self, block: &mut Block, wanted: &[usize], count: &mut usize) {
        block.retain_mut(|stmt| {
            stmt.blocks_mut().for_each(|inner| self.keep(inner, wanted, count));
            *count += usize::from(self.is_result(stmt));
            !self.is_result(stmt) || wanted.contains(&(*count - 1))
        });
    }

    /// Whether the body runs the slices of these groups of results one after another.
    fn is_sequence(&self, groups: &[Vec<usize>], vars: &Variables) -> bool {
        let (mut start, mut done) = (0, 0);
        groups.iter().all(|group| {
            let (first, mut end) = (done, start);
            while done < first + group.len() && end < self.body.len() {
                done += self.within(&self.body[end..=end]).len();
                end += 1;
            }
            // What an earlier part of the body computes for this one is computed again, after the results in between.
            let mut shared = self.body[..start].to_vec();
            self.keep(&mut shared, &[], &mut 0);
            prune(&mut shared, vars, &(&exposed(&self.body[start..end]) - &self.outliving), &|_| false);
            start = end;
            group.iter().copied().eq(first..done) && read(&shared).is_disjoint(&self.outliving)
        })
    }
}

fn rolled(stepped: &For, context: &Context, rewriter: &mut Rewriter) -> Option<For> {
    let (results, copies) = (Results::of(&stepped.body), stepped.step.as_int()? as usize);
    let count = results.within(&stepped.body).len();
    (count > 0 && count % copies == 0 && count <= MOST_RESULTS).then_some(())?;
    let (inside, counter) = (context.inside(stepped), Poly::of(&stepped.counter_value()));
    let behind = |stmts: &[Stmt], steps: usize| {
        with_counter(stmts, stepped.counter, &(counter.clone() - stepped.direction() * steps as i128))
    };
    // The first copy often lacks the test for the end that the others have.
    let form = |mut stmts: Block| {
        settle_tests(&mut stmts, &inside, &[stepped.counter].into());
        canonical(&stmts, &inside, rewriter)
    };
    let slices: Vec<_> = (0..count).map(|result| results.slice(&[result], rewriter.vars)).collect();
    let mut forms: Vec<_> = slices.iter().map(|slice| Some(form(slice.clone()))).collect();
    let mut groups = vec![Vec::new(); copies];
    for last in (0..count).rev() {
        let mut family = Vec::new();
        for steps in (0..copies).take_while(|_| forms[last].is_some()) {
            let wanted = Some(form(behind(&slices[last], steps)));
            let Some(found) = (0..count).rev().find(|it| forms[*it] == wanted && !family.contains(it)) else { break };
            family.push(found);
        }
        if family.len() == copies {
            for (group, result) in groups.iter_mut().rev().zip(family) {
                group.push(result);
                forms[result] = None;
            }
        }
    }
    forms.iter().all(Option::is_none).then_some(())?;
    groups.iter_mut().for_each(|group| group.sort_unstable());
    let lanes: Vec<_> = groups.iter().map(|group| results.slice(group, rewriter.vars)).collect();
    let is_copy = |(steps, lane): (usize, &Block)| form(lane.clone()) == form(behind(&lanes[copies - 1], steps));
    lanes.iter().rev().enumerate().all(is_copy).then_some(())?;

    let body = behind(&lanes[copies - 1], copies - 1);
    let values =
        Interval::stepped_over(stepped, context).simplified(&[Interval::spanned_by(stepped, context).end], context);
    let rolled = match stepped.descending {
        false => values.as_loop(stepped, body, context)?,
        true => {
            let limit = Poly::of(&stepped.start) - Poly::of(&finished_trips(stepped, &stepped.body)) * copies as i128;
            For { limit: limit.to_expr(Type::I64), inclusive: false, step: Expr::i32(1), ..stepped.around(body) }
        }
    };
    if !results.is_sequence(&groups, rewriter.vars) {
        let guards = rewriter.unordered(&rolled, context)?.guards;
        rewriter.rely_on(&rolled, guards);
    }
    lanes.iter().for_each(|lane| rewriter.note_all_merged(lane, &rolled.body));
    Some(rolled)
}
