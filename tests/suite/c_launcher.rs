//! The C launcher in the conditions that users give it, which emulation otherwise spares it.

use crate::reference::{Program, program, programs, sampled};
use crate::support::{Folder, Run, check_all};

/// The program with the first extent of each array parameter left out.
fn with_bare_pointers(program: &Program) -> String {
    let text = &program.text;
    let start = text.rfind("\nvoid ").unwrap();
    let end = start + text[start..].find('{').unwrap();
    let (mut signature, mut is_in_extent) = (String::new(), false);
    for c in text[start..end].chars() {
        is_in_extent &= c != ']';
        let is_first = c == '[' && !signature.ends_with(']');
        signature.extend((!is_in_extent).then_some(c));
        is_in_extent |= is_first;
    }
    [&text[..start], &signature, &text[end..]].concat()
}

/// It covers each program whose launcher then asks for a length.
#[test]
fn results_are_right_when_lengths_are_unknown() {
    let folder = Folder::new();
    let respell = |original: Program| {
        let name = format!("{}.lp", original.name());
        folder.write(&name, with_bare_pointers(&original));
        let cuda = folder.loopc(&format!("{name} --allow-serial -o -")).succeeds().stdout;
        cuda.contains("lp::length_of").then(|| (original, Program::open(folder.join(&name))))
    };
    check_all(
        sampled(programs("workloads").into_iter().chain(programs("cases")), 3).filter_map(respell),
        |(original, bare)| original.reference().respelled(&bare).check("--allow-serial --device emulate-bare"),
    );
}

#[test]
fn a_device_may_have_no_memory_pools() {
    for (name, arguments) in [("dot", "n=100000 x=0..1 y=0..1"), ("histogram", "n=1000 bins=8 keys=0..8")] {
        let folder = Folder::with("f.lp", program(name).text);
        let mut run = folder.command(&format!("run f.lp {arguments} --check --device emulate"));
        run.env("LOOPC_EMULATE_NO_POOLS", "1").run().succeeds();
    }
}
