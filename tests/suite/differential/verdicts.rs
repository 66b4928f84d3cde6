//! Each verdict on a random program agrees with the accesses that the interpreter makes.
//!
//! This is a module of the library's own tests, since it needs the interpreter's observer. It watches the normal form,
//! which is what the verdicts are about, and checks that this form computes what the source does.

mod generate;
mod traffic;

use crate::analysis::effects::{changed, changed_outside};
use crate::driver::Driver;
use crate::exec::{self, Array, evaluate_size};
use crate::ir::{Argument, Event, Function, Hooks, LoopId, Origin, Stmt, Type, Value, VarId, Visit, interpret};
use crate::normalize::{entry_context, normalize};
use crate::options::{Options, SourceOptions};
use crate::report::{LoopReport, Verdict};
use crate::schedule::judge_loops;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

const MOST_WORK: u64 = 4000;

#[test]
fn verdicts_agree_with_the_accesses() {
    let setting = |name, default| std::env::var(name).map_or(default, |text: String| text.parse().unwrap());
    let (first, count): (u64, u64) = (setting("LOOPC_DIFF_SEED", 0), setting("LOOPC_DIFF_COUNT", 50));
    let (mut watched, mut complaints) = (0, Vec::new());
    for seed in first..first + count {
        let text = generate::generate(seed, setting("LOOPC_DIFF_WORK", MOST_WORK));
        match std::panic::catch_unwind(|| check(&text, |_| {})).unwrap_or(Err("the compiler panics".into())) {
            Ok(loops) => watched += loops,
            Err(complaint) => complaints.push(format!("seed {seed}: {complaint}\n{text}")),
        }
    }
    println!("{count} programs: watched {watched} loops that are not serial run two iterations or more");
    assert!(complaints.is_empty(), "{} of {count} failed:\n\n{}", complaints.len(), complaints.join("\n"));
    assert!(count < 50 || watched as u64 > count);
}

#[test]
fn a_false_verdict_is_caught_although_the_result_is_right() {
    let check_as_parallel = |statement: &str| {
        let case = "// case: n=5 A=0..1";
        let text =
            format!("{case}\nvoid f(int n, int A[n + 1]) {{ int s = 0; for (int i = 0; i < n; i++) {statement} }}");
        check(&text, |report| (report.verdict, report.reason) = (Verdict::Parallel, String::new()))
    };
    assert_eq!(check_as_parallel("A[i] = A[i] * 2;"), Ok(1));
    for statement in ["A[i + 1] = A[i];", "A[i] = A[i + 1];", "A[i / 2] = 0;", "A[i] = s += A[i];"] {
        assert!(check_as_parallel(statement).is_err(), "{statement}");
    }
}

fn read(text: &str) -> Result<Function, String> {
    let mut driver = Driver::default();
    let functions = driver.read_from(Path::new("generated.lp"), text.as_bytes(), &SourceOptions::default());
    functions.map(|mut functions| functions.remove(0)).map_err(|errors| driver.sources.render(&errors, false))
}

/// Returns how many loops it saw keep their promise.
fn check(text: &str, tamper: fn(&mut LoopReport)) -> Result<usize, String> {
    let (source, mut watched) = (read(text)?, HashSet::new());
    // With all extents stated, the arrays' sizes can be read from the parameters.
    let stated = read(&text.replace("#ifdef __LOOPC__", "#if 0"))?;
    let mut normal = source.clone();
    let strict_fp = text.contains("--strict-fp");
    let assumptions = normalize(&mut normal, &Options { strict_fp, ..Options::default() }).assumptions;
    let mut reports = judge_loops(&normal, &entry_context(&normal), strict_fp);
    reports.iter_mut().for_each(tamper);
    let copied = traffic::predicted(&normal);

    for case in text.lines().filter_map(|line| line.strip_prefix("// case:")) {
        let inputs = arguments(&stated, case);
        let scalar = |var: &VarId| inputs[source.params.iter().position(|param| param == var)?].scalar();
        let leaf = |leaf: &crate::ir::Expr| scalar(&leaf.variable()?);
        let holds = |condition| exec::evaluate(condition, &leaf).is_some_and(Value::is_true);
        let Some(wanted) = run(&source, &inputs, None).filter(|_| assumptions.iter().all(|it| holds(&it.condition)))
        else {
            continue;
        };
        let mut watcher = Watcher::default();
        for (id, report) in (0..).map(LoopId).zip(&reports) {
            let is_search = report.reason.contains("first match");
            if report.verdict != Verdict::Serial && !is_search && guards_hold(report, &source, &inputs)? {
                watcher.promises.insert(id, Promise::of(id, report, &normal));
            }
        }
        let mut accesses = traffic::Accesses::default();
        let mut see = |event| {
            accesses.see(&event, &copied);
            watcher.see(event);
        };
        if run(&normal, &inputs, Some(&mut see)) != Some(wanted) {
            return Err(format!("the normal form computes something else for{case}"));
        }
        for (&array, own) in &copied {
            accesses.compare(array, own, &normal, &inputs).map_err(|complaint| format!("{complaint} for{case}"))?;
        }
        if let Some((id, var, index)) = watcher.broken {
            let (LoopReport { name, verdict, reason, .. }, var) = (&reports[id.0 as usize], &normal.vars[var].name);
            return Err(format!(
                "loop {name} is {verdict:?} ({reason}), but iterations share {var}[{index}] for{case}"
            ));
        }
        watched.extend(watcher.repeated);
    }
    Ok(watched.len())
}

fn arguments(function: &Function, case: &str) -> Vec<exec::Argument> {
    let words: BTreeMap<_, _> = case.split_whitespace().filter_map(|word| word.split_once('=')).collect();
    let scalar = |var: VarId| {
        let variable = &function.vars[var];
        if let Some(Origin::IsGiven(_)) = function.signature.origin(var) {
            return Some(Value::int(Type::Bool, 1));
        }
        Some(Value::int(Type::I64, words[variable.name.as_str()].parse().ok()?).cast(variable.ty))
    };
    let mut random = fastrand::Rng::with_seed(0);
    let mut stated = |var: VarId| {
        let variable = &function.vars[var];
        let Some((start, high)) = words.get(variable.name.as_str()).and_then(|it| it.split_once("..")) else {
            return exec::Argument::Scalar(scalar(var).unwrap());
        };
        let (low, high) = (start.rsplit(':').next().unwrap().parse::<i64>().unwrap(), high.parse().unwrap());
        let shape = variable.extents.iter().map(|extent| evaluate_size(extent, scalar).unwrap() as usize);
        let mut array = Array::zeros(variable.ty, shape.collect()).unwrap();
        let mut values: Vec<_> = (0..array.len()).map(|_| random.i64(low..high)).collect();
        if start.starts_with("sorted:") {
            values.sort_unstable();
        }
        for (at, value) in values.into_iter().enumerate() {
            array.set(at, Value::int(Type::I64, value.into()).cast(variable.ty));
        }
        exec::Argument::Array(array, 0)
    };
    let mut arguments: Vec<exec::Argument> = Vec::new();
    for (var, origin) in &function.signature.origins {
        arguments.push(match origin {
            Origin::Element(array, at) => {
                let array = &arguments[function.params.iter().position(|it| it == array).unwrap()];
                exec::Argument::Scalar(array.array().unwrap().get(*at as usize))
            }
            _ => stated(*var),
        });
    }
    arguments
}

/// The bytes of each array afterwards, unless the run faults.
fn run(
    function: &Function,
    inputs: &[exec::Argument],
    observer: Option<&mut dyn FnMut(Event)>,
) -> Option<Vec<Vec<u8>>> {
    let mut arrays: Vec<_> =
        inputs.iter().map(|input| input.array().map_or(Vec::new(), |it| it.bytes.clone())).collect();
    let bound = inputs
        .iter()
        .zip(&mut arrays)
        .map(|(input, bytes)| input.scalar().map_or(Argument::Array(bytes), Argument::Scalar));
    let observer = observer.map(|observer| observer as &mut dyn FnMut(Event));
    interpret(function, bound.collect(), Hooks { observer, interrupt: None }).ok()?;
    Some(arrays)
}

/// Evaluates the guards as they are printed, since that is what users rely on.
fn guards_hold(report: &LoopReport, function: &Function, inputs: &[exec::Argument]) -> Result<bool, String> {
    if report.guards.is_empty() {
        return Ok(true);
    }
    let scalars =
        function.params.iter().zip(inputs).filter_map(|(&var, input)| {
            Some(format!("long {} = {};", function.vars[var].name, input.scalar()?.as_int()?))
        });
    let (scalars, guards) = (scalars.collect::<String>(), report.guards.join(") && ("));
    let macros = "#define min(a, b) ((a) < (b) ? (a) : (b))\n#define max(a, b) ((a) > (b) ? (a) : (b))";
    let test = read(&format!("{macros}\nvoid test(bool holds[1]) {{ {scalars} holds[0] = ({guards}); }}"))?;
    let mut holds = [0];
    let finished = interpret(&test, vec![Argument::Array(&mut holds)], Hooks::default());
    Ok(finished.is_ok() && holds == [1])
}

/// What a verdict lets the iterations of a loop share.
#[derive(Default)]
struct Promise {
    /// The variables that the reason names as combined.
    combined: HashSet<VarId>,
    /// The scalars, and the arrays with an element that stands for one. The last value that they get counts.
    overwritten: HashSet<VarId>,
}

impl Promise {
    fn of(id: LoopId, report: &LoopReport, function: &Function) -> Self {
        let (shared, mut promise) = (report.reason.split(", and fill ").next().unwrap(), Self::default());
        function.body.walk(&mut |stmt| {
            let Stmt::For(counted) = stmt else { return };
            if counted.source != Some(id) {
                return;
            }
            let varying = changed(stmt.stmts());
            for var in changed_outside(&counted.body) {
                let variable = &function.vars[var];
                let is_fixed_store = |stmt: &Stmt| match stmt {
                    Stmt::Store(to, _) => {
                        to.array == var && !to.subscripts.iter().any(|it| it.reads(&|var| varying.contains(&var)))
                    }
                    _ => false,
                };
                // A scalar of the compiler's, such as `best_key`, goes by the user's name.
                let names = [&*variable.name, variable.name.rsplit_once('_').unwrap_or_default().0];
                // Of a loop that was copied for each element of a small array, the reason names one element.
                let is_sibling = !names[1].is_empty() && shared.contains(&format!("`{}_", names[1]));
                let is_named = is_sibling || names.iter().any(|name| shared.contains(&format!("`{name}`")));
                promise.combined.extend(is_named.then_some(var));
                promise.overwritten.extend((!variable.is_array() || counted.body.any(&is_fixed_store)).then_some(var));
            }
        });
        promise
    }
}

/// One run of a loop.
struct Running {
    id: LoopId,
    iteration: usize,
    /// The variables of which each iteration has its own.
    declared: HashSet<VarId>,
    /// The first iteration to touch each element, and the last to write it.
    touched: HashMap<(VarId, usize), (usize, Option<usize>)>,
}

#[derive(Default)]
struct Watcher {
    promises: HashMap<LoopId, Promise>,
    running: Vec<Running>,
    repeated: HashSet<LoopId>,
    broken: Option<(LoopId, VarId, usize)>,
}

impl Watcher {
    fn see(&mut self, event: Event) {
        match event {
            Event::EnterLoop(id) | Event::Iteration(id) | Event::LeaveLoop(id) if !self.promises.contains_key(&id) => {}
            Event::EnterLoop(id) => {
                self.running.push(Running { id, iteration: 0, declared: HashSet::new(), touched: HashMap::new() })
            }
            Event::Iteration(id) => {
                let running = self.running.last_mut().unwrap();
                running.iteration += 1;
                self.repeated.extend((running.iteration == 2).then_some(id));
            }
            Event::LeaveLoop(_) => drop(self.running.pop()),
            Event::Declare(var) => self.running.iter_mut().for_each(|running| _ = running.declared.insert(var)),
            Event::Read(var, index) => self.touch(var, index, false),
            Event::Write(var, index) => self.touch(var, index, true),
        }
    }

    fn touch(&mut self, var: VarId, index: usize, is_write: bool) {
        for Running { id, iteration, declared, touched } in &mut self.running {
            let promise = &self.promises[id];
            if declared.contains(&var) || promise.combined.contains(&var) {
                continue;
            }
            let (first, writer) = touched.entry((var, index)).or_insert((*iteration, None));
            let conflicts = match is_write {
                // Overwriting is harmless only where no iteration has read the old value.
                true => first != iteration && (writer.is_none() || !promise.overwritten.contains(&var)),
                false => writer.is_some_and(|writer| writer != *iteration),
            };
            *writer = is_write.then_some(*iteration).or(*writer);
            self.broken = self.broken.or(conflicts.then_some((*id, var, index)));
        }
    }
}
