//! Where NVRTC may be. cudarc's own search knows one version of CUDA and only the system's paths.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The files to try for the given major versions of CUDA, best first. A bare name is left to the system's loader.
pub(super) fn candidates(majors: &[u32]) -> Vec<PathBuf> {
    if let Some(path) = variable("LOOPC_NVRTC") {
        return vec![path];
    }
    let chosen = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let of_nvcc = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute() && folder.join("nvcc").is_file())
        .filter_map(|folder| folder.parent().map(PathBuf::from))
        .collect::<Vec<_>>();
    let usual = ["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from);
    let names: Vec<String> = majors.iter().map(|&major| file_name(major)).collect();
    let within = |root: PathBuf| {
        let folders = ["lib64", "lib", "bin", "bin/x64", "bin/x86_64"].map(|folder| root.join(folder));
        names.iter().flat_map(move |name| folders.clone().map(|folder| folder.join(name))).filter(|path| path.is_file())
    };
    let mut paths: Vec<PathBuf> = chosen.flat_map(within).collect();
    paths.extend(names.iter().map(PathBuf::from));
    paths.extend(of_nvcc.into_iter().chain(usual).chain(pip_roots()).flat_map(within));
    paths
}

fn file_name(major: u32) -> String {
    if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
}

/// The library of built-in functions that lies beside NVRTC, which opens it by its bare name.
pub(super) fn builtins(nvrtc: &Path, (major, minor): (u32, u32)) -> PathBuf {
    nvrtc.with_file_name(if cfg!(windows) {
        format!("nvrtc-builtins64_{major}{minor}.dll")
    } else {
        format!("libnvrtc-builtins.so.{major}.{minor}")
    })
}

/// The folders that pip's NVRTC packages have for the Pythons on the path and for the user.
fn pip_roots() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let of_path = env::split_paths(&path).filter(|bin| bin.is_absolute()).filter_map(|bin| Some(bin.parent()?.into()));
    let of_user = variable("HOME").map(|home| home.join(".local"));
    let mut packages: Vec<PathBuf> = Vec::new();
    for prefix in variable("VIRTUAL_ENV").into_iter().chain(of_user).chain(of_path) {
        let entries = fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
        let mut pythons: Vec<PathBuf> = entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"))
            .map(|entry| entry.path())
            .collect();
        pythons.sort();
        pythons.push(prefix.join("Lib"));
        packages.extend(pythons.iter().flat_map(|python| [python.join("site-packages"), python.join("dist-packages")]));
    }
    packages.iter().flat_map(|folder| [folder.join("nvidia/cu13"), folder.join("nvidia/cuda_nvrtc")]).collect()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
