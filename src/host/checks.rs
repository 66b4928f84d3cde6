//! What the launcher tests before it runs anything.

use super::Planner;
use super::overlap::{admit_twins, around_sizes, regions};
use crate::analysis::bounds::Bounds;
use crate::analysis::dependence::Guard;
use crate::analysis::effects::VarSet;
use crate::analysis::overflow::Fit;
use crate::codegen::FRAME;
use crate::gpu::{ArrayParam, HostStmt, Param, Refusal, RefusalKind, Reservation};
use crate::ir::{Access, BinaryOp, Block, Condition, Expr, LoopId, Signature, Type, VarId};
use crate::nest::{Work, in_order};
use crate::normalize::Assumption;
use crate::normalize::extent_scalars;
use std::iter::repeat;

#[derive(Clone)]
pub struct Conditions {
    pub assumptions: Vec<Assumption>,
    /// Assumptions that only buy speed. Where one fails, the fallback runs even without `--allow-serial`.
    pub hopes: Vec<Assumption>,
    pub bounds: Bounds,
    pub guards: Vec<(Option<LoopId>, Guard)>,
    /// What one thread runs, in place of a refusal, when an assumption or a guard fails or arrays overlap.
    pub fallback: Option<Block>,
    pub fallback_bounds: Bounds,
}

type Test = (Expr, Refusal);

impl Planner<'_> {
    /// Also makes sure that the arrays' sizes in bytes are valid.
    pub(super) fn parameters(&mut self, params: &[VarId], written: &VarSet, bounds: &Bounds) -> Vec<Param> {
        let mut described = Vec::new();
        for &var in params {
            let length = |extent: &Expr| match extent {
                Expr::Length(_) => bounds.needed_lengths.get(&var).cloned().unwrap_or(Expr::size(0)),
                _ => extent.sized().greatest(0),
            };
            let shape: Vec<_> = self.builder.vars[var].extents.iter().map(length).collect();
            if !shape.is_empty() {
                let name = self.builder.vars[var].name.clone();
                let length =
                    self.builder.host_value(&format!("{name}_length"), Expr::product(Type::Size, shape.clone()));
                let is_valid = (&length * self.builder.vars[var].ty.bytes()).at_least(0);
                self.require((
                    is_valid,
                    refusal(RefusalKind::TooLarge, format!("`{name}` would have more than 2^63 bytes")),
                ));
                self.builder.setting.lengths.insert(var, length);
            }
            described.push(Param {
                var,
                array: (!shape.is_empty()).then(|| ArrayParam {
                    shape,
                    is_written: written.contains(&var),
                    used_rows: bounds.used_rows.get(&var).cloned().unwrap_or_default(),
                    needs_copy: Expr::bool(false),
                    traffic: None,
                }),
            });
        }
        described
    }

    pub(super) fn checked(
        &mut self,
        params: &mut [Param],
        signature: &Signature,
        works: &[Work],
        conditions: Conditions,
    ) {
        for Condition { holds, span, failure } in &signature.conditions {
            let message =
                format!("line {}: {failure}, since {} is false", span.line, holds.display(&self.builder.vars));
            self.require((holds.clone(), refusal(RefusalKind::Guard, message)));
        }
        let assumed: Vec<_> =
            conditions.assumptions.iter().map(|assumption| self.assumption_test(assumption)).collect();
        let free: Vec<_> = merged(&conditions.guards).iter().map(|(source, it)| self.guard_test(*source, it)).collect();
        let mut regions = regions(params, signature, &self.builder);
        let open_ended = &conditions.bounds.open_ended;
        admit_twins(&conditions.bounds.twins, works, open_ended, params, regions.as_deref_mut().unwrap_or_default());
        // Only this tells a C launcher that it cannot use a null pointer.
        for param in params.iter().filter(|it| signature.pointer(it.var).is_some_and(|(_, it)| it.is_optional)) {
            if let (Some(array), [Expr::Length(_), ..]) = (&param.array, &self.builder.vars[param.var].extents[..]) {
                let message = format!("`{}` is null or too short", self.builder.vars[param.var].name);
                self.require((
                    array.shape[0].clone().at_most(Expr::Length(param.var).sized()),
                    refusal(RefusalKind::OutOfBounds, message),
                ));
            }
        }
        let in_range = self.range_tests(&conditions.bounds);
        let Some(fallback) = conditions.fallback else {
            assumed.into_iter().chain(free).for_each(|test| self.require(test));
            self.builder.plan.extend(regions.map(|regions| HostStmt::Disjoint(regions, None)));
            in_range.into_iter().for_each(|test| self.require(test));
            return self.run(works);
        };

        // A failure of `optional` or `free` leads to the fallback. Each test may rely on the assumptions before it.
        let allows_serial = self.builder.setting.options.allow_serial;
        let kept_apart: Vec<_> = match allows_serial {
            true => regions.iter().flat_map(|regions| around_sizes(regions, signature)).collect(),
            false => regions.take().into_iter().collect(),
        };
        self.builder.plan.extend(kept_apart.into_iter().map(|regions| HostStmt::Disjoint(regions, None)));
        let (free, guards) = if allows_serial { (free, Vec::new()) } else { (Vec::new(), free) };
        let hoped: Vec<_> = conditions.hopes.iter().map(|hope| self.assumption_test(hope)).collect();
        let is_vital = conditions.assumptions.iter().map(|it| it.is_vital || !allows_serial);
        let is_vital = is_vital.chain(conditions.hopes.iter().map(|it| it.is_vital)).chain(repeat(true));
        let all = |tests: &[Test]| Expr::all(tests.iter().map(|(condition, _)| condition.clone()));
        let mut optional = Vec::new();
        for ((condition, refusal), is_vital) in
            assumed.into_iter().chain(hoped).chain(guards).chain(in_range).zip(is_vital)
        {
            if is_vital {
                self.require((condition.or(!all(&optional)), refusal));
            } else {
                optional.push((condition, refusal));
            }
        }
        let waived = if optional.is_empty() { Vec::new() } else { self.range_tests(&conditions.fallback_bounds) };
        let in_order = |this: &mut Self| {
            waived.into_iter().for_each(|test| this.require(test));
            this.run_in_order(fallback);
        };
        let mut is_free = all(&optional).and(all(&free));
        if works.iter().all(|work| matches!(work, Work::Serial(_))) {
            self.builder.kernels.may_overlap = true;
            return in_order(self);
        }
        if let Some(regions) = regions {
            let are_disjoint = self.builder.vars.scalar("are_disjoint", Type::Bool);
            self.builder.plan.push(HostStmt::Disjoint(regions, Some(are_disjoint)));
            is_free = is_free.and(self.builder.vars.read(are_disjoint));
        }
        let parallel = self.nested(|this| this.run(works));
        if is_free.is_true() {
            return self.builder.plan.extend(parallel);
        }
        self.builder.kernels.may_overlap = true;
        self.builder.setting.on_host.retain(|var| params.iter().any(|param| param.var == *var));
        self.builder.on_device.clear();
        let in_order = self.nested(in_order);
        self.builder.plan.push(HostStmt::If(is_free, parallel, in_order));
    }

    fn range_tests(&self, Bounds { fits, requirements, .. }: &Bounds) -> Vec<Test> {
        let fits = fits.iter().map(|(fit, line)| self.fit_test(fit, *line));
        fits.chain(requirements.iter().map(|(it, access)| self.range_test(it, access))).collect()
    }

    /// Lowers the work, with room for the scalars that it keeps on the device.
    pub(super) fn run(&mut self, works: &[Work]) {
        let start = self.builder.plan.len();
        // No statement names the extents of a local array, yet each access to it needs them.
        self.works(works, &extent_scalars(&in_order(works), &self.builder.vars));
        self.flush(&VarSet::new());
        if !self.builder.slots.is_empty() {
            let arrays = self.builder.slots.values().map(|&slot| (slot, Expr::size(1))).collect();
            self.builder.plan.insert(start, HostStmt::Reserve(Reservation { arena: FRAME, arrays, zeroed: false }));
        }
    }

    fn require(&mut self, (condition, refusal): Test) {
        if !condition.is_true() {
            self.builder.plan.push(HostStmt::Require(condition, refusal));
        }
    }

    fn place(&self, source: Option<LoopId>) -> (String, String) {
        match source.map(|id| &self.builder.setting.sources[id.0 as usize]) {
            Some(source) => (format!("line {}: ", source.span.line), format!("loop `{}`", source.name)),
            None => (String::new(), "a loop".into()),
        }
    }

    fn assumption_test(&self, assumption: &Assumption) -> Test {
        let (line, _) = self.place(assumption.source);
        let message =
            format!("{line}{}, which needs {}", assumption.meaning, assumption.condition.display(&self.builder.vars));
        (assumption.condition.clone(), refusal(RefusalKind::Guard, message))
    }

    fn fit_test(&self, fit: &Fit, line: u32) -> Test {
        let message = format!(
            "line {line}: a subscript relies on {}, which would overflow",
            fit.calculation.display(&self.builder.vars)
        );
        (fit.condition.clone(), refusal(RefusalKind::TooLarge, message))
    }

    fn range_test(&self, condition: &Expr, access: &Access) -> Test {
        let (line, element) = (access.site.span.line, Expr::Load(access.clone()).display(&self.builder.vars));
        let test = condition.operands().next().filter(|_| matches!(condition, Expr::Binary(BinaryOp::Or, ..)));
        let test = test.filter(|it| matches!(it, Expr::Binary(op, ..) if op.is_comparison())).unwrap_or(condition);
        let message = format!(
            "line {line}: {element} would leave its array, since {} is false",
            test.display(&self.builder.vars)
        );
        (condition.clone(), refusal(RefusalKind::OutOfBounds, message))
    }

    fn guard_test(&self, source: Option<LoopId>, guard: &Guard) -> Test {
        let (line, name) = self.place(source);
        let message = format!("{line}{name} is parallel only when {}", guard.condition.display(&self.builder.vars));
        (guard.condition.clone().or(Expr::any_of(guard.excuses.clone())), refusal(RefusalKind::Guard, message))
    }
}

/// One guard for each condition, in the name of the innermost loop that needs it.
fn merged(guards: &[(Option<LoopId>, Guard)]) -> Vec<(Option<LoopId>, Guard)> {
    let mut merged: Vec<(Option<LoopId>, Guard)> = Vec::new();
    for (source, guard) in guards.iter().rev() {
        let Some((_, known)) = merged.iter_mut().find(|(_, known)| known.condition == guard.condition) else {
            merged.push((*source, guard.clone()));
            continue;
        };
        let only = |own: &[Expr], other: &[Expr]| Expr::any_of(own.iter().filter(|it| !other.contains(it)).cloned());
        let both = only(&known.excuses, &guard.excuses).and(only(&guard.excuses, &known.excuses));
        known.excuses.retain(|excuse| guard.excuses.contains(excuse));
        known.excuses.push(both);
    }
    merged
}

fn refusal(kind: RefusalKind, message: String) -> Refusal {
    Refusal { kind, message }
}
