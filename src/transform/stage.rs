//! A nest whose every iteration computes elements of its own, so that any of them can be computed again on demand.

use super::cells::{Cell, into_scalars, is_surely_stored, stored_elements};
use super::nests::{Nest, at_least_zero, index_expr, is_unit, node_count};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, escapes, mentioned};
use crate::analysis::poly::Poly;
use crate::analysis::prune::prune;
use crate::ir::{Access, Block, Expr, For, Stmt, Type, VarId, Variables, Visit};
use crate::schedule::unroll_neighbourhoods;
use crate::select::layout::for_each_access;
use std::collections::BTreeMap;

const MOST_NODES: usize = 4000;

pub struct Stage {
    /// Each counts up by 1.
    pub loops: Vec<For>,
    /// It leaves its results in the cells' scalars.
    pub body: Block,
    /// The same without its reductions.
    pub pure: Block,
    pub cells: Vec<Cell>,
}

/// An iteration of a stage, which stores some element if each pair of `matches` is equal and the stage has that iteration.
#[derive(Clone, PartialEq)]
pub struct Point {
    pub counters: Vec<Poly>,
    /// For a dimension that no counter moves: the subscript that is wanted, and the one that is stored.
    pub matches: BTreeMap<usize, [Poly; 2]>,
}

/// The statement as a perfect nest with no loop in its body, once its small windows are written out.
pub fn straight_nest(stmt: &Stmt) -> Option<Nest> {
    (matches!(stmt, Stmt::For(_) | Stmt::Store(..)) && node_count(stmt.stmts()) <= MOST_NODES).then_some(())?;
    let nest = Nest::of(&with_windows_unrolled(stmt));
    (nest.loops.iter().all(is_unit) && !nest.body.any(&Stmt::is_loop) && escapes(&nest.body).is_empty()).then_some(nest)
}

pub fn with_windows_unrolled(stmt: &Stmt) -> Stmt {
    let mut stmt = stmt.clone();
    if stmt.is_loop() {
        stmt.blocks_mut().for_each(unroll_neighbourhoods);
    }
    stmt
}

impl Stage {
    /// The nest's flattened subscripts have been taken apart.
    pub fn of(nest: Nest, outside: &Context, vars: &mut Variables) -> Option<Self> {
        let (context, varying, outliving) = (nest.inside(outside), changed(&nest.body), changed_outside(&nest.body));
        let Nest { loops, mut body } = nest;
        let elements = stored_elements(&body, &|array| outliving.contains(&array));
        let is_own = |element: &Access| {
            let extents = &vars[element.array].extents;
            let is_inside = |(it, extent)| context.is_inside(&Poly::of(it), &Poly::of(extent));
            let is_in_range =
                || extents.len() == element.subscripts.len() && element.subscripts.iter().zip(extents).all(is_inside);
            element.site.checked == 0
                && !element.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)))
                && is_invertible(element, &loops)
                && (is_surely_stored(&body, element) || is_in_range())
        };
        let is_fixed = |counted: &For| !counted.header_reads(&|var| vars[var].is_array() || varying.contains(&var));
        (elements.iter().all(is_own) && loops.iter().all(is_fixed) && !body.any(&|it| matches!(it, Stmt::Effect(_))))
            .then_some(())?;

        // Any other access to these arrays must miss the elements of every iteration.
        let is_counter = |var| loops.iter().any(|it| it.counter == var) || varying.contains(&var);
        let mut are_apart = true;
        for_each_access(&mut body, &mut |access| {
            let misses = |element: &Access| {
                let gaps = element
                    .subscripts
                    .iter()
                    .zip(&access.subscripts)
                    .filter(|(a, b)| !a.reads(&is_counter) && !b.reads(&is_counter));
                gaps.into_iter()
                    .any(|(a, b)| context.proves(&a.clone().cast(Type::I64).differs(b.clone().cast(Type::I64))))
            };
            are_apart &= elements.iter().filter(|it| it.array == access.array).all(|it| it == access || misses(it));
        });
        are_apart.then_some(())?;

        let cells = into_scalars(&mut body, elements, vars);
        let mut pure = body.clone();
        prune(&mut pure, vars, &cells.iter().map(|it| it.scalar).collect(), &|_| false);
        mentioned(&pure).iter().all(|&var| vars[var].is_array() || !outliving.contains(&var)).then_some(Self {
            loops,
            body,
            pure,
            cells,
        })
    }

    pub fn writes(&self, array: VarId) -> bool {
        self.cells.iter().any(|cell| cell.access.array == array)
    }

    /// Whether it stores the same elements each time that it runs.
    pub fn stays_in_place(&self, context: &Context) -> bool {
        let moves = |var| !context.is_argument(var) && self.loops.iter().all(|it| it.counter != var);
        !self.loops.iter().any(|it| it.header_reads(&moves))
            && !self.cells.iter().flat_map(|it| &it.access.subscripts).any(|it| it.reads(&moves))
    }

    /// The iteration that would store the element through this cell, unless there plainly is none.
    pub fn point(&self, cell: &Cell, element: &[Expr]) -> Option<Point> {
        let mut point = Point { counters: vec![Poly::default(); self.loops.len()], matches: BTreeMap::new() };
        for (dimension, (stored, wanted)) in cell.access.subscripts.iter().zip(element).enumerate() {
            let (stored, wanted) = (Poly::of(stored), Poly::of(wanted));
            match self.loops.iter().position(|it| stored.mentions(it.counter)) {
                Some(at) => point.counters[at] = wanted - (stored - Poly::of(&self.loops[at].counter_value())),
                None => match (wanted.clone() - stored.clone()).as_constant() {
                    Some(0) => {}
                    Some(_) => return None,
                    None => _ = point.matches.insert(dimension, [wanted, stored]),
                },
            }
        }
        Some(point)
    }

    /// What must hold for the point to be an iteration, beyond what the context proves.
    pub fn has(&self, point: &Point, context: &Context) -> Expr {
        let equality = |sides: &[Poly; 2]| {
            let is_narrow = sides.iter().all(|it| index_expr(it).ty() == Type::I32);
            let [a, b] = sides.each_ref().map(|it| it.to_expr(if is_narrow { Type::I32 } else { Type::I64 }));
            a.equals(b)
        };
        let mut tests: Vec<_> = point.matches.values().map(equality).filter(|it| !context.proves(it)).collect();
        for (counted, value) in self.loops.iter().zip(&point.counters) {
            let (moved, span) = (value.clone() - Poly::of(&counted.start), Poly::span(counted));
            if !context.is_inside(&moved, &span) {
                tests.extend(
                    [moved.clone(), span - 1 - moved].iter().filter(|it| !context.implies(it)).map(at_least_zero),
                );
            }
        }
        Expr::all(tests)
    }
}

/// Whether each counter is in one subscript, which is that counter plus something that the loops do not change.
fn is_invertible(element: &Access, loops: &[For]) -> bool {
    let subscripts: Vec<_> = element.subscripts.iter().map(Poly::of).collect();
    loops.iter().all(|counted| {
        let mut own = subscripts.iter().filter(|it| it.mentions(counted.counter));
        let rest =
            own.next().filter(|_| own.next().is_none()).map(|it| it.clone() - Poly::of(&counted.counter_value()));
        rest.is_some_and(|rest| !loops.iter().any(|it| rest.mentions(it.counter)))
    })
}
