//! The modules that `--python` writes.

use super::{FILL4, MockGpu, example, fixture};
use crate::reference::{Program, program, programs};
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

#[test]
fn a_deep_program_stays_within_the_limits_of_python() {
    let (loops, branches, terms) = (24, 80, 300);
    let limit = |level| if level % 10 == 0 { "k" } else { "m" };
    let heads: String =
        (0..loops).map(|at| format!("for (int t{at} = 1; t{at} <= {}; t{at} *= 2) {{\n", limit(at))).collect();
    let tests: String = (0..branches).map(|at| format!("if ((m * k * count ^ {at}) != -1) {{ count++;\n")).collect();
    let (sum, ends) = (" - k / m".repeat(terms), "}".repeat(loops + branches));
    let source = format!(
        "// case: n=9 m=1 k=2 A=0..9 B=0..9\nvoid deep(int n, int m, int k, int A[n], int B[n]) {{
            int count = 0;
            {heads}{tests}
            for (int i = 1; i < n; i++) B[i] = A[i - 1] + count;
            for (int i = 1; i < n; i++) A[i] = B[i - 1] % 1000;
            if (count{sum} > 0) return;
        {ends} }}"
    );
    let (folder, gpu) = (Folder::with("kernels.lp", source), MockGpu::new());
    let program = Program::open(folder.join("kernels.lp"));
    let reference = program.reference();
    compile(&program.path, &[], &folder);
    assert!(folder.read("kernels.py").contains("def _part9()"));
    gpu.learn(&program.path, "n=1 m=1 k=1");
    let mut call = command(&folder);
    call.current_dir(folder.path()).arg(fixture("python/call.py")).args(["deep", "m=1", "k=2"]);
    call.args(reference.params[3..].iter().map(|it| format!("{}={}", it.name, reference.input(0, it).display())));
    gpu.attach_with_nvrtc(&mut call).run().succeeds();
    assert_eq!(reference.compare(0, &folder), Ok(()));
}

#[test]
#[ignore = "needs a GPU, PyTorch and CuPy"]
fn modules_work_with_pytorch_and_cupy_on_gpu() {
    let folder = Folder::new();
    for name in ["compact", "dot", "histogram", "jacobi_residual"] {
        compile(&program(name).path, &[], &folder);
    }
    command(&folder).env("PYTHONPATH", folder.path()).arg(fixture("python/on_gpu.py")).run().succeeds();
}
