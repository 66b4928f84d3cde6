//! Finds the loads that several iterations of a band share, or that cut across its stores.

use super::layout::{Traffic, sure_traffic, traffic};
use crate::analysis::effects::{changed, changed_outside, declared, escapes, mentioned};
use crate::analysis::poly::Poly;
use crate::ir::{Block, For, Stmt, Variables, Visit};
use crate::schedule::{Band, Work, constant_trips, in_order, is_spilled, rectangular_chain, unroll_short_loops};

/// A band whose iterations each run the same inner loops over operands that they share with a row or a column of
/// other iterations.
pub struct Product {
    /// The loops that move no operand of `along_columns`.
    pub rows: Vec<For>,
    /// The loops that move no operand of `along_rows`.
    pub columns: Vec<For>,
    /// The other loops of the band.
    pub batch: Vec<For>,
    pub prologue: Block,
    /// The inner loops.
    pub depth: Vec<For>,
    pub step: Block,
    pub epilogue: Block,
    pub along_rows: Vec<Traffic>,
    pub along_columns: Vec<Traffic>,
}

/// More operands or longer steps than these leave no registers for a tile.
const MOST_OPERANDS: usize = 8;
const MOST_STATEMENTS: usize = 40;

fn distinct(mut loads: Vec<Traffic>) -> Vec<Traffic> {
    let mut seen = Vec::new();
    loads.retain(|load| {
        !seen.contains(&load.access) && {
            seen.push(load.access.clone());
            true
        }
    });
    loads
}

pub fn product(band: &Band, vars: &Variables) -> Option<Product> {
    let is_long = |stmt: &Stmt| {
        stmt.any(&|it| match it {
            Stmt::For(counted) => constant_trips(counted).is_none_or(|count| count > 16),
            _ => it.is_loop(),
        })
    };
    let at = band.inner.iter().position(|work| !matches!(work, Work::Serial(stmt) if !is_long(stmt)))?;
    let [prologue, middle, epilogue] = [&band.inner[..at], &band.inner[at..=at], &band.inner[at + 1..]].map(in_order);
    let [Stmt::For(outermost)] = &middle[..] else { return None };
    let (mut depth, mut step) = rectangular_chain(outermost);
    // Short loops over the fields of a record stay in the step, as long as it carries no sum through them alone.
    while let [_, .., last] = &depth[..]
        && constant_trips(last).is_some()
        && !matches!(&band.inner[at], Work::Band(inner) if inner.carried.vars().len() == 1)
    {
        step = vec![last.around(step).into()];
        depth.pop();
    }
    unroll_short_loops(&mut step);
    let (private, varying) = (declared(&band.body), changed(&band.body));
    let is_moving = |var| varying.contains(&var) || band.loops.iter().any(|counted| counted.counter == var);
    let mut statements = 0;
    step.walk(&mut |_| statements += 1);
    let is_pure = |block: &Block| changed_outside(block).is_subset(&private) && escapes(block).is_empty();
    let is_regular = band.carried.is_empty()
        && band.earliest.is_none()
        && is_pure(&prologue)
        && is_pure(&step)
        && statements <= MOST_STATEMENTS
        && !step.any(&Stmt::is_loop)
        && !epilogue.iter().any(is_long)
        && !depth.iter().any(|it| it.header_reads(&is_moving) || it.limit.has_load() || it.start.has_load())
        && !mentioned(&band.body)
            .iter()
            .any(|&var| is_spilled(&vars[var]) || (private.contains(&var) && vars[var].constant_length() > Some(4)));
    is_regular.then_some(())?;

    let in_depth = |var| depth.iter().any(|counted| counted.counter == var);
    let in_band = |var| band.loops.iter().any(|counted| counted.counter == var);
    let everywhere = depth.iter().fold(band.facts_inside(), |facts, counted| facts.inside(counted));
    let sure = sure_traffic(&step, vars);
    let can_stage = |load: &Traffic| {
        let mut dimensions = load.access.subscripts.iter().zip(&vars[load.access.array].extents);
        let mixes = |factors: &Vec<_>| {
            [&in_depth as &dyn Fn(_) -> bool, &in_band].iter().all(|side| Poly::term(factors.clone(), 1).reads(side))
        };
        !load.offset.reads(&|var| varying.contains(&var) && !in_depth(var))
            && !load.offset.atoms().any(|atom| atom.has_load())
            && !load.offset.terms().any(|(factors, _)| mixes(factors))
            && (sure.iter().any(|it| it.access == load.access)
                || dimensions.all(|(subscript, extent)| everywhere.is_inside(&Poly::of(subscript), &Poly::of(extent))))
    };
    let operands = distinct(traffic(&step, vars).into_iter().filter(|load| load.offset.reads(&in_depth)).collect());
    (operands.len() <= MOST_OPERANDS && operands.iter().all(can_stage)).then_some(())?;

    let innermost = band.loops.last()?;
    let (along_columns, along_rows): (Vec<_>, Vec<_>) =
        operands.into_iter().partition(|load| load.offset.mentions(innermost.counter));
    let moves = |side: &[Traffic], counted: &For| side.iter().any(|load| load.offset.mentions(counted.counter));
    let (columns, others): (Vec<_>, Vec<_>) =
        band.loops.iter().cloned().partition(|counted| !moves(&along_rows, counted));
    let (rows, batch): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|counted| !along_columns.is_empty() && !moves(&along_columns, counted));
    let has_reuse = !along_rows.is_empty() && (along_columns.is_empty() || !rows.is_empty());
    has_reuse.then_some(Product { rows, columns, batch, prologue, depth, step, epilogue, along_rows, along_columns })
}

/// The loads of read-only arrays that every iteration makes, at places that only the counters move.
fn plain_loads(band: &Band, vars: &Variables) -> Vec<Traffic> {
    let varying = changed(&band.body);
    let is_plain = |load: &Traffic| {
        !varying.contains(&load.access.array)
            && !load.offset.reads(&|var| varying.contains(&var))
            && band.loops.iter().all(|counted| load.stride(counted).is_some())
    };
    distinct(sure_traffic(&band.body, vars).into_iter().filter(is_plain).collect())
}

/// The loop along which some loads are contiguous while the innermost one makes them jump, and those loads.
pub fn transposed(band: &Band, vars: &Variables) -> Option<(usize, Vec<Traffic>)> {
    let (innermost, outer) = band.loops.split_last()?;
    let jumps =
        |load: &Traffic| load.stride(innermost).is_some_and(|it| it.as_constant().is_none_or(|it| it.abs() > 8));
    let loads: Vec<_> = plain_loads(band, vars).into_iter().filter(jumps).collect();
    let at = outer.iter().rposition(|counted| loads.iter().any(|load| load.has_stride(counted, 1)))?;
    Some((at, loads.into_iter().filter(|load| load.has_stride(&outer[at], 1)).take(2).collect()))
}

/// Loads that read the same elements as one another, a few iterations of one loop apart.
pub struct Column {
    /// Each load, and by how many iterations it is ahead of the first.
    pub loads: Vec<(Traffic, i128)>,
}

/// The outermost loop along which a stencil reads elements again, and the band's loads grouped along it.
pub fn stencil(band: &Band, vars: &Variables) -> Option<(usize, Vec<Column>)> {
    let loads = plain_loads(band, vars);
    (0..band.loops.len() - 1).find_map(|at| {
        let mut columns: Vec<Column> = Vec::new();
        for load in &loads {
            let lead_over = |first: &Traffic| {
                let (steps, rest) =
                    (load.offset.clone() - first.offset.clone()).divided_by(&first.stride(&band.loops[at])?);
                steps
                    .as_constant()
                    .filter(|steps| steps.abs() <= 8 && rest.is_zero() && first.access.array == load.access.array)
            };
            match columns.iter_mut().find_map(|column| Some((lead_over(&column.loads[0].0)?, column))) {
                Some((lead, column)) => column.loads.push((load.clone(), lead)),
                None => columns.push(Column { loads: vec![(load.clone(), 0)] }),
            }
        }
        for column in &mut columns {
            column.loads.sort_by_key(|(_, lead)| *lead);
            let least = column.loads[0].1;
            column.loads.iter_mut().for_each(|(_, lead)| *lead -= least);
        }
        columns.iter().any(|column| column.loads.len() > 1).then_some((at, columns))
    })
}
