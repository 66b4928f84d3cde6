//! What statements read and write in device memory, and how that moves with the counters.

use crate::analysis::effects::escapes;
use crate::analysis::poly::Poly;
use crate::ir::{Access, Expr, For, Stmt, Storage, Variable, Variables, Visit};

/// Memory moves in sectors of this many bytes.
pub const SECTOR_BYTES: u32 = 32;
/// A larger private array lives in scratch memory, since CUDA reserves local memory for every thread it could run.
const MOST_LOCAL_BYTES: i128 = 4096;

/// Whether a thread's private array is too large for its local memory.
pub fn is_spilled(variable: &Variable) -> bool {
    let bytes = variable.constant_length().map(|length| length * i128::from(variable.ty.bytes()));
    variable.storage == Storage::Local && bytes.is_none_or(|bytes| bytes > MOST_LOCAL_BYTES)
}

/// An access to device memory, as opposed to registers, shared memory or a table.
#[derive(Clone)]
pub struct Traffic {
    pub access: Access,
    /// In elements from the start of the array.
    pub offset: Poly,
    pub is_store: bool,
}

pub fn is_in_memory(access: &Access, vars: &Variables) -> bool {
    let variable = &vars[access.array];
    matches!(variable.storage, Storage::Parameter { .. } | Storage::Scratch) || is_spilled(variable)
}

pub fn offset(access: &Access, vars: &Variables) -> Poly {
    let mut dimensions = access.subscripts.iter().zip(&vars[access.array].extents);
    let first = dimensions.next().map_or_else(Poly::default, |(subscript, _)| Poly::of(subscript));
    dimensions.fold(first, |outer, (subscript, extent)| outer * Poly::of(extent) + Poly::of(subscript))
}

impl Traffic {
    pub fn new(access: &Access, is_store: bool, vars: &Variables) -> Option<Self> {
        is_in_memory(access, vars).then(|| Self { access: access.clone(), offset: offset(access, vars), is_store })
    }

    /// How far the access moves from one iteration of the loop to the next, if that is always the same.
    pub fn stride(&self, counted: &For) -> Option<Poly> {
        let (coefficient, _) = self.offset.linear_in(&counted.counter_value())?;
        Some(coefficient * Poly::of(&counted.step) * counted.direction())
    }

    pub fn has_stride(&self, counted: &For, stride: i128) -> bool {
        self.stride(counted).and_then(|it| it.as_constant()) == Some(stride)
    }

    pub fn bytes(&self) -> u32 {
        self.access.ty.bytes()
    }
}

/// Every access of the statements to device memory. An atomic counts as a store.
pub fn traffic(stmts: &[Stmt], vars: &Variables) -> Vec<Traffic> {
    let mut found = Vec::new();
    stmts.walk(&mut |stmt| {
        for expr in stmt.exprs() {
            expr.walk(&mut |node| match node {
                Expr::Load(access) => found.extend(Traffic::new(access, false, vars)),
                Expr::Address(access) => found.extend(Traffic::new(access, true, vars)),
                _ => {}
            });
        }
        if let Stmt::Store(access, _) = stmt {
            found.extend(Traffic::new(access, true, vars));
        }
    });
    found
}

/// The accesses that every run of the statements makes, with no subscript to test.
pub fn sure_traffic(stmts: &[Stmt], vars: &Variables) -> Vec<Traffic> {
    let mut found = Vec::new();
    for stmt in stmts {
        for expr in stmt.exprs() {
            expr.walk_unconditional(&mut |node| {
                if let Expr::Load(access) = node {
                    found.extend(Traffic::new(access, false, vars));
                }
            });
        }
        match stmt {
            Stmt::Store(access, _) => found.extend(Traffic::new(access, true, vars)),
            Stmt::If(_, then, otherwise) => {
                let otherwise = sure_traffic(otherwise, vars);
                let in_both = |a: &Traffic| otherwise.iter().any(|b| a.access == b.access && a.is_store == b.is_store);
                found.extend(sure_traffic(then, vars).into_iter().filter(in_both));
            }
            _ => {}
        }
        if !escapes(stmt.stmts()).is_empty() {
            break;
        }
    }
    found.retain(|it| it.access.site.checked == 0);
    found
}

pub fn distinct(mut loads: Vec<Traffic>) -> Vec<Traffic> {
    let mut seen = Vec::new();
    loads.retain(|load| {
        !seen.contains(&load.access) && {
            seen.push(load.access.clone());
            true
        }
    });
    loads
}
