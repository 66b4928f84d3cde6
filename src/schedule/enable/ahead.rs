//! Chooses at run time, where only the sign of a distance decides whether a loop reads ahead of its stores.

use super::nest::Nest;
use super::reorder::reorder;
use super::{Enabler, Freedom, Place, in_one_thread};
use crate::analysis::effects::{changed, may_fault};
use crate::analysis::poly::Poly;
use crate::analysis::verdict::Obstacle;
use crate::ir::{Block, Expr, Stmt, Type};

/// Returns the choice between separate loops and the loop as it is, and its condition.
pub fn when_reading_ahead(enabler: &mut Enabler, nest: &Nest, place: &Place) -> Option<(Block, Expr)> {
    let [header] = &nest.loops[..] else { return None };
    let counted = header.around(nest.body.clone());
    let Err(Obstacle::Conflict(pair)) = enabler.judged(&counted, &place.context) else { return None };
    let varying = changed(&[counted.clone().into()]);
    // The bounds are evaluated here in any case.
    let is_at_hand = |atom: &Expr| {
        let is_bound = [&header.start, &header.limit].iter().any(|bound| Poly::of(bound).atoms().any(|it| it == atom));
        is_bound || !(atom.has_load() || may_fault(atom) || atom.reads(&|var| varying.contains(&var)))
    };
    let lead = pair[0].access.subscripts.iter().zip(&pair[1].access.subscripts).find_map(|(stored, loaded)| {
        let stride = Poly::of(stored).linear_in(&header.counter_value())?.0.as_constant()?;
        let gap = (Poly::of(loaded) - Poly::of(stored)) * (stride.signum() * header.direction());
        (gap.degree() == 1 && gap.atoms().all(is_at_hand)).then_some(gap)
    })?;
    let condition = lead.not_negative(Type::I64);
    let context = place.context.assuming(&condition);
    (!pair[1].is_write && !context.proves(&!header.is_entered())).then_some(())?;
    let apart = reorder(enabler, nest, &Place { context, ..*place }, Freedom::Serial)?;
    Some((vec![Stmt::If(condition.clone(), apart, in_one_thread(&counted))], condition))
}
