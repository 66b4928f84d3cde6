//! Deals the iterations of a space out to threads, with several loads in flight for each.
//!
//! A thread first loads what its next few iterations are sure to read, then runs them, then stores whole vectors.

use super::Lowering;
use super::reductions::Reductions;
use super::space::Space;
use crate::analysis::effects::changed;
use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId, Visit, relocate, rename};
use crate::schedule::is_spilled;
use crate::strategy::layout::{offset, sure_traffic};
use crate::strategy::vectors::Vectors;

/// More loads than this in one iteration keep the memory busy without any unrolling.
const MOST_STAGED: usize = 12;

/// The threads that share a space: `groups` of `members` each. All have the space's index type.
pub struct Crew {
    pub group: Expr,
    pub groups: Expr,
    pub member: Expr,
    pub members: Expr,
}

pub struct Walk<'a> {
    pub space: &'a Space,
    pub body: &'a [Stmt],
    pub reductions: &'a Reductions,
    pub crew: Crew,
    /// The type of offsets into arrays.
    pub offsets: Type,
    /// How many iterations, or vectors of them, a thread has in flight.
    pub unroll: u32,
    pub vectors: Option<&'a Vectors>,
    /// Whether the crew is large enough to cover the space in one round.
    pub is_one_round: bool,
    /// The number of the first iteration that need not run, which may fall while the kernel runs.
    pub cutoff: Option<Expr>,
}

impl Crew {
    pub fn worker(&self) -> Expr {
        &self.group * &self.members + &self.member
    }

    pub fn workers(&self) -> Expr {
        &self.groups * &self.members
    }
}

/// The range of one worker, when each takes adjacent numbers.
pub fn stretch(total: &Expr, worker: &Expr, workers: &Expr) -> [Expr; 3] {
    let share = total.clone().div_ceil(workers);
    [worker * &share, ((worker + 1) * share).least(total), Expr::i32(1)]
}

/// A body whose loads come from registers, with the statements that fill and drain those.
#[derive(Default)]
pub struct Staged {
    pub loads: Block,
    pub body: Block,
    pub stores: Block,
}

impl Lowering<'_> {
    pub(super) fn walk(&mut self, walk: &Walk) -> Block {
        let (space, crew) = (walk.space, &walk.crew);
        if walk.reductions.needs_adjacency() {
            let range = stretch(&space.total, &crew.worker(), &crew.workers());
            return self.repeat("item", range, Unroll::Default, |this, item| this.iteration(walk, item));
        }
        let lanes = walk.vectors.map_or(1, |vectors| vectors.lanes);
        let (name, count) = (if lanes > 1 { "vector" } else { "item" }, &space.total / lanes);
        let per_group = &crew.members * walk.unroll;
        let first = &crew.group * &per_group + &crew.member;
        let mut block = Block::new();
        if walk.is_one_round {
            let first = self.define(&mut block, name, first);
            let round = self.round(walk, &first, &count);
            block.extend(Stmt::when(first.below(&count), round));
        } else {
            let done = self.vars.label();
            block =
                self.repeat(name, [first, count.clone(), &crew.groups * per_group], Unroll::By(1), |this, first| {
                    let is_late =
                        walk.cutoff.as_ref().map_or(Expr::bool(false), |cutoff| (&first * lanes).at_least(cutoff));
                    [Stmt::when(is_late, vec![Stmt::Exit(done)]), this.round(walk, &first, &count)].concat()
                });
            if walk.cutoff.is_some() {
                block = vec![Stmt::Scope(done, block)];
            }
        }
        if walk.vectors.is_some_and(|vectors| vectors.is_dense) && self.resident.is_none() {
            let rest = [count * lanes + crew.worker(), space.total.clone(), crew.workers()];
            block.extend(self.repeat("item", rest, Unroll::By(1), |this, item| this.iteration(walk, item)));
        }
        block
    }

    fn iteration(&mut self, walk: &Walk, number: Expr) -> Block {
        [self.decode(walk.space, number.clone()), self.marked(walk.reductions, walk.body, &number)].concat()
    }

    /// One thread's share of a round, of which the first item exists.
    fn round(&mut self, walk: &Walk, first: &Expr, count: &Expr) -> Block {
        let slot = self.vars.scalar("slot", Type::I32);
        let at = if walk.unroll > 1 { self.vars.read(slot) } else { Expr::i32(0) };
        let item = first + at.clone().cast(first.ty()) * &walk.crew.members;
        let staged = match walk.vectors {
            Some(vectors) => self.stage_vectors(walk, vectors, &at, &item),
            None => {
                let body = self.marked(walk.reductions, walk.body, &item);
                let staged = if walk.unroll > 1 {
                    self.stage_scalars(&body, walk.unroll, &at)
                } else {
                    Staged { body, ..Staged::default() }
                };
                let [for_loads, for_body] = [(); 2].map(|()| self.decode(walk.space, item.clone()));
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
            let unrolled = |phase: &Block| {
                Stmt::counted(slot, range.clone(), Unroll::Full, Stmt::when(exists.clone(), phase.clone()))
            };
            phases.iter().filter(|phase| !phase.is_empty()).map(unrolled).collect::<Block>()
        };
        let ragged = each_slot(item.below(count));
        if walk.vectors.is_some() || walk.is_one_round || walk.reductions.is_empty() {
            return ragged;
        }
        // A reduction does so little that a test for each scalar would cost as much.
        let is_full = (first + &walk.crew.members * (walk.unroll - 1)).below(count);
        vec![Stmt::If(is_full, each_slot(Expr::bool(true)), ragged)]
    }

    /// Moves the loads that come before any store to their array into element `at` of new register arrays.
    pub(super) fn stage_scalars(&mut self, body: &[Stmt], slots: u32, at: &Expr) -> Staged {
        let varying = changed(body);
        let mut staged = Staged { body: body.to_vec(), ..Staged::default() };
        let mut seen: Vec<Access> = Vec::new();
        for load in sure_traffic(body, &self.vars).into_iter().filter(|it| !it.is_store).map(|it| it.access) {
            let is_fixed = !load.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)));
            if !is_fixed || seen.contains(&load) || seen.len() == MOST_STAGED || is_spilled(&self.vars[load.array]) {
                continue;
            }
            let stores = |stmt: &Stmt| changed(stmt.stmts()).contains(&load.array);
            let unchanged =
                body.iter().position(stores).map_or(body.len(), |at| at + usize::from(body[at].as_write().is_some()));
            let registers = self.registers(&format!("{}_loaded", self.vars[load.array].name), load.ty, &[slots]);
            let (place, register) = (Expr::Load(load.clone()), self.load(registers, [at.clone()]));
            staged.body[..unchanged].rewrite_exprs(&mut |node| {
                if *node == place {
                    *node = register.clone();
                }
            });
            staged.loads.push(Stmt::write(register, place));
            seen.push(load);
        }
        staged
    }

    fn stage_vectors(&mut self, walk: &Walk, vectors: &Vectors, at: &Expr, vector: &Expr) -> Staged {
        let (space, lanes) = (walk.space, vectors.lanes);
        let first = vector * lanes;
        let lane_counter = self.vars.scalar("lane", Type::I32);
        let lane = self.vars.read(lane_counter);
        let number = &first + lane.clone().cast(space.index);
        let mut staged = Staged { body: self.marked(walk.reductions, walk.body, &number), ..Staged::default() };
        let mut homes: Vec<VarId> = Vec::new();
        for window in &vectors.windows {
            let (ty, length) = (self.vars[window.array].ty, lanes * window.width as u32);
            let key = (window.array, window.origin(&space.loops), length);
            let known = self.resident.as_ref().and_then(|resident| resident.get(&key)).copied();
            let name = format!("{}_vector", self.vars[window.array].name);
            let registers = known.unwrap_or_else(|| self.registers(&name, ty, &[walk.unroll * length]));
            let is_narrow = walk.offsets == Type::I32 && window.first.atoms().all(|atom| atom.ty().bytes() < 8);
            let index = if is_narrow && !self.open_ended.contains(&window.array) { Type::I32 } else { Type::I64 };
            let start = match vectors.is_dense {
                true => self.offset_expr(&key.1, index) + first.clone().cast(index) * window.width,
                false => self.offset_expr(&window.first, index),
            };
            let [memory, own] = [self.address(window.array, [start]), self.address(registers, [at * length])];
            let moving = |intrinsic, to: &Expr, from: &Expr| {
                let hint = window.is_streamed.then(|| Expr::bool(true));
                Stmt::effect(intrinsic, [to.clone(), from.clone()].into_iter().chain(hint).collect::<Vec<_>>())
            };
            staged.loads.extend(
                (window.is_loaded && known.is_none()).then(|| moving(Intrinsic::LoadVector(length), &own, &memory)),
            );
            staged.stores.extend(window.is_stored.then(|| moving(Intrinsic::StoreVector(length), &memory, &own)));
            self.resident.iter_mut().for_each(|resident| _ = resident.insert(key.clone(), registers));
            homes.push(registers);
        }
        relocate(&mut staged.body, &|node| {
            let Expr::Load(access) = node else { return None };
            let flat = offset(access, &self.vars);
            vectors.windows.iter().zip(&homes).find_map(|(window, &registers)| {
                let position = window.position(access.array, &flat).filter(|_| access.site.checked == 0)?;
                Some(self.load(registers, [(at * lanes + &lane) * window.width + position]))
            })
        });

        let each_lane =
            |body| Stmt::counted(lane_counter, [Expr::i32(0), Expr::i32(lanes), Expr::i32(1)], Unroll::Full, body);
        if vectors.is_dense {
            let others = self.stage_scalars(&staged.body, walk.unroll * lanes, &(at * lanes + &lane));
            let decode = self.decode(space, number);
            staged.loads.extend((!others.loads.is_empty()).then(|| each_lane([decode.clone(), others.loads].concat())));
            staged.body = vec![each_lane([decode, others.body].concat())];
            return staged;
        }
        // Within a row only the innermost counter moves.
        let innermost = &space.loops[space.loops.len() - 1];
        let mut body = self.decode(space, first.clone());
        let own = self.vars.add(self.vars[innermost.counter].clone());
        rename(&mut staged.body, &|var| if var == innermost.counter { own } else { var });
        let moved = For { start: innermost.counter_value(), ..innermost.header() }.counter_after(lane);
        body.push(each_lane([vec![Stmt::Assign(own, moved)], staged.body].concat()));
        Staged { loads: [self.decode(space, first), staged.loads].concat(), body, stores: staged.stores }
    }

    /// An offset as an expression. In 32 bits, one whose terms might cancel is computed in 64 and then narrowed.
    pub(super) fn offset_expr(&self, offset: &Poly, index: Type) -> Expr {
        let may_cancel = offset.terms().any(|(factors, value)| value < 0 && !factors.is_empty());
        offset.to_expr(if may_cancel { Type::I64 } else { index }).cast(index)
    }
}
