//! Which loops need their `#pragma loopc independent`.

use super::judge::judge_loops;
use crate::ir::Function;
use crate::normalize::{entry_context, normalize_in_order};
use crate::options::Options;

/// Drops the words that change no verdict, since a nest with one is neither reshaped nor fused.
pub fn drop_needless_words(function: &mut Function, options: &Options) {
    if function.loops.iter().all(|it| it.word.is_none()) {
        return;
    }
    let mut counted = function.clone();
    normalize_in_order(&mut counted, options);
    let context = entry_context(&counted);
    let [with, without] = [&context, &context.without_words()].map(|it| judge_loops(&counted, it, options.strict_fp));
    for (source, (with, without)) in function.loops.iter_mut().zip(with.iter().zip(&without)) {
        source.word = source.word.take().filter(|_| with.verdict < without.verdict);
    }
}
