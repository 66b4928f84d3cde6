//! Callers that were written against release 38fdc71 still build and run. The files in `released/` are never edited.

#[rustfmt::skip]
#[path = "released/build.rs"]
mod build_script;

use super::{MockGpu, cargo, fixture, mock_compiler, python, target, write_manifest};
use crate::support::{Folder, Run, nvcc, toolkit};
use std::path::{Path, PathBuf};
use std::process::Command;

fn frozen(name: &str) -> PathBuf {
    fixture("released").join(name)
}

/// A folder with the outputs of the command, and the object file of the caller in C.
fn compile() -> Folder {
    let folder = Folder::new();
    let outputs = "--slices -o kernels.cu --header kernels.h --python kernels.py";
    folder.command(outputs).arg(frozen("kernels.lp")).run().succeeds();
    let mut gcc = Command::new("gcc");
    gcc.current_dir(folder.path()).args("-std=c99 -pedantic -Wall -Wextra -Werror -I . -c -isystem".split(' '));
    gcc.arg(toolkit().join("include")).arg(frozen("caller.c")).run().succeeds();
    folder
}

#[track_caller]
fn passes(caller: &mut Command) {
    assert_eq!(caller.run().succeeds().stdout, "all is as released\n");
}

#[test]
fn callers_in_c_python_and_rust_run_unedited() {
    let (folder, gpu) = (compile(), MockGpu::new());
    for arguments in [
        "fill rows=1 columns=1 pitch=1 value=0 --slices",
        "count n=0 bins=1 keys=zeros",
        "match n=0 negate=0 weights=zeros@1 x=zeros",
        "shift n=0 by=0 parts=1 from=zeros",
    ] {
        gpu.learn(&frozen("kernels.lp"), &format!("--function {arguments}"));
    }

    let mut link = mock_compiler("g++");
    link.current_dir(folder.path()).arg(fixture("mock/cudart.cpp")).args(["caller.o", "-o", "caller"]).run().succeeds();
    passes(gpu.attach(&mut Command::new(folder.join("caller"))));

    passes(gpu.attach_with_nvrtc(python::command(&folder).arg(frozen("caller.py")).arg("cupy")));

    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("released");
    build_script::build(&frozen("kernels.lp"), &package).unwrap();
    write_manifest(&package, "released", &format!("bin = [{{ name = 'released', path = {:?} }}]", frozen("caller.rs")));
    cargo(&package, "build --offline").env("OUT_DIR", &package).run().succeeds();
    passes(gpu.attach_with_nvrtc(&mut Command::new(target().join("debug/released"))));
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn callers_in_c_and_python_run_unedited_on_gpu() {
    let folder = compile();
    let mut link = nvcc();
    link.current_dir(folder.path()).arg("-L").arg(toolkit().join("lib"));
    link.args("-arch=native kernels.cu caller.o -o caller".split(' ')).run().succeeds();
    passes(&mut Command::new(folder.join("caller")));
    passes(python::command(&folder).env("PYTHONPATH", folder.path()).arg(frozen("caller.py")).arg("torch"));
}
