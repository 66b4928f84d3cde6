//! Frees a product that overwrites its own operand, as a triangular one in place does, by storing its results afterwards.

use super::nest::Nest;
use super::{Enabler, Freedom, Place, is_short};
use crate::analysis::dependence::{Dependences, Order};
use crate::analysis::effects::{changed, changed_outside, escapes};
use crate::analysis::survey::{Occurrence, survey};
use crate::ir::{Block, Expr, Stmt, Storage, relocate};
use crate::normalize::fresh_copy;

/// Each iteration must store one element, and otherwise read only elements that are yet to be stored.
pub fn defer_stores(enabler: &mut Enabler, nest: &Nest, place: &Place) -> Option<Block> {
    let is_product = nest.body.iter().any(|it| matches!(it, Stmt::For(inner) if !is_short(inner)));
    (is_product && !place.is_spread && escapes(&nest.body).is_empty()).then_some(())?;
    let [array] = Vec::from_iter(changed_outside(&nest.body))[..] else { return None };
    let own = nest.body.iter().find_map(|stmt| match stmt {
        Stmt::Store(cell, _) if cell.array == array && cell.site.checked == 0 => Some(cell),
        _ => None,
    })?;
    let varying = changed(&nest.body);
    let is_fixed = !own.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)));
    let found = survey(&nest.body, &nest.context_inside(&place.context), &|it| it.array == array);
    let (stores, loads): (Vec<_>, Vec<_>) =
        found.iter().filter(|it| it.is_write || it.access != *own).partition(|it| it.is_write);
    (is_fixed && !loads.is_empty() && stores.iter().all(|it| it.access == *own)).then_some(())?;
    reads_ahead(nest, place, &loads, &stores).then_some(())?;

    let (vars, mut before, cell) = (&mut *enabler.vars, Block::new(), Expr::Load(own.clone()));
    let (name, extents) = (vars[array].name.clone(), nest.extents(place, &mut before, vars)?);
    let results = vars.array(format!("{name}_after"), own.ty, extents, Storage::Local);
    let (scalar, result) = (vars.scalar(format!("{name}_cell"), own.ty), vars.element(results, nest.positions()));
    let mut body = nest.body.clone();
    relocate(&mut body, &|node| (*node == cell).then(|| vars.read(scalar)));
    body.splice(..0, [Stmt::Declare(scalar), Stmt::Assign(scalar, cell)]);
    body.push(Stmt::Store(result.clone(), vars.read(scalar)));
    let (computing, storing) = (nest.around(body), nest.around(vec![Stmt::Store(own.clone(), Expr::Load(result))]));
    [&computing, &storing].iter().all(|it| enabler.proposed_nest(it, &place.context) == Freedom::Free).then_some(())?;
    before.push(Stmt::Declare(results));
    Some([before, computing.to_block(), fresh_copy(&storing.to_block(), enabler.vars)?].concat())
}

/// Whether no load meets a store of its own iteration or of an earlier one, and no two iterations store one element.
fn reads_ahead(nest: &Nest, place: &Place, loads: &[&Occurrence], stores: &[&Occurrence]) -> bool {
    nest.levels(&place.context).iter().enumerate().all(|(depth, (counted, outside))| {
        let dependences = Dependences::new(counted, outside);
        let never_meets = |others: &[&Occurrence], order| {
            let is_apart = |a, b| dependences.separate(a, b, order).is_some_and(|guards| guards.is_empty());
            others.iter().all(|other| stores.iter().all(|store| is_apart(other, store)))
        };
        never_meets(loads, Order::SecondIsEarlier)
            && never_meets(stores, Order::Different)
            && (depth + 1 < nest.loops.len() || never_meets(loads, Order::Same))
    })
}
