//! Where a launcher can declare each variable of its plan.

use crate::gpu::{Entry, HostStmt};
use crate::ir::{Expr, VarId};
use std::collections::BTreeMap;

/// The scalars and scratch arrays that a plan sets, in the order of their numbers.
pub fn plan_variables(entry: &Entry) -> BTreeMap<VarId, Lifetime> {
    let mut scan = Scan::default();
    scan.block(&entry.plan);
    scan.seen.retain(|&var, _| !entry.vars[var].is_parameter() && Some(var) != entry.fault_word);
    let lifetime = |seen: Seen| Lifetime {
        starts_at_first_write: seen.block.is_some_and(|block| seen.last <= scan.block_ends[block]),
        is_rewritten: seen.writes > 1,
    };
    scan.seen.iter().map(|(&var, &seen)| (var, lifetime(seen))).collect()
}

#[derive(Clone, Copy)]
pub struct Lifetime {
    /// Whether every use follows the first write, within that write's block. If not, it starts as 0 before the plan.
    pub starts_at_first_write: bool,
    pub is_rewritten: bool,
}

#[derive(Clone, Copy)]
struct Seen {
    /// The block of the first use, if that is a write.
    block: Option<usize>,
    /// The number of the last statement that uses it.
    last: usize,
    writes: u32,
}

#[derive(Default)]
struct Scan {
    statements: usize,
    /// For each block, the number of the last statement inside it.
    block_ends: Vec<usize>,
    seen: BTreeMap<VarId, Seen>,
}

impl Scan {
    fn block(&mut self, stmts: &[HostStmt]) {
        let block = self.block_ends.len();
        self.block_ends.push(0);
        stmts.iter().for_each(|stmt| self.stmt(stmt, block));
        self.block_ends[block] = self.statements;
    }

    fn stmt(&mut self, stmt: &HostStmt, block: usize) {
        self.statements += 1;
        match stmt {
            HostStmt::Assign(var, value) => {
                self.read([value]);
                self.note(*var, Some(block));
            }
            HostStmt::Require(condition, _) => self.read([condition]),
            HostStmt::Disjoint(regions, answer) => {
                self.read(regions.iter().map(|region| &region.bytes));
                answer.iter().for_each(|&var| self.note(var, Some(block)));
            }
            HostStmt::If(condition, then, otherwise) => {
                self.read([condition]);
                self.block(then);
                self.block(otherwise);
            }
            HostStmt::While(condition, body) => {
                self.read([condition]);
                self.block(body);
            }
            HostStmt::Scope(_, body) => self.block(body),
            HostStmt::Exit(_) => {}
            HostStmt::Reserve(reservation) => {
                self.read(reservation.arrays.iter().map(|(_, length)| length));
                reservation.arrays.iter().for_each(|(array, _)| self.note(*array, Some(block)));
            }
            HostStmt::Fetch { scalar, array } => {
                self.note(*array, None);
                self.note(*scalar, Some(block));
            }
            HostStmt::Launch(launch) => self.read(launch.grid.iter().chain(&launch.block).chain(&launch.arguments)),
        }
    }

    fn read<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        for expr in exprs {
            expr.walk(&mut |node| node.variable().into_iter().for_each(|var| self.note(var, None)));
        }
    }

    fn note(&mut self, var: VarId, written_in: Option<usize>) {
        let seen = self.seen.entry(var).or_insert(Seen { block: written_in, last: 0, writes: 0 });
        seen.last = self.statements;
        seen.writes += u32::from(written_in.is_some());
    }
}
