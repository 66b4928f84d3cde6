//! For a band with bands inside it: whether adjacent threads should take adjacent rows, or share one.

use super::layout::extent;
use super::vectors::Vectors;
use crate::analysis::carried::Reduction;
use crate::analysis::effects::{changed, mentioned};
use crate::ir::{For, VarId, Variables};
use crate::nest::footprint::{Traffic, sure_traffic, traffic};
use crate::nest::{Band, Work, bands, in_order};

/// Bytes between adjacent threads' accesses beyond which each fetches a sector of its own.
const SECTOR: i128 = 32;

/// Whether the inner bands walk memory more closely than the band itself does.
pub fn has_contiguous_rows(band: &Band, vars: &Variables) -> bool {
    let Some(across) = band.loops.last() else { return true };
    let varying = changed(&band.body);
    let (mut along_cost, mut across_cost) = (0, 0);
    for inner in bands(&band.inner) {
        let Some(along) = inner.loops.last() else { continue };
        let has_own_range = along.start.has_load() || along.start.reads(&|var| varying.contains(&var));
        for access in traffic(&inner.body, vars) {
            let is_in_own_range = has_own_range && access.offset.mentions(along.counter);
            along_cost += inner
                .loops
                .iter()
                .map(|counted| cost(&access, counted, false))
                .filter(|&cost| cost > 0)
                .min()
                .unwrap_or(0);
            across_cost += cost(&access, across, is_in_own_range);
        }
    }
    along_cost < across_cost
}

/// The band with some of its inner bands left to run in order.
pub fn without_inner(band: &Band, is_dropped: &impl Fn(&Band) -> bool) -> Band {
    fn kept(works: &[Work], is_dropped: &impl Fn(&Band) -> bool) -> Vec<Work> {
        let each = |work: &Work| match work {
            Work::Control(shell, parts) if parts.iter().flat_map(|part| bands(part)).any(|it| !is_dropped(it)) => {
                vec![Work::Control(shell.clone(), parts.iter().map(|part| kept(part, is_dropped)).collect())]
            }
            Work::Band(inner) if !is_dropped(inner) => vec![work.clone()],
            _ => in_order(std::slice::from_ref(work)).into_iter().map(Work::Serial).collect(),
        };
        works.iter().flat_map(each).collect()
    }
    Band { inner: kept(&band.inner, is_dropped), ..band.clone() }
}

/// Whether an inner band walks through a row of memory that belongs to its iteration of the band.
pub fn streams_rows(band: &Band, vars: &Variables) -> bool {
    let is_own = |access: &Traffic| band.loops.iter().all(|counted| access.offset.mentions(counted.counter));
    bands(&band.inner).iter().any(|inner| {
        let is_dense =
            |access: &Traffic| inner.loops.last().is_some_and(|it| (1..SECTOR).contains(&cost(access, it, false)));
        sure_traffic(&inner.body, vars).iter().any(|access| is_own(access) && is_dense(access))
    })
}

fn cost(access: &Traffic, counted: &For, is_scattered: bool) -> i128 {
    let stride = access.stride(counted).and_then(|stride| stride.as_constant()).filter(|_| !is_scattered);
    stride.map_or(SECTOR, |stride| (stride.abs() * i128::from(access.bytes())).min(SECTOR))
}

/// Whether the inner bands, with these vectors, pass over the same elements in the same way, and some more than once.
pub fn can_stay_in_registers(band: &Band, plans: &[Vectors]) -> bool {
    let (inner, varying) = (bands(&band.inner), changed(&band.body));
    let windows = inner
        .iter()
        .zip(plans)
        .flat_map(|(inner, plan)| plan.windows.iter().map(|it| (it.array, it.origin(&inner.loops), it.width)));
    let windows: Vec<_> = windows.collect();
    let is_alike = |(other, plan): (&&Band, &Vectors)| {
        let lengths = |band: &Band| band.loops.iter().map(extent).collect::<Vec<_>>();
        lengths(other) == lengths(inner[0]) && plan.lanes == plans[0].lanes
    };
    // A register goes stale if its array is written by any other way.
    let is_written_through_window = |array: VarId| {
        let users = band.inner.iter().filter(|work| mentioned(&in_order(std::slice::from_ref(work))).contains(&array));
        let own: Vec<_> = windows.iter().filter(|window| window.0 == array).collect();

        own.len() == users.count() && own.iter().all(|window| *window == own[0])
    };
    band.inner.iter().all(|work| !matches!(work, Work::Control(..)))
        && inner.iter().zip(plans).all(is_alike)
        && !inner.iter().any(|inner| inner.carried.reductions.iter().any(Reduction::needs_adjacency))
        && windows.iter().enumerate().any(|(at, window)| windows[..at].contains(window))
        && windows.iter().all(|(array, origin, _)| {
            !origin.reads(&|var| varying.contains(&var))
                && (!varying.contains(array) || is_written_through_window(*array))
        })
}
