//! Decides how the iterations of one loop depend on one another.

use super::append::places_output;
use super::carried::{Carried, Reduction};
use super::context::Context;
use super::dependence::{Dependences, Guard, Order};
use super::effects::{changed_outside, escapes, read};
use super::plausible::is_plausible;
use super::survey::{Occurrence, survey};
use super::update::{Ranking, Update};
use crate::effort;
use crate::ir::{Block, Combiner, Expr, For, Stmt, Type, VarId, Variables, Visit};

/// Ordered from the most freedom to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Parallel,
    Reduction,
    Append,
    Scan,
    Serial,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["parallel", "reduction", "append", "scan", "serial"][self as usize]
    }
}

/// Why a loop is not serial.
#[derive(Clone, Debug, Default)]
pub struct Independence {
    pub guards: Vec<Guard>,
    pub carried: Carried,
    pub accumulated: Vec<Accumulated>,
    /// The arrays whose positions come from a counter.
    pub appended: Vec<VarId>,
    /// The arrays that iterations share only to store one and the same value.
    pub marked: Vec<VarId>,
}

/// An array whose elements several iterations update.
#[derive(Clone, Debug, PartialEq)]
pub struct Accumulated {
    pub array: VarId,
    pub op: Combiner,
    /// Whether which element is updated depends on more than counters and sizes.
    pub is_scattered: bool,
    /// Whether an update is a comparison and a store, which never replaces a NaN.
    pub is_tested: bool,
    /// Whether `float`s are updated with `double`s, which must not be rounded first.
    pub is_wide: bool,
}

impl Accumulated {
    /// The type of partial results, for elements of this type.
    pub fn partial_type(&self, ty: Type) -> Type {
        if self.is_wide { Type::F64 } else { ty }
    }
}

pub enum Obstacle {
    Exit,
    Scalar(VarId),
    /// A write, and another access that may touch its element.
    Conflict(Box<[Occurrence; 2]>),
    /// A float sum or product under `--strict-fp`.
    Rounding(VarId),
    /// A minimum or maximum under `--strict-fp`, where the order decides between `0.0` and `-0.0`.
    Zeros(VarId),
}

impl Independence {
    pub fn verdict(&self) -> Verdict {
        let is_reduction = |reduction: &Reduction| !matches!(reduction, Reduction::Select { ranking: None, .. });
        if !self.appended.is_empty() {
            Verdict::Append
        } else if !self.carried.scans.is_empty() {
            Verdict::Scan
        } else if self.carried.reductions.iter().any(is_reduction)
            || !self.accumulated.is_empty()
            || !self.marked.is_empty()
        {
            Verdict::Reduction
        } else {
            Verdict::Parallel
        }
    }

    /// Whether the iterations share nothing at all.
    pub fn is_plain(&self) -> bool {
        self.carried.is_empty() && self.accumulated.is_empty()
    }
}

pub fn classify(counted: &For, outside: &Context, vars: &Variables, strict_fp: bool) -> Result<Independence, Obstacle> {
    if !escapes(&counted.body).is_empty() {
        return Err(Obstacle::Exit);
    }
    let carried = Carried::of(counted, vars).map_err(Obstacle::Scalar)?;
    let mut result = Independence { carried, ..Independence::default() };
    let written = changed_outside(&counted.body);
    let occurrences = survey(&counted.body, &outside.inside(counted), &|access| written.contains(&access.array));
    let dependences = Dependences::new(counted, outside);
    for array in written.iter().copied().filter(|&var| vars[var].is_array()) {
        let own: Vec<_> = occurrences.iter().filter(|occurrence| occurrence.access.array == array).collect();
        let conflict = match separate_beside(&result.guards, &dependences, &own, &own, Order::Different) {
            Ok(guards) => {
                result.guards = guards;
                continue;
            }
            Err(conflict) => conflict,
        };
        if result.carried.scans.iter().any(|scan| places_output(counted, outside, &vars.read(scan.var), array)) {
            result.appended.push(array);
        } else if let Some((op, is_tested)) = common_update(&counted.body, array) {
            let is_scattered = own.iter().any(|occurrence| is_scattered(occurrence, &dependences));
            let is_wide = counted.body.any(&|stmt| {
                stmt.target() == Some(array) && Update::of_any_precision(stmt).is_some_and(|it| it.is_wider_than(stmt))
            });
            result.accumulated.push(Accumulated { array, op, is_scattered, is_tested, is_wide });
        } else if stores_one_value(&counted.body, array, &dependences) {
            result.marked.push(array);
        } else {
            return Err(conflict);
        }
    }
    if strict_fp { strictly(result, &counted.body, vars) } else { Ok(result) }
}

/// The scalars that the iterations share, if all are reductions that may take them in any order.
pub fn shared_reductions(counted: &For, vars: &Variables, strict_fp: bool) -> Option<Carried> {
    let carried = Carried::of(counted, vars).ok().filter(|_| escapes(&counted.body).is_empty())?;
    (carried.scans.is_empty() && !carried.reductions.iter().any(Reduction::needs_adjacency)).then_some(())?;
    let found = Independence { carried, ..Independence::default() };
    Some(if strict_fp { strictly(found, &counted.body, vars).ok()? } else { found }.carried)
}

/// What is left when every rounding and the sign of every zero must be the source's.
fn strictly(mut result: Independence, body: &Block, vars: &Variables) -> Result<Independence, Obstacle> {
    let Independence { carried: Carried { reductions, scans }, accumulated, .. } = &mut result;
    let combined = reductions.iter().filter_map(|reduction| match reduction {
        Reduction::Combine(var, op) => Some((*var, *op, false)),
        _ => None,
    });
    let running = scans.iter().filter(|scan| scan.recurrence.as_ref().is_none_or(|it| !it.only_copies));
    let running = running.map(|scan| (scan.var, scan.op, scan.keeps_nan));
    let cells = accumulated.iter().map(|cells| (cells.array, cells.op, cells.is_tested));
    let regrouped: Vec<_> = combined.chain(running).chain(cells).collect();
    if let Some(&(var, ..)) = regrouped.iter().find(|&&(var, op, _)| op.rounds(vars[var].ty)) {
        return Err(Obstacle::Rounding(var));
    }
    if let Some(&(var, ..)) = regrouped.iter().find(|&&(var, _, is_tested)| is_tested && may_take_zero(body, var)) {
        return Err(Obstacle::Zeros(var));
    }
    for reduction in reductions {
        if let Reduction::Select { ranking: Some(ranking), .. } = reduction {
            ranking.tells_zeros_apart = ranking.place.ty().is_float();
        }
    }
    Ok(result)
}

/// Whether some comparison with the variable has no `candidate != 0` beside it.
fn may_take_zero(body: &Block, var: VarId) -> bool {
    body.any(&|stmt| {
        let candidate = stmt.blocks().flatten().filter(|it| it.target() == Some(var)).find_map(Stmt::as_write);
        let tested = Ranking::of(stmt, var).zip(candidate);
        tested.is_some_and(|((_, others), (_, value))| !others.conjuncts().contains(&&value.clone().differs(0)))
    })
}

/// The guards under which no access of `first` meets one of `second`, where either writes.
pub fn separate_all(
    dependences: &Dependences,
    first: &[&Occurrence],
    second: &[&Occurrence],
    order: Order,
) -> Result<Vec<Guard>, Obstacle> {
    separate_beside(&[], dependences, first, second, order)
}

/// The same together with guards that are needed already, which the new ones must not contradict.
fn separate_beside(
    needed: &[Guard],
    dependences: &Dependences,
    first: &[&Occurrence],
    second: &[&Occurrence],
    order: Order,
) -> Result<Vec<Guard>, Obstacle> {
    let mut guards = needed.to_vec();
    let pairs = first.iter().enumerate().flat_map(|a| second.iter().enumerate().map(move |b| (a, b)));
    // Among one list's accesses, each unordered pair is tested once, with a write first.
    let is_symmetric = std::ptr::eq(first, second) && order == Order::Different;
    for ((a_at, a), (b_at, b)) in pairs {
        effort::spend(1);
        let has_write = a.is_write || (b.is_write && order != Order::Different);
        if a.access.array != b.access.array || !has_write || (is_symmetric && b.is_write && b_at < a_at) {
            continue;
        }
        let conflict = || Obstacle::Conflict(Box::new([a, b].map(|&it| it.clone())));
        let known = guards.len();
        merge_guards(&mut guards, dependences.separate(a, b, order).ok_or_else(conflict)?);
        let conditions: Vec<_> = guards.iter().map(|guard| &guard.condition).collect();
        if known > 0 && guards.len() > known && !is_plausible(&conditions, [&a.context, &b.context]) {
            return Err(conflict());
        }
    }
    Ok(guards)
}

pub fn merge_guards(guards: &mut Vec<Guard>, more: Vec<Guard>) {
    for guard in more {
        if !guards.contains(&guard) {
            guards.push(guard);
        }
    }
}

pub fn is_scattered(occurrence: &Occurrence, dependences: &Dependences) -> bool {
    let is_counter = |var| occurrence.context.loops.iter().any(|counted| counted.counter == var);
    let is_data = |var| dependences.varies(var) && !is_counter(var);
    let mut bounds = occurrence.context.loops.iter().map(|counted| (counted.counter, &counted.start));
    occurrence.access.subscripts.iter().any(|subscript| subscript.has_load() || subscript.reads(&is_data))
        || bounds.any(|(counter, start)| {
            dependences.varies(counter)
                && start.has_load()
                && occurrence.access.subscripts.iter().any(|it| it.mentions(counter))
        })
}

/// The operation that every access to the array is part of, and whether it is spelled as a test anywhere.
pub fn common_update(body: &Block, array: VarId) -> Option<(Combiner, bool)> {
    fn erase(block: &mut Block, array: VarId, found: &mut Vec<Option<(Combiner, bool)>>) {
        for stmt in block {
            if let Some((ranking, others)) = Ranking::of(stmt, array)
                && let Stmt::If(condition, then, _) = stmt
                && then.len() == 1
            {
                *condition = others;
                found.push(ranking.combiner().map(|op| (op, ranking.place.ty().is_float())));
            } else if let Stmt::Store(access, _) = stmt
                && access.array == array
            {
                let access = access.clone();
                found.push(Update::of_any_precision(stmt).filter(|update| !update.is_logical).map(|update| {
                    *stmt = Stmt::Store(access, update.operand);
                    (update.op, false)
                }));
            } else {
                stmt.blocks_mut().for_each(|inner| erase(inner, array, found));
            }
        }
    }
    let (mut erased, mut found) = (body.clone(), Vec::new());
    erase(&mut erased, array, &mut found);
    let first = (*found.first()?)?;
    (found.iter().all(|&other| other == Some(first)) && !read(&erased).contains(&array)).then_some(first)
}

fn stores_one_value(body: &Block, array: VarId, dependences: &Dependences) -> bool {
    let mut values: Vec<&Expr> = Vec::new();
    body.walk(&mut |stmt| match stmt {
        Stmt::Store(access, value) if access.array == array => values.push(value),
        _ => {}
    });
    values.iter().all(|value| *value == values[0] && !value.reads(&|var| dependences.varies(var)))
        && !read(body).contains(&array)
}
