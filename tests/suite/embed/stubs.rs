//! The Rust stubs of all test programs, in one crate whose sources are in `stubs/`.

use super::{FILL4, HISTOGRAM, MockGpu, cargo, fixture, target, write_manifest};
use crate::reference::{Param, Program, program, programs};
use crate::support::{Folder, Run, loopc, toolkit};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The crate's folder. It is built.
static CRATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let temporary = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (folder, fresh) = (temporary.join("stubs"), tempfile::tempdir_in(temporary).unwrap());
    generate(fresh.path());
    update(fresh.path(), &folder);
    cargo(&folder, "build --offline").run().succeeds();
    folder
});

/// Moves the files that differ, so that Cargo rebuilds nothing for another process that runs these tests.
fn update(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        from.read_dir().unwrap().flatten().for_each(|entry| update(&entry.path(), &to.join(entry.file_name())));
    } else if fs::read(from).ok() != fs::read(to).ok() {
        fs::rename(from, to).unwrap();
    }
}

fn generate(folder: &Path) {
    let sources = folder.join("src");
    let compile = |source: &Path, name: &str, option: &str| {
        loopc().arg(source).arg(option).arg("-o").arg(sources.join(name).with_extension("cu")).run().succeeds();
    };
    let mut included = String::new();
    for program in
        programs("workloads").into_iter().chain(programs("cases")).chain([Program::open(fixture("awkward.lp"))])
    {
        compile(&program.path, program.name(), "--allow-serial");
        included += &format!("include!(\"{}.rs\");\n", program.name());
    }
    compile(&program("histogram").path, "unchecked", "--unchecked");
    let mut build = loopc::Build::new();
    build.file(program("fill4").path).out_dir(sources.join("precompiled")).precompile(["sm_90"]);
    build.nvcc(toolkit().join("bin/nvcc")).try_compile().unwrap();

    let calls: String = super::launchers::traced().iter().map(call).collect();
    fs::write(sources.join("calls.rs"), format!("match function {{\n{calls}_ => unreachable!(),\n}}")).unwrap();
    fs::write(sources.join("included.rs"), included).unwrap();
    for name in ["lib.rs", "main.rs"] {
        fs::write(sources.join(name), fs::read(fixture("stubs").join(name)).unwrap()).unwrap();
    }
    write_manifest(folder, "stubs", "");
}

/// The arm of `main` that calls a program's stub on host slices, with the command line's arguments.
fn call(program: &Program) -> String {
    let argument = |(place, param): (usize, &Param)| match param {
        _ if param.extents.is_empty() => format!(", argument({place}).parse().unwrap()"),
        Param { is_const: true, .. } => format!(", &array({place}).elements"),
        _ => format!(", &mut array({place}).elements"),
    };
    let (function, params) = program.signature();
    format!(
        "\"{function}\" => stubs::{function}(&Gpu::open(0).unwrap(){}),\n",
        params.iter().enumerate().map(argument).collect::<String>()
    )
}

/// The crate's program.
pub fn command(what: &str) -> Command {
    LazyLock::force(&CRATE);
    let mut command = Command::new(target().join("debug/stubs"));
    command.args(what.split(' '));
    command
}

#[test]
fn pass_clippy() {
    cargo(&CRATE, "clippy --offline -- -D warnings").run().succeeds();
}

#[test]
fn take_any_names() {
    command("--names").run().succeeds();
}

#[test]
fn stay_in_their_slices_at_any_sizes() {
    command("--edges").run().succeeds();
}

#[test]
fn say_what_the_machine_lacks() {
    let gpu = MockGpu::new();
    gpu.learn(&program("fill4").path, &format!("{FILL4} --allow-serial"))
        .learn(&program("histogram").path, &format!("{HISTOGRAM} --allow-serial"));
    command("--gpu plain").env("CUDA_VISIBLE_DEVICES", "").run().fails(1, "NVIDIA driver");

    let without_nvrtc = |what| gpu.attach(&mut command(what)).env("LOOPC_NVRTC", "/missing/libnvrtc.so").run();
    without_nvrtc("--gpu plain").fails(1, "NVRTC was not found (/missing/libnvrtc.so does not load)");
    assert_eq!(without_nvrtc("--gpu precompiled").succeeds().stdout, "sum 16\n");

    let folder = Folder::new();
    folder.write("bin/x86_64/libnvrtc.so.13", fs::read(gpu.0.join("libcuda.so")).unwrap());
    let found = loopc().arg("doctor").env_remove("LOOPC_NVRTC").env("CUDA_HOME", folder.path()).run().stdout;
    assert!(found.contains("bin/x86_64/libnvrtc.so.13"), "{found}");

    let mut full = command("--gpu scratch");
    gpu.attach_with_nvrtc(&mut full).env("MOCK_IS_FULL", "1").run().fails(1, "the GPU has too little free memory");
}
