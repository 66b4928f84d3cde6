//! Builds a file's regions into a shared library, which the object carries as bytes.
//!
//! A program loads it when it first offloads. Until then neither CUDA nor the C++ library costs it anything.

use super::region::Region;
use super::tools::{self, output_of};
use crate::emit;
use crate::gpu::{Entry, Module};
use loopc_runtime::Emulator;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Tells a refusal, which has written nothing, from a failure.
const PROLOGUE: &str = "#include <cuda_runtime.h>
#include <string.h>
static bool loopc_has_launched;
static cudaError_t loopc_launched(cudaError_t error) { return loopc_has_launched |= error == cudaSuccess, error; }
#define cudaLaunchKernelEx(...) loopc_launched(cudaLaunchKernelEx(__VA_ARGS__))
#define cudaMemcpyAsync(...) loopc_launched(cudaMemcpyAsync(__VA_ARGS__))
template <typename T> static T loopc_value(const unsigned long *word) {
    T value;
    return memcpy(&value, word, sizeof value), value;
}
";

const NVCC_FLAGS: [&str; 7] = [
    "--shared",
    "--std=c++17",
    "-O1",
    "-w",
    "-arch=native",
    "-Xcompiler=-fPIC,-fvisibility=hidden,-static-libstdc++,-static-libgcc",
    "-Xlinker=--strip-all,--gc-sections,--exclude-libs=ALL",
];

pub enum Builder {
    Nvcc(PathBuf),
    Emulator,
}

/// The files of shared libraries.
pub struct Images {
    pub kernels: PathBuf,
    /// What runs emulated kernels.
    pub machine: Option<PathBuf>,
}

impl Builder {
    pub fn find() -> Option<Self> {
        let emulates = std::env::var_os("LOOPC_DEVICE").is_some_and(|device| device == "emulate");
        if emulates { Some(Self::Emulator) } else { tools::nvcc().map(Self::Nvcc) }
    }

    pub fn build(&self, regions: &[Region], strict_fp: bool, source: &str, stem: &Path) -> Result<Images, String> {
        let module = Module { entries: regions.iter().map(|region| region.entry.clone()).collect(), strict_fp };
        let runners: String = module.entries.iter().map(runner).collect();
        let text = format!(
            "{PROLOGUE}{}#pragma GCC visibility push(default)\n{runners}#pragma GCC visibility pop\n",
            emit::cuda(&module, source)
        );
        let library = stem.with_extension("so");
        let Self::Nvcc(nvcc) = self else {
            let [machine, kernels] = Emulator::libraries(&text).map_err(|error| error.to_string())?;
            let machine = Some(tools::write(stem.with_extension("machine"), machine)?);
            return Ok(Images { kernels: tools::write(library, kernels)?, machine });
        };
        let cuda = tools::write(stem.with_extension("cu"), &text)?;
        output_of(Command::new(nvcc).args(NVCC_FLAGS).arg(cuda).arg("-o").arg(&library))?;
        Ok(Images { kernels: library, machine: None })
    }
}

pub fn runner_name(entry: &Entry) -> String {
    format!("{}_run", entry.name)
}

/// Calls the launcher with a word for each parameter, and returns an `Outcome` of the run-time library.
fn runner(entry: &Entry) -> String {
    let (name, runner) = (&entry.name, runner_name(entry));
    let argument = |(at, param): (usize, &crate::gpu::Param)| {
        format!(
            "loopc_value<{}{}>(words + {at}), ",
            entry.vars[param.var].ty.c_name(),
            if param.array.is_some() { " *" } else { "" }
        )
    };
    let arguments: String = entry.params.iter().enumerate().map(argument).collect();
    let fault =
        if entry.fault_word.is_some() { format!("loopc_has_launched ? {name}_fault(nullptr) : 0") } else { "0".into() };
    format!(
        "extern \"C\" int {runner}(const unsigned long *words, const char **cause) {{
    loopc_has_launched = false;
    const int status = {name}_launch({arguments}nullptr);
    const int line = {fault};
    if (status || line < 0) *cause = {name}_error();
    return status && !loopc_has_launched ? 1 : status || line < 0 ? 3 : line ? 2 : 0;
}}
"
    )
}
