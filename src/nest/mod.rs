//! Loops as nested operations: bands whose iterations may run together, and the sequential work around them.

pub mod footprint;
pub mod wave;

use crate::analysis::carried::Carried;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, declared, escapes, mentioned, read};
use crate::analysis::verdict::Accumulated;
use crate::ir::{Block, For, LoopId, Stmt, Unroll, VarId, Variables, Visit};
use footprint::is_spilled;
use std::rc::Rc;
use wave::Wave;

#[derive(Clone)]
pub enum Work {
    /// A statement with no band in it.
    Serial(Stmt),
    Band(Box<Band>),
    /// A loop, `if` or scope whose blocks are empty, and the work that belongs in each.
    Control(Stmt, Vec<Vec<Work>>),
}

/// Perfectly nested loops with independent bounds, whose iterations may run at the same time.
#[derive(Clone)]
pub struct Band {
    /// Headers, outermost first.
    pub loops: Vec<For>,
    pub body: Block,
    /// The body again, with the bands that a group of threads could share.
    pub inner: Vec<Work>,
    pub carried: Carried,
    /// The arrays that the body updates with atomics.
    pub accumulated: Vec<Accumulated>,
    /// For a search, the one-element array that holds the earliest iteration of the outermost loop to match so far.
    pub earliest: Option<VarId>,
    /// The body again, where it is a table that a wavefront can fill.
    pub wave: Option<Rc<Wave>>,
    /// The source loops whose iterations it takes along diagonals.
    pub skewed: Vec<LoopId>,
    /// The context outside the loops.
    pub context: Context,
}

impl Band {
    /// Statements that run once, as a band with no loops.
    pub fn single(body: Block) -> Self {
        let (loops, inner, carried, accumulated, earliest, wave, skewed, arguments) = Default::default();
        Self { loops, body, inner, carried, accumulated, earliest, wave, skewed, context: Context::at_entry(arguments) }
    }

    pub fn context_inside(&self) -> Context {
        let innermost = self.loops.len().saturating_sub(1);
        let enter = |context: Context, (at, counted): (usize, &For)| {
            context.inside(&counted.around(if at == innermost || at == 0 { self.body.clone() } else { Block::new() }))
        };
        self.loops.iter().enumerate().fold(self.context.clone(), enter)
    }

    pub fn to_block(&self) -> Block {
        nested(&self.loops, self.body.clone())
    }

    /// Whether its loop asks for a thread for each iteration, since only their latency counts.
    pub fn is_thin(&self) -> bool {
        matches!(&self.loops[..], [only] if only.unroll == Unroll::By(1))
    }

    pub fn has_inner_scans(&self) -> bool {
        bands(&self.inner).iter().any(|inner| !inner.carried.scans.is_empty())
    }

    /// Whether several groups can share a row, with a launch for each inner band.
    ///
    /// Each launch repeats the statements before its band, so those must not read what the row writes.
    pub fn can_split(&self, vars: &Variables) -> bool {
        let Some(last) = self.inner.iter().rposition(|work| matches!(work, Work::Band(_))) else { return false };
        let (serial, spread): (Vec<_>, Vec<_>) =
            self.inner[..=last].iter().cloned().partition(|work| matches!(work, Work::Serial(_)));
        let (repeated, spread) = (in_order(&serial), in_order(&spread));
        let is_shared = |var: &_| vars[*var].is_array() && !declared(&self.body).contains(var);
        let mut stored = changed_outside(&repeated).into_iter().filter(is_shared);
        self.carried.is_empty()
            && !self.has_inner_scans()
            && self.inner.iter().all(|work| !matches!(work, Work::Control(..)))
            && escapes(&repeated).is_empty()
            && !repeated.any(&|stmt| matches!(stmt, Stmt::Effect(_)))
            && !mentioned(&self.body).iter().any(|&var| is_spilled(&vars[var]))
            && !changed(&spread).intersection(&read(&repeated)).any(is_shared)
            && stored.all(|array| !read(&repeated).contains(&array) && !mentioned(&spread).contains(&array))
    }

    /// Whether the results depend on which iteration comes first.
    pub fn is_ordered(&self) -> bool {
        self.earliest.is_some()
            || !self.carried.scans.is_empty()
            || self.carried.reductions.iter().any(|it| it.is_ordered())
    }
}

/// The loops, outermost first, around a body.
pub fn nested(loops: &[For], body: Block) -> Block {
    loops.iter().rev().fold(body, |body, header| vec![header.around(body).into()])
}

/// The statements that run the work in order.
pub fn in_order(works: &[Work]) -> Block {
    let statements = |work: &Work| match work {
        Work::Serial(stmt) => vec![stmt.clone()],
        Work::Band(band) => band.to_block(),
        Work::Control(shell, parts) => vec![filled(shell, parts.iter().map(|part| in_order(part)))],
    };
    works.iter().flat_map(statements).collect()
}

/// A statement with its blocks replaced.
pub fn filled(shell: &Stmt, blocks: impl IntoIterator<Item = Block>) -> Stmt {
    let mut stmt = shell.clone();
    stmt.blocks_mut().zip(blocks).for_each(|(place, block)| *place = block);
    stmt
}

/// The bands of the work, without those inside them.
pub fn bands(works: &[Work]) -> Vec<&Band> {
    let mut found = Vec::new();
    for work in works {
        match work {
            Work::Serial(_) => {}
            Work::Band(band) => found.push(&**band),
            Work::Control(_, parts) => found.extend(parts.iter().flat_map(|part| bands(part))),
        }
    }
    found
}

/// The counters' names, for a summary.
pub fn counter_names(loops: &[For], vars: &Variables) -> String {
    let mut names: Vec<_> = loops.iter().map(|counted| vars[counted.counter].name.as_str()).collect();
    // The digits of one counter share its name.
    names.dedup();
    names.join(", ")
}

/// Whether the loop is the compiler's own, which takes a band a strip at a time in few and long steps.
pub fn takes_strips(shell: &Stmt) -> bool {
    matches!(shell, Stmt::While { source: None, .. })
}
