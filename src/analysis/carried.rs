//! The scalars that pass from one iteration to the next, or out of the loop.
//!
//! Each recognized update is erased, leaving only its operand. A scalar that nothing reads after that is a reduction. One
//! that is still read is a scan, provided that its operands can be computed without it. What is left may be a linear
//! recurrence, which counts as a scan too.

use super::effects::{VarSet, changed, changed_outside, declared, exposed, may_fault, read};
use super::prune::slice;
use super::recurrence::Recurrence;
use super::update::{Ranking, Update};
use crate::ir::{BinaryOp, Block, Combiner, Expr, For, Stmt, Type, VarId, Variables, Visit, remove};

/// A result that partial results combine into.
#[derive(Clone, Debug, PartialEq)]
pub enum Reduction {
    Combine(VarId, Combiner),
    /// `&&` or `||` into an integer, which keeps its value until the first update makes it 0 or 1.
    Logical(VarId, Combiner),
    /// Scalars that are assigned together. The winner of the ranking counts, or with none, the last assignment.
    Select {
        vars: Vec<VarId>,
        ranking: Option<Ranking>,
    },
}

/// A running value that the iterations read.
#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub var: VarId,
    pub op: Combiner,
    /// The test `var < capacity` that guards the only update, an increment.
    pub capacity_test: Option<Expr>,
    /// The update is a comparison, which never replaces a NaN.
    pub keeps_nan: bool,
    /// The recurrence that scales the sum on the way. Each of its variables has a `Scan`.
    pub recurrence: Option<Recurrence>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Carried {
    pub reductions: Vec<Reduction>,
    pub scans: Vec<Scan>,
}

impl Reduction {
    pub fn vars(&self) -> &[VarId] {
        match self {
            Self::Combine(var, _) | Self::Logical(var, _) => std::slice::from_ref(var),
            Self::Select { vars, .. } => vars,
        }
    }

    /// Whether it matters which of two iterations came first.
    pub fn is_ordered(&self) -> bool {
        match self {
            Self::Select { vars, ranking } => {
                vars.len() > 1 || ranking.as_ref().is_none_or(|it| it.combiner().is_none())
            }
            _ => false,
        }
    }

    /// Whether only the partial results of adjacent iterations can be combined.
    pub fn needs_adjacency(&self) -> bool {
        matches!(self, Self::Select { ranking: Some(ranking), .. } if ranking.is_negated)
    }
}

impl Scan {
    /// The value at which a counter with this start stops, as an `I64`.
    pub fn capacity(&self, start: &Expr) -> Option<Expr> {
        let test = self.capacity_test.as_ref()?;
        let (limit, is_inclusive) = limit_in(test, self.var)?;
        // A limit such as `SIZE_MAX` is never reached, and must not overflow.
        let distance = (limit.clone().cast(Type::U64) - start.clone().cast(Type::U64)).least(1i128 << 62);
        let mut room = distance.cast(Type::I64) + i32::from(is_inclusive);
        if !start.ty().is_signed_integer() {
            // A counter that passes the test at its greatest value wraps, and never stops.
            let wraps = test.with_value(self.var, &Expr::int(start.ty(), start.ty().range().1));
            room = wraps.select(Expr::int(Type::I64, 1i128 << 62), room);
        }
        Some(start.clone().cast(Type::I64) + test.with_value(self.var, start).select(room, Expr::int(Type::I64, 0)))
    }
}

impl Carried {
    pub fn is_empty(&self) -> bool {
        self.reductions.is_empty() && self.scans.is_empty()
    }

    pub fn vars(&self) -> VarSet {
        self.reductions
            .iter()
            .flat_map(Reduction::vars)
            .copied()
            .chain(self.scans.iter().map(|scan| scan.var))
            .collect()
    }

    /// The scans that belong to no recurrence.
    pub fn plain_scans(&self) -> Vec<Scan> {
        self.scans.iter().filter(|scan| scan.recurrence.is_none()).cloned().collect()
    }

    pub fn recurrences(&self) -> impl Iterator<Item = &Recurrence> {
        self.scans.iter().filter_map(|scan| scan.recurrence.as_ref().filter(|it| it.vars[0] == scan.var))
    }

    /// Fails with a scalar that makes the iterations depend on one another.
    pub fn of(counted: &For, vars: &Variables) -> Result<Self, VarId> {
        let body = &counted.body;
        let mut outliving: VarSet = changed_outside(body).into_iter().filter(|&var| !vars[var].is_array()).collect();
        let (recurring, mut tangled) = (&outliving & &exposed(body), VarSet::new());
        let varying = &changed(body) | &[counted.counter].into();
        let mut erased = body.clone();
        let mut reductions = Vec::new();
        for &var in &recurring {
            let Some(reduction) = erase_updates(&mut erased, var) else {
                outliving.remove(&var);
                tangled.insert(var);
                continue;
            };
            if let Reduction::Select { vars: chosen, ranking: Some(ranking) } = &reduction {
                let is_moving = |other| other != var && varying.contains(&other);
                let is_plain = |other: &VarId| outliving.contains(other) && !recurring.contains(other);
                let has_nan_payload =
                    ranking.is_negated && (chosen.len() > 1 || *ranking.key.uncast() != ranking.place);
                if ranking.key.reads(&is_moving) || !chosen[1..].iter().all(is_plain) || has_nan_payload {
                    return Err(var);
                }
            }
            outliving.retain(|other| !reduction.vars().contains(other));
            reductions.push(reduction);
        }
        let still_read = read(&erased);
        let (running, mut reductions): (Vec<_>, Vec<_>) =
            reductions.into_iter().partition(|reduction| reduction.vars().iter().any(|var| still_read.contains(var)));
        reductions.extend(outliving.into_iter().map(|var| Reduction::Select { vars: vec![var], ranking: None }));

        let scan = |reduction: &Reduction| {
            let var = reduction.vars()[0];
            let (op, keeps_nan) = match reduction {
                Reduction::Combine(_, op) => (*op, false),
                Reduction::Select { ranking: Some(ranking), .. } if !reduction.is_ordered() => {
                    (ranking.combiner().ok_or(var)?, vars[var].ty.is_float())
                }
                _ => return Err(var),
            };
            let capacity_test =
                capacity_test(body, var).filter(|test| !test.reads(&|it| it != var && varying.contains(&it)));
            Ok(Scan { var, op, capacity_test, keeps_nan, recurrence: None })
        };
        let mut scans = running.iter().map(scan).collect::<Result<Vec<_>, _>>()?;
        let running: VarSet = scans.iter().map(|scan| scan.var).chain(tangled.iter().copied()).collect();
        for scan in &scans {
            // An erased update looks like a plain assignment, which would hide the updates before it.
            let mut updates = erased.clone();
            updates.rewrite(&mut |stmt| {
                if scan.capacity_test.is_none() && matches!(stmt, Stmt::Assign(var, _) if *var == scan.var) {
                    *stmt = Stmt::If(Expr::bool(true), vec![stmt.clone()], Block::new());
                }
            });
            let operands = counting_part(&updates, std::slice::from_ref(scan), vars).ok_or(scan.var)?;
            if !read(&operands).is_disjoint(&running) {
                tangled.insert(scan.var);
            }
        }
        for recurrence in Recurrence::find(body, &tangled, &recurring, vars)? {
            scans.retain(|scan| !recurrence.vars.contains(&scan.var));
            reductions.retain(|reduction| !recurrence.vars.contains(&reduction.vars()[0]));
            let (op, shared) = (Combiner::Add, Some(recurrence.clone()));
            let scan = |&var| Scan { var, op, capacity_test: None, keeps_nan: false, recurrence: shared.clone() };
            scans.extend(recurrence.vars.iter().map(scan));
        }
        Ok(Self { reductions, scans })
    }
}

/// The part of an iteration that updates the running values, with no capacity to stop them.
pub fn counting_part(body: &[Stmt], scans: &[Scan], vars: &Variables) -> Option<Block> {
    let mut body = body.to_vec();
    // Atomic updates must happen once, when the whole iteration runs.
    remove(&mut body, &|stmt| matches!(stmt, Stmt::Effect(_)));
    let mut opened = Vec::new();
    body.rewrite(&mut |stmt| {
        if let Stmt::If(condition, then, _) = stmt {
            let updated = changed(then);
            for test in scans.iter().filter(|scan| updated.contains(&scan.var)).flat_map(|scan| &scan.capacity_test) {
                if condition.conjuncts().contains(&test) {
                    let was_last =
                        condition.conjuncts().last() == Some(&test) && !then.any(&|it| it.blocks().count() > 0);
                    *condition = Expr::all(condition.conjuncts().into_iter().filter(|&part| part != test).cloned());
                    opened.extend((!was_last).then(|| condition.clone()));
                }
            }
        }
    });
    let private = declared(&body);
    let results = scans.iter().map(|scan| scan.var).collect();
    let part = slice(&body, vars, &results, &|array| vars[array].is_array() && !private.contains(&array))?;
    // Past the capacity the count evaluates what the program would have skipped.
    let is_risky = |stmt: &Stmt| stmt.exprs().any(may_fault) || matches!(stmt, Stmt::While { .. });
    let skips_risk =
        |stmt: &Stmt| matches!(stmt, Stmt::If(condition, ..) if opened.contains(condition)) && stmt.any(&is_risky);
    (!part.any(&skips_risk)).then_some(part)
}

/// The scalars that an iteration changes, and may read before it has.
pub fn recurring(body: &[Stmt], vars: &Variables) -> VarSet {
    let outliving: VarSet = changed_outside(body).into_iter().filter(|&var| !vars[var].is_array()).collect();
    if outliving.is_empty() { outliving } else { &outliving & &exposed(body) }
}

/// Whether the statements change the scalar only by updates of one kind.
pub fn is_only_updated(body: &Block, var: VarId) -> bool {
    erase_updates(&mut body.clone(), var).is_some()
}

/// Replaces each update of the scalar by an assignment of its operand, if all are of one kind.
fn erase_updates(block: &mut Block, var: VarId) -> Option<Reduction> {
    fn erase(block: &mut Block, var: VarId, found: &mut Vec<Option<Reduction>>) {
        for stmt in block {
            if let Some((ranking, others)) = Ranking::of(stmt, var)
                && let Stmt::If(condition, then, _) = stmt
                && let Some(vars) = chosen_together(then, var)
            {
                *condition = others;
                found.push(Some(match ranking.combiner() {
                    Some(op) if vars.len() == 1 && ranking.place.ty().is_integer() => Reduction::Combine(var, op),
                    _ => Reduction::Select { vars, ranking: Some(ranking) },
                }));
            } else if matches!(stmt, Stmt::Assign(target, _) if *target == var) {
                found.push(Update::of(stmt).map(|update| {
                    *stmt = Stmt::Assign(var, update.operand);
                    if update.is_logical {
                        Reduction::Logical(var, update.op)
                    } else {
                        Reduction::Combine(var, update.op)
                    }
                }));
            } else {
                stmt.blocks_mut().for_each(|inner| erase(inner, var, found));
            }
        }
    }
    let mut found = Vec::new();
    erase(block, var, &mut found);
    let reduction = found.first()?.clone()?;
    let mut assignments = 0;
    block.walk(&mut |stmt| assignments += usize::from(stmt.target().is_some_and(|it| reduction.vars().contains(&it))));
    (assignments == found.len() * reduction.vars().len() && found.iter().all(|it| it.as_ref() == Some(&reduction)))
        .then_some(reduction)
}

/// The key and then the other scalars that a winning branch sets, if it does nothing else.
fn chosen_together(branch: &Block, key: VarId) -> Option<Vec<VarId>> {
    let only_assigns = branch.iter().all(|stmt| matches!(stmt, Stmt::Assign(..) | Stmt::Declare(_)));
    let others = changed_outside(branch).into_iter().filter(|&var| var != key);
    (only_assigns && !read(branch).contains(&key)).then(|| [key].into_iter().chain(others).collect())
}

/// The test that stops the counter, when its only update is an increment under that test.
fn capacity_test(body: &Block, var: VarId) -> Option<Expr> {
    let (mut updates, mut found) = (0, None);
    let increments = |stmt: &Stmt| {
        stmt.target() == Some(var)
            && Update::of(stmt).is_some_and(|it| it.op == Combiner::Add && it.operand.as_int() == Some(1))
    };
    body.walk(&mut |stmt| {
        updates += usize::from(stmt.target() == Some(var));
        if let Stmt::If(condition, then, _) = stmt
            && then.any(&increments)
            && !then.any(&|inner| inner.is_loop() && inner.any(&increments))
        {
            found = found.or(condition.conjuncts().into_iter().find(|part| limit_in(part, var).is_some()));
        }
    });
    found.filter(|_| updates == 1).cloned()
}

/// What the counter must stay below, and whether it may equal that.
fn limit_in(test: &Expr, var: VarId) -> Option<(&Expr, bool)> {
    let Expr::Binary(op, a, b) = test else { return None };
    let (op, counter, limit) = if b.mentions(var) { (op.mirrored(), b, a) } else { (*op, a, b) };
    let is_counter = matches!(counter.uncast(), Expr::Var(read, ty) if *read == var && ty.bytes() >= 4);
    let matches = is_counter && limit.ty().is_integer() && !limit.mentions(var) && !may_fault(limit);
    (matches && matches!(op, BinaryOp::Lt | BinaryOp::Le)).then_some((limit, op == BinaryOp::Le))
}
