//! Turns sums that are rescaled whenever a running maximum rises into a pass for the maximum and one for the sums.
//!
//! If each step makes `sum × exp(top − new_top) + weight × exp(x − new_top)`, then the result is the sum of
//! `weight × exp(x − last_top)`. The spelling does not matter: the step is worked out for an `x` above, at and below `top`.

use crate::analysis::algebra::{Affine, is_one};
use crate::analysis::carried::recurring;
use crate::analysis::definitions::{Definitions, assigned_once, at_start, is_at_start, with_starts};
use crate::analysis::effects::{VarSet, changed, changed_outside, escapes, mentioned};
use crate::analysis::prune::prune;
use crate::ir::{BinaryOp, Block, Expr, For, MathFn, Stmt, Type, UnaryOp, Value, VarId, Variables, Visit, remove};
use crate::normalize::{as_updates, drop_unused, fold};

/// Returns the statements that find the maximum and scale the sums' starts, and the loop that is left.
pub fn rescale_once(counted: &For, vars: &mut Variables) -> Option<(Block, For)> {
    let is_power = |node: &Expr| matches!(node, Expr::Math(MathFn::Exp | MathFn::Exp2, ..));
    (counted.body.any(&|stmt| stmt.exprs().any(|it| it.any(&is_power))) && escapes(&counted.body).is_empty())
        .then_some(())?;
    let mut floats = recurring(&counted.body, vars);
    floats.retain(|&var| vars[var].ty.is_float());
    (floats.len() > 1).then_some(())?;
    let (once, varying) = (assigned_once(&counted.body), changed(&[counted.clone().into()]));
    let may_stay = |name, value: &Expr| once.contains(&name) && !value.reads(&is_at_start);
    let (mut first, mut second) = (counted.clone(), counted.clone());
    let steps = holder(&mut second.body, &floats);
    escapes(steps).is_empty().then_some(())?;
    let next = Definitions::new(&may_stay, fold).after(steps, &floats, vars);

    let (top, sums) = next.iter().find_map(|(&var, value)| {
        let top = Extreme::of(var, value, &varying, vars)?;
        let scaled = next.iter().filter(|&(&other, value)| other != var && value.any(&|node| *node == top.old));
        let sums: Vec<_> = scaled.map(|(&sum, value)| top.sum(sum, value, vars)).collect::<Option<_>>()?;
        (!sums.is_empty()).then_some((top, sums))
    })?;
    let results: VarSet = sums.iter().map(|sum| sum.var).chain([top.var]).collect();
    remove(steps, &|stmt| stmt.target().is_some_and(|var| results.contains(&var)));
    let present = |expr: &Expr, vars: &Variables| with_starts(expr, &|var| vars.read(var));

    // Nothing else may see the values on the way.
    drop_unused(&mut second.body, vars);
    mentioned(&second.body).is_disjoint(&results).then_some(())?;
    let finding = holder(&mut first.body, &floats);
    remove(finding, &|stmt| stmt.target().is_some_and(|var| results.contains(&var)));
    let mut summing = finding.clone();
    finding.extend(as_updates(&vars.read(top.var), present(&next[&top.var], vars)));
    prune(&mut first.body, vars, &[top.var].into(), &|_| false);
    (&mentioned(&first.body) & &changed_outside(&counted.body) == [top.var].into()).then_some(())?;

    let start = vars.add(vars[top.var].clone());
    let mut before = vec![Stmt::Declare(start), Stmt::Assign(start, vars.read(top.var)), first.into()];
    for Sum { var, factor, term } in sums {
        let (ty, own) = (vars[var].ty, vars.read(var));
        summing.push(Stmt::Assign(var, (own.clone().cast(term.ty()) + present(&term, vars)).cast(ty)));
        let factor = factor.replacing(&top.candidate, &vars.read(top.var).cast(top.candidate.ty()));
        let scaled = own.clone().cast(factor.ty()) * with_starts(&factor, &|_| vars.read(start));
        let matters = own.differs(0).and(vars.read(top.var).differs(vars.read(start)));
        before.extend(Stmt::when(matters, vec![Stmt::Assign(var, scaled.cast(ty))]));
    }
    second = counted.clone();
    *holder(&mut second.body, &floats) = summing;
    drop_unused(&mut second.body, vars);
    Some((before, second))
}

/// The innermost block that has all uses of the scalars.
fn holder<'a>(block: &'a mut Block, scalars: &VarSet) -> &'a mut Block {
    let uses = |stmts: &[Stmt]| !mentioned(stmts).is_disjoint(scalars);
    let users: Vec<_> = (0..block.len()).filter(|&at| uses(block[at].stmts())).collect();
    let [at] = users[..] else { return block };
    let inner: Vec<_> = block[at].blocks().enumerate().filter(|(_, it)| uses(it)).map(|(side, _)| side).collect();
    match inner[..] {
        [side] if !block[at].exprs().any(|it| it.reads(&|var| scalars.contains(&var))) => {
            holder(block[at].blocks_mut().nth(side).expect("it was just counted"), scalars)
        }
        _ => block,
    }
}

/// A running maximum or minimum.
struct Extreme<'a> {
    var: VarId,
    old: Expr,
    candidate: Expr,
    /// 1 for a maximum, and -1 for a minimum.
    direction: i32,
    varying: &'a VarSet,
}

struct Sum {
    var: VarId,
    /// What scales it when the candidate wins.
    factor: Expr,
    /// What is added when it does not.
    term: Expr,
}

/// `exp(±(candidate − old) × scales)`, apart from its sign.
#[derive(PartialEq)]
struct Power(MathFn, Vec<(BinaryOp, Expr)>);

type SignedPower = (i32, Power);

impl<'a> Extreme<'a> {
    fn of(var: VarId, next: &Expr, varying: &'a VarSet, vars: &Variables) -> Option<Self> {
        let (old, mut candidates) = (at_start(var, vars), Vec::new());
        match next {
            Expr::Select(_, a, b) => candidates.extend([&**a, &**b]),
            Expr::Cast(_, inner) => candidates.extend(inner.operands().map(Expr::uncast)),
            _ => candidates.extend(next.operands()),
        }
        let candidate = candidates.into_iter().rfind(|it| it.ty().is_float() && !it.reads(&is_at_start))?.uncast();
        let extreme = |direction| Self { var, old: old.clone(), candidate: candidate.clone(), direction, varying };
        [1, -1].map(extreme).into_iter().find(|it| {
            let outcome = |lead: i32| it.simplified(next, lead * it.direction).uncast().clone();
            old.ty().bytes() >= candidate.ty().bytes() && outcome(1) == *candidate && outcome(-1) == old
        })
    }

    /// The sign that `candidate − old` has in the expression, and what scales it, if the expression is no more.
    fn gap(&self, expr: &Expr) -> Option<(i32, Vec<(BinaryOp, Expr)>)> {
        let is_fixed = |it: &Expr| !it.reads(&|var| self.varying.contains(&var) || is_at_start(var)) && !it.has_load();
        let scaled = |inner: &Expr, op: BinaryOp, by: &Expr| {
            let (sign, scales) = self.gap(inner).filter(|_| is_fixed(by))?;
            Some((sign, [scales, vec![(op, by.clone())]].concat()))
        };
        let side = |it: &Expr| [(&self.candidate, 1), (&self.old, 0)].into_iter().find(|(own, _)| *own == it.uncast());
        match expr {
            Expr::Binary(BinaryOp::Sub, a, b) => Some((side(a)?.1 - side(b)?.1, Vec::new())),
            Expr::Unary(UnaryOp::Neg, inner) => self.gap(inner).map(|(sign, scales)| (-sign, scales)),
            Expr::Cast(ty, inner) if ty.is_float() => self.gap(inner),
            Expr::Binary(op @ BinaryOp::Div, a, b) => scaled(a, *op, b),
            Expr::Binary(op @ BinaryOp::Mul, a, b) => scaled(a, *op, b).or_else(|| scaled(b, *op, a)),
            _ => None,
        }
    }

    /// The expression, where `candidate − old` has the sign of `lead`.
    fn simplified(&self, expr: &Expr, lead: i32) -> Expr {
        let mut result = expr.clone();
        let sign_of = |a: &Expr, b: &Expr| {
            let is_zero = matches!(b, Expr::Const(value) if !value.is_true());
            let gap = if is_zero { a.clone() } else { Expr::Binary(BinaryOp::Sub, a.clone().into(), b.clone().into()) };
            self.gap(&gap).filter(|(_, scales)| scales.is_empty()).map(|(sign, _)| sign * lead)
        };
        result.rewrite(&mut |node| {
            let simpler = match &*node {
                Expr::Binary(op, a, b) if op.is_comparison() => (sign_of(a, b).or_else(|| Some(-sign_of(b, a)?)))
                    .and_then(|sign| Value::int(Type::I32, sign.into()).binary(*op, Value::int(Type::I32, 0)))
                    .map(Expr::Const),
                Expr::Math(function @ (MathFn::Fmax | MathFn::Fmin), _, sides) => sign_of(&sides[0], &sides[1])
                    .map(|sign| sides[usize::from((sign > 0) != (*function == MathFn::Fmax))].clone()),
                Expr::Math(MathFn::Exp | MathFn::Exp2, ty, power) => {
                    self.gap(&power[0]).filter(|(sign, _)| sign * lead == 0).map(|_| Expr::int(*ty, 1))
                }
                Expr::Binary(BinaryOp::Mul, a, b) if is_one(a) || is_one(b) => {
                    Some(Expr::clone(if is_one(a) { b } else { a }))
                }
                _ => None,
            };
            match simpler {
                Some(simpler) => *node = simpler,
                None => fold(node),
            }
        });
        result
    }

    /// A product as its one power of the gap, with its sign, and its other factors.
    fn factors(&self, product: &Expr) -> Option<(Option<SignedPower>, Vec<Expr>)> {
        let (mut waiting, mut power, mut others) = (vec![product], None, Vec::new());
        while let Some(factor) = waiting.pop() {
            match factor {
                Expr::Binary(BinaryOp::Mul, a, b) if factor.ty().is_float() => waiting.extend([&**a, &**b]),
                Expr::Cast(_, inner) if inner.ty().is_float() => waiting.push(inner),
                Expr::Math(function @ (MathFn::Exp | MathFn::Exp2), _, exponent) if factor.reads(&is_at_start) => {
                    let (sign, scales) = self.gap(&exponent[0]).filter(|_| power.is_none())?;
                    power = Some((sign, Power(*function, scales)));
                }
                _ if factor.reads(&is_at_start) => return None,
                _ => others.extend((!is_one(factor)).then(|| factor.clone())),
            }
        }
        others.sort();
        Some((power, others))
    }

    fn sum(&self, var: VarId, next: &Expr, vars: &Variables) -> Option<Sum> {
        let step = |lead: i32| match Affine::of(&self.simplified(next, lead * self.direction), &at_start(var, vars))? {
            Affine { factor: Some(factor), term: Some(term) } => {
                Some((self.factors(&factor)?, self.factors(&term)?, factor, term))
            }
            _ => None,
        };
        let ((Some((falls, power)), nothing), (None, weight), factor, _) = step(1)? else { return None };
        let (kept, (Some((rises, same)), other_weight), _, term) = step(-1)? else { return None };
        let (tied, (None, tied_weight), _, whole) = step(0)? else { return None };
        let is_unscaled = [kept, tied].iter().all(|(power, others)| power.is_none() && others.is_empty());
        (is_unscaled
            && nothing.is_empty()
            && falls == -rises
            && power == same
            && weight == other_weight
            && weight == tied_weight)
            .then_some(())?;
        // A branch spares an infinite maximum from being subtracted from itself.
        let is_branchy = matches!(next, Expr::Select(..));
        let is_top = self.candidate.clone().cast(self.old.ty()).equals(&self.old).and(Expr::bool(is_branchy));
        Some(Sum { var, factor, term: is_top.select(whole.cast(term.ty()), term) })
    }
}
