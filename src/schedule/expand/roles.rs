//! Which statements of a parallel loop's body deserve a band of their own, and when that pays.

use super::super::distribute::pieces;
use super::super::perfect::{can_lift, rectangular_chain};
use super::super::stepping::{MANY_ROWS, cells_per_step, may_carry, row_count};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes, may_fault, mentioned, read};
use crate::analysis::poly::{Poly, is_loop_over, trips};
use crate::analysis::verdict::{Accumulated, classify};
use crate::ir::{Block, Expr, For, Stmt, Storage, Type, VarId, Variables, Visit, rename};
use crate::nest::footprint::is_spilled;

/// A loop of at most this many iterations stays in a thread.
const SHORT: i128 = 16;
/// A product with fewer steps for each row than this is not worth a pass of its own.
const LEAST_PRODUCT: i32 = 96;
/// Nor are fewer steps than this in all worth a launch in each iteration of a loop.
const LEAST_LAUNCH: i32 = 1 << 17;
/// Nor is a histogram of fewer elements than this.
const LEAST_HISTOGRAM: i32 = 1024;
/// Nor is a step of a time loop that touches fewer elements of a row than this.
const LEAST_STEP: i32 = 1 << 12;
/// A step that touches this many gains nothing from staying in one block's cache.
const LONG_STEP: i32 = 1 << 16;
/// One that touches this many fills the device by itself, so a few rows do better in turn.
const FILLING_STEP: i32 = 1 << 21;

pub enum Role {
    Plain,
    /// Two loops over an operand that the rows share, with at most `size` steps. It `reduces` into the row's scalars.
    Product {
        size: Expr,
        reduces: bool,
    },
    /// It updates elements that other rows update too. It `is_free` if its loops can move outside the rows.
    Sum {
        is_free: bool,
    },
    /// One of several K loops of a product whose cells are the rows. Tiles hold one such loop.
    Term {
        steps: Expr,
    },
    /// A serial loop that is the same in every row. It moves outside them where that `pays`.
    Repeated {
        pays: Expr,
        /// Whether it does so because the rows are too few, and not for a product inside it.
        has_few_rows: bool,
    },
    /// A loop that scatters updates over a small array of the row's own, which only one thread could keep.
    Histogram {
        steps: Expr,
    },
    /// A nest of long loops, of which the outermost is parallel.
    Deep,
}

fn is_long(stmt: &Stmt) -> bool {
    is_loop_over(stmt, SHORT)
}

fn long_depth(stmt: &Stmt) -> usize {
    stmt.blocks().flatten().map(long_depth).max().unwrap_or(0) + usize::from(is_long(stmt))
}

/// A quick test that spares most nests the analysis.
pub fn may_gain(loops: &[For], body: &Block, vars: &Variables) -> bool {
    let private = declared(body);
    let is_shared_store = |stmt: &Stmt| {
        let Stmt::Store(cell, _) = stmt else { return false };
        let moves = |counted: &For| cell.subscripts.iter().any(|it| it.mentions(counted.counter));
        !private.contains(&cell.array) && vars[cell.array].is_array() && !loops.iter().all(moves)
    };
    let is_kept_by_row = |array: VarId| private.contains(&array) && !is_spilled(&vars[array]);
    let is_private_store = |stmt: &Stmt| matches!(stmt, Stmt::Store(cell, _) if is_kept_by_row(cell.array));
    let has_parts = body.len() > 1 || matches!(body[..], [Stmt::If(..)]) || body.iter().any(|it| long_depth(it) > 2);
    let has_steps = || body.iter().any(|it| matches!(it, Stmt::For(it) if long_loops(&it.body) > 0 && may_carry(it)));
    (has_parts && body.iter().any(|it| long_depth(it) > 1 || (it.loop_depth() > 0 && it.any(&is_shared_store))))
        || (loops.len() > 1 && long_loops(body) > 1)
        || has_steps()
        || (body.len() > 1 && body.iter().any(|it| long_depth(it) > 0 && it.any(&is_private_store)))
}

fn is_small_array(var: VarId, vars: &Variables) -> bool {
    vars[var].storage == Storage::Local && vars[var].is_array() && !is_spilled(&vars[var])
}

fn fills_small_array(counted: &For, vars: &Variables) -> bool {
    changed_outside(&counted.body).into_iter().any(|var| is_small_array(var, vars))
}

pub fn long_loops(block: &Block) -> usize {
    block.iter().filter(|it| long_depth(it) > 0).count()
}

/// The condition under which distribution pays. Each role comes with whether its piece has loops.
pub fn pays(roles: &[(&Role, bool)], spills: bool, holds_nests: bool, shares_sums: bool) -> Option<Expr> {
    let mut nests = roles.iter().filter(|(_, has_loops)| *has_loops).map(|(role, _)| role);
    if shares_sums && nests.clone().any(|it| matches!(it, Role::Sum { .. })) {
        return roles.iter().all(|(it, _)| !matches!(it, Role::Sum { is_free: false })).then(|| Expr::bool(true));
    }
    let own = |role: &&Role| match role {
        Role::Repeated { pays, .. } => Some(pays.clone()),
        Role::Histogram { steps } => Some(steps.clone().at_least(LEAST_HISTOGRAM)),
        Role::Term { steps } => Some(steps.clone().above(SHORT)),
        _ => None,
    };
    if let Some(pays) = nests.clone().find_map(own) {
        return Some(pays);
    }
    let sizes =
        nests.clone().filter_map(|it| if let Role::Product { size, .. } = it { Some(size.clone()) } else { None });
    match sizes.reduce(Expr::greatest) {
        // Such an array is in device memory either way.
        Some(size) => Some(Expr::bool(spills).or(size.at_least(LEAST_PRODUCT))),
        None if holds_nests => Some(Expr::bool(true)),
        None => (spills && nests.all(|it| matches!(it, Role::Deep))).then(|| Expr::bool(true)),
    }
}

pub struct Rows<'a> {
    pub loops: &'a [For],
    pub inside: &'a Context,
    pub accumulated: &'a [Accumulated],
    pub strict_fp: bool,
    /// Whether they are too few to fill the device.
    pub are_few: bool,
}

impl Rows<'_> {
    /// Also returns whether a product was cut off from what follows it in its own loop.
    pub fn with_roles(&self, body: Block, vars: &mut Variables) -> (Vec<(Role, Stmt)>, bool) {
        let (varying, private) = (changed(&body), declared(&body));
        if let Some(steps) = self.longest_term(&body, &varying) {
            let role =
                |stmt: &Stmt| if long_depth(stmt) > 0 { Role::Term { steps: steps.clone() } } else { Role::Plain };
            return (body.into_iter().map(|stmt| (role(&stmt), stmt)).collect(), false);
        }
        let (mut found, mut is_cut) = (Vec::new(), false);
        for stmt in body {
            let written = changed_outside(stmt.stmts());
            let counted = if let Stmt::For(counted) = &stmt { Some(&**counted) } else { None };
            let role = if self.accumulated.iter().any(|it| written.contains(&it.array)) {
                let mut others = varying.clone();
                stmt.walk(&mut |it| _ = it.target().filter(|_| it.is_loop()).map(|counter| others.remove(&counter)));
                let is_tied = |it: &Stmt| matches!(it, Stmt::For(it) if !self.is_fixed(it, &others));
                Role::Sum { is_free: written.is_disjoint(&private) && !stmt.any(&is_tied) }
            } else if let Some((counted, size)) =
                counted.and_then(|it| Some((it, self.product(it, &varying, &private)?)))
            {
                let independence = classify(counted, self.inside, vars, self.strict_fp).ok();
                let reduces =
                    independence.as_ref().is_some_and(|it| !it.carried.is_empty() && it.carried.scans.is_empty());
                let may_fuse = reduces && self.is_fixed(counted, &varying);
                let is_map = independence.is_some_and(|it| it.carried.is_empty());
                if let Some((front, back)) = (!is_map).then(|| self.cut(counted, !may_fuse, &varying, vars)).flatten() {
                    found
                        .extend(front.into_iter().map(|it| (Role::Product { size: size.clone(), reduces: false }, it)));
                    found.push((Role::Plain, back));
                    is_cut = true;
                    continue;
                }
                Role::Product { size, reduces }
            } else if let Stmt::If(_, then, _) = &stmt
                && let [Stmt::For(counted)] = &then[..]
                && let Some(size) = self.product(counted, &varying, &private)
            {
                Role::Product { size, reduces: false }
            } else if let Some(steps) = counted.and_then(|it| self.histogram(it, &varying, vars)) {
                Role::Histogram { steps }
            } else if long_depth(&stmt) > usize::from(!self.are_few) && counted.is_some_and(|it| self.is_wide(it, vars))
            {
                Role::Deep
            } else {
                counted.and_then(|it| self.repeated(it, &varying, vars)).unwrap_or(Role::Plain)
            };
            found.push((role, stmt));
        }
        // Beside a product, the passes over a row stay together.
        if found.iter().any(|(role, _)| matches!(role, Role::Product { .. } | Role::Sum { .. })) {
            let is_shallow = |stmt: &Stmt| !changed_outside(stmt.stmts()).iter().all(|&it| vars[it].is_array());
            for (role, _) in found.iter_mut().filter(|(role, stmt)| matches!(role, Role::Deep) && is_shallow(stmt)) {
                *role = Role::Plain;
            }
        }
        // Between deep nests, a single parallel loop gets a band too.
        if found.iter().all(|(role, _)| matches!(role, Role::Deep | Role::Histogram { .. } | Role::Plain))
            && found.iter().any(|it| !matches!(it.0, Role::Plain))
        {
            for (role, _) in
                found.iter_mut().filter(|(_, stmt)| matches!(stmt, Stmt::For(it) if self.is_wide(it, vars)))
            {
                *role = Role::Deep;
            }
        }
        (found, is_cut)
    }

    fn repeated(&self, counted: &For, varying: &VarSet, vars: &Variables) -> Option<Role> {
        (self.is_fixed(counted, varying) && escapes(&counted.body).is_empty() && can_lift(counted, self.inside))
            .then_some(())?;
        let rows = row_count(self.loops);
        let mut loops = counted.body.iter().filter_map(|it| if let Stmt::For(it) = it { Some(it) } else { None });
        if let Some(size) = loops.find_map(|inner| self.product(inner, varying, varying)) {
            let pays = size.clone().at_least(LEAST_PRODUCT).and((rows * size.least(1 << 24)).at_least(LEAST_LAUNCH));
            return Some(Role::Repeated { pays, has_few_rows: false });
        }
        let cells = cells_per_step(counted, self.inside, vars)?;
        let is_middling = cells.clone().at_least(LEAST_STEP).and(cells.clone().below(FILLING_STEP));
        let pays = rows.below(MANY_ROWS).select(is_middling, cells.at_least(LONG_STEP));
        Some(Role::Repeated { pays, has_few_rows: true })
    }

    fn histogram(&self, counted: &For, varying: &VarSet, vars: &Variables) -> Option<Expr> {
        fills_small_array(counted, vars).then_some(())?;
        let mut loops = rectangular_chain(counted).0;
        loops.truncate(loops.iter().take_while(|it| self.is_fixed(it, varying)).count());
        let steps = Some(row_count(&loops))
            .filter(|it| !may_fault(it) && it.as_int().is_none_or(|it| it >= LEAST_HISTOGRAM.into()))?;
        let found = classify(counted, self.inside, vars, self.strict_fp).ok()?;
        found.accumulated.iter().any(|it| it.is_scattered && is_small_array(it.array, vars)).then_some(steps)
    }

    /// If the body has several long loops that only sum, the steps of one whose operands rows and columns share.
    fn longest_term(&self, body: &Block, varying: &VarSet) -> Option<Expr> {
        let (last, others) = self.loops.split_last().filter(|(_, others)| !others.is_empty())?;
        let terms: Vec<_> = body.iter().filter(|it| long_depth(it) > 0).collect();
        let is_term = |stmt: &&Stmt| {
            let counters = declared(stmt.stmts());
            let spreads = |it: &Stmt| matches!(it, Stmt::Store(cell, _) if cell.subscripts.iter().any(|it| it.reads(&|var| counters.contains(&var))));
            matches!(stmt, Stmt::For(it) if self.is_fixed(it, varying)) && !stmt.any(&spreads)
        };
        (terms.len() > 1 && terms.iter().all(is_term) && self.accumulated.is_empty()).then_some(())?;
        let steps = |stmt: &&Stmt| {
            let Stmt::For(counted) = stmt else { return None };
            let mut loads = Vec::new();
            stmt.walk_exprs(&mut |node| loads.extend(matches!(node, Expr::Load(_)).then_some(node)));
            loads.retain(|load| load.mentions(counted.counter) && !load.operands().any(Expr::has_load));
            let moves_alone =
                |own: &For, other: &For| loads.iter().any(|it| it.mentions(own.counter) && !it.mentions(other.counter));
            let is_product = others.iter().any(|row| moves_alone(row, last) && moves_alone(last, row));
            let loops = rectangular_chain(counted).0;
            let loops: Vec<_> = loops.into_iter().filter(|it| self.is_fixed(it, varying)).collect();
            Some(row_count(&loops)).filter(|steps| is_product && !may_fault(steps))
        };
        terms.iter().filter_map(steps).reduce(Expr::greatest)
    }

    /// Whether the loop is the same in every row.
    fn is_fixed(&self, counted: &For, varying: &VarSet) -> bool {
        let moves = |var| varying.contains(&var) || self.loops.iter().any(|it| it.counter == var);
        !counted.header_reads(&moves) && !counted.start.has_load() && !counted.limit.has_load()
    }

    /// Whether the loop is not serial, and fills no array that fits in registers.
    fn is_wide(&self, counted: &For, vars: &Variables) -> bool {
        !fills_small_array(counted, vars) && classify(counted, self.inside, vars, self.strict_fp).is_ok()
    }

    /// How many steps a row's product has at most, if the nest is one.
    fn product(&self, outer: &For, varying: &VarSet, private: &VarSet) -> Option<Expr> {
        let mut found = None;
        outer.body.walk(&mut |stmt| {
            let Stmt::For(inner) = stmt else { return };
            let mut loads = Vec::new();
            inner.body.walk_exprs(&mut |node| loads.extend(matches!(node, Expr::Load(_)).then_some(node)));
            loads.retain(|load| !load.operands().any(Expr::has_load));
            let moved_by = |load: &Expr| [outer, inner].iter().filter(|it| load.mentions(it.counter)).count();
            let is_shared = |load: &Expr, row: &For| {
                moved_by(load) == 2
                    && !load.mentions(row.counter)
                    && load.variable().is_some_and(|it| !varying.contains(&it))
            };
            let is_own = |load: &Expr, row: &For| {
                moved_by(load) == 1
                    && (load.mentions(row.counter) || load.variable().is_some_and(|it| private.contains(&it)))
            };
            let reuses =
                |row: &For| loads.iter().any(|it| is_shared(it, row)) && loads.iter().any(|it| is_own(it, row));
            if is_long(stmt) && self.loops.iter().any(reuses) {
                found = found.or(Some(&**inner));
            }
        });
        let (inner, context) = (found?, self.inside.inside(outer));
        let longest = |counted: &For| {
            let bound = context.greatest(&Poly::span(counted), self.inside.loops.len() - self.loops.len())?.bound;
            (!bound.reads(&|var| varying.contains(&var)) && !bound.atoms().any(Expr::has_load))
                .then(|| bound.to_expr(Type::I64).greatest(0).least(1 << 20))
        };
        Some(longest(outer)? * longest(inner)?)
    }

    /// The loop as one that only computes the product, with what that needs declared, and one for the rest.
    ///
    /// A result passes through the element that it is stored in anyway, or else through a new array if it `may_add` one.
    fn cut(&self, counted: &For, may_add: bool, varying: &VarSet, vars: &mut Variables) -> Option<(Block, Stmt)> {
        let (mut body, carried) = (counted.body.clone(), changed_outside(&counted.body));
        let after = body.iter().position(|stmt| long_depth(stmt) > 0)? + 1;
        let is_free = |stmt: &&Stmt| {
            let sets_scalar = changed(stmt.stmts()).iter().any(|it| carried.contains(it) && !vars[*it].is_array());
            !stmt.any(&Stmt::is_loop) && read(stmt.stmts()).is_disjoint(&carried) && !sets_scalar
        };
        let mut at = after + body[after..].iter().take_while(is_free).count();
        // A store may pass the updates of scalars that it has nothing to do with.
        let passable = body[at..].iter().take_while(|it| matches!(it, Stmt::Assign(_, value) if !value.has_load()));
        let store = at + passable.count();
        if body
            .get(store)
            .filter(is_free)
            .is_some_and(|it| matches!(it, Stmt::Store(..)) && read(it.stmts()).is_disjoint(&changed(&body[at..store])))
        {
            body[at..=store].rotate_right(1);
            at += 1;
        }
        at -= body[after..at].iter().rev().take_while(|it| matches!(it, Stmt::Declare(_))).count();
        let (mut back, mut declarations) = (body.split_off(at), Block::new());
        for var in &declared(&body) & &mentioned(&back) {
            (!vars[var].is_array()).then_some(())?;
            let value = vars.read(var);
            let home = match body.last() {
                Some(Stmt::Store(cell, stored))
                    if *stored == value
                        && !cell
                            .subscripts
                            .iter()
                            .any(|it| it.reads(&|read| read != counted.counter && varying.contains(&read))) =>
                {
                    cell.clone()
                }
                _ => {
                    (may_add && self.is_fixed(counted, varying) && counted.step.as_int() == Some(1)).then_some(())?;
                    let (name, ty) = (vars[var].name.clone(), vars[var].ty);
                    let array = vars.array(name, ty, vec![trips(counted, Type::I64)], Storage::Local);
                    let number = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
                    let cell = vars.element(array, vec![number.to_expr(Type::I64)]);
                    declarations.push(Stmt::Declare(array));
                    body.push(Stmt::Store(cell.clone(), value));
                    cell
                }
            };
            let own = vars.add(vars[var].clone());
            rename(&mut back, &|other| if other == var { own } else { other });
            back.splice(..0, [Stmt::Declare(own), Stmt::Assign(own, Expr::Load(home))]);
        }
        let (at, whole) = (body.len(), counted.around([body, back].concat()));
        let (halves, guards) =
            pieces(&whole, self.inside, vars, &|front, rest| front.len() == at && at + rest.len() == whole.body.len());
        let [front, back] = <[For; 2]>::try_from(halves).ok().filter(|_| guards.is_empty())?;
        declarations.push(front.into());
        Some((declarations, back.into()))
    }
}
