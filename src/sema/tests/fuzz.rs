//! Mutates the test programs. Each result must be refused with an error, or give an IR that verifies.
//!
//! `LOOPC_FUZZ_SECONDS` makes it run for that long, and `LOOPC_FUZZ_SEED` picks other mutations.

use super::snapshots::programs;
use super::{Random, files_in, read_file};
use crate::options::SourceOptions;
use std::time::{Duration, Instant};

const QUICK_ROUNDS: u64 = 400;

/// Separated by `|`. Anything else that is inserted comes from the programs themselves.
const FRAGMENTS: &str = "\n#if |\n#else\n|\n#endif\n|\n#define |\n#undef |##|#|\\\n|/*|\"|'|\0|é|…|...|defined|_Pragma(|\
    sizeof |(void)|typedef |static |const |extern |enum |case 0:|default:|return |break;|continue;|do |[0]|[]|{}|()|&|*|\
    ++|--|-1|0|2147483647|0xffffffffffffffff|1e999|0x1p-99999|\"text\"|__attribute__|\n#pragma loopc x\n|\
    struct |union |.x|->x|goto done;|done:|NULL|(char *)|(void *)|**|complex |_Float16 |malloc(n)|memset(|?:|({|})|\
    __typeof__(|static int once;|exit(1);|assert(|printf(|+ 1|: 3|__attribute__((packed))|\n#pragma pack(1)\n";

/// Runs of letters and digits, and each other character.
fn pieces(text: &str) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.as_bytes().chunk_by(|a, b| (is_word(a) && is_word(b)) || (*a == b' ' && *b == b' ')).collect()
}

fn mutate(corpus: &[Vec<&[u8]>], random: &mut Random) -> Vec<u8> {
    let fragments: Vec<_> = FRAGMENTS.split('|').map(str::as_bytes).collect();
    let mut program = corpus[random.below(corpus.len())].clone();
    for _ in 0..=random.below(3) {
        let donor = if random.below(4) == 0 { corpus[random.below(corpus.len())].clone() } else { program.clone() };
        let (at, from) = (random.below(program.len() + 1), random.below(donor.len() + 1));
        let (end, to) = ((at + random.below(6)).min(program.len()), (from + random.below(12)).min(donor.len()));
        match random.below(8) {
            0 => drop(program.drain(at..end)),
            1 => drop(program.splice(at..at, donor[from..to].iter().copied())),
            2 | 3 => program.insert(at, fragments[random.below(fragments.len())]),
            // A word for a word, or an operator for an operator, usually still parses.
            choice => {
                let is_alike = |piece: &[u8]| match choice {
                    4 => b"+-*/%&|^<>=,".contains(&piece[0]),
                    _ => piece[0].is_ascii_alphanumeric(),
                };
                let old = program[at..].iter_mut().find(|piece| is_alike(piece));
                if let (Some(old), Some(new)) = (old, donor[from..].iter().find(|piece| is_alike(piece))) {
                    *old = new;
                }
            }
        }
    }
    program.concat()
}

#[test]
fn mutated_programs_never_panic() {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect("a whole number"));
    let deadline = setting("LOOPC_FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    // The valid programs count several times, so that enough mutants get past the parser.
    let folders = [["language", "lowering"].repeat(8), vec!["diagnostics"]].concat();
    let paths = folders.into_iter().flat_map(files_in);
    let texts: Vec<_> = paths.flat_map(|path| programs(&path)).collect();
    let corpus: Vec<_> = texts.iter().map(|text| pieces(text)).collect();
    let mut random = Random(setting("LOOPC_FUZZ_SEED").unwrap_or(0));
    let (mut rounds, mut accepted) = (0, 0);
    while deadline.map_or(rounds < QUICK_ROUNDS, |deadline| Instant::now() < deadline) {
        let source = mutate(&corpus, &mut random);
        let options =
            SourceOptions { functions: vec!["f".into(); usize::from(random.below(8) == 0)], ..Default::default() };
        let reading = std::panic::catch_unwind(|| read_file("fuzz.lp".as_ref(), &source, &options));
        let is_sound = reading.as_ref().is_ok_and(|read| read.ir.is_some() || read.diagnostics.contains("error"));
        assert!(is_sound, "round {rounds} with {options:?} fails on:\n{}", String::from_utf8_lossy(&source));
        rounds += 1;
        accepted += u64::from(reading.is_ok_and(|read| read.ir.is_some()));
    }
    println!("{rounds} programs, of which {accepted} were accepted");
    assert!(0 < accepted && accepted < rounds);
}
