//! `loopc bench`.

use super::bind::Bindings;
use super::flags::BenchFlags;
use super::results::first_difference;
use super::source::Source;
use super::{Failure, Outcome, Terminal, devices, print, view};
use crate::exec::{self, Argument, Device, Executable, Job, Uses};
use crate::gpu::HostStmt;
use crate::ir::{Fault, Function};
use crate::options::{Mapping, Options};
use loopc_runtime::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// How long the sequential program may take to provide the expected result.
const REFERENCE_TIME: Duration = Duration::from_secs(3);
/// Runs are timed in batches of about this many seconds.
const BATCH_SECONDS: f64 = 0.02;
const BATCHES: u32 = 5;
/// A variant with more flags wins only when it is faster by more than noise.
const NOISE: f64 = 0.99;

const BLOCKS: [[u32; 3]; 10] = [
    [64, 1, 1],
    [128, 1, 1],
    [256, 1, 1],
    [512, 1, 1],
    [1024, 1, 1],
    [32, 4, 1],
    [32, 8, 1],
    [16, 16, 1],
    [64, 4, 1],
    [32, 4, 2],
];
const WORK: [u32; 4] = [1, 2, 4, 8];
const TILES: [[u32; 2]; 6] = [[32, 32], [64, 32], [64, 64], [64, 128], [128, 64], [128, 128]];

pub fn bench(flags: &BenchFlags, terminal: Terminal) -> Outcome {
    let options = flags.program.options();
    let mut source = Source::read(&flags.program.input, &options, terminal)?;
    let function = source.only_function()?.clone();
    let bindings = Bindings::parse(&function, &flags.program.bindings(), terminal)?;
    let entry = source.compile(&options)?.module.entries.swap_remove(0);
    let device = devices::open(flags.device, terminal)?;
    let device = device.ok_or(Failure::WrongCall("`serial` has no mappings to time".into()))?;
    let arguments = bindings.arguments(Some(&entry), flags.data.seed, true)?;

    let expected =
        sequential_result(&function, &arguments).map_err(|fault| source.report(&[fault.diagnostic(&function)]))?;
    let reference = if expected.is_some() {
        "the sequential program"
    } else {
        "the first mapping, since the sequential program is slow"
    };
    let floor = device.measure_bandwidth()?.map(|bandwidth| (traffic(&function, &arguments), bandwidth));
    let job = Job::upload(&device, &entry, &arguments)?;
    let (results, tolerance) = (arguments.clone(), flags.data.tolerance);
    let mut bench = Bench {
        source: &source,
        function: &function,
        device: &device,
        job,
        arguments,
        results,
        expected,
        tolerance,
        trials: Vec::new(),
    };
    bench.attempt(options.clone())?;
    for mapping in Mapping::ALL.into_iter().filter(|&mapping| mapping != options.mapping) {
        bench.attempt(Options { mapping, ..options.clone() })?;
    }
    let mut tuned: Vec<_> =
        [options.mapping].into_iter().chain(fastest(&bench.trials).map(|trial| trial.options.mapping)).collect();
    tuned.dedup();
    for mapping in tuned.into_iter().filter(|_| !flags.no_tune) {
        bench.tune(mapping, options.block.is_none().then_some(BLOCKS), |best, block| best.block = Some(block))?;
        bench.tune(mapping, options.work.is_none().then_some(WORK), |best, work| best.work = Some(work))?;
        bench.tune(mapping, options.tile.is_none().then_some(TILES), |best, tile| best.tile = Some(tile))?;
    }
    print(&format!("{} on {}, checked against {reference}\n\n", function.name, devices::describe(&device)))?;
    bench.rank(floor)
}

/// There is none if it takes too long.
fn sequential_result(function: &Function, arguments: &[Argument]) -> Result<Option<Vec<Argument>>, Fault> {
    let (mut result, is_late, (done, waiting)) = (arguments.to_vec(), AtomicBool::new(false), mpsc::channel::<()>());
    let outcome = std::thread::scope(|scope| {
        let is_late = &is_late;
        scope.spawn(move || is_late.store(waiting.recv_timeout(REFERENCE_TIME).is_err(), Ordering::Relaxed));
        let outcome = exec::run_serially(function, &mut result, is_late);
        let _ = done.send(());
        outcome
    });
    match outcome {
        Err(Fault::Interrupted) => Ok(None),
        outcome => outcome.map(|()| Some(result)),
    }
}

/// The bytes that move if each array is read once where the function reads it, and written once where it writes it.
fn traffic(function: &Function, arguments: &[Argument]) -> f64 {
    let passes = Uses::of(function).into_iter().map(|uses| usize::from(uses.is_read) + usize::from(uses.is_written));
    arguments
        .iter()
        .zip(passes)
        .filter_map(|(argument, passes)| Some((argument.array()?.bytes.len() * passes) as f64))
        .sum()
}

struct Trial {
    options: Options,
    cuda: String,
    /// Seconds, or why there are none.
    time: Result<f64, String>,
    is_wrong: bool,
}

struct Bench<'a> {
    source: &'a Source,
    function: &'a Function,
    device: &'a Device,
    job: Job<'a>,
    arguments: Vec<Argument>,
    results: Vec<Argument>,
    expected: Option<Vec<Argument>>,
    tolerance: Option<f64>,
    trials: Vec<Trial>,
}

impl Bench<'_> {
    /// Tries each value of one setting on a mapping's best variant so far.
    fn tune<T>(
        &mut self,
        mapping: Mapping,
        values: Option<impl IntoIterator<Item = T>>,
        set: impl Fn(&mut Options, T),
    ) -> Outcome {
        let trials = self.trials.iter().filter(|trial| trial.options.mapping == mapping);
        let Some(best) = fastest(trials).map(|trial| trial.options.clone()) else { return Ok(()) };
        values.into_iter().flatten().try_for_each(|value| {
            let mut options = best.clone();
            set(&mut options, value);
            self.attempt(options)
        })
    }

    /// Options that are refused, or that give the code of an earlier trial, make no trial unless they name a mapping.
    fn attempt(&mut self, options: Options) -> Outcome {
        let is_new_mapping = self.trials.iter().all(|trial| trial.options.mapping != options.mapping);
        let executable = self.source.variant(&options);
        let cuda = executable.as_ref().map(|it| it.cuda.clone()).unwrap_or_default();
        let twin = self.trials.iter().find(|trial| trial.cuda == cuda).map(|trial| trial.options.mapping.name());
        let (time, is_wrong) = match (executable, twin) {
            (None, _) | (_, Some(_)) if !is_new_mapping => return Ok(()),
            (None, _) => (Err("refused for this program".into()), false),
            (_, Some(twin)) => (Err(format!("the same code as {twin}")), false),
            (Some(executable), None) => match self.measure(&executable) {
                Ok(time) => (time.clone(), time.is_err()),
                // After a fault the GPU's context is lost, and a first refusal would repeat for every variant.
                Err(error) if self.trials.is_empty() || matches!(error, Error::Driver(_)) => {
                    return Err(format!("with {}: {error}", flags_of(&options)).into());
                }
                Err(error) => (Err(error.to_string()), false),
            },
        };
        self.trials.push(Trial { options, cuda, time, is_wrong });
        Ok(())
    }

    /// The time of one run, or how its result is wrong.
    fn measure(&mut self, executable: &Executable) -> Result<Result<f64, String>, Error> {
        self.device.prepare(executable)?;
        let first = self.time_fresh_run(executable)?;
        self.job.download(&mut self.results)?;
        let expected = self.expected.get_or_insert_with(|| self.results.clone());
        if let Some(difference) = first_difference(self.function, &self.results, expected, self.tolerance) {
            return Ok(Err(format!("WRONG: {difference}")));
        }
        let (mut best, batches) =
            (first, if first < 1.0 && matches!(self.device, Device::Cuda(_)) { BATCHES } else { 0 });
        for _ in 0..batches {
            // A loop that runs until it converges would find nothing left to do in a second run on the same arrays.
            let time = match executable.module.entries[0].plan.iter().any(HostStmt::may_wait) {
                true => self.time_fresh_run(executable)?,
                false => self.time_batch(executable, (BATCH_SECONDS / best).ceil().min(1e4) as u32)?,
            };
            best = best.min(time);
        }
        Ok(Ok(best))
    }

    fn time_fresh_run(&mut self, executable: &Executable) -> Result<f64, Error> {
        self.job.restore(&self.arguments)?;
        let start = Instant::now();
        self.job.run(executable, 0, &[])?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn time_batch(&self, executable: &Executable, runs: u32) -> Result<f64, Error> {
        let start = Instant::now();
        (0..runs).try_for_each(|_| self.job.queue(executable))?;
        self.device.wait()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }

    /// `floor` is the bytes that must move, and how many move in a second.
    fn rank(&self, floor: Option<(f64, f64)>) -> Outcome {
        let seconds = |trial: &Trial| *trial.time.as_ref().unwrap_or(&f64::INFINITY);
        let mut ranked: Vec<_> = self.trials.iter().collect();
        ranked.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        let row = |trial: &&Trial| {
            let over = |other: f64| format!("{:.2}", seconds(trial) / other);
            let over_floor =
                floor.filter(|&(bytes, _)| bytes > 0.0).map_or("-".into(), |(bytes, pace)| over(bytes / pace));
            match &trial.time {
                Ok(time) => vec![duration(*time), over(seconds(ranked[0])), over_floor, flags_of(&trial.options)],
                Err(why) => vec!["-".into(), "-".into(), "-".into(), format!("{}: {why}", flags_of(&trial.options))],
            }
        };
        let heads = ["time", "/ best", "/ floor", "flags"].map(String::from).to_vec();
        let mut text =
            view::table(&[heads].into_iter().chain(ranked.iter().map(row)).collect::<Vec<_>>(), |column| column < 3)
                + "\n";
        if let Some((bytes, pace)) = floor {
            let (time, megabytes, gigabytes) = (duration(bytes / pace), bytes / 1e6, pace / 1e9);
            text += &format!("memory floor: {time}, for {megabytes:.1} MB at the {gigabytes:.0} GB/s of a copy\n");
        }
        text.extend(fastest(&self.trials).map(|trial| format!("winner: {}\n", flags_of(&trial.options))));
        print(&text)?;
        match self.trials.iter().filter(|trial| trial.is_wrong).count() {
            0 => Ok(()),
            count => {
                Err(format!("{count} results differ; if only by the rounding of long sums, raise --tolerance").into())
            }
        }
    }
}

fn fastest<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Option<&'a Trial> {
    let timed = trials.into_iter().filter_map(|trial| Some((trial, *trial.time.as_ref().ok()?)));
    timed.reduce(|best, next| if next.1 < NOISE * best.1 { next } else { best }).map(|(trial, _)| trial)
}

fn flags_of(options: &Options) -> String {
    let shape = |extents: &[u32]| extents.iter().map(u32::to_string).collect::<Vec<_>>().join("x");
    let block =
        options.block.map(|block| shape(&block[..=block.iter().rposition(|&threads| threads > 1).unwrap_or(0)]));
    let settings = [
        ("block", block),
        ("work", options.work.map(|it| it.to_string())),
        ("tile", options.tile.map(|it| shape(&it))),
    ];
    let flags: String =
        settings.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", value?))).collect();
    format!("--mapping {}{flags}", options.mapping.name())
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.1} us", seconds * 1e6),
        ..1.0 => format!("{:.3} ms", seconds * 1e3),
        _ => format!("{seconds:.3} s"),
    }
}
