//! Keeps an array element in a scalar while a loop runs, so that the rules for scalars apply to it.

mod earlier;

use crate::analysis::carried::recurring;
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{VarSet, changed, changed_outside, escapes};
use crate::analysis::poly::Poly;
use crate::analysis::survey::survey;
use crate::analysis::update::{Ranking, Update};
use crate::analysis::verdict::merge_guards;
use crate::ir::{Access, Block, Expr, For, Stmt, Type, Variables, Visit, after_each_write, relocate};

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
pub fn promote(counted: &For, context: &Context, earlier: &[Stmt], vars: &mut Variables) -> Promoted {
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
    let written = changed_outside(&counted.body);
    let occurrences = survey(&counted.body, &context.inside(counted), &|access| written.contains(&access.array));
    let dependences = Dependences::new(counted, context);
    let mut cells = Vec::new();
    for write in occurrences.iter().filter(|it| it.is_write) {
        let is_fixed = !write.access.subscripts.iter().any(|it| it.reads(&|var| dependences.varies(var)));
        if !is_fixed || cells.contains(&&write.access) {
            continue;
        }
        cells.push(&write.access);
        let others = occurrences.iter().filter(|it| it.access.array == write.access.array && it.access != write.access);
        let guards: Option<Vec<_>> = others.map(|other| dependences.separate(write, other, Order::Any)).collect();
        if let Some(guards) = guards {
            result.keep_in_scalar(&write.access, context, earlier, vars);
            merge_guards(&mut result.guards, guards.concat());
        }
    }
    for array in written.into_iter().filter(|&var| vars[var].is_array()).collect::<Vec<_>>() {
        if !result.carry_previous(array, vars) {
            let own: Vec<_> = occurrences.iter().filter(|it| it.access.array == array).collect();
            result.carry_window(&own, &dependences, context, vars);
        }
    }
    result
}

impl Promoted {
    fn keep_in_scalar(&mut self, cell: &Access, context: &Context, earlier: &[Stmt], vars: &mut Variables) {
        let place = Expr::Load(cell.clone());
        let start = earlier.iter().filter_map(Stmt::as_write).find(|(stored, _)| *stored == place);
        let is_stored = surely_stored(&self.counted, cell, &self.counted);
        if start.is_none() && is_stored.is_none() && cell.site.checked != 0 {
            return;
        }
        let scalar = vars.scalar(format!("{}_cell", vars[cell.array].name), cell.ty);
        let value = vars.read(scalar);
        relocate(&mut self.counted.body, &|node| (*node == place).then(|| value.clone()));
        self.before.push(Stmt::Declare(scalar));
        if let Some((Expr::Load(stored), start)) = start {
            self.before.push(Stmt::Assign(scalar, start.clone()));
            self.after.push(Stmt::Store(stored.clone(), value));
            self.absorbed.push(stored);
            return;
        }
        let store = vec![Stmt::Store(cell.clone(), value)];
        let zero = Expr::int(cell.ty, 0);
        if let Some(is_stored) = is_stored {
            self.before.push(Stmt::Assign(scalar, is_stored.clone().select(place, zero)));
            self.after.extend(Stmt::when(is_stored, store));
            return;
        }
        // The loop may never touch the element, which may then be out of range, or another thread's.
        let touched = vars.scalar(format!("{}_stored", vars[cell.array].name), Type::I32);
        after_each_write(&mut self.counted.body, scalar, &[Stmt::Assign(touched, Expr::i32(1))]);
        self.before.extend([
            Stmt::Assign(scalar, exists(cell, context, vars).select(place, zero)),
            Stmt::Declare(touched),
            Stmt::Assign(touched, Expr::i32(0)),
        ]);
        self.after.extend(Stmt::when(vars.read(touched).differs(0), store));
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
