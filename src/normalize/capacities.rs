//! Turns an append that stops when its list is full into one that goes on and appends nothing more.
//!
//! The two differ in nothing else when the append is all that the nest does.

use super::Assumption;
use crate::analysis::context::Context;
use crate::analysis::effects::{
    VarSet, always_escapes, changed, changed_outside, declared, escapes, may_fault, mentioned,
};
use crate::analysis::update::Update;
use crate::ir::{BinaryOp, Block, Combiner, Expr, For, Label, Stmt, Variables, Visit, remove};

/// Returns whether it found any.
pub fn go_on_when_full(
    block: &mut Block,
    context: &Context,
    vars: &mut Variables,
    assumptions: &mut Vec<Assumption>,
) -> bool {
    Rewriter { context, vars, assumptions }.block(&[], block, None)
}

struct Rewriter<'a> {
    context: &'a Context,
    vars: &'a mut Variables,
    assumptions: &'a mut Vec<Assumption>,
}

impl Rewriter<'_> {
    /// The statements `outside` come just before the block, and its end leads to the label `end`.
    fn block(&mut self, outside: &[Stmt], block: &mut Block, end: Option<Label>) -> bool {
        let (mut found, length) = (false, block.len());
        for (at, mut stmt) in std::mem::take(block).into_iter().enumerate() {
            let earlier = if block.is_empty() { outside } else { block.as_slice() };
            let replacement = self.replacement(&stmt, earlier, end.filter(|_| at + 1 == length));
            found |= match &mut stmt {
                _ if replacement.is_some() => true,
                Stmt::Scope(label, body) => self.block(earlier, body, Some(*label)),
                _ => stmt.blocks_mut().fold(false, |found, inner| found | self.block(&[], inner, None)),
            };
            block.extend(replacement.unwrap_or(vec![stmt]));
        }
        found
    }

    fn replacement(&mut self, stmt: &Stmt, earlier: &[Stmt], end: Option<Label>) -> Option<Block> {
        let Stmt::For(counted) = stmt else { return None };
        let mut append = Append::of(counted)?;
        let start = append.constant_start(earlier);
        append.guarded(start, end, self.vars).or_else(|| {
            let condition = !Expr::binary(append.op, Expr::int(append.limit.ty(), start?), append.limit.clone());
            (self.context.is_given(&condition) && append.move_stop_to_front()).then_some(())?;
            let guarded = append.guarded(start, end, self.vars)?;
            self.assumptions.push(Assumption {
                source: counted.source,
                condition,
                meaning: "the list must start with room",
                is_vital: false,
            });
            Some(guarded)
        })
    }
}

/// A nest that stops when `counter op limit`.
struct Append {
    nest: For,
    /// What the nest changes.
    results: VarSet,
    /// The `if`s that stop it, which share their condition.
    stops: Vec<(Expr, Block)>,
    /// The counter as the condition converts it.
    counter: Expr,
    op: BinaryOp,
    limit: Expr,
}

impl Append {
    fn of(counted: &For) -> Option<Self> {
        (!escapes(&counted.body).is_empty()).then_some(())?;
        let (mut nest, results, mut stops) = (counted.clone(), changed_outside(&counted.body), Vec::new());
        lift_stops(&mut nest.body, &results);
        nest.body.walk(&mut |stmt| {
            stops.extend(as_stop(stmt, &results).map(|(test, branch)| (test.clone(), branch.clone())))
        });
        let Expr::Binary(op, a, b) = stops.first()?.0.clone() else { return None };
        let varying = changed(&[nest.clone().into()]);
        let (op, counter, limit) =
            if b.reads(&|var| varying.contains(&var)) { (op.mirrored(), *b, *a) } else { (op, *a, *b) };
        let place = counter.uncast();
        let is_place = place.variable().is_some() && place.operands().all(|subscript| subscript.as_int().is_some());
        let is_fixed = !limit.has_load() && !may_fault(&limit) && !limit.reads(&|var| varying.contains(&var));
        let is_alike = stops.iter().all(|(test, _)| *test == stops[0].0);
        (is_place
            && place.ty().is_integer()
            && place.ty().bytes() >= 4
            && limit.ty().is_integer()
            && is_fixed
            && is_alike)
            .then_some(Self { nest, results, stops, counter, op, limit })
    }

    fn is_stop(&self, stmt: &Stmt) -> bool {
        as_stop(stmt, &self.results).is_some()
    }

    fn increments(&self, stmt: &Stmt) -> bool {
        stmt.as_write().is_some_and(|(place, _)| place == *self.counter.uncast())
            && Update::of(stmt).is_some_and(|it| it.op == Combiner::Add && it.operand.as_int() == Some(1))
    }

    fn constant_start(&self, earlier: &[Stmt]) -> Option<i128> {
        let place = self.counter.uncast();
        let latest = earlier.iter().rev().find(|stmt| changed(stmt.stmts()).iter().any(|&var| place.mentions(var)))?;
        let (_, value) = latest.as_write().filter(|(written, _)| written == place)?;
        value.as_int().filter(|&value| value < i32::MAX.into())
    }

    /// Moves a lone stop that ends a loop's body to its start. That matters only if the list starts full.
    fn move_stop_to_front(&mut self) -> bool {
        let (mut nest, mut is_moved) = (Stmt::from(self.nest.clone()), false);
        nest.rewrite(&mut |stmt| {
            if let Stmt::For(counted) = stmt
                && counted.body.last().is_some_and(|last| self.is_stop(last))
            {
                counted.body.rotate_right(1);
                is_moved = true;
            }
        });
        self.nest.body = nest.blocks().flatten().cloned().collect();
        is_moved && self.stops.len() == 1
    }

    /// The statements that replace the nest.
    fn guarded(&self, start: Option<i128>, end: Option<Label>, vars: &mut Variables) -> Option<Block> {
        let mut stripped = self.nest.clone();
        remove(&mut stripped.body, &|stmt| self.is_stop(stmt));
        let mut writes = 0;
        stripped.body.walk(&mut |stmt| writes += usize::from(stmt.target() == self.counter.uncast().variable()));
        (writes == 1 && escapes(&stripped.body).is_empty()).then_some(())?;
        let stops_after = self.stops_after(&self.nest.body, false)?;

        let (outside, branch) = (escapes(&self.nest.body), &self.stops[0].1);
        let only_leaves = |(_, branch): &(Expr, Block)| matches!(branch[..], [Stmt::Exit(it)] if Some(it) == end || !outside.contains(&it));
        let can_follow = self.stops.len() == 1
            && escapes(branch).is_subset(&outside)
            && mentioned(branch).is_disjoint(&(&declared(&[self.nest.clone().into()]) - &declared(branch)));
        (if stops_after { can_follow } else { self.stops.iter().all(only_leaves) }).then_some(())?;

        let (op, capacity) = self.capacity(stops_after, start)?;
        let var = vars.scalar("capacity", capacity.ty());
        let has_room = Expr::binary(op, self.counter.clone(), vars.read(var));
        self.guard_innermost(&mut stripped, &has_room);
        let then = Stmt::when((!has_room).and(Expr::bool(stops_after)), branch.clone());
        Some([vec![Stmt::Assign(var, capacity), stripped.into()], then].concat())
    }

    /// Whether the nest stops right after an append, as opposed to before it. `None` if it has other effects.
    fn stops_after(&self, block: &Block, mut is_tested: bool) -> Option<bool> {
        let touches = |stmt: &Stmt| {
            let mut rest = vec![stmt.clone()];
            remove(&mut rest, &|inner| self.is_stop(inner));
            !mentioned(&rest).is_disjoint(&self.results)
        };
        let at = block.iter().position(touches)?;
        is_tested |= block[..at].iter().any(|stmt| self.is_stop(stmt));
        if block.iter().any(|stmt| self.increments(stmt)) {
            let stops_after = self.is_stop(block.last()?);
            let append = &block[at..block.len() - usize::from(stops_after)];
            let is_whole = !append.any(&|stmt| self.is_stop(stmt)) && escapes(append).is_empty();
            return (is_whole && (stops_after || is_tested)).then_some(stops_after);
        }
        let holder = &block[at];
        let is_own = |stmt: &Stmt| stmt.exprs().any(|expr| expr.reads(&|var| self.results.contains(&var)));
        // What lies outside the innermost loop now runs past the stop.
        let is_outer = holder.any(&|stmt| stmt.is_loop() && stmt.any(&|it| self.increments(it)));
        let is_risky =
            |stmt: &Stmt| matches!(stmt, Stmt::While { .. }) || stmt.exprs().any(|it| it.has_load() || may_fault(it));
        let others = || block.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, stmt)| stmt);
        let runs_risk =
            is_outer && (is_risky(holder) || others().any(|stmt| !self.is_stop(stmt) && stmt.any(&is_risky)));
        let mut inner = holder.blocks().filter(|inner| inner.iter().any(touches));
        match (inner.next(), inner.next()) {
            _ if matches!(holder, Stmt::While { .. }) || is_own(holder) || others().any(touches) || runs_risk => None,
            (Some(inner), None) => self.stops_after(inner, is_tested && !holder.is_loop()),
            _ => None,
        }
    }

    /// The comparison and the value with which the counter has room, computed before the nest.
    fn capacity(&self, stops_after: bool, start: Option<i128>) -> Option<(BinaryOp, Expr)> {
        let (place, limit, ty) = (self.counter.uncast(), self.limit.clone(), self.limit.ty());
        // An unsigned counter that starts at its greatest value would wrap.
        let start = match start {
            Some(value) => Some(Expr::int(ty, value)),
            None => place.ty().is_signed_integer().then(|| self.counter.clone()),
        };
        let never = Expr::int(ty, ty.range().1);
        Some(match (self.op, stops_after) {
            (BinaryOp::Ge, false) => (BinaryOp::Lt, limit),
            (BinaryOp::Gt, false) => (BinaryOp::Le, limit),
            (BinaryOp::Eq, false) => (BinaryOp::Lt, start?.at_most(&limit).select(limit, never)),
            (BinaryOp::Ge, true) => (BinaryOp::Lt, limit.greatest(start? + 1)),
            (BinaryOp::Gt, true) => (BinaryOp::Le, limit.greatest(start?)),
            (BinaryOp::Eq, true) => (BinaryOp::Lt, start?.below(&limit).select(limit, never)),
            _ => return None,
        })
    }

    fn guard_innermost(&self, nest: &mut For, has_room: &Expr) {
        let (mut stmt, mut is_done) = (Stmt::from(nest.clone()), false);
        stmt.rewrite(&mut |inner| {
            if let Stmt::For(counted) = inner
                && !is_done
                && counted.body.any(&|stmt| self.increments(stmt))
            {
                counted.body = Stmt::when(has_room.clone(), std::mem::take(&mut counted.body));
                is_done = true;
            }
        });
        nest.body = stmt.blocks().flatten().cloned().collect();
    }
}

fn as_stop<'a>(stmt: &'a Stmt, results: &VarSet) -> Option<(&'a Expr, &'a Block)> {
    let Stmt::If(test, branch, otherwise) = stmt else { return None };
    (otherwise.is_empty() && always_escapes(branch) && test.reads(&|var| results.contains(&var)))
        .then_some((test, branch))
}

/// Rewrites `if (has_room) append; else break;` and its mirror image as a stop in front of the append.
fn lift_stops(block: &mut Block, results: &VarSet) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| lift_stops(inner, results));
        match stmt {
            Stmt::If(test, then, otherwise)
                if test.reads(&|var| results.contains(&var)) && always_escapes(&then) != always_escapes(&otherwise) =>
            {
                let (test, stop, rest) =
                    if always_escapes(&then) { (test, then, otherwise) } else { (!test, otherwise, then) };
                block.push(Stmt::If(test, stop, Block::new()));
                block.extend(rest);
            }
            _ => block.push(stmt),
        }
    }
}
