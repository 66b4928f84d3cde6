//! Finds the steps that add a product to a sum, which can run faster than other steps.

use super::product::Product;
use crate::analysis::effects::{VarSet, changed, declared, may_fault};
use crate::analysis::update::Update;
use crate::ir::{Access, BinaryOp, Block, Combiner, Expr, Stmt, Type, UnaryOp, VarId, Variables, Visit};
use crate::nest::footprint::Traffic;

/// A step that amounts to `sum += sides[0] * sides[1]` in double precision, which a GPU's matrix instruction can run.
/// Those for other types round their operands, and so would change results.
pub struct Factors {
    pub sum: VarId,
    /// What a whole row shares, then what a whole column does.
    pub sides: [Expr; 2],
}

/// A step that adds nothing where a mask fails, so that it needs no test once an operand is zero there.
pub struct Padding {
    pub mask: Expr,
    pub zeroed: Access,
    /// The other factor, if an infinity or a NaN in it would spoil a sum that should have skipped it.
    pub must_be_finite: Option<Access>,
    pub step: Stmt,
}

/// A step that amounts to `if (test) sum += factors[0] * factors[1]`.
struct Term {
    test: Expr,
    sum: VarId,
    factors: [Expr; 2],
}

fn term(step: &Block) -> Option<Term> {
    let (last, before) = step.split_last()?;
    let (test, inside) = match last {
        Stmt::If(test, then, otherwise) if otherwise.is_empty() => (test.clone(), &then[..]),
        _ => (Expr::bool(true), last.stmts()),
    };
    let (Stmt::Assign(sum, value), nearer) = inside.split_last()? else { return None };
    let temporaries = declared(step);
    let inline = |value, stmts: &[Stmt]| without_temporaries(value, stmts, &temporaries);
    let value = inline(inline(value.clone(), nearer)?, before).filter(|value| !matches!(value, Expr::Cast(..)))?;
    let update = Update::of(&Stmt::Assign(*sum, value))?;
    (update.op == Combiner::Add && !temporaries.contains(sum)).then_some(())?;
    Some(Term { test: inline(test, before)?, sum: *sum, factors: multiplied(&update.operand)? })
}

/// The value after the statements, if all that they do is to set temporaries.
fn without_temporaries(value: Expr, stmts: &[Stmt], temporaries: &VarSet) -> Option<Expr> {
    stmts.iter().rev().try_fold(value, |value, stmt| {
        let (var, held) = match stmt {
            Stmt::Declare(_) => return Some(value),
            Stmt::Assign(var, held) => (*var, held.clone()),
            Stmt::If(test, then, otherwise) => {
                let ([Stmt::Assign(var, held)], []) = (&then[..], &otherwise[..]) else { return None };
                (*var, test.clone().select(held.clone(), Expr::Var(*var, held.ty())))
            }
            _ => return None,
        };
        (temporaries.contains(&var) && !may_fault(&held)).then(|| value.with_value(var, &held))
    })
}

pub fn factors(product: &Product) -> Option<Factors> {
    let Term { test, sum, factors: [a, b] } = term(&product.step)?;
    (test == product.k_test && a.ty() == Type::F64 && !product.rows.is_empty()).then_some(())?;
    let varying = changed(&product.band.body);
    let is_fixed = |var| !varying.contains(&var) && product.band.loops.iter().all(|counted| counted.counter != var);
    let fits = |sides: &[Expr; 2]| {
        let mut pairs = sides.iter().zip([&product.along_rows, &product.along_columns]);
        pairs.all(|(factor, operands)| !may_fault(factor) && is_made_of(factor, operands, &is_fixed))
    };
    let sides = [[a.clone(), b.clone()], [b, a]].into_iter().find(fits)?;
    Some(Factors { sum, sides })
}

pub fn padding(product: &Product, vars: &Variables) -> Option<Padding> {
    let Term { test, sum, factors: [a, b] } = term(&product.step).filter(|it| vars[it.sum].ty == it.factors[0].ty())?;
    let operands = [&product.along_rows, &product.along_columns];
    let operand = |side: usize, factor: &Expr| match unconverted(factor) {
        Expr::Load(access) if operands[side].iter().any(|load| load.access == *access) => Some(access.clone()),
        _ => None,
    };
    let with_zeros = |side: usize, padded: &Expr, other: &Expr| {
        let (mask, value) = match unconverted(padded) {
            Expr::Select(mask, value, zero) if test.is_true() && is_zero(zero) => (&**mask, &**value),
            _ => (&test, padded),
        };
        let (zeroed, beside) = (operand(side, value)?, operand(1 - side, other)?);
        product.masks[side].contains(mask).then_some(())?;
        let mut unmasked = padded.clone();
        unmasked.rewrite(&mut |node| {
            if matches!(node, Expr::Select(..)) && node == unconverted(padded) {
                *node = value.clone();
            }
        });
        let must_be_finite = Some(beside).filter(|it| it.ty.is_float() && !test.is_true());
        let step = Stmt::Assign(sum, Combiner::Add.apply(vars.read(sum), unmasked * other));
        Some(Padding { mask: mask.clone(), zeroed, must_be_finite, step })
    };
    (0..2).find_map(|side| with_zeros(side, &a, &b).or_else(|| with_zeros(side, &b, &a)))
}

/// The expression without the conversions that keep a zero zero and a finite value finite.
fn unconverted(expr: &Expr) -> &Expr {
    match expr.uncast() {
        Expr::Cast(_, inner) if inner.ty().is_integer() => unconverted(inner),
        rest => rest,
    }
}

fn is_zero(expr: &Expr) -> bool {
    *expr == Expr::i32(0).cast(expr.ty())
}

fn multiplied(term: &Expr) -> Option<[Expr; 2]> {
    match term {
        Expr::Binary(BinaryOp::Mul, a, b) => Some([a, b].map(|factor| (**factor).clone())),
        Expr::Unary(UnaryOp::Neg, term) => multiplied(term).map(|[a, b]| [Expr::unary(UnaryOp::Neg, a), b]),
        _ => None,
    }
}

fn is_made_of(expr: &Expr, operands: &[Traffic], is_fixed: &impl Fn(VarId) -> bool) -> bool {
    match expr {
        Expr::Load(access) => operands.iter().any(|load| load.access == *access),
        Expr::Var(var, _) => is_fixed(*var),
        _ => expr.operands().all(|operand| is_made_of(operand, operands, is_fixed)),
    }
}
