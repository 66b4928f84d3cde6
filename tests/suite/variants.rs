//! Every kernel of every workload is launched, and gives gcc's results. `--force-kernel` reaches those that suit only
//! large sizes.

use crate::reference::{Program, chosen, is_thorough, programs};
use crate::support::{Run, check_all, loopc};
use serde_json::Value;

/// The kernels' names, without the function's.
fn kernels(program: &Program, function: &str) -> Vec<String> {
    let cuda = loopc().arg(&program.path).args(["-o", "-"]).run().succeeds().stdout;
    let name = |line: &str| Some(line.split_once(&format!(" {function}_"))?.1.split_once('(')?.0.to_owned());
    cuda.lines().filter(|line| line.contains("__global__")).map(|line| name(line).unwrap()).collect()
}

fn launches(program: &Program, case: &str, function: &str, kernel: &str) -> bool {
    let scalars = case.split_whitespace().filter(|word| !word.contains(".."));
    let mut explain = loopc();
    explain.arg("explain").arg(&program.path).args(scalars).args(["--json", "--force-kernel", kernel]);
    let json: Value = serde_json::from_str(&explain.run().succeeds().stdout).unwrap();
    json["launches"].as_array().unwrap().iter().any(|launch| launch["kernel"] == format!("{function}_{kernel}"))
}

pub fn check_every_kernel(programs: Vec<Program>, device: &str) {
    check_kernels(programs, device, &|_| true);
}

fn check_kernels(programs: Vec<Program>, device: &str, is_wanted: &(dyn Fn(&str) -> bool + Sync)) {
    check_all(chosen(programs), |program| {
        let (reference, (function, _)) = (program.reference(), program.signature());
        let mut kernels = kernels(&program, &function);
        kernels.retain(|name| is_wanted(name));
        assert!(!kernels.is_empty());
        kernels.iter().try_for_each(|kernel| {
            let reaches = |case: &usize| launches(&program, reference.cases[*case], &function, kernel);
            let cases: Vec<_> =
                (0..reference.cases.len()).filter(reaches).take(1 + usize::from(is_thorough())).collect();
            let options = format!("--device {device} --force-kernel {kernel}");
            let complain = |case: usize, it| format!("{function} {} {options}: {it}", reference.cases[case]);
            cases.first().ok_or(format!("no case of {function} can launch {kernel}"))?;
            cases.into_iter().try_for_each(|case| reference.check_case(case, &options).map_err(|it| complain(case, it)))
        })
    });
}

#[test]
fn every_kernel_in_emulation() {
    check_every_kernel(["workloads", "outputs"].into_iter().flat_map(programs).collect(), "emulate-plan");
}

/// Their other kernels are of kinds that the workloads have too.
#[test]
fn kernels_for_rows_in_emulation() {
    let kinds = ["ragged", "pieces", "blocks", "sweep", "tiled2", "tensor"];
    check_kernels(programs("skeletons"), "emulate-plan", &|name| kinds.iter().any(|kind| name.contains(kind)));
}

#[test]
#[ignore = "needs a GPU"]
fn every_kernel_on_gpu() {
    check_every_kernel(["workloads", "outputs", "skeletons"].into_iter().flat_map(programs).collect(), "cuda");
}
