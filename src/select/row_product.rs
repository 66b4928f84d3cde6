//! Finds the bands whose rows each reduce a row of a product, as a search for the nearest centre does.

use super::product::{Product, is_long, product};
use crate::analysis::carried::Reduction;
use crate::analysis::effects::{changed, changed_outside, mentioned};
use crate::analysis::prune::prune;
use crate::ir::{Stmt, Variables, Visit};
use crate::nest::{Band, Work, in_order};

/// The band, and the place among its inner work of the one that reduces.
pub struct Reduced {
    pub band: Band,
    pub at: usize,
}

impl Reduced {
    pub fn inner(&self) -> &Band {
        let Work::Band(inner) = &self.band.inner[self.at] else { unreachable!("it was found to be a band") };
        inner
    }
}

/// The product has the inner band's loops as its columns. Its epilogue updates the reductions, and nothing starts them.
pub fn row_product(band: &Band, vars: &Variables) -> Option<(Product, Reduced)> {
    let at = band.inner.iter().position(|work| matches!(work, Work::Band(_)))?;
    let reduced = Reduced { band: band.clone(), at };
    let (inner, [mut before, after]) = (reduced.inner(), [&band.inner[..at], &band.inner[at + 1..]].map(in_order));
    let (results, varying) = (inner.carried.vars(), changed(&band.body));
    let is_moving = |var| varying.contains(&var) || band.loops.iter().any(|it| it.counter == var);
    let mut reductions = inner.carried.reductions.iter().chain(&band.carried.reductions);
    let is_regular = inner.body.iter().any(is_long)
        && !before.iter().chain(&after).any(is_long)
        && band.accumulated.is_empty()
        && band.earliest.is_none()
        && !band.is_ordered()
        && !results.is_empty()
        && !reductions.any(Reduction::needs_adjacency)
        && Band { carried: Default::default(), ..band.clone() }.can_split(vars)
        && mentioned(&in_order(&band.inner[..=at])).is_disjoint(&band.carried.vars())
        && !inner.loops.iter().any(|it| it.header_reads(&is_moving) || it.start.has_load() || it.limit.has_load());
    is_regular.then_some(())?;

    prune(&mut before, vars, &(&mentioned(&inner.body) - &results), &|_| false);
    let reads_results = !mentioned(&before).is_disjoint(&results);
    (!reads_results && changed_outside(&before).is_empty() && !before.any(&|it| matches!(it, Stmt::Store(..))))
        .then_some(())?;
    let body = [before, inner.body.clone()].concat();
    let cells = Band {
        loops: [&band.loops[..], &inner.loops].concat(),
        inner: body.iter().cloned().map(Work::Serial).collect(),
        body,
        carried: Default::default(),
        ..band.clone()
    };
    let product = product(&cells, vars).filter(|it| it.columns == inner.loops && !it.rows.is_empty())?;
    product.region.is_true().then_some((product, reduced))
}
