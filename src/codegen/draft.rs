//! A kernel before it is finished, with the shape of its launch.

use crate::ir::{Block, Expr, Type, VarId};
use std::collections::BTreeMap;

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
    /// Whether the copies of each warp's threads are interleaved, so that their accesses coalesce.
    pub interleaves: bool,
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
            interleaves: false,
            fault_word: None,
            redirected: BTreeMap::new(),
        }
    }

    pub fn one_thread(name: &'static str, summary: &str, body: Block) -> Self {
        Self::new(name, summary, body, Expr::size(1), 1)
    }
}
