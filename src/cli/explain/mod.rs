//! `loopc explain`. `findings` has what there is to say, and `text`, `json` and `html` show it.

mod drawings;
mod findings;
mod html;
mod json;
mod palette;
mod text;

use super::bind::Bindings;
use super::flags::ExplainFlags;
use super::source::{Source, is_standard_stream};
use super::{Failure, Outcome, Terminal, print, printable};
use crate::exec::Gpu;
use crate::ir::{Function, Type, Value};
use crate::options::Options;
use crate::output::Outputs;
use findings::{Explained, Launches};

pub fn explain(flags: &ExplainFlags, terminal: Terminal) -> Outcome {
    let options = flags.program.options();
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
        let sized = sizes(flags, &source, function, entry)?
            .map(|(scalars, are_examples)| Launches::of(entry, &scalars, are_examples, gpu));
        explained.push(Explained { entry, report, sized });
    }

    let sources = &source.driver.sources;
    if let Some(path) = &flags.html {
        let name = source.driver.source_name();
        let page = printable(&html::page(&explained, sources, &name, compiled.module.strict_fp).into_string());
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
fn sizes(
    flags: &ExplainFlags,
    source: &Source,
    function: &Function,
    entry: &crate::gpu::Entry,
) -> Outcome<Option<(Vec<Option<Value>>, bool)>> {
    let words = &flags.program.bindings();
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
    Ok(Some((Bindings::parse(function, words, source.terminal)?.scalars(Some(entry), default)?, example.is_some())))
}
