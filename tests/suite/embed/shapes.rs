//! Structs, tables of rows, globals, results and the like, through every way in.

use super::{MockGpu, cargo, fixture, mock_compiler, python, target, write_manifest};
use crate::support::{Folder, Run, check_all, loopc_path, nvcc, toolkit};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each function, with arguments for `loopc run`.
const CALLS: [&str; 8] = [
    "walk begin=random@700",
    "move n=300 p=random a.scale=2 a.shift=1",
    "relax f.size[0]=9 f.size[1]=50 f.sweeps=0 f.bias=random f.now=random steps=3",
    "flip n=20 m=33 from=random to=random",
    "amplify n=500 x=random calls=1 offsets=random copy=zeros",
    "mirror dims=17,40 from=random",
    "halve n=999 x=-100..100",
    "shift n=9 x=random",
];

fn file(name: &str) -> PathBuf {
    fixture("shapes").join(name)
}

fn functions() -> Vec<&'static str> {
    CALLS.iter().map(|call| call.split(' ').next().unwrap()).collect()
}

/// A folder with the outputs of the command, and gcc's build of the same functions.
fn compile() -> Folder {
    let folder = Folder::new();
    let selected: String = functions().iter().map(|name| format!(" --function {name}")).collect();
    let outputs = format!("-o kernels.cu --stub shapes.rs --header kernels.h --python kernels.py{selected}");
    folder.command(&outputs).arg(file("shapes.c")).run().succeeds();
    let mut gcc = Command::new("gcc");
    gcc.current_dir(folder.path()).args("-Wall -Werror -I . -c".split(' '));
    gcc.args([file("shapes.c"), file("caller.c")]).run().succeeds();
    folder
}

#[track_caller]
fn passes(caller: &mut Command) {
    assert_eq!(caller.run().succeeds().stdout, "all agree\n");
}

/// Definitions of the header's launchers that call those in the emulator.
fn forwarders(header: &str) -> String {
    let forwarder = |name: &&str| {
        let (_, rest) = header.split_once(&format!("\nint {name}_launch(")).unwrap();
        let params = rest.split_once(");").unwrap().0;
        let names: Vec<_> = params.split(',').map(|param| param.rsplit([' ', '*']).next().unwrap()).collect();
        format!(
            "#undef {name}_launch\nint {name}_launch({params}) {{ return call(\"{name}_launch\", {}); }}\n",
            names.join(", ")
        )
    };
    functions().iter().map(forwarder).collect()
}

#[test]
fn callers_in_cpp_and_python_get_what_gcc_computes() {
    let (folder, gpu) = (compile(), MockGpu::new());
    for call in CALLS {
        gpu.learn(&file("shapes.c"), &format!("--check --function {call}"));
    }
    let mock = format!("#include {:?}\n#include \"kernels.h\"\n", fixture("mock/runtime.h"));
    folder.write("mock.cpp", mock + &forwarders(&folder.read("kernels.h")));
    let mut link = mock_compiler("g++");
    link.current_dir(folder.path())
        .args(["-I.", "mock.cpp", "shapes.o", "-o", "caller"])
        .arg(file("caller.cpp"))
        .run()
        .succeeds();
    passes(gpu.attach(&mut Command::new(folder.join("caller"))));

    passes(gpu.attach_with_nvrtc(python::command(&folder).arg(file("caller.py")).arg("cupy")));
    for check in ["-m mypy --strict kernels.py", "-m ruff check --isolated kernels.py"] {
        Command::new("python3").current_dir(folder.path()).args(check.split(' ')).run().succeeds();
    }
    let mut nvcc = nvcc();
    nvcc.current_dir(folder.path())
        .args("-arch=sm_90 -Werror all-warnings -Xcompiler -Wall,-Werror -c kernels.cu".split(' '))
        .run()
        .succeeds();
}

#[test]
fn a_caller_in_rust_gets_it_too() {
    let (folder, package) = (compile(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("shapes"));
    std::fs::create_dir_all(&package).unwrap();
    write_manifest(&package, "shapes", &format!("bin = [{{ name = 'shapes', path = {:?} }}]", file("caller.rs")));
    cargo(&package, "build --offline").env("OUT_DIR", folder.path()).run().succeeds();
    // The mock driver runs the kernels that the emulator has left in the cache.
    passes(MockGpu::new().attach_with_nvrtc(&mut Command::new(target().join("debug/shapes"))));
}

fn run_on_files(device: &str) {
    let folder = Folder::new();
    passes(
        python::command(&folder)
            .current_dir(folder.path())
            .args([file("files.py"), loopc_path(), file("shapes.c")])
            .arg(device),
    );
}

#[test]
fn the_interpreter_runs_on_numpys_files() {
    run_on_files("serial");
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn all_callers_get_what_gcc_computes_on_gpu() {
    let folder = compile();
    let mut host = Command::new("g++");
    host.current_dir(folder.path()).args(["-I.", "-c", "-o", "main.o", "-isystem"]).arg(toolkit().join("include"));
    host.arg(file("caller.cpp")).run().succeeds();
    let mut link = nvcc();
    link.current_dir(folder.path()).arg("-L").arg(toolkit().join("lib"));
    link.args("-arch=native kernels.cu main.o shapes.o -o caller".split(' ')).run().succeeds();
    passes(&mut Command::new(folder.join("caller")));
    passes(python::command(&folder).env("PYTHONPATH", folder.path()).arg(file("caller.py")).arg("torch"));
    run_on_files("cuda");
    check_all(CALLS, |call| {
        let mut run = folder.command("run --device cuda --check");
        run.arg(file("shapes.c")).arg("--function").args(call.split(' ')).run().result().map(drop)
    });
}
