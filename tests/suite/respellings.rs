//! Each program in `bench/respellings` gets the kernel of the workload that it respells, and gcc's results.

use crate::reference::{Program, program};
use crate::support::{Run, check_all, loopc, root};
use serde_json::Value;

/// How many times the plain spelling's estimated time a respelling may take.
const MOST_SLOWDOWN: f64 = 1.4;

fn respellings() -> Vec<Program> {
    let entries = root().join("bench/respellings").read_dir().unwrap();
    entries.map(|entry| Program::open(entry.unwrap().path())).collect()
}

/// The skeleton of the slowest launch, and the estimated time of all, at the first benchmark's sizes.
fn forecast(program: &Program, bench: &str) -> Result<(Value, f64), String> {
    let sizes = bench.split_whitespace().filter(|word| !word.contains(".."));
    let printed = loopc().arg("explain").arg(&program.path).args(sizes).arg("--json").run().result()?;
    let json: Value = serde_json::from_str(&printed).unwrap();
    let taken = json["launches"].as_array().unwrap().iter().map(|launch| &launch["estimates"][0]);
    let slowest = taken.max_by_key(|estimate| estimate["microseconds"].as_f64().unwrap_or(0.0) as u64);
    let whole = slowest.zip(json["microseconds"].as_f64()).ok_or(format!("{} has no estimate", program.name()))?;
    Ok((whole.0["skeleton"].clone(), whole.1))
}

#[test]
fn respellings_get_the_plain_kernels() {
    check_all(respellings(), |respelled| {
        let (plain, bench) = (program(respelled.name().split('.').next().unwrap()), respelled.tagged("bench")[0]);
        let (got, wanted) = (forecast(&respelled, bench)?, forecast(&plain, bench)?);
        let is_as_good = got.0 == wanted.0 && got.1 <= MOST_SLOWDOWN * wanted.1;
        is_as_good.then_some(()).ok_or(format!("{} has {got:?}, and not {wanted:?}", respelled.name()))
    });
}

fn check_results(device: &str) {
    check_all(respellings(), |program| program.reference().check(&format!("--device {device}")));
}

#[test]
fn respellings_in_emulation() {
    check_results("emulate");
}

#[test]
#[ignore = "needs a GPU"]
fn respellings_on_gpu() {
    check_results("cuda");
}
