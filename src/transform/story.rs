//! What became of the source's nests, for `explain`, and what that rests on.

use crate::analysis::dependence::Guard;
use crate::analysis::effects::{VarSet, changed};
use crate::ir::{Expr, For, Function, LoopId, SourceLoop, Variable, Visit};
use crate::nest::footprint::is_spilled;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Story {
    /// Whole sentences.
    changes: Vec<String>,
    /// The names of the rewrites, the scheduler's too.
    pub rewrites: Vec<&'static str>,
    /// Why the nest on a line was not fused with the one on another.
    pub(super) obstacles: BTreeMap<[u32; 2], String>,
    /// Each loop that is gone, and the one that now has its iterations.
    pub heirs: Vec<(LoopId, LoopId)>,
    /// Conditions on the arguments that only absurd sizes fail, such as two negative factors of a length.
    pub premises: Vec<Expr>,
    /// What the fused loops needed before, and now need for their order too.
    pub guards: Vec<(Option<LoopId>, Guard)>,
}

impl Story {
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn tell(&mut self, change: String) {
        self.changes.extend((!self.changes.contains(&change)).then_some(change));
    }

    pub fn note_obstacle(&mut self, lines: [u32; 2], reason: String) {
        self.obstacles.insert(lines, reason);
    }

    /// The innermost loops correspond.
    pub fn note_heirs(&mut self, gone: &[For], kept: &[For]) {
        let heirs = kept.iter().rev().chain(kept.first().into_iter().cycle());
        self.heirs.extend(gone.iter().rev().zip(heirs).filter_map(|(gone, kept)| gone.source.zip(kept.source)));
    }

    pub fn include(&mut self, later: Self) {
        later.changes.into_iter().for_each(|change| self.tell(change));
        self.heirs.extend(later.heirs);
        self.guards.extend(later.guards);
        for premise in later.premises {
            self.premises.extend((!self.premises.contains(&premise)).then_some(premise));
        }
    }

    /// Tells which of the source's temporaries no longer exist, whichever pass removed them.
    pub fn note_vanished(&mut self, source: &Function, result: &Function) {
        let arrays = |function: &Function, vars: VarSet| -> BTreeSet<_> {
            let variables = vars.into_iter().map(|it| &function.vars[it]);
            let is_large = |it: &&Variable| it.is_array() && is_spilled(it);
            variables.filter(is_large).map(|it| (it.span.line, it.name.clone())).collect()
        };
        let mut stored = VarSet::new();
        result.body.walk(&mut |stmt| stored.extend(stmt.as_write().and(stmt.target())));
        let names =
            arrays(source, changed(&source.body)).difference(&arrays(result, stored)).cloned().collect::<Vec<_>>();
        for (line, name) in names {
            self.tell(format!("line {line}: `{name}` takes no device memory"));
        }
    }

    pub fn notes(&self, sources: &[SourceLoop]) -> Vec<String> {
        let is_gone = |line: &u32| self.heirs.iter().any(|(gone, _)| sources[gone.0 as usize].span.line == *line);
        let standing = self.obstacles.iter().filter(|(lines, _)| !lines.iter().any(is_gone));
        let obstacles =
            standing.map(|([a, b], reason)| format!("the nests on lines {a} and {b} are not fused: {reason}"));
        self.changes.iter().cloned().chain(obstacles).collect()
    }
}

/// "a", "a and b" or "a, b and c".
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    items.dedup();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
