//! The `.cu` file's launcher, the Rust stub and `loopc run` make the same launches, with the same arguments.
//!
//! All three drive the emulator, which writes the trace.

use crate::reference::{Npy, Program, Reference, program, programs};
use crate::support::{Folder, Run, check_all, loopc, root};
use std::path::{Path, PathBuf};
use std::process::Command;

const MAIN: &str = r#"
fn load<T: Copy>(path: &str) -> Vec<T> {
    let bytes = std::fs::read(path).unwrap();
    let data = &bytes[10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]))..];
    data.chunks(size_of::<T>()).map(|element| unsafe { element.as_ptr().cast::<T>().read_unaligned() }).collect()
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        CASES
        _ => unreachable!(),
    }
}
"#;

/// A `match` arm that calls a stub on a case's arrays.
fn arm(reference: &Reference, case: usize) -> String {
    let argument = |param: &crate::reference::Param| {
        if param.extents.is_empty() {
            return format!("{:?}.parse().unwrap()", param.value_in(reference.cases[case]).unwrap());
        }
        let path = reference.input(case, param);
        let npy = Npy::read(&path);
        let (kind, bytes) = npy.code().split_at(1);
        let ty = if kind == "b" { "bool".into() } else { format!("{kind}{}", 8 * bytes.parse::<u32>().unwrap()) };
        format!("&{}load::<{ty}>({path:?})", if param.is_const { "" } else { "mut " })
    };
    let (name, arguments) =
        (reference.program.name(), reference.params.iter().map(argument).collect::<Vec<_>>().join(", "));
    format!("\"{name} {case}\" => {name}::{}(&loopc_runtime::Emulator, {arguments}).unwrap(),\n", reference.function)
}

/// One program with all the stubs.
fn build_stubs(references: &[Reference]) -> PathBuf {
    let (folder, mut modules, mut arms) = (Folder::new(), String::new(), String::new());
    for reference in references {
        let (name, path) = (reference.program.name(), &reference.program.path);
        loopc().arg(path).arg("-o").arg(folder.join(&format!("src/{name}.cu"))).run().succeeds();
        modules += &format!("mod {name} {{ include!(\"{name}.rs\"); }}\n");
        arms.extend((0..reference.cases.len()).map(|case| arm(reference, case)));
    }
    folder.write("src/main.rs", format!("#![deny(warnings)]\n{modules}{}", MAIN.replace("CASES", &arms)));
    let dependency = format!("loopc-runtime = {{ path = {:?}, features = [\"emulate\"] }}", root().join("runtime"));
    let package = "[package]\nname = \"traces\"\nedition = \"2024\"\n[profile.dev]\ndebug = false\n[workspace]";
    folder.write("Cargo.toml", format!("{package}\n[dependencies]\n{dependency}\n"));
    folder.write("Cargo.lock", std::fs::read(root().join("Cargo.lock")).unwrap());
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("crates");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--target-dir"]).arg(&target).current_dir(folder.path()).run().succeeds();
    target.join("debug/traces")
}

fn trace(command: &mut Command) -> Result<String, String> {
    let folder = Folder::with("trace", "");
    command
        .env("LOOPC_EMULATE_TRACE", folder.join("trace"))
        .env("LOOPC_EMULATE_MULTIPROCESSORS", "3")
        .run()
        .result()?;
    Ok(folder.read("trace"))
}

#[test]
fn three_launchers_make_the_same_launches() {
    let others = ["jacobi_residual", "first_match", "csr_rows", "scan_in_place", "lu_in_place"].map(program);
    let programs: Vec<Program> = programs("workloads").into_iter().chain(others).collect();
    let references: Vec<_> = programs.iter().map(Program::reference).collect();
    let stubs = build_stubs(&references);
    check_all(references, |reference| {
        let (name, mut launches) = (reference.program.name(), 0);
        for case in 0..reference.cases.len() {
            let printed = trace(&mut reference.command(case, "--device emulate --slice 0"))?;
            let interpreted = trace(&mut reference.command(case, "--device emulate-plan --slice 0"))?;
            let stub = trace(Command::new(&stubs).arg(format!("{name} {case}")))?;
            if printed != interpreted || printed != stub {
                return Err(format!("{name} {case}:\nC++:\n{printed}interpreter:\n{interpreted}Rust:\n{stub}"));
            }
            launches += printed.lines().count();
        }
        if launches > 0 { Ok(()) } else { Err(format!("{name} launches nothing")) }
    });
}
