//! Takes the zeros out of a minimum or maximum that is spelled as a comparison, so that the right one can win.
//!
//! `0.0` and `-0.0` tie, so `<` keeps the first of them and `<=` the last. Among all other values the order leaves no
//! trace. So the others compete in any order, and only one zero, which its position picks, competes with them.

use super::claims::claim;
use super::nest::Nest;
use super::{Enabler, Freedom, Place};
use crate::analysis::effects::{changed_outside, mentioned};
use crate::analysis::poly::{position, trips};
use crate::analysis::prune::prune;
use crate::analysis::update::Ranking;
use crate::analysis::verdict::Obstacle;
use crate::ir::{BinaryOp, Block, Combiner, Expr, For, MathFn, Stmt, Type, VarId, Variables, Visit, rename};
use crate::schedule::promote::promote;

pub fn order_zeros(enabler: &mut Enabler, counted: &For, place: &Place) -> Option<Block> {
    matches!(enabler.judged(counted, &place.context), Err(Obstacle::Zeros(_))).then_some(())?;
    let promoted = promote(counted, &place.context, &[], enabler.vars, enabler.options.strict_fp);
    promoted.guards.is_empty().then_some(())?;
    let (mut before, mut after, mut nest) =
        (promoted.before, promoted.after, Nest::deepest(&promoted.counted, &place.context));
    loop {
        let (outermost, _) = nest.levels(&place.context).remove(0);
        match enabler.judged(&outermost, &place.context) {
            Ok(_) => return Some([before, vec![outermost.into()], after].concat()),
            Err(Obstacle::Zeros(array)) if enabler.vars[array].is_array() => {
                before.extend(zeros_first(&mut nest, array, place, enabler)?)
            }
            Err(Obstacle::Zeros(var)) if mentioned(&nest.body).contains(&var) => {
                after.insert(0, zeros_beside(&mut nest, var, &mut before, enabler.vars)?)
            }
            Err(_) => return None,
        }
    }
}

/// `if (others && candidate beats place) place = candidate;`
struct Comparison {
    ranking: Ranking,
    others: Expr,
    candidate: Expr,
}

impl Comparison {
    fn of(stmt: &Stmt, var: VarId) -> Option<Self> {
        let (ranking, others) = Ranking::of(stmt, var)?;
        let [store] = &stmt.blocks().next()?[..] else { return None };
        Some(Self { ranking, others, candidate: store.as_write()?.1.clone() })
    }

    fn under(&self, condition: Expr) -> Block {
        let Self { ranking, candidate, .. } = self;
        let store = Stmt::write(ranking.place.clone(), candidate.clone());
        Stmt::when(condition.and(ranking.wins(candidate, &ranking.place)), vec![store])
    }

    fn without_zeros(&self) -> Block {
        self.under(self.others.clone().and(self.candidate.clone().differs(0)))
    }

    fn has_zero(&self) -> Expr {
        self.others.clone().and(self.candidate.clone().equals(0))
    }

    /// What picks the position of the zero that wins.
    fn picking(&self) -> Combiner {
        if matches!(self.ranking.beats, BinaryOp::Lt | BinaryOp::Gt) { Combiner::Min } else { Combiner::Max }
    }
}

/// Replaces each comparison with the variable, and returns the first, if all compare alike.
fn at_comparisons(block: &mut Block, var: VarId, replace: &mut dyn FnMut(&Comparison) -> Block) -> Option<Comparison> {
    fn visit(
        block: &mut Block,
        var: VarId,
        replace: &mut dyn FnMut(&Comparison) -> Block,
        found: &mut Vec<Comparison>,
    ) {
        for mut stmt in std::mem::take(block) {
            match Comparison::of(&stmt, var) {
                Some(comparison) => {
                    block.extend(replace(&comparison));
                    found.push(comparison);
                }
                None => {
                    stmt.blocks_mut().for_each(|inner| visit(inner, var, replace, found));
                    block.push(stmt);
                }
            }
        }
    }
    let (mut found, mut writes) = (Vec::new(), 0);
    block.walk(&mut |stmt| writes += usize::from(stmt.target() == Some(var)));
    visit(block, var, replace, &mut found);
    let is_alike = found.len() == writes && found.iter().all(|it| it.ranking.beats == found[0].ranking.beats);
    found.into_iter().next().filter(|_| is_alike)
}

/// Returns the statements in which each element meets its zero.
fn zeros_first(nest: &mut Nest, array: VarId, place: &Place, enabler: &mut Enabler) -> Option<Block> {
    let mut zeros = nest.clone();
    let first =
        at_comparisons(&mut zeros.body, array, &mut |it| Stmt::when(it.has_zero(), it.under(Expr::bool(true))))?;
    prune(&mut zeros.body, enabler.vars, &Default::default(), &|var| var == array);
    let others = &changed_outside(&nest.body) - &[array].into();
    mentioned(&zeros.body).is_disjoint(&others).then_some(())?;
    let claims = claim(&mut zeros, array, first.picking(), place, enabler)?;
    (enabler.proposed_nest(&zeros, &place.context) == Freedom::Free).then_some(())?;
    at_comparisons(&mut nest.body, array, &mut Comparison::without_zeros)?;
    Some([claims, zeros.to_block()].concat())
}

/// Keeps the position and the sign of the winning zero in a second scalar. Returns the statement that joins the two.
fn zeros_beside(nest: &mut Nest, var: VarId, before: &mut Block, vars: &mut Variables) -> Option<Stmt> {
    let mut count = 0;
    nest.body.walk(&mut |stmt| count += i32::from(stmt.target() == Some(var)));
    (!nest.body.any(&|stmt| stmt.is_loop() && stmt.any(&|it| it.target() == Some(var)))).then_some(())?;
    let number =
        nest.loops.iter().fold(Expr::int(Type::I64, 0), |outer, it| outer * trips(it, Type::I64) + position(it));
    let (best, ty) = (vars.read(var), vars[var].ty);
    let [zero, nonzero] =
        [("zero", Type::I64), ("nonzero", ty)].map(|(role, ty)| vars.scalar(format!("{}_{role}", vars[var].name), ty));
    let (mark, mut index) = (vars.read(zero), 0);
    let first = at_comparisons(&mut nest.body, var, &mut |comparison| {
        let sign = Expr::Math(MathFn::Copysign, ty, vec![Expr::int(ty, 1), comparison.candidate.clone()]).below(0);
        let own = (&number * count + index) * 2 + sign.cast(Type::I64);
        let note =
            Stmt::when(comparison.has_zero(), vec![Stmt::Assign(zero, comparison.picking().apply(mark.clone(), own))]);
        let mut compare = comparison.without_zeros();
        rename(&mut compare, &|other| if other == var { nonzero } else { other });
        index += 1;
        [note, compare].concat()
    })?;
    let (none, positive) = (first.picking().identity(Type::I64), Expr::int(ty, 0));
    let wins = mark.clone().differs(&none).and(first.ranking.wins(&positive, &vars.read(nonzero)));
    let joined = wins.select((&mark % 2).equals(0).select(positive.clone(), -positive), vars.read(nonzero));
    nest.body.rewrite_exprs(&mut |node| {
        if *node == best {
            *node = joined.clone();
        }
    });
    before.extend([Stmt::Declare(zero), Stmt::Assign(zero, none), Stmt::Declare(nonzero), Stmt::Assign(nonzero, best)]);
    Some(Stmt::Assign(var, joined))
}
