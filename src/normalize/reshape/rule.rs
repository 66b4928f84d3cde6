//! Applies a rewrite wherever it fits, and keeps the books on the loops and assumptions that it involves.

use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{changed, changed_outside, escapes, mentioned, read_by};
use crate::analysis::poly::Poly;
use crate::analysis::survey::survey;
use crate::analysis::verdict::{Independence, classify, separate_all};
use crate::ir::{Block, Expr, Fate, For, LoopId, Stmt, Type, VarId, Visit};
use crate::normalize::Assumption;
use crate::normalize::passes::Rewriter;
use crate::options::Mapping;
use std::collections::BTreeSet;
use std::ops::Range;

/// Statements to put in place of some of a block's.
pub struct Edit {
    pub range: Range<usize>,
    pub with: Block,
}

impl Edit {
    pub fn replace(at: usize, with: Block) -> Self {
        Self { range: at..at + 1, with }
    }
}

/// Looks at one statement of a block and at its neighbours, given what is known just before it.
///
/// An edit must bring the program nearer to the normal form, since rules are applied to their own results.
pub type Rule = fn(&[Stmt], usize, &Context, &mut Rewriter) -> Option<Edit>;

/// Applies the rule to inner statements first. Nests in which the user maps a loop are left alone.
pub fn apply(rule: Rule, block: &mut Block, context: &Context, rewriter: &mut Rewriter) -> bool {
    let (mut found, mut at, mut contexts) = (false, 0, vec![context.clone()]);
    while at < block.len() {
        let mut here = contexts[at].clone();
        if !rewriter.is_mapped(&block[at..=at]) {
            for (inside, inner) in here.in_blocks(&block[at]).iter().zip(block[at].blocks_mut()) {
                found |= apply(rule, inner, inside, rewriter);
            }
            let edit = rewriter
                .attempt(|it| rule(block, at, &here, it).filter(|edit| !it.is_mapped(&block[edit.range.clone()])));
            if let Some(Edit { range, with }) = edit {
                (found, at) = (true, range.start);
                contexts.truncate(at + 1);
                block.splice(range, with);
                continue;
            }
        }
        here.pass(&block[at]);
        contexts.push(here);
        at += 1;
    }
    found
}

pub fn as_loop(stmt: &Stmt) -> Option<&For> {
    if let Stmt::For(counted) = stmt { Some(counted) } else { None }
}

pub fn is_declaration(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Declare(_))
}

/// The declarations among the statements, which must outlive an edit that replaces the others.
pub fn declarations(stmts: &[Stmt]) -> Block {
    stmts.iter().filter(|stmt| is_declaration(stmt)).cloned().collect()
}

/// The places of the statements after this one, apart from declarations.
pub fn following(block: &[Stmt], at: usize) -> impl Iterator<Item = usize> {
    (at + 1..block.len()).filter(|&other| !is_declaration(&block[other]))
}

/// The places of the statements before this one, nearest first, apart from declarations.
pub fn preceding(block: &[Stmt], at: usize) -> impl Iterator<Item = usize> {
    (0..at).rev().filter(|&other| !is_declaration(&block[other]))
}

/// The constant that the statements before this one leave in an integer.
pub fn value_before(block: &[Stmt], at: usize, var: VarId) -> Option<i128> {
    match block[..at].iter().rfind(|stmt| changed(stmt.stmts()).contains(&var))? {
        Stmt::Assign(_, value) => value.as_int(),
        _ => None,
    }
}

pub fn has_jumps(stmts: &[Stmt]) -> bool {
    !escapes(stmts).is_empty()
}

impl Rewriter<'_> {
    /// Whether the user says where one of these loops goes, by its name or by its place in the nest.
    pub fn is_mapped(&self, stmts: &[Stmt]) -> bool {
        let is_advised = |source: &Option<LoopId>| source.is_some_and(|id| self.loops[id.0 as usize].is_advised());
        // Slices count the iterations of the source's outermost loop.
        self.options.mapping != Mapping::Auto
            || self.options.slices
            || stmts.any(&|stmt| match stmt {
                Stmt::For(counted) => is_advised(&counted.source),
                Stmt::While { source, .. } => is_advised(source),
                _ => false,
            })
    }

    /// Forgets what a rewrite assumed and noted if it comes to nothing.
    pub fn attempt<T>(&mut self, rewrite: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (assumed, noted) = (self.assumptions.len(), self.fates.len());
        let result = rewrite(self);
        if result.is_none() {
            self.assumptions.truncate(assumed);
            self.fates.truncate(noted);
        }
        result
    }

    pub fn note_merged(&mut self, gone: &For, kept: &For) {
        if let (Some(gone), Some(kept)) = (gone.source, kept.source)
            && gone != kept
        {
            self.fates.push((gone, Fate::MergedInto(kept)));
        }
    }

    /// Notes that the loops of one copy of some statements live on as those of another.
    pub fn note_all_merged(&mut self, gone: &[Stmt], kept: &[Stmt]) {
        let [mut from, mut to] = [Vec::new(), Vec::new()];
        gone.walk(&mut |stmt| from.extend(as_loop(stmt)));
        kept.walk(&mut |stmt| to.extend(as_loop(stmt)));
        from.into_iter().zip(to).for_each(|(gone, kept)| self.note_merged(gone, kept));
    }

    fn assume(&mut self, source: Option<LoopId>, condition: Expr, meaning: &'static str) {
        if !self.assumptions.iter().any(|known| known.condition == condition) {
            self.assumptions.push(Assumption { source, condition, meaning, is_vital: false });
        }
    }

    /// Makes sure that a condition on the arguments holds wherever the loop is reached.
    pub fn assume_here(&mut self, source: Option<LoopId>, condition: Expr, context: &Context, meaning: &'static str) {
        self.assume(source, condition.or(context.when_skipped().0), meaning);
    }

    /// Tries a proof again with no negative argument in these bounds, since masks and remainders round those the other way.
    pub fn assuming_signs<T>(
        &mut self,
        counted: &For,
        bounds: &[&Poly],
        context: &Context,
        prove: impl Fn(&Context) -> Option<T>,
    ) -> Option<T> {
        prove(context).or_else(|| {
            let sizes: BTreeSet<_> = bounds.iter().flat_map(|it| it.atoms()).flat_map(read_by).collect();
            let sizes =
                sizes.into_iter().filter(|&var| context.is_argument(var)).map(|var| Poly::of(&self.vars.read(var)));
            let sizes: Vec<_> = sizes.filter(|size| !context.implies(size)).collect();
            let signs = |ty| Expr::all(sizes.iter().map(|size| size.not_negative(ty)));
            let found = prove(&context.assuming(&Some(signs(Type::I64)).filter(|it| !it.is_true())?))?;
            self.assume_here(counted.source, signs(Type::Size), context, "the sizes must not be negative");
            Some(found)
        })
    }

    pub fn rely_on(&mut self, counted: &For, guards: Vec<Guard>) {
        for Guard { condition, excuses } in guards {
            self.assume(counted.source, condition.or(Expr::any_of(excuses)), "the iterations must not conflict");
        }
    }

    /// What the iterations share, if the steps of different ones may be interleaved in any order.
    pub fn unordered(&self, counted: &For, context: &Context) -> Option<Independence> {
        let found = classify(counted, context, self.vars, self.options.strict_fp).ok()?;
        let is_ordered = !found.carried.scans.is_empty() || found.carried.reductions.iter().any(|it| it.is_ordered());
        let picks_zero = |ty: Type| self.options.strict_fp && ty.is_float();
        let mut shared = found.carried.vars().into_iter().chain(found.accumulated.iter().map(|it| it.array));
        (!is_ordered && !shared.any(|var| picks_zero(self.vars[var].ty))).then_some(found)
    }

    /// Whether two parts of a loop's body do the same as two loops, apart from what the loop's own variables pass on.
    pub fn may_separate(&self, counted: &For, parts: [&[Stmt]; 2], context: &Context) -> bool {
        let (inside, written) = (context.inside(counted), changed_outside(&counted.body));
        let [first, second] = parts.map(|part| &mentioned(part) & &written);
        let shares_scalar = first.intersection(&second).any(|&var| !self.vars[var].is_array());
        let both = parts.map(|part| survey(part, &inside, &|it| written.contains(&it.array)));
        let [first, second] = both.each_ref().map(|part| part.iter().collect::<Vec<_>>());
        let dependences = Dependences::new(counted, context);
        !shares_scalar
            && separate_all(&dependences, &first, &second, Order::SecondIsEarlier).is_ok_and(|it| it.is_empty())
    }

    /// Whether the iterations share nothing, whatever the arguments are.
    pub fn is_parallel(&self, counted: &For, context: &Context) -> bool {
        self.unordered(counted, context).is_some_and(|it| it.is_plain() && it.marked.is_empty() && it.guards.is_empty())
    }

    /// Whether anything but rounding keeps the iterations in order.
    pub fn is_serial(&self, counted: &For, context: &Context) -> bool {
        classify(counted, context, self.vars, false).is_err()
    }

    /// Whether updates of this type may be combined in another order.
    pub fn may_regroup(&self, ty: Type) -> bool {
        ty.is_integer() || !self.options.strict_fp
    }
}
