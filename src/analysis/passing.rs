//! What a launcher must know about how arrays are passed: which rows of a table are used, and which array may also
//! be passed for one that is written.

use super::context::Context;
use super::dependence::{Dependences, Order};
use super::poly::Poly;
use super::survey::{Occurrence, survey};
use crate::effort;
use crate::ir::{Block, Expr, Function, Origin, Reach, Stmt, Type, VarId, Visit};
use std::collections::BTreeMap;
use std::ops::Range;

/// What the search for twins may take. They are not worth a slow build.
const MOST_STEPS: usize = 2_000_000;

/// For each table of rows, the subscripts that the loops use in each dimension, as `Size`s.
///
/// Where the arguments do not bound a subscript, its range starts at 0 and ends where the others end.
pub fn used_rows(function: &Function, context: &Context) -> BTreeMap<VarId, Vec<Range<Expr>>> {
    let depth = |array| match function.signature.pointer(array)?.1.reach {
        Reach::Rows(depth) => Some(depth),
        _ => None,
    };
    let tables = function.params.iter().filter(|&&array| function.signature.owner(array) == array);
    let mut ends: BTreeMap<_, _> =
        tables.filter_map(|&it| Some((it, vec![[Vec::new(), Vec::new()]; depth(it)?]))).collect();
    if ends.is_empty() {
        return BTreeMap::new();
    }
    let is_extent = |var| matches!(function.signature.origin(var), Some(Origin::RowLength(..)));
    for Occurrence { access, mut context, .. } in survey(&function.body, context, &|it| depth(it.array).is_some()) {
        // A test of the data is taken to pass.
        let (loops, outside) = (context.loops.clone(), context.clone());
        context
            .conditions
            .retain(|test| !test.reads(&|var| !outside.is_argument(var) && loops.iter().all(|it| it.counter != var)));
        context.is_exact = true;
        let own = ends.get_mut(&function.signature.owner(access.array)).into_iter().flatten();
        for ([lows, highs], subscript) in own.zip(&access.subscripts) {
            let greatest = |poly: Poly| {
                effort::within(effort::left() / 20, || {
                    context.greatest_reached(&poly).or_else(|| context.at_most(&poly))
                })?
                .filter(|(reached, end)| !end.reads(&is_extent) && !reached.reads(&is_extent))
            };
            let (low, high) = (greatest(-Poly::of(subscript)), greatest(Poly::of(subscript)));
            lows.push(low.map_or(Expr::size(0), |(reached, end)| {
                reached.select((-end).to_expr(Type::Size), Expr::size(i64::MAX))
            }));
            highs.extend(high.map(|(reached, end)| reached.select((end + 1).to_expr(Type::Size), Expr::size(0))));
        }
    }
    let joined = |mut all: Vec<Expr>, join: fn(Expr, Expr) -> Expr| {
        all.sort();
        all.dedup();
        all.into_iter().reduce(join).unwrap_or(Expr::size(0)).greatest(0)
    };
    let range = |[lows, highs]: [Vec<Expr>; 2]| joined(lows, Expr::least)..joined(highs, Expr::greatest);
    ends.into_iter().map(|(table, ends)| (table, ends.into_iter().map(range).collect())).collect()
}

/// An array that is only read may be the same as `written`: no read would see what the function has written.
#[derive(Clone)]
pub struct Twin {
    pub read: VarId,
    pub written: VarId,
    /// On the arguments.
    pub condition: Expr,
}

/// `counted` gives the function with its loops counted and its accesses in their order, and what that assumes.
pub fn twins(source: &Function, context: &Context, counted: impl FnOnce() -> (Function, Expr)) -> Vec<Twin> {
    let search = || {
        let (vars, signature, mut uses) = (&source.vars, &source.signature, Vec::new());
        list_uses(&source.body, &mut Vec::new(), &mut uses);
        let is_plain = |var: &VarId| {
            signature.pointer(*var).is_some_and(|(_, it)| it.reach == Reach::Device) && !vars.interleaved.contains(var)
        };
        let arrays =
            source.params.iter().copied().filter(is_plain).filter(|&var| uses.iter().any(|it| it.array == var));
        let (written, read): (Vec<_>, Vec<_>) =
            arrays.partition(|&var| uses.iter().any(|it| it.array == var && it.is_write));
        let mut pairs = Vec::new();
        for (&read, &written) in read.iter().flat_map(|read| written.iter().map(move |written| (read, written))) {
            let is_result = vars[written].extents.iter().all(|it| it.as_int() == Some(1));
            if !is_result && vars[read].ty == vars[written].ty && vars[read].extents[1..] == vars[written].extents[1..]
            {
                pairs.extend(needs_solver(&uses, read, written).map(|needs_solver| (read, written, needs_solver)));
            }
        }
        let counted = pairs.iter().any(|&(.., needs_solver)| needs_solver).then(counted);
        let twin = |(read, written, needs_solver)| {
            let condition = if needs_solver {
                counted
                    .as_ref()
                    .and_then(|(it, assumed)| Some(assumed.clone().and(never_later(it, context, read, written)?)))?
            } else {
                Expr::bool(true)
            };
            Some(Twin { read, written, condition })
        };
        pairs.into_iter().filter_map(twin).collect()
    };
    effort::within(MOST_STEPS.min(effort::left() / 10), search).unwrap_or_default()
}

/// An access, in the order of the text.
struct Use {
    array: VarId,
    is_write: bool,
    /// A constant last subscript.
    field: Option<i128>,
    /// The statements around it, each by its address, with the number of its block and whether it is a loop.
    around: Vec<(*const Stmt, usize, bool)>,
}

fn list_uses(block: &Block, around: &mut Vec<(*const Stmt, usize, bool)>, uses: &mut Vec<Use>) {
    for stmt in block {
        around.push((stmt, 0, stmt.is_loop()));
        let mut note = |access: &crate::ir::Access, is_write, around: &[_]| {
            let field = access.subscripts.last().and_then(Expr::as_int);
            uses.push(Use { array: access.array, is_write, field, around: around.to_vec() });
        };
        let own = &around[..around.len() - usize::from(!stmt.is_loop())];
        stmt.exprs().for_each(|expr| {
            expr.walk(&mut |node| {
                if let Expr::Load(access) = node {
                    note(access, false, own)
                }
            })
        });
        if let Stmt::Store(access, _) = stmt {
            note(access, true, own);
        }
        for (number, inner) in stmt.blocks().enumerate() {
            around.last_mut().into_iter().for_each(|last| last.1 = number);
            list_uses(inner, around, uses);
        }
        around.pop();
    }
}

/// `None` if a read may follow a write within one iteration, and else whether any loop holds both.
fn needs_solver(uses: &[Use], read: VarId, written: VarId) -> Option<bool> {
    let mut shares_loop = false;
    for (at, write) in uses.iter().enumerate().filter(|(_, it)| it.array == written && it.is_write) {
        effort::spend(uses.len());
        for (later, load) in uses.iter().enumerate().filter(|(_, it)| it.array == read) {
            let common = || write.around.iter().zip(&load.around).take_while(|(a, b)| a.0 == b.0);
            let is_apart =
                common().any(|(a, b)| a.1 != b.1) || write.field.zip(load.field).is_some_and(|(a, b)| a != b);
            (later < at || is_apart).then_some(())?;
            shares_loop |= common().any(|(it, _)| it.2);
        }
    }
    Some(shares_loop)
}

/// The condition under which no iteration reads what an earlier one has written, with the two arrays taken as one.
fn never_later(function: &Function, context: &Context, read: VarId, written: VarId) -> Option<Expr> {
    let (mut conditions, mut body) = (Vec::new(), function.body.clone());
    let mut is_safe = true;
    super::survey::each_stmt(&mut body, context, &mut |stmt, outside| {
        let found = if stmt.is_loop() && is_safe {
            survey(stmt.stmts(), outside, &|it| it.array == read || it.array == written)
        } else {
            Vec::new()
        };
        let (loads, stores) =
            (found.iter().filter(|it| it.access.array == read), found.iter().filter(|it| it.is_write));
        let dependences = if let Stmt::For(counted) = &*stmt { Some(Dependences::new(counted, outside)) } else { None };
        for (load, store) in loads.flat_map(|load| stores.clone().map(move |store| (load, store))) {
            let guards = dependences
                .as_ref()
                .filter(|_| is_safe)
                .and_then(|it| it.separate(load, store, Order::SecondIsEarlier));
            is_safe &= guards.is_some();
            conditions.extend(guards.into_iter().flatten().map(|guard| guard.condition));
        }
    });
    conditions.sort();
    conditions.dedup();
    is_safe.then(|| Expr::all(conditions))
}
