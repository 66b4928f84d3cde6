//! Keeps an array element in a scalar while a loop runs, so that the rules for scalars apply to it.

mod earlier;

use crate::analysis::carried::recurring;
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{VarSet, changed, changed_outside, escapes, may_fault};
use crate::analysis::poly::Poly;
use crate::analysis::survey::{Occurrence, survey};
use crate::analysis::update::{Ranking, Update};
use crate::analysis::verdict::{common_update, merge_guards};
use crate::ir::{Access, Block, Combiner, Expr, For, Stmt, Type, Variables, Visit, after_each_write, relocate};

pub struct Promoted {
    pub before: Block,
    pub counted: For,
    pub after: Block,
    /// The stores among `earlier` that `before` takes over.
    pub absorbed: Vec<Access>,
    /// What keeps the loop's other accesses away from the elements.
    pub guards: Vec<Guard>,
}

/// `earlier` are stores of constants to distinct elements that come just before the loop.
pub fn promote(counted: &For, context: &Context, earlier: &[Stmt], vars: &mut Variables, strict_fp: bool) -> Promoted {
    let mut result = Promoted {
        before: Block::new(),
        counted: counted.clone(),
        after: Block::new(),
        absorbed: Vec::new(),
        guards: Vec::new(),
    };
    if !escapes(&counted.body).is_empty() {
        return result;
    }
    let (written, inside) = (changed_outside(&counted.body), context.inside(counted));
    let occurrences = survey(&counted.body, &inside, &|access| written.contains(&access.array));
    let dependences = Dependences::new(counted, context);
    let mut cells = Vec::new();
    for write in occurrences.iter().filter(|it| it.is_write) {
        let is_fixed = !write.access.subscripts.iter().any(|it| it.reads(&|var| dependences.varies(var)));
        if !is_fixed || cells.contains(&&write.access) {
            continue;
        }
        cells.push(&write.access);
        let of_array = occurrences.iter().filter(|it| it.access.array == write.access.array);
        let (own, others): (Vec<_>, Vec<_>) = of_array.partition(|it| it.access == write.access);
        let Some(guards) = kept_apart(&own, &others, &dependences) else { continue };
        // A store that moves behind the loop happens whether or not the loop uses the element.
        let always = Occurrence { context: inside.clone(), ..write.clone() };
        let may_absorb = !earlier.is_empty()
            && kept_apart(&[&always], &others, &dependences).is_some_and(|it| it.iter().all(|it| guards.contains(it)));
        let reads: Vec<_> = own.into_iter().filter(|it| !it.is_write).collect();
        let (earlier, readable) =
            (if may_absorb { earlier } else { &[] }, || readable(&write.access, context, &reads, vars));
        let Some(start) = Start::of(&write.access, &result.counted, earlier, readable, strict_fp) else { continue };
        result.keep_in_scalar(&write.access, start, vars);
        merge_guards(&mut result.guards, guards);
    }
    for array in written.into_iter().filter(|&var| vars[var].is_array()).collect::<Vec<_>>() {
        if !result.carry_previous(array, vars) {
            let own: Vec<_> = occurrences.iter().filter(|it| it.access.array == array).collect();
            result.carry_window(&own, &dependences, context, vars);
        }
    }
    result
}

/// The guards under which no use of the element meets an access that is spelled otherwise, where either writes.
fn kept_apart(own: &[&Occurrence], others: &[&Occurrence], dependences: &Dependences) -> Option<Vec<Guard>> {
    let is_beside_write = |read: &Occurrence| {
        let Context { loops, conditions, .. } = &read.context;
        own.iter().any(|it| it.is_write && it.context.loops == *loops && it.context.conditions == *conditions)
    };
    let mut guards = Vec::new();
    for used in own.iter().filter(|it| it.is_write || !is_beside_write(it)) {
        for other in others.iter().filter(|it| it.is_write || used.is_write) {
            merge_guards(&mut guards, dependences.separate(used, other, Order::Any)?);
        }
    }
    Some(guards)
}

/// What the scalar that stands for an element starts with.
enum Start {
    /// The constant of a store just before the loop.
    Stored(Access, Expr),
    /// The element, which the loop stores to if and only if this holds.
    WhenStored(Expr),
    /// The element if this holds. The loop may never touch it, and it may then be out of range, or another thread's.
    WhenReadable(Expr),
    /// Nothing, since the loop only updates the element. The result joins it afterwards.
    Identity(Combiner),
}

impl Start {
    fn of(
        cell: &Access,
        counted: &For,
        earlier: &[Stmt],
        readable: impl FnOnce() -> Option<Expr>,
        strict_fp: bool,
    ) -> Option<Self> {
        let stored = earlier.iter().find_map(|stmt| match stmt {
            Stmt::Store(stored, value) if stored == cell => Some(Self::Stored(stored.clone(), value.clone())),
            _ => None,
        });
        let identity = || {
            let (op, is_tested) = common_update(&counted.body, cell.array)?;
            (cell.ty.bytes() >= 4 && !is_tested && !(strict_fp && cell.ty.is_float())).then_some(Self::Identity(op))
        };
        stored
            .or_else(|| surely_stored(counted, cell, counted).map(Self::WhenStored))
            .or_else(|| readable().map(Self::WhenReadable))
            .or_else(identity)
    }
}

impl Promoted {
    fn keep_in_scalar(&mut self, cell: &Access, start: Start, vars: &mut Variables) {
        let place = Expr::Load(cell.clone());
        let scalar = vars.scalar(format!("{}_cell", vars[cell.array].name), cell.ty);
        let value = vars.read(scalar);
        relocate(&mut self.counted.body, &|node| (*node == place).then(|| value.clone()));
        let loaded = |is_needed: Expr| is_needed.select(place.clone(), Expr::int(cell.ty, 0));
        let (first, last, is_stored) = match start {
            Start::Stored(stored, first) => {
                self.before.extend([Stmt::Declare(scalar), Stmt::Assign(scalar, first)]);
                self.after.push(Stmt::Store(stored.clone(), value));
                return self.absorbed.push(stored);
            }
            Start::WhenStored(is_stored) => (loaded(is_stored.clone()), value, Some(is_stored)),
            Start::WhenReadable(is_readable) => (loaded(is_readable), value, None),
            Start::Identity(op) => (op.identity(cell.ty), op.apply(place.clone(), value), None),
        };
        self.before.extend([Stmt::Declare(scalar), Stmt::Assign(scalar, first)]);
        let is_stored = is_stored.unwrap_or_else(|| {
            let touched = vars.scalar(format!("{}_stored", vars[cell.array].name), Type::I32);
            after_each_write(&mut self.counted.body, scalar, &[Stmt::Assign(touched, Expr::i32(1))]);
            self.before.extend([Stmt::Declare(touched), Stmt::Assign(touched, Expr::i32(0))]);
            vars.read(touched).differs(0)
        });
        self.after.extend(Stmt::when(is_stored, vec![Stmt::Store(cell.clone(), last)]));
    }

    /// Keeps a `float` in a `double` while `double`s are added to it or multiply it, so that no partial result
    /// rounds them before they meet it.
    pub fn widened(mut self, vars: &mut Variables) -> Self {
        let is_wide = |stmt: &Stmt| Update::of_any_precision(stmt).is_some_and(|it| it.is_wider_than(stmt));
        let mut narrow = VarSet::new();
        self.counted.body.walk(&mut |stmt| match stmt {
            Stmt::Assign(var, value) if value.ty() == Type::F32 && is_wide(stmt) => _ = narrow.insert(*var),
            _ => {}
        });
        if narrow.is_empty() || !escapes(&self.counted.body).is_empty() {
            return self;
        }
        for var in &narrow & &recurring(&self.counted.body, vars) {
            let wide = vars.scalar(format!("{}_wide", vars[var].name), Type::F64);
            let (value, rounded) = (vars.read(var), vars.read(wide).cast(Type::F32));
            self.counted.body.rewrite(&mut |stmt| {
                if let Stmt::Assign(target, new) = &*stmt
                    && *target == var
                {
                    let update = Update::of_any_precision(stmt)
                        .map(|it| it.op.apply(vars.read(wide), it.operand.cast(Type::F64)));
                    *stmt = Stmt::Assign(wide, update.unwrap_or(new.clone().cast(Type::F64)));
                }
                stmt.exprs_mut().for_each(|expr| *expr = expr.replacing(&value, &rounded));
            });
            self.before.extend([Stmt::Declare(wide), Stmt::Assign(wide, value.cast(Type::F64))]);
            self.after.insert(0, Stmt::Assign(var, rounded));
        }
        self
    }
}

/// A condition that holds when one of the reads happens, and under which the element is in range.
fn readable(cell: &Access, context: &Context, reads: &[&Occurrence], vars: &Variables) -> Option<Expr> {
    if reads.is_empty() {
        return Some(Expr::bool(false));
    }
    (reads.iter().all(|it| it.access.site.checked == 0) && !cell.subscripts.iter().any(may_fault)).then_some(())?;
    if !matches!(vars[cell.array].extents[0], Expr::Length(_)) {
        return Some(exists(cell, context, vars));
    }
    // A C caller does not give this length, so the array is only known to reach as far as the source goes.
    let reach = |read: &&Occurrence| read.context.is_within_reach(&cell.subscripts[0]);
    let mut reaches = reads.iter().map(reach).collect::<Option<Vec<_>>>()?;
    reaches.dedup();
    Some(Expr::any_of(reaches).and(exists(cell, context, vars)))
}

/// Whether the element is in range.
fn exists(cell: &Access, context: &Context, vars: &Variables) -> Expr {
    let sides = cell.subscripts.iter().zip(&vars[cell.array].extents);
    let unsure = sides.filter(|(subscript, extent)| !context.is_inside(&Poly::of(subscript), &Poly::of(extent)));
    Expr::all(unsure.map(|(it, extent)| it.widened().at_least(0).and(it.widened().below(extent.widened()))))
}

/// The condition under which the loop stores the element, if that depends on nothing but loop bounds.
fn surely_stored(counted: &For, cell: &Access, outermost: &For) -> Option<Expr> {
    let changed = changed(&outermost.body);
    let varies = |var| var == outermost.counter || changed.contains(&var);
    if counted.header_reads(&varies) || !escapes(&counted.body).is_empty() {
        return None;
    }
    let stores = |stmt: &Stmt| matches!(stmt, Stmt::Store(access, _) if access == cell);
    // A comparison that lets a NaN win can take no flag along. It always reads the element, so storing that again is safe.
    let compares = |stmt: &Stmt| {
        let found = Ranking::of(stmt, cell.array).filter(|(_, others)| others.is_true());
        found.is_some_and(|(it, _)| it.is_negated && it.place == Expr::Load(cell.clone()))
    };
    if counted.body.iter().any(|stmt| stores(stmt) || compares(stmt)) {
        return Some(counted.is_entered());
    }
    let inside = counted.body.iter().filter(|stmt| stmt.any(&stores)).map(|stmt| match stmt {
        Stmt::For(inner) => surely_stored(inner, cell, outermost),
        _ => None,
    });
    Some(counted.is_entered().and(Expr::any_of(inside.collect::<Option<Vec<_>>>()?)))
}
