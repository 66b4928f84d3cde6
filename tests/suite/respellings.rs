//! Each program in `bench/respellings` gets the kernel of the workload that it respells, and gcc's results.

use crate::reference::{Program, program, sampled};
use crate::support::{Folder, Run, check_all, loopc, root};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// How many times the plain spelling's estimated time a respelling may take.
const MOST_SLOWDOWN: f64 = 1.4;

fn respellings() -> Vec<Program> {
    let entries = root().join("bench/respellings").read_dir().unwrap();
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.into_iter().map(Program::open).collect()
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
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for respelled in respellings() {
        families.entry(respelled.name().split('.').next().unwrap().to_owned()).or_default().push(respelled);
    }
    check_all(families, |(workload, family)| {
        let plain = program(&workload);
        let bench = plain.tagged("bench")[0];
        let wanted = forecast(&plain, bench)?;
        family.iter().try_for_each(|respelled| {
            let got = forecast(respelled, bench)?;
            let is_as_good = got.0 == wanted.0 && got.1 <= MOST_SLOWDOWN * wanted.1;
            is_as_good.then_some(()).ok_or(format!("{} has {got:?}, and not {wanted:?}", respelled.name()))
        })
    });
}

/// A reduction that feeds a sum over the outer loop must not cost a launch for each row.
#[test]
fn a_row_sum_that_feeds_a_column_sum_is_distributed() {
    for sum in ["sums[i]", "sum"] {
        let text = format!(
            "void f(int m, int n, const float A[m][n], float sums[m], float y[n]) {{ for (int i = 0; i < m; i++) {{
                float sum; {sum} = 0;
                for (int j = 0; j < n; j++) {sum} += A[i][j];
                for (int j = 0; j < n; j++) y[j] += A[i][j] * {sum}; }} }}"
        );
        let printed = Folder::with("f.lp", text).loopc("explain f.lp m=8000 n=8000 --json").succeeds().stdout;
        let json: Value = serde_json::from_str(&printed).unwrap();
        assert!(json["launches"].as_array().unwrap().iter().all(|launch| launch["count"] == 1), "{printed}");
    }
}

fn check_results(device: &str, one_in: usize) {
    check_all(sampled(respellings(), one_in), |program| program.reference().check(&format!("--device {device}")));
}

#[test]
fn respellings_in_emulation() {
    check_results("emulate", 4);
}

#[test]
#[ignore = "needs a GPU"]
fn respellings_on_gpu() {
    check_results("cuda", 1);
}
