//! Compiles one run of statements, and judges whether it belongs on a GPU.

use super::cost::{Cost, cost, is_spread};
use super::hazards::File;
use super::liveness::is_addressed;
use super::passing::{Extras, Passing, passing};
use crate::analysis::effects::mentioned;
use crate::diagnostics::{Diagnostic, Span};
use crate::gpu::{Entry, HostStmt, Param};
use crate::ir::{Access, Expr, Function, Origin, Reach, Stmt, Storage, Type, VarId, Variable, Variables, Visit};
use crate::options::Options;
use crate::pipeline;
use crate::report::{LoopReport, Verdict};
use crate::sema::{Lowered, Root, Run, lower_run};

pub struct Region {
    pub span: Span,
    /// Its launcher takes plain parameters, and then the [`Extras`].
    pub entry: Entry,
    pub loops: Vec<LoopReport>,
    pub cost: Cost,
    pub passing: Passing,
}

pub enum Miss {
    Because(String),
    /// One of the nests would run in a single thread.
    Serial(Vec<LoopReport>),
}

impl From<Diagnostic> for Miss {
    fn from(error: Diagnostic) -> Self {
        let line = error.labels.first().map(|(span, _)| format!("line {}: ", span.line));
        Self::Because(line.unwrap_or_default() + &error.message)
    }
}

/// The line that `-fopt-info` prints for a loop.
pub fn remark(file: &File, report: &LoopReport, is_in_region: bool) -> String {
    let place = match report.mapping.as_str() {
        _ if !is_in_region && report.verdict == Verdict::Serial => "and stays on the CPU".into(),
        _ if !is_in_region => "but stays on the CPU with the serial loops near it".into(),
        "serial" => "run in order by each thread".into(),
        "host" => "run by the host".into(),
        axis => format!("on {axis}"),
    };
    let (kind, verdict) = (if is_in_region { "optimized" } else { "missed" }, report.verdict.name());
    let mut text = format!(
        "{}:{}: {kind}: loopc: loop `{}`: {verdict}, {place}",
        file.path(report.span),
        report.span.line,
        report.name
    );
    text.extend((!report.reason.is_empty()).then(|| format!(": {}", report.reason)));
    text.extend((is_in_region && !report.guards.is_empty()).then(|| format!("; guards: {}", report.guards.join(", "))));
    text
}

pub fn compile(file: &File, run: &Run, span: Span, name: &str, options: &Options) -> Result<Region, Miss> {
    let Lowered { mut function, mut roots, items } = lower_run(file.unit, run, name)?;
    let signature = function.signature.clone();
    let results = signature.origins.iter().filter_map(|(_, origin)| match origin {
        Origin::Output(path) | Origin::Choice(path, _) => Some(&roots[path.param].0),
        _ => None,
    });
    let results: Vec<_> =
        results.map(|(Root::Local(name, _) | Root::Global(name) | Root::Extent(name, _))| name).collect();
    if let Some(reason) = file.hidden_meaning(run.function, span, &items, &results) {
        return Err(Miss::Because(reason));
    }
    let mut has_floats = false;
    function.body.walk_exprs(&mut |node| {
        has_floats |= matches!(node, Expr::Binary(..) | Expr::Math(..)) && node.ty().is_float()
    });
    if has_floats && file.is_watched(span) {
        return Err(Miss::Because("the program reads `errno` or the floating-point flags after it".into()));
    }

    // Pointer arithmetic from one row into the next divides by their distance.
    let needs_even_rows =
        mentioned(&function.body).into_iter().any(|var| matches!(signature.origin(var), Some(Origin::RowLength(..))));
    let (source, mut extras) = (function.clone(), Extras { needs_even_rows, ..Extras::default() });
    if !needs_even_rows {
        shift_columns(&mut function, &mut extras);
    }
    let mut compiled =
        pipeline::compile(std::slice::from_ref(&function), options).map_err(|mut it| it.swap_remove(0))?;
    let (mut entry, loops) = (compiled.module.entries.remove(0), compiled.reports.remove(0).loops);
    let cost = cost(&source, &loops, options);
    if cost.has_serial_nest || !loops.iter().any(is_spread) {
        return Err(Miss::Serial(loops));
    }
    if cost.is_always_tiny {
        return Err(Miss::Because("it is too short to pay for a launch".into()));
    }

    for (root, _) in &mut roots {
        if let Root::Local(name, is_copied) = root {
            *is_copied &= !is_addressed(file.unit, file.unit.span(run.function), name);
        }
    }
    pass_lengths(&mut entry, &mut extras);
    let passing =
        passing(&entry, &roots, &extras).ok_or(Miss::Because("its arguments are too intricate to pass".into()))?;
    entry.signature = Default::default();
    Ok(Region { span, entry, loops, cost, passing })
}

fn parameter(vars: &mut Variables, array: VarId, suffix: &str, ty: Type) -> VarId {
    let (name, storage) = (format!("{}_{suffix}", vars[array].name), Storage::Parameter { is_const: false });
    vars.add(Variable { name, ty, extents: Vec::new(), storage, span: Span::default() })
}

/// Counts a table's columns from a parameter, so that rows that are indexed from 1 can lie back to back.
fn shift_columns(function: &mut Function, extras: &mut Extras) {
    let signature = function.signature.clone();
    let is_table = |&array: &VarId| {
        signature.owner(array) == array && signature.pointer(array).is_some_and(|(_, it)| it.reach == Reach::Rows(2))
    };
    for table in function.params.clone().into_iter().filter(is_table) {
        let first = parameter(&mut function.vars, table, "first_column", Type::I32);
        function.params.push(first);
        extras.first_columns.insert(first, table);
        let shift = |access: &mut Access| {
            if signature.owner(access.array) == table {
                let (column, first) = (access.subscripts[1].clone(), Expr::Var(first, Type::I32));
                access.subscripts[1] =
                    if column.ty() == Type::I32 { column - first } else { column.widened() - first.widened() };
            }
        };
        function.body.rewrite_exprs(&mut |node| {
            if let Expr::Load(access) = node {
                shift(access)
            }
        });
        function.body.rewrite(&mut |stmt| {
            if let Stmt::Store(access, _) = stmt {
                shift(access)
            }
        });
    }
}

/// Gives the launcher a parameter for each array's length, and leaves the overlap of tables to the run-time library,
/// which knows their rows.
fn pass_lengths(entry: &mut Entry, extras: &mut Extras) {
    for array in entry.params.iter().map(|param| param.var).collect::<Vec<_>>() {
        if entry.vars[array].extents.first() == Some(&Expr::Length(array)) {
            let var = parameter(&mut entry.vars, array, "available", Type::I64);
            entry.params.push(Param { var, array: None });
            extras.lengths.insert(var, array);
        }
    }
    let signature = entry.signature.clone();
    let is_table = |array| signature.pointer(array).is_some_and(|(_, it)| matches!(it.reach, Reach::Rows(_)));
    edit_plan(&mut entry.plan, &is_table, &mut |expr, is_test| {
        expr.rewrite(&mut |node| {
            if let Some((&length, &array)) = extras.lengths.iter().find(|(_, array)| *node == Expr::Length(**array)) {
                extras.open.extend((!is_test).then_some(array));
                *node = Expr::Var(length, Type::I64);
            }
        });
    });
}

fn edit_plan(plan: &mut [HostStmt], is_table: &dyn Fn(VarId) -> bool, edit: &mut dyn FnMut(&mut Expr, bool)) {
    for stmt in plan.iter_mut() {
        let is_test = matches!(stmt, HostStmt::Require(..));
        let (exprs, blocks): (Vec<&mut Expr>, Vec<_>) = match stmt {
            HostStmt::Assign(_, expr) | HostStmt::Require(expr, _) => (vec![expr], vec![]),
            HostStmt::Disjoint(regions, _) => {
                regions
                    .iter_mut()
                    .filter(|region| is_table(region.array))
                    .for_each(|region| region.bytes = Expr::size(0));
                (regions.iter_mut().map(|region| &mut region.bytes).collect(), vec![])
            }
            HostStmt::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
            HostStmt::While(condition, body) => (vec![condition], vec![body]),
            HostStmt::Scope(_, body) => (vec![], vec![body]),
            HostStmt::Reserve(reservation) => {
                (reservation.arrays.iter_mut().map(|(_, length)| length).collect(), vec![])
            }
            HostStmt::Launch(launch) => {
                (launch.grid.iter_mut().chain(&mut launch.block).chain(&mut launch.arguments).collect(), vec![])
            }
            HostStmt::Exit(_) | HostStmt::Fetch { .. } => continue,
        };
        exprs.into_iter().for_each(|expr| edit(expr, is_test));
        blocks.into_iter().for_each(|block| edit_plan(block, is_table, edit));
    }
}
