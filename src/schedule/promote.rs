//! Keeps an array element in a scalar while a loop runs, so that the rules for scalars apply to it.

use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{changed, changed_outside, escapes};
use crate::analysis::poly::Poly;
use crate::analysis::survey::survey;
use crate::analysis::verdict::merge_guards;
use crate::ir::{Access, Block, Expr, For, Stmt, Type, VarId, Variables, Visit, after_each_write, relocate};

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
        result.carry_previous(array, vars);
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
        let sides = cell.subscripts.iter().zip(&vars[cell.array].extents);
        let unsure = sides.filter(|(subscript, extent)| !context.is_inside(&Poly::of(subscript), &Poly::of(extent)));
        let exists =
            Expr::all(unsure.map(|(it, extent)| it.widened().at_least(0).and(it.widened().below(extent.widened()))));
        let touched = vars.scalar(format!("{}_stored", vars[cell.array].name), Type::I32);
        after_each_write(&mut self.counted.body, scalar, &[Stmt::Assign(touched, Expr::i32(1))]);
        self.before.extend([
            Stmt::Assign(scalar, exists.select(place, zero)),
            Stmt::Declare(touched),
            Stmt::Assign(touched, Expr::i32(0)),
        ]);
        self.after.extend(Stmt::when(vars.read(touched).differs(0), store));
    }

    /// Turns `A[i] = f(A[i - 1])` into `previous = f(previous); A[i] = previous`.
    fn carry_previous(&mut self, array: VarId, vars: &mut Variables) {
        let counted = &self.counted;
        let mut stores = 0;
        counted.body.walk(&mut |stmt| stores += usize::from(stmt.target() == Some(array)));
        let Some(at) = counted.body.iter().position(|stmt| stmt.target() == Some(array)).filter(|_| stores == 1) else {
            return;
        };
        let Stmt::Store(cell, value) = counted.body[at].clone() else { return };
        let changed = changed(&counted.body);
        let one_back = Poly::of(&counted.counter_value()) - Poly::of(&counted.step) * counted.direction();
        let is_previous = |load: &Access| {
            let same = |(own, stored): (&Expr, &Expr)| {
                Poly::of(own) == Poly::of(stored).with_value(counted.counter, &one_back)
            };
            load.array == array && load.site.checked == 0 && load.subscripts.iter().zip(&cell.subscripts).all(same)
        };
        let mut previous = None;
        value.walk_unconditional(&mut |node| {
            if matches!(node, Expr::Load(load) if is_previous(load)) {
                previous = Some(node.clone());
            }
        });
        let moves = cell.subscripts.iter().any(|it| it.mentions(counted.counter));
        let is_plain =
            cell.site.checked == 0 && !cell.subscripts.iter().any(|it| it.reads(&|var| changed.contains(&var)));
        let Some(previous) = previous.filter(|_| moves && is_plain) else { return };

        let scalar = vars.scalar(format!("{}_previous", vars[array].name), cell.ty);
        let first = previous.with_value(counted.counter, &counted.start);
        self.before.extend([
            Stmt::Declare(scalar),
            Stmt::Assign(scalar, counted.is_entered().select(first, Expr::int(cell.ty, 0))),
        ]);
        let mut update = [Stmt::Assign(scalar, value), Stmt::Store(cell, vars.read(scalar))];
        relocate(&mut update[..1], &|node| (*node == previous).then(|| vars.read(scalar)));
        self.counted.body.splice(at..=at, update);
    }
}

/// The condition under which the loop stores the element, if that depends on nothing but loop bounds.
fn surely_stored(counted: &For, cell: &Access, outermost: &For) -> Option<Expr> {
    let changed = changed(&outermost.body);
    let varies = |var| var == outermost.counter || changed.contains(&var);
    if counted.header_reads(&varies) || !escapes(&counted.body).is_empty() {
        return None;
    }
    let stores = |stmt: &Stmt| matches!(stmt, Stmt::Store(access, _) if access == cell);
    if counted.body.iter().any(stores) {
        return Some(counted.is_entered());
    }
    let inside = counted.body.iter().filter(|stmt| stmt.any(&stores)).map(|stmt| match stmt {
        Stmt::For(inner) => surely_stored(inner, cell, outermost),
        _ => None,
    });
    Some(counted.is_entered().and(Expr::any_of(inside.collect::<Option<Vec<_>>>()?)))
}
