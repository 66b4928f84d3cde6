//! Proves that a counter gives each iteration its own stretch of an array.
//!
//! If the counter only ever moves one way, an iteration owns the positions between its first and its last value. An
//! access stays there when its offset from the counter is covered by the steps that surely come before and after it.

use super::context::Context;
use super::effects::{changed, escapes};
use super::poly::Poly;
use super::survey::{each_stmt, survey};
use super::update::Update;
use crate::ir::{Combiner, Expr, For, Stmt, Type, VarId, Visit};

/// An access, with the counter's least movement before and after it in the iteration.
struct Claim {
    subscripts: Vec<Poly>,
    before: Poly,
    after: Poly,
    context: Context,
}

pub fn places_output(counted: &For, outside: &Context, counter: &Expr, array: VarId) -> bool {
    let inside = outside.inside(counted);
    let Some(direction) = direction(&counted.body, &inside, counter) else { return false };
    let mut claims = Vec::new();
    Collector { counter, array, claims: &mut claims }.block(&counted.body, &inside, &Poly::default(), &Poly::default());
    let varying = changed(&counted.body);
    let varies = |var| var == counted.counter || varying.contains(&var);
    // Subscripts are signed.
    let position = if counter.ty() == Type::U64 { counter.widened() } else { counter.clone() };
    let owns_dimension = |dimension: usize| {
        let parts: Option<Vec<_>> =
            claims.iter().map(|claim| claim.subscripts[dimension].linear_in(&position)).collect();
        let Some(parts @ [(scale, first), ..]) = parts.as_deref() else { return false };
        let fixed = first.filtered(|factors, _| !factors.iter().any(|atom| atom.reads(&varies)));
        let bases = [
            fixed.clone() - fixed.constant_term(),
            fixed.clone(),
            fixed.clone() + scale.clone(),
            fixed - scale.clone(),
        ];
        let holds = |base: &Poly| {
            claims.iter().zip(parts).all(|(claim, (own_scale, offset))| {
                let (below, above) =
                    if direction > 0 { (&claim.before, &claim.after) } else { (&claim.after, &claim.before) };
                let reach = |moved: &Poly| moved.clone() * direction * scale.clone();
                let offset = offset.clone() - base.clone();
                let margins = [scale.clone() - 1, offset.clone() + reach(below), reach(above) - 1 - offset];
                own_scale == scale && margins.iter().all(|margin| claim.context.implies(margin))
            })
        };
        !scale.reads(&varies) && bases.iter().any(holds)
    };
    counter.ty().bytes() >= 4 && claims.first().is_some_and(|claim| (0..claim.subscripts.len()).any(owns_dimension))
}

fn movement(stmt: &Stmt, counter: &Expr) -> Option<Poly> {
    let update = Update::of(stmt).filter(|update| stmt.target() == counter.variable() && update.op == Combiner::Add)?;
    // An unsigned counter falls by adding a huge constant.
    let constant = update
        .operand
        .as_int()
        .map(|value| if counter.ty().bytes() == 4 { (value as i32).into() } else { (value as i64).into() });
    let amount = match &update.operand {
        Expr::Cast(Type::U64, signed) if signed.ty().is_signed_integer() => signed,
        amount => amount,
    };
    Some(constant.map_or_else(|| Poly::of(amount), Poly::constant))
}

fn direction(body: &[Stmt], context: &Context, counter: &Expr) -> Option<i128> {
    let mut possible = vec![1, -1];
    each_stmt(&mut body.to_vec(), context, &mut |stmt, context| {
        if stmt.target() == counter.variable() {
            let moved = movement(stmt, counter);
            possible
                .retain(|&sign| moved.as_ref().is_some_and(|moved| context.is_not_negative(&(moved.clone() * sign))));
        }
    });
    possible.first().copied()
}

struct Collector<'a> {
    counter: &'a Expr,
    array: VarId,
    claims: &'a mut Vec<Claim>,
}

impl Collector<'_> {
    fn block(&mut self, block: &[Stmt], context: &Context, before: &Poly, after: &Poly) {
        let mut context = context.clone();
        for (at, stmt) in block.iter().enumerate() {
            let stays = |amount: &Poly, between: &[Stmt]| {
                let changed = changed(between);
                !amount.reads(&|var| changed.contains(&var))
            };
            let leaves = (at..block.len()).find(|&later| !escapes(block[later].stmts()).is_empty());
            let moves =
                block.iter().enumerate().filter_map(|(other, stmt)| Some((other, movement(stmt, self.counter)?)));
            let (earlier, later): (Vec<_>, Vec<_>) =
                moves.chain([(block.len(), after.clone())]).partition(|&(other, _)| other < at);
            let before = (earlier.into_iter().chain([(0, before.clone())]))
                .filter(|(other, amount)| stays(amount, &block[*other..=at]))
                .fold(Poly::default(), |sum, (_, amount)| sum + amount);
            let after = (later.into_iter())
                .filter(|(other, amount)| leaves.is_none_or(|exit| *other < exit) && stays(amount, &block[at..*other]))
                .fold(Poly::default(), |sum, (_, amount)| sum + amount);

            let mut own = stmt.clone();
            own.blocks_mut().for_each(Vec::clear);
            let here = if let Stmt::While { body, .. } = stmt { context.repeating(body) } else { context.clone() };
            self.claims.extend(survey(own.stmts(), &here, &|access| access.array == self.array).into_iter().map(
                |at| {
                    let subscripts = at.access.subscripts.iter().map(Poly::of).collect();
                    Claim { subscripts, before: before.clone(), after: after.clone(), context: at.context }
                },
            ));
            for (inside, inner) in context.in_blocks(stmt).iter().zip(stmt.blocks()) {
                self.block(inner, inside, &before, &after);
            }
            context.pass(stmt);
        }
    }
}
