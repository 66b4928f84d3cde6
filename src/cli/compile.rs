//! `loopc input.lp -o out.cu`.

use super::flags::{CompileFlags, Emit};
use super::source::{Source, is_standard_stream};
use super::{Failure, Outcome, Terminal, print};
use crate::emit;
use crate::normalize::normal_form_text;
use crate::options::Options;
use crate::output::Outputs;
use crate::pipeline::Compiled;
use std::path::{Path, PathBuf};

pub fn compile(flags: &CompileFlags, terminal: Terminal) -> Outcome {
    let (input, options) = (flags.input.clone().unwrap_or_default(), flags.options.options(flags.other_files.clone()));
    let output = flags.output.clone().unwrap_or_else(|| match is_standard_stream(&input) || flags.emit != Emit::Cuda {
        true => "-".into(),
        false => Path::new(input.file_name().unwrap_or_default()).with_extension("cu"),
    });
    let is_file = !is_standard_stream(&output) && output.metadata().ok().is_none_or(|metadata| metadata.is_file());
    if flags.depfile.is_some() && !is_file {
        return Err(Failure::WrongCall("a dependency file needs an output file: give -o PATH".into()));
    }

    let mut source = Source::read(&input, &options, terminal)?;
    let mut launchers = Vec::new();
    let text = match flags.emit {
        Emit::Ir => source.functions.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
        Emit::Normal => source.functions.iter().map(|function| normal_form_text(function, &options)).collect(),
        Emit::Choices => {
            let reports = source.compile(&Options { lists_choices: true, ..options })?.reports;
            reports.iter().flat_map(|report| &report.choices).map(|line| format!("{line}\n")).collect()
        }
        Emit::Cuda => {
            let (Compiled { module, reports, .. }, name) = (source.compile(&options)?, source.driver.source_name());
            for rewrite in reports.iter().flat_map(|report| &report.rewrites).filter(|_| flags.list_rewrites) {
                eprintln!("rewrite: {rewrite}");
            }
            let cuda = emit::cuda(&module, &name);
            let stub = flags.stub.clone().or((is_file && !flags.no_stub).then(|| output.with_extension("rs")));
            launchers.extend(stub.map(|path| (path, emit::rust(&module, &name, &cuda, &[]))));
            launchers.extend(flags.header.clone().map(|path| (path, emit::header(&module, &name))));
            launchers.extend(flags.python.clone().map(|path| (path, emit::python(&module, &name, &cuda))));
            cuda
        }
    };

    let inputs: Vec<_> = source.driver.sources.paths().skip(is_standard_stream(&input).into()).collect();
    let mut files = vec![(output.clone(), text)];
    if let Some(depfile) = &flags.depfile {
        files.push((depfile.clone().unwrap_or(output.with_extension("d")), make_rule(&output, &inputs)));
    }
    write(&inputs, files, launchers)
}

fn write(inputs: &[&Path], files: Vec<(PathBuf, String)>, launchers: Vec<(PathBuf, String)>) -> Outcome {
    let (mut outputs, mut printed) = (Outputs::sparing(inputs.iter().copied()), String::new());
    let all = files.into_iter().map(|file| (file, false)).chain(launchers.into_iter().map(|file| (file, true)));
    for ((path, text), is_launcher) in all {
        match (is_standard_stream(&path), is_launcher) {
            (true, _) => printed += &text,
            (false, true) => outputs.add_generated(&path, &text)?,
            (false, false) => outputs.add(&path, &text)?,
        }
    }
    outputs.commit()?;
    print(&printed)
}

/// Each included file also gets an empty rule, so that Make goes on when one is deleted.
fn make_rule(target: &Path, inputs: &[&Path]) -> String {
    let word = |path: &Path| {
        let escaped = path.to_string_lossy().replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ");
        escaped.replace('\t', "\\\t").replace(':', "\\:").replace('\n', "?")
    };
    let mut words = Vec::new();
    for input in inputs.iter().map(|input| word(input)) {
        if !words.contains(&input) {
            words.push(input);
        }
    }
    let empty_rules: String = words.iter().skip(1).map(|input| format!("{input}:\n")).collect();
    format!("{}: {}\n{empty_rules}", word(target), words.join(" "))
}
