//! `loopc cc`: a C compiler whose programs run their loops on the GPU.
//!
//! The compiler underneath does all that was asked, with its own messages and exit status. Meanwhile loopc builds objects
//! that offload, which replace its outputs once it has succeeded. So whatever goes wrong here leaves a program that runs
//! on the CPU.

mod arguments;
mod cost;
mod expr;
mod glue;
mod hazards;
mod kernels;
mod link;
mod liveness;
mod object;
mod passing;
mod region;
mod search;
mod tools;

use crate::limits::with_large_stack;
use arguments::Arguments;
use object::Outcome;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode};
use std::time::Duration;
use std::{env, fs};
use tempfile::TempDir;

pub fn main(words: &[OsString]) -> ExitCode {
    let name = tools::compiler_name();
    if env::var_os(tools::NESTED).is_some() {
        say(&format!("loopc: error: the C compiler `{name}` is loopc itself: name another in LOOPC_CC"));
        return ExitCode::FAILURE;
    }
    let cannot_run = |error| {
        say(&format!("loopc: error: cannot run the C compiler `{name}`: {error}: name another in LOOPC_CC"));
        ExitCode::FAILURE
    };
    let mut compiler = match tools::compiler().args(words).spawn() {
        Ok(compiler) => compiler,
        Err(error) => return cannot_run(error),
    };
    // The run-time library knows one calling convention and one way to protect pages.
    let arguments = Arguments::parse(words).filter(|_| cfg!(all(target_os = "linux", target_arch = "x86_64")));
    std::panic::set_hook(Box::new(|_| {}));
    let build = arguments.as_ref().map(|arguments| without_panic(|| Build::prepare(arguments, &mut compiler)));
    match compiler.wait() {
        Ok(status) if status.success() => {}
        Ok(status) => return ExitCode::from(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8),
        Err(error) => return cannot_run(error),
    }
    if let Some(Err(cause)) = build.map(|build| without_panic(|| build?.finish())) {
        say(&format!("loopc: warning: the loops stay on the CPU: {cause}"));
    }
    ExitCode::SUCCESS
}

fn without_panic<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    with_large_stack(|| catch_unwind(AssertUnwindSafe(work)).ok())
        .ok()
        .flatten()
        .unwrap_or(Err("loopc has failed".into()))
}

fn say(line: &str) {
    // There is nowhere to report that this failed.
    let _ = writeln!(std::io::stderr(), "{}", line.replace(char::is_control, "?"));
}

struct Build<'a> {
    arguments: &'a Arguments,
    folder: TempDir,
    sources: Vec<Source<'a>>,
}

struct Source<'a> {
    /// Among the arguments.
    place: usize,
    path: &'a str,
    output: PathBuf,
    /// They wait until the compiler has had its say.
    remarks: Vec<String>,
    outcome: Result<Outcome, String>,
}

impl<'a> Build<'a> {
    fn prepare(arguments: &'a Arguments, compiler: &mut Child) -> Result<Self, String> {
        let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let mut has_failed = || compiler.try_wait().is_ok_and(|status| status.is_some_and(|it| !it.success()));
        let mut sources = Vec::new();
        for (place, path) in arguments.sources() {
            let output = if arguments.has("-c") { arguments.object_of(path) } else { arguments.linked() };
            if (output.is_file() || !output.exists()) && !has_failed() {
                let (stem, mut remarks) = (folder.path().join(place.to_string()), Vec::new());
                let outcome = object::build(arguments, path, &stem, &mut remarks, &mut has_failed);
                sources.push(Source { place, path, output, remarks, outcome });
            }
        }
        Ok(Self { arguments, folder, sources })
    }

    fn finish(self) -> Result<(), String> {
        let (arguments, mut objects, mut lacks_nvcc) = (self.arguments, Vec::new(), false);
        for Source { place, path, output, remarks, outcome } in
            self.sources.into_iter().filter(|it| it.output.is_file())
        {
            remarks.iter().for_each(|remark| say(remark));
            match outcome {
                Ok(Outcome::Object(object)) if arguments.has("-c") => replace(&output, &object)?,
                Ok(Outcome::Object(object)) => objects.push((place, object)),
                Ok(Outcome::LacksNvcc) => lacks_nvcc = true,
                Ok(Outcome::Nothing) => {}
                Err(cause) => say(&format!("loopc: warning: the loops of {path} stay on the CPU: {cause}")),
            }
        }
        if lacks_nvcc && !has_warned_under_make() {
            say(
                "loopc: warning: nvcc was not found, so all loops stay on the CPU: put it in PATH, or set NVCC or CUDA_HOME",
            );
        }
        if !arguments.has("-c")
            && let Some(linked) = link::with_library(arguments, &objects, self.folder.path())?
        {
            replace(&arguments.linked(), &linked)?;
        }
        Ok(())
    }
}

/// Whether another command of the same `make` has asked this.
fn has_warned_under_make() -> bool {
    if env::var_os("MAKELEVEL").is_none() {
        return false;
    }
    let stamp = env::temp_dir().join(format!("loopc-warned-{}", outermost_make()));
    let is_old =
        |it: fs::Metadata| it.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > Duration::from_secs(3600)));
    let _ = stamp.symlink_metadata().is_ok_and(is_old).then(|| fs::remove_file(&stamp));
    fs::File::create_new(stamp).is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
}

/// The id of the process that the user started the build with.
fn outermost_make() -> u32 {
    let status = |process: u32| {
        let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        let (name, rest) = text.rsplit_once(") ")?;
        Some((process, name.ends_with("make"), rest.split(' ').nth(1)?.parse::<u32>().ok()?))
    };
    let ancestors = std::iter::successors(status(parent_id()), |&(.., parent)| status(parent));
    ancestors.filter(|&(_, is_make, _)| is_make).last().map_or(parent_id(), |(process, ..)| process)
}

/// Replaces the file whole or not at all, and keeps its permissions.
fn replace(output: &Path, better: &Path) -> Result<(), String> {
    let replace = || {
        let output = output.canonicalize()?;
        let copy = tempfile::NamedTempFile::new_in(output.parent().unwrap_or(&output))?;
        fs::copy(better, &copy)?;
        fs::set_permissions(&copy, output.metadata()?.permissions())?;
        copy.persist(&output).map(drop).map_err(std::io::Error::from)
    };
    replace().map_err(|error| format!("cannot write {}: {error}", output.display()))
}
