//! Runs a nest's statements as separate nests, in the order of their dependences.
//!
//! This frees a statement that reads what a later one wrote in an earlier iteration, a loop that reads ahead of its
//! stores, and a running value that feeds another. A scalar that passes between the nests is computed again where it
//! depends on nothing that they change, and else waits in a scratch array.

use super::dissect::{Grain, dissect};
use super::nest::Nest;
use super::{Enabler, Freedom, Place};
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Order};
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes, exposed, mentioned};
use crate::analysis::survey::{Occurrence, survey};
use crate::analysis::verdict::separate_all;
use crate::ir::{Block, Expr, Stmt, Storage, VarId, Variables, Visit};
use crate::nest::footprint::is_spilled;
use crate::normalize::drop_unused;
use crate::schedule::sizes_array_inside;
use std::collections::btree_map::{BTreeMap, Entry};

/// Each pair of statements is tested.
const MOST_STATEMENTS: usize = 48;

pub fn reorder(enabler: &mut Enabler, nest: &Nest, place: &Place, old: Freedom) -> Option<Block> {
    (escapes(&nest.body).is_empty() && !sizes_array_inside(&nest.to_block(), enabler.vars)).then_some(())?;
    let mut tried = 0;
    [Grain::Statements, Grain::Stores, Grain::Loads].into_iter().find_map(|grain| {
        let stmts = dissect(&nest.body, grain, enabler.vars);
        (std::mem::replace(&mut tried, stmts.len()) < stmts.len() && stmts.len() > 1).then_some(())?;
        let body = Body::of(stmts, nest, enabler.vars)?;
        let mut stages = body.stages(nest, &place.context, enabler.vars);
        (stages.iter().any(|&stage| stage > 0)).then_some(())?;
        let mut best = body.judged(&stages, nest, place, enabler).filter(|(freedom, _)| *freedom < old)?;
        for stage in (1..=*stages.iter().max()?).rev() {
            let merged: Vec<_> = stages.iter().map(|&it| it - usize::from(it >= stage)).collect();
            if let Some(fewer) = body.judged(&merged, nest, place, enabler).filter(|(freedom, _)| *freedom <= best.0) {
                (stages, best) = (merged, fewer);
            }
        }
        Some(best.1)
    })
}

struct Body {
    stmts: Block,
    /// Which statements compute private scalars from what the nest does not change, so that any nest can repeat them.
    is_repeatable: Vec<bool>,
    /// What lives for one iteration, but not inside one statement.
    private: VarSet,
    outliving: VarSet,
}

/// Why one statement has to run before another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    None,
    SameIteration,
    EarlierIteration,
}

impl Body {
    fn of(stmts: Block, nest: &Nest, vars: &Variables) -> Option<Self> {
        let outliving = changed_outside(&nest.body);
        let private = &(&(&changed(&stmts) | &declared(&nest.body)) - &declared(&stmts)) - &outliving;
        let mut tainted: VarSet = private.iter().copied().filter(|&var| vars[var].is_array()).collect();
        tainted.extend(&outliving);
        loop {
            let is_repeatable =
                |stmt: &Stmt| !stmt.any(&Stmt::is_loop) && mentioned(stmt.stmts()).is_disjoint(&tainted);
            let is_repeatable: Vec<_> = stmts.iter().map(is_repeatable).collect();
            let (fixed, known) = (stmts.iter().zip(&is_repeatable).filter(|(_, it)| !**it), tainted.len());
            tainted.extend(fixed.clone().flat_map(|(stmt, _)| changed_outside(stmt.stmts())));
            if tainted.len() == known {
                return (fixed.count() <= MOST_STATEMENTS).then_some(Self { stmts, is_repeatable, private, outliving });
            }
        }
    }

    /// For each statement, the number of its nest. Those that depend on one another share one.
    fn stages(&self, nest: &Nest, context: &Context, vars: &Variables) -> Vec<usize> {
        let fixed: Vec<_> = (0..self.stmts.len()).filter(|&at| !self.is_repeatable[at]).collect();
        let edges = self.edges(&fixed, nest, context, vars);
        let all = || 0..fixed.len();
        let mut reaches: Vec<Vec<_>> =
            edges.iter().map(|row| row.iter().map(|&it| it != Edge::None).collect()).collect();
        for (via, from) in all().flat_map(|via| all().map(move |from| (via, from))) {
            all().for_each(|to| reaches[from][to] |= reaches[from][via] && reaches[via][to]);
        }
        let mut own = vec![0; fixed.len()];
        for (from, to) in all().flat_map(|_| all()).flat_map(|from| all().map(move |to| (from, to))) {
            if edges[from][to] != Edge::None {
                // A cycle's nest is a scan, whose results are ready only when it ends.
                let is_cut = edges[from][to] == Edge::EarlierIteration || reaches[from][from] || reaches[to][to];
                own[to] = own[to].max(own[from] + usize::from(is_cut && !reaches[to][from]));
            }
        }
        let mut stages = vec![0; self.stmts.len()];
        fixed.iter().zip(own).for_each(|(&at, stage)| stages[at] = stage);
        stages
    }

    fn edges(&self, fixed: &[usize], nest: &Nest, context: &Context, vars: &Variables) -> Vec<Vec<Edge>> {
        let nest = nest.around(self.stmts.clone());
        let (levels, inside) = (nest.levels(context), nest.context_inside(context));
        let levels: Vec<_> = levels.iter().map(|(counted, outside)| Dependences::new(counted, outside)).collect();
        let stmts: Vec<_> = fixed.iter().map(|&at| self.stmts[at].stmts()).collect();
        let accesses: Vec<_> =
            stmts.iter().map(|it| survey(it, &inside, &|access| self.outliving.contains(&access.array))).collect();
        let accesses: Vec<Vec<&Occurrence>> = accesses.iter().map(|own| own.iter().collect()).collect();
        let uses: Vec<_> = stmts.iter().map(|it| (changed_outside(it), mentioned(it))).collect();
        let edge = |from: usize, to: usize| {
            let shared = &(&uses[from].0 & &uses[to].1) | &(&uses[to].0 & &uses[from].1);
            let meets = |level: &Dependences, order| {
                separate_all(level, &accesses[to], &accesses[from], order).ok().is_none_or(|guards| !guards.is_empty())
            };
            // A private array cannot pass between nests, and neither can a carried scalar.
            let binds = |var: &VarId| vars[*var].is_array() == self.private.contains(var);
            if shared.iter().any(binds) || levels.iter().any(|level| meets(level, Order::SecondIsEarlier)) {
                Edge::EarlierIteration
            } else if from < to && (!shared.is_disjoint(&self.private) || meets(&levels[levels.len() - 1], Order::Same))
            {
                Edge::SameIteration
            } else {
                Edge::None
            }
        };
        (0..fixed.len()).map(|from| (0..fixed.len()).map(|to| edge(from, to)).collect()).collect()
    }

    /// The nests for these stages, and the least freedom among them.
    fn judged(&self, stages: &[usize], nest: &Nest, place: &Place, enabler: &mut Enabler) -> Option<(Freedom, Block)> {
        let (mut block, mut worst) = (Block::new(), Freedom::Free);
        for body in self.bodies(stages, nest, place, &mut block, enabler.vars)? {
            let piece = nest.around(body);
            worst = worst.max(enabler.proposed_nest(&piece, &place.context.repeating(&nest.body)));
            (worst != Freedom::Serial).then_some(())?;
            block.extend(piece.to_block());
        }
        Some((worst, block))
    }

    /// The body of each nest. The scratch arrays are declared in `before`.
    fn bodies(
        &self,
        stages: &[usize],
        nest: &Nest,
        place: &Place,
        before: &mut Block,
        vars: &mut Variables,
    ) -> Option<Vec<Block>> {
        let (mut bodies, mut extents) = (Vec::new(), None);
        let (mut waiting, mut awaited) = (BTreeMap::new(), VarSet::new());
        let part = |is_wanted: &dyn Fn(usize) -> bool| -> Block {
            (0..stages.len()).filter(|&at| is_wanted(at)).map(|at| self.stmts[at].clone()).collect()
        };
        for stage in (0..=*stages.iter().max()?).rev() {
            let mut body = part(&|at| self.is_repeatable[at] || stages[at] == stage);
            let earlier = changed(&part(&|at| !self.is_repeatable[at] && stages[at] < stage));
            let element = |array: VarId, vars: &Variables| vars.element(array, nest.positions());
            for var in &changed(&body) & &awaited {
                awaited.remove(&var);
                body.push(Stmt::Store(element(waiting[&var], vars), vars.read(var)));
            }
            let mut start: Block = (&mentioned(&body) & &self.private).into_iter().map(Stmt::Declare).collect();
            start.extend(body);
            drop_unused(&mut start, vars);
            body = start.iter().filter(|stmt| !matches!(stmt, Stmt::Declare(_))).cloned().collect();
            start.retain(|stmt| matches!(stmt, Stmt::Declare(_)));
            for var in
                (&exposed(&body) & &self.private).into_iter().filter(|&var| !vars[var].is_array()).collect::<Vec<_>>()
            {
                if !earlier.contains(&var) {
                    start.push(Stmt::Assign(var, Expr::int(vars[var].ty, 0)));
                    continue;
                }
                if let Entry::Vacant(entry) = waiting.entry(var) {
                    extents = extents.or_else(|| nest.extents(place, before, vars));
                    let array =
                        vars.array(format!("{}_all", vars[var].name), vars[var].ty, extents.clone()?, Storage::Local);
                    // The threads that share a row cannot share a small array.
                    (!place.is_spread || is_spilled(&vars[array])).then_some(())?;
                    before.push(Stmt::Declare(array));
                    entry.insert(array);
                }
                awaited.insert(var);
                start.push(Stmt::Assign(var, Expr::Load(element(waiting[&var], vars))));
            }
            bodies.extend((!body.is_empty()).then(|| [start, body].concat()));
        }
        bodies.reverse();
        Some(bodies)
    }
}
