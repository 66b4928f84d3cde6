//! Building kernels ahead of time with nvcc, which needs no crate and packs several architectures into one image.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The kernels for all the architectures, or nothing when there are none.
pub fn fat_binary(cuda: &str, architectures: &[String], nvcc: Option<&Path>) -> Result<Vec<u8>, String> {
    if architectures.is_empty() {
        return Ok(Vec::new());
    }
    let targets = architectures.iter().map(|name| target(name)).collect::<Result<Vec<_>, _>>()?;
    let nvcc = nvcc.map_or_else(nvcc_for_cargo, |nvcc| Ok(nvcc.into()))?;
    let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    run(&nvcc, &targets, cuda, folder.path())
}

fn target(architecture: &str) -> Result<String, String> {
    let is_number = |text: &&str| text.trim_end_matches(['a', 'f']).parse::<u32>().is_ok();
    match ["sm_", "compute_"].iter().find_map(|prefix| architecture.strip_prefix(prefix)).filter(is_number) {
        Some(number) => Ok(format!("--generate-code=arch=compute_{number},code={architecture}")),
        None => Err(format!("`{architecture}` is no architecture: write it like sm_90 or compute_90")),
    }
}

fn nvcc_for_cargo() -> Result<PathBuf, String> {
    let variable = |name| {
        println!("cargo:rerun-if-env-changed={name}");
        env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    };
    find_nvcc(variable).ok_or("`precompile` needs nvcc, which was not found: set NVCC or CUDA_HOME".into())
}

/// `variable` reads the environment.
pub fn find_nvcc(variable: impl Fn(&'static str) -> Option<PathBuf>) -> Option<PathBuf> {
    if let Some(nvcc) = variable("NVCC") {
        return Some(nvcc);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable).map(|root| root.join("bin"));
    let folders = toolkits.chain(env::split_paths(&path)).chain(["/usr/local/cuda/bin".into()]);
    folders.map(|bin| bin.join("nvcc").with_extension(env::consts::EXE_EXTENSION)).find(|it| it.is_file())
}

fn run(nvcc: &Path, targets: &[String], cuda: &str, folder: &Path) -> Result<Vec<u8>, String> {
    let (source, image) = (folder.join("kernels.cu"), folder.join("kernels.fatbin"));
    fs::write(&source, cuda).map_err(|error| format!("cannot write {}: {error}", source.display()))?;
    let output =
        Command::new(nvcc).args(["--fatbin", "--std=c++17"]).args(targets).arg(source).arg("-o").arg(&image).output();
    let output = output.map_err(|error| format!("cannot run {}: {error}", nvcc.display()))?;
    if !output.status.success() {
        let log = [output.stdout, output.stderr].concat();
        return Err(format!("{} failed:\n{}", nvcc.display(), String::from_utf8_lossy(&log)));
    }
    fs::read(&image).map_err(|error| format!("cannot read {}: {error}", image.display()))
}
