//! `loopc cc`: a C compiler whose programs run their loops on the GPU.
//!
//! The compiler underneath first does all that was asked, with its own messages and exit status. Only then are its
//! outputs replaced by ones that offload. So whatever goes wrong here leaves a program that runs on the CPU.

mod arguments;
mod cost;
mod expr;
mod glue;
mod hazards;
mod kernels;
mod link;
mod liveness;
mod passing;
mod region;
mod search;
mod tools;

use crate::diagnostics::Sources;
use crate::limits::{self, with_large_stack};
use crate::options::Options;
use crate::syntax::read_preprocessed;
use arguments::Arguments;
use kernels::Builder;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};
use tools::{output_of, quiet_compiler};

pub fn main(words: &[OsString]) -> ExitCode {
    let name = tools::compiler_name();
    if env::var_os(tools::NESTED).is_some() {
        say(&format!("loopc: error: the C compiler `{name}` is loopc itself: name another in LOOPC_CC"));
        return ExitCode::FAILURE;
    }
    match tools::compiler().args(words).status() {
        Ok(status) if status.success() => {}
        Ok(status) => return ExitCode::from(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8),
        Err(error) => {
            say(&format!("loopc: error: cannot run the C compiler `{name}`: {error}: name another in LOOPC_CC"));
            return ExitCode::FAILURE;
        }
    }
    // The run-time library knows one calling convention and one way to protect pages.
    if let Some(arguments) = Arguments::parse(words).filter(|_| cfg!(all(target_os = "linux", target_arch = "x86_64")))
    {
        std::panic::set_hook(Box::new(|_| {}));
        let mut build = Build { arguments: &arguments, has_warned: false };
        let outcome = with_large_stack(|| catch_unwind(AssertUnwindSafe(|| build.improve())).ok());
        if let Err(cause) = outcome.ok().flatten().unwrap_or(Err("loopc has failed".into())) {
            say(&format!("loopc: warning: the loops stay on the CPU: {cause}"));
        }
    }
    ExitCode::SUCCESS
}

fn say(line: &str) {
    // There is nowhere to report that this failed.
    let _ = writeln!(std::io::stderr(), "{}", line.replace(char::is_control, "?"));
}

struct Build<'a> {
    arguments: &'a Arguments,
    has_warned: bool,
}

impl Build<'_> {
    fn improve(&mut self) -> Result<(), String> {
        let arguments = self.arguments;
        let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let mut objects = Vec::new();
        for (at, source) in arguments.sources() {
            let output = if arguments.has("-c") { arguments.object_of(source) } else { arguments.linked() };
            match output.is_file().then(|| self.object(source, &folder.path().join(at.to_string()))) {
                Some(Ok(Some(object))) if arguments.has("-c") => replace(&output, &object)?,
                Some(Ok(object)) => objects.extend(object.map(|object| (at, object))),
                Some(Err(cause)) => say(&format!("loopc: warning: the loops of {source} stay on the CPU: {cause}")),
                None => {}
            }
        }
        if !arguments.has("-c")
            && let Some(linked) = link::with_library(arguments, &objects, folder.path())?
        {
            replace(&arguments.linked(), &linked)?;
        }
        Ok(())
    }

    /// An object that offers the source's regions to the GPU, if it has any. The files' names start with `stem`.
    fn object(&mut self, source: &str, stem: &Path) -> Result<Option<PathBuf>, String> {
        let arguments = self.arguments;
        let tells = arguments.has_any_starting("-fopt-info");
        let skipped = |cause: &str| {
            tells.then(|| say(&format!("{source}: missed: loopc: {cause}")));
            Ok(None)
        };
        let text = output_of(quiet_compiler().args(arguments.for_compiling()).args(["-E", "-xc", source]))?;
        let Some(text) = String::from_utf8(text).ok().filter(|text| text.len() <= 4 * limits::SOURCE_BYTES.most) else {
            return skipped("the file is too large, or is not UTF-8");
        };
        let mut sources = Sources::default();
        let file = sources.add_built_in(source, text);
        let (unit, origins) = match read_preprocessed(&sources, file) {
            Ok(read) => read,
            Err(error) => return skipped(&error.message),
        };
        let file = hazards::File::new(&unit, &origins, sources.contents(file), arguments.has("-fopenmp"));
        let options = Options { strict_fp: arguments.is_strict_fp(), only_reports_serial: true, ..Options::default() };
        let found = search::regions(&file, &options, tells);
        found.remarks.values().for_each(|remark| say(remark));
        if found.regions.is_empty() {
            return Ok(None);
        }
        let Some(builder) = Builder::find() else {
            self.miss_nvcc();
            return Ok(None);
        };
        let images = builder.build(&found.regions, options.strict_fp, source, stem)?;
        let edited = tools::write(stem.with_extension("i"), &glue::edited(&file, &found.regions, &images))?;
        let object = stem.with_extension("o");
        output_of(
            quiet_compiler()
                .args(arguments.for_compiling())
                .args(["-c", "-xcpp-output"])
                .arg(edited)
                .arg("-o")
                .arg(&object),
        )?;
        Ok(Some(object))
    }

    /// Warns once for a command, and under `make` once for all that it runs.
    fn miss_nvcc(&mut self) {
        let mut is_new = !std::mem::replace(&mut self.has_warned, true);
        if is_new && env::var_os("MAKELEVEL").is_some() {
            let stamp = env::temp_dir().join(format!("loopc-warned-{}", outermost_make()));
            let is_old = |it: fs::Metadata| {
                it.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > Duration::from_secs(3600)))
            };
            let _ = stamp.symlink_metadata().is_ok_and(is_old).then(|| fs::remove_file(&stamp));
            is_new = !fs::File::create_new(stamp).is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists);
        }
        if is_new {
            say(
                "loopc: warning: nvcc was not found, so all loops stay on the CPU: put it in PATH, or set NVCC or CUDA_HOME",
            );
        }
    }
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
