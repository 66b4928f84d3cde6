//! Which nests share a kernel, which temporaries vanish, and which loops stay on the device.

use crate::reference::program;
use crate::support::Folder;
use serde_json::Value;

fn explain(text: &str, arguments: &str) -> Value {
    let output = Folder::with("f.lp", text).loopc(&format!("explain f.lp --json {arguments}")).succeeds().stdout;
    serde_json::from_str(&output).unwrap()
}

/// The kind of each kernel that is launched, and how often.
fn launches(report: &Value) -> Vec<(&str, u64)> {
    let each = report["launches"].as_array().unwrap().iter().map(|launch| {
        let kind = launch["kernel"].as_str().unwrap().rsplit('_').next().unwrap();
        (kind.trim_end_matches(char::is_numeric), launch["count"].as_u64().unwrap())
    });
    each.collect()
}

#[test]
fn temporaries_vanish_and_explain_says_so() {
    for (name, sizes, kind, gone) in [
        ("unsharp", "h=4000 w=4000 amount=1", "stream", &["across", "blurred"][..]),
        ("layernorm", "rows=50000 cols=768", "resident", &["sum"]),
    ] {
        let report = explain(&program(name).text, sizes);
        assert_eq!((launches(&report), &report["scratch_bytes"]), (vec![(kind, 1)], &0.into()), "{name}");
        let notes = report["notes"].to_string();
        assert!(gone.iter().all(|it| notes.contains(&format!("`{it}` takes no device memory"))), "{notes}");
    }
}

#[test]
fn a_large_time_step_is_one_pass() {
    for (name, sizes) in [("maxwell", "steps=10 n=8000"), ("lattice", "steps=10 ny=4000 nx=4000 omega=1")] {
        let report = explain(&program(name).text, sizes);
        let repeated: Vec<_> = launches(&report).into_iter().filter(|(_, count)| *count > 1).collect();
        assert_eq!(repeated, [("stream", 10)], "{name}");
    }
}

#[test]
fn small_time_steps_take_one_launch() {
    for (name, sizes) in [
        ("maxwell", "steps=1000 n=256"),
        ("poisson", "n=200 limit=1000 tolerance=0"),
        ("cg", "n=50000 nnz=250000 iterations=100"),
        ("heat3d", "steps=500 n=50"),
    ] {
        let report = explain(&program(name).text, sizes);
        let launches = launches(&report);
        assert!(launches.contains(&("steps", 1)) && launches.iter().all(|(_, count)| *count == 1), "{launches:?}");
    }
}

#[test]
fn a_few_long_rows_get_the_whole_device() {
    let counts = |sizes: &str| {
        let report = explain(&program("few_long_rows").text, &format!("steps=5 {sizes}"));
        launches(&report).iter().map(|(_, count)| *count).max()
    };
    assert_eq!(counts("channels=3 n=1000000 length=0"), Some(5), "the rows take each step together");
    assert_eq!(counts("channels=3 n=0 length=16777216"), Some(72), "each row takes its steps in turn");
    assert_eq!(counts("channels=5000 n=3000 length=1024"), Some(1), "each row has a block");
}

#[test]
fn no_long_row_is_left_to_one_block() {
    let report = explain(&program("held_rows").text, "rows=3 n=20000000");
    let is_wide =
        |launch: &Value| launch["threads"].as_u64() > Some(100_000) || launch["estimates"][0]["bound"] != "latency";
    assert!(report["launches"].as_array().unwrap().iter().all(is_wide), "{:?}", launches(&report));
    assert!(report["microseconds"].as_f64().is_some_and(|it| it < 3000.0), "{}", report["microseconds"]);
}

#[test]
fn each_of_two_products_gets_tiles() {
    let report = explain(&program("two_products").text, "batch=4096 inputs=500 hidden=1000");
    assert_eq!(launches(&report), [("tiled", 1); 2]);
}

#[test]
fn a_triangle_over_pointers_gets_tiles() {
    let report = explain(&program("centred_triangle").text, "n=4096 m=4096");
    assert_eq!(launches(&report), [("tiled", 1)]);
}

#[test]
fn a_group_shares_a_row_that_updates_through_pointers() {
    let report = explain(&program("masked_cells").text, "n=4096 m=4096 rows=4096");
    assert!(matches!(launches(&report)[..], [("groups" | "resident", 1)]), "{:?}", launches(&report));
}

#[test]
fn neighbours_that_stay_apart_have_a_reason() {
    let notes = explain(&program("cg").text, "")["notes"].to_string();
    assert!(notes.contains("lines 21 and 7 run as one"), "{notes}");
    assert!(notes.contains("lines 21 and 27 are not fused: the second needs `alpha`"), "{notes}");
}

#[test]
fn a_chosen_mapping_leaves_the_nests_as_they_are() {
    for flags in ["--mapping linear", "--map j=x"] {
        let report = explain(&program("maxwell").text, &format!("steps=7 n=64 {flags}"));
        assert_eq!(launches(&report).iter().filter(|it| **it == ("mapped", 7)).count(), 3, "{flags}");
    }
}
