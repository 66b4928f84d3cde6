//! Which bytes of each array parameter a launcher must copy when the array lives on the host.

use super::Conditions;
use crate::analysis::context::Context;
use crate::analysis::effects::{escapes, unsure_divisor};
use crate::analysis::poly::{Poly, is_far, trips};
use crate::analysis::survey::{Occurrence, survey};
use crate::effort;
use crate::gpu::{Fill, Traffic};
use crate::ir::{Access, Expr, For, Function, Stmt, Type, VarId};
use crate::normalize::{entry_context, is_written_before_read};
use std::collections::BTreeMap;
use std::ops::Range;

/// What the analysis of one array may take. Without it the whole array is copied.
const MOST_STEPS: usize = 300_000;
/// More ranges than this would cost a stub more text than they save.
const MOST_RANGES: usize = 8;

/// For each array that the caller passes, the traffic of all its fields.
pub fn traffic(function: &Function, conditions: &Conditions) -> BTreeMap<VarId, Traffic> {
    let (signature, context) = (&function.signature, entry_context(function));
    // Where one of these fails, the fallback runs, of which nothing is known.
    let assumed = conditions.assumptions.iter().chain(&conditions.hopes).filter(|_| conditions.fallback.is_some());
    let assumed = Expr::all(assumed.map(|it| it.condition.clone()));
    let of_array = |array| {
        let views: Vec<_> = function.params.iter().copied().filter(|&it| signature.owner(it) == array).collect();
        let is_open = matches!(function.vars[array].extents[0], Expr::Length(_))
            && (conditions.fallback.is_some() || views.iter().any(|it| conditions.bounds.open_ended.contains(it)));
        let array = Array { function, context: &context, views };
        let known = effort::within(MOST_STEPS.min(effort::left() / 50), || array.traffic(&assumed));
        let unknown = || Traffic { read: vec![everything()], written: vec![everything()], ..Traffic::default() };
        Traffic { is_open, ..known.filter(|_| is_computable(&assumed, &context)).unwrap_or_else(unknown) }
    };
    let is_passed = |var: &VarId| signature.pointer(*var).is_some() && signature.owner(*var) == *var;
    function.params.iter().copied().filter(is_passed).map(|array| (array, of_array(array))).collect()
}

fn everything() -> Range<Expr> {
    Expr::size(0)..Expr::size(i64::MAX)
}

/// Whether a launcher can compute it before any of its tests, with no way to fail.
fn is_computable(expr: &Expr, context: &Context) -> bool {
    context.is_given(expr) && !expr.any(&|node| node.ty() != Type::Size && unsure_divisor(node).is_some())
}

struct Array<'a> {
    function: &'a Function,
    context: &'a Context,
    /// The parameters that share its memory, one for each type of field.
    views: Vec<VarId>,
}

/// The outermost subscripts of some accesses, unless `is_skipped`.
struct Rows {
    is_skipped: Expr,
    first: Poly,
    last: Poly,
}

/// A [`Fill`] whose place may still depend on counters.
#[derive(Clone, PartialEq)]
struct Stores {
    condition: Expr,
    first: Poly,
    bytes: i128,
    steps: Vec<(Poly, Expr)>,
}

impl Array<'_> {
    fn traffic(&self, assumed: &Expr) -> Traffic {
        let Function { body, vars, .. } = self.function;
        let accesses = survey(body, self.context, &|access| self.views.contains(&access.array));
        let (writes, mut reads): (Vec<_>, Vec<_>) = accesses.into_iter().partition(|it| it.is_write);
        let is_stored = |view: VarId| writes.iter().any(|it| it.access.array == view);
        for &view in &self.views {
            let is_loaded = reads.iter().any(|it| it.access.array == view);
            if is_loaded && is_stored(view) && is_written_before_read(body, view, self.context, vars) {
                reads.retain(|it| it.access.array != view);
            }
        }
        let [read, written] = [&reads, &writes].map(|accesses| {
            let mut ranges = self.ranges(accesses).unwrap_or_else(|| vec![everything()]);
            if !assumed.is_true() {
                ranges.push(Expr::size(0)..assumed.clone().select(Expr::size(0), everything().end));
            }
            ranges
        });
        let filled = self.stores(body).into_iter().filter_map(|stores| self.fill(stores, assumed));
        Traffic { read, written, filled: filled.take(MOST_RANGES).collect(), is_open: false }
    }

    /// Whole rows that hold all of the accesses.
    fn ranges(&self, accesses: &[Occurrence]) -> Option<Vec<Range<Expr>>> {
        let mut all: Vec<Rows> = Vec::new();
        for Occurrence { access, context, .. } in accesses {
            let subscript = Poly::of(&access.subscripts[0]);
            let (first, last) =
                (-context.greatest(&-subscript.clone(), 0)?.bound, context.greatest(&subscript, 0)?.bound);
            let own = Rows { is_skipped: context.when_skipped().0, first, last };
            if !all.iter_mut().any(|known| known.absorb(&own)) {
                all.push(own);
            }
            (all.len() <= MOST_RANGES).then_some(())?;
        }
        let array = &self.function.vars[self.views[0]];
        let row = Expr::product(Type::Size, array.extents[1..].iter().map(Expr::sized)) * array.ty.bytes();
        let range = |Rows { is_skipped, first, last }| {
            let [start, end] = [first, last + 1].map(|it: Poly| it.to_expr(Type::Size) * &row);
            let range = start..Expr::select(is_skipped, Expr::size(0), end);
            (is_computable(&range.start, self.context) && is_computable(&range.end, self.context)).then_some(range)
        };
        all.into_iter().map(range).collect()
    }

    /// What every run of the statements stores.
    fn stores(&self, stmts: &[Stmt]) -> Vec<Stores> {
        let mut all: Vec<Stores> = Vec::new();
        for stmt in stmts.iter().take_while(|stmt| escapes(std::slice::from_ref(stmt)).is_empty()) {
            match stmt {
                Stmt::Store(access, _) if self.views.contains(&access.array) => all.extend(self.element(access)),
                Stmt::If(condition, then, otherwise) => {
                    let [then, otherwise] = [then, otherwise].map(|branch| self.stores(branch));
                    let (both, then): (Vec<_>, Vec<_>) = then.into_iter().partition(|it| otherwise.contains(it));
                    let under =
                        |test: Expr| move |it: Stores| Stores { condition: test.clone().and(it.condition), ..it };
                    all.extend(both.iter().cloned());
                    if self.context.is_given(condition) {
                        all.extend(then.into_iter().map(under(condition.clone())));
                        all.extend(
                            otherwise.into_iter().filter(|it| !both.contains(it)).map(under(!condition.clone())),
                        );
                    }
                }
                Stmt::For(counted) => {
                    all.extend(self.stores(&counted.body).into_iter().filter_map(|it| it.swept(counted)))
                }
                Stmt::Scope(_, body) => all.extend(self.stores(body)),
                _ => {}
            }
        }
        joined(all)
    }

    fn element(&self, access: &Access) -> Option<Stores> {
        // A byte that was taken for stored by mistake could be no valid `bool` of Rust.
        (access.site.checked == 0 && access.ty != Type::Bool).then_some(())?;
        let inner = self.function.vars[access.array].extents[1..].iter().zip(&access.subscripts[1..]);
        let index = inner.fold(Poly::of(&access.subscripts[0]), |outer, (extent, subscript)| {
            outer * Poly::of(extent) + Poly::of(subscript)
        });
        let bytes = i128::from(access.ty.bytes());
        Some(Stores { condition: Expr::bool(true), first: index * bytes, bytes, steps: Vec::new() })
    }

    fn fill(&self, Stores { condition, first, bytes, steps }: Stores, assumed: &Expr) -> Option<Fill> {
        let fill = Fill {
            first: first.to_expr(Type::Size),
            bytes: assumed.clone().and(condition).select(Expr::size(bytes), Expr::size(0)),
            steps: steps.into_iter().map(|(stride, count)| [stride.to_expr(Type::Size), count]).collect(),
        };
        let parts = fill.steps.iter().flatten().chain([&fill.first, &fill.bytes]);
        let is_known = parts.into_iter().all(|part| is_computable(part, self.context));
        is_known.then_some(fill)
    }
}

impl Rows {
    /// Takes in rows that lie a constant distance from these, as the points of a stencil do.
    fn absorb(&mut self, other: &Self) -> bool {
        let lead = |a: &Poly, b: &Poly| (a.clone() - b.clone()).as_constant().filter(|it| it.abs() <= 64);
        match (lead(&self.first, &other.first), lead(&other.last, &self.last)) {
            (Some(before), Some(after)) if self.is_skipped == other.is_skipped => {
                (self.first, self.last) = (self.first.clone() - before.max(0), self.last.clone() + after.max(0));
                true
            }
            _ => false,
        }
    }
}

impl Stores {
    /// The same in each iteration of a loop.
    fn swept(mut self, counted: &For) -> Option<Self> {
        let (stride, _) = self.first.linear_in(&counted.counter_value()).filter(|_| !is_far(counted))?;
        self.first = self.first.with_value(counted.counter, &Poly::of(&counted.start));
        self.steps.push((stride * Poly::of(&counted.step) * counted.direction(), trips(counted, Type::Size)));
        Some(self)
    }
}

/// Makes one run of those that touch, as the fields of a struct do.
fn joined(all: Vec<Stores>) -> Vec<Stores> {
    let mut runs: Vec<Stores> = Vec::new();
    for mut own in all {
        let distance = |from: &Stores, to: &Stores| {
            let is_alike = from.condition == to.condition && from.steps == to.steps;
            (to.first.clone() - from.first.clone())
                .as_constant()
                .filter(|it| is_alike && (-to.bytes..=from.bytes).contains(it))
        };
        while let Some((at, distance)) = runs.iter().enumerate().find_map(|(at, it)| Some((at, distance(&own, it)?))) {
            own.bytes = own.bytes.max(distance + runs.remove(at).bytes) - distance.min(0);
            own.first = own.first + distance.min(0);
        }
        effort::spend(runs.len());
        runs.push(own);
    }
    runs
}
