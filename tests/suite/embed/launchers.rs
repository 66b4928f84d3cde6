//! The C++ launcher, the plan's interpreter, the Rust stub and the Python module make the same launches.

use super::{MockGpu, fixture, python, stubs};
use crate::reference::{Npy, Param, Program, Reference, program, programs};
use crate::support::{Folder, Run, check_all, loopc};
use std::process::Command;

/// The workloads, and the cases whose plans loop, branch on the device's results or have awkward names.
pub fn traced() -> Vec<Program> {
    let cases = ["csr_rows", "first_match", "jacobi_residual", "lu_in_place", "rust_reserved_names", "scan_in_place"];
    programs("workloads").into_iter().chain(cases.map(program)).collect()
}

/// Runs a command in an empty folder, where it leaves the emulator's trace and its arrays.
fn observe(command: &mut Command) -> Result<Folder, String> {
    let folder = Folder::with("trace", "");
    command.current_dir(folder.path()).env("LOOPC_EMULATE_TRACE", folder.join("trace")).run().result()?;
    Ok(folder)
}

/// Returns how many launches there were.
fn compare(reference: &Reference, case: usize, module: &Folder, gpu: &MockGpu) -> Result<usize, String> {
    let value = |param: &Param| match param.extents.is_empty() {
        true => param.value_in(reference.cases[case]).unwrap().into(),
        false => reference.input(case, param).display().to_string(),
    };
    let run = |device| reference.command(case, &format!("--allow-serial --slice 0 --out . --device {device}"));
    let mut rust = stubs::command(&reference.function);
    rust.args(reference.params.iter().map(value));
    let mut python = python::command(module);
    python.arg(fixture("python/call.py")).arg(&reference.function);
    python.args(reference.params.iter().map(|param| format!("{}={}", param.name, value(param))));

    let expected = observe(gpu.attach(&mut run("emulate")))?;
    for (launcher, mut command) in [("the plan", run("cuda")), ("Rust", rust), ("Python", python)] {
        let found = observe(gpu.attach_with_nvrtc(&mut command)).map_err(|error| format!("{launcher}: {error}"))?;
        let (trace, mut expected_trace) = (found.read("trace"), expected.read("trace"));
        if launcher == "Rust" {
            // Its copies of the host's arrays lie in scratch memory.
            let unnamed = |word| if str::starts_with(word, "array") { "scratch" } else { word };
            let lines = expected_trace.lines().map(|line| line.split(' ').map(unnamed).collect::<Vec<_>>().join(" "));
            expected_trace = lines.map(|line| line + "\n").collect();
        }
        if trace != expected_trace {
            return Err(format!("{launcher} launches\n{trace}but C++ launches\n{expected_trace}"));
        }
        let data = |folder: &Folder, name: &str| Npy::read(&folder.join(name)).data;
        let mut arrays = expected.names().into_iter().filter(|name| name != "trace");
        if let Some(name) = arrays.find(|name| data(&found, name) != data(&expected, name)) {
            return Err(format!("{launcher} and C++ write different values to {name}"));
        }
    }
    Ok(expected.read("trace").lines().count())
}

#[test]
fn all_make_the_same_launches() {
    let gpu = MockGpu::new();
    check_all(traced(), |program| {
        let (reference, module) = (program.reference(), Folder::new());
        let mut compile = loopc();
        compile.current_dir(module.path()).arg(&program.path).args(["--allow-serial", "--python", "kernels.py"]);
        compile.run().result()?;
        let mut launches = 0;
        for (case, text) in reference.cases.iter().enumerate() {
            let in_case = |complaint| format!("{} {text}: {complaint}", program.name());
            launches += compare(&reference, case, &module, &gpu).map_err(in_case)?;
        }
        if launches > 0 { Ok(()) } else { Err(format!("{} launches nothing", program.name())) }
    });
}
