//! Turns scheduled work into kernels and the host plan that launches them.
//!
//! `host` walks the work. `bands` picks the kernels for each band, and the launcher's tests that choose among them.
//! Each kind of kernel has a file, and all are built from `space`, `walk` and `reductions` and finished by `kernel`.

mod abbreviate;
mod axes;
mod bands;
mod checks;
mod flat;
mod flatten;
mod gaps;
mod host;
mod kernel;
mod march;
mod ranges;
mod reductions;
mod scan;
mod space;
mod split;
mod team;
mod tile;
mod transpose;
mod walk;

pub use checks::Conditions;

use crate::analysis::effects::{VarSet, changed};
use crate::analysis::poly::Poly;
use crate::gpu::{Entry, HostStmt, Kernel, MAX_GRID};
use crate::ir::{
    Axis, Block, Dim, Expr, For, Function, Intrinsic, Label, LoopId, SourceLoop, Stmt, Storage, Type, Unroll, VarId,
    Variables,
};
use crate::options::Options;
use crate::schedule::Work;
use std::collections::BTreeMap;

/// The threads of a block, unless there is a reason for another number.
const BLOCK: u32 = 256;

/// Arenas that every launcher has. Local arrays take the later ones.
const FRAME: u32 = 0;
const PARTIALS: u32 = 1;
const PRIVATE: u32 = 2;
const TICKETS: u32 = 3;

pub struct Lowered {
    pub entry: Entry,
    /// Where each source loop went, in its first kernel.
    pub mappings: BTreeMap<LoopId, String>,
}

/// `loops` carry the axes that the user chose.
pub fn lower(function: Function, works: &[Work], conditions: Conditions, options: &Options) -> Lowered {
    let written = &changed(&function.body) | &conditions.fallback.as_deref().map(changed).unwrap_or_default();
    let mut lowering = Lowering {
        vars: function.vars,
        sources: function.loops,
        options,
        kernels: Vec::new(),
        namesakes: BTreeMap::new(),
        plan: Vec::new(),
        pending: Block::new(),
        on_host: function.params.iter().copied().collect(),
        on_device: VarSet::new(),
        homes_after: BTreeMap::new(),
        slots: BTreeMap::new(),
        arguments: BTreeMap::new(),
        lengths: BTreeMap::new(),
        open_ended: conditions.bounds.open_ended.clone(),
        resident: None,
        fault_word: None,
        is_unchecked: false,
        may_overlap: false,
        arenas: TICKETS + 1,
        nest: 0,
        title: String::new(),
        mappings: BTreeMap::new(),
    };
    let params = lowering.parameters(&function.params, &written, &conditions.bounds);
    lowering.checked(&params, works, conditions);
    let Lowering { vars, kernels, plan, fault_word, is_unchecked, mappings, .. } = lowering;
    let entry =
        Entry { name: function.name, span: function.span, params, vars, kernels, plan, fault_word, is_unchecked };
    Lowered { entry, mappings }
}

struct Lowering<'a> {
    vars: Variables,
    sources: Vec<SourceLoop>,
    options: &'a Options,
    kernels: Vec<Kernel>,
    /// For each name, how many kernels after the first have wanted it.
    namesakes: BTreeMap<String, u32>,
    /// The block of the host plan that is being written.
    plan: Vec<HostStmt>,
    /// Statements for one device thread that have not been launched yet.
    pending: Block,
    /// The scalars whose present value the launcher has.
    on_host: VarSet,
    /// The scalars whose present value is in their slot.
    on_device: VarSet,
    homes_after: BTreeMap<Label, host::Homes>,
    /// The one-element array that keeps a scalar between kernels.
    slots: BTreeMap<VarId, VarId>,
    /// The kernel parameters that the launcher computes, and how.
    arguments: BTreeMap<VarId, Expr>,
    /// The number of elements of each array in device memory, as a `Size`.
    lengths: BTreeMap<VarId, Expr>,
    /// The arrays that may be longer than `lengths` says.
    open_ended: VarSet,
    /// While a kernel keeps whole rows in registers: the registers for each array, first offset and vector length.
    resident: Option<BTreeMap<(VarId, Poly, u32), VarId>>,
    fault_word: Option<VarId>,
    is_unchecked: bool,
    may_overlap: bool,
    arenas: u32,
    /// The number and description of the nest that is being lowered.
    nest: u32,
    title: String,
    mappings: BTreeMap<LoopId, String>,
}

fn thread_index(dim: Dim) -> Expr {
    Expr::call(Intrinsic::ThreadIndex(dim), Type::I32, [])
}

fn block_index(dim: Dim) -> Expr {
    Expr::call(Intrinsic::BlockIndex(dim), Type::I32, [])
}

fn block_size(dim: Dim) -> Expr {
    Expr::call(Intrinsic::BlockSize(dim), Type::I32, [])
}

fn grid_size(dim: Dim) -> Expr {
    Expr::call(Intrinsic::GridSize(dim), Type::I32, [])
}

fn multiprocessors() -> Expr {
    Expr::call(Intrinsic::Multiprocessors, Type::Size, [])
}

/// How many threads the device runs at once.
fn resident_threads() -> Expr {
    multiprocessors() * Expr::call(Intrinsic::ThreadsPerMultiprocessor, Type::Size, [])
}

fn power_of_two_above(size: Expr) -> Expr {
    match size.as_int() {
        Some(known) => Expr::size((known.max(1) as u128).next_power_of_two() as i128),
        None => Expr::call(Intrinsic::PowerOfTwoAbove, Type::Size, [size]),
    }
}

fn barrier() -> Stmt {
    Stmt::effect(Intrinsic::Barrier, [])
}

/// Small pieces that every kind of kernel is made of.
impl Lowering<'_> {
    /// Sets a new scalar at the end of the block, unless the value is as short as a name.
    fn define(&mut self, block: &mut Block, name: &str, value: Expr) -> Expr {
        if matches!(value, Expr::Const(_) | Expr::Var(..)) {
            return value;
        }
        self.copy(block, name, value)
    }

    /// Keeps a value whose variables will change.
    fn copy(&mut self, block: &mut Block, name: &str, value: Expr) -> Expr {
        let var = self.vars.scalar(name, value.ty());
        block.push(Stmt::Assign(var, value));
        self.vars.read(var)
    }

    fn registers(&mut self, name: &str, ty: Type, extents: &[u32]) -> VarId {
        self.vars.array(name, ty, extents.iter().map(|&extent| Expr::i32(extent)).collect(), Storage::Local)
    }

    fn shared(&mut self, name: &str, ty: Type, extents: &[u32]) -> VarId {
        self.vars.array(name, ty, extents.iter().map(|&extent| Expr::i32(extent)).collect(), Storage::Shared)
    }

    fn scratch(&mut self, name: &str, ty: Type) -> VarId {
        self.vars.array(name, ty, vec![Expr::i32(1)], Storage::Scratch)
    }

    fn load(&self, array: VarId, subscripts: impl Into<Vec<Expr>>) -> Expr {
        Expr::Load(self.vars.element(array, subscripts.into()))
    }

    fn store(&self, array: VarId, subscripts: impl Into<Vec<Expr>>, value: Expr) -> Stmt {
        Stmt::Store(self.vars.element(array, subscripts.into()), value)
    }

    fn address(&self, array: VarId, subscripts: impl Into<Vec<Expr>>) -> Expr {
        Expr::Address(self.vars.element(array, subscripts.into()))
    }

    /// A loop over `[start, limit, step]`, whose body is built from its counter.
    fn repeat(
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

    fn unrolled(&mut self, name: &str, count: u32, body: impl FnOnce(&mut Self, Expr) -> Block) -> Block {
        match count {
            1 => body(self, Expr::i32(0)),
            _ => self.repeat(name, [Expr::i32(0), Expr::i32(count), Expr::i32(1)], Unroll::Full, body),
        }
    }

    fn grid_limit(&self, dim: Dim) -> u32 {
        MAX_GRID[dim as usize].min(self.options.max_grid.unwrap_or(u32::MAX))
    }

    fn chosen_axis(&self, counted: &For) -> Option<Axis> {
        self.sources[counted.source?.0 as usize].axis
    }

    fn note_mapping(&mut self, loops: &[For], mapping: &str) {
        for source in loops.iter().filter_map(|counted| counted.source) {
            self.mappings.entry(source).or_insert_with(|| mapping.into());
        }
    }

    /// The counters' names, for a kernel's summary.
    fn names(&self, loops: &[For]) -> String {
        loops.iter().map(|counted| self.vars[counted.counter].name.as_str()).collect::<Vec<_>>().join(", ")
    }
}
