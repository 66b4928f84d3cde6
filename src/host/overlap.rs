//! The memory that the launcher tests for overlap.

use crate::codegen::Builder;
use crate::gpu::{ArrayParam, Param, Region, UNKNOWN_LENGTH};
use crate::ir::{Expr, Type};

/// What the loops may touch through each array, unless no two arrays could conflict.
pub fn regions(params: &[Param], builder: &Builder) -> Option<Vec<Region>> {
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
    let regions: Vec<_> = params.iter().filter_map(region).collect();
    (regions.len() > 1 && regions.iter().any(|region| region.is_written)).then_some(regions)
}
