//! Carries the elements that earlier iterations stored in scalars.

use super::{Promoted, exists};
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Order};
use crate::analysis::effects::{changed, exposed};
use crate::analysis::poly::Poly;
use crate::analysis::recurrence::MOST_VARIABLES;
use crate::analysis::survey::Occurrence;
use crate::ir::{Access, Block, Expr, For, Stmt, Type, VarId, Variables, Visit, after_each_write, relocate};
use crate::normalize::spell_scalar_updates;

impl Promoted {
    /// Turns `A[i] = f(A[i - 1])` into `previous = f(previous); A[i] = previous`.
    pub(super) fn carry_previous(&mut self, array: VarId, vars: &mut Variables) -> bool {
        let counted = &self.counted;
        let mut stores = 0;
        counted.body.walk(&mut |stmt| stores += usize::from(stmt.target() == Some(array)));
        let Some(at) = counted.body.iter().position(|stmt| stmt.target() == Some(array)).filter(|_| stores == 1) else {
            return false;
        };
        let Stmt::Store(cell, value) = counted.body[at].clone() else { return false };
        let changed = changed(&counted.body);
        let is_previous = |load: &Access| age(load, &cell, counted) == Some(1);
        let mut previous = None;
        value.walk_unconditional(&mut |node| {
            if matches!(node, Expr::Load(load) if is_previous(load)) {
                previous = Some(node.clone());
            }
        });
        let moves = cell.subscripts.iter().any(|it| it.mentions(counted.counter));
        let is_plain =
            cell.site.checked == 0 && !cell.subscripts.iter().any(|it| it.reads(&|var| changed.contains(&var)));
        let Some(previous) = previous.filter(|_| moves && is_plain) else { return false };
        let mut older = Vec::new();
        counted.body.walk_exprs(&mut |node| match node {
            Expr::Load(load) if age(load, &cell, counted) > Some(0) => older.push(node),
            _ => {}
        });
        let mut in_value = 0;
        value.walk(&mut |node| in_value += usize::from(*node == previous));
        if older.len() > in_value {
            return false;
        }

        let scalar = vars.scalar(format!("{}_previous", vars[array].name), cell.ty);
        let first = previous.with_value(counted.counter, &counted.start);
        self.before.extend([
            Stmt::Declare(scalar),
            Stmt::Assign(scalar, counted.is_entered().select(first, Expr::int(cell.ty, 0))),
        ]);
        let mut update = [Stmt::Assign(scalar, value), Stmt::Store(cell, vars.read(scalar))];
        relocate(&mut update[..1], &|node| (*node == previous).then(|| vars.read(scalar)));
        self.counted.body.splice(at..=at, update);
        true
    }

    /// Keeps the elements that the last few iterations stored in scalars, wherever in the body they are read.
    pub(super) fn carry_window(
        &mut self,
        own: &[&Occurrence],
        dependences: &Dependences,
        context: &Context,
        vars: &mut Variables,
    ) -> Option<()> {
        let (counted, write) = (&self.counted, own.iter().find(|it| it.is_write)?);
        let (cell, changed) = (&write.access, changed(&counted.body));
        let is_plain = cell.subscripts.iter().any(|it| it.mentions(counted.counter))
            && !cell.subscripts.iter().any(|it| it.reads(&|var| changed.contains(&var)))
            && own.iter().all(|it| !it.is_write || (it.access == *cell && it.access.site.checked == 0));
        is_plain.then_some(())?;
        let waits = |load: &&&Occurrence| {
            let mut writes = own.iter().filter(|it| it.is_write);
            writes.any(|write| dependences.separate(load, write, Order::SecondIsEarlier).is_none())
        };
        let older = own.iter().filter(|it| age(&it.access, cell, counted) > Some(0));
        let length = older.filter(waits).filter_map(|it| age(&it.access, cell, counted)).max()?;

        let (name, header, present) = (vars[cell.array].name.clone(), counted.header(), Expr::Load(cell.clone()));
        let window: Vec<_> = (0..=length).map(|age| vars.scalar(format!("{name}_back{age}"), cell.ty)).collect();
        let mut body = counted.body.clone();
        relocate(&mut body, &|node| match node {
            Expr::Load(load) => Some(vars.read(*window.get(age(load, cell, &header)?)?)),
            _ => None,
        });
        after_each_write(&mut body, window[0], &[Stmt::Store(cell.clone(), vars.read(window[0]))]);
        body.extend(window.windows(2).rev().map(|pair| Stmt::Assign(pair[1], vars.read(pair[0]))));
        if exposed(&body).contains(&window[0]) {
            let (inside, mut sides) = (context.inside(counted), cell.subscripts.iter().zip(&vars[cell.array].extents));
            sides.all(|(it, extent)| inside.is_inside(&Poly::of(it), &Poly::of(extent))).then_some(())?;
            body.insert(0, Stmt::Assign(window[0], present));
        }
        body.insert(0, Stmt::Declare(window[0]));

        let mut before = Block::new();
        for (age, &scalar) in window.iter().enumerate().skip(1) {
            let earlier = Poly::of(&header.start) - Poly::of(&header.step) * (header.direction() * age as i128);
            let subscripts = cell.subscripts.iter().map(|it| Poly::of(it).with_value(header.counter, &earlier));
            let first = Access { subscripts: subscripts.map(|it| it.to_expr(Type::I64)).collect(), ..cell.clone() };
            // The first iterations may not read it. Whether a pointer reaches farther up, only its caller knows.
            let is_read =
                own.iter().any(|it| self::age(&it.access, cell, &header) >= Some(age) && is_sure(it, &header, context));
            let rises = Poly::of(&cell.subscripts[0]) - Poly::of(&first.subscripts[0]);
            let is_bounded =
                !matches!(vars[cell.array].extents[0], Expr::Length(_)) || context.inside(counted).implies(&rises);
            (is_read || is_bounded).then_some(())?;
            let exists =
                header.is_entered().and(if is_read { Expr::bool(true) } else { exists(&first, context, vars) });
            before.extend([
                Stmt::Declare(scalar),
                Stmt::Assign(scalar, exists.select(Expr::Load(first), Expr::int(cell.ty, 0))),
            ]);
        }
        spell_scalar_updates(&mut body, vars);
        self.before.extend(before);
        self.counted.body = body;
        Some(())
    }
}

/// How many iterations ago the loop stored the element that a load reads, if that is few.
fn age(load: &Access, cell: &Access, counted: &For) -> Option<usize> {
    (load.array == cell.array && load.site.checked == 0).then_some(())?;
    (0..=MOST_VARIABLES).find(|&age| {
        let then = Poly::of(&counted.counter_value()) - Poly::of(&counted.step) * (counted.direction() * age as i128);
        let same = |(own, stored): (&Expr, &Expr)| Poly::of(own) == Poly::of(stored).with_value(counted.counter, &then);
        load.subscripts.iter().zip(&cell.subscripts).all(same)
    })
}

/// Whether every iteration of the loop makes the access.
fn is_sure(occurrence: &Occurrence, counted: &For, outside: &Context) -> bool {
    let here = &occurrence.context;
    let is_outer = |condition| outside.conditions.contains(condition);
    here.is_exact
        && here.loops.last().is_some_and(|it| it.counter == counted.counter)
        && here.conditions.iter().all(is_outer)
}
