fn main() {
    let mut build = loopc::Build::new();
    if cfg!(feature = "precompile") {
        build.precompile(["sm_80", "sm_90"]);
    }
    build.files(["../fill4.lp", "../histogram.lp", "../search5.lp"]).compile();
}
