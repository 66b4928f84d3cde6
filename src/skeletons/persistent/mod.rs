//! A whole sequential loop in one kernel, with a barrier across the grid in place of each launch.
//!
//! Every thread runs the statements between the bands, so all have the same scalars and take the same branches. That
//! pays while the bands are so small that launches would take most of the time.

mod barriers;
mod kernel;
mod prefetch;
mod survey;

pub use kernel::persistent_kernel;

use crate::analysis::effects::{changed_outside, declared, escapes, mentioned};
use crate::gpu::{Candidate, Estimate, LAUNCH_NS, MAX_THREADS, WARP};
use crate::ir::{Dim, Expr, For, Stmt, Variables, Visit};
use crate::nest::footprint::is_spilled;
use crate::nest::{Work, bands, in_order};
use crate::options::Mapping;
use crate::schedule::divisors;
use crate::select::sizes::{multiprocessors, power_of_two_above, size_of};
use crate::select::vectors::all_distinct;
use crate::select::{Names, Setting, TUNING, Test};
use survey::{Dealing, Survey};

/// A loop with more bands or more expression nodes would make too long a kernel.
const MOST_BANDS: usize = 32;
const MOST_NODES: usize = 20_000;

pub struct Persistent {
    work: Work,
    /// For each band, in order.
    layouts: Vec<Dealing>,
    /// Values of the launcher's that the others read.
    pub names: Names,
    pub test: Test,
    /// `Size`s.
    pub blocks: Expr,
    threads: Expr,
    most_threads: u32,
    pub candidate: Candidate,
}

/// `work` is a loop, or a scope around one. The launcher has none of the scalars that it changes.
pub fn offer(work: &Work, setting: &Setting, vars: &mut Variables) -> Option<Persistent> {
    let whole = in_order(std::slice::from_ref(work));
    let (mut nodes, mut is_placed) = (0, false);
    whole.walk_exprs(&mut |_| nodes += 1);
    whole.walk(&mut |stmt| is_placed |= matches!(stmt, Stmt::For(counted) if setting.chosen_axis(counted).is_some()));
    let options = setting.options;
    let is_free = options.mapping == Mapping::Auto && !is_placed && options.block.is_none() && options.tile.is_none();
    let count = bands(std::slice::from_ref(work)).len();
    let is_possible = escapes(&whole).is_empty()
        && !mentioned(&whole).iter().any(|&var| is_spilled(&vars[var]))
        && can_run(work, setting, vars);
    (is_free && is_possible && (1..=MOST_BANDS).contains(&count) && nodes <= MOST_NODES).then_some(())?;

    let most_threads = if nodes / count <= 2 * TUNING.light_nodes { MAX_THREADS } else { MAX_THREADS / 2 };
    let depth = bands(std::slice::from_ref(work)).iter().map(|it| it.context.loops.len()).min()?;
    let mut survey = Survey::new(setting, vars, most_threads);
    let totals = survey.works(std::slice::from_ref(work), depth.saturating_sub(loops_around_first(work)));
    let Survey { layouts, limits, mut names, .. } = survey;

    let mut name = |name, value| names.give(name, value, vars);
    let (waits, busy) = (name("barriers", totals.barriers), name("busy_ns", totals.busy));
    let alone = &busy * multiprocessors() + &waits * TUNING.block_barrier_ns + totals.alone_latency;
    let together = totals.together + &waits * TUNING.grid_barrier_ns + LAUNCH_NS;
    let (alone, together) = (name("alone_ns", alone), name("together_ns", together));
    let (widest, launched) = (name("widest", totals.widest), name("launched_ns", totals.launched));
    // A test that forces the kernel for the grid wants its barriers.
    let is_alone = alone.clone().at_most(&together).and(Expr::bool(options.forced_kernel.as_deref() != Some("steps")));
    let needed = (&widest * 2).div_ceil(most_threads).least(multiprocessors()).least(setting.grid_limit(Dim::X));
    let blocks = is_alone.clone().select(Expr::size(1), needed.greatest(1));
    let threads = power_of_two_above(widest).greatest(WARP).least(most_threads);
    let (time, zero) = (alone.least(together), Expr::size(0));
    let required = setting.has_short_arrays(&whole).and(all_distinct(&limits));
    let estimate = Estimate { memory: zero.clone(), cache: zero, arithmetic: busy, latency: time.clone(), launches: 1 };
    let candidate = Candidate { skeleton: "persistent", applies: required.clone(), estimate };
    let test = Test { required: names.shortened(required), preferred: (time + LAUNCH_NS).below(launched) };
    Some(Persistent { work: work.clone(), layouts, names, test, blocks, threads, most_threads, candidate })
}

/// How many counted loops of the work enclose the band that has the fewest.
fn loops_around_first(work: &Work) -> usize {
    let Work::Control(shell, parts) = work else { return 0 };
    let with_bands = parts.iter().flatten().filter(|it| !bands(std::slice::from_ref(it)).is_empty());
    usize::from(matches!(shell, Stmt::For(_))) + with_bands.map(loops_around_first).min().unwrap_or(0)
}

fn can_run(work: &Work, setting: &Setting, vars: &Variables) -> bool {
    match work {
        Work::Control(_, parts) => parts.iter().flatten().all(|it| can_run(it, setting, vars)),
        Work::Band(band) => {
            let is_countable = divisors_are_known(&band.loops, setting);
            band.carried.scans.is_empty() && band.earliest.is_none() && band.wave.is_none() && is_countable
        }
        // One thread stores, and all need the scalars, so a loop that does both would wait in each iteration.
        Work::Serial(stmt) => !stmt.any(&|inner| {
            let changed = changed_outside(inner.stmts());
            let arrays = changed.iter().filter(|&&var| vars[var].is_array()).count();
            let has_own_array = declared(inner.stmts()).iter().any(|&var| vars[var].is_array());
            let is_mixed = arrays > 0 && (arrays < changed.len() || !escapes(inner.stmts()).is_empty());
            (inner.is_loop() || has_own_array) && is_mixed
        }),
    }
}

fn divisors_are_known(loops: &[For], setting: &Setting) -> bool {
    loops.iter().all(|it| divisors(it).is_empty() || setting.is_on_host(&size_of(std::slice::from_ref(it))))
}
