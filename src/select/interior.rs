//! A band's body away from its borders, where clamps, wraps and tests of the counters decide nothing.

use crate::analysis::context::Context;
use crate::analysis::effects::changed;
use crate::analysis::poly::Poly;
use crate::analysis::survey::{each_operand, each_stmt};
use crate::effort;
use crate::ir::{BinaryOp, Block, Expr, For, MathFn, Type, VarId, Visit};
use crate::nest::Band;
use crate::normalize::{fold, structure, with_counters};

/// The widths of border that are tried, widest first.
const MARGINS: [i128; 5] = [8, 4, 2, 1, 0];

pub struct Interior {
    /// For each loop, how many iterations at either end are not part of it.
    pub margins: Vec<i128>,
    pub body: Block,
}

/// There is none if the body is the same everywhere. It has no loop.
pub fn interior(band: &Band) -> Option<Interior> {
    let (varying, mut has_choice) = (changed(&band.body), false);
    let is_counter = |var| band.loops.iter().any(|it| it.counter == var);
    let follows_counters =
        |expr: &Expr| expr.reads(&is_counter) && !expr.has_load() && !expr.reads(&|var| varying.contains(&var));
    band.body.walk_exprs(&mut |node| has_choice |= is_choice(node) && follows_counters(node));
    let is_unit = |it: &For| it.step.as_int() == Some(1) && !it.descending && it.start.ty().is_signed_integer();
    (has_choice && band.loops.iter().all(is_unit)).then_some(())?;
    let simplified = |margins: &[i128]| {
        let narrowed = band.loops.iter().zip(margins).map(|(it, &margin)| For {
            start: it.start.clone() + margin,
            limit: it.limit.widened() - margin,
            ..it.header()
        });
        let context = narrowed.fold(band.context.repeating(&band.body), |context, it| context.inside(&it));
        let mut body = band.body.clone();
        each_stmt(&mut body, &context, &mut |stmt, context| {
            stmt.exprs_mut().for_each(|it| decide(it, context, &follows_counters))
        });
        structure(&mut body);
        let mut nodes = 0;
        body.walk_exprs(&mut |node| nodes += usize::from(is_choice(node)));
        (nodes, body)
    };
    effort::within(effort::left() / 20, || {
        let mut margins = vec![MARGINS[0]; band.loops.len()];
        let (fewest, mut body) = simplified(&margins);
        for at in 0..margins.len() {
            for margin in MARGINS[1..].iter().rev() {
                let mut narrower = margins.clone();
                narrower[at] = *margin;
                let (nodes, simpler) = simplified(&narrower);
                if nodes == fewest {
                    (margins, body) = (narrower, simpler);
                    break;
                }
            }
        }
        // Collecting the terms makes equal subscripts look equal.
        let counters: Vec<(VarId, Poly)> =
            band.loops.iter().map(|it| (it.counter, Poly::of(&it.counter_value()))).collect();
        margins.iter().any(|&margin| margin > 0).then(|| Interior { margins, body: with_counters(&body, &counters) })
    })?
}

fn is_choice(node: &Expr) -> bool {
    match node {
        Expr::Binary(BinaryOp::Rem, _, divisor) => divisor.as_int().is_none_or(|it| it > 2 * MARGINS[0]),
        Expr::Binary(op, a, _) => {
            a.ty().is_integer() && (op.is_comparison() || matches!(op, BinaryOp::Min | BinaryOp::Max))
        }
        Expr::Math(MathFn::Abs, ..) => true,
        _ => false,
    }
}

fn decide(expr: &mut Expr, context: &Context, follows_counters: &impl Fn(&Expr) -> bool) {
    if !expr.any(&is_choice) {
        return;
    }
    each_operand(expr, context, &mut |operand, context| decide(operand, context, follows_counters));
    fold(expr);
    if !is_choice(expr) || !follows_counters(expr) {
        return;
    }
    let outcomes: Vec<(Expr, Expr)> = match &*expr {
        Expr::Binary(BinaryOp::Rem, value, divisor) if value.ty().is_signed_integer() => {
            let rests = [(**value).clone(), &**value - &**divisor];
            rests.into_iter().map(|rest| (rest.clone().at_least(0).and(rest.clone().below(&**divisor)), rest)).collect()
        }
        Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
            let test = if *op == BinaryOp::Min { BinaryOp::Le } else { BinaryOp::Ge };
            [[a, b], [b, a]].map(|[a, b]| (Expr::binary(test, (**a).clone(), (**b).clone()), (**a).clone())).into()
        }
        Expr::Math(_, _, value) => vec![(value[0].clone().at_least(0), value[0].clone())],
        test if test.ty() == Type::Bool => vec![(test.clone(), Expr::bool(true)), (!test.clone(), Expr::bool(false))],
        _ => Vec::new(),
    };
    if let Some((_, value)) = outcomes.into_iter().find(|(condition, _)| context.proves(condition)) {
        *expr = value;
    }
}
