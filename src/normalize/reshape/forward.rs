//! Computes a cheap value where it is read, in place of passing it through an array, if that leaves the store unused.
//!
//! That removes packed copies of blocks, scratch rows, and what an output holds before its final value.

use super::contract::{is_in_range, is_small};
use super::interval::{Interval, holds};
use super::reorder::accesses;
use super::rule::{Edit, as_loop, has_jumps};
use super::substitute::{expr_with_counters, inline_temporaries};
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Order};
use crate::analysis::effects::{VarSet, changed, declared, mentioned, read, read_by};
use crate::analysis::poly::Poly;
use crate::analysis::prune::prune;
use crate::analysis::survey::{Occurrence, each_operand, each_stmt, survey};
use crate::ir::{Access, BinaryOp, Block, Expr, For, Stmt, Storage, Type, VarId, Visit, remove};
use crate::normalize::passes::Rewriter;

/// The largest value that is worth computing twice.
const MOST_NODES: usize = 32;
/// The largest formula that costs no more than to look it up.
const MOST_FORMULA_NODES: usize = 6;
/// The largest that moves to its only reader.
const MOST_MOVED_NODES: usize = 256;

pub fn forward_arrays(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    as_loop(&block[at])?;
    let mut arrays = &changed(&block[at..=at]) - &declared(&block[at..=at]);
    arrays.retain(|&var| rewriter.vars[var].is_array());
    arrays.into_iter().find_map(|array| {
        let end = last_reader(block, at, array, rewriter)?;
        let context = &context.repeating(&block[at..=end]);
        let definition = Definition::of(&block[at], array, context, rewriter)?;
        // Scalars will hold the fields of a record.
        (!is_small(&rewriter.vars[array]) || matches!(definition.value.uncast(), Expr::Load(_))).then_some(())?;
        rewriter.attempt(|it| forwarded(block, at..end + 1, &definition, context, it))
    })
}

/// The statement after which nothing reads what this one stores: the array's last use, or the next one to write it.
fn last_reader(block: &[Stmt], at: usize, array: VarId, rewriter: &Rewriter) -> Option<usize> {
    let is_own = rewriter.vars[array].storage == Storage::Local && block[..at].contains(&Stmt::Declare(array));
    let later = || at + 1..block.len();
    let end = later().find(|&it| changed(&block[it..=it]).contains(&array));
    let end = end.or_else(|| later().rfind(|&it| is_own && read(&block[it..=it]).contains(&array)))?;
    (read(&block[at + 1..=end]).contains(&array) && !has_jumps(&block[at..=end])).then_some(end)
}

/// A nest's only store to an array, which reaches each of its elements once.
struct Definition {
    loops: Vec<For>,
    values: Vec<Interval>,
    store: Occurrence,
    value: Expr,
    /// The nest, with its own reads of the element after the store replaced, and without the store.
    rest: Block,
    /// Whether the value is integer arithmetic on the counters and on constant tables.
    is_formula: bool,
    /// The array's extents, if the value is the same element of an array with the same extents.
    mirrored: Option<Vec<Expr>>,
}

impl Definition {
    fn of(nest: &Stmt, array: VarId, context: &Context, rewriter: &Rewriter) -> Option<Self> {
        let mut rest = vec![nest.clone()];
        rest.rewrite(&mut |stmt| *stmt = as_one_store(stmt, array).unwrap_or(stmt.clone()));
        inline_temporaries(&mut rest, rewriter.vars, &|_| true);
        let (mut loops, mut block) = (Vec::new(), &mut rest);
        let (cell, value) = loop {
            let mut users = (0..block.len()).filter(|&it| mentioned(&block[it..=it]).contains(&array));
            let (first, next) = (users.next()?, users.next());
            if let Stmt::Store(cell, value) = block[first].clone() {
                let place = Expr::Load(cell.clone());
                (cell.array == array && !value.mentions(array)).then_some(())?;
                block.remove(first);
                block[first..].rewrite_exprs(&mut |node| {
                    if *node == place {
                        *node = value.clone();
                    }
                });
                break (cell, value);
            }
            let (Stmt::For(counted), None) = (&mut block[first], next) else { return None };
            loops.push(counted.header());
            block = &mut counted.body;
        };
        let counters: VarSet = loops.iter().map(|it| it.counter).collect();
        let varying = &changed(nest.stmts()) - &counters;
        let is_fixed = |expr: &Expr| !expr.reads(&|var| varying.contains(&var));
        let values: Vec<_> = loops.iter().map(|it| Interval::of(it, context)).collect::<Option<_>>()?;
        let is_plain = !mentioned(&rest).contains(&array)
            && is_fixed(&value)
            && cell.subscripts.iter().all(|it| is_fixed(it) && !it.has_load())
            && !values.iter().any(|it| it.reads(&|var| varying.contains(&var)));
        is_plain.then_some(())?;

        let bare = loops
            .iter()
            .rev()
            .fold(vec![Stmt::Store(cell, Expr::int(value.ty(), 0))], |body, it| vec![it.around(body).into()]);
        let store = survey(&bare, context, &|_| true).pop()?;
        let (mut counted, mut outside) = (as_loop(&bare[0]), context.clone());
        while let Some(current) = counted {
            Dependences::new(current, &outside).separate(&store, &store, Order::Different).filter(Vec::is_empty)?;
            (outside, counted) = (outside.inside(current), as_loop(&current.body[0]));
        }
        let is_data = |node: &Expr| matches!(node, Expr::Load(it) if !matches!(rewriter.vars[it.array].storage, Storage::Table(_)));
        let is_formula = !value.any(&|node| is_data(node) || node.ty().is_float());
        let is_mirror = |it: &Access| {
            it.subscripts == store.access.subscripts && rewriter.vars[it.array].extents == rewriter.vars[array].extents
        };
        let mirrored = matches!(&value, Expr::Load(it) if is_mirror(it)).then(|| rewriter.vars[array].extents.clone());
        Some(Self { loops, values, store, value, rest, is_formula, mirrored })
    }

    /// The counters of the iteration that stores this element.
    fn iteration(&self, element: &Access, context: &Context) -> Option<Vec<(VarId, Poly)>> {
        self.solved(element, context, by_terms).or_else(|| self.solved(element, context, by_division))
    }

    fn solved(
        &self,
        element: &Access,
        context: &Context,
        divide: fn(Poly, &Poly) -> (Poly, Poly),
    ) -> Option<Vec<(VarId, Poly)>> {
        let mut solved: Vec<(VarId, Poly)> = Vec::new();
        for (stored, wanted) in self.store.access.subscripts.iter().zip(&element.subscripts) {
            let (mut stored, mut strides) = (Poly::of(stored), Vec::new());
            for counted in self.loops.iter().filter(|it| !solved.iter().any(|(known, _)| *known == it.counter)) {
                let (stride, rest) = stored.linear_in(&counted.counter_value())?;
                strides.extend((!stride.is_zero()).then_some((counted, stride)));
                stored = rest;
            }
            let stored = solved.iter().fold(stored, |rest, (counter, value)| rest.with_value(*counter, value));
            let mut left = Poly::of(wanted) - stored;
            strides.sort_by_key(|(_, stride)| std::cmp::Reverse((stride.degree(), stride.constant_term().abs())));
            for (counted, stride) in strides {
                // Counting from the loop's start keeps an offset such as `j - jj` in one piece.
                let first =
                    Some(Poly::of(&counted.start)).filter(|it| !it.reads(&|var| self.counts(var))).unwrap_or_default();
                let (steps, rest) = divide(left - stride.clone() * first.clone(), &stride);
                solved.push((counted.counter, first + steps));
                left = rest;
            }
            left.is_zero().then_some(())?;
        }
        let at = |bound: &Poly| {
            solved.iter().fold(bound.clone(), |bound, (counter, value)| bound.with_value(*counter, value))
        };
        let runs = |(counted, values): (&For, &Interval)| {
            let value = solved.iter().find(|(counter, _)| *counter == counted.counter);
            value.is_some_and(|(_, value)| {
                holds(&Interval { first: at(&values.first), end: at(&values.end) }.contains(value), context)
            })
        };
        // A table that data picks from must hold a formula, or its loads would turn into a gather.
        let is_usable = !element.subscripts.iter().any(Expr::has_load) || self.is_formula;
        (is_usable && self.loops.iter().zip(&self.values).all(runs)).then_some(solved)
    }

    fn counts(&self, var: VarId) -> bool {
        self.loops.iter().any(|it| it.counter == var)
    }

    /// Replaces the loads of the array, and returns whether all could be.
    fn put_into(&self, expr: &mut Expr, context: &Context) -> bool {
        let mut is_done = true;
        match expr {
            Expr::Load(element) if element.array == self.store.access.array => {
                // An element outside a copy is outside the original too, and is reported there.
                let sides = element.subscripts.iter().zip(self.mirrored.iter().flatten());
                let is_inside = sides
                    .map(|(it, extent)| Interval { first: 0.into(), end: Poly::of(extent) }.contains(&Poly::of(it)));
                let is_nested = element.subscripts.iter().any(|it| it.mentions(element.array));
                match self.iteration(element, &context.assuming(&Expr::all(is_inside))).filter(|_| !is_nested) {
                    Some(counters) => *expr = expr_with_counters(&self.value, &counters),
                    None => is_done = false,
                }
            }
            _ if !expr.mentions(self.store.access.array) => {}
            _ => each_operand(expr, context, &mut |operand, context| is_done &= self.put_into(operand, context)),
        }
        is_done
    }
}

/// The quotient and the remainder, for a subscript whose terms each belong to one counter.
fn by_terms(subscript: Poly, stride: &Poly) -> (Poly, Poly) {
    let (steps, rest) = subscript.divided_by(stride);
    let whole = stride.as_constant().filter(|&it| it > 0).map_or(0, |it| rest.constant_term().div_euclid(it));
    (steps + whole, rest - stride.clone() * whole)
}

/// The same for one that a single counter walks.
fn by_division(subscript: Poly, stride: &Poly) -> (Poly, Poly) {
    let (steps, rest) = by_terms(subscript, stride);
    let Some(stride) = stride.as_constant().filter(|&it| it > 1 && rest.degree() > 0) else { return (steps, rest) };
    let is_narrow = rest.terms().count() == 1
        && rest.terms().all(|(atoms, factor)| factor == 1 && atoms.len() == 1 && atoms[0].ty() == Type::I32);
    let rest = rest.to_expr(if is_narrow && i32::try_from(stride).is_ok() { Type::I32 } else { Type::I64 });
    (steps + Poly::of(&(&rest / stride)), Poly::of(&(rest % stride)))
}

/// `if (c) A[i] = x; else A[i] = y;` as one store.
fn as_one_store(stmt: &Stmt, array: VarId) -> Option<Stmt> {
    let Stmt::If(test, then, otherwise) = stmt else { return None };
    let ([Stmt::Store(cell, a)], [Stmt::Store(same, b)]) = (&then[..], &otherwise[..]) else { return None };
    (cell == same && cell.array == array).then(|| Stmt::Store(cell.clone(), test.clone().select(a.clone(), b.clone())))
}

fn forwarded(
    block: &[Stmt],
    range: std::ops::Range<usize>,
    definition: &Definition,
    context: &Context,
    rewriter: &mut Rewriter,
) -> Option<Edit> {
    let (array, readers) = (definition.store.access.array, &block[range.start + 1..range.end]);
    let mut operands = read_by(&definition.value);
    definition.store.access.subscripts.iter().for_each(|it| operands.extend(read_by(it)));
    definition.loops.iter().for_each(|it| operands.extend(read(&[it.clone().into()])));
    let reads: Vec<_> =
        survey(readers, context, &|it| it.array == array).into_iter().filter(|it| !it.is_write).collect();
    let is_kept = changed(readers).is_disjoint(&operands) || updates_in_step(readers, definition, &operands);
    (is_kept && is_worthwhile(definition, &block[range.start], &reads, context)).then_some(())?;

    let last = readers.last()?;
    if changed(last.stmts()).contains(&array) {
        overwrites(last, definition, context, rewriter).then_some(())?;
    } else {
        is_in_range(&definition.store, rewriter.vars).then_some(())?;
    }
    let (mut readers, mut is_done) = (readers.to_vec(), true);
    each_stmt(&mut readers, context, &mut |stmt, context| {
        stmt.exprs_mut().for_each(|expr| is_done = is_done && definition.put_into(expr, context));
    });
    // What ran in parallel must not end up in a loop that does not.
    let is_slower = |stmt: &Stmt| {
        read(stmt.stmts()).contains(&array)
            && as_loop(stmt).is_none_or(|it| rewriter.is_serial(it, context) && stmt.any(&Stmt::is_loop))
    };
    let (mut operations, mut is_costly) = (0, false);
    count_operations(&definition.value, &mut operations, &mut is_costly);
    let is_flag = operations == 1 && definition.value.uncast().ty() == Type::Bool;
    let is_copy = is_flag || matches!(definition.value.uncast(), Expr::Load(_));
    (is_done
        && (is_copy || !block[range.start + 1..range.end].iter().any(|it| it.any(&Stmt::is_loop) && is_slower(it))))
    .then_some(())?;

    let (mut rest, results) = (definition.rest.clone(), &changed(&definition.rest) - &declared(&definition.rest));
    prune(&mut rest, rewriter.vars, &results, &|var| results.contains(&var));
    remove(&mut rest, &|stmt| as_loop(stmt).is_some_and(|it| it.body.is_empty()));
    let reader = reads.first().and_then(|it| it.context.loops.last());
    definition
        .loops
        .iter()
        .zip(std::iter::repeat(reader))
        .for_each(|(gone, kept)| kept.into_iter().for_each(|kept| rewriter.note_merged(gone, kept)));
    Some(Edit { range, with: [rest, readers].concat() })
}

/// Whether the only reader changes an operand just where it reads the value, as `y[i] = t[i]` after `t[i] = y[i] + 1`.
fn updates_in_step(readers: &[Stmt], definition: &Definition, operands: &VarSet) -> bool {
    let (mut innermost, mut depth) = (readers, 0);
    while let [Stmt::For(counted)] = innermost {
        (innermost, depth) = (&counted.body, depth + 1);
    }
    let [Stmt::Store(cell, _)] = innermost else { return false };
    let scratch = &definition.store.access;
    let value = [Stmt::Effect(definition.value.clone())];
    let counters: VarSet = cell.subscripts.iter().filter_map(|it| it.uncast().variable()).collect();
    let is_own = |it: &&Access| it.array != cell.array || it.subscripts == scratch.subscripts;
    counters == declared(readers)
        && counters.len() == depth
        && cell.subscripts.iter().all(|it| matches!(it.uncast(), Expr::Var(..)))
        && accesses(&value).iter().all(is_own)
        && accesses(innermost).iter().all(|it| it.array != scratch.array || it.subscripts == cell.subscripts)
        && !definition.loops.iter().any(|it| it.header_reads(&|var| var == cell.array))
        && operands.contains(&cell.array)
}

/// A copy is read as fast where it came from. Another value must not be computed, or its operands loaded, much more often.
fn is_worthwhile(definition: &Definition, nest: &Stmt, reads: &[Occurrence], context: &Context) -> bool {
    let value = [Stmt::Effect(definition.value.clone())];
    let mut loads = accesses(&value);
    loads.sort();
    loads.dedup();
    let is_gather = loads.iter().any(|it| it.subscripts.iter().any(Expr::has_load));
    let (mut operations, mut is_costly) = (0, false);
    count_operations(&definition.value, &mut operations, &mut is_costly);
    let is_repeated = |at: &Occurrence| {
        let loops = &at.context.loops[context.loops.len()..];
        loops.iter().any(|it| !at.access.subscripts.iter().any(|subscript| subscript.mentions(it.counter)))
            || loops.len() > definition.loops.len()
    };
    let mut elements: Vec<_> = reads.iter().map(|it| &it.access).collect();
    elements.sort();
    elements.dedup();
    let uses = elements.len() + usize::from(read(nest.stmts()).contains(&definition.store.access.array));
    match (reads.iter().any(is_repeated), uses) {
        (false, 1) => operations <= MOST_MOVED_NODES,
        _ if is_gather => false,
        _ if definition.is_formula && definition.value.node_count() <= MOST_FORMULA_NODES => true,
        (false, 2 | 3)
            if loads
                .iter()
                .filter(|it| {
                    it.subscripts
                        .iter()
                        .any(|it| it.reads(&|var| definition.loops.last().is_some_and(|it| it.counter == var)))
                })
                .count()
                <= 2 =>
        {
            operations <= MOST_NODES
        }
        _ => loads.len() <= 1 && operations <= 1 && !is_costly,
    }
}

/// Counts the operations on data. Those on subscripts are left out.
fn count_operations(expr: &Expr, count: &mut usize, is_costly: &mut bool) {
    match expr {
        Expr::Load(_) | Expr::Const(_) | Expr::Var(..) => {}
        _ => {
            *count += usize::from(expr.has_load() && !matches!(expr, Expr::Cast(..)));
            *is_costly |= matches!(expr, Expr::Math(..))
                || (expr.ty().is_float() && matches!(expr, Expr::Binary(BinaryOp::Div, ..)));
            expr.operands().for_each(|operand| count_operations(operand, count, is_costly));
        }
    }
}

/// Whether a nest stores anew all that the definition stores, and reads each element only before that.
fn overwrites(nest: &Stmt, definition: &Definition, context: &Context, rewriter: &Rewriter) -> bool {
    let array = definition.store.access.array;
    let (mut block, mut depth) = (nest.stmts(), 0);
    let store = loop {
        let Some(at) = block.iter().position(|stmt| changed(stmt.stmts()).contains(&array)) else { return false };
        match &block[at] {
            Stmt::For(counted)
                if !mentioned(&block[..at]).contains(&array) && !mentioned(&block[at + 1..]).contains(&array) =>
            {
                (block, depth) = (&counted.body, depth + 1);
            }
            // Its reads after the store see the new value.
            Stmt::Store(cell, _) if !mentioned(&block[at + 1..]).contains(&array) => break cell,
            _ => return false,
        }
    };
    let mut bare = [nest.clone()];
    bare.rewrite(&mut |stmt| match stmt {
        Stmt::Store(cell, value) if cell.array == array => *value = Expr::int(cell.ty, 0),
        _ => stmt.exprs_mut().for_each(|expr| {
            expr.rewrite(&mut |node| {
                if node.variable() == Some(array) {
                    *node = Expr::int(node.ty(), 0);
                }
            })
        }),
    });
    depth > 0
        && accesses(nest.stmts()).iter().all(|it| it.array != array || *it == store)
        && Definition::of(&bare[0], array, context, rewriter)
            .is_some_and(|next| next.iteration(&definition.store.access, &definition.store.context).is_some())
}
