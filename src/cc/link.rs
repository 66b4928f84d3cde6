//! Links a program again, with the run-time library.
//!
//! Objects name the library weakly, so that one that something else links still runs, on the CPU.

use super::arguments::Arguments;
use super::glue::MARK;
use super::tools::{self, output_of, quiet_compiler};
use loopc_runtime::offload;
use std::fs;
use std::path::{Path, PathBuf};

/// The new output, unless it has no regions. `objects` replace the sources at their places.
pub fn with_library(
    arguments: &Arguments,
    objects: &[(usize, PathBuf)],
    folder: &Path,
) -> Result<Option<PathBuf>, String> {
    let is_executable = !arguments.has("-shared") && !arguments.has("-r");
    let libraries = || arguments.shared_libraries().iter().any(|path| has_regions(path));
    let has_own = !objects.is_empty() || has_regions(&arguments.linked());
    if !arguments.linked().is_file() || !(has_own || (is_executable && libraries())) {
        return Ok(None);
    }
    let linked = folder.join("linked");
    let link = |source: Option<String>| {
        let mut command = quiet_compiler();
        command.args(arguments.for_linking(objects)).arg("-o").arg(&linked);
        if let Some(source) = source {
            command.arg("-xnone").arg(library(&source, folder)?).args(["-pthread", "-ldl"]);
            // The libraries that the program loads use its copy, and so share what is on the GPU.
            command.args(is_executable.then_some("-Wl,--export-dynamic-symbol=__loopc_offload_1"));
        }
        output_of(&mut command)
    };
    if arguments.has("-r") {
        link(None)?;
    } else if !is_executable || link(Some([offload::LIBRARY, offload::HOOKS].concat())).is_err() {
        // A program that has its own `malloc` or `write` cannot have the hooks.
        link(Some(offload::LIBRARY.into()))?;
    }
    Ok(Some(linked))
}

fn has_regions(path: &Path) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| memchr::memmem::find(&bytes, MARK.as_bytes()).is_some())
}

fn library(source: &str, folder: &Path) -> Result<PathBuf, String> {
    const FLAGS: [&str; 5] = ["-std=gnu11", "-O2", "-fPIC", "-ftls-model=initial-exec", "-c"];
    let object = folder.join("library.o");
    let build = || {
        let source = tools::write(folder.join("loopc_offload.c"), source)?;
        output_of(quiet_compiler().args(FLAGS).arg(source).arg("-o").arg(&object))?;
        tools::read(&object)
    };
    let version = output_of(quiet_compiler().arg("--version"))?;
    let key = [source, &FLAGS.join(" "), &tools::compiler_name(), &String::from_utf8_lossy(&version)];
    let bytes = offload::cached(&key, build).map_err(|error| error.to_string())?;
    tools::write(object, bytes)
}
