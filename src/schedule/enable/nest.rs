//! Perfectly nested loops with independent bounds, and scratch arrays with an element for each of their iterations.

use super::Place;
use crate::analysis::context::Context;
use crate::analysis::poly::{Poly, position, trips};
use crate::ir::{Block, Expr, For, Stmt, Type, Variables};
use crate::nest::nested;
use crate::schedule::perfect::{can_lift, rectangular_chain};

#[derive(Clone)]
pub struct Nest {
    /// Headers, outermost first.
    pub loops: Vec<For>,
    pub body: Block,
}

impl Nest {
    pub fn alone(counted: &For) -> Self {
        Self { loops: vec![counted.header()], body: counted.body.clone() }
    }

    pub fn deepest(counted: &For, context: &Context) -> Self {
        let (mut loops, body) = rectangular_chain(counted);
        let depth = 1 + loops[1..].iter().take_while(|inner| can_lift(inner, context)).count();
        Self { body: nested(&loops.split_off(depth), body), loops }
    }

    pub fn around(&self, body: Block) -> Self {
        Self { loops: self.loops.clone(), body }
    }

    pub fn to_block(&self) -> Block {
        nested(&self.loops, self.body.clone())
    }

    /// Each loop with all that is inside it, and the context outside it.
    pub fn levels(&self, context: &Context) -> Vec<(For, Context)> {
        let mut context = context.clone();
        let level = |(at, header): (usize, &For)| {
            let counted = header.around(nested(&self.loops[at + 1..], self.body.clone()));
            let inside = context.inside(&counted);
            (counted, std::mem::replace(&mut context, inside))
        };
        self.loops.iter().enumerate().map(level).collect()
    }

    pub fn context_inside(&self, context: &Context) -> Context {
        self.levels(context).last().map_or(context.clone(), |(counted, outside)| outside.inside(counted))
    }

    /// The subscripts of the present iteration's element.
    pub fn positions(&self) -> Vec<Expr> {
        let narrowed = |counted: &For| match (counted.start.ty(), counted.start.as_int(), counted.step.as_int()) {
            (Type::I32, Some(start @ 0..), Some(1)) if !counted.descending => counted.counter_value() - start,
            _ => position(counted),
        };
        self.loops.iter().map(narrowed).collect()
    }

    /// The extents of an array with an element for each iteration. What they need is added to `before`.
    pub fn extents(&self, place: &Place, before: &mut Block, vars: &mut Variables) -> Option<Vec<Expr>> {
        let extent = |counted: &For| {
            let count = trips(counted, Type::I64);
            if place.context.is_given(&count) {
                return Some(count);
            } else if place.is_spread {
                let longest = place.context.greatest(&Poly::span(counted), 0)?.bound;
                return place.context.is_given_poly(&longest).then(|| longest.to_expr(Type::I64));
            }
            let name = vars.scalar(format!("{}_count", vars[counted.counter].name), Type::I64);
            before.extend([Stmt::Declare(name), Stmt::Assign(name, count)]);
            Some(vars.read(name))
        };
        self.loops.iter().map(extent).collect()
    }
}
