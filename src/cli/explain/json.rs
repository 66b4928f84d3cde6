//! The explanation as JSON.

use super::findings::{Explained, KernelLaunch, access_text};
use crate::diagnostics::Sources;
use crate::emit::kernel_symbol;
use crate::exec::{Coalescing, Touch};
use crate::gpu::{Entry, Forecast};
use crate::report::LoopReport;
use serde_json::{Value, json};

pub fn document(explained: &[Explained], sources: &Sources) -> String {
    let (mut loops, mut notes, mut launches, mut remarks) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for one @ Explained { entry, report, sized } in explained {
        loops.extend(report.loops.iter().map(|report| source_loop(entry, report, sources)));
        notes.extend(one.notes());
        launches.extend(sized.iter().flat_map(|sized| &sized.kernels).map(|it| launch(entry, it, sources)));
        remarks.extend(sized.iter().filter_map(|sized| sized.remark()));
    }
    let scratch_bytes = explained.iter().filter_map(|it| Some(it.sized.as_ref()?.scratch_bytes)).max();
    let microseconds: Option<f64> = explained.iter().map(|it| Some(it.sized.as_ref()?.nanoseconds()? / 1e3)).sum();
    let document = json!({"loops": loops, "notes": notes, "launches": launches, "scratch_bytes": scratch_bytes, "remarks": remarks, "microseconds": microseconds});
    format!("{document:#}\n")
}

fn source_loop(entry: &Entry, report: &LoopReport, sources: &Sources) -> Value {
    let evidence: Vec<_> =
        report.evidence.iter().map(|(span, text)| json!({"line": span.line, "text": text})).collect();
    json!({
        "function": entry.name,
        "var": report.name,
        "file": sources.name(report.span.file),
        "line": report.span.line,
        "verdict": report.verdict.name(),
        "mapping": report.mapping,
        "reason": report.reason,
        "evidence": evidence,
        "guards": report.guards,
    })
}

fn launch(entry: &Entry, launch: &KernelLaunch, sources: &Sources) -> Value {
    let number = |threads: u128| u64::try_from(threads).ok();
    json!({
        "kernel": kernel_symbol(entry, launch.kernel),
        "summary": launch.kernel.summary,
        "count": launch.count,
        "count_is_exact": launch.is_count_exact,
        "grid": launch.launched.grid,
        "block": launch.launched.block,
        "threads": number(launch.launched.threads()),
        "idle_threads": launch.idle_threads().and_then(number),
        "idle_percent": launch.idle_percent(),
        "estimates": launch.launched.forecasts.iter().map(estimate).collect::<Vec<_>>(),
        "accesses": launch.touches.iter().map(|touch| access(entry, touch, sources)).collect::<Vec<_>>(),
    })
}

fn estimate((skeleton, forecast): &(&str, Forecast)) -> Value {
    json!({"skeleton": skeleton, "microseconds": forecast.nanoseconds as f64 / 1e3, "bound": forecast.bottleneck.name()})
}

fn access(entry: &Entry, touch: &Touch, sources: &Sources) -> Value {
    let (coalesced, sectors) = match touch.coalescing() {
        Coalescing::Uniform => (Some(true), Some(1)),
        Coalescing::Coalesced { sectors } => (Some(true), Some(sectors)),
        Coalescing::Scattered { sectors, .. } => (Some(false), Some(sectors)),
        Coalescing::DependsOnData => (None, None),
    };
    json!({
        "array": entry.vars[touch.array].name,
        "text": access_text(touch, entry, sources),
        "line": touch.span.line,
        "writes": touch.is_write,
        "bytes_per_thread": touch.width,
        "coalesced": coalesced,
        "sectors": sectors,
    })
}
