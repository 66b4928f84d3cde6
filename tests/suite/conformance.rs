//! Every program in `tests/programs` computes what gcc computes, and gets the verdicts that it states.

use crate::reference::{Program, chosen, program, programs, sampled};
use crate::support::{Folder, Run, check_all, loopc};
use serde_json::Value;

const MAPPINGS: [&str; 8] =
    ["auto", "outer-serial", "inner-serial", "linear", "hybrid", "grid2d", "six-axis", "grid-stride"];
const PERFECT_NESTS: [&str; 6] = ["fill4", "voxels", "axpy", "pixels", "transpose", "permute6"];

/// `differential` runs the rest, under the flags that each one states.
fn written_programs() -> Vec<Program> {
    chosen(programs("").into_iter().filter(|program| !program.path.parent().is_some_and(|it| it.ends_with("found"))))
}

/// A sample of the programs runs on the other devices too.
fn check_results(device: &str, others: &[&str]) {
    let sample: Vec<_> = sampled(written_programs(), 3).map(|program| program.path).collect();
    check_all(written_programs(), |program| {
        let (reference, others) = (program.reference(), if sample.contains(&program.path) { others } else { &[] });
        [device]
            .iter()
            .chain(others)
            .try_for_each(|device| reference.check(&format!("--device {device} --allow-serial")))
    });
}

fn check_mappings(device: &str) {
    check_all(sampled(PERFECT_NESTS.map(program), 2), |program| {
        let reference = program.reference();
        let mut options =
            MAPPINGS.iter().flat_map(|mapping| ["", "--max-grid 3"].map(|cap| format!("--mapping {mapping} {cap}")));
        options.try_for_each(|options| reference.check(&format!("--device {device} {options}")))
    });
}

#[test]
fn results_in_emulation_and_on_serial() {
    check_results("emulate", &["serial"]);
}

#[test]
fn every_mapping_in_emulation() {
    check_mappings("emulate");
}

#[test]
#[ignore = "needs a GPU"]
fn results_on_gpu() {
    check_results("cuda", &[]);
}

#[test]
#[ignore = "needs a GPU"]
fn every_mapping_on_gpu() {
    check_mappings("cuda");
}

#[test]
#[ignore = "needs a GPU"]
fn workloads_repeat_their_bits_on_gpu() {
    check_all(programs("workloads"), |program| {
        let reference = program.reference();
        let bits = |case| {
            let out = Folder::new();
            reference.command(case, "--device cuda --out").arg(out.path()).run().succeeds();
            out.names().iter().map(|name| std::fs::read(out.join(name)).unwrap()).collect::<Vec<_>>()
        };
        let varying = (0..reference.cases.len()).find(|&case| {
            let first = bits(case);
            (1..10).any(|_| bits(case) != first)
        });
        varying.map_or(Ok(()), |case| Err(format!("{} {} varies", program.name(), reference.cases[case])))
    });
}

#[test]
fn verdicts() {
    check_all(written_programs(), |program| {
        check_verdicts(&program).map_err(|complaint| format!("{}: {complaint}", program.name()))
    });
}

fn check_verdicts(program: &Program) -> Result<(), String> {
    let json: Value = serde_json::from_str(
        &loopc().arg("explain").arg(&program.path).arg("--json").args(program.flags()).run().result()?,
    )
    .unwrap();
    let loops = json["loops"].as_array().unwrap();
    for tag in ["parallel", "serial"] {
        for name in program.tagged(tag).into_iter().flat_map(str::split_whitespace) {
            let verdicts: Vec<_> = loops.iter().filter(|it| it["var"] == name).map(|it| &it["verdict"]).collect();
            if verdicts.is_empty() || verdicts.iter().any(|&verdict| (verdict == "serial") != (tag == "serial")) {
                return Err(format!("loop {name} should be {tag}, and is {verdicts:?}"));
            }
        }
    }
    for tag in ["reduction", "scan"] {
        for name in program.tagged(tag).into_iter().flat_map(str::split_whitespace) {
            let verdicts: Vec<_> = loops.iter().filter(|it| it["var"] == name).map(|it| &it["verdict"]).collect();
            if verdicts.is_empty() || verdicts.iter().any(|&verdict| verdict != tag) {
                return Err(format!("loop {name} should be a {tag}, and is {verdicts:?}"));
            }
        }
    }
    for name in program.tagged("wavefront").into_iter().flat_map(str::split_whitespace) {
        let mappings: Vec<_> = loops.iter().filter(|it| it["var"] == name).map(|it| &it["mapping"]).collect();
        if !mappings.contains(&&"wavefront".into()) {
            return Err(format!("loop {name} should be in a wavefront, and is on {mappings:?}"));
        }
    }
    if program.tagged("parallel").is_empty() && program.tagged("wavefront").is_empty() {
        return Ok(());
    }
    loopc().arg(&program.path).args(["-o", "-"]).args(program.flags()).run().result()?;
    let is_spread = loops.iter().any(|it| it["mapping"] != "serial" && it["mapping"] != "host");
    is_spread.then_some(()).ok_or("no loop is spread over the grid".into())
}
