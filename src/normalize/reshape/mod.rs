//! Undoes what programmers do to loops for the sake of a CPU, so that the spelling does not decide the kernels.
//!
//! The program is first taken apart until no rule applies, and then put together so that sums live in scalars. Each rule
//! proves that it keeps the results, up to the regrouping that the options allow. None is needed for a program to compile.

mod accumulators;
mod compare;
mod contract;
mod extremes;
mod forward;
mod fuse;
mod interval;
mod join;
mod lanes;
mod lift;
mod narrow;
mod pairs;
mod peeled;
mod reorder;
mod reroll;
mod rule;
mod scratch;
mod substitute;
mod tables;
mod tiles;
mod updates;
mod windows;

pub use substitute::{expr_with_counters, fresh_copy, inline_temporaries, with_counters};

use super::passes::Passes;
use rule::{Rule, apply};

/// One rule often opens the way for an earlier one, as a merged tile does for the tile around it.
const MOST_ROUNDS: usize = 8;

type Rules = &'static [(&'static str, Rule)];

const TAKING_APART: Rules = &[
    ("narrow loops", narrow::narrow_loops),
    ("privatize parameters", scratch::privatize_parameters),
    ("forward arrays", forward::forward_arrays),
    ("merge lanes", lanes::merge_lanes),
    ("compare as extremes", extremes::compare_as_extremes),
    ("merge accumulators", accumulators::merge_accumulators),
    ("merge tiles", tiles::merge_tiles),
    ("reroll", reroll::reroll),
    ("count up", reorder::count_up),
    ("join nests", join::join_nests),
    ("absorb last", peeled::absorb_last),
    ("contract arrays", contract::contract_arrays),
];

/// These wait until the others are done, since they hide what those look for.
const REORDERING: Rules = &[
    ("sink reductions", reorder::sink_reductions),
    ("move out end tests", peeled::move_out_end_tests),
    ("unroll lookups", tables::unroll_lookups),
    ("distribute pairs", pairs::distribute_pairs),
];

const PUTTING_TOGETHER: Rules = &[
    ("fuse with reductions", fuse::fuse_with_reductions),
    ("absorb first", peeled::absorb_first),
    ("hold in scalars", fuse::hold_in_scalars),
    ("roll windows", windows::roll_windows),
    ("order reductions", reorder::order_reductions),
];

/// `tidy` restores the form that the rules expect.
pub fn reshape(passes: &mut Passes, tidy: fn(&mut Passes)) {
    let mut run = |rules: Rules| {
        let mut is_changed = false;
        for &(name, rule) in rules {
            is_changed |= passes.run(name, |body, context, rewriter| apply(rule, body, context, rewriter));
        }
        is_changed.then(|| tidy(passes)).is_some()
    };
    let stages = [TAKING_APART, REORDERING, PUTTING_TOGETHER];
    for _ in 0..MOST_ROUNDS * stages.len() {
        if !stages.into_iter().any(&mut run) {
            break;
        }
    }
}
