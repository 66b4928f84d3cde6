//! Moves loops to the outside of the statements around them, as one loop. That is interchange and fusion at once.

use super::interval::Interval;
use super::rule::{as_loop, has_jumps};
use super::substitute::with_counter;
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, read};
use crate::analysis::poly::Poly;
use crate::analysis::verdict::Independence;
use crate::ir::{Block, For, Label, Stmt, Variables, Visit};
use crate::normalize::extent_scalars;
use crate::normalize::passes::Rewriter;

pub struct Lifted {
    /// Each iteration runs all the statements, with one iteration in place of each chosen loop.
    pub counted: For,
    /// The loop with the arrays that the chosen loops share left outside. `None` if nothing has changed its order.
    shared: Option<For>,
}

impl Lifted {
    /// What the iterations share, if the loop does what the statements did.
    pub fn check(&self, context: &Context, rewriter: &Rewriter) -> Option<Independence> {
        let Some(shared) = &self.shared else { return Some(Independence::default()) };
        let found = rewriter.unordered(shared, context)?;
        // Each iteration gets its own copy of these, so none may see what another adds to them.
        let private = declared(&self.counted.body);
        let is_split = found.accumulated.iter().map(|it| &it.array).chain(&found.marked).any(|it| private.contains(it));
        (!is_split).then_some(found)
    }
}

pub type Choice<'a> = &'a dyn Fn(&For, &Context) -> bool;

/// Lifts the outermost loops that are chosen, which must have equally many iterations. The result is yet to be checked.
///
/// The other statements are repeated in each iteration, so they may only set variables of their own, and the only
/// loops among them that stay without a chosen one inside fill arrays.
pub fn lift(stmts: &[Stmt], context: &Context, is_chosen: Choice, rewriter: &mut Rewriter) -> Option<Lifted> {
    let (varying, mut chosen) = (changed(stmts), Vec::new());
    let mut shell = stmts.to_vec();
    replace_chosen(&mut shell, context, is_chosen, &mut |counted, context| {
        chosen.push((counted.clone(), Interval::of(counted, context), context.clone()));
        Block::new()
    });
    let inner: Block = chosen.iter().map(|(counted, ..)| counted.clone().into()).collect();
    let (own, written) = (declared(&shell), changed_outside(&inner));
    let shared: VarSet = &own & &written;
    let is_repeatable = changed_outside(&shell).is_empty()
        && !has_jumps(stmts)
        && !has_jumps(&inner)
        && !shell.any(&|stmt| stmt.is_loop() && computes(stmt, rewriter.vars))
        && shared.iter().all(|&var| rewriter.vars[var].is_array())
        && shared.is_disjoint(&read(&shell))
        && extent_scalars(stmts, rewriter.vars).is_disjoint(&varying);
    is_repeatable.then_some(())?;

    let fits_all = |values: &Interval| {
        !values.reads(&|var| varying.contains(&var))
            && chosen.iter().all(|(_, own, context)| {
                own.as_ref()
                    .is_some_and(|own| !own.reads(&|var| varying.contains(&var)) && own.is_as_long(values, context))
            })
    };
    let (leader, values) =
        chosen.iter().find_map(|(it, values, _)| Some((it, values.as_ref().filter(|it| fits_all(it))?)))?;
    let counter = rewriter.vars.add(rewriter.vars[leader.counter].clone());
    let position = Poly::of(&rewriter.vars.read(counter)) - values.first.clone();
    let (mut body, mark) = (stmts.to_vec(), rewriter.vars.label());
    let mut firsts = chosen.iter().filter_map(|(_, values, _)| Some(values.as_ref()?.first.clone()));
    replace_chosen(&mut body, context, is_chosen, &mut |counted, _| {
        let value = firsts.next().unwrap_or_default() + position.clone();
        vec![Stmt::Scope(mark, with_counter(&counted.body, counted.counter, &value))]
    });
    chosen.iter().for_each(|(counted, ..)| rewriter.note_merged(counted, leader));
    let without = |arrays: &VarSet| For { counter, ..leader.around(unmarked(body.clone(), mark, arrays)) };
    let keeps_order =
        chosen.len() == 1 && shared.is_empty() && !shell.any(&Stmt::is_loop) && read(&shell).is_disjoint(&written);
    let (counted, shared) = (without(&VarSet::new()), (!keeps_order).then(|| without(&shared)));
    Some(Lifted { counted, shared })
}

/// Whether a loop of the shell does more than to hold chosen loops and their temporaries, or to fill arrays.
fn computes(stmt: &Stmt, vars: &Variables) -> bool {
    as_loop(stmt).is_none_or(|counted| {
        counted.body.any(&|stmt| matches!(stmt, Stmt::Store(_, value) if value.has_load()))
            || changed_outside(&counted.body).iter().any(|&var| !vars[var].is_array())
    })
}

/// The block without the marks around the chosen loops' bodies, and without what the shell does to these arrays.
fn unmarked(block: Block, mark: Label, arrays: &VarSet) -> Block {
    let each = |mut stmt: Stmt| match stmt {
        Stmt::Scope(label, body) if label == mark => body,
        _ if stmt.target().is_some_and(|var| arrays.contains(&var)) => Block::new(),
        _ => {
            stmt.blocks_mut().for_each(|inner| *inner = unmarked(std::mem::take(inner), mark, arrays));
            vec![stmt]
        }
    };
    block.into_iter().flat_map(each).collect()
}

fn replace_chosen(
    block: &mut Block,
    context: &Context,
    is_chosen: Choice,
    with: &mut dyn FnMut(&For, &Context) -> Block,
) {
    let context = context.repeating(block);
    for mut stmt in std::mem::take(block) {
        match &stmt {
            Stmt::For(counted) if is_chosen(counted, &context) => block.extend(with(counted, &context)),
            _ => {
                for (inside, inner) in context.in_blocks(&stmt).iter().zip(stmt.blocks_mut()) {
                    replace_chosen(inner, inside, is_chosen, with);
                }
                block.push(stmt);
            }
        }
    }
}
