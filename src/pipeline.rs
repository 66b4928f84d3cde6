//! The passes from a function to its launcher, in order, and the errors and warnings that follow from the verdicts.

use crate::analysis::bounds::check_bounds;
use crate::analysis::effects::declared;
use crate::diagnostics::{Diagnostic, Span};
use crate::gpu::Module;
use crate::host::{Conditions, Planned, plan};
use crate::ir::{Axis, Function, Level, LoopId, SourceLoop, Stmt, Variables, Visit, rename, verify};
use crate::nest::{Work, bands};
use crate::normalize::{entry_context, normalize};
use crate::options::Options;
use crate::report::{LoopReport, Report, Verdict};
use crate::schedule::{Scheduler, Sliceable, constant_trips, judge_loops};
use crate::{effort, limits};

pub struct Compiled {
    pub module: Module,
    /// One for each function.
    pub reports: Vec<Report>,
    pub warnings: Vec<Diagnostic>,
}

pub fn compile(functions: &[Function], options: &Options) -> Result<Compiled, Vec<Diagnostic>> {
    let module = Module { entries: Vec::new(), strict_fp: options.strict_fp };
    let mut compiled = Compiled { module, reports: Vec::new(), warnings: Vec::new() };
    let mut errors = unknown_loops(functions, options);
    let mut current = Span::default();
    let finished = effort::within(limits::STEPS.most, || {
        for function in functions {
            current = function.span;
            errors.extend(compile_function(function, options, &mut compiled).err().into_iter().flatten());
        }
    });
    errors.extend(finished.is_none().then(|| limits::STEPS.exceeded(current)));
    if errors.is_empty() { Ok(compiled) } else { Err(errors) }
}

fn compile_function(source: &Function, options: &Options, compiled: &mut Compiled) -> Result<(), Vec<Diagnostic>> {
    let mut function = source.clone();
    for source_loop in &mut function.loops {
        let mapped = options.map.iter().rev().find(|(name, _)| *name == source_loop.name);
        source_loop.axis = mapped.map(|(_, axis)| *axis).or(source_loop.axis);
    }
    let context = entry_context(&function);
    let assumptions = normalize(&mut function, options).assumptions;
    let mut bounds = check_bounds(&mut function.body, &context, &function.vars);
    debug_assert_eq!(verify(&function), Ok(()));
    let mut loops = judge_loops(&function, &context, options.strict_fp);
    check_axes(&function, &loops)?;

    let fallback = options.allow_serial.then(|| {
        // The normal form relies on its assumptions, and reads a loop's bounds only once.
        let reads_bounds =
            function.body.any(&|stmt| matches!(stmt, Stmt::For(_)) && stmt.exprs().any(|it| it.has_load()));
        if assumptions.is_empty() && !reads_bounds {
            return function.body.clone();
        }
        let mut body = source.body.clone();
        for array in declared(&source.body).into_iter().filter(|&var| source.vars[var].is_array()) {
            // The normal form has changed its extents.
            let own = function.vars.add(source.vars[array].clone());
            rename(&mut body, &|var| if var == array { own } else { var });
        }
        bounds.rely_on(check_bounds(&mut body, &context, &function.vars).fits);
        body
    });
    let conditions = Conditions { assumptions, bounds, guards: Vec::new(), fallback };
    let (works, Planned { entry, mappings }) = schedule_and_plan(function.clone(), conditions.clone(), options);
    for (source, mapping) in mappings {
        loops[source.0 as usize].mapping = mapping;
    }
    if !options.allow_serial {
        compiled.warnings.extend(serial_nests(&function, &works, &loops)?);
    }
    compiled.warnings.extend(ignored_axes(&function, &loops));
    let notes = unrepeatable_sums(&entry.vars, &works);
    compiled.module.entries.push(entry);

    let sliceable = Sliceable::of(&function, &context)
        .filter(|it| it.source().source.is_some_and(|id| loops[id.0 as usize].verdict != Verdict::Serial));
    match sliceable.as_ref().filter(|_| options.slices).map(Sliceable::restricted) {
        Some(slice) => {
            let fallback =
                conditions.fallback.as_ref().filter(|body| **body == function.body).map(|_| slice.body.clone());
            compiled
                .module
                .entries
                .push(schedule_and_plan(slice, Conditions { fallback, ..conditions }, options).1.entry);
        }
        None if options.slices => compiled.warnings.push(
            Diagnostic::warning(format!("`{}` has no slices", function.name)).label(function.span, "").note(
                "slices need a single nest whose outermost loop is not serial and has its bounds in the arguments",
            ),
        ),
        None => {}
    }
    let divisible_iterations = sliceable.and_then(|it| it.divisible_iterations(&context));
    compiled.reports.push(Report { loops, notes, divisible_iterations });
    Ok(())
}

fn schedule_and_plan(mut function: Function, mut conditions: Conditions, options: &Options) -> (Vec<Work>, Planned) {
    let context = entry_context(&function);
    let with_axis = |test: &dyn Fn(Axis) -> bool| {
        (0..).map(LoopId).zip(&function.loops).filter(|(_, it)| it.axis.is_some_and(test)).map(|(id, _)| id).collect()
    };
    let (kept_serial, wanted) = (with_axis(&|axis| axis == Axis::Serial), with_axis(&|axis| axis != Axis::Serial));
    let mut scheduler =
        Scheduler { vars: &mut function.vars, strict_fp: options.strict_fp, kept_serial, wanted, guards: Vec::new() };
    let works = scheduler.schedule(&function.body, &context);
    conditions.guards = scheduler.guards;
    let planned = plan(function, &works, conditions, options);
    (works, planned)
}

fn unknown_loops(functions: &[Function], options: &Options) -> Vec<Diagnostic> {
    let mut names: Vec<_> = functions.iter().flat_map(|function| &function.loops).map(|it| it.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    let unknown = options.map.iter().filter(|(name, _)| !names.contains(&name.as_str()));
    let error = |(name, _): &(String, Axis)| {
        Diagnostic::error(format!("--map names the loop `{name}`, which does not exist"))
            .note(format!("the loops are {}", names.join(", ")))
    };
    unknown.map(error).collect()
}

/// The diagnostic with the reason why a loop is serial.
fn explained(diagnostic: Diagnostic, report: &LoopReport) -> Diagnostic {
    let marked = report.evidence.iter().fold(diagnostic, |diagnostic, (span, text)| diagnostic.label(*span, text));
    match report.evidence.len() {
        2 => marked,
        _ => marked.label(report.span, format!("this loop is serial: {}", report.reason)),
    }
}

fn check_axes(function: &Function, loops: &[LoopReport]) -> Result<(), Vec<Diagnostic>> {
    let mut errors = Vec::new();
    for (source, report) in function.loops.iter().zip(loops) {
        if let Some(axis @ Axis::Grid(..)) = source.axis.filter(|_| report.verdict == Verdict::Serial) {
            let error = Diagnostic::error(format!("loop `{}` cannot go on {axis}, since it is serial", source.name));
            errors.push(explained(error, report).help("map it to `serial`, or leave it out"));
        }
    }
    function.body.walk(&mut |stmt| {
        let Stmt::For(outer) = stmt else { return };
        outer.body.walk(&mut |stmt| {
            let Stmt::For(inner) = stmt else { return };
            let [Some(a), Some(b)] = [outer, inner].map(|it| it.source.map(|id| &function.loops[id.0 as usize])) else {
                return;
            };
            if let (Some(first @ Axis::Grid(level, dim)), Some(second @ Axis::Grid(other_level, other_dim))) =
                (a.axis, b.axis)
                && dim == other_dim
                && (level == Level::Global) != (other_level == Level::Global)
            {
                let error = Diagnostic::error(format!("{first} and {second} cannot both be used in one nest"));
                let name = dim.name();
                errors.push(
                    error
                        .label(a.span, "")
                        .label(b.span, "")
                        .note(format!("{name} is block.{name} and thread.{name} together")),
                );
            }
        });
    });
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn ignored_axes(function: &Function, loops: &[LoopReport]) -> Vec<Diagnostic> {
    let warning = |(source, report): (&SourceLoop, &LoopReport)| {
        let axis = source.axis.filter(|axis| *axis != Axis::Serial && axis.to_string() != report.mapping)?;
        let warning =
            Diagnostic::warning(format!("loop `{}` is mapped to {}, not to {axis}", source.name, report.mapping));
        Some(
            warning
                .label(source.span, "")
                .note("only perfectly nested loops that pass nothing between their iterations take a chosen axis"),
        )
    };
    function.loops.iter().zip(loops).filter_map(warning).collect()
}

/// An error if nothing can run in parallel, or else a warning for each nest that one device thread runs.
fn serial_nests(function: &Function, works: &[Work], loops: &[LoopReport]) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let help = |report: &LoopReport| match report.evidence.len() {
        2 => "write to a second array, or pass --allow-serial to run it in order",
        _ => "pass --allow-serial to run it in order",
    };
    if bands(works).is_empty() && loops.iter().all(|report| report.verdict == Verdict::Serial) {
        let error = Diagnostic::error(format!("no loop of `{}` can run in parallel", function.name));
        return Err(vec![match loops.iter().rev().find(|it| !it.evidence.is_empty()).or(loops.last()) {
            Some(report) => explained(error, report).help(help(report)),
            None => error
                .label(function.span, "this function has no loop")
                .help("make it `static` if it is a helper, or pass --allow-serial"),
        }]);
    }
    let (mut waiting, mut warnings): (Vec<_>, _) = (works.iter().rev().collect(), Vec::new());
    while let Some(work) = waiting.pop() {
        let mut innermost = None;
        match work {
            Work::Control(_, parts) => waiting.extend(parts.iter().flatten().rev()),
            Work::Band(_) => {}
            Work::Serial(stmt) => stmt.walk(&mut |inner| match inner {
                Stmt::For(counted) if constant_trips(counted).is_none_or(|count| count > 64) => {
                    innermost = counted.source.or(innermost)
                }
                Stmt::While { source, .. } => innermost = source.or(innermost),
                _ => {}
            }),
        }
        let is_unasked = |id: &LoopId| function.loops[id.0 as usize].axis != Some(Axis::Serial);
        if let Some(report) =
            innermost.filter(is_unasked).map(|id| &loops[id.0 as usize]).filter(|it| it.mapping == "serial")
        {
            let warning = Diagnostic::warning(format!("loop `{}` runs in order, in one thread", report.name));
            warnings.push(match report.verdict {
                Verdict::Serial => {
                    explained(warning, report).help("pass --allow-serial to accept that without this warning")
                }
                _ => warning.label(report.span, format!("{}, but no kernel spreads this form", report.reason)),
            });
        }
    }
    warnings.dedup();
    Ok(warnings)
}

fn unrepeatable_sums(vars: &Variables, works: &[Work]) -> Vec<String> {
    let outer = bands(works);
    let all = outer.iter().copied().chain(outer.iter().flat_map(|band| bands(&band.inner)));
    let rounded = all.flat_map(|band| &band.accumulated).map(|cells| (cells.op, &vars[cells.array]));
    let mut notes: Vec<_> = (rounded.filter(|(op, array)| op.rounds(array.ty)))
        .map(|(_, array)| format!("`{}` is updated through a data-dependent subscript in no fixed order, so its last bits may differ from run to run", array.name))
        .collect();
    notes.dedup();
    notes
}
