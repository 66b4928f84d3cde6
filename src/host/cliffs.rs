//! Finds the bands that leave most of a GPU idle however large the sizes are.
//!
//! The estimates are tried with all sizes large together, and with each large alone.

use super::bands::Launched;
use crate::analysis::effects::VarSet;
use crate::analysis::poly::trips;
use crate::gpu::{Bottleneck, Entry, HostStmt, evaluate};
use crate::ir::{Expr, Intrinsic, Stmt, Type, Value, VarId};
use crate::select::TUNING;
use std::collections::BTreeMap;

/// The most elements that an array has at the sizes that are tried, and the value of a size that is not large.
const LARGE: i128 = 1 << 28;
const SMALL: i128 = 16;
/// More sizes than this are not tried alone.
const MOST_SIZES: usize = 16;
/// No user minds less than this.
const NOTICEABLE_NS: f64 = 1e6;

pub struct Cliff<'a> {
    pub launched: &'a Launched,
    pub is_bound_by_launches: bool,
    /// How many times as long it takes as the whole function's work would on a busy GPU.
    pub slowdown: f64,
}

pub fn cliffs<'a>(entry: &Entry, launched: &'a [Launched]) -> Vec<Cliff<'a>> {
    let is_size = |var: &VarId| !entry.vars[*var].is_array() && entry.vars[*var].ty.is_integer();
    let sizes: Vec<_> = entry.params.iter().map(|param| param.var).filter(is_size).collect();
    let mut found = Sample::largest(entry, &|_| true).cliffs(launched, NOTICEABLE_NS);
    for &size in sizes.iter().filter(|_| sizes.len() > 1).take(MOST_SIZES) {
        if found.iter().all(|cliff| cliff.launched.is_for_each_element()) {
            break;
        }
        let also = Sample::largest(entry, &|var| var == size).cliffs(launched, 0.0);
        let is_again = |cliff: &Cliff| also.iter().any(|other| std::ptr::eq(other.launched, cliff.launched));
        found.retain(|cliff| cliff.launched.is_for_each_element() || is_again(cliff));
    }
    found
}

impl Launched {
    fn is_for_each_element(&self) -> bool {
        self.is_reduction && self.around.iter().filter(|it| matches!(it, Stmt::For(_))).count() > 1
    }
}

/// Values for the launcher's scalars.
struct Sample {
    values: BTreeMap<VarId, Value>,
    arguments: VarSet,
    /// What stands in for a scalar that comes from the data.
    large: i128,
}

impl Sample {
    fn largest(entry: &Entry, is_large: &dyn Fn(VarId) -> bool) -> Self {
        let sample = |large: i128| {
            let scalars = entry.params.iter().filter(|param| param.array.is_none()).map(|param| param.var);
            let value = |var: VarId| {
                let (ty, size) = (entry.vars[var].ty, if is_large(var) { large } else { SMALL });
                (var, Value::int(ty, if ty.is_float() { 1 } else { size.min(ty.range().1) }))
            };
            Self { arguments: scalars.clone().collect(), values: scalars.map(value).collect(), large }
        };
        let fits = |sample: &Self| {
            let length = |shape: &[Expr]| shape.iter().map(|it| sample.number(it)).product::<Option<f64>>();
            let mut lengths = entry.params.iter().filter_map(|param| Some(length(&param.array.as_ref()?.shape)));
            lengths.all(|length| length.is_some_and(|length| length <= LARGE as f64))
        };
        let mut sample =
            (SMALL.ilog2()..=LARGE.ilog2()).rev().map(|it| sample(1 << it)).find(fits).unwrap_or(sample(SMALL));
        sample.note_first_values(&entry.plan);
        sample
    }

    fn note_first_values(&mut self, plan: &[HostStmt]) {
        for stmt in plan {
            match stmt {
                HostStmt::Assign(var, value) if !self.values.contains_key(var) => {
                    self.values.extend(self.value(value).map(|value| (*var, value)))
                }
                HostStmt::If(_, then, otherwise) => [then, otherwise].iter().for_each(|it| self.note_first_values(it)),
                HostStmt::While(_, body) | HostStmt::Scope(_, body) => self.note_first_values(body),
                _ => {}
            }
        }
    }

    fn value(&self, expr: &Expr) -> Option<Value> {
        evaluate(expr, &|leaf| {
            let number = match leaf {
                Expr::Var(var, _) if self.values.contains_key(var) => return Some(self.values[var]),
                Expr::Intrinsic(Intrinsic::Multiprocessors, ..) => 132,
                Expr::Intrinsic(Intrinsic::ThreadsPerMultiprocessor, ..) => 2048,
                Expr::Intrinsic(..) => 0,
                _ => self.large,
            };
            Some(Value::int(leaf.ty(), number))
        })
    }

    fn number(&self, expr: &Expr) -> Option<f64> {
        Some(self.value(expr)?.as_int()? as f64)
    }

    /// How often a host loop runs. Its counter is left halfway.
    fn enter(&mut self, stmt: &Stmt) -> Option<f64> {
        let counted = match stmt {
            Stmt::For(counted) => counted,
            Stmt::While { .. } => return Some(TUNING.unknown_length.into()),
            Stmt::If(condition, ..) if !condition.reads(&|var| !self.arguments.contains(&var)) => {
                return self.value(condition).is_some_and(Value::is_true).then_some(1.0);
            }
            _ => return Some(1.0),
        };
        let count = trips(counted, Type::I64);
        self.values.insert(counted.counter, self.value(&counted.counter_after(&count / 2))?);
        self.number(&count)
    }

    /// The time of all the band's launches, the time that their work needs, and what bounds one.
    fn times(&mut self, launched: &Launched) -> Option<(f64, f64, Bottleneck)> {
        let repeats: f64 = launched.around.iter().map(|stmt| self.enter(stmt)).product::<Option<_>>()?;
        let applies =
            launched.chosen.candidates.iter().filter(|it| self.value(&it.applies).is_some_and(Value::is_true));
        let forecasts =
            applies.filter_map(|it| Some((it.estimate.at(&|part| self.value(part)?.as_int())?, &it.estimate)));
        let (forecast, estimate) = forecasts.min_by_key(|(forecast, _)| forecast.nanoseconds)?;
        let work = self.number(&estimate.memory)?.max(self.number(&estimate.arithmetic)?).max(1.0);
        let holds = |condition: &Expr| self.value(condition).is_some_and(Value::is_true);
        let Some(staying) = launched.staying.iter().find(|it| holds(&it.condition)) else {
            return Some((repeats * forecast.nanoseconds as f64, repeats * work, forecast.bottleneck));
        };
        let barrier = if holds(&staying.is_alone) { TUNING.block_barrier_ns } else { TUNING.grid_barrier_ns };
        // Combining a reduction takes as long again.
        let waiting = f64::from(barrier) * if launched.is_reduction { 2.0 } else { 1.0 };
        Some((repeats * (work + waiting), repeats * work, Bottleneck::Launches))
    }

    fn cliffs(mut self, launched: &[Launched], least_ns: f64) -> Vec<Cliff<'_>> {
        let times: Vec<_> = launched.iter().filter_map(|it| Some((it, self.times(it)?))).collect();
        let work: f64 = times.iter().map(|(_, (_, work, _))| work).sum();
        let is_slow = |time: f64| time > least_ns && time > work * f64::from(TUNING.cliff);
        let cliff = |(launched, (time, _, bottleneck))| {
            let is_bound_by_launches = bottleneck == Bottleneck::Launches;
            is_slow(time).then(|| Cliff { launched, is_bound_by_launches, slowdown: time / work })
        };
        times.into_iter().filter_map(cliff).collect()
    }
}
