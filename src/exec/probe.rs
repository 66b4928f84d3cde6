//! Follows one warp through a kernel without data, to see which addresses it touches.
//!
//! A loop is followed for its first two iterations, since a pipelined one only loads in its first. What is loaded from
//! memory is unknown, and a lane whose condition is unknown takes both branches.

use super::plan::Launched;
use crate::diagnostics::Span;
use crate::gpu::evaluate;
use crate::gpu::{Entry, Kernel, WARP};
use crate::ir::{Access, BinaryOp, Expr, For, Intrinsic, Label, Stmt, Storage, Type, Value, VarId, Visit};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Memory moves in sectors of this many bytes.
pub const SECTOR: i128 = 32;

/// After this many statements, loops are followed for one iteration, which keeps deep nests quick.
const PATIENCE: u32 = 3000;

/// One access of a warp to device memory.
pub struct Touch {
    pub array: VarId,
    pub span: Span,
    pub is_write: bool,
    /// How many bytes each lane moves.
    pub width: u32,
    /// Each active lane, with its offset in bytes unless that depends on the data.
    pub offsets: Vec<(u32, Option<i128>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coalescing {
    /// All lanes touch one place.
    Uniform,
    Coalesced {
        sectors: usize,
    },
    Scattered {
        sectors: usize,
        needed: usize,
    },
    DependsOnData,
}

impl Touch {
    pub fn coalescing(&self) -> Coalescing {
        let Some(starts) = self.offsets.iter().map(|(_, offset)| *offset).collect::<Option<BTreeSet<_>>>() else {
            return Coalescing::DependsOnData;
        };
        let sectors = starts.iter().map(|start| start.div_euclid(SECTOR)).collect::<BTreeSet<_>>().len();
        let needed = (starts.len() * self.width as usize).div_ceil(SECTOR as usize);
        let is_one_run = starts
            .first()
            .zip(starts.last())
            .is_some_and(|(low, high)| high - low < (starts.len() * self.width as usize) as i128);
        match starts.len() {
            1 => Coalescing::Uniform,
            // A run that starts in the middle of a sector takes one more, and so does each row of a small tile.
            _ if is_one_run || 2 * sectors <= 3 * needed => Coalescing::Coalesced { sectors },
            _ => Coalescing::Scattered { sectors, needed },
        }
    }
}

pub struct Probe {
    /// In the order of the kernel's text.
    pub touches: Vec<Touch>,
    /// For each lane that reaches an array parameter, what was known when it first did so.
    pub first_values: BTreeMap<u32, HashMap<VarId, Value>>,
    /// About how many operations one lane carries out.
    pub operations: f64,
}

impl Probe {
    /// Blocks and warps are numbered with x changing fastest.
    pub fn of(entry: &Entry, launched: &Launched, block: u64, warp: u64) -> Self {
        let kernel = &entry.kernels[launched.kernel];
        let arguments: HashMap<_, _> =
            kernel.params.iter().map(|param| param.var).zip(launched.arguments.iter().copied()).collect();
        let threads = warp * u64::from(WARP)..launched.block_threads().min((warp + 1) * u64::from(WARP));
        let lanes: Vec<_> =
            threads.map(|thread| Lane { thread, values: arguments.clone(), elements: HashMap::new() }).collect();
        let all = (0..lanes.len()).collect();
        let probe = Self { touches: Vec::new(), first_values: BTreeMap::new(), operations: 0.0 };
        let mut walk =
            Walk { entry, kernel, launched, block, lanes, exited: Vec::new(), repeats: 1.0, steps: 0, probe };
        walk.block(&kernel.body, all);
        walk.probe
    }
}

struct Lane {
    thread: u64,
    values: HashMap<VarId, Value>,
    /// Of its local arrays, by subscripts.
    elements: HashMap<VarId, HashMap<Vec<Value>, Value>>,
}

type Active = BTreeSet<usize>;

struct Walk<'a> {
    entry: &'a Entry,
    kernel: &'a Kernel,
    launched: &'a Launched,
    block: u64,
    lanes: Vec<Lane>,
    exited: Vec<(Label, Active)>,
    /// The product of the enclosing loops' lengths.
    repeats: f64,
    steps: u32,
    probe: Probe,
}

impl Walk<'_> {
    fn value(&self, lane: usize, expr: &Expr) -> Option<Value> {
        let (grid, block) = (self.launched.grid, self.launched.block);
        let index =
            |linear: u64, sizes: [u64; 3], dim: usize| linear / sizes[..dim].iter().product::<u64>() % sizes[dim];
        evaluate(expr, &|leaf| {
            let number = match leaf {
                Expr::Var(var, _) => return self.lanes[lane].values.get(var).copied(),
                Expr::Load(access) => {
                    return self.lanes[lane].elements.get(&access.array)?.get(&self.subscripts(lane, access)?).copied();
                }
                Expr::Intrinsic(Intrinsic::ThreadIndex(dim), ..) => {
                    index(self.lanes[lane].thread, block, *dim as usize)
                }
                Expr::Intrinsic(Intrinsic::BlockIndex(dim), ..) => index(self.block, grid, *dim as usize),
                Expr::Intrinsic(Intrinsic::BlockSize(dim), ..) => block[*dim as usize],
                Expr::Intrinsic(Intrinsic::GridSize(dim), ..) => grid[*dim as usize],
                Expr::Intrinsic(Intrinsic::Ticket | Intrinsic::JoinGrid, ..) => self.block,
                Expr::Intrinsic(Intrinsic::GridMembers, ..) => grid[0],
                Expr::Intrinsic(Intrinsic::Inside, ..) => 1,
                _ => return None,
            };
            Some(Value::int(leaf.ty(), number.into()))
        })
    }

    fn subscripts(&self, lane: usize, access: &Access) -> Option<Vec<Value>> {
        access.subscripts.iter().map(|subscript| Some(self.value(lane, subscript)?.cast(Type::I64))).collect()
    }

    fn store(&mut self, access: &Access, value: &Expr, active: &Active) {
        if self.entry.vars[access.array].storage != Storage::Local {
            return self.touch(access, true, 1, active);
        }
        for &lane in active {
            let (subscripts, value) = (self.subscripts(lane, access), self.value(lane, value));
            let elements = self.lanes[lane].elements.entry(access.array).or_default();
            match (subscripts, value) {
                (Some(subscripts), Some(value)) => _ = elements.insert(subscripts, value),
                (Some(subscripts), None) => _ = elements.remove(&subscripts),
                (None, _) => elements.clear(),
            }
        }
    }

    /// The lanes for which the condition may have this outcome.
    fn where_may_be(&self, outcome: bool, condition: &Expr, active: &Active) -> Active {
        let may_be = |&lane: &usize| self.value(lane, condition).is_none_or(|value| value.is_true() == outcome);
        active.iter().copied().filter(may_be).collect()
    }

    fn assign(&mut self, var: VarId, value: &Expr, active: &Active) {
        for &lane in active {
            match self.value(lane, value) {
                Some(value) => self.lanes[lane].values.insert(var, value),
                None => self.lanes[lane].values.remove(&var),
            };
        }
    }

    fn forget_assigned(&mut self, block: &[Stmt], lanes: &Active) {
        block.walk(&mut |stmt| {
            if let Stmt::Assign(var, _) = stmt {
                lanes.iter().for_each(|&lane| _ = self.lanes[lane].values.remove(var));
            }
        });
    }

    /// Returns the lanes that reach the end.
    fn block(&mut self, stmts: &[Stmt], active: Active) -> Active {
        stmts.iter().fold(active, |active, stmt| if active.is_empty() { active } else { self.stmt(stmt, active) })
    }

    fn stmt(&mut self, stmt: &Stmt, active: Active) -> Active {
        self.steps += 1;
        for expr in stmt.exprs() {
            self.probe.operations += self.repeats * expr.node_count() as f64;
            self.note_accesses(expr, &active);
        }
        match stmt {
            Stmt::Declare(var) => self.assign(*var, &Expr::int(self.entry.vars[*var].ty, 0), &active),
            Stmt::Assign(var, value) => self.assign(*var, value, &active),
            Stmt::Store(access, value) => self.store(access, value, &active),
            Stmt::If(condition, then, otherwise) => {
                let [yes, no] = [true, false].map(|outcome| self.where_may_be(outcome, condition, &active));
                let unsure = &yes & &no;
                let after = &self.block(then, yes) | &self.block(otherwise, no);
                self.forget_assigned(stmt.stmts(), &unsure);
                return after;
            }
            Stmt::While { condition, body, .. } => {
                let entering = self.where_may_be(true, condition, &active);
                self.block(body, entering.clone());
                self.forget_assigned(body, &entering);
            }
            Stmt::For(counted) => self.counted(counted, &active),
            Stmt::Scope(label, body) => {
                let reaching = self.block(body, active);
                let exits = self.exited.extract_if(.., |(target, _)| target == label);
                return exits.flat_map(|(_, lanes)| lanes).chain(reaching).collect();
            }
            Stmt::Exit(label) => {
                self.exited.push((*label, active));
                return Active::new();
            }
            Stmt::Effect(_) => {}
        }
        active
    }

    fn counted(&mut self, counted: &For, active: &Active) {
        let trips = |lane| {
            let of = |expr| self.value(lane, expr)?.as_int();
            let distance = (of(&counted.limit)? - of(&counted.start)?) * if counted.descending { -1 } else { 1 };
            Some((distance + i128::from(counted.inclusive) - 1).checked_div_euclid(of(&counted.step)?)? + 1)
        };
        let trips: Vec<_> = active.iter().map(|&lane| (lane, trips(lane))).collect();
        let beyond = |done: i128| -> Active {
            trips
                .iter()
                .filter(|(_, trips)| trips.map_or(done == 0, |trips| trips > done))
                .map(|(lane, _)| *lane)
                .collect()
        };
        let (outer_repeats, most) = (self.repeats, trips.iter().filter_map(|(_, trips)| *trips).max().unwrap_or(1));
        let followed = if most > 1 && self.steps < PATIENCE { 2 } else { 1 };
        let step = counted.step.clone().cast(counted.start.ty());
        let second = if counted.descending { &counted.start - step } else { &counted.start + step };
        for (done, counter) in (0..followed).zip([&counted.start, &second]) {
            // The last iteration that is followed stands for all later ones.
            self.repeats = outer_repeats * if done + 1 == followed { (most - done) as f64 } else { 1.0 };
            self.assign(counted.counter, counter, &beyond(done));
            self.block(&counted.body, beyond(done));
        }
        let unfinished = trips.iter().filter(|(_, trips)| trips.is_none_or(|trips| trips > followed));
        self.forget_assigned(&counted.body, &unfinished.map(|(lane, _)| *lane).collect());
        self.repeats = outer_repeats;
    }

    fn note_accesses(&mut self, expr: &Expr, active: &Active) {
        match expr {
            Expr::Load(access) => self.touch(access, false, 1, active),
            Expr::Select(condition, a, b) => {
                self.note_accesses(condition, active);
                self.note_accesses(a, &self.where_may_be(true, condition, active));
                return self.note_accesses(b, &self.where_may_be(false, condition, active));
            }
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.note_accesses(left, active);
                return self.note_accesses(right, &self.where_may_be(*op == BinaryOp::And, left, active));
            }
            Expr::Intrinsic(intrinsic, _, arguments) => match (intrinsic, arguments.as_slice()) {
                (Intrinsic::LoadVector(count) | Intrinsic::CopyAsync(count), [_, Expr::Address(memory), ..]) => {
                    self.touch(memory, false, *count, active)
                }
                (Intrinsic::StoreVector(count), [Expr::Address(memory), ..]) => {
                    self.touch(memory, true, *count, active)
                }
                (Intrinsic::Atomic(_), [Expr::Address(cell), _]) => self.touch(cell, true, 1, active),
                _ => {}
            },
            Expr::Address(access) => active.iter().for_each(|&lane| {
                // An intrinsic may write it.
                self.lanes[lane].elements.remove(&access.array);
                self.lanes[lane].values.remove(&access.array);
            }),
            _ => {}
        }
        expr.operands().for_each(|operand| self.note_accesses(operand, active));
    }

    fn touch(&mut self, access: &Access, is_write: bool, count: u32, active: &Active) {
        let is_the_users = self.entry.vars[access.array].is_parameter();
        if active.is_empty() || !is_the_users || self.kernel.params.iter().all(|param| param.var != access.array) {
            return;
        }
        let zero = Expr::int(Type::I32, 0);
        let offset = |lane| {
            Some(
                self.value(lane, access.subscripts.first().unwrap_or(&zero))?.as_int()? * i128::from(access.ty.bytes()),
            )
        };
        let offsets = active.iter().map(|&lane| (lane as u32, offset(lane))).collect();
        let (array, span, width) = (access.array, access.site.span, count * access.ty.bytes());
        self.probe.touches.push(Touch { array, span, is_write, width, offsets });
        for &lane in active {
            self.probe.first_values.entry(lane as u32).or_insert_with(|| self.lanes[lane].values.clone());
        }
    }
}
