//! `loopc::Build`.

use super::{cargo, example};
use crate::support::{Folder, Run, root, toolkit};
use loopc::{Build, Mapping};
use std::env;
use std::process::Command;

const SERIAL: &str = "void f(int n, int A[n]) {\n    for (int i = 1; i < n; i++) A[i] = A[i - 1] * A[i - 1] + 1;\n}\n";

fn failure(build: &Build) -> String {
    build.try_compile().unwrap_err().to_string()
}

#[test]
fn options_mean_what_they_mean_on_the_command_line() {
    let source =
        "#include \"scale.h\"\nvoid other(void) {}\nvoid f(int n, const int k[n], float A[n][n], const float B[n]) {
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A[i][j] = SCALE * B[k[j]] + SHIFT + ONE; }";
    let folder = Folder::with("my file.v2.lp", source);
    folder.write("headers/scale.h", "#define SCALE 3\n");
    let mut build = Build::new();
    build.file(folder.join("my file.v2.lp")).out_dir(folder.join("built")).include(folder.join("headers"));
    build.function("f").define("SHIFT", "2").define("ONE", None).mapping(Mapping::Linear).map("i", "y").map("j", "x");
    build.block(32, 4, 1).max_grid(9).allow_serial(true).strict_fp(true).unchecked(true).slices(true);
    build.try_compile().unwrap();

    let options = "-I headers --function f -D SHIFT=2 -D ONE --mapping linear --map i=y,j=x --block 32x4 --max-grid 9 \
                   --allow-serial --strict-fp --unchecked --slices -o out.cu";
    folder.command(options).arg("my file.v2.lp").run().succeeds();
    assert_eq!(folder.read("built/my file.v2.cu"), folder.read("out.cu"));
    assert_eq!(folder.read("built/my file.v2.rs"), folder.read("out.rs"));
}

#[test]
fn a_failure_names_its_cause_and_writes_nothing() {
    let (sources, out) = (Folder::with("serial.lp", SERIAL), Folder::new());
    let mut good = Build::new();
    good.file(example("fill4.lp")).out_dir(out.path()).nvcc(toolkit().join("bin/nvcc"));
    for (build, cause) in [
        (&mut Build::new(), "there is nothing to compile"),
        (good.clone().file(sources.join("serial.lp")), "A[i] = A[i - 1] * A[i - 1] + 1;"),
        (good.clone().file(sources.join("missing.lp")), "cannot read"),
        (good.clone().file(example("fill4.lp")), "two outputs have this path"),
        (good.clone().map("i", "w"), "`w` is no axis"),
        (good.clone().map("i", "x").map("i", "y"), "two different axes"),
        (good.clone().block(0, 1, 1), "a block has"),
        (good.clone().block(64, 64, 1), "a block has"),
        (good.clone().max_grid(0), "must be positive"),
        (good.clone().precompile(["90"]), "`90` is no architecture"),
        (good.clone().precompile(["sm_11"]), "compute_11"),
        (good.clone().precompile(["sm_90"]).nvcc("/missing/nvcc"), "cannot run /missing/nvcc"),
    ] {
        let text = failure(build);
        assert!(text.starts_with("error: ") && text.contains(cause), "{text}");
        assert_eq!(out.names(), [""; 0]);
    }
}

#[test]
fn a_precompiled_stub_has_the_same_bytes_in_every_build() {
    let [first, second] = [(); 2].map(|()| {
        let (out, mut build) = (Folder::new(), Build::new());
        build.file(example("histogram.lp")).out_dir(out.path()).precompile(["sm_90", "compute_90"]);
        build.nvcc(toolkit().join("bin/nvcc")).try_compile().unwrap();
        assert_eq!(out.names(), ["histogram.cu", "histogram.rs"]);
        out.read("histogram.rs")
    });
    assert!(first == second);
}

/// This test runs itself again as the build script, to read what that prints.
#[test]
fn cargo_hears_of_includes_and_warnings() {
    if let Some(source) = env::var_os("BUILD_SCRIPT_SOURCE") {
        return Build::new().file(source).compile();
    }
    let both = SERIAL.replace("{\n", "{\n    for (int i = 0; i < n; i++) A[i] += STEP;\n");
    let folder = Folder::with("both.lp", format!("#include <math.h>\n#include \"step.h\"\n{both}"));
    folder.write("step.h", "#define STEP 1\n");
    folder.write("serial.lp", SERIAL);
    let script = |source| {
        let mut script = Command::new(env::current_exe().unwrap());
        script.args(["--nocapture", "--quiet", "cargo_hears_of_includes_and_warnings"]).current_dir(folder.path());
        script.env("BUILD_SCRIPT_SOURCE", source).env("OUT_DIR", "out").run()
    };
    let stdout = script("both.lp").succeeds().stdout;
    let watched: Vec<_> = stdout.lines().filter_map(|line| line.strip_prefix("cargo:rerun-if-changed=")).collect();
    assert_eq!(watched, ["both.lp", "step.h"]);
    assert!(stdout.lines().any(|line| line.starts_with("cargo:warning=") && line.contains("A[i - 1]")), "{stdout}");
    assert!(folder.join("out/both.rs").is_file());
    assert!(!script("serial.lp").fails(1, "error: ").stderr.contains("panicked"));
}

#[test]
fn needs_none_of_the_crates_of_the_command_line_or_the_gpu() {
    let arguments = "tree --offline --package loopc --no-default-features --edges normal,build --prefix none";
    let tree = cargo(&root(), arguments).run().succeeds().stdout;
    let names: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(names.contains(&"logos"), "{tree}");
    for heavy in ["clap", "cudarc", "indicatif", "libloading", "loopc-runtime", "serde_json"] {
        assert!(!names.contains(&heavy), "{tree}");
    }
}

#[test]
fn each_package_holds_its_licences() {
    for package in ["loopc", "loopc-runtime"] {
        let files = cargo(&root(), "package --offline --list --allow-dirty --package").arg(package).run().succeeds();
        for licence in env!("CARGO_PKG_LICENSE").split(" OR ") {
            let name = format!("LICENSE-{}", licence.trim_end_matches("-2.0").to_uppercase());
            assert!(files.stdout.lines().any(|file| file == name), "{package} lacks {name}");
        }
    }
}

#[test]
fn the_runtime_shares_a_build_with_a_crate_that_links_cuda() {
    let folder = Folder::with("src/lib.rs", "pub use loopc_runtime::open_gpu;");
    let manifest = format!(
        "package = {{ name = 'linking', edition = '2024' }}
        dependencies.loopc-runtime.path = {:?}
        dependencies.cudarc = {{ version = '0.19', default-features = false, features = ['dynamic-linking'] }}
        profile.dev.debug = false
        [workspace]",
        root().join("runtime")
    );
    folder.write("Cargo.toml", manifest);
    folder.write("Cargo.lock", std::fs::read(root().join("Cargo.lock")).unwrap());
    cargo(folder.path(), "check --offline").env("CUDA_HOME", toolkit()).run().succeeds();
}
