//! Builds and loads shared libraries with the host's C++ compiler.

use crate::{Error, cache};
use libloading::os::unix::Library;
use std::ffi::c_int;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs, io};

/// `_FORTIFY_SOURCE` and shadow stacks both object to a jump between stacks.
const FLAGS: &[&str] = &[
    "-std=c++17",
    "-shared",
    "-fPIC",
    "-pipe",
    "-w",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-U_FORTIFY_SOURCE",
    #[cfg(target_arch = "x86_64")]
    "-fcf-protection=none",
    #[cfg(target_os = "macos")]
    "-Wl,-undefined,dynamic_lookup",
    #[cfg(target_os = "macos")]
    "-D_XOPEN_SOURCE=700",
    #[cfg(target_os = "macos")]
    "-D_DARWIN_C_SOURCE",
];

/// The host's C++ compiler.
pub struct Compiler {
    /// It may have arguments, as in `ccache g++`.
    pub command: String,
    /// The first line of its `--version`.
    pub version: String,
}

impl Compiler {
    pub fn find() -> Result<&'static Self, Error> {
        static FOUND: OnceLock<Result<Compiler, Error>> = OnceLock::new();
        let search = || match env::var("CXX").ok().filter(|command| !command.trim().is_empty()) {
            Some(command) => Self::probe(&command).ok_or(format!("the C++ compiler in CXX, `{command}`, does not run")),
            None => ["c++", "g++", "clang++"]
                .into_iter()
                .find_map(Self::probe)
                .ok_or("no C++ compiler was found: install g++ or clang++, or name one in CXX".into()),
        };
        FOUND.get_or_init(|| search().map_err(Error::Unavailable)).as_ref().map_err(Error::clone)
    }

    fn probe(command: &str) -> Option<Self> {
        let output = invocation(command).arg("--version").output().ok().filter(|output| output.status.success())?;
        Some(Self { command: command.into(), version: String::from_utf8_lossy(&output.stdout).lines().next()?.into() })
    }

    /// `header` stands in for `cuda_runtime.h`.
    pub(super) fn library(&self, source: &str, header: &str, flags: &[&str]) -> Result<cache::Built, Error> {
        let all_flags = [FLAGS, flags].concat();
        let key = [&self.command, &self.version, env::consts::ARCH, &all_flags.join(" "), header, source];
        cache::get_or_build(&key, "so", || self.build(source, header, &all_flags))
    }

    /// # Safety
    /// The source's static initializers are safe to run.
    pub(super) unsafe fn load(
        &self,
        source: &str,
        header: &str,
        flags: &[&str],
        mode: c_int,
    ) -> Result<Library, Error> {
        let built = self.library(source, header, flags)?;
        // SAFETY: the caller's promise.
        let open = |path: &std::path::Path| unsafe { Library::open(Some(path), mode) };
        if let Some(Ok(library)) = built.path.as_deref().map(open) {
            return Ok(library);
        }
        // The cache is unwritable, or lies where nothing may be executed.
        let copy = tempfile::NamedTempFile::new().map_err(no_room)?;
        fs::write(&copy, built.bytes).map_err(no_room)?;
        open(copy.path()).map_err(|error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            Error::Emulation(format!("the emulated kernels do not load: {cause}"))
        })
    }

    fn build(&self, source: &str, header: &str, flags: &[&str]) -> Result<Vec<u8>, Error> {
        let folder = tempfile::tempdir().map_err(no_room)?;
        let [source_path, header_path, library] =
            ["emulated.cpp", "cuda_runtime.h", "emulated.so"].map(|name| folder.path().join(name));
        fs::write(&source_path, source).map_err(no_room)?;
        fs::write(&header_path, format!("#pragma once\n{header}")).map_err(no_room)?;
        let mut command = invocation(&self.command);
        command.args(flags).arg("-I").arg(folder.path()).arg("-include").arg(header_path);
        let output = command.arg(source_path).arg("-o").arg(&library).output();
        let output = output.map_err(|error| Error::Unavailable(format!("`{}` does not run: {error}", self.command)))?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Compile(log.lines().take(30).collect::<Vec<_>>().join("\n")));
        }
        fs::read(library).map_err(no_room)
    }
}

fn invocation(command: &str) -> Command {
    let mut words = command.split_whitespace();
    let mut invocation = Command::new(words.next().unwrap_or_default());
    invocation.args(words).stdin(Stdio::null());
    invocation
}

fn no_room(error: io::Error) -> Error {
    Error::Emulation(format!("cannot build in {}: {error}", env::temp_dir().display()))
}
