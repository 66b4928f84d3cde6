//! `#pragma loopc independent` is believed as far as it goes, shown as unproved, and tested by `run --check`.

use crate::support::Folder;
use serde_json::Value;

const WORD: &str = "\n#pragma loopc independent\n";
const DISTINCT: &str = "n=4 at=3,0,2,1 x=random sum=zeros --check --device emulate";

fn program(body: &str) -> Folder {
    Folder::with("f.lp", format!("void f(int n, const int at[n], int x[n], int sum[n]) {{ {body} }}"))
}

/// Each loop's verdict, with a question mark if it is unproved.
fn verdicts(folder: &Folder) -> Vec<String> {
    let json: Value = serde_json::from_str(&folder.loopc("explain f.lp --json").succeeds().stdout).unwrap();
    let shown = |it: &Value| {
        let mark = if it["reason"].as_str().unwrap().starts_with("unproved") { "?" } else { "" };
        format!("{}{mark}", it["verdict"].as_str().unwrap())
    };
    json["loops"].as_array().unwrap().iter().map(shown).collect()
}

#[test]
fn a_true_word_frees_a_loop_and_a_false_one_is_caught() {
    let each = "for (int i = 0; i < n; i++) x[at[i]] = x[at[i]] * x[at[i]] + i;";
    assert_eq!(verdicts(&program(each)), ["serial"]);
    let folder = program(&format!("{WORD}#pragma loopc y\n{each}"));
    assert_eq!(verdicts(&folder), ["parallel?"]);
    folder.loopc(&format!("run f.lp {DISTINCT}")).succeeds();
    for device in ["serial", "emulate"] {
        let repeated = folder.loopc(&format!("run f.lp n=4 at=3,0,2,0 x=random --check --device {device}"));
        repeated.fails(1, "iterations 1 and 3, counted from 0, share element 0 of `x`");
    }
}

#[test]
fn a_word_goes_no_further_than_its_loop() {
    let each = format!("{WORD}for (int i = 0; i < n; i++)");
    for (body, wanted) in [
        (format!("{each} x[i] += at[i];"), &["parallel"][..]),
        (format!("{each} sum[0] += x[at[i]] *= 2;"), &["reduction?"]),
        (format!("{each} for (int j = 0; j < n; j++) sum[j] += x[at[i]] += j;"), &["reduction?", "scan"]),
        (
            format!("for (int t = 0; t < 9; t++) {each} x[at[(i + t) % n]] ^= x[at[(i + t) % n]] / 2 + i;"),
            &["serial", "parallel?"],
        ),
    ] {
        let folder = program(&body);
        assert_eq!(verdicts(&folder), wanted, "{body}");
        folder.loopc(&format!("run f.lp {DISTINCT}")).succeeds();
    }
    let chained = program(&format!("int last = 1; {each} x[at[i]] = last = last * last + x[at[i]];"));
    assert_eq!(verdicts(&chained), ["serial"]);
}
