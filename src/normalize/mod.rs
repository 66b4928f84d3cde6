//! Rewrites a function into the form that the analysis expects, without changing what it computes.
//!
//! Afterwards loops are counted where they can be, subscripts and bounds are written in terms of counters and
//! arguments, and a variable is declared in the innermost block that no value of it enters or leaves.

mod argmins;
mod capacities;
mod clamps;
mod count_loops;
mod cycles;
mod flags;
mod fold;
mod induction;
mod localize;
mod passes;
mod privatize;
mod propagate;
mod reshape;
mod restyle;
mod retest;
mod share;
mod steps;
mod structure;
mod swaps;
mod unflatten;
mod unwrap;
mod updates;
mod walks;

pub use fold::fold;
pub use induction::close_loop;
pub use localize::localize;
pub use passes::Normalized;
pub use privatize::is_written_before_read;
pub use propagate::propagate;
pub use reshape::{expr_with_counters, fresh_copy, inline_temporaries, with_counters};
pub use structure::structure;
pub use updates::{as_updates, drop_unused, spell_scalar_updates, spell_updates};

use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, mentioned, read_by};
use crate::analysis::prune::prune_function;
use crate::ir::{Block, Expr, Function, LoopId, Stmt, Variables};
use crate::options::Options;
use passes::{Passes, Rewriter};

/// A condition on the arguments that the rewritten loop relies on.
#[derive(Clone)]
pub struct Assumption {
    pub source: Option<LoopId>,
    pub condition: Expr,
    pub meaning: &'static str,
    /// Without it the source is undefined, so running in order is no way out.
    pub is_vital: bool,
}

pub fn entry_context(function: &Function) -> Context {
    let mut context =
        Context::at_entry(function.params.iter().copied().filter(|&param| !function.vars[param].is_array()).collect());
    let words = (0..).map(LoopId).zip(&function.loops).filter_map(|(id, source)| Some((id, source.word.clone()?)));
    context.words = std::rc::Rc::new(words.collect());
    context
}

pub fn normalize(function: &mut Function, options: &Options) -> Normalized {
    let mut passes = Passes::new(function, options);
    passes.run("structure", |body, _, _| structure(body));
    passes.run("gather steps", |body, _, it| steps::gather_steps(body, &mut it.fates));
    passes.run("choose bounds", |body, _, _| clamps::choose_bounds(body));
    passes.run("propagate", propagate_values);
    passes.run("remove dead code", remove_dead_code);
    passes.run("restyle", |body, _, _| restyle::restyle(body));
    passes.run("localize", localize_all);
    let is_changed = passes.run("unroll swaps", |body, _, it| swaps::unroll_swaps(body, it.vars))
        | passes.run("spell updates", |body, _, it| updates::spell_updates_of_loops(body, it.vars))
        | passes.run("jump at flags", |body, context, it| flags::jump_at_flags(body, context, it.vars))
        | passes.run("go on when full", |body, context, it| {
            capacities::go_on_when_full(body, context, it.vars, it.assumptions)
        })
        | passes.run("unflatten", |body, context, it| unflatten::unflatten(body, context, it.vars, it.assumptions))
        | passes.run("close inductions", |body, _, it| induction::close_inductions(body, it.vars));
    if is_changed {
        passes.run("propagate", propagate_values);
        passes.run("structure", |body, _, _| structure(body));
    }
    passes.run("straighten walks", |body, context, it| walks::straighten_walks(body, context, it.vars));
    passes.run("simplify argmins", |body, context, it| argmins::simplify_argmins(body, context, it.vars));
    passes.run("privatize arrays", |body, context, it| privatize::privatize_arrays(body, context, it.vars, None));
    tidy(&mut passes);
    passes.reshaping(|passes| {
        if passes.run("privatize filled arrays", |body, context, it| {
            privatize::privatize_arrays(body, context, it.vars, Some(it.assumptions))
        }) {
            tidy(passes);
        }
        reshape::reshape(passes, tidy_after_reshaping);
        passes.run("share arrays", share::share_arrays);
    });
    passes.finish()
}

/// Only the passes that keep the order of all accesses to memory, so that the arrays may overlap.
pub fn normalize_in_order(function: &mut Function, options: &Options) -> Normalized {
    let mut passes = Passes::new(function, options);
    passes.run("structure", |body, _, _| structure(body));
    passes.run("propagate", propagate_values);
    tidy(&mut passes);
    if passes.run("close inductions", |body, _, it| induction::close_inductions(body, it.vars)) {
        passes.run("propagate", propagate_values);
        tidy(&mut passes);
    }
    passes.finish()
}

/// The normal form, after a line with the passes that changed something and one for each assumption.
#[cfg(feature = "cli")]
pub fn normal_form_text(source: &Function, options: &Options) -> String {
    let mut function = source.clone();
    let Normalized { applied, assumptions, hopes, .. } = normalize(&mut function, options);
    let assumed =
        assumptions.iter().chain(&hopes).map(|it| format!("// assumes {}\n", it.condition.display(&function.vars)));
    format!("// {}\n{}{function}", applied.join(", "), assumed.collect::<String>())
}

fn tidy_after_reshaping(passes: &mut Passes) {
    passes.run("propagate", propagate_values);
    tidy(passes);
    if passes.run("unflatten", |body, context, it| unflatten::unflatten(body, context, it.vars, it.assumptions))
        | passes.run("close inductions", |body, _, it| induction::close_inductions(body, it.vars))
    {
        passes.run("propagate", propagate_values);
    }
    passes.run("restyle", |body, _, _| restyle::restyle(body));
    tidy(passes);
    if passes.run("privatize arrays", |body, context, it| privatize::privatize_arrays(body, context, it.vars, None)) {
        tidy(passes);
    }
}

fn tidy(passes: &mut Passes) {
    passes.run("remove dead code", remove_dead_code);
    passes.run("structure", |body, _, _| structure(body));
    passes.run("localize", localize_all);
}

fn propagate_values(body: &mut Block, context: &Context, rewriter: &mut Rewriter) {
    for assumption in propagate(body, context, rewriter.vars) {
        match rewriter.assumptions.iter_mut().find(|known| known.condition == assumption.condition) {
            Some(known) => known.is_vital |= assumption.is_vital,
            None => rewriter.assumptions.push(assumption),
        }
    }
}

fn localize_all(body: &mut Block, _: &Context, rewriter: &mut Rewriter) {
    localize(body, rewriter.vars, &VarSet::new());
}

/// The scalars that the extents of the statements' local arrays read. Accesses use them without naming them.
pub fn extent_scalars(stmts: &[Stmt], vars: &Variables) -> VarSet {
    let extents = mentioned(stmts).into_iter().flat_map(|var| &vars[var].extents);
    extents.flat_map(read_by).filter(|&var| !vars[var].is_parameter()).collect()
}

fn remove_dead_code(body: &mut Block, _: &Context, rewriter: &mut Rewriter) {
    prune_function(body, rewriter.vars);
}
