//! Walks a loop whose bounds are data, with the loads of several iterations in flight.
//!
//! Such a loop's subscripts are tested, and often loaded themselves. So each load is made for all of a round's
//! iterations before the next one, which may depend on it.

use super::Builder;
use super::inputs::Staged;
use super::reductions::{Reductions, marked};
use crate::analysis::effects::{VarSet, changed, declared, escapes, may_fault};
use crate::ir::{Block, Expr, For, Intrinsic, Stmt, Type, Unroll, Variables, Visit};
use crate::nest::footprint::{distinct, is_in_memory, traffic};

/// More loads than this in one iteration keep the memory busy without any unrolling.
const MOST_STAGED: usize = 8;

/// Some of a loop's iterations, dealt to the lanes of a group.
pub struct Dealt<'a> {
    pub counted: &'a For,
    pub body: &'a [Stmt],
    pub reductions: &'a Reductions,
    /// The number of the first iteration and of the one after the last, as `I64`s.
    pub numbers: [Expr; 2],
    pub lane: &'a Expr,
    pub lanes: &'a Expr,
    pub unroll: u32,
}

/// How many iterations of a thread's own loop have their loads in flight together.
pub const LONE_SLOTS: u32 = 6;

/// How many iterations a lane has in flight. Lanes that share a row can skip half of them together.
pub fn slots_for(body: &[Stmt], lanes: &Expr, vars: &Variables) -> u32 {
    let bytes: u32 = distinct(traffic(body, vars)).iter().map(|it| it.bytes().max(4)).sum();
    match lanes.as_int() {
        Some(1) => LONE_SLOTS,
        Some(_) if bytes <= 12 => 8,
        _ => 4,
    }
}

pub fn walk_gathering(builder: &mut Builder, dealt: Dealt) -> Block {
    let Dealt { counted, body, reductions, numbers: [from, to], lane, lanes, unroll } = dealt;
    let mut block = Block::new();
    let counted = For { start: builder.define(&mut block, "start", counted.start.clone()), ..counted.header() };
    let end = builder.define(&mut block, "end", to);
    let range = [from + lane.clone().cast(Type::I64), end.clone(), lanes * unroll];
    block.extend(builder.repeat("item", range, Unroll::By(1), |builder, item| {
        let (mut round, slot) = (Block::new(), builder.vars.scalar("slot", Type::I32));
        let left = builder.define(&mut round, "left", (&end - &item).least(i32::MAX).cast(Type::I32));
        let first = builder.define(&mut round, "first", counted.counter_after(item.clone()));
        let (at, from_first) = (builder.vars.read(slot), For { start: first, ..counted.header() });
        let ahead = &at * lanes;
        let each_slot = |[from, to]: [u32; 2], ahead: &Expr, stmts: Block| {
            let counter = Stmt::Assign(counted.counter, from_first.counter_after(ahead.clone()));
            Stmt::counted(slot, [from, to, 1].map(Expr::i32), Unroll::Full, [vec![counter], stmts].concat())
        };
        let body = marked(builder, reductions, body, &(item + ahead.clone().cast(Type::I64)));
        let Staged { loads, body, .. } = stage_gathers(builder, &body, unroll, &at);
        // Slots past the end load for the last iteration again, which needs no branch.
        let existing = ahead.clone().least(&left - 1);
        let half = if unroll >= 8 { unroll / 2 } else { unroll };
        let is_walked = |load: &Stmt| load.exprs().any(|it| it.mentions(counted.counter));
        let leaves_caches = lanes.as_int() != Some(1) && !loads.iter().all(is_walked);
        for load in loads {
            let loading = if leaves_caches && is_walked(&load) { used_once(&load) } else { vec![load.clone()] };
            round.push(each_slot([0, half], &existing, loading.clone()));
            // Short rows skip the second half.
            if let Some((register, _)) = load.as_write().filter(|_| half < unroll) {
                let unset = Stmt::write(register.clone(), Expr::i32(0).cast(register.ty()));
                let [load, unset] = [loading, vec![unset]].map(|it| vec![each_slot([half, unroll], &existing, it)]);
                round.push(Stmt::If((lanes * half).below(&left), load, unset));
            }
        }
        round.push(each_slot([0, unroll], &existing, Stmt::when(ahead.below(&left), body)));
        round
    }));
    block
}

/// The load with a hint that the caches should rather keep what is gathered.
fn used_once(load: &Stmt) -> Block {
    let Stmt::Store(register, Expr::Load(element)) = load else { return vec![load.clone()] };
    let arguments = [Expr::Address(register.clone()), Expr::Address(element.clone()), Expr::bool(true)];
    vec![
        Stmt::Store(register.clone(), Expr::i32(0).cast(register.ty)),
        Stmt::effect(Intrinsic::LoadVector(1), arguments),
    ]
}

/// Moves the loads that every iteration makes from arrays that none changes into element `at` of new register arrays.
/// Each load is one statement, which may read the registers of those before it.
pub fn stage_gathers(builder: &mut Builder, body: &[Stmt], slots: u32, at: &Expr) -> Staged {
    let mut stager = Stager { builder, varying: changed(body), slots, at, staged: Vec::new() };
    let (private, mut body) = (declared(body), body.to_vec());
    for place in 0..body.len() {
        let (stmt, later) = body[place..].split_first_mut().expect("the place is in the body");
        if !stmt.is_loop() {
            stmt.exprs_mut().for_each(|expr| stager.stage(expr));
        }
        if let Stmt::Assign(var, value) = &*stmt
            && private.contains(var)
            && value.ty().is_integer()
            && value.node_count() < 16
            && stager.is_ready(value)
            && !changed(later).contains(var)
        {
            later.rewrite_exprs(&mut |node| {
                if matches!(node, Expr::Var(read, _) if read == var) {
                    *node = value.clone();
                }
            });
        }
        if !escapes(stmt.stmts()).is_empty() {
            break;
        }
    }
    let loads = stager.staged.into_iter().map(|(register, load)| Stmt::write(register, load)).collect();
    Staged { loads, body, stores: Block::new() }
}

struct Stager<'a, 'b> {
    builder: &'a mut Builder<'b>,
    varying: VarSet,
    slots: u32,
    at: &'a Expr,
    /// Each register, and the load that fills it.
    staged: Vec<(Expr, Expr)>,
}

impl Stager<'_, '_> {
    fn is_ready(&self, expr: &Expr) -> bool {
        !expr.reads(&|var| self.varying.contains(&var)) && !may_fault(expr)
    }

    fn stage(&mut self, expr: &mut Expr) {
        let sure = expr.unconditional_operands();
        expr.operands_mut().take(sure).for_each(|operand| self.stage(operand));
        let Expr::Load(access) = &*expr else { return };
        if let Some((register, _)) = self.staged.iter().find(|(_, load)| load == expr) {
            *expr = register.clone();
        } else if is_in_memory(access, &self.builder.vars)
            && !self.varying.contains(&access.array)
            && access.subscripts.iter().all(|it| self.is_ready(it))
            && self.staged.len() < MOST_STAGED
        {
            let name = format!("{}_loaded", self.builder.vars[access.array].name);
            let registers = self.builder.registers(&name, access.ty, &[self.slots]);
            let register = self.builder.load(registers, [self.at.clone()]);
            self.staged.push((register.clone(), std::mem::replace(expr, register)));
        }
    }
}
