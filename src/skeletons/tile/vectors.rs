//! When a tile's loads and stores can move several adjacent elements at once.

use super::shape::Shape;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, For, Intrinsic, Type, Variables};
use crate::nest::footprint::Traffic;
use crate::select::Setting;
use crate::select::product::Product;
use crate::select::sizes::size_of;
use crate::select::vectors::{all_distinct, are_multiples};

/// The condition under which `run` iterations of the loop, from any multiple of `run`, make one aligned access.
pub fn alignment(access: &Traffic, along: &For, run: u32, setting: &Setting, vars: &Variables) -> Option<Expr> {
    (run > 1 && access.has_stride(along, 1) && access.access.site.checked == 0).then_some(())?;
    let (array, origin) = (access.access.array, access.offset.with_value(along.counter, &Poly::of(&along.start)));
    let address = Expr::call(Intrinsic::ArrayAddress(array), Type::Size, []);
    let mut conditions = are_multiples(&[origin], run.into(), &|it| setting.is_on_host(it));
    conditions.extend(vars[array].is_parameter().then(|| (address % (run * access.bytes())).equals(0)));
    conditions.push((size_of(std::slice::from_ref(along)) % run).equals(0));
    Some(all_distinct(&conditions)).filter(|it| !it.is_false())
}

/// How many elements of an operand a thread fetches at once, if more than one, and what that needs.
pub fn fetched_run(
    product: &Product,
    shape: Shape,
    side: usize,
    load: &Traffic,
    setting: &Setting,
    vars: &Variables,
) -> Option<(u32, Expr)> {
    let run = (16 / load.bytes()).min(4);
    let is_plain = product.stray.is_empty() && product.k_loops.len() == 1 && !product.rows.is_empty();
    let divides = (shape.size(side) * shape.k_steps).is_multiple_of(shape.block() * run) && shape.k_steps >= run;
    let is_turned_on_the_way =
        product.is_along_k(side, load) && !shape.uses_tensor_cores && shape.copies_directly(product, load);
    let along = if product.is_along_k(side, load) { &product.k_loops } else { [&product.rows, &product.columns][side] };
    let along = along.last().filter(|_| shape.uses_vectors && is_plain && divides && !is_turned_on_the_way)?;
    Some((run, alignment(load, along, run, setting, vars)?))
}

/// What a shape with vectors needs, if it has any.
pub fn alignment_of_operands(product: &Product, shape: Shape, setting: &Setting, vars: &Variables) -> Option<Expr> {
    let sides = [&product.along_rows, &product.along_columns].into_iter().enumerate();
    let loads = sides.flat_map(|(side, loads)| loads.iter().map(move |load| (side, load)));
    let needs = loads.filter_map(|(side, load)| Some(fetched_run(product, shape, side, load, setting, vars)?.1));
    Some(needs.collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(|all| all_distinct(&all))
}
