//! Has the system's C compiler preprocess a `.c` file, so that its headers and macros are exactly that compiler's.

use super::origins::lex_preprocessed;
use super::token::Token;
use crate::diagnostics::{Diagnostic, FileId, Sources};
use crate::limits;
use crate::options::SourceOptions;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};

/// Without tokens the file is left to the built-in preprocessor, with a warning if that is not the usual way.
pub fn preprocess(
    sources: &mut Sources,
    file: FileId,
    options: &SourceOptions,
) -> Result<Vec<Token>, Option<Diagnostic>> {
    let path = sources.path(file).to_owned();
    let is_plain_text = |bytes: Vec<u8>| bytes.len() <= limits::SOURCE_BYTES.most && !bytes.contains(&0);
    // gcc reads no UTF-16, and would take a name that starts with `-` or `@` for an option.
    let is_option = path.to_string_lossy().starts_with(['-', '@']);
    if path.extension() != Some("c".as_ref())
        || is_option
        || !path.is_file()
        || !std::fs::read(&path).is_ok_and(is_plain_text)
    {
        return Err(None);
    }
    let compiler = std::env::var("LOOPC_CC").unwrap_or_else(|_| "cc".into());
    let mut command = Command::new(&compiler);
    command.args(["-E", "-w", "-D__LOOPC__=1"]).arg(&path);
    for folder in &options.include_dirs {
        command.arg("-I").arg(folder);
    }
    command.args(options.defines.iter().map(|define| format!("-D{define}")));
    let output = run(command).map_err(|cause| {
        let warning = Diagnostic::warning(format!(
            "`{compiler} -E` failed, so the built-in preprocessor read {}",
            path.display()
        ));
        Some(warning.note(cause))
    })?;
    let text = sources.add_built_in("<preprocessed>", String::from_utf8_lossy(&output).into_owned());
    let (mut tokens, origins) = lex_preprocessed(text, sources.contents(text)).map_err(|_| None)?;
    origins.relocate(&mut tokens, sources);
    Ok(tokens)
}

/// What the command prints, or the first of its complaints.
fn run(mut command: Command) -> Result<Vec<u8>, String> {
    const MOST_BYTES: usize = 4 * limits::SOURCE_BYTES.most;
    let mut run = || {
        let (mut output, mut complaints, mut log) = (Vec::new(), Vec::new(), tempfile::tempfile()?);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log.try_clone()?).spawn()?;
        // Closing the pipe ends a compiler that prints without end.
        child.stdout.take().map(|pipe| pipe.take(MOST_BYTES as u64).read_to_end(&mut output)).transpose()?;
        let is_done = child.wait()?.success() && output.len() < MOST_BYTES;
        log.rewind()?;
        log.take(1 << 16).read_to_end(&mut complaints)?;
        let complaints = String::from_utf8_lossy(&complaints);
        let first = complaints.lines().find(|line| line.contains("error")).unwrap_or("it did not finish");
        std::io::Result::Ok(if is_done { Ok(output) } else { Err(first.to_owned()) })
    };
    run().unwrap_or_else(|error| Err(error.to_string()))
}
