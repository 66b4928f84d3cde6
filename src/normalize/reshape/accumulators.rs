//! Adds up in one place what was added up in several and then combined.

use super::interval::{equal, holds};
use super::rule::{Edit, has_jumps, is_declaration};
use super::updates::{Step, chain, is_neutral, only_updates, operation, terms};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, mentioned, read};
use crate::analysis::poly::Poly;
use crate::analysis::survey::survey;
use crate::ir::{Block, Combiner, Expr, Stmt, VarId, Visit, relocate};
use crate::normalize::passes::Rewriter;

/// Merges the partial results of a loop where a statement combines them, and hands a result on to a remainder loop.
pub fn merge_accumulators(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let is_continued = |place: &Expr| {
        let mut later = block[at + 1..].iter().filter(|stmt| !is_declaration(stmt));
        let is_remainder = |stmt: &Stmt| {
            let mut op = None;
            stmt.walk(&mut |inner| op = op.or(Step::of(inner).filter(|it| it.place == *place).map(|it| it.op)));
            stmt.blocks().count() > 0
                && op.zip(place.variable()).is_some_and(|(op, var)| only_updates(stmt.stmts(), var, op))
        };
        later.next().is_some_and(is_remainder)
    };
    let is_local = |place: &Expr| matches!(place, Expr::Var(var, _) if block[..at].contains(&Stmt::Declare(*var)));
    merged_with_sibling(block, at, rewriter)
        .or_else(|| without_second_start(block, at, rewriter))
        .or_else(|| merged_with_target(block, at, &|place| is_local(place) || is_continued(place), rewriter))
        .or_else(|| moved_to_target(block, at, &is_continued, context))
}

/// Makes every accumulator that ends up in another place work in that place, at any depth.
pub fn accumulate_in_place(block: &mut Block, context: &Context, rewriter: &Rewriter) -> bool {
    let (mut found, mut at, context) = (false, 0, context.repeating(block));
    while at < block.len() {
        for (inside, inner) in context.in_blocks(&block[at]).iter().zip(block[at].blocks_mut()) {
            found |= accumulate_in_place(inner, inside, rewriter);
        }
        let edit =
            merged_with_target(block, at, &|_| true, rewriter).or_else(|| without_second_start(block, at, rewriter));
        match edit.or_else(|| moved_to_target(block, at, &|_| true, &context)) {
            Some(Edit { range, with }) => {
                (found, at) = (true, range.start);
                block.splice(range, with);
            }
            None => at += 1,
        }
    }
    found
}

/// A scalar of the block that is set, changed by a loop, and then read for the last time by one statement.
struct Partial {
    var: VarId,
    /// The place of the statement that sets it.
    start: usize,
}

impl Partial {
    fn of(value: &Expr, block: &[Stmt], at: usize) -> Option<Self> {
        let Expr::Var(var, _) = *value else { return None };
        let sets = |stmt: &Stmt| matches!(stmt, Stmt::Assign(it, value) if *it == var && !value.mentions(var));
        let start = block[..at].iter().rposition(sets)?;
        let life = &block[start + 1..at];
        let is_partial = life.iter().any(|stmt| stmt.any(&Stmt::is_loop) && changed(stmt.stmts()).contains(&var))
            && block[..start].contains(&Stmt::Declare(var))
            && !has_jumps(life);
        is_partial.then_some(Self { var, start })
    }

    fn is_dead_after(&self, block: &[Stmt], at: usize) -> bool {
        !read(&block[at + 1..]).contains(&self.var)
    }

    /// Whether it is only updated, and the statement reads it once.
    fn is_combined_by(&self, op: Combiner, reads: &[Expr], block: &[Stmt], at: usize) -> bool {
        let mut count = 0;
        reads.iter().for_each(|it| it.walk(&mut |node| count += usize::from(node.variable() == Some(self.var))));
        count == 1 && only_updates(&block[self.start + 1..at], self.var, op)
    }

    /// The statements from the one that sets it up to `at`, with all its updates made to another place.
    fn redirected(&self, place: &Expr, op: Combiner, block: &[Stmt], at: usize) -> Block {
        let first = block[self.start].as_write().map(|(_, value)| value.clone()).filter(|it| !is_neutral(it, op));
        let first = first.map(|operand| Step { place: place.clone(), op, operand }.to_stmt());
        let mut life = block[self.start + 1..at].to_vec();
        relocate(&mut life, &|node| (node.variable() == Some(self.var)).then(|| place.clone()));
        first.into_iter().chain(life).collect()
    }
}

/// `a = …; b = …; loop; x = a ⊕ b` keeps only `a`.
fn merged_with_sibling(block: &[Stmt], at: usize, rewriter: &Rewriter) -> Option<Edit> {
    let stmt = Step::of(&block[at]).map_or(block[at].clone(), |step| step.to_stmt());
    let (_, value) = stmt.as_write()?;
    let (reads, mut found): (Vec<_>, _) = (stmt.exprs().cloned().collect(), None);
    value.walk(&mut |node| {
        let Some(op) = operation(node).filter(|_| found.is_none() && rewriter.may_regroup(node.ty())) else { return };
        let is_variable = |it: &Expr| matches!(it, Expr::Var(..));
        if !node.operands().any(is_variable) {
            return;
        }
        let mut partials: Vec<_> = terms(node, op).iter().filter_map(|term| Partial::of(term, block, at)).collect();
        partials.retain(|it| {
            it.is_combined_by(op, &reads, block, at) && (stmt.target() == Some(it.var) || it.is_dead_after(block, at))
        });
        partials.sort_by_key(|it| it.start);
        found = (partials.len() > 1).then_some((node, op, partials));
    });
    let (node, op, partials) = found?;
    let (kept, gone) = (rewriter.vars.read(partials[0].var), &partials[1]);
    // The first value of the one that goes may be computed from the other, and is then no update of it.
    only_updates(&block[gone.start..at], partials[0].var, op).then_some(())?;
    let shorter = chain(op, terms(node, op).into_iter().filter(|it| *it != rewriter.vars.read(gone.var)))?;
    let mut last = stmt.clone();
    last.rewrite_exprs(&mut |it| {
        if it == node {
            *it = shorter.clone();
        }
    });
    let last = Some(last).filter(|it| it.as_write().is_none_or(|(place, value)| place != *value));
    let with = gone.redirected(&kept, op, block, at).into_iter().chain(last).collect();
    Some(Edit { range: gone.start..at + 1, with })
}

/// `s = 0; loop; x = 0 + s` is what remains of `x += s` where `x` was known to be 0.
fn without_second_start(block: &[Stmt], at: usize, rewriter: &Rewriter) -> Option<Edit> {
    let (place, value) = block[at].as_write().filter(|(place, _)| rewriter.may_regroup(place.ty()))?;
    let op = operation(value)?;
    let [start @ Expr::Const(_), rest] = &terms(value, op)[..] else { return None };
    let partial = Partial::of(rest, block, at).filter(|it| only_updates(&block[it.start + 1..at], it.var, op))?;
    let is_repeated = matches!(op, Combiner::Min | Combiner::Max) && block[partial.start].as_write()?.1 == start;
    (is_repeated || is_neutral(start, op)).then(|| Edit::replace(at, vec![Stmt::write(place, rest.clone())]))
}

/// `s = 0; loop; x ⊕= s` makes the loop update `x`.
fn merged_with_target(
    block: &[Stmt],
    at: usize,
    is_wanted: &dyn Fn(&Expr) -> bool,
    rewriter: &Rewriter,
) -> Option<Edit> {
    let Step { place, op, operand } = Step::of(&block[at]).filter(|it| rewriter.may_regroup(it.place.ty()))?;
    let (target, mut others) = (place.variable()?, terms(&operand, op));
    let reads: Vec<_> = place.operands().cloned().chain([operand]).collect();
    let (index, partial) = others.iter().enumerate().find_map(|(index, term)| {
        let partial = Partial::of(term, block, at)?;
        (partial.is_combined_by(op, &reads, block, at) && partial.is_dead_after(block, at)).then_some((index, partial))
    })?;
    is_wanted(&place).then_some(())?;

    // A target that starts after the loop can as well start before it.
    let mut block = block[..=at].to_vec();
    let first_use = (partial.start..at).find(|&it| read(&block[it..=it]).contains(&target)).unwrap_or(at);
    let starts = |stmt: &Stmt| matches!(stmt, Stmt::Declare(var) | Stmt::Assign(var, Expr::Const(_)) if *var == target);
    let (early, life): (Block, Block) = block[partial.start..first_use].iter().cloned().partition(starts);
    (early.is_empty() || !changed(&life).contains(&target)).then_some(())?;
    block.splice(partial.start..first_use, life);

    let (at, life) = (at - early.len(), &block[partial.start..at - early.len()]);
    let varying = changed(life);
    (only_updates(life, target, op) && !place.operands().any(|it| it.reads(&|var| varying.contains(&var))))
        .then_some(())?;
    others.remove(index);
    let last = chain(op, others).map(|operand| Step { place: place.clone(), op, operand }.to_stmt());
    let range = partial.start..at + early.len() + 1;
    Some(Edit {
        range,
        with: early.into_iter().chain(partial.redirected(&place, op, &block, at)).chain(last).collect(),
    })
}

/// `s = …; loop; x = s` uses `x` throughout.
fn moved_to_target(block: &[Stmt], at: usize, is_wanted: &dyn Fn(&Expr) -> bool, context: &Context) -> Option<Edit> {
    let (place, value) = block[at].as_write().filter(|(place, value)| place != *value)?;
    let partial = Partial::of(value, block, at).filter(|it| is_wanted(&place) && it.is_dead_after(block, at))?;
    let (target, life) = (place.variable()?, &block[partial.start..at]);
    let varying = changed(life);
    let later: Block = life[1..].iter().filter(|stmt| **stmt != Stmt::Declare(target)).cloned().collect();
    let is_untouched = match &place {
        Expr::Load(cell) => survey(&later, &context.repeating(life), &|it| it.array == target).iter().all(|other| {
            let differs = |(a, b)| !equal(&Poly::of(a), &Poly::of(b));
            let is_apart = Expr::any_of(cell.subscripts.iter().zip(&other.access.subscripts).map(differs));
            holds(&is_apart, &other.context)
        }),
        _ => !mentioned(&later).contains(&target),
    };
    (is_untouched && !place.operands().any(|it| it.reads(&|var| var == target || varying.contains(&var))))
        .then_some(())?;
    let (declared, mut moved): (Block, Block) = life.iter().cloned().partition(|stmt| *stmt == Stmt::Declare(target));
    relocate(&mut moved, &|node| (node == value).then(|| place.clone()));
    moved.retain(|stmt| stmt.as_write().is_none_or(|(place, value)| place != *value));
    Some(Edit { range: partial.start..at + 1, with: [declared, moved].concat() })
}
