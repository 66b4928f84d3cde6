//! The passes from a function to its launcher, in order.

use crate::analysis::bounds::{Bounds, check_bounds};
use crate::analysis::effects::declared;
use crate::analysis::passing::{twins, used_rows};
use crate::diagnostics::{Diagnostic, Span};
use crate::gpu::Module;
use crate::host::{Conditions, Planned, cliffs, plan, traffic};
use crate::ir::{Axis, Block, Expr, Function, LoopId, Stmt, Variables, Visit, rename, verify_after};
use crate::nest::Work;
use crate::normalize::{Normalized, entry_context, normalize, normalize_in_order};
use crate::options::{Mapping, Options};
use crate::remarks::{check_axes, idle_device, ignored_axes, serial_nests, unknown_loops, unrepeatable_sums};
use crate::report::{Report, Verdict};
use crate::schedule::{
    Scheduler, Sliceable, drop_needless_words, enable, is_serial, judge_loops, read_off, report_removed_loops,
    without_bands,
};
use crate::transform::{Story, transform};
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
    drop_needless_words(&mut function, options);
    let context = entry_context(&function);
    let Normalized { assumptions, hopes, before_reshaping, applied } = normalize(&mut function, options);
    let mut bounds = check_bounds(&mut function.body, &context, &function.vars);
    bounds.used_rows = used_rows(&function, &context);
    let (remarks, enabling) = enable(&mut function, &context, options);
    bounds.twins = twins(source, &context.without_words(), || in_order(source, options));
    verify_after("enable", &function);
    bounds.cover_sizes(&function);
    let mut loops = judge_loops(&function, &context, options.strict_fp);
    for (source, remark) in remarks {
        loops[source.0 as usize].reason += &format!("; {remark}");
    }
    check_axes(&function, &loops)?;

    let fallback =
        (options.allow_serial || !hopes.is_empty()).then(|| fallback(source, &mut function.vars, &mut bounds, options));
    let (fallback, fallback_bounds) = fallback.unzip();
    let conditions = Conditions {
        assumptions,
        hopes,
        bounds,
        guards: Vec::new(),
        fallback,
        fallback_bounds: fallback_bounds.unwrap_or_default(),
    };
    let (works, story, Planned { entry, mappings, launched }) =
        schedule_and_plan(source, function.clone(), conditions.clone(), options);
    read_off(&works, mappings, &story.heirs, &mut loops);
    report_removed_loops(&function, &mut loops);
    for (report, _) in loops
        .iter_mut()
        .zip(&function.loops)
        .filter(|(it, source)| source.word.is_some() && it.verdict != Verdict::Serial)
    {
        report.reason = format!("unproved: by the word of `#pragma loopc independent`, {}", report.reason);
    }
    if !options.allow_serial && !options.only_reports_serial {
        compiled.warnings.extend(serial_nests(&function, &works, &loops)?);
    }
    compiled.warnings.extend(ignored_axes(&function, &loops));
    if options.mapping == Mapping::Auto {
        let mut idle: Vec<_> =
            cliffs(&entry, &launched).iter().filter_map(|it| idle_device(it, &function, &loops)).collect();
        idle.dedup_by(|later, earlier| later.message == earlier.message);
        compiled.warnings.extend(idle);
    }
    let choices =
        if options.lists_choices { launched.iter().flat_map(|it| it.lines(&entry.vars)).collect() } else { Vec::new() };
    let notes = [unrepeatable_sums(&entry.vars, &works), story.notes(&function.loops)].concat();
    let rewrites = [applied, enabling, story.rewrites].concat();
    compiled.module.entries.push(entry);

    // Slices count the iterations of the source's outermost loop, which `--slices` leaves as it is.
    let sliceable = Sliceable::of(before_reshaping.as_ref().unwrap_or(&function), &context).filter(|it| {
        it.source().source.is_some_and(|id| match &before_reshaping {
            Some(written) => !is_serial(id, written, &context, options.strict_fp),
            None => loops[id.0 as usize].verdict != Verdict::Serial,
        })
    });
    match sliceable.as_ref().filter(|_| options.slices).map(|it| it.restricted(conditions.fallback.as_ref())) {
        Some((slice, fallback)) => {
            compiled
                .module
                .entries
                .push(schedule_and_plan(source, slice, Conditions { fallback, ..conditions }, options).2.entry);
        }
        None if options.slices => compiled.warnings.push(
            Diagnostic::warning(format!("`{}` has no slices", function.name)).label(function.span, "").note(
                "slices need a single nest whose outermost loop is not serial and has its bounds in the arguments",
            ),
        ),
        None => {}
    }
    let divisible_iterations = sliceable.and_then(|it| it.divisible_iterations(&context));
    compiled.reports.push(Report { loops, notes, choices, rewrites, divisible_iterations });
    Ok(())
}

/// The function with its loops counted and its accesses in their order, and what that assumes.
fn in_order(source: &Function, options: &Options) -> (Function, Expr) {
    let mut counted = source.clone();
    let assumptions = normalize_in_order(&mut counted, options).assumptions;
    (counted, Expr::all(assumptions.into_iter().map(|it| it.condition)))
}

/// The function for one thread to run when the arrays overlap or an assumption fails, and its tests. They join `bounds`.
fn fallback(source: &Function, vars: &mut Variables, bounds: &mut Bounds, options: &Options) -> (Block, Bounds) {
    let mut written = Function { vars: vars.clone(), ..source.clone() };
    for array in declared(&source.body).into_iter().filter(|&var| source.vars[var].is_array()) {
        // The normal form has changed its extents, so they come from the source.
        let own = written.vars.add(source.vars[array].clone());
        rename(&mut written.body, &|var| if var == array { own } else { var });
    }
    let mut counted = written.clone();
    let assumes = !normalize_in_order(&mut counted, options).assumptions.is_empty();
    // A counted loop reads its bounds only once.
    let reads_bounds = counted.body.any(&|stmt| matches!(stmt, Stmt::For(_)) && stmt.exprs().any(|it| it.has_load()));
    let mut function = if assumes || reads_bounds { written } else { counted };
    let own = check_bounds(&mut function.body, &entry_context(source), &function.vars);
    if assumes || reads_bounds {
        bounds.rely_on(own.fits.clone())
    } else {
        bounds.include(own.clone())
    }
    *vars = function.vars;
    (function.body, own)
}

fn schedule_and_plan(
    source: &Function,
    mut function: Function,
    mut conditions: Conditions,
    options: &Options,
) -> (Vec<Work>, Story, Planned) {
    let (context, untransformed) = (entry_context(&function), function.body.clone());
    let mut traffic = traffic(&function, &conditions);
    let mut story = transform(&mut function, &conditions.bounds, options);
    story.note_vanished(source, &function);
    let with_axis = |test: &dyn Fn(Axis) -> bool| {
        (0..).map(LoopId).zip(&function.loops).filter(|(_, it)| it.axis.is_some_and(test)).map(|(id, _)| id).collect()
    };
    let (kept_serial, wanted) = (with_axis(&|axis| axis == Axis::Serial), with_axis(&|axis| axis != Axis::Serial));
    let mut scheduler = Scheduler {
        vars: &mut function.vars,
        strict_fp: options.strict_fp,
        allows_serial: options.allow_serial,
        kept_serial,
        wanted,
        moved_out: Default::default(),
        expanded: Default::default(),
        may_add_versions: options.mapping == Mapping::Auto,
        guards: Vec::new(),
        rewrites: &mut story.rewrites,
    };
    let works = scheduler.schedule(&function.body, &context);
    conditions.guards = [scheduler.guards, story.guards.clone()].concat();
    let mut planned = if story.premises.is_empty() {
        plan(function, &works, conditions, options)
    } else {
        let choice = Stmt::If(Expr::all(story.premises.clone()), Block::new(), Block::new());
        let either = Work::Control(choice, vec![works.clone(), without_bands(&untransformed, &mut function.vars)]);
        plan(function, &[either], conditions, options)
    };
    for param in &mut planned.entry.params {
        param.array.iter_mut().for_each(|array| array.traffic = traffic.remove(&param.var));
    }
    (works, story, planned)
}
