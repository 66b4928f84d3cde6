//! Merges the lanes of a local array of partial results, where they are only ever read together.

use super::contract::{drop_dimension, is_in_range, is_in_range_along};
use super::interval::Interval;
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::with_counter;
use super::updates::{Step, chain, is_neutral, only_updates, operation, terms};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, mentioned, read};
use crate::analysis::poly::Poly;
use crate::analysis::survey::{each_access, survey};
use crate::ir::{Access, Block, Combiner, Expr, Fate, Stmt, VarId, Visit, remove};
use crate::normalize::passes::Rewriter;

/// All updates go to lane 0. The other lanes then keep their neutral value, so the total need not read them.
pub fn merge_lanes(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let Stmt::Declare(array) = block[at] else { return None };
    (rewriter.vars[array].is_array() && rewriter.may_regroup(rewriter.vars[array].ty)).then_some(())?;
    let end = block.iter().rposition(|stmt| mentioned(stmt.stmts()).contains(&array)).filter(|&end| end > at)?;
    let (life, context) = (&block[at + 1..=end], &context.repeating(&block[at..=end]));
    let mut op = None;
    life.walk(&mut |stmt| op = op.or(Step::of(stmt).filter(|it| it.place.variable() == Some(array)).map(|it| it.op)));
    let op = op.filter(|_| !has_jumps(life))?;
    let first_read = life.iter().position(|stmt| read(stmt.stmts()).contains(&array))?;
    let (filling, (total, updates)) = (&life[..first_read], life[first_read..].split_last()?);
    (only_updates(updates, array, op) && !changed(total.stmts()).contains(&array)).then_some(())?;

    (0..rewriter.vars[array].extents.len()).find_map(|dimension| {
        let count = rewriter.vars[array].extents[dimension].as_int().filter(|&count| count > 1)?;
        let lanes = Lanes { array, dimension, count, op };
        let accesses = survey(life, context, &|access| access.array == array);
        accesses.iter().all(|it| is_in_range_along(it, dimension, rewriter.vars)).then_some(())?;
        rewriter.attempt(|rewriter| {
            let (mut total, mut updates) = (vec![total.clone()], updates.to_vec());
            (lanes.read_first(&mut total, context, rewriter) == 1).then_some(())?;
            let is_first = |it: &Access| it.subscripts[dimension].as_int() == Some(0);
            (survey(&total, context, &|it| it.array == array).iter().filter(|it| is_first(&it.access)).count() == 1
                && survey(&total, context, &|it| it.array == array).len() == 1)
                .then_some(())?;
            each_access(&mut updates, context, &mut |access, _, _| {
                if access.array == array {
                    access.subscripts[dimension] = Expr::i32(0);
                }
            });
            let life = [lanes.fill_first(filling, context, rewriter)?, updates, total].concat();
            Some(Edit { range: at..end + 1, with: drop_dimension(array, dimension, life, context, rewriter.vars) })
        })
    })
}

struct Lanes {
    array: VarId,
    dimension: usize,
    count: i128,
    op: Combiner,
}

impl Lanes {
    fn all(&self) -> Interval {
        Interval { first: 0.into(), end: self.count.into() }
    }

    fn lane<'a>(&self, expr: &'a Expr) -> Option<&'a Expr> {
        match expr {
            Expr::Load(access) if access.array == self.array => Some(&access.subscripts[self.dimension]),
            _ => None,
        }
    }

    /// The element with 0 for its lane.
    fn first(&self, element: &Expr) -> Expr {
        let mut first = element.clone();
        if let Expr::Load(access) = &mut first {
            access.subscripts[self.dimension] = Expr::i32(0);
        }
        first
    }

    /// Makes what combines all lanes of an element read only the first, and returns how often that happens.
    fn read_first(&self, block: &mut Block, context: &Context, rewriter: &mut Rewriter) -> usize {
        let mut found = 0;
        for mut stmt in std::mem::take(block) {
            if let Some(counted) = as_loop(&stmt).filter(|it| Interval::of(it, context) == Some(self.all()))
                && let [only] = &counted.body[..]
                && let Some(step) = Step::of(only).filter(|it| it.op == self.op && !it.place.mentions(counted.counter))
                && self.lane(&step.operand) == Some(&counted.counter_value())
                && !self.first(&step.operand).mentions(counted.counter)
                && !step.place.operands().any(Expr::has_load)
            {
                rewriter.fates.extend(counted.source.map(|source| (source, Fate::WrittenOut { is_reduction: true })));
                block.push(Step { operand: self.first(&step.operand), ..step }.to_stmt());
                found += 1;
                continue;
            }
            stmt.exprs_mut().for_each(|expr| found += self.shorten(expr));
            stmt.blocks_mut().for_each(|inner| found += self.read_first(inner, context, rewriter));
            block.push(stmt);
        }
        found
    }

    fn shorten(&self, expr: &mut Expr) -> usize {
        if operation(expr) != Some(self.op) {
            return expr.operands_mut().map(|operand| self.shorten(operand)).sum();
        }
        let (lanes, others): (Vec<_>, Vec<_>) =
            terms(expr, self.op).into_iter().partition(|it| self.lane(it).is_some());
        let mut numbers: Vec<_> = lanes.iter().map(|it| self.lane(it).and_then(Expr::as_int)).collect();
        numbers.sort_unstable();
        if !numbers.into_iter().eq((0..self.count).map(Some))
            || lanes.iter().any(|it| self.first(it) != self.first(&lanes[0]))
        {
            return 0;
        }
        *expr = chain(self.op, others.into_iter().chain([self.first(&lanes[0])])).unwrap_or(expr.clone());
        1
    }

    /// The statements with only what they do to the first lane, if they give all lanes alike one starting value.
    fn fill_first(&self, filling: &[Stmt], context: &Context, rewriter: &mut Rewriter) -> Option<Block> {
        let stores = survey(filling, context, &|access| access.array == self.array);
        let mut values = Vec::new();
        filling.walk(&mut |stmt| {
            values.extend(stmt.as_write().filter(|_| stmt.target() == Some(self.array)).map(|it| it.1))
        });
        // Combining equal values twice changes no minimum or maximum.
        let is_repeatable = matches!(self.op, Combiner::Min | Combiner::Max | Combiner::BitAnd | Combiner::BitOr);
        let start =
            values.first().filter(|it| matches!(it, Expr::Const(_)) && (is_repeatable || is_neutral(it, self.op)))?;
        (values.iter().all(|it| it == start) && stores.iter().all(|it| is_in_range(it, rewriter.vars))).then_some(())?;

        // A lane that gets no value makes the total undefined, so it may count as any.
        let mut filling = filling.to_vec();
        self.restrict(&mut filling, context, rewriter);
        let is_other =
            |it: &Access| it.array == self.array && it.subscripts[self.dimension].as_int().is_some_and(|it| it != 0);
        remove(&mut filling, &|stmt| matches!(stmt, Stmt::Store(access, _) if is_other(access)));
        let left = survey(&filling, context, &|access| access.array == self.array);
        left.iter().all(|it| it.access.subscripts[self.dimension].as_int() == Some(0)).then_some(filling)
    }

    fn restrict(&self, block: &mut Block, context: &Context, rewriter: &mut Rewriter) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().for_each(|inner| self.restrict(inner, context, rewriter));
            let over_lanes = as_loop(&stmt).filter(|it| {
                let strays = |stmt: &Stmt| matches!(stmt, Stmt::Store(to, _) if to.subscripts[self.dimension] != it.counter_value());
                changed_outside(&it.body) == [self.array].into() && !it.body.any(&strays) && Interval::of(it, context) == Some(self.all())
            });
            match over_lanes {
                Some(counted) => {
                    rewriter
                        .fates
                        .extend(counted.source.map(|source| (source, Fate::WrittenOut { is_reduction: false })));
                    block.extend(with_counter(&counted.body, counted.counter, &Poly::constant(0)));
                }
                None => block.push(stmt),
            }
        }
    }
}
