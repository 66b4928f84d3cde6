//! Collects an entry point's kernels and launcher, and has the small pieces that every kernel is made of.

use super::essence::Essence;
use crate::analysis::effects::VarSet;
use crate::gpu::{HostStmt, Kernel, Reservation, any_launch};
use crate::ir::{Block, Expr, For, Stmt, Storage, Type, Unroll, VarId, Variables};
use crate::select::{Choice, Setting, Test};
use std::collections::BTreeMap;

/// Arenas that every launcher has. Local arrays take the later ones.
pub const FRAME: u32 = 0;
pub const PARTIALS: u32 = 1;
pub const PRIVATE: u32 = 2;
pub const TICKETS: u32 = 3;

pub struct Builder<'a> {
    pub vars: Variables,
    pub setting: Setting<'a>,
    /// The block of the host plan that is being written.
    pub plan: Vec<HostStmt>,
    pub kernels: Kernels,
    /// The scalars whose present value is in their slot.
    pub on_device: VarSet,
    /// The one-element array that keeps a scalar between kernels.
    pub slots: BTreeMap<VarId, VarId>,
    /// The kernel parameters that the launcher computes, and how.
    pub(super) arguments: BTreeMap<VarId, Expr>,
    last_arena: u32,
}

#[derive(Default)]
pub struct Kernels {
    pub built: Vec<Kernel>,
    /// For each name, how many kernels after the first have wanted it.
    pub namesakes: BTreeMap<String, u32>,
    /// For each summary, what its kernels compute, with their parameters' numbers and their places in `built`.
    pub essences: BTreeMap<String, Vec<(Essence, Vec<VarId>, usize)>>,
    /// The number and description of the nest whose kernels come next.
    pub nest: u32,
    pub title: String,
    /// Whether the next kernels' arrays may overlap.
    pub may_overlap: bool,
    pub fault_word: Option<VarId>,
    pub is_unchecked: bool,
}

/// Pieces of the launcher.
impl<'a> Builder<'a> {
    pub fn new(vars: Variables, setting: Setting<'a>) -> Self {
        let (plan, kernels, on_device, slots, arguments) = Default::default();
        Self { vars, setting, plan, kernels, on_device, slots, arguments, last_arena: TICKETS }
    }

    /// The plan that `write` adds, apart from the plan so far.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Vec<HostStmt> {
        let outer = std::mem::take(&mut self.plan);
        write(self);
        std::mem::replace(&mut self.plan, outer)
    }

    /// Runs `then` when the condition holds, and `otherwise` when it does not.
    pub fn choose(&mut self, condition: Expr, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        match condition.as_int() {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let branches = (self.nested(then), self.nested(otherwise));
                self.plan.push(HostStmt::If(condition, branches.0, branches.1));
            }
        }
    }

    /// Gives a name to something that the launcher computes.
    pub fn host_value(&mut self, name: &str, value: Expr) -> Expr {
        if matches!(value.uncast(), Expr::Const(_) | Expr::Var(..)) {
            return value;
        }
        let var = self.vars.scalar(name, value.ty());
        self.plan.push(HostStmt::Assign(var, value));
        self.setting.on_host.insert(var);
        self.vars.read(var)
    }

    pub fn reserve(&mut self, arena: u32, arrays: Vec<(VarId, Expr)>, zeroed: bool) {
        if !arrays.is_empty() {
            self.plan.push(HostStmt::Reserve(Reservation { arena, arrays, zeroed }));
        }
    }

    pub fn slot(&mut self, scalar: VarId) -> VarId {
        if !self.slots.contains_key(&scalar) {
            let slot = self.scratch(&format!("{}_slot", self.vars[scalar].name), self.vars[scalar].ty);
            self.slots.insert(scalar, slot);
        }
        self.slots[&scalar]
    }

    /// Writes the choice's tests, with what `build` makes of each schedule.
    pub fn follow<S>(&mut self, choice: &Choice<S>, build: &dyn Fn(&mut Self, &S)) {
        match choice {
            Choice::Run(schedule) => build(self, schedule),
            Choice::Let(var, value, rest) => {
                self.plan.push(HostStmt::Assign(*var, value.clone()));
                self.setting.on_host.insert(*var);
                self.follow(rest, build);
            }
            Choice::Test(test, sides) => {
                let [then, otherwise] = sides.each_ref().map(|side| self.nested(|this| this.follow(side, build)));
                self.branch(test, then, otherwise);
            }
        }
    }

    pub fn branch(&mut self, test: &Test, then: Vec<HostStmt>, otherwise: Vec<HostStmt>) {
        let launches_forced = |plan: &[HostStmt]| {
            let forced = self.setting.options.forced_kernel.as_ref();
            let is_named = |own: &str, name: &str| {
                own == name || own.strip_prefix("nest").and_then(|it| it.split_once('_')).is_some_and(|it| it.1 == name)
            };
            forced.is_some_and(|name| any_launch(plan, &|it| is_named(&self.kernels.built[it.kernel].name, name)))
        };
        let condition = match [&then, &otherwise].map(|side| launches_forced(side)) {
            [true, false] => test.required.clone(),
            [false, true] => Expr::bool(false),
            _ => test.condition(),
        };
        self.plan.push(HostStmt::If(condition, then, otherwise));
    }

    pub fn new_arena(&mut self) -> u32 {
        self.last_arena += 1;
        self.last_arena
    }

    /// A kernel's view of a `Size` that the launcher computes.
    pub fn argument(&mut self, name: &str, value: &Expr, ty: Type) -> Expr {
        match value {
            Expr::Const(known) => Expr::Const(known.cast(ty)),
            _ => self.parameter(name, value.clone(), ty, Storage::Local),
        }
    }

    /// The same for a positive `Size` that the kernel divides by.
    pub fn divisor(&mut self, name: &str, value: &Expr, ty: Type) -> Expr {
        match value.as_int() {
            Some(known) => Expr::int(ty, known.max(1)),
            None => self.parameter(name, value.clone().greatest(1), ty, Storage::Divisor),
        }
    }

    pub fn parameter(&mut self, name: &str, value: Expr, ty: Type, storage: Storage) -> Expr {
        let var = self.vars.array(name, ty, Vec::new(), storage);
        self.arguments.insert(var, value);
        self.vars.read(var)
    }

    /// A loop from 0 to a `Size` that the launcher knows.
    pub fn counting(&mut self, name: &str, count: &Expr, ty: Type) -> For {
        let limit = match count {
            Expr::Const(known) => Expr::Const(known.cast(Type::I64)),
            _ => self.host_value(&format!("{name}s"), count.clone().cast(Type::I64)),
        };
        let (counter, start, step) = (self.vars.scalar(name, ty), Expr::int(ty, 0), Expr::i32(1));
        For {
            source: None,
            counter,
            start,
            limit,
            step,
            descending: false,
            inclusive: false,
            unroll: Unroll::Default,
            body: Block::new(),
        }
    }
}

/// Pieces of a kernel.
impl Builder<'_> {
    /// Sets a new scalar at the end of the block, unless the value is as short as a name.
    pub fn define(&mut self, block: &mut Block, name: &str, value: Expr) -> Expr {
        if matches!(value, Expr::Const(_) | Expr::Var(..)) {
            return value;
        }
        self.copy(block, name, value)
    }

    /// Keeps a value whose variables will change.
    pub fn copy(&mut self, block: &mut Block, name: &str, value: Expr) -> Expr {
        let var = self.vars.scalar(name, value.ty());
        block.push(Stmt::Assign(var, value));
        self.vars.read(var)
    }

    pub fn registers(&mut self, name: &str, ty: Type, extents: &[u32]) -> VarId {
        self.vars.array(name, ty, extents.iter().map(|&extent| Expr::i32(extent)).collect(), Storage::Local)
    }

    pub fn shared(&mut self, name: &str, ty: Type, extents: &[u32]) -> VarId {
        self.vars.array(name, ty, extents.iter().map(|&extent| Expr::i32(extent)).collect(), Storage::Shared)
    }

    pub fn scratch(&mut self, name: &str, ty: Type) -> VarId {
        self.vars.array(name, ty, vec![Expr::i32(1)], Storage::Scratch)
    }

    pub fn load(&self, array: VarId, subscripts: impl Into<Vec<Expr>>) -> Expr {
        Expr::Load(self.vars.element(array, subscripts.into()))
    }

    pub fn store(&self, array: VarId, subscripts: impl Into<Vec<Expr>>, value: Expr) -> Stmt {
        Stmt::Store(self.vars.element(array, subscripts.into()), value)
    }

    pub fn address(&self, array: VarId, subscripts: impl Into<Vec<Expr>>) -> Expr {
        Expr::Address(self.vars.element(array, subscripts.into()))
    }

    /// A loop over `[start, limit, step]`, whose body is built from its counter.
    pub fn repeat(
        &mut self,
        name: &str,
        range: [Expr; 3],
        unroll: Unroll,
        body: impl FnOnce(&mut Self, Expr) -> Block,
    ) -> Block {
        let counter = self.vars.scalar(name, range[0].ty());
        let body = body(self, self.vars.read(counter));
        if body.is_empty() { body } else { vec![Stmt::counted(counter, range, unroll, body)] }
    }

    pub fn unrolled(&mut self, name: &str, count: u32, body: impl FnOnce(&mut Self, Expr) -> Block) -> Block {
        match count {
            1 => body(self, Expr::i32(0)),
            _ => self.repeat(name, [Expr::i32(0), Expr::i32(count), Expr::i32(1)], Unroll::Full, body),
        }
    }
}
