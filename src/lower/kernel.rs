//! Finishes a kernel's body, finds its parameters, and adds its launch to the plan.

use super::{Lowering, PRIVATE};
use crate::analysis::effects::{VarSet, changed, exposed, mentioned};
use crate::analysis::prune::prune;
use crate::effort;
use crate::gpu::{HostStmt, Kernel, KernelParam, Launch};
use crate::ir::{Block, Expr, Stmt, Storage, Type, VarId, Visit, rename};
use crate::normalize::{fold, localize};
use crate::schedule::is_spilled;
use std::collections::BTreeMap;

/// About what it takes to print a kernel and its launches.
const STEPS_PER_KERNEL: usize = 8_000;
/// How much scratch memory the threads' large private arrays may take together, unless one thread needs more.
const PRIVATE_BYTES: i128 = 64 << 20;

pub struct Draft {
    pub name: &'static str,
    pub summary: String,
    pub body: Block,
    /// `Size`s.
    pub grid: [Expr; 3],
    pub block: [Expr; 3],
    pub busy_threads: Expr,
    pub max_threads: u32,
    pub min_blocks: Option<u32>,
    /// The type of offsets into arrays: `I64`, or `I32` where the launcher has found that enough.
    pub index: Type,
    /// Whether threads read what others wrote before a barrier, which `__restrict__` would let the compiler ignore.
    pub communicates: bool,
    /// Which copy of the large private arrays a thread uses, and how many copies there are, as a `Size`.
    pub private_copy: (Expr, Expr),
    /// Where failed subscript tests go, if not to the launch's fault word.
    pub fault_word: Option<VarId>,
    /// Arrays whose accesses, once tested and flattened, go to another array.
    pub redirected: BTreeMap<VarId, VarId>,
}

impl Draft {
    /// A kernel with a grid and blocks along x only.
    pub fn new(name: &'static str, summary: impl Into<String>, body: Block, blocks: Expr, threads: u32) -> Self {
        let one = || Expr::size(1);
        Self {
            name,
            summary: summary.into(),
            body,
            busy_threads: &blocks * threads,
            grid: [blocks, one(), one()],
            block: [Expr::size(threads), one(), one()],
            max_threads: threads,
            min_blocks: None,
            index: Type::I64,
            communicates: false,
            private_copy: (Expr::int(Type::I64, 0), one()),
            fault_word: None,
            redirected: BTreeMap::new(),
        }
    }

    pub fn one_thread(name: &'static str, summary: &str, body: Block) -> Self {
        Self::new(name, summary, body, Expr::size(1), 1)
    }
}

impl Lowering<'_> {
    /// A kernel's view of a `Size` that the launcher computes.
    pub(super) fn argument(&mut self, name: &str, value: &Expr, ty: Type) -> Expr {
        match value {
            Expr::Const(known) => Expr::Const(known.cast(ty)),
            _ => self.parameter(name, value.clone(), ty, Storage::Local),
        }
    }

    /// The same for a positive `Size` that the kernel divides by.
    pub(super) fn divisor(&mut self, name: &str, value: &Expr, ty: Type) -> Expr {
        match value.as_int() {
            Some(known) => Expr::int(ty, known.max(1)),
            None => self.parameter(name, value.clone().greatest(1), ty, Storage::Divisor),
        }
    }

    fn parameter(&mut self, name: &str, value: Expr, ty: Type, storage: Storage) -> Expr {
        let var = self.vars.array(name, ty, Vec::new(), storage);
        self.arguments.insert(var, value);
        self.vars.read(var)
    }

    fn spilled_length(&self, array: VarId) -> Expr {
        Expr::product(Type::Size, self.vars[array].extents.iter().map(|extent| extent.sized().greatest(0)))
    }

    /// How many threads or teams can have their own large private arrays at once, if the statements have any.
    pub(super) fn private_copies(&self, body: &[Stmt]) -> Option<Expr> {
        let spilled = mentioned(body).into_iter().filter(|&var| is_spilled(&self.vars[var]));
        let bytes =
            spilled.map(|array| self.spilled_length(array) * self.vars[array].ty.bytes()).reduce(|a, b| a + b)?;
        Some((Expr::size(PRIVATE_BYTES) / bytes.greatest(1)).greatest(1))
    }

    pub(super) fn launch(&mut self, mut draft: Draft) {
        effort::spend(STEPS_PER_KERNEL);
        let mut body = std::mem::take(&mut draft.body);
        super::ranges::skip_denormal_handling(&mut body, self.options.strict_fp);
        self.own_counters(&mut body);
        let spills = self.flatten(&mut body, &draft);
        let lengths =
            spills.into_iter().map(|(array, scratch)| (scratch, self.spilled_length(array) * &draft.private_copy.1));
        self.reserve(PRIVATE, lengths.collect(), false);
        body.rewrite_exprs(&mut fold);
        self.receive_scalars(&mut body);
        let is_memory = |var: VarId| self.vars[var].is_array() && self.vars[var].storage != Storage::Local;
        prune(&mut body, &VarSet::new(), &is_memory);
        if body.is_empty() {
            return;
        }

        let incoming = exposed(&body);
        let is_parameter = |var: &VarId| match self.vars[*var].storage {
            Storage::Parameter { .. } | Storage::Scratch | Storage::Divisor => true,
            _ => self.arguments.contains_key(var) || (self.on_host.contains(var) && incoming.contains(var)),
        };
        let params: VarSet = mentioned(&body).into_iter().filter(is_parameter).collect();
        localize(&mut body, &mut self.vars, &params);
        let written = changed(&body);
        let value = |&var: &VarId| match self.arguments.get(&var) {
            Some(value) => value.clone(),
            None if self.vars[var].is_array() => self.address(var, []),
            None => self.vars.read(var),
        };
        let arguments = params.iter().map(value).collect();
        let name = if self.title.is_empty() { draft.name.into() } else { format!("nest{}_{}", self.nest, draft.name) };
        let same_name = *self.namesakes.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        self.kernels.push(Kernel {
            name: if same_name == 0 { name } else { format!("{name}{}", same_name + 1) },
            summary: format!("{}{}", self.title, draft.summary),
            params: params.into_iter().map(|var| KernelParam { var, is_written: written.contains(&var) }).collect(),
            max_threads: draft.max_threads,
            min_blocks: draft.min_blocks,
            may_alias: draft.communicates || self.may_overlap,
            body,
        });
        let Draft { grid, block, busy_threads, .. } = draft;
        let launch = Launch { kernel: self.kernels.len() - 1, grid, block, arguments, busy_threads };
        self.plan.push(HostStmt::Launch(Box::new(launch)));
    }

    /// Gives each loop a counter that nothing else uses, since one source loop may appear in several forms.
    fn own_counters(&mut self, body: &mut Block) {
        body.rewrite(&mut |stmt| {
            if let Stmt::For(counted) = stmt {
                let (old, new) = (counted.counter, self.vars.add(self.vars[counted.counter].clone()));
                counted.counter = new;
                rename(&mut counted.body, &|var| if var == old { new } else { var });
            }
        });
    }

    /// Loads the scalars that wait in slots, and copies those that arrive by value and are then changed.
    fn receive_scalars(&mut self, body: &mut Block) {
        let changed = changed(body);
        let mut start = Block::new();
        for var in exposed(body) {
            if self.on_host.contains(&var) && changed.contains(&var) && !self.vars[var].is_array() {
                let value = self.parameter(
                    &format!("{}_start", self.vars[var].name),
                    self.vars.read(var),
                    self.vars[var].ty,
                    Storage::Local,
                );
                start.push(Stmt::Assign(var, value));
            } else if !self.on_host.contains(&var) && self.on_device.contains(&var) {
                let slot = self.slot(var);
                start.push(Stmt::Assign(var, self.load(slot, [Expr::i32(0)])));
            }
        }
        body.splice(..0, start);
    }

    /// Whether offsets into every array that the statements touch fit 32 bits.
    pub(super) fn has_short_arrays(&self, body: &[Stmt]) -> Expr {
        let lengths = mentioned(body).into_iter().filter_map(|array| self.lengths.get(&array));
        Expr::all(lengths.map(|length| length.clone().at_most(i32::MAX)))
    }
}
