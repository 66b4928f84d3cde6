//! Random programs compute what gcc computes, under random flags. `docs/testing.md` has the settings of a long run.

mod batch;
mod coverage;
pub mod generate;
mod shrink;
mod subject;

use crate::reference::{Program, programs};
use crate::support::check_all;
use batch::{Device, Failure, Outcome, Runner};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{env, fs};

/// The most programs in one build.
const BATCH: usize = 24;

#[test]
fn generated_programs_in_emulation() {
    check_generated(Device::Emulator, 42, 60_000);
}

#[test]
#[ignore = "needs a GPU"]
fn generated_programs_on_gpu() {
    check_generated(Device::Gpu, 1000, 600_000);
}

#[test]
fn found_programs_in_emulation() {
    check_found(Device::Emulator);
}

#[test]
#[ignore = "needs a GPU"]
fn found_programs_on_gpu() {
    check_found(Device::Gpu);
}

/// The reference sees `__LOOPC__` undefined, so these programs stand in for faults of the compiler.
#[test]
fn a_planted_fault_is_caught_and_shrunk() {
    let program = |statement| {
        unsaved(format!(
            "// flags: --max-grid 2\n// case: n=3 in1=0..9 out2=0..9 out3=0..9\n// case: n=90 in1=0..9 out2=0..9 out3=0..9\n\
             #ifdef __LOOPC__\n#define FAULT 1\n#else\n#define FAULT 0\n#endif\n\
             void generated(int n, const int in1[n], int out2[n], int out3[n]) {{\n    for (int i = 0; i < n; i++) {{\n        \
             out2[i] = (in1[i] * 3);\n        {statement}\n    }}\n}}\n"
        ))
    };
    let statements = [
        "out3[i] = (in1[i] + (i > 9 && FAULT));",
        "out3[i + FAULT] = 1;",
        "out3[i + 1] = 1;",
        "out3[i] = INT32_MAX + in1[i];",
        "for (int j = 0; j < 3000; j++) *(&out3[0] + i * 3000 + j) = 1;",
    ];
    let (runner, programs) = (Runner::new(Device::Emulator), statements.map(program));
    let outcomes = runner.run(&programs);
    let words: Vec<_> =
        outcomes.iter().map(|it| it.failure.as_ref().and_then(|it| it.kind.split(' ').next())).collect();
    assert_eq!(words, [Some("wrong"), Some("refused"), None, None, None]);
    assert_eq!(outcomes.iter().map(|it| it.invalid_cases).collect::<Vec<_>>(), [0, 0, 2, 2, 2]);

    let (small, _) = shrink::shrink(&runner, programs[0].text.clone(), outcomes[0].failure.clone().unwrap());
    assert!(small.contains("out3[i] = FAULT;") && !small.contains("in1") && !small.contains("--max-grid"), "{small}");
}

fn unsaved(text: String) -> Program {
    Program { path: PathBuf::new(), text }
}

pub fn setting(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} is not a number")))
}

/// Runs them in batches on all cores, and returns the outcomes in their order.
fn run_all(runner: &Runner, programs: &[Program]) -> Vec<Outcome> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let batches = programs.len().div_ceil(BATCH).next_multiple_of(cores);
    let finished = Mutex::new(BTreeMap::new());
    check_all(programs.chunks(programs.len().div_ceil(batches)).enumerate(), |(at, batch)| {
        let outcomes = runner.run(batch);
        finished.lock().unwrap().insert(at, outcomes);
        Ok(())
    });
    finished.into_inner().unwrap().into_values().flatten().collect()
}

fn check_found(device: Device) {
    let programs = programs(&env::var("LOOPC_DIFF_FOUND").unwrap_or("found".into()));
    let complaint = |(program, outcome): (&Program, Outcome)| match outcome.failure {
        Some(Failure { kind, details }) => Some(format!("{}: {kind}: {details}", program.name())),
        None => (outcome.agreeing_cases == 0).then(|| format!("{}: no case ran", program.name())),
    };
    let complaints: Vec<_> =
        programs.iter().zip(run_all(&Runner::new(device), &programs)).filter_map(complaint).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

fn check_generated(device: Device, count: u64, most_work: u64) {
    let (first, count) = (setting("LOOPC_DIFF_SEED", 0), setting("LOOPC_DIFF_COUNT", count));
    let most_work = setting("LOOPC_DIFF_WORK", most_work);
    let programs: Vec<_> = (first..first + count).map(|seed| unsaved(generate::generate(seed, most_work))).collect();
    let runner = Runner::new(device);
    let outcomes = run_all(&runner, &programs);
    let in_parallel = summarize(&programs, &outcomes);

    let results = (first..).zip(programs).zip(outcomes);
    let mut failures: Vec<_> =
        results.filter_map(|((seed, it), outcome)| Some((seed, it.text, outcome.failure?))).collect();
    if failures.is_empty() {
        return assert!(count < 50 || 2 * in_parallel as u64 >= count, "too few programs ran a loop in parallel");
    }
    // The shortest of each kind come first.
    failures.sort_by_key(|(_, text, _)| text.len());
    let mut seen = BTreeMap::<_, usize>::new();
    failures.sort_by_cached_key(|(.., failure)| {
        *seen.entry(failure.kind.clone()).and_modify(|count| *count += 1).or_default()
    });
    let folder = env::var_os("LOOPC_DIFF_OUT").map_or(env::temp_dir().join("loopc-differential"), PathBuf::from);
    fs::create_dir_all(&folder).unwrap();
    let shrunk = setting("LOOPC_DIFF_SHRINK", 2) as usize;
    check_all(failures.into_iter().enumerate(), |(at, (seed, text, failure))| {
        let (text, failure) = if at < shrunk { shrink::shrink(&runner, text, failure) } else { (text, failure) };
        let path = folder.join(format!("seed{seed}.lp"));
        let details: String = failure.details.trim().lines().take(8).map(|line| format!("// {line}\n")).collect();
        fs::write(&path, format!("// {}\n{details}{text}", failure.kind)).unwrap();
        Err(format!("{}: {}\n{details}", path.display(), failure.kind))
    });
}

/// Prints the counts, and returns how many programs agree and ran a loop in parallel.
fn summarize(programs: &[Program], outcomes: &[Outcome]) -> usize {
    let agreeing: Vec<_> = outcomes.iter().filter(|it| it.agrees()).collect();
    let in_parallel = agreeing.iter().filter(|it| it.ran_in_parallel()).count();
    let failing = outcomes.iter().filter(|it| it.failure.is_some()).count();
    let (all, cases) = (outcomes.len(), |count: fn(&Outcome) -> usize| outcomes.iter().map(count).sum::<usize>());
    let (agree, idle) = (agreeing.len(), all - agreeing.len() - failing);
    println!("{all} programs: {agree} agree with gcc, {failing} fail, {idle} have no case that runs");
    println!("{in_parallel} of those that agree ran a loop in parallel");
    let [agree, invalid, guarded] =
        [cases(|it| it.agreeing_cases), cases(|it| it.invalid_cases), cases(|it| it.false_guards.len())];
    println!("cases: {agree} agree, {invalid} are undefined or round, {guarded} are refused by a guard");
    let guards = outcomes.iter().filter_map(|it| it.false_guards.first());
    guards.take(10).for_each(|guard| println!("  {guard}"));
    let reached = |(program, outcome): (&Program, &Outcome)| {
        let topics = program.tagged("holds").into_iter().flat_map(|line| line.split(',')).map(|it| it.trim().into());
        topics.chain(outcome.kernels.iter().chain(&outcome.rewrites).cloned()).collect()
    };
    coverage::print(programs.iter().zip(outcomes).filter(|(_, it)| it.agrees()).map(reached), all);
    in_parallel
}
