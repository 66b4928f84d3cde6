//! Frees a double loop whose cells all read one row and one column of what it writes, as Floyd and Warshall's does.
//!
//! A first loop works out what the cells of that cross hold before and after their own iterations. Each iteration then
//! reads the one that it would have seen. That takes two launches, where splitting both ranges would take nine.

use super::nest::Nest;
use super::split::pivots;
use super::{Enabler, Freedom, Place};
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes};
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Access, Block, Expr, For, Stmt, Storage, Type, Unroll, VarId, Variables, Visit, relocate, rename};
use crate::nest::footprint::sure_traffic;
use std::collections::BTreeMap;

/// For each loop, whether a load takes the cell at its pivot.
type Kind = [bool; 2];
const OWN: Kind = [false; 2];

struct Cross<'a> {
    nest: &'a Nest,
    pivots: [Poly; 2],
    /// The one element of each array that an iteration stores to.
    cells: BTreeMap<VarId, Access>,
}

/// For an array and a loop, what the cells of the cross along that loop hold before and after their iterations.
type Copies = BTreeMap<(VarId, usize), [VarId; 2]>;
/// What an array's cell holds before and after its iteration.
type Values = BTreeMap<VarId, [Expr; 2]>;

pub fn read_from_copies(enabler: &mut Enabler, nest: &Nest, place: &Place) -> Option<Block> {
    let [rows, columns] = &nest.loops[..] else { return None };
    let is_plain = |it: &For| it.step.as_int() == Some(1) && it.start.ty() != Type::U64;
    let counts = [rows, columns].map(|it| trips(it, Type::I64));
    let is_simple = !nest.body.any(&Stmt::is_loop) && escapes(&nest.body).is_empty();
    (is_simple
        && is_plain(rows)
        && is_plain(columns)
        && !place.is_spread
        && counts.iter().all(|it| place.context.is_given(it)))
    .then_some(())?;
    let cross = Cross::of(nest, place, enabler.vars)?;

    let vars = &mut *enabler.vars;
    let mut copies = Copies::new();
    for (&array, axis) in cross.cells.keys().flat_map(|array| [(array, 0), (array, 1)]) {
        let names = ["before", "after"].map(|side| format!("{}_{}_{side}", vars[array].name, ["column", "row"][axis]));
        let ty = vars[array].ty;
        copies
            .insert((array, axis), names.map(|name| vars.array(name, ty, vec![counts[axis].clone()], Storage::Local)));
    }
    let body = cross.reading(&copies, vars);
    let (first, main) = (cross.copying(&counts, &copies, vars), nest.around(body));
    (enabler.proposed_nest(&main, &place.context) == Freedom::Free).then_some(())?;
    enabler.scratch.extend(copies.into_values().flatten().map(Stmt::Declare));
    Some([Stmt::when(rows.is_entered().and(columns.is_entered()), vec![first]), main.to_block()].concat())
}

impl<'a> Cross<'a> {
    fn of(nest: &'a Nest, place: &Place, vars: &Variables) -> Option<Self> {
        let (written, varying, inside) =
            (changed_outside(&nest.body), changed(&nest.body), nest.context_inside(&place.context));
        let mut stores = Vec::new();
        nest.body.walk(&mut |stmt| stores.extend(if let Stmt::Store(cell, _) = stmt { Some(cell) } else { None }));
        let cells: BTreeMap<_, _> = stores.iter().map(|&cell| (cell.array, cell.clone())).collect();
        let sure = sure_traffic(&nest.body, vars);
        let exists = |cell: &Access| {
            let mut sides = cell.subscripts.iter().zip(&vars[cell.array].extents);
            sure.iter().any(|it| it.access == *cell)
                || sides.all(|(it, extent)| inside.is_inside(&Poly::of(it), &Poly::of(extent)))
        };
        let is_own = |cell: &&Access| {
            let moves = cell.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)));
            cells[&cell.array] == **cell && cell.site.checked == 0 && !moves && exists(cell)
        };
        (cells.keys().copied().collect::<VarSet>() == written && stores.iter().all(is_own)).then_some(())?;

        let candidates = |(counted, outside): &(For, _)| {
            let is_in_range = |pivot: &Poly| {
                let moved = (pivot.clone() - Poly::of(&counted.start)) * counted.direction();
                let is_fixed = !nest.loops.iter().any(|it| pivot.mentions(it.counter));
                is_fixed && inside.implies(&moved) && inside.implies(&(Poly::span(counted) - 1 - moved))
            };
            pivots(counted, outside).into_iter().filter(is_in_range).collect::<Vec<_>>()
        };
        let [rows, columns] = &nest.levels(&place.context).iter().map(candidates).collect::<Vec<_>>()[..] else {
            return None;
        };
        let pairs = rows.iter().flat_map(|row| columns.iter().map(move |column| [row.clone(), column.clone()]));
        pairs.map(|pivots| Self { nest, pivots, cells: cells.clone() }).find(Self::covers_loads)
    }

    /// Whether each load of a written array takes the own cell, or a cell of the cross before the own one is stored.
    fn covers_loads(&self) -> bool {
        let (mut stored, mut is_covered) = (VarSet::new(), true);
        self.nest.body.walk(&mut |stmt| {
            for expr in stmt.exprs() {
                expr.walk(&mut |node| {
                    if let Some(array) = node.variable().filter(|it| self.cells.contains_key(it)) {
                        is_covered &= self.kind(node).is_some_and(|(_, kind)| kind == OWN || !stored.contains(&array));
                    }
                });
            }
            stored.extend(stmt.target());
        });
        is_covered
    }

    fn kind(&self, node: &Expr) -> Option<(VarId, Kind)> {
        let Expr::Load(load) = node else { return None };
        let cell = self.cells.get(&load.array).filter(|_| load.site.checked == 0)?;
        let matches = |kind: &Kind| {
            let moved = |own: &Expr| {
                let axes = (0..2).filter(|&axis| kind[axis]);
                axes.fold(Poly::of(own), |poly, axis| {
                    poly.with_value(self.nest.loops[axis].counter, &self.pivots[axis])
                })
            };
            cell.subscripts.iter().zip(&load.subscripts).all(|(own, it)| moved(own) == Poly::of(it))
        };
        Some((load.array, [OWN, [false, true], [true, false], [true; 2]].into_iter().find(matches)?))
    }

    /// Whether this value of a loop's counter comes after its pivot.
    fn is_past(&self, axis: usize, value: &Expr) -> Expr {
        let pivot = self.pivot(axis);
        if self.nest.loops[axis].descending { value.clone().below(pivot) } else { value.clone().above(pivot) }
    }

    fn pivot(&self, axis: usize) -> Expr {
        self.pivots[axis].to_expr(Type::I64).fitting(self.nest.loops[axis].start.ty())
    }

    /// The body with the cross taken from the copies. It loads both values and then chooses, so that vectors can load them.
    fn reading(&self, copies: &Copies, vars: &mut Variables) -> Block {
        let (mut taken, mut body) = (BTreeMap::new(), Block::new());
        self.nest.body.walk_exprs(&mut |node| {
            taken.extend(self.kind(node).filter(|it| it.1 != OWN).map(|it| (it, node.clone())))
        });
        let ([rows, columns], positions) = ([0, 1].map(|axis| &self.nest.loops[axis]), self.nest.positions());
        let [is_below, is_right] = [0, 1].map(|axis| self.is_past(axis, &self.nest.loops[axis].counter_value()));
        for (&(array, kind), seen) in &mut taken {
            let (axis, at, is_past) = match kind {
                [false, _] => (0, positions[0].clone(), is_right.clone()),
                [_, false] => (1, positions[1].clone(), is_below.clone()),
                _ => {
                    let at = (self.pivots[1].clone() - Poly::of(&columns.start)) * columns.direction();
                    (
                        1,
                        at.to_expr(Type::I64),
                        is_below.clone().or(rows.counter_value().equals(self.pivot(0)).and(&is_right)),
                    )
                }
            };
            let [before, after] = copies[&(array, axis)].map(|copy| {
                let scalar = vars.scalar(format!("{}_value", vars[copy].name), vars[copy].ty);
                body.extend([
                    Stmt::Declare(scalar),
                    Stmt::Assign(scalar, Expr::Load(vars.element(copy, vec![at.clone()]))),
                ]);
                vars.read(scalar)
            });
            *seen = is_past.select(after, before);
        }
        body.extend(self.nest.body.clone());
        relocate(&mut body, &|node| taken.get(&self.kind(node)?).cloned());
        body
    }

    /// The loop that fills the copies, with a cell of the column and one of the row in each iteration.
    fn copying(&self, counts: &[Expr; 2], copies: &Copies, vars: &mut Variables) -> Stmt {
        let counter = vars.scalar("along", Type::I64);
        let (along, mut body, count) = (vars.read(counter), Block::new(), counts[0].clone().greatest(&counts[1]));
        let corner = self.rehearse([self.pivot(0), self.pivot(1)], &|_, _| None, &mut body, vars);
        for axis in 0..2 {
            let (mut counters, mut block) = ([self.pivot(0), self.pivot(1)], Block::new());
            counters[axis] = self.nest.loops[axis].counter_after(along.clone());
            let is_past = self.is_past(axis, &counters[axis]);
            let seen = |array, kind: Kind| {
                let [before, after] = corner[&array].clone();
                kind[axis].then(|| is_past.clone().select(after, before))
            };
            for (array, values) in self.rehearse(counters, &seen, &mut block, vars) {
                let elements = copies[&(array, axis)].map(|copy| vars.element(copy, vec![along.clone()]));
                block.extend(elements.into_iter().zip(values).map(|(element, value)| Stmt::Store(element, value)));
            }
            body.extend(Stmt::when(
                if count == counts[axis] { Expr::bool(true) } else { along.clone().below(&counts[axis]) },
                block,
            ));
        }
        let Stmt::For(mut copying) =
            Stmt::counted(counter, [Expr::int(Type::I64, 0), count, Expr::i32(1)], Unroll::By(1), body)
        else {
            unreachable!("it is a loop")
        };
        copying.source = self.nest.loops[0].source;
        Stmt::For(copying)
    }

    /// Runs one iteration on scalars. `seen` gives what it loads from the cells of other iterations.
    fn rehearse(
        &self,
        counters: [Expr; 2],
        seen: &dyn Fn(VarId, Kind) -> Option<Expr>,
        block: &mut Block,
        vars: &mut Variables,
    ) -> Values {
        let (mut values, mut body, mut start) = (Values::new(), self.nest.body.clone(), Block::new());
        for (&array, cell) in &self.cells {
            let [old, new] = ["old", "new"].map(|role| vars.scalar(format!("{}_{role}", vars[array].name), cell.ty));
            start.extend([Stmt::Declare(old), Stmt::Assign(old, Expr::Load(cell.clone()))]);
            start.extend([Stmt::Declare(new), Stmt::Assign(new, vars.read(old))]);
            values.insert(array, [vars.read(old), vars.read(new)]);
        }
        relocate(&mut body, &|node| {
            let (array, kind) = self.kind(node)?;
            seen(array, kind).or(Some(values[&array][1].clone()))
        });
        let private: BTreeMap<_, _> =
            declared(&body).into_iter().map(|var| (var, vars.add(vars[var].clone()))).collect();
        rename(&mut body, &|var| private.get(&var).copied().unwrap_or(var));
        start.extend(body);
        start.rewrite_exprs(&mut |node| {
            if let Some(axis) = self.nest.loops.iter().position(|it| *node == it.counter_value()) {
                *node = counters[axis].clone();
            }
        });
        block.extend(start);
        values
    }
}
