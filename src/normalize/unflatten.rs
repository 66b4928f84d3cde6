//! Splits a loop over `n * m` whose subscripts divide its counter by `m` into the two loops that it stands for.

use super::Assumption;
use super::unwrap::congruent;
use crate::analysis::context::Context;
use crate::analysis::effects::may_fault;
use crate::analysis::poly::Poly;
use crate::analysis::survey::survey;
use crate::ir::{BinaryOp, Block, Expr, For, Stmt, Type, Variables, Visit};

const MOST_TAPS: i128 = 7;

/// Returns whether it found any.
pub fn unflatten(
    block: &mut Block,
    context: &Context,
    vars: &mut Variables,
    assumptions: &mut Vec<Assumption>,
) -> bool {
    let mut found = false;
    block.rewrite(&mut |stmt| {
        let Stmt::For(counted) = stmt else { return };
        let (size, is_split) = (Poly::span(counted), split_fully(counted, context, vars));
        let has_signs = Expr::all(size.atoms().map(|factor| factor.sized().at_least(0)));
        let (condition, source) = (has_signs.or(size.to_expr(Type::Size).at_most(0)), counted.source);
        let is_new = is_split && size.degree() > 1 && assumptions.iter().all(|it| it.condition != condition);
        assumptions.extend(is_new.then_some(Assumption {
            source,
            condition,
            meaning: "the sizes must not be negative",
            is_vital: false,
        }));
        found |= is_split;
    });
    found
}

fn split_fully(counted: &mut For, context: &Context, vars: &mut Variables) -> bool {
    let Some(width) = narrowest_divisor(counted, context) else { return false };
    let [rows, mut columns] = split(counted, &width, context, vars);
    split_fully(&mut columns, context, vars);
    *counted = rows.around(vec![columns.into()]);
    split_fully(counted, context, vars);
    true
}

/// The dividend and the divisor of a quotient or a remainder, as they are when nothing wraps.
fn division(node: &Expr, context: &Context) -> Option<[Poly; 2]> {
    let Expr::Binary(BinaryOp::Div | BinaryOp::Rem, a, b) = node else { return None };
    let exact =
        |side: &Expr| if side.ty().is_signed_integer() { Poly::of(side) } else { Poly::of(&congruent(side, context)) };
    node.ty().is_integer().then(|| [exact(a), exact(b)])
}

/// Whether both are plain products, and the first is made of some of the second's factors.
fn divides(part: &Poly, whole: &Poly) -> bool {
    let is_product = |poly: &Poly| poly.terms().count() == 1 && poly.terms().all(|(_, coefficient)| coefficient > 0);
    is_product(part) && is_product(whole) && whole.divided_by(part).1.is_zero()
}

fn narrowest_divisor(counted: &For, context: &Context) -> Option<Poly> {
    let (size, counter) = (Poly::span(counted), Poly::of(&counted.counter_value()));
    let is_plain = counted.start.as_int() == Some(0) && counted.step.as_int() == Some(1) && !counted.descending;
    let is_factor = |atom: &Expr| context.is_given(atom) && !may_fault(atom);
    // A constant divides the taps of a filter. In a map it would only make for a short inner loop.
    let is_moved =
        |stmt: &Stmt| matches!(stmt, Stmt::Store(to, _) if to.subscripts.iter().any(|it| it.mentions(counted.counter)));
    let is_sum = !counted.body.any(&is_moved);
    let is_worthwhile = |it: &Poly| it.as_constant().is_none_or(|it| is_sum && (2..=MOST_TAPS).contains(&it));
    (is_plain
        && (size.degree() > 1 || is_sum)
        && size.atoms().all(is_factor)
        && counted.start.ty().is_signed_integer())
    .then_some(())?;
    let mut divisors = Vec::new();
    for occurrence in survey(&counted.body, context, &|_| true) {
        for subscript in &occurrence.access.subscripts {
            subscript.walk(&mut |node| {
                divisors.extend(division(node, context).filter(|[dividend, _]| *dividend == counter))
            });
        }
    }
    let usable =
        divisors.into_iter().map(|[_, it]| it).filter(|it| divides(it, &size) && is_worthwhile(it) && *it != size);
    usable.min_by_key(|it| (it.degree(), it.constant_term()))
}

/// The header of the outer loop, and the inner loop.
fn split(counted: &For, width: &Poly, context: &Context, vars: &mut Variables) -> [For; 2] {
    let (ty, size) = (counted.start.ty(), Poly::span(counted));
    let [row, column] = [(); 2].map(|()| vars.add(vars[counted.counter].clone()));
    let (place, rows) = (Poly::of(&vars.read(column)), size.divided_by(width).0);
    let joined = |row: Expr| row * width.to_expr(ty) + vars.read(column);
    let is_row = |it: &Expr| match it {
        Expr::Binary(BinaryOp::Rem, dividend, _) => **dividend == vars.read(row),
        _ => *it == vars.read(row),
    };
    let mut body = counted.body.clone();
    body.rewrite_exprs(&mut |node| {
        if *node == counted.counter_value() {
            *node = joined(vars.read(row));
        } else if let Some([dividend, divisor]) = division(node, context)
            && let (quotient, remainder) = dividend.divided_by(width)
            && remainder == place
            && is_row(&quotient.to_expr(ty))
            && divides(width, &divisor)
            && divides(&divisor, &size)
        {
            let (own, by) = (quotient.to_expr(ty), divisor.divided_by(width).0.to_expr(ty));
            let value = match (matches!(node, Expr::Binary(BinaryOp::Div, ..)), by.as_int() == Some(1)) {
                (true, _) => own / by,
                (false, true) => vars.read(column),
                (false, false) => joined(own % by),
            };
            *node = value.cast(node.ty());
        }
    });
    let over = |counter, count: &Poly, body| For {
        counter,
        limit: count.to_expr(ty),
        inclusive: false,
        ..counted.around(body)
    };
    [over(row, &rows, Block::new()), over(column, width, body)]
}
