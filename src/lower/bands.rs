//! Picks the kernels for a band, and the launcher's tests that choose among them.

use super::abbreviate::{abbreviate, shorten};
use super::kernel::Draft;
use super::reductions::Reductions;
use super::space::size_of;
use super::{BLOCK, Lowering, PARTIALS, multiprocessors, thread_index};
use crate::gpu::{HostStmt, MAX_THREADS, Refusal, RefusalKind};
use crate::ir::{Block, Dim, Expr, Stmt, Type, VarId};
use crate::schedule::Band;
use crate::strategy::axes::assign;
use crate::strategy::layout::order_by_stride;
use crate::strategy::product::product;

/// Enough blocks for each multiprocessor to even out their finishing times, when each leaves a partial result.
const REDUCING_BLOCKS: u32 = 32;

/// Where the blocks of a band's kernel leave their partial results.
#[derive(Clone)]
pub struct Results {
    pub reductions: Reductions,
    pub arrays: Vec<(VarId, VarId)>,
    /// The launcher's `Size` for how many there are.
    pub count: VarId,
}

impl Lowering<'_> {
    /// The epilogue runs in one thread, once the band's carried scalars have their final values.
    pub(super) fn band(&mut self, mut band: Band, epilogue: Block) {
        self.nest += 1;
        let line =
            band.loops.iter().filter_map(|counted| Some(self.sources[counted.source?.0 as usize].span.line)).min();
        self.title = line.map_or("Zeroing an array: ".into(), |line| format!("Line {line}: "));
        let (size, names) = self.name_counts(&band);
        if size.as_int().is_none() {
            let message = format!("{}the loops have more than 2^63 iterations", self.title.to_lowercase());
            self.plan
                .push(HostStmt::Require(size.clone().at_least(0), Refusal { kind: RefusalKind::TooLarge, message }));
        }
        let start = self.plan.len();
        if band.carried.scans.is_empty() {
            let mut results = Results {
                reductions: self.reductions(&band.carried.reductions),
                arrays: Vec::new(),
                count: self.vars.scalar("parts", Type::Size),
            };
            if !results.reductions.is_empty() {
                results.arrays =
                    self.partial_arrays(&results.reductions.state(), PARTIALS, &(multiprocessors() * REDUCING_BLOCKS));
                self.plan.push(HostStmt::Assign(results.count, Expr::size(0)));
            }
            self.choose(size.above(0), |this| this.spread(&mut band, &results), |_| {});
            self.finish(&results, epilogue);
        } else {
            self.scan(band, &size, epilogue);
        }
        let counts: Vec<_> = names.iter().map(|(_, name)| name.clone()).collect();
        abbreviate(&mut self.plan[start..], &names, &[]);
        for stmt in &mut self.plan[start..] {
            if let HostStmt::If(_, when_not_empty, _) = stmt {
                abbreviate(when_not_empty, &[], &counts);
            }
        }
        self.title.clear();
    }

    /// Has the launcher count each loop's iterations, and all of them. Returns the total, and what each name stands for.
    fn name_counts(&mut self, band: &Band) -> (Expr, Vec<(Expr, Expr)>) {
        let (mut names, mut total) = (Vec::new(), size_of(&band.loops));
        for counted in band.loops.iter().filter(|_| band.loops.len() > 1) {
            let count = size_of(std::slice::from_ref(counted));
            if count.as_int().is_none() && !names.iter().any(|(known, _)| *known == count) {
                let name = self.host_value(&format!("{}_count", self.vars[counted.counter].name), count.clone());
                names.push((count, name));
            }
        }
        shorten(&mut total, &names, &[]);
        let total = self.host_value("iterations", total);
        names.push((size_of(&band.loops), total.clone()));
        names.retain(|(value, _)| value.as_int().is_none());
        (total, names)
    }

    fn spread(&mut self, band: &mut Band, results: &Results) {
        let chosen: Vec<_> = band.loops.iter().map(|counted| self.chosen_axis(counted)).collect();
        let is_plain = band.carried.is_empty() && band.earliest.is_none() && self.private_copies(&band.body).is_none();
        if let Some(axes) = assign(self.options.mapping, &chosen).filter(|_| is_plain) {
            return self.on_axes(band, &axes);
        }
        order_by_stride(band, &self.vars);
        let general = |this: &mut Self| this.rows(band, results);
        match product(band, &self.vars) {
            Some(product) => self.tiled(&product, general),
            None => general(self),
        }
    }

    /// How many blocks to launch for this many rounds of work. A reduction records it as its number of partial results.
    pub(super) fn blocks_for(&mut self, rounds: Expr, results: &Results) -> Expr {
        let blocks = rounds.least(self.grid_limit(Dim::X));
        if results.reductions.is_empty() {
            return self.host_value("blocks", blocks);
        }
        self.plan.push(HostStmt::Assign(results.count, blocks.least(multiprocessors() * REDUCING_BLOCKS)));
        self.vars.read(results.count)
    }

    /// Combines the partial results of a block's `threads`, which are `nearest` apart, and saves them as number `at`.
    pub(super) fn leave_results(&mut self, results: &Results, nearest: Expr, threads: &Expr, at: Expr) -> Block {
        let is_first = thread_index(Dim::X).equals(0).and(thread_index(Dim::Y).equals(0));
        let combine = self.across_lanes(&results.reductions, nearest, threads);
        [combine, Stmt::when(is_first, self.save_partials(&results.arrays, &at))].concat()
    }

    pub(super) fn finish(&mut self, results: &Results, epilogue: Block) {
        if results.reductions.is_empty() {
            return self.launch(Draft::one_thread("finish", "what follows the loop.", epilogue));
        }
        let threads = if results.reductions.state().len() > 4 { BLOCK } else { MAX_THREADS };
        let (lane, count) = (thread_index(Dim::X), self.argument("parts", &self.vars.read(results.count), Type::I32));
        let mut body =
            self.gather(&results.reductions, &results.arrays, &count, &|part| part, [&lane, &Expr::i32(threads)]);
        if !epilogue.is_empty() {
            body.extend(Stmt::when(lane.equals(0), epilogue));
            self.launch(Draft::new(
                "finish",
                "one block combines the partial results in a fixed order.",
                body,
                Expr::size(1),
                threads,
            ));
        }
    }
}
