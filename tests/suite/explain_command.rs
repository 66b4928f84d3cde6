//! `loopc explain`.

use crate::reference::{program, programs};
use crate::support::{Folder, Run, check_all};
use serde_json::{Value, json};

fn explain(text: &str, arguments: &str) -> Value {
    serde_json::from_str(
        &Folder::with("f.lp", text).loopc(&format!("explain f.lp --json {arguments}")).succeeds().stdout,
    )
    .unwrap()
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

const ROWS: &str = "void rows(int n, const int at[n], const float v[n], const float A[n][n], float B[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            B[i][j] = A[j][i] + v[at[j]];
}";

#[test]
fn lists_each_loop_with_its_mapping_and_guards() {
    let loops = &explain(&program("fill4").text, "--mapping outer-serial")["loops"];
    assert_eq!(column(loops, "var"), json!(["i", "j", "k", "l"]));
    assert_eq!(column(loops, "line"), json!([13, 14, 15, 16]));
    assert_eq!(column(loops, "mapping"), json!(["serial", "z", "y", "x"]));
    assert!(column(loops, "guards").to_string().contains("d <= z"));
}

#[test]
fn explains_a_program_that_cannot_run_in_parallel() {
    let text = "void f(int n, int A[n]) { for (int i = 1; i < n; i++) A[i] = A[i - 1] * A[i - 1] + 1; }";
    assert_eq!(column(&explain(text, "")["loops"], "verdict"), json!(["serial"]));
}

#[test]
fn a_folded_grid_leaves_few_threads_idle() {
    let text = "void f(int n, int A[n]) { for (int i = 0; i < n; i++) A[i] = i; }";
    let iterations = 65535 * 1024 + 1;
    let launch =
        &explain(text, &format!("n={iterations} --mapping linear --block 1024 --max-grid 65535"))["launches"][0];
    let [threads, idle] = ["threads", "idle_threads"].map(|key| launch[key].as_u64().unwrap());
    assert!(threads - idle == iterations && idle * 100 < threads, "{launch}");
}

#[test]
fn no_benchmark_needs_much_scratch_memory() {
    check_all(programs("workloads").into_iter().chain(programs("kinds")), |program| {
        program.tagged("bench").into_iter().try_for_each(|sizes| {
            let scalars: Vec<_> = sizes.split_whitespace().filter(|word| !word.contains("..")).collect();
            let bytes = explain(&program.text, &scalars.join(" "))["scratch_bytes"].as_u64().unwrap();
            (bytes <= 64 << 20).then_some(()).ok_or(format!("{}{sizes} needs {bytes} bytes", program.name()))
        })
    });
    assert!(explain(&program("compact").text, "n=100000000")["scratch_bytes"].as_u64() > Some(50_000));
}

#[test]
fn nests_get_the_kernels_of_their_kind() {
    for (name, sizes, kind, count) in [
        ("half_products", "n=2000 depth=500", "tiled", 3),
        ("padded_layers", "N=32 K=128 C=64 H=56 W=56 R=3 stride=2", "tiled", 2),
        ("row_scans", "n=5000 m=5000 room=100", "groups", 3),
        ("wide_windows", "depth=100 height=1000 width=1000", "stream", 3),
    ] {
        let kernels = column(&explain(&program(name).text, sizes)["launches"], "kernel").to_string();
        assert_eq!(kernels.matches(kind).count(), count, "{kernels}");
    }
}

#[test]
fn a_few_rows_do_not_hold_back_the_loops_inside_them() {
    for nest in [
        "for (int j = 0; j < m / k; j++) A[i][j] = 1;",
        "if (k > 1) for (int j = 0; j < m; j++) A[i][j] = 1; else for (int j = 0; j < m; j++) A[i][j] += 2;",
    ] {
        let text = format!("void f(int n, int m, int k, char A[n][m]) {{ for (int i = 0; i < n; i++) {nest} }}");
        let launch = &explain(&text, "n=2 m=100000000 k=2")["launches"][0];
        assert!(launch["threads"].as_u64() > Some(1_000_000), "{launch}");
    }
}

#[test]
fn a_loop_that_is_split_lists_the_guards_of_all_its_parts() {
    let text = "void f(int n, int m, int p, int rows, int width, int A[(m * rows + p) * width + n]) {
        for (size_t at = 0; at < n * m * p; at++) A[at / p % m * rows * width + at % p * width + at / (m * p)] = 1;
    }";
    let guards = explain(text, "")["loops"][0]["guards"].to_string();
    assert!(guards.contains("n <= width") && guards.contains("p <= rows"), "{guards}");
}

#[test]
fn a_collision_is_named_only_when_it_can_happen() {
    let reasons = column(&explain(&program("prime_sieve").text, "")["loops"], "reason").to_string();
    assert!(reasons.contains("may be the same element") && !reasons.contains("p = "), "{reasons}");
}

#[test]
fn says_which_accesses_coalesce() {
    for (map, [reads_a, writes_b]) in [("i=y,j=x", [false, true]), ("i=x,j=y", [true, false])] {
        let accesses = &explain(ROWS, &format!("n=1000 --map {map} --block 32x8"))["launches"][0]["accesses"];
        let coalesced = |text: &str| {
            accesses.as_array().unwrap().iter().find(|it| it["text"] == text).unwrap()["coalesced"].clone()
        };
        assert_eq!(["A[j][i]", "B[i][j]", "v[at[j]]"].map(coalesced), [json!(reads_a), json!(writes_b), json!(null)]);
    }
}

#[test]
fn says_when_a_launch_would_fail() {
    let remarks = &explain(&program("fill4").text, "a=2 b=2 c=2 d=4 x=3 y=3 z=3")["remarks"];
    assert!(remarks.to_string().contains("d <= z"), "{remarks}");
}

#[test]
fn the_page_keeps_source_as_text() {
    let (folder, name) = (Folder::new(), "<img src=x>.lp");
    folder.write(name, format!("// </pre><script>alert(\"&\")</script>\n{ROWS}"));
    folder.command("explain --html page.html").arg(name).run().succeeds();
    let page = folder.read("page.html");
    assert!(
        page.contains("&lt;/pre&gt;&lt;script&gt;alert(&quot;&amp;&quot;)") && page.contains("&lt;img src=x&gt;.lp")
    );
    assert!(!page.contains("<script") && !page.contains("<img"));
    assert!(page.contains("<mark class=\"x\"") && page.contains("<svg") && page.contains("__global__"));
}

#[test]
fn counts_the_launches_of_a_long_host_loop() {
    let text = "void sweep(long steps, int n, float A[n], float B[n]) {
        for (long t = 0; t < steps; t++) {
            for (int i = 1; i < n; i += 2) B[i] = A[n - i] * sinf(A[i]);
            for (int i = 1; i < n; i++) A[i] = B[n - i] * sinf(B[i]);
        }
    }";
    let launches = &explain(text, "steps=30001 n=100000000")["launches"];
    assert_eq!(column(launches, "count"), json!([30001, 30001]));
    assert_eq!(column(launches, "count_is_exact"), json!([true, true]));
    let endless = Folder::with("f.lp", text).loopc("explain f.lp steps=1e15 n=100000000").succeeds().stdout;
    assert!(endless.contains("the first of at least"), "{endless}");
}

#[test]
fn says_which_launches_cannot_be_captured() {
    let says = |name| explain(&program(name).text, "")["notes"].to_string().contains("cannot be captured");
    assert_eq!(["jacobi_residual", "dot", "histogram"].map(says), [true, false, false]);
}

fn estimates(name: &str, sizes: &str) -> Vec<(String, f64, String)> {
    let json = explain(&program(name).text, sizes);
    let all = json["launches"].as_array().unwrap().iter().map(|launch| launch["estimates"].as_array().unwrap());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let parts = |it: &Value| (text(&it["skeleton"]), it["microseconds"].as_f64().unwrap(), text(&it["bound"]));
    all.into_iter().rfind(|it| !it.is_empty()).unwrap().iter().map(parts).collect()
}

#[test]
fn the_least_estimate_is_taken_and_says_what_bounds_it() {
    for (name, sizes, skeleton, bound) in [
        ("matmul", "M=4096 N=4096 K=4096", "tiles", "arithmetic"),
        ("matmul", "M=2 N=3 K=10000000", "groups", "memory"),
        ("matmul", "M=2 N=3 K=4", "flat", "launches"),
        ("colsum", "rows=1000000 cols=64", "groups", "memory"),
        ("colsum", "rows=8 cols=10000000", "flat", "memory"),
    ] {
        let all = estimates(name, sizes);
        assert_eq!((all[0].0.as_str(), all[0].2.as_str()), (skeleton, bound), "{name} {sizes}: {all:?}");
        assert!(all.len() > 1 && all.iter().all(|other| all[0].1 <= other.1), "{name} {sizes}: {all:?}");
    }
    // Twelve bytes an element at 3 TB/s.
    assert!((390.0..410.0).contains(&estimates("axpy", "n=100000000")[0].1));
}

#[test]
fn a_reduction_costs_a_nest_no_skeleton() {
    assert_eq!(estimates("product_norm", "M=2000 N=2000 K=500")[0].0, "tiles");
    assert_eq!(estimates("closest_rows", "n=9000 m=9000 dim=64")[0].0, "tiles");
    assert_eq!(estimates("sweep_residual", "n=4000 m=4000")[0].0, "stream");
    assert_eq!(estimates("transposed_sum", "n=4000 m=4000")[0].0, "transpose");
}

#[test]
fn a_false_guard_leaves_the_other_loops_parallel() {
    // Each launch of the first nest, with its kernel's summary.
    let launches = |strides: &str| {
        let report = explain(&program("false_guards").text, &format!("a=3 b=1000 c=9000 {strides} --allow-serial"));
        let [first, last] = &report["launches"].as_array().unwrap()[..] else { panic!("{report}") };
        assert!(last["threads"].as_u64() > Some(1000), "{last}");
        (first["count"].as_u64().unwrap(), first["summary"].as_str().unwrap().to_owned())
    };
    let (count, summary) = launches("plane=9000000 row=9000");
    assert!(count == 1 && summary.contains("i, j, k on x"), "{summary}");
    let (count, summary) = launches("plane=8000000 row=9000");
    assert!(count == 3 && summary.contains("j, k on x"), "{summary}");
    let (_, summary) = launches("plane=9000000 row=8000");
    assert!(!summary.contains("one thread"), "{summary}");
}
