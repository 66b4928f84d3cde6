//! The explanation as one web page, with no scripts and no links.

use super::{Explained, KernelLaunch, access_text, coalescing_text, drawings};
use crate::diagnostics::{FileId, Sources};
use crate::emit;
use crate::gpu::{Entry, Kernel};
use crate::report::LoopReport;
use std::collections::BTreeSet;

pub fn escape(text: &str) -> String {
    let text = crate::cli::printable(&text.replace('\r', ""));
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The class that colours a mapping.
pub fn colour(mapping: &str) -> &'static str {
    let axis =
        mapping.split(|c: char| !c.is_alphabetic()).find_map(|word| ["x", "y", "z"].into_iter().find(|&it| it == word));
    axis.unwrap_or(if matches!(mapping, "serial" | "host") { "ordered" } else { "x" })
}

pub fn page(explained: &[Explained], sources: &Sources, source_name: &str, strict_fp: bool) -> String {
    let (title, style) = (escape(source_name), include_str!("page.css"));
    let sections: String = explained.iter().map(|explained| section(explained, sources, strict_fp)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}: loopc explain</title>\n<style>\n{style}</style>\n{sections}</html>\n"
    )
}

fn section(explained: &Explained, sources: &Sources, strict_fp: bool) -> String {
    let Explained { entry, report, sized } = explained;
    let mut html = format!("<h1>{}</h1>\n", escape(&entry.name));
    let files: BTreeSet<_> = report.loops.iter().map(|it| it.span.file).chain([entry.span.file]).collect();
    html.extend(files.into_iter().map(|file| listing(file, &report.loops, sources)));
    html += "<table>\n<tr><th>Loop<th>Line<th>Verdict<th>Mapping<th>Guards<th>Reason\n";
    html.extend(report.loops.iter().map(row));
    html += "</table>\n";
    html.extend(report.notes.iter().map(|note| format!("<p>Note: {}</p>\n", escape(note))));

    let Some(sized) = sized else { return html };
    let hint = if sized.are_examples { " <small>example sizes: pass your own as NAME=VALUE</small>" } else { "" };
    html += &format!("<h2>Launches <code>{}</code>{hint}</h2>\n", escape(&sized.sizes));
    html.extend(sized.remark().map(|remark| format!("<p>{}</p>\n", escape(&remark))));
    for launch in &sized.kernels {
        html += &launched(explained, launch, sources);
        html += &code(entry, launch.kernel, strict_fp, "The kernel", " open");
    }
    let is_launched = |kernel: &&Kernel| sized.kernels.iter().any(|launch| launch.kernel.name == kernel.name);
    for kernel in entry.kernels.iter().filter(|kernel| !is_launched(kernel)) {
        html +=
            &code(entry, kernel, strict_fp, &format!("{}, not launched here", emit::kernel_symbol(entry, kernel)), "");
    }
    html
}

/// The file's text, with each loop's head coloured by its axis.
fn listing(file: FileId, loops: &[LoopReport], sources: &Sources) -> String {
    let (text, mut html, mut copied) = (sources.contents(file), String::new(), 0);
    let mut loops: Vec<_> = loops.iter().filter(|report| report.span.file == file).collect();
    loops.sort_by_key(|report| report.span.start);
    for report in loops {
        let (start, end) = (report.span.start as usize, report.span.end as usize);
        // The loops of one macro share a span.
        let (Some(before), Some(head)) = (text.get(copied..start), text.get(start..end)) else { continue };
        let (class, mapping) = (colour(&report.mapping), escape(&report.mapping));
        html += &format!("{}<mark class=\"{class}\" data-axis=\"{mapping}\">{}</mark>", escape(before), escape(head));
        copied = end;
    }
    let numbers: String = (1..=text.lines().count()).map(|number| format!("{number}\n")).collect();
    let (name, rest) = (escape(sources.name(file)), escape(text[copied..].trim_end()));
    format!(
        "<h2>{name}</h2>\n<div class=\"source\"><pre class=\"numbers\">{numbers}</pre><pre>\n{html}{rest}</pre></div>\n"
    )
}

fn row(report: &LoopReport) -> String {
    let evidence = report.evidence.iter().map(|(span, what)| format!("<br>Line {}: {}", span.line, escape(what)));
    let guards: Vec<_> = report.guards.iter().map(|guard| format!("<code>{}</code>", escape(guard))).collect();
    format!(
        "<tr><td><code>{}</code><td>{}<td>{}<td><mark class=\"{}\">{}</mark><td>{}<td>{}{}\n",
        escape(&report.name),
        report.span.line,
        report.verdict.name(),
        colour(&report.mapping),
        escape(&report.mapping),
        guards.join("<br>"),
        escape(&report.reason),
        evidence.collect::<String>(),
    )
}

fn launched(explained: &Explained, launch: &KernelLaunch, sources: &Sources) -> String {
    let (entry, summary) = (explained.entry, escape(&launch.kernel.summary));
    let name = escape(&emit::kernel_symbol(entry, launch.kernel));
    let mut html = format!("<h3>{name}</h3>\n<p>{summary}<br>{}</p>\n", launch.shape());
    html +=
        "<h4>Where each thread starts <small>a column is a thread, a shade is a value, and grey is idle</small></h4>\n";
    html += &drawings::threads(entry, &explained.report.loops, &launch.launched);
    html += "<h4>What the first warp touches <small>32 lanes above, sectors of memory below</small></h4>\n";
    for touch in &launch.touches {
        let (verb, access) =
            (if touch.is_write { "Writes" } else { "Reads" }, escape(&access_text(touch, entry, sources)));
        html +=
            &format!("<p>{verb} <code>{access}</code>, {}</p>\n{}", coalescing_text(touch), drawings::addresses(touch));
    }
    html
}

fn code(entry: &Entry, kernel: &Kernel, strict_fp: bool, title: &str, attributes: &str) -> String {
    let text = escape(&emit::kernel_text(entry, kernel, strict_fp));
    format!("<details{attributes}><summary>{}</summary><pre>{text}</pre></details>\n", escape(title))
}
