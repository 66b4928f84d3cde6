//! Deals the iterations of a space out to threads, with several loads in flight for each.
//!
//! A thread first loads what its next few iterations are sure to read, then runs them, then stores whole vectors.

use super::Builder;
use super::inputs::{Staged, offset_expr, stage_scalars};
use super::reductions::{Reductions, marked};
use super::space::{Space, adjacent_share, decode};
use crate::analysis::poly::Poly;
use crate::ir::{Block, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId, after_each_write, relocate, rename};
use crate::nest::footprint::{offset, sure_traffic};
use crate::select::vectors::Vectors;
use std::cell::RefCell;
use std::collections::BTreeMap;

/// While a kernel keeps whole rows in registers: the registers for each array, first offset and vector length.
pub type Resident = RefCell<BTreeMap<(VarId, Poly, u32), VarId>>;

/// The threads that share a space: `groups` of `members` each. All have the space's index type.
pub struct Workers {
    pub group: Expr,
    pub groups: Expr,
    pub member: Expr,
    pub members: Expr,
}

pub struct Walk<'a> {
    pub space: &'a Space,
    pub body: &'a [Stmt],
    pub reductions: &'a Reductions,
    pub workers: Workers,
    /// The type of offsets into arrays.
    pub offsets: Type,
    /// How many iterations, or vectors of them, a thread has in flight.
    pub unroll: u32,
    pub vectors: Option<&'a Vectors>,
    /// Whether the workers is large enough to cover the space in one round.
    pub is_one_round: bool,
    /// The number of the first iteration that need not run, which may fall while the kernel runs.
    pub cutoff: Option<Expr>,
    pub resident: Option<&'a Resident>,
}

impl Workers {
    pub fn worker(&self) -> Expr {
        &self.group * &self.members + &self.member
    }

    pub fn workers(&self) -> Expr {
        &self.groups * &self.members
    }
}

pub fn walk(builder: &mut Builder, walk: &Walk) -> Block {
    let (space, workers) = (walk.space, &walk.workers);
    if walk.reductions.needs_adjacency() {
        let range = adjacent_share(&space.total, &workers.worker(), &workers.workers());
        return builder.repeat("item", range, Unroll::Default, |builder, item| iteration(builder, walk, item));
    }
    let lanes = walk.vectors.map_or(1, |vectors| vectors.lanes);
    let (name, count) = (if lanes > 1 { "vector" } else { "item" }, &space.total / lanes);
    let per_group = &workers.members * walk.unroll;
    let first = &workers.group * &per_group + &workers.member;
    let mut block = Block::new();
    if walk.is_one_round {
        let first = builder.define(&mut block, name, first);
        let round = round(builder, walk, &first, &count);
        block.extend(Stmt::when(first.below(&count), round));
    } else {
        let done = builder.vars.label();
        block = builder.repeat(
            name,
            [first, count.clone(), &workers.groups * per_group],
            Unroll::By(1),
            |builder, first| {
                let is_late =
                    walk.cutoff.as_ref().map_or(Expr::bool(false), |cutoff| (&first * lanes).at_least(cutoff));
                [Stmt::when(is_late, vec![Stmt::Exit(done)]), round(builder, walk, &first, &count)].concat()
            },
        );
        if walk.cutoff.is_some() {
            block = vec![Stmt::Scope(done, block)];
        }
    }
    if walk.vectors.is_some_and(|vectors| vectors.is_dense) && walk.resident.is_none() {
        let rest = [count * lanes + workers.worker(), space.total.clone(), workers.workers()];
        block.extend(builder.repeat("item", rest, Unroll::By(1), |builder, item| iteration(builder, walk, item)));
    }
    block
}

fn iteration(builder: &mut Builder, walk: &Walk, number: Expr) -> Block {
    [decode(builder, walk.space, number.clone()), marked(builder, walk.reductions, walk.body, &number)].concat()
}

/// One thread's share of a round, of which the first item exists.
fn round(builder: &mut Builder, walk: &Walk, first: &Expr, count: &Expr) -> Block {
    let slot = builder.vars.scalar("slot", Type::I32);
    let at = if walk.unroll > 1 { builder.vars.read(slot) } else { Expr::i32(0) };
    let item = first + at.clone().cast(first.ty()) * &walk.workers.members;
    let staged = match walk.vectors {
        Some(vectors) => stage_vectors(builder, walk, vectors, &at, &item),
        None => {
            let body = marked(builder, walk.reductions, walk.body, &item);
            let staged = if walk.unroll > 1 {
                stage_scalars(builder, &body, walk.unroll, &at)
            } else {
                Staged { body, ..Staged::default() }
            };
            let [for_loads, for_body] = [(); 2].map(|()| decode(builder, walk.space, item.clone()));
            let loads = if staged.loads.is_empty() { Block::new() } else { [for_loads, staged.loads].concat() };
            Staged { loads, body: [for_body, staged.body].concat(), stores: Block::new() }
        }
    };
    let phases = [staged.loads, [staged.body, staged.stores].concat()];
    if walk.unroll == 1 {
        return phases.concat();
    }
    let range = [Expr::i32(0), Expr::i32(walk.unroll), Expr::i32(1)];
    let each_slot = |exists: Expr| {
        let unrolled =
            |phase: &Block| Stmt::counted(slot, range.clone(), Unroll::Full, Stmt::when(exists.clone(), phase.clone()));
        phases.iter().filter(|phase| !phase.is_empty()).map(unrolled).collect::<Block>()
    };
    let ragged = each_slot(item.below(count));
    if walk.vectors.is_some() || walk.is_one_round || walk.reductions.is_empty() {
        return ragged;
    }
    // A reduction does so little that a test for each scalar would cost as much.
    let is_full = (first + &walk.workers.members * (walk.unroll - 1)).below(count);
    vec![Stmt::If(is_full, each_slot(Expr::bool(true)), ragged)]
}

fn stage_vectors(builder: &mut Builder, walk: &Walk, vectors: &Vectors, at: &Expr, vector: &Expr) -> Staged {
    let (space, lanes) = (walk.space, vectors.lanes);
    let first = vector * lanes;
    let lane_counter = builder.vars.scalar("lane", Type::I32);
    let lane = builder.vars.read(lane_counter);
    let number = &first + lane.clone().cast(space.index);
    let mut staged = Staged { body: marked(builder, walk.reductions, walk.body, &number), ..Staged::default() };
    let (mut homes, mut notes): (Vec<VarId>, Vec<_>) = Default::default();
    for window in &vectors.windows {
        let (ty, length) = (builder.vars[window.array].ty, lanes * window.width as u32);
        let key = (window.array, window.origin(&space.loops), length);
        let known = walk.resident.and_then(|resident| resident.borrow().get(&key).copied());
        let name = format!("{}_vector", builder.vars[window.array].name);
        let registers = known.unwrap_or_else(|| builder.registers(&name, ty, &[walk.unroll * length]));
        let is_narrow = walk.offsets == Type::I32 && window.first.atoms().all(|atom| atom.ty().bytes() < 8);
        let index =
            if is_narrow && !builder.setting.open_ended.contains(&window.array) { Type::I32 } else { Type::I64 };
        let start = match vectors.is_dense {
            true => offset_expr(&key.1, index) + first.clone().cast(index) * window.width,
            false => offset_expr(&window.first, index),
        };
        let [memory, own] = [builder.address(window.array, [start]), builder.address(registers, [at * length])];
        let moving = |intrinsic, to: &Expr, from: &Expr| {
            let hint = window.is_streamed.then(|| Expr::bool(true));
            Stmt::effect(intrinsic, [to.clone(), from.clone()].into_iter().chain(hint).collect::<Vec<_>>())
        };
        staged.loads.extend(
            (window.is_loaded && known.is_none()).then(|| moving(Intrinsic::LoadVector(length), &own, &memory)),
        );
        let store = Vec::from_iter(window.is_stored.then(|| moving(Intrinsic::StoreVector(length), &memory, &own)));
        // A vector that no lane has stored to need not go back.
        let is_sure =
            sure_traffic(walk.body, &builder.vars).iter().any(|it| it.is_store && it.access.array == window.array);
        let flag = (window.is_stored && !is_sure).then(|| {
            let flags =
                builder.registers(&format!("{}_changed", builder.vars[window.array].name), Type::Bool, &[walk.unroll]);
            builder.load(flags, [at.clone()])
        });
        staged.loads.extend(flag.iter().map(|flag| Stmt::write(flag.clone(), Expr::bool(false))));
        staged.stores.extend(Stmt::when(flag.clone().unwrap_or(Expr::bool(true)), store));
        notes.extend(flag.map(|flag| (registers, Stmt::write(flag, Expr::bool(true)))));
        walk.resident.iter().for_each(|resident| _ = resident.borrow_mut().insert(key.clone(), registers));
        homes.push(registers);
    }
    relocate(&mut staged.body, &|node| {
        let Expr::Load(access) = node else { return None };
        let flat = offset(access, &builder.vars);
        vectors.windows.iter().zip(&homes).find_map(|(window, &registers)| {
            let position = window.position(access.array, &flat).filter(|_| access.site.checked == 0)?;
            Some(builder.load(registers, [(at * lanes + &lane) * window.width + position]))
        })
    });
    notes.into_iter().for_each(|(registers, note)| after_each_write(&mut staged.body, registers, &[note]));

    let each_lane =
        |body| Stmt::counted(lane_counter, [Expr::i32(0), Expr::i32(lanes), Expr::i32(1)], Unroll::Full, body);
    if vectors.is_dense {
        let others = stage_scalars(builder, &staged.body, walk.unroll * lanes, &(at * lanes + &lane));
        let decode = decode(builder, space, number);
        staged.loads.extend((!others.loads.is_empty()).then(|| each_lane([decode.clone(), others.loads].concat())));
        staged.body = vec![each_lane([decode, others.body].concat())];
        return staged;
    }
    // Within a row only the innermost counter moves.
    let innermost = &space.loops[space.loops.len() - 1];
    let mut body = decode(builder, space, first.clone());
    let own = builder.vars.add(builder.vars[innermost.counter].clone());
    rename(&mut staged.body, &|var| if var == innermost.counter { own } else { var });
    let moved = For { start: innermost.counter_value(), ..innermost.header() }.counter_after(lane);
    body.push(each_lane([vec![Stmt::Assign(own, moved)], staged.body].concat()));
    Staged { loads: [decode(builder, space, first), staged.loads].concat(), body, stores: staged.stores }
}
