//! Reports on the source loops that the normal form no longer has.

use crate::ir::{Fate, Function, LoopId, Stmt, Visit};
use crate::report::{LoopReport, Verdict};
use std::collections::BTreeSet;

/// A loop that was merged into another gets that loop's verdict and mapping.
pub fn report_removed_loops(function: &Function, reports: &mut [LoopReport]) {
    let mut present = BTreeSet::new();
    function.body.walk(&mut |stmt| match stmt {
        Stmt::For(counted) => present.extend(counted.source),
        Stmt::While { source, .. } => present.extend(*source),
        _ => {}
    });
    let fate = |id: LoopId| function.loops[id.0 as usize].fate.filter(|_| !present.contains(&id));
    for at in 0..reports.len() {
        let heir = |fate_so_far: &Fate| if let Fate::MergedInto(heir) = fate_so_far { fate(*heir) } else { None };
        match std::iter::successors(fate(LoopId(at as u32)), heir).take(reports.len()).last() {
            Some(Fate::MergedInto(heir)) => {
                let (own, heir) = (&reports[at], reports[heir.0 as usize].clone());
                reports[at] = LoopReport { name: own.name.clone(), span: own.span, ..heir };
            }
            Some(Fate::WrittenOut { is_reduction }) => {
                reports[at].verdict = if is_reduction { Verdict::Reduction } else { Verdict::Parallel };
                reports[at].reason = "its few iterations are written out".into();
            }
            Some(Fate::WrittenOutInOrder) => {
                (reports[at].verdict, reports[at].reason) =
                    (Verdict::Serial, "its few iterations are written out in order".into());
            }
            None => {}
        }
    }
}
