//! Runs many programs from one build by gcc and one build for the device.

#[path = "../../../runtime/src/emulate/adapt.rs"]
#[expect(dead_code, reason = "only the emulator needs the list of functions")]
mod adapt;

use super::coverage::kernel_kinds;
use super::subject::{Compiled, Subject};
use crate::reference::Program;
use crate::support::{Finished, Folder, Run, nvcc};
use std::collections::BTreeSet;
use std::env;
use std::process::Command;

macro_rules! emulator {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../../../runtime/src/emulate/cpp/", $file))),*) };
}

const REFERENCE_FLAGS: &str = "-std=gnu11 -O0 -w -pipe -shared -fPIC -ffp-contract=off -fsigned-char \
    -fsanitize=signed-integer-overflow,integer-divide-by-zero,shift,bounds,float-cast-overflow \
    -fsanitize-undefined-trap-on-error -Werror=implicit-function-declaration reference.c -o reference.so -lm";
const REFERENCE_PRELUDE: &str = "#include <math.h>\n#include <stdbool.h>\n#include <stdint.h>\n#include <stdlib.h>\n\
    #define static\n";
const EMULATOR_FLAGS: &str =
    "-std=c++17 -w -pipe -fno-exceptions -fno-rtti -fno-strict-aliasing -ffp-contract=off -U_FORTIFY_SOURCE";
/// Most of a run is g++ writing out many small functions, which these make cheaper.
const QUICK_BUILD: &str = "-fno-weak -fno-asynchronous-unwind-tables --param ggc-min-heapsize=500000";
const KERNEL_NAME: &str = r#"
extern "C" const char *lp_kernel_name(const void *kernel) {
    const char *name = "unknown";
    return cudaFuncGetName(&name, kernel), name;
}"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Device {
    Emulator,
    Gpu,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// The same for the failures that probably have one cause.
    pub kind: String,
    pub details: String,
}

#[derive(Default)]
pub struct Outcome {
    pub agreeing_cases: usize,
    /// The cases that have undefined behaviour, or that round.
    pub invalid_cases: usize,
    /// What the launcher said of each case that it refused because a guard is false.
    pub false_guards: Vec<String>,
    /// The kinds of kernel that the agreeing cases launched.
    pub kernels: BTreeSet<String>,
    pub rewrites: Vec<String>,
    pub failure: Option<Failure>,
}

impl Outcome {
    pub fn agrees(&self) -> bool {
        self.failure.is_none() && self.agreeing_cases > 0
    }

    pub fn ran_in_parallel(&self) -> bool {
        self.kernels.iter().any(|kernel| !["serial", "in_order", "finish"].contains(&kernel.as_str()))
    }

    fn note(&mut self, word: &str, details: &str, compiled: &Result<Compiled, Finished>) {
        let failure = match (word, compiled) {
            ("invalid", _) => return self.invalid_cases += 1,
            ("guarded", _) => return self.false_guards.push(details.into()),
            ("agrees", Ok(Compiled { cuda, rewrites })) => {
                self.agreeing_cases += 1;
                self.rewrites.clone_from(rewrites);
                return self.kernels.extend(details.split_whitespace().flat_map(|symbol| kernel_kinds(symbol, cuda)));
            }
            (_, Err(Finished { status, stderr, .. })) => {
                let mut lines = stderr.lines();
                let cause = lines
                    .find(|line| line.starts_with("error") || line.contains("error:") || line.contains("panicked"));
                let cause = cause.map_or("", |line| line.rsplit("error").next().unwrap_or(line));
                let cause = cause.rsplit("panicked").next().unwrap_or(cause);
                Failure { kind: format!("unbuilt {status:?} {}", without_names(cause)), details: stderr.clone() }
            }
            ("wrong", _) => Failure { kind: word.into(), details: details.into() },
            _ => {
                let cause = details.split([',', '[']).next().unwrap_or_default();
                Failure { kind: format!("{word} {}", without_names(cause)), details: details.into() }
            }
        };
        self.failure.get_or_insert(failure);
    }
}

/// Generated names, line numbers and sizes all have digits.
fn without_names(message: &str) -> String {
    let is_kept = |word: &&str| word.contains(".rs:") || !word.contains(char::is_numeric);
    message.split_whitespace().filter(is_kept).take(7).collect::<Vec<_>>().join(" ")
}

pub struct Runner {
    device: Device,
    /// Has the executable and the headers.
    tools: Folder,
}

impl Runner {
    pub fn new(device: Device) -> Self {
        let (tools, main) = (Folder::new(), concat!(include_str!("argument.h"), include_str!("runner.cpp")));
        let runner = Self { device, tools };
        let mut command = runner.compiler();
        if device == Device::Emulator {
            runner.tools.write("cuda_runtime.h", concat!("#pragma once\n", emulator!("machine.h", "cuda.h")));
            let machine = emulator!("machine.h", "memory.cpp", "fibers.cpp", "threads.cpp", "calls.cpp");
            runner.tools.write("runner.cu", [machine, main].concat());
            command.args(["-O2", "-rdynamic"]);
        } else {
            runner.tools.write("runner.cu", main);
            command.args(["-O2", "-Xlinker", "--export-dynamic-symbol=lp_note_launch"]);
        }
        command.current_dir(runner.tools.path()).args(["runner.cu", "-o", "runner", "-ldl"]).run().succeeds();
        runner
    }

    fn compiler(&self) -> Command {
        if self.device == Device::Gpu {
            let mut command = nvcc();
            command.args(["-std=c++17", "-w", "-arch=native", "-Xcompiler", "-fPIC"]);
            return command;
        }
        let mut command = Command::new(env::var_os("CXX").unwrap_or("g++".into()));
        command.args(EMULATOR_FLAGS.split(' ')).args(cfg!(target_arch = "x86_64").then_some("-fcf-protection=none"));
        command.arg("-I").arg(self.tools.path()).args(["-x", "c++"]);
        command
    }

    /// One outcome for each program.
    pub fn run(&self, programs: &[Program]) -> Vec<Outcome> {
        let folder = Folder::new();
        let subjects = programs.iter().enumerate().map(|(at, program)| Subject::new(format!("program{at}"), program));
        let compiled: Vec<_> = subjects.map(|subject| (subject.compile(&folder), subject)).collect();
        self.build_and_run(compiled, &folder)
    }

    /// Halves a batch that does not build, until the program to blame is alone.
    fn build_and_run(&self, mut batch: Vec<(Result<Compiled, Finished>, Subject)>, folder: &Folder) -> Vec<Outcome> {
        let sources: String = batch.iter().map(|(_, subject)| subject.in_c()).collect();
        folder.write("reference.c", [REFERENCE_PRELUDE, include_str!("argument.h"), &sources].concat());
        let is_c = Command::new("gcc").current_dir(folder.path()).args(REFERENCE_FLAGS.split_whitespace()).run();
        let built = (is_c.status == Some(0)).then(|| self.build_generated(&batch, folder));
        match built {
            Some(Finished { status: Some(0), .. }) => self.run_built(&batch, folder),
            _ if batch.len() > 1 => {
                let halves = [batch.split_off(batch.len() / 2), batch];
                halves.into_iter().rev().flat_map(|half| self.build_and_run(half, folder)).collect()
            }
            Some(failed) => {
                assert!(batch[0].0.is_ok(), "an empty library does not build: {}", failed.stderr);
                batch[0].0 = Err(failed);
                self.build_and_run(batch, folder)
            }
            None => vec![Outcome {
                failure: Some(Failure { kind: "not C".into(), details: is_c.stderr }),
                ..Outcome::default()
            }],
        }
    }

    fn build_generated(&self, batch: &[(Result<Compiled, Finished>, Subject)], folder: &Folder) -> Finished {
        let files = batch.iter().filter_map(|(cuda, subject)| Some(subject.wrapped(&cuda.as_ref().ok()?.cuda)));
        let (source, mut command) =
            (include_str!("launches.h").to_owned() + &files.collect::<String>(), self.compiler());
        if self.device == Device::Emulator {
            // The emulator's table of functions comes last, outside the namespaces.
            let names = batch.iter().filter(|(cuda, _)| cuda.is_ok()).map(|(_, subject)| &subject.name);
            let imports: String = names.map(|name| format!("using namespace {name};\n")).collect();
            folder.write("generated.cu", adapt::adapt(&(source + &imports)).text);
            command.args(["-O0", "-fPIC", "-fsanitize=bounds", "-fsanitize-undefined-trap-on-error"]);
            command.args(QUICK_BUILD.split(' ').filter(|_| env::var_os("CXX").is_none()));
        } else {
            folder.write("generated.cu", source + KERNEL_NAME);
        }
        command.current_dir(folder.path()).args(["-shared", "generated.cu", "-o", "generated.so"]).run()
    }

    /// Starts the runner again after each program that ends it.
    fn run_built(&self, batch: &[(Result<Compiled, Finished>, Subject)], folder: &Folder) -> Vec<Outcome> {
        let mut outcomes: Vec<_> = batch.iter().map(|_| Outcome::default()).collect();
        let mut next = 0;
        while next < batch.len() {
            let mut command = Command::new(self.tools.join("runner"));
            command.args(["reference.so", "generated.so"].map(|name| folder.join(name)));
            let finished = command.args(batch[next..].iter().map(|(_, subject)| &subject.name)).run();
            for line in finished.stdout.lines() {
                let [name, word, details] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{finished:?}") };
                let at = batch.iter().position(|(_, subject)| subject.name == name).unwrap();
                outcomes[at].note(word, details, &batch[at].0);
                next = at + 1;
            }
            if finished.status != Some(1) {
                finished.succeeds();
                break;
            }
        }
        outcomes
    }
}
