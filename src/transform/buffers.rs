//! Lets a time loop's arrays alternate between two buffers, so that each step is one pass and nothing is copied back.
//!
//! Elements that the pass does not store are kept equal in both. After an odd number of steps the result is copied once.

use super::compose::{Freedom, Pass};
use super::nests::{Nest, at_least_zero, index_expr};
use super::story::listed;
use super::{Edit, Transformer};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, declared, escapes, mentioned};
use crate::analysis::poly::Poly;
use crate::analysis::verdict::classify;
use crate::ir::{Access, Block, Expr, For, Stmt, Storage, Type, Unroll, VarId, Variable, Variables, Visit, rename};
use crate::nest::filled;
use crate::normalize::{expr_with_counters, structure};
use crate::select::layout::for_each_access;
use std::collections::BTreeMap;

impl Transformer<'_> {
    /// The statement is a sequential loop, or the scope that one breaks out of.
    pub(super) fn double_buffer(&mut self, block: &[Stmt], at: usize, context: &Context) -> Option<Edit> {
        let whole = block.get(at).filter(|it| escapes(it.stmts()).is_empty())?;
        let (around, place) = match whole {
            Stmt::Scope(_, inner) => (&inner[..], inner.iter().position(Stmt::is_loop)?),
            _ => (whole.stmts(), 0),
        };
        let steps =
            Some(&around[place]).filter(|it| it.is_loop() && (whole.is_loop() || !escapes(it.stmts()).is_empty()))?;
        let body = steps.blocks().next().filter(|it| it.iter().filter(|it| it.is_loop()).count() > 1)?;
        let is_last = match steps {
            Stmt::For(counted) if classify(counted, context, self.vars, false).is_ok() => return None,
            Stmt::For(counted) if escapes(body).is_empty() => Some(!counted.admits(Expr::binary(
                counted.stepping(),
                counted.counter_value().widened(),
                counted.step.widened(),
            ))),
            _ => None,
        };
        let mut outside: Block =
            around.iter().enumerate().filter(|(it, _)| *it != place).map(|(_, it)| it.clone()).collect();
        outside.push(filled(steps, [Block::new()]));
        let (tied, mut tested) = (&mentioned(&outside) | &declared(body), VarSet::new());
        for_each_access(&mut body.clone(), &mut |access| {
            tested.extend((access.site.checked != 0).then_some(access.array))
        });
        let is_movable = |array: &VarId| {
            let is_open = matches!(self.vars[*array].extents.first(), Some(Expr::Length(_)));
            !tied.contains(array) && !(is_open && (tested.contains(array) || self.bounds.open_ended.contains(array)))
        };
        let movable: VarSet = changed(body).into_iter().filter(is_movable).collect();
        let inside = context.in_blocks(steps).pop()?.repeating(body);
        let freedom = Freedom { can_alternate: &|array| movable.contains(&array), is_last, loop_body: body };
        let mut pass = (0..body.len()).find_map(|first| self.compose(body, first, &inside, &freedom))?;

        let [mut earlier, mut later] =
            [[&body[..pass.range.start], &pass.before].concat(), body[pass.range.end..].to_vec()];
        let twins: BTreeMap<_, _> =
            pass.old.keys().map(|&array| Some((array, self.twin(array)?))).collect::<Option<_>>()?;
        let mut opening: Block = twins.values().copied().map(Stmt::Declare).collect();
        let mut copies: Vec<Nest> = Vec::new();
        for (&array, &twin) in &twins {
            let loops = self.loops_over(twin);
            let alike =
                copies.iter().position(|it| it.loops.iter().map(|it| &it.limit).eq(loops.iter().map(|it| &it.limit)));
            let at = alike.unwrap_or(copies.len());
            copies.extend(alike.is_none().then_some(Nest { loops, body: Block::new() }));
            let rest = self.copy_of_the_rest(&pass, [array, twin], &copies[at], context);
            for stmts in [&mut earlier, &mut later].into_iter().filter(|_| !rest.is_empty()) {
                self.write_through(stmts, [array, twin], pass.nest.loops.len(), &inside)?;
            }
            copies[at].body.extend(rest);
        }
        opening.extend(copies.iter().filter(|it| !it.body.is_empty()).flat_map(Nest::to_block));
        let is_odd = self.vars.scalar("is_odd", Type::Bool);
        let body = alternating([earlier, later], &pass, &twins, is_odd, self.vars);
        let mut around = around.to_vec();
        around[place] = filled(steps, [body]);
        let whole = if whole.is_loop() { around } else { vec![filled(whole, [around])] };
        let closing = Stmt::when(self.vars.read(is_odd), copy_back(&pass, &twins));
        if !twins.is_empty() {
            let names = listed(twins.keys().map(|&it| format!("`{}`", self.vars[it].name)));
            pass.story.tell(format!(
                "line {}: each step reads one buffer of {names} and writes another, and they swap",
                self.line(steps)
            ));
            opening.extend([Stmt::Declare(is_odd), Stmt::Assign(is_odd, Expr::bool(false))]);
        }
        let closing = if twins.is_empty() { Block::new() } else { closing };
        Some(Edit { range: at..at + 1, with: [opening, whole, closing].concat(), story: pass.story })
    }

    fn twin(&mut self, array: VarId) -> Option<VarId> {
        let own = &self.vars[array];
        let mut twin = Variable { storage: Storage::Local, ..own.clone() };
        if matches!(twin.extents[0], Expr::Length(_)) {
            twin.extents[0] = self.bounds.needed_lengths.get(&array)?.clone().cast(Type::I64);
        }
        Some(self.vars.add(twin))
    }

    fn loops_over(&mut self, array: VarId) -> Vec<For> {
        let extents = self.vars[array].extents.clone();
        let each = |(extent, name): (Expr, &str)| {
            let limit = index_expr(&Poly::of(&extent));
            let (counter, start) = (self.vars.scalar(name, limit.ty()), Expr::int(limit.ty(), 0));
            let (step, descending, inclusive, unroll, body) =
                (Expr::i32(1), false, false, Unroll::Default, Block::new());
            For { source: None, counter, start, limit, step, descending, inclusive, unroll, body }
        };
        extents.into_iter().zip(["i", "j", "k", "l"].into_iter().cycle()).map(each).collect()
    }

    /// What gives the twin the nest's element, unless the pass stores that.
    fn copy_of_the_rest(&self, pass: &Pass, [array, twin]: [VarId; 2], nest: &Nest, context: &Context) -> Block {
        let subscripts: Vec<_> = nest.loops.iter().map(For::counter_value).collect();
        let (mut place, mut has_rows) = (subscripts.clone(), Expr::bool(true));
        for length in pass.shapes.0.get(&array).into_iter().flatten().rev().map(|it| it.to_expr(Type::I64)) {
            let outer = place[0].clone().cast(Type::I64);
            place.splice(..1, [&outer / &length, outer % &length]);
            has_rows = has_rows.and(length.above(0));
        }
        let (own, inside) = (pass.stores.iter().filter(|(element, _)| element.array == array), nest.inside(context));
        let unproved = |test: Expr| Expr::all(test.conjuncts().into_iter().filter(|it| !inside.proves(it)).cloned());
        let is_stored =
            Expr::any_of(own.map(|(element, condition)| unproved(is_stored_at(pass, element, condition, &place))));
        if inside.proves(&has_rows.clone().and(&is_stored)) {
            return Block::new();
        }
        let value = Expr::Load(self.vars.element(array, subscripts.clone()));
        Stmt::when(!has_rows.and(is_stored), vec![Stmt::Store(self.vars.element(twin, subscripts), value)])
    }

    /// Has the thin nests that write the array write its twin too.
    fn write_through(
        &mut self,
        stmts: &mut Block,
        [array, twin]: [VarId; 2],
        depth: usize,
        context: &Context,
    ) -> Option<()> {
        for stmt in stmts.iter_mut().filter(|it| changed(it.stmts()).contains(&array)) {
            stmt.rewrite(&mut |inner| {
                if let Stmt::Store(cell, value) = inner.clone()
                    && cell.array == array
                {
                    let (scalar, label) =
                        (self.vars.scalar(format!("{}_new", self.vars[array].name), cell.ty), self.vars.label());
                    let stores = [twin, array]
                        .map(|array| Stmt::Store(Access { array, ..cell.clone() }, self.vars.read(scalar)));
                    *inner = Stmt::Scope(
                        label,
                        [Stmt::Declare(scalar), Stmt::Assign(scalar, value)].into_iter().chain(stores).collect(),
                    );
                }
            });
        }
        structure(stmts);
        let is_thin = |stmt: &Stmt| {
            let nest = Nest::of(stmt);
            nest.loops.len() < depth
                && !nest.body.any(&Stmt::is_loop)
                && self.spreading_guards(&nest, context).is_some_and(|it| it.is_empty())
        };
        stmts.iter().filter(|it| changed(it.stmts()).contains(&array)).all(is_thin).then_some(())
    }
}

/// Whether some iteration of the pass stores the element at this place through `element`.
fn is_stored_at(pass: &Pass, element: &Access, condition: &Expr, place: &[Expr]) -> Expr {
    let (mut tests, mut values) = (Vec::new(), Vec::new());
    for (stored, wanted) in element.subscripts.iter().map(Poly::of).zip(place.iter().map(Poly::of)) {
        match pass.nest.loops.iter().find(|it| stored.mentions(it.counter)) {
            Some(counted) => {
                let value = wanted - (stored - Poly::of(&counted.counter_value()));
                let moved = value.clone() - Poly::of(&counted.start);
                tests.extend([moved.clone(), Poly::span(counted) - 1 - moved].iter().map(at_least_zero));
                values.push((counted.counter, value));
            }
            None => tests.push(index_expr(&wanted).cast(Type::I64).equals(stored.to_expr(Type::I64))),
        }
    }
    Expr::all(tests).and(expr_with_counters(condition, &values))
}

/// A step for each of the two states. Only the statements that touch the buffers are written twice.
fn alternating(
    [earlier, later]: [Block; 2],
    pass: &Pass,
    twins: &BTreeMap<VarId, VarId>,
    is_odd: VarId,
    vars: &Variables,
) -> Block {
    if twins.is_empty() {
        return [earlier, pass.nest.to_block(), later].concat();
    }
    let touches = |stmt: &Stmt| mentioned(stmt.stmts()).iter().any(|it| twins.contains_key(it));
    let (head, earlier) = earlier.split_at(earlier.iter().position(touches).unwrap_or(earlier.len()));
    // An array that the step sizes cannot be declared in front of it, so each state has its own.
    let rest = [earlier, &later].concat();
    let assigned = changed(&rest);
    let is_sized = |array: &VarId| vars[*array].is_sized_by(&|var| assigned.contains(&var));
    let sized: VarSet = rest.iter().filter_map(Stmt::declares).filter(is_sized).collect();
    let is_repeated = |stmt: &Stmt| touches(stmt) || !mentioned(stmt.stmts()).is_disjoint(&sized);
    let (later, tail) = later.split_at(later.iter().rposition(is_repeated).map_or(0, |at| at + 1));
    let other =
        |var| twins.iter().find_map(|(&a, &b)| if var == a { Some(b) } else { (var == b).then_some(a) }).unwrap_or(var);
    let (mut nest, mut later) = (pass.nest.to_block(), later.to_vec());
    rename(&mut nest, &|var| {
        pass.old.iter().find(|(_, it)| **it == var).map_or_else(|| other(var), |(array, _)| *array)
    });
    rename(&mut later, &other);
    let step = |is_odd_after| [earlier, &nest, &[Stmt::Assign(is_odd, Expr::bool(is_odd_after))], &later].concat();
    let is_shared = |stmt: &Stmt| stmt.declares().is_some_and(|var| !sized.contains(&var));
    let ((declarations, even), (_, mut odd)): ((Block, Block), (Block, Block)) =
        (step(true).into_iter().partition(is_shared), step(false).into_iter().partition(is_shared));
    rename(&mut odd, &other);
    [head, &declarations, &[Stmt::If(Expr::Var(is_odd, Type::Bool), odd, even)], tail].concat()
}

fn copy_back(pass: &Pass, twins: &BTreeMap<VarId, VarId>) -> Block {
    let mut body = Block::new();
    for (element, condition) in &pass.stores {
        if let Some(&array) = twins.get(&element.array) {
            let value = Expr::Load(Access { array, ..element.clone() });
            body.extend(Stmt::when(condition.clone(), vec![Stmt::Store(element.clone(), value)]));
        }
    }
    pass.shapes.undo(&mut body, &|var| twins.iter().find(|(_, it)| **it == var).map_or(var, |(array, _)| *array));
    Nest { loops: pass.nest.loops.iter().map(|it| For { source: None, ..it.header() }).collect(), body }.to_block()
}
