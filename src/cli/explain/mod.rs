//! `loopc explain`. This file gathers the facts, and the others show them.

mod drawings;
mod html;
mod json;
mod text;

use super::bind::Bindings;
use super::flags::ExplainFlags;
use super::source::{Source, is_standard_stream};
use super::{Failure, Outcome, Terminal, print, printable};
use crate::diagnostics::Sources;
use crate::exec::{Coalescing, Gpu, Launched, Probe, Survey, Surveyed, Touch, value_text};
use crate::gpu::{Entry, Kernel};
use crate::ir::{Function, Type, Value};
use crate::options::Options;
use crate::output::Outputs;
use crate::report::Report;

pub fn explain(flags: &ExplainFlags, terminal: Terminal) -> Outcome {
    let options = flags.program.options.options();
    let mut source = Source::read(&flags.program.input, &options, terminal)?;
    // A program that cannot run in parallel needs explaining most.
    let compiled = match crate::pipeline::compile(&source.functions, &options) {
        Ok(compiled) => compiled,
        Err(_) => source.compile(&Options { allow_serial: true, ..options.clone() })?,
    };
    let gpu = Gpu { multiprocessors: flags.multiprocessors, threads_per_multiprocessor: 2048 };
    let mut explained = Vec::new();
    for (function, report) in source.functions.iter().zip(&compiled.reports) {
        let entry = compiled.module.entries.iter().find(|entry| entry.name == function.name);
        let entry = entry.ok_or(Failure::Refused(format!("`{}` was not compiled", function.name)))?;
        let sized = sizes(flags, &source, function)?
            .map(|(scalars, are_examples)| Launches::of(entry, &scalars, are_examples, gpu));
        explained.push(Explained { entry, report, sized });
    }

    let sources = &source.driver.sources;
    if let Some(path) = &flags.html {
        let name = source.driver.source_name();
        let page = html::page(&explained, sources, &name, compiled.module.strict_fp);
        if is_standard_stream(path) {
            return print(&page);
        }
        let mut outputs = Outputs::sparing(sources.paths());
        outputs.add(path, &page)?;
        outputs.commit()?;
    }
    match (flags.json, &flags.html) {
        (true, _) => print(&json::document(&explained, sources)),
        (false, None) => print(&printable(&text::listing(&explained, sources))),
        (false, Some(_)) => Ok(()),
    }
}

/// The scalars to launch with, and whether they are only examples, which a page needs when none are given.
fn sizes(flags: &ExplainFlags, source: &Source, function: &Function) -> Outcome<Option<(Vec<Option<Value>>, bool)>> {
    let words = &flags.program.bindings;
    let integers =
        function.params.iter().map(|&param| &function.vars[param]).filter(|it| !it.is_array() && it.ty.is_integer());
    let example = match integers.count() {
        0 => None,
        _ if !words.is_empty() => None,
        _ if flags.html.is_none() => return Ok(None),
        count => Some([1000, 100, 100, 20].get(count - 1).copied().unwrap_or(10)),
    };
    if !words.is_empty() {
        source.only_function()?;
    }
    // Floats seldom decide a launch.
    let default = |ty: Type| Some(Value::int(ty, if ty.is_float() { 1 } else { example? }));
    Ok(Some((Bindings::parse(function, words, source.terminal)?.scalars(default)?, example.is_some())))
}

/// One entry point.
struct Explained<'a> {
    entry: &'a Entry,
    report: &'a Report,
    sized: Option<Launches<'a>>,
}

struct Launches<'a> {
    /// "n=512 m=3".
    sizes: String,
    are_examples: bool,
    kernels: Vec<KernelLaunch<'a>>,
    is_partial: bool,
    refusal: Option<String>,
    scratch_bytes: usize,
}

/// A kernel's first launch.
struct KernelLaunch<'a> {
    kernel: &'a Kernel,
    launched: Launched,
    count: u64,
    /// The first warp's first of each kind.
    touches: Vec<Touch>,
}

impl<'a> Launches<'a> {
    fn of(entry: &'a Entry, scalars: &[Option<Value>], are_examples: bool, gpu: Gpu) -> Self {
        let survey = Survey::of(entry, scalars, gpu);
        let word = |(param, value): (&crate::gpu::Param, &Option<Value>)| {
            Some(format!("{}={}", entry.vars[param.var].name, value_text(value.filter(|it| it.ty().is_integer())?)))
        };
        let sizes = entry.params.iter().zip(scalars).filter_map(word).collect::<Vec<_>>().join(" ");
        let kernels = survey.kernels.into_iter().map(|seen| KernelLaunch::of(entry, seen)).collect();
        let refusal = survey.refusal.map(|error| error.to_string());
        Self {
            sizes,
            are_examples,
            kernels,
            is_partial: survey.is_partial,
            refusal,
            scratch_bytes: survey.scratch_bytes,
        }
    }

    /// What there is to say besides the launches.
    fn remark(&self) -> Option<String> {
        match &self.refusal {
            Some(refusal) => Some(format!("the launch fails: {refusal}")),
            None if self.is_partial => Some("more launches may follow".into()),
            None => self.kernels.is_empty().then(|| "nothing is launched".into()),
        }
    }
}

impl<'a> KernelLaunch<'a> {
    fn of(entry: &'a Entry, seen: Surveyed) -> Self {
        let mut touches = Vec::<Touch>::new();
        for touch in Probe::of(entry, &seen.first, 0, 0).touches {
            let kind = |touch: &Touch| (touch.array, touch.span, touch.is_write);
            if touches.iter().all(|earlier| kind(earlier) != kind(&touch)) {
                touches.push(touch);
            }
        }
        Self { kernel: &entry.kernels[seen.first.kernel], launched: seen.first, count: seen.launches, touches }
    }

    fn idle_threads(&self) -> Option<u128> {
        Some(self.launched.threads().saturating_sub(self.launched.busy_threads?.try_into().ok()?))
    }

    fn idle_percent(&self) -> Option<f64> {
        Some(100.0 * self.idle_threads()? as f64 / self.launched.threads().max(1) as f64)
    }

    /// "grid 4 x 1 x 1, block 256 x 1 x 1: 1024 threads, 24 idle (2.34%)".
    fn shape(&self) -> String {
        let [grid, block] = [self.launched.grid, self.launched.block].map(|[x, y, z]| format!("{x} x {y} x {z}"));
        let idle = self
            .idle_threads()
            .zip(self.idle_percent())
            .map(|(idle, percent)| format!(", {idle} idle ({percent:.2}%)"));
        let repeats = if self.count > 1 { format!(", the first of {} launches", self.count) } else { String::new() };
        format!("grid {grid}, block {block}: {} threads{}{repeats}", self.launched.threads(), idle.unwrap_or_default())
    }
}

/// The access as the source has it, on one short line.
fn access_text(touch: &Touch, entry: &Entry, sources: &Sources) -> String {
    let words: Vec<_> = sources.text(touch.span).split_whitespace().collect();
    let text = if words.is_empty() { format!("{}[...]", entry.vars[touch.array].name) } else { words.join(" ") };
    shortened(&text, 60)
}

fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}...", &text[..end]))
}

fn coalescing_text(touch: &Touch) -> String {
    let width = format!("{} byte{} a thread", touch.width, if touch.width == 1 { "" } else { "s" });
    match touch.coalescing() {
        Coalescing::Uniform => "coalesced: one address for the whole warp".into(),
        Coalescing::Coalesced { sectors } => format!("coalesced: {width}, in {sectors} of memory's 32-byte sectors"),
        Coalescing::Scattered { sectors, needed } => {
            format!("not coalesced: {width}, in {sectors} sectors where {needed} would do")
        }
        Coalescing::DependsOnData => "depends on the data".into(),
    }
}
