//! Gives a flattened array the subscripts of the loops that fill it, for as long as a rewrite takes.

use super::cells::stored_elements;
use super::nests::Nest;
use crate::analysis::context::Context;
use crate::analysis::effects::declared;
use crate::analysis::poly::Poly;
use crate::analysis::survey::each_access;
use crate::ir::{Access, Expr, For, Stmt, Type, VarId, Variables};
use crate::select::layout::for_each_access;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// For each array, the lengths of all its dimensions but the first.
#[derive(Default)]
pub struct Shapes(pub BTreeMap<VarId, Vec<Poly>>);

impl Shapes {
    /// Takes the shapes from the strides of the nest's stores. Its own arrays stay flat, since copies rename them.
    pub fn learn(&mut self, nest: &Nest, vars: &Variables) {
        let own = declared(&nest.body);
        let stores = stored_elements(&nest.body, &|array| vars[array].extents.len() == 1 && !own.contains(&array));
        for store in &stores {
            let offsets = stores.iter().filter(|it| it.array == store.array).map(|it| Poly::of(&it.subscripts[0]));
            let known = self.0.get(&store.array).map_or(0, Vec::len);
            self.0.extend(
                lengths(nest, &offsets.collect::<Vec<_>>()).filter(|it| it.len() > known).map(|it| (store.array, it)),
            );
        }
    }

    /// Takes the subscripts apart, if each part provably stays inside its dimension.
    pub fn apply(&self, stmts: &mut [Stmt], context: &Context) -> Option<()> {
        let mut is_done = true;
        if self.0.is_empty() {
            return Some(());
        }
        each_access(stmts, context, &mut |access, _, context| {
            if let Some(lengths) = self.0.get(&access.array).filter(|_| is_done) {
                is_done = take_apart(access, lengths, context).is_some();
            }
        });
        is_done.then_some(())
    }

    /// `original` tells the array that another one stands for.
    pub fn undo(&self, stmts: &mut [Stmt], original: &dyn Fn(VarId) -> VarId) {
        for_each_access(stmts, &mut |access| {
            if let Some(lengths) = self.0.get(&original(access.array)).filter(|_| access.subscripts.len() > 1) {
                let inner = access.subscripts[1..].iter().zip(lengths);
                let flat = inner
                    .fold(Poly::of(&access.subscripts[0]), |outer, (it, length)| outer * length.clone() + Poly::of(it));
                access.subscripts = vec![subscript(&flat)];
            }
        });
    }
}

/// A subscript's arithmetic is exact, so it may be written in 32 bits whenever its atoms are.
pub fn subscript(poly: &Poly) -> Expr {
    let is_narrow =
        poly.atoms().all(|it| Type::I32.holds(it.ty())) && poly.terms().all(|(_, value)| value.abs() < 1 << 31);
    poly.to_expr(if is_narrow { Type::I32 } else { Type::I64 })
}

fn lengths(nest: &Nest, offsets: &[Poly]) -> Option<Vec<Poly>> {
    let stride = |counted: &For| Some((offsets[0].linear_in(&counted.counter_value())?.0, Poly::span(counted)));
    let mut strides: Vec<_> = nest.loops.iter().map(stride).collect::<Option<_>>()?;
    strides.retain(|(stride, _)| !stride.is_zero());
    strides.sort_by_key(|(stride, _)| Reverse((stride.degree(), stride.terms().map(|(_, value)| value).max())));
    let (widest, rows) = strides.first()?.clone();
    let mut strides: Vec<_> = strides.into_iter().map(|(stride, _)| stride).collect();
    // Several stores may fill a plane each.
    let plane = widest * rows;
    let is_plane_apart = |other: &Poly| (other.clone() - offsets[0].clone()).divided_by(&plane).1.is_zero();
    if offsets.len() > 1 && offsets.iter().all(is_plane_apart) {
        strides.insert(0, plane);
    }
    strides.push(Poly::constant(1));
    strides.dedup();
    let length =
        |pair: &[Poly]| Some(pair[0].divided_by(&pair[1])).filter(|(_, rest)| rest.is_zero()).map(|(length, _)| length);
    let is_counter = |var| nest.loops.iter().any(|it| it.counter == var);
    strides.windows(2).map(length).collect::<Option<Vec<_>>>().filter(|all| !all.iter().any(|it| it.reads(&is_counter)))
}

fn take_apart(access: &mut Access, lengths: &[Poly], context: &Context) -> Option<()> {
    (access.site.checked == 0).then_some(())?;
    let (mut outer, mut parts) = (Poly::of(&access.subscripts[0]), Vec::new());
    for length in lengths.iter().rev() {
        let (rows, column) = outer.divided_by(length);
        let likely = length.as_constant().filter(|&it| it > 0).map_or(0, |it| -column.constant_term().div_euclid(it));
        let shifted = |shift: i128| column.clone() + length.clone() * shift;
        let shift = [likely, likely + 1, likely - 1].into_iter().find(|&it| context.is_inside(&shifted(it), length))?;
        parts.push(shifted(shift));
        outer = rows - shift;
    }
    access.subscripts = [outer].iter().chain(parts.iter().rev()).map(subscript).collect();
    Some(())
}
