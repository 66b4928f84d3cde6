//! Rewrites loops whose iterations depend on one another into loops whose iterations do not.
//!
//! Each rewrite proposes statements that compute the same, provided that arrays do not overlap. They are kept only if
//! the analysis finds their loops freer, with no guard. Accesses keep the tests that `analysis::bounds` gave them.

mod ahead;
mod batches;
mod claims;
mod cross;
mod defer;
mod dissect;
mod marks;
mod nest;
mod reorder;
mod rescale;
mod split;
mod zeros;

use super::promote::promote;
use super::skew::Skewer;
use crate::analysis::carried::{Carried, recurring};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, read};
use crate::analysis::poly::may_exceed;
use crate::analysis::prune::prune_function;
use crate::analysis::verdict::{Accumulated, Obstacle, classify};
use crate::ir::{Axis, Block, Expr, For, Function, LoopId, SourceLoop, Stmt, VarId, Variables, Visit};
use crate::normalize::{close_loop, spell_updates};
use crate::options::Options;
use crate::{effort, limits};
use nest::Nest;
use std::collections::{BTreeMap, BTreeSet};

/// A loop of at most this many iterations is better off in order.
const SHORT: i128 = 32;

/// What was done to each loop, in words that follow its verdict's reason.
pub type Remarks = BTreeMap<LoopId, String>;

/// Also returns the names of the rewrites.
pub fn enable(function: &mut Function, context: &Context, options: &Options) -> (Remarks, Vec<&'static str>) {
    let (mut body, mut vars) = (function.body.clone(), function.vars.clone());
    let (sources, remarks, known) = (&function.loops[..], Remarks::new(), BTreeMap::new());
    let mut enabler = Enabler {
        vars: &mut vars,
        options,
        sources,
        remarks,
        known,
        scratch: Block::new(),
        shuns_scans: false,
        rewrites: Vec::new(),
    };
    let finished = effort::within(effort::left().min(limits::STEPS.most) / 3, || {
        enabler.recompute_values(&mut body);
        enabler.block(&mut body, &Place { context: context.clone(), is_spread: false, is_skewed: false });
    });
    let Enabler { remarks, scratch, rewrites, .. } = enabler;
    if finished.is_none() || rewrites.is_empty() {
        return Default::default();
    }
    body.splice(..0, scratch);
    prune_function(&mut body, &vars);
    (function.body, function.vars) = (body, vars);
    (remarks, rewrites)
}

/// Ordered from the fastest kernels to the slowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Freedom {
    Free,
    Recurrent,
    /// A recurrence, which would hold each of the other loops in its body to one thread.
    Encumbered,
    Serial,
}

/// Where a loop stands.
#[derive(Clone)]
struct Place {
    context: Context,
    /// Whether an enclosing loop is spread over threads, so that each of them needs its own scratch arrays.
    is_spread: bool,
    /// Whether it is part of a wavefront, which beats a scan for each row.
    is_skewed: bool,
}

struct Enabler<'a> {
    vars: &'a mut Variables,
    options: &'a Options,
    sources: &'a [SourceLoop],
    remarks: Remarks,
    /// By counter, for the loops of the nest that is being looked at.
    known: BTreeMap<VarId, Freedom>,
    /// Declares the arrays that serve all runs of a loop.
    scratch: Block,
    shuns_scans: bool,
    rewrites: Vec<&'static str>,
}

fn is_short(counted: &For) -> bool {
    !may_exceed(counted, SHORT)
}

/// The loop for when a rewrite's condition is false. It has no source, so the verdicts are those of the other branch.
fn in_one_thread(counted: &For) -> Block {
    let mut block: Block = vec![counted.clone().into()];
    block.rewrite(&mut |stmt| {
        if let Stmt::For(inner) = stmt {
            inner.source = None;
        }
    });
    block
}

impl Enabler<'_> {
    fn block(&mut self, block: &mut Block, place: &Place) {
        let mut place = place.clone();
        let mut rest = std::mem::take(block).into_iter();
        while let Some(stmt) = rest.next() {
            let stmts = match &stmt {
                Stmt::For(counted) => self
                    .batched(counted, [block, rest.as_slice()], &place)
                    .or_else(|| self.rewritten(counted, &place))
                    .unwrap_or(vec![stmt]),
                _ => vec![stmt],
            };
            for mut stmt in stmts {
                let has_inner = stmt.blocks().any(|inner| inner.any(&Stmt::is_loop));
                let is_spread = place.is_spread
                    || matches!(&stmt, Stmt::For(it) if has_inner && self.recalled(it, &place.context) != Freedom::Serial);
                let is_skewed = place.is_skewed || (has_inner && !is_spread && self.can_skew(&stmt, &place.context));
                if has_inner {
                    for (context, inner) in place.context.in_blocks(&stmt).into_iter().zip(stmt.blocks_mut()) {
                        self.block(inner, &Place { context, is_spread, is_skewed });
                    }
                }
                self.known.clear();
                place.context.pass(&stmt);
                block.push(stmt);
            }
        }
    }

    fn batched(&mut self, counted: &For, around: [&[Stmt]; 2], place: &Place) -> Option<Block> {
        let is_free =
            counted.source.is_some_and(|id| self.sources[id.0 as usize].axis.is_none()) && !self.options.slices;
        self.shuns_scans = false;
        let block = is_free.then(|| batches::in_batches(self, counted, around, place)).flatten();
        self.rewrites.extend(block.as_ref().map(|_| "batch tables"));
        block
    }

    fn can_skew(&mut self, stmt: &Stmt, context: &Context) -> bool {
        let mut skewer = Skewer { vars: self.vars, strict_fp: self.options.strict_fp };
        matches!(stmt, Stmt::For(counted) if skewer.skewed(counted, context, context.loops.len()).is_some())
    }

    /// The statements that replace a loop. Those that need no scratch memory are tried first.
    fn rewritten(&mut self, counted: &For, place: &Place) -> Option<Block> {
        let (mut before, mut counted) = (Block::new(), counted.clone());
        let earlier = self.rewrites.len();
        self.shuns_scans = place.is_skewed;
        if counted.source.is_none_or(|id| self.sources[id.0 as usize].axis == Some(Axis::Serial)) {
            return None;
        }
        if !self.options.strict_fp
            && let Some((front, last)) = rescale::rescale_once(&counted, self.vars)
        {
            (before, counted) = (front, last);
            self.rewrites.push("rescale once");
            self.known.clear();
            self.remark(&counted, "the sum is scaled once, after a first pass has found the last scale");
        }
        if self.recalled(&counted, &place.context) == Freedom::Serial && self.spell_cell_updates(&mut counted) {
            self.known.clear();
            self.rewrites.push("spell cell updates");
        }
        let (name, freed) = self.freed(&counted, place).unzip();
        self.rewrites.extend(name);
        (self.rewrites.len() > earlier).then(|| {
            self.known.clear();
            [before, freed.unwrap_or(vec![counted.into()])].concat()
        })
    }

    /// Has each iteration compute anew what the one before it left in a scalar, where that frees the loop's scalars.
    fn recompute_values(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().for_each(|inner| self.recompute_values(inner));
            let mut after = Block::new();
            if let Stmt::For(counted) = &mut stmt
                && !recurring(&counted.body, self.vars).is_empty()
            {
                let mut closed = (**counted).clone();
                let [front, back] = close_loop(&mut closed, true, self.vars);
                if !back.is_empty() && Carried::of(&closed, self.vars).is_ok() {
                    (**counted, after) = (closed, back);
                    self.rewrites.push("recompute values");
                    block.extend(front);
                }
            }
            block.extend([stmt].into_iter().chain(after));
        }
    }

    fn spell_cell_updates(&mut self, counted: &mut For) -> bool {
        let touched = &changed_outside(&counted.body) & &read(&counted.body);
        let arrays = touched.into_iter().filter(|&var| self.vars[var].is_array());
        arrays.fold(false, |found, array| found | spell_updates(&mut counted.body, array, self.vars))
    }

    /// The name of a rewrite, and its statements.
    fn freed(&mut self, counted: &For, place: &Place) -> Option<(&'static str, Block)> {
        let own = self.recalled(counted, &place.context);
        let (whole, alone) = (Nest::deepest(counted, &place.context), Nest::alone(counted));
        if own == Freedom::Serial
            && self.options.strict_fp
            && let Some(block) = zeros::order_zeros(self, counted, place)
        {
            return Some(("order zeros", block));
        }
        if own == Freedom::Serial
            && !is_short(counted)
            && let Some(block) = cross::read_from_copies(self, &whole, place)
        {
            whole
                .loops
                .iter()
                .for_each(|it| self.remark(it, "they read the row and the column that they share from copies"));
            return Some(("read from copies", block));
        }
        if own == Freedom::Serial
            && !is_short(counted)
            && !self.options.slices
            && let Some(block) = defer::defer_stores(self, &whole, place)
        {
            self.remark(counted, "their results wait in scratch memory until all have read their operands");
            return Some(("defer stores", block));
        }
        if own == Freedom::Serial
            && !is_short(counted)
            && !self.options.slices
            && let Some(block) = marks::test_a_copy(self, counted, place)
        {
            self.remark(counted, "they test a copy of the array as it was before the loop");
            return Some(("test a copy", block));
        }
        if own != Freedom::Free
            && !is_short(counted)
            && let Some(block) = split::split_range(self, counted, place, own)
        {
            self.remark(counted, "its range is split around an iteration that conflicts with the others");
            return Some(("split range", block));
        }
        // Slices count the iterations of the outermost loop.
        if own == Freedom::Free && self.options.slices && place.context.loops.is_empty() {
            return None;
        }
        let is_deep = whole.loops.len() > 1;
        [Some(whole), is_deep.then_some(alone)].into_iter().flatten().find_map(|nest| {
            let levels = nest.levels(&place.context);
            let freedoms: Vec<_> = levels.iter().map(|(it, context)| self.recalled(it, context)).collect();
            let is_held = |(counted, freedom): &(&For, Freedom)| *freedom != Freedom::Free && !is_short(counted);
            let held: Vec<_> = nest.loops.iter().zip(freedoms.iter().copied()).filter(is_held).collect();
            let worst = held.iter().map(|(_, freedom)| *freedom).max()?;
            let is_kept = |it: &For| it.source.is_some_and(|id| self.sources[id.0 as usize].axis == Some(Axis::Serial));
            (!nest.loops.iter().any(is_kept)).then_some(())?;
            let is_innermost_serial = freedoms.last() == Some(&Freedom::Serial);
            let apart = "its statements run as separate loops, in the order of their dependences";
            let (name, block, remark) = if let Some(block) = reorder::reorder(self, &nest, place, worst) {
                ("reorder statements", block, apart.into())
            } else if let Some(block) = claims::keep_last_stores(self, &nest, place, is_innermost_serial) {
                (
                    "keep last stores",
                    block,
                    "each element takes its value from the last iteration that stores to it".into(),
                )
            } else {
                let (block, condition) = ahead::when_reading_ahead(self, &nest, place)?;
                ("read ahead", block, format!("{apart}, when {}, and else in one thread", condition.display(self.vars)))
            };
            held.iter().for_each(|(counted, _)| self.remark(counted, &remark));
            Some((name, block))
        })
    }

    fn remark(&mut self, counted: &For, text: &str) {
        self.remarks.extend(counted.source.map(|id| (id, text.into())));
    }

    fn recalled(&mut self, counted: &For, context: &Context) -> Freedom {
        if let Some(&known) = self.known.get(&counted.counter) {
            return known;
        }
        let freedom = self.judged(counted, context).map_or(Freedom::Serial, |(freedom, _)| freedom);
        *self.known.entry(counted.counter).or_insert(freedom)
    }

    /// Also tells whether that rests on a guard.
    fn judged(&mut self, counted: &For, context: &Context) -> Result<(Freedom, bool), Obstacle> {
        let promoted = promote(counted, context, &[], self.vars, self.options.strict_fp).widened(self.vars);
        let found = classify(&promoted.counted, context, self.vars, self.options.strict_fp)?;
        let running: Vec<_> = found.carried.recurrences().flat_map(|it| &it.vars).collect();
        let is_bystander = |stmt: &Stmt| match stmt {
            Stmt::For(inner) => !is_short(inner) && !changed(&inner.body).iter().any(|var| running.contains(&var)),
            _ => false,
        };
        // Atomics would add floats in another order on each run, so `f[i] += d; f[i + 1] -= d;` must come apart.
        let has_neighbours = |cells: &Accumulated| {
            let mut stored = BTreeSet::new();
            promoted.counted.body.walk(&mut |stmt| match stmt {
                Stmt::Store(cell, _) if cell.array == cells.array => _ = stored.insert(&cell.subscripts),
                _ => {}
            });
            let moves = |subscripts: &&Vec<Expr>| subscripts.iter().any(|it| it.mentions(counted.counter));
            !cells.is_scattered
                && cells.op.rounds(self.vars[cells.array].ty)
                && stored.len() > 1
                && stored.iter().all(moves)
        };
        let freedom = match running.is_empty() {
            _ if found.accumulated.iter().any(has_neighbours) => Freedom::Serial,
            _ if self.shuns_scans && !found.carried.scans.is_empty() => Freedom::Serial,
            true => Freedom::Free,
            false if promoted.counted.body.any(&is_bystander) => Freedom::Encumbered,
            false => Freedom::Recurrent,
        };
        Ok((freedom, !promoted.guards.is_empty() || !found.guards.is_empty()))
    }

    /// The freedom of a loop that a rewrite proposes. A new guard could refuse a call that the source allows.
    fn proposed(&mut self, counted: &For, context: &Context) -> Freedom {
        match self.judged(counted, context) {
            Ok((freedom, false)) => freedom,
            _ => Freedom::Serial,
        }
    }

    /// The least freedom among the loops of a proposed nest.
    fn proposed_nest(&mut self, nest: &Nest, context: &Context) -> Freedom {
        let mut worst = Freedom::Free;
        for (counted, context) in nest.levels(context) {
            if worst != Freedom::Serial && (!is_short(&counted) || nest.loops.len() == 1) {
                worst = worst.max(self.proposed(&counted, &context));
            }
        }
        worst
    }
}
