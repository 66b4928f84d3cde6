//! Rewrites that see several nests at once, so that less data goes through memory.
//!
//! Producers move into their consumers, neighbours fuse, and a time loop's stencils become one pass between two
//! buffers. Each rewrite is kept only if the estimate gains and the loops stay as parallel as they were. Subscripts have
//! been checked by now, and no rewrite makes an access that the source does not make.

mod buffers;
mod cells;
mod compose;
mod cost;
mod fuse;
mod inline;
mod nests;
mod pin;
mod recompute;
mod shapes;
mod stage;
mod story;

pub use story::Story;

use crate::analysis::bounds::Bounds;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed_outside, mentioned};
use crate::analysis::prune::{prune, prune_function};
use crate::analysis::verdict::classify;
use crate::effort;
use crate::ir::{Block, Expr, Function, SourceLoop, Stmt, Storage, VarId, Variables, Visit, remove, verify_after};
use crate::normalize::{entry_context, inline_temporaries};
use crate::options::{Mapping, Options};
use std::collections::BTreeMap;
use std::ops::Range;

/// How many statements apart two nests may be. It keeps the time linear.
const REACH: usize = 32;

struct Transformer<'a> {
    vars: &'a mut Variables,
    sources: &'a [SourceLoop],
    bounds: &'a Bounds,
    strict_fp: bool,
    allows_serial: bool,
    /// How many loads of each local array the function has.
    loads: BTreeMap<VarId, usize>,
    story: Story,
}

/// Statements to put in place of some of a block's.
struct Edit {
    range: Range<usize>,
    with: Block,
    story: Story,
}

pub fn transform(function: &mut Function, bounds: &Bounds, options: &Options) -> Story {
    if options.mapping != Mapping::Auto {
        return Story::default();
    }
    let context = entry_context(function);
    let Function { body, vars, loops, .. } = function;
    let (loads, strict_fp) = (local_loads(body, vars), options.strict_fp);
    let mut transformer = Transformer {
        vars,
        sources: loops,
        bounds,
        strict_fp,
        allows_serial: options.allow_serial,
        loads,
        story: Story::default(),
    };
    transformer.block(body, &context, true);
    let story = transformer.story;
    if story.has_changes() {
        prune_function(body, vars);
        verify_after("transform", function);
    }
    story
}

impl Transformer<'_> {
    /// `is_on_host` says that no loop around the block is parallel.
    fn block(&mut self, block: &mut Block, context: &Context, is_on_host: bool) {
        let context = &context.repeating(block);
        for stmt in block.iter_mut().filter(|stmt| stmt.any(&Stmt::is_loop)) {
            let has_neighbours = stmt.blocks().any(|it| it.iter().filter(|it| it.any(&Stmt::is_loop)).count() > 1);
            let is_on_host = is_on_host
                && match &*stmt {
                    Stmt::For(counted) if has_neighbours => classify(counted, context, self.vars, false).is_err(),
                    _ => true,
                };
            for (inside, inner) in context.in_blocks(stmt).iter().zip(stmt.blocks_mut()) {
                self.block(inner, inside, is_on_host);
            }
        }
        // Nobody expects the loops inside one thread's work to be fused.
        let told = (!is_on_host).then(|| std::mem::take(&mut self.story.obstacles));
        for at in (0..block.len()).rev() {
            self.attempt("inline producer", block, |this, block| this.inline_producer(block, at, context));
            self.attempt("solve equation", block, |this, block| this.pin(block, at, context));
        }
        let mut at = 0;
        while at < block.len() {
            at += usize::from(!self.attempt("fuse nests", block, |this, block| this.fuse(block, at, context)));
        }
        at = 0;
        while at < block.len() && is_on_host {
            self.attempt("swap buffers", block, |this, block| this.double_buffer(block, at, context));
            self.attempt("compose stencils", block, |this, block| this.compose_in_place(block, at, context));
            at += 1;
        }
        if let Some(obstacles) = told {
            self.story.obstacles = obstacles;
        }
    }

    /// Makes the edit, if there is one and finding it does not take too long.
    fn attempt(
        &mut self,
        name: &'static str,
        block: &mut Block,
        find: impl FnOnce(&mut Self, &Block) -> Option<Edit>,
    ) -> bool {
        let Some(Edit { range, with, story }) = effort::within(effort::left() / 50, || find(self, block)).flatten()
        else {
            return false;
        };
        for (array, count) in local_loads(&block[range.clone()], self.vars) {
            *self.loads.entry(array).or_default() -= count;
        }
        for (array, count) in local_loads(&with, self.vars) {
            *self.loads.entry(array).or_default() += count;
        }
        block.splice(range, with);
        self.story.include(story);
        self.story.rewrites.push(name);
        true
    }

    /// Whether the user says where one of these loops goes, or gives a word for it.
    fn is_placed(&self, stmts: &[Stmt]) -> bool {
        stmts.any(&|stmt| stmt.source().is_some_and(|id| self.sources[id.0 as usize].is_advised()))
    }

    /// Whether the array is the function's own, and no statements but these read it.
    fn is_read_only_in(&self, array: VarId, stmts: &[Stmt]) -> bool {
        self.vars[array].storage == Storage::Local
            && self.loads.get(&array).copied().unwrap_or(0) == loads_of(array, stmts)
    }

    /// Drops the statements and the scalars that no result of a new nest depends on.
    fn tidy(&self, block: &mut Block) {
        let results = changed_outside(block);
        prune(block, self.vars, &results, &|var| results.contains(&var) && self.vars[var].is_array());
        inline_temporaries(block, self.vars, &|value| matches!(value, Expr::Var(..) | Expr::Const(_)));
        let mut used = block.clone();
        remove(&mut used, &|stmt| matches!(stmt, Stmt::Declare(_)));
        let used = mentioned(&used);
        remove(block, &|stmt| matches!(stmt, Stmt::Declare(var) if !used.contains(var)));
    }
}

fn local_loads(stmts: &[Stmt], vars: &Variables) -> BTreeMap<VarId, usize> {
    let mut counts = BTreeMap::new();
    stmts.walk_exprs(&mut |node| match node {
        Expr::Load(access) if vars[access.array].storage == Storage::Local => {
            *counts.entry(access.array).or_default() += 1
        }
        _ => {}
    });
    counts
}

fn loads_of(array: VarId, stmts: &[Stmt]) -> usize {
    let mut count = 0;
    stmts.walk_exprs(&mut |node| count += usize::from(matches!(node, Expr::Load(access) if access.array == array)));
    count
}
