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
use crate::diagnostics::Sources;
use crate::exec::Gpu;
use crate::gpu::Module;
use crate::ir::{Function, Type, Value};
use crate::options::Options;
use crate::output::Outputs;
use crate::report::Report;
use findings::{Explained, Launches};

/// What the launches are worked out for.
pub struct Sizes {
    /// `NAME=VALUE`.
    pub words: Vec<(String, String)>,
    /// Arrays of which only the shape is known.
    pub shapes: Vec<(String, Vec<usize>)>,
    pub multiprocessors: u32,
}

pub fn explain(flags: &ExplainFlags, terminal: Terminal) -> Outcome {
    let options = flags.program.options();
    let mut source = Source::read(&flags.program.input, &options, terminal)?;
    // A program that cannot run in parallel needs explaining most.
    let compiled = match crate::pipeline::compile(&source.functions, &options) {
        Ok(compiled) => compiled,
        Err(_) => source.compile(&Options { allow_serial: true, ..options.clone() })?,
    };
    let sizes = Sizes { words: flags.program.bindings(), shapes: Vec::new(), multiprocessors: flags.multiprocessors };
    if !sizes.words.is_empty() {
        source.only_function()?;
    }
    let explain = |subject| explained(subject, &compiled.module, &sizes, flags.html.is_some(), terminal);
    let explained = source.functions.iter().zip(&compiled.reports).map(explain).collect::<Outcome<Vec<_>>>()?;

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

/// A listing and a piece of a web page, for those of the functions that the sizes fit.
pub fn text_and_html(
    subjects: &[(&Function, &Report)],
    module: &Module,
    sources: &Sources,
    sizes: &Sizes,
) -> Result<(String, String), String> {
    let fitting = |needs_launches| {
        let terminal = Terminal { choice: clap::ColorChoice::Never };
        let outcomes = subjects.iter().map(|&subject| explained(subject, module, sizes, needs_launches, terminal));
        let (fitting, unfit): (Vec<_>, Vec<_>) = outcomes.partition(Result::is_ok);
        match unfit.into_iter().find_map(Result::err) {
            Some(Failure::WrongCall(message) | Failure::Refused(message)) if fitting.is_empty() => Err(message),
            _ => Ok(fitting.into_iter().flatten().collect::<Vec<_>>()),
        }
    };
    let html = html::piece(&fitting(true)?, sources, module.strict_fp).into_string();
    Ok((printable(&text::listing(&fitting(false)?, sources)), printable(&html)))
}

/// One that `needs_launches` has examples for its sizes when none are given.
fn explained<'a>(
    (function, report): (&Function, &'a Report),
    module: &'a Module,
    sizes: &Sizes,
    needs_launches: bool,
    terminal: Terminal,
) -> Outcome<Explained<'a>> {
    let entry = module.entries.iter().find(|entry| entry.name == function.name);
    let entry = entry.ok_or(Failure::Refused(format!("`{}` was not compiled", function.name)))?;
    let integers =
        function.params.iter().map(|&param| &function.vars[param]).filter(|it| !it.is_array() && it.ty.is_integer());
    let example = match integers.count() {
        0 => None,
        _ if !sizes.words.is_empty() || !sizes.shapes.is_empty() => None,
        _ if !needs_launches => return Ok(Explained { entry, report, sized: None }),
        count => Some([1000, 100, 100, 20].get(count - 1).copied().unwrap_or(10)),
    };
    // Floats seldom decide a launch.
    let default = |ty: Type| Some(Value::int(ty, if ty.is_float() { 1 } else { example? }));
    let bindings = Bindings::parse(function, &sizes.words, terminal)?.with_shapes(&sizes.shapes)?;
    let scalars = bindings.scalars(Some(entry), default)?;
    let gpu = Gpu { multiprocessors: sizes.multiprocessors, threads_per_multiprocessor: 2048 };
    Ok(Explained { entry, report, sized: Some(Launches::of(entry, &scalars, example.is_some(), gpu)) })
}
