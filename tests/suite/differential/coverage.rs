//! Counts how many programs reach each kind of source, rewrite and kernel, so that a run shows what it has tested.

use std::collections::{BTreeMap, BTreeSet};

/// What a long run should reach in one program of 100. Whatever else it reaches is counted too.
const WANTED: [(&str, &str); 5] = [
    (
        "source",
        "constant sizes, dependent loops, globals, pipelines, pointers, ragged rows, respellings, structs, time loops, wavefronts",
    ),
    (
        "kernel",
        "bins, block_steps, blocks, combine, dense, flat, groups, long_rows, mapped, pieces, ragged, resident, \
         row products, row scans, rows, runs, scalar, scan, scan in runs, split, steps, stream, strips, sweep, tensor, \
         tiled, tiles in vectors, transpose, transpose_fitted, wavefront, wide",
    ),
    ("fusion", "compose stencils, fuse nests, inline producer, solve equation, swap buffers, unroll swaps"),
    (
        "schedule",
        "distribute, expand privates, find first match, hoist inner loop, rows in turn, skew diagonals, skew planes, skew tiles, \
         test ascending ranges, version guards",
    ),
    (
        "freeing",
        "batch tables, keep last stores, order zeros, read ahead, read from copies, recompute values, \
         reorder statements, split range, test a copy",
    ),
];

/// Kernels that share their name with others: what they count as, their name, and what only their text has.
const VARIANTS: [(&str, &str, &str); 6] = [
    ("bins", "", "with a histogram in each block"),
    ("row scans", "groups", "_prefix<"),
    ("scan in runs", "runs", "look back"),
    ("row products", "tiled", "each row reduces"),
    ("tiles in vectors", "tiled", ", in vectors"),
    ("tiles in vectors", "tensor", ", in vectors"),
];

/// `groups` for `program3_nest1_groups2`, and the variants that its text in the `.cu` file shows.
pub fn kernel_kinds(symbol: &str, cuda: &str) -> Vec<String> {
    let words = symbol.split('_').skip(1).filter(|word| !word.starts_with("nest"));
    let kind = words.map(|word| word.trim_end_matches(char::is_numeric)).collect::<Vec<_>>().join("_");
    let own = cuda.split("\n}\n").find(|part| part.contains(&format!(" {symbol}("))).unwrap_or_default();
    let text = own.replace("\n//", "");
    let variants = VARIANTS.iter().filter(|(_, name, phrase)| kind.starts_with(name) && text.contains(phrase));
    variants.map(|(variant, ..)| variant.to_string()).chain([kind.clone()]).collect()
}

/// `reached` has the names of each program that agrees with gcc, of `programs` in all.
pub fn print(reached: impl Iterator<Item = BTreeSet<String>>, programs: usize) {
    let mut counts = BTreeMap::<String, usize>::new();
    reached.flatten().for_each(|name| *counts.entry(name).or_default() += 1);
    let mut rare = Vec::new();
    println!("programs that agree, by what they hold, launch and are rewritten by:");
    for (group, names) in WANTED {
        let own: Vec<_> = names.split(", ").map(|name| (name, counts.remove(name).unwrap_or(0))).collect();
        rare.extend(own.iter().filter(|(_, count)| count * 100 < programs).map(|(name, _)| *name));
        println!("  {group}: {}", listed(own));
    }
    println!("  others: {}", listed(counts.iter().map(|(name, count)| (name.as_str(), *count))));
    println!("in fewer than one program of 100, apart from the others: [{}]", rare.join(", "));
}

fn listed<'a>(counts: impl IntoIterator<Item = (&'a str, usize)>) -> String {
    counts.into_iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
}
