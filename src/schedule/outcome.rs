//! Makes the reports agree with what was scheduled, since a loop is judged before it is fused or distributed.

use crate::ir::{LoopId, Stmt, Visit};
use crate::nest::{Band, Work};
use crate::report::{LoopReport, Verdict};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Outcome {
    spread: BTreeMap<LoopId, Verdict>,
    on_host: BTreeSet<LoopId>,
    in_order: BTreeSet<LoopId>,
}

/// `heirs` has each loop that was fused away, in the order in which that happened, with the one that took it in.
pub fn read_off(
    works: &[Work],
    mut mappings: BTreeMap<LoopId, String>,
    heirs: &[(LoopId, LoopId)],
    reports: &mut [LoopReport],
) {
    let mut outcome = Outcome::default();
    outcome.note(works, true);
    for &(gone, heir) in heirs.iter().rev() {
        if let Some(mapping) = mappings.get(&heir).cloned() {
            mappings.entry(gone).or_insert(mapping);
        }
    }
    for (source, mapping) in mappings {
        let report = &mut reports[source.0 as usize];
        let is_spread = !["serial", "host", "wavefront"].contains(&mapping.as_str());
        report.mapping = mapping;
        if !is_spread || report.verdict != Verdict::Serial {
            continue;
        }
        match outcome.spread.get(&source).filter(|_| !outcome.in_order.contains(&source)) {
            Some(&verdict) => {
                report.reason = "its iterations no longer conflict once the nests in it are rearranged".into();
                (report.verdict, report.evidence) = (verdict, Vec::new());
            }
            None => {
                report.reason += "; its other statements are spread over threads";
                report.mapping = if outcome.on_host.contains(&source) { "host" } else { "serial" }.into();
            }
        }
    }
}

impl Outcome {
    fn note(&mut self, works: &[Work], is_on_host: bool) {
        for work in works {
            match work {
                Work::Serial(stmt) => self.note_in_order(stmt.stmts()),
                Work::Control(shell, parts) => {
                    self.in_order.extend(shell.source());
                    self.on_host.extend(shell.source().filter(|_| is_on_host));
                    parts.iter().for_each(|part| self.note(part, is_on_host));
                }
                Work::Band(band) => {
                    self.spread.extend(band.loops.iter().filter_map(|it| Some((it.source?, verdict(band)))));
                    if band.inner.is_empty() { self.note_in_order(&band.body) } else { self.note(&band.inner, false) }
                }
            }
        }
    }

    fn note_in_order(&mut self, stmts: &[Stmt]) {
        stmts.walk(&mut |stmt| self.in_order.extend(stmt.source()));
    }
}

fn verdict(band: &Band) -> Verdict {
    match (band.carried.scans.is_empty(), band.carried.is_empty() && band.accumulated.is_empty()) {
        (false, _) => Verdict::Scan,
        (true, false) => Verdict::Reduction,
        (true, true) => Verdict::Parallel,
    }
}
