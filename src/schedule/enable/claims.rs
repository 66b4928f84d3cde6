//! Lets the iterations that may store to one element agree on which of them does.
//!
//! A first nest notes in a scratch array, for each element, the number of the last or the first iteration that reaches
//! it. In a second one, only that iteration does.

use super::nest::Nest;
use super::{Enabler, Freedom, Place};
use crate::analysis::dependence::{Dependences, Order};
use crate::analysis::effects::{changed, changed_outside, escapes, mentioned, read};
use crate::analysis::poly::{Poly, position, trips};
use crate::analysis::prune::prune;
use crate::analysis::survey::survey;
use crate::analysis::verdict::{is_scattered, separate_all};
use crate::ir::{Access, Block, Combiner, Expr, For, Site, Stmt, Storage, Type, Unroll, VarId, Variables, Visit};
use crate::nest::footprint::is_spilled;
use crate::schedule::sizes_array_inside;

/// Clearing an element in turn is about this much cheaper than clearing it where an iteration reaches it.
const CLEARING_GAIN: i32 = 8;

/// For the arrays that the nest stores to but never reads.
pub fn keep_last_stores(enabler: &mut Enabler, nest: &Nest, place: &Place, is_innermost_serial: bool) -> Option<Block> {
    let (levels, inside) = (nest.levels(&place.context), nest.context_inside(&place.context));
    let levels: Vec<_> = levels.iter().map(|(counted, outside)| Dependences::new(counted, outside)).collect();
    let (mut block, mut claimed) = (Block::new(), nest.clone());
    for array in &changed_outside(&nest.body) - &read(&nest.body) {
        let stores = survey(&nest.body, &inside, &|access| access.array == array);
        let stores: Vec<_> = stores.iter().collect();
        let is_moving =
            stores.iter().any(|it| it.access.subscripts.iter().any(|it| it.reads(&|var| levels[0].varies(var))));
        if !is_moving || levels.iter().all(|level| separate_all(level, &stores, &stores, Order::Different).is_ok()) {
            continue;
        }
        // Otherwise an inner loop has the parallelism, and needs no scratch array.
        let is_flat = is_innermost_serial && !nest.body.any(&Stmt::is_loop);
        (is_flat || stores.iter().any(|store| is_scattered(store, &levels[0]))).then_some(())?;
        block.extend(claim(&mut claimed, array, Combiner::Max, place, enabler)?);
    }
    (!block.is_empty() && enabler.proposed_nest(&claimed, &place.context) <= Freedom::Recurrent).then_some(())?;
    Some([block, claimed.to_block()].concat())
}

/// Confines the nest's uses of the array to the iteration that `op` picks, and returns what must run before it.
///
/// Each use must be a store, or an `if` around one.
pub fn claim(nest: &mut Nest, array: VarId, op: Combiner, place: &Place, enabler: &mut Enabler) -> Option<Block> {
    (escapes(&nest.body).is_empty() && !sizes_array_inside(&nest.to_block(), enabler.vars)).then_some(())?;
    let (depth, vars) = (claiming_depth(nest, array, enabler.vars), &mut *enabler.vars);
    let (outer, rows) = nest.loops.split_at(depth);
    let dimensions = kept_dimensions(nest, array, depth, vars);
    let ticket = ticket(outer)?;
    let extents = dimensions.iter().map(|&at| vars[array].extents[at].clone()).collect();
    let owners = vars.array(format!("{}_owner", vars[array].name), ticket.ty(), extents, Storage::Local);
    (!place.is_spread || is_spilled(&vars[owners])).then_some(())?;
    let owner = |cell: &Access| {
        let checked = dimensions.iter().enumerate().map(|(to, from)| (cell.site.checked >> from & 1) << to).sum();
        let subscripts = dimensions.iter().map(|&at| cell.subscripts[at].clone()).collect();
        Access { array: owners, ty: ticket.ty(), subscripts, site: Site { checked, ..cell.site } }
    };
    let has_rows = Expr::all(rows.iter().map(|it| it.is_entered()));
    let pass = |result: VarId, action: &dyn Fn(Access) -> Block, vars: &Variables| {
        let body = reaching(&nest.body, array, result, &|cell| action(owner(cell)), vars)?;
        Some(Nest { loops: outer.to_vec(), body: Stmt::when(has_rows.clone(), body) })
    };

    let mut block = Block::new();
    if let Some(length @ Expr::Length(_)) = vars[owners].extents.first().cloned() {
        // Only the caller knows how long the array is.
        let reach = (!place.is_spread).then(|| vars.scalar(format!("{}_reach", vars[array].name), Type::I64))?;
        let extend = |cell: Access| {
            let (known, at) = (Expr::Var(reach, Type::I64), cell.subscripts[0].widened());
            Stmt::when(at.clone().below(&length), vec![Stmt::Assign(reach, known.greatest(at + 1))])
        };
        block.extend([Stmt::Declare(reach), Stmt::Assign(reach, Expr::int(Type::I64, 0))]);
        block.extend(pass(reach, &extend, vars)?.to_block());
        vars[owners].extents[0] = vars.read(reach);
    }
    let nobody = op.identity(ticket.ty());
    let clearing = pass(owners, &|cell| vec![Stmt::Store(cell, nobody.clone())], vars)?;
    let bid = |cell: Access| vec![Stmt::Store(cell.clone(), op.apply(Expr::Load(cell), ticket.clone()))];
    let bidding = pass(owners, &bid, vars)?;
    let iterations = Expr::product(Type::I64, outer.iter().map(|it| trips(it, Type::I64)));
    let elements = Expr::product(Type::I64, vars[owners].extents.iter().map(Expr::widened));
    let is_dense = (elements / CLEARING_GAIN).at_most(iterations);
    block.extend([
        Stmt::Declare(owners),
        Stmt::If(is_dense, filled(owners, &|_, _| nobody.clone(), vars), clearing.to_block()),
    ]);
    block.extend(bidding.to_block());
    (enabler.proposed_nest(&bidding, &place.context) == Freedom::Free).then_some(())?;

    at_uses(&mut nest.body, array, &|cell, stmt| {
        Stmt::when(Expr::Load(owner(cell)).equals(&ticket), vec![stmt.clone()])
    });
    Some(block)
}

/// How many of the loops compete. The others only run along the rows of the array, which are claimed whole.
fn claiming_depth(nest: &Nest, array: VarId, vars: &Variables) -> usize {
    let mut cells = Vec::new();
    nest.body.walk(&mut |stmt| cells.extend(used_cell(stmt, array).map(|cell| (stmt, cell))));
    let [(Stmt::Store(..), _)] = cells[..] else { return nest.loops.len() };
    let is_whole = |depth: &usize| {
        let dimensions = kept_dimensions(nest, array, *depth, vars);
        let note = |cell: &Access| {
            let subscripts = (0..cell.subscripts.len()).map(|at| match dimensions.contains(&at) {
                true => cell.subscripts[at].clone(),
                false => Expr::i32(0),
            });
            vec![Stmt::Store(Access { subscripts: subscripts.collect(), ..cell.clone() }, Expr::int(cell.ty, 0))]
        };
        let used = reaching(&nest.body, array, array, &note, vars).map(|part| mentioned(&part));
        !dimensions.is_empty()
            && used.is_some_and(|used| nest.loops[*depth..].iter().all(|it| !used.contains(&it.counter)))
    };
    (1..nest.loops.len()).find(is_whole).unwrap_or(nest.loops.len())
}

/// The dimensions in which the competing iterations may differ.
fn kept_dimensions(nest: &Nest, array: VarId, depth: usize, vars: &Variables) -> Vec<usize> {
    let (mut cells, varying) = (Vec::new(), changed(&nest.to_block()));
    nest.body.walk(&mut |stmt| cells.extend(used_cell(stmt, array)));
    let is_settled = |at: &usize| {
        let subscript = &cells[0].subscripts[*at];
        let is_row = nest.loops[depth..].iter().any(|inner| *subscript.uncast() == inner.counter_value());
        (is_row || !subscript.reads(&|var| varying.contains(&var)))
            && cells.iter().all(|it| it.subscripts[*at] == *subscript)
    };
    let kept: Vec<_> = (0..vars[array].extents.len()).filter(|at| !is_settled(at)).collect();
    if kept.is_empty() && depth == nest.loops.len() { vec![0] } else { kept }
}

/// A number that is not negative, and rises from each iteration to the next.
fn ticket(loops: &[For]) -> Option<Expr> {
    match loops {
        [only] if only.start.ty() == Type::I32 && only.start.as_int() >= Some(0) && !only.descending => {
            Some(only.counter_value())
        }
        [only] => Some(position(only)),
        _ => {
            let number = loops.iter().try_fold(Poly::default(), |outer, counted| {
                let moved = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
                (counted.step.as_int()? <= 1 << 10).then(|| outer * Poly::span(counted) + moved)
            });
            Some(number?.to_expr(Type::I64))
        }
    }
}

fn used_cell(stmt: &Stmt, array: VarId) -> Option<&Access> {
    match stmt {
        Stmt::Store(cell, _) if cell.array == array => Some(cell),
        Stmt::If(test, then, _) if test.mentions(array) => used_cell(then.first()?, array),
        _ => None,
    }
}

fn at_uses(block: &mut Block, array: VarId, replace: &dyn Fn(&Access, &Stmt) -> Block) {
    for mut stmt in std::mem::take(block) {
        match used_cell(&stmt, array) {
            Some(cell) => block.extend(replace(cell, &stmt)),
            None => {
                stmt.blocks_mut().for_each(|inner| at_uses(inner, array, replace));
                block.push(stmt);
            }
        }
    }
}

/// A body that only changes `result`, by an action for each use of the array, if the nest changes nothing that it reads.
fn reaching(
    body: &Block,
    array: VarId,
    result: VarId,
    action: &dyn Fn(&Access) -> Block,
    vars: &Variables,
) -> Option<Block> {
    let mut part = body.clone();
    at_uses(&mut part, array, &|cell, _| action(cell));
    prune(&mut part, vars, &[result].into(), &|var| var == result && vars[var].is_array());
    let outliving = &changed_outside(body) - &[result].into();
    mentioned(&part).is_disjoint(&outliving).then_some(part)
}

/// Stores to each element what `value` makes of its subscripts.
pub fn filled(array: VarId, value: &dyn Fn(&[Expr], &Variables) -> Expr, vars: &mut Variables) -> Block {
    let extents = vars[array].extents.clone();
    let counters: Vec<_> = extents.iter().map(|_| vars.scalar("element", Type::I64)).collect();
    let place: Vec<_> = counters.iter().map(|&it| vars.read(it)).collect();
    let store = Stmt::Store(vars.element(array, place.clone()), value(&place, vars));
    counters.iter().zip(extents).rev().fold(vec![store], |body, (&counter, extent)| {
        vec![Stmt::counted(counter, [Expr::int(Type::I64, 0), extent.widened(), Expr::i32(1)], Unroll::Default, body)]
    })
}
