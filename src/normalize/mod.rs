//! Rewrites a function into the form that the analysis expects, without changing what it computes.
//!
//! Afterwards loops are counted where they can be, subscripts and bounds are written in terms of counters and
//! arguments, and a variable is declared in the innermost block that no value of it enters or leaves.

mod argmins;
mod capacities;
mod count_loops;
mod flags;
mod fold;
mod induction;
mod localize;
mod privatize;
mod propagate;
mod restyle;
mod retest;
mod structure;
mod unflatten;
mod unwrap;

pub use fold::fold;
pub use localize::localize;
pub use propagate::propagate;
pub use structure::structure;

use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, mentioned, read_by};
use crate::analysis::prune::prune;
use crate::ir::{Block, Expr, Function, LoopId, Stmt, Variables};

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
    Context::at_entry(function.params.iter().copied().filter(|&param| !function.vars[param].is_array()).collect())
}

pub fn normalize(function: &mut Function) -> Vec<Assumption> {
    let context = entry_context(function);
    let Function { body, vars, .. } = function;
    structure(body);
    let mut assumptions = propagate(body, &context, vars);
    remove_dead_code(body, vars);
    restyle::restyle(body);
    localize(body, vars, &VarSet::new());
    let is_reshaped = flags::jump_at_flags(body, &context, vars)
        | capacities::go_on_when_full(body, &context, vars, &mut assumptions)
        | unflatten::unflatten(body, &context, vars, &mut assumptions)
        | induction::close_inductions(body, vars);
    if is_reshaped {
        assumptions.extend(propagate(body, &context, vars));
        structure(body);
    }
    argmins::simplify_argmins(body, &context, vars);
    privatize::privatize_arrays(body, &context, vars);
    remove_dead_code(body, vars);
    structure(body);
    localize(body, vars, &VarSet::new());
    assumptions
}

/// The scalars that the extents of the statements' local arrays read. Accesses use them without naming them.
pub fn extent_scalars(stmts: &[Stmt], vars: &Variables) -> VarSet {
    let extents = mentioned(stmts).into_iter().flat_map(|var| &vars[var].extents);
    extents.flat_map(read_by).filter(|&var| !vars[var].is_parameter()).collect()
}

fn remove_dead_code(body: &mut Block, vars: &Variables) {
    let pinned = extent_scalars(body, vars);
    prune(body, &VarSet::new(), &|var| vars[var].is_parameter() || pinned.contains(&var));
}
