//! loopc inside other programs: Rust crates, Python, C++ and MPI.

mod build;
mod copies;
mod examples;
mod install;
mod launchers;
mod python;
mod released;
mod shapes;
mod stubs;

use crate::support::{Folder, QUICK_BUILD, Run, loopc, root, toolkit};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

fn fixture(name: &str) -> PathBuf {
    root().join("tests/suite/embed").join(name)
}

fn example(name: &str) -> PathBuf {
    root().join("examples").join(name)
}

/// Cargo in a folder, with this project's target folder so that no dependency is built twice.
fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).env("CARGO_TARGET_DIR", target()).args(arguments.split_whitespace());
    command
}

fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// Makes a folder a package that depends on the runtime. All such packages share one build of it.
fn write_manifest(folder: &Path, name: &str, more: &str) {
    let manifest = format!(
        "package = {{ name = '{name}', edition = '2024' }}
        dependencies.loopc-runtime = {{ path = {:?}, features = ['emulate'] }}
        profile.dev.debug = false
        {more}
        [workspace]",
        root().join("runtime")
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
}

/// The C++ compiler, for the sources in `mock/`.
fn mock_compiler(compiler: &str) -> Command {
    let mut command = Command::new(compiler);
    command.args(["-std=c++17", "-Wall", "-Werror", "-iquote"]).arg(root().join("runtime/src/emulate/cpp"));
    command.arg("-isystem").arg(toolkit().join("include"));
    command
}

/// A stand-in for NVIDIA's driver, which runs the kernels that the emulator has built in its cache.
struct MockGpu(Folder);

impl MockGpu {
    fn new() -> Self {
        static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(MockGpu::shared_files);
        let folder = Folder::new();
        FILES.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        std::fs::hard_link(folder.join("libcuda.so"), folder.join("libcuda.so.1")).unwrap();
        Self(folder)
    }

    /// The driver and the emulator's machine, which take seconds to build.
    fn shared_files() -> Vec<(String, Vec<u8>)> {
        let gpu = Self(Folder::with("first.lp", "void first(int A[99]) { for (int i = 0; i < 99; i++) A[i] = i; }"));
        let mut compiler = mock_compiler("g++");
        compiler.args(["-shared", "-fPIC"]).arg(fixture("mock/driver.cpp"));
        compiler.arg("-o").arg(gpu.0.join("libcuda.so")).run().succeeds();
        gpu.learn(&gpu.0.join("first.lp"), "A=zeros");
        let cached = gpu.0.join("kernels").read_dir().unwrap();
        let cached = cached.map(|entry| format!("kernels/{}", entry.unwrap().file_name().display()));
        cached
            .chain(["libcuda.so".into()])
            .map(|name| (name.clone(), std::fs::read(gpu.0.join(&name)).unwrap()))
            .collect()
    }

    /// Gives it the kernels of a program, by running the program on these small arguments.
    fn learn(&self, program: &Path, arguments: &str) -> &Self {
        let mut run = loopc();
        run.arg("run").arg(program).args(arguments.split_whitespace()).args(["--device", "emulate"]);
        self.attach(&mut run).env("LOOPC_EMULATE_FLAGS", QUICK_BUILD).run().succeeds();
        self
    }

    /// Makes a command find this driver and the real NVRTC.
    fn attach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("LD_LIBRARY_PATH", self.0.path()).env("CUDA_HOME", toolkit()).env_remove("LOOPC_NVRTC");
        command.env("LOOPC_CACHE_DIR", self.0.path()).env("MOCK_KERNELS", self.0.join("kernels"))
    }

    /// The same, with a stand-in for NVRTC too.
    fn attach_with_nvrtc<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.attach(command).env("LOOPC_NVRTC", self.0.join("libcuda.so"))
    }
}

const FILL4: &str = "a=1 b=1 c=1 d=1 x=1 y=1 z=1 A=zeros";
const SEARCH5: &str = "n=1 target=1 capacity=1 solutions=zeros count=zeros";
const HISTOGRAM: &str = "n=1 bins=1 keys=zeros counts=zeros";
