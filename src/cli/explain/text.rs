//! The explanation as a listing of the source with remarks.

use super::findings::{Explained, Launches, access_text, coalescing_text, shortened};
use crate::cli::view;
use crate::diagnostics::{FileId, Sources};
use crate::emit::kernel_symbol;
use crate::gpu::Entry;
use crate::report::LoopReport;
use std::collections::BTreeMap;

/// A longer run of lines with no loop is cut short.
const LONGEST_RUN: u32 = 24;

pub fn listing(explained: &[Explained], sources: &Sources) -> String {
    let section = |explained: &Explained| {
        let mut text = annotated(explained, sources);
        text.extend(explained.notes().map(|note| format!("note: {note}\n")));
        text.extend(explained.sized.iter().map(|sized| launches(explained.entry, sized, sources)));
        text
    };
    explained.iter().map(section).collect::<Vec<_>>().join("\n")
}

fn annotated(explained: &Explained, sources: &Sources) -> String {
    let (name, span) = (&explained.entry.name, explained.entry.span);
    let mut files =
        BTreeMap::<FileId, BTreeMap<u32, Vec<&LoopReport>>>::from([(span.file, [(span.line, Vec::new())].into())]);
    for report in &explained.report.loops {
        files.entry(report.span.file).or_default().entry(report.span.line).or_default().push(report);
    }
    let mut text = String::new();
    for (file, loops) in files {
        text += &format!("`{name}` in {}\n", sources.name(file));
        let lines: Vec<_> = sources.contents(file).lines().collect();
        let starts: Vec<_> = loops.keys().copied().filter(|&line| line > 0).collect();
        for (index, &start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).copied().unwrap_or(lines.len() as u32 + 1);
            // A brace in the first column ends a function.
            let closing =
                (start..end).find(|&number| lines.get(number as usize - 1).is_some_and(|line| line.starts_with('}')));
            let last = closing.unwrap_or(end - 1).min(start + LONGEST_RUN);
            for number in start..=last {
                let line = lines.get(number as usize - 1).copied().unwrap_or_default();
                text += format!("{number:>5} | {}", shortened(line, 160)).trim_end();
                text.push('\n');
                let indent: String = line.chars().take_while(|c| c.is_whitespace()).take(80).collect();
                let remarks = loops.get(&number).into_iter().flatten().flat_map(|report| remarks(report));
                text.extend(remarks.map(|remark| format!("      | {indent}{remark}\n")));
            }
            if last < closing.unwrap_or(end - 1) {
                text += "      | ...\n";
            }
        }
    }
    text
}

fn remarks(report: &LoopReport) -> Vec<String> {
    let place = match report.mapping.as_str() {
        "serial" => "run in order by each thread".into(),
        "host" => "run by the host".into(),
        axis => format!("on {axis}"),
    };
    let mut remarks = vec![format!("^ {}: {}, {place}", report.name, report.verdict.name())];
    let is_repeated =
        !report.evidence.is_empty() && report.evidence.iter().all(|(_, what)| report.reason.contains(what));
    remarks.extend((!report.reason.is_empty() && !is_repeated).then(|| format!("  {}", report.reason)));
    remarks.extend(report.evidence.iter().map(|(span, what)| format!("  line {}: {what}", span.line)));
    remarks.extend((!report.guards.is_empty()).then(|| format!("  guards: {}", report.guards.join(", "))));
    remarks
}

fn launches(entry: &Entry, sized: &Launches, sources: &Sources) -> String {
    let mut text =
        if sized.sizes.is_empty() { "\nlaunches:\n".into() } else { format!("\nlaunches for {}:\n", sized.sizes) };
    for launch in &sized.kernels {
        text += &format!("  {}\n", kernel_symbol(entry, launch.kernel));
        text.extend(launch.kernel.summary.lines().chain([launch.shape().as_str()]).map(|line| format!("    {line}\n")));
        text.extend(launch.estimates().map(|line| format!("    {line}\n")));
        let rows = launch.touches.iter().map(|touch| {
            let verb = if touch.is_write { "writes" } else { "reads" };
            vec![verb.into(), access_text(touch, entry, sources), coalescing_text(touch)]
        });
        text.extend(view::table(&rows.collect::<Vec<_>>(), |_| false).lines().map(|line| format!("    {line}\n")));
    }
    text.extend(sized.remark().or(sized.total()).map(|remark| format!("  {remark}\n")));
    text
}
