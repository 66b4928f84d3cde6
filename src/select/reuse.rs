//! Finds the loads that neighbouring iterations of a band share, or that cut across its stores.

use crate::analysis::effects::changed;
use crate::ir::{Stmt, Variables, Visit};
use crate::nest::Band;
use crate::nest::footprint::{Traffic, distinct, sure_traffic};
use crate::schedule::unroll_windows;

/// The largest body of a stencil that is worth repeating in one thread.
const MOST_NODES: usize = 4000;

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
    /// Whether the loop moves them at all, as it does not move a filter's weights.
    pub moves: bool,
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
                None => {
                    columns.push(Column { loads: vec![(load.clone(), 0)], moves: !load.has_stride(&band.loops[at], 0) })
                }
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

/// The band with its loops over a window written out, if that leaves a body that a thread can repeat.
pub fn windowed(band: &Band) -> Option<Band> {
    let (mut band, mut nodes) = (band.clone(), 0);
    unroll_windows(&mut band.body);
    band.body.walk_exprs(&mut |_| nodes += 1);
    (nodes <= MOST_NODES && !band.body.any(&Stmt::is_loop)).then_some(band)
}

pub fn is_mostly_shared(columns: &[Column]) -> bool {
    let moving = columns.iter().filter(|column| column.moves);
    moving.clone().map(|column| column.loads.len()).sum::<usize>() >= 3 * moving.count()
}
