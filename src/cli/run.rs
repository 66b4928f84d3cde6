//! `loopc run`.

use super::bind::Bindings;
use super::flags::{DeviceName, RunFlags};
use super::results::{finish, first_difference};
use super::source::Source;
use super::words::broken_word;
use super::{Failure, Outcome, Terminal, devices};
use crate::exec::{self, Argument, Device, Executable, Job, Survey, Uses, evaluate_size};
use crate::ir::{Expr, Fault, Function, Type, Value};
use crate::options::Options;
use indicatif::{ProgressBar, ProgressStyle};
use std::sync::atomic::{AtomicBool, Ordering};

/// About how many of a survey's operations a device does in a second.
const GPU_PACE: f64 = 2e14;
const EMULATOR_PACE: f64 = 4e9;
/// A job that is likely to take fewer seconds runs in one piece.
const LONG_JOB_SECONDS: f64 = 3.0;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn run(flags: &RunFlags, terminal: Terminal) -> Outcome {
    let options = flags.program.options();
    let mut source = Source::read(&flags.program.input, &options, terminal)?;
    let function = source.only_function()?.clone();
    let bindings = Bindings::parse(&function, &flags.program.bindings(), terminal)?;
    let compiled = match flags.device {
        DeviceName::Serial if !bindings.needs_entry() => None,
        DeviceName::Serial => Some(source.compile(&Options { allow_serial: true, ..options.clone() })?),
        _ => Some(source.compile(&options)?),
    };
    let mut arguments =
        bindings.arguments(compiled.as_ref().map(|it| &it.module.entries[0]), flags.data.seed, false)?;
    if let Some(error) = flags.check.then(|| broken_word(&function, &options, &arguments)).flatten() {
        return Err(source.report(&[error]));
    }

    let Some((device, compiled)) = devices::open(flags.device, terminal)?.zip(compiled) else {
        run_serially(&source, &function, &mut arguments)?;
        if flags.check {
            terminal.note("there is nothing to check: `serial` is the sequential program");
        }
        return finish(&function, &arguments, flags.out.as_deref(), terminal);
    };
    let expected = flags.check.then(|| arguments.clone());
    let mut executable = Executable::new(compiled.module, &source.driver.source_name());
    // Forcing a kernel changes only the plan, so a device that interprets plans needs no new build.
    if options.forced_kernel.is_some()
        && !matches!(device, Device::Emulator)
        && let Some(unforced) = source.variant(&Options { forced_kernel: None, ..options.clone() })
    {
        let forced = std::mem::replace(&mut executable, unforced);
        executable.module = forced.module;
    }
    let run = Run { source: &source, options: &options, device: &device, executable: &executable };
    run.on_device(compiled.reports[0].divisible_iterations.as_ref(), flags.slice, &mut arguments)?;
    if let Some(mut expected) = expected {
        run_serially(&source, &function, &mut expected)?;
        if let Some(difference) = first_difference(&function, &arguments, &expected, flags.data.tolerance) {
            return Err(format!("the result differs from the sequential program's: {difference}").into());
        }
        terminal.say("check", "the result agrees with the sequential program's");
    }
    finish(&function, &arguments, flags.out.as_deref(), terminal)
}

fn run_serially(source: &Source, function: &Function, arguments: &mut [Argument]) -> Outcome {
    exec::run_serially(function, arguments, &INTERRUPTED).map_err(|fault| match fault {
        Fault::Interrupted => Failure::Interrupted("interrupted; nothing was written".into()),
        _ => source.report(&[fault.diagnostic(function)]),
    })
}

struct Run<'a> {
    source: &'a Source,
    options: &'a Options,
    device: &'a Device,
    executable: &'a Executable,
}

impl Run<'_> {
    fn on_device(
        &self,
        divisible_iterations: Option<&Expr>,
        slice: Option<i64>,
        arguments: &mut [Argument],
    ) -> Outcome {
        let entry = &self.executable.module.entries[0];
        let scalars: Vec<_> = arguments.iter().map(Argument::scalar).collect();
        let scalar = |var| scalars[entry.params.iter().position(|param| param.var == var)?];
        let iterations = divisible_iterations.and_then(|count| evaluate_size(count, scalar)).map(|count| count as i64);
        let slice = match (iterations, slice) {
            (None, Some(1..)) => {
                return Err(format!("the outermost loop of `{}` cannot run in slices", entry.name).into());
            }
            (Some(iterations), None) => self.slice_length(&scalars, iterations)?,
            (_, slice) => slice.unwrap_or(0),
        };
        let with_slices = || self.source.variant(&Options { slices: true, ..self.options.clone() });
        let sliced =
            iterations.filter(|&iterations| 0 < slice && slice < iterations).and_then(|it| Some((it, with_slices()?)));

        let job = Job::hand_over(self.device, entry, arguments)?;
        match sliced {
            Some((iterations, sliced)) => self.in_slices(&job, &sliced, iterations, slice)?,
            None => job.run(self.executable, 0, &[])?,
        }
        let uses = Uses::of(self.source.only_function()?);
        Ok(job.take_back(arguments, |index| uses[index].is_written)?)
    }

    /// Iterations for about a second, or 0 for a short job. It is estimated and not timed, so that runs repeat.
    fn slice_length(&self, scalars: &[Option<Value>], iterations: i64) -> Outcome<i64> {
        let (entry, gpu) = (&self.executable.module.entries[0], self.device.prepare(self.executable)?);
        let pace = if matches!(self.device, Device::Cuda(_)) { GPU_PACE } else { EMULATOR_PACE };
        let seconds = Survey::of(entry, scalars, gpu).operations(entry) / pace;
        if seconds < LONG_JOB_SECONDS {
            return Ok(0);
        }
        // Whole waves of threads leave no multiprocessor idle at the end of a slice.
        let wave = u64::from(gpu.multiprocessors * gpu.threads_per_multiprocessor);
        let length = (iterations as f64 / seconds).ceil() as u64;
        Ok(if 4 * length >= wave { length.next_multiple_of(wave) } else { length } as i64)
    }

    fn in_slices(&self, job: &Job, sliced: &Executable, iterations: i64, slice: i64) -> Outcome {
        self.device.prepare(sliced)?;
        // Without the handler, Ctrl-C still ends the process.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {elapsed} so far, {eta} left");
        let bar = ProgressBar::new(iterations as u64).with_style(style.expect("the template is well formed"));
        let bar = bar.with_finish(indicatif::ProgressFinish::AndClear);
        bar.tick();
        for first in (0..iterations).step_by(slice as usize) {
            let end = iterations.min(first.saturating_add(slice));
            job.run(sliced, sliced.module.entries.len() - 1, &[first, end].map(|at| Value::int(Type::I64, at.into())))?;
            bar.set_position(end as u64);
            if INTERRUPTED.load(Ordering::Relaxed) {
                return Err(Failure::Interrupted(format!(
                    "interrupted after {end} of {iterations} iterations; nothing was written"
                )));
            }
        }
        Ok(())
    }
}
