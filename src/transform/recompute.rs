//! Replaces loads of what some stages store by the statements that compute it.
//!
//! An iteration of a stage runs again only where the stage has it, so it makes no access that the source does not.

use super::nests::node_count;
use super::shapes::subscript;
use super::stage::{Point, Stage};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, may_fault};
use crate::analysis::poly::Poly;
use crate::analysis::survey::each_operand;
use crate::ir::{Access, Block, Expr, Stmt, VarId, Variables, Visit, rename};
use crate::normalize::{expr_with_counters, fresh_copy, with_counters};
use std::collections::BTreeMap;

/// Chains of stencils grow exponentially.
const MOST_NODES: usize = 12_000;

pub struct Recomputer<'a> {
    /// In the order of the source.
    stages: &'a [Stage],
    pub vars: &'a mut Variables,
    /// For an array, what stands for it in a load of an element that a stage has yet to store.
    pub old: BTreeMap<VarId, VarId>,
    known: Vec<Known>,
    depth: usize,
    nodes: usize,
}

/// An iteration that has been run again.
struct Known {
    stage: usize,
    point: Point,
    scalars: Vec<VarId>,
    depth: usize,
}

impl<'a> Recomputer<'a> {
    pub fn new(stages: &'a [Stage], vars: &'a mut Variables) -> Self {
        Self { stages, vars, old: BTreeMap::new(), known: Vec::new(), depth: 0, nodes: 0 }
    }

    /// The statements as they would run after the first `done` stages, without those having run.
    pub fn block(&mut self, stmts: &[Stmt], done: usize, context: &Context) -> Option<Block> {
        self.scoped(|this| this.extend(stmts, done, context))
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.known.retain(|it| it.depth <= self.depth);
        result
    }

    fn extend(&mut self, stmts: &[Stmt], done: usize, context: &Context) -> Option<Block> {
        let (mut block, mut context) = (Block::new(), context.clone());
        for source in stmts {
            let mut stmt = source.clone();
            if matches!(&stmt, Stmt::While { condition, .. } if condition.reads(&|var| self.is_staged(var))) {
                return None;
            }
            for expr in stmt.exprs_mut() {
                self.expr(expr, done, [&context, &context], &mut block)?;
            }
            let changed = changed(source.stmts());
            let is_stale = |it: &Known| {
                it.point
                    .counters
                    .iter()
                    .chain(it.point.matches.values().flatten())
                    .any(|it| it.reads(&|var| changed.contains(&var)))
            };
            self.known.retain(|it| !is_stale(it));
            for (inside, inner) in context.in_blocks(source).iter().zip(stmt.blocks_mut()) {
                *inner = self.block(inner, done, inside)?;
            }
            context.pass(source);
            block.push(stmt);
        }
        Some(block)
    }

    fn is_staged(&self, array: VarId) -> bool {
        self.stages.iter().any(|stage| stage.writes(array))
    }

    /// The contexts are those of the statement, before which `block` ends, and of this part of it.
    fn expr(&mut self, expr: &mut Expr, done: usize, [outer, own]: [&Context; 2], block: &mut Block) -> Option<()> {
        if !expr.reads(&|var| self.is_staged(var)) {
            return Some(());
        }
        if let Expr::Load(access) = expr
            && self.is_staged(access.array)
        {
            let is_lazy = outer.conditions != own.conditions;
            let is_risky = |it: &Expr| it.has_load() || (is_lazy && may_fault(it));
            (access.site.checked == 0 && !access.subscripts.iter().any(is_risky)).then_some(())?;
            *expr = self.value(&access.clone(), done, [outer, own], block)?;
            return Some(());
        }
        let mut result = Some(());
        each_operand(expr, own, &mut |operand, own| {
            result = result.and_then(|()| self.expr(operand, done, [outer, own], block))
        });
        result
    }

    /// What the element holds after the first `done` stages.
    pub fn value(
        &mut self,
        element: &Access,
        done: usize,
        [outer, own]: [&Context; 2],
        block: &mut Block,
    ) -> Option<Expr> {
        let is_overwritten = self.stages[done..].iter().any(|stage| stage.writes(element.array));
        let array = self.old.get(&element.array).copied().filter(|_| is_overwritten).unwrap_or(element.array);
        let (mut arms, mut last, mut context) =
            (Vec::new(), Expr::Load(Access { array, ..element.clone() }), own.clone());
        'stages: for (number, stage) in self.stages[..done].iter().enumerate().rev() {
            for (at, cell) in stage.cells.iter().enumerate().filter(|(_, it)| it.access.array == element.array) {
                let Some(point) = stage.point(cell, &element.subscripts) else { continue };
                let is_stored = stage.has(&point, &context);
                if !is_stored.is_true() && context.proves(&!is_stored.clone()) {
                    continue;
                }
                let scalar = self.iteration(number, point, false, outer, block)?[at];
                if is_stored.is_true() {
                    last = self.vars.read(scalar);
                    break 'stages;
                }
                context = context.denying(&is_stored);
                arms.push((is_stored, self.vars.read(scalar)));
            }
        }
        Some(arms.into_iter().rfold(last, |earlier, (is_stored, value)| is_stored.select(value, earlier)))
    }

    /// Runs one iteration of a stage, if it has that one, and returns the scalars of its cells.
    pub fn iteration(
        &mut self,
        number: usize,
        point: Point,
        reduces: bool,
        context: &Context,
        block: &mut Block,
    ) -> Option<Vec<VarId>> {
        if let Some(known) = self.known.iter().find(|it| it.stage == number && it.point == point) {
            return Some(known.scalars.clone());
        }
        let stage = &self.stages[number];
        let values: Vec<_> = stage.loops.iter().map(|it| it.counter).zip(point.counters.iter().cloned()).collect();
        let scalars: Vec<_> = stage.cells.iter().map(|it| self.vars.add(self.vars[it.scalar].clone())).collect();
        let mut body = Block::new();
        for cell in stage.cells.iter().filter(|it| it.needs_prior) {
            let mut prior = expr_with_counters(&Expr::Load(cell.access.clone()), &values);
            // Under the name by which it is wanted, the element may be known already.
            for (dimension, own) in prior.operands_mut().enumerate() {
                if let Some([wanted, _]) = point.matches.get(&dimension).filter(|[_, stored]| *stored == Poly::of(own))
                {
                    *own = subscript(wanted);
                }
            }
            body.push(Stmt::Assign(cell.scalar, prior));
        }
        body.extend(with_counters(&fresh_copy(if reduces { &stage.body } else { &stage.pure }, self.vars)?, &values));
        rename(&mut body, &|var| stage.cells.iter().position(|it| it.scalar == var).map_or(var, |at| scalars[at]));
        self.nodes += node_count(&body);
        (self.nodes <= MOST_NODES).then_some(())?;

        block.extend(scalars.iter().copied().map(Stmt::Declare));
        let exists = stage.has(&point, context);
        if exists.is_true() {
            block.extend(self.extend(&body, number, context)?);
        } else {
            block.extend(scalars.iter().map(|&it| Stmt::Assign(it, Expr::int(self.vars[it].ty, 0))));
            let body = self.block(&body, number, &context.assuming(&exists))?;
            block.extend(Stmt::when(exists, body));
        }
        self.known.push(Known { stage: number, point, scalars: scalars.clone(), depth: self.depth });
        Some(scalars)
    }
}
