//! Shrinks a local array to the part that is in use at one time, and to scalars if its subscripts are constants.

use super::interval::{Interval, holds};
use super::rule::{Edit, as_loop};
use super::substitute::with_counter;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, mentioned, read};
use crate::analysis::poly::Poly;
use crate::analysis::survey::{Occurrence, each_access, survey};
use crate::ir::{Access, Block, Expr, Stmt, Storage, VarId, Variable, Variables, Visit, relocate};
use crate::normalize::passes::Rewriter;
use std::collections::{BTreeMap, BTreeSet};

const MOST_SCALARS: usize = 64;
/// A larger local array is no record or set of accumulators.
const MOST_FIELDS: i128 = 16;

pub fn is_small(array: &Variable) -> bool {
    array.storage == Storage::Local && array.constant_length().is_some_and(|length| length <= MOST_FIELDS)
}

pub fn contract_arrays(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let Stmt::Declare(array) = block[at] else { return None };
    rewriter.vars[array].is_array().then_some(())?;
    let end = block.iter().rposition(|stmt| mentioned(stmt.stmts()).contains(&array)).filter(|&end| end > at)? + 1;
    let (life, vars) = (&block[at + 1..end], &mut *rewriter.vars);
    let with = as_scalars(array, life, vars).or_else(|| {
        (0..vars[array].extents.len()).find_map(|dimension| without_dimension(array, dimension, life, context, vars))
    })?;
    Some(Edit { range: at..end, with })
}

pub fn is_in_range(at: &Occurrence, vars: &Variables) -> bool {
    (0..at.access.subscripts.len()).all(|dimension| is_in_range_along(at, dimension, vars))
}

pub fn is_in_range_along(at: &Occurrence, dimension: usize, vars: &Variables) -> bool {
    let (subscript, extent) = (&at.access.subscripts[dimension], &vars[at.access.array].extents[dimension]);
    at.context.is_inside(&Poly::of(subscript), &Poly::of(extent))
}

fn as_scalars(array: VarId, life: &[Stmt], vars: &mut Variables) -> Option<Block> {
    let extents: Vec<_> = vars[array].extents.iter().map(Expr::as_int).collect::<Option<_>>()?;
    let position = |access: &Access| -> Option<Vec<i128>> {
        let inside = |(it, &extent): (&Expr, _)| Poly::of(it).as_constant().filter(|it| (0..extent).contains(it));
        access.subscripts.iter().zip(&extents).map(inside).collect()
    };
    let mut positions = Vec::new();
    life.walk(&mut |stmt| {
        if let Stmt::Store(access, _) = stmt {
            positions.extend((access.array == array).then(|| position(access)));
        }
    });
    life.walk_exprs(&mut |node| {
        if let Expr::Load(access) = node {
            positions.extend((access.array == array).then(|| position(access)));
        }
    });
    let mut positions: Vec<_> = positions.into_iter().collect::<Option<_>>()?;
    positions.sort();
    positions.dedup();
    (positions.len() <= MOST_SCALARS).then_some(())?;
    let scalar = |position: Vec<i128>| {
        let mut scalar = vars[array].clone();
        scalar.name.extend(position.iter().map(|it| format!("_{it}")));
        scalar.extents.clear();
        (position, vars.add(scalar))
    };
    let (scalars, mut life): (BTreeMap<_, _>, _) = (positions.into_iter().map(scalar).collect(), life.to_vec());
    relocate(&mut life, &|node| match node {
        Expr::Load(access) if access.array == array => Some(vars.read(scalars[&position(access)?])),
        _ => None,
    });
    Some(scalars.into_values().map(Stmt::Declare).chain(life).collect())
}

/// Drops a dimension in which only one subscript is ever read. Loops that fill the array then fill only that part.
fn without_dimension(
    array: VarId,
    dimension: usize,
    life: &[Stmt],
    context: &Context,
    vars: &mut Variables,
) -> Option<Block> {
    let (mut used, varying) = (None, changed(life));
    life.walk_exprs(&mut |node| match node {
        Expr::Load(access) if access.array == array => used = Some(&access.subscripts[dimension]),
        _ => {}
    });
    let used = Poly::of(used.filter(|it| !it.has_load() && !it.reads(&|var| varying.contains(&var)))?);
    let is_used = |access: &Access| Poly::of(&access.subscripts[dimension]) == used;
    let (start, life) = uniform_start(array, dimension, life, vars);
    let accesses = survey(life, context, &|access| access.array == array);
    let is_dropped = |it: &Occurrence| it.is_write && !is_used(&it.access) && is_in_range(it, vars);
    let is_kept = |it: &Occurrence| is_used(&it.access) && is_in_range_along(it, dimension, vars);
    accesses.iter().all(|it| is_kept(it) || is_dropped(it)).then_some(())?;

    let (inside, mut life) = (context.repeating(life), life.to_vec());
    let filling = Filling { array, dimension, used: &used };
    filling.restrict(&mut life, &inside);
    survey(&life, context, &|access| access.array == array).iter().all(|it| is_used(&it.access)).then_some(())?;
    Some(drop_dimension(array, dimension, [start, life].concat(), context, vars))
}

/// If the statements begin by giving each element the same constant, those stores for one subscript, and the rest.
fn uniform_start<'a>(array: VarId, dimension: usize, life: &'a [Stmt], vars: &Variables) -> (Block, &'a [Stmt]) {
    let uniform = || {
        let (start, rest) = life.split_at_checked(vars[array].constant_length()?.try_into().ok()?)?;
        let (value @ Expr::Const(_), mut cells) = (start.first()?.as_write()?.1, BTreeSet::new()) else { return None };
        let mut kept = Block::new();
        for stmt in start {
            let Stmt::Store(cell, stored) = stmt else { return None };
            let inside =
                |(it, extent): (&Expr, &Expr)| it.as_int().filter(|it| (0..extent.as_int().unwrap_or(0)).contains(it));
            let position: Vec<_> =
                cell.subscripts.iter().zip(&vars[array].extents).map(inside).collect::<Option<_>>()?;
            (cell.array == array && stored == value).then_some(())?;
            kept.extend((position[dimension] == 0).then(|| stmt.clone()));
            cells.insert(position).then_some(())?;
        }
        Some((kept, rest))
    };
    uniform().unwrap_or((Block::new(), life))
}

/// The statements with a smaller array in place of this one, after its declaration.
pub fn drop_dimension(
    array: VarId,
    dimension: usize,
    mut life: Block,
    context: &Context,
    vars: &mut Variables,
) -> Block {
    let smaller = vars.add(vars[array].clone());
    vars[smaller].extents.remove(dimension);
    if vars[smaller].is_array() {
        each_access(&mut life, context, &mut |access, _, _| {
            if access.array == array {
                access.array = smaller;
                access.subscripts.remove(dimension);
            }
        });
    } else {
        relocate(&mut life, &|node| (node.variable() == Some(array)).then(|| vars.read(smaller)));
    }
    [vec![Stmt::Declare(smaller)], life].concat()
}

struct Filling<'a> {
    array: VarId,
    dimension: usize,
    used: &'a Poly,
}

impl Filling<'_> {
    fn restrict(&self, block: &mut Block, context: &Context) {
        for mut stmt in std::mem::take(block) {
            if let Some(part) = self.part(&stmt, context) {
                block.extend(part);
                continue;
            }
            for (inside, inner) in context.in_blocks(&stmt).iter().zip(stmt.blocks_mut()) {
                self.restrict(inner, inside);
            }
            block.push(stmt);
        }
    }

    /// The one iteration that matters, of a loop that only stores along the dimension.
    fn part(&self, stmt: &Stmt, context: &Context) -> Option<Block> {
        let counted = as_loop(stmt).filter(|it| changed_outside(&it.body) == [self.array].into())?;
        let strays = |stmt: &Stmt| match stmt {
            Stmt::Store(access, value) => {
                Poly::of(&access.subscripts[self.dimension]) != Poly::of(&counted.counter_value()) || value.has_load()
            }
            _ => !matches!(stmt, Stmt::For(_)),
        };
        (!counted.body.any(&strays) && !read(&counted.body).contains(&self.array)).then_some(())?;
        let is_filled = Interval::of(counted, context)?.contains(self.used);
        let is_filled = if holds(&is_filled, context) { Expr::bool(true) } else { is_filled };
        Some(Stmt::when(is_filled, with_counter(&counted.body, counted.counter, self.used)))
    }
}
