//! The copies of a nest's private variables, and the strips of its outer loops that keep them within a budget.

use crate::analysis::context::Context;
use crate::analysis::effects::VarSet;
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Block, Expr, For, Stmt, Storage, Type, VarId, Variables};
use std::collections::BTreeMap;

/// The scratch memory that the copies may take together, unless one iteration needs more.
const MOST_BYTES: i64 = 512 << 20;
/// A long strip is a multiple of this, which keeps tiles full and vectors aligned.
const ROUND: i32 = 128;

pub struct Strips {
    /// The outer loops, over one strip.
    pub loops: Vec<For>,
    /// The array that holds the copies of each variable.
    copies: BTreeMap<VarId, VarId>,
    levels: Vec<Level>,
    opening: Block,
}

/// The scalars that say where one loop's strip starts, and how long it is.
struct Level {
    whole: For,
    first: Expr,
    length: Expr,
}

impl Strips {
    /// Fails if the size of an array is not known outside the loops.
    pub fn new(loops: &[For], passed: &VarSet, inside: &Context, vars: &mut Variables) -> Option<Self> {
        let mut strips =
            Self { loops: loops.to_vec(), copies: BTreeMap::new(), levels: Vec::new(), opening: Block::new() };
        if passed.is_empty() {
            return Some(strips);
        }
        let is_counter = |var| loops.iter().any(|it| it.counter == var);
        let largest = |extent: &Expr| match extent.reads(&is_counter) {
            true => {
                Some(inside.greatest(&Poly::of(extent), inside.loops.len() - loops.len())?.bound.to_expr(Type::I64))
            }
            false => Some(extent.clone()),
        };
        let mut shapes = Vec::new();
        for &var in passed {
            let extents = vars[var].extents.iter().map(largest).collect::<Option<Vec<_>>>()?;
            let is_known = |it: &Expr| !it.has_load() && !it.reads(&is_counter);
            shapes.push((var, extents.iter().all(is_known).then_some(extents)?));
        }
        let bytes = |(var, extents): &(VarId, Vec<Expr>)| {
            let each = Expr::int(Type::I64, vars[*var].ty.bytes());
            extents
                .iter()
                .fold(each, |bytes, it| (bytes * it.widened().greatest(1).least(MOST_BYTES)).least(MOST_BYTES))
        };
        let mut room = Expr::int(Type::I64, MOST_BYTES) / shapes.iter().map(bytes).reduce(|a, b| a + b)?;
        for (whole, strip) in loops.iter().zip(&mut strips.loops).rev() {
            let name = vars[whole.counter].name.clone();
            let mut set = |role: &str, value: Expr| {
                let var = vars.scalar(format!("{name}_{role}"), value.ty());
                strips.opening.extend([Stmt::Declare(var), Stmt::Assign(var, value)]);
                vars.read(var)
            };
            let most = set("room", room.greatest(1));
            let most_rounded = most.clone().at_least(ROUND).select(&most / ROUND * ROUND, most.clone());
            let count = trips(whole, Type::I64).greatest(1);
            let length = set("strip", count.clone().at_most(&most).select(count, most_rounded).cast(Type::I32));
            let first = set("first", whole.start.clone());
            room = most / length.clone().cast(Type::I64);
            // Keeping the old limit keeps what was proved from it.
            let end = whole.limit.clone().cast(Type::I64) + i32::from(whole.inclusive);
            let limit = end.least(first.clone().cast(Type::I64) + length.clone().cast(Type::I64));
            *strip = For { start: first.clone(), limit, inclusive: false, ..whole.header() };
            strips.levels.insert(0, Level { whole: whole.clone(), first, length });
        }
        for (var, extents) in shapes {
            let extents = strips.levels.iter().map(|it| it.length.clone()).chain(extents).collect();
            let copies = vars.array(vars[var].name.clone(), vars[var].ty, extents, Storage::Local);
            strips.copies.insert(var, copies);
            strips.opening.push(Stmt::Declare(copies));
        }
        Some(strips)
    }

    /// The present iteration's copy of a scalar or an element.
    pub fn copy_of(&self, node: &Expr, vars: &Variables) -> Option<Expr> {
        let own = self.loops.iter().map(|it| match it.start.ty() {
            Type::U32 => it.counter_value().widened() - it.start.widened(),
            _ => it.counter_value() - &it.start,
        });
        let mut copy =
            vars.element(*self.copies.get(&node.variable()?)?, own.chain(node.operands().cloned()).collect());
        if let Expr::Load(access) = node {
            (copy.site.span, copy.site.checked) = (access.site.span, access.site.checked << self.loops.len());
        }
        Some(Expr::Load(copy))
    }

    pub fn around(self, nests: Block, vars: &mut Variables) -> Block {
        let over_strips = |body: Block, Level { whole, first, length }: &Level| {
            // Past the last strip, `first` might overflow.
            let goes_on = vars.scalar("goes_on", Type::Bool);
            let (next, is_inside) = (first.widened() + length.widened(), whole.admits(first.clone()));
            let step = [
                Stmt::Assign(goes_on, whole.admits(next.clone())),
                Stmt::write(first.clone(), vars.read(goes_on).select(next.cast(first.ty()), first.clone())),
            ];
            let condition = vars.read(goes_on).and(first.clone().at_least(&whole.start)).and(is_inside);
            let body = [body, step.into()].concat();
            let start = [
                Stmt::Declare(goes_on),
                Stmt::Assign(goes_on, Expr::bool(true)),
                Stmt::write(first.clone(), whole.start.clone()),
            ];
            [start.into(), vec![Stmt::While { source: None, condition, body }]].concat()
        };
        [self.opening, self.levels.iter().rev().fold(nests, over_strips)].concat()
    }
}
