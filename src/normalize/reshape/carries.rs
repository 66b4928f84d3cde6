//! Splits a loop whose counters carry into one another, as an odometer's digits do, into the nest that it stands for.

use super::interval::Interval;
use super::rule::{Edit, has_jumps, is_declaration, value_before};
use super::substitute::{expr_with_counters, with_counter};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, declared, may_fault, mentioned, read_by};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Block, Expr, For, LoopId, Stmt, Type, Unroll, VarId};
use crate::normalize::passes::Rewriter;

pub fn split_carries(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let body = block[at].blocks().next().filter(|it| matches!(it.last(), Some(Stmt::If(..))) && !has_jumps(it))?;
    let (start, mut widths) = (|var| value_before(block, at, var), Vec::new());
    let (source, nest, is_idle) = match &block[at] {
        Stmt::For(whole) => {
            let mut outer = (**whole).clone();
            while let Some((rows, width)) = in_rows(&outer, &start, context, rewriter) {
                outer = rows;
                widths.push(width);
            }
            let is_idle = (-Interval::of(whole, context)?.length()).not_negative(Type::Size);
            let is_once = Interval::of(&outer, context)?.length().as_constant() == Some(1);
            let nest = if is_once {
                with_counter(&outer.body, outer.counter, &Poly::of(&outer.start))
            } else {
                vec![outer.into()]
            };
            (whole.source, nest, is_idle)
        }
        Stmt::While { source, condition, .. } => {
            let starts = read_by(condition).into_iter().filter_map(|var| Some((var, start(var)?.into())));
            let is_entered = Some(expr_with_counters(condition, &starts.collect::<Vec<_>>()))
                .filter(|it| context.is_given(it) && !may_fault(it))?;
            let mut body = body.clone();
            let is_untested =
                |it: &Carry| !condition.mentions(it.digit) && changed(it.front).is_disjoint(&read_by(condition));
            while let Some(carry) = Carry::ending(&body, &start, context).filter(is_untested) {
                widths.push(carry.values.length());
                body = carry.as_loop(*source, |front, _| front.to_vec(), context, rewriter)?;
            }
            (*source, vec![Stmt::While { source: *source, condition: condition.clone(), body }], !is_entered)
        }
        _ => return None,
    };
    (!widths.is_empty()).then_some(())?;
    let are_positive = |ty| Expr::all(widths.iter().map(|width| (width.clone() - 1).not_negative(ty)));
    rewriter.assume_here(source, are_positive(Type::Size).or(is_idle), context, "the sizes must not be negative");
    Some(Edit::replace(at, Stmt::when(are_positive(Type::I64), nest)))
}

/// A body that ends with `if (++digit == end) { digit = first; … }`.
struct Carry<'a> {
    front: &'a [Stmt],
    digit: VarId,
    values: Interval,
    carry: &'a [Stmt],
}

impl<'a> Carry<'a> {
    /// `start` gives the values before the loop.
    fn ending(body: &'a [Stmt], start: &dyn Fn(VarId) -> Option<i128>, context: &Context) -> Option<Self> {
        let [front @ .., Stmt::Assign(digit, stepped), Stmt::If(Expr::Binary(op, a, b), carry, none)] = body else {
            return None;
        };
        let (own, first) = (Expr::Var(*digit, stepped.ty()), start(*digit)?);
        let reset = carry.iter().rfind(|stmt| changed(std::slice::from_ref(stmt)).contains(digit))?;
        let is_carry = matches!(op, BinaryOp::Eq | BinaryOp::Ge | BinaryOp::Gt)
            && matches!(own.ty(), Type::I32 | Type::I64)
            && (**a == own && Poly::of(stepped) == Poly::of(&own) + 1)
            && (*reset == Stmt::Assign(*digit, Expr::int(own.ty(), first)) && none.is_empty())
            && (!changed(front).contains(digit) && context.is_given(b) && !may_fault(b));
        // The carry runs outside the inner loop, so it must not need what that declares.
        let own: Block = front.iter().filter(|it| is_declaration(it)).cloned().collect();
        let values = Interval { first: first.into(), end: Poly::of(b) + i128::from(*op == BinaryOp::Gt) };
        (is_carry && declared(&own).is_disjoint(&mentioned(carry))).then_some(Self {
            front,
            digit: *digit,
            values,
            carry,
        })
    }

    /// All the iterations from one carry to the next. `rewrite` gets each part, and how many iterations precede it.
    fn as_loop(
        &self,
        source: Option<LoopId>,
        rewrite: impl Fn(&[Stmt], Poly) -> Block,
        context: &Context,
        rewriter: &mut Rewriter,
    ) -> Option<Block> {
        let counter = rewriter.vars.add(rewriter.vars[self.digit].clone());
        let (start, unroll) = (rewriter.vars.read(counter), Unroll::Default);
        let front = rewrite(self.front, Poly::of(&start) - self.values.first.clone());
        let front = [vec![Stmt::Assign(self.digit, start.clone())], front].concat();
        let passed = Stmt::Assign(self.digit, self.values.end.to_expr(start.ty()));
        let (limit, step, body) = (start.clone(), Expr::i32(1), Block::new());
        let like = For { source, counter, start, limit, step, descending: false, inclusive: false, unroll, body };
        let inner = self.values.as_loop(&like, front, context)?;
        Some([vec![inner.into(), passed], rewrite(self.carry, self.values.length() - 1)].concat())
    }
}

/// A loop over `n * m` as one over `n` around one over `m`, and `m`.
fn in_rows(
    counted: &For,
    start: &dyn Fn(VarId) -> Option<i128>,
    context: &Context,
    rewriter: &mut Rewriter,
) -> Option<(For, Poly)> {
    let (carry, values) = (Carry::ending(&counted.body, start, context)?, Interval::of(counted, context)?);
    let width = carry.values.length();
    let (rows, rest) = values.length().divided_by(&width);
    (rest.is_zero() && !width.is_zero() && context.is_given_poly(&values.length())).then_some(())?;
    let counter = rewriter.vars.add(rewriter.vars[counted.counter].clone());
    let row = For { counter, start: rewriter.vars.read(counter), ..counted.header() };
    let row_start = values.first + Poly::of(&row.start) * width.clone();
    let placed = |stmts: &[Stmt], done: Poly| with_counter(stmts, counted.counter, &(row_start.clone() + done));
    let body = carry.as_loop(counted.source, placed, context, rewriter)?;
    Some((Interval { first: 0.into(), end: rows }.as_loop(&row, body, context)?, width))
}
