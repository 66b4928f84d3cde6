//! The modules that `--python` writes.

use super::{FILL4, MockGpu, example, fixture};
use crate::reference::programs;
use crate::support::{Folder, Run, loopc};
use std::path::Path;
use std::process::Command;

/// Python, which imports from the folder and finds the stand-in for CuPy.
pub fn command(modules: &Folder) -> Command {
    let mut command = Command::new("python3");
    command.arg("-B").env("PYTHONPATH", std::env::join_paths([modules.path(), &fixture("mock")]).unwrap());
    command.env("OPENBLAS_NUM_THREADS", "1");
    command
}

fn compile(source: &Path, options: &[&str], folder: &Folder) {
    let module = source.with_extension("py");
    let mut command = loopc();
    command.current_dir(folder.path()).arg(source).args(options).args(["--no-stub", "--python"]);
    command.arg(module.file_name().unwrap()).run().succeeds();
}

#[test]
fn modules_pass_ruff_and_mypy() {
    let folder = Folder::new();
    let sources = super::launchers::traced().into_iter().map(|program| program.path);
    sources.chain([fixture("awkward.lp")]).for_each(|source| compile(&source, &["--allow-serial"], &folder));
    folder.write("main.py", std::fs::read(example("python/main.py")).unwrap());
    let check = |arguments: &str| Command::new("python3").current_dir(folder.path()).args(arguments.split(' ')).run();
    check("-m mypy --strict .").succeeds();
    let mut scripts = Command::new("python3");
    scripts.current_dir(folder.path()).args(["-m", "mypy", "--strict"]).args([fixture("mock"), fixture("python")]);
    scripts.run().succeeds();
    std::fs::remove_file(folder.join("main.py")).unwrap();
    programs("cases").iter().for_each(|program| compile(&program.path, &["--allow-serial"], &folder));
    check("-m ruff check --isolated .").succeeds();
}

#[test]
fn modules_check_their_arguments() {
    let (folder, gpu, awkward) = (Folder::new(), MockGpu::new(), fixture("awkward.lp"));
    gpu.learn(&example("fill4.lp"), FILL4);
    let scalars = "Size=0 device=0 call=0 None=0 D=0 lambda=0 stream=0 N=0 int_=0";
    for arguments in [
        &format!("match {scalars} PROGRAM=zeros grid=zeros max=zeros"),
        "Error len=0 range=zeros",
        "gather n=0 index=zeros@1 from=zeros@1 to=zeros@1",
        "rows n=0 m=0 limit=0 A=zeros",
    ] {
        gpu.learn(&awkward, &format!("--function {arguments}"));
    }
    [awkward, example("fill4.lp")].iter().for_each(|source| compile(source, &[], &folder));
    gpu.attach(command(&folder).arg(fixture("python/checks.py"))).run().succeeds();
}
