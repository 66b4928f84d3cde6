//! Launches a band: counts its iterations, follows the choice among its kernels, and combines their results.

use super::abbreviate::{abbreviate, drop_idle_clamps, shorten};
use crate::codegen::Builder;
use crate::codegen::outputs::{Outputs, finish, reserve_per_tile};
use crate::gpu::{Candidate, HostStmt, Refusal, RefusalKind};
use crate::ir::{Block, Expr, For, LoopId, Stmt, Type, Variables, Visit};
use crate::nest::{Band, counter_names};
use crate::select::sizes::size_of;
use crate::skeletons::{Chosen, choose};

/// A band, and what was chosen for it.
pub struct Launched {
    pub loops: Vec<For>,
    pub is_reduction: bool,
    /// The source loops in its body.
    pub inside: Vec<LoopId>,
    /// The host's loops around it, outermost first and without their bodies, and an `if` for each condition.
    pub around: Vec<Stmt>,
    /// For each of those that may stay on the device.
    pub staying: Vec<Staying>,
    pub chosen: Chosen,
}

/// When a loop runs in one kernel, and whether that then has a single block.
#[derive(Clone)]
pub struct Staying {
    pub condition: Expr,
    pub is_alone: Expr,
}

impl Launched {
    pub fn lines(&self, vars: &Variables) -> Vec<String> {
        let lines = self.chosen.choice.lines(&|(_, schedule)| schedule.describe(vars), vars);
        let indented = lines.into_iter().map(|line| format!("    {line}"));
        [format!("band {}", counter_names(&self.loops, vars))].into_iter().chain(indented).collect()
    }
}

/// The epilogue runs in one thread, once the band's carried scalars have their final values.
pub fn launch_band(builder: &mut Builder, band: &Band, epilogue: Block) -> Chosen {
    builder.kernels.nest += 1;
    let line = band
        .loops
        .iter()
        .filter_map(|counted| Some(builder.setting.sources[counted.source?.0 as usize].span.line))
        .min();
    builder.kernels.title = line.map_or("Preparing an array: ".into(), |line| format!("Line {line}: "));
    let (size, names) = name_counts(builder, band);
    let is_int = |bound: &Expr| bound.ty().bytes() <= 4 && matches!(bound, Expr::Const(_) | Expr::Var(..));
    let may_overflow = !matches!(&band.loops[..], [only] if is_int(&only.start) && is_int(&only.limit));
    if size.as_int().is_none() && may_overflow {
        let message = format!("{}the loops have more than 2^63 iterations", builder.kernels.title.to_lowercase());
        builder
            .plan
            .push(HostStmt::Require(size.clone().at_least(0), Refusal { kind: RefusalKind::TooLarge, message }));
    }
    let outputs = Outputs::of(builder, band);
    let chosen = choose(band, &builder.setting, &mut builder.vars);
    let kernels = |builder: &mut Builder| {
        let mut plan = builder.nested(|builder| follow(builder, &chosen, &outputs));
        abbreviate(&mut plan, &names);
        name_inner_counts(builder, band, &mut plan);
        drop_idle_clamps(&mut plan, names.iter().filter_map(|(_, name)| Some((name.variable()?, 1))).collect());
        builder.plan.extend(plan);
    };
    builder.choose(size.above(0), kernels, |builder| reserve_per_tile(builder, &outputs));
    finish(builder, &outputs, epilogue);
    builder.kernels.title.clear();
    chosen
}

fn follow(builder: &mut Builder, chosen: &Chosen, outputs: &Outputs) {
    builder.follow(&chosen.choice, &|builder, (at, schedule)| {
        let (start, mut candidates) = (builder.plan.len(), chosen.candidates.clone());
        schedule.build(builder, outputs);
        candidates[..=*at].rotate_right(1);
        annotate(&mut builder.plan[start..], &candidates);
    });
}

/// Has the launcher count each loop's iterations, and all of them. Returns the total, and what each name stands for.
fn name_counts(builder: &mut Builder, band: &Band) -> (Expr, Vec<(Expr, Expr)>) {
    let (mut names, mut total) = (Vec::new(), size_of(&band.loops));
    for counted in band.loops.iter().filter(|_| band.loops.len() > 1) {
        let count = size_of(std::slice::from_ref(counted));
        if count.as_int().is_none() && !names.iter().any(|(known, _)| *known == count) {
            let name = builder.host_value(&format!("{}_count", builder.vars[counted.counter].name), count.clone());
            names.push((count, name));
        }
    }
    shorten(&mut total, &names);
    let total = builder.host_value("iterations", total);
    names.push((size_of(&band.loops), total.clone()));
    names.retain(|(_, name)| matches!(name, Expr::Var(..)));
    (total, names)
}

/// Starts the plan by counting the iterations of the inner loops that it needs.
fn name_inner_counts(builder: &mut Builder, band: &Band, plan: &mut Vec<HostStmt>) {
    let mut names: Vec<(Expr, Expr)> = Vec::new();
    band.body.walk(&mut |stmt| {
        let Stmt::For(counted) = stmt else { return };
        let count = size_of(std::slice::from_ref(counted));
        if count.as_int().is_none() && !names.iter().any(|(known, _)| *known == count) {
            let name = builder.vars.scalar(format!("{}_count", builder.vars[counted.counter].name), Type::Size);
            names.push((count, builder.vars.read(name)));
        }
    });
    let read = abbreviate(plan, &names);
    let needed =
        |(count, name): (Expr, Expr)| Some(HostStmt::Assign(name.variable().filter(|it| read.contains(it))?, count));
    plan.splice(..0, names.into_iter().filter_map(needed));
}

/// Tells the first launch on each path what was considered. Returns whether every path has a launch.
pub fn annotate(plan: &mut [HostStmt], candidates: &[Candidate]) -> bool {
    plan.iter_mut().any(|stmt| match stmt {
        HostStmt::Launch(launch) => {
            launch.candidates = candidates.to_vec();
            true
        }
        HostStmt::If(_, then, otherwise) => annotate(then, candidates) & annotate(otherwise, candidates),
        _ => false,
    })
}
