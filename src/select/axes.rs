//! The named mappings and the user's own, as one axis for each loop.

use crate::ir::{Axis, Dim, Level};
use crate::options::Mapping;

/// `chosen` has the user's axis for each loop, outermost first. Returns `None` when the choice is left to `auto`.
pub fn assign(mapping: Mapping, chosen: &[Option<Axis>]) -> Option<Vec<Axis>> {
    if chosen.iter().all(Option::is_none) {
        return (0..chosen.len()).map(|at| named(mapping, at, chosen.len())).collect();
    }
    // The loops that the user left out share the first free axis.
    let is_free = |dim: &Dim| !chosen.iter().any(|axis| matches!(axis, Some(Axis::Grid(_, used)) if used == dim));
    let spare = Dim::ALL.into_iter().find(is_free).map_or(Axis::Serial, |dim| Axis::Grid(Level::Global, dim));
    Some(chosen.iter().map(|axis| axis.unwrap_or(spare)).collect())
}

fn named(mapping: Mapping, at: usize, depth: usize) -> Option<Axis> {
    let global = |dim: usize| Dim::ALL.get(dim).map_or(Axis::Serial, |&dim| Axis::Grid(Level::Global, dim));
    let from_inside = depth - 1 - at;
    Some(match mapping {
        Mapping::Auto => return None,
        Mapping::OuterSerial => global(from_inside),
        Mapping::InnerSerial if at < 2 => global(depth.min(2) - 1 - at),
        Mapping::InnerSerial => Axis::Serial,
        Mapping::Linear | Mapping::GridStride => global(0),
        Mapping::Hybrid => global((depth.min(3) - 1).saturating_sub(at)),
        Mapping::Grid2d => global(usize::from(at < depth / 2)),
        Mapping::SixAxis if from_inside < 3 => Axis::Grid(Level::Thread, Dim::ALL[from_inside]),
        Mapping::SixAxis => Axis::Grid(Level::Block, Dim::ALL[(from_inside - 3).min(2)]),
    })
}
