//! Finds the nests that can run in parallel, reshaping loops where that frees them.
//!
//! Every step keeps the sequential meaning and is checked by the analysis before it is kept. The result says what may
//! be spread over threads, and leaves how to `select`.

mod arrange;
mod ascending;
mod atomics;
mod distribute;
mod enable;
mod expand;
mod fates;
mod judge;
mod local_arrays;
mod outcome;
mod perfect;
mod promote;
mod search;
mod skew;
mod slice;
mod stepping;
mod turns;
mod unroll;
mod versions;
mod waves;
mod words;

pub use arrange::Scheduler;
pub use enable::enable;
pub use fates::report_removed_loops;
pub use judge::{is_serial, judge_loops};
pub use local_arrays::{sizes_array_inside, without_bands};
pub use outcome::read_off;
pub use perfect::{divisors, rectangular_chain};
pub use slice::Sliceable;
pub use unroll::{unroll_neighbourhoods, unroll_short_loops, unroll_windows};
pub use words::drop_needless_words;

use crate::nest::{Band, Work, bands, filled, in_order, nested};
