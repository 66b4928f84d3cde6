//! Lays the statements of a loop out as the cells of a table, with a row for each iteration.
//!
//! An inner loop's iteration goes to the column of its counter. Other statements go just before or after a loop.

use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Guard, Order};
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes, may_fault, mentioned};
use crate::analysis::poly::{Poly, may_exceed};
use crate::analysis::survey::{Occurrence, survey};
use crate::analysis::verdict::{merge_guards, separate_all};
use crate::ir::{Access, Block, Expr, For, Stmt, Type, VarId, Variables, Visit, relocate};
use crate::nest::footprint::is_spilled;

/// A loop of at most this many iterations stays inside a cell.
const SHORT: i128 = 16;
const MOST_PARTS: usize = 8;

pub fn is_long(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For(counted) if may_exceed(counted, SHORT))
}

pub fn has_unit_step(counted: &For) -> bool {
    counted.step.as_int() == Some(1) && counted.start.ty() != Type::U64
}

/// How many iterations precede the present one, in a loop with a step of 1.
pub fn place(counted: &For) -> Poly {
    (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction()
}

pub struct Table {
    pub rows: For,
    pub columns: For,
    pub row_scalars: Vec<VarId>,
    pub cell: Block,
    /// Whether the columns keep the statements of a row in their order.
    pub is_in_order: bool,
    /// The first and the last column of each part of a row.
    pub ends: Vec<Poly>,
    pub guards: Vec<Guard>,
}

#[derive(Clone, Copy)]
pub struct Lag {
    /// How far a loop runs behind the one before it, if they overlap.
    pub columns: i128,
    /// Whether the statements between two loops go before the second, rather than after the first.
    pub leads_next: bool,
}

/// A loop, or the statements between two.
struct Part {
    /// Its first and last column, times the direction of the columns. It is empty where they cross.
    ends: [Poly; 2],
    /// A loop's counter, and how far the column is ahead of it.
    counter: Option<(Expr, i128)>,
    body: Block,
}

impl Table {
    /// `context` is that outside the rows, and the columns' bounds are free of its counters from `depth` inwards.
    pub fn of(rows: &For, context: &Context, depth: usize, lag: Lag, vars: &mut Variables) -> Option<Self> {
        let loops: Vec<_> = rows.body.iter().filter(|it| is_long(it)).filter_map(as_loop).collect();
        let (first, varying, inside) = (*loops.first()?, changed(&rows.body), context.inside(rows));
        let is_fixed = |it: &Expr| !it.has_load() && !may_fault(it) && !it.reads(&|var| varying.contains(&var));
        let is_plain = |it: &&For| {
            has_unit_step(it) && it.descending == first.descending && is_fixed(&it.start) && is_fixed(&it.limit)
        };
        let stays = |stmt: &Stmt| escapes(stmt.stmts()).is_empty();
        let spills = declared(&rows.body).iter().any(|&var| is_spilled(&vars[var]));
        (has_unit_step(rows) && loops.iter().all(is_plain) && rows.body.iter().all(stays) && !spills).then_some(())?;

        let (mut parts, bounds) = parts(&rows.body, &loops, lag, &inside);
        (parts.len() <= MOST_PARTS).then_some(())?;
        let mut row_scalars = Vec::new();
        for var in rows.body.iter().filter_map(Stmt::declares) {
            let mut users = parts.iter_mut().filter(|part| mentioned(&part.body).contains(&var));
            match (users.next(), users.next()) {
                (Some(only), None) if only.counter.is_none() => only.body.insert(0, Stmt::Declare(var)),
                (None, _) => {}
                _ if vars[var].is_array() => return None,
                _ => row_scalars.push(var),
            }
        }

        let columns = columns(first, &bounds, &inside, depth, vars)?;
        let (column, within) = (Poly::of(&columns.counter_value()) * first.direction(), inside.inside(&columns));
        parts.iter_mut().for_each(|part| part.count_by(&columns));
        name_by_column(&mut parts, rows, &columns);
        let blocks: Vec<_> = parts.iter().map(|part| part.confined(&column, &within)).collect();
        let (cell, ends) = (blocks.concat(), bounds.into_iter().flatten().map(|it| it * first.direction()).collect());
        let mut table =
            Self { rows: rows.header(), columns, row_scalars, cell, is_in_order: true, ends, guards: Vec::new() };
        for (later, earlier) in (0..parts.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier))) {
            if !inside.implies(&(parts[later].ends[0].clone() - parts[earlier].ends[1].clone())) {
                table.may_interleave([&blocks[earlier], &blocks[later]], &inside, vars)?;
            }
        }
        Some(table)
    }

    /// Whether nothing in a column of the later part has to wait for a farther column of the earlier one.
    fn may_interleave(&mut self, [earlier, later]: [&Block; 2], inside: &Context, vars: &Variables) -> Option<()> {
        let disturbs =
            |a: &Block, b: &Block| (&changed_outside(a) & &mentioned(b)).iter().any(|&it| !vars[it].is_array());
        (!disturbs(earlier, later) && !disturbs(later, earlier)).then_some(())?;
        let (columns, written) = (self.columns.around(self.cell.clone()), changed_outside(&self.cell));
        let [earlier, later] = [earlier, later].map(|it| accesses(it, &inside.inside(&columns), &written));
        let [earlier, later] = [&earlier, &later].map(Vec::from_iter);
        let guards =
            separate_all(&Dependences::new(&columns, inside), &earlier, &later, Order::SecondIsEarlier).ok()?;
        merge_guards(&mut self.guards, guards);
        self.is_in_order = false;
        Some(())
    }

    /// The two loops around the cell.
    pub fn nest(&self) -> For {
        let declarations = self.row_scalars.iter().map(|&var| Stmt::Declare(var));
        self.rows.around(declarations.chain([self.columns.around(self.cell.clone()).into()]).collect())
    }

    pub fn step(&self, skew: i128) -> Poly {
        place(&self.rows) * skew + place(&self.columns)
    }
}

pub fn accesses(stmts: &[Stmt], context: &Context, arrays: &VarSet) -> Vec<Occurrence> {
    survey(stmts, context, &|access| arrays.contains(&access.array))
}

pub fn as_loop(stmt: &Stmt) -> Option<&For> {
    if let Stmt::For(counted) = stmt { Some(counted) } else { None }
}

/// The parts of a row without its declarations, and ranges that together cover them.
fn parts(body: &Block, loops: &[&For], lag: Lag, inside: &Context) -> (Vec<Part>, Vec<[Poly; 2]>) {
    let start = |counted: &For| Poly::of(&counted.start) * counted.direction();
    let (mut parts, mut bounds) = (Vec::<Part>::new(), Vec::new());
    // Where loose statements go: the greater of these.
    let mut beside = vec![start(loops[0]) - 1];
    let (mut behind, mut previous_last) = (0, None::<Poly>);
    for (at, stmt) in body.iter().enumerate().filter(|(_, it)| !matches!(it, Stmt::Declare(_))) {
        let next = body[at..].iter().filter(|it| is_long(it)).find_map(as_loop);
        if let Some(next) = next.filter(|_| lag.leads_next && previous_last.is_some()) {
            beside = vec![start(next) + behind + lag.columns - 1];
        }
        match (as_loop(stmt).filter(|_| is_long(stmt)), parts.last_mut()) {
            (Some(counted), _) => {
                if previous_last.as_ref().is_some_and(|last| !inside.implies(&(start(counted) + behind - last.clone())))
                {
                    behind += lag.columns;
                }
                let (first, span) = (start(counted) + behind, Poly::span(counted));
                let ends = [first.clone(), first.clone() + span.clone() - 1];
                beside = [first.clone() + span.clone()]
                    .into_iter()
                    .chain((!inside.implies(&span)).then_some(first))
                    .collect();
                previous_last = Some(ends[1].clone());
                bounds.push(ends.clone());
                parts.push(Part { ends, counter: Some((counted.counter_value(), behind)), body: counted.body.clone() });
            }
            (None, Some(Part { counter: None, body, .. })) => body.push(stmt.clone()),
            (None, _) => {
                bounds.extend(beside.iter().map(|it| [it.clone(), it.clone()]));
                let column = greatest_of(&beside);
                parts.push(Part { ends: [column.clone(), column], counter: None, body: vec![stmt.clone()] });
            }
        }
    }
    (parts, bounds)
}

fn greatest_of(polys: &[Poly]) -> Poly {
    match polys {
        [only] => only.clone(),
        _ => Poly::of(&polys.iter().map(|it| it.to_expr(Type::I64)).reduce(Expr::greatest).expect("there is one")),
    }
}

/// The greatest value that any of the polynomials takes in the loops from `depth` inwards.
pub fn hull(polys: impl Iterator<Item = Poly>, inside: &Context, depth: usize) -> Option<Poly> {
    let mut kept: Vec<Poly> = Vec::new();
    for poly in polys {
        let bound = inside.greatest(&poly, depth)?.bound;
        let covers = |a: &Poly, b: &Poly| (a.clone() - b.clone()).as_constant().is_some_and(|it| it >= 0);
        if !kept.iter().any(|known| covers(known, &bound)) {
            kept.retain(|known| !covers(&bound, known));
            kept.push(bound);
        }
    }
    let is_counter = |var| inside.loops[depth..].iter().any(|it| it.counter == var);
    Some(greatest_of(&kept)).filter(|it| !it.reads(&is_counter) && !it.atoms().any(Expr::has_load))
}

/// A loop over the columns of all rows.
fn columns(like: &For, bounds: &[[Poly; 2]], inside: &Context, depth: usize, vars: &mut Variables) -> Option<For> {
    let first = hull(bounds.iter().map(|[first, _]| -first.clone()), inside, depth)? * -like.direction();
    let last = hull(bounds.iter().map(|[_, last]| last.clone()), inside, depth)? * like.direction();
    let is_own = |end: &Poly, own: Poly| like.start.ty() == Type::I32 && *end == own;
    let own_last = Poly::of(&like.start) + (Poly::span(like) - 1) * like.direction();
    let is_narrow = [(&first, Poly::of(&like.start)), (&last, own_last)]
        .into_iter()
        .all(|(end, own)| is_own(end, own) || inside.fits(end, Type::I32));
    let ty = if is_narrow { Type::I32 } else { Type::I64 };
    let counter = vars.scalar(vars[like.counter].name.clone(), ty);
    let (start, limit) = (first.to_expr(Type::I64).cast(ty), last.to_expr(Type::I64));
    let start = if Poly::of(&start) == first { start } else { first.to_expr(Type::I64).fitting(ty) };
    Some(For { counter, start, limit, inclusive: true, ..like.header() })
}

impl Part {
    fn count_by(&mut self, columns: &For) {
        let Some((own, behind)) = &self.counter else { return };
        let value = (columns.counter_value() - behind * columns.direction()).fitting(own.ty());
        self.body.rewrite_exprs(&mut |node| {
            if node == own {
                *node = value.clone();
            }
        });
    }

    fn confined(&self, column: &Poly, within: &Context) -> Block {
        let sides = [column.clone() - self.ends[0].clone(), self.ends[1].clone() - column.clone()];
        let tests = sides.iter().filter(|side| !within.implies(side)).map(narrow_test);
        Stmt::when(Expr::all(tests), self.body.clone())
    }
}

/// `poly >= 0`, in 32 bits where it only compares two `int`s.
fn narrow_test(poly: &Poly) -> Expr {
    let is_plain = poly.atoms().all(|it| it.ty() == Type::I32)
        && poly.terms().all(|(it, by)| it.is_empty() || (it.len() == 1 && by.abs() == 1));
    let sides = [1, -1].map(|sign| poly.terms().filter(|(it, by)| !it.is_empty() && *by == sign).count());
    let is_small = match sides {
        [1, 1] => matches!(poly.constant_term(), -1 | 0),
        [1, 0] => (-1 << 30..=0).contains(&poly.constant_term()),
        [0, 1] => (0..1 << 30).contains(&poly.constant_term()),
        _ => false,
    };
    poly.not_negative(if is_plain && is_small { Type::I32 } else { Type::I64 })
}

/// Writes the accesses of loose statements like those of the loops, so that `H[i][0]` in column 0 is `H[i][j]`.
fn name_by_column(parts: &mut [Part], rows: &For, columns: &For) {
    let (mut models, mut loads) = (Vec::new(), Vec::new());
    for part in parts.iter().filter(|it| it.counter.is_some()) {
        part.body
            .walk(&mut |stmt| models.extend(if let Stmt::Store(cell, _) = stmt { Some(cell.clone()) } else { None }));
        part.body
            .walk_exprs(&mut |node| loads.extend(if let Expr::Load(load) = node { Some(load.clone()) } else { None }));
    }
    let varying: VarSet = parts.iter().flat_map(|part| changed(&part.body)).collect();
    let is_affine = |it: &Access| {
        it.site.checked == 0 && !it.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)))
    };
    models.extend(loads);
    models.retain(|it| is_affine(it) && it.subscripts.iter().any(|it| it.mentions(columns.counter)));
    let [row, column] = [rows, columns].map(|it| Poly::of(&it.counter_value()));
    for part in parts.iter_mut().filter(|it| it.counter.is_none()) {
        let place = part.ends[0].clone() * columns.direction();
        relocate(&mut part.body, &|node| {
            let Expr::Load(access) = node else { return None };
            let mut shifts = [0, -1, 1].into_iter().flat_map(|down| [0, -1, 1].map(|right| (down, right)));
            let model = models.iter().find(|it| it.array == access.array && is_affine(access))?;
            let moved = shifts.find_map(|(down, right)| {
                let shifted = |it: &Expr| {
                    Poly::of(it)
                        .with_value(rows.counter, &(row.clone() + down))
                        .with_value(columns.counter, &(column.clone() + right))
                };
                let moved: Vec<_> = model.subscripts.iter().map(shifted).collect();
                let is_same = |(it, own): (&Poly, &Expr)| it.with_value(columns.counter, &place) == Poly::of(own);
                moved.iter().zip(&access.subscripts).all(is_same).then_some(moved)
            })?;
            Some(Expr::Load(Access {
                subscripts: moved.iter().map(|it| it.to_expr(Type::I64)).collect(),
                ..access.clone()
            }))
        });
    }
}
