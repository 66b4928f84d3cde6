//! The memory that the launcher tests for overlap.

use crate::analysis::effects::VarSet;
use crate::analysis::passing::Twin;
use crate::codegen::Builder;
use crate::gpu::{ArrayParam, Param, Region, UNKNOWN_LENGTH};
use crate::ir::{Expr, Intrinsic, Origin, Signature, Stmt, Type, Visit};
use crate::nest::{Work, bands, in_order};

/// What the loops may touch through each array, unless no two arrays could conflict.
pub fn regions(params: &[Param], signature: &Signature, builder: &Builder) -> Option<Vec<Region>> {
    let region = |param: &Param| {
        let (array, ArrayParam { shape, is_written, .. }) = (param.var, param.array.as_ref()?);
        let mut length = builder.setting.lengths[&array].clone();
        if builder.setting.open_ended.contains(&array) {
            // The data may lead anywhere in the array. Where its end is unknown, at least its start counts.
            let (rows, row) = (Expr::Length(array).sized(), Expr::product(Type::Size, shape[1..].to_vec()));
            length = rows.clone().below(Expr::size(UNKNOWN_LENGTH)).select(rows * row, length.greatest(1));
        }
        Some(Region { array, bytes: length * builder.vars[array].ty.bytes(), is_written: *is_written })
    };
    let mut regions: Vec<Region> = Vec::new();
    for own in params.iter().filter_map(region) {
        match (signature.origin(own.array), regions.iter_mut().find(|it| it.array == signature.owner(own.array))) {
            // The launcher's own memory overlaps nothing.
            (Some(Origin::Output(_) | Origin::Choice(..)), _) => {}
            (_, Some(whole)) => {
                (whole.bytes, whole.is_written) =
                    (whole.bytes.clone().greatest(own.bytes), whole.is_written || own.is_written)
            }
            _ => regions.push(own),
        }
    }
    (regions.len() > 1 && regions.iter().any(|region| region.is_written)).then_some(regions)
}

/// The sets of regions that must be disjoint even for a run in order, since the launcher has read sizes from them.
pub fn around_sizes(regions: &[Region], signature: &Signature) -> Vec<Vec<Region>> {
    let holds_size = |region: &Region| {
        let is_own = |array| signature.owner(array) == region.array;
        signature.origins.iter().any(|(_, origin)| matches!(origin, Origin::Element(array, _) if is_own(*array)))
    };
    let with_sizes = |written: &Region| {
        let others = regions.iter().filter(|it| holds_size(it) && it.array != written.array);
        others.map(|it| Region { is_written: false, ..it.clone() }).chain([written.clone()]).collect::<Vec<_>>()
    };
    regions.iter().filter(|region| region.is_written).map(with_sizes).filter(|set| set.len() > 1).collect()
}

/// Lets an array that is only read be passed for a written one too: as it is if the kernels cannot tell, and else
/// as a copy.
pub fn admit_twins(twins: &[Twin], works: &[Work], open_ended: &VarSet, params: &mut [Param], regions: &mut [Region]) {
    for twin in twins {
        let address = |array| Expr::call(Intrinsic::ArrayAddress(array), Type::Size, []);
        let is_same = address(twin.read).equals(address(twin.written)).and(&twin.condition);
        let place = |array| regions.iter().position(|region: &Region| region.array == array);
        let (Some(read), Some(_)) = (place(twin.read), place(twin.written)) else { continue };
        if is_cell_by_cell(twin, works) {
            regions[read].bytes = is_same.select(Expr::size(0), regions[read].bytes.clone());
        } else if let Some(array) = params.iter_mut().find(|it| it.var == twin.read).and_then(|it| it.array.as_mut())
            && !open_ended.contains(&twin.read)
        {
            array.needs_copy = array.needs_copy.clone().or(is_same);
        }
    }
}

/// Whether the work is one map with one store, which needs each load of the twin and has the same subscripts.
fn is_cell_by_cell(twin: &Twin, works: &[Work]) -> bool {
    let [band] = bands(works)[..] else { return false };
    let (all, mut stores) = (in_order(works), Vec::new());
    let (mut loops, mut loads) = (0, Vec::new());
    all.walk(&mut |stmt| {
        loops += usize::from(stmt.is_loop());
        stores.extend(if let Stmt::Store(access, _) = stmt { Some(access) } else { None });
    });
    all.walk_exprs(&mut |node| loads.extend(if let Expr::Load(access) = node { Some(access) } else { None }));
    let [store] = stores[..] else { return false };
    let is_map =
        loops == band.loops.len() && band.carried.is_empty() && band.accumulated.is_empty() && !band.is_ordered();
    is_map
        && band.body.any(&|stmt| matches!(stmt, Stmt::Store(..)))
        && loads.iter().all(|load| load.array != twin.read || load.subscripts == store.subscripts)
}
