//! Runs the Python tests beside this file on the library that Cargo has just built.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A folder that holds the package as pip would install it, and a cache of its own.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        succeeds(Command::new("cp").arg("-R").arg(root().join("python/loopc")).arg(site.0.path()));
        let library = env::current_exe().unwrap().with_file_name("libloopc_python.so");
        fs::copy(library, site.join("loopc/_native.abi3.so")).unwrap();
        site
    }

    fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn python(&self) -> Command {
        let mut command = Command::new("python3");
        command.current_dir(root().join("python/tests")).env("PYTHONPATH", self.0.path());
        command
            .env("LOOPC_CACHE_DIR", self.0.path())
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("OPENBLAS_NUM_THREADS", "1");
        command
    }

    fn unittest(&self, device: &str, modules: &[&str]) -> Command {
        let mut command = self.python();
        command.env("LOOPC_TEST_DEVICE", device).args(["-W", "error", "-m", "unittest"]).args(modules);
        command
    }
}

#[track_caller]
fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
}

#[test]
fn python_package_compiles_and_runs_sequentially() {
    succeeds(&mut Site::new().unittest("serial", &["test_compiling", "test_host_arrays"]));
}

/// The mock driver runs the kernels that the emulator has left in the cache.
#[test]
fn python_package_runs_in_emulation_and_on_the_mock_driver() {
    let site = Site::new();
    succeeds(&mut site.unittest("emulate", &["test_host_arrays"]));

    let toolkit = PathBuf::from(env::var_os("CUDA_HOME").expect("CUDA_HOME is not set: scripts/test sets it"));
    let (driver, mut compiler) = (site.join("libcuda.so"), Command::new("g++"));
    compiler.current_dir(root()).args("-std=c++17 -shared -fPIC -iquote runtime/src/emulate/cpp -isystem".split(' '));
    succeeds(compiler.arg(toolkit.join("include")).args(["tests/suite/embed/mock/driver.cpp", "-o"]).arg(&driver));
    fs::hard_link(&driver, site.join("libcuda.so.1")).unwrap();

    let mut tests = site.unittest("cuda", &["test_host_arrays", "test_device_arrays", "test_fakes"]);
    tests.env("LD_LIBRARY_PATH", site.0.path()).env("LOOPC_NVRTC", driver).env("MOCK_KERNELS", site.join("kernels"));
    succeeds(tests.env("LOOPC_TEST_FAKES", "1"));
}

#[test]
#[ignore = "needs a GPU, PyTorch and CuPy"]
fn python_package_works_with_numpy_pytorch_and_cupy_on_gpu() {
    succeeds(Site::new().python().arg("on_gpu.py"));
}
