//! Substitutes definitions into the places that the analysis reads, and turns loops into counted ones on the way.
//!
//! Copies and constants are substituted everywhere. Other integer expressions go only into subscripts, loop bounds and
//! conditions, so the rest of the code keeps the user's variables.

use super::count_loops::{Counted, count_up_from_zero, finished_trips, recognize};
use super::retest::retest;
use super::unwrap::{self, Unwrapper};
use super::{Assumption, extent_scalars, fold};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, escapes, mentioned};
use crate::analysis::poly::Poly;
use crate::analysis::survey::each_operand;
use crate::analysis::update::Update;
use crate::effort;
use crate::ir::{BinaryOp, Block, Combiner, Expr, For, LoopId, Stmt, Type, VarId, Variables, Visit};
use std::collections::BTreeMap;

/// Larger definitions stay behind their variable.
const MOST_NODES: usize = 48;
const LONG_BLOCK: usize = 16;

pub fn propagate(body: &mut Block, context: &Context, vars: &mut Variables) -> Vec<Assumption> {
    let mut known = Known { definitions: BTreeMap::new(), context: context.clone(), source: None };
    let mut propagator = Propagator { vars, assumptions: Vec::new() };
    for param in propagator.vars.ids() {
        if propagator.vars[param].is_parameter() {
            propagator.extents(param, &known);
        }
    }
    propagator.block(body, &mut known);
    propagator.assumptions
}

#[derive(Clone)]
struct Known {
    definitions: BTreeMap<VarId, Expr>,
    context: Context,
    /// The innermost loop.
    source: Option<LoopId>,
}

impl Known {
    fn forget(&mut self, stmts: &[Stmt]) {
        effort::spend(32 * self.definitions.len());
        let changed = changed(stmts);
        self.definitions.retain(|var, value| !changed.contains(var) && !value.reads(&|read| changed.contains(&read)));
    }

    fn expand(&self, expr: &mut Expr, is_index: bool) {
        expr.rewrite(&mut |node| {
            if let Expr::Var(var, ty) = node
                && let Some(value) = self.definitions.get(var)
                && (is_copy(value) || (is_index && ty.is_integer() && !value.has_load()))
            {
                *node = value.clone();
            }
            fold(node);
        });
    }

    /// Keeps what was defined from a variable that now moves by a constant.
    fn follow(&mut self, stmt: &Stmt) -> Vec<(VarId, Expr)> {
        let Stmt::Assign(var, value) = stmt else { return Vec::new() };
        let moved = Update::of(stmt).filter(|it| it.op == Combiner::Add && it.operand.as_int().is_some());
        let Some(moved) = moved.filter(|_| value.ty().bytes() >= 4) else { return Vec::new() };
        let earlier = Expr::Var(*var, value.ty()) - moved.operand;
        let copies = self.definitions.iter().filter(|(_, definition)| is_copy(definition) && definition.mentions(*var));
        copies.map(|(&other, definition)| (other, definition.with_value(*var, &earlier))).collect()
    }
}

fn is_copy(value: &Expr) -> bool {
    matches!(value.uncast(), Expr::Const(_) | Expr::Var(..))
}

struct Propagator<'a> {
    vars: &'a mut Variables,
    assumptions: Vec<Assumption>,
}

impl Propagator<'_> {
    fn unwrapper<'s>(&'s mut self, context: &'s Context, source: Option<LoopId>) -> Unwrapper<'s> {
        Unwrapper { context, source, assumptions: &mut self.assumptions }
    }

    fn block(&mut self, block: &mut Block, known: &mut Known) {
        let last_uses = self.last_uses(block);
        for (stmt, used_last) in std::mem::take(block).into_iter().zip(last_uses) {
            let mut waiting = vec![stmt];
            while let Some(mut stmt) = waiting.pop() {
                if let Some(counted) = self.counted(&stmt, known).or_else(|| retest(&stmt, self.vars)) {
                    waiting.extend(counted.into_iter().rev());
                    continue;
                }
                self.stmt(&mut stmt, known);
                block.push(stmt);
            }
            used_last.iter().for_each(|var| _ = known.definitions.remove(var));
        }
    }

    /// For each statement of a long block, what no later one uses. Forgetting that keeps the time linear.
    fn last_uses(&self, block: &Block) -> Vec<VarSet> {
        let (mut seen, mut last_uses) = (VarSet::new(), vec![VarSet::new(); block.len()]);
        for (stmt, used_last) in block.iter().zip(&mut last_uses).rev().filter(|_| block.len() > LONG_BLOCK) {
            let used = mentioned(stmt.stmts()).into_iter().chain(extent_scalars(stmt.stmts(), self.vars));
            used_last.extend(used.filter(|&var| seen.insert(var)));
        }
        last_uses
    }

    fn stmt(&mut self, stmt: &mut Stmt, known: &mut Known) {
        let mut here = known.context.clone();
        if let Stmt::While { body, .. } = stmt {
            known.forget(body);
            here = here.repeating(body);
        }
        let mut definition = None;
        match stmt {
            Stmt::Declare(var) => self.extents(*var, known),
            Stmt::Store(access, _) => access.subscripts.iter_mut().for_each(|it| self.subscript(it, known, &here)),
            Stmt::For(counted) => {
                // A bound must not read what the body changes.
                known.forget(&counted.body);
                for bound in [&mut counted.start, &mut counted.limit, &mut counted.step] {
                    known.expand(bound, true);
                    self.unwrapper(&here, counted.source).secure_divisions(bound);
                }
            }
            Stmt::If(condition, then, _) => {
                // A ranking such as `if (d < best) best = d` has to keep one spelling of `d`.
                let updated = changed(then);
                known.expand(condition, !condition.reads(&|var| updated.contains(&var)));
            }
            _ => {}
        }
        for expr in stmt.exprs_mut() {
            known.expand(expr, false);
            self.expr(expr, known, &here);
        }
        if let Stmt::Assign(var, value) = stmt {
            let mut value = value.clone();
            known.expand(&mut value, true);
            let is_worthwhile = is_copy(&value) || (value.ty().is_integer() && value.node_count() <= MOST_NODES);
            definition = (is_worthwhile && !value.mentions(*var)).then_some((*var, value));
        }
        let followed = known.follow(stmt);
        if stmt.is_loop() {
            known.forget(stmt.stmts());
        }
        let source = if let Stmt::For(counted) = stmt { counted.source } else { known.source };
        for (context, inner) in known.context.in_blocks(stmt).into_iter().zip(stmt.blocks_mut()) {
            self.block(inner, &mut Known { definitions: known.definitions.clone(), context, source });
        }
        known.forget(stmt.stmts());
        known.definitions.extend(followed.into_iter().chain(definition));
        known.context.pass(stmt);
    }

    fn expr(&mut self, expr: &mut Expr, known: &Known, context: &Context) {
        let guards_load = expr.has_load();
        match expr {
            Expr::Load(access) => access.subscripts.iter_mut().for_each(|it| self.subscript(it, known, context)),
            Expr::Select(condition, a, b) if (a.has_load() || b.has_load()) && !condition.has_load() => {
                known.expand(condition, true)
            }
            Expr::Binary(BinaryOp::And | BinaryOp::Or, a, _) if guards_load && !a.has_load() => known.expand(a, true),
            Expr::Binary(op, ..) if op.is_comparison() => {
                unwrap::comparison(expr, context);
                self.unwrapper(context, known.source).secure_divisions(expr);
            }
            _ => {}
        }
        each_operand(expr, context, &mut |operand, context| self.expr(operand, known, context));
    }

    fn subscript(&mut self, subscript: &mut Expr, known: &Known, context: &Context) {
        known.expand(subscript, true);
        self.unwrapper(context, known.source).subscript(subscript);
    }

    fn extents(&mut self, array: VarId, known: &Known) {
        let mut extents = self.vars[array].extents.clone();
        for extent in &mut extents {
            let declared = extent.clone();
            self.subscript(extent, known, &known.context);
            if !known.context.is_given(extent) {
                // A local array may be longer than declared, and one size for all iterations can be reserved ahead.
                // Failing that it keeps its own variables, since others may change while it lives.
                let longest = known.context.greatest(&Poly::of(extent), 0).map(|extreme| extreme.bound);
                let longest = longest.filter(|it| known.context.is_given_poly(it));
                *extent = longest.map_or(declared, |longest| longest.to_expr(Type::I64));
            }
        }
        self.vars[array].extents = extents;
    }

    /// The statements that replace a `while` loop by a counted one with a counter of its own.
    fn counted(&mut self, stmt: &Stmt, known: &Known) -> Option<Block> {
        let Stmt::While { source, condition, body } = stmt else { return None };
        let mut repeating = known.clone();
        repeating.forget(body);
        let mut condition = condition.clone();
        repeating.expand(&mut condition, true);
        count_up_from_zero(&mut condition, body, &|var| known.definitions.get(&var).and_then(Expr::as_int) == Some(0));
        let Counted { mut header, other_tests, needs_sign } = recognize(*source, &condition, body)?;
        repeating.expand(&mut header.step, true);
        let (variable, ty) = (header.counter, header.start.ty());

        let mut before = Block::new();
        let changed = changed(body);
        header.start = known.definitions.get(&variable).unwrap_or(&header.start).clone();
        if header.start.reads(&|var| changed.contains(&var)) {
            let first = self.vars.scalar(format!("{}_first", self.vars[variable].name), ty);
            before.push(Stmt::Assign(first, std::mem::replace(&mut header.start, self.vars.read(first))));
        }
        if needs_sign && (header.descending || !known.context.implies(&Poly::of(&header.start))) {
            return None;
        }
        let assumed = self.assumptions.len();
        let Some(mut header) =
            self.without_wrapping(header, &known.context, !escapes(body).is_empty() || !other_tests.is_true())
        else {
            self.assumptions.truncate(assumed);
            return None;
        };
        header.counter = self.vars.scalar(self.vars[variable].name.clone(), header.start.ty());

        let label = self.vars.label();
        let first = Stmt::Assign(variable, header.counter_value().cast(ty));
        let stop = Stmt::when(!other_tests.clone(), vec![Stmt::Exit(label)]);
        let last = Stmt::Assign(variable, header.counter_after(finished_trips(&header, body)).cast(ty));
        let replacement = vec![header.around([vec![first], stop, body.clone()].concat()).into(), last];
        Some([before, if other_tests.is_true() { replacement } else { vec![Stmt::Scope(label, replacement)] }].concat())
    }

    /// The header in signed terms, once it is sure that the step is positive and that the counter does not wrap.
    fn without_wrapping(&mut self, mut header: For, context: &Context, has_exits: bool) -> Option<For> {
        let ty = header.start.ty();
        let overflows = ty.is_signed_integer() && ty.bytes() >= 4;
        let is_simple = header.step.as_int() == Some(1) && !header.inclusive && ty.holds(header.limit.ty());
        let mut unwrapper = self.unwrapper(context, header.source);
        match [&header.start, &header.limit, &header.step].map(|bound| unwrapper.bound(bound)) {
            [Some(start), Some(limit), Some(step)] => {
                let counter_type = if ty.promoted() == Type::I32 { Type::I32 } else { Type::I64 };
                (header.start, header.limit, header.step) = (start.cast(counter_type), limit, step);
            }
            _ => {
                return (header.step.as_int() == Some(1) && (is_simple || (overflows && !has_exits))).then_some(header);
            }
        }
        let entered = context.assuming(&header.is_entered());
        let mut unwrapper = self.unwrapper(&entered, header.source);
        let step = Poly::of(&header.step);
        // Without an exit, a loop that does not advance never ends.
        let advances =
            unwrapper.secure(&(step.clone() - 1), has_exits, "the step must be positive") || (overflows && !has_exits);
        let farthest = Poly::of(&header.limit) + (step - i128::from(!header.inclusive)) * header.direction();
        (advances && (overflows || is_simple || unwrapper.secure_fit(&farthest, ty, true))).then_some(header)
    }
}
