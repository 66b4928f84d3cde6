//! Finds the bands whose iterations share operands along rows and columns, as those of a matrix product do.

use super::k_loop::{take_prepared, widened};
use super::sizes::size_of;
use crate::analysis::carried::Reduction;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, declared, escapes, may_fault, mentioned};
use crate::analysis::poly::{Poly, constant_trips, is_loop_over};
use crate::ir::{Access, BinaryOp, Block, Expr, For, Stmt, Type, VarId, Variables, Visit};
use crate::nest::footprint::{Traffic, distinct, is_spilled, sure_traffic, traffic};
use crate::nest::{Band, Work, in_order};
use crate::schedule::{rectangular_chain, unroll_short_loops};

/// A band whose iterations each run the same inner loops over operands that they share with a row or a column of
/// other iterations.
pub struct Product {
    /// The band, rearranged so that iterations outside the region run the inner loops too, to no effect.
    pub band: Band,
    /// Comparisons of the band's counters, such as the `j <= i` of a triangle.
    pub region: Expr,
    /// The loops that move no operand of `along_columns`.
    pub rows: Vec<For>,
    /// The loops that move no operand of `along_rows`.
    pub columns: Vec<For>,
    /// The other loops of the band.
    pub batch: Vec<For>,
    pub prologue: Block,
    /// The inner loops, which together are the K loop.
    pub k_loops: Vec<For>,
    /// The test around the step, where the K loop has been widened from bounds that the band's counters move.
    pub k_test: Expr,
    /// About how many steps a tile runs, as a `Size`.
    pub usual_steps: Expr,
    pub step: Block,
    /// Costly expressions of one operand, which stands for them in the step. They are computed as it is staged.
    pub prepared: Vec<(Access, Expr)>,
    pub epilogue: Block,
    pub along_rows: Vec<Traffic>,
    pub along_columns: Vec<Traffic>,
    /// The operands that may lie outside their array where the program does not read them.
    pub stray: Vec<Access>,
    /// The conditions in the step that are the same along a whole row, then those along a whole column.
    pub masks: [Vec<Expr>; 2],
}

impl Product {
    /// Whether an operand of the rows (0) or the columns (1) lies in memory along the inner loops.
    pub fn is_along_k(&self, side: usize, load: &Traffic) -> bool {
        let is_dense_along =
            |loops: &[For]| loops.last().is_some_and(|it| load.stride(it).is_some_and(|it| it.degree() == 0));
        !is_dense_along([&self.rows, &self.columns][side]) && is_dense_along(&self.k_loops)
    }
}

/// More operands or longer steps than these leave no registers for a tile.
const MOST_OPERANDS: usize = 8;
const MOST_STATEMENTS: usize = 40;
const MOST_MASKS: usize = 2;

pub fn is_long(stmt: &Stmt) -> bool {
    stmt.any(&|it| is_loop_over(it, 16))
}

fn first_long(works: &[Work]) -> Option<usize> {
    works.iter().position(|work| !matches!(work, Work::Serial(stmt) if !is_long(stmt)))
}

/// Takes the inner loops out of an `if` that confines them to a region, and returns that too.
fn without_region(band: &Band, vars: &Variables) -> Option<(Band, Expr)> {
    let serial = |block: &Block| block.iter().cloned().map(Work::Serial).collect::<Vec<_>>();
    let (test, [then, otherwise]) = match &band.inner[..] {
        [Work::Control(Stmt::If(test, ..), parts)] => (test.clone(), [0, 1].map(|at| parts[at].clone())),
        [Work::Serial(Stmt::If(test, then, otherwise))] => (test.clone(), [then, otherwise].map(serial)),
        _ => return Some((band.clone(), Expr::bool(true))),
    };
    let (region, works, elsewhere) =
        if first_long(&then).is_some() { (test, then, otherwise) } else { (!test, otherwise, then) };
    let is_half_space = |test: &Expr| match test {
        Expr::Binary(op, a, b) if op.is_comparison() && *op != BinaryOp::Eq && a.ty().is_signed_integer() => {
            let gap = Poly::of(a) - Poly::of(b);
            gap.degree() == 1 && gap.atoms().all(|atom| matches!(atom, Expr::Var(..)))
        }
        _ => false,
    };
    let varying = changed(&band.body);
    (region.conjuncts().into_iter().all(is_half_space) && !region.reads(&|it| varying.contains(&it))).then_some(())?;

    let at = first_long(&works)?;
    let (mut start, mut prologue): (Block, Block) =
        in_order(&works[..at]).into_iter().partition(|stmt| matches!(stmt, Stmt::Declare(_)));
    if prologue.any(&|stmt| stmt.exprs().any(|it| it.has_load() || may_fault(it))) {
        for var in declared(&start) {
            start.push((!vars[var].is_array()).then(|| Stmt::Assign(var, Expr::int(vars[var].ty, 0)))?);
        }
        prologue = Stmt::when(region.clone(), prologue);
    }
    let epilogue = vec![Stmt::If(region.clone(), in_order(&works[at + 1..]), in_order(&elsewhere))];
    let [before, after] = [[start, prologue].concat(), epilogue].map(|block| serial(&block));
    let inner = [before, vec![works[at].clone()], after].concat();
    Some((Band { body: in_order(&inner), inner, ..band.clone() }, region))
}

pub fn is_inside(access: &Access, context: &Context, vars: &Variables) -> bool {
    let mut dimensions = access.subscripts.iter().zip(&vars[access.array].extents);
    dimensions.all(|(subscript, extent)| context.is_inside(&Poly::of(subscript), &Poly::of(extent)))
}

pub fn product(band: &Band, vars: &Variables) -> Option<Product> {
    let (band, region) = without_region(band, vars)?;
    let at = first_long(&band.inner)?;
    let [prologue, middle, epilogue] = [&band.inner[..at], &band.inner[at..=at], &band.inner[at + 1..]].map(in_order);
    let [Stmt::For(outermost)] = &middle[..] else { return None };
    let widened = widened(outermost, &band);
    let (mut k_loops, mut step) = match &widened {
        Some(it) => (vec![it.counted.clone()], Stmt::when(it.test.clone(), outermost.body.clone())),
        None => rectangular_chain(outermost),
    };
    // Short loops over the fields of a record stay in the step, as long as it carries no sum through them alone.
    while let [_, .., last] = &k_loops[..]
        && constant_trips(last).is_some()
        && !matches!(&band.inner[at], Work::Band(inner) if inner.carried.vars().len() == 1)
    {
        step = vec![last.around(step).into()];
        k_loops.pop();
    }
    unroll_short_loops(&mut step);
    step.rewrite(&mut join_nested_ifs);
    let (private, varying) = (declared(&band.body), changed(&band.body));
    let is_moving = |var| varying.contains(&var) || band.loops.iter().any(|counted| counted.counter == var);
    let mut statements = 0;
    step.walk(&mut |_| statements += 1);
    let is_pure = |block: &Block| changed_outside(block).is_subset(&private) && escapes(block).is_empty();
    let is_regular = band.carried.scans.is_empty()
        && !band.carried.reductions.iter().any(Reduction::needs_adjacency)
        && band.earliest.is_none()
        && is_pure(&prologue)
        && is_pure(&step)
        && statements <= MOST_STATEMENTS
        && !step.any(&Stmt::is_loop)
        && !epilogue.iter().any(is_long)
        && !k_loops.iter().any(|it| it.header_reads(&is_moving) || it.limit.has_load() || it.start.has_load())
        && !mentioned(&band.body)
            .iter()
            .any(|&var| is_spilled(&vars[var]) || (private.contains(&var) && vars[var].constant_length() > Some(4)));
    is_regular.then_some(())?;

    let in_k_loops = |var| k_loops.iter().any(|counted| counted.counter == var);
    let in_band = |var| band.loops.iter().any(|counted| counted.counter == var);
    let is_private = |var| varying.contains(&var) && !in_k_loops(var);
    let can_stage = |load: &Traffic| {
        let mixes = |factors: &Vec<_>| {
            [&in_k_loops as &dyn Fn(_) -> bool, &in_band].iter().all(|side| Poly::term(factors.clone(), 1).reads(side))
        };
        !load.offset.reads(&is_private)
            && !load.offset.atoms().any(|atom| atom.has_load())
            && !load.offset.terms().any(|(factors, _)| mixes(factors))
    };
    let operands = distinct(traffic(&step, vars).into_iter().filter(|load| load.offset.reads(&in_k_loops)).collect());
    (operands.len() <= MOST_OPERANDS && operands.iter().all(can_stage)).then_some(())?;
    let everywhere = k_loops.iter().fold(band.context_inside(), |context, counted| context.inside(counted));
    // A pointer has no extent, but all that lies between two elements that the program reads is there.
    let is_between_reads = |access: &Access| {
        matches!(vars[access.array].extents[..], [Expr::Length(_)])
            && sure_traffic(&step, vars).iter().any(|it| it.access == *access && it.access.site.checked == 0)
            && everywhere.assuming(&region).reaches_ends_of(&everywhere, &access.subscripts[0])
    };
    let is_in_range = |access: &Access| is_inside(access, &everywhere, vars) || is_between_reads(access);
    let stray = stray_operands(&operands, &step, &region, &is_in_range, vars)?;

    let innermost = band.loops.last()?;
    let (along_columns, along_rows): (Vec<_>, Vec<_>) =
        operands.into_iter().partition(|load| load.offset.mentions(innermost.counter));
    let moves = |side: &[Traffic], counted: &For| side.iter().any(|load| load.offset.mentions(counted.counter));
    let (columns, others): (Vec<_>, Vec<_>) =
        band.loops.iter().cloned().partition(|counted| !moves(&along_rows, counted));
    let (rows, batch): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|counted| !along_columns.is_empty() && !moves(&along_columns, counted));
    let has_reuse = !along_rows.is_empty() && (along_columns.is_empty() || !rows.is_empty());
    has_reuse.then_some(())?;

    let masks = [[&rows, &columns], [&columns, &rows]].map(|[own, other]| match stray.is_empty() || rows.is_empty() {
        true => Vec::new(),
        false => masks(&step, [own, other, &k_loops], &is_private),
    });
    let (k_test, usual_steps) = widened.map_or((Expr::bool(true), size_of(&k_loops)), |it| (it.test, it.usual_steps));
    let mut prepared = Vec::new();
    for (operands, other) in [(&along_rows, &columns), (&along_columns, &rows)] {
        let is_unknown = |var| is_private(var) || other.iter().any(|counted| counted.counter == var);
        let is_safe = |access: &Access| {
            !access.subscripts.iter().any(|it| it.reads(&in_k_loops)) && is_inside(access, &everywhere, vars)
        };
        for load in operands.iter().filter(|_| stray.is_empty() && !rows.is_empty()) {
            prepared.extend(
                take_prepared(&mut step, &load.access, &is_unknown, &is_safe).map(|it| (load.access.clone(), it)),
            );
        }
    }
    Some(Product {
        band,
        region,
        rows,
        columns,
        batch,
        prologue,
        k_loops,
        k_test,
        usual_steps,
        prepared,
        step,
        epilogue,
        along_rows,
        along_columns,
        stray,
        masks,
    })
}

/// Fails if the step cannot run where the program would skip it.
fn stray_operands(
    operands: &[Traffic],
    step: &Block,
    region: &Expr,
    is_in_range: &dyn Fn(&Access) -> bool,
    vars: &Variables,
) -> Option<Vec<Access>> {
    let sure = if region.is_true() { sure_traffic(step, vars) } else { Vec::new() };
    let is_stray = |access: &Access| !sure.iter().any(|it| it.access == *access) && !is_in_range(access);
    let stray: Vec<_> = operands.iter().map(|load| load.access.clone()).filter(is_stray).collect();
    let is_staged = |access: &Access| operands.iter().any(|load| load.access == *access);
    let is_risky = |node: &Expr| matches!(node, Expr::Load(access) if !is_staged(access) && !is_in_range(access));
    let may_run_anywhere = || !step.any(&|stmt| stmt.exprs().any(|it| may_fault(it) || it.any(&is_risky)));
    let can_fetch = |access: &Access| access.site.checked == 0 && !access.subscripts.iter().any(may_fault);
    (stray.iter().all(can_fetch) && (region.is_true() || may_run_anywhere())).then_some(stray)
}

/// The tests on counters that the inner loops and one side move, and the other side does not.
fn masks(step: &Block, [own, other, k_loops]: [&Vec<For>; 3], is_private: &impl Fn(VarId) -> bool) -> Vec<Expr> {
    let moves = |loops: &[For], test: &Expr| loops.iter().any(|counted| test.mentions(counted.counter));
    let is_mask = |test: &Expr| {
        let is_plain = test.ty() == Type::Bool && !test.has_load() && !may_fault(test) && !test.reads(is_private);
        is_plain && moves(own, test) && moves(k_loops, test) && !moves(other, test)
    };
    let mut masks = Vec::new();
    step.walk(&mut |stmt| stmt.exprs().for_each(|expr| find_outermost(expr, &is_mask, &mut masks)));
    masks.truncate(MOST_MASKS);
    masks
}

fn join_nested_ifs(stmt: &mut Stmt) {
    if let Stmt::If(outer, then, otherwise) = stmt
        && let ([Stmt::If(inner, body, neither)], []) = (&then[..], &otherwise[..])
        && neither.is_empty()
    {
        *stmt = Stmt::If(outer.clone().and(inner), body.clone(), Block::new());
    }
}

fn find_outermost(expr: &Expr, test: &impl Fn(&Expr) -> bool, found: &mut Vec<Expr>) {
    if !test(expr) {
        expr.operands().for_each(|operand| find_outermost(operand, test, found));
    } else if !found.contains(expr) {
        found.push(expr.clone());
    }
}
