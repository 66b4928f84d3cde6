//! Gives every source loop its verdict, in words.

use super::ascending::ascending;
use super::promote::promote;
use super::search::split_search;
use crate::analysis::carried::Reduction;
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard};
use crate::analysis::survey::{Occurrence, each_stmt};
use crate::analysis::verdict::{Independence, Obstacle, classify};
use crate::diagnostics::Span;
use crate::ir::{Combiner, Expr, For, Function, LoopId, Stmt, VarId, Variables};
use crate::report::{LoopReport, Verdict};

struct Judgement {
    verdict: Verdict,
    reason: String,
    evidence: Vec<(Span, String)>,
    guards: Vec<Guard>,
}

impl Judgement {
    fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, reason: reason.into(), evidence: Vec::new(), guards: Vec::new() }
    }

    /// The worse of the two, which rests on the guards of both.
    fn joined(self, other: Self) -> Self {
        let guards = [&self.guards[..], &other.guards].concat();
        let worse = if self.verdict < other.verdict { other } else { self };
        if worse.verdict == Verdict::Serial { worse } else { Self { guards, ..worse } }
    }
}

/// One report for each source loop, with no mapping yet. One that is inlined twice or split gets its worst verdict.
pub fn judge_loops(function: &Function, context: &Context, strict_fp: bool) -> Vec<LoopReport> {
    let mut vars = function.vars.clone();
    let mut judgements: Vec<Option<Judgement>> = function.loops.iter().map(|_| None).collect();
    each_stmt(&mut function.body.clone(), context, &mut |stmt, context| {
        let (source, judgement) = match stmt {
            Stmt::For(counted) if counted.source.is_some() => {
                (counted.source, judge(counted, context, &mut vars, strict_fp))
            }
            Stmt::While { source, .. } => {
                (*source, Judgement::new(Verdict::Serial, "its number of iterations is not known when it starts"))
            }
            _ => return,
        };
        if let Some(known) = source.map(|id| &mut judgements[id.0 as usize]) {
            *known = Some(match known.take() {
                Some(earlier) => earlier.joined(judgement),
                None => judgement,
            });
        }
    });
    let reports = function.loops.iter().zip(judgements).map(|(source, judgement)| {
        let Judgement { verdict, reason, evidence, guards } =
            judgement.unwrap_or_else(|| Judgement::new(Verdict::Parallel, "no result depends on it"));
        let mut texts: Vec<String> = Vec::new();
        for text in guards.iter().map(|guard| guard.condition.display(&vars)) {
            texts.extend((!texts.contains(&text)).then_some(text));
        }
        let (name, span, mapping) = (source.name.clone(), source.span, "serial".into());
        LoopReport { name, span, verdict, reason, evidence, guards: texts, mapping }
    });
    reports.collect()
}

/// Whether [`judge_loops`] would call this loop serial, at the cost of judging it alone.
pub fn is_serial(source: LoopId, function: &Function, context: &Context, strict_fp: bool) -> bool {
    let (mut vars, mut is_serial) = (function.vars.clone(), false);
    each_stmt(&mut function.body.clone(), context, &mut |stmt, context| match stmt {
        _ if is_serial || stmt.source() != Some(source) => {}
        Stmt::For(counted) => is_serial = judge(counted, context, &mut vars, strict_fp).verdict == Verdict::Serial,
        _ => is_serial = true,
    });
    is_serial
}

fn judge(counted: &For, context: &Context, vars: &mut Variables, strict_fp: bool) -> Judgement {
    let promoted = promote(counted, context, &[], vars, strict_fp).widened(vars);
    let obstacle = match classify(&promoted.counted, context, vars, strict_fp) {
        Ok(independence) => {
            let reason = describe(&independence, vars);
            return Judgement {
                guards: [promoted.guards, independence.guards.clone()].concat(),
                ..Judgement::new(independence.verdict(), reason)
            };
        }
        // The user knows the elements, not the scalars that stood in for them.
        Err(obstacle @ (Obstacle::Rounding(_) | Obstacle::Zeros(_))) => obstacle,
        Err(obstacle) => classify(counted, context, vars, strict_fp).err().unwrap_or(obstacle),
    };
    let serial = |reason: String| Judgement::new(Verdict::Serial, reason);
    match obstacle {
        Obstacle::Exit => match split_search(counted, context, vars) {
            Some(search) if classify(&search.finder, context, vars, strict_fp).is_ok() => {
                Judgement { guards: search.guards, ..Judgement::new(Verdict::Reduction, "it stops at its first match") }
            }
            _ => serial("whether it stops early depends on earlier iterations, or cannot be tested ahead".into()),
        },
        Obstacle::Scalar(var) => {
            let name = &vars[var].name;
            let evidence = (vars[var].span.line > 0)
                .then(|| (vars[var].span, format!("`{name}` passes from one iteration to the next")));
            let reason = format!(
                "each iteration needs the `{name}` of the one before, and not only to add to it, scale it or compare with it"
            );
            Judgement { evidence: evidence.into_iter().collect(), ..serial(reason) }
        }
        Obstacle::Rounding(var) => {
            serial(format!("--strict-fp keeps the order in which `{}` is rounded", name_of(var, vars)))
        }
        Obstacle::Conflict(pair) => match ascending(counted, context, vars, strict_fp).map(|it| it.independence) {
            Some(independence) => {
                let reason =
                    describe(&independence, vars) + " where the offsets ascend, and it runs in order where they do not";
                Judgement { guards: independence.guards.clone(), ..Judgement::new(independence.verdict(), reason) }
            }
            None => conflict(&pair, counted, context, vars),
        },
        Obstacle::Zeros(var) => {
            serial(format!("--strict-fp keeps the order in which 0.0 and -0.0 reach `{}`", name_of(var, vars)))
        }
    }
}

fn conflict(pair: &[Occurrence; 2], counted: &For, context: &Context, vars: &Variables) -> Judgement {
    let (array, counter) = (&vars[pair[0].access.array].name, &vars[counted.counter].name);
    let verbs = pair.each_ref().map(|occurrence| if occurrence.is_write { "writes" } else { "reads" });
    let (texts, reason) = match Dependences::new(counted, context).collision(&pair[0], &pair[1]) {
        Some(collision) => {
            let element: String = collision.element.iter().map(|subscript| format!("[{subscript}]")).collect();
            let texts =
                [0, 1].map(|at| format!("{counter} = {} {} {array}{element}", collision.counters[at], verbs[at]));
            let reason = format!("{}, and {}", texts[0], texts[1]);
            (texts, reason)
        }
        None => {
            let [first, second] = pair.each_ref().map(|it| Expr::Load(it.access.clone()).display(vars));
            let texts = [format!("one iteration writes {first}"), format!("another {} {second}", verbs[1])];
            let reason = format!("{}, and {}, which may be the same element", texts[0], texts[1]);
            (texts, reason)
        }
    };
    let evidence = pair.iter().map(|occurrence| occurrence.access.site.span).zip(texts).collect();
    Judgement { evidence, ..Judgement::new(Verdict::Serial, reason) }
}

/// The user's name for a variable, or for the one that a scalar of the compiler's stands for.
fn name_of(var: VarId, vars: &Variables) -> &str {
    let variable = &vars[var];
    let is_made_up = variable.span.line == 0;
    variable.name.rsplit_once('_').filter(|_| is_made_up).map_or(&variable.name, |(array, _)| array)
}

fn describe(independence: &Independence, vars: &Variables) -> String {
    let noun = |op| match op {
        Combiner::Add => "sum",
        Combiner::Mul => "product",
        Combiner::Min => "minimum",
        Combiner::Max => "maximum",
        Combiner::BitAnd => "and",
        Combiner::BitOr => "or",
        Combiner::BitXor => "exclusive or",
    };
    let name = |var: &VarId| name_of(*var, vars);
    let reductions = independence.carried.reductions.iter().filter_map(|reduction| match reduction {
        Reduction::Combine(var, op) | Reduction::Logical(var, op) => {
            Some(format!("the {} in `{}`", noun(*op), name(var)))
        }
        Reduction::Select { vars, ranking: Some(_) } => Some(format!("the best value in `{}`", name(&vars[0]))),
        Reduction::Select { ranking: None, .. } => None,
    });
    let scans = independence.carried.scans.iter().map(|scan| match &scan.recurrence {
        Some(recurrence) if recurrence.only_copies => format!("the latest value in `{}`", name(&scan.var)),
        Some(_) => format!("the linear recurrence in `{}`", name(&scan.var)),
        None => format!("the running {} in `{}`", noun(scan.op), name(&scan.var)),
    });
    let cells =
        independence.accumulated.iter().map(|it| format!("the {} in elements of `{}`", noun(it.op), name(&it.array)));
    let marks = independence.marked.iter().map(|array| format!("the one value that they store in `{}`", name(array)));
    let mut shared: Vec<_> = reductions.chain(scans).chain(cells).chain(marks).collect();
    shared.dedup();
    let placed: Vec<_> = independence.appended.iter().map(|array| format!("`{}`", name(array))).collect();
    match (shared.is_empty(), placed.is_empty()) {
        (true, _) => "no two iterations conflict".into(),
        (false, true) => format!("the iterations share only {}", shared.join(" and ")),
        (false, false) => {
            format!("the iterations share only {}, and fill {} in order", shared.join(" and "), placed.join(" and "))
        }
    }
}
