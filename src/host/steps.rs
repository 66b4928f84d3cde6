//! Gives a sequential loop a second way to run: in one kernel, for the sizes at which launches would dominate.

use super::abbreviate::for_each_expr;
use super::bands::{Staying, annotate};
use super::{Homes, Planner};
use crate::analysis::effects::{VarSet, changed, declared, unsure_divisor};
use crate::analysis::prune::slice;
use crate::gpu::HostStmt;
use crate::ir::{BinaryOp, Expr, Stmt, Type, VarId, Visit};
use crate::nest::{Work, bands, in_order, takes_strips};
use crate::select::can_compute;
use crate::select::sizes::spilled_length;
use crate::skeletons::persistent::{Persistent, offer, persistent_kernel};
use std::collections::BTreeMap;

impl Planner<'_> {
    /// Adds the loop to the plan. `launches` runs it from the host, for the bands from `first` on.
    pub(super) fn stay_or_launch(
        &mut self,
        work: &Work,
        launches: Vec<HostStmt>,
        first: usize,
        homes: &Homes,
        live: &VarSet,
    ) {
        let (mut work, outside) = (work.clone(), self.builder.setting.on_host.clone());
        let invariants = self.take_invariants(&mut work);
        let (work, whole) = (&work, in_order(std::slice::from_ref(&work)));
        let (arrays, hidden) = (reserved_arrays(work), Vec::from_iter(&changed(&whole) & &outside));
        let arrays: Vec<_> = arrays.into_iter().filter(|&var| self.builder.vars[var].is_array()).collect();
        let builder = &mut self.builder;
        hidden.iter().for_each(|var| _ = builder.setting.on_host.remove(var));
        let lengths: Vec<_> = arrays.iter().map(|&array| (array, spilled_length(array, &builder.vars))).collect();
        let can_reserve = lengths.iter().all(|(_, length)| builder.setting.is_on_host(length));
        builder.setting.lengths.extend(lengths.into_iter().filter(|_| can_reserve));
        let schedule = can_reserve.then(|| offer(work, &builder.setting, &mut builder.vars)).flatten();
        builder.setting.on_host.extend(&hidden);
        let Some(schedule) = schedule else {
            builder.setting.on_host = outside;
            return builder.plan.extend(launches);
        };
        builder.plan.extend(invariants);

        let named = |(value, name): &(Expr, Expr)| Some(HostStmt::Assign(name.variable()?, value.clone()));
        builder.plan.extend(schedule.names.0.iter().filter_map(named));
        let before = (outside, builder.on_device.clone());
        let stays = self.nested(|this| {
            arrays.iter().for_each(|&array| this.local_array(array, live));
            this.stay(&schedule, &whole, &hidden, [&homes.on_host & live, &homes.on_device & live]);
        });
        (self.builder.setting.on_host, self.builder.on_device) = before;
        self.builder.branch(&schedule.test, stays, launches);
        let staying = Staying { condition: schedule.test.condition(), is_alone: schedule.blocks.equals(1) };
        self.launched[first..].iter_mut().for_each(|it| it.staying.push(staying.clone()));
    }

    /// Takes out of the loop the definitions that are the same in each iteration, and that the host can make.
    fn take_invariants(&mut self, work: &mut Work) -> Vec<HostStmt> {
        fn take(work: &mut Work, is_taken: &mut dyn FnMut(&Stmt) -> bool) {
            let Work::Control(_, parts) = work else { return };
            for part in parts {
                part.retain_mut(|work| {
                    take(work, is_taken);
                    !matches!(work, Work::Serial(stmt) if is_taken(stmt))
                });
            }
        }
        let (whole, mut writes) = (in_order(std::slice::from_ref(work)), BTreeMap::<VarId, usize>::new());
        whole.walk(&mut |stmt| {
            stmt.as_write().and(stmt.target()).into_iter().for_each(|var| *writes.entry(var).or_default() += 1)
        });
        let (own, on_host, mut taken) = (declared(&whole), &mut self.builder.setting.on_host, VarSet::new());
        let (varying, mut definitions) = (changed(&whole), Vec::new());
        let is_positive =
            |it: &Expr| matches!(it.uncast(), Expr::Binary(BinaryOp::Max, _, least) if least.as_int() > Some(0));
        take(work, &mut |stmt| {
            let Stmt::Assign(var, value) = stmt else { return false };
            let is_known = |var| taken.contains(&var) || (on_host.contains(&var) && !varying.contains(&var));
            let may_trap =
                value.any(&|node| unsure_divisor(node).is_some_and(|it| it.ty() != Type::Size && !is_positive(it)));
            let is_invariant = own.contains(var) && writes[var] == 1 && can_compute(value, &is_known) && !may_trap;
            definitions.extend(is_invariant.then(|| HostStmt::Assign(*var, value.clone())));
            is_invariant && taken.insert(*var)
        });
        take(work, &mut |stmt| matches!(stmt, Stmt::Declare(var) if taken.contains(var)));
        on_host.extend(taken);
        definitions
    }

    fn stay(&mut self, schedule: &Persistent, whole: &[Stmt], hidden: &[VarId], [on_host, on_device]: [VarSet; 2]) {
        // Where the host can follow the loop's scalars by itself, it need not wait for them.
        let is_elsewhere = |var| self.builder.on_device.contains(&var);
        let replayed = slice(whole, &self.builder.vars, &on_host, &|_| true)
            .filter(|stmts| stmts.iter().all(|stmt| self.can_run_on_host(stmt, &self.known(), &is_elsewhere)));
        let fetched = if replayed.is_some() { VarSet::new() } else { on_host };
        let ending = self.saves(&(&fetched | &on_device));
        let mut outermost = None;
        whole.walk(&mut |stmt| outermost = outermost.or(stmt.source()));
        let title = outermost.map(|id| &self.builder.setting.sources[id.0 as usize]);
        let title =
            title.map_or("A loop".into(), |it| format!("Line {}: all iterations of `{}`", it.span.line, it.name));
        let start = self.builder.plan.len();
        persistent_kernel(&mut self.builder, schedule, &title, &ending, hidden);
        for_each_expr(&mut self.builder.plan[start..], &mut |it| *it = schedule.names.shortened(it.clone()));
        annotate(&mut self.builder.plan[start..], std::slice::from_ref(&schedule.candidate));
        fetched.into_iter().for_each(|var| self.fetch(var));
        let replayed = self.on_the_host(&replayed.unwrap_or_default());
        self.builder.plan.extend(replayed);
    }
}

/// Whether the statement is a loop, or the scope that a loop breaks out of.
pub fn repeats(shell: &Stmt, parts: &[Vec<Work>]) -> bool {
    let is_loop = |work: &Work| matches!(work, Work::Control(inner, _) if inner.is_loop());
    (shell.is_loop() && !takes_strips(shell))
        || (matches!(shell, Stmt::Scope(..)) && parts.iter().flatten().any(is_loop))
}

pub fn count_bands(parts: &[Vec<Work>]) -> usize {
    parts.iter().map(|part| bands(part).len()).sum()
}

/// What the work declares between its bands.
fn reserved_arrays(work: &Work) -> Vec<VarId> {
    match work {
        Work::Serial(Stmt::Declare(var)) => vec![*var],
        Work::Control(_, parts) => parts.iter().flatten().flat_map(reserved_arrays).collect(),
        _ => Vec::new(),
    }
}
