//! The memory that the launcher tests for overlap.

use crate::codegen::Builder;
use crate::gpu::{ArrayParam, Param, Region, UNKNOWN_LENGTH};
use crate::ir::{Expr, Origin, Signature, Type};

/// What the loops may touch through each array, unless no two arrays could conflict.
pub fn regions(params: &[Param], signature: &Signature, builder: &Builder) -> Option<Vec<Region>> {
    let region = |param: &Param| {
        let (array, ArrayParam { shape, is_written }) = (param.var, param.array.as_ref()?);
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
