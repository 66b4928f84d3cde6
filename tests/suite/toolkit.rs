//! NVIDIA's compilers accept the generated code without a warning. They need no GPU.

use crate::reference::{Program, program, programs, sampled};
use crate::snapshots::WITH_CUDA_SNAPSHOTS;
use crate::support::{Folder, Run, check_all, loopc, nvcc, root, toolkit};
use loopc_runtime::internal::Nvrtc;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

const STRICT: &str = "-Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror";

fn nvrtc() -> &'static Nvrtc {
    static FOUND: LazyLock<&Nvrtc> = LazyLock::new(|| {
        // SAFETY: until NVRTC is loaded, only the standard library reads the environment, and it takes a lock.
        unsafe { std::env::set_var("CUDA_HOME", toolkit()) };
        Nvrtc::find(None).unwrap()
    });
    *FOUND
}

fn cuda(program: &Program, options: &str) -> String {
    loopc().arg(&program.path).args(["-o", "-"]).args(options.split_whitespace()).run().succeeds().stdout
}

fn is_silent(name: &str, command: &mut Command) -> Result<(), String> {
    let run = command.run();
    if run.status == Some(0) && run.stderr.is_empty() { Ok(()) } else { Err(format!("{name}:\n{}", run.stderr)) }
}

fn check_with_nvcc(name: &str, cuda: &str, flags: &str) -> Result<(), String> {
    let folder = Folder::with("out.cu", cuda);
    is_silent(name, nvcc().current_dir(folder.path()).args(format!("{STRICT} {flags} -c out.cu").split(' ')))
}

fn check_with_nvrtc(name: &str, cuda: &str) -> Result<(), String> {
    match nvrtc().compile(cuda, 75) {
        Ok((_, log)) if log.trim().is_empty() => Ok(()),
        Ok((_, log)) => Err(format!("{name}:\n{log}")),
        Err(error) => Err(format!("{name}: {error}")),
    }
}

#[test]
fn nvcc_builds_the_snapshots_for_the_oldest_gpu() {
    check_all(sampled(WITH_CUDA_SNAPSHOTS, 2), |name| check_with_nvcc(name, &cuda(&program(name), ""), "-arch=sm_75"));
}

#[test]
fn nvcc_builds_each_option_for_the_newest_gpu() {
    let newest = nvcc().arg("--list-gpu-code").run().succeeds().stdout;
    let newest = newest.lines().max_by_key(|name| name[3..].parse::<u32>().ok()).unwrap();
    let variants = [
        ("allpairs", "--slices --strict-fp"),
        ("histogram", "--unchecked"),
        ("fill4", "--mapping six-axis --max-grid 3 --allow-serial"),
        ("jacobi_residual", "--mapping grid-stride"),
        ("cpp_reserved_names", ""),
        ("lookup_tables", ""),
        ("scan_in_place", ""),
        ("sobel_edges", ""),
    ];
    check_all(sampled(variants, 2), |(name, options)| {
        check_with_nvcc(name, &cuda(&program(name), options), &format!("-arch={newest} -std=c++20"))
    });
}

#[test]
fn nvrtc_builds_the_workloads_and_cases() {
    let with_options = |folder, options| programs(folder).into_iter().map(move |program| (program, options));
    let all = with_options("workloads", "").chain(with_options("cases", "--allow-serial"));
    check_all(sampled(all, 4), |(program, options)| check_with_nvrtc(program.name(), &cuda(&program, options)));
}

#[test]
#[ignore = "takes minutes"]
fn both_compilers_build_every_program() {
    check_all(programs(""), |program| {
        let cuda = cuda(&program, "--allow-serial");
        check_with_nvrtc(program.name(), &cuda).and_then(|()| check_with_nvcc(program.name(), &cuda, "-arch=sm_90"))
    });
}

#[test]
fn odd_but_legal_source_draws_no_warning() {
    let text = "#include <math.h>
        static const float LIMITS[] = {INFINITY, -INFINITY, NAN, 1e-45f};
        void odd(int n, int unused, unsigned u[n], float A[n]) {
            for (int i = 0; i < n; i++) {
                int never, idle = 1, pair[2] = {i, n};
                idle++;
                if (u[i] >= 0 && (unsigned char)u[i] != -1) A[i] = fminf(LIMITS[i % 4], INFINITY) + 4e-324;
                if (n < 0) u[i] = u[i] / 0 + (i << 40) + (i >> -1) + pair[2];
                continue;
                A[i] = 0;
            }
        }";
    let cuda = Folder::with("odd.lp", text).loopc("odd.lp -o -").succeeds().stdout;
    assert_eq!(check_with_nvcc("odd", &cuda, "-arch=sm_75"), Ok(()));
    assert_eq!(check_with_nvrtc("odd", &cuda), Ok(()));
}

#[test]
fn no_macro_of_the_headers_captures_a_name() {
    let folder = Folder::with("empty.cu", "#include <atomic>\n");
    let definitions =
        nvcc().current_dir(folder.path()).args(["-E", "-Xcompiler", "-dM", "empty.cu"]).run().succeeds().stdout;
    let names = definitions.lines().filter_map(|line| line.split(' ').nth(1));
    let names: Vec<_> = names.filter(|name| !name.contains('(') && !name.starts_with('_')).collect();
    assert!(names.contains(&"INFINITY"));
    let undefinitions: String = names.iter().map(|name| format!("#undef {name}\n")).collect();
    let function = |(index, names): (usize, &[&str])| {
        let (params, sum) = (names.join(", int "), names.join(" + "));
        format!("void f{index}(int {params}, int A[9]) {{ for (int i = 0; i < 9; i++) A[i] = {sum}; }}\n")
    };
    folder.write("names.lp", undefinitions + &names.chunks(100).enumerate().map(function).collect::<String>());
    let cuda = folder.loopc("names.lp -o - --mapping linear").succeeds().stdout;
    assert_eq!(check_with_nvcc("names", &cuda, "-arch=compute_75"), Ok(()));
}

fn caller(name: &str) -> PathBuf {
    root().join("tests/suite/callers").join(name)
}

/// Builds `main` from a C++ caller and these programs.
fn link(main: &str, programs: &[Program], flags: &[&str]) -> Folder {
    let (folder, mut command) = (Folder::with("main.cpp", main), nvcc());
    for program in programs {
        let name = program.name();
        folder.command(&format!("-o {name}.cu --header {name}.h")).arg(&program.path).run().succeeds();
        command.arg(format!("{name}.cu"));
    }
    command.current_dir(folder.path()).arg("-L").arg(toolkit().join("lib"));
    command.args(flags).args(format!("{STRICT} -O2 -arch=sm_75 main.cpp -o main").split(' '));
    assert_eq!(is_silent("the caller", &mut command), Ok(()));
    folder
}

/// With an argument it needs a GPU.
fn build_caller() -> Folder {
    link(include_str!("callers/threads.cpp"), &["fill4", "histogram", "dot"].map(program), &[])
}

#[test]
fn generated_files_link_together_and_refuse_without_a_device() {
    Command::new(build_caller().join("main")).run().succeeds();
}

#[test]
#[ignore = "needs a GPU"]
fn launchers_run_from_cpp_threads_on_gpu() {
    Command::new(build_caller().join("main")).arg("gpu").run().succeeds();
}

#[test]
#[ignore = "needs a GPU with 16 GB"]
fn more_than_2_to_the_32_iterations_on_gpu() {
    let folder = link(include_str!("callers/huge.cpp"), &[Program::open(caller("huge.lp"))], &[]);
    Command::new(folder.join("main")).run().succeeds();
}

#[test]
#[ignore = "needs a GPU"]
fn launchers_are_safe_on_any_stream_on_gpu() {
    let mut programs = Vec::from(["compact", "dot", "histogram", "jacobi_residual"].map(program));
    programs.push(Program::open(caller("pointers.lp")));
    let no_pools = caller("no_pools.h");
    let flags = ["--default-stream=per-thread", "--threads=0", "-include", no_pools.to_str().unwrap()];
    let folder = link(include_str!("callers/streams.cpp"), &programs, &flags);
    let scenes =
        "graphs waiting_in_a_capture beside_a_capture reused_handles default_streams reset no_pools bare_pointers";
    check_all(scenes.split(' '), |scene| {
        is_silent(scene, Command::new("timeout").arg("30").arg(folder.join("main")).arg(scene))
    });
}

#[test]
fn a_gpu_below_sm_75_gets_an_error() {
    let folder = Folder::with("out.cu", cuda(&program("axpy"), ""));
    // This nvcc knows no such GPU.
    let preprocess = |architecture: u32| {
        let flags = format!("-E -x c++ -D__CUDACC_RTC__ -D__CUDA_ARCH__={architecture} out.cu");
        Command::new("g++").current_dir(folder.path()).args(flags.split(' ')).run()
    };
    preprocess(700).fails(1, "need sm_75 or newer");
    preprocess(750).succeeds();
}
