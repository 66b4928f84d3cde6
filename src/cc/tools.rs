//! The C compiler underneath, and nvcc.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

/// Set for the compiler underneath, so that one that is loopc again can tell.
pub const NESTED: &str = "LOOPC_CC_IS_RUNNING";

/// It may have arguments, as in `ccache gcc`.
pub fn compiler_name() -> String {
    env::var("LOOPC_CC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("cc".into())
}

pub fn compiler() -> Command {
    let name = compiler_name();
    let mut words = name.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).env(NESTED, "1");
    command
}

/// The compiler for a second look at what it has built. It writes no list of dependencies and gives no warning.
pub fn quiet_compiler() -> Command {
    let mut command = compiler();
    command.arg("-w").env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES");
    command
}

/// What the command prints, or the first of its complaints.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>, String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| format!("cannot run {name}: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let log = String::from_utf8_lossy(&output.stderr);
    let first = log.lines().find(|line| line.contains("error")).or(log.lines().next());
    Err(format!("{name} failed: {}", first.unwrap_or_default()))
}

pub fn nvcc() -> Option<PathBuf> {
    crate::build::find_nvcc(|name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from))
}

pub fn write(path: PathBuf, contents: impl AsRef<[u8]>) -> Result<PathBuf, String> {
    fs::write(&path, contents).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    Ok(path)
}

pub fn read(path: &std::path::Path) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}
