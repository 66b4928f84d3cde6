//! The explanation as one web page, with no scripts and no links.

use super::drawings;
use super::findings::{Explained, KernelLaunch, Launches, access_text, coalescing_text};
use super::palette::colour;
use crate::diagnostics::{FileId, Sources};
use crate::emit::{kernel_symbol, kernel_text};
use crate::gpu::Kernel;
use crate::report::LoopReport;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::collections::BTreeSet;

const STYLE: &str = include_str!("page.css");

pub fn page(explained: &[Explained], sources: &Sources, source_name: &str, strict_fp: bool) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (source_name) ": loopc explain" }
            style { (PreEscaped(STYLE)) }
            (body(explained, sources, strict_fp))
        }
        "\n"
    }
}

/// The same for another's page, such as a notebook, whose own elements its style leaves alone.
pub fn piece(explained: &[Explained], sources: &Sources, strict_fp: bool) -> Markup {
    let nested = STYLE.replace(":root {", "& {").replace("body {", "& {");
    html! {
        div.loopc-explanation {
            style { ".loopc-explanation {\n" (PreEscaped(nested)) "}" }
            (body(explained, sources, strict_fp))
        }
    }
}

fn body(explained: &[Explained], sources: &Sources, strict_fp: bool) -> Markup {
    html! {
        @for explained in explained {
            (verdicts(explained, sources))
            @if let Some(sized) = &explained.sized { (launches(explained, sized, sources, strict_fp)) }
        }
    }
}

fn verdicts(explained: &Explained, sources: &Sources) -> Markup {
    let Explained { entry, report, .. } = explained;
    let files: BTreeSet<_> = report.loops.iter().map(|it| it.span.file).chain([entry.span.file]).collect();
    html! {
        h1 { (entry.name) }
        @for file in files { (listing(file, &report.loops, sources)) }
        table {
            tr { @for title in ["Loop", "Line", "Verdict", "Mapping", "Guards", "Reason"] { th { (title) } } }
            @for report in &report.loops { (row(report)) }
        }
        @for note in explained.notes() { p { "Note: " (note) } }
    }
}

/// The file's text, with each loop's head coloured by its axis.
fn listing(file: FileId, loops: &[LoopReport], sources: &Sources) -> Markup {
    let (text, mut pieces, mut copied) = (sources.contents(file), Vec::new(), 0);
    let mut loops: Vec<_> = loops.iter().filter(|report| report.span.file == file).collect();
    loops.sort_by_key(|report| report.span.start);
    for report in loops {
        let (start, end) = (report.span.start as usize, report.span.end as usize);
        // The loops of one macro share a span.
        let (Some(before), Some(head)) = (text.get(copied..start), text.get(start..end)) else { continue };
        pieces.push((before, head, &report.mapping));
        copied = end;
    }
    html! {
        h2 { (sources.name(file)) }
        div.source {
            pre.numbers { @for number in 1..=text.lines().count() { (number) "\n" } }
            pre {
                // A browser drops the first line break, which would otherwise be the file's own.
                "\n"
                @for (before, head, mapping) in pieces {
                    (before) mark class=(colour(mapping)) data-axis=(mapping) { (head) }
                }
                (text[copied..].trim_end())
            }
        }
    }
}

fn row(report: &LoopReport) -> Markup {
    html! {
        tr {
            td { code { (report.name) } }
            td { (report.span.line) }
            td { (report.verdict.name()) }
            td { mark class=(colour(&report.mapping)) { (report.mapping) } }
            td { @for guard in &report.guards { div { code { (guard) } } } }
            td { (report.reason) @for (span, what) in &report.evidence { br; "Line " (span.line) ": " (what) } }
        }
    }
}

fn launches(explained: &Explained, sized: &Launches, sources: &Sources, strict_fp: bool) -> Markup {
    let entry = explained.entry;
    let is_launched = |kernel: &Kernel| sized.kernels.iter().any(|launch| launch.kernel.name == kernel.name);
    html! {
        h2 {
            "Launches " code { (sized.sizes) }
            @if sized.are_examples { " " small { "example sizes: pass your own as NAME=VALUE" } }
        }
        @if let Some(remark) = sized.remark().or(sized.total()) { p { (remark) } }
        @for launch in &sized.kernels {
            (launched(explained, launch, sources))
            details open { summary { "The kernel" } pre { (kernel_text(entry, launch.kernel, strict_fp)) } }
        }
        @for kernel in entry.kernels.iter().filter(|kernel| !is_launched(kernel)) {
            details {
                summary { (kernel_symbol(entry, kernel)) ", not launched here" }
                pre { (kernel_text(entry, kernel, strict_fp)) }
            }
        }
    }
}

fn launched(explained: &Explained, launch: &KernelLaunch, sources: &Sources) -> Markup {
    let entry = explained.entry;
    html! {
        h3 { (kernel_symbol(entry, launch.kernel)) }
        p { (launch.kernel.summary) br; (launch.shape()) @for line in launch.estimates() { br; (line) } }
        h4 { "Where each thread starts " small { "a column is a thread, a shade is a value, and grey is idle" } }
        (drawings::threads(entry, &explained.report.loops, &launch.launched))
        h4 { "What the first warp touches " small { "32 lanes above, sectors of memory below" } }
        @for touch in &launch.touches {
            p {
                @if touch.is_write { "Writes " } @else { "Reads " }
                code { (access_text(touch, entry, sources)) } ", " (coalescing_text(touch))
            }
            (drawings::addresses(touch))
        }
    }
}
