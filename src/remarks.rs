//! The errors, warnings and notes that follow from the verdicts and from the choice of kernels.

use crate::analysis::poly::may_exceed;
use crate::diagnostics::Diagnostic;
use crate::host::Cliff;
use crate::ir::{Axis, Function, Level, LoopId, SourceLoop, Stmt, Variables, Visit};
use crate::nest::{Work, bands};
use crate::options::Options;
use crate::report::{LoopReport, Verdict};

pub fn unknown_loops(functions: &[Function], options: &Options) -> Vec<Diagnostic> {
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

pub fn check_axes(function: &Function, loops: &[LoopReport]) -> Result<(), Vec<Diagnostic>> {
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

pub fn ignored_axes(function: &Function, loops: &[LoopReport]) -> Vec<Diagnostic> {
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
pub fn serial_nests(
    function: &Function,
    works: &[Work],
    loops: &[LoopReport],
) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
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
                Stmt::For(counted) if may_exceed(counted, 64) => innermost = counted.source.or(innermost),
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

pub fn unrepeatable_sums(vars: &Variables, works: &[Work]) -> Vec<String> {
    let outer = bands(works);
    let all = outer.iter().copied().chain(outer.iter().flat_map(|band| bands(&band.inner)));
    let rounded = all.flat_map(|band| &band.accumulated).map(|cells| (cells.op, &vars[cells.array]));
    let mut notes: Vec<_> = (rounded.filter(|(op, array)| op.rounds(array.ty)))
        .map(|(_, array)| format!("`{}` is updated through a data-dependent subscript in no fixed order, so its last bits may differ from run to run", array.name))
        .collect();
    notes.dedup();
    notes
}

/// Says what keeps a band from filling the GPU, unless the user has placed one of its loops.
pub fn idle_device(cliff: &Cliff, function: &Function, loops: &[LoopReport]) -> Option<Diagnostic> {
    let own: Vec<_> = cliff.launched.loops.iter().filter_map(|counted| counted.source).collect();
    let (around, inside): (Vec<_>, _) =
        (cliff.launched.around.iter().filter_map(Stmt::source).collect(), &cliff.launched.inside);
    own.iter().chain(&around).chain(inside).all(|id| function.loops[id.0 as usize].axis.is_none()).then_some(())?;
    let report = |id: &LoopId| &loops[id.0 as usize];
    let names =
        |ids: &[LoopId]| ids.iter().map(|id| format!("`{}`", report(id).name)).collect::<Vec<_>>().join(" and ");
    let (message, suspects) = match cliff.is_bound_by_launches && !around.is_empty() {
        true => (
            format!(
                "each iteration of {} needs a launch or a barrier, which leaves most of the GPU idle",
                names(&around)
            ),
            &around,
        ),
        false => (format!("the parallel iterations of {} leave most of the GPU idle", names(&own)), inside),
    };
    let (warning, spread) = (Diagnostic::warning(message), report(own.first()?));
    let warning = match suspects.iter().rev().map(report).find(|it| it.verdict == Verdict::Serial) {
        Some(serial) => explained(warning, serial),
        None => warning.label(spread.span, "this loop has too little work for a launch"),
    };
    // An estimate has one digit.
    let unit = 10f64.powf(cliff.slowdown.log10().floor());
    let slowdown = (cliff.slowdown / unit).floor() * unit;
    Some(
        warning.note(format!("at large sizes it still takes an estimated {slowdown} times what a busy GPU would need")),
    )
}
