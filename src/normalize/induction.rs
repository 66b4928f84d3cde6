//! Computes a scalar from the loop's counter, where what an iteration makes of it is known ahead.
//!
//! Temporaries and other counters on the way do not matter, since only the value at the iteration's end is looked at.

use super::cycles::close_cycles;
use super::fold;
use crate::analysis::algebra::{Affine, is_one};
use crate::analysis::carried::{is_only_updated, recurring};
use crate::analysis::definitions::{Definitions, at_start, is_at_start, with_starts};
use crate::analysis::effects::{VarSet, changed, escapes, may_fault, read};
use crate::analysis::poly::{Poly, position, trips};
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, VarId, Variables, rename};
use std::collections::BTreeMap;

/// A scalar that follows another is found once that one is closed. Chains are followed this far.
const MOST_ROUNDS: usize = 8;

/// Returns whether it found any.
pub fn close_inductions(block: &mut Block, vars: &mut Variables) -> bool {
    let mut found = false;
    for mut stmt in std::mem::take(block) {
        for inner in stmt.blocks_mut() {
            found |= close_inductions(inner, vars);
        }
        let [before, after] = match &mut stmt {
            Stmt::For(counted) => {
                let cycles = close_cycles(counted, block, vars);
                let [before, after] = close_loop(counted, false, vars);
                [before, [after, cycles].concat()]
            }
            _ => Default::default(),
        };
        found |= !after.is_empty();
        block.extend(before.into_iter().chain([stmt]).chain(after));
    }
    found
}

/// Returns the statements that must precede and follow the loop. With `may_load`, an iteration may repeat loads of the
/// one before it, which is right only where arrays do not overlap.
pub fn close_loop(counted: &mut For, may_load: bool, vars: &mut Variables) -> [Block; 2] {
    let (mut before, mut after) = (Block::new(), Block::new());
    for _ in 0..MOST_ROUNDS {
        let changes = changes(counted, may_load, vars);
        if changes.is_empty() {
            break;
        }
        after.splice(..0, close(counted, &changes, &mut before, vars));
    }
    [before, after]
}

/// Values at the start of the loop appear as [`at_start`] gives them.
enum Change {
    Add(Amount),
    /// The value after one iteration. Two add an amount, if any, as when counters toggle or trade places.
    Alternate(Expr, Option<Amount>),
    /// If the condition holds, each iteration leaves this value, which it computes from the counter.
    Leave(Expr, Expr),
}

enum Amount {
    /// Of a scalar that cannot overflow.
    Exact(Poly),
    /// Unsigned.
    Wrapping(Expr),
}

fn changes(counted: &For, may_load: bool, vars: &Variables) -> BTreeMap<VarId, Change> {
    let mut scalars = recurring(&counted.body, vars);
    scalars.retain(|&var| !is_reduction(&counted.body, var));
    if scalars.is_empty() || counted.start.ty() == Type::U64 {
        return BTreeMap::new();
    }
    let varying = changed(&counted.body);
    let next = Definitions::new(&|_, _| false, fold).after(&counted.body, &scalars, vars);
    let is_known = |value: &Expr| !value.reads(&|var| varying.contains(&var) || is_at_start(var));
    let is_fixed =
        |value: &Expr| is_known(value) && !value.mentions(counted.counter) && !value.has_load() && !may_fault(value);
    let change = |var: VarId, value: &Expr| {
        let start = at_start(var, vars);
        if let Some(amount) = amount(value, &start, &is_fixed) {
            return Some(Change::Add(amount));
        }
        let (condition, left) = match value {
            Expr::Select(condition, a, b) if **b == start && is_fixed(condition) => (Expr::clone(condition), &**a),
            _ => (Expr::bool(true), value),
        };
        if is_known(left) && (may_load || !(left.has_load() || may_fault(left))) {
            return Some(Change::Leave(condition, left.clone()));
        }
        let is_followed = |other: VarId| next.get(&other).cloned().unwrap_or(vars.read(other));
        let twice = with_starts(value, &is_followed);
        let is_plain = is_fixed(&with_starts(&twice, &|other| Expr::int(vars[other].ty, 1)));
        (is_plain && is_fixed(&with_starts(value, &|other| Expr::int(vars[other].ty, 1)))).then_some(())?;
        if twice == start || undoes_itself(value, &start) {
            return Some(Change::Alternate(value.clone(), None));
        }
        Some(Change::Alternate(value.clone(), Some(amount(&twice, &start, &is_fixed)?)))
    };
    let mut changes: BTreeMap<_, _> = next.iter().filter_map(|(&var, it)| Some((var, change(var, it)?))).collect();
    // Scalars that alternate must all gain the same, or the odd iterations would not follow from the first.
    let gain = |change: &Change| match change {
        Change::Alternate(_, amount) => Some(amount.as_ref().map(Amount::as_poly)),
        _ => None,
    };
    let gains: BTreeMap<_, _> = changes.iter().map(|(&var, it)| (at_start(var, vars).variable(), gain(it))).collect();
    changes.retain(|&var, change| match &*change {
        Change::Alternate(value, amount) => {
            let own = gain(change);
            let is_alike = !value.reads(&|other| is_at_start(other) && gains.get(&Some(other)) != Some(&own));
            is_alike && (amount.as_ref().is_none_or(|it| it.as_poly().is_zero()) || is_shifted(value, vars[var].ty))
        }
        _ => true,
    });
    changes
}

/// Whether the scalar is only updated, and nothing else reads it.
fn is_reduction(body: &Block, var: VarId) -> bool {
    let others: Block = body.iter().filter(|stmt| stmt.target() != Some(var)).cloned().collect();
    !read(&others).contains(&var) && is_only_updated(body, var)
}

/// Whether the value is one scalar at the start, plus terms that read no such scalar.
fn is_shifted(value: &Expr, ty: Type) -> bool {
    let moving = Poly::of(value).filtered(|atoms, _| atoms.iter().any(|atom| atom.reads(&is_at_start)));
    let mut terms = moving.terms().map(|(atoms, factor)| (&atoms[..], factor));
    matches!((terms.next(), terms.next()), (Some(([Expr::Var(_, own)], 1)), None) if *own == ty)
}

fn amount(value: &Expr, start: &Expr, is_fixed: &dyn Fn(&Expr) -> bool) -> Option<Amount> {
    let ty = Some(start.ty()).filter(|ty| ty.is_integer() && *ty != Type::Bool)?;
    let gap = Poly::of(value) - Poly::of(start);
    if matches!(ty, Type::I32 | Type::I64) && gap.atoms().all(is_fixed) {
        return Some(Amount::Exact(gap));
    }
    let Affine { factor, term } = Affine::of(value, start)?;
    term.filter(|term| factor.is_some_and(|it| is_one(&it)) && is_fixed(term)).map(Amount::Wrapping)
}

impl Amount {
    fn as_poly(&self) -> Poly {
        match self {
            Self::Exact(amount) => amount.clone(),
            Self::Wrapping(amount) => Poly::of(amount),
        }
    }

    /// The value after adding it `times` times.
    fn onto(&self, first: Expr, times: Expr) -> Expr {
        let ty = first.ty();
        match self {
            Self::Wrapping(amount) => (first.cast(amount.ty()) + times.cast(amount.ty()) * amount).cast(ty),
            Self::Exact(amount) => {
                let is_narrow = amount.atoms().chain([&first, &times]).all(|it| Type::I32.holds(it.ty()))
                    && amount.terms().all(|(_, factor)| factor.abs() <= i32::MAX.into());
                let wide = if is_narrow { Type::I32 } else { Type::I64 };
                (first.cast(wide) + times.cast(wide) * amount.to_expr(wide)).fitting(ty)
            }
        }
    }
}

/// `-x`, `x * -1`, `1 - x`, `x ^ 1` and, for a `bool`, `!x`.
fn undoes_itself(value: &Expr, old: &Expr) -> bool {
    let is_minus_one = |it: &Expr| *it == Expr::i32(-1).cast(it.ty());
    match value {
        Expr::Unary(_, operand) => **operand == *old,
        Expr::Binary(BinaryOp::Sub, a, b) => a.as_int().is_some() && **b == *old,
        Expr::Binary(BinaryOp::BitXor, a, b) => **a == *old && b.as_int().is_some(),
        Expr::Binary(BinaryOp::Mul, a, b) => (**a == *old && is_minus_one(b)) || (**b == *old && is_minus_one(a)),
        _ => false,
    }
}

/// How many iterations precede the present one, and how many there are. They are `int`s where that surely holds them.
fn counts(counted: &For) -> [Expr; 2] {
    let start = counted.start.as_int().filter(|&it| it >= 0 && !counted.descending && counted.start.ty() == Type::I32);
    let done = match start {
        Some(start) if counted.step.ty() == Type::I32 => (counted.counter_value() - start) / &counted.step,
        _ => position(counted),
    };
    let is_limit = start == Some(0) && counted.step.as_int() == Some(1) && !counted.inclusive;
    let is_narrow = is_limit && counted.limit.ty() == Type::I32;
    [done, if is_narrow { counted.limit.clone().greatest(0) } else { trips(counted, Type::I64) }]
}

/// Assigns the scalar anew where branches that have moved it equally far meet, so that subscripts can be written without it.
fn restate_after_branches(body: &mut Block, var: VarId, first: &Expr, vars: &Variables) {
    let start = at_start(var, vars);
    for at in (0..body.len()).rev() {
        if matches!(body[at], Stmt::If(..))
            && matches!(first.ty(), Type::I32 | Type::I64)
            && changed(&body[at..=at]).contains(&var)
            && let Some(value) =
                Definitions::new(&|_, _| false, fold).after(&body[..=at], &[var].into(), vars).get(&var)
            && let Some(gap) = (Poly::of(value) - Poly::of(&start)).as_constant()
        {
            body.insert(at + 1, Stmt::Assign(var, first + gap));
        }
    }
}

/// Rewrites the body, and returns the updates that follow the loop.
fn close(counted: &mut For, changes: &BTreeMap<VarId, Change>, before: &mut Block, vars: &mut Variables) -> Block {
    let jumps = !escapes(&counted.body).is_empty();
    let mut sources: VarSet = changes.keys().copied().collect();
    for change in changes.values() {
        if let Change::Alternate(value, _) = change {
            sources.extend(
                recurring(&counted.body, vars).into_iter().filter(|&it| value.any(&|node| *node == at_start(it, vars))),
            );
        }
    }
    let mut firsts = BTreeMap::new();
    for var in sources {
        // A jump out of the loop must find the scalar up to date, so then it stays in the body.
        let is_copied = jumps || matches!(changes.get(&var), None | Some(Change::Alternate(..)));
        let first = if is_copied { vars.add(vars[var].clone()) } else { var };
        before.extend(
            is_copied.then(|| [Stmt::Declare(first), Stmt::Assign(first, vars.read(var))]).into_iter().flatten(),
        );
        firsts.insert(var, vars.read(first));
    }
    let (header, [done, all]) = (counted.header(), counts(counted));
    let value = |var: VarId, steps: &Expr| {
        let first = firsts[&var].clone();
        match &changes[&var] {
            Change::Add(amount) => amount.onto(first, steps.clone()),
            Change::Alternate(other, amount) => {
                let base = (steps % 2).equals(0).select(first, with_starts(other, &|it| firsts[&it].clone()));
                amount.iter().fold(base, |base, amount| amount.onto(base, steps / 2))
            }
            Change::Leave(condition, value) => {
                let latest = if *steps == done { header.previous_counter() } else { header.last_counter(steps) };
                steps.clone().above(0).and(condition).select(value.with_value(header.counter, &latest), first)
            }
        }
    };
    let mut after = Vec::new();
    for &var in changes.keys() {
        let inner = if jumps { var } else { vars.add(vars[var].clone()) };
        rename(&mut counted.body, &|other| if other == var { inner } else { other });
        restate_after_branches(&mut counted.body, inner, &value(var, &done), vars);
        after.push((var, inner));
    }
    let declared = after.iter().filter(|(var, inner)| var != inner).map(|&(_, inner)| Stmt::Declare(inner));
    counted.body.splice(..0, declared.chain(after.iter().map(|&(var, inner)| Stmt::Assign(inner, value(var, &done)))));
    after.iter().map(|&(var, _)| Stmt::Assign(var, value(var, &all))).collect()
}
