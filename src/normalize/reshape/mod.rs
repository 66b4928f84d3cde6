//! Undoes what programmers do to loops for the sake of a CPU, so that the spelling does not decide the kernels.
//!
//! The program is first taken apart until no rule applies, and then put together so that sums live in scalars. Each rule
//! proves that it keeps the results, up to the regrouping that the options allow. None is needed for a program to compile.

mod accumulators;
mod buffers;
mod carries;
mod chunks;
mod compare;
mod contract;
mod extremes;
mod forward;
mod fuse;
mod gather;
mod interval;
mod join;
mod lanes;
mod lift;
mod lists;
mod narrow;
mod pairs;
mod peeled;
mod reorder;
mod reroll;
mod rule;
mod scratch;
mod shifts;
mod spill;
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
    ("count chunks", chunks::count_chunks),
    ("split carries", carries::split_carries),
    ("narrow loops", narrow::narrow_loops),
    ("test before storing", lists::test_before_storing),
    ("append directly", lists::append_directly),
    ("forward arrays", forward::forward_arrays),
    ("bypass shared buffers", buffers::bypass_shared),
    ("merge lanes", lanes::merge_lanes),
    ("unroll trees", tables::unroll_trees),
    ("unroll digits", tables::unroll_digits),
    ("compare as extremes", extremes::compare_from_constants),
    ("choose as extremes", extremes::choose_as_extremes),
    ("merge accumulators", accumulators::merge_accumulators),
    ("cancel steps", shifts::cancel_steps),
    ("merge tiles", tiles::merge_tiles),
    ("reroll", reroll::reroll),
    ("count up", shifts::count_up),
    ("join nests", join::join_nests),
    ("absorb last", peeled::absorb_last),
    ("contract arrays", contract::contract_arrays),
    ("privatize parameters", scratch::privatize_parameters),
];

/// These wait until the others are done, since they hide what those look for.
const REORDERING: Rules = &[
    ("count from zero", shifts::count_from_zero),
    ("gather windows", shifts::gather_windows),
    ("gather updates", gather::gather_updates),
    ("spill between nests", spill::spill_between_nests),
    ("sink reductions", reorder::sink_reductions),
    ("move out end tests", peeled::move_out_end_tests),
    ("unroll lookups", tables::unroll_lookups),
    ("distribute pairs", pairs::distribute_pairs),
];

const REMOVING_BUFFERS: Rules = &[
    ("fuse users", buffers::fuse_users),
    ("work in target", buffers::work_in_target),
    ("compare as extremes", extremes::compare_as_extremes),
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
    let stages = [TAKING_APART, REORDERING, REMOVING_BUFFERS, PUTTING_TOGETHER];
    for _ in 0..MOST_ROUNDS * stages.len() {
        if !stages.into_iter().any(&mut run) {
            break;
        }
    }
}
