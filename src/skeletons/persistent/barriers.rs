//! Tells where the threads of a persistent kernel must wait for one another.

use crate::analysis::effects::{VarSet, changed_outside, declared, read};
use crate::ir::{Stmt, Storage, Variables};

/// The arrays in device memory that statements read and write.
#[derive(Clone, Default)]
pub struct Touches {
    read: VarSet,
    written: VarSet,
}

impl Touches {
    pub fn of(stmts: &[Stmt], vars: &Variables) -> Self {
        let in_memory = |mut touched: VarSet| {
            touched.retain(|&var| {
                vars[var].is_array() && (vars[var].is_parameter() || vars[var].storage == Storage::Scratch)
            });
            touched
        };
        // An array that the host reserves outlives its declaration.
        let written = &changed_outside(stmts) | &declared(stmts);
        Self { read: in_memory(read(stmts)), written: in_memory(written) }
    }

    pub fn writes(&self) -> bool {
        !self.written.is_empty()
    }

    fn conflicts(&self, other: &Self) -> bool {
        let disturbs = |a: &Self, b: &Self| !a.written.is_disjoint(&b.read) || !a.written.is_disjoint(&b.written);
        disturbs(self, other) || disturbs(other, self)
    }

    fn include(&mut self, other: &Self) {
        self.read.extend(&other.read);
        self.written.extend(&other.written);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Actor {
    AllThreads,
    FirstThread,
}

/// What has happened since the last barrier.
#[derive(Clone, Default)]
pub struct Unsettled {
    by_all: Touches,
    by_first: Touches,
}

impl Unsettled {
    pub fn delays(&self, touches: &Touches, actor: Actor) -> bool {
        self.by_all.conflicts(touches) || (actor == Actor::AllThreads && self.by_first.conflicts(touches))
    }

    pub fn note(&mut self, touches: &Touches, actor: Actor) {
        if actor == Actor::AllThreads { &mut self.by_all } else { &mut self.by_first }.include(touches);
    }

    /// Where two paths meet.
    pub fn join(&mut self, other: &Self) {
        self.by_all.include(&other.by_all);
        self.by_first.include(&other.by_first);
    }
}
