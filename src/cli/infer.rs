//! Finds the sizes that the shapes of arrays imply.

use crate::exec::evaluate_size;
use crate::ir::{Expr, Value, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// What an array's shape says of its declared extents. A flat array may come in any shape.
pub fn equations_of<'a>(extents: &'a [Expr], shape: &[usize]) -> Vec<(&'a Expr, usize)> {
    match extents {
        [only] => vec![(only, shape.iter().fold(1, |length, &extent| length.saturating_mul(extent)))],
        _ if extents.len() == shape.len() => extents.iter().zip(shape.iter().copied()).collect(),
        _ => Vec::new(),
    }
}

/// Gives a value to each integer that is the only unknown in an extent, if exactly one value fits.
///
/// Each equation is an extent and what it comes to. An extent is taken to grow with its unknown.
pub fn infer_sizes(equations: &[(&Expr, usize)], scalars: &mut BTreeMap<VarId, Value>) {
    while let Some((var, value)) = equations.iter().find_map(|&(extent, size)| solve(extent, size as i128, scalars)) {
        scalars.insert(var, value);
    }
}

fn solve(extent: &Expr, size: i128, scalars: &BTreeMap<VarId, Value>) -> Option<(VarId, Value)> {
    let mut unknowns = BTreeSet::new();
    extent.walk(&mut |node| match node {
        Expr::Var(var, ty) if !scalars.contains_key(var) => unknowns.extend([(*var, *ty)]),
        _ => {}
    });
    let (unknown, ty) = unknowns.pop_first().filter(|(_, ty)| ty.is_integer() && unknowns.is_empty())?;
    let at = |guess| evaluate_size(extent, |var| scalars.get(&var).copied().or(Some(Value::int(ty, guess))));
    // Doubling first keeps the search below where unsigned arithmetic wraps.
    let reaches = |guess| at(guess).is_none_or(|extent| extent >= size);
    let greatest = ty.range().1;
    let (mut low, mut high) = (0, (0..64).map(|power| greatest.min(1 << power)).find(|&guess| reaches(guess))?);
    while low < high {
        let middle = (low + high) / 2;
        if reaches(middle) { high = middle } else { low = middle + 1 }
    }
    (at(low) == Some(size) && (low == greatest || at(low + 1) != Some(size))).then(|| (unknown, Value::int(ty, low)))
}
