//! The examples, built with the commands of `docs/embedding.md` and run on stand-ins for NVIDIA's libraries.

use super::{FILL4, HISTOGRAM, MockGpu, SEARCH5, cargo, example, fixture, mock_compiler, python};
use crate::manual::blocks;
use crate::support::{Folder, Run, check_all, loopc, loopc_path, root, toolkit};
use std::process::Command;
use std::{env, fs};

const MANUAL: &str = "docs/embedding.md";

/// A copy of the examples, in which the manual's commands that contain `word` have run.
fn follow_manual(word: &str) -> Folder {
    let folder = Folder::new();
    Command::new("cp").arg("-R").arg(example(".")).arg(folder.path()).run().succeeds();
    let (_, script) =
        blocks(MANUAL).into_iter().find(|(language, text)| language == "sh" && text.contains(word)).unwrap();
    let (tools, path) = ([loopc_path().parent().unwrap().into(), toolkit().join("bin")], env::var_os("PATH").unwrap());
    let path = env::join_paths(tools.into_iter().chain(env::split_paths(&path))).unwrap();
    Command::new("sh").args(["-e", "-c", &script]).current_dir(folder.path()).env("PATH", path).run().succeeds();
    folder
}

/// Links an example's `main.cpp` with the stand-in for the CUDA runtime, as `emulated` in the folder.
fn link_with_mock(compiler: &str, name: &str, target: &str, folder: &Folder) {
    let mut command = mock_compiler(compiler);
    command.current_dir(folder.path()).args([
        &format!("{name}/main.cpp"),
        "-I",
        &format!("build/{name}/{target}.loopc"),
    ]);
    command.arg(fixture("mock/cudart.cpp")).args(["-DOMPI_SKIP_MPICXX", "-o", "emulated"]).run().succeeds();
}

#[test]
fn the_manual_quotes_the_examples() {
    let sources = ["rust/Cargo.toml", "rust/build.rs", "rust/src/lib.rs", "rust/src/main.rs", "rust/tests/emulated.rs"];
    let others = ["rust/tests/gpu.rs", "cmake/CMakeLists.txt", "cmake/main.cpp", "python/main.py", "mpi/main.cpp"];
    let texts: Vec<_> = sources.iter().chain(&others).map(|name| fs::read_to_string(example(name)).unwrap()).collect();
    check_all(blocks(MANUAL), |(language, block)| {
        let has_its_lines = |text: &String| {
            let mut lines = text.lines().map(str::trim);
            block.lines().map(str::trim).filter(|line| !line.is_empty()).all(|line| lines.any(|other| other == line))
        };
        let is_run = language == "sh" && ["-S cmake", "-S mpi", "--python"].iter().any(|word| block.contains(word));
        if is_run || texts.iter().any(has_its_lines) { Ok(()) } else { Err(format!("no test covers\n{block}")) }
    });
}

#[test]
fn programs_agree_with_their_sequential_meaning() {
    let runs = [
        ("allpairs.lp", "n=50 pos=random mass=0..1 acc=zeros"),
        ("bricks.lp", "BZ=2 BY=3 BX=4 TZ=5 TY=2 TX=7 cells=random volume=zeros"),
        ("pixels.lp", "width=67 height=33 rgb=0..256 gray=zeros"),
        ("search5.lp", "n=7 target=100 capacity=99 solutions=zeros count=zeros"),
        ("voxels.lp", "T=3 X=5 Y=7 Z=8 gain=random background=random in=random out=zeros"),
    ];
    check_all(runs, |(name, arguments)| {
        let mut run = loopc();
        run.arg("run").arg(example(name)).args(arguments.split(' ')).args(["--check", "--device", "emulate"]);
        run.run().result().map(drop)
    });
}

#[test]
fn the_crate_passes_its_device_tests_on_the_mock_driver() {
    let gpu = MockGpu::new();
    gpu.learn(&example("fill4.lp"), FILL4).learn(&example("search5.lp"), SEARCH5);
    gpu.learn(&example("histogram.lp"), HISTOGRAM);
    // With the whole workspace, the dependencies have the features that they were built with.
    let finished = gpu
        .attach(&mut cargo(&root(), "test --offline --workspace --test gpu --test graphs -- --ignored"))
        .run()
        .succeeds();
    assert!(finished.stdout.contains("threads_and_streams_share_no_scratch_memory ... ok"), "{finished:?}");
    assert!(finished.stdout.contains("captured_and_replayed ... ok"), "{finished:?}");
}

#[test]
fn python_gives_right_results() {
    let (folder, gpu) = (follow_manual("--python"), MockGpu::new());
    gpu.learn(&example("search5.lp"), SEARCH5);
    gpu.learn(&example("voxels.lp"), "T=1 X=1 Y=1 Z=1 gain=zeros background=zeros in=zeros out=zeros");
    let finished = gpu.attach(python::command(&folder).arg(folder.join("python/main.py")).arg("cupy")).run().succeeds();
    assert!(finished.stdout.ends_with("all results are right\n"), "{finished:?}");
}

#[test]
fn cmake_builds_a_caller_that_gives_right_results() {
    let (folder, gpu) = (follow_manual("-S cmake"), MockGpu::new());
    assert!(folder.join("build/cmake/fill4").is_file());
    gpu.learn(&example("fill4.lp"), FILL4);
    link_with_mock("g++", "cmake", "fill4", &folder);
    let finished = gpu.attach(&mut Command::new(folder.join("emulated"))).run().succeeds();
    assert!(finished.stdout.contains("d <= z") && finished.stdout.ends_with("elements are right\n"), "{finished:?}");
}

#[test]
fn cmake_keeps_targets_apart_and_chooses_an_architecture() {
    let folder = Folder::with("blur.v2.lp", "void blur(int n, int A[n]) { for (int i = 0; i < n; i++) A[i] = VALUE; }");
    let lists = "cmake_minimum_required(VERSION 3.24)
        project(two LANGUAGES CUDA)
        include(${MODULE})
        foreach(value 111 222)
            add_library(of${value} OBJECT)
            set_target_properties(of${value} PROPERTIES CUDA_ARCHITECTURES 52)
            loopc_sources(of${value} blur.v2.lp -D VALUE=${value})
        endforeach()";
    folder.write("CMakeLists.txt", lists);
    let cmake = || {
        let mut command = Command::new("cmake");
        command.current_dir(folder.path()).env("CUDACXX", toolkit().join("bin/nvcc"));
        command
    };
    let [module, loopc] = [("MODULE", example("cmake/Loopc.cmake")), ("LOOPC", loopc_path())]
        .map(|(name, path)| format!("-D{name}={}", path.display()));
    cmake().args(["-B", "build", &module, &loopc]).run().succeeds();
    cmake().args(["--build", "build"]).run().succeeds();
    for value in ["111", "222"] {
        assert!(folder.read(&format!("build/of{value}.loopc/blur.v2.cu")).contains(&format!("= {value};")));
    }
}

#[test]
fn three_mpi_ranks_give_the_result_of_one_process() {
    let (folder, gpu) = (follow_manual("-S mpi"), MockGpu::new());
    assert!(folder.join("build/mpi/ranks").is_file());
    gpu.learn(&example("allpairs.lp"), "n=1 pos=zeros mass=zeros acc=zeros --slices");
    gpu.learn(&example("search5.lp"), &format!("{SEARCH5} --slices"));
    link_with_mock("mpicxx", "mpi", "ranks", &folder);
    let mut mpirun = Command::new("mpirun");
    mpirun.args(["--oversubscribe", "-n", "3"]).arg(folder.join("emulated")).args(["200", "16"]);
    // Containers often run as root, and have no network to choose.
    mpirun
        .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        .env("OMPI_MCA_btl", "^tcp,openib");

    let candidates = (0..17i32.pow(5)).map(|index| [4, 3, 2, 1, 0].map(|place| index / 17i32.pow(place) % 17));
    let solutions = candidates.filter(|&[a, b, c, d, e]| a * a * b - c * d * e + 7 * (b ^ e) + c == 2001).count();
    let same = "on 3 ranks, as in one process";
    let expected = format!("allpairs: 200 bodies {same}\nsearch5: {solutions} solutions {same}\n");
    assert_eq!(gpu.attach(&mut mpirun).run().succeeds().stdout, expected);
}
